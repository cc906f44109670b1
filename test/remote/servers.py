"""Short ways to make foreign servers and to use them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg2
import pytest

from database import Database


def options_sql(options: dict[str, Any]) -> tuple[str, list[str]]:
    given = {name: str(value) for name, value in options.items() if value is not None}
    names = ", ".join(f'"{name}" %s' for name in given)
    return (f"options ({names})" if given else ""), list(given.values())


def create_mapping(db: Database, server: str, role: str = "current_user", **options: Any) -> None:
    sql, values = options_sql(options)
    db.execute(f"drop user mapping if exists for {role} server {server}")
    db.execute(f"create user mapping for {role} server {server} {sql}", *values)


def create_server(db: Database, name: str, kind: str, **options: Any) -> None:
    sql, values = options_sql(options)
    db.execute(f"create server {name} foreign data wrapper transformer_{kind} {sql}", *values)


def remote(db: Database, server: str, sql: str) -> list[Any]:
    return [row[0] for row in db.call("remote", server, sql)]


def remote_sql(db: Database, query: str, analyze: bool = True) -> str:
    """What the query's one foreign scan sends."""
    plan = db.query(f"explain (verbose, analyze {analyze}) {query}")
    (line,) = (row[0] for row in plan if "Remote SQL: " in row[0])
    return str(line.partition("Remote SQL: ")[2])


@contextmanager
def fails(pattern: str, sqlstate: str | None = None) -> Iterator[Any]:
    with pytest.raises(psycopg2.Error, match=pattern) as raised:
        yield raised
    assert sqlstate in (None, raised.value.pgcode)
