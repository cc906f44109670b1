"""What a pgTAP file that builds a project leaves behind."""

import subprocess
from pathlib import Path

import psycopg2
import pytest

FIXTURES = Path(__file__).resolve().parent.parent / "pgtap" / "fixtures.sql"
EVERYTHING = """
    select relname::text from pg_class
    union all select nspname from pg_namespace where nspname !~ '^pg_'
    union all select name from transformer_catalog.project
    union all select command from transformer_catalog.run order by 1"""


def test_the_rollback_leaves_nothing(db):
    db.execute("create extension pgtap")
    before = db.query(EVERYTHING)
    subprocess.run(["pg_prove", "-d", db.name, FIXTURES], check=True)
    assert db.query(EVERYTHING) == before


def test_runtests_builds_in_its_own_subtransaction(db):
    db.load("p", {"models/a.sql": "select * from public.input", "tests/t.sql": "table p.a"})
    with pytest.raises(psycopg2.Error, match="needs pgTAP"):
        db.call("tap", "p")
    db.execute("""
        create extension pgtap;
        create function test_project() returns setof text language plpgsql as $$ begin
            create table input as select 1 as id;
            perform transformer_run('p');
            return query select transformer_tap('p');
        end $$""")

    output = "\n".join(line for (line,) in db.query("select runtests('public', '^test_project')"))
    assert "not ok 1 - t\n" in output and '{"id":1}' in output.replace(" ", "")
    assert db.one("select to_regnamespace('p')") is None
