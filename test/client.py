"""The command-line client in a scratch folder, and a package hub on loopback."""

from __future__ import annotations

import io
import json
import os
import subprocess
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from database import PATIENCE_SECONDS


def client_program(cluster: Path | None = None) -> str:
    """The client that was installed with a cluster, by default the tests'."""
    pg_config = os.environ.get("PG_CONFIG", "pg_config")
    bindir = subprocess.check_output([pg_config, "--bindir"], text=True).strip()
    return f"{cluster or os.environ['TRANSFORMER_CLUSTER']}/root{bindir}/transformer"


def private_server_variables() -> dict[str, str]:
    """Tests share a private server, which stops after each command and goes with the cluster."""
    cache = f"{os.environ['TRANSFORMER_CLUSTER']}/cache"
    return {"XDG_CACHE_HOME": cache, "TRANSFORMER_IDLE_SECONDS": "0"}


def write_files(folder: Path, files: dict[str, str]) -> Path:
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return folder


def git_commit(folder: Path, files: dict[str, str], tag: str) -> str:
    """Makes the repository if need be, and returns the commit's id."""
    files = {".gitignore": "logs\ntarget\n", **files}
    git = ["git", "-C", str(write_files(folder, files)), "-c", "user.name=test"]
    git += ["-c", "user.email=test@example.invalid"]
    env = {"PATH": os.environ["PATH"], "HOME": str(folder)}
    for step in (["init", "-qb", "main"], ["add", "."], ["commit", "-qm", tag], ["tag", tag]):
        subprocess.run(git + step, check=True, env=env)
    return subprocess.check_output([*git, "rev-parse", "HEAD"], text=True, env=env).strip()


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_: Any) -> None:
        pass


class Hub:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.packages: dict[str, dict[str, Any]] = {}
        handler = partial(QuietHandler, directory=str(folder))
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}/"
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self) -> None:
        self.server.shutdown()
        self.server.server_close()

    def archive(self, name: str, members: dict[str, str | Path]) -> str:
        """Serves an archive in which a Path is a link, and returns its address."""
        self.folder.mkdir(exist_ok=True)
        with tarfile.open(self.folder / f"{name}.tar.gz", "w:gz") as archive:
            for path, content in members.items():
                member = tarfile.TarInfo(path)
                data = b"" if isinstance(content, Path) else content.encode()
                member.size = len(data)
                if isinstance(content, Path):
                    member.type, member.linkname = tarfile.SYMTYPE, str(content)
                archive.addfile(member, io.BytesIO(data))
        return f"{self.url}{name}.tar.gz"

    def publish(self, package: str, version: str, **fields: Any) -> None:
        name = package.split("/")[1]
        macro = f"{{% macro version() %}}{version}{{% endmacro %}}"
        members: dict[str, str | Path] = {
            f"{name}-{version}/dbt_project.yml": f"name: {name}",
            f"{name}-{version}/macros/version.sql": macro,
        }
        self.packages.setdefault(package, {})[version] = {
            "name": name,
            "packages": [],
            "downloads": {"tarball": self.archive(f"{name}-{version}", members)},
            **fields,
        }
        page = {"name": name, "description": "\N{PACKAGE}", "versions": self.packages[package]}
        pages = {f"{package}.json": page, "index.json": list(self.packages)}
        write_files(self.folder / "api/v1", {k: json.dumps(v) for k, v in pages.items()})


class Client:
    """It sees no variable of ours but those that lead to the test cluster and the hub.

    Its git can only read folders.
    """

    def __init__(self, scratch: Path, database: str, hub: Hub | None = None) -> None:
        self.program = client_program()
        self.folder = scratch / "project"
        self.home = scratch / "home"
        self.env = {name: os.environ[name] for name in ("PATH", "PGHOST", "PGPORT", "PGUSER")}
        self.env |= {"PGDATABASE": database, "HOME": str(self.home)}
        self.env |= private_server_variables() | {"GIT_ALLOW_PROTOCOL": "file"}
        if hub:
            self.env["DBT_PACKAGE_HUB_URL"] = hub.url
        self.home.mkdir(parents=True)
        self.write({"dbt_project.yml": "name: shop\nprofile: shop"})

    def write(self, files: dict[str, str]) -> None:
        write_files(self.folder, files)

    def start(self, *arguments: str, stdout: int = subprocess.PIPE, **env: str) -> Any:
        return subprocess.Popen(
            [self.program, *arguments],
            cwd=self.folder,
            env=self.env | env,
            stdout=stdout,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, *arguments: str, code: int = 0, **env: str) -> str:
        """Checks the exit code. Returns standard error if that is 2, else standard output."""
        process = self.start(*arguments, stdout=subprocess.PIPE, **env)
        output, errors = process.communicate(timeout=PATIENCE_SECONDS)
        assert process.returncode == code, output + errors
        return str(errors if code == 2 else output)

    def artifact(self, name: str) -> Any:
        return json.loads((self.folder / "target" / name).read_text())
