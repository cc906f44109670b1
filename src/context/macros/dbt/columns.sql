{# The columns of relations and queries: reading, comparing and changing them. #}

{% macro default__get_columns_in_relation(relation) %}
    {% do return(adapter._get_columns_in_relation(relation)) %}
{% endmacro %}

{% macro sql_convert_columns_in_relation(table) %}
    {% set columns = [] %}
    {% for row in table %}
        {% do columns.append(api.Column(*row)) %}
    {% endfor %}
    {% do return(columns) %}
{% endmacro %}

{% macro get_list_of_column_names(columns) %}
    {% do return(columns | map(attribute='name') | list) %}
{% endmacro %}

{% macro get_quoted_csv(column_names) -%}
    {% for name in column_names %}{{ adapter.quote(name) }}{{ ', ' if not loop.last }}{% endfor %}
{%- endmacro %}

{% macro default__get_empty_subquery_sql(select_sql, select_sql_header=none) -%}
{{ select_sql_header or '' }}
select * from (
{{ select_sql }}
) as __dbt_sbq where false limit 0
{% endmacro %}

{% macro get_column_schema_from_query(select_sql, select_sql_header=none) %}
    {% do return(adapter.get_column_schema_from_query(get_empty_subquery_sql(select_sql, select_sql_header))) %}
{% endmacro %}

{% macro default__get_columns_in_query(select_sql) %}
    {% do return(run_query(get_empty_subquery_sql(select_sql)).column_names | list if execute else []) %}
{% endmacro %}

{# A column of a property file, as SQL names it. #}
{% macro _documented_name(column) -%}
    {{ adapter.quote(column.name) if column.get('quote') else column.name }}
{%- endmacro %}

{% macro default__get_empty_schema_sql(columns) -%}
    {%- set untyped = columns.values() | rejectattr('data_type') | map(attribute='name') | list -%}
    {%- if untyped -%}
        {%- do exceptions.column_type_missing(untyped) -%}
    {%- endif -%}
    select {% for column in columns.values() -%}
        {{ dbt.cast('null', column.data_type) }} as {{ dbt._documented_name(column) }}{{ ', ' if not loop.last }}
    {%- endfor %}
{% endmacro %}

{% macro default__get_column_names() -%}
    {% for column in model.columns.values() %}{{ dbt._documented_name(column) }}{{ ', ' if not loop.last }}{% endfor %}
{%- endmacro %}

{% macro default__get_select_subquery(sql) -%}
select {{ dbt.get_column_names() }} from (
{{ sql }}
) as model_subq
{%- endmacro %}

{% macro table_columns_and_constraints() -%}
    ({{ (adapter.render_raw_columns_constraints(model.columns)
         + adapter.render_raw_model_constraints(model.get('constraints') or [])) | join(', ') }})
{%- endmacro %}

{% macro default__get_table_columns_and_constraints() -%}
    {{ table_columns_and_constraints() }}
{%- endmacro %}

{% macro default__format_column(column) %}
    {% do return({'name': column.name, 'data_type': column.dtype,
                  'formatted': (column.name | lower) ~ ' ' ~ column.dtype}) %}
{% endmacro %}

{% macro format_columns(columns) %}
    {% set formatted = [] %}
    {% for column in columns %}
        {% do formatted.append(dbt.format_column(column)) %}
    {% endfor %}
    {% do return(formatted) %}
{% endmacro %}

{% macro assert_columns_equivalent(sql) -%}
    {%- set found = format_columns(get_column_schema_from_query(sql, config.get('sql_header')))
                    | map(attribute='formatted') | sort -%}
    {%- set promised = format_columns(get_column_schema_from_query(get_empty_schema_sql(model.columns)))
                       | map(attribute='formatted') | sort -%}
    {%- if found != promised -%}
        {%- do exceptions.raise_contract_error(promised, found) -%}
    {%- endif -%}
{%- endmacro %}

{% macro default__get_assert_columns_equivalent(sql) -%}
    {{ assert_columns_equivalent(sql) }}
{%- endmacro %}

{# In place, so that the column keeps its position and its indexes. #}
{% macro default__alter_column_type(relation, column_name, new_column_type) -%}
    {%- if _native and _native.change_columns -%}
        {%- do return(_native.change_columns(relation, {}, [], {column_name: new_column_type})) -%}
    {%- endif -%}
    {%- call statement('alter_column_type') -%}
        alter table {{ relation.render() }} alter column {{ adapter.quote(column_name) }} type {{ new_column_type }}
    {%- endcall -%}
{%- endmacro %}

{% macro default__alter_relation_add_remove_columns(relation, add_columns=none, remove_columns=none) -%}
    {%- if _native and _native.change_columns -%}
        {%- set added = {} -%}
        {%- for column in add_columns or [] -%}
            {%- do added.update({column.name: column.data_type}) -%}
        {%- endfor -%}
        {%- do return(_native.change_columns(relation, added, get_list_of_column_names(remove_columns or []), {})) -%}
    {%- endif -%}
    {%- set changes = [] -%}
    {%- for column in add_columns or [] -%}
        {%- do changes.append('add column ' ~ column.quoted ~ ' ' ~ column.data_type) -%}
    {%- endfor -%}
    {%- for column in remove_columns or [] -%}
        {%- do changes.append('drop column ' ~ column.quoted) -%}
    {%- endfor -%}
    {%- if changes -%}
        {%- do run_query('alter table ' ~ relation.render() ~ ' ' ~ changes | join(', ')) -%}
    {%- endif -%}
{%- endmacro %}

{% macro default__create_columns(relation, columns) -%}
    {{ alter_relation_add_remove_columns(relation, columns) }}
{%- endmacro %}

{% macro diff_columns(source_columns, target_columns) %}
    {% do return(source_columns | rejectattr('name', 'in', get_list_of_column_names(target_columns)) | list) %}
{% endmacro %}

{% macro default__diff_column_data_types(source_columns, target_columns) %}
    {% set changes = [] %}
    {% for new in source_columns %}
        {% for old in target_columns
               if old.name == new.name and old.data_type != new.data_type and not new.can_expand_to(old) %}
            {% do changes.append({'column_name': old.name, 'new_type': new.data_type}) %}
        {% endfor %}
    {% endfor %}
    {% do return(changes) %}
{% endmacro %}

{% macro incremental_validate_on_schema_change(on_schema_change, default='ignore') -%}
    {{ on_schema_change if on_schema_change in ['ignore', 'fail', 'append_new_columns', 'sync_all_columns'] else default }}
{%- endmacro %}

{% macro default__check_for_schema_changes(source_relation, target_relation) %}
    {% set new = adapter.get_columns_in_relation(source_relation) %}
    {% set old = adapter.get_columns_in_relation(target_relation) %}
    {% set added, removed, retyped = diff_columns(new, old), diff_columns(old, new), diff_column_data_types(new, old) %}
    {% do return({
        'schema_changed': (added + removed + retyped) != [],
        'source_not_in_target': added,
        'target_not_in_source': removed,
        'source_columns': new,
        'target_columns': old,
        'new_target_types': retyped,
    }) %}
{% endmacro %}

{% macro default__sync_column_schemas(on_schema_change, target_relation, schema_changes_dict) %}
    {% set changes = schema_changes_dict %}
    {% if on_schema_change == 'append_new_columns' %}
        {% do alter_relation_add_remove_columns(target_relation, changes.source_not_in_target) %}
    {% elif on_schema_change == 'sync_all_columns' %}
        {% do alter_relation_add_remove_columns(target_relation, changes.source_not_in_target, changes.target_not_in_source) %}
        {% for change in changes.new_target_types %}
            {# In a built-in materialization a column only widens. #}
            {% set type = _native.widened_type(change.column_name) if _native and _native.widened_type else change.new_type %}
            {% if type %}
                {% do alter_column_type(target_relation, change.column_name, type) %}
            {% endif %}
        {% endfor %}
    {% endif %}
{% endmacro %}

{% macro default__process_schema_changes(on_schema_change, source_relation, target_relation) %}
    {% if on_schema_change == 'ignore' %}
        {% do return({}) %}
    {% endif %}
    {% set changes = check_for_schema_changes(source_relation, target_relation) %}
    {# A missing source would read as one that lost every column. #}
    {% if not changes.source_columns %}
        {% do exceptions.missing_relation(source_relation) %}
    {% endif %}
    {% if changes.schema_changed and on_schema_change == 'fail' %}
        {% do exceptions.raise_compiler_error(
            'the columns of ' ~ target_relation ~ ' changed and on_schema_change is "fail": added '
            ~ get_list_of_column_names(changes.source_not_in_target) ~ ', removed '
            ~ get_list_of_column_names(changes.target_not_in_source) ~ ', retyped '
            ~ changes.new_target_types | map(attribute='column_name') | list) %}
    {% endif %}
    {% do sync_column_schemas(on_schema_change, target_relation, changes) %}
    {% do return(changes.source_columns) %}
{% endmacro %}

{# What dbt's incremental materialization does about columns. Returns the names of those to write. #}
{% macro _process_schema_changes(batch, target) %}
    {% if not (config.get('contract') or {}).enforced %}
        {% do adapter.expand_target_column_types(batch, target) %}
    {% endif %}
    {% set policy = incremental_validate_on_schema_change(config.get('on_schema_change'), default='ignore') %}
    {% set columns = process_schema_changes(policy, batch, target) or adapter.get_columns_in_relation(target) %}
    {% do return(get_list_of_column_names(columns)) %}
{% endmacro %}

{# Makes the changes that C has decided on, through the macros that dbt would call. #}
{% macro _alter_columns(relation, added, dropped, retyped) %}
    {% if added and model.resource_type == 'snapshot' %}
        {% do create_columns(relation, added) %}
    {% elif added or dropped %}
        {% do alter_relation_add_remove_columns(relation, added, dropped) %}
    {% endif %}
    {% for name, type in retyped.items() %}
        {% do alter_column_type(relation, name, type) %}
    {% endfor %}
{% endmacro %}
