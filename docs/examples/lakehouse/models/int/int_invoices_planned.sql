select invoice_id, account_id, plan, total, is_paid, invoices.is_deleted, etl_date, etl_time
from {{ ref('base_web__invoices') }} as invoices
join {{ ref('base_web__accounts') }} using (account_id)
