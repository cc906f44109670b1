"""Dumps, standbys, other encodings, and life after DROP EXTENSION."""

import subprocess

import psycopg2
import pytest

from backups import catalog_rows
from examples import load_example


@pytest.mark.parametrize("dump_format", ["plain", "custom"])
def test_a_restored_dump_builds_incrementally(db, new_database, dump_format):
    load_example(db, "lakehouse")
    db.call("configure", "lakehouse", schema="kept", vars={"raw_incremental_days": 1})
    first_run = db.build("lakehouse").run_id
    restored = new_database()

    dump = subprocess.check_output(["pg_dump", "--format", dump_format, db.name])
    restore = ["psql", "-Xq", "-vON_ERROR_STOP=1"] if dump_format == "plain" else ["pg_restore"]
    subprocess.run([*restore, "-d", restored.name], input=dump, check=True, capture_output=True)
    assert catalog_rows(restored) == catalog_rows(db)

    restored.execute("call lake.ingest(5, 200)")
    assert restored.build("lakehouse").run_id > first_run
    written = {row.name: row.rows_affected for row in restored.call("results", "lakehouse")}
    assert written["fct_invoices"] == 220
    assert restored.one("select count(*) from kept.fct_invoices") == 1190
    restored.load("another", {})


def test_models_outlive_the_extension(db):
    load_example(db, "lakehouse")
    db.build("lakehouse")
    db.execute("drop extension transformer")

    assert db.one("select count(*) from lakehouse.int_invoices_planned") == 1000
    assert db.one("select to_regnamespace('transformer_catalog')") is None


def test_the_extension_cannot_be_dropped_from_under_a_view(db):
    db.load("p", {"models/a.sql": "select name from public.transformer_ls('p')"})
    db.build("p")
    with pytest.raises(psycopg2.errors.DependentObjectsStillExist, match="view p.a"):
        db.execute("drop extension transformer")


def test_the_extension_cannot_be_dropped_from_under_a_view_of_a_foreign_table(db):
    db.execute("""
        create server lake foreign data wrapper transformer_trino
            options (url 'https://lake.invalid', catalog 'c');
        create foreign table orders (id int) server lake;
        create view outside as table orders""")
    with pytest.raises(psycopg2.errors.DependentObjectsStillExist, match="view outside"):
        db.execute("drop extension transformer")


def test_a_standby_shows_projects_and_refuses_to_build(cluster):
    db = cluster.connect()
    db.execute("create extension transformer")
    db.load("p", {"models/a.sql": "select {{ 1 + 1 }} as id"})
    db.build("p")
    db.close()
    (cluster.data / "standby.signal").touch()
    cluster.run("ctl", "restart")

    db = cluster.connect()
    assert db.statuses("p") == {"a": "success"}
    assert db.call("compile", "p", "a") == [("select 2 as id",)]
    with pytest.raises(psycopg2.errors.ReadOnlySqlTransaction, match="during recovery"):
        db.build("p")
    with pytest.raises(psycopg2.errors.ReadOnlySqlTransaction):
        db.load("p", {})
    db.close()


def test_a_read_only_transaction_starts_no_workers(db):
    db.load("p", {"models/a.sql": "select 1 as id"})
    db.execute("set default_transaction_read_only = on")
    with pytest.raises(psycopg2.errors.ReadOnlySqlTransaction):
        db.build("p")


@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_other_encodings_are_refused(new_database, encoding):
    db = new_database(f"encoding {encoding} locale 'C' template template0")
    db.execute("create extension transformer")
    with pytest.raises(psycopg2.errors.FeatureNotSupported, match=f"encoding is {encoding}"):
        db.load("p", {})
