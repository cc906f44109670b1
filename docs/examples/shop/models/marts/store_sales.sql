{{ config(materialized='table') }}

select store, category, count(*) as orders, sum(net) as net
from {{ ref('int_priced_orders') }}
group by store, category
