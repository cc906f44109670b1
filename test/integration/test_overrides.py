"""A project's own versions of dbt's macros take effect, and dbt's originals mean what C does."""

import pytest

from builder import TABLE, Builder, incremental

READER = "pg_monitor"
PEOPLE = "select generate_series(1, 3) as id"
NOT_NULL = {"models/t.yml": "models: [{name: t, columns: [{name: id, tests: [not_null]}]}]"}
MATERIALIZED = "{{ config(materialized='materialized_view') }}"
SIGNATURES = {
    "create_table_as": "temporary, relation, sql",
    "create_view_as": "relation, sql",
    "get_create_materialized_view_as_sql": "relation, sql",
    "refresh_materialized_view": "relation",
    "get_create_index_sql": "relation, index",
    "get_assert_columns_equivalent": "sql",
    "get_merge_sql": "target, source, key, columns, predicates",
    "get_delete_insert_merge_sql": "target, source, key, columns, predicates",
    "get_merge_update_columns": "included, excluded, columns",
    "equals": "one, other",
    "process_schema_changes": "policy, source, target",
    "sync_column_schemas": "policy, target, changes",
    "alter_relation_add_remove_columns": "relation, added, dropped",
    "alter_column_type": "relation, name, type",
    "create_columns": "relation, columns",
    "create_csv_table": "model, rows",
    "reset_csv_table": "model, full_refresh, old, rows",
    "load_csv_rows": "model, rows",
    "build_snapshot_table": "strategy, sql",
    "snapshot_staging_table": "strategy, sql, target",
    "snapshot_merge_sql": "target, source, columns",
    "post_snapshot": "staging",
    "get_columns_in_relation": "relation",
    "list_relations_without_caching": "schema",
    "list_schemas": "database",
    "check_schema_exists": "views, schema",
    "create_schema": "relation",
    "drop_schema": "relation",
    "drop_relation": "relation",
    "rename_relation": "old, new",
    "truncate_relation": "relation",
}


def macros(**bodies):
    """Each body replaces the macro of its name. ORIGINAL in it calls dbt's."""
    text = ""
    for name, body in bodies.items():
        parameters = SIGNATURES[name]
        body = body.replace("ORIGINAL", f"dbt.postgres__{name}({parameters})")
        text += f"{{% macro postgres__{name}({parameters}) %}}{body}{{% endmacro %}}\n"
    return {"macros/own.sql": text}


def passing_on(*names):
    """Overrides that only say that they were called, and call the originals."""
    body = "{%% do log('called %s', true) if execute %%}{%% do return(ORIGINAL) %%}"
    return macros(**{name: body % name for name in names})


def called(db):
    return {notice.split()[-1] for notice in db.notices if "called " in notice}


@pytest.fixture
def build(db):
    return Builder(db, in_transaction=False)


def value(db, query):
    return db.query(query)[0][0]


def oid(db):
    return value(db, "select 'p.t'::regclass::oid")


def indexes(db):
    query = "select substring(indexdef from 'USING (.*)') from pg_indexes where tablename = 't'"
    return sorted(row[0] for row in db.query(query))


def relations(db):
    query = "select table_name from information_schema.tables where table_schema = 'p'"
    return {row[0] for row in db.query(query)}


def may_read(db, role=READER):
    return value(db, f"select has_table_privilege('{role}', 'p.t', 'select')")


def options(db):
    return value(db, "select reloptions from pg_class where oid = 'p.t'::regclass")


ELABORATE = macros(
    create_table_as=f"""
    create unlogged table {{{{ relation }}}} with (fillfactor = 70) as
    select *, 'mine' as origin from ({{{{ sql }}}}) as model;
    alter table {{{{ relation }}}} add unique (id), add check (id > 0),
        enable row level security, force row level security;
    create index on {{{{ relation }}}} (lower(origin));
    create policy positive on {{{{ relation }}}} using (id > 1);
    comment on table {{{{ relation }}}} is 'by macro';
    grant select on {{{{ relation }}}} to {READER}"""
)


