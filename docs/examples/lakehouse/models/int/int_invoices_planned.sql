select invoice_id, account_id, plan, total, is_paid, etl_date
from {{ ref('base_web__invoices') }}
join {{ ref('base_web__accounts') }} using (account_id)
