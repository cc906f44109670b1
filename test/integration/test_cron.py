"""Builds that pg_cron schedules. Its shortest interval is a minute, so one test has all jobs."""

from database import Database
from examples import load_example


def schedule(cron, db):
    return cron.one(
        "select cron.schedule_in_database(%s, '* * * * *', %s, %s, %s)",
        db.name,
        "SELECT transformer_build('tpch')",
        db.name,
        db.one("select current_user"),
    )


def first_run(cron, job):
    ended = "from cron.job_run_details where jobid = %s and status in ('succeeded', 'failed')"
    cron.wait_for(f"select count(*) {ended}", job)
    return cron.query(f"select status, return_message {ended} order by runid", job)[0]


def test_pg_cron_sees_success_and_failure(db, new_database, new_role):
    good, bad = new_database(), new_database()
    for database in good, bad:
        database.execute("create extension transformer")
        load_example(database, "tpch")
    ordinary = db.connect(user=new_role("analyst"))
    ordinary.load("tpch", {"models/a.sql": "{{ exceptions.warn('unseen') }} select 1 as id"})
    refused = new_database()
    refused.execute("create extension transformer")
    refused.call("configure", "tpch")
    bad.execute("update tpch_sf1.orders set o_orderstatus = 'C' where o_orderkey = 7")
    test = "accepted_values_stg_orders_status__F__O__P"

    cron = Database("postgres")
    cron.execute("create extension if not exists pg_cron")
    jobs = [schedule(cron, database) for database in (good, bad, ordinary, refused)]
    try:
        success, failure, unprivileged, refusal = (first_run(cron, job) for job in jobs)
    finally:
        for job in jobs:
            cron.execute("select cron.unschedule(%s)", job)
        cron.close()

    assert success.status == "succeeded"
    assert good.one("select count(*) from tpch_marts.revenue_by_region") == 5

    assert unprivileged.status == "succeeded"
    assert ordinary.query("table tpch.a") == [(1,)]
    assert [row.warnings for row in ordinary.call("results", "tpch")] == [["unseen"]]
    assert ordinary.one("select warned from transformer_catalog.runs limit 1") == 1

    assert refusal.status == "failed"
    assert "no current" in refused.one("select refusal from transformer_catalog.runs limit 1")

    assert failure.status == "failed"
    assert test in failure.return_message
    statuses = bad.statuses("tpch")
    assert (statuses[test], statuses["stg_orders"]) == ("fail", "success")
    assert statuses["revenue_by_region"] == "skipped"
