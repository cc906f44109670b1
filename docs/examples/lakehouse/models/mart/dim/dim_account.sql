select * from {{ ref('base_web__accounts') }}
