"""A model's window: with rows that are dated far in the future, and in a backfill."""

import pytest

from builder import incremental

STRATEGIES = {
    "merge": incremental("merge", unique_key="id"),
    "delete+insert": incremental("delete+insert", unique_key="id"),
    "append": incremental("append"),
}
AFTER_LATEST = "day > (select max(day) from {{ this }})"
QUERIED_LATEST = "'{{ run_query('select max(day) from ' ~ this)[0][0] if execute }}'"


def model(config, condition, columns="*", rest=""):
    window = f"{{% if is_incremental() %}} where {condition} {{% endif %}}"
    return f"{config} select {columns} from public.raw {window} {rest}"


def arrive(db, *days):
    """Adds a row for each day, which is SQL or a number of days from today."""
    for day in days:
        value = f"current_date + {day}" if isinstance(day, int) else day
        db.execute(f"insert into raw (day) values ({value})")


@pytest.fixture
def raw(db):
    db.execute("create table raw (id serial, day date)")


def assert_complete(build):
    assert build.rows("select id, day::text from p.t") == build.rows(
        "select id, day::text from raw"
    )


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize(
    "strays",
    [["'2205-01-01'"], ["'infinity'"], [30], ["'2205-01-01'", "'2205-01-02'", "'9999-12-31'", 365]],
    ids=str,
)
def test_loading_goes_on_past_rows_from_the_future(db, build, raw, strategy, strays):
    arrive(db, -9, -8, -7, *strays)
    build({"models/t.sql": model(STRATEGIES[strategy], AFTER_LATEST)})
    for days in ([-6], [], [-5, strays[0]], [-4, "'2150-01-01'"], [0]):
        arrive(db, *days)
        build()
        assert_complete(build)
    assert "dated far in the future" in build.warnings


def test_the_window_keeps_its_width(db, build, raw):
    arrive(db, -10, "'2205-01-01'")
    window = "day >= (select max(day) - 2 from {{ this }})"
    build({"models/t.sql": model(STRATEGIES["merge"], window)})
    arrive(db, -12, -13)
    build()
    assert build.rows("select id from p.t") == [(1,), (2,), (3,)]


@pytest.mark.parametrize(
    "condition",
    [
        "day > (select coalesce(max(t.day), '1900-01-01') from {{ this }} t where id > 0)",
        "day > (select max({{ this }}.day) from {{ this }})",
        "day > (select max(day::timestamp)::date from {{ this }})",
        "day > (select day from {{ this }} order by day desc limit 1)",
        "(select max(day) from {{ this }}) < day",
        "day > (with old as (select * from {{ this }}) select max(day) from old)",
        "day > (select max(day) from {{ this }}) and id not in (select id from {{ this }})",
        f"day > {QUERIED_LATEST}",
    ],
)
def test_however_the_window_is_written(db, build, raw, condition):
    arrive(db, -9, "'2205-01-01'")
    build({"models/t.sql": model(STRATEGIES["append"], condition)})
    for day in (-8, -7):
        arrive(db, day)
        build()
        assert_complete(build)


@pytest.mark.parametrize(
    "column_type, pattern, condition",
    [
        ("text", "YYYY-MM-DD", AFTER_LATEST),
        (
            "varchar(20)",
            "YYYY-MM-DD HH24:MI",
            "day::date > (select max(day::date) from {{ this }})",
        ),
        ("int", "YYYYMMDD", AFTER_LATEST),
    ],
)
def test_a_day_may_be_text_or_an_integer(db, build, column_type, pattern, condition):
    def written(day):
        return f"to_char({day}, '{pattern}')::{column_type}"

    db.execute(f"create table raw (id serial, day {column_type})")
    arrive(db, written("current_date - 9"), written("date '2205-01-01'"))
    build({"models/t.sql": model(STRATEGIES["append"], condition)})
    for day in (-8, -7):
        arrive(db, written(f"current_date + {day}"))
        build()
        assert_complete(build)


