{# The four generic tests, and the SQL around any test. #}

{% macro default__test_unique(model, column_name) %}
select {{ column_name }} as unique_field, count(*) as n_records
from {{ model }}
where {{ column_name }} is not null
group by {{ column_name }}
having count(*) > 1
{% endmacro %}

{# Whole rows, so that the sample of failures says which they are. #}
{% macro default__test_not_null(model, column_name) %}
select *
from {{ model }}
where {{ column_name }} is null
{% endmacro %}

{% macro default__test_accepted_values(model, column_name, values, quote=true) %}
select *
from (
    select {{ column_name }} as value_field, count(*) as n_records
    from {{ model }}
    group by {{ column_name }}
) as all_values
where value_field not in (
    {%- for value in values -%}
        {{ "'" ~ value ~ "'" if quote else value }}{{ ', ' if not loop.last }}
    {%- endfor -%}
)
{% endmacro %}

{% macro default__test_relationships(model, column_name, to, field) %}
select from_field
from (select {{ column_name }} as from_field from {{ model }}) as child
where from_field is not null
  and not exists (
    select 1
    from (select {{ field }} as to_field from {{ to }}) as parent
    where parent.to_field = child.from_field
  )
{% endmacro %}

{% macro default__get_where_subquery(relation) %}
    {% set condition = config.get('where') %}
    {% if not condition %}
        {% do return(relation) %}
    {% endif %}
    {% do return('(select * from ' ~ relation ~ ' where ' ~ condition ~ ') dbt_subquery') %}
{% endmacro %}

{% macro default__get_test_sql(main_sql, fail_calc, warn_if, error_if, limit) -%}
select
    {{ fail_calc }} as failures,
    {{ fail_calc }} {{ warn_if }} as should_warn,
    {{ fail_calc }} {{ error_if }} as should_error
from (
{{ get_limit_subquery_sql(main_sql, limit) }}
) dbt_internal_test
{%- endmacro %}

{% macro get_limit_subquery_sql(sql, limit) -%}
    {{ dbt.get_limit_sql(sql, limit) }}
{%- endmacro %}

{% macro get_show_sql(compiled_code, sql_header, limit) -%}
{{ sql_header or '' }}
{{ get_limit_subquery_sql(compiled_code, limit) }}
{%- endmacro %}

{% macro default__get_limit_sql(sql, limit) -%}
{{ sql }}
{{ 'limit ' ~ limit if limit is not none }}
{%- endmacro %}

{# For a project's own test materialization to call. #}
{% materialization test, default %}
    {% set failing = get_limit_subquery_sql(sql, config.get('limit')) %}
    {% set relations = [] %}
    {% if should_store_failures() %}
        {% set stored = api.Relation.create(database, schema, model.alias,
                                            config.get('store_failures_as') or 'table') %}
        {% do adapter.drop_relation(stored) %}
        {% do run_query(get_create_sql(stored, failing)) %}
        {% do relations.append(stored) %}
        {% set failing = 'select * from ' ~ stored %}
    {% endif %}
    {% call statement('main', fetch_result=true) %}
        {{ get_test_sql(failing, config.get('fail_calc'), config.get('warn_if'),
                        config.get('error_if'), none) }}
    {% endcall %}
    {% do return({'relations': relations}) %}
{% endmaterialization %}
