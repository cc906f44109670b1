-- Projects that do not load say where and why.
\pset format unaligned
\pset tuples_only on

-- Takes paths and texts in turn, and adds them to a project with one model, "orders".
create function pg_temp.refusal(variadic files text[]) returns text language plpgsql as $f$
declare
    message text;
    detail text;
    hint text;
    context text;
begin
    perform transformer_load_files('load_errors',
        '{"dbt_project.yml": "name: p", "models/orders.sql": "select 1"}' || jsonb_object(files));
    return 'loaded';
exception when others then
    get stacked diagnostics message = message_text, detail = pg_exception_detail,
        hint = pg_exception_hint, context = pg_exception_context;
    return concat_ws(E'\n  ', message, nullif(detail, ''), nullif(hint, ''),
        nullif(replace(rtrim(split_part(context, 'SQL statement', 1), E'\n'), E'\n', '; '), ''));
end $f$;

-- dbt_project.yml and packages
select pg_temp.refusal('dbt_project.yml', 'version: 1');
select pg_temp.refusal('dbt_project.yml', '- name');
select pg_temp.refusal('dbt_project.yml', 'name: my-project');
select pg_temp.refusal('dbt_project.yml', E'name: p\nmodel-paths: models');
select pg_temp.refusal('dbt_project.yml', E'name: p\nmacro-paths: [/macros]');
select pg_temp.refusal('dbt_project.yml', E'name: p\nmodels:\n  p:\n    +enabled: "no"');
select pg_temp.refusal('packages.yml', E'packages:\n  - package: dbt-labs/codegen');
select pg_temp.refusal('dbt_packages/x/dbt_project.yml', 'name: p');
select pg_temp.refusal('selectors.yml', 'selectors: [{name: nightly}]');

-- References
select pg_temp.refusal('models/a.sql', E'\nselect *\nfrom {{ ref("ordres") }}');
select pg_temp.refusal('models/a.sql', '{{ ref("orders", v=2) }}');
select pg_temp.refusal('models/a.sql', '{{ ref("b") }}', 'models/b.sql', '{{ config(enabled=false) }}');
select pg_temp.refusal('models/a.sql', '{{ ref(var("missing")) }}');
select pg_temp.refusal('models/a.sql', '{{ source("raw") }}');
select pg_temp.refusal('models/a.sql', '{{ source("raw", "user") }}',
    'models/s.yml', 'sources: [{name: raw, tables: [{name: users}]}]');
select pg_temp.refusal('models/a.sql', '{{ ref("x") }}',
    'dbt_packages/b/dbt_project.yml', 'name: b', 'dbt_packages/b/models/x.sql', '',
    'dbt_packages/c/dbt_project.yml', 'name: c', 'dbt_packages/c/models/x.sql', '');
select pg_temp.refusal('models/a.sql', '{{ ref("orders") }}', 'models/s.yml',
    '{groups: [{name: g, owner: {name: o}}], models: [{name: orders, group: g, access: private}]}');
select pg_temp.refusal('models/a.sql', '{{ ref("x") }}', 'dbt_packages/b/models/x.sql', '',
    'dbt_packages/b/dbt_project.yml', '{name: b, restrict-access: true}');
select pg_temp.refusal('models/a.sql', '{{ config(group="sales") }}');
select pg_temp.refusal('models/s.yml',
    E'exposures:\n- name: e\n  type: ml\n  owner: {name: o}\n  depends_on:\n  - ref("order")');

-- Names
select pg_temp.refusal('models/old/orders.sql', 'select 2');
select pg_temp.refusal('seeds/orders.csv', 'id');
select pg_temp.refusal('models/a.sql', '{{ config(alias="orders") }}');

-- Config
select pg_temp.refusal('models/a.sql', E'\n{{ config(tags=["a", 1]) }}');
select pg_temp.refusal('models/a.sql', '{{ config("table") }}');
select pg_temp.refusal('models/a.sql', '{{ config(retries=-1) }}');
select pg_temp.refusal('models/a.sql', '{{ config(publish="never") }}');
select pg_temp.refusal('models/a.sql', '{{ config(post_hook={"transaction": false}) }}');
select pg_temp.refusal('models/a.sql', '{{ config(materialized="incremental", contract={"enforced": true}) }}');
select pg_temp.refusal('tests/a.sql', '{{ config(severity="fatal") }}');
select pg_temp.refusal('snapshots/s.sql',
    '{% snapshot s %}{{ config(strategy="timestamp", unique_key="id") }}{% endsnapshot %}');

-- Properties
select pg_temp.refusal('models/s.yml', E'models:\n  name: orders');
select pg_temp.refusal('models/s.yml', E'models:\n- description: x');
select pg_temp.refusal('models/s.yml', E'models:\n- name: orders\n  columns:\n  - id');
select pg_temp.refusal('models/s.yml', E'models:\n- name: orders\n- name: orders');
select pg_temp.refusal('models/s.yml', E'models:\n- name: orders\n  description: "{{ doc(''x'') }}"');
select pg_temp.refusal('models/s.yml', E'models:\n- name: orders\n  tests:\n  - accepted_values:\n    values: [1]');
select pg_temp.refusal('models/s.yml', E'models:\n- name: orders\n  tests: [unique]\n  data_tests: [not_null]');
select pg_temp.refusal('models/s.yml',
    E'models:\n- name: orders\n  columns:\n  - name: id\n    tests:\n    - unique\n    - unique: {where: "id > 0"}');
select pg_temp.refusal('models/s.yml', E'models:\n- name: orders\n  constraints: [{type: primary}]');
select pg_temp.refusal('models/s.yml', E'models:\n- name: orders\n  constraints: [{type: foreign_key, to: users}]');
select pg_temp.refusal('models/s.yml', E'models:\n- name: orders\n  latest_version: 3\n  versions: [{v: 1}]');
select pg_temp.refusal('models/s.yml',
    E'sources:\n- name: raw\n  freshness:\n    warn_after: {count: 1, period: days}');
select pg_temp.refusal('models/s.yml',
    'unit_tests: [{name: u, model: orders, given: [], expect: {format: csv, fixture: rows}}]');
select pg_temp.refusal('models/s.yml', 'unit_tests: [{name: u, model: a, given: [], expect: {rows: []}}]',
    'models/a.sql', '{{ is_incremental() }}');
