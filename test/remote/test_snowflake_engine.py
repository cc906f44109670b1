"""Projects that run on the local Snowflake."""

import null_keys
import open_ends
import pytest
from projects import KEEPER, Project, model
from servers import fails


@pytest.fixture
def project(db, snowflake):
    return Project(db, "snow")


def sent(snowflake, project, text):
    """The statements that have the text, without the names of the database and the schema."""
    prefix = f'"ANALYTICS"."{project.schema.upper()}".'
    return [sql.replace(prefix, "") for sql in snowflake.statements if text in sql]


def test_templates_see_snowflake(project):
    project.db.load("p", {"models/Orders.sql": "select 1"})
    printed = project.render(
        "{{ target.type }} {{ ref('Orders') }} {{ ref('Orders').name }} {{ dbt.bool_or('x') }}"
        " {{ dbt.dateadd('day', 1, 'd') | trim }} {{ dbt.escape_single_quotes(\"it's\") }}"
    )
    assert printed == (
        f"snowflake ANALYTICS.{project.schema}.Orders Orders boolor_agg(x)"
        " dateadd(day, 1, d) it\\'s"
    )


def test_seeds_ephemerals_views_and_tests(project):
    results = project.build({
        "seeds/notes.csv": "Id,note\n1,it's a \\\n2,\n",
        "models/marked.sql": model(
            "ephemeral", "// it's; first\nselect *, 'a\\';' as mark from {{ ref('notes') }};"
        ),
        "models/shown.sql": "// with\nwith m as (select * from {{ ref('marked') }})"
        " select * from m",
        "models/shown.yml": "models: [{name: shown, columns: [{name: id, tests: [unique]},"
        " {name: note, tests: [not_null]}]}]",
    })  # fmt: skip

    assert {name: row.status for name, row in results.items()} == {
        "notes": "success",
        "shown": "success",
        "unique_shown_id": "pass",
        "not_null_shown_note": "fail",
    }
    assert project.rows("shown", "id, note, mark") == [(1, "it's a \\", "a';"), (2, None, "a';")]
    assert project.db.call("failures", "p", "not_null_shown_note")[0][0] == {
        "ID": 2,
        "NOTE": None,
        "MARK": "a';",
    }
    assert project.relations() == "NOTES SHOWN"


def test_the_projects_own_macros_make_its_relations(project):
    macros = """
        {% macro create_table_as(temporary, relation, sql) %}
            {{ dbt.snowflake__create_table_as(temporary, relation, sql ~ ', 7 as mark') }}
        {% endmacro %}
        {% macro create_view_as(relation, sql) %}
            {{ dbt.snowflake__create_view_as(relation, sql ~ ', 7 as mark') }}
        {% endmacro %}
        {% macro get_merge_update_columns(a, b, c) %}{{ return(['mark']) }}{% endmacro %}"""
    for number in 1, 2:
        query = f"select {number} as id"
        project.succeed({
            "macros/own.sql": macros,
            "models/t.sql": model("table", query),
            "models/v.sql": query,
            "models/i.sql": model("incremental", query, unique_key="id"),
            "models/n.sql": model("incremental", "select cast(null as int) as id", unique_key="id"),
        })  # fmt: skip
    assert project.rows("t") == project.rows("v") == [(2, 7)]
    assert project.rows("i") == [(1, 7), (2, 7)]
    assert project.relations() == "I N T V" and project.rows("n") == [(None, 7)]


def test_a_failed_build_leaves_the_table(project):
    project.succeed({"models/t.sql": model("table", "select 1 as a, 2 as b")})
    assert (
        project.build({"models/t.sql": model("table", "select 1 / 0 as a")})["t"].status == "error"
    )
    assert project.rows("t") == [(1, 2)]

    results = project.build({"models/t.sql": model("table", "select 3 as c, 4 as d")})
    assert results["t"].rows_affected == 1
    assert project.rows("t", "c, d") == [(3, 4)]


