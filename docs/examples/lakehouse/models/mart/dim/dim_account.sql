select account_id, plan, is_paying from {{ ref('base_web__accounts') }} where is_deleted is not true
