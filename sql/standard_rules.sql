-- Each rule of the lakehouse standard, broken and kept.
set client_min_messages = warning;
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on

create schema std;
select transformer_create_raw_table('std.raw_s__a', 'id int', '2020-01-01', '2020-01-02');

-- A project without a breach, with some files replaced and these settings.
create function std.load(files text[], settings text default '',
                         vars text default 'raw_incremental_days: 2, default_timezone: UTC')
returns int language sql as $f$
    select transformer_load_files('std', jsonb_build_object(
        'dbt_project.yml', format($$name: std
vars: {transformer_standard: {%s}, %s}
models: {std: {
    stg: {+materialized: incremental, +incremental_strategy: merge, +unique_key: row_hash, +tags: "layer:stg"},
    base: {+tags: "layer:base"}, int: {+tags: "layer:int"}, mart: {+materialized: table, +tags: "layer:mart"}}}$$,
            settings, vars),
        'macros/m.sql', $${% macro stg(filter=recent(), columns='*', rest='') %}
                select {{ columns }} from {{ source('s', 'raw_s__a') }} r {{ rest }}
                {% if is_incremental() %} where {{ filter | replace('THIS', this) }} {% endif %}
            {% endmacro %}
            {% macro recent() %} etl_date >= (
                select dateadd(day, -{{ var('raw_incremental_days', 2) }}, max(etl_date)) from {{ this }})
            {% endmacro %}$$,
        'models/raw/s.yml', 'sources: [{name: s, schema: std, tags: ["layer:raw"], tables: [{name: raw_s__a}]}]',
        'models/stg/stg_s__a.sql', '{{ stg() }} qualify row_number() over (partition by row_hash order by etl_time desc) = 1',
        'models/stg/s.yml', 'models: [{name: stg_s__a, columns: [{name: row_hash, tests: [unique]},
            {name: id, tests: [not_null]}, {name: etl_date, tests: [not_null]}]}]',
        'models/base/base_s__a.sql', $$select * from {{ ref('stg_s__a') }}$$,
        'models/int/int_all.sql', 'select 1',
        'models/mart/fct/fct_a.sql', $$select count(*) from {{ ref('base_s__a') }} join pg_am on true$$
    ) || jsonb_object(files));
$f$;
create view std.breaches as
    select coalesce(string_agg(format('%s %s: %s', severity, rule, message), e'\n'), 'kept')
    from transformer_check('std');
create function std.check(variadic files text[]) returns text language sql as $$
    select std.load(files);
    table std.breaches;
$$;
create function std.check_with(settings text, variadic files text[] default '{}') returns text
language sql as $$
    select std.load(files, settings);
    table std.breaches;
$$;
create function std.filter(filter text) returns text language sql as $f$
    select std.check('models/stg/stg_s__a.sql', format('{{ stg("%s") }}', filter));
$f$;
\set stg '''models/stg/stg_s__a.sql'''
\set base '''models/base/base_s__a.sql'''
\set fct '''models/mart/fct/fct_a.sql'''

select std.check_with('');

-- layer_order, source_access, exposure
select std.check('models/int/int_a.sql', $$select * from {{ ref('fct_a') }}$$);
select * from transformer_check('std');
select std.check('models/base/base_s__b.sql', $$select * from {{ ref('base_s__a') }}$$);
select std.check(:base, $$select * from {{ source('s', 'raw_s__a') }}$$);
select std.check('models/e.yml', $$exposures: [{name: board, type: dashboard, owner: {name: bi},
    depends_on: ["ref('stg_s__a')", "source('s', 'raw_s__a')", "ref('base_s__a')", "ref('fct_a')"]}]$$);

-- folder, name, layer_tag
select std.check('models/raw/loose.sql', 'select 1', 'models/int_a.sql', 'select 1',
                 'models/mart/dim_a.sql', 'select 1', 'models/mart/dim/deep/dim_b.sql', 'select 1');
select std.check('models/base/base_a.sql', 'select 1', 'models/mart/fct/dim_a.sql', 'select 1');
select std.check('models/staging/stg_b.sql', $$select 1$$) like '%named as layer stg%';
select std.check('models/int/int_a.sql', '{{ config(tags="layer:mart") }} select 1');
select std.check('models/t.yml', 'sources: [{name: raw, schema: std, tables: [{name: a, identifier: raw_s__a}]}]');

-- materialization, merge_key
select std.check(:stg, '{{ config(materialized="view") }} {{ stg() }}',
                 :base, '{{ config(materialized="table") }} select 1',
                 :fct, '{{ config(materialized="view") }} select 1');
select std.check(:base, '{{ config(materialized="table", tags="heavy") }} select 1');
select std.check(:stg, '{{ config(incremental_strategy="delete+insert") }} {{ stg() }}');
select std.check(:stg, '{{ config(unique_key=["row_hash", "id"]) }} {{ stg() }}');
select std.check(:stg, '{{ config(unique_key=["ROW_HASH"]) }} {{ stg() }}');

-- mandatory_tests
select std.check('models/stg/s.yml', 'models: [{name: stg_s__a, columns: [
    {name: row_hash, tests: [not_null]}, {name: etl_date, tests: [unique]}]}]');
