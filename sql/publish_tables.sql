-- A rebuilt table keeps its identity, and is published only if its tests pass.
\set project pt
\set ECHO none
\i sql/include/build.sql
\set ECHO all

\set table '{{ config(materialized="table") }} '
create schema pt;
create role regress_pt_reader;
create table pt.src as select 1 as id, 10 as qty, repeat(md5('a'), 2) as note;
\set model :table 'select * from pt.src'
select pg_temp.build(array['models/t.sql', :'model', 'models/tv.sql', 'select id, qty from {{ ref("t") }}']);
select 'pt.t'::regclass::oid as t, 'pt.tv'::regclass::oid as tv \gset

-- What others have hung on it.
create view pt.outside as select qty from pt.t;
create materialized view pt.outside_m as select qty from pt.tv;
create table pt.holder (r pt.t);
create table pt.guarded (id int);
create policy only_known on pt.guarded as restrictive using (id in (select id from pt.t));
grant select on pt.t to regress_pt_reader;
create unique index by_hand on pt.t (id);
create index by_expression on pt.t (lower(left(note, 9)) desc) where qty > 0;
comment on table pt.t is 'kept';
alter table pt.t enable row level security, set (fillfactor = 70, toast.autovacuum_enabled = off);
create policy own on pt.t using (qty > 0);

insert into pt.src select 2, 20, string_agg(md5(n::text), '') from generate_series(1, 2000) n;
select pg_temp.build(array['models/t.sql', :'model', 'models/tv.sql', 'select id, qty from {{ ref("t") }}'], 't');
select 'pt.t'::regclass::oid = :t, 'pt.tv'::regclass::oid = :tv;
select * from pt.tv order by id;
select sum(qty) from pt.outside;
select has_table_privilege('regress_pt_reader', 'pt.t', 'select'), obj_description(:t, 'pg_class');
select polname from pg_policy where polrelid in (:t, 'pt.guarded'::regclass) order by 1;
select t.relrowsecurity, t.reloptions, t.reltuples, toast.relname = 'pg_toast_' || t.oid, toast.reloptions
from pg_class t join pg_class toast on toast.oid = t.reltoastrelid where t.oid = :t;
select n_distinct, histogram_bounds from pg_stats where (schemaname, tablename, attname) = ('pt', 't', 'qty');
set enable_seqscan = off;
select qty, length(note), note = (select note from pt.src where id = 2) from pt.t where id = 2;
select id from pt.t where lower(left(note, 9)) = left(md5('1'), 9) and qty > 0;
reset enable_seqscan;

-- Its indexes and constraints apply to the new rows.
alter table pt.t add constraint small check (qty < 100) not valid, alter id set not null;
select pg_temp.build(array['models/t.sql', :'model' || ' union all select 1, 1, null']);
select pg_temp.build(array['models/t.sql', :'model' || ' union all select 3, 100, null']);
select pg_temp.build(array['models/t.sql', :'model' || ' union all select null, 1, null']);
select count(*) from pt.t;

-- A failed test leaves the last version. Tests may name columns in any way.
\set tests 'models: [{name: t, columns: [{name: qty, data_tests: [not_null]}]}]'
\set qualified 'select t.id from {{ ref("t") }} where {{ ref("t") }}.qty is null'
update pt.src set qty = null where id = 1;
select pg_temp.build(array['models/t.sql', :'model', 'models/s.yml', :'tests', 'tests/qualified.sql', :'qualified',
                           'models/tv.sql', 'select id, qty from {{ ref("t") }}']);
select qty from pt.t where id = 1;

-- Tests see what post-hooks leave, and still withhold.
select pg_temp.build(array['models/s.yml', :'tests', 'models/t.sql',
    '{{ config(post_hook="update {{ this }} set qty = 7 where qty is null") }}' || :'model']);
