"""A contract's keys change under the foreign keys that refer to them."""

import json

import pytest

from builder import TABLE, incremental

APPENDED = incremental("append", on_schema_change="fail")
CONSTRAINTS = """select conrelid::regclass::text, pg_get_constraintdef(oid) from pg_constraint
    where connamespace = 'p'::regnamespace and contype <> 'n'"""


def project(key, referenced=None, key_type="int", identity=""):
    """The child does not read its parent, so only its contract ties it to that."""

    def model(name, constraint, **first):
        columns = [{"name": "a", "data_type": key_type, **first}, {"name": "b", "data_type": "int"}]
        config = {"contract": {"enforced": True}}
        return {"name": name, "config": config, "columns": columns, "constraints": [constraint]}

    referenced = referenced or key
    reference = {"columns": referenced, "to": "ref('parent')", "to_columns": referenced}
    custom = {"constraints": [{"type": "custom", "expression": identity}]} if identity else {}
    models = [
        model("parent", {"type": "primary_key", "columns": key}, **custom),
        model("child", {"type": "foreign_key", **reference}),
    ]
    query = f"{TABLE} select 1::{key_type} as a, 2 as b"
    return {
        "models/parent.sql": query,
        "models/child.sql": query,
        "models/models.yml": json.dumps({"models": models}),
    }


@pytest.mark.parametrize("edit", [{"key": ["a", "b"]}, {"key": ["a"], "key_type": "text"}])
def test_a_key_changes_together_with_the_foreign_key(build, edit):
    build(project(["a"]))
    build(project(**edit), reuse=True)
    key = ", ".join(edit["key"])
    assert build.rows(CONSTRAINTS) == [
        ("p.child", f"FOREIGN KEY ({key}) REFERENCES p.parent({key})"),
        ("p.parent", f"PRIMARY KEY ({key})"),
    ]


def test_a_foreign_key_that_did_not_follow_fails_its_own_model(build):
    build(project(["a"]), reuse=True)
    failed = build.attempt(project(["b"], referenced=["a"]), reuse=True)
    assert list(failed) == ["child"] and "no unique constraint" in failed["child"]


def test_a_foreign_key_that_nothing_would_make_again_holds_the_key(db, build):
    build(project(["a"]))
    before = build.rows(CONSTRAINTS)
    assert "child_a_fkey" in build.attempt(project(["b"]), selection="parent")["parent"]
    kept = {**project(["b"]), "models/child.sql": APPENDED + "select 1 as a, 2 as b"}
    assert "child_a_fkey" in build.attempt(kept)["parent"]
    db.execute(
        "alter table p.child add constraint by_hand foreign key (b) references p.parent not valid"
    )
    assert "by_hand" in build.attempt(project(["b"]))["parent"]
    assert set(build.rows(CONSTRAINTS)) > set(before)


def test_an_identity_follows_its_contract(db, build):
    kind = """select attidentity from pg_attribute
        where attrelid = 'p.parent'::regclass and attname = 'a'"""
    for expected, when in ("d", "by default"), ("a", "always"), ("", None):
        build(project(["a"], identity=when and f"generated {when} as identity"))
        assert db.one(kind) == expected
