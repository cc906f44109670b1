set client_min_messages = warning;
\pset format unaligned
\pset tuples_only on

select transformer_load_files('ephemeral', jsonb_build_object(
'dbt_project.yml', 'name: ephemeral
models: {ephemeral: {parts: {+materialized: ephemeral}}}',
'models/parts/one.sql', $$select 1 as n; -- one$$,
'models/parts/two.sql', $$with x as (select * from {{ ref('one') }}) select n + 1 as n from x$$,
'models/parts/three.sql', $$select a.n + b.n as n from {{ ref('one') }} a, {{ ref('two') }} b$$,
'models/parts/' || repeat('l', 55) || 'a.sql', 'select 4 as n',
'models/parts/' || repeat('l', 55) || 'b.sql', 'select 5 as n',
'models/parts/odd.sql', $${{ config(alias='é "one".') }} select 6 as n$$,
'models/parts/upper.sql', $${{ config(alias='ONE', schema='other') }} select 7 as n$$,
'models/hoisted.sql', $$select a.n + b.n as n from {{ ref('three') }} a, {{ ref('two') }} b$$,
'models/commented.sql', $$-- with
/* with /* with */ ( */ WITH x as (select n from {{ ref('one') }}) select * from x -- end$$,
'models/recursion.sql', $$with /* */ recursive r as (select n from {{ ref('one') }}
union all select n + 1 from r where n < 3) select max(n) as n from r$$,
'models/named_recursive.sql', $$with recursive as (table {{ ref('two') }}) select * from recursive$$,
'models/ordinality.sql', $$select o as n from {{ ref('one') }}, unnest(array[n]) with ordinality u (v, o)$$,
'models/ties.sql', $$select n from {{ ref('two') }} order by n fetch first 1 row with ties$$,
'models/zoned.sql', $$select n from {{ ref('one') }} where now()::timestamp with time zone is not null$$,
'models/wrapped.sql', $$(select n from {{ ref('one') }})$$,
'models/wrapped_with.sql', $$((with x as (table {{ ref('two') }}) select n from x) order by n)$$,
'models/operands.sql', $$(with x as (select 2 as n) table x) intersect (table {{ ref('two') }})$$,
'models/semicolons.sql', $m$select length(';' || E'\';' || $q$';$q$) as n from {{ ref('one') }} ";" ; /* ; */ ;
-- it's the end;$m$,
'models/long_names.sql', $$select a.n + b.n as n from {{ ref('l' * 55 ~ 'a') }} a, {{ ref('l' * 55 ~ 'b') }} b$$,
'models/odd_names.sql', $$select a.n + b.n + c.n as n from {{ ref('odd') }} a, {{ ref('upper') }} b, {{ ref('one') }} c$$,
'models/plain.sql', $$select  8 as n -- as written$$,
'tests/reads_ephemeral.sql', $$select * from {{ ref('three') }} where n <> 3$$));

select transformer_compile('ephemeral', 'hoisted');
select transformer_compile('ephemeral', 'commented');
select transformer_compile('ephemeral', 'plain');

select status, errored from transformer_build('ephemeral');
select format('select %L, n from ephemeral.%1$I', viewname) from pg_views
where schemaname = 'ephemeral' order by viewname collate "C" \gexec

-- The second pass: config is read-only, hooks see the SQL, and a ref must have been seen before.
select transformer_load_files('ephemeral', jsonb_build_object(
'dbt_project.yml', 'name: ephemeral',
'models/a.sql', $${{ config(tags=['x'], meta={'k': 1}, persist_docs={'relation': true}, post_hook='select 1') }}
{%- if execute %}{% do config.get('tags').append('y') -%}
{{ config.get('tags') }} {{ config.get('nope', 'default') }} {{ config.get('alias', 'default') }}
{{ config.require('materialized') }} {{ config.meta_get('k') }} {{ config.get('k') }}
{{ config.persist_relation_docs() }} {{ config.persist_column_docs() }} {{ post_hooks[0].sql }} {{ sql }}
{%- endif %}$$,
'models/b.sql', $${% if execute %}{{ config.require('nope') }}{% endif %}$$,
'models/c.sql', $$select 1
{% if execute %}{{ ref('a') }}{% endif %}$$,
'models/d.sql', $${{ config(post_hook='comment on view {{ this }} is $q${{ sql }}$q$') }}select 1;$$));
select transformer_compile('ephemeral', 'a');
select transformer_compile('ephemeral', 'b');
select transformer_compile('ephemeral', 'c');
select status from transformer_run('ephemeral', selection => 'd');
select obj_description('ephemeral.d'::regclass);

-- A long chain, in which each link is read twice.
select transformer_load_files('ephemeral', jsonb_build_object(
  'dbt_project.yml', 'name: ephemeral
models: {+materialized: ephemeral}', 'models/m0.sql', 'select 1') ||
  jsonb_object_agg(format('models/m%s.sql', i), format('{{ ref("m%s") }}, {{ ref("m%1$s") }}', i - 1)))
from generate_series(1, 2000) i;
select regexp_count(transformer_compile('ephemeral', 'm2000'), ' as \(');

select transformer_drop('ephemeral');
drop schema ephemeral cascade;
