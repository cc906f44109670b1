{{ config(incremental_strategy='merge', unique_key='id', on_schema_change='sync_all_columns') }}
{{ items('id, label, changed_at' if is_incremental() else 'id, label, amount') }}