def test_tables_are_made_as_configured(project, snowflake):
    query = "select 1 as a"
    project.succeed({
        "models/plain.sql": model("table", query, cluster_by=["a"], automatic_clustering=True),
        "models/kept.sql": model("table", query, transient=False),
        "models/lake.sql": model("table", query, table_format="iceberg", external_volume="it's"),
        "models/hidden.sql": model("view", query, secure=True),
    })  # fmt: skip

    assert sorted(sql.partition(" AS ")[0] for sql in sent(snowflake, project, query)) == [
        "CREATE ICEBERG TABLE \"LAKE\" EXTERNAL_VOLUME = 'it''s' CATALOG = 'SNOWFLAKE'"
        f" BASE_LOCATION = '_dbt/{project.schema.upper()}/LAKE'",
        'CREATE OR REPLACE SECURE VIEW "HIDDEN"',
        'CREATE TABLE "KEPT"',
        'CREATE TRANSIENT TABLE "PLAIN"',
    ]
    assert sent(snowflake, project, "CLUSTER") == [
        'ALTER TABLE "PLAIN" CLUSTER BY (a)',
        'ALTER TABLE "PLAIN" RESUME RECLUSTER',
    ]
    assert [sql.split()[3] for sql in sent(snowflake, project, "AS q ORDER BY a")] == ['"PLAIN"']


def test_incremental_strategies(project):
    def models(rows, columns="id, v"):
        def incremental(**config):
            query = f"select * from (values {rows}) t ({columns})"
            return model("incremental", query, on_schema_change="append_new_columns", **config)

        return {
            "models/appended.sql": incremental(),
            "models/merged.sql": incremental(unique_key="id", merge_exclude_columns=["v"]),
            "models/flagged.sql": incremental(unique_key="id", delete_when="id = 2 and v = 'b'"),
            "models/swapped.sql": incremental(
                unique_key="id % 10", incremental_strategy="delete+insert"
            ),
        }

    project.succeed(models("(1, 'a'), (2, 'a')"))
    project.succeed(models("(2, 'b', 7), (11, 'b', 7)", "id, v, extra"))

    assert project.rows("appended") == [(1, "a", None), (2, "a", None), (2, "b", 7), (11, "b", 7)]
    assert project.rows("merged") == [(1, "a", None), (2, "a", 7), (11, "b", 7)]
    assert project.rows("flagged") == [(1, "a", None), (11, "b", 7)]
    assert project.rows("swapped") == [(2, "b", 7), (11, "b", 7)]
    assert project.relations() == "APPENDED FLAGGED MERGED SWAPPED"


@pytest.mark.parametrize("key", [["a"], ["a", "b"]], ids=str)
def test_a_null_key_replaces_no_row(project, key):
    null_keys.check_incremental_models(project, key)


def test_a_snapshot_knows_a_row_without_a_key_by_its_values(project):
    null_keys.check_snapshot(project)


def test_a_snapshots_current_versions_follow_its_open_end(project):
    open_ends.check_snapshot(project)


def test_contracts_grants_and_comments(project, snowflake):
    def files(role, a):
        return {
            "models/m.sql": model(
                "incremental",
                f"select 'x' as b, cast({a} as integer) as a",
                contract={"enforced": True},
                on_schema_change="fail",
                grants={"select": [role]},
                persist_docs={"columns": True},
            ),
            "models/m.yml": r"""models: [{name: m, columns: [
                {name: a, data_type: integer, constraints: [{type: not_null}], description: C:\n},
                {name: b, data_type: text, constraints: [{type: check, expression: 'false'}]}]}]""",
        }

    assert project.build(files("pg_monitor", "null"))["m"].status == "error"
    assert project.relations() == ""
    project.succeed(files("pg_monitor", 1))
    project.succeed(files("pg_signal_backend", 2))

    assert project.rows("m") == [(1, "x"), (2, "x")]
    assert snowflake.storage.query(
        "select grantee, col_description(%s::regclass, 1) from account.table_privileges"
        " where table_name = 'M'",
        f"{project.schema}.m",
    ) == [("PG_SIGNAL_BACKEND", r"C:\n")]


