"""First builds that meet in one new schema."""

import pytest

from database import in_background

STORED = "{{ config(severity='warn', %s) }} select 1 as id"


@pytest.mark.parametrize(
    "files",
    [
        {"models/NAME.sql": "select 1 as id"},
        {"tests/NAME.sql": STORED % "store_failures=true"},
        {"tests/NAME.sql": STORED % "store_failures_as='view'"},
        {
            "models/NAME.sql": "{{ config(schema=project_name) }}{% if execute %}"
            "{% do adapter.create_schema(api.Relation.create(schema='made')) %}{% endif %} select 1"
        },
    ],
)
@pytest.mark.parametrize("ending", ["commit", "rollback"])
def test_two_first_builds_share_a_new_schema(db, build, files, ending):
    first = db.connect()
    for project in "first", "p":
        db.load(project, {path.replace("NAME", project): text for path, text in files.items()})
        db.call("configure", project, schema="shared")
    first.execute("begin")
    first.build("first")
    second = in_background(build)
    first.wait_for("select count(*) from pg_locks where not granted")
    first.execute(ending)
    second.result()


def test_two_first_builds_make_their_schemas_in_one_order(db):
    def model(schema):
        return f"{{{{ config(schema='{schema}') }}}} select 1 as id"

    db.load("p", {f"models/p{n}.sql": model(schema) for n, schema in enumerate("abc")})
    db.load("q", {f"models/q{n}.sql": model(schema) for n, schema in enumerate("cba")})
    db.execute("select transformer_configure(unnest('{p, q}'::text[]), schema => 's')")
    db.execute("begin; create schema s_b")
    builds = [in_background(db.connect().build, project) for project in "pq"]
    db.wait_for("select count(*) = 2 from pg_locks where not granted")
    db.execute("commit")
    assert [build.result().status for build in builds] == ["success", "success"]
