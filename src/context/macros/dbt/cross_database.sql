{# Types and expressions whose spelling differs between databases. #}

{% macro default__type_string() %}{{ api.Column.translate_type('string') }}{% endmacro %}

{% macro default__type_timestamp() %}timestamp{% endmacro %}

{% macro default__type_float() %}float{% endmacro %}

{% macro default__type_numeric() %}numeric(28,6){% endmacro %}

{% macro default__type_bigint() %}bigint{% endmacro %}

{% macro default__type_int() %}integer{% endmacro %}

{% macro default__type_boolean() %}boolean{% endmacro %}

{% macro default__except() %} except {% endmacro %}

{% macro default__intersect() %} intersect {% endmacro %}

{% macro default__cast(field, type) %} cast({{ field }} as {{ type }}) {% endmacro %}

{% macro default__safe_cast(field, type) %} cast({{ field }} as {{ type }}) {% endmacro %}

{% macro default__cast_bool_to_text(field) %} cast({{ field }} as {{ dbt.default__type_string() }}) {% endmacro %}

{% macro default__equals(expr1, expr2) -%}
    {%- if adapter.behavior.enable_truthy_nulls_equals_macro -%}
        coalesce(({{ expr1 }} = {{ expr2 }}), ({{ expr1 }}) is null and ({{ expr2 }}) is null)
    {%- else -%}
        ({{ expr1 }} = {{ expr2 }})
    {%- endif -%}
{%- endmacro %}

{% macro default__hash(field) %}md5(cast({{ field }} as {{ dbt.default__type_string() }})){% endmacro %}

{% macro default__concat(fields) %}{{ fields | join(' || ') }}{% endmacro %}

{% macro default__string_literal(value) %}'{{ value }}'{% endmacro %}

{% macro default__escape_single_quotes(expression) %}{{ expression | replace("'", "''") }}{% endmacro %}

{% macro default__length(expression) %} length({{ expression }}) {% endmacro %}

{% macro default__position(substring_text, string_text) %} position({{ substring_text }} in {{ string_text }}) {% endmacro %}

{% macro default__replace(field, old_chars, new_chars) %} replace({{ field }}, {{ old_chars }}, {{ new_chars }}) {% endmacro %}

{% macro default__right(string_text, length_expression) %} right({{ string_text }}, {{ length_expression }}) {% endmacro %}

{% macro default__split_part(string_text, delimiter_text, part_number) %} split_part({{ string_text }}, {{ delimiter_text }}, {{ part_number }}) {% endmacro %}

{# For engines that count parts only from the start. The delimiter must be one character. #}
{% macro _split_part_negative(string_text, delimiter_text, part_number) -%}
    {%- set delimiters = 'length(%s) - length(replace(%s, %s, \'\'))' % (string_text, string_text, delimiter_text) -%}
    {{ dbt.default__split_part(string_text, delimiter_text, delimiters ~ ' + 2 + ' ~ part_number) }}
{%- endmacro %}

{# PostgreSQL counts a negative part from the end by itself. #}
{% macro postgres__split_part(string_text, delimiter_text, part_number) -%}
    {{ dbt.default__split_part(string_text, delimiter_text, part_number) }}
{%- endmacro %}

{% macro default__bool_or(expression) %}bool_or({{ expression }}){% endmacro %}

{% macro default__any_value(expression) %}any_value({{ expression }}){% endmacro %}

{% macro postgres__any_value(expression) %}min({{ expression }}){% endmacro %}

{% macro postgres__listagg(measure, delimiter_text="','", order_by_clause=none, limit_num=none) -%}
    {%- set order = ' ' ~ order_by_clause if order_by_clause -%}
    {%- if limit_num -%}
        array_to_string((array_agg({{ measure }}{{ order }}))[1:{{ limit_num }}], {{ delimiter_text }})
    {%- else -%}
        string_agg({{ measure }}, {{ delimiter_text }}{{ order }})
    {%- endif -%}
{%- endmacro %}

{% macro default__array_append(array, new_element) %}array_append({{ array }}, {{ new_element }}){% endmacro %}

{% macro default__array_concat(array_1, array_2) %}array_cat({{ array_1 }}, {{ array_2 }}){% endmacro %}

{% macro default__array_construct(inputs=[], data_type='integer') -%}
    array[{{ inputs | join(', ') }}]{{ '::' ~ data_type ~ '[]' if inputs | length == 0 }}
{%- endmacro %}

{% macro default__get_powers_of_two(upper_bound) %}
    {% if upper_bound <= 0 %}
        {% do exceptions.raise_compiler_error('upper bound must be positive') %}
    {% endif %}
    {% for exponent in range(1, 100) if 2 ** exponent >= upper_bound %}
        {% do return(exponent) %}
    {% endfor %}
{% endmacro %}

{# The numbers are floats, as dbt's sums of powers are. #}
{% macro postgres__generate_series(upper_bound) %}
    {%- do dbt.get_powers_of_two(upper_bound) %}
    select cast(n as double precision) as generated_number
    from generate_series(1, {{ upper_bound }}) as series (n)
{% endmacro %}
