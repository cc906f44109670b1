"""Generated templates give the same text as Python's Jinja2, or both refuse them.

JINJA_CASES and JINJA_SEED choose how many templates, and which.
"""

import os
import random
import re
import warnings

import jinja2.sandbox
import psycopg2

CASES = int(os.environ.get("JINJA_CASES", "500"))
SEED = int(os.environ.get("JINJA_SEED", "0"))

PRELUDE = (
    "{% set n, s, xs = 3, 'Ab c', [3, 1, 2] %}{% set m = {'k': 1, 'B': 2} %}"
    "{% set ns = namespace(v=0) %}{% set rows = "
    "[{'id': 2, 'tag': 'b'}, {'id': 1, 'tag': 'A'}, {'id': 3, 'tag': 'a', 'more': [7]}] %}"
)

# <name> stands for one of that rule's alternatives. The first rule of a pair ends the recursion.
GRAMMAR = {
    "var": (["a", "b", "c"], []),
    "small": (["0", "1", "2", "3", "5", "-1"], []),
    "width": (["4", "7", "12"], []),
    "flag": (["true", "false"], []),
    "int": (
        ["<small>", "n", "ns.v", "1_000", "0x1F", "0b11", "0o17", "12345678901234567890"],
        [
            "<int> + <int>", "<int> - <int>", "<int> * <small>", "<int> // <int>", "<int> % <int>",
            "(<int>)", "-<int>", "+n", "n ** 2 ** 2", "(<list>)|length", "(<text>)|count",
            "(<ints>)|sum", "rows|sum(attribute='id', start=<int>)", "(<text>)|int",
            "(<text>)|int(<small>, 16)", "(<number>)|int", "(<int>)|abs", "(<text>)|wordcount",
            "(<text>).find(<text>)", "(<text>).count('a')", "m.get(<text>, <int>)", "xs.0",
            "rows.2.more.0", "(<int> if <bool> else <int>)",
        ],
    ),
    "number": (
        ["1.5", "2.5", "-0.25", "1e3", "1_0.0_1", "3.14159E-2", "<small>"],
        [
            "<int>", "<number> / <number>", "<number> * <number>", "<number> - <number>",
            "(<number>)|round", "(<number>)|round(<small>)", "(<number>)|round(1, 'ceil')",
            "(<number>)|round(method='floor')", "(<text>)|float", "(<text>)|float(<number>)",
        ],
    ),
    "text": (
        [
            "s", "''", "'a'", "'k'", '"it\'s"', "' é Ü '", r"'a\tb\n\nc'", r"'\d\x41\u00e9\101\\'",
            "'12'", "'3.7'", "'x' \"y\"", "'}} %}'", "'a,b,,c'", "'< b >R&amp;D< /b > &#65;'",
            "'the well-known o\\'neil--a (long) way_round'", "'(see www.a.org/x_(y)), me@b.io.'",
        ],
        [
            "<any> ~ <any>", "(<text>) + (<text>)", "(<text>) * 2", "(<text>)[<small>:]",
            "(<text>)[:<small>]", "(<text>)[::-1]", "(<any>)|upper", "(<text>)|lower",
            "(<text>)|title", "(<text>)|capitalize", "(<any>)|trim", "(<text>)|trim('a ')",
            "(<any>)|string", "(<text>)|replace(<text>, <any>)", "(<text>)|replace('a', 'b', 1)",
            "(<text>)|center(<width>)", "(<text>)|indent", "(<text>)|indent(2, <flag>, <flag>)",
            "(<text>)|indent('> ')", "(<text>)|truncate(<width>, <flag>, leeway=1)",
            "(<text>)|wordwrap(<width>, <flag>, '/', <flag>)", "(<text>)|reverse",
            "(<list>)|join(<text>)", "(<lazy>)|join", "rows|join('-', 'tag')",
            "'%s=%5s'|format(<any>, <any>)", "'%(a)d'|format(a=<int>)", "'%03d' % (<int>)",
            "'{} {x}'.format(<any>, x=<any>)", "(<text>).strip()", "(<text>).upper()",
            "(<text>).replace('a', <text>)", "'-'.join(<texts>)", "(<text>)|urlencode",
            "(<dict>)|urlencode", "(<dict>)|xmlattr", "(<text>)|striptags", "(<text>)|urlize",
            "(<text>)|urlize(<width>, true, '_top')", "(<number>)|filesizeformat(<flag>)",
            "((<any>)|e ~ '')", "((<text>)|safe|e ~ '')", "((<text>)|e|forceescape ~ '')",
            "((<data>)|tojson ~ '')", "((<data>)|tojson(2) ~ '')", "[rows, m, xs]|pprint",
            "{'z': rows, 'a': (rows,)}|pprint",
        ],
    ),
    "ints": (
        ["xs", "[]", "[1, 1, 2,]"],
        [
            "[<int>, <int>]", "range(<small>)|list", "range(<small>, 9, 2)|list",
            "range(5, <small>, -2)[1:]|list", "(<ints>) + (<ints>)", "(<ints>)[<small>:<small>]",
            "(<ints>)|sort(reverse=<flag>)", "rows|map(attribute='id')|list", "m.values()|list",
        ],
    ),
    "texts": (
        ["['b', 'A', 'a', 'C']"],
        [
            "[<text>, <text>]", "(<text>).split()", "(<text>).split(',')", "(<text>)|list",
            "(<texts>)|sort(case_sensitive=<flag>)", "m|list", "m.keys()|list",
        ],
    ),
    "lazy": (
        ["xs|reverse", "m|items"],
        [
            "(<ints>)|select('odd')", "(<ints>)|reject('>', <int>)", "(<list>)|select",
            "(<list>)|map('string')", "(<texts>)|map('replace', 'a', <text>)",
            "(<texts>)|unique(<flag>)", "rows|unique(attribute='tag')", "rows|selectattr('more')",
            "rows|rejectattr('id', 'in', <ints>)", "rows|map(attribute='more.0', default=<int>)",
            "(<list>)|batch(2)", "(<list>)|batch(3, 'x')", "(<list>)|slice(2)",
            "(<list>)|slice(3, 0)", "(<lazy>)|reverse",
        ],
    ),
    "list": (
        ["xs", "()", "(1,)"],
        [
            "<ints>", "<texts>", "(<lazy>)|list", "[<any>, <any>]", "(<any>, <any>)",
            "rows|sort(attribute='tag,id')", "rows|groupby('tag', case_sensitive=<flag>)",
            "rows|groupby('tag')|map(attribute='grouper')|list", "m|dictsort(<flag>)",
            "m|dictsort(by='value', reverse=true)", "(<dict>).items()|list",
        ],
    ),
    "dict": (["m", "{}"], ["{<text>: <data>, 'z': {'y': <int>}}", "dict(m, q=<int>)", "rows[0]"]),
    "data": (["none", "True"], ["<number>", "<text>", "<ints>", "<texts>", "<dict>"]),
    "test": (
        [
            "defined", "undefined", "none", "boolean", "true", "false", "integer", "float",
            "number", "string", "mapping", "sequence", "iterable", "callable", "lower", "upper",
            "escaped", "sameas none", "eq 1", "ne(s)", "in xs",
        ],
        [],
    ),
    "bool": (
        ["<flag>", "<var>"],
        [
            "not <bool>", "<bool> and <bool>", "<bool> or <bool>", "<any> == <any>",
            "<any> != <any>", "<int> < <int> <= <int>", "<text> >= <text>", "<number> > <number>",
            "<any> in <list>", "<text> not in <text>", "<text> in m", "((<any>) is <test>)",
            "((<any>) is not <test>)", "((<int>) is even)", "((<int>) is divisibleby 3)",
            "('upper' is filter)", "((<text>) is test)", "(<text>).startswith(<text>)",
        ],
    ),
    "any": (
        ["<var>", "<var>", "<var>", "<small>", "None", "nope"],
        [
            "<data>", "<int>", "<text>", "<list>", "(<bool>)", "(<any> if <bool>)",
            "(<any> or <any>)", "(<lazy>)|first",
            "(<any>)|default(<any>)", "(<any>)|d(<any>, true)", "(<list>)|first", "(<list>)|last",
            "(<ints>)|min", "(<texts>)|max", "rows|max(attribute='tag')", "(<list>)[<small>]",
            "(<any>).k", "(<any>)['k']", "m|attr('k')", "(<any>) + (<any>)", "s.__class__",
            "(<any>)|length", "(<any>)|list", "(<any>)|int", "f(<arguments>)",
        ],
    ),
    "arguments": (
        ["", "1", "a=2"],
        ["<any>", "<any>, <any>", "<any>, b=<any>", "*xs", "**m", "1, *[2], z=3", "**{'a': <any>}"],
    ),
    "[": (["{% ", "{% ", "{% ", "{%- ", "{%+ ", "{%\n"], []),
    "]": ([" %}", " %}", " %}", " -%}", " +%}", "%}"], []),
    "body": (["<statement>"], ["<statement><statement>", "<statement><statement><statement>"]),
    "in_loop": (
        [
            "", "{{ loop.index }}{{ loop.first }}", "{{ loop.last }}", "{{ loop.revindex0 }}",
            "{{ loop.length }}{{ loop.index0 }}", "{{ loop.previtem }}{{ loop.nextitem }}",
            "{{ loop.cycle('x', 'y') }}", "{{ loop.changed(a) }}", "{% set ns.v = ns.v + 1 %}",
            "{% if loop.index > 1 %}{% break %}{% endif %}",
            "{% if <bool> %}{% continue %}{% endif %}",
            "{% set c %}x{% if loop.last %}{% break %}{% endif %}{% endset %}",
        ],
        [],
    ),
    "in_macro": (["", "", "{{ varargs }}", "{{ kwargs }}", "{{ caller(1) if caller }}"], []),
    "statement": (
        [
            " ", "\n", " x \r\n", "\u00a0\t", "{ } #} %}", "{{ <var> }}", "{{ a }}{{ b }}{{ c }}",
            "{% set <var> = <small> %}", "{# note {{ #}", "{#- note -#}", "{{ ns.v }}",
        ],
        [
            "{{ <any> }}", "{{- <any> -}}", "{{ <text> }}", "{{ <int>, <bool> }}", "{{ <list> }}",
            "<[>set <var> = <any><]>", "<[>set a, b = <any>, <any><]>", "<[>set ns.v = <int><]>",
            "<[>set a, (b, c) = 1, (<ints>)[:2]<]>", "<[>set <var><]><body><[>endset<]>",
            "<[>set <var> | upper | trim<]><body><[>endset<]>", "<[>if <bool><]><body><[>endif<]>",
            "<[>if <bool><]><body><[>elif <bool><]><body><[>else<]><body><[>endif<]>",
            "<[>for <var> in <list><]><in_loop><body><in_loop><[>endfor<]>",
            "<[>for a in <lazy> if <bool><]><in_loop><body><[>else<]><body><[>endfor<]>",
            "<[>for a in range(4) if ns.v < 2<]>{{ a }}<in_loop><in_loop><[>endfor<]>",
            "<[>for a, b in (<dict>).items()<]><body><[>endfor<]>",
            "<[>for a in [1, [2, [3]], []] recursive<]>{{ loop.depth }}<body>"
            "{{ loop(a) if a is sequence }}<[>else<]>-<[>endfor<]>",
            "{% set g = <lazy> %}{{ g|first }}{{ <small> in g }}{{ g|list }}",
            "{% set g = <lazy> %}{% for a in g %}<in_loop>{% break %}{% endfor %}{{ g|list }}",
            "{% set z = [] %}{% for a in (<list>)|reject('in', z) %}{{ z.append(a) }}{% endfor %}",
            "{% set g = <lazy> %}{{ g|list }}{{ g|list }}{{ not g }}",
            "<[>macro f(a, b=<any>)<]><in_macro><body><[>endmacro<]><body>{{ f(<arguments>) }}",
            "<[>macro h()<]>({{ caller(<arguments>) }})<[>endmacro<]>"
            "<[>call(a, b=c) h()<]><body><[>endcall<]>",
            "<[>filter replace('x', <text>) | upper<]><body><[>endfilter<]>",
            "<[>with a = <any>, b = a<]><body><[>endwith<]>", "<[>with<]><body><[>endwith<]>",
            "<[>raw -%} {{ a }} {% if %} <[>endraw<]>", "<[>raw %} {# <[>endraw<]>",
            "<[>do m.update({'k': <small>})<]>", "<[>print <any>, <any><]>",
            "{% set j, y = joiner('|'), cycler(1, 2) %}{{ j() ~ y.next() ~ j() ~ y.current }}",
        ],
    ),
}  # fmt: skip