def test_a_table_gets_what_create_table_as_makes_and_keeps_its_identity(db, build):
    build({"models/t.sql": TABLE + PEOPLE, **ELABORATE})
    first = oid(db)
    db.execute("create view outside as table p.t; create index on p.t (origin, id)")
    db.execute("grant select on p.t to pg_signal_backend")
    for _ in range(2):
        build()
        assert indexes(db) == ["btree (id)", "btree (lower(origin))", "btree (origin, id)"]
    assert oid(db) == first and relations(db) == {"t"}
    assert build.rows("table outside") == [(1, "mine"), (2, "mine"), (3, "mine")]
    assert options(db) == ["fillfactor=70"] and may_read(db)
    state = """select relpersistence::text, relforcerowsecurity, obj_description(oid),
        (select count(*) from pg_policy where polrelid = c.oid), relchecks
        from pg_class c where oid = 'p.t'::regclass"""
    assert build.rows(state) == [("u", True, "by macro", 1, 1)]

    # The macro's work goes with it, and a person's stays.
    build({"models/t.sql": TABLE + PEOPLE + ", 'plain' as origin"})
    assert oid(db) == first and indexes(db) == ["btree (origin, id)"]
    assert options(db) is None and not may_read(db) and may_read(db, "pg_signal_backend")
    assert build.rows(state) == [("p", False, None, 0, 0)]


PARTITIONED = macros(
    create_table_as="""{% set part = relation.identifier ~ invocation_id[:8] %}
    create table {{ relation }} (id int unique) partition by list (id);
    create table p."{{ part }}" partition of {{ relation }} default;
    insert into {{ relation }} {{ sql }};
    grant select on {{ relation }} to pg_monitor"""
)


@pytest.mark.parametrize("macro", [ELABORATE, PARTITIONED])
def test_what_the_macro_makes_is_tested_before_it_is_published(db, build, macro):
    build({"models/t.sql": TABLE + PEOPLE, **macro, **NOT_NULL})
    before = relations(db)
    failed = build.attempt({"models/t.sql": TABLE + "select null::int as id", **macro, **NOT_NULL})
    assert failed["t"].startswith("withheld")
    assert build.rows("select id from p.t") == [(1,), (2,), (3,)] and relations(db) == before


def test_a_partitioned_table_is_renamed_into_place_with_the_old_ones_dependents(db, build):
    build({"models/t.sql": TABLE + PEOPLE})
    db.execute("""create view outside as table p.t; create index on p.t (id desc);
        grant select on p.t to pg_signal_backend;
        alter table p.t enable row level security; create policy own on p.t using (true)""")
    build({"models/t.sql": TABLE + PEOPLE, **PARTITIONED})
    db.execute("create table child (id int references p.t (id)); insert into child values (1)")
    build()
    assert value(db, "select relkind from pg_class where oid = 'p.t'::regclass") == "p"
    assert len(relations(db)) == 2 and build.rows("table outside") == [(1,), (2,), (3,)]
    assert indexes(db) == ["btree (id DESC)", "btree (id)"]
    assert value(db, "select bool_and(indisvalid) from pg_index")
    assert may_read(db) and may_read(db, "pg_signal_backend")
    assert value(db, "select relrowsecurity from pg_class where oid = 'p.t'::regclass")
    assert value(db, "select count(*) from pg_policies where schemaname = 'p'") == 1
    assert value(db, "select count(*) from pg_constraint where confrelid = 'p.t'::regclass") == 1

    db.execute("set client_min_messages = error; create publication sent for table p.t")
    assert "in a publication" in build.attempt()["t"]


def test_a_key_of_the_macro_that_another_table_refers_to_stays(db, build):
    keyed = macros(create_table_as="{{ ORIGINAL }} alter table {{ relation }} add primary key (id)")
    db.execute("""create schema p; create table p.t (id int constraint t__dbt_tmp_pkey primary key);
        create table child (id int references p.t)""")
    for _ in range(2):
        build({"models/t.sql": TABLE + PEOPLE, **keyed})
    assert indexes(db) == ["btree (id)"]
    assert value(db, "select count(*) from pg_constraint where confrelid = 'p.t'::regclass") == 1


def test_a_macro_that_makes_no_table_is_an_error(db, build):
    build({"models/t.sql": TABLE + PEOPLE})
    db.execute("create table p.t__dbt_tmp as select 'kept'")
    failed = build.attempt({"models/t.sql": TABLE + PEOPLE, **macros(create_table_as="select 1")})
    assert "did not create table" in failed["t"]
    assert build.rows("table p.t__dbt_tmp") == [("kept",)] and len(build.rows("table p.t")) == 3


