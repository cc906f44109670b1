"""Runs of one target at the same time."""

import random

import pytest
from psycopg2 import errors

from builder import TABLE, incremental
from database import in_background

# Waits for as long as the test holds this advisory lock.
GATE = "pg_advisory_xact_lock_shared(1)"
AT_GATE = "select count(*) = %s from pg_locks where objsubid = 1 and not granted"
WAITING = "from transformer_catalog.progress where status = 'waiting' and waiting_for is not null"
PROJECT = {
    "models/slow.sql": TABLE + f"select {{{{ var('n', 1) }}}} as n from {GATE}",
    "models/other.sql": TABLE + "select 1 as n",
    "models/child.sql": TABLE + "table {{ ref('slow') }}",
    "models/seen.sql": "table {{ ref('slow') }}",
    "models/inlined.sql": "{{ config(materialized='ephemeral') }} table {{ ref('seen') }}",
    "models/far.sql": TABLE + "table {{ ref('inlined') }}",
    "tests/check.sql": "select * from {{ ref('seen') }} where n <> {{ var('n', 1) }}",
}


def start(db, **arguments):
    return in_background(db.connect().build, "p", **{"indirect_selection": "empty", **arguments})


def start_at_gate(db, **arguments):
    db.execute("select pg_advisory_lock(1)")
    run = start(db, **arguments)
    db.wait_for(AT_GATE, 1)
    return run


def open_gate(db, *runs):
    db.execute("select pg_advisory_unlock(1)")
    return [run.result().status for run in runs]


def statuses(db):
    return [row.status for row in db.query("select * from transformer_catalog.runs order by 1")]


@pytest.fixture
def built(db):
    db.load("p", PROJECT)
    db.build("p")


def test_runs_on_different_nodes_go_side_by_side(db, built):
    db.execute("set transformer.history_runs = 1")
    slow = start_at_gate(db, selection="slow")
    for _ in range(3):
        assert db.build("p", selection="other").passed == 1
    assert statuses(db) == ["running", "success"]
    with pytest.raises(errors.ObjectInUse):
        db.call("drop", "p")
    assert open_gate(db, slow) == ["success"]


@pytest.mark.parametrize("node", ["slow", "child", "seen", "far", "check"])
def test_a_run_waits_for_the_node_or_the_parent_that_is_being_built(db, built, node):
    first = start_at_gate(db, selection="slow", vars={"n": 2})
    second = start(db, selection=f"{node} other", vars={"n": 2})
    assert db.wait_for(f"select array[run_id, waiting_for] {WAITING}") == [3, 2]
    assert db.one(f"select unique_id {WAITING}").endswith(node)
    db.wait_for("select count(*) from transformer_catalog.progress where status = 'success'")
    assert db.one(AT_GATE, 1)
    assert open_gate(db, first, second) == ["success"] * 2
    assert node == "check" or db.one(f"table p.{node}") == 2


def test_a_parent_is_not_rebuilt_under_its_reader(db):
    reader = TABLE + f"select n from {{{{ ref('other') }}}}, {GATE}"
    db.load("p", {"models/other.sql": TABLE + "select 1 as n", "models/reader.sql": reader})
    db.build("p")
    first = start_at_gate(db, selection="reader")
    second = start(db, selection="other")
    db.wait_for(f"select count(*) {WAITING}")
    assert open_gate(db, first, second) == ["success"] * 2


def test_the_wait_is_bounded_and_fails_only_that_node(db, built):
    first = start_at_gate(db, selection="slow")
    db.execute("set transformer.overlap_timeout = '50ms'")
    db.build("p", selection="slow child other", raise_on_failure=False)
    results = {row.name: row for row in db.call("results", "p")}
    assert [results[name].status for name in ("slow", "child", "other")] == [
        "error",
        "skipped",
        "success",
    ]
    assert 'model "slow" is still in use by another run' in results["slow"].message
    assert any('waiting for model "slow"' in notice for notice in db.notices)
    assert open_gate(db, first) == ["success"]


def test_a_schedule_that_outruns_its_builds_does_not_pile_them_up(db, built):
    runs = [start_at_gate(db, threads=1), start(db, threads=1)]
    db.wait_for(f"select count(*) {WAITING}")
    for _ in range(2):
        with pytest.raises(errors.ObjectInUse, match="already running twice"):
            start(db, threads=1).result()
    assert statuses(db) == ["success", "running", "running", "error", "error"]
    assert open_gate(db, *runs) == ["success"] * 2
    assert start(db, threads=1).result().status == "success"