def test_a_projects_materialization_revokes_and_comments(project, snowflake):
    for role in "pg_monitor", "pg_signal_backend":
        kept = model("keep", "select 1 as a", grants={"select": [role]})
        project.succeed({**KEEPER, "models/kept.sql": kept})
    assert snowflake.storage.query(
        "select grantee, col_description(%s::regclass, 1) from account.table_privileges"
        " where table_name = 'KEPT'",
        f"{project.schema}.kept",
    ) == [("PG_SIGNAL_BACKEND", "it's")]


def test_a_grant_goes_with_its_config(project, snowflake):
    query = "select 1 as a"
    grantees = "select grantee from account.table_privileges where table_name = 'GRANTED'"
    project.succeed(
        {"models/granted.sql": model("incremental", query, grants={"select": ["pg_monitor"]})}
    )
    assert snowflake.storage.query(grantees) == [("PG_MONITOR",)]
    project.succeed({"models/granted.sql": model("incremental", query)})
    assert snowflake.storage.query(grantees) == []


def test_an_applications_table_is_not_replaced(project):
    project.remote("create schema @")
    project.remote("create table @.users as select 1 as id, 'x' as email")
    files = {"models/users.sql": model("table", "select 2 as id, 3 as n")}
    assert "adopt" in project.build(files)["users"].message
    assert project.remote("select id from @.users") == [(1,)]
    project.succeed(files, adopt=True)
    assert project.rows("users") == [(2, 3)]


def test_comments_reach_views_and_iceberg_tables(project, snowflake):
    query, docs = "select 1 as a, 2 as b", {"persist_docs": {"relation": True, "columns": True}}
    described = "description: All, columns: [{name: b, description: it's}]"
    files = {
        "models/v.sql": model("view", query, **docs),
        "models/i.sql": model("table", query, table_format="iceberg", **docs),
        "models/m.yml": f"models: [{{name: v, {described}}}, {{name: i, {described}}}]",
    }
    own_macro = """{% macro create_view_as(relation, sql) %}
        {{ dbt.snowflake__create_view_as(relation, sql) }}{% endmacro %}"""
    comments = "select obj_description(r), col_description(r, 2) from cast(%s as regclass) r"

    for more in {}, {"macros/own.sql": own_macro}:
        project.succeed(files | more)
        for name in "vi":
            assert snowflake.storage.query(comments, f"{project.schema}.{name}") == [
                ("All", "it's")
            ]
        project.remote("drop view @.v")


def test_insert_overwrite_replaces_all_rows_or_none(project):
    def models(query, **config):
        strategy = {"incremental_strategy": "insert_overwrite"}
        return {"models/m.sql": model("incremental", query, **strategy, **config)}

    project.succeed(models("select 1 as a, 2 as b"))
    project.succeed(models("select 4 as b, 3 as a"))
    assert project.build(models("select 1 / 0 as a, 5 as b"))["m"].status == "error"
    assert project.rows("m") == [(3, 4)]
    project.succeed(models("select 5 as a, 6 as b", overwrite_columns=["b"]))
    assert project.rows("m") == [(None, 6)]
    project.succeed(models("select 5 as a, 6 as b where false"))
    assert project.rows("m") == []


def test_a_column_is_widened_in_place_or_not_at_all(project, snowflake):
    def models(value, more=""):
        query = f"select 1 as id, {value} as price{more}"
        return {"models/m.sql": model("incremental", query, on_schema_change="append_new_columns")}

    project.succeed(models("1.5::number(3,1)"))
    project.succeed(models("1000.5::number(10,1)"))
    project.succeed(models("2.50::number(10,2)"))
    message = project.build(models("2.25::number(10,2)", ", 1 as extra"))["m"].message

    assert 'cannot widen column "PRICE" from NUMBER(10,1) to NUMBER(11,2)' in message
    assert project.remote("select * from @.m order by 2") == [(1, 1.5), (1, 2.5), (1, 1000.5)]
    assert sent(snowflake, project, "UPDATE") == []


