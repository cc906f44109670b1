{# Gives the query that the package's test of this name gives, but for the names of its CTEs. #}
{% test expect_column_values_to_be_between(model, column_name, min_value=none, max_value=none) %}
with judged as (
    select (1=1
        {%- for operator, bound in [('>=', min_value), ('<=', max_value)] if bound is not none %}
        and {{ column_name }} {{ operator }} {{ bound }}
        {%- endfor %}) as expression
    from {{ model }}
),
rejected as (select * from judged where not(expression = true))
select * from rejected
{% endtest %}
