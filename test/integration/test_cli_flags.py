"""dbt's less common commands and flags, and the files that each command leaves."""

import http.client
import json
import pstats
import re
import shutil
from datetime import datetime

import pytest

from client import Client, write_files

FILES = {
    "seeds/prices.csv": "id,price\n1,10\n1,2.5\n",
    "models/items.sql": "select * from {{ ref('prices') }}",
    "models/total.sql": "select sum(price) as total from {{ ref('items') }}",
    "models/schema.yml": """models: [{name: items, columns: [{name: id,
        data_tests: [not_null, {unique: {config: {severity: warn}}}]}]}]""",
}


@pytest.fixture
def cli(db, tmp_path):
    client = Client(tmp_path, db.name)
    client.write(FILES)
    return client


def results(cli, field="status"):
    rows = cli.artifact("run_results.json")["results"]
    return {row["unique_id"].split(".")[2]: row[field] for row in rows}


def compiled_nodes(cli):
    nodes = cli.artifact("manifest.json")["nodes"].values()
    return {node["name"] for node in nodes if node.get("compiled_code")}


def test_resource_types_narrow_a_run_which_then_deploys_nothing(db, cli):
    cli.run("build", "--resource-type", "seed")
    assert set(results(cli)) == {"prices"}
    cli.write({"models/more.sql": "select 1"})
    cli.run("build", DBT_EXCLUDE_RESOURCE_TYPES="test seed")
    assert set(results(cli)) == {"items", "total", "more"}
    assert db.one("select version from transformer_catalog.projects") == 1


def test_store_failures_also_runs_a_test_that_could_be_reused(db, cli):
    cli.run("build")
    cli.run("test", "--store-failures")
    assert db.one("select count(*) from shop_dbt_test__audit.unique_items_id") == 1
    assert db.one("select count(*) from shop_dbt_test__audit.not_null_items_id") == 0


def test_warnings_become_errors_by_flag_or_project(cli):
    cli.run("build", "--warn-error", code=1)
    assert results(cli)["unique_items_id"] == "fail"
    cli.run("retry")
    assert results(cli)["unique_items_id"] == "warn"
    cli.run("build", "--warn-error-options", "{error: all, warn: [LogTestResult]}")
    assert "does not match" in cli.run("--warn-error", "ls", "-s", "nothing", code=2)
    cli.write({"dbt_project.yml": "name: shop\nflags: {warn_error: true}"})
    cli.run("test", code=1)
    cli.run("test", DBT_WARN_ERROR="false")


def test_the_manifest_has_what_only_compiling_gives(cli, tmp_path):
    cli.run("parse")
    state = cli.artifact("manifest.json")
    state["nodes"]["model.shop.items"]["schema"] = "elsewhere"
    cli.write({
        "state/manifest.json": json.dumps(state),
        "models/total.yml": """models: [{name: total, constraints:
            [{type: foreign_key, columns: [total], to: "ref('items')", to_columns: [id]}]}]""",
        "models/hidden.sql": "{{ config(materialized='ephemeral') }}select 1",
        "models/reader.sql": "select * from {{ ref('hidden') }}",
        "functions/one.sql": "select 1",
        "functions/other.sql": "select {{ 1 + 1 }}",
        "functions/one.yml": """functions: [{name: one, returns: {data_type: int},
            overloads: [{defined_in: other, arguments: [{name: n, data_type: int}]}]}]""",
    })  # fmt: skip
    cli.run("compile", "-s", "total one reader", "--defer", "--state", "state")
    manifest = cli.artifact("manifest.json")
    (key,) = manifest["nodes"]["model.shop.total"]["constraints"]
    assert key["to"].endswith('."elsewhere"."items"')
    assert manifest["nodes"]["model.shop.reader"]["extra_ctes"] == [
        {"id": "model.shop.hidden", "sql": " __dbt__cte__hidden as (\nselect 1\n)"}
    ]
    assert manifest["nodes"]["seed.shop.prices"]["root_path"] == str(tmp_path / "project")
    function = manifest["functions"]["function.shop.one"]
    assert function["compiled_code"] == "select 1"
    assert function["overloads"][0]["compiled_body"] == "select 2"

    cli.run("compile", "-s", "total items", "--defer", "--state", "state")
    (key,) = cli.artifact("manifest.json")["nodes"]["model.shop.total"]["constraints"]
    assert key["to"].endswith('."shop"."items"')


