{% macro cents(amount) %}{{ return(adapter.dispatch('cents', 'tools')(amount)) }}{% endmacro %}
{% macro default__cents(amount) %}{{ amount }} * 100{% endmacro %}