def test_an_iceberg_table_gains_a_string_column(project):
    config = {"table_format": "iceberg", "on_schema_change": "append_new_columns"}
    for columns in "1 as a", "2 as a, 'x' as b":
        project.succeed({"models/m.sql": model("incremental", f"select {columns}", **config)})
    assert project.rows("m") == [(1, None), (2, "x")]


def test_a_table_whose_rows_a_policy_hides_is_not_empty(project, snowflake):
    project.remote("create schema @")
    project.remote("create table @.users as select 1 as id, 'x' as email")
    look = f'SELECT 1 FROM "ANALYTICS"."{project.schema.upper()}"."USERS" LIMIT 1'
    snowflake.canned[look] = {"rowType": [{"name": "1", "type": "fixed"}], "data": []}

    results = project.build({"models/users.sql": model("table", "select 2 as n")})
    assert "adopt" in results["users"].message and look in snowflake.statements


def test_dates_are_those_of_the_accounts_zone(project, snowflake):
    query = "select '2024-01-01 03:00 +00:00'::timestamp_tz::date::text as day, 1 as n"
    snowflake.timezone = "America/Los_Angeles"
    project.succeed({"models/t.sql": model("table", query), "models/v.sql": query})
    assert project.rows("t") == project.rows("v") == [("2023-12-31", 1)]

    project.db.execute("alter server snow options (timezone 'UTC')")
    assert project.rows("v") == [("2024-01-01", 1)]


def test_the_page_is_made_while_the_server_is_down(project, snowflake):
    project.succeed({
        "models/a.sql": "select 1 as found",
        "models/b.sql": "select * from {{ ref('a') }}",
        "models/m.yml": "models: [{name: b, columns: [{name: declared}]}]",
    })  # fmt: skip
    assert '"FOUND"' in project.db.call("artifact", "p", "index.html")[0][0]

    project.db.execute("alter server snow options (retries '0')")
    snowflake.faults["submit"] = [503] * 3
    page = project.db.call("artifact", "p", "index.html")[0][0]
    assert '"declared"' in page and '"FOUND"' not in page
    assert "only declared columns are shown" in project.db.notices[-1]
    assert len(snowflake.faults["submit"]) == 2
    with fails("HTTP status 503"):
        project.db.call("artifact", "p", "catalog.json")


@pytest.mark.parametrize(("hook", "tries"), [("pre_hook", 2), ("post_hook", 1)])
def test_a_node_is_tried_again_only_if_it_has_not_written(project, snowflake, hook, tries):
    query = "select 1 as a, 2 as b"
    project.succeed({"models/m.sql": model("incremental", query)})
    timeout = "select cast('statement timeout' as integer)"
    results = project.build(
        {"models/m.sql": model("incremental", query, retries=1, **{hook: timeout})}
    )

    assert results["m"].status == "error"
    assert len(sent(snowflake, project, timeout)) == tries
    assert len(project.rows("m")) == 3 - tries


def test_what_needs_a_rollback_is_refused(project):
    config = {"event_time": "a", "begin": "2024-01-01", "batch_size": "day"}
    query = model("incremental", "select 1 as a", incremental_strategy="microbatch", **config)
    message = project.build({"models/m.sql": query})["m"].message
    assert 'microbatch models are not supported on snowflake server "snow"' in message


def test_a_target_that_moves_forgets_what_it_built(project):
    project.succeed({"models/t.sql": model("table", "select 1 as a")})
    project.db.load("p", {})
    assert project.db.one("select unique_id from transformer_catalog.orphans") == "model.p.t"

    project.db.call("configure", "p", server="")
    assert project.db.query("select * from transformer_catalog.relation") == []
    assert project.render("{{ target.type }}") == "postgres"
