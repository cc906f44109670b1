"""Tests that are proved without their query must end as they do with it."""

import json
import random
import re

import pytest

# Few rows to a page, so that a table that is large enough to be indexed is quick to make.
LARGE = """
create table raw (id bigint, status text, amount numeric, padding text) with (fillfactor = 10);
insert into raw
select id, (array['a', 'b'])[1 + id % 2], id % 7, repeat('x', 1900) from generate_series(1, 4200) id
"""
INCREMENTAL = """
{{ config(materialized='incremental', incremental_strategy='merge', unique_key='id',
          on_schema_change='sync_all_columns') }}
select * from public.raw {% if is_incremental() %} where id > 4190 {% endif %}"""
PACKAGES = "packages: [{package: dbt-labs/dbt_utils}, {package: calogica/dbt_expectations}]"
BETWEEN = "dbt_expectations.expect_column_values_to_be_between"


def declare(name, kind, column=None, config=None, **arguments):
    if column is not None:
        arguments["column_name"] = column
    return {kind: {"name": name, "arguments": arguments, "config": config or {}}}


def load(db, models, tests, **files):
    properties = {"models": [{"name": name, "data_tests": own} for name, own in tests.items()]}
    sources = {f"models/{name}.sql": sql for name, sql in models.items()}
    db.load("p", {**sources, "models/p.yml": json.dumps(properties), **files})


def run(db, command, **options):
    """Each test's verdict, and the proofs that were given."""
    db.notices.clear()
    db.execute("set client_min_messages = debug1")
    db.call(command, "p", raise_on_failure=False, threads=1, **options)
    rows = [row for row in db.call("results", "p") if row.resource_type == "test"]
    proofs = re.findall(r"test\.p\.(\w+)\S* is proved by (.*)", "".join(db.notices))
    return {row.name: (row.status, row.failures) for row in rows}, dict(proofs)


def both_ways(db):
    verdicts, proofs = run(db, "test")
    assert run(db, "test", full_tests=True) == (verdicts, {})
    return verdicts, proofs


def own_indexes(db):
    return db.one("select count(*) from pg_indexes where indexname like %s", "transformer_test_%")


UNIQUE = declare("t", "unique", "k")
NOT_NULL = declare("t", "not_null", "k")
PASS, ERROR = ("pass", 0), ("error", None)
DEFINITION, SCAN = "the definition", "a shared scan"
ALL = "select * from public.r"
MD5 = "select md5(a) k from public.r"


