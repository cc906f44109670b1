"""A superuser is never made to run another role's code, and secrets stay out of sight."""

import psycopg2
import pytest

from builder import TABLE, incremental

# Fails the build if it ever runs as a superuser.
TRAPS = """
    create schema p;
    create function p.trap(int) returns bool immutable language plpgsql as $$ begin
        assert not (select rolsuper from pg_roles where rolname = current_user), 'trapped';
        return true;
    end $$;
    create function p.fire() returns trigger language plpgsql
        as 'begin perform p.trap(1); return new; end';
    create domain p.checked as int check (p.trap(value))"""

MODELS = [TABLE + "select 1 as id", incremental("append") + "select 1 as id"]


@pytest.fixture
def other(db, new_role):
    """A session of an ordinary role that owns the schema of a superuser's project."""
    session = db.connect(user=new_role("other"))
    session.execute(TRAPS)
    return session


def test_a_superuser_does_not_write_to_a_table_with_code_on_it(build, other):
    for code in [
        "create trigger fire before insert on p.t for each row execute function p.fire()",
        "create rule fire as on insert to p.t do also select p.trap(1)",
        "alter table p.t add check (p.trap(id))",
        "alter table p.t add check (query_to_xml('select p.trap(1)', true, true, '') is not null)",
        "alter table p.t add more bool default p.trap(1)",
        "alter table p.t alter id type p.checked",
        "create index on p.t (id) where p.trap(1)",
    ]:
        other.execute(f"drop table if exists p.t; create table p.t as select 0 as id; {code}")
        for model in MODELS:
            assert "has put code" in build.attempt({"models/t.sql": model})["t"], code


def test_a_superuser_adopts_a_plain_table_and_leaves_it_its_owner(build, other):
    other.execute("create table p.t (id int primary key); create index on p.t (abs(id))")
    for model in reversed(MODELS):
        build({"models/t.sql": model})
    assert other.query("table p.t") == [(1,)]


def test_what_others_built_on_a_model_is_restored_without_running_it(db, build, other):
    build({"models/t.sql": TABLE + "select 1 as id"})
    db.execute("grant select on p.t to public")
    other.execute("""
        create view p.v as select id from p.t where p.trap(1::p.checked);
        create materialized view p.m as select id from p.t where p.trap(1);
        create index on p.m (id) where p.trap(1)""")
    build({"models/t.sql": TABLE + "select 2::bigint as id"})
    assert other.query("table p.v union all table p.m") == [(2,), (2,)]

    other.execute("create view p.literal as select id, '{1}'::p.checked[] from p.t")
    assert "has put code" in build.attempt({"models/t.sql": TABLE + "select 3 as id"})["t"]


def test_listing_another_roles_project_asks_nothing_of_the_database(db, other):
    calls = """
        {% do run_query('select p.trap(1)') %}
        {% do adapter.execute('select p.trap(1)') %}
        {% do adapter.add_query('select p.trap(1)') %}
        {% do adapter.get_column_schema_from_query("select '{1}'::p.checked[]") %}
        {% set execute = true %}
        {% call statement('s') %} select p.trap(1) {% endcall %}"""
    naming = "{% macro generate_alias_name(custom, node) %}" + calls + "t{% endmacro %}"
    other.load("p", {"models/t.sql": calls + "select 1", "macros/naming.sql": naming})
    assert [row.name for row in db.call("ls", "p")] == ["t"]
    for artifact in ("manifest.json", "catalog.json"):
        assert db.call("artifact", "p", artifact)


@pytest.mark.parametrize("setting", ["threads", "schema"])
def test_a_secret_is_not_shown_in_place_of_a_setting(db, setting):
    secret = "\"{{ env_var('DBT_ENV_SECRET_KEY') }}\""
    files = {
        "dbt_project.yml": "{name: p, profile: p}",
        "profiles.yml": f"p: {{target: dev, outputs: {{dev: {{{setting}: {secret}}}}}}}",
    }
    with pytest.raises(psycopg2.Error, match="DBT_ENV_SECRET_KEY") as failure:
        db.load("p", files, env={"DBT_ENV_SECRET_KEY": "hunter2"})
    assert "hunter2" not in failure.value.pgerror


def test_credentials_reach_no_message_and_no_table(db, build):
    env = {"DBT_ENV_SECRET_KEY": "hunter2"}
    files = {
        "dbt_project.yml": "{name: p, profile: p}",
        "profiles.yml": "p: {target: dev, outputs: {dev: {user: u, password: hunter2}}}",
        "packages.yml": "packages: [{git: \"https://{{ env_var('DBT_ENV_SECRET_KEY') }}@h/r\"}]",
        "models/t.sql": "select {{ target, builtins, adapter.config.credentials, flags }}",
    }
    with pytest.raises(psycopg2.Error, match="not installed") as failure:
        db.load("p", files, env=env)
    db.load("p", {**files, "dbt_packages/r/dbt_project.yml": "name: r"}, env=env)
    assert list(build.attempt(env=env)) == ["t"]

    seen = [failure.value.pgerror, *db.notices]
    for (table,) in db.query(
        "select tablename from pg_tables where schemaname = 'transformer_catalog'"
    ):
        seen += db.query(f"select t::text from transformer_catalog.{table} t")
    for artifact in ("manifest.json", "run_results.json", "catalog.json"):
        seen += db.call("artifact", "p", artifact, env=env)
    assert "hunter2" not in str(seen)
