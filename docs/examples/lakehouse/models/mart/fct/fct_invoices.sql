{{ config(materialized='incremental', incremental_strategy='merge', unique_key='invoice_id') }}

select * from {{ ref('int_invoices_planned') }}
{{ recent_days() }}
