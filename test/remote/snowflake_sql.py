"""Runs Snowflake's SQL in a PostgreSQL database, and spells the result as Snowflake does.

Snowflake folds names up and PostgreSQL down, so quoted names swap their case on the way.
"""

from __future__ import annotations

import json
import re
import string
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

DATABASES = ("ANALYTICS", "SNOWFLAKE_SAMPLE_DATA")

SWAP = f"'{string.ascii_letters}', '{string.ascii_letters.swapcase()}'"
SWAPPED = str.maketrans(string.ascii_letters, string.ascii_letters.swapcase())

SETUP = f"""
    create schema account;
    create view account.schemata as
    select translate(schema_name, {SWAP}) as schema_name from information_schema.schemata;
    create table account.iceberg (relation regclass);
    create function account.row_count(relation regclass) returns bigint stable
    language plpgsql as $$
    declare n bigint; begin execute 'select count(*) from ' || relation into n; return n; end $$;
    create view account.tables as
    select translate(table_schema, {SWAP}) as table_schema,
           translate(table_name, {SWAP}) as table_name, table_type::text,
           case when relation in (table account.iceberg) then 'YES' else 'NO' end as is_iceberg,
           case when table_type = 'BASE TABLE'
                then (select account.row_count(relation)) end as row_count
    from information_schema.tables, to_regclass(format('%I.%I', table_schema, table_name)) relation;
    create function account.scientific(float) returns text
    return to_char($1, '9.9999999999999999EEEE');
    create view account.table_privileges as
    select translate(table_schema, {SWAP}) as table_schema, translate(grantee, {SWAP}) as grantee,
           translate(table_name, {SWAP}) as table_name, privilege_type::text, 'ROLE' as granted_to
    from information_schema.table_privileges where grantee <> grantor;
"""

DONE = "select 'Statement executed successfully.' as \"STATUS\""

# Applied in order, to text in which each string literal is a number in quotes.
REWRITES: list[tuple[str, str]] = [
    (rf'(?:"(?:{"|".join(DATABASES)})"|\b(?:{"|".join(DATABASES)}))\.', ""),
    (r'"?\binformation_schema"?\.', "account."),
    (r"\bnumber\s*\(", "numeric("),
    (r"\btimestamp_ntz\b", "timestamp"),
    (r"\btimestamp_l?tz\b", "timestamptz"),
    (
        r"\bto_timestamp_ntz\(convert_timezone\(('\d+'), current_timestamp\(\)\)\)",
        r"timezone(\1, now())",
    ),
    (r"\bsystem\$wait\(", "pg_sleep("),
    (r"\bto_binary\(('\d+'), ", r"decode(\1, "),
    (r"\bparse_json\(('\d+')\)", r"\1::jsonb"),
    (r"\bvarchar\(16777216\)", "text"),
    (r"\b(?:transient|iceberg|secure) (table|view)\b", r"\1"),
    (r" (external_volume|catalog|base_location) = '\d+'", ""),
    (r"create or replace table (\S+)", r"drop table if exists \1 cascade; create table \1"),
    (r"(create table (\S+) \(.*?\)) as select", r"\1; insert into \2 select"),
    (r'rename to "[^"]+"\.', "rename to "),
    (r"^alter table \S+ (cluster by .*|resume recluster)", DONE),
    (r"^\s*alter warehouse\b.*", DONE),
    (r"\bto_varchar\(([^,]+), '\d+'\)", r"account.scientific(\1)"),
    (r"\bstring\b", "text"),
    (r"^\s*use schema ", "set search_path = "),
    (r"^\s*use (warehouse|role) ", r"set account.\1 = "),
    (r"\bcurrent_warehouse\(\)", "upper(current_setting($$account.warehouse$$))"),
    (r"^\s*alter session set query_tag", "set account.query_tag"),
    (r"^\s*alter session set ", "set "),
    (
        r"^\s*show parameters like \S+ in session",
        'select coalesce(current_setting($$account.query_tag$$, true), $$$$) as "VALUE"',
    ),
    (r"^\s*insert overwrite into (\S+)", r"delete from \1; insert into \1"),
    (r"^alter (table|view) (\S+) set comment =", r"comment on \1 \2 is"),
    (r"^alter table (\S+) alter (\S+) comment", r"comment on column \1.\2 is"),
]

TOKEN = re.compile(r"""'(?:[^'\\]|\\.|'')*'|"(?:[^"]|"")*"|(?:--|//)[^\n]*|/\*.*?\*/""", re.S)
ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


