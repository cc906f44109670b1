{{ config(fail_calc='sum(total)', limit=1, store_failures=true) }}
select * from {{ ref('tally') }} order by total desc
