"""Databases that a released version made: updating them, and restoring their dumps."""

import hashlib
import json
import re
import subprocess
from pathlib import Path

import psycopg2
import pytest

from backups import catalog_rows, run_client
from builder import TABLE, incremental
from client import Client
from cluster import Cluster
from database import Database

CHECKOUT = Path(__file__).resolve().parents[2]
RELEASED = {
    "transformer--0.1.0.sql": "109cbaf61750814efeec851177bac4aebdbda2fd13e3dbdd430d962a9715fe3e",
    "transformer--0.1.0--0.2.0.sql": (
        "1d3aa6934df50300074c737a6111171b570e6df292550941b93814c1d595ed1c"
    ),
}
FIRST_COMMIT = "d5d7944"


def test_released_scripts_are_unchanged():
    scripts = CHECKOUT / "sql"
    digests = {name: hashlib.sha256((scripts / name).read_bytes()).hexdigest() for name in RELEASED}
    assert digests == RELEASED


def test_the_metadata_has_the_default_version(db):
    version = db.one("select extversion from pg_extension where extname = 'transformer'")
    metadata = json.loads((CHECKOUT / "META.json").read_text())
    assert metadata["version"] == metadata["provides"]["transformer"]["version"] == version


@pytest.fixture
def old(new_database):
    """The catalog of 0.1.0, under today's library."""
    database = new_database()
    database.execute("create extension transformer version '0.1.0'")
    return database


def definitions(db, path):
    """For pg_upgrade, pg_dump spells out each member of an extension and its initial privileges."""
    run_client("pg_dump", db, "--binary-upgrade", "--schema-only", "--file", path)
    by_chance = r"restrict \w+|binary_upgrade_set_next.*|\d{3,}"
    lines = re.sub(by_chance, "", path.read_text()).splitlines()
    dumped = db.query("""
        select unnest(extconfig)::regclass::text as relation, unnest(extcondition) as condition
        from pg_extension where extname = 'transformer'""")
    return lines, dumped


def test_an_updated_database_equals_a_fresh_one(old, new_database, tmp_path):
    fresh = new_database()
    fresh.execute("create extension transformer")
    old.execute("alter extension transformer update")
    lines, dumped = definitions(old, tmp_path / "updated")
    assert (lines, dumped) == definitions(fresh, tmp_path / "fresh")
    assert any("transformer_build" in line and "adopt boolean" in line for line in lines)


def test_an_update_keeps_users_grants_and_views(new_database, tmp_path):
    db = new_database()
    db.execute("""
        create schema "odd one"; set search_path = "odd one";
        create extension transformer version '0.1.0';
        grant usage on schema transformer_catalog to pg_monitor;
        revoke execute on function transformer_build from public;
        grant execute on function transformer_build to pg_monitor with grant option;
        revoke select on transformer_catalog.runs from public;
        grant select on transformer_catalog.runs to pg_monitor;
        create view results as select * from transformer_results('p');
        create view statuses as select r.status from transformer_catalog.runs r;
        create view nodes as select * from transformer_catalog.node_history;
        create materialized view kept as select name from transformer_results('p') with no data;
        create function nightly() returns text
            return (transformer_build('p', threads => 1)).status""")
    privileges = """
        select proacl::text from pg_proc where proname = 'transformer_build' union all
        select relacl::text from pg_class where oid = 'transformer_catalog.runs'::regclass union all
        select has_schema_privilege('pg_monitor', 'transformer_catalog', 'usage')::text"""
    before = db.query(privileges)
    db.execute("alter extension transformer update")
    assert db.query(privileges) == before

    restored = new_database()
    run_client("pg_dump", db, "--format=custom", "--file", tmp_path / "dump")
    run_client("pg_restore", restored, tmp_path / "dump")
    assert restored.query(privileges) == before

    for session in db, restored:
        session.execute('set search_path = "odd one"')
        session.load("p", {"models/a.sql": "{{ exceptions.warn('w') }} select 1"})
        assert session.one("select nightly()") == session.one("table statuses") == "success"
        session.execute("refresh materialized view kept")
        assert session.one("table kept") == session.one("select name from nodes") == "a"
        assert session.query("select name, status from results") == [("a", "success")]


def test_an_update_does_not_tie_a_role_to_the_extension(old):
    role = f"{old.name}_user"
    old.execute(f"create role {role}; grant usage on schema transformer_catalog to {role}")
    old.execute("alter extension transformer update")
    old.execute(f"revoke usage on schema transformer_catalog from {role}; drop role {role}")
    assert old.one("select to_regrole(%s)", role) is None


def test_the_old_catalog_asks_for_the_update(old, tmp_path):
    assert "ALTER EXTENSION transformer UPDATE" in Client(tmp_path, old.name).run("build", code=2)
    samples = {"text": "'p'", "jsonb": "'{}'", "date": "current_date"}
    functions = old.query("""
        select oid::regproc::text as name,
               (proargtypes::oid[]::regtype[]::text[])[:pronargs - pronargdefaults - 1] as required
        from pg_proc where probin = '$libdir/transformer'""")
    unasked = set()
    for name, required in functions:
        try:
            old.execute(f"select {name}({', '.join(samples.get(t, 'null') for t in required)})")
            unasked.add(name)
        except psycopg2.Error as error:
            if "Run ALTER EXTENSION transformer UPDATE" not in error.pgerror:
                unasked.add(name)

    # These read no catalog, and users' own tables and views call them.
    assert len(functions) > 30
    assert unasked == {
        "transformer_catalog.quick_md5",
        "transformer_xxhash64",
        "transformer_remote",
        "transformer_fdw_handler",
        "transformer_guard_server",
        "transformer_trino_validator",
        "transformer_snowflake_validator",
    }
    old.execute("alter extension transformer update")
    old.load("p", {"models/a.sql": "select 1"})
    assert old.build("p").status == "success"


