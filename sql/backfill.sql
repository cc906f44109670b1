-- Backfills, and the tag that a full refresh may need.
set client_min_messages = warning;
set datestyle = 'SQL, DMY';
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on

create schema fill;
create table fill.raw (id int, v text, etl_date date, etl_time timestamp, _op text);
create procedure fill.arrive(id int, v text, day int, op text default 'I', hour int default 0)
language sql as $$
    insert into fill.raw select id, v, d, d + hour * interval '1 hour', op
    from make_date(2020, 1, day) as d;
$$;
create function fill.load(config text, query text, project text default '') returns void
language sql as $f$
    drop table if exists fill.m;
    select transformer_load_files('fill', jsonb_build_object(
        'dbt_project.yml', e'name: fill\n' || project,
        'models/raw.yml', 'sources: [{name: s, schema: fill, tables: [{name: raw, config: {event_time: etl_time}}]}]',
        'macros/m.sql', $${% macro recent(bound='>= (select dateadd(day, -2, max(etl_date))') %}
            select * from fill.raw
            {% if is_incremental() %} where etl_date {{ bound }} from {{ this }}) {% endif %}
            {% endmacro %}
            {% macro get_incremental_own_sql(arguments) %} select 1 {% endmacro %}$$,
        'models/m.sql', format('{{ config(materialized="incremental", %s) }} %s', config, query)));
    select transformer_build('fill');
$f$;
create function fill.rows(out rows text) language plpgsql as $$
begin
    select string_agg(v, ' ' order by id, v) into rows from fill.m;
end $$;
create function fill.backfill(first int, last int, date_column text default null) returns text
language sql as $$
    select transformer_backfill('fill', make_date(2020, 1, first), make_date(2020, 1, last),
                                date_column => date_column, raise_on_failure => false);
    select split_part(message, e'\n', 1) || ': ' || fill.rows() from transformer_results('fill');
$$;
\set merge 'incremental_strategy="merge", unique_key="id"'
\set latest '{{ recent() }} qualify row_number() over (partition by id order by etl_time desc) = 1'

call fill.arrive(1, 'old', 1);
call fill.arrive(2, 'newer', 10);
call fill.arrive(3, 'deleted', 10, 'D');
call fill.arrive(4, 'loaded-last', 1, hour => 1000);
call fill.arrive(null, 'null-newer', 10);
call fill.arrive(9, 'last', 20);

-- The standard's pattern. A build misses the late rows; a backfill takes those in its range, unless
-- their key has a later version or was deleted.
select fill.load(:'merge' || $$, delete_when="_op = 'D'"$$, :'latest');
call fill.arrive(1, 'late-update', 5);
call fill.arrive(2, 'older', 5);
call fill.arrive(3, 'undead', 5);
call fill.arrive(4, 'loaded-earlier', 5);
call fill.arrive(null, 'null-older', 5);
call fill.arrive(5, 'day4', 4);
call fill.arrive(6, 'day6', 6);
call fill.arrive(7, 'day7', 7);
select status from transformer_build('fill');
select fill.rows();
select fill.backfill(5, 6);
select fill.backfill(5, 6);

-- It never moves the window past days that are yet to be loaded.
call fill.arrive(10, 'day21', 21);
call fill.arrive(11, 'day30', 30);
select fill.backfill(30, 30);
select status from transformer_build('fill');
select fill.rows();

-- The range may be all of time.
select status from transformer_backfill('fill', '0001-01-01', '9999-12-31');
select fill.rows();

-- The days before the range are not read, whatever the form of the maximum.
truncate fill.raw;
call fill.arrive(1, 'last', 20);
select fill.load(:'merge', $$select *, 1 / id as x from (
    {{ recent('> (select pg_catalog.max(etl_date) filter (where id > 0)') }} order by 1 / id offset 0) r$$);
call fill.arrive(0, 'unreadable', 4);
call fill.arrive(2, 'late', 5);
select fill.backfill(5, 5);

-- A model that does not deduplicate keeps its newer rows too, by etl_date if it has no etl_time.
truncate fill.raw;
call fill.arrive(1, 'newer', 20);
call fill.arrive(null, 'null-newer', 20);
select fill.load(:'merge', 'select id, v, etl_date from ({{ recent() }}) r');
call fill.arrive(1, 'older', 5);
call fill.arrive(null, 'null-older', 5);
call fill.arrive(2, 'late', 5);
select fill.backfill(5, 5);

-- Without a key, the days are replaced; one that has left the source stays.
select fill.load('incremental_strategy="append"', $${{ recent('> (select max(etl_date)') }}$$);
call fill.arrive(3, 'later', 5);
delete from fill.raw where etl_date = '2020-01-20';
select fill.backfill(1, 31);

-- A key of delete+insert keeps its rows of other days.
truncate fill.raw;
call fill.arrive(1, 'a', 20);
select fill.load('unique_key="id"', '{{ recent() }}');
call fill.arrive(1, 'b', 5);
select fill.backfill(5, 5);

-- A model that resumes from something else is caught up first, and then read in full.
truncate fill.raw;
call fill.arrive(5, 'first', 20);
select fill.load(:'merge', $$select id, v, etl_date as "Day" from fill.raw
    {% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}$$);
call fill.arrive(1, 'late', 5);
call fill.arrive(2, 'outside', 6);
call fill.arrive(6, 'next', 20);
call fill.arrive(7, 'late-next', 5);
select fill.backfill(5, 5, 'Day');
select fill.backfill(6, 6);

-- A microbatch model runs the periods of the range.
truncate fill.raw;
insert into fill.raw values (1, 'newer', current_date, now() at time zone 'UTC');
select fill.load($$incremental_strategy="microbatch", unique_key="id", event_time="etl_time",
                   batch_size="year", begin="2019-01-01"$$, $$select * from {{ source('s', 'raw') }}$$);
call fill.arrive(1, 'older', 5);
call fill.arrive(2, 'same-year', 20);
insert into fill.raw values (3, 'before', null, '2019-12-31 23:59'), (4, 'after', null, '2021-01-01');
select fill.backfill(5, 5);

-- What is refused.
truncate fill.raw;
call fill.arrive(1, 'a', 20);
select fill.load('incremental_strategy="own"', '{{ recent() }}');
select fill.backfill(5, 5);
select fill.load(:'merge' || ', incremental_predicates=["DBT_INTERNAL_DEST.id > 5"]', '{{ recent() }}');
select fill.backfill(5, 5);
select fill.backfill(5, 4);
select transformer_backfill('fill', null, '2020-01-01');

-- A full refresh needs the tag if the project says so, unless there is no table yet.
\set guarded 'vars: {transformer_standard: {require_full_refresh_ok: true}}'
select fill.load(:'merge', '{{ recent() }}', :'guarded');
update fill.raw set v = 'refreshed';
select status from transformer_build('fill', full_refresh => true);
\set VERBOSITY terse
select status from transformer_run('fill', full_refresh => true,
                                   vars => '{"transformer_standard": {"require_full_refresh_ok": false}}');
select fill.rows();
select fill.load(:'merge' || ', full_refresh=true', '{{ recent() }}', :'guarded');
select status from transformer_build('fill');
select fill.load(:'merge' || ', full_refresh=false', '{{ recent() }}', :'guarded');
select status from transformer_build('fill', full_refresh => true);
select fill.load(:'merge' || ', tags="full_refresh_ok"', '{{ recent() }}', :'guarded');
select status from transformer_build('fill', full_refresh => true);
select message from transformer_results('fill');

select transformer_drop('fill');
drop schema fill cascade;