def test_batches_go_through_create_table_as_and_the_header_runs_once(db, build):
    header = "create temporary sequence once;"
    model = incremental(unique_key="id", sql_header=header, post_hook="drop sequence once")
    stamped = macros(
        create_table_as="""
        {% set sql = 'select *, ' ~ temporary ~ ' as was_batch from (' ~ sql ~ ') m' %}
        {{ ORIGINAL }}"""
    )
    build({"models/t.sql": model + "select 1 as id", **stamped})
    build({"models/t.sql": model + "select 2 as id", **stamped})
    assert build.rows("table p.t") == [(1, False), (2, True)]


def test_the_contracts_macros_decide(db, build):
    contract = """models: [{name: t, config: {contract: {enforced: true}},
        columns: [{name: id, data_type: text, constraints: [{type: primary_key}]}]}]"""
    files = {"models/t.sql": TABLE + PEOPLE, "models/t.yml": contract}
    assert "contract" in build.attempt({**files, **passing_on("create_table_as")})["t"]
    for _ in range(2):
        build({**files, **macros(get_assert_columns_equivalent="")})
    assert build.rows("table p.t") == [("1",), ("2",), ("3",)] and indexes(db) == ["btree (id)"]


def test_a_view_is_as_create_view_as_makes_it_even_when_its_parent_changes(db, build):
    barrier = macros(
        create_view_as="""create view {{ relation }} with (security_barrier) as
        select * from ({{ sql }}) as model where id > 1;
        grant select on {{ relation }} to pg_monitor"""
    )
    files = {"models/base.sql": TABLE + PEOPLE, "models/t.sql": "select * from {{ ref('base') }}"}
    build({**files, **barrier})
    first = oid(db)
    build()
    assert oid(db) == first and options(db) == ["security_barrier=true"] and may_read(db)

    files["models/base.sql"] = TABLE + "select generate_series(1, 3::bigint) as id"
    build({**files, **barrier}, selection="base")
    assert build.rows("table p.t") == [(2,), (3,)] and options(db) == ["security_barrier=true"]
    build(files)
    assert len(build.rows("table p.t")) == 3 and options(db) is None and not may_read(db)


@pytest.mark.parametrize("kind", [TABLE, incremental("append"), MATERIALIZED])
def test_the_index_macro_may_have_keys_of_its_own(db, build, kind):
    partial = macros(
        get_create_index_sql="create index on {{ relation }} (id) where {{ index.only }}"
    )
    for bound, full_refresh in (0, False), (0, False), (1, True):
        config = f"{{{{ config(indexes=[{{'only': 'id > {bound}'}}]) }}}}"
        build({"models/t.sql": kind + config + PEOPLE, **partial}, full_refresh=full_refresh)
        assert indexes(db) == [f"btree (id) WHERE (id > {bound})"]


def test_a_materialized_view_is_made_and_refreshed_by_the_macros(db, build):
    db.execute("create table raw as " + PEOPLE)
    own = macros(
        get_create_materialized_view_as_sql="{% set sql = sql ~ ' where id > 1' %}{{ ORIGINAL }}",
        refresh_materialized_view="insert into raw values (5); {{ ORIGINAL }}",
    )
    indexed = MATERIALIZED + "{{ config(indexes=[{'columns': ['id']}]) }}"
    build({"models/t.sql": indexed + "select id from public.raw", **own})
    first = oid(db)
    build()
    assert build.rows("table p.t") == [(2,), (3,), (5,)]
    assert oid(db) == first and indexes(db) == ["btree (id)"]


def snapshot(**config):
    config = {"unique_key": ["a", "b"], **config}
    return f"""{{% snapshot NAME %}} {{{{ config(**{config!r}) }}}}
        select * from public.raw {{% endsnapshot %}}"""


