{# Finding, naming, creating and dropping relations. Nothing here cascades. #}

{% macro load_cached_relation(relation) %}
    {% do return(adapter.get_relation(relation.database, relation.schema, relation.identifier)) %}
{% endmacro %}

{% macro load_relation(relation) %}
    {% do return(load_cached_relation(relation)) %}
{% endmacro %}

{% macro default__get_or_create_relation(database, schema, identifier, type) %}
    {% set existing = adapter.get_relation(database, schema, identifier) %}
    {% do return([existing is not none, existing or api.Relation.create(database, schema, identifier, type)]) %}
{% endmacro %}

{% macro postgres__make_relation_with_suffix(base_relation, suffix, dstring) %}
    {% set ending = suffix ~ (modules.datetime.datetime.now().strftime('%H%M%S%f') if dstring) %}
    {% set room = base_relation.relation_max_name_length() - ending | length %}
    {% if room < 0 %}
        {% do exceptions.raise_compiler_error('suffix "' ~ ending ~ '" is too long for a relation') %}
    {% endif %}
    {% do return(base_relation.replace_path(identifier=base_relation.identifier[:room] ~ ending)) %}
{% endmacro %}

{% macro default__make_intermediate_relation(base_relation, suffix='__dbt_tmp') %}
    {% do return(dbt.make_relation_with_suffix(base_relation, suffix, false)) %}
{% endmacro %}

{% macro default__make_backup_relation(base_relation, backup_relation_type, suffix='__dbt_backup') %}
    {% do return(dbt.make_relation_with_suffix(base_relation, suffix, false).incorporate(type=backup_relation_type)) %}
{% endmacro %}

{% macro default__make_temp_relation(base_relation, suffix='__dbt_tmp') %}
    {% do return(base_relation.replace_path(identifier=base_relation.identifier ~ suffix)) %}
{% endmacro %}

{% macro postgres__make_temp_relation(base_relation, suffix) %}
    {% do return(dbt.make_relation_with_suffix(base_relation, suffix, true).replace_path(database=none, schema=none)) %}
{% endmacro %}

{# What goes before a CREATE: the node's header, once its contract is known to hold. #}
{% macro _create_preamble(sql) -%}
    {%- if (config.get('contract') or {}).enforced -%}
        {%- do get_assert_columns_equivalent(sql) -%}
    {%- endif -%}
    {{ config.get('sql_header') or '' }}
{%- endmacro %}

{% macro create_table_as(temporary, relation, compiled_code, language='sql') -%}
    {%- if language != 'sql' -%}
        {%- do exceptions.raise_not_implemented('models in ' ~ language ~ ' are not supported') -%}
    {%- endif -%}
    {{ adapter.dispatch('create_table_as', 'dbt')(temporary, relation, compiled_code) }}
{%- endmacro %}

{% macro default__create_table_as(temporary, relation, sql) -%}
    {{ dbt.postgres__create_table_as(temporary, relation.include(database=not temporary, schema=not temporary), sql) }}
{%- endmacro %}

{% macro postgres__create_table_as(temporary, relation, sql) -%}
{{ dbt._create_preamble(sql) }}
create {{ 'temporary ' if temporary else 'unlogged ' if config.get('unlogged') }}table {{ relation }}
{%- if (config.get('contract') or {}).enforced and not temporary %} {{ get_table_columns_and_constraints() }};
insert into {{ relation }} ({{ dbt.get_column_names() }})
{{ get_select_subquery(sql) }};
{%- else %} as (
{{ sql }}
);
{%- endif %}
{%- endmacro %}

{% macro default__get_create_table_as_sql(temporary, relation, sql) -%}
    {{ create_table_as(temporary, relation, sql) }}
{%- endmacro %}

{% macro _view_sql(verb, relation, sql) -%}
{{ dbt._create_preamble(sql) }}
{{ verb }} view {{ relation.render() }} as (
{{ sql }}
);
{%- endmacro %}

{% macro default__create_view_as(relation, sql) -%}
    {{ dbt._view_sql('create', relation, sql) }}
{%- endmacro %}

{% macro default__get_create_view_as_sql(relation, sql) -%}
    {{ create_view_as(relation, sql) }}
{%- endmacro %}

{% macro postgres__get_replace_view_sql(relation, sql) -%}
    {{ dbt._view_sql('create or replace', relation, sql) }}
{%- endmacro %}

{% macro default__get_replace_table_sql(relation, sql) %}{% do dbt._lacks('replacing a table in one statement') %}{% endmacro %}

{% macro default__get_replace_materialized_view_sql(relation, sql) %}
    {% do dbt._lacks('replacing a materialized view in one statement') %}
{% endmacro %}

{% macro postgres__get_create_materialized_view_as_sql(relation, sql) -%}
create materialized view if not exists {{ relation }} as
{{ sql }}
{% for index in config.get('indexes') or [] %};
{{ get_create_index_sql(relation, index) }}
{%- endfor %}
{%- endmacro %}

{% macro postgres__refresh_materialized_view(relation) -%}
    refresh materialized view {{ relation }}
{%- endmacro %}

{% macro default__get_create_sql(relation, sql) -%}
    {%- if relation.is_table -%}
        {{ get_create_table_as_sql(false, relation, sql) }}
    {%- elif relation.is_view -%}
        {{ get_create_view_as_sql(relation, sql) }}
    {%- elif relation.is_materialized_view -%}
        {{ get_create_materialized_view_as_sql(relation, sql) }}
    {%- else -%}
        {%- do exceptions.raise_not_implemented('cannot create a relation of type ' ~ relation.type) -%}
    {%- endif -%}
{%- endmacro %}

{% macro _relation_keyword(relation) %}{{ (relation.type or 'table') | replace('_', ' ') }}{% endmacro %}

{% macro default__drop_table(relation) %}drop table if exists {{ relation.render() }}{% endmacro %}

{% macro default__drop_view(relation) %}drop view if exists {{ relation.render() }}{% endmacro %}

{% macro default__drop_materialized_view(relation) %}drop materialized view if exists {{ relation.render() }}{% endmacro %}

{% macro default__get_drop_sql(relation) -%}
    drop {{ dbt._relation_keyword(relation) }} if exists {{ relation.render() }}
{%- endmacro %}

{% macro default__drop_relation(relation) -%}
    {%- do adapter._drop_relation(relation) -%}
{%- endmacro %}

{% macro drop_relation_if_exists(relation) -%}
    {%- if relation is not none -%}
        {%- do adapter.drop_relation(relation) -%}
    {%- endif -%}
{%- endmacro %}

{% macro default__truncate_relation(relation) -%}
    {%- call statement('truncate_relation') %}truncate table {{ relation.render() }}{% endcall -%}
{%- endmacro %}

{% macro default__rename_relation(from_relation, to_relation) -%}
    {%- do adapter._rename_relation(from_relation, to_relation) -%}
{%- endmacro %}

{% macro default__get_rename_sql(relation, new_name) -%}
    alter {{ dbt._relation_keyword(relation) }} {{ relation.render() }} rename to {{ new_name }}
{%- endmacro %}

{% macro default__get_rename_table_sql(relation, new_name) -%}
    alter table {{ relation.render() }} rename to {{ new_name }}
{%- endmacro %}

{% macro default__get_rename_view_sql(relation, new_name) -%}
    alter view {{ relation.render() }} rename to {{ new_name }}
{%- endmacro %}

{% macro default__get_rename_materialized_view_sql(relation, new_name) -%}
    alter materialized view {{ relation.render() }} rename to {{ new_name }}
{%- endmacro %}

{% macro default__handle_existing_table(full_refresh, old_relation) -%}
    {%- do adapter.drop_relation(old_relation) -%}
{%- endmacro %}

{% macro default__can_clone_table() %}{% do return(false) %}{% endmacro %}

{% macro default__create_or_replace_clone(this_relation, defer_relation) -%}
    create or replace table {{ this_relation.render() }} clone {{ defer_relation.render() }}
{%- endmacro %}

{% macro default__get_create_intermediate_sql(relation, sql) -%}
    {%- set intermediate = make_intermediate_relation(relation) -%}
    {{ get_drop_sql(intermediate) }}; {{ get_create_sql(intermediate, sql) }}
{%- endmacro %}

{% macro default__get_rename_intermediate_sql(relation) -%}
    {{ get_rename_sql(make_intermediate_relation(relation), adapter.quote_as_configured(relation.identifier, 'identifier')) }}
{%- endmacro %}

{% macro default__get_create_backup_sql(relation) -%}
    {%- set backup = make_backup_relation(relation, relation.type) -%}
    {{ get_drop_sql(backup) }}; {{ get_rename_sql(relation, adapter.quote_as_configured(backup.identifier, 'identifier')) }}
{%- endmacro %}

{% macro default__get_drop_backup_sql(relation) -%}
    {{ get_drop_sql(make_backup_relation(relation, relation.type)) }}
{%- endmacro %}

{% macro default__get_replace_sql(existing_relation, target_relation, sql) -%}
    {%- if existing_relation.is_view and target_relation.is_view -%}
        {{ get_replace_view_sql(target_relation, sql) }}
    {%- else -%}
        {{ get_create_intermediate_sql(target_relation, sql) }};
        {{ get_drop_sql(existing_relation) }};
        {{ get_rename_intermediate_sql(target_relation) }}
    {%- endif -%}
{%- endmacro %}

{% macro default__create_schema(relation) -%}
    {%- do adapter._create_schema(relation) -%}
{%- endmacro %}

{# Relations of one kind go together, since they may depend on each other. #}
{% macro default__drop_schema(relation) -%}
    {%- set relations = adapter.list_relations(relation.database, relation.schema) -%}
    {%- call statement('drop_schema') -%}
        {%- for type in ['view', 'materialized_view', 'table'] -%}
            {%- set group = relations | selectattr('type', 'equalto', type) | list -%}
            {%- if group -%}
                drop {{ dbt._relation_keyword(group[0]) }} {{ group | join(', ') }};
            {%- endif -%}
        {%- endfor -%}
        drop schema if exists {{ relation.without_identifier().include(database=false) }}
    {%- endcall -%}
{%- endmacro %}

{% macro default__drop_schema_named(schema_name) -%}
    {%- do adapter.drop_schema(api.Relation.create(schema=schema_name)) -%}
{%- endmacro %}

{# The built-in materializations, for a project's own to call. #}
{% materialization table, default %}
    {% do return({'relations': [_run_builtin('table')]}) %}
{% endmaterialization %}

{% materialization view, default %}
    {% do return({'relations': [_run_builtin('view')]}) %}
{% endmaterialization %}

{% materialization materialized_view, default %}
    {% do return({'relations': [_run_builtin('materialized_view')]}) %}
{% endmaterialization %}

{% materialization incremental, default %}
    {% do return({'relations': [_run_builtin('incremental')]}) %}
{% endmaterialization %}

{% materialization snapshot, default %}
    {% do return({'relations': [_run_builtin('snapshot')]}) %}
{% endmaterialization %}

{% materialization seed, default %}
    {% do return({'relations': [_run_builtin('seed')]}) %}
{% endmaterialization %}

{% macro create_or_replace_view() %}
    {% do return(dbt.materialization_view_default()) %}
{% endmacro %}
