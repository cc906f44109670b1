"""Stored versions: what makes one current, rolling back, and the variables that go with one."""

import os

import pytest
from psycopg2 import errors

from builder import TABLE
from client import Client, git_commit
from database import PATIENCE_SECONDS

VERSIONS = "select version from transformer_catalog.versions order by version"
CURRENT = "select version from transformer_catalog.projects"
GATE = "select 1 as n from pg_advisory_xact_lock_shared(1)"
MASKED = TABLE + "select {{ env_var('MASK_PII', 'false') }} as masked, {{ var('rate', 1) }} as rate"


def model(number):
    return {"models/a.sql": TABLE + f"select {number} as n"}


def scheduled(db, project="shop"):
    db.build(project)
    return db.one(f"select n from {project}.a")


def versions(db):
    return [row.version for row in db.query(VERSIONS)]


@pytest.fixture
def cli(db, tmp_path):
    client = Client(tmp_path, db.name)
    client.write(model(1))
    return client


def test_rolling_back_retraces_what_was_current(db):
    for number in 1, 2, 3:
        db.load("p", model(number))
    assert db.call("rollback", "p") == [(2,)]
    assert scheduled(db, "p") == 2
    db.load("p", model(4))
    assert [db.call("rollback", "p")[0][0] for _ in range(2)] == [2, 1]
    with pytest.raises(errors.UndefinedObject, match="no earlier version"):
        db.call("rollback", "p")
    db.call("rollback", "p", version=3)
    assert scheduled(db, "p") == 3
    assert db.query("select version from transformer_catalog.runs order by run_id") == [(2,), (3,)]


def test_an_equal_load_is_the_same_version(db):
    for number in 1, 2, 2, 1:
        db.load("p", model(number))
    assert (versions(db), db.one(CURRENT)) == ([1, 2], 1)
    assert db.call("rollback", "p") == [(2,)]


def test_only_the_owner_switches_and_only_to_what_was_deployed(db, new_role):
    db.load("p", model(1))
    ((draft, _),) = db.call("store", "p", {"dbt_project.yml": "name: p", "models/a.sql": "{{"})
    with pytest.raises(errors.ObjectNotInPrerequisiteState, match="never current"):
        db.call("rollback", "p", draft)
    with pytest.raises(errors.SyntaxError):
        db.call("deploy", "p", draft)
    for function in "rollback", "deploy", "build":
        with pytest.raises(errors.UndefinedObject, match="no version 9"):
            db.call(function, "p", version=9)

    role = new_role("watcher")
    watcher = db.connect(user=role)
    assert versions(watcher) == []
    db.call("grant", "p", role)
    assert versions(watcher) == [1, 2]
    for function in "rollback", "deploy":
        with pytest.raises(errors.InsufficientPrivilege):
            watcher.call(function, "p", version=1)


def test_versions_are_bounded_and_drafts_push_out_no_deployment(db):
    db.execute("set transformer.history_versions = 2")
    for number in range(1, 4):
        db.load("p", {**model(number), f"models/only_{number}.sql": "select 1"})
    db.call("rollback", "p")
    for number in range(4, 9):
        db.call("store", "p", {"dbt_project.yml": "name: p", **model(number)})
    assert versions(db) == [2, 3, 7, 8]
    assert db.one("select count(*) from transformer_catalog.file") == 1 + 4 + 2
    assert scheduled(db, "p") == 2
    assert set(db.statuses("p")) == {"a", "only_2"}
    db.call("drop", "p")
    assert db.query("table transformer_catalog.version") == []


def test_a_half_edited_checkout_leaves_the_schedule_alone(db, cli):
    cli.write({"models/other.sql": "select 1", "macros/m.sql": "{% macro m() %}{% endmacro %}"})
    assert "version 1 is current" in cli.run("build")
    cli.write({**model(2), "models/broken.sql": "select nonsense"})
    for command, code in [
        ("test", 0),
        ("source freshness", 0),
        ("run -s other", 0),
        ("build --exclude broken", 0),
        ("backfill --first-day 2026-01-01 --last-day 2026-01-02 -s other", 0),
        ("run-operation m", 0),
        ("parse", 0),
        ("build", 1),
    ]:
        assert "Deployed" not in cli.run(*command.split(), code=code)
    assert db.one("table shop.a") == 2
    assert scheduled(db) == 1

    (cli.folder / "models/broken.sql").unlink()
    cli.run("run")
    assert scheduled(db) == 1
    assert "version 3 is current" in cli.run("build")
    assert scheduled(db) == 2


def test_the_first_run_that_starts_deploys(db, cli):
    cli.write({"models/b.sql": "{{ ref('nothing') }}"})
    cli.run("test", code=2)
    assert db.one(CURRENT) is None
    assert "nothing" in db.one("select refusal from transformer_catalog.runs")
    cli.write({"models/b.sql": "select 1"})
    cli.run("test")
    assert scheduled(db) == 1


def test_deploy_and_rollback_without_a_checkout(db, cli):
    commits = []
    for number in 1, 2:
        commits.append(git_commit(cli.folder, model(number), f"v{number}"))
        assert f"version {number} is current" in cli.run("deploy")
    cli.write(model(3))
    cli.run("deploy")
    cli.write({"models/a.sql": "{{"})
    cli.run("deploy", code=2)
    assert db.query("table transformer_catalog.runs") == []
    assert db.query(
        "select git_commit, stored_by from transformer_catalog.versions order by 1"
    ) == [(commit, os.environ["PGUSER"]) for commit in sorted([*commits, commits[1] + "-dirty"])]

    cli.folder = cli.home
    assert commits[0] in cli.run("versions", "--name", "shop")
    assert "version 2 is current" in cli.run("rollback", "--name", "shop")
    assert scheduled(db) == 2
    cli.run("rollback", "1", "--name", "shop")
    assert scheduled(db) == 1
    assert "is a number" in cli.run("rollback", "last", "--name", "shop", code=2)


