-- modules.* at their edges. Everyday results are compared with Python's in test/differential.
\pset format unaligned
\pset tuples_only on
\set VERBOSITY terse
select transformer_load_files('py_modules', '{"dbt_project.yml": "name: py_modules"}');
prepare render(text) as select transformer_render('py_modules', $1);

-- re
execute render($${{ modules.re.sub('(?P<word>\\w+)@', '\\g<word> at ', 'zoë@home') }}$$);
execute render($${% macro shout(m) %}{{ m.group() | upper }}{% endmacro %}{{ modules.re.sub('b+', shout, 'abbc') }}$$);
execute render($${{ modules.re.compile('(a') }}$$);
execute render($${{ modules.re.match('(a+)+$', 'a' * 60 ~ '!') }}$$);

-- A search that is slow without passing the step limit can be cancelled
set statement_timeout = '200ms';
execute render($${{ modules.re.search('(?:a|b)*[cd]', 'a' * 100000) }}$$);
reset statement_timeout;

-- Naive times are in the session's zone
set timezone = 'Asia/Tokyo';
execute render($${% set t = modules.datetime.datetime.fromtimestamp(0) %}{{ t }} {{ t.timestamp() }} {{ t.astimezone() }}$$);
select transformer_render('py_modules', '{{ modules.datetime.datetime.now() }}')::timestamptz
  between statement_timestamp() and clock_timestamp();
reset timezone;

-- pytz
execute render($${% set paris = modules.pytz.timezone('Europe/Paris') -%}
{{ paris.normalize(paris.localize(modules.datetime.datetime(2024, 3, 31, 1)) + modules.datetime.timedelta(hours=1)) }}$$);
execute render($${{ modules.pytz.timezone('UTC+3') }}$$);
execute render($${{ modules.datetime.date(2023, 2, 29) }}$$);
execute render($${{ modules.datetime.timedelta(days=1e300) }}$$);
execute render($${{ modules.datetime.timedelta.max }}$$);
execute render($${% for zone in modules.pytz.common_timezones %}{% endfor %}$$);

-- The hour that the session's clocks repeat
set timezone = 'America/New_York';
execute render($${% set dt = modules.datetime.datetime -%}
{{ dt(2024, 11, 3, 1, 30).timestamp() }} {{ dt(2024, 11, 3, 1, 30, fold=1).timestamp() }} {{ [dt.fromtimestamp(1730615400)] }}$$);
reset timezone;

-- Endless iterators
execute render($${{ modules.itertools.islice(modules.itertools.count(1), 3) | list }}$$);
execute render($${{ modules.itertools.cycle('ab') | list }}$$);

deallocate render;
select transformer_drop('py_modules');
