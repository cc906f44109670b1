-- Python's values at their edges. Everyday results are compared with Python's in test/differential.
\pset format unaligned
\pset tuples_only on
\set VERBOSITY terse
select transformer_load_files('py_values', '{"dbt_project.yml": "name: py_values"}');
prepare render(text) as select transformer_render('py_values', $1);

-- Numbers
execute render($${{ [2 ** 64, -7 // 2, -7 % 2, 0.1 + 0.2, 1e23, 2.675 | round(2)] }}$$);
execute render($${{ {1: 'int', 1.0: 'float', true: 'bool'} }} {{ 2 ** 53 + 1 == 2.0 ** 53 }}$$);
execute render($${% set n = run_query('select 1.50').rows[0][0] %}{{ [n, n * 2, n / 7] }}$$);
execute render($${{ 1 / 0 }}$$);
execute render($${{ 1 + 'a' }}$$);

-- Text is by code point, whatever the database's locale
execute render($${{ 'straße é'.upper() }} {{ 'añb'[::-1] }} {{ '{:*^5}|{:,.2f}'.format('é', 1234.5) }}$$);

-- A dict that outgrows its scan keeps its order, also after a removal
execute render($${% set d = {}.fromkeys(range(20)) %}{% do d.pop(3) %}{{ d.keys() }} {{ 19 in d }} {{ 3 in d }}$$);

-- Collections that contain themselves
execute render($${% set l = [] %}{% do l.append({'l': l}) %}{{ l }} {{ l == l }}$$);
execute render($${% set a = [] %}{% set b = [] %}{% do a.append(a) %}{% do b.append(b) %}{{ a == b }}$$);
execute render($${% set l = [] %}{% do l.append(l) %}{{ l | tojson }}$$);

-- Bounds
execute render($${{ 10 ** 5000 }}$$);
execute render($${{ 'ab' * 10 ** 12 }}$$);
execute render($${{ [0] * 10 ** 12 }}$$);
execute render($${{ '{:999999999999}'.format(1) }}$$);
execute render($${{ 'a'.center(10 ** 30) }}$$);
execute render($${{ '%c' % 0 }}$$);

deallocate render;
select transformer_drop('py_values');