select std.check(:stg, '{{ config(meta={"transformer_standard": {"business_key": ["id", "n"]}}) }} {{ stg() }}');

-- window and partition_filter: kept,
select std.filter(filter) from unnest(array[
    $$etl_date >= (select max(etl_date) - 2 from THIS)$$,
    $$(select max(etl_date) from THIS) - interval '48 hours' <= r.etl_date and id > 0$$,
    $$etl_date > (select coalesce(max(etl_date), '1900-01-01')::date - interval '3' day from THIS)$$,
    $$etl_date >= (select max(etl_date) + ((interval '1 day') * (-2)) from THIS)$$,
    $$etl_date between date_add('week', -1, current_date) and current_date$$,
    $$etl_date >= dateadd(day, -2, now()) or not exists (select from THIS)$$]) as filter;
select std.check(:stg, $$with bound as (select max(etl_date) - 2 as start from {{ this }}),
    recent as ({{ stg('etl_date >= start', rest='cross join bound') }}) select * from recent$$);
-- too short,
select std.filter(filter) from unnest(array[
    $$etl_date >= (select dateadd(day, -1, max(etl_date)) from THIS)$$,
    $$etl_date > (select max(etl_date) - 2 from THIS)$$,
    $$etl_date >= (select dateadd(hour, -12, max(etl_date)) from THIS)$$,
    $$etl_date >= (select dateadd(day, 2, max(etl_date)) from THIS)$$,
    $$etl_date >= current_date - 7 and etl_date = (select max(etl_date) from THIS)$$,
    $$etl_date >= '2020-01-01'$$]) as filter;
-- or no filter at all.
select distinct std.filter(filter) from unnest(array[
    $$true -- etl_date >= (select max(etl_date) - 2 from THIS)$$,
    $$etl_time >= (select max(etl_date) - 2 from THIS)$$,
    $$etl_date <= current_date - 2$$,
    $$etl_date >= etl_time$$,
    $$etl_date >= current_date - 2 or id > 0$$,
    $$id not in (select id from THIS where etl_date >= current_date - 2)$$]) as filter;
select std.check(:fct, '{{ config(materialized="incremental") }}' || query) from unnest(array[
    $$select * from a join (select * from b where {{ recent() }}) b using (id)$$,
    $$select * from a where {{ recent() }} union all select * from b where {{ recent() }}$$,
    $$select * from (select *, rank() over (partition by etl_date) from a) a where {{ recent() }}$$,
    $$with r as (select *, rank() over (partition by id) from a) select * from (table r) r where {{ recent() }}$$,
    $$select * from a where {{ recent() }} union all select * from b$$,
    $$select * from a left join (select * from b where {{ recent() }}) b using (id)$$,
    $$with recursive unused as (select * from a where {{ recent() }}), a as (table a) select * from a where id > 0$$]) as query;
select std.check(:base, '{{ config(event_time="etl_date") }} select 1', :fct,
    format($${{ config(materialized="incremental", incremental_strategy="microbatch", batch_size="day",
                       event_time="t", begin="2020-01-01", unique_key="id", lookback=%s) }}
             select * from {{ ref('%s') }}$$, lookback, parent))
from (values (2, 'base_s__a'), (1, 'stg_s__a')) as v (lookback, parent);

-- row_number
select std.check(:base, 'select * from t qualify ROW_NUMBER() over (order by id) = 1');
select std.check(:base, $$select 'row_number() over ()' as row_number, rank() over () -- row_number()$$);
select std.check(:base, $$select * from {{ ref('base_s__e') }}$$, 'models/base/base_s__e.sql',
                 '{{ config(materialized="ephemeral") }} select row_number() over ()');

-- business_logic
select std.check(:stg, $${{ stg(rest='join other using (id)') }}$$);
select std.check(:stg, $${{ stg(rest=', other', columns='sum(id)') }}$$);
select std.check(:stg, $${{ stg(columns='id' if is_incremental() else 'count_if(id > 0)') }}$$);
select std.check(:stg, $${{ stg() }} group by all$$);
select std.check(:stg, $${{ stg(columns="max(id) over (), 'a join b'", rest=', unnest(r.list)') }}$$);

-- vars
select std.load('{}', vars => 'other: 1'); table std.breaches;
select std.load('{}', vars => 'raw_incremental_days: 1, default_timezone: Nowhere'); table std.breaches;
select count(*) from transformer_check('std', vars => '{"raw_incremental_days": "3", "default_timezone": "Asia/Tokyo"}');

-- raw_columns, raw_partitioning
create table std.raw_s__plain (etl_date text, row_hash int, _op int);
create table std.raw_s__time (like std.raw_s__a) partition by range (etl_time);
create table std.raw_s__hash (like std.raw_s__a) partition by hash (etl_date);
create table std.raw_s__month (like std.raw_s__a) partition by range (etl_date);
create table std.month partition of std.raw_s__month for values from ('2020-01-01') to ('2020-02-01');
create table std.raw_s__list (like std.raw_s__a) partition by list (etl_date);
create table std.one partition of std.raw_s__list for values in ('2020-01-01');
create table std.rest partition of std.raw_s__list default;
select std.check('models/raw/t.yml', 'sources: [{name: t, schema: std, tags: ["layer:raw"], tables: [
    {name: raw_s__plain}, {name: raw_s__time}, {name: raw_s__hash}, {name: raw_s__month},
    {name: raw_s__list}, {name: raw_s__absent}]}]');
