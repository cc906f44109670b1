"""Builds a dbt project with dbt and with the extension, and reports the differences."""

import argparse
import pickle
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import yaml

from conformance.builders import Builder, Dbt, Transformer, scratch_database
from conformance.command import Command
from conformance.compare import Comparison, compare
from conformance.project import DATABASE, Project, server_options
from conformance.state import WHOLE_COMMAND, State


def parse_options() -> tuple[Project, argparse.Namespace]:
    parser = argparse.ArgumentParser("make conformance", description=__doc__)
    add = parser.add_argument
    add("project", type=Path, help="its packages must be in dbt_packages/ already")
    add(
        "--command",
        type=Command,
        action="append",
        help="as for dbt, such as 'run --select staging'; may be repeated (default: build)",
    )
    add("--setup", type=Path, help="a psql script that makes the sources")
    add("--vars", type=yaml.safe_load, default={}, help="a YAML mapping")
    add("--env", action="append", default=[], metavar="NAME=VALUE", help="for env_var()")
    add("--target", default=Project.target, help="target.name (default: %(default)s)")
    add("--database", default=Project.database, help="target.database (default: %(default)s)")
    add("--schema", default=Project.schema, help="target.schema (default: %(default)s)")
    add("--threads", type=int, default=Project.threads)
    add("--keep", type=Path, metavar="FILE", help="saves dbt's results, or reuses those in FILE")
    add("--once", action="store_true", help="never builds with dbt a second time")
    options = parser.parse_args()
    options.command = options.command or [Command("build")]
    env = dict(setting.partition("=")[::2] for setting in options.env)
    try:
        return Project(
            options.project,
            options.target,
            options.schema,
            options.threads,
            options.vars,
            env,
            options.database,
        ), options
    except ValueError as error:
        parser.error(str(error))


def run_script(script: Path, database: str) -> None:
    server = [f"--{name}={value}" for name, value in server_options().items()]
    psql = ["psql", "-Xq", "--set=ON_ERROR_STOP=1", *server, f"--file={script}", database]
    if subprocess.run(psql, stdout=subprocess.DEVNULL).returncode != 0:
        sys.exit(f"{script} failed")


def report(command: Command, dbt: State, comparison: Comparison) -> None:
    print(f"\n== dbt {command.line}")
    for title, findings in [
        ("Not compared, since two runs of dbt differ in it", comparison.unstable),
        ("Different", comparison.different),
    ]:
        if findings:
            print(f"{title}:")
        for subject, lines in findings.items():
            print(f"  {subject}", *lines, sep="\n      ")
    if WHOLE_COMMAND in dbt.results:
        print(f"dbt could not run the command: {dbt.results[WHOLE_COMMAND].message}")
    statuses = Counter(result.status for result in dbt.results.values())
    tally = ", ".join(f"{count} {status}" for status, count in statuses.most_common())
    print(
        f"{len(dbt.results)} nodes ({tally or 'none'}) and {len(dbt.relations)} relations:",
        f"{len(comparison.different)} different, {len(comparison.unstable)} unstable",
    )


def main() -> int:
    project, options = parse_options()

    with scratch_database(f"{DATABASE}_sources") as template:

        def build(kind: type[Builder]) -> list[State]:
            print(f"building with {kind.__name__.lower()}", file=sys.stderr)
            with ExitStack() as stack:
                builder = kind(stack, project, template)
                return [builder.run(command) for command in options.command]

        if options.setup:
            run_script(options.setup, template)
        ours = build(Transformer)
        is_kept = options.keep and options.keep.exists()
        runs = pickle.loads(options.keep.read_bytes()) if is_kept else [build(Dbt)]
        differs = any(compare(*pair).different for pair in zip(runs[0], ours, strict=True))
        if differs and len(runs) == 1 and not options.once:
            runs.append(build(Dbt))
        if options.keep:
            options.keep.write_bytes(pickle.dumps(runs))

    has_failed = False
    for command, dbt, our, again in zip(options.command, runs[0], ours, runs[-1], strict=True):
        comparison = compare(dbt, our, again)
        report(command, dbt, comparison)
        has_failed |= bool(comparison.different) or WHOLE_COMMAND in dbt.results
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main())
