{{ config(unique_key='order_id') }}

select
    order_id, store, product, category, paid_by,
    quantity * price as net,
    round(quantity * price * tax_rate, 2) as tax
from {{ ref('stg_orders') }}
join {{ ref('stg_products') }} using (product_id)
join {{ ref('stg_stores') }} using (store_id)
join {{ ref('tax_rates') }} using (state)
