-- Changing a relation's columns or kind, with other objects depending on it.
\set project pc
\set ECHO none
\i sql/include/build.sql
\set ECHO all

\set table '{{ config(materialized="table") }} '
create role regress_pc_reader;
create role regress_pc_owner;
select pg_temp.build(array['models/t.sql', :'table' || $$select 1 as id, 'x' as label, 5 as qty$$,
                           'models/tv.sql', 'select * from {{ ref("t") }}']);
select 'pc.t'::regclass::oid as t \gset
grant all on schema pc to regress_pc_owner;
grant select on pc.t to regress_pc_owner;

create view pc.outside with (security_barrier) as select id, qty from pc.t;
alter view pc.outside owner to regress_pc_owner;
grant select (qty) on pc.outside to regress_pc_reader;
comment on view pc.outside is 'outer';
create materialized view pc.outside_m as select qty from pc.outside;
create index outside_index on pc.outside_m (qty);
create table pc.guarded (id int);
create policy known on pc.guarded as restrictive for select to regress_pc_reader using (id in (select qty from pc.t));
alter table pc.t add primary key (qty), add check (qty > 0), alter qty set default 3;
create index on_label on pc.t (label);
comment on index pc.on_label is 'an index';
comment on column pc.t.qty is 'how many';
grant select (label) on pc.t to regress_pc_reader;
alter default privileges in schema pc grant select on tables to public;

-- A column in the middle, and a wider type.
select pg_temp.build(array['models/t.sql', :'table' || $$select 2 as id, 'secret' as added, 'y' as label, 6.5 as qty$$,
                           'models/tv.sql', 'select * from {{ ref("t") }}'], 't');
alter default privileges in schema pc revoke select on tables from public;
select 'pc.t'::regclass::oid = :t;
select attname, atttypid::regtype, attnotnull, attacl is not null, col_description(attrelid, attnum)
from pg_attribute where attrelid = :t and attnum > 0 order by attnum;
select pg_get_indexdef(indexrelid), obj_description(indexrelid, 'pg_class') from pg_index
where indrelid in (:t, 'pc.outside_m'::regclass) order by 1;
select pg_get_constraintdef(oid) from pg_constraint where conrelid = :t and contype <> 'n' order by 1;
select column_name, column_default from information_schema.columns where table_schema = 'pc' and column_default is not null;
select * from pc.tv;
select * from pc.outside;
select * from pc.outside_m;
select relowner::regrole, reloptions, obj_description(oid, 'pg_class'),
       has_column_privilege('regress_pc_reader', oid, 'qty', 'select'),
       has_column_privilege('regress_pc_reader', oid, 'id', 'select')
from pg_class where oid = 'pc.outside'::regclass;
select policyname, permissive, roles, cmd from pg_policies where schemaname = 'pc';
set enable_seqscan = off;
select id from pc.t where label = 'y';
reset enable_seqscan;

-- An outside view that cannot be restored fails the node. Servers differ in how they spell the column.
\set spelling 't\\.(\\w+) does|"(\\w+)" does'
select regexp_replace(pg_temp.build(array[
    'models/t.sql', :'table' || $$select 'a' as added, 'z' as label, 7.5 as qty$$,
    'models/tv.sql', 'select * from {{ ref("t") }}']), :'spelling', '\1\2 does');
select * from pc.t;

-- So does one of the project's, unless the run is to build it.
\set narrow :table 'select 3 as id, 7.5 as qty'
select regexp_replace(pg_temp.build(array[
    'models/t.sql', :'narrow', 'models/tv.sql', 'select label from {{ ref("t") }}'], 't'), :'spelling', '\1\2 does');
select pg_temp.build(array['models/t.sql', :'narrow', 'models/u.sql', :'table' || 'select id from {{ ref("t") }}',
                           'models/tv.sql', 'select id from {{ ref("u") }}']);
select * from pc.tv;

-- Dropped columns and defaults that old rows lack leave no trace in new rows.
alter table pc.t add extra int default 42;
select pg_temp.build(array['models/t.sql', :'table' || 'select 4 as id, 8.5 as qty, null::int as extra']);
select * from pc.t;
select 'pc.t'::regclass::oid = :t;

