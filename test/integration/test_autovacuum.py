"""A build gets past an autovacuum, as a statement that simply waits for its lock would."""

import pytest

from builder import TABLE, Builder

NUMBERS = "select id::{} from generate_series(1, 200000) as id"
VIEW = "{{ config(materialized='materialized_view') }} "
REFERS = "{{ config(post_hook='alter table {{ this }} add foreign key (id) references p.t') }} "
HAS_KEY = "{{ config(post_hook='alter table {{ this }} add primary key (id)') }} "
READS_T = "select id from {{ ref('t') }}"

# The relation that is vacuumed, and the model that needs it when a column of t is retyped.
CASES = {
    "the table": ("p.t", {}),
    "a materialized view": ("p.m", {"models/m.sql": VIEW + READS_T}),
    "a table that refers to it": ("p.r", {"models/r.sql": TABLE + REFERS + READS_T}),
}


@pytest.fixture(params=["db", "far_db"])
def target(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def start_autovacuum(target):
    """Starts one that would take minutes."""
    admin = target.as_superuser()

    def configure(*changes):
        for change in changes:
            admin.execute(f"alter system {change}")
        admin.execute("select pg_reload_conf()")

    def start(relation):
        admin.execute(
            f"""alter table {relation} set (autovacuum_vacuum_insert_threshold = 0,
                    autovacuum_vacuum_cost_delay = 100, autovacuum_vacuum_cost_limit = 1)"""
        )
        configure("set autovacuum = on", "set autovacuum_naptime = 1")
        admin.wait_for(
            "select count(*) from pg_stat_progress_vacuum"
            " where datname = current_database() and relid = %s::regclass",
            relation,
        )

    configure("set autovacuum = off")
    yield start
    configure("reset autovacuum", "reset autovacuum_naptime")


@pytest.mark.parametrize("case", CASES)
def test_an_autovacuum_gives_way(target, start_autovacuum, case):
    relation, others = CASES[case]
    build = Builder(target, in_transaction=False)
    build({"models/t.sql": TABLE + HAS_KEY + NUMBERS.format("int"), **others})
    start_autovacuum(relation)
    target.execute("set transformer.lock_timeout = '20s'")
    build({"models/t.sql": TABLE + HAS_KEY + NUMBERS.format("bigint"), **others})
    assert target.one(f"select pg_typeof(id)::text from {relation} limit 1") == "bigint"
