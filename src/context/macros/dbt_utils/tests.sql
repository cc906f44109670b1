{# Stand-ins for the generic tests of dbt_utils. #}

{% macro _leading(columns) %}{% for column in columns %}{{ column }}, {% endfor %}{% endmacro %}

{% macro _grouping(columns) %}{{ 'group by ' ~ columns | join(', ') if columns }}{% endmacro %}

{% macro default__test_unique_combination_of_columns(model, combination_of_columns, quote_columns=false) %}
{%- set columns = dbt.get_quoted_csv(combination_of_columns) if quote_columns else combination_of_columns | join(', ') %}
select {{ columns }}
from {{ model }}
group by {{ columns }}
having count(*) > 1
{% endmacro %}

{% macro default__test_expression_is_true(model, expression, column_name=none) %}
select *
from {{ model }}
where not ({{ column_name ~ ' ' if column_name is not none }}{{ expression }})
{% endmacro %}

{% macro default__test_accepted_range(model, column_name, min_value=none, max_value=none, inclusive=true) %}
select *
from {{ model }}
where false
{%- for operator, bound in [('>', min_value), ('<', max_value)] if bound is not none %}
   or not {{ column_name }} {{ operator }}{{ '=' if inclusive }} {{ bound }}
{%- endfor %}
{% endmacro %}

{% macro default__test_not_empty_string(model, column_name, trim_whitespace=true) %}
select {{ column_name }}
from {{ model }}
where {{ 'trim(' ~ column_name ~ ')' if trim_whitespace else column_name }} = ''
{% endmacro %}

{% macro default__test_not_accepted_values(model, column_name, values, quote=true) %}
select distinct {{ column_name }} as value_field
from {{ model }}
where ({{ column_name }}) in (
    {%- for value in values %}{{ "'" ~ value ~ "'" if quote else value }}{{ ', ' if not loop.last }}{% endfor -%}
)
{% endmacro %}

{% macro default__test_relationships_where(model, column_name, to, field, from_condition='1=1', to_condition='1=1') %}
select id
from (
    select {{ column_name }} as id from {{ model }} where {{ column_name }} is not null and {{ from_condition }}
) as child
where not exists (
    select 1
    from (select {{ field }} as id from {{ to }} where {{ to_condition }}) as parent
    where parent.id = child.id
)
{% endmacro %}

{# As in the package, a side or a group without rows is not compared. #}
{% macro default__test_equal_rowcount(model, compare_model, group_by_columns=[]) %}
{{- config(fail_calc='sum(coalesce(diff_count, 0))') }}
select {{ dbt_utils._leading(group_by_columns) }}count_a, count_b, abs(count_a - count_b) as diff_count
from
{%- for side, relation in [('a', model), ('b', compare_model)] %}
    {{ 'full join ' if loop.last }}(
        select {{ dbt_utils._leading(group_by_columns) }}nullif(count(*), 0) as count_{{ side }}
        from {{ relation }}
        {{ dbt_utils._grouping(group_by_columns) }}
    ) as {{ side }}
{%- endfor %}
{{ 'using (' ~ group_by_columns | join(', ') ~ ')' if group_by_columns else 'on true' }}
{% endmacro %}

{# The groups whose aggregate meets a condition, in which {} stands for the aggregate. #}
{% macro _failing_groups(model, groups, aggregate, name, condition) %}
select {{ dbt_utils._leading(groups) }}{{ aggregate }} as {{ name }}
from {{ model }}
{{ dbt_utils._grouping(groups) }}
having {{ condition | replace('{}', aggregate) }}
{% endmacro %}

{% macro default__test_at_least_one(model, column_name, group_by_columns=[]) -%}
    {{ dbt_utils._failing_groups(model, group_by_columns, 'count(' ~ column_name ~ ')', 'filler_column', '{} = 0') }}
{%- endmacro %}

{% macro default__test_not_constant(model, column_name, group_by_columns=[]) -%}
    {{ dbt_utils._failing_groups(model, group_by_columns, 'count(distinct ' ~ column_name ~ ')', 'filler_column', '{} = 1') }}
{%- endmacro %}

{% macro default__test_not_null_proportion(model, column_name, at_least, at_most=1, group_by_columns=[]) -%}
    {%- set share = 'count(' ~ column_name ~ ') / cast(nullif(count(*), 0) as ' ~ dbt.type_numeric() ~ ')' -%}
    {{ dbt_utils._failing_groups(model, group_by_columns, share, 'not_null_proportion',
                                 '{} not between ' ~ at_least ~ ' and ' ~ at_most) }}
{%- endmacro %}

{% macro default__test_recency(model, field, datepart, interval, ignore_time_component=false, group_by_columns=[]) -%}
    {%- set latest = 'max(' ~ field ~ ')' -%}
    {%- set threshold = dbt.cast(dbt.dateadd(datepart, -interval, dbt.current_timestamp()),
                                 'date' if ignore_time_component else dbt.type_timestamp()) -%}
    {{ dbt_utils._failing_groups(model, group_by_columns, dbt.cast(latest, 'date') if ignore_time_component else latest,
                                 'most_recent', '({} < ' ~ threshold ~ ') is not false') }}
{%- endmacro %}

{% macro _compared_columns(relation, compare_columns, exclude_columns, precision) %}
    {% do dbt_utils._require_stored(relation) %}
    {% set listed = (compare_columns or exclude_columns or []) | map('lower') | list %}
    {% set expressions = {} %}
    {% for column in adapter.get_columns_in_relation(relation)
           if (column.name | lower in listed) == (true if compare_columns else false) %}
        {% set is_rounded = precision and (column.is_float() or column.is_numeric()) %}
        {% do expressions.update({column.name | lower:
            'round(' ~ dbt.cast(column.quoted, dbt.type_numeric()) ~ ', ' ~ precision ~ ') as ' ~ column.quoted
            if is_rounded else column.quoted}) %}
    {% endfor %}
    {% do return(expressions) %}
{% endmacro %}

{# The package counts the differing rows, and then their imbalance once more. #}
{% macro default__test_equality(model, compare_model, compare_columns=none, exclude_columns=none, precision=none) %}
{{- config(fail_calc="count(*) + coalesce(abs(sum(case which_diff when 'a_minus_b' then 1 else -1 end)), 0)") }}
{%- if compare_columns and exclude_columns %}
    {%- do exceptions.raise_compiler_error('equality takes compare_columns or exclude_columns, not both') %}
{%- endif %}
{%- set columns = compare_columns %}
{%- if precision or not compare_columns %}
    {%- set own = dbt_utils._compared_columns(model, compare_columns, exclude_columns, precision) %}
    {%- if not compare_columns and set(own) != set(dbt_utils._compared_columns(compare_model, none, exclude_columns, none)) %}
        {%- do exceptions.raise_compiler_error(model ~ ' and ' ~ compare_model ~ ' do not have the same columns') %}
    {%- endif %}
    {%- set columns = own.values() %}
{%- endif %}
{%- for label, left, right in [('a_minus_b', model, compare_model), ('b_minus_a', compare_model, model)] %}
select '{{ label }}' as which_diff, *
from (select {{ columns | join(', ') }} from {{ left }} except select {{ columns | join(', ') }} from {{ right }}) as {{ label }}
{{ 'union all' if loop.first }}
{%- endfor %}
{% endmacro %}
