"""Deferring, cloning, and emptied and sampled runs: what they read, and what they must not harm."""

import json

import psycopg2
import pytest

from builder import TABLE, incremental
from client import Client

SOURCES = """sources:
  - name: raw
    tables: [{name: events, config: {event_time: day}}]"""
EVENTS = "{{ source('raw', 'events') }}"
NEWER = "{% if is_incremental() %} where day > (select max(day) from {{ this }}) {% endif %}"
SNAPSHOT = """{% snapshot history %}
    {{ config(unique_key='id', strategy='check', check_cols='all', hard_deletes='invalidate') }}
    select * from {{ ref('base') }}
{% endsnapshot %}"""
FILES = {
    "models/sources.yml": SOURCES,
    "models/base.sql": f"{{{{ config(materialized='table', event_time='day') }}}}"
    f"select e.* from {EVENTS} e",
    "models/total.sql": "select count(*) as n from {{ ref('base') }}",
    "models/log.sql": incremental("append") + "select * from {{ ref('base') }}" + NEWER,
    "snapshots/history.sql": SNAPSHOT,
}
SAMPLE = "{start: 2024-01-03, end: 2024-01-04}"


@pytest.fixture(autouse=True)
def events(db):
    db.execute("""create schema raw;
        create table raw.events as
        select id, date '2023-12-31' + id as day from generate_series(1, 4) id;
        grant usage on schema raw to public; grant select on raw.events to public""")


def build_prod(db, files=FILES):
    db.load("prod", files | {"dbt_project.yml": "name: p"})
    db.build("prod")


def ids(db, table):
    return [row.id for row in db.query(f"select id from {table} order by 1")]


def selected(db, selection, **named):
    return {row.name for row in db.call("ls", "p", selection, **named)}


def test_a_ref_is_deferred_only_while_the_target_lacks_it(db, build):
    build_prod(db)
    build(FILES, selection="total", state="prod", defer=True)
    assert db.one("select n from p.total") == 4
    assert db.one("select to_regclass('p.base')") is None

    db.execute("delete from raw.events where id = 1")
    build(selection="base total", state="prod", defer=True)
    assert db.one("select n from p.total") == 3
    build(selection="total", state="prod", defer=True)
    assert db.one("select n from p.total") == 3
    build(selection="total", defer_state="prod", defer=True, favor_state=True)
    assert db.one("select n from p.total") == 4
    assert '"prod"."base"' in db.one(
        "select transformer_compile('p', 'total', state => 'prod', defer => true,"
        " favor_state => true)"
    )


def test_the_tests_of_a_selected_node_never_read_the_states(db, build):
    test = {"models/s.yml": "models: [{name: base, columns: [{name: id, tests: [unique]}]}]"}
    build_prod(db, FILES | test)
    broken = {"models/base.sql": TABLE + "select 1 as id union all select 1"}
    failed = build.attempt(FILES | test | broken, selection="base", state="prod", defer=True)
    assert "unique_base_id" in failed


@pytest.mark.parametrize(
    "config",
    [
        """post_hook="delete from {{ ref('base') }}" """,
        """post_hook=after_commit("truncate {{ ref('base') }}")""",
        """pre_hook=before_begin("alter table {{ ref('base') }} add x int")""",
        """post_hook="do $$ begin delete from {{ ref('base') }}; end $$" """,
        """post_hook="grant select on {{ ref('base') }} to public" """,
        """post_hook="{% do adapter.drop_relation(ref('base')) %}" """,
    ],
)
def test_a_deferred_relation_cannot_be_changed(db, build, config):
    build_prod(db, {name: FILES[name] for name in ("models/sources.yml", "models/base.sql")})
    files = FILES | {"models/writer.sql": f"{{{{ config({config}) }}}} select 1"}
    failed = build.attempt(files, selection="writer", state="prod", defer=True)
    assert "cannot change prod.base" in failed["writer"]
    assert build.rows("select * from prod.base") == build.rows("select * from raw.events")


