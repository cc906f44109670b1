-- Snapshots, on a clock that the test sets.
set client_min_messages = warning;
set datestyle = iso;
\set SHOW_CONTEXT never
\pset null (null)

create schema snap;
create table snap.src (id int, name text, changed date);

create function snap.build(today date, rows text, config text, query text default 'select * from snap.src',
                           macros text default '', refresh boolean default false)
returns text language plpgsql as $f$
begin
    execute 'truncate snap.src; insert into snap.src values ' || rows;
    perform transformer_load_files('snap', jsonb_build_object('dbt_project.yml', 'name: snap',
        'macros/macros.sql', macros ||
            format('{%% macro postgres__snapshot_get_time() %%} date %L {%% endmacro %%}', today),
        'snapshots/s.sql',
            format('{%% snapshot s %%} {{ config(%s) }} %s {%% endsnapshot %%}', config, query)));
    perform transformer_build('snap', full_refresh => refresh, raise_on_failure => false);
    return (select status || ': ' || split_part(message, e'\nCONTEXT', 1) from transformer_results('snap'));
end $f$;
\pset format unaligned
\pset tuples_only on
\set by_time 'strategy="timestamp", unique_key="id", updated_at="changed"'
\set versions 'select id, name, dbt_valid_from, dbt_valid_to from snap.s order by 1, 3 nulls first, 4'
\set ids 'select count(*) as versions, count(distinct dbt_scd_id) as ids from snap.s'

-- The timestamp strategy, with dbt's columns and ids. A full refresh keeps the history.
select snap.build('2024-01-15', $$(1, 'a', '2024-01-01'), (2, 'b', '2024-01-01'), (3, 'c', '2024-01-01')$$, :'by_time');
select snap.build('2024-02-15', $$(1, 'A', '2024-02-01'), (2, 'B', '2024-01-01'), (4, 'd', '2024-02-01')$$, :'by_time',
                  refresh => true);
\pset tuples_only off
select * from snap.s order by id, dbt_valid_from;
\pset tuples_only on
select bool_and(dbt_scd_id = md5(id || '|' || changed)) from snap.s;

-- A repeated key fails, at first and later.
select snap.build('2024-03-15', $$(1, 'x', '2024-03-01'), (1, 'y', '2024-03-01')$$, :'by_time');
:ids;

-- A table in which dbt has repeated a version is adopted.
insert into snap.s select * from snap.s where id = 4;
select snap.build('2024-03-15', $$(4, 'D', '2024-03-01')$$, :'by_time');
select name, dbt_valid_to from snap.s where id = 4 order by 2;
drop table snap.s;
select snap.build('2024-03-15', $$(1, 'x', '2024-03-01'), (1, 'y', '2024-03-01')$$, :'by_time');
select to_regclass('snap.s');

-- A row with a null key ends no other, and a time that was null may arrive.
select snap.build('2024-01-15', $$(null, 'a', '2024-01-01'), (1, 'b', null)$$, :'by_time');
select snap.build('2024-01-16', $$(null, 'a', '2024-01-01'), (1, 'b', null)$$, :'by_time');
select snap.build('2024-02-15', $$(null, 'A', '2024-02-01'), (1, 'B', '2024-02-01')$$, :'by_time');
:versions;
drop table snap.s;

-- A deleted row comes back with its old time, and then changes.
\set invalidate :by_time ', invalidate_hard_deletes=true'
select snap.build('2024-01-15', $$(1, 'a', '2024-01-01'), (2, 'b', '2024-01-01')$$, :'invalidate');
select snap.build('2024-02-15', $$(2, 'b', '2024-01-01')$$, :'invalidate');
select snap.build('2024-03-15', $$(1, 'a', '2024-01-01'), (2, 'b', '2024-01-01')$$, :'invalidate');
select snap.build('2024-04-15', $$(1, 'A', '2024-03-01'), (2, 'b', '2024-01-01')$$, :'invalidate');
:versions;
:ids;

\set new_record :by_time ', hard_deletes="new_record"'
select snap.build('2024-05-15', $$(2, 'b', '2024-01-01')$$, :'new_record');
drop table snap.s;
select snap.build('2024-01-15', $$(1, 'a', '2024-01-01'), (2, 'b', '2024-01-01')$$, :'new_record');
select snap.build('2024-02-15', $$(2, 'b', '2024-01-01')$$, :'new_record');
select snap.build('2024-02-16', $$(2, 'b', '2024-01-01')$$, :'new_record');
select snap.build('2024-03-15', $$(1, 'a', '2024-01-01'), (2, 'b', '2024-01-01')$$, :'new_record');
select id, dbt_valid_from, dbt_valid_to, dbt_is_deleted from snap.s order by 1, 2;
:ids;
drop table snap.s;

-- The check strategy: some columns, twice at one time, then all with a new one of json.
\set by_check 'strategy="check", unique_key=["id", "id % 2"], check_cols='
select snap.build('2024-01-15', $$(1, 'a', '2024-01-01'), (2, null, null)$$, :'by_check' || '["name"]');
select snap.build('2024-02-15', $$(1, 'a', '2024-02-01'), (2, 'b', null)$$, :'by_check' || '["name"]');
select snap.build('2024-02-15', $$(1, 'a', '2024-02-01'), (2, 'B', null)$$, :'by_check' || '["name"]');
:versions;
:ids;
select snap.build('2024-03-15', $$(1, 'a', null)$$, :'by_check' || '"all"', 'select *, to_json(id) as doc from snap.src');
select snap.build('2024-04-15', $$(1, 'a', null)$$, :'by_check' || '"all"', 'select *, to_json(id) as doc from snap.src');
select doc, dbt_valid_to from snap.s where id = 1 order by 2;
drop table snap.s;

-- Other names, and a time for "still current".
\set renamed :by_time ', dbt_valid_to_current="date ''9999-12-31''", snapshot_meta_column_names={"dbt_valid_to": "Ends", "dbt_updated_at": "seen"}'
select snap.build('2024-01-15', $$(1, 'a', '2024-01-01')$$, :'renamed');
select snap.build('2024-02-15', $$(1, 'A', '2024-02-01')$$, :'renamed');
select name, seen, ends from snap.s order by 2;
drop table snap.s;

-- A strategy of the project's own.
\set longer '{% macro snapshot_longer_strategy(node, stored, source, config, exists) %} {{ return({"unique_key": "id", "updated_at": "changed", "scd_id": snapshot_hash_arguments(["id", "name"]), "row_changed": "length(" ~ source ~ ".name) > length(" ~ stored ~ ".name)"}) }} {% endmacro %}'
select snap.build('2024-01-15', $$(1, 'a', '2024-01-01'), (2, 'b', '2024-01-01')$$, 'strategy="longer", unique_key="id"', macros => :'longer');
select snap.build('2024-02-15', $$(1, 'aa', '2024-02-01'), (2, 'c', '2024-02-01')$$, 'strategy="longer", unique_key="id"', macros => :'longer');
:versions;
select snap.build('2024-03-15', $$(1, 'a', null)$$, 'strategy="longer", unique_key="id"');

select count(*) from pg_class where relnamespace = pg_my_temp_schema();
select transformer_drop('snap');
drop schema snap cascade;
