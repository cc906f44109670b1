{{ config(materialized='incremental', unique_key='member_id', on_schema_change='fail',
          indexes=[{'columns': ['member_id'], 'type': 'hash'}],
          grants={'+select': ['pg_read_all_stats'], 'insert': ['pg_monitor']},
          post_hook='update {{ this }} set visits = visits + 1') }}
select 0 as visits, id as member_id from {{ ref('members') }}
