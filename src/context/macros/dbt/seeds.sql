{#
    Loading a seed, for projects that replace a step of it. In the built-in materialization
    _native.agate_table is the file's table, and the relation _native.batch has the same rows.
#}

{# "this" is a new relation. stored is the seed's table, if reset_csv_table is to see its rows. #}
{% macro _load_seed(model, agate_table, stored) %}
    {% do create_csv_table(model, agate_table) %}
    {% if stored %}
        {% if dbt._column_types(this) == dbt._column_types(stored) %}
            {% do run_query('insert into ' ~ this ~ ' select * from ' ~ stored) %}
        {% else %}
            {% do adapter._drop_relation(this) %}
            {% do run_query('create table ' ~ this ~ ' as select * from ' ~ stored) %}
        {% endif %}
        {% do reset_csv_table(model, should_full_refresh(), this, agate_table) %}
    {% endif %}
    {% if agate_table.rows | length > 0 %}
        {% do load_csv_rows(model, agate_table) %}
    {% endif %}
{% endmacro %}

{% macro _column_types(relation) %}
    {% set types = [] %}
    {% for column in adapter._get_columns_in_relation(relation) %}
        {% do types.append((column.name, column.data_type)) %}
    {% endfor %}
    {% do return(types) %}
{% endmacro %}

{% macro get_seed_column_quoted_csv(model, column_names) -%}
    {{ column_names | join(', ') if model.config.get('quote_columns') is false else get_quoted_csv(column_names) }}
{%- endmacro %}

{% macro default__get_binding_char() %}%s{% endmacro %}

{% macro default__get_batch_size() %}{% do return(10000) %}{% endmacro %}

{% macro default__get_csv_sql(create_or_truncate_sql, insert_sql) -%}
    {{ create_or_truncate_sql }}; {{ insert_sql }}
{%- endmacro %}

{% macro default__create_csv_table(model, agate_table) %}
    {% set definitions = [] %}
    {% for name in agate_table.column_names %}
        {% set type = (model.config.get('column_types') or {}).get(name)
            or (_native and _native.types and _native.types.get(name)) or adapter.convert_type(agate_table, loop.index0) %}
        {% do definitions.append(adapter.quote_seed_column(name, model.config.get('quote_columns')) ~ ' ' ~ type) %}
    {% endfor %}
    {% set sql = 'create table ' ~ this.render() ~ ' (' ~ definitions | join(', ') ~ ')' %}
    {% do run_query(sql) %}
    {% do return(sql) %}
{% endmacro %}

{# The built-in materialization takes new columns at every load, and keeps the real table itself. #}
{% macro default__reset_csv_table(model, full_refresh, old_relation, agate_table) %}
    {% if full_refresh or _native %}
        {% do adapter.drop_relation(old_relation) %}
        {% do return(create_csv_table(model, agate_table)) %}
    {% endif %}
    {% do adapter.truncate_relation(old_relation) %}
    {% do return('truncate table ' ~ old_relation.render()) %}
{% endmacro %}

{% macro default__load_csv_rows(model, agate_table) %}
    {% set insert = 'insert into ' ~ this.render() ~ ' (' ~ get_seed_column_quoted_csv(model, agate_table.column_names) ~ ')' %}
    {% set binding = get_binding_char() | trim %}
    {% if _native and _native.agate_table is sameas agate_table and binding == '%s'
          and not dbt._column_types(_native.batch) | reject('in', dbt._column_types(this)) | list %}
        {% do run_query(insert ~ ' select * from ' ~ _native.batch) %}
        {% do return(insert) %}
    {% endif %}
    {% set row = '(' ~ ([binding] * agate_table.column_names | length) | join(', ') ~ ')' %}
    {% for rows in agate_table.rows | batch(get_batch_size()) %}
        {% set cells = [] %}
        {% for values in rows %}
            {% do cells.extend(values) %}
        {% endfor %}
        {% do adapter.add_query(insert | replace('%', '%%') ~ ' values ' ~ ([row] * rows | length) | join(', '), bindings=cells) %}
    {% endfor %}
    {% do return(insert) %}
{% endmacro %}
