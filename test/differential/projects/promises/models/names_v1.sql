select id, name from {{ ref('members') }}
