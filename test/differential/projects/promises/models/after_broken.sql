select * from {{ ref('broken_type') }}
