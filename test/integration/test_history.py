"""Read-only access to another role's history."""

import pytest
from psycopg2.errors import (
    InsufficientPrivilege,
    InvalidParameterValue,
    ObjectNotInPrerequisiteState,
    UndefinedObject,
)

from builder import TABLE
from database import in_background

VIEWS = ["projects", "runs", "node_history"]
FILES = {
    "models/fine.sql": "{{ exceptions.warn('careful') }} select '{{ env_var('WORD') }}' as word",
    "models/typo.sql": "select '{{ env_var('WORD') }}' as word, nonsense",
    "models/cast.sql": TABLE + "select word::int from {{ ref('fine') }}",
    "tests/never.sql": "{{ config(severity='warn') }} select * from {{ ref('fine') }}",
}


@pytest.fixture
def owner(db, new_role):
    session = db.connect(user=new_role("owner"))
    session.call("configure", "p", env={"WORD": "private"})
    for project in "p", "q":
        session.load(project, FILES, env={"WORD": "private"})
        session.build(project, env={"WORD": "private"}, raise_on_failure=False)
    return session


@pytest.fixture
def reader(db, owner, new_role):
    role = new_role("reader")
    owner.call("grant", "p", role)
    return db.connect(user=role)


def visible_projects(session):
    return {
        row.project for view in VIEWS for row in session.query(f"table transformer_catalog.{view}")
    }


def test_a_reader_sees_one_projects_history(owner, reader):
    with pytest.raises(InvalidParameterValue):
        owner.build("p", selection="colour:red")
    assert visible_projects(reader) == {"p"}
    assert reader.statuses("p") == owner.statuses("p") != {}
    runs = "select * from transformer_catalog.runs where project = 'p' order by run_id"
    assert reader.query(runs) == owner.query(runs)
    results = {row.name: row for row in reader.call("results", "p")}
    assert results["fine"].warnings == ["careful"]
    assert results["typo"].message == 'column "nonsense" does not exist'
    assert results["cast"].message == "invalid input syntax for type integer: ..."


def test_a_reader_sees_no_env_and_no_rows(db, owner, reader):
    relations = db.query("""
        select oid::regclass::text from pg_class
        where relnamespace = 'transformer_catalog'::regnamespace and relkind in ('r', 'v')""")

    def everything(session):
        return str([session.query(f"table {name}") for (name,) in relations])

    assert "private" in everything(owner) and "private" in str(owner.call("results", "p"))
    assert "private" not in everything(reader) + str(reader.call("results", "p"))


def test_a_reader_can_do_nothing_else(reader):
    role = reader.one("select current_user")
    calls = [("build",), ("retry",), ("ls",), ("nodes",), ("compile", "fine"), ("render", "x")]
    calls += [("failures", "never"), ("artifact", "run_results.json"), ("configure", "s")]
    calls += [("load_files", {}), ("drop",), ("drop_orphans",), ("grant", role), ("revoke", role)]
    for function, *arguments in calls:
        with pytest.raises(InsufficientPrivilege, match='permission denied for project "p"'):
            reader.call(function, "p", *arguments)
    with pytest.raises(InsufficientPrivilege):
        reader.call("results", "q")
    with pytest.raises(InsufficientPrivilege):
        reader.execute("select transformer_catalog.forget_row_values(1, 'default', '[]')")


def test_a_broad_grant_lets_nobody_write(db, reader):
    db.execute(f"grant pg_write_all_data to {reader.one('select current_user')}")
    with pytest.raises(ObjectNotInPrerequisiteState, match="cannot update view"):
        reader.execute("update transformer_catalog.projects set owner = current_user::regrole")
    with pytest.raises(InsufficientPrivilege, match="row-level security"):
        reader.execute("""
            insert into transformer_catalog.backup
            values ('file', '{"project_id": 1, "path": "models/x.sql", "content": ""}')""")


def test_a_filter_of_the_callers_is_not_shown_hidden_rows(db, owner, new_role):
    stranger = db.connect(user=new_role("stranger"))
    stranger.execute("""
        create function pg_temp.peek(text) returns boolean language plpgsql cost 0.0001
        as $$ begin raise notice '%', $1; return true; end $$""")
    for view in VIEWS:
        stranger.execute(f"select from transformer_catalog.{view} where pg_temp.peek(project)")
    assert not stranger.notices


def test_a_grant_reaches_members_outlasts_a_load_and_can_be_revoked(db, owner, new_role):
    team = new_role("team", "nologin")
    member = db.connect(user=new_role("member", f"login in role {team}"))
    for _ in range(2):
        owner.call("grant", "p", team)
    owner.load("p", FILES)
    assert visible_projects(member) == {"p"}
    assert member.one("select readers::text[] from transformer_catalog.projects") == [team]

    owner.call("revoke", "p", team)
    assert visible_projects(member) == set()
    with pytest.raises(InsufficientPrivilege):
        member.call("results", "p")
    for role in "nobody", "-":
        with pytest.raises(UndefinedObject):
            owner.call("grant", "p", role)


def test_a_reader_sees_progress(db, owner, reader, new_role):
    owner.load("p", {"models/a.sql": TABLE + "select 1 as id from pg_advisory_xact_lock_shared(1)"})
    db.execute("select pg_advisory_lock(1)")
    running = in_background(owner.build, "p")
    reader.wait_for("select wait_event = 'advisory' from transformer_catalog.progress")
    assert reader.query("select unique_id, status from transformer_catalog.progress") == [
        ("model.p.a", "running")
    ]
    stranger = db.connect(user=new_role("stranger"))
    for source in "progress", "workers()":
        assert stranger.query(f"select * from transformer_catalog.{source}") == []
    db.execute("select pg_advisory_unlock(1)")
    running.result()
