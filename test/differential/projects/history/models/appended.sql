{{ items() }}
{% if is_incremental() %} where changed_at > (select max(changed_at) from {{ this }}) {% endif %}
