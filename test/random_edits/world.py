"""A database with a project in it, and the changes that people make to both between builds."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from random import Random

import psycopg2

from database import Database
from random_edits.project import RELATIONS, STORED, TABLES, Column, Hook, Node, Project

KINDS = (*RELATIONS, "ephemeral")
ID_TYPES = ("integer", "bigint", "numeric")
CLEAN_IDS: list[int | None] = [1, 2, 3, 4]

SETUP = """
    drop schema if exists p, raw, app, scratch cascade;
    create schema p authorization {owner};
    create schema scratch authorization {owner};
    create schema raw;
    create schema app;
    grant usage on schema p, scratch, raw, app to public;
    grant create on schema app to {owner};
    create table raw.events (id int, a int, b int);
    grant select on raw.events to {owner};
    create function raw.shift() returns trigger language plpgsql
        as 'begin new.id := new.id + 100; return new; end';
    create function raw.veto() returns trigger language plpgsql as 'begin return null; end'"""

ROW_SECURITY = "alter table THIS enable row level security"
HOOKS: dict[str, tuple[tuple[str, ...], list[str]]] = {
    "grants": (RELATIONS, ["grant select on THIS to ROLE"]),
    "grants a column": (RELATIONS, ["grant select (COLUMN) on THIS to ROLE"]),
    "grants in a block": (RELATIONS, ["do $$ begin grant select on THIS to ROLE; end $$"]),
    "enables row security": (TABLES, [ROW_SECURITY]),
    "makes a policy": (
        TABLES,
        [
            ROW_SECURITY,
            "create policy NAME on THIS to ROLE using (COLUMN::int % 2 = PARITY)",
            "grant select on THIS to ROLE",
        ],
    ),
    "makes a restrictive policy": (
        TABLES,
        [
            ROW_SECURITY,
            "create policy NAME_all on THIS using (true)",
            "create policy NAME on THIS as restrictive using (id::int % 2 = PARITY)",
        ],
    ),
    "fills nulls and forbids them": (
        TABLES,
        [
            "update THIS set COLUMN = '0' where COLUMN is null",
            "alter table THIS alter COLUMN set not null",
        ],
    ),
    "removes duplicates and adds a key": (
        TABLES,
        [
            "delete from THIS where id in (select id from THIS group by id having count(*) > 1)",
            "alter table THIS add unique (id)",
        ],
    ),
    "removes rows and adds a check": (
        TABLES,
        ["delete from THIS where id = 5", "alter table THIS add constraint NAME check (id <> 5)"],
    ),
    "spoils a row": (TABLES, ["update THIS set id = null where id = 6"]),
    "fails on a row": (RELATIONS, ["select sum(1 / (id - 6)) from THIS"]),
    "indexes": (STORED, ["create index if not exists NAME on THIS (COLUMN)"]),
    "adds a trigger": (
        TABLES,
        ["create trigger NAME before insert on THIS for each row execute function raw.shift()"],
    ),
    "adds a column": (TABLES, ["alter table THIS add column if not exists NAME int default 7"]),
}
DATA: dict[str, list[int | None]] = {
    "more": [1, 2, 3, 4, 5, 6],
    "fewer": [2, 3, 5],
    "nulls": [1, 2, 3, 4, None],
    "duplicates": [1, 2, 2, 3, 4],
    "no": [],
}
ACTIONS = ("cascade", "set null", "set default", "restrict", "no action initially deferred")


@dataclass
class Roles:
    owner: str
    application: str
    guest: str  # is given access only by hand
    readers: list[str]  # are given access only by the project


@dataclass
class Outsider:
    """Something made by hand, on or in place of a node's relation."""

    name: str
    sort: str
    node: Node
    removal: str
    rows: str | None = None  # a query for those that it holds


