"""A hook or an operation may undo its own statements, in this database and over libpq."""

import pytest

from builder import Builder

NOTE = "{% macro note(n) %} insert into public.notes values ({{ n }}) {% endmacro %}"
NESTED = """{{ note(1) }}; savepoint a; {{ note(2) }}; savepoint b; {{ note(3) }}; rollback to a;
    {{ note(4) }}; rollback to a; {{ note(5) }}; release a; savepoint open; {{ note(6) }}"""
BLOCKS = "begin; {{ note(1) }}; commit; begin; {{ note(2) }}; rollback; {{ note(3) }}"
DECIDED = """{% if execute %}
    {% for n in (1, 2, 3) %}
        {% do run_query('savepoint attempt; ' ~ note(n)) %}
        {% if run_query('select sum(n) from public.notes')[0][0] == 3 %}
            {% do run_query('rollback to attempt') %}
        {% endif %}
    {% endfor %} {% endif %}"""


@pytest.fixture(params=["db", "far_db"])
def build(request):
    db = request.getfixturevalue(request.param)
    db.execute("create table notes (n int); grant all on notes to public")
    return Builder(db, in_transaction=False)


def model(query="select 1 as id", **hooks):
    config = {"materialized": "table", **hooks}
    return {"macros/note.sql": NOTE, "models/t.sql": f"{{{{ config(**{config!r}) }}}} {query}"}


def take_notes(build):
    return sorted(row.n for row in build.db.query("delete from notes returning n"))


def test_a_hook_undoes_its_own_statements(build):
    for sql, kept in (NESTED, [1, 5, 6]), (BLOCKS, [1, 3]), (DECIDED, [1, 3]):
        build(model(pre_hook=sql, post_hook={"sql": "select 1", "transaction": False}))
        assert take_notes(build) == kept
        build(model(post_hook={"sql": sql, "transaction": False}))
        assert take_notes(build) == kept

    undone = "begin; set work_mem = '77kB'; delete from {{ this }}; rollback"
    seen = "insert into public.notes select id from {{ this }}"
    seen += " where current_setting('work_mem') <> '77kB'"
    build(model(post_hook=[undone, {"sql": seen, "transaction": False}]))
    assert take_notes(build) == [1]


def test_an_error_under_savepoints_undoes_the_node(build):
    build(model())
    for hook, cause in (
        ("{{ note(1) }}; savepoint a; {{ note(2) }}; savepoint b; select 1 / 0", "by zero"),
        ("begin; {{ note(1) }}; commit; rollback", "without an earlier BEGIN"),
        (["savepoint a", "rollback to a"], 'savepoint "a" does not exist'),
    ):
        assert cause in build.attempt(model("select 2 as id", post_hook=hook))["t"]
        assert (build.rows("table p.t"), take_notes(build)) == ([(1,)], [])


def test_an_operation_rolls_back_what_it_has_not_committed(build):
    macro = """{% macro trial() %}
        {% do run_query('begin;' ~ note(1)) %} {% do adapter.commit() %}
        {% do run_query('begin') %} {% do run_query(note(2)) %} {% do run_query('rollback') %}
        {% do run_query('savepoint open;' ~ note(3)) %} {% endmacro %}"""
    build.db.load("p", {"macros/note.sql": NOTE + macro})
    build.db.call("operation", "p", "trial")
    assert take_notes(build) == [1, 3]
