"""One project signed over the same sources: "p" is built as usual, and "q" without reuse."""

import json
from typing import Any

from builder import TABLE, incremental
from cluster import Cluster
from database import Database

# orders has several ranges of pages, so that its visibility map matters.
SOURCES = """
    create role builder;
    create extension transformer;
    grant usage on schema transformer_catalog to builder;
    grant create on database postgres to builder;
    create schema raw;
    create schema shadow;
    create type raw.mood as enum ('low', 'high');
    create type raw.pair as (x int, y int);
    create table raw.orders (id int, customer int, amount int, mood raw.mood, at timestamptz,
                             note text, filler char(400) default '');
    alter table raw.orders set (autovacuum_enabled = off);
    insert into raw.orders select id, id % 7, id % 100, 'low', '2024-03-01 23:30Z', 'n'
        from generate_series(1, 2600) id;
    create table raw.events (day int, n int) partition by range (day);
    create table raw.events_1 partition of raw.events for values from (1) to (2);
    create table raw.events_2 partition of raw.events for values from (2) to (3);
    insert into raw.events values (1, 1), (2, 2);
    create table raw.family as select 1 as n;
    create unlogged table raw.scratch as select 1 as n;
    create table raw.replica as select 1 as n;
    create table raw.pairs as select '(1,2)'::raw.pair as pair;
    create view raw.filtered as select id from raw.orders where id < 10;
    create materialized view raw.stored as select sum(n) as n from raw.family;
    create table public.unqualified as select 1 as n;
    create function raw.bonus(n int) returns int immutable language sql as 'select n + 1';
    create function public.signed(int) returns int immutable language internal as 'int4abs';
    create function raw.tally() returns bigint immutable language plpgsql
        as 'begin return (select sum(n) from raw.family); end';
    grant usage on schema raw, shadow to builder;
    grant select on all tables in schema raw, public to builder;
    alter default privileges grant select on tables to builder"""

TABLES = ["orders", "events", "family", "scratch", "replica", "pairs", "filtered", "stored"]
ORDERS = "{{ ref('staged') }}"


def source(name: str) -> str:
    return f"{{{{ source('raw', '{name}') }}}}"


FILES = {
    "dbt_project.yml": "name: twin\nmodels: {twin: {+materialized: table}}",
    "models/sources.yml": json.dumps(
        {"sources": [{"name": "raw", "tables": [{"name": name} for name in TABLES]}]}
    ),
    "models/staged.sql": "{{ config(materialized='view') }}"
    f" select id, customer, amount, mood, at from {source('orders')}",
    "models/totals.sql": f"select customer, sum(amount) as total from {ORDERS} group by 1",
    "models/best.sql": "select max(total) as total from {{ ref('totals') }}",
    "models/moods.sql": f"select distinct mood::text from {ORDERS}",
    "models/days.sql": f"select distinct at::date as day, at::text as at from {ORDERS}",
    "models/whole.sql": f"select to_jsonb(o) as o from {source('orders')} o where id = 1",
    "models/bonus.sql": f"select sum(raw.bonus(n)) as n from {source('replica')}",
    "models/tally.sql": "select raw.tally() as n",
    "models/recent.sql": f"select sum(n) as n from {source('events')} where day >= 2",
    "models/fields.sql": f"select to_jsonb(pair) as pair from {source('pairs')}",
    "models/named.sql": "select n, current_user::text as who from unqualified",
    "models/resolved.sql": "{{ config(materialized='view') }} select signed(1) as n",
    "models/factor.sql": "select {{ var('factor') }} * sum(n) as n from {{ ref('codes') }}",
    "models/hooked.sql": TABLE + '{{ config(post_hook="create index on {{ this }} (n)") }}'
    f" select n from {source('replica')}",
    "models/frozen.sql": "{{ config(materialized='materialized_view') }}"
    " select sum(total) as total from {{ ref('totals') }}",
    "models/merged.sql": incremental(unique_key="id") + f"select id, amount from {ORDERS}",
    "models/appended.sql": incremental("append")
    + f"select id from {ORDERS} {{% if is_incremental() %}}"
    " where id > (select max(id) from {{ this }}) {% endif %}",
    "seeds/codes.csv": "n\n1\n2\n",
    "snapshots/history.yml": "snapshots: [{name: history, relation: ref('totals'),"
    " config: {unique_key: customer, strategy: check, check_cols: [total]}}]",
    "tests/even.sql": "{{ config(severity='warn') }}"
    f" select 1 from {ORDERS} having sum(amount) % 2 = 1",
    "models/tests.yml": "models: [{name: totals, columns: [{name: customer, tests: [unique]}]},"
    " {name: staged, columns: [{name: id, tests: [unique, not_null]}]}]",
    **{
        f"models/all_{name}.sql": f"select t::text as t from {source(name)} t"
        for name in ("events", "family", "scratch", "filtered", "stored")
    },
}
NEVER_REUSED = {"tally"}