def test_a_run_in_a_transaction_has_the_target_to_itself(db, built):
    inside = db.connect()
    inside.execute("begin")
    inside.build("p", selection="other")
    db.execute("set transformer.overlap_timeout = 0")
    with pytest.raises(errors.ObjectInUse, match=f"Process {inside.pid}"):
        db.build("p", selection="child")
    waiting = start(db, selection="child")
    db.wait_for("select count(*) from pg_locks where not granted")
    inside.execute("rollback")
    assert waiting.result().status == "success"

    slow = start_at_gate(db, selection="slow")
    with pytest.raises(errors.ObjectInUse):
        db.call("drop_orphans", "p")
    assert open_gate(db, slow) == ["success"]


def test_a_snapshot_from_the_middle_of_an_earlier_run_is_refused(db, built):
    slow = start_at_gate(db, selection="slow")
    db.build("p", selection="other")
    late = db.connect()
    late.execute("begin isolation level repeatable read; select")
    open_gate(db, slow)
    with pytest.raises(errors.SerializationFailure):
        late.build("p")


def test_more_runs_than_worker_slots_take_turns(db):
    count = int(db.one("show max_worker_processes")) + 1
    db.load("p", {f"models/m{n}.sql": TABLE + f"select 1 as n from {GATE}" for n in range(count)})
    db.execute(f"alter database {db.name} set transformer.worker_timeout = '1ms'")
    db.execute("select pg_advisory_lock(1)")
    runs = [start(db, selection=f"m{n}") for n in range(count)]
    db.wait_for("select count(*) = %s from pg_locks where objsubid = 3", count)
    db.wait_for("select count(*) > 2 from pg_locks where objsubid = 1 and not granted")
    assert open_gate(db, *runs) == ["success"] * count


def test_on_run_hooks_take_turns(db):
    db.load(
        "p", {"dbt_project.yml": f"name: p\non-run-end: select {GATE}", "models/a.sql": "select 1"}
    )
    runs = [start_at_gate(db), start(db, selection="a")]
    db.wait_for("select count(*) from pg_locks where objsubid <> 1 and not granted")
    assert db.one(AT_GATE, 1)
    assert open_gate(db, *runs) == ["success"] * 2


def test_a_node_that_another_version_built_meanwhile_stays_modified(db):
    db.load("p", PROJECT)
    first = start_at_gate(db, selection="slow other")
    db.wait_for("select count(*) from transformer_catalog.progress where status = 'success'")
    files = {**PROJECT, "dbt_project.yml": "name: p", "models/other.sql": TABLE + "select 2 as n"}
    db.build("p", selection="other", version=db.call("store", "p", files)[0].version)
    open_gate(db, first)
    modified = {row.name for row in db.call("ls", "p", "state:modified")}
    assert "other" in modified and "slow" not in modified


def test_rows_that_a_check_finds_during_a_run_are_still_fresher(db):
    db.execute("create table events as select now() as at")
    source = """sources: [{name: public, loaded_at_field: at, tables: [{name: events}],
        freshness: {warn_after: {count: 1, period: day}}}]"""
    copy = TABLE + f"select at from {{{{ source('public', 'events') }}}}, {GATE}"
    db.load("p", {"models/s.yml": source, "models/copy.sql": copy})
    db.call("freshness", "p")
    run = start_at_gate(db)
    db.execute("insert into events values (now())")
    db.call("freshness", "p")
    open_gate(db, run)
    assert "copy" in [row.name for row in db.call("ls", "p", "source_status:fresher+")]
    db.build("p")
    assert db.call("ls", "p", "source_status:fresher+") == []


def test_random_runs_neither_deadlock_nor_load_a_row_twice(db):
    dice = random.Random(1)
    db.execute("create table raw as select 0 as id")
    files = {}
    for number in range(12):
        parents = [f"{{{{ ref('m{n}') }}}}" for n in dice.sample(range(number), min(number, 2))]
        query = " union ".join(f"select id from {name}" for name in parents or ["public.raw"])
        new = "{% if is_incremental() %} except table {{ this }} {% endif %}"
        files[f"models/m{number}.sql"] = (
            query if number % 4 == 3 else incremental("append") + query + new
        )
    db.load("p", files)
    db.build("p")

    def keep_building(session, seed):
        own = random.Random(seed)
        for turn in range(4):
            session.execute("insert into raw values (%s)", seed * 10 + turn)
            selection = " ".join(f"m{n}" for n in own.sample(range(12), 7))
            session.build("p", selection=selection, threads=2)

    for run in [in_background(keep_building, db.connect(), seed) for seed in (1, 2, 3)]:
        run.result()
    db.build("p")
    for number in range(12):
        assert db.one(f"select count(*) from p.m{number}") == 13
