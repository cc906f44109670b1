-- A load refuses what dbt refuses, also where it could have run here.
\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never

-- Takes paths and texts in turn, and adds them to a project with one model, "orders".
create function pg_temp.refusal(variadic files text[]) returns text language plpgsql as $f$
declare
    message text;
    hint text;
    context text;
begin
    perform transformer_load_files('refusals',
        '{"dbt_project.yml": "name: p", "models/orders.sql": "select 1"}' || jsonb_object(files));
    return 'loaded';
exception when others then
    get stacked diagnostics message = message_text, hint = pg_exception_hint,
        context = pg_exception_context;
    return concat_ws(E'\n  ', message, nullif(hint, ''), split_part(context, E'\n', 1));
end $f$;

select setting || E'\n  ' || pg_temp.refusal('dbt_project.yml', E'name: p\n' || setting)
from unnest(array[
    'version: one', 'version: 1.2.3-rc1', 'dbt-cloud: yes', 'archive: []', 'sources:', 'models:',
    'config-version: 1', 'vars: {pairs: !!omap [a: 1]}', 'vars: {b: !!binary aGk=}', 'vars: &a {b: *a}',
    'require-dbt-version: "<1.5.0"', 'query-comment: {apend: true}',
    'flags: {warn_error: true, warn_error_options: {error: all}}',
    'flags: {warn_error_options: {error: [NothingToDo], warn: [LogTestResult]}}',
    E'flags: {warn_error_options: {error: [Deprecations]}}\ntarget-path: out',
    E'flags: {warn_error: true}\nseeds: {+enabled: true}']) setting;
select pg_temp.refusal('dbt_project.yml', 'name: target');

select entry || E'\n  ' || pg_temp.refusal('models/s.yml', E'\n' || entry)
from unnest(array[
    'models:',
    'models: [{name: orders, description: }]',
    'models: [{name: orders, novelty: 1}]',
    'models: [{name: orders, columns: [{name: id, tags: one}]}]',
    'models: [{name: orders, columns: [{name: id, granularity: fortnight}]}]',
    'models: [{name: orders, meta: {a: 1}, config: {meta: {b: 2}}}]',
    'models: [{name: orders, docs: {node_color: blueish}}]',
    'models: [{name: orders, deprecation_date: soon}]',
    'models: [{name: orders, access: public, config: {materialized: ephemeral}}]',
    'models: [{name: orders, versions: [{v: 1, columns: [{include: [a], exclude: [b]}]}]}]',
    'models: [{name: orders, time_spine: {standard_granularity_column: day}}]',
    'models: [{name: orders, config: {freshness: {build_after: {count: 1}}}}]',
    'models: [{name: orders, config: {materialized: incremental, incremental_strategy: microbatch}}]',
    'models: [{name: orders, config: {meta: {kinds: !!set {a}}}}]',
    'models: [{name: orders, config: {post-hook: "select {{ target.threads }}"}}]',
    'models: [{name: orders, config: {post-hook: [{sql: "select {{ dbt.current_timestamp() }}"}]}}]',
    'models: [{name: orders, versions: [{v: 1, config: {pre_hook: "lock {{ this.name }}"}}]}]',
    'sources: [{name: raw, shema: landing}]',
    'sources: [{name: raw, tables: [{name: t, loaded_at_field: ""}]}]',
    'sources: [{name: raw, tables: [{name: t, external: {partitions: [{name: day}]}}]}]',
    'exposures: [{name: e, type: ml, owner: {}}]',
    'groups: [{name: g, owner: {name: o}}, {name: g, owner: {name: o}}]',
    'macros: [{name: absent}]']) entry;

