"""The SQL of the manual runs as it is written."""

import re
import shutil
import subprocess

import pytest

from examples import EXAMPLES

# Each page, with the example that is built before it starts.
PAGES = [
    ("tutorial.md", None),
    ("operating.md", "lakehouse"),
    ("standard.md", "lakehouse"),
]


@pytest.mark.parametrize(("page", "example"), PAGES)
def test_the_sql_blocks_run(cluster, server_folder, page, example):
    """In a cluster of its own, because pg_cron lives in the database "postgres"."""
    blocks = re.findall(r"^```sql\n(.*?)^```", (EXAMPLES.parent / page).read_text(), re.M | re.S)
    assert blocks
    if example is not None:
        folder = shutil.copytree(EXAMPLES / example, server_folder / example)
        blocks.insert(
            0,
            f"CREATE EXTENSION transformer;\n\\i {folder}/raw.sql\n"
            f"SELECT transformer_load('{example}', '{folder}');\n"
            f"SELECT transformer_build('{example}');\n",
        )

    connection = ["-h", cluster.folder / "server", "-p", "5432", "-U", "postgres", "postgres"]
    done = subprocess.run(
        ["psql", "-X", "-v", "ON_ERROR_STOP=1", *connection],
        input="".join(blocks),
        text=True,
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr
