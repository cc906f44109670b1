-- Ways of writing that published packages rely on.
set client_min_messages = warning;
\pset format unaligned
\pset tuples_only on

-- as_bool and as_number convert only what a YAML string gives in the end.
select transformer_load_files('idioms', jsonb_build_object(
'dbt_project.yml', $$
name: idioms
models:
  +meta:
    compared: "{{ target.type == 'snowflake' | as_bool }}"
    matched: "{{ target.type == 'postgres' | as_bool() }}"
    converted: "{{ 'False' | as_bool }}"
    number: "{{ '12' | as_number }}"
    joined: "{{ '1' | as_number + '2' }}"
    beside_text: "n{{ 'x' | as_number }}"
$$,
'models/a.sql', 'select 1 as id'));
select transformer_render('idioms', $${{ graph.nodes['model.idioms.a'].config.meta }}$$);

-- While a generic test is parsed, a package's macro finds its neighbours by their bare names.
select transformer_load_files('idioms', jsonb_build_object(
'dbt_project.yml', 'name: idioms',
'dbt_packages/kit/dbt_project.yml', 'name: kit',
'dbt_packages/kit/macros/m.sql', $$
{% macro nothing() %}select 1 where false{% endmacro %}
{% test fine(model) %}{{ kit.nothing() if execute else nothing() }}{% endtest %}$$,
'macros/m.sql', '{% macro is_odd(row) %}{% do return(row[0] is odd) %}{% endmacro %}',
'models/a.sql', 'select 1 as id',
'models/a.yml', 'models: [{name: a, data_tests: [kit.fine]}]'));
select status, passed from transformer_build('idioms');

-- Result tables.
select transformer_render('idioms', $$
{%- set t = run_query("values (1, 'a', 1.5, date '2024-02-29'), (2, 'b', null, null), (3, 'a', 2, null)") -%}
{%- set u = run_query("select * from (values ('a', 10), ('a', 20)) u (column2, column1)") -%}
{%- for column in t.columns %}{{ [column.data_type.jsonify(column[0]), column.data_type.csvify(column[0])] }}{% endfor %}
{{ t.where(is_odd).columns[0].values() }} {{ t.order_by(is_odd).columns[0].values() }}
{% for key, part in t.group_by('column2').items() %}{{ key }}={{ part.columns[0].values() }} {% endfor %}
{% set j = t.select(['column1', 'column2']).join(u, 'column2') %}{{ j.column_names }} {{ j.rows | map('list') | list }}
{{ t.join(u, 'column2', inner=true) | length }} {{ t.join(u).columns[5].values() }}
{% set index = adapter.parse_index({'columns': ['a']}) %}{{ index.columns }} {{ index.unique }} {{ index.render(ref('a')) | length }}
{{ adapter.behavior.enable_truthy_nulls_equals_macro.no_warn }}$$);

-- State in graph goes from on-run-start to the nodes, and from all of those to on-run-end.
select transformer_load_files('idioms', jsonb_build_object(
'dbt_project.yml', $$
name: idioms
on-run-start: "{{ remember() }}"
on-run-end: "{{ report() }}"
$$,
'macros/m.sql', $$
{% macro remember() %}
  {% do graph.update({'mine': {'gone': 1, 'seen': [], 'odd': {1: (2.5, none), 'at': modules.datetime.date(2024, 2, 29)}}}) %}
{% endmacro %}
{% macro visit() %}
  {% if execute %}
    {% do graph.mine.seen.append(model.name) %}
    {% do graph.mine.pop('gone', none) %}
    {% do graph.mine.setdefault('relations', {}).update({model.name: this}) %}
  {% endif %}
{% endmacro %}
{% macro report() %}
  {% if execute %}
    drop table if exists idioms.report;
    create table idioms.report as select $r${{ graph.mine.keys() | list }} {{ graph.mine.seen | sort }} {{ graph.mine.odd }}$r$ as state,
      (select day from {{ graph.mine.relations.b.include(database=false) }})
  {% endif %}
{% endmacro %}$$,
'models/a.sql', '{{ visit() }} select 1 as id',
'models/b.sql', '{{ visit() }} select {{ graph.mine.odd.at.day if execute }} as day',
'tests/c.sql', '{{ visit() }} select 1 where false'));
select status, passed from transformer_build('idioms', threads => 2);
table idioms.report;
begin;
drop table idioms.report;
select status, passed from transformer_build('idioms');
table idioms.report;
rollback;

