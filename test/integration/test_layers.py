"""The check of "make lint" that includes point only to the layers beneath."""

import subprocess
from pathlib import Path

import pytest

from client import write_files

SCRIPT = Path(__file__).resolve().parents[1] / "bin" / "layers"
CHECKOUT = {
    "docs/architecture.md": "| `base` | Values. |\n| `catalog` | Rows. |\n| `make lint` | Lints. |",
    "src/base/text.h": '#include "catalog/pg_class.h"',
    "src/catalog/store.h": '#include "base/text.h"',
}


def check(folder, files):
    write_files(folder, CHECKOUT | files)
    done = subprocess.run([SCRIPT, folder], capture_output=True, text=True)
    return done.returncode, done.stderr


def test_lower_layers_and_the_servers_headers_may_be_included(tmp_path):
    assert check(tmp_path, {}) == (0, "")


@pytest.mark.parametrize(
    "path, header",
    [
        ("src/base/text.c", '"catalog/store.h"'),
        ("src/base/yaml/read.h", "<catalog/store.h>"),
        ("src/base/text.c", '"../catalog/store.h"'),
    ],
)
def test_a_higher_layer_may_not(tmp_path, path, header):
    assert check(tmp_path, {path: f"\n#include {header}"}) == (
        1,
        f"{path}:2: {header[1:-1]} is in catalog, which is built on base\n",
    )


def test_every_folder_is_a_layer(tmp_path):
    message = "src/extra: docs/architecture.md lacks this layer\n"
    assert check(tmp_path, {"src/extra/a.c": ""}) == (1, message)


ENGINE = {
    "docs/architecture.md": "| `base` |\n| `catalog` |\n| `engine` |\n| `run` |",
    "src/engine/README.md": "| `statements` |\n| `batches` |",
    "src/engine/postgres/statements/a.h": "",
    "src/engine/postgres/batches/b.h": '#include "engine/postgres/statements/a.h"',
}


@pytest.mark.parametrize(
    "path, complaint",
    [
        ("src/run/x.c", "is private to its engine"),
        ("src/engine/remote/x.c", "is private to its engine"),
        ("src/engine/postgres/statements/x.c", "is in batches, which is built on statements"),
    ],
)
def test_an_engines_folders_are_ordered_and_private(tmp_path, path, complaint):
    header = "engine/postgres/batches/b.h"
    assert check(tmp_path, ENGINE) == (0, "")
    assert check(tmp_path, ENGINE | {path: f'#include "{header}"'}) == (
        1,
        f"{path}:1: {header} {complaint}\n",
    )
