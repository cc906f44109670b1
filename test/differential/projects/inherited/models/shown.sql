{{ config(materialized='view') }}
select id from public.numbers
