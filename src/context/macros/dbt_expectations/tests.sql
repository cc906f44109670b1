{# Stand-ins for the generic tests of dbt_expectations. #}

{# The rows for which a condition is false. Where it is null they pass. #}
{% macro _failing_rows(model, condition, row_condition) %}
select *
from {{ model }}
where not ({{ condition }})
{%- if row_condition %}
  and ({{ row_condition }})
{%- endif %}
{% endmacro %}

{# The same for groups, or for the whole relation. #}
{% macro _failing_groups(model, aggregate, condition, group_by, row_condition) %}
select {% for column in group_by or [] %}{{ column }} as col_{{ loop.index }}, {% endfor %}{{ aggregate }} as observed
from {{ model }}
{{ 'where ' ~ row_condition if row_condition }}
{{ 'group by ' ~ group_by | join(', ') if group_by }}
having not ({{ condition }})
{% endmacro %}

{% macro _between(expression, min_value, max_value, strictly) -%}
    {%- for operator, bound in [('>', min_value), ('<', max_value)] if bound is not none -%}
        {{ expression }} {{ operator }}{{ '=' if not strictly }} {{ bound }}{{ ' and ' if not loop.last }}
    {%- else -%}
        {%- do exceptions.raise_compiler_error('the test needs min_value, max_value or both') -%}
    {%- endfor -%}
{%- endmacro %}

{% macro _aggregate_between(model, aggregate, min_value, max_value, group_by, row_condition, strictly) -%}
    {{ dbt_expectations._failing_groups(model, aggregate, dbt_expectations._between(aggregate, min_value, max_value, strictly),
                                        group_by, row_condition) }}
{%- endmacro %}

{% macro _in_set(column_name, value_set, quote_values) -%}
    coalesce({{ column_name }} in (
        {%- for value in value_set -%}
            {{ dbt.cast("'" ~ value ~ "'", dbt.type_string()) | trim if quote_values else value }}{{ ', ' if not loop.last }}
        {%- endfor -%}
    ), false)
{%- endmacro %}

{# A test whose verdict is known without reading rows: one row if it has a complaint. #}
{% macro _verdict(complaint) -%}
    select {{ dbt._quote_literal(complaint or '') }} as problem where {{ 'true' if complaint else 'false' }}
{%- endmacro %}

{% test expect_column_values_to_be_between(model, column_name, min_value=none, max_value=none, row_condition=none, strictly=false) -%}
    {{ dbt_expectations._failing_rows(model, dbt_expectations._between(column_name, min_value, max_value, strictly), row_condition) }}
{%- endtest %}

{% test expect_column_values_to_not_be_null(model, column_name, row_condition=none) -%}
    {{ dbt_expectations._failing_rows(model, column_name ~ ' is not null', row_condition) }}
{%- endtest %}

{% test expect_column_values_to_be_null(model, column_name, row_condition=none) -%}
    {{ dbt_expectations._failing_rows(model, column_name ~ ' is null', row_condition) }}
{%- endtest %}

{% test expect_column_values_to_be_in_set(model, column_name, value_set, quote_values=true, row_condition=none) -%}
    {{ dbt_expectations._failing_rows(model, dbt_expectations._in_set(column_name, value_set, quote_values), row_condition) }}
{%- endtest %}

{% test expect_column_values_to_not_be_in_set(model, column_name, value_set, quote_values=true, row_condition=none) -%}
    {{ dbt_expectations._failing_rows(model, 'not ' ~ dbt_expectations._in_set(column_name, value_set, quote_values), row_condition) }}
{%- endtest %}

{% test expect_column_values_to_match_regex(model, column_name, regex, row_condition=none, is_raw=false, flags='') -%}
    {{ dbt_expectations._failing_rows(model, 'regexp_match(' ~ column_name ~ ", '" ~ regex ~ "', '" ~ flags | replace('g', '')
                                             ~ "') is not null", row_condition) }}
{%- endtest %}

{% test expect_column_value_lengths_to_be_between(model, column_name, min_value=none, max_value=none, row_condition=none, strictly=false) -%}
    {{ dbt_expectations.test_expect_column_values_to_be_between(model, dbt.length(column_name), min_value, max_value, row_condition, strictly) }}
{%- endtest %}

{% test expect_column_value_lengths_to_equal(model, column_name, value, row_condition=none) -%}
    {{ dbt_expectations._failing_rows(model, dbt.length(column_name) ~ '= ' ~ value, row_condition) }}
{%- endtest %}

{% test expect_column_pair_values_A_to_be_greater_than_B(model, column_A, column_B, or_equal=false, row_condition=none) -%}
    {{ dbt_expectations._failing_rows(model, column_A ~ (' >= ' if or_equal else ' > ') ~ column_B, row_condition) }}
{%- endtest %}

{% test expect_compound_columns_to_be_unique(model, column_list, quote_columns=false, ignore_row_if='all_values_are_missing', row_condition=none) %}
{%- set joiners = {'all_values_are_missing': ' or ', 'any_value_is_missing': ' and '} %}
{%- if not column_list or ignore_row_if not in joiners %}
    {%- do exceptions.raise_compiler_error('the test needs a column_list, and ignore_row_if must be one of ' ~ joiners | list) %}
{%- endif %}
{%- set columns = dbt.get_quoted_csv(column_list) if quote_columns else column_list | join(', ') %}
select {{ columns }}, count(*) as n_records
from {{ model }}
where {{ row_condition ~ ' and ' if row_condition }}(
    {%- for column in column_list -%}
        {{ adapter.quote(column) if quote_columns else column }} is not null{{ joiners[ignore_row_if] if not loop.last }}
    {%- endfor -%}
)
group by {{ columns }}
having count(*) > 1
{% endtest %}

{% test expect_column_values_to_be_unique(model, column_name, row_condition=none) -%}
    {{ dbt_expectations.test_expect_compound_columns_to_be_unique(model, [column_name], row_condition=row_condition) }}
{%- endtest %}

{% test expect_table_row_count_to_be_between(model, min_value=none, max_value=none, group_by=none, row_condition=none, strictly=false) -%}
    {{ dbt_expectations._aggregate_between(model, 'count(*)', min_value, max_value, group_by, row_condition, strictly) }}
{%- endtest %}

{% test expect_table_row_count_to_equal(model, value, group_by=none, row_condition=none) -%}
    {{ dbt_expectations._failing_groups(model, 'count(*)', 'count(*) = ' ~ value, group_by, row_condition) }}
{%- endtest %}

{% test expect_column_mean_to_be_between(model, column_name, min_value=none, max_value=none, group_by=none, row_condition=none, strictly=false) -%}
    {{ dbt_expectations._aggregate_between(model, 'avg(' ~ column_name ~ ')', min_value, max_value, group_by, row_condition, strictly) }}
{%- endtest %}

{% test expect_column_min_to_be_between(model, column_name, min_value=none, max_value=none, group_by=none, row_condition=none, strictly=false) -%}
    {{ dbt_expectations._aggregate_between(model, 'min(' ~ column_name ~ ')', min_value, max_value, group_by, row_condition, strictly) }}
{%- endtest %}

{% test expect_column_max_to_be_between(model, column_name, min_value=none, max_value=none, group_by=none, row_condition=none, strictly=false) -%}
    {{ dbt_expectations._aggregate_between(model, 'max(' ~ column_name ~ ')', min_value, max_value, group_by, row_condition, strictly) }}
{%- endtest %}

{% test expect_column_values_to_be_in_type_list(model, column_name, column_type_list) -%}
    {%- for column in adapter.get_columns_in_relation(model)
            if column.name | upper == column_name | upper and column.dtype | upper not in column_type_list | map('upper') -%}
        {%- do return(dbt_expectations._verdict(column.name ~ ' is of type ' ~ column.dtype)) -%}
    {%- endfor -%}
    {{ dbt_expectations._verdict(none) }}
{%- endtest %}

{% test expect_column_values_to_be_of_type(model, column_name, column_type) -%}
    {{ dbt_expectations.test_expect_column_values_to_be_in_type_list(model, column_name, [column_type]) }}
{%- endtest %}

{% test expect_column_to_exist(model, column_name, column_index=none, transform='upper') -%}
    {%- set names = adapter.get_columns_in_relation(model) | map(attribute='name') | map(transform) | list -%}
    {%- set name = [column_name] | map(transform) | first -%}
    {{ dbt_expectations._verdict(
        column_name ~ ' does not exist' if name not in names
        else column_name ~ ' is not column ' ~ column_index if column_index and names.index(name) + 1 != [column_index, 1] | max
        else none) }}
{%- endtest %}