-- MetricFlow's rules. Each case replaces some text of a semantic layer that is valid.
select new || E'\n  ' || pg_temp.refusal('models/s.yml', replace($$
models: [{name: orders, time_spine: {standard_granularity_column: at}, columns: [{name: at, granularity: day}]}]
semantic_models:
  - name: sales
    model: ref('orders')
    defaults: {agg_time_dimension: at}
    entities: [{name: sale, type: primary}]
    dimensions: [{name: at, type: time}, {name: region, type: categorical}]
    measures: [{name: cents, agg: sum}, {name: visits, agg: count, expr: id}]
metrics:
  - {name: revenue, type: simple, type_params: {measure: cents}}
  - {name: weekly, type: cumulative, type_params: {measure: cents, cumulative_type_params: {window: 7 days}}}
  - {name: growth, type: derived, type_params: {expr: was, metrics: [{name: revenue, alias: was}]}}
  - {name: repeats, type: conversion, type_params: {conversion_type_params: {entity: sale, base_measure: visits, conversion_measure: visits}}}
saved_queries: [{name: regions, query_params: {metrics: [revenue], group_by: ["Dimension('sale__region')"]}}]$$, old, new))
from (values ('7 days', '1 Week'), ('granularity: day', 'granularity: month'), ('7 days', 'seven days'), ('7 days', '7 moons'),
    ('7 days', '7 days, grain_to_date: month'), ('cumulative_type_params: {window: 7 days}', 'window: 7 days'),
    ('name: region,', 'name: Region,'), ('name: region,', 'name: month,'), ('name: region,', 'name: cents,'),
    ('type: primary', 'type: foreign'), ('type: primary', 'type: primary}, {name: shop, type: natural'),
    ('dimension: at', 'dimension: region'), ('count, expr: id', 'count'), ('agg: sum', 'agg: percentile'),
    ('agg: sum', 'agg: sum, non_additive_dimension: {name: at, window_choice: sum}'),
    ('name: weekly', 'name: weekly, label: revenue'), ('simple', 'ratio'), ('alias: was', 'alias: revenue'),
    ('base_measure: visits', 'base_measure: cents'), ('entity: sale', 'entity: shop'),
    ('sale__region', 'sale__country')) as cases (old, new);

select pg_temp.refusal('models/my orders.sql', 'select 1');
select pg_temp.refusal('seeds/orders.csv', 'a', 'models/s.yml', 'models: [{name: orders, versions: [{v: 1}]}]');
select pg_temp.refusal('seeds/s.csv', 'a', 'dbt_project.yml',
    $${name: p, seeds: {+post-hook: "select from {{ ref('orders') }}"}}$$);

-- White space that looks right is named.
select pg_temp.refusal('models/s.yml', E'models:\n\t- name: orders');
select pg_temp.refusal('models/s.yml', E'models:\n  - name:\u00a0orders');

-- warn_error is for dbt's warnings, and leaves ours as they are.
select pg_temp.refusal('dbt_project.yml', '{name: p, flags: {warn_error: true}}',
    'models/a.sql', '{{ config(uniqe_key="id") }}');
select pg_temp.refusal('dbt_project.yml', '{name: p, flags: {warn_error: true}}',
    'models/s.yml', 'models: [{name: absent}]');
select pg_temp.refusal('models/s.yml', 'models: [{name: absent}]',
    'dbt_project.yml', '{name: p, flags: {warn_error_options: {error: all, silence: [NoNodeForYamlKey]}}}');

-- A project can ask to see every such warning before the load fails.
select pg_temp.refusal('models/s.yml', 'models: [{name: absent}, {name: gone}]',
    'dbt_project.yml', '{name: p, flags: {warn_error: true, enable_grouped_warn_error_parser_logs: true}}');

-- A ref without a version is told of one beyond the latest.
select pg_temp.refusal('models/orders_v10.sql', 'select 1',
    'models/s.yml', 'models: [{name: orders, latest_version: 9, versions: [{v: 9}, {v: 10}]}]',
    'models/follows.sql', $${{ ref('orders') }}$$, 'models/pinned.sql', $${{ ref('orders', v=9) }}$$);

-- What dbt refuses only when it runs the node. A call passes over a macro in the model's own file.
select pg_temp.refusal('macros/shared.sql', '{% macro shared() %}2{% endmacro %}',
    'models/both.sql', '{% macro shared() %}1{% endmacro %}select {{ shared() }} as n',
    'models/own.sql', '{% macro own() %}1{% endmacro %}select {{ own() }} as n',
    'models/quoting.sql', $$select '{{ doc("note") }}' as n$$, 'models/d.md', '{% docs note %}a{% enddocs %}');
select transformer_compile('refusals', 'both');
select transformer_compile('refusals', 'own');
select transformer_compile('refusals', 'quoting');
select pg_temp.refusal('dbt_project.yml',
    $${name: p, on-run-start: "{% if execute %}select '{{ ref('orders') }}'{% endif %}"}$$);
set client_min_messages = error;
select errored from transformer_run('refusals', raise_on_failure => false);
select message from transformer_results('refusals') where status = 'error';
reset client_min_messages;
select pg_temp.refusal('models/s.yml', 'models: []');

-- A current version that is older than a check still runs.
update transformer_catalog.file set content = 'models: [{name: orders, description: }]'
where path = 'models/s.yml' and removed_in is null
  and project_id = (select project_id from transformer_catalog.project where name = 'refusals');
set client_min_messages = error;
select status, warned from transformer_run('refusals');
select transformer_drop('refusals');
drop schema refusals cascade;
