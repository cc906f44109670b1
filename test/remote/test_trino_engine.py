"""Projects that run on Trino and Iceberg."""

import os
from decimal import Decimal

import null_keys
import open_ends
import pytest
from projects import KEEPER, Project, model
from servers import fails

from examples import EXAMPLES, read_project


@pytest.fixture
def project(lake):
    made = Project(lake, "lake", threads=4)
    yield made
    made.drop_schemas()


def test_the_shop_example_merges_a_repeated_export(project):
    db, schema = project.db, project.schema
    exported = "timestamp '2026-01-01 00:00:00'"
    project.remote("create schema @_raw")
    project.remote(f"""create table @_raw.stores (id, name, state, exported_at) as
        values (1, 'Mall', 'NY', {exported})""")
    project.remote(f"""create table @_raw.products (id, name, category, price_cents, exported_at) as
        values (1, 'Kite', 'toys', 250, {exported})""")
    project.remote(f"""create table @_raw.orders
        (id, store_id, product_id, quantity, paid_by, exported_at) as
        values (1, 1, 1, 2, 'card', {exported}), (2, 1, 1, 4, 'cash', {exported})""")
    files = read_project(EXAMPLES / "shop")
    db.load("p", files)
    db.call("configure", "p", sources={"exports": {"schema": f"{schema}_raw"}})
    project.succeed(files)

    project.remote(f"""insert into @_raw.orders
        select * from @_raw.orders union all values (3, 1, 1, 8, 'card', {exported})""")
    project.remote("insert into @_raw.products values (1, 'Kite', 'toys', 500, date '2026-01-02')")
    project.succeed(files, exclude="stg_stores tax_rates store_sales")

    assert db.query(f"select * from lake_{schema}_marts.payments order by 1") == [
        (1, "card", Decimal("10.4")),
        (2, "cash", Decimal("20.8")),
        (3, "card", Decimal("41.6")),
    ]
    assert project.rows("price_history", "price, dbt_valid_to is null") == [(2.5, False), (5, True)]
    ((definition,),) = project.remote("show create table @_marts.payments")
    assert "format = 'PARQUET'" in definition and "partitioning = ARRAY['paid_by']" in definition
    assert db.one("select count(*) from pg_namespace where nspname like 'engine%'") == 0


def first_value(query, column=0):
    return f"{{{{ run_query({query})[0][{column}] }}}}"


def test_templates_see_trino(project):
    profile = """p: {target: default, outputs: {default: {type: trino, database: memory,
        session_properties: {query_max_run_time: "{{ 2 + 3 }}m"}}}}"""
    project.db.load("p", {"dbt_project.yml": "name: p\nprofile: p", "profiles.yml": profile})
    expressions = {
        "dbt.hash(\"'a'\")": "0cc175b9c0f1b6a831c399e269772661",
        "dbt.datediff(\"'2024-12-31'\", \"'2025-01-01'\", 'year')": "1",
        "dbt.dateadd('month', 1, dbt.date(2024, 1, 31))": "2024-02-29",
        "dbt.last_day(dbt.date(2024, 1, 2), 'quarter')": "2024-03-31",
        "dbt.right(\"'abc'\", 2)": "bc",
        "dbt.split_part(\"'a-b-c'\", \"'-'\", -1)": "c",
        "dbt.safe_cast(\"'x'\", dbt.type_numeric())": "None",
        "dbt.listagg('n', \"'+'\", 'order by n desc', 2)": "3+2",
    }
    select = " ~ ', ' ~ ".join(expressions)
    query = f"'select ' ~ {select} ~ ' from (values 1, 2, 3) t (n)'"
    spine = "dbt.date_spine('day', \"'2024-02-27'\", \"'2024-03-02'\")"

    assert project.render("{{ target.type }} {{ target.database }}") == "trino memory"
    assert project.render(first_value("\"show session like 'query_max_run_time'\"", 1)) == "5m"
    assert project.render("{{ run_query(" + query + ")[0] | join(' ') }}").split() == list(
        expressions.values()
    )
    assert project.render(first_value(f"'select count(*) from (' ~ {spine} ~ ')'")) == "4"


def test_views_ephemerals_seeds_tests_and_hooks(project):
    results = project.build({
        "seeds/Notes.csv": "Id,note,seen,amount\n"
        "1,\"it's; a \\\",2024-01-02T03:04:05,12345678901234567.89\n2,,,1\n",
        "models/inner_notes.sql": "{{ config(materialized='ephemeral') }}"
        "select * /* /* */ from {{ ref('Notes') }};",
        "models/shown.sql": "{{ config(persist_docs={'relation': true},"
        " pre_hook=\"set session query_max_run_time = '7m'; create view x as select ';' a\","
        " post_hook='drop view x') }}"
        "with n as (select * from {{ ref('inner_notes') }}) select * from n",
        "models/shown.yml": "models: [{name: shown, description: it's, columns: [{name: id,"
        " tests: [unique]}, {name: note, tests: [{not_null: {store_failures: true}}]}]}]",
        "models/after.sql": "select * from {{ ref('shown') }}",
        "models/stored.sql": "{{ config(materialized='materialized_view') }} select 1 a",
        "models/untranslated.sql": "select 1 as a,\n  2::number as b",
    })  # fmt: skip

    assert {name: row.status for name, row in results.items()} == {
        "Notes": "success",
        "shown": "success",
        "unique_shown_id": "pass",
        "not_null_shown_note": "fail",
        "after": "skipped",
        "stored": "error",
        "untranslated": "error",
    }
    assert project.rows("shown", "id, note, seen::text, amount::text") == [
        (1, "it's; a \\", "2024-01-02 03:04:05", "12345678901234567.89"),
        (2, None, None, "1.00"),
    ]
    assert [row[0]["id"] for row in project.db.call("failures", "p", "not_null_shown_note")] == [2]
    assert project.remote("select id from @_dbt_test__audit.not_null_shown_note") == [(2,)]
    assert "materialized views are not supported on trino" in results["stored"].message
    assert "line 2 of the compiled SQL: 2::number as b" in results["untranslated"].message
    assert project.relations() == "notes shown"