def test_a_node_with_the_states_own_relation_is_refused(db, build):
    """The state is a manifest, and no target has a record of its tables, as after dbt."""
    files = FILES | {
        "snapshots/history.sql": SNAPSHOT.replace("config(", "config(target_schema='kept', ")
    }
    build_prod(db, files)
    state = db.call("artifact", "prod", "manifest.json")[0][0]
    db.call("drop", "prod")

    failed = build.attempt(files, selection="history", state=state, defer=True, adopt=True)
    assert "belongs to the state's target" in failed["history"]
    db.call("clone", "p", "history", state=state, full_refresh=True, raise_on_failure=False)
    assert db.statuses("p") == {"history": "error"}
    assert ids(db, "kept.history") == [1, 2, 3, 4]


def test_a_foreign_key_is_not_put_on_the_states_table(db, build):
    files = {
        "models/parent.sql": TABLE + "select 1 as id",
        "models/child.sql": TABLE + "select id from {{ ref('parent') }}",
        "models/s.yml": """models:
          - name: parent
            config: {contract: {enforced: true}}
            columns: [{name: id, data_type: int, constraints: [{type: primary_key}]}]
          - name: child
            config: {contract: {enforced: true}}
            columns:
              - name: id
                data_type: int
                constraints: [{type: foreign_key, to: "ref('parent')", to_columns: [id]}]""",
    }
    keys = "select count(*) from pg_constraint where contype = 'f' and conname ~ '^child'"
    build_prod(db, files)
    build(files, selection="child", state="prod", defer=True)
    assert "ignoring the foreign key" in build.warnings
    assert db.one(keys) == 1
    build(empty=True)
    assert db.one(keys) == 2


def test_a_clone_is_a_view_that_cannot_be_written_and_is_built_anew(db, build):
    build_prod(db)
    db.load("p", FILES | {"models/extra.sql": "select 1"})
    assert db.call("clone", "p", state="prod")[0].passed == 5
    assert ids(db, "p.log") == [1, 2, 3, 4]
    assert db.one("select to_regclass('p.extra')") is None
    with pytest.raises(psycopg2.errors.ObjectNotInPrerequisiteState):
        db.execute("delete from p.log")

    db.execute("delete from raw.events where id = 1")
    build()
    assert ids(db, "p.log") == ids(db, "p.history") == [2, 3, 4]
    assert ids(db, "prod.log") == [1, 2, 3, 4]
    db.call("clone", "p", state="prod")
    assert ids(db, "p.log") == [2, 3, 4]
    db.call("clone", "p", "log", state="prod", full_refresh=True)
    assert ids(db, "p.log") == [1, 2, 3, 4]


def test_deferred_views_do_not_hold_production_back(db, build):
    files = {"models/a.sql": TABLE + "select 1 as id, 2 as old"}
    build_prod(db, files)
    files |= {
        "models/b.sql": "select * from {{ ref('a') }}",
        "models/c.sql": "select old, b.id from {{ ref('a') }} join {{ ref('b') }} b using (old)",
        "models/d.sql": "select * from {{ ref('c') }}",
    }
    build(files, selection="b+", state="prod", defer=True)
    db.execute("create view by_hand as table p.d")
    changed = {"models/a.sql": TABLE + "select 3 as id"}
    with pytest.raises(psycopg2.Error):
        build_prod(db, changed)
    assert ids(db, "by_hand") == [1]
    db.execute("drop view by_hand")
    build_prod(db, changed)
    assert ids(db, "prod.a") == [3]
    assert db.query("select from pg_views where schemaname = 'p'") == []


