"""A small project as data, which gives both its files and plain SQL that means the same."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

TABLES = ("table", "incremental", "seed")
STORED = (*TABLES, "materialized_view")
RELATIONS = (*STORED, "view")
SOURCE_COLUMNS = ("id", "a", "b")


@dataclass
class Column:
    """Holds small whole numbers whatever its type, so that every cast succeeds."""

    name: str
    type: str
    origin: str  # a column of the parent; if that is gone, the id takes its place


@dataclass
class Hook:
    statements: list[str]
    kinds: tuple[str, ...]  # of the nodes that it suits
    column: str | None
    in_transaction: bool


@dataclass(eq=False)
class Node:
    name: str
    kind: str
    parent: Node | None = None  # or the source
    own_columns: list[Column] | None = None  # or "select *"
    filter: Node | None = None  # a second parent, which has the ids to keep
    grants: list[str] | None = None
    all_hooks: list[Hook] = field(default_factory=list)
    tests: list[str] = field(default_factory=list)
    indexes: list[dict[str, Any]] = field(default_factory=list)
    strategy: str = "delete+insert"
    key: list[str] = field(default_factory=lambda: ["id"])
    on_schema_change: str = "sync_all_columns"
    seed_ids: list[int | None] = field(default_factory=lambda: [1, 2, 3, 4])

    @property
    def inputs(self) -> list[Column]:
        if self.parent is None:
            return [Column(name, "integer", name) for name in SOURCE_COLUMNS]
        return [Column(column.name, column.type, column.name) for column in self.parent.columns]

    @property
    def columns(self) -> list[Column]:
        return self.own_columns or self.inputs

    @property
    def column_names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def hooks(self) -> list[Hook]:
        """Those that suit the node as it is now, in the order in which they run."""
        columns = (None, *self.column_names)
        hooks = [h for h in self.all_hooks if self.kind in h.kinds and h.column in columns]
        return sorted(hooks, key=lambda hook: not hook.in_transaction)

    @property
    def has_late_hook(self) -> bool:
        return not all(hook.in_transaction for hook in self.hooks)

    @property
    def unique_key(self) -> list[str]:
        return [] if self.strategy == "append" else [c for c in self.key if c in self.column_names]

    @property
    def usable_indexes(self) -> list[dict[str, Any]]:
        is_indexed = self.kind in STORED and self.kind != "seed"
        return [i for i in self.indexes if is_indexed and i["columns"][0] in self.column_names]

    def seed_rows(self) -> list[list[int | None]]:
        return [
            [n if c.name == "id" else (n or 0) + len(c.origin) for c in self.columns]
            for n in self.seed_ids
        ]

    def select(self, refer: Callable[[Node | None], str]) -> str:
        available = [column.name for column in self.inputs]
        items = [
            f"{c.origin if c.origin in available else 'id'}::{c.type} as {c.name}"
            for c in self.own_columns or []
        ]
        query = f"select {', '.join(items) or '*'} from {refer(self.parent)} as parent"
        if self.filter is not None:
            query += f" where id in (select id from {refer(self.filter)} as other)"
        return query

    def plain_query(self) -> str:
        """Reads its parents where the project builds them."""
        if self.kind != "seed":
            return self.select(plain_reference)
        items = ", ".join(
            f"(cells ->> {i})::{c.type} as {c.name}" for i, c in enumerate(self.columns)
        )
        return f"select {items} from json_array_elements('{json.dumps(self.seed_rows())}') as cells"

    def file(self) -> tuple[str, str]:
        if self.kind != "seed":
            return f"models/{self.name}.sql", self.select(template_reference)
        lines = [",".join(self.column_names)]
        lines += [",".join(json.dumps(cell) for cell in row) for row in self.seed_rows()]
        return f"seeds/{self.name}.csv", "\n".join(lines)

    def properties(self) -> dict[str, Any]:
        return {"name": self.name, "columns": [{"name": "id", "data_tests": self.tests}]}

    def config(self) -> dict[str, Any]:
        config: dict[str, Any] = {"materialized": self.kind}
        if self.kind == "seed":
            config = {"column_types": {column.name: column.type for column in self.columns}}
        if self.kind == "incremental":
            config["incremental_strategy"] = self.strategy
            config["on_schema_change"] = self.on_schema_change
            config["unique_key"] = self.unique_key or None
        if self.grants is not None:
            config["grants"] = {"select": self.grants}
        if self.usable_indexes:
            config["indexes"] = self.usable_indexes
        if self.hooks:
            config["post-hook"] = [
                {"sql": sql, "transaction": hook.in_transaction}
                for hook in self.hooks
                for sql in hook.statements
            ]
        return {f"+{key}": value for key, value in config.items()}


def template_reference(node: Node | None) -> str:
    return "{{ source('raw', 'events') }}" if node is None else f"{{{{ ref('{node.name}') }}}}"


def plain_reference(node: Node | None) -> str:
    if node is None:
        return "raw.events"
    return f"({node.plain_query()})" if node.kind == "ephemeral" else f"p.{node.name}"


@dataclass
class Project:
    nodes: list[Node]  # parents first
    end_grantees: list[str] = field(default_factory=list)

    def end_hooks(self, schema: str) -> list[str]:
        return [f"grant select on all tables in schema {schema} to {r}" for r in self.end_grantees]

    def files(self) -> dict[str, str]:
        groups = {
            "models": [node for node in self.nodes if node.kind != "seed"],
            "seeds": [node for node in self.nodes if node.kind == "seed"],
        }
        settings: dict[str, Any] = {"name": "p", "on-run-end": self.end_hooks("p")}
        properties: dict[str, Any] = {"sources": [{"name": "raw", "tables": [{"name": "events"}]}]}
        for group, nodes in groups.items():
            settings[group] = {"p": {node.name: node.config() for node in nodes}}
            properties[group] = [node.properties() for node in nodes]
        return {
            "dbt_project.yml": json.dumps(settings),
            "models/properties.yml": json.dumps(properties),
            **dict(node.file() for node in self.nodes),
        }
