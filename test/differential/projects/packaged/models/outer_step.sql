{{ config(materialized='ephemeral') }}
with doubled as (select id * 2 as id from {{ ref('inner_step') }}) select * from doubled
