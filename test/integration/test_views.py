"""Views keep what hangs on them while their parents change, and follow their model's SQL."""

import psycopg2
import pytest

from builder import TABLE
from database import in_background

MATERIALIZED = "{{ config(materialized='materialized_view') }}"
OLD = {
    "models/t.sql": TABLE + "select 1 as old",
    "models/report.sql": "select old as n from {{ ref('t') }}",
}
RENAMED = {"models/t.sql": TABLE + "select 2 as new"}
ROUTED = {
    **RENAMED,
    "models/between.sql": "select new as n from {{ ref('t') }}",
    "models/report.sql": "select n from {{ ref('between') }}",
}
PROPERTIES = """select has_table_privilege('public', oid, 'select'), obj_description(oid),
    reloptions
    from pg_class where oid = 'p.report'::regclass"""
KEPT = [(True, "kept", ["security_barrier=true"])]


@pytest.fixture
def report(db, build):
    build(OLD)
    db.execute("""
        grant select on p.report to public;
        comment on view p.report is 'kept';
        alter view p.report set (security_barrier);
        create view outside as table p.report""")


@pytest.mark.parametrize("config", ["", TABLE, "{{ config(materialized='ephemeral') }}"])
def test_a_view_routed_through_a_new_model_keeps_all(build, report, config):
    build({**ROUTED, "models/between.sql": config + ROUTED["models/between.sql"]})
    assert build.rows(PROPERTIES) == KEPT
    assert build.rows("table outside") == [(2,)]


def test_it_keeps_all_if_the_run_fails_halfway(db, build, report):
    failing = "{{ config(post_hook='select 1 / 0') }}" + ROUTED["models/between.sql"]
    assert set(build.attempt({**ROUTED, "models/between.sql": failing})) == {"between"}
    assert build.rows(PROPERTIES) == KEPT
    with pytest.raises(psycopg2.DataError, match="p.report must be built again"):
        db.query("table outside")
    build(ROUTED)
    assert build.rows(PROPERTIES) == KEPT
    assert build.rows("table outside") == [(2,)]


@pytest.mark.parametrize(
    "files",
    [
        {**OLD, **RENAMED},
        {**ROUTED, "models/between.sql": OLD["models/report.sql"]},
        {
            **RENAMED,
            "models/other.sql": TABLE + "select 1 as m from {{ ref('t') }}",
            "models/report.sql": "select old as n from {{ ref('t') }}, {{ ref('other') }}",
        },
    ],
    ids=["itself", "its new parent", "beside a new parent"],
)
def test_a_view_that_is_not_updated_fails_its_parent(build, report, files):
    assert "p.report" in build.attempt(files)["t"]
    assert build.rows(PROPERTIES) == KEPT
    assert build.rows("table p.t") == build.rows("table outside") == [(1,)]


@pytest.mark.parametrize(
    "files",
    [
        {"models/report.sql": TABLE + "select new as n from {{ ref('t') }}"},
        {"seeds/report.csv": "n\n2", "models/late.sql": "select 1"},
    ],
    ids=["table", "seed"],
)
def test_a_view_may_become_a_table_as_its_parent_changes(build, report, files):
    build({**RENAMED, **files})
    assert build.rows("table outside") == [(2,)]


def test_a_deleted_models_view_gives_way_unless_something_needs_it(db, build, report):
    assert "outside" in build.attempt(RENAMED)["t"]
    assert build.rows("table outside") == [(1,)]
    db.execute("drop view outside")
    build()
    assert "dropping view p.report" in build.warnings
    assert build.rows("table p.t") == [(2,)]


def test_a_view_may_read_a_column_that_a_post_hook_adds(db, build):
    hook = "{{ config(post_hook='alter table {{ this }} add column n int default 7') }}"
    build({"models/t.sql": hook + TABLE + "select 1 as id"})
    db.execute("create view outside as table p.t; create view above as table outside")
    build()
    assert build.rows("table above") == [(1, 7)]


@pytest.mark.parametrize("config", ["", MATERIALIZED])
def test_a_view_waits_for_all_the_parents_that_change(build, config):
    for columns in ("1 as id, 2 as dropped", "3 as id"):
        build(
            {
                "models/a.sql": f"{TABLE} select {columns}",
                "models/b.sql": f"{TABLE} select {columns}",
                "models/v.sql": "table {{ ref('a') }} union all table {{ ref('b') }}",
                "models/above.sql": config + "select id from {{ ref('v') }}",
            }
        )
    assert build.rows("table p.above") == [(3,), (3,)]