def test_a_node_has_a_session_in_the_profiles_zone(project):
    profile = "p: {outputs: {default: {type: trino, timezone: America/Los_Angeles}}}"
    query = "select cast(cast(from_unixtime(0) as date) as varchar) as day, current_timezone() as z"
    hooks = [
        "prepare addition from insert into {{ this }} values (?, 'a, b')",
        "execute addition using 'x'",
        "deallocate prepare addition",
    ]
    project.succeed({
        "dbt_project.yml": "name: p\nprofile: p",
        "profiles.yml": profile,
        "models/t.sql": model("table", query, post_hook=hooks),
    })  # fmt: skip
    assert project.rows("t") == [("1969-12-31", "America/Los_Angeles"), ("x", "a, b")]


def test_a_model_replaces_its_materialized_view(project):
    project.remote("create schema @")
    for name in "tv":
        project.remote(f"create materialized view @.{name} as select 1 as a, 1 as b")
    query = "select 2 as a, 2 as b"
    project.succeed({"models/t.sql": model("table", query), "models/v.sql": query})
    assert project.rows("t") == project.rows("v") == [(2, 2)]
    assert project.relations() == "t v"


def test_a_table_is_replaced_only_by_a_good_one(project):
    def models(value):
        query = f"select 1 / (n - {value}) as a, {value} as b from (values 0) t (n)"
        modes = ("rename", "replace", "drop", "skip")
        return {f"models/{m}.sql": model("table", query, on_table_exists=m) for m in modes}

    project.succeed(models(1))
    failed = project.build(models(0), selection="rename replace")
    assert ["Division by zero" in row.message for row in failed.values()] == [True, True]
    assert project.rows("rename") == project.rows("replace") == [(-1, 1)]

    project.succeed(models(-1))
    assert project.rows("rename") == project.rows("replace") == project.rows("drop") == [(1, -1)]
    assert project.rows("skip") == [(-1, 1)]
    assert project.relations() == "drop rename replace skip"


def test_incremental_strategies(project):
    def models(rows):
        query = f"select * from (values {rows}) t (id, v)"
        return {
            "models/appended.sql": model("incremental", query),
            "models/merged.sql": model(
                "incremental", query, unique_key="ID", incremental_strategy="merge"
            ),
            "models/swapped.sql": model(
                "incremental", query, unique_key="id", incremental_strategy="delete+insert"
            ),
        }

    project.succeed(models("(1, 'a'), (2, 'a')"))
    project.succeed(models("(2, 'b'), (3, 'b')"))
    merged = [(1, "a"), (2, "b"), (3, "b")]
    assert project.rows("merged") == project.rows("swapped") == merged
    assert len(project.rows("appended")) == 4

    results = project.build(models("(3, 'c'), (3, 'd')"), exclude="appended")
    assert "Key (id)=(3) is repeated" in results["merged"].message
    assert project.rows("merged") == merged
    assert project.rows("swapped") == [(1, "a"), (2, "b"), (3, "c"), (3, "d")]
    assert project.relations() == "appended merged swapped"


@pytest.mark.parametrize("key", [["a"], ["a", "b"]], ids=str)
def test_a_null_key_replaces_no_row(project, key):
    null_keys.check_incremental_models(project, key)


def test_a_snapshot_knows_a_row_without_a_key_by_its_values(project):
    null_keys.check_snapshot(project)


def test_a_snapshots_current_versions_follow_its_open_end(project):
    open_ends.check_snapshot(project)


def test_columns_are_added_dropped_and_widened(project):
    def models(columns):
        query = f"select {columns}"
        return {"models/m.sql": model("incremental", query, on_schema_change="sync_all_columns")}

    project.succeed(models("1 as id, 5 as price, 'x' as gone"))
    project.succeed(models("3000000000 as id, 5.75 as price, timestamp '2024-01-02 03:04' as seen"))

    assert project.rows("m", "id, price::text, seen::text") == [
        (1, "5.00", None),
        (3000000000, "5.75", "2024-01-02 03:04:00"),
    ]
    assert len(project.rows("m")[0]) == 3


def test_a_server_must_be_a_warehouse_that_the_role_may_use(lake):
    role = f"outsider_{os.getpid()}"
    lake.execute(
        "create foreign data wrapper other; create server files foreign data wrapper other"
    )
    with fails('cannot run a project on server "files"'):
        lake.call("configure", "p", server="files")
    with fails("permission denied for foreign server lake"):
        lake.execute(f"""create role {role};
            grant usage on schema transformer_catalog to {role};
            set local role {role};
            select transformer_configure('p', server => 'lake')""")


def test_a_projects_materialization_comments_and_reads_grants(project):
    project.succeed({**KEEPER, "models/kept.sql": model("keep", "select 1 as a")})
    assert project.remote("describe @.kept")[0][-1] == "it's"
    held = "{{ run_query(get_show_grant_sql(ref('kept'))).column_names }}"
    assert project.render(held) == "('grantee', 'privilege_type')"