def test_a_snapshots_sql_replaces_the_file_that_an_older_dbt_left(cli, tmp_path):
    cli.write({
        "snapshots/past.sql": """{% snapshot past %} select 1 as id
            {{ config(unique_key='id', strategy='check', check_cols='all') }} {% endsnapshot %}""",
        "target/compiled/shop/snapshots/past.sql": "old",
    })  # fmt: skip
    cli.run("compile", "-s", "past")
    saved = tmp_path / "project/target/compiled/shop/snapshots/past.sql/past.sql"
    assert "select 1 as id" in saved.read_text()


def test_a_unit_tests_sql_is_saved(cli, tmp_path):
    cli.write({"models/unit.yml": """unit_tests: [{name: sums, model: total, expect: {rows: []},
        given: [{input: "ref('items')", format: sql, rows: select 7 as price}]}]"""})  # fmt: skip
    assert "unit.yml/models/sums.sql" in cli.run("test", "-s", "test_type:unit", code=1)
    saved = tmp_path / "project/target/compiled/shop/models/unit.yml/models/sums.sql"
    assert "select 7 as price" in saved.read_text()


def test_a_seed_is_shown_from_its_file(db, cli):
    shown = json.loads(cli.run("show", "-s", "prices", "-o", "json", "--limit", "1"))
    assert shown == {"node": "prices", "show": [{"id": 1, "price": 10}]}
    assert db.one("select to_regclass('shop.prices')") is None
    assert "2.5" in cli.run("seed", "--show")
    assert "Previewing" not in cli.run("show", "-s", "prices", "--quiet")


def test_show_runs_the_header_and_introspection_can_be_off(cli):
    cli.write({
        "models/zone.sql": """{{ config(sql_header="set timezone = 'Asia/Tokyo';") }}
            select current_setting('timezone') as zone""",
    })  # fmt: skip
    assert "Asia/Tokyo" in cli.run("show", "-s", "zone")
    asking = ("compile", "--inline", "{{ run_query('select 7')[0][0] }}")
    assert cli.run(*asking) == "7\n"
    assert "introspection is off" in cli.run(*asking, "--no-introspect", code=2)


def test_the_manifest_has_the_code_that_this_command_compiled(cli):
    cli.run("build", DBT_ENV_CUSTOM_ENV_JOB="nightly")
    assert cli.artifact("run_results.json")["metadata"]["env"] == {"JOB": "nightly"}
    assert results(cli, "thread_id")["total"].startswith("Thread-")
    assert results(cli, "adapter_response")["not_null_items_id"]["code"] == "SELECT"
    cli.run("parse")
    assert compiled_nodes(cli) == set()

    cli.write({"models/total.sql": "select 42 as total"})
    cli.run("compile", "-s", "total")
    assert compiled_nodes(cli) == {"total"}
    assert results(cli, "compiled_code") == {"total": "select 42 as total"}
    ids = {
        cli.artifact(f"{name}.json")["metadata"]["invocation_id"]
        for name in ("manifest", "run_results")
    }
    assert len(ids) == 1


def test_docs_describe_the_selection(cli):
    cli.run("build")
    cli.run("docs", "generate", "-s", "total", "--static")
    assert set(cli.artifact("catalog.json")["nodes"]) == {"model.shop.total"}
    assert compiled_nodes(cli) == {"total"}
    assert (cli.folder / "target/static_index.html").exists()
    cli.write({"dbt_project.yml": "name: shop\nasset-paths: [art, absent]", "art/a/b.txt": "b"})
    cli.run("docs", "generate", "--empty-catalog", "--no-compile")
    assert cli.artifact("catalog.json")["nodes"] == {}
    assert compiled_nodes(cli) == {"total"}
    assert (cli.folder / "target/art/a/b.txt").read_text() == "b"