@pytest.mark.parametrize(
    "setup, view, test, verdict, proof",
    [
        ("create table r (k int primary key)", ALL, UNIQUE, PASS, DEFINITION),
        ("create table r (k varchar unique)", f"{ALL} where k > 'a'", UNIQUE, PASS, DEFINITION),
        ("create table r (k int not null)", ALL, NOT_NULL, PASS, DEFINITION),
        (
            "create table r (a int, b text)",
            "select md5(coalesce(a::text, '') || coalesce(b, '')) k from public.r",
            NOT_NULL,
            PASS,
            DEFINITION,
        ),
        (
            "create table r as select generate_series(1, 70000)::int8 << 32 k",
            ALL,
            UNIQUE,
            PASS,
            SCAN,
        ),
        (
            "create table r as select generate_series(1, 70000)::text k union all select '7'",
            ALL,
            UNIQUE,
            ("fail", 1),
            None,
        ),
        ("create table r (a) as values ('x'), ('y'), (null)", MD5, UNIQUE, PASS, SCAN),
        ("create table r (a) as values ('x'), ('y'), ('x')", MD5, UNIQUE, ("fail", 1), None),
        ("create table r (k) as values (1.0), (1.00), (null)", ALL, UNIQUE, ("fail", 1), None),
        (
            "create materialized view r as select 1 k with no data; create unique index on r (k)",
            ALL,
            UNIQUE,
            ERROR,
            None,
        ),
        ("create table r (k) as values (1), (null), (null)", ALL, UNIQUE, PASS, SCAN),
        ("create table r (k) as values (1::money), (1::money)", ALL, UNIQUE, ("fail", 1), None),
        (
            "create table r (k, v) as values (1, 1), (1, 2); create unique index on r (k, v)",
            ALL,
            UNIQUE,
            ("fail", 1),
            None,
        ),
        (
            "create table r (k, v) as values (1, 1), (1, 2);"
            "create unique index on r (k) where v > 1",
            ALL,
            UNIQUE,
            ("fail", 1),
            None,
        ),
        (
            "create table r (k int primary key); create table child () inherits (r);"
            "insert into r values (1); insert into child values (1)",
            ALL,
            UNIQUE,
            ("fail", 1),
            None,
        ),
        (
            "create table r (k int primary key); insert into r values (1), (2)",
            "select a.k from public.r a, public.r b",
            UNIQUE,
            ("fail", 2),
            None,
        ),
        (
            "create table r (k int primary key); insert into r values (1), (2)",
            "select b.k from public.r a left join public.r b on b.k = a.k + 1",
            NOT_NULL,
            ("fail", 1),
            None,
        ),
        (
            "create table r (k int primary key); insert into r values (1)",
            f"{ALL} group by rollup (k)",
            NOT_NULL,
            ("fail", 1),
            None,
        ),
        (
            "create table r (k int not null)",
            "select max(k) k from public.r",
            NOT_NULL,
            ("fail", 1),
            None,
        ),
        (
            "create table r (k) as values ('x')",
            "select coalesce(k::int, 0) k from public.r",
            NOT_NULL,
            ERROR,
            None,
        ),
        (
            "create table r (k int not null)",
            ALL,
            declare("t", "not_null", "k", {"error_if": "= 0"}),
            ("fail", 0),
            DEFINITION,
        ),
        (
            "create table r (k int primary key)",
            ALL,
            declare("t", "unique", "k", {"fail_calc": "sum(n_records)"}),
            ERROR,
            DEFINITION,
        ),
        (
            "create table r (k, v) as values (1, 1), (1, 2)",
            ALL,
            declare("t", "unique", "k", {"where": "v > 1"}),
            PASS,
            SCAN,
        ),
        (
            "create table r (k int, v int, unique (k, v));"
            "insert into r values (1, null), (1, null)",
            ALL,
            declare(
                "t", "dbt_utils.unique_combination_of_columns", combination_of_columns=["k", "v"]
            ),
            ("fail", 1),
            None,
        ),
    ],
)
def test_only_what_is_certain_is_proved(db, setup, view, test, verdict, proof):
    db.execute(setup)
    load(db, {"v": view}, {"v": [test]}, **{"packages.yml": PACKAGES})
    db.call("run", "p")
    verdicts, proofs = both_ways(db)
    assert (verdicts["t"], proofs.get("t")) == (verdict, proof)


def test_the_scan_has_the_same_md5_as_the_server(db):
    db.execute("""create table r as
        select repeat('é' || n, n * n) a, md5(repeat('é' || n, n * n)) stored
        from generate_series(0, 150) n""")
    view = "select md5(a) k, nullif(md5(a) = stored, false) is_equal from public.r"
    load(db, {"v": view}, {"v": [UNIQUE, declare("u", "not_null", "is_equal")]})
    db.call("run", "p")
    db.execute("set track_functions = 'all'")
    assert both_ways(db) == ({"t": PASS, "u": PASS}, {"t": SCAN, "u": SCAN})
    db.wait_for("select calls > 150 from pg_stat_user_functions where funcname = 'quick_md5'")


def test_an_overridden_test_is_judged_by_its_own_sql(db):
    db.execute("create table r (k int primary key); insert into r values (0)")
    macro = """{% test not_null(model, column_name) %}
        select * from {{ model }} where {{ column_name }} is null or {{ column_name }} = 0
        {% endtest %}"""
    load(db, {"v": ALL}, {"v": [NOT_NULL]}, **{"macros/m.sql": macro})
    assert run(db, "build") == ({"t": ("fail", 1)}, {})


def test_a_proof_needs_the_rights_that_the_query_does(db, new_role):
    role = new_role("tester")
    db.execute(f"""create table r (k int primary key, secret int); grant select on r to {role};
        insert into r values (1, 1), (2, 1);
        alter table r enable row level security; create policy one on r using (k = 1)""")
    own = db.connect(user=role)
    load(own, {"v": ALL}, {"v": [NOT_NULL, declare("u", "unique", "secret")]})
    assert run(own, "build")[0] == {"t": PASS, "u": PASS}
    db.execute(f"alter table r disable row level security; revoke select on r from {role}")
    assert both_ways(own)[0] == {"t": ERROR, "u": ERROR}


