"""What other sessions and subscribers see while relations are rebuilt."""

import os

import pytest

from database import in_background

TABLE = "{{ config(materialized='table') }} "
WAITING_FOR_T = "select count(*) from pg_locks where relation = 'p.t'::regclass and not granted"


def build(db, query, **named):
    db.load("p", {"models/t.sql": TABLE + query})
    return db.build("p", **named)


def rows(db, query="select * from p.t order by 1"):
    return [tuple(row) for row in db.query(query)]


def test_readers_see_the_old_rows_while_the_new_are_computed(db):
    build(db, "select 1 as id")
    other = db.connect()
    other.execute("select pg_advisory_lock(1)")
    running = in_background(build, db, "select 2 as id from pg_advisory_xact_lock(1)")
    other.wait_for("select count(*) from pg_locks where locktype = 'advisory' and not granted")
    assert rows(other) == [(1,)]
    other.execute("select pg_advisory_unlock(1)")
    assert running.result().status == "success"
    assert rows(other) == [(2,)]


def test_a_waiting_build_does_not_queue_readers(db):
    build(db, "select 1 as id")
    holder, reader = db.connect(), db.connect()
    holder.execute("begin; select from p.t")
    running = in_background(build, db, "select 2 as id")
    reader.wait_for(WAITING_FOR_T)
    reader.execute("set lock_timeout = '1s'")
    assert rows(reader) == [(1,)]
    holder.execute("commit")
    assert running.result().status == "success"
    assert rows(reader) == [(2,)]


def test_a_build_gives_up_on_a_lock(db):
    build(db, "select 1 as id")
    db.connect().execute("begin; select from p.t")
    db.execute("set transformer.lock_timeout = '1ms'")
    assert build(db, "select 2 as id", raise_on_failure=False).status == "error"
    assert "could not lock relation p.t within 1ms" in db.call("results", "p")[0].message
    assert rows(db, "select relname from pg_class where relnamespace = 'p'::regnamespace") == [
        ("t",)
    ]
    assert rows(db) == [(1,)]


def test_a_reader_is_not_the_victim_of_a_deadlock(db):
    build(db, "select 1 as id")
    db.execute("create view outside as select id from p.t")
    reader, watcher = db.connect(), db.connect()
    reader.execute("begin; comment on view outside is 'held'")
    running = in_background(build, db, "select 2.5 as id")
    watcher.wait_for(
        "select count(*) from pg_locks where relation = 'outside'::regclass and not granted"
    )
    assert rows(reader, "select * from outside") == [(1,)]
    reader.execute("commit")
    assert running.result().status == "success"
    assert rows(reader, "select * from outside") == [(2.5,)]


def test_an_unchanged_view_needs_no_lock(db):
    db.load("p", {"models/v.sql": "select 1 as id"})
    db.build("p")
    db.connect().execute("begin; select from p.v")
    db.execute("set transformer.lock_timeout = '1ms'")
    assert db.build("p").status == "success"


@pytest.mark.parametrize(
    "preparation",
    [
        "select",
        "create publication everything for all tables",
        "alter table p.t add primary key (id); create publication one for table p.t",
        "alter table p.t add primary key (id); create table child (id int references p.t)",
    ],
)
@pytest.mark.parametrize("query", ["select 2 as id", "select 'x' as label, 2::bigint as id"])
def test_an_older_snapshot_finds_rows(db, preparation, query):
    build(db, "select 1 as id")
    db.execute(preparation)
    reader = db.connect()
    reader.execute("begin isolation level repeatable read; select 1")
    build(db, query)
    assert rows(reader, "select id from p.t") in ([(1,)], [(2,)])


def test_an_older_snapshot_finds_a_seeds_rows(db):
    db.load("p", {"seeds/t.csv": "id\n1\n"})
    db.build("p")
    reader = db.connect()
    reader.execute("begin isolation level repeatable read; select 1")
    db.load("p", {"seeds/t.csv": "id\n2\n"})
    db.build("p")
    assert rows(reader) in ([(1,)], [(2,)])


def test_nodes_that_deadlock_are_tried_again(db):
    def files(hook):
        return {
            f"models/{name}.sql": f"{TABLE}{{{{ config(post_hook={hook(other)}) }}}} select 1 as id"
            for name, other in ("ab", "ba")
        }

    db.load("p", files(lambda other: []))
    db.build("p")
    db.load(
        "p",
        files(lambda other: ["select pg_advisory_xact_lock_shared(1)", f"select from p.{other}"]),
    )
    other = db.connect()
    other.execute("select pg_advisory_lock(1)")
    running = in_background(db.build, "p", threads=2)
    other.wait_for("select count(*) = 2 from pg_locks where locktype = 'advisory' and not granted")
    other.execute("select pg_advisory_unlock(1)")
    assert running.result().status == "success"


