"""Exchanged storage is sound: to amcheck, after a rollback, and after a crash."""

import psycopg2
import pytest

CONFIG = "{{ config(materialized='table', unlogged=var('unlogged'), indexes=var('indexes')) }}"

# Random text does not compress, so it goes to the TOAST table.
MODEL = """select id, {{ var('version') }} as version {{ var('more') }},
    (select string_agg(md5(id || ' ' || n), '') from generate_series(1, 100) n) as long
    from generate_series(1, 50) id"""

CHECK = """
    select msg from pg_class, verify_heapam(oid, check_toast => true)
    where oid in ('p.t'::regclass, 'p.m'::regclass)
    union all select bt_index_parent_check(indexrelid, heapallindexed => true)::text
    from pg_index, pg_class t
    where t.oid in ('p.t'::regclass, 'p.m'::regclass) and indrelid in (t.oid, reltoastrelid)"""


def rebuild(db, version, more="", unlogged=False, indexes=("id",)):
    indexes = [{"columns": [column]} for column in indexes]
    variables = {"version": version, "more": more, "unlogged": unlogged, "indexes": indexes}
    files = {
        "models/t.sql": CONFIG + MODEL,
        "models/m.sql": "{{ config(materialized='materialized_view') }}"
        " select id, version, long from {{ ref('t') }}",
    }
    db.load("p", files, vars=variables)
    db.build("p", vars=variables)


def assert_sound(db, version):
    assert {row.msg for row in db.query(CHECK)} == {""}
    for relation in ("p.t", "p.m"):
        totals = f"select count(*), min(version), sum(length(long || '')) from {relation}"
        assert db.query(totals) == [(50, version, 50 * 3200)]


def crash(cluster, version):
    cluster.run("ctl", "restart", "-m", "immediate")
    db = cluster.connect()
    assert_sound(db, version)
    return db


@pytest.mark.parametrize("wal_level", ["minimal", "replica"])
def test_rebuilt_tables_survive_rollbacks_and_crashes(cluster, wal_level):
    db = cluster.connect()
    db.execute(f"alter system set wal_level = {wal_level}")
    db.execute("alter system set max_wal_senders = 0")
    cluster.run("ctl", "restart")
    db = cluster.connect()
    db.execute("create extension transformer; create extension amcheck; begin")
    rebuild(db, 1)
    rebuild(db, 2)
    db.execute("create unique index by_hand on p.t (abs(id)); commit")
    db = crash(cluster, 2)

    rebuild(db, 3, unlogged=True)
    rebuild(db, 4, more=", 0 as more", indexes=("id", "version"))
    db = crash(cluster, 4)

    db.execute("begin")
    rebuild(db, 5)
    db.execute("update p.t set long = reverse(long); savepoint kept")
    rebuild(db, 6, more=", '' as more")
    db.execute("rollback to kept; commit; begin")
    rebuild(db, 7)
    db = crash(cluster, 5)

    db.execute("vacuum (freeze, disable_page_skipping) p.t, p.m")
    assert_sound(db, 5)
    db.close()


def test_a_table_is_not_exchanged_under_an_open_cursor(db):
    rebuild(db, 1)
    db.execute("begin; declare reader cursor for select version from p.t")
    with pytest.raises(psycopg2.Error, match="being used by active queries"):
        rebuild(db, 2)
    db.execute("rollback")
    assert db.one("select max(version) from p.t") == 1


def table(db, query, config=""):
    db.load("p", {"models/t.sql": f"{{{{ config(materialized='table'{config}) }}}} {query}"})
    db.notices.clear()
    db.build("p")
    assert not [notice for notice in db.notices if notice.startswith("WARNING")]


@pytest.mark.parametrize("trigger", [False, True])
def test_moving_many_columns_costs_few_catalog_rows_and_leaves_a_sound_table(db, trigger):
    db.execute("create extension amcheck; create type mood as enum ('up')")
    values = ["1", "'x' collate \"C\"", "'up'::mood", "array[1.5]", "now()::date"] * 20
    columns = ", ".join(f"{value} as c{i}" for i, value in enumerate(values))
    table(db, f"select {columns}")
    db.execute("create index on p.t (c1); comment on column p.t.c2 is 'kept'")
    if trigger:
        db.execute(
            "create trigger g before update on p.t for each row"
            " execute function suppress_redundant_updates_trigger()"
        )
    db.execute("begin")
    updates = "select pg_stat_get_xact_tuples_updated('pg_attribute'::regclass)"
    before = db.one(updates)
    table(db, f"select repeat(md5('long'), 999) as added, {columns}")
    assert db.one(updates) - before < 10 * len(values)
    db.execute("commit")

    assert db.one("select row(t.*)::text from p.t") == db.one(
        f"select row(repeat(md5('long'), 999), {', '.join(values)})::text"
    )
    assert db.query("select * from verify_heapam('p.t', check_toast => true)") == []
    assert db.one("select col_description('p.t'::regclass, 4)") == "kept"
    db.execute("drop type mood cascade")
    names = "select attname from pg_attribute where attrelid = 'p.t'::regclass and attnum > 0"
    left = {row.attname for row in db.query(names + " and not attisdropped")}
    assert left == {"added"} | {f"c{i}" for i in range(len(values)) if i % 5 != 2}


@pytest.mark.parametrize("first", ["", "0 as added,"])
@pytest.mark.parametrize("kind", ["table", "materialized_view"])
def test_a_rebuild_honours_a_columns_statistics_settings(db, kind, first):
    query = "select {} g % 5000 as k, g as other from generate_series(1, 10000) g"

    def build(first):
        db.load(
            "p", {"models/t.sql": f"{{{{ config(materialized='{kind}') }}}}{query.format(first)}"}
        )
        db.build("p", reuse=False)

    build("")
    db.execute("alter table p.t alter k set statistics 5, alter k set (n_distinct = 77)")
    build(first)
    build(first)
    statistics = db.query(
        "select attname, n_distinct, cardinality(histogram_bounds::text::int[]) from pg_stats"
        " where schemaname = 'p' and attname in ('k', 'other') order by 1"
    )
    assert statistics == [("k", 77, 6), ("other", -1, 101)]


def test_a_transaction_that_would_fill_the_lock_table_is_refused_at_its_start(cluster):
    db = cluster.connect()
    db.execute("alter system set max_locks_per_transaction = 10")
    db.execute("alter system set max_connections = 20")
    cluster.run("ctl", "restart")
    db = cluster.connect()
    db.execute("create extension transformer")
    model = (
        "{{ config(materialized='table', indexes=[{'columns': ['id']}]) }} select 1 as id, '' as t"
    )
    db.load("p", {f"models/m{i}.sql": model for i in range(60)})
    db.build("p")
    db.execute("begin")
    assert db.build("p", selection="m1*").passed == 11
    db.execute("rollback; begin")
    with pytest.raises(psycopg2.errors.ConfigurationLimitExceeded, match="raise max_locks_per_tr"):
        db.build("p")
