"""State, deferral and a pull request's way to production, beside dbt."""

import json
import os
from unittest import mock

import psycopg2
import pytest

from client import Client
from conformance.builders import NO_TELEMETRY

PROJECT = {
    "dbt_project.yml": """
name: shop
profile: shop
models:
  +grants: {select: [public]}
  shop:
    +post_hook: select 0
    +persist_docs: {relation: true}
    orders: {+materialized: "{{ 'table' if target.name == 'prod' else 'view' }}"}
seeds: {+grants: {select: public}}
on-run-end: ["grant usage on schema {{ target.schema }} to public"]
""",
    "seeds/rates.csv": "currency,rate\nEUR,2\nUSD,1\n",
    "macros/money.sql": "{% macro money(x) %}{{ rounded(x) }}{% endmacro %}\n"
    "{% macro rounded(x) %}round({{ x }}, 2){% endmacro %}",
    "models/orders.sql": "{{ config(event_time='day', post_hook='select 1') }}"
    "select * from {{ source('raw', 'orders') }}",
    "models/priced.sql": "{{ config(materialized='table', event_time='day') }}"
    "select id, day, {{ money('amount * rate') }} as price"
    " from {{ ref('orders') }} join {{ ref('rates') }} using (currency)",
    "models/daily.sql": "{{ config(materialized='incremental', unique_key='day') }}"
    "select day, sum(price) as price from {{ ref('priced') }} group by 1",
    "models/currencies.sql": "select currency::text from {{ ref('rates') }}",
    "models/schema.yml": """
sources: [{name: raw, tables: [{name: orders, config: {event_time: day}}]}]
models:
  - name: priced
    columns: [{name: id, data_tests: [unique]}, {name: price, data_tests: [not_null]}]
""",
}


@pytest.fixture
def cli(db, new_role, tmp_path):
    """Our targets and dbt's have the same names, and schemas of their own."""
    client = Client(tmp_path, db.name)
    client.roles = {"prod": new_role("owner"), "ci": new_role("reviewer")}
    server = {"type": "postgres", "dbname": db.name, "password": "", "host": os.environ["PGHOST"]}
    server["port"] = int(os.environ["PGPORT"])
    outputs = {
        name: server | {"user": role, "schema": f"{{{{ env_var('TOOL', 'our') }}}}_{name}"}
        for name, role in client.roles.items()
    }
    client.write(PROJECT | {"profiles.yml": json.dumps({"shop": {"outputs": outputs}})})
    db.execute("""create schema raw;
        create table raw.orders (id int, day date, currency text, amount numeric);
        insert into raw.orders values
            (1, '2024-01-01', 'EUR', 1.5), (2, '2024-01-01', 'USD', 4), (3, '2024-01-02', 'USD', 7);
        grant usage on schema raw to public; grant select on raw.orders to public""")
    return client


def dbt(cli, *arguments):
    """In this process, which saves starting it anew for each command."""
    places = ["--project-dir", str(cli.folder), "--profiles-dir", str(cli.folder)]
    warnings = []

    def hear(event):
        if event.info.name == "UnversionedBreakingChange":
            warnings.append(event.data.model_name)

    with mock.patch.dict(os.environ, NO_TELEMETRY | {"TOOL": "dbt"}, clear=True):
        from dbt.cli.main import dbtRunner  # reads the environment

        outcome = dbtRunner(callbacks=[hear]).invoke([*arguments, *places, "--log-level", "none"])
    outcome.broken_contracts = set(warnings)
    return outcome


def relations(db, schema):
    """The kind and the rows of each."""
    found = db.query(
        "select relname, relkind from pg_class"
        " where relnamespace = to_regnamespace(%s) and relkind in ('r', 'v')",
        schema,
    )
    return {
        name: (kind, db.query(f"select t::text from {schema}.{name} t order by 1"))
        for name, kind in found
    }


def both(db, cli, target, *arguments, ours=(), theirs=()):
    """Runs a command with both tools, and returns the statuses, which must be the same."""

    def statuses(folder):
        results = json.loads((cli.folder / folder / "run_results.json").read_text())["results"]
        return {r["unique_id"]: r["status"] for r in results if "operation." not in r["unique_id"]}

    outcome = dbt(cli, *arguments, "-t", target, "--target-path", f"dbt_{target}", *theirs)
    assert outcome.exception is None
    cli.run(*arguments, "-t", target, *ours, code=0 if outcome.success else 1)
    assert statuses("target") == statuses(f"dbt_{target}")
    assert relations(db, f"our_{target}") == relations(db, f"dbt_{target}")
    return {name.split(".")[2]: status for name, status in statuses("target").items()}


