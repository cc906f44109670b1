-- Deleted invoices stay, with their flag: an incremental mart can only delete a row that it is shown.
select invoice_id, account_id, total, state = 'paid' as is_paid, is_deleted, etl_date, etl_time
from {{ ref('stg_web__invoices') }}
