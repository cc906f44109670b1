select invoice_id, account_id, total, state = 'paid' as is_paid, etl_date
from {{ ref('stg_web__invoices') }}
