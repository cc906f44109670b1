"""A build changes no row outside its project, and publishes exactly the rows that it tested."""

import psycopg2
import pytest

import far
from builder import TABLE, Builder, incremental

QUERY = "select * from public.raw"
KINDS = {
    "table": TABLE,
    "delete+insert": incremental("delete+insert", unique_key="id"),
    "merge": incremental(unique_key="id", delete_when="n < 0"),
}
ACTIONS = [
    "cascade",
    "set null",
    "set default",
    "restrict",
    "no action deferrable initially deferred",
]
TRIGGERS = "select rtrim(tgname, '0123456789'), tgfoid, tgenabled, tginitdeferred from pg_trigger"


def refer(db, action):
    db.execute(f"""
        alter table p.t add primary key (id);
        create table child (id int references p.t on delete {action});
        insert into child values (1), (2)""")


@pytest.mark.parametrize("action", ACTIONS)
def test_a_referenced_key_does_not_go(db, build, action):
    db.execute("create table raw as select generate_series(1, 2) as id, 0 as n")
    build({"models/t.sql": TABLE + QUERY})
    refer(db, action)
    triggers = build.rows(TRIGGERS)
    db.execute("update raw set n = 1")
    build()
    db.execute("delete from raw where id = 2")
    for full_refresh in (False, True):
        message = build.attempt(full_refresh=full_refresh)["t"]
        assert "child_id_fkey" in message and "(id)=(2)" in message
    assert build.rows("table p.t") == [(1, 1), (2, 1)]
    assert build.rows("table child") == [(1,), (2,)]
    assert build.rows(TRIGGERS) == triggers


@pytest.mark.parametrize("action", ACTIONS)
@pytest.mark.parametrize("kind", ["delete+insert", "merge"])
def test_a_batch_replaces_a_referenced_row(db, build, action, kind):
    db.execute("create table raw as select generate_series(1, 2) as id, 0 as n")
    build({"models/t.sql": KINDS[kind] + QUERY})
    refer(db, action)
    triggers = build.rows(TRIGGERS)
    db.execute("update raw set n = 1")
    build()
    assert build.rows("table p.t") == [(1, 1), (2, 1)]
    assert build.rows("table child") == [(1,), (2,)]
    assert build.rows(TRIGGERS) == triggers


@pytest.mark.parametrize(
    "config",
    [
        KINDS["merge"],
        incremental(
            "append", pre_hook="{% if is_incremental() %} delete from {{ this }} {% endif %}"
        ),
        TABLE + "{{ config(post_hook='delete from {{ this }} where n < 0') }}",
        TABLE + "{{ config(post_hook=after_commit('delete from p.t where n < 0')) }}",
        TABLE
        + "{{ config(post_hook=after_commit('do $$begin delete from p.t where n < 0; end$$')) }}",
        TABLE
        + "{{ config(post_hook=after_commit("
        + "'grant select on p.t to public; delete from p.t where n < 0')) }}",
    ],
    ids=["delete_when", "pre-hook", "post-hook", "after commit", "do block", "with a grant"],
)
def test_no_other_deletion_cascades(db, build, config):
    db.execute("create table raw as select generate_series(1, 2) as id, 0 as n")
    build({"models/t.sql": config + QUERY})
    refer(db, "cascade")
    db.execute("update raw set n = -1")
    assert "child_id_fkey" in build.attempt()["t"]
    assert build.rows("table child") == [(1,), (2,)]


@pytest.mark.parametrize(
    ("config", "hook"),
    [
        (TABLE, "post_hook='delete from p.t where n < 0'"),
        (KINDS["delete+insert"], "post_hook='delete from p.t where n < 0'"),
        (KINDS["delete+insert"], "post_hook=after_commit('delete from p.t where n < 0')"),
        (
            KINDS["delete+insert"],
            "pre_hook='{% if is_incremental() %} delete from p.t where id = 2 {% endif %}'",
        ),
    ],
)
def test_a_hook_cascades_within_the_project(db, build, config, hook):
    db.execute("create table raw as select generate_series(1, 2) as id, 0 as n")
    parent = config + f"{{{{ config({hook}) }}}} {QUERY}"
    build({"models/t.sql": parent, "models/c.sql": TABLE + "select id from {{ ref('t') }}"})
    db.execute("""
        alter table p.t add primary key (id);
        alter table p.c add foreign key (id) references p.t on delete cascade;
        update raw set n = -1 where id = 2""")
    build(selection="t")
    assert build.rows("table p.c") == [(1,)]
    assert db.one("select convalidated from pg_constraint where conname = 'c_id_fkey'")


