{% macro default__first() %}root{% endmacro %}
{% macro default__second() %}root{% endmacro %}
{% macro whose() %}root{% endmacro %}
{% macro postgres__hash(field) %}upper(md5({{ field }})){% endmacro %}

{% macro is_odd(row) %}{{ return(row[0] is odd) }}{% endmacro %}

{% materialization counted, adapter='postgres' %}
    {% do context.update({'sql': 'select *, count(*) over () as total from (' ~ sql ~ ') q'}) %}
    {{ return(materialization_table_default()) }}
{% endmaterialization %}

{% macro add_row(id) %}
    {% do run_query('insert into ' ~ ref('journal') ~ ' values (' ~ id ~ '); commit') %}
{% endmacro %}
