{{ config(incremental_strategy='only_new', unique_key='id') }}
{{ items() }}
