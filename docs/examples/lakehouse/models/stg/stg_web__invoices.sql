select row_hash, invoice_id, account_id, total::number(12, 2) as total, state,
       _op = 'D' as is_deleted, etl_date, etl_time
from (
    select *, row_number() over (partition by row_hash order by etl_time desc) as age
    from {{ source('web', 'raw_web__invoices') }}
    {{ recent_days() }}
) as changes
where age = 1
