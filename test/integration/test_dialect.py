"""Translated SQL in models, across transactions, and without the extension."""

import pytest

QUERY = "select try_cast(v as int) as n from (values ('1'), ('x')) t (v)"
FILES = {"models/parsed.sql": QUERY}


def create_view(connection, name):
    connection.call("render", "p", f'{{% do run_query("create view {name} as {QUERY}") %}}')


def test_a_view_outlives_the_extension(db):
    db.load("p", FILES)
    db.build("p")
    db.execute("drop extension transformer")
    assert db.query("select n from p.parsed order by n") == [(1,), (None,)]


@pytest.mark.parametrize("ending", ["commit", "rollback"])
def test_no_transaction_waits_for_the_helper_of_another(db, ending):
    db.load("p", FILES)
    db.execute("create schema p")
    other = db.connect()
    other.execute("set lock_timeout = '5s'")

    db.execute("begin")
    create_view(db, "first")
    create_view(other, "second")
    db.execute(ending)

    assert other.query("select n from second order by n") == [(1,), (None,)]


def test_an_error_keeps_its_line(db):
    model = """select *,
        datediff(day,
            date '2024-01-01',
            current_date) as days
        from (select 1 as id) t
        qualify row_number() over (
            order by id) = 1
        union all
        select 1, absent"""
    db.load("p", {"models/broken.sql": model})
    db.build("p", raise_on_failure=False)
    (result,) = db.call("results", "p")
    assert 'column "absent" does not exist' in result.message
    assert "line 9" in result.message.lower()