def with_view_comments(sql: str) -> str:
    view = re.match(r"(.*? view (\S+)) \(([^()]* comment [^()]*)\)(.*)", sql, flags=re.I | re.S)
    if view is None:
        return sql
    comments = re.findall(r"(\S+) comment ('\d+')", view[3], flags=re.I)
    statements = [f"{view[1]} ({', '.join(name for name, _ in comments)}){view[4]}"]
    statements += [f"comment on column {view[2]}.{name} is {text}" for name, text in comments]
    return ";".join(statements)


def translate(sql: str) -> str:
    literals: list[str] = []

    def mask(match: re.Match[str]) -> str:
        token = match[0]
        if token[0] == '"':
            return token.translate(SWAPPED)
        if token[0] != "'":
            return " "
        text = re.sub(r"\\(.)|'(')", lambda m: m[2] or ESCAPES.get(m[1], m[1]), token[1:-1])
        literals.append("'" + text.replace("'", "''") + "'")
        return f"'{len(literals) - 1}'"

    sql = with_view_comments(TOKEN.sub(mask, sql))
    for pattern, replacement in REWRITES:
        sql = re.sub(pattern, replacement, sql, flags=re.I | re.S)
    return re.sub(r"'(\d+)'", lambda match: literals[int(match[1])], sql)


def seconds(length: timedelta) -> str:
    return f"{Decimal(length // timedelta(microseconds=1)) / 10**6:.9f}"


def clock(value: time) -> str:
    return seconds(datetime.combine(date.min, value) - datetime.min)


def instant(value: datetime) -> str:
    return f"{seconds(value - datetime(1970, 1, 1, tzinfo=UTC))} 1500"


WHOLE = {"type": "fixed", "precision": 38, "scale": 0}
TEXT = {"type": "text", "length": 16777216}

# By PostgreSQL's type OID.
TYPES: dict[int, tuple[dict[str, Any], Callable[[Any], str]]] = {
    16: ({"type": "boolean"}, json.dumps),
    17: ({"type": "binary"}, lambda value: bytes(value).hex().upper()),
    20: (WHOLE, str),
    21: (WHOLE, str),
    23: (WHOLE, str),
    701: ({"type": "real"}, lambda value: f"{value:.10g}"),
    1082: ({"type": "date"}, lambda value: str((value - date(1970, 1, 1)).days)),
    1083: ({"type": "time", "scale": 9}, clock),
    1114: ({"type": "timestamp_ntz", "scale": 9}, lambda v: seconds(v - datetime(1970, 1, 1))),
    1184: ({"type": "timestamp_tz", "scale": 9}, instant),
    1700: ({"type": "fixed"}, lambda value: f"{value:f}"),
    3802: ({"type": "variant"}, lambda value: json.dumps(value, indent=2)),
}


def row_type(column: Any) -> dict[str, Any]:
    described = {"length": None, "precision": None, "scale": None, "nullable": True}
    described |= TYPES.get(column.type_code, (TEXT, str))[0]
    if column.type_code == 1700 and column.precision <= 38:
        described |= {"precision": column.precision, "scale": column.scale}
    if column.type_code == 1043 and column.internal_size > 0:
        described["length"] = column.internal_size
    return {"name": column.name.translate(SWAPPED), **described}


def run(cursor: Any, sql: str) -> dict[str, Any]:
    """The rowType, data and stats of a translated statement, and PostgreSQL's own result."""
    cursor.execute(sql)
    verb = cursor.statusmessage.split()[0]
    counted = {"INSERT": "Inserted", "UPDATE": "Updated", "DELETE": "Deleted", "MERGE": "Updated"}
    result = {}
    if verb in counted:
        count = int(cursor.statusmessage.split()[-1])
        result["stats"] = {f"numRows{counted[verb]}": count}
        cursor.execute(f'select {count} as "NUMBER OF ROWS {counted[verb].upper()}"')
    elif cursor.description is None:
        cursor.execute(DONE)

    columns, rows = cursor.description, cursor.fetchall()
    spell = [TYPES.get(column.type_code, (TEXT, str))[1] for column in columns]
    data = [[None if v is None else spell[i](v) for i, v in enumerate(row)] for row in rows]
    described = [row_type(column) for column in columns]
    return {"rowType": described, "data": data, "columns": columns, "rows": rows, **result}
