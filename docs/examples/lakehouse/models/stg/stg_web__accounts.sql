select row_hash, account_id, plan, _op = 'D' as is_deleted, etl_date
from (
    select *, row_number() over (partition by row_hash order by etl_time desc) as age
    from {{ source('web', 'raw_web__accounts') }}
    {{ recent_days() }}
) as changes
where age = 1