def test_docs_are_served_to_this_machine_alone(cli):
    assert "docs generate" in cli.run("docs", "serve", code=2)
    cli.write({"target/index.html": "page", "target/run_results.json": "{}"})
    assert "not a loopback address" in cli.run("docs", "serve", "--host", "0.0.0.0", code=2)
    server = cli.start("docs", "serve", "--port", "0", "--no-browser")
    try:
        port = int(server.stdout.readline().split(":")[2].split("/")[0])
        for path, headers, expected in [
            ("/?node=a", {}, (200, b"page")),
            ("/run_results.json", {}, (404, b"")),
            ("/../dbt_project.yml", {}, (404, b"")),
            ("/", {"Host": "localhost.example.invalid"}, (403, b"")),
        ]:
            connection = http.client.HTTPConnection("127.0.0.1", port)
            connection.request("GET", path, headers=headers)
            reply = connection.getresponse()
            assert (reply.status, reply.read()) == expected
    finally:
        server.terminate()
        server.communicate()


def test_an_operation_has_a_result_and_can_be_retried(db, cli):
    body = "{% do run_query('insert into t values (%d)' % n) %}"
    cli.write({"macros/m.sql": "{% macro add(n) %}" + body + "{% endmacro %}"})
    cli.run("run-operation", "add", "--args", "{n: 3}", code=1)
    assert cli.artifact("run_results.json")["results"][0]["unique_id"] == "macro.shop.add"
    assert results(cli) == {"add": "error"}
    db.execute("create table t (n int)")
    cli.run("retry")
    assert results(cli) == {"add": "success"}
    cli.run("run-operation", "--sql", "update t set n = n + {{ 1 + 1 }}")
    assert db.one("table t") == 5


def test_results_are_read_from_the_states_folder(cli):
    cli.write({"models/total.sql": "select missing"})
    cli.run("build", code=1)
    shutil.copytree(cli.folder / "target", cli.folder / "saved")
    cli.write(FILES)
    cli.run("build")
    assert cli.run("ls", "-s", "result:error", "--state", "saved") == "shop.total\n"
    assert "sources.json" in cli.run(
        "ls", "-s", "source_status:fresher", "--state", "saved", code=2
    )
    cli.run("retry", "--state", "saved")
    assert results(cli) == {"total": "success"}


def test_a_retry_reads_the_state_again(db, cli):
    cli.run("build")
    shutil.copytree(cli.folder / "target", cli.folder / "saved")
    cli.write({"models/total.sql": "select * from public.late"})
    cli.run("run", "-s", "state:modified", "--defer", "--state", "saved", code=1)
    db.execute("create table late (n int)")
    cli.run("retry")
    assert results(cli) == {"total": "success"}


def test_a_retry_repeats_the_run_of_its_own_target_path(db, cli):
    cli.write({"models/a.sql": "select * from public.late", "models/b.sql": "select missing"})
    cli.run("run", "-s", "a", "--target-path", "first", code=1)
    cli.run("run", "-s", "b", "--target-path", "second", code=1)
    db.execute("create table late (n int)")
    assert "success model a" in cli.run("retry", "--target-path", "first")
    assert "has no run_results.json" in cli.run("retry", "--target-path", "third", code=2)


def test_a_run_that_the_history_lacks_is_retried_from_its_file(db, cli):
    statuses = {"seed.shop.prices": "error", "model.shop.items": "skipped"}
    rows = [{"unique_id": node, "status": status} for node, status in statuses.items()]
    rows.append({"unique_id": "model.shop.total", "status": "success"})
    flags = {"which": "build", "vars": {"table": "late"}, "threads": 1, "exclude": []}
    saved = {"metadata": {"invocation_id": "elsewhere"}, "args": flags, "results": rows}
    cli.write({
        "saved/run_results.json": json.dumps(saved),
        "models/items.sql": "select p.* from {{ ref('prices') }} p, public.{{ var('table') }}",
    })  # fmt: skip
    cli.run("retry", "--state", "saved", code=1)
    assert results(cli) == {"prices": "success", "items": "error"}
    db.execute("create table late (n int)")
    cli.run("test", "--vars", "table: late", "--target-path", "between", code=1)
    cli.run("retry")
    assert results(cli) == {"items": "success"}
    assert "on target" in cli.run("retry", "--target", "other", code=2)

    rows[1]["batch_results"] = {"failed": [["2020-01-01", "2020-01-02"]]}
    cli.write({"saved/run_results.json": json.dumps(saved)})
    assert "--event-time-start" in cli.run("retry", "--state", "saved", code=2)