def test_an_index_lasts_as_long_as_its_test_and_stops_nothing(db):
    db.execute(LARGE)
    known = declare("known", "accepted_values", "status", values=["a", "b"])
    present = declare("present", "not_null", "amount")
    risky = declare("risky", "not_null", "1 / (amount + 1)")
    load(db, {"m": INCREMENTAL}, {"m": [known, present, risky]})
    assert run(db, "build")[1] == {"known": "an index", "present": "an index"}

    db.execute("update p.m set status = repeat(md5(id::text), 500) where id = 1")
    assert both_ways(db)[0]["known"] == ("fail", 1)
    assert run(db, "build", full_refresh=True)[0]["known"] == PASS
    assert own_indexes(db) == 2

    load(db, {"m": INCREMENTAL}, {"m": [known]})
    db.call("run", "p")
    assert own_indexes(db) == 1

    retype = "{{ config(post_hook='alter table {{ this }} alter status type int using 1') }}"
    load(db, {"m": INCREMENTAL + retype}, {"m": [known]})
    db.call("run", "p")
    assert own_indexes(db) == 0


@pytest.mark.parametrize("full_refresh", [False, True])
def test_an_index_lets_a_column_change_its_type(db, full_refresh):
    db.execute(LARGE)
    load(db, {"m": INCREMENTAL}, {"m": [declare("t", "not_null", "nullif(amount, 9)")]})
    assert run(db, "build") == ({"t": PASS}, {"t": "an index"})
    db.execute("alter table raw alter amount type text")
    db.call("run", "p", full_refresh=full_refresh)
    assert db.one("select pg_typeof(amount)::text from p.m limit 1") == "text"


def random_test(dice, name):
    config = dice.choice(
        [{}, {}, {"where": "amount > 2"}, {"limit": 1}, {"fail_calc": "2 * count(*)"}]
    )
    config = {**config, "severity": dice.choice(["warn", "error"])}
    column = dice.choice(["id", "status", "amount"])
    return dice.choice(
        [
            declare(name, "unique", dice.choice(["id", "id + amount / 10"]), config),
            declare(name, "not_null", column, config),
            declare(name, "accepted_values", "status", config, values=["a", "b"]),
            declare(name, BETWEEN, "amount", config, min_value=0, max_value=dice.choice([6, 9])),
        ]
    )


EDITS = [
    "update p.m set status = 'z' where id = {id}",
    "update p.m set status = null where id = {id}",
    "update p.m set amount = null where id = {id}",
    "update p.m set amount = 8 where id = {id}",
    "insert into p.m (id, status, amount) values (null, 'a', 3)",
    "drop index if exists p.transformer_unique_m_idx; insert into p.m select * from p.m limit 1",
    "delete from p.m where (id > 0 and status < 'c' and amount < 7) is not true",
    "insert into raw values (5000 + {id}, 'b', 4)",
]


@pytest.mark.parametrize("seed", range(3))
def test_both_ways_agree_whatever_happens_between_builds(db, seed):
    dice = random.Random(seed)
    db.execute(LARGE)
    models = {"m": INCREMENTAL, "v": "select id, status, amount from {{ ref('m') }} where id <> 7"}
    tests = {"m": [], "v": []}
    seen = set()
    for step in range(8):
        for model, own in tests.items():
            own += [random_test(dice, f"{model}_{step}_{n}") for n in range(2)]
        load(db, models, tests, **{"packages.yml": PACKAGES})
        built, _ = run(db, "build")
        if step == 0:
            assert built == run(db, "build", full_tests=True)[0]
        db.execute(dice.choice(EDITS).format(id=10 * step + dice.randrange(10)))
        verdicts, proofs = both_ways(db)
        seen |= {*proofs.values(), *(status for status, _ in verdicts.values())}
    assert seen >= {"an index", SCAN, "pass"} and seen & {"fail", "warn"}
