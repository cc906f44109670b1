"""What a config or hook made goes when it is no longer made. What a person made stays."""

import threading

import psycopg2
import pytest

from builder import TABLE, incremental
from database import in_background

KINDS = {
    "table": TABLE,
    "view": "",
    "incremental": incremental(unique_key="id", on_schema_change="append_new_columns"),
    "materialized view": "{{ config(materialized='materialized_view') }}",
}
PEOPLE = "select generate_series(1, 2) as id"
STAMP = """create function stamp() returns trigger language plpgsql
    as 'begin new.edited := true; return new; end'"""


def model(kind, query=PEOPLE, **config):
    config = {"tags": [], **config}
    return {"models/t.sql": f"{kind} {{{{ config(**{config!r}) }}}} {query}"}


def after_commit(sql):
    return {"sql": sql, "transaction": False}


@pytest.fixture
def roles(db, new_role):
    db.execute("create schema p; grant usage, create on schema p to public")
    return new_role("former"), new_role("by_hand")


def reads(db, role, relation="p.t"):
    return db.one("select has_any_column_privilege(%s, %s, 'select')", role, relation)


def visible_ids(db, role):
    db.execute(f"set role {role}")
    try:
        return [row.id for row in db.query("select id from p.t order by id")]
    finally:
        db.execute("reset role")