def expand(rng, text, depth):
    def choose(match):
        leaves, branches = GRAMMAR[match[1]]
        deeper = branches and depth > 0 and rng.random() < 0.75
        return expand(rng, rng.choice(branches if deeper else leaves), depth - 1)

    return re.sub(r"<(\w+|\[|\])>", choose, text)


def generate(seed):
    rng = random.Random(seed)
    return PRELUDE + expand(rng, "<body>", rng.randint(3, 7))


def render_with_jinja2(environment, template):
    try:
        with warnings.catch_warnings(action="ignore"):
            return environment.from_string(template).render()
    except Exception:
        return None


def render_with_transformer(db, template):
    try:
        return db.one("select transformer_render('p', %s)", template)
    except (psycopg2.DataError, psycopg2.ProgrammingError, psycopg2.errors.ProgramLimitExceeded):
        return None


def test_generated_templates_agree(db):
    environment = jinja2.sandbox.SandboxedEnvironment(
        extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"]
    )
    db.load("p", {})

    rendered = 0
    for seed in range(SEED, SEED + CASES):
        template = generate(seed)
        expected = render_with_jinja2(environment, template)
        assert render_with_transformer(db, template) == expected, f"seed {seed}: {template!r}"
        rendered += expected is not None
    assert rendered > CASES / 2, "most templates should render, or little is being compared"
