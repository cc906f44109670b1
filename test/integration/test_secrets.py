"""The history keeps no secret, and the values of rows only until their node runs again."""

import json

import psycopg2
import pytest

from builder import TABLE, incremental

KEY = "DBT_ENV_SECRET_key"
USE = f"{{% set key = var('{KEY}') | string %}}"
LITERAL = """'{{ key | replace("'", "''") }}'"""
LEAKY = {
    "models/kept.sql": f"{USE}{{{{ config(materialized='table', meta={{'key': key}}) }}}}"
    "{{ log(key, true) }}{{ log([key]) }}{{ exceptions.warn(key | tojson) }}"
    f" select {LITERAL} as word",
    "models/broken.sql": f"{USE}{TABLE} select ({LITERAL} || 'x')::int",
    "models/raising.sql": USE + "{{ exceptions.raise_compiler_error(key) if execute }}",
    "tests/sampled.sql": "{{ config(severity='warn') }} select * from {{ ref('kept') }}",
    "macros/m.sql": f"{{% macro m() %}}{USE}{{{{ return(key) }}}}{{% endmacro %}}",
}
ARTIFACTS = ["manifest.json", "run_results.json", "catalog.json", "index.html"]


def history(db):
    return str(
        db.query("table transformer_catalog.run") + db.query("table transformer_catalog.result")
    )


@pytest.mark.parametrize("secret", ["hunter2", 'hunter\'s "é"\\\nhunter', 918273645])
@pytest.mark.parametrize("is_setting", [False, True])
def test_a_secret_var_is_masked(db, build, secret, is_setting):
    given = {} if is_setting else {"vars": {KEY: secret}}
    if is_setting:
        db.call("configure", "p", vars={KEY: secret})
    db.load("p", LEAKY, **given)
    db.execute("set client_min_messages = debug1")
    failed = build.attempt(**given)
    assert failed.keys() == {"broken", "raising"}
    assert db.one("table p.kept") == str(secret)
    assert db.call("failures", "p", "sampled") == [({"word": "*****"},)]

    shown = {
        "history": history(db),
        "notices": "".join(db.notices),
        "compile": db.call("compile", "p", "kept", **given),
        "nodes": db.call("nodes", "p", "kept", compile=True, **given),
        "show": db.call("show", "p", "kept", **given),
        "render": db.call("render", "p", USE + "{{ key }}", **given),
        "operation": db.call("operation", "p", "m", **given),
        **{name: db.call("artifact", "p", name, **given) for name in ARTIFACTS},
    }
    for function, *arguments in ("build",), ("show", "broken"), ("compile", "raising"):
        with pytest.raises(psycopg2.Error) as failure:
            db.call(function, "p", *arguments, **given)
        shown[f"error of {function}"] = failure.value.pgerror
    part = str(secret)[:6]
    assert [name for name, text in shown.items() if part in str(text)] == []
    assert [name for name, text in shown.items() if "*****" not in str(text)] == ["catalog.json"]


def test_secrets_of_the_env_and_of_packages_are_masked_where_they_recur(db):
    db.load("p", {"models/a.sql": "select '{{ var('url') }}' as url"}, vars={"url": ""})
    variables = {"url": "https://abcdef@host", "pkg": {KEY: "abcd"}, "days": 3}
    run = db.build("p", vars=variables, env={"DBT_ENV_SECRET_TOKEN": "cdef", "DBT_ENV_SECRET_": ""})
    results = json.loads(db.call("artifact", "p", "run_results.json")[0][0])
    assert results["args"]["vars"] == {
        "url": "https://*****@host",
        "pkg": {KEY: "*****"},
        "days": 3,
    }
    assert results["results"][0]["compiled_code"] == "select 'https://*****@host' as url"
    assert run.status == "success"


def test_a_short_secret_leaves_artifacts_whole(db):
    db.load("p", {"models/a.sql": "select 1 as s", "models/b.sql": "table {{ ref('a') }}"})
    db.call("configure", "p", vars={KEY: "s", f"{KEY}2": "model", f"{KEY}3": 2})
    db.build("p")
    results = json.loads(db.call("artifact", "p", "run_results.json")[0][0])["results"]
    assert [(row["unique_id"], row["status"]) for row in results] == [
        ("model.p.a", "success"),
        ("model.p.b", "success"),
    ]
    manifest = json.loads(db.call("artifact", "p", "manifest.json")[0][0])
    assert manifest["parent_map"]["model.p.b"] == ["model.p.a"]