def test_another_roles_deferred_views_do_not_hold_production_back(db, new_role):
    owner, reviewer = (db.connect(user=new_role(name)) for name in ("owner", "reviewer"))
    files = {"models/a.sql": TABLE + "select 1 as id, 2 as old"}
    build_prod(owner, files)
    files |= {
        "models/b.sql": "select * from {{ ref('a') }}",
        "models/c.sql": "select * from {{ ref('b') }}",
    }
    reviewer.load("p", files)
    with pytest.raises(psycopg2.errors.InsufficientPrivilege):
        selected(reviewer, "state:new", state="prod")

    owner.call("grant", "prod", reviewer.options["user"])
    owner.execute("grant usage on schema prod to public; grant select on prod.a to public")
    reviewer.build("p", selection="state:new", state="prod", defer=True)
    assert ids(reviewer, "p.c") == [1]
    assert (
        reviewer.one("select count(*) from transformer_catalog.file where path like '%a.sql'") == 1
    )

    build_prod(owner, {"models/a.sql": TABLE + "select 3 as id"})
    assert db.one("select to_regclass('p.b')") is None
    reviewer.build("p", selection="state:new", state="prod", defer=True)
    assert ids(reviewer, "p.c") == [3]


@pytest.mark.parametrize(("option", "rows"), [({"empty": True}, []), ({"sample": SAMPLE}, [3])])
def test_a_partial_table_starts_over_in_a_normal_build(db, build, option, rows):
    files = FILES | {"models/log.sql": "{{ config(full_refresh=false) }}" + FILES["models/log.sql"]}
    build(files, **option)
    assert ids(db, "p.base") == ids(db, "p.log") == ids(db, "p.history") == rows
    assert selected(db, "state:unmodified") == set()

    # Its parent is still partial, and so it stays.
    build(selection="log")
    build()
    assert ids(db, "p.log") == ids(db, "p.history") == [1, 2, 3, 4]

    db.execute("delete from raw.events where id = 1")
    build()
    assert ids(db, "p.log") == ids(db, "p.history") == [1, 2, 3, 4]


@pytest.mark.parametrize(
    "option", [{"empty": True}, {"sample": "{start: 2024-01-09, end: 2025-01-01}"}]
)
def test_a_whole_table_takes_nothing_from_a_partial_run(db, build, option):
    config = """{{ config(on_schema_change='append_new_columns', pre_hook=
        "{% if is_incremental() %} delete from {{ this }} where id = 4 {% endif %}") }}"""
    files = FILES | {"models/log.sql": config + FILES["models/log.sql"]}
    build(files)
    db.execute("alter table raw.events add note text")
    db.execute("insert into raw.events values (5, '2024-01-05'), (9, '2024-01-09')")

    for named in (option, {"selection": "log history"}):
        build(**named)
        assert build.rows("select id from p.log where note is null") == [(1,), (2,), (3,), (4,)]
        assert db.one("select count(*) from p.history where dbt_valid_to is null") == 4
    assert 'it would read "base"' in build.warnings
    build()
    assert ids(db, "p.log") == [1, 2, 3, 4, 5, 9]

    build(full_refresh=True, **option)
    assert ids(db, "p.log") == ([] if "empty" in option else [9])
    assert ids(db, "p.history") == [1, 2, 3, 4, 5, 9]


def test_an_emptied_run_leaves_unselected_views_their_rows(db, build):
    files = {
        "models/a.sql": TABLE + "select 1 as id",
        "models/other.sql": TABLE + "select 2 as id",
        "models/v.sql": "select id from {{ ref('a') }} union select id from {{ ref('other') }}",
    }
    build(files)
    build(files | {"models/a.sql": TABLE + "select 1::bigint as id"}, selection="a", empty=True)
    assert ids(db, "p.v") == [1, 2]


def test_unit_tests_alone_keep_their_rows_in_an_emptied_run(db, build):
    files = {
        "seeds/s.csv": "id\n1\n",
        "models/e.sql": "{{ config(materialized='ephemeral') }} select * from {{ ref('s') }} as s",
        "models/m.sql": "select count(*) as n from {{ ref('e') }}",
        "models/u.yml": """unit_tests:
          - name: counts
            model: m
            given: [{input: "ref('e')", format: sql, rows: select 1 as id}]
            expect: {rows: [{n: 1}]}""",
    }
    build(files, empty=True)
    assert db.statuses("p")["counts"] == "pass"
    assert (ids(db, "p.s"), db.one("select n from p.m")) == ([], 0)