def test_a_hook_that_does_not_compile_is_a_command_that_could_not_run(cli):
    cli.write({"dbt_project.yml": "name: shop\non-run-start: '{{ 1 / 0 if execute }}'"})
    assert "division by zero" in cli.run("seed", code=2)
    cli.write({"dbt_project.yml": "name: shop\non-run-start: 'select 1 / 0'"})
    cli.run("seed", code=1)


def test_the_flags_for_tools_have_their_effect(cli):
    cli.write({
        "models/inner.sql": "{{ config(materialized='ephemeral') }} select 1",
        "seeds/large.csv": "text\n" + "x" * 2**20,
    })  # fmt: skip
    query = "select * from {{ ref('inner') }}"
    bare = cli.run("compile", "--inline", query, "--no-inject-ephemeral-ctes")
    assert bare == "select * from __dbt__cte__inner\n"
    assert "{{ 1 }} {%" in cli.run("show", "--inline-direct", "select '{{ 1 }} {%'")
    for flags, kind in [((), "path"), (("--maximum-seed-size-mib", "2"), "sha256")]:
        cli.run("parse", *flags)
        assert cli.artifact("manifest.json")["nodes"]["seed.shop.large"]["checksum"]["name"] == kind
    cli.run("seed", "-s", "prices", "-r", "times", "--no-upload-to-artifacts-ingest-api")
    timed = pstats.Stats(str(cli.folder / "times")).get_stats_profile().func_profiles
    assert {"seed", "transformer_seed", "seed.shop.prices"} <= set(timed)
    assert "doc.dbt.__overview__" in cli.artifact("manifest.json")["docs"]
    assert cli.artifact("semantic_manifest.json")["metrics"] == []


def test_the_reader_of_a_selected_ephemeral_that_does_not_compile_is_skipped(db, cli):
    broken = "{{ config(materialized='ephemeral') }} select {{ 1 / 0 if execute }}"
    cli.write({"models/items.sql": broken})
    cli.write({"models/last.sql": "select * from {{ ref('total') }}"})
    assert '"SkippingDetails"' in cli.run("run", "--log-format", "json", code=1)
    assert results(cli) == {"total": "skipped", "last": "skipped"}
    assert (
        db.one("select string_agg(distinct status, '') from transformer_catalog.node_history")
        == "skipped"
    )
    assert db.one("select (status, errored)::text from transformer_catalog.runs") == "(error,1)"
    assert "model.shop.items: division by zero" in results(cli, "message")["total"]
    cli.run("run", "-s", "total", code=1)
    assert results(cli) == {"total": "error"}


def test_a_materialization_must_return_its_relations(db, cli):
    def materialization(end):
        body = "{% call statement('main') %}create view {{ this }} as select 1{% endcall %}" + end
        return "{% materialization own, default %}" + body + "{% endmaterialization %}"

    cli.write({"models/a.sql": "{{ config(materialized='own') }} select 1"})
    for end in ["", "{{ return({'relations': this}) }}", "{{ return({'relations': ['a']}) }}"]:
        cli.write({"macros/m.sql": materialization(end)})
        assert "did not return a list of relations" in cli.run("run", "-s", "a", code=1)
    assert db.one("select to_regclass('shop.a')") is None


def test_a_projects_own_catalog_macro_makes_the_catalog(cli):
    def override(body):
        head = "{% macro postgres__get_catalog_relations(information_schema, relations) %}"
        cli.write({"macros/m.sql": head + body + "{% endmacro %}"})

    override("""{{ return(run_query("select 'SHOP' table_schema, 'total' table_name,
        'VIEW' table_type, 'n' column_name, 1 column_index, 'int' column_type,
        'Size' \\"stats:size:label\\", 8.0 \\"stats:size:value\\",
        null \\"stats:size:description\\", true \\"stats:size:include\\"")) }}""")
    for flag in ("--compile", "--no-compile"):
        cli.run("docs", "generate", flag)
        ((node, entry),) = cli.artifact("catalog.json")["nodes"].items()
        assert (node, list(entry["columns"])) == ("model.shop.total", ["n"])
        assert {k: v["value"] for k, v in entry["stats"].items()} == {"size": 8, "has_stats": True}
    override("{{ exceptions.raise_compiler_error('no catalog today') }}")
    cli.run("docs", "generate", code=1)
    assert "no catalog today" in cli.artifact("catalog.json")["errors"][0]