def test_an_update_does_not_cascade(db, build):
    db.execute("create table raw as select 1 as id, 0 as n")
    build({"models/t.sql": incremental(unique_key="id") + QUERY})
    db.execute("""
        alter table p.t add unique (n);
        create table child (n int references p.t (n) on update cascade);
        insert into child values (0);
        update raw set n = 1""")
    assert "child_n_fkey" in build.attempt()["t"]
    assert build.rows("table child") == [(0,)]


@pytest.fixture
def give_away(db, new_role):
    """A Builder, and a function that refers to its table from one that it cannot even read."""
    owner, application = new_role("owner"), new_role("application")
    db.execute(f"grant create on schema public to {application}")

    def refer_from_afar(action):
        refer(db, action)
        db.execute(f"alter table child owner to {application}")

    return Builder(db.connect(user=owner), in_transaction=False), refer_from_afar


def rows_of(values, columns="id, n"):
    return f"select * from (values {values}) v ({columns})"


@pytest.mark.parametrize("action", ACTIONS)
def test_the_referring_table_may_be_another_roles(db, give_away, action):
    build, refer_from_afar = give_away
    build({"models/t.sql": TABLE + rows_of("(1, 1), (2, 2), (3, 3)")})
    refer_from_afar(action)
    db.execute("alter table p.t add unique (n), alter n set not null")
    build({"models/t.sql": TABLE + rows_of("(1, 2), (2, 1), (4, 3)")})
    assert build.rows("table p.t") == [(1, 2), (2, 1), (4, 3)]
    build({"models/t.sql": TABLE + "select id, id as n, 0 as added from generate_series(1, 2) id"})
    for rows in ("(1, 1, 0), (2, 2, 0), (2, 3, 0)", "(1, 1, 0), (2, 1, 0)"):
        assert build.attempt({"models/t.sql": TABLE + rows_of(rows, "id, n, added")})["t"]
    lacking = TABLE + rows_of("(2, 2, 0)", "id, n, added")
    assert "child_id_fkey" in build.attempt({"models/t.sql": lacking})["t"]
    assert build.rows("table p.t") == [(1, 1, 0), (2, 2, 0)]
    assert db.query("table child") == [(1,), (2,)]


@pytest.mark.parametrize("action", ["cascade", "set null", "restrict"])
def test_a_batch_keeps_the_keys_that_another_role_refers_to(db, give_away, action):
    build, refer_from_afar = give_away
    config = incremental("delete+insert", unique_key="n")
    build({"models/t.sql": config + rows_of("(1, 1), (3, 1), (2, 2)")})
    refer_from_afar(action)
    build({"models/t.sql": config + rows_of("(1, 2), (2, 1), (4, 1)")})
    assert "child_id_fkey" in build.attempt({"models/t.sql": config + rows_of("(5, 2)")})["t"]
    assert "(id)=(4)" in build.attempt({"models/t.sql": config + rows_of("(1, 2), (4, 2)")})["t"]
    assert build.rows("table p.t") == [(1, 2), (2, 1), (4, 1)]
    assert db.query("table child") == [(1,), (2,)]


@pytest.mark.parametrize("kind", ["table", "delete+insert"])
def test_several_keys_may_be_referred_to(db, give_away, kind):
    build, refer_from_afar = give_away
    build({"models/t.sql": KINDS[kind] + rows_of("(1, null), (2, 2), (3, 3)")})
    db.execute("""
        alter table p.t add unique (n);
        create table by_n (n int references p.t (n) on delete cascade);
        insert into by_n values (3)""")
    refer_from_afar("cascade")
    build({"models/t.sql": KINDS[kind] + rows_of("(1, null), (2, 4), (3, 3)")})
    assert build.rows("table p.t") == [(1, None), (2, 4), (3, 3)]
    assert db.query("table child union all table by_n order by 1") == [(1,), (2,), (3,)]


