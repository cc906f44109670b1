{{ config(unique_key='id') }}
{{ items('*') }}
