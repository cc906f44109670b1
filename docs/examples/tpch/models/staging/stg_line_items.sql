select
    {{ dbt_utils.generate_surrogate_key(['l_orderkey', 'l_linenumber']) }} as line_item_id,
    l_orderkey as order_id,
    l_quantity::number(12, 2) as quantity,
    l_extendedprice::number(12, 2) as list_price,
    l_discount::number(12, 2) as discount
from {{ source('tpch', 'lineitem') }}