select pg_temp.build(array['models/s.yml', :'tests', 'models/t.sql',
    '{{ config(post_hook="update {{ this }} set qty = null") }}' || :'model']);
select qty from pt.t where id = 1;
select pg_temp.build(array['models/s.yml', :'tests', 'models/t.sql', '{{ config(publish="always") }}' || :'model']);
select qty is null from pt.t where id = 1;

-- unlogged follows the config, in both directions.
select pg_temp.build(array['models/t.sql', '{{ config(unlogged=true) }}' || :'model']);
select distinct relpersistence from pg_class where oid in (:t, 'pt.by_hand'::regclass);
select pg_temp.build(array['models/t.sql', :'model']);
select distinct relpersistence from pg_class where oid in (:t, 'pt.by_hand'::regclass);

-- A table that others refer to keeps the rows that stay, so nothing cascades.
create table pt.child (id int references pt.t (id) on delete cascade);
create table pt.strict_child (id int references pt.t (id));
insert into pt.child values (1), (2);
insert into pt.strict_child values (2);
alter table pt.t force row level security;
update pt.src set qty = 11 where id = 1;
insert into pt.src values (3, 30, 'new');
select pg_temp.build(array['models/t.sql', :'model']);
select id, qty from pt.t order by id;
select count(*) from pt.child;
select pg_temp.build(array['models/t.sql', :'model' || ' where id <> 2']);
select count(*), (select count(*) from pt.child) from pt.t;

-- No trigger alters the rows, partitions stay, and a table that inherits keeps its rows.
create table pt.parted (id int) partition by range (id);
create table pt.low partition of pt.parted for values from (0) to (2);
create table pt.high partition of pt.parted default;
create table pt.parent as select 9 as id;
create table pt.heir () inherits (pt.parent);
insert into pt.heir values (8);
create table pt.watched (id int);
create function pt.double() returns trigger language plpgsql as 'begin new.id = new.id * 2; return new; end';
create trigger double before insert on pt.watched for each row execute function pt.double();
\set ids :table 'select id from pt.src'
select pg_temp.build(array['models/parted.sql', :'ids', 'models/parent.sql', :'ids', 'models/watched.sql', :'ids']);
select tableoid::regclass, id from pt.parted order by id;
select tableoid::regclass, id from pt.parent order by id;
select id from pt.watched order by id;

-- Only its owner may rebuild a table.
create table pt.foreign_owned as select 1 as id;
grant all on schema pt, transformer_catalog to regress_pt_reader;
grant all on pt.foreign_owned to regress_pt_reader;
set role regress_pt_reader;
select transformer_load_files('pt_other', jsonb_build_object(
    'dbt_project.yml', 'name: pt_other', 'models/foreign_owned.sql', :'table' || 'select 2 as id'));
select from transformer_configure('pt_other', schema => 'pt');
select status from transformer_build('pt_other', raise_on_failure => false);
select split_part(message, E'\n', 1) from transformer_results('pt_other');
select transformer_drop('pt_other');
reset role;
revoke all on schema transformer_catalog from regress_pt_reader;

-- A table is built by a parallel plan.
set parallel_setup_cost = 0; set parallel_tuple_cost = 0; set min_parallel_table_scan_size = 0;
create table pt.many as select generate_series(1, 5000) as n;
create function pt.in_parallel_mode() returns boolean language plpgsql parallel safe as $$
begin
    perform set_config('work_mem', '1MB', true);
    return false;
end $$;
select pg_temp.build(array['models/p.sql', :'table' || 'select n * 2 as n from pt.many']);
select count(*), sum(n) from pt.p;
select regexp_match(pg_temp.build(array['models/p.sql', :'table' || 'select pt.in_parallel_mode() from pt.many']),
                    'during a parallel operation');

select relname from pg_class where relnamespace = 'pt'::regnamespace and relname ~ 'candidate';

select transformer_drop('pt');
drop schema pt cascade;
drop role regress_pt_reader;
