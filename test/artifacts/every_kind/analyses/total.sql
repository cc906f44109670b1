select sum(cents) from {{ ref('orders') }}