GRANTS = {
    "config": lambda role: {"grants": {"select": [role]}},
    "hook": lambda role: {"post_hook": f"grant select on {{{{ this }}}} to {role}"},
    "column": lambda role: {"post_hook": f"grant select (id) on {{{{ this }}}} to {role}"},
    "after commit": lambda role: {
        "post_hook": after_commit(f"grant all on all tables in schema p to {role}")
    },
    "do block": lambda role: {
        "post_hook": f"do $$ begin if not has_table_privilege('{role}', 'p.t', 'select')"
        f" then grant select on p.t to {role} with grant option; end if; end $$"
    },
    "run_query": lambda role: {
        "post_hook": f"{{% do run_query('grant select on ' ~ this ~ ' to {role}') %}}"
    },
    "owner": lambda role: {"post_hook": f"alter table {{{{ this }}}} owner to {role}"},
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_grant_goes_with_what_made_it(db, build, roles, kind):
    former, by_hand = roles
    for way, grant in GRANTS.items():
        for _ in range(2):
            build(model(KINDS[kind], **grant(former)))
            assert reads(db, former), way
        db.execute(f"grant select on p.t to {by_hand}")
        build(model(KINDS[kind], PEOPLE + ", 9 as salary"))
        assert (reads(db, former), reads(db, by_hand)) == (False, True), way


@pytest.mark.parametrize("kind", ["table", "incremental"])
@pytest.mark.parametrize("way", ["hook", "after commit", "do block"])
def test_a_grant_follows_the_vars_of_its_hook(db, build, roles, kind, way):
    db.load("p", model(KINDS[kind], **GRANTS[way]("{{ var('reader', '') }}")))
    for reader in roles * 2:
        build(vars={"reader": reader})
        assert [reads(db, role) for role in roles] == [role == reader for role in roles]


@pytest.mark.parametrize(
    "hook",
    [
        "grant select on all tables in schema p to ROLE",
        "{% do run_query('grant select on p.t to ROLE') %}",
        "grant select on p.t to ROLE; vacuum p.t",
    ],
)
def test_a_grant_of_on_run_end_goes_too(db, build, roles, hook):
    former, later = roles
    hook = hook.replace("ROLE'", "' ~ var('reader', '')").replace("ROLE", "{{ var('reader', '') }}")
    files = {**model(TABLE), "models/other.sql": "select 1"}
    build(
        {**files, "dbt_project.yml": f'{{name: p, on-run-end: "{hook}"}}'}, vars={"reader": former}
    )
    build(vars={"reader": later})
    assert (reads(db, former), reads(db, later)) == (False, True)
    build(vars={"reader": later}, selection="other")
    assert reads(db, later)
    build(files, selection="t")
    assert not reads(db, later)


def test_a_reader_is_never_refused_while_its_grant_is_renewed(db, roles):
    hook = f"select pg_sleep(0.05); grant select on p.t to {roles[0]}"
    db.load(
        "p",
        {
            **model(
                TABLE,
                post_hook=after_commit(f"select pg_sleep(0.05); grant select on p.t to {roles[1]}"),
            ),
            "dbt_project.yml": f'{{name: p, on-run-end: "{hook}"}}',
        },
    )
    db.build("p")
    watcher, is_done = db.connect(), threading.Event()

    def watch():
        seen = set()
        while not is_done.is_set():
            seen.update(reads(watcher, role) for role in roles)
        return seen

    watching = in_background(watch)
    try:
        for _ in range(3):
            db.build("p")
    finally:
        is_done.set()
    assert watching.result() == {True}


@pytest.mark.parametrize("kind", ["table", "incremental"])
@pytest.mark.parametrize("wrap", [str, after_commit])
def test_a_policy_gives_way_to_its_successor(db, build, roles, kind, wrap):
    def files(policy):
        hooks = [
            "alter table {{ this }} enable row level security",
            f"grant select on {{{{ this }}}} to {roles[0]}",
        ]
        return model(KINDS[kind], post_hook=[wrap(sql) for sql in hooks + [policy]])

    for _ in range(2):
        build(files("create policy everyone on {{ this }} using (true)"))
        assert visible_ids(db, roles[0]) == [1, 2]
    build(files("create policy strict on {{ this }} using (id = 1)"))
    assert visible_ids(db, roles[0]) == [1]

    db.execute(f"""
        grant select on p.t to {roles[1]};
        create policy own on p.t to {roles[1]} using (id = 2)""")
    build(model(KINDS[kind]))
    assert not reads(db, roles[0])
    assert visible_ids(db, roles[1]) == [2]


def with_even_rows(kind, type_name, role, *policies, wrap=after_commit):
    """The server stores a policy without its cast while the column is an integer."""
    hooks = [
        "alter table {{ this }} enable row level security",
        f"grant select on {{{{ this }}}} to {role}",
        *(f"create policy {policy} using (n::int % 2 = 0)" for policy in policies),
    ]
    query = f"select id, id::{type_name} as n from generate_series(1, 2) as id"
    return model(kind, query, post_hook=[wrap(sql) for sql in hooks])


@pytest.mark.parametrize(
    "kind",
    [TABLE, incremental(unique_key="id", on_schema_change="sync_all_columns")],
    ids=["table", "incremental"],
)
@pytest.mark.parametrize("wrap", [str, after_commit])
def test_a_hook_makes_its_policy_again_for_a_retyped_column(db, build, roles, kind, wrap):
    for type_name in ["int", "text"]:
        build(with_even_rows(kind, type_name, roles[0], "even on {{ this }}", wrap=wrap))
        assert visible_ids(db, roles[0]) == [2]
        assert db.one(
            "select n::text = '1' and pg_typeof(n) = %s::regtype from p.t where id = 1", type_name
        )


def test_on_run_end_makes_its_policy_again_for_a_retyped_column(db, build, roles):
    hook = "create policy even on p.t using (n::int % 2 = 0)"
    project = {"dbt_project.yml": f'{{name: p, on-run-end: "{hook}"}}'}
    for type_name in ["int", "text"]:
        build({**project, **with_even_rows(TABLE, type_name, roles[0])})
        assert visible_ids(db, roles[0]) == [2]


@pytest.mark.parametrize("is_by_hand", [False, True], ids=["restrictive", "by hand"])
def test_another_policy_that_no_longer_fits_fails_the_node(db, build, roles, is_by_hand):
    policies = [] if is_by_hand else ["anyone on {{ this }}", "even on {{ this }} as restrictive"]
    build(with_even_rows(TABLE, "int", roles[0], *policies))
    if is_by_hand:
        db.execute("create policy even on p.t using (n % 2 = 0)")
    failed = build.attempt(with_even_rows(TABLE, "text", roles[0], *policies))
    assert "cannot keep policy even" in failed["t"]
    assert visible_ids(db, roles[0]) == [2]


def test_what_only_a_first_build_makes_stays_until_a_full_refresh(db, build, roles):
    def files(role):
        hook = f"""{{% if not is_incremental() %}}
            alter table {{{{ this }}}} add primary key (id);
            grant select on {{{{ this }}}} to {role}
            {{% endif %}}"""
        return model(KINDS["incremental"], post_hook=hook)

    keys = "select count(*) from pg_constraint where conrelid = 'p.t'::regclass and contype = 'p'"
    for _ in range(2):
        build(files(roles[0]))
        assert reads(db, roles[0]) and db.one(keys) == 1
    build(files(roles[1]))
    assert not reads(db, roles[0]) and db.one(keys) == 1
    build(full_refresh=True)
    assert reads(db, roles[1]) and db.one(keys) == 1


def test_a_custom_materializations_grants_go_too(db, build, roles):
    macro = """{% materialization once, default %}
        {% call statement('main') %} create table if not exists {{ this }} as {{ sql }}
        {% endcall %}
        {{ run_hooks(post_hooks) }} {{ return({'relations': [this]}) }} {% endmaterialization %}"""
    kind = "{{ config(materialized='once') }}"
    for _ in range(2):
        build({"macros/m.sql": macro, **model(kind, **GRANTS["hook"](roles[0]))})
        assert reads(db, roles[0])
    build({"macros/m.sql": macro, **model(kind)})
    assert not reads(db, roles[0])


TIDYING = {
    "fill": (
        "select null::int as v",
        [
            "update {{ this }} set v = 0 where v is null",
            "alter table {{ this }} alter v set not null",
        ],
        [(0,)],
    ),
    "dedupe": (
        "select 1 as v from generate_series(1, 2)",
        [
            "delete from {{ this }} a using {{ this }} b where a.v = b.v and a.ctid > b.ctid",
            "alter table {{ this }} add primary key (v)",
        ],
        [(1,)],
    ),
    "not valid": (
        "select -1 as v",
        ["alter table {{ this }} add check (v >= 0) not valid"],
        [(-1,)],
    ),
    "identity": (
        "select 1 as v",
        [
            "alter table {{ this }} alter v set not null",
            "alter table {{ this }} alter v add generated by default as identity",
        ],
        [(1,)],
    ),
    "inherit": ("select 1 as v", ["alter table {{ this }} inherit public.parent"], [(1,)]),
    "do block": (
        "select unnest(array[null, 1]) as v",
        [
            "do $$ begin delete from p.t where v is null;"
            " alter table p.t add primary key (v); end $$"
        ],
        [(1,)],
    ),
    "after commit": (
        "select unnest(array[-1, 1]) as v",
        [
            after_commit(
                "delete from {{ this }} where v < 0; create unique index on {{ this }} (abs(v))"
            )
        ],
        [(1,)],
    ),
    "children": (
        "select 1 as v",
        [
            "create table p.chunk () inherits ({{ this }})",
            "with moved as (delete from only p.t returning v) insert into p.chunk table moved",
        ],
        [(1,)],
    ),
}


@pytest.mark.parametrize("case", TIDYING)
def test_post_hooks_meet_a_new_table_in_every_build(db, build, case):
    query, hooks, rows = TIDYING[case]
    db.execute("create table parent (v int)")
    db.load("p", model(TABLE, query, post_hook=hooks))
    for step in ("first", "second", "full refresh", "unrecorded", "last"):
        if step == "unrecorded":
            db.execute("update transformer_catalog.relation set identity = null, objects = null")
        build(full_refresh=step == "full refresh")
        assert build.rows("table p.t") == rows, step


def test_a_hooks_key_may_change(db, build):
    hook = "alter table {{ this }} add primary key ({{ 'a' if var('n', 1) == 1 else 'a, b' }})"
    query = "select 1 as a, generate_series(1, {{ var('n', 1) }}) as b"
    db.load("p", model(TABLE, query, post_hook=hook))
    for n in (1, 2, 1):
        build(vars={"n": n})
        assert db.one("select count(*) from p.t") == n


def test_a_referenced_key_is_made_again_after_the_rows_are_tidied(db, build):
    query, hooks, rows = TIDYING["dedupe"]
    build(model(TABLE, query, post_hook=hooks))
    db.execute(
        "create table child (v int references p.t on delete cascade); insert into child values (1)"
    )
    for _ in range(2):
        build()
        assert build.rows("table p.t") == build.rows("table child") == rows
    db.execute("delete from p.t")
    assert build.rows("table child") == []


def test_a_hooks_trigger_and_rule_do_not_touch_the_next_build(db, build):
    db.execute(STAMP)
    hooks = [
        "create trigger t before insert on {{ this }} for each row execute function public.stamp()",
        "create rule keep as on delete to {{ this }} do instead nothing",
    ]
    db.load("p", model(TABLE, "select {{ var('v', 0) }} as v, false as edited", post_hook=hooks))
    for v in (1, 2):
        build(vars={"v": v})
    db.execute("insert into p.t values (3, false); delete from p.t")
    assert build.rows("table p.t") == [(2, False), (3, True)]


@pytest.mark.parametrize("kind", [TABLE, incremental("append")])
def test_all_that_a_removed_hook_made_goes_and_nothing_else(db, build, kind):
    db.execute(STAMP + "; create publication feed")
    statements = """
        create index NAME on p.t (id);
        create statistics p.NAME_s on id, edited from p.t;
        alter table p.t add constraint NAME_c check (id > 0);
        create trigger NAME before update on p.t for each row execute function public.stamp();
        create rule NAME as on update to p.t where false do instead nothing;
        create policy NAME on p.t as restrictive using (true);
        create view p.NAME_v as select id from p.t"""
    more = """; alter table p.t alter id set not null, alter edited set default true;
        comment on column p.t.id is 'x'; alter publication feed add table p.t"""
    inventory = """
        select pg_describe_object(classid, objid, 0) from pg_depend where refobjid = 'p.t'::regclass
            and (classid, objid) not in (
                select tableoid, oid from pg_constraint where contype = 'n')
        union select format('%s %s %s', attname, attnotnull, col_description(attrelid, attnum))
            from pg_attribute where attrelid = 'p.t'::regclass"""
    query = "select 1 as id, false as edited"
    build(model(kind, query))
    db.execute(statements.replace("NAME", "by_hand"))
    before = build.rows(inventory)
    build(model(kind, query, post_hook=statements.replace("NAME", "hooked") + more))
    assert len(build.rows(inventory)) == len(before) + 9
    build(model(kind, query))
    assert build.rows(inventory) == before


def test_a_contracts_columns_and_the_docs_go_with_their_config(db, build):
    properties = """models: [{name: t, description: gone, columns: [
        {name: id, data_type: int, description: rewritten, constraints: [{type: not_null}]}]}]"""
    config = {"contract": {"enforced": True}, "persist_docs": {"relation": True, "columns": True}}
    build({"models/t.yml": properties, **model(TABLE, **config)})
    db.execute("comment on column p.t.id is 'by hand'")
    build(model(TABLE, "select null::int as id"))
    comments = "select obj_description('p.t'::regclass), col_description('p.t'::regclass, 1)"
    assert build.rows(comments) == [(None, "by hand")]


@pytest.mark.parametrize("kind", ["table", "incremental"])
@pytest.mark.parametrize("way", ["config", "hook", "after commit"])
def test_a_grant_from_before_the_record_is_learned(db, build, roles, kind, way):
    db.execute(f"create table p.t as {PEOPLE}; grant select on p.t to {roles[0]}")
    build(model(KINDS[kind], **GRANTS[way](roles[0])))
    build(model(KINDS[kind]))
    assert not reads(db, roles[0])


def test_a_grant_made_by_hand_while_a_hook_runs_is_not_the_hooks(db, roles):
    db.load("p", model(KINDS["incremental"]))
    db.build("p")
    db.load("p", model(KINDS["incremental"], post_hook="select pg_advisory_xact_lock(1)"))
    other = db.connect()
    other.execute("select pg_advisory_lock(1)")
    running = in_background(db.build, "p")
    other.wait_for("select count(*) from pg_locks where locktype = 'advisory' and not granted")
    other.execute(f"grant select on p.t to {roles[1]}")
    other.execute("select pg_advisory_unlock(1)")
    running.result()
    db.load("p", model(KINDS["incremental"]))
    db.build("p")
    assert reads(db, roles[1])


@pytest.mark.parametrize("wrap", [str, after_commit])
@pytest.mark.parametrize("objects", ["{{ ref('t') }}", "all tables in schema p"])
def test_a_grant_on_another_nodes_relation_goes_with_its_hook(db, build, roles, wrap, objects):
    def files(*hooks):
        config = f"{{{{ config(post_hook={[wrap(sql) for sql in hooks]!r}) }}}}"
        return {**model(TABLE), "models/last.sql": config + "select * from {{ ref('t') }}"}

    build(files(f"grant select on {objects} to {roles[0]}"))
    build(selection="t")
    assert reads(db, roles[0])
    build(files())
    assert not reads(db, roles[0])


def test_an_added_column_keeps_what_came_with_it(db, build):
    def files(number, *hooks):
        config = incremental("append", on_schema_change="append_new_columns", post_hook=list(hooks))
        return {"models/t.sql": f"{config} select {number} as id"}

    hook = "alter table {{ this }} add if not exists mark int not null default 7 check (mark > 0)"
    build(files(1, hook))
    build(files(2, hook.upper().replace("THIS", "this")))
    build(files(3))
    assert build.rows("table p.t") == [(1, 7), (2, 7), (3, 7)]
    for mark in ("null", "0"):
        with pytest.raises(psycopg2.IntegrityError):
            db.execute(f"insert into p.t values (4, {mark})")
    build(full_refresh=True)
    assert build.rows("table p.t") == [(3,)]


@pytest.mark.parametrize(
    "definition",
    ["serial", "int generated always as identity", "int generated always as (id * 1) stored"],
)
def test_a_hook_adds_its_computed_column_in_every_rebuild(build, definition):
    hook = f"alter table {{{{ this }}}} add n {definition}; create index on {{{{ this }}}} (n)"
    for query in ["select 1 as id"] * 2 + ["select 0 as first, 1::bigint as id"]:
        build(model(TABLE, query, post_hook=hook), reuse=False)
        assert build.rows("select id, n from p.t") == [(1, 1)]
    build(model(TABLE, "select 1 as id"))
    assert build.rows("table p.t") == [(1,)]
    assert build.rows("select 1 from pg_sequences where schemaname = 'p'") == []


@pytest.mark.parametrize("kind", ["table", "incremental"])
def test_a_hooks_key_may_go_together_with_the_foreign_key_to_it(build, kind):
    def files(key, reference):
        child = model(KINDS[kind], "select id from {{ ref('t') }}", post_hook=reference)
        return {**model(TABLE, post_hook=key), "models/child.sql": child["models/t.sql"]}

    keys = (
        "select contype from pg_constraint where connamespace = 'p'::regnamespace and conindid > 0"
    )
    hooks = (
        ["alter table {{ this }} add primary key (id)"],
        ["alter table {{ this }} add foreign key (id) references p.t"],
    )
    for _ in range(2):
        build(files(*hooks))
        assert build.rows(keys) == [("f",), ("p",)]
        assert not build.warnings
    for _ in range(2):
        build(files([], []))
    assert build.rows(keys) == []


LEFT_BY_DBT = {
    "incremental": (
        "table",
        "create index if not exists hooked on p.t (id); alter table p.t enable row level security",
    ),
    "materialized view": ("materialized view", "create index if not exists hooked on p.t (id)"),
    "view": ("view", "alter view p.t set (security_barrier); comment on view p.t is 'hooked'"),
}


@pytest.mark.parametrize("kind", LEFT_BY_DBT)
def test_what_a_hook_made_before_the_takeover_goes_with_it(db, build, roles, kind):
    keyword, hook = LEFT_BY_DBT[kind]
    inventory = """
        select relname, relrowsecurity, coalesce(reloptions, '{}'), obj_description(oid),
            col_description(oid, 1)
        from pg_class where relnamespace = 'p'::regnamespace and relname !~ '^transformer'"""
    db.execute(f"create {keyword} p.t as {PEOPLE}; comment on column p.t.id is 'by hand'")
    bare = build.rows(inventory)
    db.execute(hook)
    hooked = build.rows(inventory)
    build(model(KINDS[kind], post_hook=hook))
    assert build.rows(inventory) == hooked != bare
    build(model(KINDS[kind]))
    assert build.rows(inventory) == bare


def test_a_takeover_keeps_the_rows_and_what_a_person_made(db, build, roles):
    db.execute("""
        create table p.t as select 7 as id; create unique index by_hand on p.t (id);
        create table child (id int references p.t (id) on delete cascade);
        insert into child values (7); create table audit (n int)""")
    hook = "insert into audit select count(*) from {{ this }}"
    build(model(KINDS["incremental"], post_hook=hook))
    build(model(KINDS["incremental"]))
    assert build.rows("table p.t") == [(1,), (2,), (7,)]
    assert build.rows("table child") == [(7,)]
    assert build.rows("table audit") == [(3,)]
    assert db.one("select count(*) from pg_constraint where conindid = 'p.by_hand'::regclass") == 1
