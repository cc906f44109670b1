"""The example projects build, and their tests catch bad data."""

import psycopg2
import pytest

from examples import load_example

REVENUE = "select region, revenue, line_items, orders from tpch_marts.revenue_by_region order by 1"


def test_tpch_marts_equal_a_direct_query(db):
    load_example(db, "tpch")
    summary = db.build("tpch")

    assert summary[1:6] == ("success", 19, 0, 0, 0)
    assert db.query(REVENUE) == db.query("""
        select r_name, sum(l_extendedprice * (1 - l_discount)), count(*),
               count(distinct o_orderkey) as orders
        from tpch_sf1.lineitem
        join tpch_sf1.orders on o_orderkey = l_orderkey
        join tpch_sf1.customer on c_custkey = o_custkey
        join tpch_sf1.nation on n_nationkey = c_nationkey
        join tpch_sf1.region on r_regionkey = n_regionkey
        group by 1 order by 1""")
    assert len(db.query(REVENUE)) == 5
    assert sum("/19 " in notice for notice in db.notices) == 19
    assert sum("SNOWFLAKE_SAMPLE_DATA" in notice for notice in db.notices) == 1


@pytest.mark.parametrize(
    ("change", "test", "evidence"),
    [
        (
            "update tpch_sf1.orders set o_custkey = 99999 where o_orderkey = 7",
            "relationships_stg_orders_customer_id__customer_id__ref_stg_customers_",
            {"from_field": 99999},
        ),
        (
            "update tpch_sf1.orders set o_orderstatus = 'C' where o_orderkey = 7",
            "accepted_values_stg_orders_status__F__O__P",
            {"value_field": "C"},
        ),
        (
            "update tpch_sf1.lineitem set l_discount = 1.5 where l_orderkey = 7",
            "discount_is_a_fraction",
            {},
        ),
        (
            "insert into tpch_sf1.lineitem select * from tpch_sf1.lineitem where l_orderkey = 7",
            "unique_stg_line_items_line_item_id",
            {"n_records": 2},
        ),
        (
            "insert into tpch_sf1.orders select * from tpch_sf1.orders where o_orderkey = 7",
            "unique_stg_orders_order_id",
            {"unique_field": 7},
        ),
        (
            "update tpch_sf1.orders set o_custkey = null where o_orderkey = 7",
            "not_null_stg_orders_customer_id",
            {},
        ),
    ],
)
def test_bad_tpch_rows_never_reach_the_marts(db, change, test, evidence):
    load_example(db, "tpch")
    db.build("tpch")
    before = db.query(REVENUE)
    db.execute(change)

    with pytest.raises(psycopg2.Error, match=f'build of project "tpch" failed: {test}\n'):
        db.build("tpch")

    statuses = db.statuses("tpch")
    assert [name for name, status in statuses.items() if status == "fail"] == [test]
    assert statuses["revenue_by_region"] == statuses["orders"] == "skipped"
    assert db.query(REVENUE) == before
    ((row,),) = db.call("failures", "tpch", test)
    assert evidence.items() <= row.items()


@pytest.mark.parametrize(
    ("change", "test", "withheld"),
    [
        (
            "update tpch_sf1.lineitem set l_extendedprice = -1",
            "revenue_is_not_negative",
            "revenue_by_region",
        ),
        (
            "update tpch_sf1.region set r_name = null where r_regionkey = 0",
            "not_null_revenue_by_region_region",
            "revenue_by_region",
        ),
        (
            "insert into tpch_sf1.nation select * from tpch_sf1.nation where n_nationkey = 3",
            "unique_orders_order_id",
            "orders",
        ),
    ],
)
def test_a_mart_that_fails_its_own_test_is_withheld(db, change, test, withheld):
    load_example(db, "tpch")
    db.build("tpch")
    rows = f"select * from tpch_marts.{withheld} order by 1"
    before = db.query(rows)
    db.execute(change)

    assert db.build("tpch", raise_on_failure=False).status == "error"
    statuses = db.statuses("tpch")
    assert (statuses[test], statuses[withheld]) == ("fail", "error")
    assert db.query(rows) == before


def test_tpch_orders_are_stale(db):
    load_example(db, "tpch")
    db.call("freshness", "tpch", raise_on_failure=False)
    assert db.statuses("tpch") == {"orders": "error"}


def test_shop_merges_a_repeated_export(db):
    load_example(db, "shop")
    db.build("shop")
    db.execute("""
        insert into exports.orders select * from exports.orders;
        insert into exports.orders values (601, 1, 1, 4, 'card', '2026-01-02');
        insert into exports.products values (1, 'Product 1', 'garden', 1000, '2026-01-02')""")
    db.build("shop")

    assert db.one("select count(*) from shop_marts.payments") == 601
    assert float(db.one("select paid from shop_marts.payments where order_id = 601")) == 41.6
    assert db.query(
        "select price::float8, dbt_valid_to is null from shop.price_history"
        " where product_id = 1 order by dbt_valid_from"
    ) == [(2.5, False), (10, True)]


def test_lakehouse_merges_only_its_window(db):
    load_example(db, "lakehouse")
    db.build("lakehouse")
    db.execute("""
        call lake.ingest(5, 200);
        insert into lake.raw_web__invoices values
            (9001, 1, 1, 'open', '2026-03-03', '2026-03-06', 9001, null, 'I'),
            (9002, 1, 1, 'open', '2026-03-02', '2026-03-06', 9002, null, 'I')""")
    db.build("lakehouse")

    assert db.query(
        "select count(*), count(*) filter (where is_paid) as paid, max(invoice_id)"
        " from lakehouse.fct_invoices"
    ) == [(1201 - 10, 100 - 10, 9001)]  # two invoices of each day but the last are deleted
    written = {row.name: row.rows_affected for row in db.call("results", "lakehouse")}
    assert written["stg_web__invoices"] == 200 + 20 + 1


def test_unique_row_hash_fails_on_a_first_build_with_a_repeated_key(db):
    db.execute("create table changes as select * from (values (1, 'a'), (1, 'b')) v (row_hash, x)")
    db.load(
        "p",
        {
            "models/stg.sql": "{{ config(materialized='incremental', incremental_strategy='merge',"
            " unique_key='row_hash') }} select * from public.changes",
            "models/stg.yml": "models: [{name: stg, columns: [{name: row_hash, tests: [unique]}]}]",
        },
    )
    db.build("p", raise_on_failure=False)

    assert db.statuses("p") == {"stg": "error", "unique_stg_row_hash": "fail"}
    assert db.call("failures", "p", "unique_stg_row_hash") == [
        ({"unique_field": 1, "n_records": 2},)
    ]
    assert db.one("select to_regclass('p.stg')") is None
