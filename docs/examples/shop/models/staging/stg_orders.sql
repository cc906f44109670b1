{{ config(unique_key='order_id') }}

select id as order_id, store_id, product_id, quantity, paid_by
from ({{ latest_export('orders') }}) as orders
