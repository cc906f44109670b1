"""Work whose cost could outgrow its size, each kind at a usual size and at ten times it."""

import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import psycopg2

from bench import datasets
from bench.server import Server
from bench.tools import THREADS
from database import Database, in_background

GROWTH = 10
TIMEOUT = "60s"
TABLE = "{{ config(materialized='table') }}"

# The work to time. It may return a remark, or a function that finds one once the clock has stopped.
Remark = str | Callable[[float], str] | None
Work = Callable[[Database], Remark]


@dataclass
class Cost:
    title: str  # with a place for the size
    usual: int
    prepare: Callable[[Database, int, Path], Work]


def build(db: Database) -> None:
    db.build("p", threads=THREADS, reuse=False)


def models(count: int, code: str) -> dict[str, str]:
    return {f"models/m{n}.sql": code for n in range(count)}


def built(db: Database, code: str) -> None:
    db.load("p", {"models/t.sql": code})
    build(db)


def times_as_long(db: Database, what: str, statement: str) -> Callable[[float], str]:
    """Times a statement and undoes it. The result compares another time with that one."""
    db.execute("begin")
    began = time.perf_counter()
    db.execute(statement)
    reference = time.perf_counter() - began
    db.execute("rollback")
    return lambda seconds: f"{seconds / reference:.1f} times {what}"


def then(work: Callable[[Database], None], remark: Callable[[float], str]) -> Work:
    def both(db: Database) -> Remark:
        work(db)
        return remark

    return both


def build_under_reader(db: Database) -> str:
    reader = db.connect()
    run = in_background(build, db)
    longest = 0.0
    while not run.done():
        began = time.perf_counter()
        reader.execute("select from p.t limit 1")
        longest = max(longest, time.perf_counter() - began)
        time.sleep(0.01)
    run.result()
    return f"a reader waited {longest:.2f} s"


def wide(db: Database, size: int, folder: Path) -> Work:
    db.call("load_files", "p", datasets.wide_project(size))
    return build


def graph_build(db: Database, size: int, folder: Path) -> Work:
    db.load("p", models(size, "select '{{ graph.nodes[model.unique_id].name if execute }}' as x"))
    return build


def graph_compile(db: Database, size: int, folder: Path) -> Work:
    graph_build(db, size, folder)
    return lambda db: db.execute("select count(*) from transformer_nodes('p', compile => true)")


def appends(db: Database, size: int, folder: Path) -> Work:
    code = f"""{{% set ns = namespace(q='') %}}
        {{% for i in range({size}) %}}{{% set ns.q = ns.q ~ 'x' * 400 %}}{{% endfor %}}
        select '{{{{ local_md5(ns.q) }}}}' as digest"""
    db.load("p", {"models/t.sql": code})
    return build


def predicate(db: Database, size: int, folder: Path) -> Work:
    db.execute(
        "create table s as select k, 'a'::text as v from generate_series(1, %s) k", size * 12
    )
    built(
        db,
        """{{ config(materialized='incremental', incremental_strategy='merge', unique_key='k',
            incremental_predicates=['DBT_INTERNAL_DEST.k in (select k from public.s)']) }}
        table public.s""",
    )
    db.execute("truncate s; insert into s select k, 'b' from p.t where k > %s", size * 11)
    db.execute("analyze s")
    compare = times_as_long(
        db,
        "the statement by hand",
        """merge into p.t using s b on t.k = b.k and t.k in (select k from s)
           when matched then update set v = b.v when not matched then insert values (b.k, b.v)""",
    )
    return then(build, compare)


def first_column(db: Database, size: int, folder: Path) -> Work:
    columns = ", ".join(f"1 as c{n}" for n in range(size))
    built(db, f"{TABLE} select {columns}")
    db.load("p", {"models/t.sql": f"{TABLE} select 0 as added, {columns}"})
    return build_under_reader


def extended_statistics(db: Database, size: int, folder: Path) -> Work:
    columns = "g % 1000 as k, md5(g::text) as h, g % 7 as a, g % 11 as b"
    built(db, f"{TABLE} select {columns} from generate_series(1, {size}) g")
    db.execute("create statistics p.s on k, h, a, b from p.t")
    return build_under_reader


