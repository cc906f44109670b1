"""statement_timeout and its kin limit a project's statements as they do under dbt."""

import json

import psycopg2.errors
import pytest

from client import Client

TIMED_OUT = "canceling statement due to statement timeout"
# It allocates next to nothing, so that the limit on memory does not stop it first.
ENDLESS = """{% set many = range(99999) | list %}
    {% for a in many %}{% for b in many %}{% if -1 in many %}{% endif %}{% endfor %}{% endfor %}"""
ENDLESS_QUERIES = ENDLESS.replace("{% endif %}", "{% endif %}{% do run_query('select') %}")


def sleeper(seconds, config=""):
    return f"{{{{ config(materialized='table', {config}) }}}} select 1 n from pg_sleep({seconds})"


def results(cli):
    return {
        result["unique_id"].split(".")[2]: (result["status"], result["message"].splitlines()[0])
        for result in cli.artifact("run_results.json")["results"]
        if result["message"]
    }


@pytest.fixture
def cli(db, tmp_path):
    return Client(tmp_path, db.name)


@pytest.mark.parametrize("source", ["role", "database", "PGOPTIONS"])
def test_the_clients_limit_is_each_statements(db, cli, new_role, source):
    cli.env["PGUSER"] = role = new_role("limited")
    if source == "PGOPTIONS":
        cli.env["PGOPTIONS"] = "-c statement_timeout=1500"
    else:
        name = role if source == "role" else db.name
        db.execute(f"alter {source} {name} set statement_timeout = 1500")
    cli.write({
        "models/a.sql": sleeper(0.6),
        "models/b.sql": sleeper(0.6, "pre_hook='select pg_sleep(0.6); select pg_sleep(0.6)'"),
        "models/endless.sql": sleeper(600),
        "models/child.sql": "select * from {{ ref('endless') }}",
        "models/later.sql": "select * from {{ ref('b') }}",
    })  # fmt: skip
    cli.run("build", "--threads", "2", code=1)

    assert results(cli)["endless"] == ("error", TIMED_OUT)
    statuses = dict(db.query("select name, status from transformer_catalog.result"))
    built = dict.fromkeys(("a", "b", "later"), "success")
    assert statuses == built | {"endless": "error", "child": "skipped"}


@pytest.mark.parametrize("in_block", [False, True])
def test_a_hook_or_header_sets_the_limit_of_its_own_node(db, in_block):
    db.load("p", {
        "models/a_hook.sql": sleeper(600, "pre_hook='set statement_timeout = 200'"),
        "models/b_local.sql": sleeper(600, "pre_hook='set local statement_timeout = 200'"),
        "models/c_header.sql": sleeper(600, "sql_header='set statement_timeout = 200;'"),
        "models/d_post.sql": sleeper(
            0, "post_hook='set statement_timeout = 200; select pg_sleep(600)'"
        ),
        "models/e_quick.sql": sleeper(0, "post_hook='set statement_timeout = 200'"),
        "models/f_unlimited.sql": sleeper(0.5),
    })  # fmt: skip
    if in_block:
        db.execute("begin")
    db.build("p", threads=1, raise_on_failure=False)
    failed = {row.name for row in db.call("results", "p") if TIMED_OUT in row.message}
    assert failed == {"a_hook", "b_local", "c_header", "d_post"}
    assert db.one("select count(*) from p.e_quick, p.f_unlimited") == 1


def test_a_hooks_limit_is_not_that_of_the_nodes_tests(db):
    db.load("p", {
        "models/a.sql": sleeper(0, "pre_hook='set statement_timeout = 300'"),
        "tests/slow.sql": "select * from {{ ref('a') }}, pg_sleep(0.6) s where s::text <> ''",
    })  # fmt: skip
    assert db.build("p").passed == 2


def test_a_hook_can_lift_the_clients_limit(cli):
    cli.write({"models/a.sql": sleeper(1, "pre_hook='set local statement_timeout = 0'")})
    cli.run("run", PGOPTIONS="-c statement_timeout=500")


