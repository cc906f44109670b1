select id, origin from {{ ref('whole') }}
