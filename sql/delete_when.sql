-- Soft deletes in a merge.
set client_min_messages = warning;
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on

create schema gone;
create table gone.src (id int, v text, _op text);
create function gone.build(config text default $$delete_when="_op = 'D' -- a tombstone"$$,
                           refresh boolean default false)
returns text language sql as $f$
    select transformer_load_files('gone', jsonb_build_object(
        'dbt_project.yml', 'name: gone
models: {gone: {+materialized: incremental, +incremental_strategy: merge, +unique_key: id}}',
        'models/m.sql', format('{{ config(%s) }} select * from gone.src -- all', config)));
    select transformer_run('gone', full_refresh => refresh, raise_on_failure => false);
    select status || ': ' || split_part(message, e'\nCONTEXT', 1) from transformer_results('gone');
$f$;

-- The first build leaves them out. A null condition keeps the row.
insert into gone.src values (1, 'a', 'I'), (2, 'b', null), (3, 'c', 'D'), (null, 'n', 'I'), (4, 'd', 'I');
select gone.build();
select * from gone.m order by id;

-- Matches are deleted, and a null key has none; a deletion without a match inserts nothing.
update gone.src set _op = 'D' where id = 1 or id is null;
update gone.src set v = 'B' where id = 2;
insert into gone.src values (5, 'e', 'D'), (6, 'f', 'I');
select gone.build();
select * from gone.m order by id;
select gone.build();

-- A key can come back.
update gone.src set _op = 'I' where id = 1;
select gone.build();

-- Neither a full refresh nor the load of an empty table brings them in.
select gone.build(refresh => true);
truncate gone.m;
select gone.build();
select array_agg(id order by id) from gone.m;

-- It deletes even if no column is updated, and only what the predicates let it match.
update gone.src set _op = 'D' where id in (1, 2);
delete from gone.src where _op <> 'D';
select gone.build($$delete_when="iff(_op = 'D', true, false)", merge_exclude_columns=['id', 'v', '_op'],
                    incremental_predicates=['DBT_INTERNAL_DEST.id > 1']$$);
select array_agg(id order by id) from gone.m;

-- Where it could not work, it is refused.
select gone.build($$delete_when="true", incremental_strategy="delete+insert"$$);
select gone.build($$delete_when="true", unique_key=none$$);
select gone.build($$delete_when="true", materialized="table"$$);
select split_part(gone.build($$delete_when="nope"$$), e'\n', 1);
select gone.build($$delete_when=1$$);
select array_agg(id order by id) from gone.m;

select transformer_drop('gone');
drop schema gone cascade;
