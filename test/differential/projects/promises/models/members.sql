select id, name, zip from {{ ref('people') }}
