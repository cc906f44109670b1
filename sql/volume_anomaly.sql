-- The built-in test of rows per day.
set client_min_messages = warning;
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on

create schema vol;
create table vol.t (etl_date date, "Seen at" timestamp);

-- The rows of each day from the 1st on, and the test's arguments.
create function vol.test(volumes int[], arguments text default '', config text default '')
returns text language sql as $f$
    truncate vol.t;
    insert into vol.t
    select make_date(2020, 1, day::int), make_date(2020, 1, day::int) + time '23:00'
    from unnest(volumes) with ordinality as v (n, day), generate_series(1, n);
    select transformer_load_files('vol', jsonb_build_object('dbt_project.yml', 'name: vol',
        'models/s.yml', format('sources: [{name: vol, tables: [{name: t, data_tests: [
            {volume_anomaly: {name: volume, arguments: {%s}, config: {%s}}}]}]}]', arguments, config)));
    select transformer_test('vol', raise_on_failure => false);
    select concat_ws(' ', status, case status when 'error' then split_part(message, e'\n', 1) end,
                     (select string_agg(f::text, ' ' order by f::text)
                      from transformer_failures('vol', 'volume') f))
    from transformer_results('vol');
$f$;

-- The last day against the median of the week before, which one odd day does not move.
select vol.test('{10, 12, 8, 10, 15}');
select vol.test('{10, 12, 8, 10, 16}');
select vol.test('{10, 12, 8, 11, 5}');
select vol.test('{10, 500, 10, 10}');
select vol.test('{90, 90, 90, 90, 90, 90, 90, 10, 10, 10, 10, 10}');
select vol.test('{10, 10, 10, 12}', 'tolerance: 0.1');
select vol.test('{90, 90, 90, 10, 10}', 'days: 1, min_days: 1');

-- Too little history says nothing.
select vol.test('{}');
select vol.test('{10, 10, 99}');

-- Days without rows count, also after the last that has any.
select vol.test('{10, 10, 10, 0, 10}', 'check_days: 2');
select vol.test('{10, 10, 10}', $$last_day: "date '2020-01-04'"$$);
select vol.test('{10, 10, 10}', $$last_day: "date '2020-01-30'"$$);
select vol.test('{10, 10, 10, 10, 1}', $$last_day: "date '2020-01-04'"$$);

select vol.test('{10, 10, 10, 1}', $$column_name: '"Seen at"'$$);
select vol.test('{10, 10, 10, 1}', config => $$where: "etl_date < '2020-01-04'"$$);

select vol.test('{1}', 'days: 0');
select vol.test('{1}', 'days: 2');
select vol.test('{1}', 'tolerance: 50%');

select transformer_drop('vol');
drop schema vol cascade;
