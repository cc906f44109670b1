"""An ephemeral model that several tables read is computed once, where that is safe and pays."""

import psycopg2
import pytest

from database import in_background

# It claims to be immutable and costly, and says when it is called.
RAW = """
create table raw as
select id, repeat(md5(id::text), 200 * id) as note from generate_series(1, 20) id;
alter table raw add primary key (id);
analyze raw;
create function costly(id int) returns int language plpgsql immutable cost 1e6 as $$
begin
    raise notice 'computed';
    perform pg_advisory_xact_lock_shared(1);
    return 10 * id;
end $$"""
SHARED = "select id, note, public.costly(id) as value from public.raw"
READER = "select * from {{ ref('e') }}"
BOTH_WAITING = "select count(*) = 2 from pg_locks where locktype = 'advisory' and not granted"


def load(db, ephemeral=SHARED, a=READER, b=READER):
    files = {
        "dbt_project.yml": "{name: p, models: {+materialized: table}}",
        "models/e.sql": "{{ config(materialized='ephemeral') }}" + ephemeral,
        "models/a.sql": a,
        "models/b.sql": b,
    }
    db.load("p", files)


@pytest.fixture
def build(db):
    """Returns how many rows of the ephemeral model were computed."""
    db.execute(RAW)

    def run(*queries, **named_queries):
        load(db, *queries, **named_queries)
        db.notices.clear()
        db.build("p", threads=2)
        return sum("computed" in notice for notice in db.notices)

    return run


def temporary_files(db, leader):
    return db.query(
        "select * from pg_ls_dir('base/pgsql_tmp', true, false) name where name like %s",
        f"pgsql_tmp{leader}.%",
    )


@pytest.mark.parametrize("opening", ["select", "begin"])
def test_it_is_computed_once(db, build, opening):
    db.execute(opening)
    assert (
        build(b="with own as (select value from {{ ref('e') }}) select sum(value) from own") == 20
    )
    assert db.query("table p.a order by id") == db.query(f"{SHARED} order by id")
    assert db.one("table p.b") == 2100
    assert "__dbt__cte__e as" in db.one("select transformer_compile('p', 'a')")
    assert temporary_files(db, db.pid) == []


@pytest.mark.parametrize(
    "change, computed",
    [
        ({"b": f"{READER} where id = 3"}, 21),
        ({"ephemeral": f"{SHARED} where random() < 2"}, 40),
        ({"ephemeral": f"{SHARED} where now() > '2000-01-01'"}, 40),
        ({"b": READER + "{{ config(pre_hook='select 1') }}"}, 40),
        ({"b": READER + "{% do run_query('select 1') %}"}, 40),
        ({"b": READER + " -- after {{ ref('a') }}"}, 40),
    ],
)
def test_otherwise_each_reader_computes_its_own(build, change, computed):
    assert build(**change) == computed


def test_a_view_keeps_the_cte(db, build):
    assert build(b=READER + "{{ config(materialized='view') }}") == 20
    db.execute("delete from raw where id > 2")
    assert db.one("select count(*) from p.b") == 2


def test_an_error_in_a_column_that_nobody_reads_fails_nothing(db, build):
    reader = "select value from {{ ref('e') }}"
    build("select public.costly(id) as value, 1 / (id - 9) from public.raw", reader, reader)
    assert db.one("select sum(a.value) from p.a join p.b using (value)") == 2100


def test_a_cancel_leaves_nothing(db, build):
    other = db.connect()
    other.execute("select pg_advisory_lock(1)")
    building = in_background(build)
    other.wait_for(BOTH_WAITING)
    assert temporary_files(other, db.pid) != []
    other.execute("select pg_cancel_backend(%s)", db.pid)
    with pytest.raises(psycopg2.errors.QueryCanceled):
        building.result()
    assert temporary_files(db, db.pid) == []
    assert db.query("select 1 from pg_tables where schemaname = 'p'") == []


def test_a_crash_leaves_nothing(cluster):
    db = cluster.connect()
    db.execute(f"create extension transformer; {RAW}")
    other = db.connect()
    other.execute("select pg_advisory_lock(1)")
    load(db)
    building = in_background(db.build, "p", threads=2)
    other.wait_for(BOTH_WAITING)
    assert temporary_files(other, db.pid) != []
    cluster.run("ctl", "restart", "-m", "immediate")
    assert building.exception() is not None
    assert temporary_files(cluster.connect(), db.pid) == []
