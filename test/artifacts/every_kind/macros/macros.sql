{% macro price(amount) %}{{ tools.cents(amount) }}{% endmacro %}
{% test below(model, column_name, bound) %}select * from {{ model }} where {{ column_name }} >= {{ bound }}{% endtest %}
