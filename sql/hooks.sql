-- Hooks, and the statements that they may hold.
\set project hk
\set ECHO none
\i sql/include/build.sql
\set ECHO all

\set table '{{ config(materialized="table") }} '
create schema hk;
create table hk.log (n serial, what text);

-- In dbt's order, in a worker, where VACUUM can run.
select transformer_load_files('hk', jsonb_build_object('dbt_project.yml', 'name: hk', 'models/t.sql', $$
{{ config(materialized='table',
    pre_hook=["insert into hk.log (what) values ('pre')",
              before_begin("insert into hk.log (what) values ('outside pre')"), "{{ '' }}", "-- nothing"],
    post_hook=[after_commit("vacuum {{ this }}; insert into hk.log (what) values ('outside post')"),
               "begin; insert into hk.log (what) select 'post ' || id from {{ this }}; commit"]) }}
select 1 as id$$));
select status from transformer_build('hk');
select what from hk.log order by n;

-- In the caller's transaction it cannot.
select pg_temp.build(array['models/t.sql', '{{ config(post_hook=after_commit("vacuum {{ this }}")) }}' || :'table' || 'select 2 as id']);

-- A failing hook undoes the node, whatever it claims to commit.
select pg_temp.build(array['models/t.sql', E'{{ config(post_hook="commit;\nselect nope") }}' || :'table' || 'select 3 as id']);
select * from hk.t;

select pg_temp.build(array[
    'models/a.sql', '{{ config(post_hook="rollback") }} select 1',
    'models/b.sql', '{{ config(pre_hook="savepoint s", post_hook="rollback to s") }} select 1',
    'models/c.sql', '{{ config(post_hook="begin; prepare transaction ''x''") }} select 1',
    'models/d.sql', '{{ config(pre_hook="copy hk.t to stdout") }} select 1']);

-- Hooks that expect a new table give the same result at every build.
select array['models/t.sql', $${{ config(materialized='table', post_hook=[
    "create index if not exists guarded on {{ this }} (id)",
    "create index named on {{ this }} (lower(label))",
    "create index on {{ this }} (label)",
    "create index on {{ this }} (upper(label))",
    "alter table {{ this }} add primary key (id)",
    "alter table {{ this }} add constraint positive check (id > 0), add check (id < 9), add unique (label)",
    "create policy everyone on {{ this }} using (true)",
    "create statistics hk.pair on id, label from {{ this }}",
    "create view hk.above as select id from {{ this }}",
    "alter publication regress_hk add table {{ this }}",
    "alter table {{ this }} add column extra int"]) }}
select 1 as id, 'a'::varchar as label$$] as files \gset
set client_min_messages = error; -- wal_level may be too low to subscribe
create publication regress_hk;
set client_min_messages = warning;
create function pg_temp.objects() returns text language sql as $$
    select (select count(*) from pg_index where indrelid = 'hk.t'::regclass) || ' indexes, ' ||
           (select count(*) from pg_constraint where conrelid = 'hk.t'::regclass and contype <> 'n') || ' constraints'
$$;
select pg_temp.build(:'files'), pg_temp.objects();
select pg_temp.build(:'files'), pg_temp.objects();
select pg_temp.build(:'files'), pg_temp.objects();
select * from hk.t;

drop publication regress_hk;
select transformer_drop('hk');
drop schema hk cascade;

-- A compiled node knows where dbt would write its SQL.
select count(*) from transformer_load_files('hook_paths', jsonb_build_object(
  'dbt_project.yml', $$
name: hook_paths
on-run-end: "{% if execute %}create table hook_paths.ended as select '{{ results[0].node.compiled_path }} {{ results[0].node.build_path }}' as path{% endif %}"$$,
  'models/m.sql', $${{ config(materialized='table', post_hook="insert into {{ this }} values ('{{ model.compiled_path }}')") }}
select '' as path limit 0$$));
select status from transformer_run('hook_paths');
table hook_paths.m union all table hook_paths.ended;
select transformer_drop('hook_paths');
drop schema hook_paths cascade;
