{{ config(materialized='ephemeral') }}
select id, country_id, {{ price('amount') }} as cents, ordered_at from {{ ref('stg_orders') }}
