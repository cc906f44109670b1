"""The two tools, each given a project and a database, and what they leave there."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from database import Database

THREADS = 2
PACKAGES = Path(__file__).resolve().parent / "dbt_packages"

# dbt passes SQL on as it is, so its copy needs PostgreSQL's spellings.
SPELLINGS = {
    r"TPCH_SF1": "tpch_sf1",
    r"::number\(": "::numeric(",
    r"dateadd\(day, (.*), max\(etl_date\)\)": r"max(etl_date) + (\1)",
}
OFFLINE = {
    "DO_NOT_TRACK": "1",
    "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    "DBT_VERSION_CHECK": "false",
}

# By unique id: the status, and a test's failures.
Verdicts = dict[str, tuple[str, int | None]]


class Transformer:
    name = "transformer"

    def __init__(self, db: Database, project: str, files: dict[str, str]) -> None:
        self.db = db
        self.project = project
        self.files = files

    def parse(self) -> None:
        self.db.call("load_files", self.project, self.files)

    def build(self) -> None:
        """Loads too, since dbt reads the project in each of its runs."""
        self.parse()
        self.db.build(self.project, threads=THREADS)

    def verdicts(self) -> Verdicts:
        rows = self.db.call("results", self.project)
        return {row.unique_id: (row.status, row.failures) for row in rows}


class Dbt:
    name = "dbt"

    def __init__(self, db: Database, project: str, files: dict[str, str], folder: Path) -> None:
        self.db = db
        self.folder = folder
        shutil.rmtree(folder, ignore_errors=True)
        output = {
            **db.options,
            "type": "postgres",
            "password": "",
            "dbname": db.name,
            "schema": project,
            "threads": THREADS,
        }
        profile = json.dumps({project: {"target": "bench", "outputs": {"bench": output}}})
        for path, text in {**files, "profiles.yml": profile}.items():
            for pattern, replacement in SPELLINGS.items():
                text = re.sub(pattern, replacement, text)
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text.replace("SNOWFLAKE_SAMPLE_DATA", db.name))
        if "packages.yml" in files:
            shutil.copytree(PACKAGES, folder / "dbt_packages")

    def invoke(self, *arguments: str) -> None:
        command = [str(Path(sys.executable).with_name("dbt")), "--quiet", *arguments]
        subprocess.run(command, cwd=self.folder, env={**os.environ, **OFFLINE}, check=True)

    def parse(self) -> None:
        self.invoke("parse", "--no-partial-parse", "--profiles-dir", ".")

    def build(self) -> None:
        self.invoke("build", "--profiles-dir", ".")

    def verdicts(self) -> Verdicts:
        rows = json.loads((self.folder / "target" / "run_results.json").read_text())["results"]
        return {row["unique_id"]: (row["status"], row["failures"]) for row in rows}


Tool = Transformer | Dbt


def relations(db: Database, project: str) -> dict[str, Any]:
    """The kind and columns of each of the project's relations, and a digest of a table's rows."""
    found = {}
    for name, kind, columns in db.query(
        """select oid::regclass::text, relkind,
                  array(select attname || ' ' || format_type(atttypid, atttypmod) from pg_attribute
                        where attrelid = pg_class.oid and attnum > 0 order by attnum)
           from pg_class
           where relkind in ('r', 'v') and relnamespace::regnamespace::text ~ %s""",
        f"^{project}(_staging|_marts)?$",
    ):
        digest = f"select count(*), sum(hash_record_extended(t, 0)) from {name} t"
        found[name] = (kind, columns, db.query(digest) if kind == "r" else None)
    return found