-- The config of a node that is an object, not a dict, gives None for what it lacks.
select transformer_load_files('idioms', jsonb_build_object(
'dbt_project.yml', $$
name: idioms
on-run-end: "{% for r in results %}{{ exceptions.warn([r.node.config.nothing, r.node.to_dict().config.nothing is defined]) }}{% endfor %}"
$$,
'macros/m.sql', $${% macro generate_alias_name(custom, node) -%}
  {{ node.config.meta_get('prefix', 'no') }}_{{ node.config.nothing is none }}
{%- endmacro %}$$,
'models/a.sql', $${{ config(meta={'prefix': 'my'}) }} select 1 as id$$));
select relation ~ '"my_True"' from transformer_ls('idioms', 'a');
\set VERBOSITY terse
select status from transformer_build('idioms');

-- In "model", what is None is left out.
select transformer_load_files('idioms', jsonb_build_object(
'dbt_project.yml', 'name: idioms',
'models/a.yml', 'models: [{name: a, columns: [{name: id}]}]',
'models/a.sql', $${{ model.config.get('alias', 'unset') }} {{ model.version is defined }} {{ model.columns.id.data_type | default('text') if execute }}$$));
select transformer_compile('idioms', 'a');

-- A project's own materialization wraps a built-in one.
select transformer_load_files('idioms', jsonb_build_object(
'dbt_project.yml', 'name: idioms',
'macros/m.sql', $$
{% materialization incremental, default %}
  {% do context.update({'sql': 'select *, ' ~ is_incremental() ~ ' as again from (' ~ sql ~ ') q'}) %}
  {% do return(dbt.materialization_incremental_default()) %}
{% endmaterialization %}
{% materialization seed, default %}
  {% set built = dbt.materialization_seed_default() %}
  {% do run_query('insert into ' ~ built.relations[0] ~ ' values (2)') %}
  {% do return(built) %}
{% endmaterialization %}
{% materialization elsewhere, default %}
  {% do context.update({'this': this.incorporate(path={'identifier': 'other'})}) %}
  {% do return(materialization_table_default()) %}
{% endmaterialization %}$$,
'seeds/s.csv', E'id\n1\n',
'models/moved.sql', $${{ config(materialized='elsewhere') }} select 1 as id$$,
'models/log.sql', $${{ config(materialized='incremental') }} select * from {{ ref('s') }}$$));
select passed, errored from transformer_build('idioms', raise_on_failure => false);
select split_part(message, E'\n', 1) from transformer_results('idioms') where name = 'moved';
select status from transformer_build('idioms', exclude => 'moved');
select * from idioms.log order by again, id;

-- A relation that is read without ref() is there if it is on an earlier level of the graph.
select transformer_load_files('idioms', jsonb_build_object(
'dbt_project.yml', 'name: idioms',
'models/first.sql', 'select 1 as id',
'models/second.sql', $$select id from {{ ref('first') }} join idioms.unnamed using (id)$$,
'models/third.sql', $$select id from {{ ref('second') }}$$,
'models/unnamed.sql', 'select 1 as id'));
select status, passed from transformer_build('idioms', threads => 1);

-- A blank line in a one-column seed is no null, and a failed test does not skip an exposure.
select transformer_load_files('idioms', jsonb_build_object(
'dbt_project.yml', 'name: idioms',
'seeds/words.csv', E'\nword\none\n\nnull\ntwo\n\n',
'models/shown.sql', $$select * from {{ ref('words') }}$$,
'models/shown.yml', $$
models: [{name: shown, columns: [{name: word, data_tests: [not_null]}]}]
exposures: [{name: page, type: dashboard, owner: {name: Web}, depends_on: ["ref('shown')"]}]$$));
select status from transformer_build('idioms', raise_on_failure => false);
select name, status, rows_affected from transformer_results('idioms') order by name;

-- A disabled model may pass a limit, and a file's last block scalar has no closing newline.
select transformer_load_files('idioms', jsonb_build_object(
'dbt_project.yml', $$
name: idioms
on-run-end: "{{ exceptions.warn([results[0].adapter_response.code, results[0].node.description]) if execute }}"
$$,
'models/huge.sql', $${{ config(enabled=var('on', false)) }} {{ 'x' * 100000000 }}$$,
'models/small.sql', 'select 1 as id',
'models/small.yml', E'models:\n- name: small\n  description: >\n    Last.\n'));
select status from transformer_build('idioms');
select status from transformer_build('idioms', vars => '{"on": true}');

select transformer_drop('idioms');
drop schema idioms cascade;
