-- Corners of dbt's project format that public projects rely on, and what dbt 1.12 added.
\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never
set client_min_messages = warning;

-- The arguments are paths and texts in turn.
create function pg_temp.load(variadic files text[]) returns void language sql as $$
  select transformer_load_files('format', '{"dbt_project.yml": "name: format"}' || jsonb_object(files)) $$;
create function pg_temp.build(selection text default null) returns setof text language plpgsql as $$
begin
  perform transformer_build('format', selection, raise_on_failure => false);
  return query select concat_ws(' ', name, status, case status when 'error' then split_part(message, E'\n', 1) end)
    from transformer_results('format') order by name collate "C";
end $$;
begin;

-- vars.yml, which dbt_project.yml can read, and files with a suffix for Jinja.
select pg_temp.load(
'dbt_project.yml', $${name: format, flags: {allow_jinja_file_extensions: true}, models: {+alias: "{{ var('alias') }}"}}$$,
'vars.yml', 'vars: {x: 7, alias: named}',
'macros/twice.sql.jinja', '{% macro twice(n) %}{{ 2 * n }}{% endmacro %}',
'models/a.sql.j2', $$select {{ twice(var('x', 0)) }} as x$$);
select pg_temp.build();
table format.named;
savepoint s;
select pg_temp.load('dbt_project.yml', '{name: format, vars: {y: 1}}', 'vars.yml', 'vars: {x: 7}');
rollback to s;

-- A key of a newer dbt is never passed over in silence.
select pg_temp.load('dbt_project.yml', 'name: format', 'models/a.yml', 'novelties: []');

select pg_temp.load('.env', 'A=1');

-- An OSI document gives semantic models and metrics.
select pg_temp.load('models/metricflow_time_spine.sql', 'select 1', 'models/sales.sql', 'select 1', 'osi/shop.json', format($$
{"version": "0.1.1", "semantic_model": [{"name": "shop",
  "datasets": [{"name": "orders", "source": "%s.format.SALES", "primary_key": ["id"], "fields": [
    {"name": "id", "expression": {"dialects": [{"dialect": "ANSI_SQL", "expression": "id"}]}},
    {"name": "at", "expression": {"dialects": [{"dialect": "ANSI_SQL", "expression": "sold_at"}]}, "dimension": {"is_time": true}}]}],
  "metrics": [{"name": "mean", "expression": {"dialects": [{"dialect": "ANSI_SQL", "expression": "(SUM(orders.cents)) / COUNT(DISTINCT id)"}]}},
    {"name": "high", "expression": {"dialects": [{"dialect": "ANSI_SQL", "expression": "percentile_disc(0.9) within group (order by cents)"}]}}]}]}$$,
  current_database()));
select transformer_render('format', $${% set orders = graph.semantic_models['semantic_model.format.orders'] -%}
{{ orders.fqn }} {{ orders.depends_on.nodes }} {{ orders.entities[0].type }} {{ orders.dimensions[0].type }} {{ orders.dimensions[0].expr }}
{%- for m in graph.metrics.values() %}
{{ m.name }} {{ m.type }} {{ (m.type_params.metric_aggregation_params or {}).agg }} {{ m.type_params.expr }} {{ m.depends_on.nodes }}
{%- endfor %}$$);

-- Folders beside the project, and a wrapper of one of dbt's macros that no build calls.
select pg_temp.load(
'dbt_project.yml', '{name: format, model-paths: [., ../../shared/models], macro-paths: [../macros]}',
'../macros/m.sql', $${% macro get_catalog(info, schemas) %}{{ return(adapter.dispatch('get_catalog')(info, schemas)) }}{% endmacro %}
{% macro get_replace_table_sql(r, sql) %}{{ adapter.dispatch('get_replace_table_sql')(r, sql) }}{% endmacro %}$$,
'../../shared/models/beside.sql', 'select 1 as x');
select pg_temp.build();
select transformer_render('format', $${{ get_catalog(none, ['format']).columns['table_name'].values() | unique | list }}$$);

-- on_error
select pg_temp.load(
'models/goes_on.sql', $${{ config(on_error='continue', materialized='table') }} select 1 / 0 as x$$,
'models/stops.sql', $${{ config(materialized='table') }} select 1 / 0 as x$$,
'models/after_goes_on.sql', $$select 1 as x -- {{ ref('goes_on') }}$$,
'models/after_stops.sql', $$select 1 as x -- {{ ref('stops') }}$$);
select pg_temp.build();

-- Nothing is built after a failure of on-run-start.
select pg_temp.load('models/unbuilt.sql', 'select 1 as x', 'dbt_project.yml',
$${name: format, on-run-start: "{{ exceptions.raise_compiler_error('no') if execute }}"}$$);
select pg_temp.build();

