-- dbt's built-in macros, judged by what their SQL gives.
\pset format unaligned
\pset tuples_only on
\set VERBOSITY terse
set client_min_messages = warning;

create schema builtin;
select transformer_load_files('builtin', jsonb_build_object(
'dbt_project.yml', $${name: builtin, profile: builtin}$$,
'macros/m.sql', $$
{% macro show(expressions) -%}
  {{ run_query('select ' ~ expressions | join(', '))[0] | join(' | ') }}
{%- endmacro %}

{% materialization upsert, default %}
  {% set built = this.incorporate(type='table') %}
  {{ run_hooks(pre_hooks) }}
  {% if load_cached_relation(built) is none %}
    {% call statement('main') %}{{ create_table_as(false, built, sql) }}{% endcall %}
    {% do create_indexes(built) %}
  {% else %}
    {% set batch = make_temp_relation(built) %}
    {% do run_query(get_create_table_as_sql(true, batch, sql)) %}
    {% do adapter.expand_target_column_types(batch, built) %}
    {% set columns = process_schema_changes('append_new_columns', batch, built) %}
    {% set strategy = adapter.get_incremental_strategy_macro(context, config.get('how')) %}
    {% call statement('main') %}
      {{ strategy({'target_relation': built, 'temp_relation': batch, 'unique_key': 'id',
                   'dest_columns': columns, 'incremental_predicates': none}) }}
    {% endcall %}
  {% endif %}
  {% do apply_grants(built, config.get('grants'), true) %}
  {% do persist_docs(built, model) %}
  {% do adapter.commit() %}
  {{ return({'relations': [built]}) }}
{% endmaterialization %}

{% materialization wrapped, default %}{{ return(dbt.materialization_view_default()) }}{% endmaterialization %}
{% materialization plain, adapter='postgres' %}{{ return(dbt.materialization_table_default()) }}{% endmaterialization %}
$$,
'models/merged.sql', $${{ config(materialized='upsert', how='merge', indexes=[{'columns': ['id'], 'unique': true}],
    grants={'select': ['pg_monitor']}, persist_docs={'relation': true, 'columns': true}) }} select * from builtin.input$$,
'models/replaced.sql', $${{ config(materialized='upsert', how='delete+insert') }} select * from builtin.input$$,
'models/appended.sql', $${{ config(materialized='upsert', how='append') }} select * from builtin.input$$,
'models/viewed.sql', $${{ config(materialized='wrapped') }} select 1 as one$$,
'models/promised.sql', $${{ config(materialized='plain') }} select 'x' as "Note", 1{{ var('cast', '') }} as id$$,
'models/schema.yml', $$
models:
  - name: promised
    config: {contract: {enforced: true}}
    constraints: [{type: check, name: positive, expression: id > 0}, {type: unique, columns: [id, '"Note"']}]
    columns:
      - {name: id, data_type: integer, constraints: [{type: primary_key}]}
      - {name: Note, quote: true, data_type: text, constraints: [{type: not_null}]}
  - name: merged
    description: it's merged
    columns: [{name: id, description: the key}]
$$));

