-- An incremental model whose columns change.
set client_min_messages = warning;
\set SHOW_CONTEXT never
\pset null (null)

create schema evolve;
create view evolve.columns as
    select string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', ' order by attnum)
    from pg_attribute where attrelid = to_regclass('evolve.m') and attnum > 0 and not attisdropped;

create function evolve.build(mode text, query text) returns text language sql as $f$
    select transformer_load_files('evolve', jsonb_build_object('dbt_project.yml', 'name: evolve',
        'models/m.sql', format('{{ config(materialized="incremental", on_schema_change="%s") }} %s',
                               mode, query)));
    select transformer_run('evolve', raise_on_failure => false);
    select status || ': ' || split_part(message, e'\nCONTEXT', 1) from transformer_results('evolve');
$f$;

-- Loads one value and then another, and shows what the table has made of them.
create function evolve.retype(mode text, first text, second text) returns text language plpgsql as $f$
declare
    outcome text;
begin
    drop table if exists evolve.m;
    perform evolve.build(mode, format('select 1 as id, %s as x', first));
    outcome := evolve.build(mode, format('select 2 as id, %s as x', second));
    if outcome like 'success%' then
        execute $$select string_agg(coalesce(x::text, 'null'), ' and ' order by id) from evolve.m$$ into outcome;
        outcome := substr((table evolve.columns), 15) || ': ' || outcome;
    end if;
    return outcome;
end $f$;
\pset format unaligned
\pset tuples_only on

select evolve.build('ignore', 'select 1 as id, 10 as a');
select evolve.build('ignore', 'select 20 as b, 20 as a, 2 as id');
select evolve.build('ignore', 'select 3 as id');
select evolve.build('fail', 'select 3::bigint as id, 30 as b');
select evolve.build('append_new_colums', 'select 3 as id, 30 as a');
select evolve.build('append_new_columns', 'select 4 as id, 40 as "B b"');
table evolve.columns;
select * from evolve.m order by 1;
select evolve.build('sync_all_columns', 'select 5 as id, 50 as "B b", true as c');
table evolve.columns;
select * from evolve.m order by 1;

-- A column widens when a value needs it.
set datestyle = iso;
select evolve.retype('ignore', first, second) from (values
    ('5', '5.75'),
    ('5', '6.00'),
    ('5', '3000000000'),
    ('5', '0.5::float8'),
    ('5::bigint', '0.5::float8'),
    ('0.1::float8 + 0.2::float8', '12345678901234567.89'),
    ('123.4::numeric(4,1)', '1.234::numeric(4,3)'),
    ($$date '2020-01-01'$$, $$timestamp '2020-01-02 03:04'$$),
    ($$date '2020-01-01'$$, $$timestamp '2020-01-02 00:00'$$),
    ('array[1]', 'array[1.5]'),
    ($$'abcd'::varchar(4)$$, $$'e'::varchar(8)$$),
    ($$'abcd'::varchar(4)$$, $$'efghijk'::text$$),
    ($$'a'::text$$, $$'b'::varchar(300)$$),
    ($$'{}'::jsonb$$, $$'[ ]'::json$$),
    ('5', 'null'),
    ('5', $$'five'$$),
    ('5', 'current_date')
) as cases (first, second);

-- Syncing follows the query, but never narrows.
select evolve.retype('sync_all_columns', first, second) from (values
    ('5', '6::bigint'),
    ('5.75', '6'),
    ('5.75::numeric(5,2)', '6'),
    ('5', $$'five'$$),
    ($$'abcdefgh'::varchar(8)$$, $$'i'::varchar(4)$$),
    ($$timestamp '2020-01-01 03:04'$$, $$date '2020-01-02'$$)
) as cases (first, second);
select evolve.retype('fail', $$'a'::varchar(1)$$, $$'bc'::varchar(2)$$);

-- Widening keeps the column's place, collation, index and views.
drop table evolve.m;
select evolve.build('ignore', $$select 'abcd'::varchar(4) collate "C" as code, 1 as id$$);
create unique index by_hand on evolve.m (code);
create view evolve.codes as select code from evolve.m;
select evolve.build('ignore', $$select 'abcdefgh'::varchar(8) as code, 2 as id$$);
table evolve.columns;
select code, collation for (code) from evolve.codes order by 1;
select indexname from pg_indexes where schemaname = 'evolve';

-- A contract's sizes stay, so a value is rounded or refused as it was in the first load.
drop table evolve.m cascade;
select transformer_load_files('evolve', jsonb_build_object('dbt_project.yml', 'name: evolve',
    'models/m.sql', $$select {{ var('rate') }} as rate, '{{ var("code") }}'::text as code$$,
    'models/m.yml', $$
models:
  - name: m
    config: {materialized: incremental, on_schema_change: fail, contract: {enforced: true}}
    columns: [{name: rate, data_type: "numeric(3, 1)"}, {name: code, data_type: varchar(2)}]$$));
select run.status
from unnest(array['{"rate": 1.25, "code": "a"}', '{"rate": 2.25, "code": "b"}', '{"rate": 3.5, "code": "long"}']::jsonb[]) given,
     transformer_run('evolve', vars => given, raise_on_failure => false) run;
select * from evolve.m order by 1;

select transformer_drop('evolve');
drop schema evolve cascade;
