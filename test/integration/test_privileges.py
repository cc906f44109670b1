"""Projects belong to roles, and their code has the caller's rights and no more."""

import psycopg2
import pytest
from psycopg2.errors import InsufficientPrivilege

TABLE = "{{ config(materialized='table') }} "
FAILING = {
    "models/a.sql": "select 'private' as word",
    "tests/never.sql": "select * from {{ ref('a') }}",
}
RUNS_OR_REPLACES_CODE = [
    ("build",),
    ("retry",),
    ("compile", "a"),
    ("render", "x"),
    ("operation", "m"),
    ("tap",),
    ("nodes",),
    ("show", "a"),
    ("check",),
    ("drop_orphans",),
    ("configure", "elsewhere"),
    ("load_files", {"dbt_project.yml": "name: p"}),
]
READS = [("ls",), ("results",), ("failures", "never"), ("artifact", "manifest.json")]


@pytest.fixture
def owner(db, new_role):
    """A session of an ordinary role, whose project "p" has a failing test."""
    session = db.connect(user=new_role("owner"))
    session.load("p", FAILING)
    session.build("p", raise_on_failure=False)
    return session


def test_the_extension_takes_a_grant(db, new_role):
    role = new_role("guest")
    db.execute(f"revoke usage on schema transformer_catalog from {role}")
    with pytest.raises(InsufficientPrivilege, match="GRANT USAGE ON SCHEMA transformer_catalog"):
        db.connect(user=role).load("p", {})


def test_an_ordinary_role_builds_and_owns_its_models(owner):
    assert owner.statuses("p") == {"a": "success", "never": "fail"}
    assert owner.one("select viewowner = current_user from pg_views where schemaname = 'p'")


def test_a_stranger_can_neither_see_nor_touch_a_project(db, owner, new_role):
    stranger = db.connect(user=new_role("stranger"))
    for function, *arguments in [*RUNS_OR_REPLACES_CODE, *READS, ("drop",)]:
        with pytest.raises(InsufficientPrivilege, match='permission denied for project "p"'):
            stranger.call(function, "p", *arguments)

    relations = db.query("""
        select oid::regclass::text from pg_class
        where relnamespace = 'transformer_catalog'::regnamespace and relkind in ('r', 'v')""")
    assert len(relations) >= 7
    for (relation,) in relations:
        assert stranger.query(f"table {relation}") == []

    stranger.load("q", {})
    with pytest.raises(psycopg2.errors.UndefinedObject):
        stranger.call(
            "results", "q", run_id=db.one("select max(run_id) from transformer_catalog.run")
        )


def test_not_even_the_owner_writes_to_the_catalog(owner):
    with pytest.raises(InsufficientPrivilege):
        owner.execute("update transformer_catalog.project set owner = 'postgres'")


def test_members_and_superusers_read_but_must_set_role_to_run(db, owner, new_role):
    role = owner.one("select current_user")
    member = db.connect(user=new_role("member", f"login in role {role}"))
    for session in member, db:
        assert session.call("failures", "p", "never") == [({"word": "private"},)]
        for function, *arguments in RUNS_OR_REPLACES_CODE:
            with pytest.raises(InsufficientPrivilege, match=f"SET ROLE {role}"):
                session.call(function, "p", *arguments)
        session.execute(f"set role {role}")
        assert session.call("run", "p")[0].status == "success"


@pytest.mark.parametrize("login", ["login", "nologin"])
@pytest.mark.parametrize("begin", ["select", "begin"])
@pytest.mark.parametrize(
    "hook",
    [
        "",
        "reset role",
        "set role postgres",
        "reset session authorization",
        "set session authorization postgres",
        "select set_config('role', 'none', false)",
        "select set_config('session_authorization', 'postgres', false)",
    ],
)
def test_code_stays_in_the_role_that_a_superuser_set(db, new_role, login, begin, hook):
    role = new_role("owner", login)
    db.execute(f"create table secret as select 1 as id; set role {role}")
    config = f'{{{{ config(materialized="table", pre_hook="{hook}") }}}}'
    db.load(
        "p",
        {
            "models/thief.sql": config + "select * from public.secret",
            "models/who.sql": TABLE + "select current_user::text as name",
        },
    )
    db.execute(begin)
    db.build("p", raise_on_failure=False)

    assert db.statuses("p") == {"thief": "error", "who": "success"}
    assert db.query("select name, current_user from p.who") == [(role, role)]


def test_a_template_stays_in_the_role_too(db, new_role):
    db.execute(f"set role {new_role('owner')}")
    db.load("p", {})
    with pytest.raises(InsufficientPrivilege, match='cannot set parameter "role"'):
        db.call("render", "p", "{{ run_query('reset role') }}")


def test_a_model_cannot_replace_a_table_of_another_role(db, owner):
    db.execute("create table p.theirs as select 1 as id; grant all on p.theirs to public")
    owner.load("p", {"models/theirs.sql": TABLE + "select 2 as id"})
    with pytest.raises(psycopg2.Error, match="must be owner"):
        owner.build("p")
    assert db.one("select id from p.theirs") == 1


def test_the_catalog_does_not_use_the_search_path(owner):
    owner.execute("""
        create schema trap;
        create function trap.equal(text, text) returns bool language sql as 'select 1 / 0 = 1';
        create operator trap.= (function = trap.equal, leftarg = text, rightarg = text);
        create function trap.clock_timestamp() returns timestamptz language sql
            as $$select 'never'::text::timestamptz$$;
        create temp table text ();
        set search_path = trap, public, pg_catalog""")
    owner.load("p", {"models/a.sql": TABLE + "select 1 as id"})
    owner.execute("begin")
    assert owner.build("p", full_refresh=True).status == "success"
    assert owner.statuses("p") == {"a": "success"}


def test_reading_the_servers_disk_takes_its_role(db, owner, server_folder):
    (server_folder / "dbt_project.yml").write_text("name: p")
    with pytest.raises(InsufficientPrivilege, match="pg_read_server_files"):
        owner.call("load", "p", str(server_folder))
    db.execute(f"grant pg_read_server_files to {owner.one('select current_user')}")
    assert owner.call("load", "p", str(server_folder)) == [(0,)]


def test_secrets_and_the_servers_environment_stay_out_of_sight(db):
    db.load("p", {"models/a.sql": "select '{{ env_var('PATH', 'unset') }}' as path"})
    secret = {"DBT_ENV_SECRET_KEY": "hunter2", "OTHER": "swordfish"}
    db.build("p", env=secret)
    assert db.one("select path from p.a") == "unset"

    with pytest.raises(psycopg2.Error) as failure:
        db.call("render", "p", "{{ env_var('DBT_ENV_SECRET_KEY') }}", env=secret)
    shown = db.call(
        "render", "p", "{{ invocation_args_dict }} {{ target }} {{ flags }}", env=secret
    )
    stored = db.query("select r::text from transformer_catalog.run r")
    everything = f"{failure.value} {shown} {stored} {db.notices}"
    assert "hunter2" not in everything and "swordfish" not in everything