def test_a_clipped_line_shows_no_part_of_a_secret(db, build):
    model = f"select nonsense, '{{{{ var('{KEY}', '') }}}}'"
    failed = build.attempt({"models/a.sql": model}, vars={KEY: "hunter2" * 100})
    assert "select nonsense, '*****'" in failed["a"]


def test_a_secret_ends_with_its_call(db):
    db.load("p", {})
    db.call("render", "p", "", vars={KEY: "word"})
    with pytest.raises(psycopg2.Error):
        db.call("render", "p", "{{", vars={KEY: "word"})
    assert db.call("render", "p", "word") == [("word",)]


def test_neither_a_refusal_nor_the_log_has_the_secret(cluster):
    db = cluster.connect()
    db.execute("create extension transformer")
    db.load("p", LEAKY, vars={KEY: "other"})
    for selection in "+kept broken", "hunter2:x":
        with pytest.raises(psycopg2.Error):
            db.build("p", selection=selection, vars={KEY: "hunter2"})
    refusal = db.one("select refusal from transformer_catalog.runs where refusal is not null")
    db.close()
    log = (cluster.folder / "server" / "log").read_text()
    assert refusal == 'unknown selector method "*****"'
    assert "*****" in log and "hunter2" not in log


def test_a_retry_needs_the_secret_again(db):
    model = (
        f"select '{{{{ var('{KEY}', '') }}}}' as key, '{{{{ var('stars', '') }}}}' from public.late"
    )
    db.load("p", {"models/a.sql": TABLE + model})
    db.build("p", vars={KEY: "hunter2", "stars": "*****"}, raise_on_failure=False)
    db.execute("create table late as select")
    with pytest.raises(psycopg2.errors.ObjectNotInPrerequisiteState, match=f'var "{KEY}"'):
        db.call("retry", "p")
    db.call("retry", "p", vars={KEY: "hunter2"})
    assert db.query("table p.a") == [("hunter2", "*****")]
    assert "hunter2" not in history(db)


ADDRESS = "1 Elm Street"
PEOPLE = f"create table people as select '{ADDRESS}' as address from generate_series(1, 2)"
FROM_PEOPLE = "select address from public.people"
UNIQUE = "{{ config(materialized='table', indexes=[{'columns': ['address'], 'unique': true}]) }}"


@pytest.mark.parametrize(
    "files",
    [
        {"tests/a.sql": FROM_PEOPLE},
        {"tests/a.sql": "{{ config(severity='warn') }}" + FROM_PEOPLE},
        {"models/a.sql": TABLE + "select address::int from public.people"},
        {"models/a.sql": TABLE + "select address::json from public.people"},
        {"models/a.sql": TABLE + "select public.as_a_warehouse(address) from public.people"},
        {"models/a.sql": UNIQUE + FROM_PEOPLE},
        {"models/a.sql": incremental(unique_key="address") + FROM_PEOPLE},
    ],
)
def test_the_values_of_rows_go_when_the_node_next_runs(db, build, files):
    db.execute(f"""{PEOPLE};
        create function as_a_warehouse(text) returns int language plpgsql as $$ begin
            raise 'Cannot cast ''%'' to INT', $1 using errcode = '22018';
        end $$""")
    build.attempt({**files, "models/other.sql": "select 1"})
    build(selection="other")
    assert "Elm" in history(db)

    db.execute("delete from people")
    build(full_refresh=True)
    assert "Elm" not in history(db)
    first = db.call("results", "p", run_id=1)
    assert any(row.message or row.warnings for row in first if row.name == "a")


def test_only_a_tests_latest_sample_is_kept(db, build):
    db.execute(PEOPLE)
    files = {"models/m.sql": FROM_PEOPLE, "tests/a.sql": "table {{ ref('m') }}"}
    build.attempt(files)
    build.attempt({**files, "models/m.sql": "select nonsense"})
    assert db.statuses("p")["a"] == "skipped"
    assert len(db.call("failures", "p", "a")) == 2

    db.execute("update people set address = '2 Oak Street'")
    build.attempt(files)
    assert "Elm" not in history(db) and "Oak" in history(db)


def test_the_sample_of_a_deleted_test_goes(db, build):
    db.execute(PEOPLE)
    build.attempt({"tests/a.sql": FROM_PEOPLE})
    build({"models/other.sql": "select 1"})
    assert "Elm" not in history(db)
