"""How a run uses workers, and when it does without."""

import psycopg2
import pytest

from database import in_background

WORKERS = "from pg_stat_activity where backend_type = 'transformer worker'"
TABLE = "{{ config(materialized='table') }} "

# Waits for as long as another session holds this advisory lock.
GATED = TABLE + "select 1 as id from pg_advisory_xact_lock_shared(1)"


def start_gated_build(db, project="p", **arguments):
    """Returns the session that builds and its future, once a worker waits at the gate."""
    db.execute("select pg_advisory_lock(1)")
    builder = db.connect()
    build = in_background(builder.build, project, **arguments)
    db.wait_for(f"select count(*) {WORKERS} and wait_event = 'advisory'")
    return builder, build


def open_gate(db):
    db.execute("select pg_advisory_unlock(1)")


def run_statuses(db):
    return [row.status for row in db.query("select * from transformer_catalog.runs order by 1")]


def test_each_node_commits_by_itself_and_others_run_beside_a_slow_one(db):
    db.load("p", {"models/slow.sql": GATED, "models/quick.sql": TABLE + "select 2 as id"})
    _, build = start_gated_build(db, threads=2)

    db.wait_for("select to_regclass('p.quick')")
    assert db.one("select to_regclass('p.slow')") is None
    assert db.one(f"select query {WORKERS} and wait_event = 'advisory'") == "model.p.slow"
    assert run_statuses(db) == ["running"]

    open_gate(db)
    assert build.result().status == "success"
    assert db.one(f"select count(*) {WORKERS}") == 0


def test_a_failure_keeps_the_other_nodes_and_the_history(db):
    db.load(
        "p",
        {
            "models/bad.sql": "select\n  nonsense",
            "models/after.sql": "select * from {{ ref('bad') }}",
            "models/good.sql": "select 1 as id",
        },
    )
    with pytest.raises(psycopg2.Error, match='build of project "p" failed: bad\n') as failure:
        db.build("p")

    assert "models/bad.sql" in failure.value.diag.message_detail
    assert db.statuses("p") == {"bad": "error", "after": "skipped", "good": "success"}
    assert db.one("select id from p.good") == 1
    assert run_statuses(db) == ["error"]


def test_workers_have_the_callers_settings_and_nodes_do_not_share_theirs(db):
    show = "select current_setting('work_mem') as memory, current_setting('app.tenant') as tenant"
    hook = "{{ config(post_hook=['set work_mem = 7168', 'create temp table scratch ()']) }}"
    db.load(
        "p",
        {
            "models/a.sql": hook + TABLE + show,
            "models/b.sql": hook + TABLE + show + " from {{ ref('a') }}",
        },
    )
    db.execute("set work_mem = '9MB'; set app.tenant = 'é'; set client_encoding = 'LATIN1'")
    db.build("p", threads=1)
    db.execute("reset client_encoding")

    assert db.query("table p.a union all table p.b") == [("9MB", "é")] * 2


def test_a_reload_does_not_change_the_running_build(db):
    after = TABLE + "select %d as version from {{ ref('slow') }}"
    db.load("p", {"models/slow.sql": GATED, "models/after.sql": after % 1})
    _, build = start_gated_build(db)

    db.load("p", {"models/slow.sql": GATED, "models/after.sql": after % 2})
    open_gate(db)
    assert build.result().status == "success"
    assert db.one("select version from p.after") == 1

    db.build("p")
    assert db.one("select version from p.after") == 2


@pytest.mark.parametrize(
    "interruption",
    [
        "select pg_cancel_backend({leader})",
        "select pg_terminate_backend({leader})",
        f"select pg_cancel_backend(pid) {WORKERS} and wait_event = 'advisory'",
        f"select pg_terminate_backend(pid) {WORKERS} and wait_event = 'advisory'",
    ],
)
def test_an_interrupted_build_stops_its_workers_and_can_be_retried(db, interruption):
    db.load(
        "p",
        {
            "models/first.sql": "select 1 as id",
            "models/slow.sql": GATED + ", {{ ref('first') }}",
        },
    )
    builder, build = start_gated_build(db)
    db.execute(interruption.format(leader=builder.pid))

    with pytest.raises(psycopg2.Error):
        build.result()
    db.wait_for("select status = 'interrupted' from transformer_catalog.runs")
    assert db.one(f"select count(*) {WORKERS}") == 0
    assert db.query("select relname from pg_class where relnamespace = 'p'::regnamespace") == [
        ("first",)
    ]

    open_gate(db)
    db.call("retry", "p")
    assert db.statuses("p") == {"slow": "success"}
    assert run_statuses(db) == ["interrupted", "success"]


