"""What relations hold and who can read them, and what plain SQL says that they should."""

from __future__ import annotations

import json
import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import psycopg2

from database import Database
from random_edits.project import TABLES, Node
from random_edits.world import World

Row = dict[str, Any]

RELATIONS = """
    select oid, relname as name, relkind as kind,
        (select json_agg(array[attname::text, format_type(atttypid, atttypmod)] order by attnum)
         from pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped) as columns,
        array(select pg_get_indexdef(indexrelid) from pg_index where indrelid = c.oid
            union all select conname || ' ' || pg_get_constraintdef(oid)
                from pg_constraint where conrelid = c.oid
            union all select attname || ' not null'
                from pg_attribute where attrelid = c.oid and attnum > 0 and attnotnull
            union all select pg_get_triggerdef(oid) || ' ' || tgenabled::text
                from pg_trigger where tgrelid = c.oid and not tgisinternal
            union all select polname || ' ' || pg_get_expr(polqual, polrelid)
                from pg_policy where polrelid = c.oid
            union all select 'row security' where relrowsecurity
            union all select pg_get_viewdef(c.oid) where relkind in ('v', 'm')
            order by 1) as definitions,
        array(select json_build_array(grantee::regrole, null) from aclexplode(relacl)
            union all select json_build_array(grantee::regrole, attname)
                from pg_attribute, aclexplode(attacl)
                where attrelid = c.oid and not attisdropped) as grants,
        (select json_object_agg(role, array(
            select attname from pg_attribute
            where attrelid = c.oid and attnum > 0 and not attisdropped
                and has_column_privilege(role, c.oid, attnum, 'select')))
         from unnest(%s::text[]) as role) as readable
    from pg_class c where relnamespace = %s::regnamespace and relkind in ('r', 'v', 'm')"""

FAILING_ROWS = {
    "unique": "select 1 from {} where id is not null group by id having count(*) > 1",
    "not_null": "select 1 from {} where id is null",
}


@dataclass
class Relation:
    oid: int
    kind: str
    columns: dict[str, str]  # their types, in order
    definitions: list[str]  # of its indexes, constraints, triggers, policies and query
    grants: set[tuple[str, str | None]]  # role, and column if any
    rows: list[Row] | None  # None for a view that cannot be read
    readable: dict[str, list[str]]  # by role: columns
    visible: dict[str, list[Row]] = field(default_factory=dict)  # by role, under row security

    @property
    def shape(self) -> tuple[str, list[tuple[str, str]]]:
        return self.kind, list(self.columns.items())

    @property
    def has_triggers(self) -> bool:
        return any("TRIGGER" in definition for definition in self.definitions)

    @property
    def has_hand_made_policy(self) -> bool:
        """Row security then stays on, though the hook that enabled it is gone."""
        return any(re.match(r"outside\d+ \(", definition) for definition in self.definitions)

    def cells(self, role: str, columns: list[str]) -> set[tuple[str, str]]:
        """The values in those columns that the role can read. "*" is that it may ask at all."""
        rows = self.visible.get(role, self.rows) or []
        readable = [column for column in self.readable[role] if column in columns]
        return {(c, str(row[c])) for row in rows for c in readable} | {(c, "*") for c in readable}


@dataclass
class Expectation:
    relation: Relation | None = None
    error: str | None = None  # why it cannot be built
    fails_after_commit: bool = False
    fails_a_test: bool = False
    commits_an_id_twice: bool = False
    is_withheld: bool = False  # a test fails before the commit, though a later hook may mend that


def bag(rows: list[Row] | None, columns: list[str]) -> Counter[tuple[str, ...]]:
    return Counter(tuple(str(row.get(column)) for column in columns) for row in rows or [])


def read_rows(db: Database, query: str, role: str = "none") -> list[Row]:
    rows: list[Row] = db.one(
        f"set local role {role}; select coalesce(json_agg(t), '[]') from ({query}) as t"
    )
    return rows


