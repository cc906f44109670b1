{% macro items(columns='id, label, amount, changed_at') %}
    select {{ columns }} from {{ source('raw', 'items') }}
{% endmacro %}

{% macro postgres__snapshot_get_time() %}(select moment from public.clock){% endmacro %}

{% macro get_incremental_only_new_sql(arguments) %}
    insert into {{ arguments.target_relation }}
    select {{ get_quoted_csv(arguments.dest_columns | map(attribute='name')) }}
    from {{ arguments.temp_relation }}
    where {{ arguments.unique_key }} not in (select id from {{ arguments.target_relation }})
{% endmacro %}
