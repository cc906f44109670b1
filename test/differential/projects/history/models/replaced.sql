{{ config(unique_key=['id', 'label'], full_refresh=false) }}
{{ items() }}