def column_before_test(db: Database, size: int, folder: Path) -> Work:
    model = """{{ config(materialized='incremental', unique_key='id',
        on_schema_change='append_new_columns') }} select 1 as id"""
    test = f"select 1 from {{{{ ref('t') }}}}, pg_sleep({size / 1000}) s where s::text <> ''"
    built(db, model)
    db.load("p", {"models/t.sql": f"{model}, 2 as added", "tests/slow.sql": test})
    return build_under_reader


def seed(db: Database, size: int, folder: Path) -> Work:
    path = folder / "seeds" / "s.csv"
    path.parent.mkdir()
    rows = (f"{n},2024-01-{n % 28 + 1:02},{n % 1000}.25,n{n:032}\n" for n in range(size))
    path.write_text("id,day,amount,name\n" + "".join(rows))
    (folder / "dbt_project.yml").write_text("name: p")
    for part in folder, *folder.rglob("*"):
        part.chmod(0o755)
    compare = times_as_long(
        db,
        f"COPY of its {path.stat().st_size / 2**20:.1f} MB",
        f"""create table s (id int, day date, amount numeric, name text);
            copy s from '{path}' (format csv, header)""",
    )

    def load_and_build(db: Database) -> None:
        db.call("load", "p", str(folder))
        build(db)

    return then(load_and_build, compare)


def column_settings(db: Database, size: int, folder: Path) -> Work:
    built(db, f"{TABLE} select g % 5000 as k from generate_series(1, {size}) g")
    db.execute("alter table p.t alter k set statistics 1000, alter k set (n_distinct = 77)")
    db.execute("analyze p.t")
    statistics = """select n_distinct, cardinality(histogram_bounds::text::int[]) > 101
                    from pg_stats where schemaname = 'p'"""
    before = db.query(statistics)

    def rebuild(db: Database) -> str:
        build(db)
        return "honoured" if db.query(statistics) == before else "ignored"

    return rebuild


def one_transaction(db: Database, size: int, folder: Path) -> Work:
    config = "{{ config(materialized='table', indexes=[{'columns': ['id']}]) }}"
    db.load("p", models(size, f"{config} select 1 as id, 'a'::text as t"))
    db.execute("set synchronous_commit = off")
    build(db)

    def rebuild(db: Database) -> str:
        db.execute("begin isolation level repeatable read")
        build(db)
        locks = db.one("select count(*) from pg_locks where pid = pg_backend_pid()")
        db.execute("commit")
        return f"{locks / size:.1f} locks a table"

    return rebuild


COSTS = [
    Cost("First build of {} models with two tests each", 500, wide),
    Cost("Compiling {} models that read `graph`", 400, graph_compile),
    Cost("Building {} models that read `graph`", 400, graph_build),
    Cost("A string of {} appends", 2_000, appends),
    Cost("Merging {} rows under a predicate with a subquery", 8_000, predicate),
    Cost("A new first column before {} others", 150, first_column),
    Cost("Rebuilding {} rows with extended statistics", 200_000, extended_statistics),
    Cost("An incremental model's new column, then a test of {} ms", 500, column_before_test),
    Cost("Loading and building a seed of {} rows", 100_000, seed),
    Cost("Rebuilding {} rows with a column's statistics settings", 100_000, column_settings),
    Cost("Rebuilding {} tables in one transaction", 180, one_transaction),
]


def measure(server: Server, cost: Cost, size: int) -> str:
    """A row of the table. Preparing has its own session, so that its memory is not counted."""
    with server.copy("template0") as db, tempfile.TemporaryDirectory() as folder:
        preparer = db.connect()
        work = cost.prepare(preparer, size, Path(folder))
        preparer.close()
        db.wait_for("select count(*) = 0 from pg_stat_activity where pid = %s", preparer.pid)
        db.execute("checkpoint")
        db.execute("set statement_timeout = %s", TIMEOUT)
        with server.watch_memory() as samples:
            began = time.perf_counter()
            try:
                remark = work(db)
            except psycopg2.Error as error:
                remark = f"error: {error.diag.message_primary}"[:100]
            seconds = time.perf_counter() - began
    text = remark(seconds) if callable(remark) else remark or ""
    return (
        f"| {cost.title.format(f'{size:,}')} | {seconds:.2f} s | {max(samples):.0f} MB | {text} |"
    )


def print_costs(server: Server, scale: float) -> None:
    print("\n| Workload | Time | Peak memory of a process | Remark |\n|---|---|---|---|")
    for cost in COSTS:
        usual = max(round(cost.usual * scale), 1)
        for size in usual, usual * GROWTH:
            print(measure(server, cost, size), flush=True)