select transformer_render('builtin', $${{ [type_string(), type_int(), type_bigint(), type_float(), type_numeric(), type_timestamp(), type_boolean(), current_timestamp()] }}$$);
select transformer_render('builtin', $${{ show([dbt.concat(["'a'", "'b'"]), dbt.hash(1), dbt.length("'abc'"), dbt.position("'b'", "'abc'"), dbt.replace("'aba'", "'a'", "'x'"), dbt.right("'abc'", 2)]) }}$$);
select transformer_render('builtin', $${{ show([dbt.split_part("'a|b|c'", "'|'", 1), dbt.split_part("'a|b|c'", "'|'", -1), dbt.string_literal(dbt.escape_single_quotes("it's")), dbt.safe_cast("'1'", 'int'), dbt.cast_bool_to_text('true')]) }}$$);
select transformer_render('builtin', $${{ show([dbt.array_append(dbt.array_construct([1]), 2), dbt.array_concat(dbt.array_construct(), dbt.array_construct([3])), dbt.bool_or('true'), dbt.any_value(4)]) }}$$);
select transformer_render('builtin', $${{ run_query('select ' ~ dbt.listagg('x', "'-'", 'order by x desc') ~ ', ' ~ dbt.listagg('x', order_by_clause='order by x', limit_num=2) ~ " from unnest(array['b', 'c', 'a']) x")[0].values() }}$$);
select transformer_render('builtin', $${% set d = dbt.date(2024, 1, 31) %}{{ show([dbt.dateadd('month', 1, d), dbt.last_day(d, 'quarter'), dbt.last_day(d, 'year'), dbt.date_trunc('month', d ~ '::timestamp')]) }}$$);
select transformer_render('builtin', $${% set a, b = "timestamp '2023-12-30 23:59:59.9995'", "timestamp '2024-01-08 00:00:00.25'" %}
{%- for part in ['year', 'quarter', 'month', 'week', 'day', 'hour', 'minute', 'second', 'millisecond', 'microsecond'] %}
{{ part }}: {{ show([dbt.datediff(a, b, part) ~ '::bigint', dbt.datediff(b, a, part) ~ '::bigint', 'pg_typeof(' ~ dbt.datediff(a, b, part) ~ ')::text']) }}{% endfor %}$$);
select transformer_render('builtin', $${{ dbt.datediff('a', 'b', 'fortnight') }}$$);
select transformer_render('builtin', $${{ run_query(dbt.date_spine('month', "date '2024-01-31'", "date '2024-04-30'")).columns.date_month | join(', ') }}$$);
select transformer_render('builtin', $${{ dates_in_range('20240228', '20240301') }} {{ partition_range('20240101') }} {{ get_powers_of_two(5) }}$$);

select transformer_render('builtin', $${{ generate_schema_name(none, none) == target.schema }} {{ generate_schema_name(' x ', none) | replace(target.schema, 'T') }} {{ generate_alias_name(none, {'name': 'm', 'version': 1.5}) }}$$);
select transformer_render('builtin', $${% set r = api.Relation.create('d', 's', 'x' * 60) %}{{ make_intermediate_relation(r).name | length }} {{ make_backup_relation(r, 'view').name[-14:] }} {{ make_temp_relation(r).schema }}$$);
select transformer_render('builtin', $${{ get_columns_in_query('select 1 as a, 2 as "B"') }} {{ get_quoted_csv(['a', 'B']) }} {{ before_begin('vacuum') | trim }}$$);

-- A materialization of the project's own, made of the built-in pieces.
create table builtin.input as select 1 as id, 'a'::varchar(1) as code;
select status, passed from transformer_run('builtin');
drop table builtin.input;
create table builtin.input as select id, 'bb'::varchar(2) as code, true as added from generate_series(1, 2) id;
grant insert on builtin.merged to pg_monitor;
select status, passed from transformer_run('builtin');
select * from builtin.merged order by id;
select * from builtin.replaced order by id;
select * from builtin.appended order by id, code;
select * from builtin.viewed;
select obj_description('builtin.merged'::regclass), col_description('builtin.merged'::regclass, 1),
    has_table_privilege('pg_monitor', 'builtin.merged', 'select'),
    has_table_privilege('pg_monitor', 'builtin.merged', 'insert'),
    (select count(*) from pg_index where indrelid = 'builtin.merged'::regclass and indisunique);
select * from builtin.promised;
select pg_get_constraintdef(oid) from pg_constraint where conrelid = 'builtin.promised'::regclass and contype <> 'n' order by 1;
select status from transformer_run('builtin', 'promised', vars => '{"cast": "::bigint"}', raise_on_failure => false);
select split_part(message, E'\n', 1) from transformer_results('builtin');

select transformer_render('builtin', $${% set r = api.Relation.create(target.database, 'builtin', 'merged') %}{{ run_query(get_show_indexes_sql(r))[0].values()[1:] }} {{ check_schema_exists(r.information_schema(), 'builtin')[0][0] }} {{ list_relations_without_caching(r).columns.name.values_sorted() }}$$);
select transformer_render('builtin', $${% set existed, old = get_or_create_relation(target.database, 'builtin', 'viewed', 'table') %}{% do run_query(get_replace_sql(old, old.incorporate(type='materialized_view'), 'select 2')) %}{{ existed }} {{ old.type }} {{ load_relation(old).type }}$$);

select transformer_drop('builtin');
drop schema builtin cascade;
