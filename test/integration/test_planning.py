"""The order of many joins is searched for only where running them could take longer."""

import pytest

CHAIN = "select count(*) as n from raw t0" + "".join(
    f" join raw t{n} on t{n}.id = t{n - 1}.id" for n in range(1, 9)
)


def build_counting(db, query, rows):
    """The model's count, and whether its joins kept their written order."""
    db.execute("create table raw as select id from generate_series(1, %s) id; analyze raw", rows)
    db.load("p", {"models/t.sql": "{{ config(materialized='table') }}" + query})
    db.execute("set client_min_messages = debug1; set statement_timeout = '20s'")
    db.build("p")
    return db.one("table p.t"), any("in the written order" in notice for notice in db.notices)


@pytest.mark.parametrize(("rows", "is_as_written"), [(100, True), (20000, False)])
def test_only_a_cheap_query_keeps_the_order_of_its_joins(db, rows, is_as_written):
    assert build_counting(db, CHAIN, rows) == (rows, is_as_written)


def test_an_order_that_multiplies_small_tables_is_not_kept(db):
    tables = "".join(f" cross join raw t{n}" for n in range(1, 7))
    links = " and ".join(f"t{n}.id = t6.id + {n}" for n in range(6))
    query = f"select count(*) as n from raw t0 {tables} where {links}"
    assert build_counting(db, query, 100) == (95, False)
