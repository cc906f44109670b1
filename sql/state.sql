set client_min_messages = error;
\pset tuples_only on
\pset format unaligned

create temp table files (path text primary key, content text);
create function pg_temp.edit(path text, content text) returns void language sql as $$
    insert into files values (path, content) on conflict (path) do update set content = excluded.content;
    select transformer_load_files('state', jsonb_object_agg(path, content)) from files f where f.content is not null;
$$;
create function pg_temp.ls(selection text, target text default null) returns text language sql as $$
    select selection || ': ' || coalesce(string_agg(name, ' ' order by name), '-')
    from transformer_ls('state', selection, target => target, indirect_selection => 'empty');
$$;
create function pg_temp.build(selection text default null) returns text language sql as $$
    select 'build: ' || status from transformer_build('state', selection, raise_on_failure => false);
$$;
create schema state_raw;
create table state_raw.events as select timestamptz '2024-01-01 00:00Z' as at;

insert into files values
('dbt_project.yml', 'name: state'),
('macros/outer.sql', $${% macro outer() %}{{ adapter.dispatch('inner')() }}{% endmacro %}$$),
('macros/inner.sql', '{% macro default__inner() %}1{% endmacro %}'),
('macros/after.sql', '{% macro after() %}select 1{% endmacro %}'),
('seeds/rates.csv', E'id\n1\n'),
('models/a.sql', 'select {{ outer() }} as id'),
('models/b.sql', $${{ config(post_hook="{{ after() }}") }} select * from {{ ref('a') }}$$),
('models/e.sql', $${{ config(materialized='ephemeral') }} select 1 as id$$),
('models/e1.sql', $$select * from {{ ref('e') }}$$),
('models/e2.sql', $$select * from {{ ref('e') }}$$),
('models/sources.yml', $$
sources: [{name: raw, schema: state_raw, tables: [{name: events, config: {loaded_at_field: at, freshness: {warn_after: {count: 1, period: day}}}}]}]$$);
select pg_temp.edit('models/p.yml', 'models: [{name: a, description: One.}]') \gset

-- Before the first build everything is new.
select pg_temp.ls(s) from unnest(array['state:new', 'state:modified', 'state:old', 'result:success']) s;
select pg_temp.build();
select pg_temp.ls(s) from unnest(array['state:new', 'state:modified', 'state:unmodified']) s;
select transformer_configure('state', target => 'other');
select pg_temp.ls('state:old', 'other');

-- What does not change a relation: a description that is not persisted, a tag, a closing newline.
select pg_temp.edit('models/p.yml', 'models: [{name: a, description: Two., config: {tags: x}}]') \gset
select pg_temp.edit('models/a.sql', E'select {{ outer() }} as id\n') \gset
select pg_temp.ls('state:modified');

-- Each aspect.
create temp view aspects as
select pg_temp.ls('state:modified' || aspect)
from unnest(array['', '.body', '.configs', '.relation', '.persisted_descriptions', '.macros', '.contract']) aspect;
select pg_temp.edit('seeds/rates.csv', E'id\n2\n') \gset
select pg_temp.edit('macros/inner.sql', '{% macro default__inner() %}2{% endmacro %}') \gset
select pg_temp.edit('macros/after.sql', '{% macro after() %}select 2{% endmacro %}') \gset
select pg_temp.edit('models/q.yml', $$
models:
  - {name: e1, config: {alias: first}}
  - {name: e2, description: One., config: {persist_docs: {relation: true}, contract: {enforced: true}},
     columns: [{name: id, data_type: integer}]}$$);
table aspects;
select pg_temp.build('state:modified');
select pg_temp.edit('models/q.yml', replace(content, 'One.', 'Two.')) from files where path = 'models/q.yml';
table aspects;

-- A node stays modified until it is built, and a run is not a build.
select pg_temp.edit('models/a.sql', 'select 3 as id') \gset
select pg_temp.build('e2');
select pg_temp.ls('state:modified');
select status from transformer_run('state', 'a');
select pg_temp.ls('state:modified');

-- That run has changed the relation, so going back to the old file is a change too.
select pg_temp.edit('models/a.sql', 'select {{ outer() }} as id') \gset
select pg_temp.ls('state:modified');
select pg_temp.build('state:modified');

-- An ephemeral model is modified until a build includes all that read it.
select pg_temp.edit('models/e.sql', $${{ config(materialized='ephemeral') }} select 2 as id$$) \gset
select pg_temp.build('e1');
select pg_temp.ls('state:modified');
select pg_temp.build('state:modified+');
select pg_temp.ls('state:modified');

-- A failure downstream leaves the cause modified, so that the same selection mends it.
select pg_temp.edit('models/a.sql', $${{ config(materialized='table') }} select 1 as id$$) \gset
select pg_temp.edit('tests/is_two.sql', $$select * from {{ ref('b') }} where id <> 2$$) \gset
select pg_temp.build('state:modified+');
select pg_temp.ls(s) from unnest(array['state:modified', 'state:new', 'result:fail', 'result:success']) s;
select pg_temp.edit('tests/is_two.sql', null) \gset
select pg_temp.build('state:modified+');

-- The state outlives the history.
set transformer.history_runs = 1;
select pg_temp.build('rates');
select pg_temp.ls('state:modified');
reset transformer.history_runs;

-- A source is fresher until a successful build has followed a check that saw its newest row.
select pg_temp.ls('source_status:fresher');
select status from transformer_freshness('state');
select status from transformer_freshness('state');
select pg_temp.ls('source_status:fresher');
select pg_temp.build();
select status from transformer_freshness('state');
select pg_temp.ls('source_status:fresher');
insert into state_raw.events values ('2024-01-02 00:00Z');
select status from transformer_freshness('state');
select pg_temp.ls('source_status:fresher');

select transformer_ls('state', 'state:changed');

select transformer_drop('state');
drop schema state, state_raw cascade;
