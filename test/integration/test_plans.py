"""Plans and lineage beside other sessions and roles, and from the client."""

import json

import psycopg2
import pytest

from builder import TABLE
from client import Client
from database import in_background
from random_plans.history import ACTIONS

PARENT = TABLE + "select 1 as id, 2 as amount"
CHILD = TABLE + "\nselect id,\n  amount\nfrom {{ ref('parent') }}"
FILES = {"models/parent.sql": PARENT, "models/child.sql": CHILD}
RENAMED = {"models/parent.sql": PARENT.replace("amount", "total")}


@pytest.fixture
def client(db, tmp_path):
    client = Client(tmp_path, db.name)
    client.write(FILES)
    return client


def test_a_plan_writes_nothing_and_keeps_no_lock(db):
    db.load("p", FILES)
    db.build("p")
    db.execute("create view report as select amount from p.parent")
    db.execute("begin read only")
    rows = db.call("plan", "p", files={"dbt_project.yml": "name: p", **FILES, **RENAMED})
    assert [row.breaks for row in rows] == [["view report"], []]
    assert db.one("select pg_current_xact_id_if_assigned()") is None
    held = """select relation from pg_locks join pg_class c on c.oid = relation
              where pid = pg_backend_pid() and relnamespace in ('p'::regnamespace, 2200)"""
    assert db.query(held) == []


def test_a_build_and_a_deployment_go_on_while_the_client_plans(db, client):
    client.run("build")
    db.execute("create table gate ()")
    db.execute("begin; lock gate")
    client.write({"models/waits.sql": "select 1 as a from public.gate, {{ ref('child') }}"})
    plan = client.start("plan")
    watcher = db.connect()
    watcher.wait_for("select count(*) from pg_locks where not granted")
    (client.folder / "models/waits.sql").unlink()
    client.write({"models/parent.sql": PARENT + ", 3 as more"})
    client.run("build")
    client.run("deploy")
    db.execute("rollback")
    assert plan.wait() == 0


def test_a_plan_does_not_wait_for_a_running_build(db):
    slow = TABLE + "select id from {{ ref('parent') }}, pg_advisory_xact_lock(1)"
    db.load("p", {**FILES, "models/slow.sql": slow})
    db.execute("select pg_advisory_lock(1)")
    build = in_background(db.connect().build, "p", threads=1)
    db.wait_for("select count(*) from pg_locks where not granted")
    assert {row.name: row.action for row in db.call("plan", "p")}["parent"] == "reuse"
    db.execute("select pg_advisory_unlock(1)")
    build.result()


def test_maintenance_is_foreseen_down_a_chain_and_leaves_its_state_alone(db):
    db.execute(
        "create table sale as select i as id, i % 9 as price from generate_series(1, 3000) i"
    )
    db.load(
        "p",
        {
            "models/parent.sql": TABLE + "select id, price from public.sale",
            "models/child.sql": TABLE + "select id, price * 2 as twice from {{ ref('parent') }}",
            "tests/cheap.sql": "select id from {{ ref('child') }} where twice > 99",
        },
    )
    for number in range(5):
        db.execute("insert into sale values (%s, 1)", 5000 + number)
        db.execute("begin read only")
        planned = {row.name: row.action for row in db.call("plan", "p")}
        db.execute("commit")
        db.build("p")
        done = {row.name: row.action for row in db.call("results", "p")}
        assert done == {name: ACTIONS[action] for name, action in planned.items()}
    assert set(planned.values()) == {"maintain"}


def test_only_the_owner_may_run_the_templates(db, new_role):
    owner = db.connect(user=new_role("owner"))
    owner.load("p", FILES)
    for function, named in [
        ("plan", {}),
        ("plan", {"files": {"dbt_project.yml": "name: p"}}),
        ("lineage", {}),
        ("ls", {"selection": "column:parent.id+"}),
    ]:
        with pytest.raises(psycopg2.errors.InsufficientPrivilege, match="must be the owner"):
            db.call(function, "p", **named)


def test_a_missing_privilege_is_an_error_and_a_secret_is_masked(db, new_role):
    db.execute("create table theirs (a int)")
    owner = db.connect(user=new_role("owner"))
    secret = {"DBT_ENV_SECRET_KEY": "hunter2hunter2"}
    owner.load(
        "p",
        {
            "models/reads.sql": TABLE + "select a from public.theirs",
            "models/tells.sql": "select {{ var('DBT_ENV_SECRET_KEY', 1) }} as a",
        },
    )
    reads, tells = owner.call("plan", "p", vars=secret)
    assert reads.error.startswith("permission denied for table theirs")
    assert "does not exist" in tells.error
    assert "hunter2" not in tells.error


