"""Python's values, methods and modules, and YAML and JSON: ours against the real ones."""

import datetime
import functools
import itertools
import json
import re
from decimal import Decimal

import psycopg2
import pytest
import pytz
import yaml
from dbt_common.clients.agate_helper import table_from_rows
from jinja2.sandbox import SandboxedEnvironment

VARIABLES = {
    "re": "modules.re",
    "it": "modules.itertools",
    "pytz": "modules.pytz",
    "date": "modules.datetime.date",
    "time": "modules.datetime.time",
    "dt": "modules.datetime.datetime",
    "td": "modules.datetime.timedelta",
    "t": "modules.datetime.datetime(2024, 2, 29, 13, 5, 9, 120)",
    "ny": "modules.pytz.timezone('America/New_York')",
    "l": "[3, 1, 2]",
    "d": "{'b': 1, 'a': 2}",
    "z": "zip([1, 2, 3], 'abc')",
    "m": "'<a %s {}'|safe",
    "sales": "sales_table()",
    "s": "set([1, 2, 3])",
}
MACROS = """{%- macro decimal(text) -%}
{{ return(run_query("select '" ~ text ~ "'::numeric").rows[0][0]) }}{%- endmacro -%}
{% macro sales_table() %}{{ return(run_query("select * from (values ('b', 'mon', 2, 1.50),
    ('a', 'tue', null, 2), ('b', 'wed', 1, null), ('b', 'mon', 3, 4))
    as sales (shop, day, units, price)")) }}{% endmacro %}
{% macro shown(t) %}{{ (t.column_names, t.rows | map('list') | list) }}{% endmacro %}"""
SALES = [
    ("b", "mon", 2, Decimal("1.50")),
    ("a", "tue", None, Decimal(2)),
    ("b", "wed", 1, None),
    ("b", "mon", 3, Decimal(4)),
]


def table(text):
    """Expressions, apart by line breaks or by two spaces."""
    return re.split("\n|  ", text.strip())


def combine(pattern, *choices):
    return [pattern.format(*chosen) for chosen in itertools.product(*choices)]


NUMBERS = table("""
0  7  (-3)  true  2.5  (-0.1)  1e22  9223372036854775807  (-(2**63))  (10**30)
""")
DECIMAL_VALUES = combine("decimal('{}')", table("1.50  -7  0.003  12345.6789  0.00  -0.001  100"))
DECIMAL_VALUES += ["decimal('2500').normalize()", "(decimal('0.0')*-1)"]
OTHERS = table("none  'ab'  ''  [1]  (1,)  d  s  t  t.date()  td(1,5)")
TEXTS = ["''", "' a b\\tc '", "'a,b,,é'", "'Straße ΟΔΟΣ'", '"it\'s 1st"', "'a\\r\\nb\\n'", "'-42'"]
STRING_CALLS = table("""
lower()  upper()  title()  capitalize()  swapcase()  casefold()  strip()  lstrip(' a')
rstrip('é,')  split()  split(',')  split(none,1)  split(',',2)  split('')  rsplit()
rsplit(none,1)  rsplit(',',1)  splitlines()  splitlines(true)  partition(',')  rpartition(',')
find('b')  find('',9)  rfind(',')  find('é',-2)  index('b')  rindex('a',0,3)  count(',')
count('')  replace(',','--')  replace('','.')  replace(',','',1)  replace('','.',2)
startswith('a')  startswith(('x','b'),2)  endswith('é')  removeprefix('a,')  removesuffix('é')
center(12,'*')  center(11)  ljust(9,'é')  rjust(9)  zfill(7)  expandtabs(4)  join(['x','y'])
join([1])  isalpha()  isalnum()  isdigit()  isspace()  islower()  isupper()  istitle()  isascii()
isprintable()  isidentifier()  translate(''.maketrans('a','é',','))
""")
SPECS = table("""
s  d  8  <8  *^9  +  08  ,  012,  _d  x  #X  #012_b  o  e  .2E  f  .0f  ,.2f  +010.3f  g  .3g  .3
.1%  =8
""")
PERCENTS = table("""
s  r  a  5s  -5s  .2s  d  05d  -05d  +d  .3d  x  #o  f  .1f  08.2f  e  g  .3G  y
""")
YAML_SCALARS = table("""
yes  No  ON  y  ~  Null  nULL  010  09  0x1F  0b11  0o7  1_000  +1  -0  1:30  1:60  1:30.5  1e3
1.0e3  1.0e+3  .5  -.5  1.  ._  -.inf  .NaN  2024-01-05  2024-1-5  2024-13-05
2024-01-05 1:02:03.5  2024-01-05T01:02:03Z  2024-01-05t01:02:03 -5  2024-01-05 01:02:03+0530
123456789012345678901234567890  '1'  !!str 1  !!float 1  !!int '7'  !x 1  [a, {b: c}]
[&x [1], *x]  {a: 1, a: 2}  *x  [1  {[1]: 2}
[&x {a: 1, b: 2}, &y {b: 3, c: 4}, {c: 5, <<: [*x, *y]}]  {<<: 1}  !!set {1}  "\\u00e9\\t"
&x [1, *x]  &x {a: *x, <<: {b: 2}}  !!binary AP8nXAoJ  !!binary JyI=  !!binary a
""")
DOCUMENTS = table("""
none  1  'a'  ''  '1'  'yes'  'é'  'a: b'  'a\\nb'  1e22  []  {}  d  [d.copy(),[1,[2]],none]
{'k':l,'e':[]}  {1:true,2:1.5}  10**30  '😀"'  'word '*30
""")
YAML_LAYOUTS = table(r"""
[l,{'k':l},d,d]  [l.append(l),l][1]  {'k':s,'t':[t,t,t.date()]}
{(1,2):l,'':d,'k'*123:[l],'j'*122:1}
{'k':['é word '*30,'line\n\n'*3,"it's: "*30]}  'é'*50  {'a\nb':' \n'}  [[[],{}],[[1]]]
['-','- a','-a','a:','a #','a#',' a','?','---','"',"a'"]  [decimal('1')]  [td(1)]  [m]  [nothing]
""")