def test_templates_see_the_profiles_host_unless_it_is_a_secret(cli):
    host = cli.env["PGHOST"]
    for name, seen in [("PGHOST", host), ("DBT_ENV_SECRET_HOST", "localhost")]:
        target = {"type": "postgres", "schema": "s", "host": f"{{{{ env_var('{name}') }}}}"}
        cli.write({"profiles.yml": json.dumps({"shop": {"outputs": {"default": target}}})})
        assert cli.run("compile", "--inline", "{{ target.host }}", **{name: host}) == seen + "\n"


def test_templates_see_the_profiles_connection_keys_or_dbts_defaults(cli):
    target = {"type": "postgres", "schema": "s", "search_path": "public", "retries": 3}
    cli.write({"profiles.yml": json.dumps({"shop": {"outputs": {"default": target}}})})
    keys = "target.search_path, target.retries, target.role, target.connect_timeout"
    assert cli.run("compile", "--inline", f"{{{{ {keys} }}}}") == "('public', 3, None, 10)\n"


def test_templates_see_the_profiles_user_beside_its_role(db, cli):
    user = db.one("select session_user::text")
    target = {"type": "postgres", "schema": "s", "user": user, "role": "pg_database_owner"}
    target["sslkey"] = "client.key"
    cli.write({"profiles.yml": json.dumps({"shop": {"outputs": {"default": target}}})})
    keys = "target.user, target.sslkey, target.sslcert"
    assert cli.run("compile", "--inline", f"{{{{ {keys} }}}}") == f"{(user, 'client.key', None)}\n"


def test_colours_can_be_forced_and_a_state_in_the_target_path_warns(cli):
    assert "\033[" in cli.run("seed", "--use-colors")
    assert "is also the target path" in cli.start("ls", "--state", "./target").communicate()[1]


def test_a_date_without_quotes_is_a_date_also_in_a_retry(db, cli):
    given = "{day: 2024-02-03, text: '2024-02-03', deep: {1: [x, 2024-02-03T04:05:06]}}"
    values = "{{ var('day').year }} {{ var('text')[:7] }} {{ var('deep')[1][1].hour }}"
    cli.write({"models/a.sql": f"select '{values}' as seen from public.late"})
    cli.run("run", "-s", "a", "--vars", given, code=1)
    assert set(cli.artifact("run_results.json")["args"]["vars"]) == {"day", "text", "deep"}
    db.execute("create table late as select 1")
    cli.run("retry")
    assert db.one("table shop.a") == "2024 2024-02 4"


def test_the_results_of_show_have_its_limit_and_query(cli):
    cli.run("show", "--inline", "select {{ 1 + 1 }}")
    assert cli.artifact("run_results.json")["args"]["limit"] == 5
    assert "select 2" in results(cli, "compiled_code")["inline_query"]


def test_flags_may_stand_in_the_profiles_file_but_not_in_both(cli):
    profile = "shop: {outputs: {default: {type: postgres, schema: s}}}"
    cli.write({"profiles.yml": profile + "\nconfig: {warn_error: Yes, write_json: no}"})
    assert "ProjectFlagsMovedDeprecation" in cli.run("ls", code=2)
    policy = "{error: all, silence: [ProjectFlagsMovedDeprecation]}"
    cli.write(
        {"profiles.yml": profile + f"\nconfig: {{warn_error_options: {policy}, write_json: no}}"}
    )
    assert "does not match" in cli.run("ls", "-s", "nothing", code=2)
    cli.run("ls", "-s", "nothing", "--no-warn-error")
    assert not (cli.folder / "target/manifest.json").exists()
    cli.write({"dbt_project.yml": "name: shop\nprofile: shop\nflags: {fail_fast: true}"})
    assert "both here and in" in cli.run("ls", code=2)


