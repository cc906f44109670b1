"""A dbt command line, and the call of the extension that matches it."""

import argparse
import shlex
from typing import Any

import yaml

COMMANDS = ["build", "run", "test", "seed", "snapshot", "retry", "source", "ls", "run-operation"]

parser = argparse.ArgumentParser(prog="--command", add_help=False)
parser.add_argument("name", choices=COMMANDS)
parser.add_argument("subject", nargs="?", help='a macro, or "freshness" after "source"')
parser.add_argument("-s", "--select", dest="selection", nargs="+")
parser.add_argument("--exclude", nargs="+")
parser.add_argument("--selector")
parser.add_argument("--indirect-selection")
parser.add_argument("--full-refresh", action="store_true", default=None)
parser.add_argument("--vars", type=yaml.safe_load, default={})
parser.add_argument("--args", type=yaml.safe_load)


class Command:
    def __init__(self, line: str) -> None:
        self.line = line
        self.words = shlex.split(line)
        options = vars(parser.parse_args(self.words))
        self.name: str = options.pop("name")
        self.subject: str | None = options.pop("subject")
        self.vars: dict[str, Any] = options.pop("vars")
        self.arguments: dict[str, Any] = {
            name: " ".join(value) if isinstance(value, list) else value
            for name, value in options.items()
            if value is not None
        }
