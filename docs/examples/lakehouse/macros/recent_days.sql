{# The days that an incremental model reads again, for rows that arrive late. #}
{% macro recent_days() %}
    {% if is_incremental() %}
    where etl_date >= (
        select dateadd(day, -{{ var('raw_incremental_days') }}, max(etl_date)) from {{ this }}
    )
    {% endif %}
{% endmacro %}
