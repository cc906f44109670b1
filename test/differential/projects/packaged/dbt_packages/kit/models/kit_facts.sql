{{ config(materialized='view') }}
select '{{ var("everywhere") }}, {{ var("scoped") }}, {{ kit.ask() }}' as seen, id from {{ ref('base') }}
