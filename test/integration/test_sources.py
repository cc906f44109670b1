"""Sources that the project places in other databases."""

import json

import pytest


def load(db, **databases):
    sources = [
        {"name": name, "schema": "crm", "tables": [{"name": "people"}]}
        | ({"database": database} if database else {})
        for name, database in databases.items()
    ]
    models = {
        f"models/{name}.sql": f"select * from {{{{ source('{name}', 'people') }}}}"
        for name in databases
        if name != "unread"
    }
    db.execute("create schema crm; create table crm.people as select 1 n")
    db.load("p", {"models/sources.yml": json.dumps({"sources": sources}), **models})


@pytest.mark.parametrize(("other", "status"), [("us_raw", "error"), (None, "success")])
def test_one_table_does_not_stand_in_for_two(db, other, status):
    load(db, eu="eu_raw", us=other)
    db.build("p", raise_on_failure=False)
    assert db.statuses("p") == {"eu": "error", "us": status}
    messages = {row.name: row.message for row in db.call("results", "p")}
    assert 'sources "eu" and "us" are in different databases' in messages["eu"]

    db.execute("create schema eu_crm; create table eu_crm.people as select 2 n")
    db.call("configure", "p", sources={"eu": {"schema": "eu_crm"}})
    db.build("p")
    assert db.one("select array[eu.n, us.n] from p.eu, p.us") == [2, 1]


def test_one_database_can_be_named_twice_and_an_unread_source_is_no_rival(db):
    load(db, first="RAW", second="raw", unread="raw_dev")
    assert db.build("p").passed == 2