EXPRESSIONS = {
    "arithmetic": combine("{} {} {}", NUMBERS, table("+  -  *  //  %  <  =="), NUMBERS)
    + combine("{} {} {}", NUMBERS[:7], ["/", "**"], NUMBERS[:4]),
    "mixed operands": combine(
        "{} {} {}", [*OTHERS, "2"], table("+  -  *  /  <=  =="), [*OTHERS, "2"]
    ),
    "decimals": combine(
        "[{} {} {}]",
        DECIMAL_VALUES,
        table("+  -  *  /  >"),
        [*DECIMAL_VALUES[:3], *DECIMAL_VALUES[-2:], "3", "0.5"],
    )
    + combine(
        "{}{}",
        DECIMAL_VALUES,
        table("""
**2  //2  %2  |int  |float  |round(2)  |round(-1)  |abs  .normalize()  .sqrt()  .copy_negate()
.to_integral()  .is_signed()  *10**30  .quantize(decimal('10').normalize())
"""),
    )
    + combine("-{}", DECIMAL_VALUES)
    + combine("{}{}", DECIMAL_VALUES[:4], table("**-1  .ln()  .log10()  .ln().exp()"))
    + combine(
        "'{{:{}}}'.format({})", table("e  .2E  .0e  g  .3g  .2  ,f  .2f  %  +9G"), DECIMAL_VALUES
    ),
    "numbers": combine(
        "{}|{}",
        [*NUMBERS, "2.675", "1e16", "1e-5", "1e23", "' 1_0 '", "'0x1f'", "'1e3'"],
        table("string  int  float  abs  round  round(2)  round(-1)  int(base=16)"),
    ),
    "strings": combine("[{}.{}]", TEXTS, STRING_CALLS),
    "slices": combine(
        "{}[{}]",
        ["'aébç'", "l", "(1,2)"],
        table("0  -1  9  1:  :-1  ::-1  ::2  -9:9  3:0:-2  2:1  ::0"),
    ),
    "formats": combine(
        "'{{:{}}}'.format({})", SPECS, table("42  -1234567  0.5  -1234.5678  1e20  'é'  none")
    )
    + combine("'%{}|' % {}", PERCENTS, table("42  -7.25  'éa'  none  [1]  (1,2)"))
    + table("""
'{1}{0!r}{{}}'.format('a','b')  '{x[a]}{y.year}'.format(x=d,y=t)  '{:{}.{}f}'.format(1.25,6,1)
'{:%Y/%m}'.format(t)  '{'.format()  '}'.format()  '{}{}'.format(1)  '%(a)s %%'%d  '%*d'%(4,1)
'%'%()
"""),
    "collections": combine(
        "[l.{}, l]",
        table("""
append(1)  extend(l)  insert(-1,9)  insert(9,9)  pop()  pop(0)  pop(5)  remove(1)  remove(7)
index(2)  index(3,1)  count(1.0)  sort()  sort(reverse=true)  reverse()  clear()  copy()
append(l)
"""),
    )
    + combine(
        "[d.{}, d]",
        table("""
get('a')  get('z',0)  keys()  values()  items()  pop('b')  pop('z')  pop('z',1)  popitem()
clear()  setdefault('z')  update({'a':0},z=1)  update([(1,2),(1.0,3)])  update(me=d)
fromkeys('xy')  keys()==set('ab')
"""),
    )
    + combine(
        "[s.{}, s]",
        table("""
add(4)  add([])  discard(9)  remove(9)  pop()  union([4],[5])  intersection([2,9])
difference([1])  symmetric_difference([3,4])  update([4])  difference_update([1])  issubset(l)
isdisjoint([9])  clear()
"""),
    ),
    "re": combine(
        "re.{0[0]}({1}{0[1]})",
        [(name, ", 'Ab 12,é3\\n'") for name in ("search", "match", "fullmatch", "findall", "split")]
        + [("subn", ", '<\\\\g<0>>', 'Ab 12,é3\\n'")],
        [
            repr(p)
            for p in table(r"""
\d+  (?i)a(x)?(B)  \w*  (?a)\w+  3$  3\Z  \d{,1}  (,)|\s  \u00e9  (  \q  (?s).*
""")
        ],
    )
    + table(r"""
re.sub('(a)(?P<n>b)?','\\2\\g<n>\\1\\n','aba')  re.sub('a','\\3','a')  re.sub('A','x','aa',1,re.I)
re.match('(?P<z>a)(?P<b>b)?','a').groupdict()  re.search('(b)','éb').span(1)  re.escape('a.b c_é')
re.compile('a',re.I+re.M)  re.compile('b').search('bab',1)  re.match('(a)(b)','ab').group(2,1)
re.findall('a #[\n b','ab',re.X)  re.finditer('.','ab')|list  re.match('(a)','a')[1]
re.match('a',1)  [re.I,re.S+re.M,re.X|int,re.NOFLAG]  tojson(re.I)  '%d %s'%(re.A,re.A)
"""),
    "datetime": table("""
[t,t.date(),t.time(),td(-1,5,7),td()]  t  td(hours=-1.5)  t+td(weeks=1)  t.date()-td(hours=25)
td(1)/7  td(1)//td(hours=5)  td(1)%td(hours=5)  -td(1)  (t-dt(2020,1,1)).total_seconds()
date(2023,2,29)  t.isoformat(' ','milliseconds')  t.replace(year=2023)  t.replace(day=1,hour=0)
t.isocalendar()  t.isocalendar()[1]  t.timetuple()  t.weekday()  t.toordinal()
date.fromordinal(1)  t.ctime()  date.max+td(1)
t.strftime('%Y-%m-%d %H:%M:%S.%f%z|%y %b %B %a %A %j %U %W %V %I%p %-d %% %c é')
dt.combine(t,time(1))  dt.utcfromtimestamp(1.5)  dt.fromtimestamp(1e9,ny)
date.fromisocalendar(2020,53,7)  time.fromisoformat('01:02')  [ny.localize(t)]
[t.replace(tzinfo=ny)]  ny.localize(t).astimezone(pytz.utc)  pytz.utc.localize(t).timestamp()
ny.normalize(ny.localize(t)+td(30)).strftime('%H %Z %z')  pytz.timezone('UTC+3')
pytz.timezone('x')  ny.zone
""")
    + combine(
        "ny.localize(dt(2024,{},30),{})", ["3,10,2", "11,3,1", "7,1,0"], ["true", "false", "none"]
    )
    + combine(
        "[dt.fromisoformat('{}')]",
        table("""
2024-01-05  20240105T0102  2024-W01-2  2024-01-05 01:02:03.5Z  2024-01-05T01-05:30  2024-1-5
"""),
    )
    + combine(
        "[dt.strptime({})]",
        table("""
'2024-1-5','%Y-%m-%d'  '20240105','%Y%m%d'  '5 jan 69 12:30 am','%d %b %y %I:%M %p'
'2024 60','%Y %j'  '1.5+0100','%S.%f%z'  '2024 09 0','%Y %W %w'  '2024 09 Mon','%Y %U %a'
'2024x','%Y'  '2','%Q'  '2','%'
"""),
    ),
    "itertools": combine(
        "it.{}|list",
        table("""
islice(it.count(5,2),3)  islice(it.cycle('ab'),1,6,2)  islice(l,1,none)  repeat(1,2)
accumulate(l)  chain(l,'a')  compress(l,[1,0,1])  zip_longest(l,'a',fillvalue=0)  product(l,'ab')
product('ab',repeat=2)  product()  permutations(l)  permutations(l,4)  combinations(l,2)
combinations_with_replacement(l,2)  starmap('{}{}'.format,[(1,2)])  tee(l)[1]  combinations(l,-1)
"""),
    ),
    "iterators": table("""
zip(it.count(1),'ab')|list  zip(l,it.cycle('ab'),d)|list  zip()|list  it.count(3)|first
7 in it.count()  it.compress(it.count(),[0,1,1])|list  it.count()|select('odd')|first
[it.islice(z,1)|list,z|first,z|list]  [(1,'a') in z,z|list]  z|last  l|map('abs')|last  d|last
l[]  it.islice(it.chain(l,it.count()),5)|list  it.islice(it.accumulate(it.count(),initial=9),4)|list
it.starmap('{}{}'.format,zip(it.count(),it.cycle('ab')))|first
it.tee(it.count(4))|map('first')|list
it.islice(it.zip_longest(l,it.count()),5)|list  it.islice(it.count(),3,none,2)|first
it.compress(it.count(),it.cycle([0,1]))|first  it.islice(l,0,2,0)  [it.chain(z)|first,z|list]
"""),
    "pprint": combine(
        "{}|pprint",
        combine(
            "{1[0]}{0}{1[1]}",
            table("""
('word ' * 15 ~ 'end')  ('word ' * 15 ~ 'ends')  ('é b' * 70)  ('x' * 90)  (' a\\n' * 30)
("it's\\t" * 30 ~ '\\n' ~ 'x' * 77)  set(range(40))  s
"""),
            [("", ""), ("[", "]"), ("{'key': (", ",)}")],
        ),
    ),
    "order": combine(
        "set({})",
        table("""
l  [2025,2019,2023,2024]  [-1,-2,0,true,2**62]  range(900,0,-7)  [8,0,16,24,32,64,128]
"""),
    )
    + table("""
set(l)|list  set(l).pop()  toyaml(set(l))  {'a':1,none:2,3:4,2.5:0,(1,):1}|pprint
"""),
    "striptags": combine(
        "'{}'|striptags",
        table("""
a<b>c</b>\\n<!--<i>-->d<e  <!-->x-->y  <a<!--b>c-->  &eacute;&copy1&AMP&ampx&yuml;&apos;&apos
&euro;&mdash;&Yuml;&trade  &#151;&#x81;&#0;&#1;&#13;&#xFFFF;&#65x&#x0x1;&#;  R&D;a&b&
"""),
    ),
    "zones": combine(
        "[pytz.timezone('{}').localize(dt({}),{}){}]",
        table("America/New_York  Australia/Lord_Howe  Antarctica/Troll  Europe/London"),
        table("1895,1,1  1943,7,1  2024,1,1  2024,7,1  2024,10,27,1,30  2040,1,1  2040,7,1"),
        ["true", "false"],
        ["", ".dst()"],
    )
    + table("""
[t.replace(fold=1),time(1,fold=1)]  t.fold  t.replace(fold=1).time().fold  t.replace(fold=2)
(t.replace(fold=1)+td(1)).fold  [dt.combine(t,time(fold=1),pytz.utc)]  td.resolution
[pytz.timezone('Etc/GMT+5'),pytz.FixedOffset(60)]  pytz.FixedOffset(-90).localize(t).tzname()
pytz.all_timezones[:3]  'Europe/Paris' in pytz.all_timezones_set  'UTC' in pytz.all_timezones
pytz.all_timezones|select('in',['Factory','localtime','posixrules','posix/UTC'])|list
"""),
    "bytes": combine(
        "{}.encode({}){}",
        ["''", '"it\'s\\n"', "'é€😀\\x7f\\\\'"],
        table("'UTF-8'  'ascii'  'ascii','ignore'  'latin-1',errors='replace'"),
        table("""
|string  |length  |list  [1]  .hex()  .decode()  .decode('latin1')  .decode('ascii','replace')
[:4].decode('utf8','ignore')  [1:7].decode(errors='replace')  [:1].decode()  ==''.encode()
"""),
    )
    + combine(
        "'aÉ b'.encode(){}",
        table("""
.upper()  .lower()  .split()  .title()  .find('b'.encode())  .find('b')  .center(9)  *2  +'x'
.replace('É'.encode(),'e'.encode())  .startswith(('x'.encode(),'a'.encode()))  +'é'.encode()
.join(['x'.encode(),'y'.encode()])  .partition(' '.encode())  .isalpha()
"""),
    )
    + ["fromyaml('!!binary YQBi').upper()"]
    + combine("{} in 'aÉ b'.encode()", table("97  98.5  'É'.encode()  'x'.encode()  'a'")),
    "markup": combine(
        "[{}]",
        table("""
m+'<'  '"'+m  m+m  m~'<'  m+1  m*2  m[1:]  m[0]  m%'<'  m%m  ('%r %d'|safe)%('<',1)  m.format('<')
m.format(m)  m.join(['<',m,1])  m.replace('a','<')  m.replace('a','<',0)  m.upper()  m.split()
m.partition('a')  m.find('a')  m|trim+'<'  m|replace('a','b')+'<'  m|format('&')  m|indent+'<'
'<'.join([m,m])  "'"+d|tojson  m|truncate(4,true,'<',0)
"""),
    ),
    "tables": combine(
        "shown(sales.{})",
        table("""
pivot('shop')  pivot(['shop','day'])  pivot('shop','day')  pivot(pivot='day')
pivot(['day','units'],'shop',default_value=none)  merge([sales,sales.limit(1)])
merge([sales.select('day'),sales.exclude('day')])  merge([sales],column_names=['price','shop'])
"""),
    )
    + table("""
sales.find('{0[units]}'.format).shop  sales.columns.units.values_without_nulls_sorted()
"""),
    "yaml": [f"fromyaml({'k: ' + scalar!r})" for scalar in YAML_SCALARS]
    + combine("toyaml({})", DOCUMENTS + YAML_LAYOUTS)
    + combine("toyaml({}, sort_keys=true)", ["d", "{'b':1,2:2,'a':3}"]),
    "json": combine("tojson({})", DOCUMENTS)
    + combine(
        "[fromjson('{}')]",
        table('1  -0  1.0  1e2  12345678901234567890123  {"a":[{}],"a":null}  [1,')
        + table('[NaN,null,"NaN",-Infinity]  {"\\\\"null":Infinity}  -NaN  NaNs  [1NaN]'),
    ),
}


