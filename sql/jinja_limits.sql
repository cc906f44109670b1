-- Templates that are too deep or too large get a clear error, and loops can be cancelled.
\pset format unaligned
\pset tuples_only on
select from transformer_load_files('jinja_limits', jsonb_build_object(
  'dbt_project.yml', 'name: p',
  'macros/m.sql', '{% macro endless() %}{{ endless() }}{% endmacro %}'));
create function pg_temp.r(template text) returns text
  return transformer_render('jinja_limits', template);
\set VERBOSITY terse

select pg_temp.r('{{ ' || repeat('(', 100000) || ' }}');
select pg_temp.r('{{ 1' || repeat(' + 1', 100000) || ' }}');
select pg_temp.r('{{ 1' || repeat(' | abs', 100000) || ' }}');
select pg_temp.r('{{ ' || repeat('not ', 100000) || '1 }}');
select pg_temp.r('{{ ' || repeat('1 if 0 else ', 100000) || '1 }}');
select pg_temp.r(repeat('{% if true %}', 100000));

-- What is long but flat is fine
select length(pg_temp.r('{{ 1' || repeat(' ~ 1', 20000) || ' }}'));
select pg_temp.r('{% if 0 %}' || repeat('{% elif 0 %}', 20000) || '{% else %}last{% endif %}');

select pg_temp.r('{{ range(100000) | length }}');
select pg_temp.r('{{ range(100001) }}');
select pg_temp.r('{{ range(-9223372036854775807, 9223372036854775807) }}');
select pg_temp.r('{% for n in [1] recursive %}{{ loop([1]) }}{% endfor %}');
select pg_temp.r('{% set s = "x" * 1000000 %}{% for n in range(100) %}{{ s }}{% endfor %}');
select pg_temp.r('{% set s = "x" * 1000000 %}{% for n in range(1000) %}{% set t = (s ~ n).startswith("x") %}{% endfor %}');

set statement_timeout = '100ms';
select pg_temp.r('{% set r = range(100000) | list %}{% for a in r %}{% for b in r %}{% endfor %}{% endfor %}');
reset statement_timeout;

-- Only the ends of a long chain of calls are shown
\set VERBOSITY default
select transformer_render('jinja_limits', '{{ endless() }}');

select from transformer_drop('jinja_limits');
