set client_min_messages = warning;
\pset format unaligned
\pset tuples_only on

create schema unit_raw;
create table unit_raw.orders (id int, "Code" varchar(3), amount numeric(6, 2), day date, extra jsonb, marks int[]);

select transformer_load_files('unit_tests', jsonb_build_object(
'dbt_project.yml', $$
name: unit_tests
vars: {rate: 2}
$$,
'macros/greet.sql', $${% macro greet() %}hello{% endmacro %}{% macro shout() %}{{ greet() }}!{% endmacro %}$$,
'seeds/rates.csv', $$id,rate
1,3
$$,
'tests/fixtures/two_orders.csv', $$id,amount
1,1.5
2,
$$,
'models/orders.sql', $$select * from {{ source('raw', 'orders') }}$$,
'models/doubled.sql', $${{ config(materialized='ephemeral') }}
select id, amount * {{ var('rate') }} as amount from {{ ref('orders') }}$$,
'models/total.sql', $$with d as (select * from {{ ref('doubled') }}) select sum(amount) as total from d$$,
'models/rated.sql', $$select rate from {{ ref('rates') }}$$,
'models/words.sql', $$select '{{ shout() }}' as a, '{{ env_var("UNIT_WHO", "nobody") }}' as b,
'{{ invocation_id }}' as c, '{{ dbt.type_int() }}' as d$$,
'models/events.sql', $${{ config(materialized='incremental') }}
select id from {{ ref('orders') }}
{% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}$$,
'models/all.yml', $$
sources: [{name: raw, schema: unit_raw, tables: [{name: orders}]}]
unit_tests:
  - name: casts_and_nulls
    model: orders
    given:
      - input: source('raw', 'orders')
        rows:
          - {id: 1, code: "it's long", amount: 1.5, day: 2024-02-29, extra: '{"a": 1}'}
          - {id: 2}
    expect:
      rows:
        - {id: 2, code: null, amount: null, day: null, extra: null}
        - {id: 1, code: "it's long", amount: "1.50", day: "2024-02-29", extra: '{"a":1}'}
  - name: structured_values
    model: orders
    given: [{input: "source('raw', 'orders')", rows: [{extra: {a: [1]}, marks: [1, null]}]}]
    expect: {rows: [{extra: '{"a": [1]}', marks: "{1,NULL}"}]}
  - name: differs
    model: orders
    given: [{input: "source('raw', 'orders')", rows: [{id: 1, code: a}, {id: 1, code: a}, {id: 2}]}]
    expect: {rows: [{id: 1, code: a}, {id: 2, code: "NULL"}]}
  - name: no_rows
    model: orders
    given: [{input: "source('raw', 'orders')", rows: []}]
    expect: {rows: []}
  - name: no_rows_expected
    model: rated
    given: [{input: "ref('rates')", rows: [{rate: 1}]}]
    expect: {rows: []}
  - name: csv
    model: orders
    given: [{input: "source('raw', 'orders')", format: csv, fixture: two_orders}]
    expect: {format: csv, rows: "amount,id\n,2\n1.50,1\n"}
  - name: ephemeral_as_sql
    model: total
    given: [{input: "ref('doubled')", format: sql, rows: "select 4 as amount union all select 5"}]
    expect: {format: sql, rows: "select 9 as total; -- the sum"}
  - name: ephemeral_as_rows
    model: total
    given: [{input: "ref('doubled')", rows: [{amount: 4}]}]
    expect: {rows: [{total: 4}]}
  - name: through_ephemeral
    model: total
    overrides: {vars: {rate: 10}}
    given: [{input: "ref('orders')", rows: [{amount: 4}]}]
    expect: {rows: [{total: 40}]}
  - name: seed_rows
    model: rated
    given: [{input: "ref('rates')"}]
    expect: {rows: [{rate: 3}]}
  - name: overridden
    model: words
    overrides:
      macros: {greet: bye, invocation_id: fixed, type_int: tiny}
      env_vars: {UNIT_WHO: somebody}
    given: []
    expect: {rows: [{a: bye!, b: somebody, c: fixed, d: tiny}]}
  - name: overrides_do_not_last
    model: words
    given: []
    expect: {rows: [{a: hello!, b: nobody, d: integer}]}
  - name: first_load
    model: events
    overrides: {macros: {is_incremental: false}}
    given: [{input: "ref('orders')", rows: [{id: 1}, {id: 2}]}]
    expect: {rows: [{id: 1}, {id: 2}]}
  - name: increment
    model: events
    overrides: {macros: {is_incremental: true}}
    given: [{input: "ref('orders')", rows: [{id: 1}, {id: 2}]}, {input: this, rows: [{id: 1}]}]
    expect: {rows: [{id: 2}]}
  - name: unknown_column
    model: rated
    given: [{input: "ref('rates')", rows: [{rat: 1}]}]
    expect: {rows: []}
  - name: input_left_out
    model: rated
    given: []
    expect: {rows: []}
$$));