def test_a_serial_number_is_not_taken_for_a_day(db, build):
    db.execute("create table raw as select generate_series(22050095, 22050101) as id, null as day")
    build({"models/t.sql": model(STRATEGIES["append"], "id > (select max(id) from {{ this }})")})
    for number in (22050102, 22050199, 22050200):
        db.execute("insert into raw values (%s)", number)
        build()
        assert_complete(build)
        assert not build.warnings


def test_a_hook_sees_the_rows_from_the_future(db, build, raw):
    arrive(db, -9, "'2205-01-01'")
    db.execute("create table seen (day date)")
    hook = f"insert into seen values ({QUERIED_LATEST})"
    build({"models/t.sql": model(incremental("append", post_hook=hook), AFTER_LATEST)})
    build()
    assert build.rows("select day::text from seen") == [("2205-01-01",)] * 2


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_table_with_no_other_row_counts_as_empty(db, build, raw, strategy):
    build({"models/t.sql": model(STRATEGIES[strategy], AFTER_LATEST)})
    for day in ("'2205-01-01'", -5, -4):
        arrive(db, day)
        build()
        assert_complete(build)


def test_rows_without_a_date_are_not_loaded_again(db, build, raw):
    arrive(db, "null", "'2205-01-01'")
    build({"models/t.sql": model(STRATEGIES["append"], AFTER_LATEST)})
    build()
    assert_complete(build)


@pytest.mark.parametrize("column_type", ["timestamp", "timestamptz"])
def test_a_row_with_the_time_of_its_load_is_not_added_again(db, build, column_type):
    db.execute(f"create table raw (id serial, day {column_type})")
    arrive(db, "now() - interval '2 hours'", "'2205-01-01 10:00'")
    columns = "*, clock_timestamp() as loaded_at"
    build({"models/t.sql": model(STRATEGIES["append"], AFTER_LATEST, columns)})
    for _ in range(2):
        arrive(db, "now()")
        build()
        assert_complete(build)


def test_a_row_from_the_future_does_not_delete_the_others_of_its_key(db, build, raw):
    db.execute("insert into raw values (1, '2205-01-01'), (2, current_date - 9)")
    build({"models/t.sql": model(STRATEGIES["delete+insert"], AFTER_LATEST)})
    for row in ("1, current_date - 8", "3, current_date - 7"):
        db.execute(f"insert into raw values ({row})")
        build()
        assert_complete(build)


def test_a_row_from_the_future_that_fails_a_predicate_is_not_added_again(db, build, raw):
    arrive(db, -9, "'2205-01-01'")
    recent = ["DBT_INTERNAL_DEST.day between current_date - 30 and current_date"]
    config = incremental(unique_key="id", incremental_predicates=recent)
    build({"models/t.sql": model(config, AFTER_LATEST)})
    arrive(db, -8)
    build()
    assert_complete(build)


@pytest.mark.parametrize(
    "start, step",
    [("-5", "1 day"), ("-5", "1 week"), ("-5", "1 month"), ("-5", "1 year"), ("5000", "1 day")],
)
def test_a_calendar_goes_on_from_its_end(db, build, start, step):
    last = "{% if is_incremental() %} (select max(day) from {{ this }}) {% else %}"
    query = f"""
        select ({last} current_date + {start} {{% endif %}} + n * interval '{step}')::date as day
        from generate_series(1, 20) n"""
    for count in (20, 40, 60):
        build({"models/t.sql": STRATEGIES["append"] + query})
        assert db.query("select count(*), count(distinct day) as days from p.t") == [(count, count)]
        assert not build.warnings


def test_a_calendar_can_have_a_wrong_row_too(db, build, raw):
    arrive(db, *range(-3, 20), "'2205-01-01'")
    build({"models/t.sql": model(STRATEGIES["append"], AFTER_LATEST)})
    arrive(db, 20)
    build()
    assert_complete(build)


