"""Batches that go into a hypertable, or into a table with children by inheritance."""

import pytest

from builder import Builder, incremental

RAW = "select * from public.raw"
ROWS = """
create table raw as
select id, timestamptz '2024-01-01' + id * interval '10 days' as at, 1 as v, false as is_gone
from generate_series(1, 4) id"""
COMPRESS = """
alter table p.t set (timescaledb.compress);
select compress_chunk(chunk) from show_chunks('p.t') chunk"""
OUR_INDEXES = """
select indisunique from pg_index
where indrelid = 'p.t'::regclass and indexrelid::regclass::text like 'p.transformer%'"""


def make_hypertable(column="at"):
    options = "migrate_data => true, if_not_exists => true"
    return f"select create_hypertable('{{{{ this }}}}', '{column}', {options})"


@pytest.fixture(params=["workers", "transaction"])
def hyper(timescale, request):
    timescale.execute(ROWS)
    return Builder(timescale, in_transaction=request.param == "transaction")


@pytest.fixture
def compress(timescale, is_compressed):
    return lambda: timescale.execute(COMPRESS if is_compressed else "select")


@pytest.mark.parametrize("first_hooks", [[make_hypertable()], []], ids=["at once", "later"])
@pytest.mark.parametrize("in_transaction", [True, False])
def test_a_post_hook_can_make_a_hypertable(hyper, first_hooks, in_transaction):
    for hooks in (first_hooks, [make_hypertable()], [make_hypertable()]):
        post_hook = [{"sql": sql, "transaction": in_transaction} for sql in hooks]
        hyper.db.execute("update raw set v = v + 1")
        hyper({"models/t.sql": incremental(unique_key="id", post_hook=post_hook) + RAW})
        assert hyper.rows("table p.t") == hyper.rows("table raw")
    assert hyper.db.one("select count(*) from show_chunks('p.t')") == 4
    assert hyper.rows(OUR_INDEXES) == [(False,)]


@pytest.mark.parametrize(
    "hook",
    [
        "create table copy (like {{ this }} including indexes) partition by range (at)",
        "insert into {{ this }} select * from {{ this }} where id = 1",
    ],
)
def test_our_unique_index_gives_way_to_a_post_hook(db, build, hook):
    db.execute(ROWS)
    build({"models/t.sql": incremental(unique_key="id", post_hook="analyze {{ this }}") + RAW})
    assert build.rows(OUR_INDEXES) == [(True,)]
    assert build.attempt(
        {"models/t.sql": incremental(unique_key="id", post_hook="select 1/0") + RAW}
    )
    assert build.rows(OUR_INDEXES) == [(True,)]
    build({"models/t.sql": incremental(unique_key="id", post_hook=hook) + RAW})
    assert build.rows(OUR_INDEXES) == [(False,)]


CHANGES = """
update raw set v = 2 where id = 1;
update raw set at = at + interval '1 year', v = 3 where id = 2;
insert into raw values (5, '2024-01-11', 1, false), (null, '2024-01-11', 1, false)"""


@pytest.mark.parametrize("strategy", ["merge", "delete+insert"])
@pytest.mark.parametrize("key", ["id", ["id", "is_gone"]], ids=str)
def test_a_hypertable_gets_the_right_rows(hyper, strategy, compress, key):
    hyper.db.execute("""
        create schema p; create table p.t as table raw;
        select create_hypertable('p.t', 'at', migrate_data => true)""")
    compress()
    hyper.db.execute(CHANGES)
    for _ in range(2):
        hyper({"models/t.sql": incremental(strategy, unique_key=key) + RAW})
        assert hyper.rows("table p.t") == hyper.rows("table raw")


def test_a_merge_into_a_hypertable_has_all_its_options(hyper, compress):
    options = {
        "delete_when": "is_gone",
        "merge_update_columns": ["at"],
        "incremental_predicates": ["DBT_INTERNAL_DEST.at < '2024-02-05'"],
        "post_hook": make_hypertable(),
    }
    hyper({"models/t.sql": incremental(unique_key="id", **options) + RAW})
    compress()
    hyper.db.execute(f"{CHANGES}; update raw set is_gone = true where id = 3")
    hyper()
    assert hyper.db.call("results", "p")[0].rows_affected == 5
    rows = hyper.rows("select id, extract(year from at)::int, v from p.t")
    assert rows == [
        (1, 2024, 1),
        (2, 2025, 1),
        (4, 2024, 1),
        (4, 2024, 1),
        (5, 2024, 1),
        (None, 2024, 1),
    ]


