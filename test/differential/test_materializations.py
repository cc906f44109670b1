"""dbt's own materializations find what they call here, when a project has a copy of them."""

import re
from importlib.resources import files

import pytest

from builder import Builder


def copied(path):
    macros = files("dbt.include.global_project") / "macros/materializations" / path
    text = macros.read_text()
    return {"macros/copy.sql": text[: text.index("endmaterialization")] + "endmaterialization %}"}


@pytest.fixture
def build(db):
    return Builder(db, in_transaction=False)


def test_seed(build):
    for rows in "1,2024-01-31,007\n", "2,,08\n3,2024-02-29,\n":
        build({
            **copied("seeds/seed.sql"),
            "seeds/s.csv": "id,day,code\n" + rows,
            "seeds/s.yml": "seeds: [{name: s, config: {column_types: {code: text}}}]",
        })  # fmt: skip
    assert build.rows("select id + 1, (day + 1)::text, code from p.s") == [
        (3, None, "08"),
        (4, "2024-03-01", None),
    ]


@pytest.mark.parametrize("key", ["'id'", "['id', 'part']"])
def test_snapshot(build, key):
    for rows in "(1, 0, 'a'), (2, 0, 'b'), (3, 0, 'c')", "(1, 0, 'a'), (2, 0, 'B'), (4, 0, 'd')":
        build({
            **copied("snapshots/snapshot.sql"),
            "snapshots/s.sql": f"""{{% snapshot s %}}
                {{{{ config(unique_key={key}, strategy='check', check_cols='all',
                            hard_deletes='invalidate') }}}}
                select * from (values {rows}) as given (id, part, name) {{% endsnapshot %}}""",
        })  # fmt: skip
    assert build.rows("select name, dbt_valid_to is null from p.s") == [
        ("B", True),
        ("a", True),
        ("b", False),
        ("c", False),
        ("d", True),
    ]
    assert len(build.rows("table p.s")[0]) == 7


def test_materialized_view(build):
    def indexed_by(column, policy="apply"):
        build({
            **copied("models/materialized_view.sql"),
            "models/v.sql": f"""{{{{ config(materialized='materialized_view',
                on_configuration_change='{policy}', indexes=[{{'columns': ['{column}']}}]) }}}}
                select a, a as b from t""",
        })  # fmt: skip
        build.db.execute("update t set a = a + 1")
        return build.rows("select right(indexdef, 3), a from pg_indexes, p.v where tablename = 'v'")

    build.db.execute("create table t as select 1 as a")
    assert indexed_by("a") == [("(a)", 1)]
    assert indexed_by("a") == [("(a)", 2)]
    assert indexed_by("b", "continue") == [("(a)", 2)]
    assert indexed_by("b") == [("(b)", 2)]


def test_unit(build):
    files = {
        **copied("tests/unit.sql"),
        "models/m.sql": "select 1 as id, 'a' as note",
        "models/m.yml": """unit_tests:
            - {name: same, model: m, given: [], expect: {rows: [{id: 1}]}}
            - {name: other, model: m, given: [], expect: {rows: [{note: b}]}}""",
    }
    build.db.load("p", files)
    build.db.call("test", "p", raise_on_failure=False)
    results = build.rows("select name, status from transformer_results('p')")
    assert dict(results) == {"same": "pass", "other": "fail"}


def test_only_the_macros_of_python_models_are_missing(db):
    names = {
        re.sub("^(default|postgres)__", "", name)
        for package in ("global_project", "postgres")
        for path in (files(f"dbt.include.{package}") / "macros").rglob("*.sql")
        if "python_model" not in path.parts
        for name in re.findall(r"{%-?\s*macro\s+(\w+)", path.read_text())
    }
    assert len(names) > 150
    db.load("p", {})
    template = "".join(f"{{{{ '{name} ' if {name} is undefined }}}}" for name in names)
    assert db.one("select transformer_render('p', %s)", template) == ""
