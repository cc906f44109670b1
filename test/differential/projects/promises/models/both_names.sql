{{ config(materialized='view') }}
select id, a.name as before, b.name as after
from {{ ref('names', v=1) }} a join {{ ref('names') }} b using (id)