-- A macro equals itself, and only the keys that dbt leaves for later stay unrendered.
select pg_temp.load(
'macros/m.sql', '{% macro m() %}{% endmacro %}{% macro n() %}{% endmacro %}',
'models/facts.sql', $$select '{{ [format.m == format.m, format.m in [m], format.m == format.n] }}' as equal,
  '{{ model.config.meta.description }} {{ model.config.meta.tests }}' as meta, '{{ model.description }}' as said$$,
'models/facts.yml', $$models: [{name: facts, description: "{{ 3 }}",
  config: {meta: {description: "{{ 1 + 1 }}", tests: "{{ 4 }}", most: .inf}}}]$$);
select pg_temp.build();
table format.facts;
select transformer_artifact('format', 'manifest.json')::jsonb #> '{nodes,model.format.facts,meta,most}';

-- The graph has dates, keys and the semantic layer in the form of dbt's manifest.
select pg_temp.load('models/dated.sql', 'select 1 as id', 'models/dated.yml', $$
models: [{name: dated, deprecation_date: 2999-01-01, semantic_model: true, time_spine: {standard_granularity_column: id},
  columns: [{name: id, granularity: day, entity: primary, data_tests: [unique]}], metrics: [{name: ids, agg: count, filter: id > 0}]}]$$);
select transformer_render('format', $${% set model = graph.nodes['model.format.dated'] -%}
  {{ model.deprecation_date }} {{ model.primary_key }} {{ graph.metrics['metric.format.ids'].filter }}
  {{- graph.semantic_models['semantic_model.format.dated'].node_relation.alias }}$$);

-- A semantic model's elements inherit its meta, a metric knows its inputs, and a disabled test still tells the key.
select pg_temp.load('models/metricflow_time_spine.sql', $${{ config(meta={'of': metric('share').metric_name}) }}$$,
'models/sales.sql', 'select 1', 'models/sales.yml', $$
models: [{name: sales, columns: [{name: id, data_tests: [{unique: {config: {enabled: false}}}]}]}]
semantic_models:
  - {name: sales, model: ref('sales'), config: {meta: {team: a}}, primary_entity: sale, dimensions: [{name: at, type: time}],
     measures: [{name: net, agg: sum, agg_time_dimension: at, create_metric: true, non_additive_dimension: {name: at, window_choice: max}}]}
metrics: [{name: share, type: ratio, meta: {own: 1}, type_params: {numerator: net, denominator: net}}]$$);
select transformer_render('format', $${% set measure = graph.semantic_models['semantic_model.format.sales'].measures[0] -%}
  {{ measure.config }} {{ measure.non_additive_dimension.window_groupings }} {{ graph.nodes['model.format.sales'].primary_key }}
  {% set share = metric('share') %}{{ share }} {{ share.meta }} {{ share.config.meta }} {{ share.type_params.input_measures }}
  {{ share.type }} {{ share.type.value }} {{ share.type == metric('share').type }} {{ share.type == 'ratio' }}
  {{ share.base_metric_dependency() }} {{ share.derived_metric_dependency_depth() }}
  {{ graph.nodes['model.format.metricflow_time_spine'].meta }}$$);

-- Freshness beside a source's config and under it merge, and then the table's.
select pg_temp.load('models/s.yml', $$
sources: [{name: raw, freshness: {error_after: {count: 2, period: day}}, config: {freshness: {warn_after: {count: 1, period: day}}},
  tables: [{name: t, freshness: {filter: id > 0}, config: {freshness: {warn_after: {count: 5}}}}]}]$$);
select transformer_render('format', $${{ graph.sources['source.format.raw.t'].freshness }}$$);

-- An override turns off the freshness of a package's table.
select pg_temp.load('models/s.yml', 'sources: [{name: raw, overrides: kit, tables: [{name: t, freshness: null}]}]',
'dbt_packages/kit/dbt_project.yml', 'name: kit',
'dbt_packages/kit/models/s.yml', 'sources: [{name: raw, tables: [{name: t, freshness: {warn_after: {count: 1, period: day}}}]}]');
select transformer_render('format', $${{ graph.sources['source.kit.raw.t'].freshness }}$$);

-- An exposure's tags are sorted, a plain string loses its closing newline, and a node's macros are in the order of its calls.
select pg_temp.load('dbt_project.yml', '{name: format, exposures: {+tags: [z]}}', 'models/m.sql', $${{ dbt.date_trunc('day', dbt.current_timestamp()) }}$$,
'models/e.yml', $$exposures: [{name: e, type: ml, owner: {name: o}, tags: [a], label: "two\nlines\n"}]$$);
select transformer_render('format', $${% set e = graph.exposures['exposure.format.e'] %}{{ e.tags }} {{ [e.label] }} {{ graph.nodes['model.format.m'].depends_on.macros }}$$);