def test_a_snapshot_sees_the_change_after_one_from_the_future(db, build):
    db.execute("create table raw as select 1 id, 'a' v, date '2205-01-01' as day")
    config = "{{ config(strategy='timestamp', updated_at='day', unique_key='id') }}"
    build({"snapshots/t.sql": f"{{% snapshot t %}} {config} table public.raw {{% endsnapshot %}}"})
    for value, day in [("b", "2024-01-01"), ("c", "2024-01-02")]:
        db.execute("update raw set v = %s, day = %s", value, day)
        build()
        build()
        assert build.rows("select v from p.t where dbt_valid_to is null") == [(value,)]
    assert db.one("select count(*) from p.t") == 3


@pytest.mark.parametrize("end", [None, "2999-01-01"])
@pytest.mark.parametrize("strategy", ["timestamp", "check"])
def test_a_snapshots_current_versions_follow_its_open_end(db, build, strategy, end):
    def files(end):
        config = {"strategy": strategy, "updated_at": "day", "unique_key": "id"}
        config |= {"check_cols": ["day"]} if strategy == "check" else {}
        config |= {"dbt_valid_to_current": f"date '{end}'"} if end else {}
        body = f"{{{{ config(**{config!r}) }}}} table public.raw"
        return {"snapshots/t.sql": f"{{% snapshot t %}} {body} {{% endsnapshot %}}"}

    db.execute("create table raw as select generate_series(1, 3) id, date '2024-01-01' as day")
    build(files("9999-12-31"))
    db.execute("update raw set day = '2205-01-01' where id = 3")
    build()
    db.execute("""
        update raw set day = '2024-02-01' where id = 1;
        insert into p.t values (2, '2023-01-01', 'left open', null, '2023-01-01', '9998-12-31')""")
    build(files(end))
    assert db.query(
        "select id, dbt_valid_from::text, dbt_valid_to::text from p.t order by 1, 2"
    ) == [
        (1, "2024-01-01", "2024-02-01"),
        (1, "2024-02-01", end),
        (2, "2023-01-01", "9998-12-31"),
        (2, "2024-01-01", end),
        (3, "2024-01-01", "2205-01-01"),
        (3, "2205-01-01", end),
    ]


def events_and_mart(strategy, period, condition):
    config = incremental(strategy, **({} if strategy == "append" else {"unique_key": "day"}))
    mart = f"""{config}
        select * from (select ({period})::date as day, count(*) from {{{{ ref('events') }}}}
        {{% if is_incremental() %}} where {condition} {{% endif %}} group by 1) totals"""
    events = model(STRATEGIES["merge"], "created_at > (select max(created_at) from {{ this }})")
    return {"models/events.sql": events, "models/t.sql": mart}


PERIODS = [
    "created_at",
    "date_trunc('week', created_at)",
    "date_trunc('month', created_at)",
    "date_trunc('month', created_at) + interval '1 month - 1 day'",
    "date_trunc('quarter', created_at)",
]


def check_backfill(db, files, period, **named):
    db.execute("""
        create table raw (id serial, created_at timestamp);
        insert into raw (created_at)
        select generate_series(timestamp '2024-01-01 10:00', '2024-08-31 10:00', '1 day')""")
    db.load("p", files)
    db.build("p")
    db.execute("insert into raw (created_at) values ('2024-05-15 09:00'), ('2024-05-16 23:00')")
    totals = f"select ({period})::date, count(*) from raw group by 1 order by 1"
    for _ in range(2):
        db.call("backfill", "p", "2024-05-15", "2024-05-16", **named)
        assert db.query("table p.t order by 1") == db.query(totals)


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("period", PERIODS)
def test_each_model_is_backfilled_by_its_own_column(db, strategy, period):
    window = f"({period})::date > (select max(day) from {{{{ this }}}})"
    if period in PERIODS[:3] and strategy != "append":
        window = "created_at >= (select max(day) from {{ this }})"
    check_backfill(db, events_and_mart(strategy, period, window), period, date_column="created_at")


