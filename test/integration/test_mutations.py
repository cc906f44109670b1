"""Whatever replaces one value of a project, each command gives a result or says why not."""

import json
import os
import random
import re
from pathlib import Path

import psycopg2
import yaml

from sampling import sample_seed

PROJECT = yaml.safe_load(Path(__file__).with_name("every_key.yml").read_text())
SAMPLE = int(os.environ.get("MUTATIONS", 150))

ABSENT = object()
VALUES = [
    ABSENT,
    None,
    True,
    -1,
    2**70,
    0.5,
    "",
    "x",
    "{{",
    [],
    [None],
    [[]],
    [{}],
    {},
    {"x": None},
]

RAW = """
create schema raw;
create table raw.orders (id int primary key, amount int, day date, at timestamp);
insert into raw.orders
select n, 5 * n, current_date - n, current_date - n from generate_series(1, 4) n"""
ARTIFACTS = ["manifest.json", "catalog.json", "run_results.json", "sources.json", "index.html"]
COMMANDS = [
    "build('p', raise_on_failure => false)",
    "results('p')",
    "build('p', selector => 'nightly', raise_on_failure => false)",
    "results('p')",
    "snapshot('p', raise_on_failure => false)",
    "results('p')",
    "freshness('p', raise_on_failure => false)",
    "results('p')",
    "check('p')",
    "nodes('p', compile => true)",
    "ls('p', 'state:modified+')",
    *(f"artifact('p', '{name}')" for name in ARTIFACTS),
]

# What printf makes of a null pointer, and the server's words for its own faults.
SIGNS_OF_A_BUG = re.compile(r"\(null\)|cache lookup failed|unrecognized node|invalid memory alloc")
FILE_NAME = re.compile(r"\w\.(yml|sql|md|csv)\b")


def places(tree, path=()):
    if isinstance(tree, dict | list):
        for key in tree if isinstance(tree, dict) else range(len(tree)):
            yield (*path, key)
            yield from places(tree[key], (*path, key))


def replaced(tree, path, value):
    key, *rest = path
    copy = tree.copy()
    if rest:
        copy[key] = replaced(tree[key], rest, value)
    elif value is ABSENT:
        del copy[key]
    else:
        copy[key] = value
    return copy


def file_text(name, content):
    if isinstance(content, str):
        return content
    if name.endswith(".sql") and isinstance(content, dict):
        return f"{{{{ config(**{content.get('config')!r}) }}}}\n{content.get('sql')}"
    return json.dumps(content)


def attempt(db, query, *parameters):
    """The rows of the query, or its error."""
    db.execute("savepoint attempt")
    try:
        return db.query(query, *parameters)
    except psycopg2.Error as error:
        assert error.pgcode not in (None, "XX000"), error
        db.execute("rollback to attempt")
        return error


def outcomes(db, project):
    files = json.dumps({name: file_text(name, content) for name, content in project.items()})
    db.execute("begin")
    found = [attempt(db, "select transformer_load_files('p', %s)", files)]
    if isinstance(found[0], list):
        found += [attempt(db, f"select * from transformer_{command}") for command in COMMANDS]
    db.execute("rollback")
    return found


def test_the_project_builds_as_it_is(db):
    db.execute(RAW)
    found = outcomes(db, PROJECT)
    assert [outcome for outcome in found if not isinstance(outcome, list)] == []
    assert {row.status for row in found[2]} == {"success", "pass", "warn", "no-op"}


def test_no_value_of_another_kind_breaks_a_command(db, capsys):
    seed = sample_seed("MUTATION_SEED")
    with capsys.disabled():
        print(f"(MUTATION_SEED={seed})", end=" ")
    mutations = [(path, value) for path in places(PROJECT) for value in VALUES]
    db.execute(RAW)
    for path, value in random.Random(seed).sample(mutations, min(SAMPLE, len(mutations))):
        print(path, value)
        db.notices.clear()
        found = outcomes(db, replaced(PROJECT, path, value))
        assert not SIGNS_OF_A_BUG.search(f"{found} {db.notices}")
        assert isinstance(found[0], list) or FILE_NAME.search(str(found[0]))
