-- YAML 1.1 as PyYAML reads and writes it, and what becomes of bad files.
\pset format unaligned
\pset tuples_only on
create function pg_temp.read_yaml(vars text) returns text language sql as $$
  select transformer_load_files('yaml', jsonb_build_object('dbt_project.yml', E'name: yaml\nvars:\n' || vars));
  select transformer_render('yaml', '{{ var("v") }}');
$$;

select pg_temp.read_yaml('  v: [yes, No, y, ~, 010, 09, 0x1F, 1_000, 1:30, 1e3, 1.0e+3, "1"]');
select transformer_render('yaml', $${{ fromyaml('[2024-01-05, 2024-1-5, 2024-01-05T01:02:03Z]') }}$$);
select transformer_render('yaml', $${{ toyaml({'b': ['yes', 1.0, none], 'a': {}}) }}$$);

-- Merge keys. To fromyaml() an alias is the same value, even inside it
select pg_temp.read_yaml(E'  base: &base {a: 1, b: 2}\n  v: {b: 3, <<: *base}');
select transformer_render('yaml', $${% set y = fromyaml('[&a [1], *a]') %}{% do y[0].append(2) %}{{ y }}$$);
select transformer_render('yaml', $${{ fromyaml('&a {<<: {b: 1}, c: [*a]}') }} {{ fromyaml('!!binary aGk=').decode() }}$$);
select transformer_render('yaml', $${% set b = fromyaml('!!binary AP8n') %}{{ b }} {{ b.hex() }}$$);
select transformer_render('yaml', $${{ fromyaml('!!binary AP8n').decode('latin-1') }}$$);

-- A byte-order mark and CRLF
select transformer_render('yaml', E'{{ fromyaml("\uFEFFa: |\\r\\n  x\\r\\n  y\\r\\n") }}');

-- Of a repeated key, the last wins
select transformer_render('yaml', $${{ fromyaml('{a: 1, b: 2, a: 3}') }}$$);

-- Bad files
select pg_temp.read_yaml(E'  v: [1,\n  w: 2');
select pg_temp.read_yaml('  v: {{ target.name }}');
select pg_temp.read_yaml('  v: &v [*v]');
select pg_temp.read_yaml('  v: 2024-02-30');
select pg_temp.read_yaml('  v: "\0"');
select pg_temp.read_yaml(E'  v: 1\n---\nv: 2');
select pg_temp.read_yaml('  v: ' || repeat('[', 300) || repeat(']', 300));
select pg_temp.read_yaml(E'  a0: &a0 x\n' || string_agg(format(E'  a%s: &a%1$s [*a%s, *a%2$s]\n', n, n - 1), ''))
  from generate_series(1, 40) n;

select transformer_drop('yaml');
