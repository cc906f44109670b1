-- Relations, columns, the adapter and the results of queries.
\pset format unaligned
\pset tuples_only on
\set VERBOSITY terse

create schema asked;
create table asked.things (id integer, code varchar(3), note text, price numeric(12, 2), "Odd ""One" float8);
insert into asked.things values (1, 'b', 'x,y', 1.50, 0.5), (2, 'a', null, 20, null);
create view asked.seen as select id from asked.things;
select transformer_load_files('asked', jsonb_build_object('dbt_project.yml', $${name: asked, profile: asked}$$));

select transformer_render('asked', $${% set r = api.Relation.create('d', 's', 'a"b') %}{{ r }} {{ [r] }} {{ r.type }} {{ r is mapping }} {{ r.get('metadata') }} {{ r['schema'] }}$$);
select transformer_render('asked', $${% set r = api.Relation.create('d', 's', 't') %}{{ r.include(database=false) }} {{ r.quote(schema=false) }} {{ r.without_identifier() }} {{ r.information_schema('columns') }}$$);
select transformer_render('asked', $${% set r = api.Relation.create('d', 's', 't').incorporate(path={'schema': none}, type='view') %}{{ r }} {{ r.is_view }} {{ r.is_table }} {{ r.replace_path(identifier='u').name }} {{ r.matches(identifier='t') }}$$);
select transformer_render('asked', $${% set r = api.Relation.create(identifier='t') %}{{ r == api.Relation.create(identifier='t') }} {{ r == r.incorporate(type='table') }} {{ {r: 1}[api.Relation.create(identifier='t')] }} {{ api.Relation.add_ephemeral_prefix('t') }}$$);
select transformer_render('asked', $${{ api.Relation.create(identifier='t', type='nonsense') }}$$);
select transformer_render('asked', $${{ api.Relation.create(identifier='t').incorporate(limit=0) }}$$);
select transformer_render('asked', $${% set r = api.Relation.create(identifier='t', limit=5) %}{{ r.limit }} {{ r.incorporate(event_time_filter={'field_name': 'at', 'start': '2024-01-01', 'end': '2024-02-01'}) }}$$);
select transformer_render('asked', $${{ api.Relation.create(identifier='t', limit='1; drop') }}$$);
select transformer_render('asked', $${{ api.Relation.create_from(adapter.config, {'database': 'd', 'schema': 's', 'alias': 'a', 'quoting': {'schema': false}}) }} {{ adapter.config.quoting }}$$);
select transformer_render('asked', $${{ api.Relation.create(identifier='t').incorporate(limit=none, event_time_filter=none) }}$$);

select transformer_render('asked', $${% for c in adapter.get_columns_in_relation(api.Relation.create(target.database, 'asked', 'things')) %}
{{ c.quoted }}: {{ c.dtype }}, {{ c.data_type }}, {{ [c.is_string(), c.is_number(), c.is_numeric(), c.is_float()] }} {{ c.string_size() if c.is_string() else '-' }}{% endfor %}$$);
select transformer_render('asked', $${{ api.Column.from_description('c', 'numeric(12, 2)') }} {{ api.Column('c', 'varchar', 5).literal("'a'") }} {{ api.Column.create('c', 'string').dtype }}$$);
select transformer_render('asked', $${{ api.Column('c', 'integer').string_size() }}$$);

select transformer_render('asked', $${{ adapter.get_relation(target.database, 'asked', 'seen').type }} {{ adapter.get_relation(target.database, 'asked', 'nope') }} {{ adapter.check_schema_exists(target.database, 'asked') }} {{ adapter.quote('a b') }}$$);
select transformer_render('asked', $${{ adapter.get_relation(target.database, 'asked', 'Seen') }}$$);
select transformer_render('asked', $${{ adapter.get_relation(target.database, 'asked', '"seen"') }}$$);
select transformer_render('asked', $${{ adapter.get_relation(target.database, 'asked', 'Seen2') }} {{ adapter.get_relation(target.database, 'nowhere', 'Seen') }}$$);
select transformer_render('asked', $${{ adapter.list_relations_without_caching(api.Relation.create(target.database, 'asked')) | map(attribute='name') | sort }}$$);
select transformer_render('asked', $${{ adapter.get_missing_columns(api.Relation.create(target.database, 'asked', 'things'), api.Relation.create(target.database, 'asked', 'seen')) | map(attribute='name') | list }}$$);
select transformer_render('asked', $${{ adapter.get_columns_in_relation('asked.things') }}$$);