def test_an_old_freshness_macro_fails_only_if_warnings_are_errors(cli):
    cli.write({
        "models/sources.yml": """sources: [{name: s, tables: [{name: t, config: {
            loaded_at_field: at, freshness: {warn_after: {count: 1, period: day}}}}]}]""",
        "macros/m.sql": """{% macro collect_freshness(source, field, filter) %}
            {{ return(run_query('select now() a, now() b')) }}{% endmacro %}""",
    })  # fmt: skip
    cli.run("source", "freshness")
    assert "returns only a table" in cli.run("source", "freshness", "--warn-error", code=1)


def test_a_packages_test_parses_within_it_and_is_attached_to_its_model(cli):
    cli.write({
        "dbt_packages/p/dbt_project.yml": "{name: p, models: {+schema: p}}",
        "dbt_packages/p/models/total.sql": "select 1 as total",
        "dbt_packages/p/models/s.yml": "models: [{name: total, data_tests: [quiet]}]",
        "dbt_packages/p/macros/m.sql": """{% macro default__quiet() %}select limit 0{% endmacro %}
            {% test quiet(model) %}{{ adapter.dispatch('quiet')() }}{% endtest %}""",
        "models/more.yml": "models: [{name: total, data_tests: [p.quiet]}]",
    })  # fmt: skip
    cli.run("parse")
    nodes = cli.artifact("manifest.json")["nodes"].values()
    attached = {
        node["package_name"]: node["attached_node"] for node in nodes if "quiet" in node["name"]
    }
    assert attached == {"p": "model.p.total", "shop": "model.shop.total"}


def test_clean_removes_only_what_is_safe(cli, tmp_path):
    cli.write({"target/a": "", "out/b": "", "../beside/c": ""})
    cli.run("clean")
    assert not (cli.folder / "target").exists()
    for path, cause in [("models", "model-paths"), (".", "the project"), ("../beside", "outside")]:
        cli.write({"dbt_project.yml": f"name: shop\nclean-targets: [out, {path}]"})
        assert cause in cli.run("clean", code=2)
        assert (cli.folder / "out").exists()
    cli.run("clean", "--no-clean-project-files-only")
    assert not (tmp_path / "beside").exists()


def test_the_log_file_has_the_statements_and_flags_steer_what_is_printed(cli):
    cli.write(
        {"macros/m.sql": "{% macro say() %}{{ print('p') }}{{ log('l', true) }}{% endmacro %}"}
    )
    assert cli.run("run-operation", "say", "--quiet") == "p\n"
    assert cli.run("run-operation", "say", "--no-print") == "l\n"
    cli.run("build", "--log-path", "elsewhere")
    assert "sum(price)" in (cli.folder / "elsewhere/dbt.log").read_text()

    cli.write({"dbt_project.yml": "name: shop\nflags: {log_format: json}"})
    cli.run("parse", "--log-file-max-bytes", "1")
    assert (
        json.loads((cli.folder / "logs/dbt.log").read_text())["info"]["name"] == "MainReportVersion"
    )
    assert (cli.folder / "logs/dbt.log.1").exists()


def test_debug_can_try_only_the_connection(cli):
    cli.write({"models/broken.sql": "{{ ref('nothing') }}"})
    cli.run("debug", code=1)
    assert "PostgreSQL" in cli.run("debug", "--connection")


def test_a_package_is_added_to_the_list(cli):
    cli.write({"one/dbt_project.yml": "name: one", "two/dbt_project.yml": "name: two"})
    for name in ("one", "two", "one"):
        cli.run("deps", "--add-package", name, "--source", "local")
    assert (
        cli.folder / "packages.yml"
    ).read_text() == "packages:\n  - local: two\n  - local: one\n"
    assert (cli.folder / "dbt_packages/two").exists()