KEY = {"unique_key": ["a", "b"]}
HISTORY = {
    "merged": incremental(**KEY, delete_when="gone", on_schema_change="sync_all_columns"),
    "replaced": incremental("delete+insert", **KEY, on_schema_change="append_new_columns"),
    "partly": incremental(**KEY, merge_exclude_columns=["note"]),
    "dated": snapshot(strategy="timestamp", updated_at="at", hard_deletes="new_record"),
    "ended": snapshot(strategy="timestamp", updated_at="at", hard_deletes="invalidate"),
}
CHANGES = [
    """create table raw (a int, b int, note varchar(3), amount int, gone bool, at timestamp);
       insert into raw select a, b, note, 1, false, '2024-01-01' from (values (1, 1, 'a'),
           (1, null, 'b'), (null, null, 'c'), (null, null, 'd'), (2, 2, 'e')) v (a, b, note)""",
    """update raw set amount = 2, note = 'new', at = '2024-02-01' where a = 1;
       update raw set gone = true where a = 2; delete from raw where note = 'd'""",
    """alter table raw alter amount type numeric, alter note type text, add tags int[];
       insert into raw values (3, 3, 'longer', 1.5, false, '2024-03-01', '{1}')""",
    "alter table raw alter amount type smallint; delete from raw where a = 3",
]


@pytest.mark.parametrize(
    "names",
    [
        ["get_merge_update_columns", "post_snapshot", "alter_column_type", "create_columns"],
        ["get_merge_sql", "get_delete_insert_merge_sql", "process_schema_changes"],
        ["create_table_as", "build_snapshot_table", "snapshot_staging_table", "snapshot_merge_sql"],
        ["sync_column_schemas", "alter_relation_add_remove_columns", "get_columns_in_relation"],
    ],
)
def test_the_originals_mean_what_no_override_does(db, names):
    clock = "{% macro snapshot_get_time() %}cast('{{ var('now') }}' as timestamp){% endmacro %}"
    files = {"macros/clock.sql": clock}
    for name, text in HISTORY.items():
        if "snapshot" in text:
            files[f"snapshots/{name}.sql"] = text.replace("NAME", name)
        else:
            files[f"models/{name}.sql"] = text + "select * from public.raw"
    files["models/reader.sql"] = "select amount from {{ ref('merged') }}"
    db.load("plain", files, vars={"now": "2024-01-01"})
    db.load("own", {**files, **passing_on(*names)}, vars={"now": "2024-01-01"})

    def state(schema, name):
        types = """select attname, format_type(atttypid, atttypmod) from pg_attribute
            where attrelid = %s::regclass and attnum > 0 order by 1"""
        rows = f"select to_jsonb(t)::text from {schema}.{name} t order by 1"
        return db.query(types, f"{schema}.{name}"), db.query(rows)

    for month, change in enumerate(CHANGES, 1):
        db.execute(change)
        for project in "plain", "own":
            db.build(project, vars={"now": f"2024-{month:02}-15"}, threads=1)
        for name in HISTORY:
            assert state("own", name) == state("plain", name), (name, change)
    assert called(db) == set(names)


def test_a_script_around_the_original_merge_runs_in_order(db, build):
    model = incremental(unique_key="id") + "select * from (values (1, 1), (1, 2)) v (id, n)"
    build({"models/t.sql": incremental(unique_key="id") + "select 0 as id, 0 as n"})
    failed = build.attempt({"models/t.sql": model, **passing_on("get_merge_sql")})
    assert "(id)=(1) is repeated" in failed["t"]

    latest = """create temporary table latest on commit drop as
            select distinct on (id) * from {{ source }} order by id, n desc;
        {% set source = 'latest' %}{{ ORIGINAL }}; update {{ target }} set n = n + 10"""
    build({"models/t.sql": model, **macros(get_merge_sql=latest)})
    assert build.rows("table p.t") == [(0, 10), (1, 12)]


@pytest.mark.parametrize(
    "own, rows",
    [
        ({"get_merge_update_columns": "{% do return([]) %}"}, [(1, 0), (None, 0), (None, 1)]),
        ({"equals": "{{ one }} is not distinct from {{ other }}"}, [(1, 1), (None, 1)]),
        (
            {"get_merge_sql": "{{ ORIGINAL | replace('when matched', 'when matched and false') }}"},
            [(1, 0), (None, 0), (None, 1)],
        ),
    ],
)
def test_delete_when_holds_whatever_else_the_macros_decide(build, own, rows):
    model = (
        incremental(unique_key="id", delete_when="n < 0") + "select * from (values %s) v (id, n)"
    )
    build({"models/t.sql": model % "(1, 0), (2, 0), (null, 0)", **macros(**own)})
    build({"models/t.sql": model % "(1, 1), (2, -1), (3, -1), (null, 1)", **macros(**own)})
    assert build.rows("table p.t") == rows


