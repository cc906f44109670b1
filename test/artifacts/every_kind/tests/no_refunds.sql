{{ config(store_failures=true) }}
select * from {{ ref('orders') }} where cents < 0
