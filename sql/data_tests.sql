set client_min_messages = warning;

create schema data_tests_raw;
create table data_tests_raw.items (id int, qty int, state text);
insert into data_tests_raw.items
values (1, 10, 'new'), (2, null, 'new'), (2, null, 'odd'), (2, 5, 'odd'), (3, null, null);

create view pg_temp.verdicts as
select name, status, failures, split_part(message, E'\n', 1) as message
from transformer_results('data_tests') order by name collate "C";

select transformer_load_files('data_tests', jsonb_build_object(
'dbt_project.yml', $$name: data_tests$$,
'models/items.sql', $$select * from data_tests_raw.items$$,
'models/items.yml', $$
models:
  - name: items
    columns:
      - name: id
        data_tests:
          - unique: {name: repeated}
          - not_null: {name: passes}
      - name: state
        data_tests:
          - accepted_values: {name: unknown_state, arguments: {values: [new]}}
      - name: qty
        data_tests:
          - not_null: {name: missing}
          - not_null: {name: severity_warn, config: {severity: warn, error_if: "> 0"}}
          - not_null: {name: between_thresholds, config: {warn_if: "> 1", error_if: "> 3"}}
          - not_null: {name: under_thresholds, config: {warn_if: "> 3", error_if: "> 3"}}
          - not_null: {name: filtered, config: {where: "id = 3"}}
          - not_null: {name: limited, config: {limit: 2}}
          - not_null: {name: stored, config: {store_failures: true, limit: 2}}
          - not_null: {name: stored_view, config: {store_failures_as: view}}
          - not_null: {name: stored_oddly, config: {store_failures_as: heap}}
$$,
'tests/summed.sql', $${{ config(fail_calc='sum(qty)') }} select * from {{ ref('items') }}$$,
'tests/summed_nothing.sql', $${{ config(fail_calc='sum(qty)') }} select * from {{ ref('items') }} where false$$,
'tests/not_aggregated.sql', $${{ config(fail_calc='id') }} select * from {{ ref('items') }}$$,
'tests/broken.sql', $$select nope from {{ ref('items') }}$$,
'tests/terminated.sql', $$select 1 where false; -- nothing$$,
'tests/same_names.sql', $${{ config(store_failures=true) }}
select 1 as a, 'x' as a, 1.50, array[1, 2], '{"k": null}'::jsonb as sample, 'NaN'::float8 as "é ""q"""$$,
'tests/many.sql', $$select generate_series(1, 5000) as n$$,
'tests/large.sql', $$select repeat('x', 3000000) from generate_series(1, 4)$$,
'tests/unreadable.sql', $$select 1 / (n - 1) from generate_series(1, 2) n$$,
'tests/header.sql', $${{ config(sql_header="set work_mem = '1234kB';") }}
select 1 where current_setting('work_mem') <> '1234kB'$$,
'tests/header_undone.sql', $$select 1 where current_setting('work_mem') = '1234kB'$$));

select status from transformer_run('data_tests');
select status, passed, warned, errored
from transformer_test('data_tests', threads => 1, raise_on_failure => false);
table pg_temp.verdicts;

select * from transformer_failures('data_tests', 'repeated');
select * from transformer_failures('data_tests', 'filtered');
select * from transformer_failures('data_tests', 'same_names');
select count(*) from transformer_failures('data_tests', 'many');
select count(*) from transformer_failures('data_tests', 'large');
select count(*) from transformer_failures('data_tests', 'passes');

create view pg_temp.audit as
select relname, relkind from pg_class
where relnamespace = to_regnamespace('data_tests_dbt_test__audit') order by 1;
table pg_temp.audit;
table data_tests_dbt_test__audit.stored;
table data_tests_dbt_test__audit.stored_view;
drop schema data_tests, data_tests_dbt_test__audit cascade;

-- In a gate the failing rows outlive the version that had them, large values included.
delete from data_tests_raw.items where id > 1;
select transformer_load_files('data_tests', jsonb_build_object(
'dbt_project.yml', 'name: data_tests',
'models/items.sql', $m${{ config(materialized='table') }} select * from data_tests_raw.items$m$,
'models/items.yml', $m$
models:
  - name: items
    columns:
      - name: qty
        data_tests:
          - not_null: {name: missing}
          - not_null: {name: stored, config: {store_failures: true}}
          - not_null: {name: stored_view, config: {store_failures_as: view, severity: warn}}
$m$));
select status from transformer_build('data_tests');
table pg_temp.audit;

insert into data_tests_raw.items select i, null, 'new' from generate_series(2, 3001) i;
insert into data_tests_raw.items
select 0, null, string_agg(md5(i::text), '') from generate_series(1, 1000) i;
set work_mem = '64kB';
select status from transformer_build('data_tests', raise_on_failure => false);
reset work_mem;
select name, status, failures from pg_temp.verdicts;
table data_tests.items;
table pg_temp.audit;
select count(*), max(length(state || '')) from data_tests_dbt_test__audit.stored;
select count(*) from data_tests_dbt_test__audit.stored_view;
select count(*) from transformer_failures('data_tests', 'missing');

-- The same in the caller's transaction, and back to good data.
begin;
delete from data_tests_raw.items where id > 2;
select status from transformer_build('data_tests', raise_on_failure => false);
select id from data_tests_dbt_test__audit.stored order by 1;
delete from data_tests_raw.items where qty is null;
select status from transformer_build('data_tests');
select count(*) from data_tests_dbt_test__audit.stored;
table pg_temp.audit;
commit;

-- A project's own get_test_sql, and its own materialization.
select transformer_load_files('data_tests', jsonb_build_object(
'dbt_project.yml', 'name: data_tests',
'tests/t.sql', 'select 1',
'macros/m.sql', $m${% macro postgres__get_test_sql(main_sql, fail_calc, warn_if, error_if, limit) %}
select 7 * count(*) as failures, 'true' as should_warn, 'false' as should_error from ({{ main_sql }}) t
{% endmacro %}$m$));
select status from transformer_test('data_tests');
table pg_temp.verdicts;

select transformer_load_files('data_tests', jsonb_build_object(
'dbt_project.yml', 'name: data_tests',
'tests/t.sql', 'select 1',
'macros/m.sql', $m${% materialization test, default %}
{% do run_query('create table data_tests.log as ' ~ sql) %}
{{ return(dbt.materialization_test_default()) }}
{% endmaterialization %}$m$));
select status from transformer_test('data_tests', raise_on_failure => false);
table pg_temp.verdicts;
select count(*) from data_tests.log;

drop view pg_temp.verdicts;
select transformer_drop('data_tests');
drop schema data_tests, data_tests_raw, data_tests_dbt_test__audit cascade;