def test_two_tables_under_one_view_change_at_once(db):
    def load(cast):
        db.load(
            "p",
            {
                "models/a.sql": f"{TABLE} select 1::{cast} as a",
                "models/b.sql": f"{TABLE} select 2::{cast} as b",
                "models/v.sql": "select * from {{ ref('a') }}, {{ ref('b') }}",
            },
        )

    load("int")
    db.build("p")
    db.execute("create view outside as select a + b from p.v")
    for cast in ("bigint", "numeric", "int"):
        load(cast)
        assert db.build("p", threads=2).status == "success"
        assert rows(db, "select * from outside") == [(3,)]


@pytest.mark.parametrize(
    ("key", "scope"),
    [("", "table p.t"), ("primary key", "table p.t"), ("", "tables in schema p")],
)
def test_a_subscriber_gets_the_new_rows(db, new_database, key, scope):
    subscriber = new_database()
    for side in (db, subscriber):
        side.execute(f"create schema p; create table p.t (id int {key}, label text)")
    db.execute(f"create publication changes for {scope}")

    # Within one cluster, a subscription that made its own slot would wait for itself.
    db.execute("select pg_create_logical_replication_slot(%s, 'pgoutput')", db.name)
    subscriber.execute(
        f"create subscription {db.name} connection %s publication changes"
        " with (create_slot = false, copy_data = false)",
        f"host={os.environ['PGHOST']} port={os.environ['PGPORT']} dbname={db.name} user="
        + db.one("select current_user"),
    )
    try:
        for label in ("old", "new"):
            build(db, f"select id, '{label}' as label from generate_series(1, 2) as id")
            subscriber.wait_for("select count(*) = 2 from p.t where label = %s", label)
            assert rows(subscriber) == [(1, label), (2, label)]
    finally:
        subscriber.execute(f"drop subscription {db.name}")


INCREMENTAL = (
    "{{ config(materialized='incremental', unique_key='id', on_schema_change='sync_all_columns') }}"
)


@pytest.mark.parametrize("passes", [True, False])
@pytest.mark.parametrize(
    "query, new_row",
    [
        ("select 2 as id, 5 as n, 'new' as note", (2, 5, "new")),
        ("select 2 as id", (2,)),
    ],
)
def test_readers_run_while_an_altered_incremental_model_is_tested(db, query, new_row, passes):
    db.load("p", {"models/t.sql": INCREMENTAL + "select 1 as id, 4 as n"})
    db.build("p")
    blocker, reader = db.connect(), db.connect()
    blocker.execute("select pg_advisory_lock(1)")
    waiting_test = "select 1 from pg_advisory_xact_lock(1) s, {{ ref('t') }} where s::text = %s"
    db.load(
        "p",
        {
            "models/t.sql": INCREMENTAL + query,
            "tests/x.sql": waiting_test % ("'no'" if passes else "''"),
        },
    )
    running = in_background(db.build, "p", raise_on_failure=False)
    reader.wait_for("select count(*) from pg_locks where locktype = 'advisory' and not granted")
    reader.execute("set lock_timeout = '1s'; begin")
    assert rows(reader) == [(1, 4)]
    blocker.execute("select pg_advisory_unlock(1)")
    if passes:
        blocker.wait_for(WAITING_FOR_T)
        assert rows(reader) == [(1, 4)]
        reader.execute("commit")
    assert running.result().status == ("success" if passes else "error")
    assert rows(blocker)[-1] == (new_row if passes else (1, 4))


def test_extended_statistics_are_gathered_after_the_commit(db):
    query = "select g % 10 as a, g % {} as b from generate_series(1, 1000) g"
    build(db, query.format(10))
    db.execute(
        """create function waits(n int) returns int immutable language plpgsql as
           $$begin perform pg_advisory_xact_lock_shared(1); return n; end$$;
           create statistics p.pairs (ndistinct) on a, b, public.waits(a) from p.t"""
    )
    reader = db.connect()
    reader.execute("select pg_advisory_lock(1); set lock_timeout = '1s'")
    running = in_background(build, db, query.format(3))
    reader.wait_for("select count(*) from pg_locks where locktype = 'advisory' and not granted")
    assert reader.one("select max(b) from p.t") == 2
    reader.execute("select pg_advisory_unlock(1)")
    assert running.result().status == "success"
    assert '"1, 2": 30' in db.one("select n_distinct::text from pg_stats_ext")