create table std.two partition of std.raw_s__list for values in ('2020-01-02', '2020-01-03');
select message from transformer_check('std') where node = 'raw_s__list';

-- The recommendations are off until they are set.
\set recommended 'rules: {incremental_facts: warn, recommended_tests: warn, append_only: warn, raw_partitioning: off}'
select std.check_with(:'recommended', 'models/raw/s.yml', 'sources: [{name: s, schema: std,
    tags: ["layer:raw"], tables: [{name: raw_s__a, identifier: raw_s__list}]}]');
select std.check_with(:'recommended', :fct, '{{ config(materialized="incremental") }} select * from t where {{ recent() }}',
    'models/raw/s.yml', 'sources: [{name: s, schema: std, tags: ["layer:raw"], tables: [{name: raw_s__a,
        loaded_at_field: etl_time, freshness: {warn_after: {count: 1, period: day}}, tests: [volume_anomaly]}]}]');

-- unchecked; and what a model does while it is rendered is undone.
select std.check(:base, 'select from from', :fct, $${% do run_query('create table std.left_over ()') %}
    {% do run_query('table nowhere') %} select 1$$);
select std.check(:fct, $${% do run_query('create table std.left_over ()') %} select 1$$);
select to_regclass('std.left_over') is null;

-- Settings of the project, and of a node over them.
\set numbered 'select row_number() over ()'
select std.check_with('rules: {row_number: warn}', :base, :'numbered',
    :fct, '{{ config(meta={"transformer_standard": {"rules": {"row_number": "off"}}}) }}' || :'numbered',
    'models/int/int_a.sql', :'numbered',
    'models/int/i.yml', 'models: [{name: int_a, config: {meta: {transformer_standard: {rules: {row_number: error}}}}}]');
select std.check_with('', 'models/raw/t.yml', 'sources: [{name: t, schema: std, tags: ["layer:raw"],
        meta: {transformer_standard: {rules: {raw_partitioning: off}}}, tables: [{name: raw_s__month}]}]',
    'models/e.yml', $$exposures: [{name: e, type: ml, owner: {name: ml}, depends_on: ["ref('stg_s__a')"],
        config: {meta: {transformer_standard: {rules: {exposure: off}}}}}]$$);
select std.check_with('window_days: 3');
select std.check(:fct, '{{ config(materialized="incremental", meta={"transformer_standard":
    {"filter_column": "day", "window_days": 0}}) }} select * from t where day >= current_date');
select std.check(:base, '{{ config(meta={"transformer_standard": {"layer": "int"}}) }} select 1');
select std.check('dbt_packages/other/dbt_project.yml', 'name: other',
                 'dbt_packages/other/models/loose.sql', :'numbered');

-- Another layout.
select transformer_load_files('std', jsonb_build_object('dbt_project.yml', $$name: std
vars:
  transformer_standard:
    rules: {vars: off, layer_tag: off, mandatory_tests: off}
    layers:
      raw: {folder: staging}
      stg: {folder: staging, materialized: view}
      base: off
      int: {folder: intermediate, materialized: [view, ephemeral]}
      mart: {folder: marts, name: null, materialized: null}$$,
    'models/staging/s.yml', 'sources: [{name: s, schema: std, tables: [{name: raw_s__a}]}]',
    'models/staging/s/stg_s__a.sql', $$select * from {{ source('s', 'raw_s__a') }}$$,
    'models/intermediate/int_a.sql', $${{ config(materialized='ephemeral') }} select * from {{ ref('orders') }}$$,
    'models/marts/orders.sql', $$select * from {{ ref('stg_s__a') }}$$));
table std.breaches;

-- Bad settings.
\set SHOW_CONTEXT errors
select std.load('{}', 'rules: {row_numbers: off}'); table std.breaches;
\set SHOW_CONTEXT never
select std.check_with('enforced: true');
select std.check_with('enforce: 1');
select std.check_with('rules: [name]');
select std.check_with('rules: {name: fatal}');
select std.check_with('window_days: -1');
select std.check_with('layers: {staging: {}}');
select std.check_with('layers: {stg: {folder: [1]}}');
select std.check(:base, '{{ config(meta={"transformer_standard": {"layer": "raw"}}) }} select 1');
select std.check(:base, '{{ config(meta={"transformer_standard": {"enforce": false}}) }} select 1');

-- Enforced, an error stops the build before it begins, and a warning does not.
select std.load(array[:base, :'numbered'], 'enforce: true');
select status from transformer_build('std');
select to_regclass('std.stg_s__a') is null;
select std.load(array[:base, :'numbered'], 'enforce: true, rules: {row_number: warn}');
select status from transformer_build('std');

select transformer_drop('std');
drop schema std cascade;
