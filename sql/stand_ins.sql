-- The stand-ins for dbt_utils and dbt_expectations give what those packages give.
\pset format unaligned
\pset tuples_only on
\set VERBOSITY terse
set client_min_messages = warning;

create schema standin;
create table standin.a (id integer, kind varchar(5), amount numeric(6, 2), day date);
insert into standin.a values (1, 'x', 10, '2020-01-01'), (2, 'x', 0, '2020-01-02'), (2, 'it''s', null, null),
    (3, ' ', -1, '2020-01-03'), (4, null, 5, '2020-01-04');
create table standin.b (id integer, kind varchar(9), "Extra" boolean);
insert into standin.b values (1, 'x', true), (9, 'very long', null);

select transformer_load_files('standin', jsonb_build_object(
'dbt_project.yml', $${name: standin, profile: standin}$$,
'packages.yml', $$
packages:
  - {package: dbt-labs/dbt_utils, version: 1.3.0}
  - {package: calogica/dbt_expectations, version: 0.10.4}
$$,
'macros/m.sql', $$
{% macro t(name) %}{{ return(api.Relation.create(target.database, 'standin', name)) }}{% endmacro %}
{% macro show(query) -%}
  {% set result = run_query(query) %}{{ result.column_names | join(' | ') }}
  {%- for row in result %}{{ '\n' ~ row | join(' | ') }}{% endfor %}
{%- endmacro %}
$$,
'models/sources.yml', $$
sources:
  - name: standin
    tables:
      - name: b
      - name: a
        tests:
          - dbt_utils.unique_combination_of_columns: {name: combination, combination_of_columns: [id]}
          - dbt_utils.unique_combination_of_columns: {name: combination_ok, combination_of_columns: [id, kind], quote_columns: true}
          - dbt_utils.expression_is_true: {name: expression, expression: amount > id}
          - dbt_utils.equal_rowcount: {name: rowcount, compare_model: "source('standin', 'b')"}
          - dbt_utils.equal_rowcount: {name: rowcount_grouped, compare_model: "source('standin', 'b')", group_by_columns: [kind]}
          - dbt_utils.equality: {name: equality, compare_model: "source('standin', 'b')", compare_columns: [id, kind]}
          - dbt_utils.equality: {name: equality_ok, compare_model: "source('standin', 'a')", exclude_columns: [day], precision: 1}
          - dbt_utils.equality: {name: equality_of_others, compare_model: "source('standin', 'b')"}
          - dbt_utils.recency: {name: recency, field: day, datepart: day, interval: 1, group_by_columns: [kind]}
          - dbt_utils.recency: {name: recency_ok, field: day, datepart: year, interval: 500, ignore_time_component: true}
          - dbt_expectations.expect_table_row_count_to_be_between: {name: e_rows_between, min_value: 2, group_by: [id]}
          - dbt_expectations.expect_table_row_count_to_equal: {name: e_rows_equal, value: 5, row_condition: id > 1}
          - dbt_expectations.expect_compound_columns_to_be_unique: {name: e_compound_ok, column_list: [id, kind], ignore_row_if: any_value_is_missing}
          - dbt_expectations.expect_column_pair_values_A_to_be_greater_than_B: {name: e_pair, column_A: amount, column_B: id}
          - dbt_expectations.expect_column_to_exist: {name: e_exists, column_name: nope}
        columns:
          - name: id
            tests:
              - dbt_utils.relationships_where: {name: related, to: "source('standin', 'b')", field: id, from_condition: id < 4}
              - dbt_utils.not_constant: {name: not_constant, group_by_columns: [kind]}
              - dbt_expectations.expect_column_values_to_be_unique: {name: e_unique}
              - dbt_expectations.expect_column_to_exist: {name: e_exists_ok, column_index: 1}
              - dbt_expectations.expect_column_to_exist: {name: e_exists_elsewhere, column_index: 2}
              - dbt_expectations.expect_column_values_to_be_of_type: {name: e_type, column_type: text}
              - dbt_expectations.expect_column_values_to_be_in_type_list: {name: e_type_ok, column_type_list: [text, integer]}
              - dbt_expectations.expect_column_values_to_not_be_in_set: {name: e_not_in_set, value_set: [2, 7], quote_values: false}
          - name: kind
            tests:
              - dbt_utils.not_empty_string: {name: not_empty}
              - dbt_utils.not_empty_string: {name: not_empty_ok, trim_whitespace: false}
              - dbt_utils.not_accepted_values: {name: not_accepted, values: [x, z]}
              - dbt_expectations.expect_column_values_to_be_in_set: {name: e_in_set, value_set: [x]}
              - dbt_expectations.expect_column_values_to_match_regex: {name: e_regex, regex: "^X", flags: i}
              - dbt_expectations.expect_column_value_lengths_to_be_between: {name: e_lengths, min_value: 2}
              - dbt_expectations.expect_column_value_lengths_to_equal: {name: e_length, value: 1}
          - name: amount
            tests:
              - dbt_utils.accepted_range: {name: range, min_value: 0, max_value: 10}
              - dbt_utils.accepted_range: {name: range_open, min_value: 0, max_value: 10, inclusive: false}
              - dbt_utils.expression_is_true: {name: expression_of_column, expression: "> 0"}
              - dbt_utils.at_least_one: {name: at_least_one, group_by_columns: [kind]}
              - dbt_utils.not_null_proportion: {name: proportion, at_least: 0.9}
              - dbt_utils.not_null_proportion: {name: proportion_ok, at_least: 0.8}
              - dbt_expectations.expect_column_values_to_be_between: {name: e_between, min_value: 0, max_value: 10}
              - dbt_expectations.expect_column_values_to_be_between: {name: e_between_strictly, max_value: 5, strictly: true, row_condition: id > 1}
              - dbt_expectations.expect_column_values_to_not_be_null: {name: e_not_null}
              - dbt_expectations.expect_column_values_to_be_null: {name: e_null}
              - dbt_expectations.expect_column_mean_to_be_between: {name: e_mean, min_value: 4}
              - dbt_expectations.expect_column_min_to_be_between: {name: e_min, min_value: 0}
              - dbt_expectations.expect_column_max_to_be_between: {name: e_max, max_value: 4, group_by: [id]}
$$));

