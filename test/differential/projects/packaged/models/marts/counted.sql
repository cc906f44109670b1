{{ config(materialized='counted', tags=['nightly']) }}
select * from {{ ref('kit', 'kit_facts') }}
