{{ config(materialized='table', indexes=[{'columns': ['label']}]) }}

select * from public.items