select transformer_render('standin', $${{ dbt_utils.generate_surrogate_key(['id', 'kind']) }}$$);
select transformer_render('standin', $${{ show('select ' ~ dbt_utils.star(t('b'), 'r', except=['ID'], prefix='p_') ~ ' from standin.b r') }}$$);
select transformer_render('standin', $${{ show('select ' ~ dbt_utils.star(t('a'), rename={'ID': 'n'}, quote_identifiers=false) ~ ' from standin.a limit 0') }}$$);
select transformer_render('standin', $${{ show('select * from (' ~ dbt_utils.union_relations([t('a'), t('b')], exclude=['day'], source_column_name=none, where='id in (1, 9)') ~ ') u') }}$$);
select transformer_render('standin', $${{ show('select * from (' ~ dbt_utils.union_relations([t('b')], include=['id']) ~ ') u') | replace(target.database, 'db') }}$$);
select transformer_render('standin', $${{ dbt_utils.get_column_values(t('nope'), 'id', default=[0]) }} {{ dbt_utils.get_column_values(t('a'), 'id', max_records=1) }} {{ dbt_utils.get_column_values(t('a'), 'id', order_by='id desc', where='id > 2') }}$$);
select transformer_render('standin', $${{ show('select ' ~ dbt_utils.pivot('kind', ['x', "it's"], prefix='1 ') ~ ', ' ~ dbt_utils.pivot('kind', ["it's"], prefix='1 ', agg='max', quote_identifiers=false) ~ ' from standin.a') }}$$);
select transformer_render('standin', $${{ show('select id, ' ~ dbt_utils.safe_divide('id + 8', 'amount::int') ~ ' as q, ' ~ dbt_utils.safe_add(['id', 'amount']) ~ ' as s, ' ~ dbt_utils.safe_subtract(['id', 'amount']) ~ ' as d from standin.a where id < 3 ' ~ dbt_utils.group_by(4) ~ ' order by 1, 2, 3') }}$$);
select transformer_render('standin', $${{ show(dbt_utils.deduplicate(t('a'), 'id', 'kind desc')) }}$$);
select transformer_render('standin', $${{ show(dbt_utils.date_spine('day', "date '2024-02-28'", "date '2024-03-02'")) }}$$);
select transformer_render('standin', $${{ dbt_utils.get_single_value('select 7') }} {{ dbt_utils.get_single_value('select 7 where false', 0) }} {{ dbt_utils.get_query_results_as_dict('select id from standin.b') }}$$);
select transformer_render('standin', $${{ dbt_utils.get_relations_by_pattern('stand_n', '%', exclude='a') | map(attribute='name') | list }} {{ dbt_utils.get_relations_by_prefix('standin', 'A')[0].type }}$$);

select status from transformer_test('standin', raise_on_failure => false);
select name, status, failures from transformer_results('standin') order by name collate "C";

select transformer_render('standin', $${{ dbt_utils.unpivot(t('a')) }}$$);

select transformer_drop('standin');
drop schema standin cascade;
