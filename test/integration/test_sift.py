"""A merge whose batch is first rid of its unchanged rows must end as a plain one does."""

import re

import pytest

ROWS_A_DAY = 400
HISTORY = f"""
create table raw as
select id, id % 3 as part, (id - 1) / {ROWS_A_DAY} + 1 as day, 1.0 as amount,
       'n' || id as note, json_build_array(id) as document, false as is_gone
from generate_series(1, {ROWS_A_DAY} * 60) id"""
NEXT_DAY = f"""
insert into raw
select id + {ROWS_A_DAY}, part, 61, amount, note, document, false from raw where day = 60"""
RECENT = "id between 23901 and 23910"

# The same rows, but only a model with a watermark can be sifted.
BOUNDS = {"sifted": "(select max(day) - 2 from {{ this }})", "plain": "58"}
MODEL = """
{{ config(materialized='incremental', incremental_strategy='merge', **CONFIG) }}
select * from public.raw {% if is_incremental() %} where day >= BOUND {% endif %}"""


def merge_both_ways(db, change, config=None, before="select"):
    """How many rows were left for the merge, or None if the batch was not sifted."""
    model = MODEL.replace("CONFIG", repr({"unique_key": "id", **(config or {})}))
    db.execute(HISTORY)
    db.execute(before)
    db.load("p", {f"models/{name}.sql": model.replace("BOUND", b) for name, b in BOUNDS.items()})
    db.build("p")
    db.execute(NEXT_DAY)
    for table in BOUNDS:
        db.execute(change.replace("TARGET", f"p.{table}"))

    db.execute("set client_min_messages = debug1")
    db.build("p", threads=1)
    sifted, plain = (db.query(f"select t::text from p.{name} t order by 1") for name in BOUNDS)
    assert sifted == plain
    assert len({row.rows_affected for row in db.call("results", "p")}) == 1
    messages = "".join(db.notices)
    assert "could not sift" not in messages
    left = re.findall(r"(\d+) of the batch's \d+ rows are left", messages)
    return int(left[0]) if left else None


@pytest.mark.parametrize(
    "change, config, changed",
    [
        ("select", {}, 0),
        (f"update raw set amount = 1.00 where {RECENT}", {}, 10),
        (f"update raw set note = null where {RECENT}", {}, 10),
        (f"update raw set document = '[]' where {RECENT}", {}, 10),
        ("update raw set day = 61 where id <= 10", {}, 10),
        (f"update TARGET set note = 'by hand' where {RECENT}", {}, 10),
        (f"update TARGET set day = 1 where {RECENT}", {}, 10),
        (f"delete from TARGET where {RECENT}", {}, 10),
        (f"update raw set part = 9 where {RECENT}", {"unique_key": ["id", "part"]}, 10),
        (f"update raw set note = '' where {RECENT}", {"merge_update_columns": ["amount"]}, 0),
        (f"update raw set amount = 2 where {RECENT}", {"merge_update_columns": ["amount"]}, 10),
        (f"update raw set note = '' where {RECENT}", {"merge_exclude_columns": ["note"]}, 0),
        (f"update raw set is_gone = true where {RECENT}", {"delete_when": "is_gone"}, 10),
        (
            f"update raw set is_gone = true where {RECENT};"
            f"update TARGET set is_gone = true where {RECENT}",
            {"delete_when": "is_gone"},
            10,
        ),
        ("alter table TARGET alter id type bigint, alter note type varchar(9)", {}, 0),
    ],
)
def test_only_new_and_changed_rows_are_left(db, change, config, changed):
    assert merge_both_ways(db, change, config) == ROWS_A_DAY + changed


def test_rows_with_a_null_in_the_key_are_left(db):
    nulls = f"update raw set part = null where {RECENT}"
    left = merge_both_ways(db, "select", {"unique_key": ["id", "part"]}, before=nulls)
    assert left == ROWS_A_DAY + 10


def test_a_merge_that_updates_no_column_is_left_the_new_rows(db):
    every_column = ["id", "part", "day", "amount", "note", "document", "is_gone"]
    change = f"update raw set amount = 2 where {RECENT}"
    assert merge_both_ways(db, change, {"merge_exclude_columns": every_column}) == ROWS_A_DAY


OLDER_TWINS = f"select id, part, 1, 5, note, document, false from TARGET where {RECENT}"


@pytest.mark.parametrize(
    "change, config",
    [
        ("select", {"incremental_predicates": ["DBT_INTERNAL_DEST.day > 58"]}),
        (
            "drop index if exists p.transformer_unique_sifted_idx, p.transformer_unique_plain_idx;"
            f"create index on TARGET (id); insert into TARGET {OLDER_TWINS}",
            {},
        ),
        (
            "create table TARGET_child () inherits (TARGET);"
            f"insert into TARGET_child {OLDER_TWINS}",
            {},
        ),
        ("update TARGET set day = 60 where day < 20", {}),
        ("delete from TARGET where day >= 58 and id % 100 > 0", {}),
    ],
    ids=["predicates", "repeated key", "inheritance", "wide window", "narrow window"],
)
def test_a_batch_is_not_sifted_where_that_is_unsafe_or_slow(db, change, config):
    assert merge_both_ways(db, change, config) is None
