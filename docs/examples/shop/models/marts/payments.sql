{{ config(unique_key='order_id', properties={'partitioning': "ARRAY['paid_by']"}) }}

select order_id, paid_by, net + tax as paid
from {{ ref('int_priced_orders') }}
