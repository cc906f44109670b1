"""Loading a project from the server's disk."""

import os

import psycopg2
import pytest

PROFILES = """
p:
  target: dev
  outputs:
    dev: {type: postgres, schema: dev_schema, password: hunter2, host: db.internal}
    prod: {type: postgres, schema: "{{ env_var('SCHEMA') }}", threads: 3, password: hunter2}
"""


def write(folder, files):
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content if isinstance(content, bytes) else content.encode())


@pytest.fixture
def project(server_folder):
    write(
        server_folder / "p", {"dbt_project.yml": "name: p\nprofile: p", "models/a.sql": "select 1"}
    )
    return server_folder / "p"


def stored_paths(db):
    return [row.path for row in db.query("select path from transformer_catalog.file order by 1")]


def test_only_the_projects_own_files_are_stored(db, project):
    write(
        project,
        {
            ".env": "TOKEN=hunter2",
            "profiles.yml": PROFILES,
            "models/.a.sql.swp": b"\xff",
            "models/notes.txt": b"\xff",
            "target/compiled/a.sql": "select 1",
            "venv/lib/site.py": b"\xff",
            "dbt_packages/k/dbt_project.yml": "name: k\nmacro-paths: [code]",
            "dbt_packages/k/code/m.sql": "{% macro m() %}{% endmacro %}",
            "dbt_packages/k/integration_tests/models/x.sql": "{% broken",
        },
    )
    assert db.call("load", "p", str(project)) == [(1,)]
    assert stored_paths(db) == [
        "dbt_packages/k/code/m.sql",
        "dbt_packages/k/dbt_project.yml",
        "dbt_project.yml",
        "models/a.sql",
    ]

    profile = db.one("select profile::text from transformer_catalog.version")
    assert "hunter2" not in profile and "db.internal" not in profile
    target = "{{ target.name }} {{ target.schema }} {{ target.threads }}"
    assert db.call("render", "p", target) == [("dev dev_schema 4",)]
    assert db.call("render", "p", target, target="prod", env={"SCHEMA": "s"}) == [("prod s 3",)]


def test_a_broken_profile_does_not_show_its_secrets(db, project):
    write(project, {"profiles.yml": "p:\n  outputs:\n    dev: {password: hunter2 ]"})
    with pytest.raises(psycopg2.Error, match="profiles.yml") as failure:
        db.call("load", "p", str(project))
    assert "hunter2" not in str(failure.value)


def test_files_as_windows_saves_them_build_the_same(db, project):
    def windows(text):
        return "\ufeff" + text.replace("\n", "\r\n")

    write(
        project,
        {
            "dbt_project.yml": windows(
                "\nname: p\n\nvars:\n  word: |\n    one\n    two\nmodels: {}\n"
            ),
            "models/a.sql": windows("\n-- note\nselect '{{ var(\"word\") }}x\ny' as text\n\n"),
            "models/a.yml": windows("models:\n  - name: a\n    config: {alias: b}\n"),
        },
    )
    db.call("load", "p", str(project))
    db.build("p")
    assert db.one("select text from p.b") == "one\ntwo\nx\ny"


@pytest.mark.parametrize(
    ("content", "detail"),
    [("\n\nselect 'é'".encode("cp1252"), "Line 3"), ("select 1".encode("utf-16"), "Line 1")],
)
def test_other_encodings_are_named_and_the_old_version_stays(db, project, content, detail):
    db.call("load", "p", str(project))
    write(project, {"models/b.sql": content})
    with pytest.raises(
        psycopg2.Error, match=f'"models/b.sql" is not UTF-8 text\nDETAIL:  {detail}'
    ):
        db.call("load", "p", str(project))
    assert stored_paths(db) == ["dbt_project.yml", "models/a.sql"]


@pytest.mark.parametrize(
    ("link", "target", "message"),
    [
        ("models/b.sql", "../../outside/b.sql", "link to outside"),
        ("models/more", "../../outside", "link to outside"),
        ("profiles.yml", "../outside/b.sql", "link to outside"),
        ("models/loop", ".", "link to a folder that contains it"),
    ],
)
def test_links_stay_inside_the_project(db, project, link, target, message):
    write(project.parent, {"outside/b.sql": "select 2"})
    (project / link).symlink_to(target)
    with pytest.raises(psycopg2.Error, match=message):
        db.call("load", "p", str(project))


def test_a_link_inside_the_project_is_followed(db, project):
    (project / "models/b.sql").symlink_to("a.sql")
    assert db.call("load", "p", str(project)) == [(2,)]


def test_paths_in_the_project_file_stay_inside(db, project):
    write(project, {"dbt_project.yml": "name: p\nmodel-paths: [../outside]"})
    with pytest.raises(psycopg2.Error, match="not inside the project's folder"):
        db.call("load", "p", str(project))


def test_pipes_huge_files_and_missing_folders_are_refused(db, project):
    os.mkfifo(project / "models/pipe.sql")
    with pytest.raises(psycopg2.Error, match="not a regular file"):
        db.call("load", "p", str(project))

    (project / "models/pipe.sql").unlink()
    with open(project / "models/huge.sql", "wb") as huge:
        huge.truncate(5 << 30)
    with pytest.raises(psycopg2.Error, match='"models/huge.sql" is larger than 64 MB'):
        db.call("load", "p", str(project))

    with pytest.raises(psycopg2.errors.UndefinedFile, match="could not open"):
        db.call("load", "p", str(project / "nowhere"))
    with pytest.raises(psycopg2.errors.UndefinedFile, match='has no file "dbt_project.yml"'):
        db.call("load", "p", str(project.parent))


def test_a_path_that_cannot_be_followed_is_no_internal_error(db, project):
    for path in "x" * 300, "/x" * 3000:
        with pytest.raises((psycopg2.errors.NameTooLong, psycopg2.errors.UndefinedFile)):
            db.call("load", "p", path)
    (project / "models/b.sql").symlink_to("b.sql")
    with pytest.raises(psycopg2.errors.InvalidRecursion, match="b.sql"):
        db.call("load", "p", str(project))
