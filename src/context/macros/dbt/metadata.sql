{# What the database has, as result tables. #}

{% macro postgres__information_schema_name(database) %}information_schema{% endmacro %}

{% macro postgres__list_schemas(database) %}
    {% do return(run_query('select nspname from pg_catalog.pg_namespace')) %}
{% endmacro %}

{% macro postgres__check_schema_exists(information_schema, schema) %}
    {% do return(run_query('select count(*) from pg_catalog.pg_namespace where nspname = ' ~ dbt._quote_literal(schema))) %}
{% endmacro %}

{% macro postgres__list_relations_without_caching(schema_relation) %}
    {% set query %}
        select current_database() as database, c.relname as name, n.nspname as schema,
            case c.relkind when 'v' then 'view' when 'm' then 'materialized_view' else 'table' end as type
        from pg_catalog.pg_class c
        join pg_catalog.pg_namespace n on n.oid = c.relnamespace
        where c.relkind in ('r', 'p', 'v', 'm')
          and lower(n.nspname) = lower({{ dbt._quote_literal(schema_relation.schema) }})
    {% endset %}
    {% do return(run_query(query)) %}
{% endmacro %}