FILES = {
    "models/sources.yml": """
        sources:
          - name: raw
            config: {loaded_at_field: at, freshness: {warn_after: {count: 1, period: day}}}
            tables: [{name: events}]""",
    "models/events.sql": incremental("append")
    + """select * from {{ source('raw', 'events') }}
         {% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}""",
    "models/total.sql": TABLE + "select count(*) as n from {{ ref('events') }}",
    "models/keyed.sql": "select '{{ var('DBT_ENV_SECRET_key', '') }}'::text as key",
    "models/numbers.sql": TABLE + "select word::int from raw.words",
    "tests/words.sql": "{{ config(severity='warn') }} select word from raw.words",
    "seeds/rates.csv": "id\n1\n",
}
SECRET = {"DBT_ENV_SECRET_key": "hunter2"}


class FirstRelease(Cluster):
    """Runs 0.1.0 as its commit builds, until "refresh" installs this checkout over it."""

    def run(self, action, *arguments):
        if action != "start":
            return super().run(action, *arguments)
        found = subprocess.run(["git", "-C", CHECKOUT, "cat-file", "-e", FIRST_COMMIT])
        if found.returncode != 0:
            pytest.skip("0.1.0 is built from the git history, which is not here")
        release = subprocess.check_output([CHECKOUT / "test/bin/release", FIRST_COMMIT], text=True)
        script = Path(release.strip()) / "test/bin/cluster"
        subprocess.run([script, action, self.folder, *arguments], check=True)
        # That script knows nothing of the sanitizers' runtime, which this checkout may need.
        super().run("ctl", "restart")


@pytest.fixture
def first_release(server_folder):
    cluster = FirstRelease(server_folder / "first")
    yield cluster
    cluster.run("stop")


@pytest.fixture
def used(first_release):
    """A database in which 0.1.0 has built a project, and stored a secret and values of rows."""
    db = first_release.connect()
    offered = "select default_version from pg_available_extensions where name = 'transformer'"
    if db.one(offered) != "0.1.0":
        pytest.skip("this server reads extensions from its own prefix, not from the cluster's copy")
    db.execute("""
        create extension transformer; create schema raw;
        create table raw.events as select 1 as id, now() as at;
        create table raw.words as select '1' as word""")
    db.load("p", {**FILES, "models/orphan.sql": "select 1 as id"})
    db.call("configure", "p", threads=2)
    db.build("p", require_fresh=True)
    db.load("p", FILES)
    for word in "older", "newer":
        db.execute("update raw.words set word = %s", word)
        db.build("p", vars=SECRET, raise_on_failure=False)
    db.execute("delete from raw.events; insert into raw.events values (2, now())")
    db.call("freshness", "p")
    assert all(text in str(catalog_rows(db)) for text in ("hunter2", "older", "newer"))
    yield db
    db.close()


def check_goes_on(db: Database):
    versions = "select version, is_current, nodes, stored_by from transformer_catalog.versions"
    assert db.query(versions) == [(1, True, 7, db.one("select current_user"))]
    assert "hunter2" not in db.call("artifact", "p", "run_results.json")[0][0]
    assert db.call("failures", "p", "words") == [({"word": "newer"},)]
    assert db.one("select relation from transformer_catalog.orphans") == "p.orphan"
    assert [row.name for row in db.call("ls", "p", "result:error")] == ["numbers"]
    assert [row.name for row in db.call("ls", "p", "state:modified")] == []

    db.call("grant", "p", "pg_monitor")
    assert not any(text in str(catalog_rows(db)) for text in ("hunter2", "older"))
    assert "total" in [row.name for row in db.call("ls", "p", "source_status:fresher+")]

    # With other columns, a table that the target did not know as its own would be refused.
    db.execute("update raw.words set word = '3'")
    db.load("p", {**FILES, "models/total.sql": FILES["models/total.sql"].replace("as n", "as m")})
    assert db.build("p").run_id == 5
    assert {row.name: row.rows_affected for row in db.call("results", "p")}["events"] == 1
    assert db.one("select m from p.total") == 2
    assert "newer" not in str(catalog_rows(db))
    assert [row.relation for row in db.call("drop_orphans", "p")] == ["p.orphan"]

    assert db.call("rollback", "p") == [(1,)]
    db.build("p")
    assert db.one("select n from p.total") == 2


@pytest.mark.parametrize("jobs", [1, 4])
def test_a_dump_of_the_first_release_restores_whole(used, new_database, tmp_path, jobs):
    run_client("pg_dump", used, "--format=custom", "--file", tmp_path / "dump")
    restored = new_database()
    run_client("pg_restore", restored, f"--jobs={jobs}", tmp_path / "dump")

    now = catalog_rows(restored)
    for table, rows in catalog_rows(used).items():
        kept = [{column: row[column] for column in rows[0]} for row in now[table]]
        assert sorted(kept, key=str) == sorted(rows, key=str), table
    check_goes_on(restored)


def test_the_first_release_is_updated_in_place(first_release, used):
    first_release.run("refresh")

    # This session has the old library, and its workers load the new one.
    db = first_release.connect()
    for session in used, db:
        with pytest.raises(psycopg2.Error, match="ALTER EXTENSION transformer UPDATE"):
            session.build("p")

    db.execute("alter extension transformer update")
    assert not any(text in str(catalog_rows(db)) for text in ("hunter2", "older"))
    assert db.query("select masked_vars from transformer_catalog.run where run_id = 3") == [
        ([*SECRET],)
    ]
    check_goes_on(db)
    db.close()
