"""Copies tpch.sf1.orders from Trino in turn with each client, and compares the medians."""

from __future__ import annotations

import csv
import io
import json
import os
import re
import statistics
import sys
import time
from collections.abc import Callable
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import trino

from database import Database

URL = urlsplit(os.environ["TRINO_URL"])
QUERY = "select * from tpch.sf1.orders"
ROWS = 1_500_000
ROUNDS = int(os.environ.get("ROUNDS", 3))


def drain(db: Database) -> int:
    """Parses each page, and does nothing with it."""
    connection = HTTPConnection(URL.netloc)
    connection.request("POST", "/v1/statement", QUERY, {"X-Trino-User": "benchmark"})
    rows = 0
    while True:
        page = json.load(connection.getresponse())
        rows += len(page.get("data", ()))
        if "nextUri" not in page:
            return rows
        connection.request("GET", urlsplit(page["nextUri"]).path)


def python_client(db: Database) -> int:
    """Like the others, without compression, which is slower on loopback."""
    source = trino.dbapi.connect(
        host=URL.hostname,
        port=URL.port,
        user="benchmark",
        http_headers={"Accept-Encoding": "identity"},
    ).cursor()
    source.execute(QUERY)
    copied = 0
    with db.connection.cursor() as target:
        target.execute("begin")
        while rows := source.fetchmany(10_000):
            text = io.StringIO()
            csv.writer(text).writerows(rows)
            text.seek(0)
            target.copy_expert("copy copied from stdin (format csv)", text)
            copied += len(rows)
        target.execute("commit")
    return copied


def transformer(db: Database) -> int:
    with db.connection.cursor() as cursor:
        cursor.execute("insert into copied select * from orders")
        return int(cursor.rowcount)


def peak_megabytes(db: Database) -> float:
    """Without the shared buffers that the backend has touched."""
    status = dict(re.findall(r"(\w+):\s+(\d+) kB", Path(f"/proc/{db.pid}/status").read_text()))
    return (int(status["VmHWM"]) - int(status["RssShmem"])) / 1024


def measure(db: Database, client: Callable[[Database], int]) -> float:
    db.execute("truncate copied")
    start = time.perf_counter()
    rows = client(db)
    assert rows == ROWS, f"{client.__name__} got {rows} rows"
    return time.perf_counter() - start


def main() -> bool:
    db = Database(os.environ["PGDATABASE"])
    db.execute(f"""
        create extension transformer;
        create server lake foreign data wrapper transformer_trino
            options (url '{URL.geturl()}', catalog 'tpch');
        create user mapping for current_user server lake;
        import foreign schema sf1 limit to (orders) from server lake into public;
        create table copied (like orders)""")

    measure(db, drain)  # for the JVM's compiler
    clients = (drain, python_client, transformer)
    rounds = [[measure(db, client) for client in clients] for _ in range(ROUNDS)]
    times = list(zip(*rounds, strict=True))
    for client, taken in zip(clients, times, strict=True):
        each = ", ".join(f"{seconds:.1f}" for seconds in taken)
        print(f"{client.__name__:14} {statistics.median(taken):6.1f} s   ({each})")

    drained, python, ours = map(statistics.median, times)
    memory = peak_megabytes(db)
    print(f"{python / ours:.2f} times as fast as the Python client (goal: 2)")
    print(f"{ours / drained:.2f} times the time of draining the pages (or else: 1.15)")
    print(f"{memory:.0f} MB at most in the backend (goal: 100); load {os.getloadavg()[1]:.1f}")
    return bool((python / ours >= 2 or ours / drained <= 1.15) and memory < 100)


if __name__ == "__main__":
    sys.exit(not main())
