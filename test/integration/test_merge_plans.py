"""A merge probes its table's key, but the joins in users' own SQL are planned as usual."""

import re
from collections import deque

import pytest

from builder import Builder, incremental

BATCH = 300
IN_RAW = "DBT_INTERNAL_DEST.k in (select k from public.raw)"
SELF_JOIN = "select a.k from public.raw a join public.raw b on a.k = b.k + 1"


def plans_of_a_batch(db, strategy="merge", then="select", **config):
    build = Builder(db, in_transaction=True)
    db.execute(f"create table raw as select k, 0 as v from generate_series(1, {BATCH} * 12) k")
    build({"models/t.sql": incremental(strategy, unique_key="k", **config) + "table public.raw"})
    db.execute(f"delete from raw where k > {BATCH}; update raw set v = 1; analyze raw; {then}")
    db.execute("""load 'auto_explain'; set auto_explain.log_min_duration = 0;
        set auto_explain.log_analyze = on; set auto_explain.log_nested_statements = on;
        set auto_explain.log_level = notice""")
    db.connection.notices = plans = deque()  # a list would keep only the last fifty
    db.execute("begin")
    db.build("p")
    db.execute("commit")
    assert db.query("select count(*) from p.t where v = 1")[0][0] == BATCH
    return "".join(plan for plan in plans if " on raw" in plan or " on t " in plan)


def rows_joined_in_vain(plans):
    return sum(map(int, re.findall(r"Rows Removed by Join Filter: (\d+)", plans)))


@pytest.mark.parametrize(
    "strategy, config",
    [
        ("merge", {"incremental_predicates": [IN_RAW]}),
        ("delete+insert", {"incremental_predicates": [IN_RAW]}),
        ("merge", {"delete_when": f"-k in ({SELF_JOIN})"}),
    ],
)
def test_a_subquery_is_not_joined_by_nested_loops(db, strategy, config):
    plans = plans_of_a_batch(db, strategy, **config)
    assert "Join" in plans and rows_joined_in_vain(plans) < BATCH


def test_the_key_is_probed_without_changing_the_plans_of_triggers(db):
    trigger = f"""
        create function look() returns trigger language plpgsql
            as 'begin perform count(*) from ({SELF_JOIN}) j; return null; end';
        create trigger look after update on p.t execute function look()"""
    plans = plans_of_a_batch(db, then=trigger)
    assert re.search(f"Index Scan using transformer_unique.* loops={BATCH}", plans)
    assert "on raw b" in plans and rows_joined_in_vain(plans) < BATCH