def test_the_referring_tables_policy_is_not_run(db, give_away):
    build, refer_from_afar = give_away
    build({"models/t.sql": TABLE + rows_of("(1, 0), (2, 0), (3, 0)")})
    refer_from_afar("cascade")
    db.execute("""
        grant select on child to public;
        alter table child enable row level security;
        create policy tenant on child using (id = current_setting('app.tenant')::int)""")
    build({"models/t.sql": TABLE + rows_of("(1, 1), (2, 1)")})
    assert "child_id_fkey" in build.attempt({"models/t.sql": TABLE + rows_of("(1, 1)")})["t"]


def test_a_batch_may_lack_the_referenced_key(db, build):
    config = incremental("delete+insert", unique_key="id", on_schema_change="append_new_columns")
    build({"models/t.sql": config + rows_of("(1, 0)")})
    db.execute("""
        alter table p.t add serial int generated always as identity primary key;
        create table child (serial int references p.t on delete cascade)""")
    build({"models/t.sql": config + rows_of("(1, 1)")})
    assert build.rows("select id, n from p.t") == [(1, 1)]


@pytest.mark.parametrize(
    ("config", "orphaning"),
    [
        (TABLE, "(2, 1, 0)"),
        (incremental("delete+insert", unique_key="n"), "(3, null::int, 1)"),
        (KINDS["merge"], "(1, null::int, -1)"),
    ],
)
def test_a_key_to_its_own_table_only_checks(db, build, config, orphaning):
    columns = "id, parent, n"
    build({"models/t.sql": config + rows_of("(1, null, 1), (2, 1, 2)", columns)})
    db.execute("""
        alter table p.t add primary key (id),
            add foreign key (parent) references p.t on delete cascade""")
    build({"models/t.sql": config + rows_of("(1, 1, 1), (2, 1, 2)", columns)})
    failed = build.attempt({"models/t.sql": config + rows_of(orphaning, columns)})
    assert "t_parent_fkey" in failed["t"]
    assert build.rows("table p.t") == [(1, 1, 1), (2, 1, 2)]
    assert db.one("select convalidated from pg_constraint where conname = 't_parent_fkey'")


@pytest.mark.parametrize(
    "hook",
    [
        "post_hook='delete from p.t where id = 2'",
        "pre_hook=before_begin('delete from p.t where id = 2')",
        "post_hook='select public.purge()'",
        "post_hook='do $$begin delete from p.t where id = 2; end$$'",
        "post_hook='with gone as (delete from p.t returning id) select count(*) from gone'",
        "post_hook=after_commit('select public.purge()')",
        "pre_hook=before_begin('do $$begin perform public.purge(); end$$')",
    ],
)
def test_another_nodes_hook_does_not_cascade(db, build, hook):
    files = {"models/t.sql": TABLE + rows_of("(1, 0), (2, 0)")}
    build(files)
    refer(db, "cascade")
    db.execute("create function public.purge() returns void language sql as 'delete from p.t'")
    files["models/u.sql"] = f"{{{{ config({hook}) }}}}" + "table {{ ref('t') }}"
    assert "child_id_fkey" in build.attempt(files)["u"]
    assert build.rows("table child") == [(1,), (2,)]


@pytest.mark.parametrize("model", ["t", "u"])
def test_a_templates_query_does_not_cascade(db, build, model):
    files = {"models/t.sql": TABLE + rows_of("(1, 0), (2, 0)"), "models/u.sql": "select 1 as v"}
    build(files)
    refer(db, "cascade")
    files[f"models/{model}.sql"] += "{% do run_query('delete from p.t') %}"
    assert "child_id_fkey" in build.attempt(files, selection=model)[model]
    assert build.rows("table child") == [(1,), (2,)]


@pytest.mark.parametrize("action", ACTIONS)
def test_a_retyped_key_does_not_cascade(db, give_away, action):
    build, refer_from_afar = give_away
    hook = "alter table {{ this }} set (fillfactor = 90)"
    config = incremental(
        "delete+insert", unique_key="id", on_schema_change="sync_all_columns", post_hook=hook
    )
    build({"models/t.sql": config + rows_of("(1, 0), (2, 0)")})
    refer_from_afar(action)
    build({"models/t.sql": config + rows_of("(1::bigint, 1), (2, 1)")})
    assert build.rows("table p.t") == [(1, 1), (2, 1)]
    assert db.query("table child") == [(1,), (2,)]


