select account_id, plan, plan <> 'free' as is_paying from {{ ref('stg_web__accounts') }}
