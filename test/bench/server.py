"""The one server that both tools use, and its template databases."""

import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cluster import SCRIPT
from database import Database

# The rest, fsync and synchronous_commit included, are PostgreSQL's defaults.
SETTINGS = ["shared_buffers=2GB", "work_mem=64MB", "wal_level=replica"]
SAMPLE_SECONDS = 0.05


class Server:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.host = str(folder / "server")
        if not (folder / "env").exists():
            self.cluster("start", *SETTINGS)
        else:
            self.cluster("refresh")
            is_running = (folder / "server" / "data" / "postmaster.pid").exists()
            self.cluster("ctl", "restart" if is_running else "start")
        self.admin = self.connect("postgres")

    def cluster(self, action: str, *arguments: str) -> None:
        subprocess.run([SCRIPT, action, self.folder, *arguments], check=True)

    def stop(self) -> None:
        self.cluster("ctl", "stop", "-m", "fast")

    def connect(self, name: str) -> Database:
        return Database(name, host=self.host, port=5432, user="postgres")

    @contextmanager
    def new_database(self, name: str, template: str) -> Iterator[Database]:
        self.admin.execute(f"drop database if exists {name} with (force)")
        self.admin.execute(f"create database {name} template {template} strategy file_copy")
        db = self.connect(name)
        yield db
        db.close()

    @contextmanager
    def copy(self, template: str) -> Iterator[Database]:
        with self.new_database("bench", template) as db:
            db.execute("create extension transformer")
            yield db

    def template(self, name: str, fill: Callable[[Database], None]) -> str:
        """Fills a database of that name, unless an earlier benchmark did."""
        if not self.admin.query("select 1 from pg_database where datname = %s", name):
            print(f"Preparing {name}", flush=True)
            with self.new_database("unfinished", "template0") as db:
                fill(db)
                db.execute("vacuum (freeze, analyze)")
            self.admin.execute(f"alter database unfinished rename to {name}")
        return name

    def private_megabytes(self) -> float:
        """The most memory that one process of a workload has to itself."""
        most = 0
        for (pid,) in self.admin.query("select pid from pg_stat_activity where datname = 'bench'"):
            with suppress(OSError, IndexError):  # it has just exited
                status = Path(f"/proc/{pid}/status").read_text()
                most = max(most, int(status.split("RssAnon:")[1].split()[0]))
        return most / 1024

    @contextmanager
    def watch_memory(self) -> Iterator[list[float]]:
        samples = [self.private_megabytes()]
        done = threading.Event()

        def sample() -> None:
            while not done.wait(SAMPLE_SECONDS):
                samples.append(self.private_megabytes())

        thread = threading.Thread(target=sample)
        thread.start()
        try:
            yield samples
        finally:
            done.set()
            thread.join()
            samples.append(self.private_megabytes())