class World:
    """Each change returns whether it found something to apply to."""

    def __init__(self, db: Database, roles: Roles, random: Random) -> None:
        self.db = db
        self.roles = roles
        self.random = random
        self.numbers = itertools.count(1)
        self.log: list[str] = []
        self.last_picked: Node | None = None
        self.outsiders: list[Outsider] = []
        self.hand_grants: set[tuple[str, str | None]] = set()  # relation, and column if any
        self.rerouted: set[str] = set()  # nodes that have not been built from their new parents

        db.execute(SETUP.format(owner=roles.owner))
        self.fill_source(CLEAN_IDS)
        self.project = Project([])
        for kind in ("table", *random.choices(("table", "view", "incremental"), k=2), "view"):
            self.add_node(kind)

    def name(self, prefix: str) -> str:
        return f"{prefix}{next(self.numbers)}"

    def by_hand(self, sql: str) -> bool:
        try:
            self.db.execute(sql)
        except psycopg2.Error:
            return False
        self.log.append(" ".join(sql.split()))
        return True

    def pick(self, kinds: tuple[str, ...] = RELATIONS) -> Node:
        """Often the last one again, since faults lie where changes meet."""
        nodes = [node for node in self.project.nodes if node.kind in kinds] or self.project.nodes
        if self.last_picked not in nodes or self.random.random() < 0.4:
            self.last_picked = self.random.choice(nodes)
        assert self.last_picked is not None
        return self.last_picked

    def grantee(self) -> str:
        return self.random.choice([*self.roles.readers * 2, "public"])

    def is_occupied(self, node: Node) -> bool:
        return any(outsider.name == f"p.{node.name}" for outsider in self.outsiders)

    # The project

    def add_node(self, kind: str) -> Node:
        nodes = self.project.nodes
        node = Node(self.name("m"), kind, self.random.choice(nodes) if nodes else None)
        if self.random.random() < 0.6:
            node.own_columns = node.inputs
        if nodes and self.random.random() < 0.25:
            node.filter = self.random.choice(nodes)
        nodes.append(node)
        return node

    def columns_to_edit(self) -> list[Column]:
        node = self.pick(KINDS)
        node.own_columns = node.columns
        return node.own_columns

    def add_column(self) -> bool:
        columns = self.columns_to_edit()
        column = Column(self.name("c"), "integer", self.random.choice(columns).origin)
        columns.insert(self.random.randint(0, len(columns)), column)
        return True

    def drop_column(self) -> bool:
        columns = self.columns_to_edit()
        column = self.random.choice(columns)
        if column.name == "id":
            return False
        columns.remove(column)
        return True

    def rename_column(self) -> bool:
        column = self.random.choice(self.columns_to_edit())
        if column.name == "id":
            return False
        column.name = self.name("c")
        return True

    def reorder_columns(self) -> bool:
        columns = self.columns_to_edit()
        columns.append(columns.pop(0))
        return len(columns) > 1

    def retype_column(self) -> bool:
        column = self.random.choice(self.columns_to_edit())
        types = ID_TYPES if column.name == "id" else (*ID_TYPES, "text")
        column.type = self.random.choice([name for name in types if name != column.type])
        return True

    def select_star(self) -> bool:
        node = self.pick(KINDS)
        columns, node.own_columns = node.own_columns, None
        return columns is not None

    def change_kind(self, kind: str) -> bool:
        node = self.pick(KINDS)
        if node.kind == kind or self.is_occupied(node):
            return False
        node.kind = kind
        self.rerouted.add(node.name)
        return True

    def change_key(self) -> bool:
        node = self.pick(("incremental",))
        node.strategy = self.random.choice(("append", "merge", "delete+insert"))
        node.key = sorted({"id", self.random.choice(node.column_names)})
        node.on_schema_change = self.random.choice(("sync_all_columns", "append_new_columns"))
        return node.kind == "incremental"

    def change_indexes(self) -> bool:
        node = self.pick(STORED)
        column = self.random.choice(node.column_names)
        node.indexes = [{"columns": [column], "unique": column == "id"}]
        return bool(node.usable_indexes)

    def route_through_new_model(self) -> bool:
        """The old parent's columns change too, so the view's old definition cannot stay."""
        view = self.pick(("view", "materialized_view"))
        if view.parent is None or view.kind in TABLES:
            return False
        between = Node(self.name("m"), self.random.choice(("view", "table", "ephemeral")))
        between.parent, between.own_columns = view.parent, view.inputs
        view.parent.own_columns = view.parent.columns
        for old, new in zip(view.parent.own_columns, between.own_columns, strict=True):
            if old.name != "id":
                old.name = new.origin = self.name("c")
        view.parent = between
        self.project.nodes.insert(self.project.nodes.index(view), between)
        self.rerouted |= {view.name, between.name}
        return True

    def set_grants(self) -> bool:
        self.pick().grants = sorted({self.grantee() for _ in range(self.random.randint(0, 2))})
        return True

    def remove_grants(self) -> bool:
        nodes = [node for node in self.project.nodes if node.grants]
        if nodes:
            self.random.choice(nodes).grants = None
        return bool(nodes)

    def add_hook(self, purpose: str) -> bool:
        kinds, statements = HOOKS[purpose]
        node = self.pick(kinds)
        column = self.random.choice(node.column_names)
        text = "\n".join(statements)
        needed = column if "COLUMN" in text else None
        for word, value in {
            "THIS": "{{ this }}",
            "NAME": self.name("hooked"),
            "ROLE": self.grantee(),
            "COLUMN": column,
            "PARITY": self.random.choice("01"),
        }.items():
            text = text.replace(word, value)
        node.all_hooks.append(Hook(text.split("\n"), kinds, needed, self.random.random() < 0.6))
        return node.kind in kinds

    def remove_hook(self) -> bool:
        hooks = [(node, hook) for node in self.project.nodes for hook in node.hooks]
        if hooks:
            node, hook = self.random.choice(hooks)
            node.all_hooks.remove(hook)
        return bool(hooks)

    def move_hook(self) -> bool:
        hooks = [hook for node in self.project.nodes for hook in node.hooks]
        if hooks:
            self.random.choice(hooks).in_transaction ^= True
        return bool(hooks)

    def grant_on_run_end(self) -> bool:
        self.project.end_grantees = [self.random.choice(self.roles.readers)]
        return True

    def remove_on_run_end(self) -> bool:
        grantees, self.project.end_grantees = self.project.end_grantees, []
        return bool(grantees)

    def add_test(self, test: str) -> bool:
        node = self.pick(TABLES)
        node.tests = sorted({*node.tests, test})
        return node.kind in TABLES

    # The data

    def fill_source(self, ids: list[int | None]) -> None:
        step = next(self.numbers)
        self.by_hand(f"""
            delete from raw.events;
            insert into raw.events select id, id + {step}, nullif(id + {step}, {step + 2})
            from unnest(array[{", ".join(str(n or "null") for n in ids)}]::int[]) as id""")

    def change_data(self, ids: list[int | None]) -> bool:
        self.fill_source(ids)
        for node in self.project.nodes:
            node.seed_ids = ids
        return True

    # Outside the project

    def stored_columns(self, node: Node) -> list[str]:
        """Those of the last build, with any that its hooks added."""
        query = """select attname from pg_attribute
            where attrelid = to_regclass(%s) and attnum > 0 and not attisdropped order by attnum"""
        return [name for (name,) in self.db.query(query, f"p.{node.name}")]

    def attach(
        self, sort: str, kinds: tuple[str, ...], sql: str, removal: str, rows: str = ""
    ) -> bool:
        node, name = self.pick(kinds), self.name("outside")
        owner = self.random.choice((self.roles.owner, self.roles.application))
        column = self.random.choice(self.stored_columns(node) or node.column_names)
        sql, removal, rows = (
            text.format(this=f"p.{node.name}", name=name, owner=owner, column=column)
            for text in (sql, removal, rows)
        )
        if node.kind not in kinds or self.is_occupied(node) or not self.by_hand(sql):
            return False
        self.outsiders.append(Outsider(name, sort, node, removal, rows or None))
        return True

    def add_view(self, kind: str) -> bool:
        return self.attach(
            "view",
            RELATIONS,
            f"""create {kind} app.{{name}} as select {{column}} from {{this}};
                grant select on app.{{name}} to {self.roles.guest};
                alter {kind} app.{{name}} owner to {{owner}}""",
            f"drop {kind} app.{{name}}",
            "" if kind == "view" else "table app.{name}",
        )

    def add_policy(self) -> bool:
        return self.attach(
            "policy",
            TABLES,
            f"create policy {{name}} on {{this}} to {self.roles.guest} using ({{column}} is null)",
            "drop policy if exists {name} on {this}",
        )

    def add_foreign_key(self, action: str) -> bool:
        """It uses a key that the project made, or else brings its own."""
        table = f"""
            create table app.{{name}} (
                id int references {{this}} (id) on update cascade on delete {action});
            alter table app.{{name}} owner to {{owner}};
            insert into app.{{name}} select id from only {{this}} where id <= 4"""
        removal = "drop table app.{name}; drop index if exists p.{name}_key cascade"
        return any(
            self.attach("foreign key", TABLES, key + table, removal, "table app.{name}")
            for key in ("", "create unique index {name}_key on {this} (id);")
        )

    def add_child(self, row_count: int) -> bool:
        """A batch is meant to reach a child's rows, so they have an id that no batch has."""
        return self.attach(
            "child",
            TABLES,
            f"""create table app.{{name}} (note text) inherits ({{this}});
                insert into app.{{name}} (id, note) select -{next(self.numbers)}, 'kept'
                limit {row_count};
                alter table app.{{name}} owner to {{owner}}""",
            "drop table app.{name}",
            "select id::int, note from app.{name}",
        )

    def add_trigger(self) -> bool:
        event, function = self.random.choice((("insert", "shift"), ("delete", "veto")))
        return self.attach(
            "trigger",
            TABLES,
            f"""create trigger {{name}} before {event} on {{this}}
                for each row execute function raw.{function}()""",
            "drop trigger if exists {name} on {this}",
        )

    def grant_by_hand(self, is_for_column: bool) -> bool:
        node = self.pick()
        column = self.random.choice(node.column_names) if is_for_column else None
        columns = f"({column})" if column else ""
        if self.is_occupied(node) or not self.by_hand(
            f"grant select {columns} on p.{node.name} to {self.roles.guest}"
        ):
            return False
        self.hand_grants.add((node.name, column))
        return True

    def take_applications_name(self) -> bool:
        """An incremental model adopts whatever table it finds, so it is not among the kinds."""
        node = self.add_node(self.random.choice(("table", "seed", "view", "materialized_view")))
        name = f"p.{node.name}"
        self.outsiders.append(
            Outsider(name, "namesake", node, f"drop table {name}", f"table {name}")
        )
        return self.by_hand(f"""
            create table {name} as select 1 as id, 'a@example.com' as email;
            alter table {name} owner to {self.roles.owner}""")

    def remove(self, outsiders: list[Outsider]) -> None:
        for outsider in outsiders:
            self.by_hand(outsider.removal)
            self.outsiders.remove(outsider)