def test_the_client_plans_files_that_it_does_not_store(db, client):
    assert client.run("plan") == (
        "build    parent: it did not exist\n"
        "build    child: it did not exist\n"
        "2 to build, 0 to maintain, 0 to reuse, 0 unknown; 0 would break.\n"
    )
    assert db.query("table transformer_catalog.project") == []
    client.run("build")
    client.write(RENAMED)
    output = client.run("plan", code=1)
    assert "+ total integer\n           - amount integer\n" in output
    assert 'models/child.sql:3: error: column "amount" does not exist\n' in output
    assert "History predicts" in output
    parent, child = json.loads(client.run("plan", "--output", "json", code=1))
    assert (parent["columns_removed"], child["line"]) == (["amount"], 3)
    assert "0 would break" in client.run("plan", "--select", "parent")
    assert db.one("select count(*) from transformer_catalog.versions") == 1


def test_a_grant_that_would_be_lost_fails_the_client(db, client):
    client.run("build")
    db.execute("grant select (amount) on shop.child to public")
    client.write({"models/child.sql": TABLE + "select id from {{ ref('parent') }}"})
    assert "breaks grant of SELECT (amount)" in client.run("plan", code=1)


def test_the_client_traces_columns(client):
    down = ["lineage", "parent", "--column", "amount", "--direction", "down"]
    assert client.run(*down) == "child.amount\n  copy    parent.amount\n"
    edges = json.loads(client.run("lineage", "--output", "json"))
    assert [edge["parent_column"] for edge in edges] == ["id", "amount"]
    assert 'has no column "nope"' in client.run("lineage", "child", "--column", "nope", code=2)


def plan_and_build(db, files, **named):
    """Each node's row of the plan, and its result."""
    db.load("p", files)
    plans = {row.name: row for row in db.call("plan", "p", **named)}
    db.build("p", raise_on_failure=False, **named)
    return plans, {row.name: row for row in db.call("results", "p")}


def test_a_view_may_get_back_the_query_that_its_reader_was_built_from(db):
    def files(value):
        return {**FILES, "models/parent.sql": f"select 1 as id, {value} as amount"}

    plan_and_build(db, files(1))
    plan_and_build(db, files(2), selection="parent")
    plans, results = plan_and_build(db, files(1))
    assert plans["child"].reason == "p.parent is built first, and may change back"
    assert results["child"].action == "reused"
    plans, results = plan_and_build(db, files(2))
    assert plans["child"].reason == "p.parent is built first"
    assert results["child"].action == "built"


@pytest.mark.parametrize("failing", ["a", "b"])
def test_a_node_is_not_blamed_for_the_view_that_another_breaks(db, failing):
    files = {f"models/{name}.sql": f"select 1 as id_{name}, 2 as old" for name in "ab"}
    files["models/v.sql"] = "select id_a, id_b from {{ ref('a') }}, {{ ref('b') }}"
    plan_and_build(db, files)
    for name in "ab":
        files[f"models/{name}.sql"] = f"select 1 as id_{'gone' if name == failing else name}"
    plans, results = plan_and_build(db, files)
    assert [name for name in "ab" if results[name].status == "error"] == [failing]
    assert [name for name in "ab" if plans[name].error] == [failing]
    assert f'column "id_{failing}" does not exist' in plans["v"].error


def test_a_view_on_an_orphan_that_would_go_is_in_the_way(db):
    plan_and_build(db, {**FILES, "models/child.sql": "select id, amount from {{ ref('parent') }}"})
    db.execute("create view report as select id from p.child")
    plans, results = plan_and_build(db, RENAMED)
    assert plans["parent"].breaks == ["view report"]
    assert plans["parent"].error.splitlines()[:2] == results["parent"].message.splitlines()[:2]


def test_a_materialized_view_cannot_wait_for_the_view_under_it(db):
    files = {**FILES, "models/child.sql": "select id, amount from {{ ref('parent') }}"}
    plan_and_build(db, files)
    db.execute("create view ids as select id from p.child")
    db.execute("create materialized view report as table ids")
    plans, results = plan_and_build(
        db, {**RENAMED, "models/child.sql": CHILD.replace("amount", "total")}
    )
    assert plans["parent"].breaks == ["materialized view report"]
    assert plans["parent"].error.splitlines()[0] == results["parent"].message.splitlines()[0]
