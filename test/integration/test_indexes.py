"""A table has one index for each entry of its indexes config, whoever made that index."""

import re
from pathlib import Path

import pytest

from builder import TABLE, incremental

ROWS = (
    """select 1 as a, 2 as "B", 'x'::varchar as c {% if is_incremental() %} limit 0 {% endif %}"""
)
KINDS = {
    "table": TABLE,
    "incremental": incremental("append"),
    "materialized view": "{{ config(materialized='materialized_view') }}",
}
PLAIN = [{"columns": ["A DESC", '"B"']}, {"columns": ["a"], "unique": True}]

# The server adds a cast to this one.
RESPELLED = [{"columns": ["lower(c)"], "type": "hash"}]
INDEXES = "from pg_index where indrelid = 'p.t'::regclass"


def model(kind, indexes, **config):
    return {
        "models/t.sql": f"{KINDS[kind]} {{{{ config(**{dict(config, indexes=indexes)}) }}}} {ROWS}"
    }


def oids(build):
    return build.rows(f"select indexrelid {INDEXES}")


def definitions(build):
    found = build.rows(f"select split_part(pg_get_indexdef(indexrelid), ' USING ', 2) {INDEXES}")
    return [definition for (definition,) in found]


def rename_as_dbt_would(db):
    """Its digest takes in the time."""
    for row in db.query(f"select indexrelid::regclass, md5(indexrelid::text) {INDEXES}"):
        db.execute(f'alter index {row.indexrelid} rename to "{row.md5}"')


@pytest.mark.parametrize("kind", KINDS)
def test_dbts_indexes_are_kept(db, build, kind):
    build(model(kind, PLAIN, on_configuration_change="fail"))
    rename_as_dbt_would(db)
    before = oids(build)
    build()
    assert len(before) == 2 and oids(build) == before


@pytest.mark.parametrize("kind", KINDS)
def test_one_that_is_not_recognized_is_replaced_once(db, build, kind):
    build(model(kind, RESPELLED))
    rename_as_dbt_would(db)
    build()
    replaced = oids(build)
    build()
    assert len(replaced) == 1 and oids(build) == replaced


@pytest.mark.parametrize("kind", KINDS)
def test_a_renamed_table_keeps_its_indexes_and_the_new_one_gets_its_own(db, build, kind):
    build(model(kind, PLAIN + RESPELLED + PLAIN))
    db.execute("alter table p.t rename to backup")
    build()
    made = oids(build)
    build()
    assert len(made) == 3 and oids(build) == made
    assert db.one("select count(*) from pg_index where indrelid = 'p.backup'::regclass") == 3


def test_an_edited_entry_replaces_its_index_and_spares_one_made_by_hand(db, build):
    build(model("incremental", [{"columns": ["a"]}]))
    db.execute("create index on p.t (c); create index on p.t (a, c) where a > 0")
    build(model("incremental", [{"columns": ["a", "c"]}, {"columns": ["c"]}]))
    assert definitions(build) == ["btree (a, c) WHERE (a > 0)", "btree (a, c)", "btree (c)"]


def test_the_manuals_way_back_to_dbt_leaves_only_the_configs_indexes(db, build):
    window = "{% if is_incremental() %} where n > (select max(n) from {{ this }}) {% endif %}"
    config = incremental(unique_key="id", indexes=[{"columns": ["label"]}])
    for _ in range(2):
        build({"models/t.sql": f"{config} select * from (select 1 id, 1 n, '' label) s {window}"})
    assert len(definitions(build)) == 3

    page = (Path(__file__).parents[2] / "docs" / "switching.md").read_text()
    for (statement,) in db.query(re.search(r"```sql\n([^`]*)\\gexec", page)[1]):
        db.execute(statement)
    assert definitions(build) == ["btree (label)"]