def variants(
    title: str, change: Callable[..., bool], choices: dict[str, object]
) -> dict[str, Callable[[World], bool]]:
    def apply(choice: object, world: World) -> bool:
        return change(world, choice)

    return {title.format(name): partial(apply, choice) for name, choice in choices.items()}


CHANGES: dict[str, Callable[[World], bool]] = {
    "add a column": World.add_column,
    "drop a column": World.drop_column,
    "rename a column": World.rename_column,
    "reorder columns": World.reorder_columns,
    "retype a column": World.retype_column,
    "select *": World.select_star,
    "change a key": World.change_key,
    "change indexes": World.change_indexes,
    "route a view through a new model": World.route_through_new_model,
    "set grants": World.set_grants,
    "remove grants": World.remove_grants,
    "remove a hook": World.remove_hook,
    "move a hook across the commit": World.move_hook,
    "grant on run end": World.grant_on_run_end,
    "remove on-run-end": World.remove_on_run_end,
    "outside policy": World.add_policy,
    "outside trigger": World.add_trigger,
    "name a node as an application's table": World.take_applications_name,
    **variants("become {}", World.change_kind, {kind: kind for kind in KINDS}),
    **variants("hook that {}", World.add_hook, {purpose: purpose for purpose in HOOKS}),
    **variants("{} test", World.add_test, {test: test for test in ("unique", "not_null")}),
    **variants("source with {} rows", World.change_data, dict(DATA)),
    **variants("outside {}", World.add_view, {v: v for v in ("view", "materialized view")}),
    **variants("outside key with {}", World.add_foreign_key, {a: a for a in ACTIONS}),
    **variants("outside child {}", World.add_child, {"without rows": 0, "with rows": 1}),
    **variants("grant {} by hand", World.grant_by_hand, {"a relation": False, "a column": True}),
}
