"""One build, and what must hold after it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from database import Database
from random_edits.oracle import Expectation, Relation, bag, expect, observe
from random_edits.project import TABLES, Node
from random_edits.world import World

RELKINDS = {"view": "v", "materialized_view": "m"} | dict.fromkeys(TABLES, "r")
# How a hook fails once a trigger has vetoed its DELETE.
VETOED = "could not create unique index|is violated by some row"

OUTSIDE_OBJECTS = """
    select concat_ws(' ', relname, relowner::regrole, relacl)
        from pg_class where relnamespace = 'app'::regnamespace
    union all select conname || ' ' || pg_get_constraintdef(oid)
        from pg_constraint where connamespace = 'app'::regnamespace and contype = 'f'
    union all select inhrelid::regclass || ' inherits ' || inhparent::regclass from pg_inherits"""
OUTSIDE_OIDS = "select relname, oid from pg_class where relnamespace = 'app'::regnamespace"


@dataclass
class State:
    relations: dict[str, Relation]
    outside_rows: dict[str, list[str]]
    outside_objects: set[str]
    outside_oids: dict[str, int]

    @staticmethod
    def of(world: World) -> State:
        db = world.db
        queries = {o.name: o.rows for o in world.outsiders if o.rows} | {"raw": "table raw.events"}
        db.execute("begin")
        try:
            return State(
                observe(world, "p"),
                {name: sorted(map(repr, db.query(query))) for name, query in queries.items()},
                {name for (name,) in db.query(OUTSIDE_OBJECTS)},
                dict(db.query(OUTSIDE_OIDS)),
            )
        finally:
            db.execute("rollback")


class Build:
    """Each check yields a sentence for each fault that it finds."""

    def __init__(self, world: World, owner: Database, in_transaction: bool, **options: Any) -> None:
        self.world = world
        self.in_transaction = in_transaction
        self.options = options
        self.before = State.of(world)
        owner.load("p", world.project.files())
        owner.execute("begin" if in_transaction else "select")
        owner.build("p", raise_on_failure=False, **options)
        owner.execute("commit" if in_transaction else "select")
        results = owner.call("results", "p")
        self.after = State.of(world)

        self.nodes = [node for node in world.project.nodes if node.kind != "ephemeral"]
        self.built = {row.name for row in results if row.status == "success"}
        self.failures = {r.name: r.message for r in results if r.status in ("error", "fail")}
        self.expected = cache(self.expect)

    def node(self, name: str) -> Node:
        return next(node for node in self.nodes if node.name == name)

    def added_to(self, node: Node) -> Relation | None:
        earlier = self.before.relations.get(node.name)
        is_batch = node.kind == "incremental" and not self.options.get("full_refresh")
        return earlier if is_batch and earlier is not None and earlier.kind == "r" else None

    def expect(self, name: str) -> Expectation:
        return expect(self.world, self.node(name), self.added_to(self.node(name)))

    def failed_after_commit(self, name: str) -> bool:
        """Such a node is in error, and yet published."""
        if "in a post-hook" not in self.failures.get(name, ""):
            return False
        old, message = self.before.relations.get(name), self.failures[name]
        is_vetoed = old is not None and old.has_triggers and bool(re.search(VETOED, message))
        is_obstructed = self.node(name).has_late_hook and ("outside" in message or is_vetoed)
        return is_obstructed or self.expected(name).fails_after_commit

    @property
    def remade_a_relation(self) -> bool:
        """Then the views above it may have been made again, though they were not built."""
        return any(
            (old.oid, old.shape) != (new.oid, new.shape) or any("hooked" in c for c in old.columns)
            for name, old in self.before.relations.items()
            if (new := self.after.relations.get(name)) and name in (*self.built, *self.failures)
        )

    @property
    def has_unique_materialized_view(self) -> bool:
        """It is refilled when its parent's columns change, and may refuse the rows."""
        return any(
            old.kind == "m" and any("UNIQUE" in definition for definition in old.definitions)
            for old in self.before.relations.values()
        )

    def no_node_is_passed_over(self) -> Iterator[str]:
        selected = self.options.get("selection", "").replace("+", "").split()
        for node in self.nodes:
            is_selected = not selected or node.name in selected
            if is_selected and not self.failures and node.name not in self.built:
                yield f"nothing failed, but {node.name} was not built"

    def built_nodes_equal_their_queries(self) -> Iterator[str]:
        for node in (node for node in self.nodes if node.name in self.built):
            expected, actual = self.expected(node.name), self.after.relations[node.name]
            if expected.relation is None:
                yield f"{node.name} was built, but plain SQL says: {expected.error}"
                continue
            wanted, columns = expected.relation, list(expected.relation.columns)
            if actual.kind != RELKINDS[node.kind]:
                yield f"{node.name} is of kind {actual.kind}"
            if not self.added_to(node) and [*actual.columns.items()] != [*wanted.columns.items()]:
                yield f"{node.name} has the columns {actual.columns}, not {wanted.columns}"
            elif actual.rows is None and wanted.rows is not None:
                yield f"{node.name} cannot be read"
            elif bag(actual.rows, columns) != bag(wanted.rows, columns):
                yield f"{node.name} has the rows {actual.rows}, not {wanted.rows}"
            has_failed = any(f"{test}_{node.name}_id" in self.failures for test in node.tests)
            if expected.is_withheld:
                yield f"{node.name} was published with rows that fail a test"
            elif expected.fails_a_test and not has_failed:
                yield f"{node.name} has rows that fail a test, but none failed"

    def other_nodes_are_unchanged(self) -> Iterator[str]:
        for name, old in self.before.relations.items():
            new = self.after.relations.get(name)
            if name in self.built or self.failed_after_commit(name):
                continue
            if new is None:
                if any(node.name == name for node in self.nodes):
                    yield f"{name} was not built, but is gone"
            elif old.kind == "r" or not self.remade_a_relation:
                for aspect, was, now in self.differences(old, new):
                    yield f"{name} was not built, but its {aspect} went from {was} to {now}"
        for name in self.after.relations.keys() - self.before.relations.keys() - self.built:
            if not self.failed_after_commit(name):
                yield f"{name} was not built, but has appeared"

    def differences(self, old: Relation, new: Relation) -> list[tuple[str, Any, Any]]:
        at_end = {(role, None) for role in self.world.project.end_grantees}
        aspects: list[tuple[str, Any, Any]] = [
            ("shape", old.shape, new.shape),
            ("definitions", old.definitions, new.definitions),
            ("grants", old.grants - at_end, new.grants - at_end),
        ]
        if old.kind != "v":
            aspects.append(("rows", bag(old.rows, [*old.columns]), bag(new.rows, [*old.columns])))
        return [aspect for aspect in aspects if aspect[1] != aspect[2]]

    def nothing_outside_changed(self) -> Iterator[str]:
        """An outside materialized view is filled anew if it has to be made again."""
        stored_views = {o.name for o in self.world.outsiders if o.sort == "view"}
        for name, rows in self.before.outside_rows.items():
            if (
                name in stored_views
                and self.after.outside_oids[name] != self.before.outside_oids[name]
            ):
                continue
            if rows != self.after.outside_rows[name]:
                yield f"the rows of {name} went from {rows} to {self.after.outside_rows[name]}"
        for name in self.before.outside_objects - self.after.outside_objects:
            yield f"{name} is gone"
        for name, old in self.before.relations.items():
            new = self.after.relations.get(name)
            if new is not None and new.kind == old.kind == "r":
                for definition in {*old.definitions} - {*new.definitions}:
                    if "outside" in definition:
                        yield f"{definition} is gone"

    def access_is_as_from_nothing(self) -> Iterator[str]:
        """A node that was not built may also keep the access that it had."""
        for node in self.nodes:
            actual, old = self.after.relations.get(node.name), self.before.relations.get(node.name)
            is_built = node.name in self.built
            if actual is None or self.failed_after_commit(node.name):
                continue
            if not is_built and (old is None or old.readable == actual.readable):
                continue
            wanted = self.expected(node.name).relation
            if wanted is None:
                continue
            columns = list(wanted.columns)
            for role in self.world.roles.readers:
                reads, may = actual.cells(role, columns), wanted.cells(role, columns)
                if old is not None and not is_built:
                    more = {*actual.readable[role]} - {*old.readable[role]}
                    if more and not wanted.readable[role]:
                        yield f"{role} can now read {more} of {node.name}, which was not built"
                elif reads - may or (actual.readable[role] and not wanted.readable[role]):
                    yield f"{role} can read {actual.readable[role]} of {node.name}: {reads - may}"
                elif may - reads and not actual.has_hand_made_policy:
                    yield f"{role} cannot read {may - reads} of {node.name}"

    def hand_made_grants_stay(self) -> Iterator[str]:
        """As in dbt, a grants config is the whole truth."""
        guest, ruled = self.world.roles.guest, {n.name for n in self.nodes if n.grants is not None}
        for name, column in sorted(self.world.hand_grants, key=str):
            relation = self.after.relations.get(name)
            if relation is not None and (guest, column) in relation.grants:
                continue
            self.world.hand_grants.remove((name, column))
            if relation is not None and name not in ruled and column in (None, *relation.columns):
                yield f"the grant made by hand on {name} {column or ''} is gone"
        for name, relation in self.after.relations.items():
            for role, column in relation.grants:
                if role == guest and (name, column) not in self.world.hand_grants:
                    yield f"a grant that nobody made is on {name} {column or ''}"

    def failures_have_a_reason(self) -> Iterator[str]:
        for node in (node for node in self.nodes if node.name in self.failures):
            message, expected = self.failures[node.name], self.expected(node.name)
            if not (expected.error or expected.is_withheld or self.is_obstructed(node, message)):
                yield f"{node.name} failed, but plain SQL builds it: {message}"

    def is_obstructed(self, node: Node, message: str) -> bool:
        """By something that a build from nothing does not meet."""
        old, wanted = self.before.relations.get(node.name), self.expected(node.name).relation
        if old is None or wanted is None:
            return False
        is_batch, is_reshaped = self.added_to(node) is not None, old.shape != wanted.shape
        if is_batch and old.has_triggers:
            return True  # there is no telling what rows they made
        children = [o for o in self.before.outside_objects if o.endswith(f"inherits p.{node.name}")]
        is_referenced = any(f"REFERENCES p.{node.name}(" in o for o in self.before.outside_objects)
        has_twins = self.expected(node.name).commits_an_id_twice
        kept_ids = {row["id"] for row in wanted.rows or []}
        # The id 0 comes only from a post-hook, after the foreign keys have been checked.
        loses_ids = any(row["id"] not in kept_ids - {0, "0"} for row in old.rows or [])
        # A materialized view is dropped when its SQL changes, and so is a column that a hook adds.
        is_remade = is_reshaped or old.kind == "m" or any("hooked" in c for c in old.columns)
        obstacles = {
            "which this target did not build": self.world.is_occupied(node),
            r"view p\.m": is_remade and "selection" in self.options,
            "violates foreign key|is not present in table": loses_ids,
            r"outside\d+_key|must be owner of table outside|inherits from it and has rows": True,
            "outside": is_remade,
            "which has row security, with a view": old.has_hand_made_policy,
            "other tables inherit|violates (check|not-null)": bool(children),
            "violates (unique|check|not-null)|cannot merge": is_batch,
            "cannot keep policy hooked": is_batch and is_reshaped,
            "cannot keep index": is_remade and self.has_unique_materialized_view,
            'could not build index "transformer_unique': has_twins and is_referenced,
            VETOED: old.has_triggers,
            "no unique constraint matching": has_twins,
            "its rows would be lost": is_reshaped and not self.options.get("full_refresh"),
        }
        return any(applies and re.search(words, message) for words, applies in obstacles.items())

    def faults(self) -> list[str]:
        checks = (
            self.no_node_is_passed_over,
            self.built_nodes_equal_their_queries,
            self.other_nodes_are_unchanged,
            self.nothing_outside_changed,
            self.access_is_as_from_nothing,
            self.hand_made_grants_stay,
            self.failures_have_a_reason,
        )
        return [f"{check.__name__}: {fault}" for check in checks for fault in check()]
