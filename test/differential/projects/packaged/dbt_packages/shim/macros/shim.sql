{% macro default__first() %}shim{% endmacro %}
