-- The layers of a node's config, and the names of its relation.
\pset format unaligned
\pset tuples_only on

select transformer_load_files('load_config', jsonb_build_object(
'dbt_project.yml', $$
name: load_config
model-paths: [./transform/]
data-paths: [data]
vars:
  size: 3
  table_name: "{{ 'rendered_' ~ 'late' }}"
on-run-start: select 1
on-run-end: ["select '{{ ref('plain') }}'", select 3]
models:
  +meta: {owner: data, tier: 1}
  load_config:
    tags: project
    +pre-hook: "select '{{ this }}'"
    marts:
      +materialized: "{{ 'table' if target.type == 'postgres' else 'view' }}"
      +schema: marts
      +grants: {select: [reader], insert: writer}
      +persist_docs: {relation: true, columns: true}
      +file_format: parquet
      retired:
        +enabled: false
      meta: {lost: true}
    mrats:
      +materialized: table
seeds:
  +column_types: {id: int, id: bigint}
data_tests:
  +severity: warn
$$,
'.dbtignore', E'# drafts\n*.draft.sql\n/transform/scratch/\n!keep.draft.sql\n',
'transform/a.draft.sql', '{% broken',
'transform/scratch/b.sql', '{% broken',
'transform/.#plain.sql', '{% broken',
'transform/keep.draft.sql', 'select 1',
'models/not_searched.sql', '{% broken',
'transform/plain.sql', $${{ config(alias=var('table_name'), database='lake') }} select 1$$,
'transform/typo.sql', $${{ config(uniqe_key='id', database='lake') }} select 1$$,
'transform/marts/retired/old.sql', $$select * from {{ ref('long_gone') }}$$,
'transform/marts/orders.sql', $$
{{ config(tags=['call'], meta={'tier': var('size')}, grants={'+select': 'analyst', 'insert': []},
          persist_docs={'relation': false}, post_hook="select from {{ ref('codes') }}") }}
{{ config({'post-hook': [after_commit('vacuum')], 'schema': 'finance'}) }}
-- {{ ref('plain') }}
select 1 {% if execute %} {{ ref('typo') }} {% endif %} {{ nope.a.b() }}
$$,
'transform/script.py', $$
def model(dbt, session):
    """Not a call: dbt.ref("typo")"""
    dbt.config(  # nor this: dbt.ref("typo")
        tags=["python"], enabled=True)
    return dbt.ref("orders")
$$,
'transform/schema.yml', $$
models:
  - name: orders
    meta: {tier: 2, source: yaml}
    config:
      tags: [yaml]
      schema: sales
      pre_hook: {sql: "select '{{ this.name }}'", transaction: false}
seeds:
  - name: codes
    config: {column_types: {code: text}}
$$,
'data/codes.csv', E'id,code\n1,a\n',
'analyses/report.sql', $$select * from {{ ref('orders') }}$$,
'snapshots/history.sql', $$
{% snapshot orders_history %}
{{ config(target_schema='archive', unique_key='id', strategy='check', check_cols='all') }}
select * from {{ ref('orders') }}
{% endsnapshot %}
$$,
'tests/stored.sql', $${{ config(store_failures=true) }} select * from {{ ref('plain') }}$$));

select transformer_render('load_config', $$
{%- for id, n in graph.nodes | dictsort -%}
{{ id }} {{ n.fqn | join('/') }} {{ n.config.materialized }} {{ n.schema }}.{{ n.alias }} {{ n.tags }} {{ n.depends_on.nodes }}
{% endfor -%}
$$);

select transformer_render('load_config', $$
{%- set orders = graph.nodes['model.load_config.orders'] -%}
{% for key in ['meta', 'grants', 'persist_docs', 'file_format', 'pre-hook', 'post-hook'] -%}
{{ key }}: {{ orders.config[key] }}
{% endfor -%}
macros: {{ orders.depends_on.macros }}
seed: {{ graph.nodes['seed.load_config.codes'].config.column_types }}
{% set test = graph.nodes['test.load_config.stored'].config -%}
test: {{ test.severity }} {{ test.store_failures_as }}
set: {{ graph.nodes['model.load_config.plain'].unrendered_config | sort }}
moved: {{ graph.nodes['model.load_config.plain'].database == target.database }}
$$);

-- Macros that name relations see the whole node. Names that are not quoted are folded.
select transformer_load_files('load_config', jsonb_build_object(
'dbt_project.yml', '{name: load_config, quoting: {identifier: false}, vars: {prefix: x}}',
'macros/names.sql', $$
{% macro generate_schema_name(custom, node) %}
    {{ custom or node.fqn[1] }}
{% endmacro %}
{% macro postgres__generate_alias_name(custom, node) -%}
    {{ var('prefix') }}_{{ node.config.materialized }}_{{ node.name }}
{%- endmacro %}
$$,
'models/Sales/Orders.sql', 'select 1',
'models/Sales/items.sql', $${{ config(schema='other', materialized='table') }} select 1$$));
select name, relation from transformer_ls('load_config') order by name;

select transformer_drop('load_config');
