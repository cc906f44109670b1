"""The kinds of change. Each is a generator that yields whenever a build is due."""

from collections.abc import Callable, Iterator
from contextlib import closing
from random import Random

from backups import run_client
from database import Database
from random_changes.world import World

# What it yields says whether the build must reuse nothing at all.
Change = Callable[[World, Random], Iterator[bool]]
CHANGES: dict[str, Change] = {}

BUMP = "update raw.orders set amount = amount + 1 where id = {row}"

# Each is a list of steps, and a step is a list of statements with semicolons between.
SCRIPTS = {
    "insert": ["insert into raw.orders values ({n}, 1, 1)"],
    "update": [BUMP],
    "delete": ["delete from raw.orders where id = {row}"],
    "delete and insert": [
        "with gone as (delete from raw.orders where id = {row} returning *)"
        " insert into raw.orders select id, customer, amount + 1, mood, at from gone"
    ],
    "duplicate": [
        "insert into raw.orders values (1, 1, -{n})",
        "delete from raw.orders where amount = -{n}",
    ],
    "update between vacuums": ["vacuum raw.orders", f"{BUMP}; vacuum (freeze) raw.orders"],
    "delete between vacuums": [
        "vacuum raw.orders",
        "delete from raw.orders where id = {row}; vacuum raw.orders",
    ],
    "slot used again": [
        "delete from raw.family; vacuum raw.family; insert into raw.family values ({n})",
        "delete from raw.family; vacuum raw.family; insert into raw.family values (-{n})",
    ],
    "rollback": [f"begin; {BUMP}; rollback; select from raw.orders for update"],
    "truncate": ["truncate raw.family; insert into raw.family values ({n})"],
    "vacuum full": [f"{BUMP}; vacuum full raw.orders"],
    "replica role": [
        f"set session_replication_role = replica; {BUMP}; reset session_replication_role"
    ],
    "unlogged": ["update raw.scratch set n = {n}; vacuum raw.scratch"],
    "write to a partition": ["update raw.events_1 set n = {n}", "update raw.events_2 set n = {n}"],
    "attach and detach": [
        "create table raw.e{n} as select {n} as day, 1 as n;"
        " alter table raw.events attach partition raw.e{n} for values from ({n}) to ({n} + 1)",
        "alter table raw.events detach partition raw.e{n}",
    ],
    "inherit": [
        "create table raw.c{n} as select {n} as n; alter table raw.c{n} inherit raw.family",
        "alter table raw.c{n} no inherit raw.family",
    ],
    "column added again": [
        "alter table raw.orders drop note; alter table raw.orders add note text default '{n}'"
    ],
    "column renamed": [
        "alter table raw.orders rename note to x",
        "alter table raw.orders rename x to note",
    ],
    "table replaced": [
        "drop table raw.scratch; create unlogged table raw.scratch as select {n} as n"
    ],
    "view replaced": [
        "create or replace view raw.filtered as select id from raw.orders where id < {row}"
    ],
    "refresh": ["insert into raw.family values ({n})", "refresh materialized view raw.stored"],
    "function": [
        "create or replace function raw.bonus(n int) returns int immutable language sql"
        " as 'select n + {n}'"
    ],
    "enum label": [
        "alter type raw.mood rename value 'low' to 'm{n}'",
        "alter type raw.mood rename value 'm{n}' to 'low'",
    ],
    "composite type": [
        "alter type raw.pair rename attribute x to z",
        "alter type raw.pair rename attribute z to x",
    ],
    "shadowed name": [
        "create table shadow.unqualified as select {n} as n",
        "drop table shadow.unqualified",
    ],
    "shadowed function": [
        "create function shadow.signed(int) returns int immutable language internal as 'int4um'",
        "alter function shadow.signed rename to signed_{n}",
    ],
    "select revoked": [
        "revoke select on raw.replica from builder",
        "grant select on raw.replica to builder",
    ],
    "execute revoked": [
        "revoke execute on function raw.bonus from public",
        "grant execute on function raw.bonus to public",
    ],
    "row security": [
        "alter table raw.replica enable row level security",
        "alter table raw.replica disable row level security",
    ],
    "table edited": ["update {p}.totals set total = 0", "delete from {p}.merged where id = {row}"],
    "table emptied": ["truncate {p}.best; truncate {p}.codes"],
    "table dropped": ["drop table {p}.moods"],
    "column dropped": ["alter table {p}.days drop day"],
    "view edited": [
        "create or replace view {p}.staged as"
        " select id, customer, 0 as amount, mood, at from raw.orders"
    ],
    "index dropped": ["drop index {p}.hooked_n_idx"],
}


def scripted(steps: list[str]) -> Change:
    def run(world: World, dice: Random) -> Iterator[bool]:
        values = {"n": world.fresh_number(), "row": dice.randint(2, 2600)}
        for step in steps:
            for project in "pq" if "{p}" in step else "p":
                for statement in step.format(p=project, **values).split(";"):
                    world.db.execute(statement.replace("builder", world.role))
            yield False

    return run


CHANGES.update({name: scripted(steps) for name, steps in SCRIPTS.items()})


def change(function: Change) -> Change:
    CHANGES[function.__name__.replace("_", " ")] = function
    return function


