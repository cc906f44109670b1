"""What operators rely on: views, notifications, retries and the freshness gate."""

import json

import pytest

from database import in_background

TABLE = "{{ config(materialized='table') }} "

# Fails with that SQLSTATE on its first calls; a sequence is not rolled back.
FLAKY = """
    create sequence calls;
    create function flaky(failures int, state text) returns int language plpgsql as $$ begin
        if nextval('public.calls') <= failures then raise 'not now' using errcode = state; end if;
        return 1;
    end $$"""


def test_progress_is_visible_from_another_session(db):
    db.load(
        "p",
        {
            "models/first.sql": "select 1 as id",
            "models/slow.sql": TABLE
            + "select id from {{ ref('first') }}, pg_advisory_xact_lock_shared(1)",
            "models/last.sql": "select * from {{ ref('slow') }}",
        },
    )
    db.execute("listen transformer; select pg_advisory_lock(1)")
    build = in_background(db.connect().build, "p")
    db.wait_for("select count(*) from transformer_catalog.progress where wait_event = 'advisory'")

    assert db.query(
        "select unique_id, status, duration is not null"
        " from transformer_catalog.progress order by 1"
    ) == [
        ("model.p.first", "success", True),
        ("model.p.last", "waiting", False),
        ("model.p.slow", "running", True),
    ]
    assert db.connection.notifies == []

    db.execute("select pg_advisory_unlock(1)")
    run_id = build.result().run_id
    assert db.query("table transformer_catalog.progress") == []
    assert db.query("select project, nodes from transformer_catalog.projects") == [("p", 3)]
    assert db.query("select status, passed from transformer_catalog.runs") == [("success", 3)]
    assert db.query(
        "select name, rows_affected from transformer_catalog.node_history order by started_at"
    ) == [("first", None), ("slow", 1), ("last", None)]
    assert [json.loads(notice.payload) for notice in db.connection.notifies] == [
        {
            "run_id": run_id,
            "project": "p",
            "target": "default",
            "command": "build",
            "status": "success",
            "passed": 3,
            "warned": 0,
            "errored": 0,
            "skipped": 0,
        }
    ]


def test_a_failed_run_notifies_although_its_call_raises(db):
    db.load("p", {"models/a.sql": "select nonsense"})
    db.execute("listen transformer")
    assert in_background(db.connect().build, "p").exception() is not None
    db.execute("select")
    assert [json.loads(notice.payload)["status"] for notice in db.connection.notifies] == ["error"]


@pytest.mark.parametrize(
    ("retries", "failures", "state", "status", "calls"),
    [
        (2, 2, "55P03", "success", 3),
        (1, 2, "55P03", "error", 2),
        (0, 1, "08006", "error", 1),
        (1, 1, "08006", "success", 2),
        (0, 1, "40P01", "success", 2),
        (2, 1, "22012", "error", 1),
    ],
)
def test_only_passing_errors_are_retried(db, retries, failures, state, status, calls):
    db.execute(FLAKY)
    config = f"{{{{ config(materialized='table', retries={retries}) }}}}"
    db.load("p", {"models/a.sql": f"{config} select public.flaky({failures}, '{state}')"})
    db.build("p", raise_on_failure=False)
    assert (db.statuses("p"), db.one("select last_value from calls")) == ({"a": status}, calls)


def test_a_node_that_has_committed_is_not_run_again(db):
    db.execute(FLAKY)
    model = """
        {{ config(materialized='incremental', retries=3,
                  post_hook=after_commit("select public.flaky(1, '55P03')")) }}
        select 1 as id"""
    db.load("p", {"models/a.sql": model})
    db.build("p", raise_on_failure=False)
    assert (db.statuses("p"), db.one("select count(*) from p.a")) == ({"a": "error"}, 1)


def test_a_node_that_misses_a_relation_waits_for_the_earlier_levels(db):
    db.execute("""
        create sequence tries;
        create function wait_for_tries() returns int language plpgsql as $$ begin
            while (select last_value from public.tries) < 3 loop perform pg_sleep(0.01); end loop;
            return 1;
        end $$""")
    reader = """
        -- depends_on: {{ ref('quick') }}
        {{ config(pre_hook="select nextval('public.tries')") }} select * from """
    models = {
        "models/slow.sql": TABLE + "select public.wait_for_tries() as id",
        "models/quick.sql": "select 1 as id",
        "models/early.sql": reader + "p.slow",
        "models/child.sql": "select * from {{ ref('early') }}",
        "models/wrong.sql": reader + "p.nowhere",
        "models/zlast.sql": reader + "p.quick",
    }
    db.load("p", models)
    db.build("p", threads=2, raise_on_failure=False)
    statuses = dict.fromkeys(["slow", "quick", "early", "child", "zlast"], "success")
    assert db.statuses("p") == statuses | {"wrong": "error"}
    assert db.one("select last_value from tries") == 5


def test_a_stale_source_stops_only_what_depends_on_it(db):
    db.execute("""
        create table fresh as select now() as at;
        create table aging as select now() - interval '2 days' as at;
        create table stale as select now() - interval '9 days' as at""")
    sources = """
        sources:
          - name: public
            config:
              loaded_at_field: at
              freshness: {warn_after: {count: 1, period: day}, error_after: {count: 7, period: day}}
            tables: [{name: fresh}, {name: aging}, {name: stale}]"""
    files = {
        f"models/on_{name}.sql": f"select * from {{{{ source('public', '{name}') }}}}"
        for name in ("fresh", "aging", "stale")
    }
    db.load("p", {**files, "models/sources.yml": sources})

    db.build("p", require_fresh=True, raise_on_failure=False)
    assert db.statuses("p") == {
        "fresh": "pass",
        "aging": "warn",
        "stale": "error",
        "on_fresh": "success",
        "on_aging": "success",
        "on_stale": "skipped",
    }
    assert db.call("retry", "p", raise_on_failure=False)[0].skipped == 1
    assert db.build("p", selection="on_fresh", require_fresh=True).passed == 2
    assert db.build("p").passed == 3
