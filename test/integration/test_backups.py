"""pg_dump and pg_restore work as they do without the extension, and lose nothing."""

import pytest

from backups import catalog_rows, run_client
from builder import incremental
from database import Database

FILES = {
    "models/sources.yml": """
        sources:
          - name: raw
            config: {loaded_at_field: at, freshness: {warn_after: {count: 1, period: day}}}
            tables: [{name: events}]""",
    "models/a.sql": incremental("append")
    + "{{ exceptions.warn('a\\t\"b\" \\\\ {é}') }} select * from {{ source('raw', 'events') }}",
    "tests/t.sql": "{{ config(severity='warn') }} select 1.10 as n, null as none",
}


@pytest.fixture
def owner(db, new_role):
    """The database's owner, whose project has a row in every table of the catalog."""
    role = new_role("owner")
    db.execute(f"alter database {db.name} owner to {role}")
    session = db.connect(user=role)
    session.execute("create schema raw; create table raw.events as select now() as at")
    session.load("p", FILES)
    session.call("configure", "p", env={"KEY": "private"})
    session.call("grant", "p", new_role("reader"))
    session.build("p", require_fresh=True)
    assert all(catalog_rows(db).values())
    yield session
    db.execute(f"alter database {db.name} owner to postgres")


@pytest.fixture
def restored(new_database, new_role):
    """Dropped before the roles that own things in it."""
    database = new_database()
    yield database
    database.close()
    server = Database("postgres")
    server.execute(f"drop database {database.name} with (force)")
    server.execute(f"create database {database.name}")
    server.close()


def copy(source, restored, dump, *options):
    run_client("pg_dump", source, "--format=custom", "--file", dump, *options)
    return run_client("pg_restore", restored, "--jobs=4", dump)


@pytest.mark.parametrize("dumper", ["superuser", "owner", "reads all"])
@pytest.mark.parametrize("options", [[], ["--column-inserts", "--quote-all-identifiers"]])
def test_a_dump_is_whole(db, owner, new_role, restored, tmp_path, dumper, options):
    roles = {
        "superuser": "postgres",
        "owner": owner.options["user"],
        "reads all": new_role("backup", "login in role pg_read_all_data"),
    }
    db.execute(f"""revoke usage on schema transformer_catalog
                   from {roles["owner"]}, {roles["reads all"]}""")
    assert copy(db.connect(user=roles[dumper]), restored, tmp_path / "dump", *options) == ""
    assert catalog_rows(restored) == catalog_rows(db)

    reader = restored.connect(user=db.one("select readers[1] from transformer_catalog.projects"))
    assert reader.statuses("p") == db.statuses("p")
    restored.execute(f"grant usage on schema transformer_catalog to {roles['owner']}")
    again = restored.connect(user=roles["owner"])
    assert again.build("p").run_id == 2
    assert again.one("select count(*) from p.a") == 2
    again.load("another", {})


def test_a_parallel_dump_and_a_plain_one(db, owner, restored, tmp_path):
    run_client("pg_dump", owner, "--format=directory", "--jobs=2", "--file", tmp_path / "dump")
    run_client("pg_restore", restored, "--jobs=2", tmp_path / "dump")
    assert catalog_rows(restored) == catalog_rows(db)

    run_client("pg_dump", owner, "--clean", "--file", tmp_path / "plain")
    run_client("psql", restored, "-Xq1", "--set=ON_ERROR_STOP=1", "--file", tmp_path / "plain")
    assert catalog_rows(restored) == catalog_rows(db)


def test_another_roles_project_is_neither_read_nor_left_out(
    db, owner, new_role, restored, tmp_path
):
    other = new_role("other")
    db.connect(user=other).call("configure", "q", env={"KEY": "private"})
    assert owner.query("select name from transformer_catalog.project") == [("p",)]
    with pytest.raises(RuntimeError, match="permission denied to dump the projects of other roles"):
        run_client("pg_dump", owner)
    run_client("pg_dump", owner, "--exclude-schema=transformer_catalog")

    db.execute(f"grant {other} to {owner.options['user']}")
    copy(owner, restored, tmp_path / "dump")
    assert catalog_rows(restored) == catalog_rows(db)


def test_roles_that_are_gone_cost_no_project(db, restored, tmp_path):
    lost, absent = f"{db.name}_lost", f"{db.name}_absent"
    db.execute(f"""create role {lost}; create role {absent};
                   grant usage on schema transformer_catalog to {absent}; set role {absent}""")
    db.load("p", {})
    db.execute(f"reset role; drop owned by {absent}")
    for role in lost, "pg_monitor":
        db.call("grant", "p", role)
    db.execute(f"drop role {lost}")
    run_client("pg_dump", db, "--file", tmp_path / "dump")
    db.execute(f"drop role {absent}")

    warnings = run_client("psql", restored, "-Xq", "--file", tmp_path / "dump")
    assert warnings.count('of project "p" does not exist') == 2
    assert restored.query("select owner, readers::text[] from transformer_catalog.projects") == [
        ("postgres", ["pg_monitor"])
    ]


def test_a_restore_without_triggers_fails_aloud(db, restored, tmp_path):
    db.load("p", {})
    run_client("pg_dump", db, "--format=custom", "--file", tmp_path / "dump")
    restored.execute("create extension transformer")
    with pytest.raises(RuntimeError, match="restore_with_triggers_enabled"):
        run_client("pg_restore", restored, "--data-only", "--disable-triggers", tmp_path / "dump")


def test_dropping_a_project_leaves_no_row_of_it(db, owner):
    owner.call("drop", "p")
    assert not any(catalog_rows(db).values())