def or_none(convert):
    """dbt gives None for what cannot be read or written."""

    def lenient(value, **options):
        try:
            return convert(value, **options)
        except (ValueError, yaml.YAMLError):
            return None

    return lenient


PYTHON_GLOBALS = {
    "modules": {"re": re, "datetime": datetime, "pytz": pytz, "itertools": itertools},
    "set": set,
    "zip": zip,
    "sales_table": lambda: table_from_rows(SALES, ["shop", "day", "units", "price"]),
    "shown": lambda t: (t.column_names, [list(row) for row in t.rows]),
    "decimal": Decimal,
    "fromyaml": or_none(yaml.safe_load),
    "fromjson": or_none(json.loads),
    "toyaml": or_none(functools.partial(yaml.safe_dump, sort_keys=False)),
    "tojson": json.dumps,
}


def render_in_python(template):
    try:
        return SandboxedEnvironment().from_string(template).render(PYTHON_GLOBALS)
    except (ArithmeticError, LookupError, TypeError, ValueError, re.error, pytz.InvalidTimeError):
        return "an error"


def render_in_database(db, template):
    try:
        return db.one("select transformer_render('p', %s)", template)
    except (psycopg2.DataError, psycopg2.ProgrammingError):
        return "an error"


@pytest.mark.parametrize("topic", EXPRESSIONS)
def test_agrees_with_python(db, topic):
    db.load("p", {"macros/m.sql": MACROS})
    differences = []
    for expression in EXPRESSIONS[topic]:
        used = VARIABLES.keys() & re.findall(r"\w+", expression)
        prelude = "".join(f"{{% set {name} = {VARIABLES[name]} %}}" for name in used)
        template = prelude + "<{{ " + expression + " }}>"
        ours, theirs = render_in_database(db, template), render_in_python(template)
        if ours != theirs:
            differences.append(f"{expression} is {ours!r}, not {theirs!r}")
    assert not differences, "\n".join(differences)