@pytest.mark.parametrize("begin", ["", "begin;"])
def test_a_build_ends_when_its_client_is_killed(db, psql, begin):
    db.load("p", {"models/slow.sql": GATED})
    db.execute("select pg_advisory_lock(1)")
    waiting = "from pg_stat_activity where wait_event = 'advisory'"
    client = psql(db, begin + "select transformer_build('p')")
    db.wait_for(f"select count(*) {waiting}")
    client.kill()

    db.wait_for(f"select count(*) = 0 {waiting}")
    assert db.one("select to_regclass('p.slow')") is None


def test_a_node_that_waits_for_the_callers_lock_fails(db):
    db.load("p", {"models/slow.sql": GATED, "models/other.sql": "select 1 as id"})
    db.execute("select pg_advisory_lock(1)")

    with pytest.raises(psycopg2.Error, match="waits for a lock that the calling session holds"):
        db.build("p", threads=1)
    assert db.statuses("p") == {"slow": "error", "other": "success"}


def test_a_caller_that_reads_a_model_builds_in_its_own_transaction(db):
    db.load("p", {"models/a.sql": "select 1 as id"})
    db.build("p")
    db.load("p", {"models/a.sql": "select 2 as id"})

    assert db.one("select (transformer_build('p')).status from p.a") == "success"
    assert any("holds a lock on a relation" in notice for notice in db.notices)
    assert db.one("select id from p.a") == 2


def test_a_model_cannot_start_a_build(db):
    db.load("p", {"models/a.sql": TABLE + "select 1 as id from public.transformer_build('p')"})
    db.execute("begin")
    with pytest.raises(psycopg2.Error, match="inside a model"):
        db.build("p")


def test_without_a_free_slot_it_waits_and_then_gives_a_hint(db):
    slots = int(db.one("show max_worker_processes"))
    db.load("p", {f"models/m{n}.sql": GATED for n in range(slots)})
    db.load("q", {"models/a.sql": "select 1 as id"})
    _, build = start_gated_build(db, threads=slots * 2)

    db.execute("set transformer.worker_timeout = '200ms'")
    with pytest.raises(psycopg2.errors.ConfigurationLimitExceeded, match="max_worker_processes"):
        db.build("q")

    db.execute("reset transformer.worker_timeout")
    waiting = in_background(db.connect().build, "q")
    open_gate(db)
    assert (build.result().passed, waiting.result().passed) == (slots, 1)


def test_on_run_hooks_run_outside_a_transaction_and_see_the_results(db):
    db.execute("create table log (name text, status text)")
    project = """
        name: p
        on-run-start: vacuum public.log
        on-run-end:
          - "{% for r in results %}
               insert into public.log values ('{{ r.node.name }}', '{{ r.to_dict().status }}');
             {% endfor %}"
          - insert into public.log values ('{{ schemas | join }}', 'schema')
    """
    db.load(
        "p",
        {"dbt_project.yml": project, "models/a.sql": "select 1", "models/b.sql": "select 1 / 'x'"},
    )
    summary = db.build("p", raise_on_failure=False)

    assert (summary.passed, summary.errored) == (4, 1)
    assert db.query("table log order by 1") == [("a", "success"), ("b", "error"), ("p", "schema")]


def test_a_thousand_builds_do_not_grow_the_session(db):
    db.load("p", {"models/a.sql": "select {{ var('n', 1) }} as id"})
    db.execute("set client_min_messages = warning; set transformer.history_runs = 3")

    def memory_after(builds):
        for number in range(builds):
            db.execute("begin" if number % 10 else "select")
            db.build("p")
            db.execute("commit" if number % 10 else "select")
        return db.one("select sum(used_bytes) from pg_backend_memory_contexts")

    memory_after(20)
    before = memory_after(20)
    assert memory_after(1000) - before < 16 * 1024
    assert len(run_statuses(db)) == 3
