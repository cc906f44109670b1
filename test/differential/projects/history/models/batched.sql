{{ config(incremental_strategy='microbatch', unique_key='id', event_time='happened_at',
          batch_size='year', begin=(run_started_at.year - 2) ~ '-01-01') }}
select *, '{{ model.batch.id if model.batch }}' as batch from {{ source('raw', 'events') }}
