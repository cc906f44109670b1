select region, sum(revenue) as revenue, sum(line_items) as line_items, count(*) as orders
from {{ ref('int_order_totals') }}
group by region
