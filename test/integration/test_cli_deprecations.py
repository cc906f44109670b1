"""dbt's deprecations: shown once each, and subject to warn_error_options."""

import json

import pytest

from client import Client

SETTINGS = """name: shop
on-run-start: create table public.hooked ()
log-path: elsewhere
flags:
  source_freshness_run_project_hooks: false
  require_explicit_package_overrides_for_builtin_materializations: false"""
FILES = {
    "dbt_project.yml": SETTINGS,
    "seeds/a.csv": "id\n1\n",
    "models/a.sql": "{{ config(alias='b') }} select {{ modules.itertools.chain([1]) | first }} id",
    "models/a.yml": """
        models: [{name: a, columns: [{name: id, data_tests: [
            {accepted_values: {values: [1], quote: false, severity: warn}},
            {accepted_values: {values: [2]}},
            {unique: {config: {sql_header: select 1}}}]}]}]
        sources: [{name: s, schema: pg_catalog, tables: [{name: pg_am, config: {
            loaded_at_field: now(), freshness: {warn_after: {count: 1, period: day}}}}]}]""",
    "dbt_packages/kit/dbt_project.yml": "name: kit",
    "dbt_packages/kit/macros/view.sql": """{% materialization view, default %}
        {% call statement('main') %} select 1 {% endcall %} {{ return({'relations': []}) }}
        {% endmaterialization %}""",
}
NESTING = "MissingArgumentsPropertyInGenericTestDeprecation"
OF_PARSING = [
    "ConfigLogPathDeprecation",
    "CustomKeyInConfigDeprecation",
    "DuplicateNameDistinctNodeTypesDeprecation",
    NESTING,
    "ModulesItertoolsUsageDeprecation",
    "PropertyMovedToConfigDeprecation",
]


@pytest.fixture
def cli(db, tmp_path):
    client = Client(tmp_path, db.name)
    client.write(FILES)
    return client


def shown(cli, *arguments, **env):
    lines = cli.run(*arguments, "--log-format", "json", **env).splitlines()
    events = [json.loads(line)["info"] for line in lines]
    return sorted(event["name"] for event in events if event["code"].startswith("D"))


def test_each_kind_is_shown_once_unless_all_are_wanted(cli):
    assert shown(cli, "parse") == sorted([*OF_PARSING, "DeprecationsSummary"])
    assert shown(cli, "parse", "--show-all-deprecations").count(NESTING) == 2
    assert set(shown(cli, "run", "-m", "a", DBT_NO_PRINT="1")) - set(OF_PARSING) == {
        "DeprecationsSummary",
        "EnvironmentVariableRenamed",
        "ModelParamUsageDeprecation",
        "PackageMaterializationOverrideDeprecation",
    }


def test_freshness_can_do_without_hooks(db, cli):
    events = shown(cli, "source", "freshness", "--output", "out.json")
    assert "SourceFreshnessProjectHooksNotRun" in events
    assert "CustomOutputPathInSourceFreshnessDeprecation" in events
    assert db.one("select to_regclass('hooked')") is None


def test_the_policy_silences_or_refuses_them(cli):
    policy = "--warn-error-options"
    assert shown(cli, "ls", "-m", "a", policy, "{silence: [Deprecations]}") == []
    assert "a.yml, line 3" in cli.run("parse", policy, f"{{error: [{NESTING}]}}", code=2)
    assert "WEOIncludeExclude" in cli.run("parse", policy, "{include: [Deprecations]}", code=2)
    assert NESTING in cli.run("parse", policy, f"{{silence: [{NESTING[1:]}]}}", code=2)