@pytest.mark.skipif(far.IS_CHOSEN, reason="there, its commit would put a cascade beyond undoing")
def test_a_procedure_that_commits_leaves_the_keys_as_declared(db):
    build = Builder(db, in_transaction=False)
    files = {"models/t.sql": TABLE + rows_of("(1, 0), (2, 0), (3, 0)")}
    build(files)
    refer(db, "cascade")
    triggers = build.rows(TRIGGERS)
    hook = "do $$begin delete from p.t where id = 3; commit; delete from p.t; end$$"
    files["models/t.sql"] += f"{{{{ config(post_hook=after_commit('{hook}')) }}}}"
    assert "child_id_fkey" in build.attempt(files)["t"]
    assert build.rows("select id from p.t") == build.rows("table child") == [(1,), (2,)]
    assert build.rows(TRIGGERS) == triggers


@pytest.mark.parametrize(
    "hook",
    [
        "delete from p.t",
        "{% do run_query('delete from p.t') %}",
        "do $$begin delete from p.t; end$$",
        "insert into p.t values (1, 0) on conflict (id) do update set id = 3",
    ],
)
def test_a_hook_of_the_run_does_not_cascade(db, build, hook):
    files = {"models/t.sql": TABLE + rows_of("(1, 0), (2, 0)")}
    build(files)
    refer(db, "cascade on update cascade")
    files["dbt_project.yml"] = f'name: p\non-run-end: "{hook}"'
    assert "child_id_fkey" in str(build.attempt(files))
    assert build.rows("table child") == [(1,), (2,)]


def test_a_hook_may_change_the_referring_table_itself(db, build):
    build({"models/t.sql": TABLE + rows_of("(1, 0), (2, 0)")})
    refer(db, "cascade")
    hooks = ["delete from public.child where id = 2", "delete from p.t where id = 2"]
    build(
        {"models/t.sql": f"{TABLE} {{{{ config(post_hook={hooks}) }}}}" + rows_of("(1, 1), (2, 1)")}
    )
    assert build.rows("table p.t") == [(1, 1)]
    assert build.rows("table child") == [(1,)]


def test_readers_of_both_tables_do_not_hold_up_a_rebuild(db, build):
    build({"models/t.sql": TABLE + rows_of("(1, 0), (2, 0)")})
    refer(db, "cascade")
    reader = db.connect()
    reader.execute("begin; table p.t; table child")
    build({"models/t.sql": TABLE + rows_of("(1, 1), (2, 1)")})
    assert build.rows("table p.t") == [(1, 1), (2, 1)]


def test_a_referenced_table_takes_any_rows_that_keep_its_keys(db, build):
    db.execute("create table raw as select * from (values (1, 10), (2, 20)) v (id, n)")
    build({"models/t.sql": TABLE + "select id, rank() over (order by n) from public.raw"})
    db.execute("""
        alter table p.t add primary key (id), add unique (rank);
        alter table p.t alter id add generated always as identity;
        create table child (id int references p.t, rank bigint references p.t (rank));
        insert into child values (1, 1);
        update raw set n = 30 where id = 1""")
    build()
    assert build.rows("table p.t") == [(1, 2), (2, 1)]
    assert build.rows("table child") == [(1, 1)]


def test_triggers_and_rules_do_not_alter_a_rebuild(db, build):
    db.load("p", {"models/t.sql": TABLE + "select {{ var('v', 1) }} as v"})
    build()
    db.execute("""
        create table audit (v int);
        create function keep() returns trigger language plpgsql as 'begin return null; end';
        create function double() returns trigger language plpgsql
            as 'begin new.v = new.v * 2; return new; end';
        create function note() returns trigger language plpgsql
            as 'begin insert into public.audit values (new.v); return null; end';
        create trigger keep before delete on p.t for each row execute function keep();
        create trigger double before insert on p.t for each row execute function double();
        create trigger note after insert on p.t for each row execute function note();
        create rule small as on insert to p.t where new.v = 3 do instead nothing""")
    build(vars={"v": 3})
    assert build.rows("table p.t") == build.rows("table audit") == [(3,)]
    db.execute("insert into p.t values (3), (4); delete from p.t")
    assert build.rows("table p.t") == [(3,), (8,)]