def test_a_pull_request_is_reviewed_deployed_and_rolled_back(db, cli):
    prod = "shop/prod/our_prod"
    owner = db.connect(user=cli.roles["prod"])
    state = {"ours": ("--state-of", prod), "theirs": ("--state", "dbt_prod")}
    slim = ("build", "-s", "state:modified+", "--defer")

    assert set(both(db, cli, "prod", "build").values()) == {"success", "pass"}
    assert "permission denied" in cli.run(*slim, "-t", "ci", *state["ours"], code=2)
    owner.call("grant", prod, cli.roles["ci"])
    assert cli.run("ls", "-s", "state:modified", "-t", "ci", *state["ours"]) == ""

    # The edit passes on today's rows, and cannot take an order that has no amount.
    cli.write(
        {"models/priced.sql": PROJECT["models/priced.sql"].replace("* rate", "* rate / amount")}
    )
    before = relations(db, "our_prod")
    assert both(db, cli, "ci", *slim, **state) == {
        "priced": "success",
        "unique_priced_id": "pass",
        "not_null_priced_price": "pass",
        "daily": "success",
    }
    listing = ("ls", "-s", "state:modified+", "-t", "ci")
    assert cli.run(*listing, *state["theirs"]) == cli.run(*listing, *state["ours"])
    assert set(relations(db, "our_ci")) == {"priced", "daily"}
    assert relations(db, "our_prod") == before
    both(db, cli, "ci", "clone", **state)
    assert relations(db, "our_ci")["orders"] == ("v", before["orders"][1])

    cli.run("deploy", "-t", "prod")
    db.execute("insert into raw.orders values (4, '2024-01-03', 'USD', 0)")
    with pytest.raises(psycopg2.errors.ExternalRoutineException, match="priced"):
        owner.build(prod)
    theirs = dbt(cli, "build", "-t", "prod", "--target-path", "dbt_prod").result.results
    assert {r.node.name: str(r.status) for r in theirs if r.node.resource_type != "operation"} == {
        row.name: row.status for row in owner.call("results", prod) if "on-run" not in row.name
    }
    assert relations(db, "our_prod") == relations(db, "dbt_prod")

    cli.run("rollback", "-t", "prod")
    assert owner.build(prod).status == "success"
    cli.write(PROJECT)
    assert dbt(cli, "build", "-t", "prod", "--target-path", "dbt_prod").success
    assert relations(db, "our_prod") == relations(db, "dbt_prod")
    assert len(relations(db, "our_prod")["daily"][1]) == 3


def test_emptied_sampled_and_ranged_runs_have_dbts_rows(db, cli):
    cli.write({
        "models/batched.sql": "{{ config(materialized='incremental', unique_key='id', "
        "incremental_strategy='microbatch', event_time='day', begin='2024-01-01', "
        "batch_size='day') }} select * from {{ source('raw', 'orders') }}"
    })  # fmt: skip
    both(db, cli, "ci", "build", "--empty", "--exclude", "batched")
    assert relations(db, "our_ci")["priced"] == ("r", [])
    both(db, cli, "ci", "run", "--sample", "{start: '2024-01-02', end: '2024-01-04'}")
    assert len(relations(db, "our_ci")["batched"][1]) == 1
    days = ("--event-time-start", "2024-01-01", "--event-time-end", "2024-01-02")
    both(db, cli, "prod", "run", "-s", "batched", *days)
    assert len(relations(db, "our_prod")["batched"][1]) == 2


CONTRACTS = """
models:
  - name: kept
    config: {contract: {enforced: true}, materialized: table}
    columns: [{name: id, data_type: "numeric(5)", constraints: [{type: not_null}]}]
  - name: resized
    config: {contract: {enforced: true}}
    columns: [{name: id, data_type: "numeric(5)"}]
  - name: retyped
    config: {contract: {enforced: true}}
    columns: [{name: id, data_type: int}]
  - name: loosened
    config: {contract: {enforced: true}, materialized: table}
    columns: [{name: id, data_type: int, constraints: [{type: unique}]}]
  - name: deleted
    config: {contract: {enforced: true}}
    columns: [{name: id, data_type: int}]
  - name: released
    config: {contract: {enforced: true}}
    versions: [{v: 1}]
    columns: [{name: id, data_type: bigint}]
  - {name: described, description: old, config: {post_hook: select 2}}
  - {name: tagged, config: {tags: [old]}}
  - {name: renamed, config: {alias: old}}
  - {name: opened, access: protected}
  - {name: tested, columns: [{name: id, data_tests: [{unique: {config: {severity: error}}}]}]}
unit_tests: [{name: check, model: tested, given: [], expect: {rows: [{id: 1}]}}]
exposures: [{name: board, type: dashboard, owner: {name: old}, depends_on: ["ref('kept')"]}]
"""
MODELS = "kept resized retyped loosened deleted released_v1 described tagged renamed opened tested"
EDITS = [
    ('"numeric(5)"}]', '"numeric(9)"}]'),
    ("data_type: int}]\n  - name: loosened", "data_type: text}]\n  - name: loosened"),
    (", constraints: [{type: unique}]", ""),
    ("old", "new"),
    ("protected", "public"),
    ("severity: error", "severity: warn"),
    ("{id: 1}", "{id: 2}"),
]  # fmt: skip