def test_event_times_choose_whole_batches_and_a_sample_cuts_them(db, build):
    config = incremental(
        "microbatch", event_time="day", begin="2024-01-01", batch_size="month", unique_key="id"
    )
    files = {"models/sources.yml": SOURCES, "models/m.sql": config + f"select * from {EVENTS}"}
    db.execute("insert into raw.events values (5, '2024-02-01'), (6, '2024-03-01')")
    build(files, event_time_start="2024-02-10", event_time_end="2024-03-01")
    assert ids(db, "p.m") == [5]
    build(event_time_start="2024-01-03", event_time_end="2024-01-04 10:00:00")
    assert ids(db, "p.m") == [1, 2, 3, 4, 5]
    build(sample="{start: 2024-01-04, end: 2024-02-02}", full_refresh=True)
    assert ids(db, "p.m") == [4, 5]


def test_a_relative_sample_ends_now(db, build):
    db.execute("insert into raw.events values (7, current_date - 1), (8, current_date + 2)")
    build(FILES, selection="base", sample="3 Days")
    assert ids(db, "p.base") == [7]


@pytest.mark.parametrize(
    "option", [{"empty": True}, {"sample": SAMPLE}, {"defer": True, "state": "prod"}]
)
def test_such_a_run_deploys_nothing_and_leaves_no_state(db, option):
    build_prod(db)
    db.load("p", FILES)
    db.build("p")
    edited = FILES | {"dbt_project.yml": "name: p", "models/total.sql": "select 0::bigint as n"}
    version = db.call("store", "p", edited)[0].version
    db.build("p", version=version, **option)
    assert db.one("select version from transformer_catalog.projects where project = 'p'") == 1
    assert selected(db, "state:modified", state="p") == set()
    assert "base" in selected(db, "state:modified")

    db.build("p", version=version)
    assert [row.name for row in db.call("ls", "prod", "state:modified", state="p")] == ["total"]


def test_one_project_can_be_its_own_state_on_another_target(db):
    db.load("p", FILES)
    for target in ("prod", "dev"):
        db.call("configure", "p", target=target, schema=target)
    db.build("p", target="prod")
    named = {"target": "dev", "state": "p", "state_target": "prod"}
    assert selected(db, "state:modified", **named) == set()
    db.build("p", selection="total", defer=True, **named)
    assert db.one("select n from dev.total") == 4


def test_a_retry_inherits_a_stored_state_but_needs_a_manifest_again(db):
    build_prod(db)
    manifest = db.call("artifact", "prod", "manifest.json")[0][0]
    db.load("p", FILES | {"models/total.sql": "select x from {{ ref('base') }}, raw.later"})
    named = {"selection": "state:modified", "defer": True, "raise_on_failure": False}
    db.build("p", state="prod", **named)
    assert db.call("retry", "p", raise_on_failure=False)[0].errored == 1

    db.build("p", state=manifest, **named)
    assert len(db.one("select max(arguments ->> 'state') from transformer_catalog.runs")) < 9
    db.execute("create table raw.later (x int)")
    with pytest.raises(psycopg2.Error, match="without the manifest"):
        db.call("retry", "p")
    assert db.call("retry", "p", state=manifest)[0].passed == 1


@pytest.mark.parametrize(
    ("named", "message"),
    [
        ({"defer": True}, "cannot defer without a state"),
        ({"defer": True, "state": "p"}, "has no state"),
        ({"defer": True, "state": "absent"}, "does not exist"),
        ({"defer": True, "state": '{"nodes": '}, "invalid input syntax for type json"),
        ({"selection": "state:new", "state": '{"results": []}'}, "not a manifest"),
        ({"sample": "3 weeks"}, "invalid sample"),
        ({"sample": "0 days"}, "invalid sample"),
        ({"sample": "{start: 2024-01-01}"}, "must be given together"),
        ({"event_time_end": "2024-01-01"}, "must be given together"),
        ({"event_time_start": "now", "event_time_end": "2024-01-01"}, "must be a date"),
        ({"event_time_start": "2024-01-01", "event_time_end": "2024-01-01"}, "must be before"),
    ],
)
def test_bad_options_are_refused(db, named, message):
    db.load("p", FILES)
    with pytest.raises(psycopg2.Error, match=message):
        db.build("p", **named)