@pytest.mark.parametrize(
    "window",
    [
        "created_at >= (select max(day) from {{ this }})",
        "created_at >= (select max(day::timestamp) from {{ this }})",
        f"created_at >= {QUERIED_LATEST}",
    ],
)
def test_a_backfill_needs_no_column_named(db, window):
    check_backfill(db, events_and_mart("merge", "created_at", window), "created_at")


def test_a_window_that_starts_by_the_clock_is_backfilled(db, build, raw):
    arrive(db, 0)
    build({"models/t.sql": model(STRATEGIES["merge"], "day >= current_date - 2")})
    arrive(db, -10)
    db.call("backfill", "p", "0001-01-01", "9999-12-31")
    assert_complete(build)


def test_a_model_whose_window_is_on_no_time_fails_a_backfill(db, build, raw):
    arrive(db, 0)
    whole = STRATEGIES["merge"] + "select * from public.raw"
    by_id = model(STRATEGIES["merge"], "id > (select max(id) from {{ this }})")
    build({"models/t.sql": whole, "models/by_id.sql": by_id})
    arrive(db, -10)
    db.call("backfill", "p", "2000-01-01", "2100-01-01", raise_on_failure=False)
    assert db.statuses("p") == {"t": "success", "by_id": "error"}
    assert_complete(build)


def test_a_row_from_the_future_does_not_let_a_backfill_skip_days(db, build, raw):
    arrive(db, -20, -19, "'2205-01-01'")
    build({"models/t.sql": model(STRATEGIES["append"], AFTER_LATEST)})
    arrive(db, -10, -5)
    day = db.one("select current_date - 5")
    db.call("backfill", "p", day, day)
    build()
    assert_complete(build)


def test_the_value_that_failed_a_period_is_forgotten_at_the_next_run(db):
    db.execute("create table raw as select 1 id, now() as at, 'ann@example.com' as amount")
    begin = db.one("select (current_date - 2)::text")
    config = incremental(
        "microbatch", unique_key="id", event_time="at", batch_size="day", begin=begin
    )
    source = {"name": "public", "tables": [{"name": "raw", "config": {"event_time": "at"}}]}
    query = "select id, at, amount::int from {{ source('public', 'raw') }}"
    db.load("p", {"models/raw.yml": f"sources: [{source}]", "models/t.sql": config + query})
    mentions = "select count(*) from transformer_catalog.result r where r::text like '%ann@%'"
    db.build("p", raise_on_failure=False)
    assert db.one(mentions) == 1
    db.execute("update raw set amount = '1'")
    db.build("p")
    assert db.one(mentions) == 0


@pytest.mark.parametrize("size, step", [("hour", "1 hour"), ("day", "1 day"), ("month", "1 month")])
def test_a_retry_loads_the_periods_that_failed(db, size, step):
    db.execute(f"""
        create table raw as
        select id, now() - id * interval '{step}' as at, (id <> 4)::int as divisor
        from generate_series(0, 6) id""")
    begin = db.one("select to_char(min(at) at time zone 'UTC', 'YYYY-MM-DD HH24:00:00') from raw")
    config = incremental(
        "microbatch", unique_key="id", event_time="at", batch_size=size, begin=begin
    )
    source = {"name": "public", "tables": [{"name": "raw", "config": {"event_time": "at"}}]}
    query = "select id, at, 1 / divisor as share from {{ source('public', 'raw') }}"
    db.load("p", {"models/raw.yml": f"sources: [{source}]", "models/t.sql": config + query})
    db.build("p", raise_on_failure=False)
    assert db.statuses("p") == {"t": "partial success"}
    assert db.call("retry", "p", raise_on_failure=False)[0].status == "error"
    db.execute("update raw set divisor = 1")
    db.call("retry", "p")
    assert db.one("select array_agg(id order by id) from p.t") == list(range(7))
