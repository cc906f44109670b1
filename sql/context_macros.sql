-- How names find macros, and what var() sees.
\pset format unaligned
\pset tuples_only on
\set VERBOSITY terse
set client_min_messages = warning;

select transformer_load_files('lookup', jsonb_build_object(
'dbt_project.yml', $$
name: lookup
profile: lookup
dispatch:
  - macro_namespace: ordered
    search_order: [shim, ordered]
vars:
  everywhere: root
  nothing: null
  rendered: "{{ false }}"
  listed: ["{{ 1 }}"]
  pkg: {scoped: root for pkg}
$$,
'macros/root.sql', $$
{% macro who() %}root{% endmacro %}
{% macro type_int() %}mine{% endmacro %}
{% macro postgres__hash(field) %}sha({{ field }}){% endmacro %}
{% macro default__pick() %}root default{% endmacro %}
{% macro default__order() %}root{% endmacro %}
{% macro local_md5(text) %}[{{ builtins.local_md5(text) }}]{% endmacro %}
{% macro early() %}lost{% for i in [1, 2] %}{{ return([i]) }}{% endfor %}{% endmacro %}
$$,
'dbt_packages/pkg/dbt_project.yml', $$
name: pkg
vars: {everywhere: pkg, scoped: pkg, own: pkg}
$$,
'dbt_packages/pkg/macros/m.sql', $$
{% macro who() %}pkg{% endmacro %}
{% macro ask() %}{{ who() }}{% endmacro %}
{% macro sibling() %}sibling{% endmacro %}
{% macro call_sibling() %}{{ sibling() }}{% endmacro %}
{% macro postgres__pick() %}pkg postgres{% endmacro %}
{% macro default__only() %}pkg default{% endmacro %}
{% macro postgres__only() %}pkg postgres{% endmacro %}
{% macro own_var() %}{{ var('own', 'unseen') }}{% endmacro %}
$$,
'dbt_packages/pkg/models/in_pkg.sql',
$$select '{{ pkg.ask() }}, {{ call_sibling() }}, {{ var("everywhere") }}, {{ var("scoped") }}, {{ var("own") }}'$$,
'dbt_packages/ordered/dbt_project.yml', $$name: ordered$$,
'dbt_packages/ordered/macros/m.sql', $${% macro postgres__order() %}ordered{% endmacro %}$$,
'dbt_packages/shim/dbt_project.yml', $$name: shim$$,
'dbt_packages/shim/macros/m.sql', $${% macro default__order() %}shim{% endmacro %}$$));

-- Bare names resolve from the node, wherever the macro lives.
select transformer_render('lookup', $${{ who() }} {{ pkg.who() }} {{ pkg.ask() }} {{ lookup.who() }}$$);
select transformer_render('lookup', $${{ pkg.call_sibling() }}$$);
select transformer_compile('lookup', 'in_pkg');
select transformer_render('lookup', $${{ type_int() }} {{ dbt.type_int() }} {{ dbt.hash('x') }} {{ local_md5('a') }}$$);
select transformer_render('lookup', $${{ early() }} {{ early()[0] + 1 }}$$);

-- Packages and the context are dicts.
select transformer_render('lookup', $${{ context['who']() }} {{ context['pkg']['who']() }} {{ pkg.get('nope', 1) }} {{ 'who' in pkg }} {{ 'nope' in context }}$$);
select transformer_render('lookup', $${{ pkg.nope is defined }} {{ shim.keys() | list }} {{ 'var' in context.keys() }} {{ context.get('execute') }}$$);
select transformer_render('lookup', $${{ pkg.nope() }}$$);
select transformer_render('lookup', $${% do context.update({'who': 'changed'}) %}{{ render('{{ who }}') }} {{ pkg.who() }}$$);
select transformer_render('lookup', $${% set settings = builtins.ref.config %}{{ settings.project_name }} {{ settings.dependencies.pkg.project_name }} {{ builtins.ref('in_pkg').name }}$$);

-- Dispatch tries packages in the outer loop and prefixes in the inner one.
select transformer_render('lookup', $${{ adapter.dispatch('pick', 'pkg')() }}, {{ adapter.dispatch('only', macro_namespace='pkg')() }}$$);
select transformer_render('lookup', $${{ adapter.dispatch('order', 'ordered')() }}, {{ adapter.dispatch('order')() }}$$);
select transformer_render('lookup', $${{ adapter.dispatch('only')() }}$$);
select transformer_render('lookup', $${{ adapter.dispatch('only', ['pkg'])() }}$$);

select transformer_render('lookup', $${{ var('everywhere') }} {{ pkg.own_var() }} {{ var('nothing', 1) }} {{ var('absent', none) }}$$);
select transformer_render('lookup', $${{ [var('rendered'), var('listed'), var.has_var('nothing'), var.has_var('absent')] }}$$);
select transformer_render('lookup', $${{ var('everywere') }}$$);

-- What does not load.
\set VERBOSITY default
select transformer_load_files('lookup', '{"dbt_project.yml": "name: lookup",
  "macros/a.sql": "{% macro twice() %}{% endmacro %}",
  "macros/b.sql": "\n{% macro twice() %}{% endmacro %}"}');
select transformer_load_files('lookup', '{"dbt_project.yml": "name: lookup",
  "macros/a.sql": "{% macro unused() %}\n{{ adapter.dispatch(''gone'', ''lookup'')() }}{% endmacro %}"}');

select transformer_drop('lookup');
