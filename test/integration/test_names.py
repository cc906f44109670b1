"""Names and values stay text in all the SQL that is generated."""

import json

import pytest

from builder import incremental

ODD = 'O\'d "é" 名.%s\\;--'


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


SCHEMA = quoted(f"s {ODD}")
KEY, LABEL, ROLE = (f"{prefix} {ODD}" for prefix in ("key", "label", "role"))
KINDS = ["view", "table", "materialized_view", "merge", "replace", "snapshot", "seed"]


@pytest.fixture
def role(db):
    db.execute(f"create role {quoted(ROLE)} role current_user")
    db.execute(f"grant create on schema public to {quoted(ROLE)}")
    yield
    db.execute("rollback")
    db.as_superuser().execute(f"drop owned by {quoted(ROLE)}; drop role {quoted(ROLE)}")


def project(label):
    query = "select * from {{ source('raw', 'rows') }}"
    indexes = [{"columns": [quoted(LABEL)]}]
    keyed = {"unique_key": quoted(KEY), "on_schema_change": "sync_all_columns"}
    stored = {"config": {"store_failures": True, "severity": "warn"}}
    tests = [{"unique": stored}, {"not_null": stored}]

    def properties(name, **config):
        config |= {
            "alias": f"{name} {ODD}",
            "grants": {"select": [ROLE]},
            "persist_docs": {"relation": True, "columns": True},
        }
        column = {"name": KEY, "quote": True, "description": ODD, "data_tests": tests}
        return {"name": name, "description": ODD, "config": config, "columns": [column]}

    table = {"name": "rows", "identifier": ODD, "quoting": {"identifier": True}}
    document = {
        "sources": [{"name": "raw", "schema": "public", "tables": [table]}],
        "models": [
            properties("view"),
            properties("table", materialized="table", indexes=indexes),
            properties("materialized_view", materialized="materialized_view", indexes=indexes),
            properties("merge", indexes=indexes),
            properties("replace"),
        ],
        "snapshots": [
            properties(
                "snapshot", unique_key=quoted(KEY), strategy="check", check_cols=[quoted(LABEL)]
            )
        ],
        "seeds": [properties("seed", column_types={LABEL: "varchar(99)"})],
    }
    return {
        **{f"models/{name}.sql": query for name in KINDS[:3]},
        "models/merge.sql": incremental("merge", **keyed) + query,
        "models/replace.sql": incremental("delete+insert", **keyed) + query,
        "snapshots/snapshot.sql": f"{{% snapshot snapshot %}} {query} {{% endsnapshot %}}",
        "seeds/seed.csv": f"{quoted(KEY)},{quoted(LABEL)}\n{quoted(ODD)},{quoted(label)}",
        "models/all.yml": json.dumps(document, ensure_ascii=False),
    }


def test_odd_names_through_the_life_of_every_kind_of_node(db, build, role):
    raw = quoted(ODD)
    literal = "'" + ODD.replace("'", "''") + "'"
    db.execute(f"create table {raw} as select {literal} {quoted(KEY)}, '' {quoted(LABEL)}")
    db.call("configure", "p", schema=f"s {ODD}")

    for label, change, full_refresh in [
        ("a", "select", False),
        (
            "b",
            f"create view outside as select {quoted(LABEL)} from {SCHEMA}.{quoted(f'table {ODD}')}",
            False,
        ),
        ("c", f"alter table {raw} add {quoted('more ' + ODD)} int", False),
        ("d", "create publication everything for all tables with (publish = insert)", True),
    ]:
        db.as_superuser().execute(
            f"{change}; update {raw} set {quoted(LABEL)} = {literal} || '{label}'"
        )
        build(project(ODD + label), full_refresh=full_refresh)
        for kind in KINDS:
            relation = f"{SCHEMA}.{quoted(f'{kind} {ODD}')}"
            current = " where dbt_valid_to is null" if kind == "snapshot" else ""
            rows = build.rows(f"select {quoted(KEY)}, {quoted(LABEL)} from {relation}{current}")
            assert (kind, rows) == (kind, [(ODD, ODD + label)])
            assert db.query(
                """select obj_description(r), col_description(r, 1),
                    has_table_privilege(%s, r, 'select') from cast(%s as regclass) r""",
                ROLE,
                relation,
            ) == [(ODD, ODD, True)]

    db.load("p", {})
    db.execute("drop view outside")
    assert len(db.call("drop_orphans", "p", force=True)) == len(KINDS)


def test_columns_with_odd_names_move_with_what_is_on_them(db, build, role):
    key, label, table = quoted(KEY), quoted(LABEL), f"p.{quoted(ODD)}"
    config = f"{{{{ config(materialized='table', alias={ODD!r}) }}}}"
    build({"models/t.sql": f"{config} select 1 as {key}, 'a' as {label}"})
    db.execute(f"""
        alter table {table} add constraint {key} primary key ({key}), alter {label} set default '%';
        create index {label} on {table} ({label});
        create policy {key} on {table} to {quoted(ROLE)} using ({key} > 0);
        create statistics {key} on {key}, {label} from {table};
        grant select ({label}) on {table} to {quoted(ROLE)};
        create table {key} ({key} int references {table});
        create view {label} as select {label} from {table};
        alter view {label} owner to {quoted(ROLE)};
        grant select on {table} to {quoted(ROLE)}""")
    objects = "select count(*) from pg_depend where objid >= 16384"
    before = db.one(objects)
    for columns in (f"1 as {key}, 'b' as {label}", f"'c' as {label}, 1::bigint as {key}"):
        build({"models/t.sql": f"{config} select {columns}"})
    assert build.rows(f"table {label}") == [("c",)]
    assert db.one(objects) == before


def test_odd_names_in_contracts_tests_and_their_failures(db, build):
    name = f"test {ODD}".replace(" ", "_")
    accepted = {
        "name": name,
        "arguments": {"values": ["plain"]},
        "config": {"store_failures": True},
    }
    column = {
        "name": KEY,
        "quote": True,
        "data_type": "text",
        "constraints": [{"type": "not_null"}, {"type": "unique"}],
        "data_tests": [{"accepted_values": accepted}],
    }
    config = {"materialized": "table", "contract": {"enforced": True}}
    properties = json.dumps({"models": [{"name": "t", "config": config, "columns": [column]}]})
    build({"models/t.sql": f"select 'plain' as {quoted(KEY)}", "models/t.yml": properties})
    files = {"models/t.sql": f"select $${ODD}$$ as {quoted(KEY)}", "models/t.yml": properties}
    assert set(build.attempt(files)) == {"t", name}
    assert db.call("failures", "p", name) == [({"value_field": ODD, "n_records": 1},)]
    assert build.rows(f"table p_dbt_test__audit.{quoted(name)}") == [(ODD, 1)]
