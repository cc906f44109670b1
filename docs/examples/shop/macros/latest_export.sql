{# The newest copy of each row of an exported table. #}
{% macro latest_export(table) %}
    select * from (
        select *, row_number() over (partition by id order by exported_at desc) as age
        from {{ source('exports', table) }}
    ) as copies
    where age = 1
{% endmacro %}