def test_a_manifest_of_any_shape_gives_an_answer(db):
    build_prod(db)
    manifest = json.loads(db.call("artifact", "prod", "manifest.json")[0][0])
    node = manifest["nodes"]["model.p.base"] | {"contract": {"enforced": True}}
    db.load("p", FILES)
    for key in node.keys() - {"version"}:  # with one, the lost contract would be an error
        for junk in (None, 7, [[]], {"a": 1}):
            state = {
                "metadata": manifest["metadata"],
                "nodes": {"model.p.base": node | {key: junk}},
            }
            assert "total" in selected(db, "state:modified", state=json.dumps(state))


def test_the_client_shows_and_saves_the_statements(db, tmp_path):
    cli = Client(tmp_path, db.name)
    cli.write({
        "models/a.sql": "{{ config(materialized='table', post_hook='analyze {{ this }}') }}"
        "select '{{ var('DBT_ENV_SECRET_KEY') }}' as shown",
        "models/v.sql": "select shown from {{ ref('a') }}",
    })  # fmt: skip
    secret = ("--vars", "{DBT_ENV_SECRET_KEY: hunter2}")
    assert "select" not in cli.run("run", *secret)
    script = (cli.folder / "target/run/shop/models/a.sql").read_text()
    assert "select '*****' as shown" in script
    assert 'analyze "' in script

    output = cli.run("run", "--no-reuse", "--debug", *secret)
    assert '-- model "a" (models/a.sql)\n' in output
    assert "No statement ran" in (cli.folder / "target/run/shop/models/v.sql").read_text()
    assert "select '*****' as shown" in output
    lines = cli.run("run", "--no-reuse", "--debug", "--log-format", "json", *secret).splitlines()
    events = [event for event in map(json.loads, lines) if event["info"]["name"] == "SQLQuery"]
    shown = [event["data"] for event in events if "as shown" in event["data"]["sql"]]
    assert "model.shop.a" in {data["node_info"]["unique_id"] for data in shown}


def test_the_client_needs_a_state_only_where_it_is_used(db, tmp_path):
    cli = Client(tmp_path, db.name)
    cli.write({"models/a.sql": "select 1 as id"})
    cli.run("run", DBT_STATE="target")
    assert cli.run("ls", "-s", "state:old", DBT_STATE="target") == "shop.a\n"
    assert "has no file" in cli.run("ls", "-s", "state:old", "--state", "absent", code=2)
    assert "together" in cli.run("ls", "--state", "target", "--state-of", "shop", code=2)


def test_the_client_compiles_and_shows_with_deferral(db, tmp_path):
    build_prod(db)
    cli = Client(tmp_path, db.name)
    manifest = db.call("artifact", "prod", "manifest.json")[0][0]
    cli.write(FILES | {"dbt_project.yml": "name: p", "prod/manifest.json": manifest})
    defer = ("--defer", "--defer-state", "prod")
    assert '"prod"."base" where false' in cli.run("compile", "-s", "total", "--empty", *defer)
    shown = ("show", "-s", "total", "--output", "json", *defer)
    assert json.loads(cli.run(*shown))["show"] == [{"n": 4}]

    cli.run("run", "-s", "base", "--sample", SAMPLE)
    assert json.loads(cli.run(*shown))["show"] == [{"n": 1}]
    assert json.loads(cli.run(*shown, DBT_FAVOR_STATE="true"))["show"] == [{"n": 4}]
    cli.write({"models/total.sql": "select '{{ defer_relation.schema }}'"})
    assert "select 'prod'" in cli.run("compile", "-s", "total", *defer)