@pytest.mark.parametrize("strategy", ["merge", "delete+insert"])
@pytest.mark.parametrize("is_compressed", [True], indirect=True)
def test_chunks_that_a_batch_does_not_change_stay_compressed(hyper, strategy, compress):
    db = hyper.db
    db.execute("insert into raw select n, '2020-01-01', 1, false from generate_series(10, 99) n")
    hyper(
        {"models/t.sql": incremental(strategy, unique_key="id", post_hook=make_hypertable()) + RAW}
    )
    compress()
    db.execute(f"{CHANGES}; set timescaledb.max_tuples_decompressed_per_dml_transaction = 10")
    hyper()
    assert hyper.rows("table p.t") == hyper.rows("table raw")


@pytest.mark.parametrize("strategy", ["merge", "delete+insert"])
def test_a_referenced_hypertable_gets_the_right_rows(hyper, strategy):
    hyper(
        {"models/t.sql": incremental(strategy, unique_key="id", post_hook=make_hypertable()) + RAW}
    )
    hyper.db.execute("""
        alter table p.t add unique (id, at);
        create table child (id int, at timestamptz, foreign key (id, at) references p.t (id, at));
        insert into child select id, at from raw where id = 1""")
    hyper.db.execute(CHANGES)
    hyper()
    assert hyper.rows("table p.t") == hyper.rows("table raw")


def snapshot(**config):
    config = {"strategy": "check", "check_cols": "all", "unique_key": "id", **config}
    block = f"{{% snapshot t %}} {{{{ config(**{config!r}) }}}} {RAW} {{% endsnapshot %}}"
    return {"snapshots/t.sql": block}


def check_next_snapshot(build):
    build.db.execute(f"{CHANGES}; delete from raw where id = 3")
    for _ in range(2):
        build()
        current = build.rows("select id, at, v, is_gone from p.t where dbt_valid_to is null")
        assert current == build.rows("table raw")
        assert build.rows("select id from p.t where dbt_valid_to is not null") == [(1,), (2,), (3,)]


def test_a_snapshot_can_be_a_hypertable(hyper, compress):
    hyper(snapshot(hard_deletes="invalidate", post_hook=make_hypertable("dbt_valid_from")))
    compress()
    check_next_snapshot(hyper)


def check_column_changes(build):
    config = incremental(unique_key="id", on_schema_change="sync_all_columns")
    query = "select id, at, v + 0.5 as v, 'new' as note from public.raw where id in (1, 5)"
    build.db.execute(CHANGES)
    build({"models/t.sql": config + query})
    assert build.rows("select id, v::text, note from p.t") == [
        (1, "2.5", "new"),
        *((id, "1", None) for id in (2, 3, 4)),
        (5, "1.5", "new"),
    ]


def test_a_hypertables_columns_change(hyper):
    hyper({"models/t.sql": incremental(unique_key="id", post_hook=make_hypertable()) + RAW})
    check_column_changes(hyper)


def move_rows_to_a_child(db):
    db.execute("""
        create table p.child (own text default 'kept') inherits (p.t);
        with moved as (delete from only p.t where id < 4 returning *)
        insert into p.child table moved""")


@pytest.mark.parametrize("strategy", ["merge", "delete+insert"])
def test_rows_in_a_child_are_matched(db, build, strategy):
    db.execute(ROWS)
    build({"models/t.sql": incremental(strategy, unique_key="id") + RAW})
    move_rows_to_a_child(db)
    db.execute(CHANGES)
    for _ in range(2):
        build()
        assert build.rows("table p.t") == build.rows("table raw")
    assert db.one("select count(*) from p.child") == (3 if strategy == "merge" else 1)


def test_a_snapshot_ends_versions_in_a_child(db, build):
    db.execute(ROWS)
    build(snapshot(hard_deletes="invalidate"))
    move_rows_to_a_child(db)
    check_next_snapshot(build)


def test_a_childs_columns_change_too(db, build):
    db.execute(ROWS)
    build({"models/t.sql": incremental(unique_key="id") + RAW})
    move_rows_to_a_child(db)
    check_column_changes(build)


def test_an_ordinary_role_can_merge_into_its_hypertable(hyper, compress):
    db = hyper.db
    role = f"builder_{db.name}"
    if db.one("select rolsuper from pg_roles where rolname = current_user"):
        db.execute(f"""
            create role {role} login;
            grant usage on schema transformer_catalog to {role};
            grant create on database {db.name} to {role};
            grant all on raw to {role};
            set role {role}""")
    hyper({"models/t.sql": incremental(unique_key="id", post_hook=make_hypertable()) + RAW})
    compress()
    db.execute(CHANGES)
    hyper()
    assert hyper.rows("table p.t") == hyper.rows("table raw")