def test_tests_run_hooks_and_templates_fail_alone(db, cli):
    cli.write({
        "dbt_project.yml": "name: shop\non-run-end: select pg_sleep(600)",
        "models/fine.sql": "select 1 n",
        "models/gated.sql": sleeper(0),
        "models/loops.sql": f"{{% if execute %}}{ENDLESS}{{% endif %}} select 1 n",
        "models/queries.sql": f"{{% if execute %}}{ENDLESS_QUERIES}{{% endif %}} select 1 n",
        "tests/slow.sql": "select * from {{ ref('gated') }}, pg_sleep(600) s where s::text <> ''",
    })  # fmt: skip
    cli.run("build", code=1, PGOPTIONS="-c statement_timeout=400")
    found = results(cli)
    assert found["fine"][0] == "success"
    assert found["slow"] == found["shop-on-run-end-0"] == ("error", TIMED_OUT)
    assert found["loops"] == ("error", "canceling template due to statement timeout")
    assert found["queries"] == found["loops"]
    assert db.one("select to_regclass('shop.gated')") is None


def test_commands_without_workers_have_the_same_limits(cli):
    cli.env["PGOPTIONS"] = "-c statement_timeout=1000"
    cli.write({
        "macros/naps.sql": """{% macro naps(seconds) %}{% for _ in range(4) %}
            {% do run_query('select pg_sleep(' ~ seconds ~ ')') %}{% endfor %}{% endmacro %}"""
    })  # fmt: skip
    cli.run("run-operation", "naps", "--args", "{seconds: 0.3}")
    cli.run("run-operation", "naps", "--args", "{seconds: 600}", code=1)
    cli.run("compile", "--inline", "{{ naps(0.3) }}")
    assert TIMED_OUT in cli.run("show", "--inline", "select pg_sleep(600)", code=2)

    cli.write({"models/loops.sql": ENDLESS})
    errors = cli.run("parse", code=2)
    assert "canceling template due to statement timeout" in errors
    assert "models/loops.sql" in errors


@pytest.mark.parametrize("opening", ["", "begin;"])
def test_a_sql_callers_limit_is_the_whole_calls(db, opening):
    lifted = sleeper(0.4, "pre_hook='set statement_timeout = 0'")
    db.load("p", {"models/a.sql": sleeper(0.4), "models/b.sql": lifted, "models/c.sql": lifted})
    db.execute(f"{opening} set statement_timeout = 1000")
    with pytest.raises(psycopg2.errors.QueryCanceled, match=TIMED_OUT):
        db.build("p", threads=1, raise_on_failure=False)


@pytest.mark.parametrize("setting", ["lock_timeout", "statement_timeout"])
def test_a_wait_for_a_source_fails_only_its_node(db, cli, setting):
    db.execute("create table source (n int)")
    db.connect().execute("begin; lock source")
    cli.write({"models/blocked.sql": "select * from public.source", "models/fine.sql": "select 1"})
    cli.run("run", code=1, PGOPTIONS=f"-c {setting}=500")
    assert db.statuses("shop") == {"blocked": "error", "fine": "success"}


def test_a_wait_for_the_nodes_own_table_ends_with_the_limit(db, cli):
    cli.write({"models/a.sql": sleeper(0)})
    cli.run("run")
    db.connect().execute("begin; table shop.a")
    output = cli.run("run", "-f", code=1, PGOPTIONS="-c statement_timeout=500")
    assert "could not lock relation" in output
    assert "statement_timeout" in output


def test_a_client_that_waits_for_its_reader_is_not_idle_for_too_long(db, cli):
    cli.write({"models/a.sql": "select 1"})
    process = cli.start(
        "show", "--inline", "select repeat('x', 1000000) x", "-o", "json",
        PGOPTIONS="-c idle_in_transaction_session_timeout=300",
    )  # fmt: skip
    db.wait_for(
        "select now() - state_change > '0.6 s' from pg_stat_activity"
        " where state = 'idle in transaction' and datname = current_database()"
    )
    assert len(json.loads(process.communicate()[0])["show"][0]["x"]) == 1000000


def test_transaction_timeout_is_each_nodes(db, cli):
    if db.connection.server_version < 170000:
        pytest.skip("transaction_timeout needs PostgreSQL 17")
    nap = "select pg_sleep(0.6)"
    cli.write({
        "models/a.sql": sleeper(0.6),
        "models/b.sql": sleeper(0.6, f"pre_hook='{nap}; {nap}'"),
        "models/c.sql": sleeper(0.6),
    })  # fmt: skip
    cli.run("run", "--threads", "1", code=1, PGOPTIONS="-c transaction_timeout=1500")
    assert db.statuses("shop") == {"a": "success", "b": "error", "c": "success"}
    assert results(cli)["b"][1] == "canceling statement due to transaction timeout"