-- The incremental model has no table yet.
select status from transformer_seed('unit_tests');
select status from transformer_run('unit_tests', exclude => 'events');
select status from transformer_test('unit_tests', threads => 1, raise_on_failure => false);
select name, status, failures, split_part(message, E'\nCONTEXT', 1)
from transformer_results('unit_tests') order by name collate "C";

-- In a build, a unit test comes before its model.
select status from transformer_build('unit_tests', selection => 'rated', raise_on_failure => false);
select status from transformer_results('unit_tests') where name = 'rated';

-- Replaced fixture macros make the rows: these add ten to a given id, and double an expected one.
select count(*) from transformer_load_files('unit_macros', jsonb_build_object(
  'dbt_project.yml', 'name: unit_macros',
  'models/given.sql', 'select 0 as id, null::text as note',
  'models/tested.sql', $$select * from {{ ref('given') }}$$,
  'macros/m.sql', $$
{% macro get_fixture_sql(rows, types) %}
  select id + 10 as id, '{{ this.name }}' || note as note from ({{ dbt.get_fixture_sql(rows, types) }}) f
{% endmacro %}
{% macro format_row(row, types) %}
  {% do row.update(id=row.id * 2) if model.resource_type == 'unit_test' %}
  {% do return(dbt.format_row(row, types)) %}
{% endmacro %}$$,
  'models/tests.yml', $$
unit_tests:
  - name: rows_agree
    model: tested
    given: [{input: "ref('given')", rows: [{id: 2, note: "'s"}, {id: 4}]}]
    expect: {rows: [{id: 6, note: "given's"}, {id: 7, note: null}]}
  - name: rows_differ
    model: tested
    given: [{input: "ref('given')", rows: [{id: 2}]}]
    expect: {rows: [{id: 2}]}
  - name: rows_none
    model: tested
    given: [{input: "ref('given')", rows: []}]
    expect: {rows: []}
$$));
select status from transformer_run('unit_macros');
select status from transformer_test('unit_macros', threads => 1, raise_on_failure => false);
select name, status, message from transformer_results('unit_macros') order by name collate "C";

-- A replaced get_unit_test_sql decides what is compared, as does a replaced materialization.
create function pg_temp.unit_results(macros text) returns table (name text, status text, message text) language sql as $body$
select transformer_load_files('unit_macros', jsonb_build_object(
  'dbt_project.yml', 'name: unit_macros',
  'models/tested.sql', $$select 1.4 as "Price", 'a' as note$$,
  'macros/m.sql', macros,
  'models/tests.yml', $$
unit_tests:
  - {name: near, model: tested, given: [], expect: {rows: [{price: 1.2}]}}
  - {name: far, model: tested, given: [], expect: {format: sql, rows: "select 2 as \"Price\", 'a' as note"}}
$$));
select transformer_test('unit_macros', threads => 1, raise_on_failure => false);
select name, status, message from transformer_results('unit_macros') order by name collate "C";
$body$;
select * from pg_temp.unit_results($${% macro postgres__get_unit_test_sql(main, expected, names) %}
  select actual_or_expected, round({{ names[0] }}) from ({{ dbt.default__get_unit_test_sql(main, expected, names) }}) sides
{% endmacro %}$$);
select * from pg_temp.unit_results($${% materialization unit, default %}
  {% do return(dbt.materialization_unit_default()) if config.get('expected_rows') %}
{% endmaterialization %}$$);
select transformer_drop('unit_macros');
drop schema unit_macros cascade;

select transformer_drop('unit_tests');
drop schema unit_tests, unit_raw cascade;
