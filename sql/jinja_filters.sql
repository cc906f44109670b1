-- Jinja's filters, tests and global functions.
\pset format unaligned
\pset tuples_only on
select from transformer_load_files('jinja_filters', '{"dbt_project.yml": "name: p"}');
create function pg_temp.e(expression text) returns text
  return transformer_render('jinja_filters',
    '{% set rows = [{"id": 2, "tag": "b"}, {"id": 1, "tag": "A"}, {"id": 3, "tag": "a", "more": [7]}] %}'
    '{{ ' || expression || ' }}');

-- Numbers and defaults
select pg_temp.e($$2.5|round, 2.51|round(1, 'ceil'), -2.5|round(method='floor'), -3|abs, 1536|filesizeformat(true)$$);
select pg_temp.e($$'z'|int, '3.7'|int, 'ff'|int(base=16), none|int(9), '1e3'|float, 'z'|float$$);
select pg_temp.e($$none|default('d'), nope|default('d'), ''|d('d', true), nope|length, nope|list$$);

-- Text
select pg_temp.e($$"o'neil mc-coy"|title, 'éA'|capitalize, 'é'|upper, 'é'|length, 'xax'|trim('x'), 'a'|center(4)$$);
select pg_temp.e($$'aaa'|replace('a', 1, 2), '%s:%03d'|format('a', 7), 'one two three'|truncate(9, leeway=0), 'a_b c-d'|wordcount$$);
select pg_temp.e($$'a\n\nb'|indent(2), 'a\n\nb'|indent('>', true, true), 'a well-known longword'|wordwrap(7)$$);
select pg_temp.e($$[rows, 'a string that makes this too wide']|pprint$$);

-- Sequences
select pg_temp.e($$['b', 'A', 'a']|sort, ['b', 'A', 'a']|unique|list, ['b', 'A']|min, 'abc'|reverse, []|first is defined$$);
select pg_temp.e($$rows|sort(attribute='tag,id')|join('', 'id'), rows|sum('id'), (rows|max(attribute='id')).tag$$);
select pg_temp.e($$rows|map(attribute='more.0', default=0)|list, rows|selectattr('tag', 'in', 'ab')|map(attribute='id')|list$$);
select pg_temp.e($$range(5)|reject('odd')|map('string')|list, rows|groupby('tag')|map(attribute='grouper')|list$$);
select pg_temp.e($$range(5)|batch(2, 0)|list, range(5)|slice(2)|list, {'b': 1, 'A': 2}|dictsort, {'a': 1}|items|list$$);
select pg_temp.e($$[4, 5]|random in [4, 5], {'items': 1}['items'], {'items': 1}.items is callable, {'a': 1}|attr('a') is defined$$);

-- Iterators yield their items once, and are true even when empty
select transformer_render('jinja_filters', '{% set g = [1, 2]|select %}{{ g|list }} {{ g|list }} {{ not g }}');

-- They compute no more than is asked for
select transformer_render('jinja_filters', '{% set g = range(5)|map("string") %}{{ g|first }} {{ "2" in g }} {{ g|list }}');
select pg_temp.e($$rows|reverse|map(attribute='more.0')|first$$);

-- Markup
select pg_temp.e($${'b': "<'>", 'a': [none, 'é']}|tojson$$);
select pg_temp.e($$'<a>'|e|e ~ '<a>'|safe|e ~ '<b>x</b>  &amp; y'|striptags ~ {'id': '"', 'no': none}|xmlattr$$);
select pg_temp.e($$'a b/é'|urlencode, {'q': 'a b/'}|urlencode, '(www.example.org), a@example.org'|urlize$$);
select pg_temp.e($$'&notin;'|striptags$$);

-- Tests
select pg_temp.e($$true is number, true is integer, 'a' is iterable, {} is sequence, nope is none, 6 is divisibleby 3, 'trim' is filter$$);

-- Globals
select pg_temp.e($$range(3), range(9, 0, -4)|list, range(5)[-1], dict([('a', 1)], b=2), namespace(a=1), cycler(1, 2).next(), joiner()()$$);

select from transformer_drop('jinja_filters');
