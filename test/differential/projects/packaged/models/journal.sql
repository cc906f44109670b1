{{ config(materialized='journal', post_hook='delete from {{ this }} where id = 4') }}
select id from {{ ref('outer_step') }}