select transformer_render('asked', $${% set t = run_query('select id, code, price, id from asked.things order by 1') %}{{ t.column_names }} {{ t | length }} {{ t.columns[1].values() }} {{ t.columns['price'].values() }} {{ t.rows[0].code }} {{ t[-1]['id_2'] }} {{ t.rows[1][0] }}$$);
select transformer_render('asked', $${% set r = run_query('select id, note from asked.things order by 1')[1] %}{{ r }} {{ r.keys() }} {{ r.values() }} {{ r.items() }} {{ r.dict().note }} {{ r.get('nope', 0) }} {{ r | list }}$$);
select transformer_render('asked', $${% set t = run_query('select id, code, note from asked.things order by 1') %}{{ t.order_by('code').select(['id']).rename({'id': 'n'}).columns.n.values() }} {{ t.exclude('id').limit(1).rows[0].values() }} {{ t.rows[1:] | length }} {{ t.columns.note.values_without_nulls() }}$$);
select transformer_render('asked', $${% set t = run_query('select 1 as a where false') %}{{ t is none }} {{ 'some' if t else 'empty' }} {{ t.columns[0].values() }} {{ run_query('select 1; select 2')[0][0] }}$$);
select transformer_render('asked', $${% call statement('s', fetch_result=true) %}select 1, 'a'{% endcall %}{% set r = load_result('s') %}{{ r.data }} {{ r.response }} {{ r.response.rows_affected }} {{ load_result('other') }}$$);
select transformer_render('asked', $${% call statement('s') %}select 1{% endcall %}{{ load_result('s').data }}{{ load_result('s') }}$$);
select transformer_render('asked', $${% set t = run_query('select id, note from asked.things order by 1') %}{% do t.print_table() %}{% do t.print_csv() %}{% do t.print_json() %}{% do t.print_structure() %}$$);
select transformer_render('asked', $${{ run_query('select 1').to_csv('out.csv') }}$$);

-- Changing things.
select transformer_render('asked', $${% do adapter.add_query("insert into asked.things (id, note) values (%s, %s)", bindings=[3, "it's {}"]) %}{{ run_query('select note from asked.things where id = 3')[0][0] }}$$);
select transformer_render('asked', $${% set r = api.Relation.create(target.database, 'asked', 'seen', 'view') %}{% set s = r.replace_path(identifier='moved') %}{% do adapter.rename_relation(r, s) %}{{ load_relation(r) }} {{ load_relation(s).name }}$$);

-- A schema goes with its relations, but never with a view outside it.
create view public.asked_outside as select * from asked.things;
select transformer_render('asked', $${% do adapter.drop_schema(api.Relation.create(target.database, 'asked')) %}$$);
drop view public.asked_outside;
select transformer_render('asked', $${% do adapter.drop_schema(api.Relation.create(target.database, 'asked')) %}{{ adapter.check_schema_exists(target.database, 'asked') }}$$);

-- The adapter's behavior follows the project's flags.
select transformer_render('asked', $${{ run_query('select ' ~ equals('null::int', 'null') ~ ', ' ~ equals('1', 'null'))[0].values() }} {{ adapter.config.flags }}$$);
select transformer_load_files('asked', jsonb_build_object('dbt_project.yml', $${name: asked, flags: {enable_truthy_nulls_equals_macro: true}}$$));
select transformer_render('asked', $${{ run_query('select ' ~ equals('null::int', 'null') ~ ', ' ~ equals('1', 'null'))[0].values() }} {{ adapter.config.flags }}$$);
select transformer_render('asked', $${% set c = adapter.config %}{{ c.model_paths, c.target_path, c.seeds, c.version, c.credentials.schema, c.cli_vars, c.on_run_end, c.docs_paths | length }}$$);

select transformer_render('asked', $${{ validate_doc_columns(api.Relation.create(identifier='t'), {'A': {}, 'B': {'quote': true}}, ['a', 'b']) }}$$);
select transformer_render('asked', $${{ adapter.valid_snapshot_target(api.Relation.create(target.database, 'pg_catalog', 'pg_am')) }}$$);

select transformer_drop('asked');
