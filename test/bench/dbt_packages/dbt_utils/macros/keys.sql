{# Gives the SQL that the package's macro of this name gives on PostgreSQL. #}
{% macro generate_surrogate_key(fields) -%}
md5(cast({% for field in fields -%}
    coalesce(cast({{ field }} as TEXT), '_dbt_utils_surrogate_key_null_'){{ " || '-' || " if not loop.last }}
{%- endfor %} as TEXT))
{%- endmacro %}
