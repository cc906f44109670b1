select account_id, plan, plan <> 'free' as is_paying, is_deleted
from {{ ref('stg_web__accounts') }}
