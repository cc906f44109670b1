-- Raw tables and their partitions.
set client_min_messages = warning;
set datestyle = 'ISO, YMD';
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on

create schema "Raw zone";
create view "Raw zone".partitions as
    select inhparent::regclass::text, relname, pg_get_expr(relpartbound, oid), relowner
    from pg_inherits join pg_class on oid = inhrelid
    where relnamespace = '"Raw zone"'::regnamespace and relkind = 'r' order by 1, 3;
set search_path = "Raw zone", public;

select transformer_create_raw_table('"Raw zone"."It''s"', 'id bigint, total number(12, 2) -- gross',
                                    '2020-02-28', '2020-02-29');
select attname, format_type(atttypid, atttypmod), attnotnull from pg_attribute
where attrelid = '"It''s"'::regclass and attnum > 0 order by attnum;
select relname, pg_get_expr from partitions;

-- Rows go in, and stay, however they are addressed.
insert into "It's" (id, etl_date, row_hash, _op) values (1, '2020-02-28', 1, 'I');
update "It's" set id = 2;
delete from "It's" where false;
truncate "It's";
\set VERBOSITY terse
update "It's_20200228" set id = 2;
delete from "It's_20200228";
truncate "It's_20200228";
merge into "It's" using (select 1 as id) s on true when matched then delete;
insert into "It's" (id, etl_date, row_hash, _op) values (1, '2020-02-28', 1, 'X');
insert into "It's" (id, etl_date, row_hash) values (1, '2020-03-01', 1);

-- A partition made by hand is left as it is, and guarded.
create table by_hand partition of "It's" for values from ('2020-03-01') to ('2020-03-03');
insert into "It's" (id, etl_date, row_hash) values (2, '2020-03-01', 2);
delete from by_hand;
create index on "It's" (row_hash);
select transformer_add_partitions('"It''s"', '2020-02-27', '2020-03-03');
truncate by_hand;
select count(*) from "It's";

-- It resumes after the last partition, and has nothing to do a second time.
select transformer_add_partitions('"It''s"', last_day => '2020-03-05');
select transformer_add_partitions('"It''s"', last_day => '2020-03-05');
select relname, pg_get_expr from partitions;
select count(*) from pg_indexes where tablename = 'It''s_20200305';

-- What is refused.
select transformer_add_partitions('"It''s"');
select transformer_add_partitions('"It''s"', '2020-03-05', '2020-03-04');
select transformer_add_partitions('"It''s"', 'infinity');
select transformer_add_partitions('by_hand');
select transformer_create_raw_table('"It''s"', 'id int');
select transformer_create_raw_table('twice', 'row_hash bigint');
select transformer_add_partitions(0::regclass);
select transformer_create_raw_table('two', 'id int); create table three (id int');
select transformer_create_raw_table('nowhere.t', 'id int');

-- By default: today and a week ahead, for all the caller's own tables. Long names stay apart.
create role regress_loader;
grant usage on schema transformer_catalog to regress_loader;
grant usage, create on schema "Raw zone" to regress_loader;
begin;
set local role regress_loader;
select transformer_create_raw_table(repeat('n', 63), 'id int') is not null;
select transformer_create_raw_table(repeat('n', 62), 'id int',
                                    last_day => (now() at time zone 'UTC')::date) is not null;
select transformer_add_partitions();
insert into nnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnn (id, row_hash)
    values (1, 1) returning etl_date = etl_time::date;
reset role;
select transformer_add_partitions(repeat('n', 62)::regclass,
                                  last_day => (now() at time zone 'UTC')::date + 8);
select count(*) from partitions where relowner = 'regress_loader'::regrole;
set local role regress_loader;
select transformer_add_partitions('"It''s"');
rollback;

-- The tables do not need the extension.
begin;
drop extension transformer;
insert into "It's" (id, etl_date, row_hash) values (3, '2020-03-05', 3) returning id;
delete from "It's";
rollback;

reset search_path;
drop schema "Raw zone" cascade;
drop owned by regress_loader;
drop role regress_loader;
