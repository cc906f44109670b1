"""One edited model of a large project through each tool's command line."""

import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from bench import datasets
from bench.server import Server
from bench.tools import Dbt, Tool, Transformer
from client import client_program

MODEL = "step_0_1"


def turns(server: Server, folder: Path, models: int) -> Iterator[tuple[Tool, Callable[[], None]]]:
    """Each tool with its command. An earlier one has filled dbt's parse cache, and our server."""
    files = datasets.wide_project(models)
    for is_ours in True, False:
        with server.copy("template0") as db:
            dbt = Dbt(db, "wide", files, folder)
            invoke = (
                partial(client, client_program(server.folder), folder) if is_ours else dbt.invoke
            )
            run = partial(invoke, "run", "--select", MODEL, "--profiles-dir", ".")
            run()
            (folder / "models" / f"{MODEL}.sql").write_text("select 7 as id")
            yield Transformer(db, "wide", files) if is_ours else dbt, run
            if db.one(f"table wide.{MODEL}") != 7:
                raise SystemExit(f"{MODEL} was not built from its edited file")


def client(program: str, folder: Path, *arguments: str) -> None:
    subprocess.run([program, "--quiet", *arguments], cwd=folder, check=True)
