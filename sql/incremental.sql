-- Incremental strategies and their options.
set client_min_messages = warning;
\set SHOW_CONTEXT never
\pset null (null)

create schema inc;
create table inc.src (id int, part text, qty int);

-- Builds one model, inc.m, and tells how that went.
create function inc.build(config text, query text default 'select * from inc.src',
                          macros text default '', refresh boolean default false)
returns text language sql as $f$
    select transformer_load_files('inc', jsonb_build_object(
        'dbt_project.yml', 'name: inc', 'macros/macros.sql', macros,
        'models/m.sql', format('{{ config(materialized="incremental", %s) }} %s', config, query)));
    select transformer_run('inc', full_refresh => refresh, raise_on_failure => false);
    select status || ': ' || split_part(message, e'\nCONTEXT', 1) from transformer_results('inc');
$f$;
create function inc.source(rows text) returns void language plpgsql as $f$
begin
    execute 'truncate inc.src; insert into inc.src values ' || rows;
end $f$;
\pset format unaligned
\pset tuples_only on

-- Append is the default without a key.
select inc.source($$(1, 'a', 10)$$), inc.build('');
select inc.build('');
select inc.build($$incremental_strategy='append', unique_key='id'$$);
select inc.build($$incremental_strategy='merge'$$);
select count(*) from inc.m;
select inc.build('', refresh => true);
select inc.build('full_refresh=false', refresh => true);

-- With a key it is delete+insert, whose key need not be unique.
select inc.source($$(1, 'b', 11), (2, 'a', 20), (2, 'b', 21)$$), inc.build($$unique_key='id'$$);
select * from inc.m order by 1, 2;
select inc.source($$(2, 'b', 22)$$), inc.build($$unique_key="id || '-' || part"$$);
select inc.source($$(2, 'a', 23)$$), inc.build($$unique_key='id, part'$$);
select * from inc.m order by 1, 2;
select inc.source($$(2, 'c', 24)$$),
       inc.build($$unique_key='id', incremental_predicates=['DBT_INTERNAL_DEST.qty > 22']$$);
select * from inc.m order by 1, 2;

-- A row is left alone only if it is unchanged, and the only one of its key.
select inc.source($$(1, 'b', 11), (2, 'b', 22)$$), inc.build($$unique_key='id'$$);
select * from inc.m order by 1, 2;
select inc.source($$(1, 'b', 11), (1, 'b', 11)$$), inc.build($$unique_key='id'$$);
select * from inc.m order by 1, 2;
drop table inc.m;

-- A merge writes only the rows that differ, also where the type has no equality.
\set merge 'incremental_strategy="merge", unique_key="ID"'
\set with_json 'select *, to_json(qty) as doc from inc.src'
select inc.source($$(1, 'a', 10), (2, 'b', null)$$), inc.build(:'merge', :'with_json');
select inc.build(:'merge', :'with_json');
select inc.source($$(1, 'a', 10), (2, 'b', 20), (3, 'c', 30)$$), inc.build(:'merge', :'with_json');
select * from inc.m order by 1;

-- A batch that repeats a key changes nothing.
select inc.source($$(1, 'x', 0), (4, 'a', 40), (4, 'b', 41)$$), inc.build(:'merge', :'with_json');
select count(*), sum(qty) from inc.m;
drop table inc.m;

-- The columns that a merge updates.
select inc.source($$(1, 'a', 10)$$), inc.build(:'merge');
select inc.source($$(1, 'b', 11)$$), inc.build(:'merge' || ', merge_update_columns=["PART"]');
table inc.m;
select inc.source($$(1, 'c', 12)$$), inc.build(:'merge' || ', merge_exclude_columns=["PART"]');
table inc.m;
select inc.build(:'merge' || ', merge_update_columns=["prat"]');
select inc.build(:'merge' || ', merge_update_columns=["part"], merge_exclude_columns=["qty"]');

-- A row that fails a predicate is no match, so the key comes to be there twice.
select inc.build(:'merge' || ', incremental_predicates=["DBT_INTERNAL_DEST.part = DBT_INTERNAL_SOURCE.part"]');
select * from inc.m order by 2;
drop table inc.m;

-- Partly null keys match each other. A row whose key is wholly null replaces none.
\set pair 'unique_key=["id", "part"], incremental_strategy='
select inc.source($$(1, null, 1), (null, 'a', 1), (null, null, 1), (1, 'a', 1)$$),
       inc.build(:'pair' || '"merge"');
select inc.source($$(1, null, 2), (null, null, 3), (2, null, 4)$$), inc.build(:'pair' || '"merge"');
select inc.source($$(null, 'a', 5), (null, null, 6)$$), inc.build(:'pair' || '"delete+insert"');
select * from inc.m order by 1, 2;
drop table inc.m;

-- Names stay names.
\set odd 'select id as "Order ""№""", qty as "select" from inc.src'
\set odd_key 'incremental_strategy="merge", unique_key=''"Order ""№"""'''
select inc.source($$(1, 'a', 10)$$), inc.build(:'odd_key', :'odd');
select inc.source($$(1, 'a', 11)$$), inc.build(:'odd_key', :'odd');
table inc.m;
drop table inc.m;

select inc.build($$unique_key='idd'$$);
select inc.build($$unique_key='idd'$$);
select inc.build($$incremental_strategy='insert_overwrite'$$);

-- A strategy of the project's own, and one of dbt's that the project replaces.
select inc.source($$(1, 'z', 0), (2, 'b', 20)$$),
       inc.build($$incremental_strategy='new_only', unique_key='id'$$, macros => $$
    {% macro get_incremental_new_only_sql(args) %}
        insert into {{ args.target_relation }}
        select {{ args.dest_columns | map(attribute='quoted') | join(', ') }} from {{ args.temp_relation }}
        where {{ args.unique_key }} not in (select id from {{ args.target_relation }})
    {% endmacro %}$$);
select inc.build(:'merge', macros => $$
    {% macro postgres__get_merge_sql(target, source, unique_key, dest_columns, predicates) %}
        update {{ target }} set qty = qty + (select count(*) from {{ source }})
    {% endmacro %}$$);
select * from inc.m order by 1;

-- A batch that fails a test is never seen.
select transformer_load_files('inc', jsonb_build_object('dbt_project.yml', 'name: inc',
    'models/m.sql', format('{{ config(materialized="incremental", %s) }} select * from inc.src', :'merge'),
    'models/m.yml', 'models: [{name: m, columns: [{name: qty, tests: [not_null]}]}]'));
select inc.source($$(1, 'a', null)$$);
select status from transformer_build('inc', raise_on_failure => false);
select name, status from transformer_results('inc') order by 1;
select * from inc.m order by 1;

-- No batch is left behind.
select count(*) from pg_class where relnamespace = pg_my_temp_schema();

select transformer_drop('inc');
drop schema inc cascade;
