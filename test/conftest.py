"""Fixtures for the suites that run under pytest, against the cluster in the PG* variables."""

import itertools
import os

import pytest

from database import Database

database_numbers = itertools.count()


@pytest.fixture
def new_database():
    """Makes empty databases, and drops them with their connections after the test."""
    made = []
    server = Database("postgres")

    def make(options=""):
        name = f"transformer_test_{os.getpid()}_{next(database_numbers)}"
        server.execute(f"create database {name} {options}")
        made.append(Database(name))
        return made[-1]

    yield make
    server.close()
    server = Database("postgres")
    for database in made:
        database.close()
        server.execute(f"drop database {database.name} with (force)")
    server.close()


@pytest.fixture
def db(new_database):
    database = new_database()
    database.execute("create extension transformer")
    return database
