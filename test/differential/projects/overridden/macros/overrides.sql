{% macro postgres__create_table_as(temporary, relation, sql) %}
    {% set marked = "select *, '" ~ model.name ~ "' as origin from (" ~ sql ~ ") as model" %}
    {{ dbt.postgres__create_table_as(temporary, relation, marked) }}
    {% if not temporary %}
        alter table {{ relation }} alter id set not null;
        comment on table {{ relation }} is 'made by the project';
        grant select on {{ relation }} to pg_monitor;
    {% endif %}
{% endmacro %}

{% macro create_view_as(relation, sql) %}
    {{ dbt.default__create_view_as(relation, 'select * from (' ~ sql ~ ') as model where id > 1') }}
{% endmacro %}

{% macro postgres__get_create_index_sql(relation, index_dict) %}
    create index on {{ relation }} ({{ index_dict.columns | join(', ') }}) where id > 0
{% endmacro %}

{% macro default__get_merge_update_columns(merge_update_columns, merge_exclude_columns, dest_columns) %}
    {% do return(dbt.default__get_merge_update_columns(none, ['label'], dest_columns)) %}
{% endmacro %}

{% macro default__sync_column_schemas(on_schema_change, target_relation, schema_changes_dict) %}
    {% do dbt.default__sync_column_schemas(on_schema_change, target_relation, schema_changes_dict) %}
    {% for column in schema_changes_dict.source_not_in_target %}
        {% do run_query('update ' ~ target_relation ~ ' set ' ~ column.quoted ~ " = 'before'") %}
    {% endfor %}
{% endmacro %}

{% macro default__load_csv_rows(model, agate_table) %}
    {% do return(dbt.default__load_csv_rows(model, agate_table.limit(2))) %}
{% endmacro %}

{% macro postgres__snapshot_get_time() %}(select moment from public.clock){% endmacro %}

{% macro postgres__snapshot_merge_sql(target, source, insert_cols) %}
    delete from {{ source }} where label = 'ignored';
    {{ dbt.postgres__snapshot_merge_sql(target, source, insert_cols) }}
{% endmacro %}