@pytest.mark.parametrize(
    "trigger",
    [
        "trigger meddle after insert on p.t for each statement",
        "constraint trigger meddle after insert on p.t initially deferred for each row",
    ],
)
def test_a_trigger_that_changes_the_published_rows_fails_the_node(db, build, trigger):
    db.load("p", {"models/t.sql": TABLE + "select {{ var('v', 1) }} as v, '{}'::json as t"})
    build()
    db.execute(f"""
        create function meddle() returns trigger language plpgsql
            as 'begin update p.t set v = -v; return null; end';
        create {trigger} execute function meddle()""")
    assert "meddle" in build.attempt(vars={"v": 2})["t"]
    assert build.rows("select v from p.t") == [(1,)]


@pytest.mark.parametrize("config", [TABLE, incremental("append", full_refresh=True)])
def test_rows_of_a_child_table_are_neither_published_nor_deleted(db, build, config):
    db.load("p", {"models/t.sql": config + "select {{ var('v', 1) }} as v"})
    build()
    db.execute("create table child () inherits (p.t); create table grandchild () inherits (child)")
    build(vars={"v": 2})
    db.execute("insert into grandchild values (0)")
    assert "grandchild" in build.attempt(vars={"v": 3})["t"]
    assert build.rows("table p.t") == [(0,), (2,)]


def test_a_model_may_inherit_from_another(build):
    child = "{{ config(post_hook=\"alter table {{ this }} inherit {{ ref('t') }}\") }}"
    files = {
        "models/t.sql": TABLE + "select 0 as v where false",
        "models/child.sql": TABLE + child + "select 1 as v",
    }
    for _ in range(2):
        build(files)
        assert build.rows("table p.t") == [(1,)]


@pytest.mark.parametrize("config", [TABLE, incremental(unique_key="id")])
@pytest.mark.parametrize("in_transaction", [True, False])
def test_a_hypertable_is_rebuilt(timescale, config, in_transaction, is_compressed):
    hooks = ["select create_hypertable('{{ this }}', 'at', migrate_data => true)"]
    if is_compressed:
        hooks += [
            "alter table {{ this }} set (timescaledb.compress)",
            "select add_compression_policy('{{ this }}', interval '1 day')",
        ]
    hooks = [{"sql": sql, "transaction": in_transaction} for sql in hooks]
    query = """select id, timestamptz '2024-01-01' + id * interval '10 days' as at,
        {{ var('v', 1) }} as v {{ var('more', '') }} from generate_series(1, 3) as id"""
    build = Builder(timescale, in_transaction=False)
    build({"models/t.sql": f"{config} {{{{ config(post_hook={hooks}) }}}} {query}"})
    for v, more in [(2, ""), (3, ", 1 as added")]:
        if is_compressed:
            timescale.execute("select compress_chunk(show_chunks('p.t'), true)")
        build(vars={"v": v, "more": more}, full_refresh=True)
        assert build.rows("select v from p.t") == [(v,)] * 3
    assert timescale.one("select count(*) from only p.t") == 0


def test_a_foreign_key_acts_as_declared_after_a_build(db, build):
    db.execute("create table raw as select generate_series(1, 2) as id, 0 as n")
    build({"models/t.sql": TABLE + QUERY})
    refer(db, "cascade on update restrict")
    build()
    db.execute("delete from p.t where id = 1")
    assert build.rows("table child") == [(2,)]
    with pytest.raises(psycopg2.IntegrityError):
        db.execute("update p.t set id = 3")


def test_a_foreign_key_keeps_the_index_of_an_earlier_unique_key(db, build):
    build({"models/t.sql": incremental(unique_key="id") + rows_of("(1, 0), (2, 0)")})
    build()
    db.execute("create table child (id int references p.t (id)); insert into child values (1)")
    config = incremental(unique_key=["id", "n"])
    build({"models/t.sql": config + rows_of("(3, 0)")})
    assert (
        "(id)=(1) already exists"
        in build.attempt({"models/t.sql": config + rows_of("(1, 1)")})["t"]
    )
    twice = {"models/t.sql": TABLE + rows_of("(1, 0), (1, 1)")}
    assert ("child_id_fkey" if far.IS_CHOSEN else "(id)=(1)") in build.attempt(twice)["t"]
    db.execute("drop table child")
    build({"models/t.sql": config + rows_of("(1, 1)")})
    assert build.rows("table p.t") == [(1, 0), (1, 1), (2, 0), (3, 0)]
