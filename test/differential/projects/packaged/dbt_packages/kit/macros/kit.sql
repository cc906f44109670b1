{% macro first() %}{{ return(adapter.dispatch('first', 'kit')()) }}{% endmacro %}
{% macro second() %}{{ return(adapter.dispatch('second', 'kit')()) }}{% endmacro %}
{% macro postgres__first() %}kit{% endmacro %}
{% macro postgres__second() %}kit{% endmacro %}

{% macro whose() %}kit{% endmacro %}
{% macro ask() %}{{ whose() }} {{ var('private', 'unseen') }}{% endmacro %}

{% test at_least(model, column_name, least=0) %}
    select * from {{ model }} where {{ column_name }} < {{ least }}
{% endtest %}

{% materialization journal, default %}
    {% set existing = load_cached_relation(this) %}
    {{ run_hooks(pre_hooks) }}
    {% call statement('main') %}
        {{ 'insert into ' ~ this ~ ' ' ~ sql if existing else create_table_as(false, this, sql) }}
    {% endcall %}
    {{ run_hooks(post_hooks) }}
    {% do adapter.commit() %}
    {{ return({'relations': [this.incorporate(type='table')]}) }}
{% endmaterialization %}
