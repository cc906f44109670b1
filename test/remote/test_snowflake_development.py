"""Development runs on the local Snowflake."""

from projects import Project, model


def test_deferring_cloning_and_emptying(db, snowflake):
    project = Project(db, "snow")
    files = {
        "models/a.sql": model("table", "select 1 as id, 2 as n"),
        "models/b.sql": model("incremental", "select x.* from {{ ref('a') }} x"),
    }
    project.succeed(files)
    project.db.call("configure", "p", target="ci", server="snow", schema=f"{project.schema}_ci")
    named = {"target": "ci", "state": "p", "state_target": "default"}

    project.db.build("p", selection="b", defer=True, empty=True, **named)
    assert project.remote("select id from @_ci.b") == []
    project.db.build("p", selection="b", defer=True, **named)
    project.db.call("clone", "p", **named)
    assert project.remote("select id from @_ci.b") == [(1,)]
    assert project.remote("select id from @_ci.a") == [(1,)]