def test_the_query_comment_reaches_each_statement(db, cli):
    comment = "for {{ node.name if node else connection_name }}"
    cli.write({
        "dbt_project.yml": f"name: shop\nquery-comment: '{comment}'",
        "models/seen.sql": """{{ config(materialized='table') }} select current_query() as own,
            (select query from pg_stat_activity where pid = pg_backend_pid()) as shown""",
    })  # fmt: skip
    cli.run("run", "-s", "seen")
    assert db.one("select own from shop.seen").startswith("/* for seen */\nselect")
    assert db.one("select shown from shop.seen").startswith("model.shop.seen\n/* for seen */")
    assert "/* for master */" in cli.run("show", "--inline", "select current_query()")

    cli.write({"dbt_project.yml": "name: shop\nquery-comment: {append: true}"})
    cli.run("run", "-s", "seen")
    assert db.one("select own from shop.seen").endswith('"node_id": "model.shop.seen"} */')
    cli.write({"dbt_project.yml": "name: shop\nquery-comment: a */ drop"})
    assert "cannot contain" in cli.run("run", code=2)


def test_debug_and_clean_stop_at_a_deprecation_only_if_asked(cli):
    cli.write({"dbt_project.yml": "name: shop\ndata-paths: [seeds]\nclean-targets: [dbt_modules]"})
    cli.write({"dbt_modules/old.sql": ""})
    assert "data-paths" in cli.run("debug", "--warn-error", code=2)
    assert "dbt_modules" in cli.run(
        "clean", "--warn-error-options", "{error: [Deprecations]}", code=2
    )
    assert (cli.folder / "dbt_modules").exists()
    cli.run("clean", "--warn-error-options", "{error: all, warn: [Deprecations]}")
    assert not (cli.folder / "dbt_modules").exists()


def test_an_operation_fails_like_its_macro_if_the_role_is_turned_away(db, cli, new_role):
    stranger = new_role("stranger")
    db.execute(f"revoke usage on schema transformer_catalog from {stranger}")
    for role in "no_such_role", stranger:
        cli.run("run-operation", "--sql", "select 1", code=1, PGUSER=role)
        cli.run("run", code=2, PGUSER=role)


def test_catalogs_are_refused_for_postgresql(cli):
    cli.write({"catalogs.yml": "catalogs: []"})
    cli.run("parse")
    for text, line, cause in [
        ("catalogs:\n  - name: lake", 2, "no catalog integrations"),
        ("catalogs: lake", 1, "must be a list"),
    ]:
        cli.write({"catalogs.yml": text})
        error = cli.run("parse", code=2)
        assert cause in error and f"catalogs.yml, line {line}" in error
    cli.write({"catalogs.yml": "# None yet."})
    assert "cannot be empty" in cli.run("parse", code=2)


def test_freshness_that_cannot_be_checked_is_a_warning_at_load(cli):
    cli.write(
        {
            "models/sources.yml": """sources: [{name: s, config: {
        freshness: {warn_after: {count: 1, period: day}}}, tables: [{name: blind},
        {name: seen, config: {loaded_at_field: at}},
        {name: off_duty, config: {freshness: null}}]}]"""
        }
    )
    errors = cli.start("parse", "--warn-error").communicate()
    assert "".join(errors).count("cannot be checked") == 1 and '"s.blind"' in "".join(errors)


def test_doc_blocks_are_those_printed_unchanged(cli):
    cli.write({
        "models/d.md": "{% docs a %}A{% enddocs %}{% docs b %}B{% enddocs %}",
        "models/more.yml": """models: [{name: total,
            description: "{{ doc('a') }}{{ doc('b').lower() }}{{ doc('b') | lower }}"}]""",
    })  # fmt: skip
    cli.run("parse")
    total = cli.artifact("manifest.json")["nodes"]["model.shop.total"]
    assert (total["description"], total["doc_blocks"]) == ("Abb", ["doc.shop.a"])


def test_a_profile_can_hold_behaviour_flags(cli):
    profile = "shop: {outputs: {default: {type: postgres, schema: s}}}"
    cli.write({"profiles.yml": profile, "models/two words.sql": "select 1 as id"})
    assert "has a space" in cli.run("run", "-s", "two*", code=2)
    cli.write({"profiles.yml": profile + "\nconfig: {require_resource_names_without_spaces: no}"})
    cli.run("run", "-s", "two*")
    assert results(cli) == {"two words": "success"}


def test_a_direct_query_runs_although_the_project_is_broken(cli):
    cli.write({"models/broken.sql": "{{ ref('nothing') }}"})
    query = "select '{{ a }}' as text, timestamp '2024-02-29 12:00' as at"
    shown = json.loads(cli.run("show", "--inline-direct", query, "--output", "json"))
    assert shown == {"show": [{"text": "{{ a }}", "at": "2024-02-29T12:00:00"}]}
    assert not (cli.folder / "target").exists()