-- Stored values of the row type must keep their meaning.
create table pc.holder as select t from pc.t;
select pg_temp.build(array['models/t.sql', :'table' || 'select 4 as extra, 8.5 as qty, 5 as id']);
drop table pc.holder;

-- Columns of a table that takes part in a foreign key.
create table pc.child (qty numeric references pc.t on delete cascade);
insert into pc.child values (8.5);
select pg_temp.build(array['models/t.sql', :'table' || $$select 5 as id, 'new' as first, 8.5 as qty$$]);
select * from pc.t join pc.child using (qty);
select pg_get_constraintdef(oid) from pg_constraint where conrelid = 'pc.child'::regclass;

-- Whatever refers to a column by its place follows it to the new one, or stops the move.
select pg_temp.build(array['models/s.sql', :'table' || 'select 1 as a, 2 as b']);
alter table pc.s alter a set not null;
create unique index identity on pc.s (a);
alter table pc.s replica identity using index identity;
create statistics pc.pair on a, b from pc.s;
create trigger on_a before update of a on pc.s for each row execute function suppress_redundant_updates_trigger();
alter table pc.s disable trigger on_a;
create rule large as on update to pc.s where new.b > 5 do instead nothing;
select pg_temp.build(array['models/s.sql', :'table' || 'select 4 as b, 3 as a']);
select * from pc.s;
select pg_get_indexdef(indexrelid), indisreplident from pg_index where indrelid = 'pc.s'::regclass;
select pg_get_triggerdef(oid), tgenabled from pg_trigger where tgrelid = 'pc.s'::regclass;
select substring(definition from 'new\.\w') from pg_rules where schemaname = 'pc';
select stxname from pg_statistic_ext where stxrelid = 'pc.s'::regclass;
create function pc.largest() returns int return (select max(b) from pc.s);
select pg_temp.build(array['models/s.sql', :'table' || 'select 5 as a, 6 as b']);
select pc.largest();

-- A view has no row security.
alter table pc.s enable row level security;
select pg_temp.build(array['models/s.sql', 'select 4 as b, 3 as a']);

-- An unchanged view is not touched, however it is written.
select pg_temp.build(array['models/v.sql', 'select id, qty from pc.t where id > 0']);
create view pc.above as select qty from pc.v;
alter view pc.v set (security_barrier);
grant select on pc.v to regress_pc_reader;
select xmin as rule, ev_class as v from pg_rewrite where ev_class = 'pc.v'::regclass \gset
select pg_temp.build(array['models/v.sql', E'SELECT t.id, /* same */ qty\nFROM pc.t WHERE (id > 0);']);
select xmin::text = :'rule' from pg_rewrite where ev_class = :v;
select pg_temp.build(array['models/v.sql', 'select id, qty, 1 as one from pc.t -- in place']);
select oid = :v, reloptions from pg_class where oid = 'pc.v'::regclass;
select pg_temp.build(array['models/v.sql', 'select qty::int from pc.t']);
select qty, has_table_privilege('regress_pc_reader', 'pc.v', 'select') from pc.above;

-- Between the kinds that hold nothing of their own, freely.
select pg_temp.build(array['models/v.sql', :'table' || 'select 1 as qty']);
select pg_temp.build(array['models/v.sql', '{{ config(materialized="materialized_view") }} select 2 as qty']);
select pg_temp.build(array['models/v.sql', :'table' || 'select 3 as qty']);
select pg_temp.build(array['models/v.sql', 'select 4 as qty']);
select qty, has_table_privilege('regress_pc_reader', 'pc.v', 'select') from pc.above;

-- Rows that a view would displace are given up only on request.
create table pc.by_hand as select 1 as id;
create table pc.blank (id int);
select pg_temp.build(array['models/grown.sql', '{{ config(materialized="incremental") }} select 1 as id']);
select array['models/by_hand.sql', 'select 2 as id', 'models/grown.sql', 'select 2 as id',
             'models/blank.sql', 'select 2 as id'] as files \gset
select replace(pg_temp.build(:'files'), current_database(), 'db');
select * from pc.by_hand, pc.grown, pc.blank;
select pg_temp.build(:'files', full_refresh => true);
select * from pc.by_hand, pc.grown;

select transformer_drop('pc');
drop schema pc cascade;
drop role regress_pc_reader, regress_pc_owner;