@change
def late_commit(world: World, dice: Random) -> Iterator[bool]:
    with closing(world.db.connect()) as writer:
        writer.execute("begin;" + BUMP.format(row=1))
        world.db.execute("insert into raw.orders values (%s, 2, 2)", world.fresh_number())
        yield False
        writer.execute("commit")
    yield False


@change
def many_subtransactions(world: World, dice: Random) -> Iterator[bool]:
    """More than a snapshot has room for."""
    with closing(world.db.connect()) as writer:
        writer.execute("begin;" + f"savepoint s; {BUMP.format(row=1)};" * 71)
        writer.execute(f"savepoint s; {BUMP.format(row=1)}; rollback to s")
        world.db.execute("insert into raw.orders values (%s, 2, 2)", world.fresh_number())
        yield False
        writer.execute("commit")
    yield False


@change
def logical_apply(world: World, dice: Random) -> Iterator[bool]:
    name = f"publisher_{(number := world.fresh_number())}"
    world.db.execute(f"create database {name}")
    with closing(Database(name, **world.db.options)) as publisher:
        publisher.execute(
            "create schema raw; create table raw.replica (n int);"
            " create publication everything for all tables"
        )
        # Within one cluster, a subscription that made its own slot would wait for itself.
        publisher.execute("select pg_create_logical_replication_slot(%s, 'pgoutput')", name)
        world.db.execute(
            f"create subscription {name} connection %s publication everything"
            " with (create_slot = false, copy_data = false)",
            " ".join(
                f"{key}={value}" for key, value in {**publisher.options, "dbname": name}.items()
            ),
        )
        publisher.execute("insert into raw.replica values (%s)", number)
    world.db.wait_for("select count(*) from raw.replica where n = %s", number)
    world.db.execute(f"drop subscription {name}")
    yield False


@change
def setting(world: World, dice: Random) -> Iterator[bool]:
    for name, values in (
        ("TimeZone", ["Asia/Tokyo", "UTC"]),
        ("DateStyle", ["ISO, DMY", "ISO, MDY"]),
    ):
        world.settings[name] = values[world.settings.get(name) == values[0]]
        yield False


@change
def role_renamed(world: World, dice: Random) -> Iterator[bool]:
    old, world.role = world.role, f"role_{world.fresh_number()}"
    world.db.execute(f"alter role {old} rename to {world.role}")
    yield False


@change
def var(world: World, dice: Random) -> Iterator[bool]:
    world.factor += 1
    yield False


@change
def seed_file(world: World, dice: Random) -> Iterator[bool]:
    world.files["seeds/codes.csv"] += f"{world.fresh_number()}\n"
    yield False


@change
def config(world: World, dice: Random) -> Iterator[bool]:
    query = world.files["models/best.sql"]
    for text in ("{{ config(unlogged=true) }}" + query, query):
        world.files["models/best.sql"] = text
        yield False


@change
def what_a_hook_renders(world: World, dice: Random) -> Iterator[bool]:
    hook = "{{ config(post_hook='{{ index_of(this) }}') }}"
    world.files["models/indexed.sql"] = hook + " select 1 as a, 2 as b"
    for column in "ab":
        world.files["macros/index_of.sql"] = (
            f"{{% macro index_of(t) %}} create index on {{{{ t }}}} ({column}) {{% endmacro %}}"
        )
        yield False


@change
def contract(world: World, dice: Random) -> Iterator[bool]:
    world.files["models/typed.sql"] = "{{ config(contract={'enforced': true}) }} select 1.25 as n"
    for scale in (1, 2):
        world.files["models/typed.yml"] = (
            f"models: [{{name: typed, columns: [{{name: n, data_type: 'numeric(5,{scale})',"
            " constraints: [{type: unique}]}]}]"
        )
        yield False
    for project in "pq":
        world.db.execute(f"alter table {project}.typed drop constraint typed_n_key")
    yield False


@change
def severity(world: World, dice: Random) -> Iterator[bool]:
    for level in ("warn", "error"):
        world.files["tests/strict.sql"] = (
            f"{{{{ config(severity='{level}', warn_if='>1') }}}} select 1"
        )
        yield False
    del world.files["tests/strict.sql"]
    yield False


@change
def restore(world: World, dice: Random) -> Iterator[bool]:
    name = f"restored_{world.fresh_number()}"
    dump = world.cluster.folder / "dump"
    run_client("pg_dump", world.db, "--format=custom", "--file", dump)
    world.db.execute(f"create database {name}")
    world.db.execute(f"grant create on database {name} to {world.role}")
    world.db.close()
    world.db = Database(name, **world.db.options)
    run_client("pg_restore", world.db, dump)
    world.db.execute(f"grant usage on schema transformer_catalog to {world.role}")
    yield True


def restart(world: World, *actions: list[str]) -> None:
    world.db.close()
    for action in actions:
        world.cluster.run("ctl", *action)
    world.db = Database(world.db.name, **world.db.options)


@change
def crash(world: World, dice: Random) -> Iterator[bool]:
    """It empties the unlogged source."""
    world.db.execute("insert into raw.scratch values (1)")
    yield False
    restart(world, ["restart", "-m", "immediate"])
    yield False


@change
def promoted_standby(world: World, dice: Random) -> Iterator[bool]:
    (world.cluster.data / "standby.signal").touch()
    restart(world, ["restart"], ["promote"])
    yield True
