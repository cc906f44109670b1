"""dbt and the extension, each with a database and a copy of the project of its own."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, chdir, closing, contextmanager, redirect_stdout
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest import mock

import psycopg2

import far
from conformance.command import Command
from conformance.project import DATABASE, Project, server_options
from conformance.state import WHOLE_COMMAND, Result, State, read_relations
from database import Database

NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    "DBT_VERSION_CHECK": "false",
}


def connect(name: str) -> closing[Database]:
    return closing(Database(name, **server_options()))


def administer(sql: str) -> None:
    with connect("postgres") as server:
        server.execute(sql)


@contextmanager
def scratch_database(name: str, template: str = "template0") -> Iterator[str]:
    administer(f"create database {name} template {template}")
    try:
        yield name
    finally:
        administer(f"drop database {name} with (force)")


def rename_database(name: str, new_name: str) -> None:
    administer(f"""
        select pg_terminate_backend(pid) from pg_stat_activity where datname = '{name}';
        alter database "{name}" rename to "{new_name}";""")


class Builder(ABC):
    """Works on a copy of the template database. The stack removes all that it makes."""

    def __init__(self, stack: ExitStack, project: Project, template: str) -> None:
        self.project = project
        self.database = stack.enter_context(scratch_database(f"{DATABASE}_{id(self)}", template))
        scratch = Path(stack.enter_context(TemporaryDirectory()))
        self.folder = scratch / "project"
        project.copy_to(self.folder)
        for path in [scratch, *scratch.rglob("*")]:
            path.chmod(0o755)  # for the server's user

    def execute(self, sql: str) -> None:
        with connect(self.database) as database:
            database.execute(sql)

    def run(self, command: Command) -> State:
        rename_database(self.database, self.project.database)
        try:
            results = self.invoke(command, self.project.vars | command.vars)
            with connect(self.project.database) as database:
                return State(results, read_relations(database))
        finally:
            rename_database(self.project.database, self.database)

    @abstractmethod
    def invoke(self, command: Command, variables: dict[str, Any]) -> dict[str, Result]: ...


class Dbt(Builder):
    def invoke(self, command: Command, variables: dict[str, Any]) -> dict[str, Result]:
        words = [*command.words, "--vars", json.dumps(variables, default=str)]
        words += ["--profiles-dir", ".", "--profile", self.project.profile]
        words += ["--target", self.project.target, "--log-level", "none"]
        words += ["--log-level-file", "none"]
        if command.name == "ls":
            words += ["--output", "json", "--output-keys", "unique_id"]

        environment = self.project.env | NO_TELEMETRY
        with mock.patch.dict(os.environ, environment, clear=True), chdir(self.folder):
            from dbt.cli.main import dbtRunner  # reads the environment

            with redirect_stdout(StringIO()):
                outcome: Any = dbtRunner().invoke(words)

        if outcome.exception is not None:
            return {WHOLE_COMMAND: Result("error", message=str(outcome.exception))}
        if command.name == "ls":
            return {json.loads(line)["unique_id"]: Result("listed") for line in outcome.result}
        if command.name == "run-operation":
            message = outcome.result.results[0].message
            return {} if outcome.success else {WHOLE_COMMAND: Result("error", message=message)}
        return {
            row.node.unique_id: node_result(row.node.unique_id, row)
            for row in outcome.result.results
        }


class Transformer(Builder):
    adopts = False

    def __init__(self, stack: ExitStack, project: Project, template: str) -> None:
        super().__init__(stack, project, template)
        self.caller = project.database  # the database that has the extension
        if far.IS_CHOSEN:
            self.caller = stack.enter_context(scratch_database(f"{self.database}_caller"))
            with connect(self.caller) as caller:
                far.add_server(caller, **server_options(), dbname=project.database)

    def invoke(self, command: Command, variables: dict[str, Any]) -> dict[str, Result]:
        settings = {"vars": json.dumps(variables, default=str), "env": self.project.env}
        arguments = settings | command.arguments
        with connect(self.caller) as database:
            database.execute("create extension if not exists transformer")
            try:
                database.call("load", "project", str(self.folder), **settings)
                if far.IS_CHOSEN:
                    database.call("configure", "project", server=far.SERVER)
                if command.name == "ls":
                    rows = database.call("ls", "project", **arguments)
                    return {row.unique_id: Result("listed") for row in rows}
                if command.name == "run-operation":
                    database.call("operation", "project", command.subject, **arguments)
                    return {}
                function = command.subject or command.name
                database.call(
                    function, "project", raise_on_failure=False, adopt=self.adopts, **arguments
                )
            except psycopg2.DatabaseError as error:
                return {WHOLE_COMMAND: Result("error", message=str(error))}
            rows = database.call("results", "project")
            return {row.unique_id: node_result(row.unique_id, row) for row in rows}


def node_result(unique_id: str, row: Any) -> Result:
    """Only a data test's failures count rows."""
    has_count = unique_id.startswith("test.") and row.status in ("pass", "warn", "fail")
    return Result(str(row.status), row.failures if has_count else 0, row.message or "")