def test_a_view_made_again_for_its_parent_shows_no_new_column_to_a_former_grantee(db, build):
    view = "select * from {{ ref('t') }}"
    build(
        {
            **OLD,
            "models/v.sql": "{{ config(grants={'select': ['public']}) }}" + view,
            "models/report.sql": "select 1",
        }
    )
    build({"models/t.sql": TABLE + "select 9 as salary", "models/v.sql": view}, selection="t")
    assert build.rows("select salary from p.v") == [(9,)]
    assert not db.one("select has_table_privilege('public', 'p.v', 'select')")


@pytest.mark.parametrize(
    ("query", "rows"),
    [("2 as id", [(2,)]), ("1 as id where false", []), ("'a' as label, 3.5 as id", [("a", 3.5)])],
)
def test_a_materialized_view_takes_its_new_sql(db, build, query, rows):
    indexed = MATERIALIZED + "{{ config(indexes=[{'columns': ['id']}]) }}"
    build({"models/m.sql": indexed + "select 1 as id"})
    db.execute("create view outside as select id from p.m; grant select on p.m to public")
    build({"models/m.sql": f"{indexed} select {query}"})
    assert build.rows("table p.m") == rows
    db.execute("refresh materialized view p.m")
    assert build.rows("table outside") == [row[-1:] for row in rows]
    assert db.one("select has_table_privilege('public', 'p.m', 'select')")
    assert db.one("select count(*) from pg_indexes where tablename = 'm'") == 1
    assert build.warnings == ""


def test_readers_do_not_wait_while_its_new_sql_runs(db):
    db.load("p", {"models/m.sql": MATERIALIZED + "select 1 as id"})
    db.build("p")
    db.load("p", {"models/m.sql": MATERIALIZED + "select 2 as id from pg_advisory_xact_lock(1)"})
    other = db.connect()
    other.execute("select pg_advisory_lock(1); set lock_timeout = '10s'")
    running = in_background(db.build, "p")
    other.wait_for("select count(*) from pg_locks where locktype = 'advisory' and not granted")
    assert other.one("select id from p.m") == 1
    other.execute("select pg_advisory_unlock(1)")
    running.result()
    assert other.one("select id from p.m") == 2


def test_a_view_stays_readable_if_the_table_that_replaces_it_is_sure_to_fail(build):
    query = "select old from {{ ref('parent') }}"
    build({"models/parent.sql": TABLE + "select 1 as old", "models/child.sql": query})
    files = {"models/parent.sql": TABLE + "select 2 as new", "models/child.sql": TABLE + query}
    assert "cannot keep view p.child" in build.attempt(files)["parent"]
    assert build.rows("table p.child") == [(1,)]
    build({**files, "models/child.sql": TABLE + query.replace("old", "new")})
    assert build.rows("table p.child") == [(2,)]


def test_an_index_goes_with_its_entry_after_a_change_of_kind(build):
    indexed = "{{ config(indexes=[{'columns': ['id'], 'unique': true}]) }} select 1 as id"
    indexes = "select indexrelid from pg_index where indrelid = 'p.t'::regclass"
    for kind in (MATERIALIZED, TABLE, TABLE):
        build({"models/t.sql": kind + indexed})
        assert len(build.rows(indexes)) == 1
    build({"models/t.sql": TABLE + "select 1 as id from generate_series(1, 2)"})
    assert build.rows(indexes) == []


@pytest.mark.parametrize("file", ["seeds/m.csv", "models/m.sql"])
def test_a_view_may_be_made_anew_while_its_successor_waits_for_it(db, file):
    db.load("p", {"models/m.sql": MATERIALIZED + "select 1 as id"})
    db.build("p")
    db.load("p", {file: "id\n2" if "seeds" in file else TABLE + "select 2 as id"})
    other = db.connect()  # as the worker of its former parent would
    other.execute("begin; drop materialized view p.m; create materialized view p.m as select 1 id")
    running = in_background(db.build, "p")
    other.wait_for("select count(*) from pg_locks where not granted")
    other.execute("commit")
    running.result()
    assert db.query("table p.m") == [(2,)]
