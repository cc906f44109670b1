"""The client's output as dbt's events. test/artifacts has the orchestrators that read them."""

import json
import re
from datetime import datetime

import pytest

from client import Client

FILES = {
    "dbt_project.yml": "name: shop\non-run-start: select 1",
    "seeds/prices.csv": "id\n1\n1\n",
    "models/items.sql": """{{ config(meta={'owner': 'é😀\x7f', 'share': 0.00001}) }}
        {{ log('hello', true) }}{{ exceptions.warn('careful') }} table {{ ref('prices') }}""",
    "models/broken.sql": "select nonsense",
    "models/after.sql": "table {{ ref('broken') }}",
    "models/schema.yml": """models: [{name: items, columns: [{name: id, data_tests:
        [not_null, {unique: {config: {severity: warn}}}]}]}]""",
}


@pytest.fixture
def cli(db, tmp_path):
    client = Client(tmp_path, db.name)
    client.write(FILES)
    return client


def events(cli, *arguments, code=0, **env):
    process = cli.start(*arguments, DBT_LOG_FORMAT="json", **env)
    output, errors = process.communicate()
    assert (process.returncode, errors) == (code, "")
    return [json.loads(line) for line in output.splitlines()]


def named(found, *names):
    return [event for event in found if re.fullmatch("|".join(names), event["info"]["name"])]


def test_each_result_is_an_event(cli):
    found = events(cli, "build", code=1)
    results = {
        event["data"]["node_info"]["node_name"]: event
        for event in named(found, "Log.*Result", "SkippingDetails", "LogHookEndLine")
    }
    assert {
        name: (e["info"]["name"], e["info"]["level"], e["data"]["node_info"]["node_status"])
        for name, e in results.items()
    } == {
        "shop-on-run-start-0": ("LogHookEndLine", "info", "success"),
        "prices": ("LogSeedResult", "info", "success"),
        "items": ("LogModelResult", "info", "success"),
        "broken": ("LogModelResult", "error", "error"),
        "after": ("SkippingDetails", "info", "skipped"),
        "not_null_items_id": ("LogTestResult", "info", "pass"),
        "unique_items_id": ("LogTestResult", "warn", "warn"),
    }
    assert results["unique_items_id"]["data"]["num_failures"] == 1

    items = results["items"]["data"]["node_info"]
    assert (items["node_path"], items["materialized"]) == ("items.sql", "view")
    assert items["meta"] == {"owner": "é😀\x7f", "share": 0.00001}
    assert items["node_relation"]["relation_name"].endswith('."shop"."items"')
    times = [datetime.fromisoformat(items[f"node_{key}_at"]) for key in ("started", "finished")]
    assert times[0] < times[1] and times[0].tzinfo is None
    run_id = cli.artifact("run_results.json")["metadata"]["invocation_id"]
    assert results["items"]["info"]["invocation_id"] == run_id

    assert [event["info"]["msg"] for event in named(found, "JinjaLogInfo")] == ["hello"]
    assert any("careful" in e["info"]["msg"] for e in found if e["info"]["level"] == "warn")
    assert '"nonsense" does not exist' in named(found, "RunResultError")[0]["data"]["msg"]
    (stats,) = named(found, "StatsLine")
    assert stats["info"]["msg"] == "Done. PASS=4 WARN=1 ERROR=1 SKIP=1 NO-OP=0 TOTAL=7"
    assert named(found, "NodeFinished") == []


def test_levels_choose_among_the_events(cli):
    assert len(named(events(cli, "seed", "--log-level", "debug"), "NodeStart", "NodeFinished")) == 3
    quiet = events(cli, "run", "-q", "-s", "broken", code=1)
    assert {event["info"]["level"] for event in quiet} == {"error"}
    (listed,) = events(cli, "ls", "-q", "-s", "after")
    assert (listed["info"]["name"], listed["data"]["msg"]) == ("PrintEvent", "shop.after")
    assert "must be one of" in cli.run("ls", "--log-format", "xml", code=2)


def test_an_error_of_the_client_or_the_server_is_an_event(cli):
    for arguments, cause in [("--project-dir", "does not exist"), ("--selector", "selector")]:
        last = events(cli, "build", arguments, "nowhere", code=2)[-1]
        assert (last["info"]["name"], last["info"]["level"]) == ("MainEncounteredError", "error")
        assert cause in last["data"]["exc"]


def test_a_secret_is_masked_in_events_and_breaks_none(cli):
    model = """{{ config(meta={'k': var('DBT_ENV_SECRET_a')}) }}
        select '{{ var('DBT_ENV_SECRET_a') }}'::int"""
    cli.write({"models/broken.sql": model})
    secrets = "{DBT_ENV_SECRET_a: hunter2, DBT_ENV_SECRET_b: status, DBT_ENV_SECRET_c: 2}"
    found = events(cli, "run", "-s", "broken", "--vars", secrets, code=1)
    assert "hunter2" not in str(found)
    (result,) = named(found, "LogModelResult")
    assert result["data"]["node_info"]["meta"] == {"k": "*****"}
    assert result["data"]["status"] == "error"


def test_text_has_dbts_lines_for_a_warning(cli):
    output = cli.run("build", "-s", "+items", "--log-format", "text")
    assert re.search(r"^\d\d:\d\d:\d\d  Warning in test unique_items_id ", output, re.MULTILINE)
    assert "Done. PASS=4 WARN=1 ERROR=0" in output


def test_events_have_the_group_the_response_and_a_macros_warning(cli):
    cli.write({
        "models/groups.yml": "groups: [{name: sales, owner: {email: [a, b], floor: 3}}]",
        "models/broken.sql": "{{ config(group='sales') }} select nonsense",
    })  # fmt: skip
    found = events(cli, "build", "--debug", code=1)
    owner = {"email": "['a', 'b']", "floor": "3"}
    group = {"name": "sales", "package_name": "shop", "owner": owner}
    assert [event["data"]["group"] for event in named(found, "RunResultError")] == [group]
    ended = {e["data"]["node_info"]["node_name"]: e["data"] for e in named(found, "NodeFinished")}
    assert ended["prices"]["run_result"]["adapter_response"]["rows_affected"] == 2
    assert named(found, "JinjaLogWarning")[0]["data"]["msg"].startswith("careful")
    assert "items" in {e["data"]["node_info"]["node_name"] for e in named(found, "SQLQuery")}
