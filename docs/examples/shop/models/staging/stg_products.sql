{{ config(unique_key='product_id') }}

select id as product_id, name as product, category, cast(price_cents / 100.0 as decimal(10, 2)) as price
from ({{ latest_export('products') }}) as products
