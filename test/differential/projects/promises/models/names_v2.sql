select id, upper(trim(name)) as name, {{ var('bonus', 0) }} as bonus from {{ ref('members') }}
