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
