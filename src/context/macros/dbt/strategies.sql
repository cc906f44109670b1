{# The SQL of incremental strategies, for projects that build their own from it. #}

{# Gives the SQL of the call block. The built-in materialization does that write in C instead. #}
{% macro _noted_write(target, source, unique_key, dest_columns, predicates, update_columns=none) -%}
    {%- set sql = caller() | trim -%}
    {%- if _native and _native.note_write and unique_key -%}
        {%- do _native.note_write(sql=sql, target=target | string, source=source | string, unique_key=unique_key,
                                  columns=get_list_of_column_names(dest_columns), predicates=predicates,
                                  update_columns=update_columns) -%}
    {%- endif -%}
    {{ sql }}
{% endmacro %}

{% macro get_insert_into_sql(target_relation, temp_relation, dest_columns) -%}
{%- set names = get_quoted_csv(get_list_of_column_names(dest_columns)) -%}
insert into {{ target_relation }} ({{ names }})
select {{ names }} from {{ temp_relation }}
{% endmacro %}

{% macro default__get_merge_update_columns(merge_update_columns, merge_exclude_columns, dest_columns) %}
    {% if merge_update_columns and merge_exclude_columns %}
        {% do exceptions.raise_compiler_error('merge_update_columns and merge_exclude_columns cannot both be set') %}
    {% endif %}
    {% set excluded = (merge_exclude_columns or []) | map('lower') | list %}
    {% set kept = [] %}
    {% for column in dest_columns if column.name | lower not in excluded %}
        {% do kept.append(column.quoted) %}
    {% endfor %}
    {% do return(merge_update_columns or kept) %}
{% endmacro %}

{# Replaces the rows that the predicates choose, or all. PostgreSQL takes it from version 17 on. #}
{% macro default__get_insert_overwrite_merge_sql(target, source, dest_columns, predicates, include_sql_header=false) -%}
{%- set names = get_quoted_csv(get_list_of_column_names(dest_columns)) -%}
{{ config.get('sql_header') or '' if include_sql_header }}
merge into {{ target }} as DBT_INTERNAL_DEST using {{ source }} as DBT_INTERNAL_SOURCE on false
when {{ (['not matched by source'] + (predicates or [])) | join(' and ') }} then delete
when not matched then insert ({{ names }}) values ({{ names }})
{% endmacro %}

{% macro _key_columns(unique_key) %}
    {% do return([] if not unique_key else [unique_key] if unique_key is string else unique_key) %}
{% endmacro %}

{# predicates is the argument's older name. #}
{% macro get_merge_sql(target, source, unique_key, dest_columns, incremental_predicates=none, predicates=none) -%}
    {{ adapter.dispatch('get_merge_sql', 'dbt')(target, source, unique_key, dest_columns, predicates or incremental_predicates) }}
{%- endmacro %}

{% macro default__get_merge_sql(target, source, unique_key, dest_columns, incremental_predicates=none) -%}
{%- set names = get_quoted_csv(get_list_of_column_names(dest_columns)) -%}
{%- set updated = get_merge_update_columns(config.get('merge_update_columns'), config.get('merge_exclude_columns'), dest_columns) -%}
{{ config.get('sql_header') or '' }}
{% call dbt._noted_write(target, source, unique_key, dest_columns, incremental_predicates, updated | list) -%}
merge into {{ target }} as DBT_INTERNAL_DEST
using {{ source }} as DBT_INTERNAL_SOURCE
on {% for predicate in incremental_predicates or [] %}({{ predicate }}) and {% endfor %}
{%- for key in dbt._key_columns(unique_key) -%}
    {{ equals('DBT_INTERNAL_SOURCE.' ~ key, 'DBT_INTERNAL_DEST.' ~ key) }}{{ ' and ' if not loop.last }}
{%- else -%}
    false
{%- endfor %}
{%- if unique_key %}
when matched then update set
{%- for name in updated %}
    {{ name }} = DBT_INTERNAL_SOURCE.{{ name }}{{ ',' if not loop.last }}
{%- endfor %}
{%- endif %}
when not matched then insert ({{ names }}) values ({{ names }})
{% endcall -%}
{% endmacro %}

{% macro default__get_delete_insert_merge_sql(target, source, unique_key, dest_columns, incremental_predicates=none) -%}
{%- set key = dbt._key_columns(unique_key) | join(', ') -%}
{%- call dbt._noted_write(target, source, unique_key, dest_columns, incremental_predicates) -%}
{%- if key -%}
delete from {{ target }} as DBT_INTERNAL_DEST
where ({{ key }}) in (select {{ key }} from {{ source }} as DBT_INTERNAL_SOURCE)
{%- for predicate in incremental_predicates or [] %}
  and ({{ predicate }})
{%- endfor %};
{% endif -%}
{{ dbt.get_insert_into_sql(target, source, dest_columns) }}
{%- endcall -%}
{%- endmacro %}

{% macro default__get_incremental_append_sql(arg_dict) -%}
    {{ get_insert_into_sql(arg_dict.target_relation, arg_dict.temp_relation, arg_dict.dest_columns) }}
{%- endmacro %}

{% macro _keyed_strategy(build, arguments) -%}
    {{ build(arguments.target_relation, arguments.temp_relation, arguments.unique_key,
             arguments.dest_columns, arguments.get('incremental_predicates')) }}
{%- endmacro %}

{% macro default__get_incremental_delete_insert_sql(arg_dict) -%}
    {{ dbt._keyed_strategy(get_delete_insert_merge_sql, arg_dict) }}
{%- endmacro %}

{% macro default__get_incremental_merge_sql(arg_dict) -%}
    {{ dbt._keyed_strategy(get_merge_sql, arg_dict) }}
{%- endmacro %}

{% macro postgres__get_incremental_default_sql(arg_dict) -%}
    {{ get_incremental_delete_insert_sql(arg_dict) if arg_dict.unique_key else get_incremental_append_sql(arg_dict) }}
{%- endmacro %}

{% macro postgres__get_incremental_microbatch_sql(arg_dict) -%}
    {%- if not arg_dict.unique_key -%}
        {%- do exceptions.raise_compiler_error('the microbatch strategy needs a unique_key') -%}
    {%- endif -%}
    {{ get_incremental_merge_sql(arg_dict) }}
{%- endmacro %}

{% macro default__get_merge_unique_key_match(source_unique_key, target_unique_key) -%}
    {{ equals(source_unique_key, target_unique_key) | trim }}
{%- endmacro %}
