-- Incremental models that are built one period at a time.
set client_min_messages = error;

create schema micro;
create table micro.events as
    select age as id, date_trunc('year', now(), 'UTC') - age * interval '1 year' + interval '9 days' as at,
           1 as divisor
    from generate_series(-1, 4) age;

create function micro.build(config text default '', refresh boolean default false)
returns text language sql as $f$
    select transformer_load_files('micro', jsonb_build_object('dbt_project.yml', 'name: micro',
        'models/sources.yml', $$
sources: [{name: micro, tables: [{name: events, config: {event_time: at}}]}]$$,
        'models/m.sql', format($$
            {{ config(materialized='incremental', incremental_strategy='microbatch', event_time='at',
                      unique_key='id', batch_size='year', begin='%s-06-01') }} {{ config(meta={}, %s) }}
            select id, at, 12 / divisor as share, {{ is_incremental() }} as was_incremental
            {%% if model.batch %%}
                , '{{ model.batch.id }}' = to_char(at, 'YYYY') as id_is_year
                , '{{ model.batch.event_time_end }}'::timestamptz > at as ends_later
            {%% endif %%}
            from {{ source('micro', 'events') }}$$, extract(year from now() at time zone 'UTC') - 3, config)));
    select transformer_run('micro', full_refresh => refresh, raise_on_failure => false);
    select format('%s, %s rows: %s', status, rows_affected, split_part(message, e'\n', 1))
    from transformer_results('micro');
$f$;
\pset format unaligned
\pset tuples_only on
\set shares 'select id, share from micro.m order by 1'

-- From the start of the period of begin, to the end of the present one.
select micro.build();
select id, share, was_incremental, id_is_year, ends_later from micro.m order by 1;

-- Later runs look back one period, or as many as they are told.
update micro.events set divisor = 2;
select micro.build();
:shares;
select micro.build('lookback=2');
:shares;

-- A batch that fails leaves the others in place.
update micro.events set divisor = case when id = 1 then 0 else 3 end;
select micro.build('lookback=2');
:shares;

-- But a full refresh is all or nothing.
select micro.build(refresh => true);
:shares;
update micro.events set divisor = 4;
select micro.build(refresh => true);
:shares;

-- An empty table starts from the beginning.
truncate micro.m;
select micro.build();

-- Pre-hooks see the first batch and post-hooks the last, also under the names that came before "batch".
create table micro.seen (hook text, year int);
select micro.build($$lookback=2, pre_hook="insert into micro.seen values ('pre', {{ model.batch.id }})",
    post_hook="insert into micro.seen values ('post', {{ model.config.__dbt_internal_microbatch_event_time_start.year }})"$$);
select hook, extract(year from now() at time zone 'UTC') - year from micro.seen order by 2;

select micro.build('unique_key=none');
select micro.build('lookback=-1');
select count(*) from pg_class where relnamespace = pg_my_temp_schema();

-- A project's own strategy gets no batches if the flag is off.
create function micro.own_strategy(flag bool) returns text language sql as $body$
select transformer_load_files('micro', jsonb_build_object(
  'dbt_project.yml', format('{name: micro, flags: {require_batched_execution_for_custom_microbatch_strategy: %s}}', flag::text),
  'macros/m.sql', '{% macro get_incremental_microbatch_sql(a) %}{{ get_incremental_append_sql(a) }}{% endmacro %}',
  'models/own.sql', $${{ config(materialized='incremental', incremental_strategy='microbatch', event_time='at',
      batch_size='year', begin=run_started_at.strftime('%Y-01-01')) }}
    select now() as at, {{ model.batch is mapping }} as is_batch$$));
select status from transformer_run('micro', threads => 1);
$body$;
select micro.own_strategy(false);
select micro.own_strategy(false);
select micro.own_strategy(true);
select is_batch, count(*) from micro.own group by 1 order by 1;

select transformer_drop('micro');
drop schema micro cascade;
