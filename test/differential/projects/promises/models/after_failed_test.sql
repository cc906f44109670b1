select id from {{ ref('members') }}
