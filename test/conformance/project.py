"""A scratch copy of a project, whose only profile leads to the throwaway cluster."""

import os
import re
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

DATABASE = "conformance"

# The cluster needs these for itself.
RESERVED_DATABASES = {"postgres", "template0", "template1"}

# libpq would let these lead away from the profile's host.
REDIRECTING_VARIABLES = {"PGHOSTADDR", "PGSERVICE"}


def server_options() -> dict[str, Any]:
    """How to reach the cluster that test/bin/cluster started. There is no other way in."""
    return {"host": f"{os.environ['TRANSFORMER_CLUSTER']}/server", "port": 5432, "user": "postgres"}


@dataclass(frozen=True)
class Project:
    source: Path
    target: str = "dev"
    schema: str = "analytics"
    threads: int = 2
    vars: dict[str, Any] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)

    # Projects name it and print it, so each builder's database has this name during its turn.
    database: str = DATABASE

    def __post_init__(self) -> None:
        if not (self.source / "dbt_project.yml").is_file():
            raise ValueError(f"{self.source} has no dbt_project.yml")
        if refused := REDIRECTING_VARIABLES & self.env.keys():
            raise ValueError(f"{min(refused)} could lead dbt to another server")
        if self.database in RESERVED_DATABASES or not re.fullmatch(r"[\w-]+", self.database):
            raise ValueError(f'the database cannot be named "{self.database}"')

    @property
    def profile(self) -> str:
        settings = yaml.safe_load((self.source / "dbt_project.yml").read_bytes())
        return str(settings.get("profile", "default"))

    def copy_to(self, folder: Path) -> None:
        copy_folder(self.source.resolve(), folder, set())
        output = {
            "type": "postgres",
            **server_options(),
            "password": "",
            "dbname": self.database,
            "schema": self.schema,
            "threads": self.threads,
        }
        profiles = {self.profile: {"target": self.target, "outputs": {self.target: output}}}
        (folder / "profiles.yml").write_text(yaml.safe_dump(profiles))


def copy_folder(source: Path, copy: Path, open_folders: set[Path]) -> None:
    """Follows links, but not in circles: a local package often contains the project."""
    copy.mkdir()
    open_folders = open_folders | {source}
    for entry in source.iterdir():
        if entry.is_file():
            shutil.copyfile(entry, copy / entry.name)
        elif entry.is_dir() and entry.name[0] != "." and entry.resolve() not in open_folders:
            copy_folder(entry.resolve(), copy / entry.name, open_folders)
