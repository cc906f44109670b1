-- Jinja's statements, scopes and whitespace control, and return().
\pset format unaligned
\pset tuples_only on
select from transformer_load_files('jinja_statements', jsonb_build_object(
  'dbt_project.yml', 'name: p',
  'macros/m.sql', $$
{% macro first_over(numbers: List[int], floor=0) %}
  dropped
  {% for n in numbers %}{% set text %}{% filter upper %}
    {% if n > floor %}{{ return([n]) ~ exceptions.raise_compiler_error('went on') }}{% endif %}
  {% endfilter %}{% endset %}{% endfor %}
  {{ return(none) }}
{% endmacro %}
{% macro from_closure() %}
  {% for m in [1] recursive %}{% for n in [1] if return(7) %}{% endfor %}{% endfor %}
  {{ exceptions.raise_compiler_error('went on') }}
{% endmacro %}
{% macro twice() %}{{ caller() }}{{ caller() }}{% endmacro %}
{% macro from_call_block() %}{% call twice() %}{{ return('inner') }}{% endcall %}!{% endmacro %}
{% macro factorial(n) %}{{ return(n * factorial(n - 1) if n else 1) }}{% endmacro %}
{% macro padded() %} a
{% endmacro %}
{% macro trimmed() -%} a {%- endmacro %}
{# {% macro hidden() %} #}{% raw %}{% macro hidden() %}{% endraw %}
{% macro quoted(text='%}') %}{{ text ~ '{% endmacro %}' }}{% endmacro %}
$$));
create function pg_temp.r(template text) returns jsonb
  return to_jsonb(transformer_render('jinja_statements', template));

-- Text
select pg_temp.r(E'a  {{- 1 -}}  b {# c #} {%- if true +%} d {%+ endif -%} \n e\n\n');
select pg_temp.r(E'\uFEFFa\r\n{{ ''b'' }}\rc\r\n');
select pg_temp.r('{% raw -%} {{ a }} {% if %} {%- endraw %}');
select pg_temp.r($${{ 'a' "b" '\d\x41\u00e9' }} {{ {'a': {'b': '}}'}} }}$$);

-- Precedence
select pg_temp.r('{{ 2 ** 3 ** 2 }} {{ -2 ** 2 }} {{ 1 ~ 2 * 3 }} {{ 1 + -3 | abs }} {{ not 1 in [2] }} {{ 1 < 2 < 2 }}');

-- Loops
select pg_temp.r('{% for a, b in [(1, 2), (3, 4), (5, 6)] if a > 1 %}{{ loop.index }}/{{ loop.length }}:{{ b }}{{ "," if not loop.last }}{% endfor %}');
select pg_temp.r('{% for n in range(9) %}{% if n is odd %}{% continue %}{% elif n > 4 %}{% break %}{% endif %}{{ n }}{% endfor %}');
select pg_temp.r('{% for n in [] %}{% else %}empty{% endfor %}');
select pg_temp.r('{% for n in [1, [2, [3]]] recursive %}{{ loop(n) if n is iterable else n ~ "@" ~ loop.depth ~ " " }}{% endfor %}');
select pg_temp.r('{% set todo = [1] %}{% for n in todo %}{{ n }}{% do todo.append(n + 1) if n < 4 %}{% endfor %}');
select pg_temp.r('{% set seen = [] %}{% for n in [1, 1, 2] if n not in seen %}{% do seen.append(n) %}{{ n }}{% endfor %}');

-- Scope
select pg_temp.r('{% set a = 0 %}{% for n in [1, 2] %}{% set a = a + n %}{{ a }}{% endfor %}{{ a }}{% if true %}{% set a = 9 %}{% endif %}{{ a }}');
select pg_temp.r('{% set ns = namespace(a=0) %}{% for n in [1, 2] %}{% set ns.a = ns.a + n %}{% endfor %}{{ ns.a }}');
select pg_temp.r('{% set a = 1 %}{% with a = 2, b = a %}{{ a }}{{ b }}{% endwith %}{{ a }}{{ b }}');
select pg_temp.r('{% macro m() %}{{ a }}{% endmacro %}{% set a = 1 %}{{ m() }}{% set a = 2 %}{{ m() }}');
select pg_temp.r('{% for n in [1] %}{{ project_name is defined }}{% endfor %}{% set project_name = 1 %}');
select pg_temp.r('{% set a = 1 %}{% for n in [2] %}{% block x %}{{ a }}{{ n }}{% endblock %},{% block y scoped %}{{ n }}{% endblock y %}{% endfor %}');

-- Blocks that capture
select pg_temp.r('{% set a | trim | upper %} b {% endset %}{{ a }}{% filter replace("c", "d") %}cc{% endfilter %}{% print 1, 2 %}');

-- Macros
select pg_temp.r('{% macro m(a, b=a + 1) %}{{ a }}{{ b }}{{ varargs }}{{ kwargs }}{% endmacro %}{{ m(1) }} {{ m(*[1, 5, 6], **{"c": 7}) }}');
select pg_temp.r('{% macro m(a) %}{{ a is defined }}{{ caller(3) }}{% endmacro %}{% call(n) m() %}{{ n * 2 }}{% endcall %}');
select pg_temp.r('{% for n in [1, 2] %}{% call twice() %}{{ n }}{% endcall %}{% endfor %}');
select pg_temp.r('[{{ padded() }}][{{ trimmed() }}] {{ hidden is defined }} {{ quoted() }}');

-- return() keeps its value's type, and nothing runs after it
select pg_temp.r('{{ first_over([1, 5, 9], 2) + [0] }} {{ first_over([]) }} {{ from_closure() + 1 }} {{ factorial(20) }}');

-- In a call block it leaves the macro that was called, as in dbt
select pg_temp.r('{{ from_call_block() }}');

-- Values in YAML: a lone expression keeps its type, unless it is constant
select from transformer_load_files('jinja_statements', jsonb_build_object(
  'dbt_project.yml', $$
name: p
models:
  p:
    +meta:
      kept: "{{ var('n', 2) + 1 }}"
      constant: "{{ 1 + 1 }}"
      converted: "{{ '3' | as_number }}"
      joined: "{{ var('n', 2) }}{{ '' }}"
      chosen: "{% if true %}{{ var('n', [2]) }}{% endif %}"
$$,
  'models/a.sql', '{{ config.get("meta") | dictsort if execute }}{% if not execute %}{{ ([] | first).a["b"]().c }}{% endif %}'));
select transformer_compile('jinja_statements', 'a');

-- Iterating over "loop" takes its items.
select transformer_render('jinja_statements', $${% for x in 'abcd' %}{{ x }}{{ (loop | first)[0] | upper }}{{ loop.index }}{% endfor %}$$);

select from transformer_drop('jinja_statements');