-- The manifest of an early dbt is a state too. Under the older flag, config is compared as it was rendered.
select pg_temp.load('dbt_project.yml', '{name: format, flags: {state_modified_compare_more_unrendered_values: false}}',
  'models/m.sql', $${{ config(materialized=var('kind', 'view')) }}$$);
select kind, (select count(*) from transformer_ls('format', 'state:modified', vars => jsonb_build_object('kind', kind), state => $$
  {"metadata": {"dbt_schema_version": "https://schemas.getdbt.com/dbt/manifest/v4.json"}, "nodes": {"model.format.m": {"resource_type": "model",
    "fqn": ["format", "m"], "raw_sql": "{{ config(materialized=var('kind', 'view')) }}", "unrendered_config": {"materialized": "view"}}}}$$))
from unnest(array['view', 'table']) kind;

-- Under the older flag "arguments" is itself an argument. A stray one of not_null fails only that test.
select pg_temp.load('dbt_project.yml', '{name: format, flags: {require_generic_test_arguments_property: false}}', 'models/m.sql', 'select 1 as id',
  'macros/t.sql', '{% test own(model, arguments) %}select where {{ arguments.n }} <> 1{% endtest %}',
  'models/m.yml', 'models: [{name: m, data_tests: [{own: {arguments: {n: 1}}}, {not_null: {column_name: id, stray: 1}}]}]');
select pg_temp.build();

-- The test of a disabled model stays in the graph, as a disabled one.
select pg_temp.load('models/off.sql', '{{ config(enabled=false) }}', 'tests/of_off.sql', $$select * from {{ ref('off') }}$$);
select transformer_render('format', $${{ graph.nodes | list }} {{ graph.nodes['test.format.of_off'].config.enabled }}$$);

-- A name that is too long fails its own node.
select pg_temp.load(
'models/fine.sql', 'select 1 as x',
'models/long_name.sql', $${{ config(alias='é' * 32) }} select 1 as x$$,
'models/long_schema.sql', $${{ config(schema='y' * 64) }} select 1 as x$$,
'tests/long_test.sql', $${{ config(alias='z' * 64, store_failures=true) }} select 1 as x where false$$);
select pg_temp.build();
select count(*) from pg_namespace where nspname like 'format\_yyy%';

-- A seed that replaces a package's has the package's properties.
select pg_temp.load(
'dbt_project.yml', '{name: format, seeds: {other: {+enabled: false}}}',
'seeds/codes.csv', E'code\n1\n',
'dbt_packages/other/dbt_project.yml', 'name: other',
'dbt_packages/other/seeds/codes.csv', E'code\n2\n',
'dbt_packages/other/seeds/codes.yml', 'seeds: [{name: codes, columns: [{name: code}]}]');
select transformer_render('format', $${{ graph.nodes['seed.format.codes'].columns | list }}$$);
select status from transformer_build('format', empty => true);
select count(*) from format.codes;
select status from transformer_build('format');
select count(*) from format.codes;

-- A seed may have a model's name, and ref() then means the seed. Any character may be its delimiter.
select pg_temp.load(
'dbt_project.yml', '{name: format, seeds: {+delimiter: §}}',
'seeds/twin.csv', E'a§b\n©§"x§y"\n',
'models/twin.sql', $${{ config(alias='twin_model') }} select 1 as a$$,
'models/reader.sql', $$select *, '{{ fromyaml('!!omap [b: 1, a: 2]') | map('last') | join }}' as pairs from {{ ref('twin') }}$$);
select pg_temp.build();
table format.reader;

-- A key may name a column twice, and a unit test needs "this" only if the model reads it.
select pg_temp.load(
'models/keyed.sql', $${{ config(materialized='incremental', unique_key=['id', 'id']) }}
  select {{ id() }} as id$$,
'macros/id.sql', '{% macro id() %}{{ 2 if is_incremental() else 1 }}{% endmacro %}',
'models/keyed.yml', $$unit_tests: [{name: later, model: keyed, overrides: {macros: {is_incremental: true}},
  given: [], expect: {rows: [{id: 2}]}}]$$);
select pg_temp.build();
select pg_temp.build();

savepoint s;
select pg_temp.load('models/a.sql', 'select 1', 'macros/name.sql',
$${% macro generate_schema_name(custom, node) %}{{ var('missing') }}_x{% endmacro %}$$);
rollback to s;
select pg_temp.load('models/a.sql', 'select 1', 'macros/name.sql', '{% macro generate_schema_name(c, n) %} {% endmacro %}',
'dbt_project.yml', '{name: format, flags: {require_valid_schema_from_generate_schema_name: true}}');
rollback to s;
select pg_temp.load('tests/fixtures/rows.csv', 'a', 'tests/fixtures/more/rows.sql', 'select 1');
rollback;
