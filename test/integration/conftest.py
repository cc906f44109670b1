"""Fixtures for tests that need another extension."""

import itertools
import os
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

import far
from cluster import Cluster
from database import Database

database_numbers = itertools.count()


def skip_without(db, extension):
    if not db.query("select name from pg_available_extensions where name = %s", extension):
        pytest.skip(f"the server does not have {extension}")


@pytest.fixture
def postgis(db):
    skip_without(db, "postgis")
    db.as_superuser().execute("create extension postgis")


def preload_timescale(cluster):
    with open(cluster.data / "postgresql.conf", "a") as settings:
        settings.write(
            "shared_preload_libraries = 'timescaledb'\n"
            "timescaledb.max_background_workers = 0\n"
            "timescaledb.telemetry_level = off\n"
        )
    try:
        cluster.run("ctl", "restart")
    except subprocess.CalledProcessError:
        if "undefined symbol" in (cluster.folder / "server" / "log").read_text():
            pytest.skip("the installed timescaledb was built for another release of the server")
        raise


@pytest.fixture(scope="session")
def timescale_cluster():
    """A cluster of its own, since TimescaleDB has to be preloaded."""
    server = Database("postgres")
    try:
        skip_without(server, "timescaledb")
    finally:
        server.close()
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        own = Cluster(Path(name) / "cluster")
        try:
            preload_timescale(own)
            yield own
            own.run("check")
        finally:
            own.run("stop")


@pytest.fixture
def timescale(timescale_cluster, new_database):
    """A new database that has TimescaleDB, and in which the extension builds."""
    with closing(timescale_cluster.connect()) as server:
        if far.IS_CHOSEN:
            database = far.FarDatabase.create(server, new_database())
        else:
            name = f"timescale_{next(database_numbers)}"
            server.execute(f"create database {name}")
            database = Database(name, **server.options)
            database.execute("create extension transformer")
    database.as_superuser().execute("create extension timescaledb")
    yield database
    database.close()


@pytest.fixture(params=[False, True], ids=["plain", "compressed"])
def is_compressed(timescale, request):
    if request.param and timescale.one("show timescaledb.license") == "apache":
        pytest.skip("the Apache edition of timescaledb has no compression")
    return request.param
