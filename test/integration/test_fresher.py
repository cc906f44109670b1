"""A source stays fresher for a model until that model has been built from its newest rows."""

import pytest

from builder import TABLE

SOURCES = """
    sources:
      - name: public
        config: {loaded_at_field: at, freshness: {warn_after: {count: 9999, period: day}}}
        tables: [{name: events}, {name: clicks}, {name: unread}]"""
EVENTS = "select * from {{ source('public', 'events') }}"
FILES = {
    "models/sources.yml": SOURCES,
    "models/copy.sql": TABLE + EVENTS,
    "models/mart.sql": TABLE + "select * from {{ ref('copy') }}",
    "models/live.sql": EVENTS,
    "models/inline.sql": "{{ config(materialized='ephemeral') }} select * from {{ ref('live') }}",
    "models/both.sql": TABLE
    + "select * from {{ ref('inline') }} union all select * from {{ source('public', 'clicks') }}",
    "models/unrelated.sql": "select 1 as id",
    "tests/of_copy.sql": "select * from {{ ref('copy') }} where at is null",
}
OF_EVENTS = {"events", "copy", "mart", "live", "inline", "both", "of_copy"}


def fresher(db, selection="source_status:fresher+"):
    return {row.name for row in db.call("ls", "p", selection)}


def arrive(db, table="events", at="now()"):
    db.execute(f"insert into {table} values ({at})")
    db.call("freshness", "p")


@pytest.fixture(autouse=True)
def up_to_date(db, build):
    for table in "events", "clicks", "unread":
        db.execute(f"create table {table} as select now() - interval '1 day' as at")
    db.execute("set transformer.history_runs = 1")
    db.load("p", FILES)
    db.call("freshness", "p")
    assert fresher(db, "source_status:fresher") == {"events", "clicks", "unread"}
    build()
    db.call("freshness", "p")
    assert fresher(db) == set()


def test_an_unrelated_run_takes_nothing_in(db, build):
    arrive(db)
    db.call("run", "p", "unrelated")
    db.call("freshness", "p")
    assert fresher(db) == OF_EVENTS
    build(selection="source_status:fresher+")
    assert (db.one("select count(*) from p.mart"), fresher(db)) == (2, set())


def test_each_model_catches_up_by_itself(db, build):
    arrive(db)
    build(selection="copy+")
    assert fresher(db) == {"events", "live", "inline", "both"}
    assert fresher(db, "source_status:fresher+1") == {"events", "live"}

    # A view shows the new rows whether or not it was built.
    build(selection="both")
    assert fresher(db) == {"events", "live", "inline"}


def test_a_model_built_before_its_parent_still_lags(db, build):
    arrive(db)
    build(selection="mart")
    build(exclude="mart")
    assert fresher(db) == {"events", "mart"}
    build(selection="source_status:fresher+")
    assert (db.one("select count(*) from p.mart"), fresher(db)) == (2, set())


def test_a_withheld_model_lags_while_the_others_do_not(db, build):
    db.execute("insert into events values (null)")
    arrive(db)
    assert build.attempt().keys() == {"copy", "of_copy"}
    assert fresher(db) == {"events", "copy", "mart", "of_copy"}


def test_sources_and_targets_are_apart(db, build):
    arrive(db, "clicks")
    db.call("configure", "p", target="other", schema="other")
    db.build("p", target="other", require_fresh=True)
    assert fresher(db) == {"clicks", "both"}
    assert db.call("ls", "p", "source_status:fresher", target="other") == []


def test_a_deleted_row_from_the_future_hides_no_new_ones(db, build):
    arrive(db, at="now() + interval '1 year'")
    build()
    db.execute("delete from events where at > now()")
    db.call("freshness", "p")
    assert fresher(db) == set()
    arrive(db)
    assert fresher(db) == OF_EVENTS


def test_a_backfill_takes_nothing_in(db):
    arrive(db)
    db.call("backfill", "p", "2020-01-01", "2020-01-02")
    assert fresher(db) == OF_EVENTS
