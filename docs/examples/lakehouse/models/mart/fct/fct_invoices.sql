{{ config(materialized='incremental', incremental_strategy='merge', unique_key='invoice_id',
          delete_when='is_deleted') }}

select * from {{ ref('int_invoices_planned') }}
{{ recent_days() }}
