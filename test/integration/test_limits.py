"""Input that is too large gets a clear error, from a server with bounded memory and time."""

import resource

import pytest
from psycopg2.errors import ProgramLimitExceeded, QueryCanceled, UndefinedTable

from builder import Builder

ADDRESS_SPACE = 3 << 30

BIG = "{% set s = 'x' * 10000000 %}"
DOUBLED = """{% set n = namespace(a=[], b=[]) %}
    {% for i in range(60) %}{% set n.a = [n.a, n.a] %}{% set n.b = [n.b, n.b] %}{% endfor %}"""
ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))

TEMPLATES = {
    "{{ " + "[" * 100000: "template is nested more than 150",
    "{{ 1" + ",1" * 8000000 + " }}": "512 MB of memory to be parsed",
    "{% for x in [1] recursive %}{{ loop([1]) }}{% endfor %}": "calls are nested more than 200",
    "{{ range(100001) }}": "range has more than 100000",
    "{{ [0] * 10000001 }}": "more than 10000000 items",
    "{{ modules.itertools.product(range(9), repeat=99) | list }}": "more than 10000000 items",
    "{{ 'x' * 10 ** 9 }}": "longer than 64 MB",
    "{{ 'x'.center(10 ** 9) }}": "longer than 64 MB",
    "{{ '%1000000000d' % 1 }}": "longer than 64 MB",
    "{{ ('x' * 99999).replace('x', 'y' * 99999) }}": "longer than 64 MB",
    "{{ modules.re.sub('x', 'y' * 99999, 'x' * 99999) }}": "longer than 64 MB",
    BIG + "{{ ([s] * 999) | join }}": "longer than 64 MB",
    BIG + "{{ tojson([s] * 999) }}": "JSON is longer than 256 MB",
    BIG + "{% for n in range(999) %}{% do (s ~ n).find('x') %}{% endfor %}": "more than 512 MB",
    BIG + "{{ config(meta={'a': [s] * 999}) }}": "more than 2048 MB",
    "{% set a = [] %}{% do a.append(a) %}{{ config(meta={'a': a}) }}": "nested more than 200",
    "{{ 10 ** 5000 }}": "more than 4300 digits",
    "{{ fromjson('[' * 999) }}": "JSON is nested more than 200",
    "{{ modules.re.match('(a+)+$', 'a' * 99 ~ 'b') }}": "match limit exceeded",
}
DOCUMENTS = {"[" * 100000: "YAML is nested more than 200", ALIASES: "more than 1000000 values"}

ENDLESS = [
    "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
    DOUBLED + "{{ n.a == n.b }}",
    "{% set long = range(99999) | list %}{{ ([-1] * 99999) | select('in', long) | list }}",
    "{{ run_query('select pg_sleep(999)') }}",
]


@pytest.fixture
def capped(cluster):
    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE, before[1]))
    try:
        cluster.run("ctl", "restart")
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)
    db = cluster.connect()
    db.execute("create extension transformer; set statement_timeout = '60s'")
    db.load("p", {"models/kept.sql": "select 1"})
    yield db
    db.close()


def test_each_limit_gives_its_error(capped, server_folder):
    for path, inputs in ("models/a.sql", TEMPLATES), ("models/a.yml", DOCUMENTS):
        for text, message in inputs.items():
            with pytest.raises(ProgramLimitExceeded, match=message) as failure:
                capped.load("p", {path: text})
            assert path in failure.value.pgerror

    with pytest.raises(ProgramLimitExceeded, match="more than 100000 files"):
        capped.load("p", {f"models/{n}.sql": "" for n in range(100000)})

    (server_folder / "dbt_project.yml").write_text("name: p")
    (server_folder / "models").mkdir()
    (server_folder / "models/0.sql").write_text(" " * (30 << 20))
    for n in range(1, 9):
        (server_folder / f"models/{n}.sql").symlink_to("0.sql")
    with pytest.raises(ProgramLimitExceeded, match="project is larger than 256 MB"):
        capped.call("load", "p", str(server_folder))

    rows = "select repeat('x', 1000000) from generate_series(1, 9999)"
    with pytest.raises(ProgramLimitExceeded, match="result is too large"):
        capped.call("render", "p", f"{{{{ run_query({rows!r}) }}}}")
    assert [row.name for row in capped.call("ls", "p")] == ["kept"]

    unit_test = "unit_tests: [{name: u, model: a, given: [], expect: {rows: [{id: 1}]}}]"
    files = {"models/a.sql": "select generate_series(0, 100000) as id", "models/a.yml": unit_test}
    assert "more than 100000 rows" in Builder(capped, False).attempt(files)["u"]


@pytest.mark.parametrize("template", ENDLESS, ids=range(len(ENDLESS)))
def test_what_would_not_end_is_cancelled(db, template):
    db.load("p", {})
    db.execute("set statement_timeout = '100ms'")
    with pytest.raises(QueryCanceled):
        db.call("render", "p", template)


def test_a_huge_name_is_not_searched_for_a_typo(db):
    files = {
        "models/a.yml": f"sources: [{{name: {'x' * 9999}, tables: [{{name: t}}]}}]",
        "models/a.sql": "{{ source('x' * 9998, 't') }}",
    }
    with pytest.raises(UndefinedTable) as failure:
        db.load("p", files)
    assert "Perhaps" not in failure.value.pgerror
