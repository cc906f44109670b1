"""Databases with a foreign server on Trino, on a local Snowflake or on a real account."""

import os
import uuid
from pathlib import Path

import pytest
from servers import create_mapping, create_server, remote
from snowflake_server import ACCOUNT, USER, KeyPair, SnowflakeServer


@pytest.fixture(scope="session")
def trino_url():
    if "TRINO_URL" not in os.environ:
        pytest.fail('TRINO_URL is not set; "make test-trino" starts a server')
    return os.environ["TRINO_URL"]


@pytest.fixture
def lake(db, trino_url):
    """A database with the server "lake" on Trino's catalog iceberg."""
    create_server(db, "lake", "trino", url=trino_url, catalog="iceberg")
    create_mapping(db, "lake", user="test")
    return db


@pytest.fixture(scope="session")
def key_pair():
    return KeyPair()


@pytest.fixture
def snowflake(db, new_database, key_pair):
    """The local Snowflake, which is the server "snow" of db, with the database ANALYTICS."""
    server = SnowflakeServer(new_database(), key_pair)
    options = {"database": "analytics", "warehouse": "compute", "role": "builders"}
    create_server(
        db, "snow", "snowflake", account=ACCOUNT.lower(), url=server.server.url, **options
    )
    create_mapping(db, "snow", user=USER.lower(), private_key=key_pair.private.decode())
    yield server
    server.close()


def connect_to_account(db):
    def given(*names):
        return {name: os.environ.get(f"SNOWFLAKE_{name.upper()}") for name in names}

    key_file = os.environ.get("SNOWFLAKE_PRIVATE_KEY_FILE")
    create_server(
        db, "snow", "snowflake", **given("account", "url", "database", "warehouse", "role")
    )
    create_mapping(
        db,
        "snow",
        private_key=key_file and Path(key_file).read_text(),
        **given("user", "private_key_passphrase", "token", "token_type"),
    )


@pytest.fixture
def snow_schema(request, db):
    """A new schema on the server "snow": a real account if the environment names one."""
    if "SNOWFLAKE_ACCOUNT" in os.environ:
        connect_to_account(db)
    else:
        request.getfixturevalue("snowflake")
    schema = f"transformer_test_{uuid.uuid4().hex[:8]}"
    remote(db, "snow", f"create schema {schema}")
    yield schema
    remote(db, "snow", f"drop schema {schema} cascade")
