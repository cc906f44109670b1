select 1 / (count(*) - 4) as ratio from {{ ref('orders') }}
