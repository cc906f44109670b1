select
    o_orderkey as order_id,
    o_custkey as customer_id,
    o_orderstatus as status,
    o_orderdate::date as ordered_on,
    o_totalprice::number(12, 2) as list_total
from {{ source('tpch', 'orders') }}
