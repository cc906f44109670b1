{# Stand-ins for the macros of dbt_utils that only write SQL. #}

{% macro default__generate_surrogate_key(field_list) -%}
    {%- set null_text = '' if var('surrogate_key_treat_nulls_as_empty_strings', false)
                        else '_dbt_utils_surrogate_key_null_' -%}
    {%- set pieces = [] -%}
    {%- for field in field_list -%}
        {%- do pieces.extend(["'-'", 'coalesce(cast(' ~ field ~ ' as ' ~ dbt.type_string() ~ "), '" ~ null_text ~ "')"]) -%}
    {%- endfor -%}
    {{ dbt.hash(dbt.concat(pieces[1:])) }}
{%- endmacro %}

{% macro default__safe_divide(numerator, denominator) %} ({{ numerator }}) / nullif(({{ denominator }}), 0) {% endmacro %}

{% macro _null_as_zero(field_list, operator) -%}
    {%- if field_list is string -%}
        {%- do exceptions.raise_compiler_error('expected a list of fields, not "' ~ field_list ~ '"') -%}
    {%- endif -%}
    {% for field in field_list %}coalesce({{ field }}, 0){{ operator if not loop.last }}{% endfor %}
{%- endmacro %}

{% macro default__safe_add(field_list) %}{{ dbt_utils._null_as_zero(field_list, ' + ') }}{% endmacro %}

{% macro default__safe_subtract(field_list) %}{{ dbt_utils._null_as_zero(field_list, ' - ') }}{% endmacro %}

{% macro default__group_by(n) %}group by {{ range(1, n + 1) | join(',') }}{% endmacro %}

{% macro postgres__deduplicate(relation, partition_by, order_by) -%}
select distinct on ({{ partition_by }}) *
from {{ relation }}
order by {{ partition_by }}, {{ order_by }}
{%- endmacro %}

{% macro default__generate_series(upper_bound) %}{{ dbt.generate_series(upper_bound) }}{% endmacro %}

{% macro default__date_spine(datepart, start_date, end_date) -%}
    {{ dbt.date_spine(datepart, start_date, end_date) }}
{%- endmacro %}

{% macro slugify(string) -%}
    {%- set joined = modules.re.sub('[ -]+', '_', (string or '') | lower) -%}
    {%- set slug = modules.re.sub('[^a-z0-9_]', '', joined) -%}
    {{ '_' if slug[:1].isdigit() }}{{ slug }}
{%- endmacro %}

{% macro default__pivot(column, values, alias=true, agg='sum', cmp='=', prefix='', suffix='',
                        then_value=1, else_value=0, quote_identifiers=true, distinct=false) %}
    {%- for value in values %}
    {%- set name = prefix ~ value ~ suffix %}
    {{ agg }}({{ 'distinct ' if distinct }}case when {{ column }} {{ cmp }} '{{ dbt.escape_single_quotes(value) }}' then {{ then_value }} else {{ else_value }} end)
        {%- if alias %} as {{ adapter.quote(name) if quote_identifiers else dbt_utils.slugify(name) }}{% endif %}
        {{- ',' if not loop.last }}
    {%- endfor %}
{% endmacro %}
