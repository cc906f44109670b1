"""Which nodes are reused, and the reasons that the others give."""

import time

import pytest

from builder import TABLE, incremental


def reasons(db):
    """By name; None for a node that was reused."""
    rows = db.call("results", "p")
    assert all((row.action == "reused") == (row.reason is None) for row in rows), rows
    return {row.name: row.reason for row in rows}


@pytest.fixture
def build(build):
    build.reuse = True
    return build


@pytest.fixture
def raw(db):
    db.execute("create schema raw; create table raw.t as select generate_series(1, 3) as id")


def test_a_table_rebuilt_to_the_same_rows_is_unchanged(db, raw, build):
    build(
        {
            "models/a.sql": TABLE + "select id from raw.t",
            "models/b.sql": TABLE + "select * from {{ ref('a') }}",
            "models/a.yml": "models: [{name: a, columns: [{name: id, tests: [unique]}]}]",
        }
    )
    assert reasons(db)["a"] == "it did not exist"
    db.execute("update raw.t set id = id")
    build()
    assert reasons(db) == {"a": "raw.t changed", "b": None, "unique_a_id": None}
    assert any("model a" in line and "[built: raw.t changed]" in line for line in db.notices)
    assert any("model b" in line and "[reused]" in line for line in db.notices)
    db.execute("insert into raw.t values (4)")
    build()
    assert reasons(db) == {"a": "raw.t changed", "b": "p.a changed", "unique_a_id": "p.a changed"}
    build(reuse=False)
    assert set(reasons(db).values()) == {"reuse is off"}
    build(full_tests=True)
    assert reasons(db) == {"a": None, "b": None, "unique_a_id": "full_tests is on"}


def hooked(hook):
    return f'{{{{ config(post_hook="{hook}") }}}} select id from raw.t'


REASONS = {
    "select random() as x": "calls random()",
    "select now() as x": "calls now()",
    "select count(*) from pg_class": "pg_class",
    "select last_value from raw.numbers": "raw.numbers",
    "select raw.hidden() as x": "hidden",
    "select * from raw.t tablesample bernoulli (50)": "TABLESAMPLE",
    "{{ config(sql_header='set work_mem = 1024;') }} select 1 as x": "it has a sql_header",
    hooked("delete from {{ this }} where id = 1"): "a post-hook may write",
    hooked("{% do run_query('insert into raw.log values (1)') %}"): "a post-hook may write",
    hooked("grant select on {{ this }} to public; analyze {{ this }}"): None,
    hooked("alter table {{ this }} add primary key (id); comment on table {{ this }} is 'x'"): None,
    "select concat(id, 'x'), to_char(current_date, 'YYYY') as year from raw.t": None,
    "select raw.visible(1) as x": None,
}


def test_what_cannot_be_proved_is_built_and_says_why(db, raw, build):
    db.execute("""
        create sequence raw.numbers;
        create table raw.log (n int);
        create function raw.hidden() returns int immutable language plpgsql
            as 'begin return 1; end';
        create function raw.visible(n int) returns int stable language sql as 'select n + 1'""")
    build({f"models/m{i}.sql": TABLE + sql for i, sql in enumerate(REASONS)})
    build()
    found = reasons(db)
    for i, (sql, wanted) in enumerate(REASONS.items()):
        assert found[f"m{i}"] is None if wanted is None else wanted in str(found[f"m{i}"]), sql
    assert db.one("select count(*) from raw.log") == 2


def test_a_model_that_appends_is_reused_only_after_adding_nothing(db, raw, build):
    build({"models/a.sql": incremental("append") + "select id from raw.t"})
    build()
    assert (reasons(db), db.one("select count(*) from p.a")) == (
        {"a": "its last run appended rows"},
        6,
    )
    db.execute("delete from raw.t")
    build()
    build()
    assert reasons(db) == {"a": None}


def test_the_sql_of_a_config_counts(db, raw, build):
    db.execute("create table raw.gone (id int)")
    gone = "id in (select gone.id from raw.gone)"
    build({"models/a.sql": incremental(unique_key="id", delete_when=gone) + "select id from raw.t"})
    build()
    assert reasons(db) == {"a": None}
    db.execute("insert into raw.gone values (2)")
    build()
    assert build.rows("table p.a") == [(1,), (3,)]


def test_a_keyword_in_a_config_is_not_taken_for_a_column(db, raw, build):
    config = "unique_key='id', strategy='timestamp', updated_at='localtimestamp'"
    body = f"{{{{ config({config}) }}}} select id from raw.t"
    build({"snapshots/s.sql": f"{{% snapshot s %}} {body} {{% endsnapshot %}}"})
    build()
    assert reasons(db) == {"s": "reads the current time"}
    assert db.one("select count(*) from p.s") == 6


def test_nor_is_a_keyword_in_a_key(db, raw, build):
    config = "unique_key=['id', 'localtime'], strategy='check', check_cols='all'"
    body = f"{{{{ config({config}) }}}} select id from raw.t"
    build({"snapshots/s.sql": f"{{% snapshot s %}} {body} {{% endsnapshot %}}"})
    build.attempt()
    assert reasons(db) == {"s": "reads the current time"}


def test_only_the_partitions_that_are_read_count(db, build):
    db.execute("""
        create table parted (day int) partition by list (day);
        create table one partition of parted for values in (1);
        create table two partition of parted for values in (2)""")
    build({"models/a.sql": TABLE + "select * from parted where day = 2"})
    db.execute("insert into parted values (1)")
    build()
    assert reasons(db) == {"a": None}


@pytest.mark.parametrize("today", ["current_date", "'today'::date"])
def test_the_date_is_an_input(db, today):
    db.load("p", {"models/a.sql": TABLE + f"select {today} as day"})
    hours = db.one("select 24 - (extract(epoch from clock_timestamp()) % 86400 + 2) / 3600")
    db.execute("set time zone %s", hours)
    days = []
    for _ in range(2):
        db.execute("begin")
        db.build("p")
        days.append(db.one("select day from p.a"))
        assert days[-1] == db.one("select current_date")
        db.execute("commit")
        while db.one("select current_date") == days[0] and db.one("select localtime > '12:00'"):
            time.sleep(0.1)


def test_a_reused_table_gets_its_grants_back(db, raw, build):
    build({"models/a.sql": TABLE + "{{ config(grants={'select': ['public']}) }} select 1 as x"})
    db.execute("revoke select on p.a from public")
    build()
    assert reasons(db) == {"a": None}
    assert db.one("select has_table_privilege('public', 'p.a', 'select')")


def test_a_test_that_fails_is_never_reused(db, raw, build):
    files = {"tests/none.sql": "select * from raw.t"}
    assert build.attempt(files) == build.attempt() != {}
    assert reasons(db) == {"none": "it did not pass last time"}


def test_rows_written_in_the_callers_transaction_are_seen(db, raw):
    db.load("p", {"models/a.sql": TABLE + "select sum(n) as n from fresh"})
    db.execute("begin; create table fresh (n int)")
    for n in (1, 2):
        db.execute("truncate fresh; insert into fresh values (%s)", n)
        db.build("p")
        assert db.one("select n from p.a") == n
    db.execute("commit")


def test_what_is_known_goes_with_its_node_and_its_table(db, raw, build):
    build({"models/a.sql": TABLE + "select 1 as x", "models/b.sql": TABLE + "select 2 as x"})
    db.execute("drop table p.b")
    build({"models/a.sql": TABLE + "select 3 as x"})
    assert db.query("select unique_id from transformer_catalog.fingerprint") == [("model.p.a",)]
    assert db.one("select count(*) from transformer_catalog.census") == 1
