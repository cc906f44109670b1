{{ config(materialized='materialized_view', grants={'select': ['pg_monitor']},
          indexes=[{'columns': [var('indexed', 'kind')], 'unique': true}]) }}
select kind, count(*) as total from public.stock group by kind