def test_schema_change_macros_decide_but_no_value_is_cut(db, build):
    renaming = """{% do run_query('alter table ' ~ target ~ ' rename old to new') %}"""
    model = incremental("append", on_schema_change="sync_all_columns")
    build({"models/t.sql": model + "select 1 as old"})
    own = macros(sync_column_schemas=renaming)
    build({"models/t.sql": model + "select 1.5 as new", **own})
    assert build.rows("select new::text from p.t") == [("1",), ("1.5",)]


SEED = {"seeds/t.csv": "id,Big,note\n1,12345678901,it's 5%\n2,,\n"}
SEED_ROWS = [(1, 12345678901, "it's 5%"), (2, None, None)]


@pytest.mark.parametrize("name", ["create_csv_table", "reset_csv_table", "load_csv_rows"])
def test_a_seed_is_loaded_as_usual_through_the_originals(db, build, name):
    build({"seeds/t.csv": "id\n7\n", **passing_on(name)})
    first = oid(db)
    build({**SEED, **passing_on(name), **NOT_NULL})
    assert build.rows("table p.t") == SEED_ROWS and oid(db) == first and called(db) == {name}
    failed = build.attempt({"seeds/t.csv": "id\nnull\n", **passing_on(name), **NOT_NULL})
    assert failed["t"].startswith("withheld") and build.rows("table p.t") == SEED_ROWS


def test_seed_macros_choose_the_types_and_what_stays(db, build):
    texts = """{% set names = get_quoted_csv(rows.column_names) | replace(',', ' text,') %}
        {% do run_query('create table ' ~ this ~ ' (' ~ names ~ ' text)') %}"""
    own = macros(create_csv_table=texts, reset_csv_table="")
    build({**SEED, **own})
    build()
    assert build.rows("table p.t") == sorted(
        [("1", "12345678901", "it's 5%"), ("2", None, None)] * 2
    )
    assert "none of the seed's rows" in build.attempt({**SEED, **macros(load_csv_rows="")})["t"]


def test_the_adapters_methods_call_their_macros(db, build):
    names = [*SIGNATURES][-8:]
    body = """
        {% set other = api.Relation.create(this.database, 'other', 'a', 'table') %}
        {% do adapter.create_schema(other) %}
        {% do run_query('create table other.a as select 1 as id') if execute %}
        {% do adapter.truncate_relation(other) %}
        {% do adapter.rename_relation(other, other.replace_path(identifier='b')) %}
        {% set found = adapter.get_relation(this.database, 'other', 'b') %}
        select '{{ found.identifier }} {{ found.type }}
            {{- ' ' ~ adapter.get_columns_in_relation(found)[0].name }}
            {{- adapter.check_schema_exists(this.database, 'other') }}
            {{- 'other' in adapter.list_schemas(this.database) }}' as seen
        {% do adapter.drop_relation(found) %}
        {% do adapter.drop_schema(other) %}"""
    build({"models/t.sql": f"{{% if execute %}}{body}{{% endif %}}", **passing_on(*names)})
    assert build.rows("table p.t") == [("b table idTrueTrue",)]
    assert called(db) == set(names) and value(db, "select to_regnamespace('other')") is None


def test_a_runs_schemas_are_made_by_the_macro_of_a_package_that_dispatch_names(db, build):
    own = macros(
        create_schema="""{% do ORIGINAL %}
        {% do run_query('comment on schema ' ~ relation.schema ~ " is 'mine'") %}"""
    )
    project = "{name: p, dispatch: [{macro_namespace: dbt, search_order: [shim, dbt]}]}"
    build(
        {
            "dbt_project.yml": project,
            "dbt_packages/shim/dbt_project.yml": "name: shim",
            "dbt_packages/shim/macros/own.sql": own["macros/own.sql"],
            "models/t.sql": PEOPLE,
        }
    )
    assert value(db, "select obj_description('p'::regnamespace)") == "mine"