def test_a_build_does_not_undo_a_rollback_that_came_while_it_ran(db, cli):
    for number in 1, 2:
        cli.write(model(number))
        cli.run("deploy")
    cli.write({**model(3), "models/slow.sql": TABLE + GATE})
    db.execute("select pg_advisory_lock(1)")
    build = cli.start("build")
    db.wait_for("select count(*) from pg_locks where not granted")

    # Nor is its version deleted under it.
    db.execute("set transformer.history_versions = 1")
    db.call("rollback", "shop")
    for number in 4, 5:
        db.call("store", "shop", {"dbt_project.yml": "name: shop", **model(number)})
    db.execute("select pg_advisory_unlock(1)")
    assert "version 3 was not deployed" in build.communicate(timeout=PATIENCE_SECONDS)[1]
    assert (build.returncode, db.one(CURRENT)) == (0, 1)


def test_vars_belong_to_the_deployment_and_its_environment_is_required(db, cli):
    cli.write({"models/a.sql": MASKED})
    output = cli.run("build", "--vars", "{rate: 7}", MASK_PII="true", DBT_ENV_CUSTOM_ENV_JOB="1")
    assert "must be given MASK_PII," in output
    with pytest.raises(errors.UndefinedParameter, match='environment variable "MASK_PII"'):
        db.build("shop")
    assert db.query("table shop.a") == [(True, 7)]

    for configured, given, row in [
        ({"env": {"MASK_PII": "true"}}, {}, (True, 7)),
        ({"vars": {"rate": 8}}, {}, (True, 8)),
        ({}, {"vars": {"rate": 9}, "env": {"MASK_PII": None}}, (False, 9)),
    ]:
        db.call("configure", "shop", **configured)
        db.build("shop", **given)
        assert db.query("table shop.a") == [row]


def test_a_rollback_brings_back_the_vars_and_a_target_keeps_its_own(db):
    db.call("configure", "p", target="other", schema="other")
    db.load("p", {"models/a.sql": MASKED}, vars={"rate": 2})
    db.load("p", {"models/a.sql": MASKED}, vars={"rate": 3}, env={"MASK_PII": "1"}, target="other")
    db.build("p")
    assert db.one("select rate from p.a") == 1
    db.call("rollback", "p")
    db.build("p", target="other")
    assert db.one("select rate from other.a") == 2


def test_a_secret_var_is_required_and_not_stored(db):
    secret = {"DBT_ENV_SECRET_key": "hunter2", "url": "https://hunter2@host"}
    db.load("p", model(1), vars={**secret, "rate": 7})
    assert "hunter2" not in str(db.query("table transformer_catalog.version"))
    with pytest.raises(errors.UndefinedParameter, match='"url", "DBT_ENV_SECRET_key"'):
        db.build("p")
    assert db.build("p", vars=secret).passed == 1


def test_models_that_only_undeployed_files_have_are_not_dropped_as_orphans(db, cli):
    cli.run("run")
    cli.write({"models/b.sql": "select 1"})
    cli.run("run", "-s", "b")
    with pytest.raises(errors.ObjectNotInPrerequisiteState, match="last ran version 2"):
        db.call("drop_orphans", "shop")
    (cli.folder / "models/a.sql").unlink()
    cli.run("run")
    assert db.query("table transformer_catalog.orphans") == []
    cli.run("deploy")
    assert [row.relation for row in db.call("drop_orphans", "shop")] == ["shop.a"]


def test_only_what_changed_is_uploaded(db, cli):
    cli.write({"models/b.sql": "\ufeffselect 1 -- uploaded once", "models/c.sql": "select 'é'"})
    db.execute(f"alter database {db.name} set log_statement = 'all'")
    for number in 1, 2, 1:
        cli.write({"models/a.sql": f"select {number} as n -- edit {number} of {db.name}"})
        cli.run("run", "-s", "a")
        assert db.one("table shop.a") == number
    with open(f"{os.environ['TRANSFORMER_CLUSTER']}/server/log", errors="replace") as log:
        sent = [line for line in log if "parameters:" in line and db.name in line]
    assert [("uploaded once" in line, "edit 1" in line) for line in sent] == [
        (True, True),
        (False, False),
    ]


def test_a_folder_of_links_to_a_project_loads(db, cli, tmp_path):
    origin, cli.folder = cli.folder, tmp_path / "links"
    cli.folder.mkdir()
    for entry in origin.iterdir():
        (cli.folder / entry.name).symlink_to(entry)
    cli.run("run")
    assert db.one("table shop.a") == 1
    assert not (origin / "target").exists()

    (tmp_path / "outside.sql").write_text("select 1")
    (origin / "models/b.sql").symlink_to(tmp_path / "outside.sql")
    assert "link to outside" in cli.run("run", code=2)


def test_backfill_loads_the_days_again(db, cli):
    db.execute("""create table raw as
        select date '2026-01-01' + n as day, 0 as v from generate_series(0, 4) n""")
    cli.write({
        "models/a.sql": """{{ config(materialized='incremental', unique_key='day',
            incremental_strategy='merge') }} select * from public.raw
            {% if is_incremental() %} where day > (select max(day) from {{ this }}) {% endif %}"""
    })  # fmt: skip
    cli.run("build")
    db.execute("update raw set v = 1")
    cli.run("backfill", "--first-day", "2026-01-02", "--last-day", "2026-01-03")
    assert db.one("select array_agg(v order by day) from shop.a") == [0, 1, 1, 0, 0]
    assert "needs --first-day and --last-day" in cli.run("backfill", code=2)