def test_a_retry_does_not_pass_over_a_failed_node_that_is_gone(cli):
    cli.write({"models/broken.sql": "select missing"})
    cli.run("run", "-s", "broken", code=1)
    (cli.folder / "models/broken.sql").rename(cli.folder / "models/renamed.sql")
    assert '"model.shop.broken", which the project no longer has' in cli.run("retry", code=2)


def test_selected_resources_has_ephemeral_models(cli):
    cli.write({
        "models/inner.sql": "{{ config(materialized='ephemeral') }} select 1 as id",
        "models/outer.sql": "select '{{ selected_resources | sort | join(' ') }}' as ids"
        " from {{ ref('inner') }}",
    })  # fmt: skip
    for command in "run", "compile":
        cli.run(command, "-s", "+outer")
        assert "'model.shop.inner model.shop.outer'" in results(cli, "compiled_code")["outer"]


def test_a_time_in_config_is_written_as_by_dbt_and_is_no_change(cli):
    cli.write(
        {"models/at.yml": "models: [{name: total, config: {meta: {at: 2024-02-29 12:00:00}}}]"}
    )
    meta = {"at": "2024-02-29T12:00:00"}
    assert json.loads(cli.run("ls", "-s", "total", "--output", "json"))["config"]["meta"] == meta
    assert cli.artifact("manifest.json")["nodes"]["model.shop.total"]["meta"] == meta
    shutil.copytree(cli.folder / "target", cli.folder / "state")
    assert cli.run("ls", "-s", "state:modified", "--state", "state") == ""


def test_compiling_and_executing_are_timed_apart(cli):
    slow = "{% do run_query('select pg_sleep(0.1)') %} select 1 as id"
    cli.write({"models/slow.sql": slow + "{{ config(post_hook='select pg_sleep(0.1)') }}"})
    cli.run("run", "-s", "slow")
    compiling, executing = results(cli, "timing")["slow"]
    assert compiling["completed_at"] == executing["started_at"]
    for phase in compiling, executing:
        start, end = (datetime.fromisoformat(phase[key]) for key in ("started_at", "completed_at"))
        assert (end - start).total_seconds() >= 0.1


def test_each_batch_has_its_files_even_if_it_fails(cli):
    cli.write({"models/days.sql": """{{ config(materialized='incremental', unique_key='day',
        incremental_strategy='microbatch', event_time='day', batch_size='day',
        begin='2024-03-01') }}
        {% set day = model.batch.event_time_start.day if model.batch else 1 %}
        select date '2024-03-0{{ day }}' as day, 1 / ({{ day }} - 2) as n"""})  # fmt: skip
    window = "--event-time-start", "2024-03-01", "--event-time-end", "2024-03-04"
    cli.run("run", "-s", "days", *window, code=1)
    for kind in "compiled", "run":
        files = sorted((cli.folder / "target" / kind / "shop/models/days").iterdir())
        assert [file.name for file in files] == [f"days_2024-03-0{day}.sql" for day in "123"]
        for file, day in zip(files, "123", strict=True):
            assert set(re.findall(r"date '2024-03-0(.)' as day", file.read_text())) == {day}


@pytest.mark.parametrize("path", ["graph.gpickle", "run/../graph.gpickle"])
def test_a_projects_notice_writes_no_artifact(cli, path):
    notice = f"do $$ begin raise notice '{path}' using errcode = '00T06', detail = 'x'; end $$"
    cli.write({"models/forger.sql": f'{{{{ config(post_hook="{notice}") }}}} select 1'})
    assert path in cli.run("run", "-s", "forger")
    assert not (cli.folder / "target" / "graph.gpickle").exists()


def test_a_users_own_flags_come_after_the_projects(cli):
    write_files(cli.home, {".dbt/user_settings.yml": "flags: {warn_error: true}"})
    assert "does not match" in cli.run("ls", "-s", "nothing", code=2)
    cli.write({"dbt_project.yml": "name: shop\nflags: {warn_error: false}"})
    cli.run("ls", "-s", "nothing")