def observe(world: World, schema: str) -> dict[str, Relation]:
    """To be called in a transaction."""
    db, relations = world.db, {}
    for found in db.query(RELATIONS, [world.roles.guest, *world.roles.readers], schema):
        name = f"{schema}.{found.name}"
        grants = {(role, column) for role, column in found.grants if role != world.roles.owner}
        relation = relations[found.name] = Relation(
            found.oid,
            found.kind,
            dict(found.columns),
            found.definitions,
            grants,
            None,
            found.readable,
        )
        db.execute("savepoint reading")
        try:
            relation.rows = read_rows(db, f"table {name}")
        except psycopg2.Error:
            assert found.kind != "r", name
        for role, columns in found.readable.items():
            if columns and "row security" in found.definitions:
                query = f"select {', '.join(columns)} from {name}"
                relation.visible[role] = read_rows(db, query, role)
        db.execute("rollback to reading")
    return relations


def add_earlier_rows(db: Database, node: Node, this: str, earlier: Relation) -> None:
    """An incremental model keeps the rows that its batch does not replace.

    A wholly null key replaces nothing, and its row is added unless the table has it.
    """
    match = "false"
    if earlier.has_triggers:
        # Triggers are meant to act on a batch, so they decide the rows.
        db.execute(f"delete from {this}")
        rows = read_rows(db, f"table p.{node.name}")
    else:
        rows = earlier.rows or []
        if node.unique_key:
            old, new = (", ".join(f"{row}.{c}" for c in node.unique_key) for row in "on")
            match = f"({old}) is not distinct from ({new}) and not ({old}) is null"
    db.execute(
        f"""with o as (select * from json_populate_recordset(null::{this}, %s))
            insert into {this}
            (select * from o where not exists (select from {this} n where {match})
             except all select * from {this} where %s)
            union all
            select n.* from {this} n, lateral (select from o where {match} offset 1) as twin
            where %s""",
        json.dumps(rows),
        bool(node.unique_key),
        node.strategy == "merge",
    )


def expect(world: World, node: Node, earlier: Relation | None) -> Expectation:
    """Builds the node from nothing in another schema, as dbt would, and rolls that back.

    earlier is the table that an incremental model adds to.
    """
    db, this, expectation = world.db, f"scratch.{node.name}", Expectation()
    as_owner = f"set local role {world.roles.owner}"
    kind = "table" if node.kind in TABLES else node.kind.replace("_", " ")

    def run_hooks(in_transaction: bool) -> None:
        for hook in node.hooks:
            if hook.in_transaction == in_transaction:
                db.execute("; ".join(hook.statements).replace("{{ this }}", this))

    def fails_a_test() -> bool:
        return any(db.query(FAILING_ROWS[test].format(this)) for test in node.tests)

    db.execute("begin")
    try:
        db.execute(f"{as_owner}; create {kind} {this} as {node.plain_query()}")
        if earlier is not None:
            add_earlier_rows(db, node, this, earlier)
        db.execute(as_owner)
        for index in node.usable_indexes:
            db.execute(
                f"create {'unique' * index['unique']} index on {this} ({index['columns'][0]})"
            )
        run_hooks(True)
        for role in node.grants or []:
            db.execute(f"grant select on {this} to {role}")
        expectation.is_withheld = node.kind in TABLES and fails_a_test()
        expectation.commits_an_id_twice = bool(db.query(FAILING_ROWS["unique"].format(this)))
        expectation.fails_after_commit = True
        run_hooks(False)
        expectation.fails_after_commit = False
        for hook in world.project.end_hooks("scratch"):
            db.execute(hook)
        expectation.relation = observe(world, "scratch")[node.name]
        expectation.fails_a_test = fails_a_test()
    except psycopg2.Error as error:
        expectation.error = str(error)
    db.execute("rollback")
    return expectation
