"""The client beside dbt: lock files, listings and exit codes."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from client import Client, Hub, git_commit, write_files


@pytest.fixture
def hub(tmp_path):
    server = Hub(tmp_path / "hub")
    yield server
    server.close()


@pytest.fixture
def cli(db, hub, tmp_path):
    client = Client(tmp_path, db.name, hub)
    output = {"type": "postgres", "schema": "s", "dbname": db.name, "password": ""}
    output |= {key: os.environ[f"PG{key.upper()}"] for key in ("host", "user")}
    output["port"] = int(os.environ["PGPORT"])
    client.write({"profiles.yml": json.dumps({"shop": {"outputs": {"default": output}}})})
    return client


def dbt(cli, *arguments):
    return subprocess.run(
        [Path(sys.executable).parent / "dbt", "--quiet", *arguments],
        cwd=cli.folder,
        env=cli.env | {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false"},
        capture_output=True,
        text=True,
        check=False,
    )


def test_the_lock_file_is_dbts(cli, hub, tmp_path):
    for version in ("1.0.0", "1.1.0", "2.0.0"):
        hub.publish("acme/base", version)
    hub.publish("acme/top", "1.0.0", packages=[{"package": "acme/base", "version": ["<2.0.0"]}])
    git_commit(tmp_path / "plain", {"dbt_project.yml": "name: plain"}, "v1")
    git_commit(tmp_path / "deep", {"dbt/dbt_project.yml": "name: deep"}, "1.5")
    write_files(tmp_path / "near", {"dbt_project.yml": "name: near"})
    tarball = hub.archive("packed", {"x/dbt_project.yml": "name: packed", "x/README.md": ""})
    git_commit(tmp_path / "acme/own.git", {"dbt_project.yml": "name: own"}, "v1")
    write_files(cli.home, {".gitconfig": f'[url "{tmp_path}/"]\ninsteadOf = git@gitlab.com:'})
    cli.env["WHERE"] = str(tmp_path)
    cli.write({
        "packages.yml": f"""packages:
          - {{package: acme/top, version: [">=1.0.0", "<2.0.0"]}}
          - git: "file://{{{{ env_var('WHERE') }}}}/plain"
            warn-unpinned: false
          - {{git: "file://{tmp_path}/deep", revision: 1.5, subdirectory: dbt}}
          - {{private: acme/own, provider: gitlab, revision: v1}}
          - local: ../near
          - {{tarball: "{tarball}", name: packed}}
        """
    })  # fmt: skip
    lock = cli.folder / "package-lock.yml"

    result = dbt(cli, "deps", "--lock")
    assert result.returncode == 0, result.stdout
    theirs = lock.read_text()
    lock.unlink()
    cli.run("deps")
    assert lock.read_text() == theirs


def test_listings_and_exit_codes_are_dbts(cli):
    cli.write({
        "seeds/prices.csv": "id\n1\n",
        "models/marts/items_v1.sql": "select missing from {{ ref('prices') }}",
        "macros/m.sql": "{% macro refuse() %}{{ exceptions.raise_compiler_error('no') }}"
        "{% endmacro %}",
        "tests/none.sql": "select 1 where false",
        "models/schema.yml": """#
            models: [{name: items, versions: [{v: 1}], columns: [{name: id, tests: [unique]}]}]
            sources: [{name: raw, tables: [{name: events}]}]
            exposures: [{name: board, type: dashboard, owner: {name: team}}]
            unit_tests: [{name: check, model: items, given: [], expect: {rows: []}}]
        """,
    })  # fmt: skip
    for output in ("selector", "name"):
        assert cli.run("ls", "--output", output) == dbt(cli, "ls", "--output", output).stdout
    for arguments, code in [
        (["run"], 1),
        (["run-operation", "absent"], 2),
        (["run-operation", "refuse"], 1),
        (["show", "--inline", "select missing"], 2),
    ]:
        assert dbt(cli, *arguments).returncode == code
        cli.run(*arguments, code=code)


def test_seeds_that_dbt_reads_sensibly_have_its_types_and_values(db, cli):
    seeds = {
        "grouped": 'a,b,c\n"1,500","12,34,567.5",1_000\n7,"-2,000.25",2\n',
        "signed": 'price,rate,shift\n"$1,234.50",15%,-0500\n-$5,7.5%,+0100\n6,0,0\n',
        "padded": "month,amount,zip\n01,00.5,00420\n12,10.25,10001\n",
        "worded": 'a,b\n"1,5",007\nx,y\n',
        "short": "id,name,note\n1,a\n2,b,c\n3\n",
        "quoted": 'id,note\n1,"two\nlines"\n2,12" pizza\n,\n',
    }
    cli.write({f"seeds/{name}.csv": text for name, text in seeds.items()})

    def tables():
        columns = """select table_name::text, column_name::text, data_type::text
            from information_schema.columns where table_schema = 's' order by 1, 2"""
        rows = {name: db.query(f"select t::text from s.{name} t order by 1") for name in seeds}
        return db.query(columns), rows

    result = dbt(cli, "seed")
    assert result.returncode == 0, result.stdout
    theirs = tables()
    db.execute("drop schema s cascade")
    cli.run("seed")
    assert tables() == theirs
