"""A cluster of a test's own, which it may crash or restart."""

import subprocess
from pathlib import Path

from database import Database

SCRIPT = Path(__file__).resolve().parent / "bin" / "cluster"


class Cluster:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.data = folder / "server" / "data"
        self.run("start", "fsync=off", "autovacuum=off")

    def run(self, action: str, *arguments: str) -> None:
        subprocess.run([SCRIPT, action, self.folder, *arguments], check=True)

    def connect(self, name: str = "postgres") -> Database:
        return Database(name, host=str(self.folder / "server"), port=5432, user="postgres")
