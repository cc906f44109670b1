{# The queries of a freshness check. Each gives the newest row's time, and the time now. #}

{% macro default__collect_freshness(source, loaded_at_field, filter) %}
    {% set newest %}
        select max({{ loaded_at_field }}) from {{ source }}
        {{ 'where ' ~ filter if filter }}
    {% endset %}
    {% do return(dbt.default__collect_freshness_custom_sql(source, newest)) %}
{% endmacro %}

{% macro default__collect_freshness_custom_sql(source, loaded_at_query) %}
    {% call statement('freshness', fetch_result=true, auto_begin=false) %}
        select (
            {{ loaded_at_query }}
        ) as max_loaded_at, {{ current_timestamp() }} as snapshotted_at
    {% endcall %}
    {% do return(load_result('freshness')) %}
{% endmacro %}