class World:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.db = cluster.connect()
        self.db.execute(SOURCES)
        self.files = dict(FILES)
        self.role = "builder"
        self.settings = {"search_path": "shadow, public"}
        self.factor = 1
        self.serial = 10_000
        self.in_transaction = False
        self.loaded: dict[str, str] = {}

    def fresh_number(self) -> int:
        self.serial += 1
        return self.serial

    def as_builder(self) -> Database:
        db = self.db.connect()
        db.execute(f"set role {self.role}")
        for name, value in self.settings.items():
            db.execute("select set_config(%s, %s, false)", name, value)
        return db

    def build(self, db: Database, project: str) -> dict[str, Any]:
        db.execute("begin" if self.in_transaction else "select")
        db.build(
            project, vars={"factor": self.factor}, reuse=project == "p", raise_on_failure=False
        )
        db.execute("commit" if self.in_transaction else "select")
        return {row.name: row for row in db.call("results", project)}

    def contents(self, project: str) -> dict[str, Any]:
        found = {}
        for name, persistence, indexes in self.db.query(
            "select relname, relpersistence, (select count(*) from pg_index where indrelid = oid)"
            " from pg_class where relnamespace = %s::regnamespace and relkind in ('r', 'v', 'm')",
            project,
        ):
            row = "(customer, total, dbt_valid_to is null)" if name == "history" else "t"
            digest = f"select sum(hashtextextended({row}::text, 0)) from {project}.{name} t"
            found[name] = (persistence, indexes, self.db.one(digest))
        return found

    def compare(self) -> dict[str, Any]:
        """Fails unless reuse made no difference. Returns the results of the usual build."""
        db = self.as_builder()
        for project in "pq" if self.loaded != self.files else "":
            db.call("load_files", project, self.files, vars={"factor": 1})
        self.loaded = dict(self.files)
        results = {project: self.build(db, project) for project in "pq"}
        db.close()
        for name, row in results["q"].items():
            usual = results["p"][name]
            if row.action == "reused" or (row.status, row.failures) != (
                usual.status,
                usual.failures,
            ):
                raise AssertionError(f"{usual} with reuse, and {row} without")
        ours, theirs = self.contents("p"), self.contents("q")
        if stale := [name for name in ours | theirs if ours.get(name) != theirs.get(name)]:
            raise AssertionError(f"stale: {stale}")
        return results["p"]

    def check_idle(self) -> None:
        """A model that reads its own table needs one more build, which changes nothing."""
        db = self.as_builder()
        for allowed in ({"appended"}, set()):
            results = self.build(db, "p")
            built = {
                name: row.reason
                for name, row in results.items()
                if row.action != "reused" and row.status in ("success", "pass")
            }
            if not NEVER_REUSED <= set(built) <= NEVER_REUSED | allowed:
                raise AssertionError(f"an idle build ran {built}")
            if set(built) == NEVER_REUSED:
                break
        db.close()
