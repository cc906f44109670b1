{{ config(materialized='ephemeral') }}
select * from {{ var('chosen') }} where id > 1
