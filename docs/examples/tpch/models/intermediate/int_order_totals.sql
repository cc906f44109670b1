-- Lines are summed before the join, so that each order stays one row.
with totals as (
    select order_id, sum(list_price * (1 - discount)) as revenue, count(*) as line_items
    from {{ ref('stg_line_items') }}
    group by order_id
)

select order_id, ordered_on, status, customer_id, customer, nation, region, revenue, line_items
from {{ ref('stg_orders') }}
join totals using (order_id)
join {{ ref('stg_customers') }} using (customer_id)
join {{ ref('stg_nations') }} using (nation_id)
