{{ config(unique_key='store_id') }}

select id as store_id, name as store, state
from ({{ latest_export('stores') }}) as stores