def test_the_state_selectors_choose_what_dbts_do(db, cli):
    cli.write({f"models/{name}.sql": "select 1 as id" for name in MODELS.split()})
    cli.write({
        "models/contracts.yml": CONTRACTS,
        "models/saved.sql": "{{ config(pre_hook=before_begin('select 1')) }}\r\n{{ one() }}\r\n",
        "macros/saved.sql": "{% macro one() %}\r\nselect 1\r\n{% endmacro %}",
        "seeds/marked.csv": "\N{BYTE ORDER MARK}id\r\n1\r\n",
    })  # fmt: skip
    dbt(cli, "parse", "-t", "prod", "--target-path", "their_state")
    cli.run("seed", "-t", "prod", "--target-path", "our_state")
    db.connect(user=cli.roles["prod"]).call("grant", "shop/prod/our_prod", cli.roles["ci"])
    states = [
        ("--state", "their_state"),
        ("--state", "our_state"),
        ("--state-of", "shop/prod/our_prod"),
    ]
    for state in states:
        assert cli.run("ls", "-t", "ci", "-s", "state:modified", *state) == ""

    contracts = CONTRACTS
    for old, new in EDITS:
        assert old in contracts
        contracts = contracts.replace(old, new)
    (cli.folder / "models/deleted.sql").unlink()
    cli.write({
        "models/contracts.yml": contracts,
        "models/added.sql": "select 1",
        "models/more.yml": "sources: [{name: other, tables: [{name: things}]}]",
        "models/currencies.sql": PROJECT["models/currencies.sql"] + " order by 1",
        "models/schema.yml": PROJECT["models/schema.yml"].replace("raw,", "raw, schema: moved,"),
        "macros/money.sql": PROJECT["macros/money.sql"].replace(", 2)", ", 3)"),
        "seeds/rates.csv": PROJECT["seeds/rates.csv"] + "GBP,3\n",
        "dbt_project.yml": PROJECT["dbt_project.yml"].replace("else 'view'", "else  'view'"),
    })  # fmt: skip
    listing = ("ls", "-t", "ci", "--indirect-selection", "empty", "-s")
    aspects = ["body", "configs", "relation", "persisted_descriptions", "macros", "contract"]
    for choice in ["new", "old", "unmodified", "modified", *(f"modified.{a}" for a in aspects)]:
        theirs = dbt(cli, *listing, f"state:{choice}", *states[0])
        assert theirs.result, choice
        for state in states:
            output, errors = cli.start(*listing, f"state:{choice}", *state).communicate()
            assert output.split() == theirs.result, (choice, state)
            broken = {name for name in MODELS.split() if f'contract of model "{name}"' in errors}
            assert broken == theirs.broken_contracts, (choice, state)
    assert theirs.broken_contracts == {"retyped", "loosened", "deleted"}

    cli.write({"models/contracts.yml": contracts.replace("bigint", "text")})
    assert "enforced contract" in str(dbt(cli, *listing, "state:modified", *states[0]).exception)
    for state in states:
        assert "from bigint to text" in cli.run(*listing, "state:modified", *state, code=2)


def test_dbt_finds_only_the_built_in_macros_changed_since_our_manifest(cli):
    freshness = "{loaded_at_field: day, freshness: {warn_after: {count: 1, period: day}}}"
    cli.write(
        {"models/more.yml": f"sources: [{{name: s, config: {freshness}, tables: [{{name: t}}]}}]"}
    )
    cli.run("parse", "-t", "prod", "--target-path", "ours")
    listing = ("ls", "-t", "prod", "--state", "ours", "-s", "state:modified", "--output", "name")
    assert dbt(cli, *listing).result == ["not_null_priced_price", "unique_priced_id"]


CONFIG_CALLS = [
    "{{ config(tags=['a'], meta={'k': 'v'}) }}{{ config(tags=['b'], meta={'l': 'w'}) }}",
    "{{ config(tags=['a'], meta={'k': [True]}, enabled=True) }} {# b #} {{ ref('rates') }}",
    "{{ config(tags=['a'], meta={'k': 'v'}) }}{{ config(tags=['b'], meta={'l': 'w'}) }}",
    "{{ config(tags=['a'], enabled=true) }}",
    "{{ config(tags=['a'], meta={'k': 1}) }}",
    "{{ config(tags=['a'], post_hook='select 1') }}",
    "{{- config(tags=['a']) }}",
    "{{ config(tags=['a']) }}{% if true %}{% endif %}",
]


def test_unrendered_config_has_values_or_text_as_dbts_does(cli):
    cli.write({f"models/m{i}.sql": f"{call} select 1" for i, call in enumerate(CONFIG_CALLS)})
    cli.write({"models/m.yml": "models: [{name: m0, config: {alias: patched}}]"})
    dbt(cli, "parse", "-t", "prod", "--target-path", "theirs")
    assert cli.run("ls", "-t", "prod", "-s", "state:modified", "--state", "theirs") == ""
    theirs = json.loads((cli.folder / "theirs/manifest.json").read_text())["nodes"]
    ours = cli.artifact("manifest.json")["nodes"]
    for i, call in enumerate(CONFIG_CALLS):
        configs = [nodes[f"model.shop.m{i}"]["unrendered_config"] for nodes in (ours, theirs)]
        for key in "tags", "meta", "enabled":
            assert configs[0].get(key) == configs[1].get(key), call
