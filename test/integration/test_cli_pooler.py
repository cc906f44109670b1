"""The command-line client through PgBouncer in transaction mode."""

import json
import signal

import pytest

from client import Client
from database import PATIENCE_SECONDS
from pooler import Pooler, find_program

pytestmark = pytest.mark.skipif(find_program() is None, reason="PgBouncer is not installed")

SESSION_STATE = """
    select current_user::text, current_setting('search_path'),
        (select array_agg(name || '=' || setting order by name) from pg_settings
         where source = 'session' and name not in ('application_name', 'DateStyle')),
        (select count(*) from pg_locks where locktype = 'advisory' and pid = pg_backend_pid())
            as locks,
        (select count(*) from pg_prepared_statements) as prepared,
        (select count(*) from pg_cursors where is_holdable) as cursors,
        (select count(*) from pg_listening_channels()) as channels,
        (select count(*) from pg_class where relnamespace = pg_my_temp_schema()) as temporary"""
SLEEPERS = (
    "select count(*) = %s from pg_stat_activity"
    " where wait_event = 'PgSleep' and datname = current_database()"
)
WHO = "select current_user::text as who, current_setting('search_path') as path"
PROJECT = {
    "seeds/prices.csv": "id,price\n1,10\n",
    "models/who.sql": "{{ config(materialized='table') }}" + WHO,
    "models/schema.yml": """
        models: [{name: who, columns: [{name: who, data_tests: [unique]}]}]
        sources:
          - name: shop
            freshness: {error_after: {count: 1, period: day}}
            loaded_at_field: now()
            tables: [{name: prices}]""",
    "snapshots/history.sql": """{% snapshot history %}
        {{ config(unique_key='id', strategy='check', check_cols='all') }}
        select * from {{ ref('prices') }} {% endsnapshot %}""",
    "macros/untidy.sql": f"""{{% macro untidy(fails=false) %}}
        {{% do run_query("create temp table scratch (); prepare kept as select 1; listen news;"
            ~ "select pg_advisory_lock(1); set work_mem = '9MB';"
            ~ "declare held cursor with hold for select 1;"
            ~ "create table if not exists shop.operated as {WHO}") %}}
        {{% do run_query("select 1 / " ~ (0 if fails else 1)) %}}
        {{% endmacro %}}""",
}


@pytest.fixture
def roles(db, new_role):
    login, builder = new_role("pooled", "login noinherit"), new_role("builder", "nologin")
    db.execute(f"grant {builder} to {login}")
    return login, builder


@pytest.fixture(params=[1, 3], ids=["one_connection", "three_connections"])
def pooler(request, roles, server_folder):
    own = Pooler(server_folder / "pooler", request.param, [roles[0]])
    yield own
    own.close()


@pytest.fixture
def new_client(db, roles, pooler, tmp_path):
    def make(name, files):
        target = {"type": "postgres", "schema": "shop", "role": roles[1], "search_path": "shop, x"}
        profile = {"shop": {"target": "dev", "outputs": {"dev": target}}}
        client = Client(tmp_path / name, db.name)
        client.env |= pooler.env | {"PGUSER": roles[0]}
        client.write({"profiles.yml": json.dumps(profile), **files})
        return client

    return make


@pytest.fixture
def session_state(db, roles, pooler):
    return lambda: pooler.ask_every_connection(db.name, roles[0], SESSION_STATE)


def test_every_command_has_the_profiles_role_and_leaves_nothing(
    db, roles, new_client, session_state
):
    cli = new_client("only", PROJECT)
    clean = session_state()
    for command, code in [
        ("build", 0),
        ("build", 0),
        ("seed", 0),
        ("run", 0),
        ("test", 0),
        ("snapshot", 0),
        ("retry", 0),
        ("source freshness", 0),
        ("run-operation untidy --args {fails:\ttrue}", 1),
        ("run-operation untidy", 0),
        ("run-operation untidy", 0),
        ("run --selector missing", 2),
        ("deploy --vars {a:\t1}", 0),
        ("versions", 0),
        ("rollback", 0),
        ("parse", 0),
        ("ls", 0),
        ("compile", 0),
        ("compile --inline {{untidy()}}", 0),
        ("docs generate", 0),
        ("check", 1),
        ("debug", 0),
    ]:
        assert "caller's transaction" not in cli.run(*command.split(" "), code=code)
        assert session_state() == clean, command

    expected = (roles[1], "shop, x")
    assert db.query("table shop.who") == db.query("table shop.operated") == [expected]
    (shown,) = json.loads(cli.run("show", "-s", "who", "-o", "json"))["show"]
    assert tuple(shown.values()) == expected
    assert db.one("select owner::text from transformer_catalog.projects") == roles[1]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_client_ends_its_run_and_keeps_what_was_built(
    db, new_client, session_state, how
):
    slow = "{{ config(materialized='table') }} select 1 from {{ ref('quick') }}, pg_sleep(600)"
    cli = new_client("only", {"models/quick.sql": "select 1 as n", "models/slow.sql": slow})
    clean = session_state()
    process = cli.start("run")
    try:
        db.wait_for(SLEEPERS, 1)
        assert db.one("table shop.quick") == 1
    finally:
        process.send_signal(how)
    process.communicate(timeout=PATIENCE_SECONDS)
    assert process.returncode == (2 if how == signal.SIGINT else -how)
    db.wait_for(SLEEPERS, 0)
    db.wait_for("select count(*) = 0 from pg_locks where locktype = 'advisory'")
    assert session_state() == clean
    cli.run("run", "-s", "quick")


def test_racing_clients_run_only_their_own_files(new_client):
    clients = {
        name: new_client(name, {"models/m.sql": f"{{% do log('from {name}', true) %}} select 1 n"})
        for name in ("ann", "bob", "cy")
    }
    for _ in range(10):
        processes = {name: client.start("run") for name, client in clients.items()}
        for name, process in processes.items():
            output, errors = process.communicate(timeout=PATIENCE_SECONDS)
            assert process.returncode == 0, errors
            assert {other for other in clients if f"from {other}" in output} == {name}
