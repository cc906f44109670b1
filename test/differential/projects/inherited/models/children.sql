select id as parent_id from {{ ref('parents') }}
