"""A gating test sees the version that is about to be published, however it reaches it."""

import pytest

from builder import TABLE, incremental
from database import in_background

REF = "{{ ref('t') }}"
DEPENDS = f"-- depends_on: {REF}\n"
FUNCTION = """create function negatives(r text) returns setof int language plpgsql immutable
    as $$begin return query execute format('select id from %s where id < 0', r); end$$"""
COLUMNS = "table_schema = 'p' and table_name = 't' and column_name = 'ssn'"

# Each fails on the columns id = -1 and ssn, and passes on id = 1 alone.
TESTS = {
    "function": f"select * from public.negatives('{REF}')",
    "information_schema": f"{DEPENDS} select 1 from information_schema.columns where {COLUMNS}",
    "pg_attribute": f"select 1 from pg_attribute where attrelid = '{REF}'::regclass"
    " and attname = 'ssn'",
    "view": f"{DEPENDS} select * from public.outside where id < 0",
    "parent": f"{DEPENDS} select * from public.parent where id < 0",
    "xml": f"select 1 where query_to_xml('table {REF}', true, true, '')::text like '%-1%'",
    "run_query": f"""{DEPENDS} {{% set rows = run_query("select * from public.negatives('p.t')") %}}
        select from generate_series(1, {{{{ rows | length if execute else 0 }}}})""",
    "stored": f"{{{{ config(store_failures=true) }}}} select * from public.negatives('{REF}')",
}


@pytest.mark.parametrize("config", [TABLE, incremental("append", full_refresh=True)])
@pytest.mark.parametrize("full_tests", [False, True])
def test_tests_see_the_new_version(db, build, config, full_tests):
    def files(columns, **more):
        return {"models/t.sql": f"{config} select {columns}", **more}

    build(files("1 as id"))
    db.execute(f"""
        {FUNCTION};
        create view outside as select id from p.t;
        create table parent (id int);
        alter table p.t inherit parent""")
    tests = {f"tests/{name}.sql": sql for name, sql in TESTS.items()}
    tests["tests/plain.sql"] = f"select * from {REF} where id is null"
    failed = build.attempt(files("-1 as id, 123 as ssn", **tests), full_tests=full_tests)
    assert set(failed) == {"t", *TESTS}
    assert {db.statuses("p")[name] for name in TESTS} == {"fail"}
    assert build.rows("table p.t") == [(1,)]

    # The reverse: bad rows that are live do not hold the corrected model back.
    build(files("-1 as id, 123 as ssn"))
    build(files("1 as id", **tests), full_tests=full_tests)
    assert build.rows("table p.t") == [(1,)]


def test_a_test_sees_the_grants_that_will_be_published(build):
    test = f"select 1 where has_table_privilege('public', '{REF}', 'select')"
    granted = "{{ config(grants={'select': ['public']}) }}"
    for _ in range(2):
        assert "private" in build.attempt(
            {"models/t.sql": granted + TABLE + "select 1", "tests/private.sql": test}
        )
        build({"models/t.sql": TABLE + "select 1", "tests/private.sql": test})


def test_readers_do_not_wait_for_a_test_that_names_its_table(db):
    db.execute("create view numbers as select generate_series(1, 2) as id")
    test = f"""select from {REF} join public.numbers using (id), pg_advisory_xact_lock(1) as l
        where l::text <> ''"""
    db.load("p", {"models/t.sql": TABLE + "select {{ var('v', 1) }} as id", "tests/slow.sql": test})
    db.build("p")
    other = db.connect()
    other.execute("select pg_advisory_lock(1); set lock_timeout = '10s'")
    running = in_background(db.build, "p", vars={"v": 2})
    other.wait_for("select count(*) from pg_locks where locktype = 'advisory' and not granted")
    assert other.one("select id from p.t") == 1
    other.execute("select pg_advisory_unlock(1)")
    assert running.result().status == "success"


@pytest.mark.parametrize(
    "hook", ["update p.t set id = -1", "do $$begin update p.t set id = -1; end$$"]
)
def test_tests_run_again_on_what_a_hook_writes_after_the_commit(db, build, hook):
    files = {
        "models/t.sql": f"{{{{ config(post_hook=after_commit({hook!r})) }}}} {TABLE} select 1 id",
        "models/child.sql": f"table {REF}",
        "tests/positive.sql": f"select * from {REF} where id < 0",
    }
    assert set(build.attempt(files)) == {"positive"}
    assert db.statuses("p")["child"] == "skipped"


def test_a_hooks_time_limit_is_not_the_tests(build):
    hook = "{{ config(pre_hook='set statement_timeout = 60000') }}"
    test = f"select from {REF} where current_setting('statement_timeout') <> '0'"
    build({"models/t.sql": hook + TABLE + "select 1", "tests/unlimited.sql": test})
