/* Trino's types, and how it spells their values. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "base/json.h"
#include "remote/service.h"
#include "remote/values.h"

static Datum
read_varbinary(const RemoteColumn *column, char *text)
{
	return values_decode(text, "base64");
}

/* Trino's years may have a sign, and its year 0 is 1 BC. */
static const char *
with_era(const char *text)
{
	char *rest;
	long year;

	if (text[0] >= '1' && text[0] <= '9')
		return text;
	year = strtol(text, &rest, 10);
	return year > 0 ? psprintf("%04ld%s", year, rest)
					: psprintf("%04lu%s BC", 1 - (unsigned long) year, rest);
}

static Datum
read_dated(const RemoteColumn *column, char *text)
{
	values_check_microseconds(text);
	return values_input(column->format->input, column, with_era(text));
}

static Datum
read_time(const RemoteColumn *column, char *text)
{
	values_check_microseconds(text);
	return values_input(column->format->input, column, text);
}

static int64
offset_at(TimestampTz instant, const pg_tz *zone)
{
	pg_time_t seconds = timestamptz_to_time_t(instant);
	const struct pg_tm *local = pg_localtime(&seconds, zone);

	return local != NULL ? local->tm_gmtoff * USECS_PER_SEC : 0;
}

/* When clocks go back, a local time and a zone's name stand for two instants. */
static TimestampTz
resolve_local_time(Timestamp local, const pg_tz *zone, const char *text)
{
	int64 before = offset_at(local - USECS_PER_DAY, zone);
	int64 after = offset_at(local + USECS_PER_DAY, zone);
	bool is_before = offset_at(local - before, zone) == before;

	if (is_before && before != after && offset_at(local - after, zone) == after)
		ereport(ERROR, errcode(ERRCODE_INVALID_DATETIME_FORMAT),
				errmsg("time \"%s\" is ambiguous", text), errhint("Select it AT TIME ZONE 'UTC'."));
	return local - (is_before ? before : after);
}

static Datum
read_timestamptz(const RemoteColumn *column, char *text)
{
	const char *space = strrchr(text, ' ');
	const pg_tz *zone;
	Timestamp local;

	if (space == NULL || !isalpha((unsigned char) space[1]) || strcmp(space, " UTC") == 0)
		return read_dated(column, text);

	values_check_microseconds(text);
	local = DatumGetTimestamp(
		values_input(timestamp_in, column, with_era(pnstrdup(text, space - text))));
	zone = pg_tzset(space + 1);
	if (zone == NULL || TIMESTAMP_NOT_FINITE(local))
		values_raise_malformed(column, text);
	return TimestampTzGetDatum(resolve_local_time(local, zone, text));
}

/* "-3 04:05:06.789" or "-1-2", where the sign covers all fields. */
static Datum
read_interval(const RemoteColumn *column, char *text)
{
	bool is_negative = text[0] == '-';
	Datum length = values_input(interval_in, column, text + is_negative);

	return is_negative ? DirectFunctionCall1(interval_um, length) : length;
}

/* A part that the type does not have is left as it is. */
static const RemoteColumn *
part_of(const RemoteColumn *column, int index)
{
	return column != NULL && index >= 0 && index < list_length(column->parts)
			   ? list_nth(column->parts, index)
			   : NULL;
}

static bool
is_type(const RemoteColumn *column, const char *name)
{
	return column != NULL && column->format != NULL && strcmp(column->format->name, name) == 0;
}

/* Gives rows the names of their fields, and makes decimals numbers. */
static Value *
reshape(const RemoteColumn *column, Value *value)
{
	Value *shaped = is_type(column, "array") ? value_list() : value_dict();

	check_stack_depth();
	if (is_type(column, "decimal") && value_is(value, VALUE_STRING))
		return value_decimal(DatumGetNumeric(values_input(numeric_in, column, value_str(value))));
	if (is_type(column, "array") && value_is_sequence(value))
	{
		for (int i = 0; i < value->list.count; i++)
			value_append(shaped, reshape(part_of(column, 0), value->list.items[i]));
	}
	else if (is_type(column, "map") && value_is(value, VALUE_DICT))
	{
		for (int i = 0; i < dict_count(value); i++)
			dict_store(shaped, dict_key_at(value, i),
					   reshape(part_of(column, 1), dict_value_at(value, i)));
	}
	else if (is_type(column, "row") && value_is_sequence(value) &&
			 value->list.count == list_length(column->parts))
	{
		for (int i = 0; i < value->list.count; i++)
			dict_set(shaped, part_of(column, i)->name,
					 reshape(part_of(column, i), value->list.items[i]));
	}
	else
		return value;
	return shaped;
}

static Datum
read_array(const RemoteColumn *column, const Value *items)
{
	const RemoteColumn *element = linitial(column->parts);
	ArrayBuildState *array = initArrayResult(element->type, CurrentMemoryContext, false);

	if (!value_is_sequence(items))
		values_raise_malformed(column, json_write(items, NULL));
	for (int i = 0; i < items->list.count; i++)
	{
		const Value *item = items->list.items[i];
		bool is_null = value_is_missing(item);

		CHECK_FOR_INTERRUPTS();
		accumArrayResult(array, is_null ? 0 : values_read(element, pstrdup(value_str(item))),
						 is_null, element->type, CurrentMemoryContext);
	}
	return makeArrayResult(array, CurrentMemoryContext);
}

static Datum
read_nested(const RemoteColumn *column, char *text)
{
	Value *value = json_read(text);

	if (column->type != JSONBOID)
		return read_array(column, value);
	return values_input(jsonb_in, column, json_write(reshape(column, value), NULL));
}

static const ValueFormat formats[] = {
	{"boolean", BOOLOID, boolin},
	{"tinyint", INT2OID, int2in},
	{"smallint", INT2OID, int2in},
	{"integer", INT4OID, int4in},
	{"bigint", INT8OID, int8in},
	{"real", FLOAT4OID, float4in},
	{"double", FLOAT8OID, float8in},
	{"decimal", NUMERICOID, numeric_in},
	{"varchar", VARCHAROID, varcharin},
	{"char", BPCHAROID, bpcharin},
	{"varbinary", BYTEAOID, NULL, read_varbinary},
	{"date", DATEOID, date_in, read_dated},
	{"time", TIMEOID, time_in, read_time},
	{"time with time zone", TIMETZOID, timetz_in, read_time},
	{"timestamp", TIMESTAMPOID, timestamp_in, read_dated},
	{"timestamp with time zone", TIMESTAMPTZOID, timestamptz_in, read_timestamptz},
	{"interval day to second", INTERVALOID, NULL, read_interval},
	{"interval year to month", INTERVALOID, NULL, read_interval},
	{"json", JSONBOID, jsonb_in},
	{"uuid", UUIDOID, uuid_in},
	{"ipaddress", INETOID, inet_in},
	{"array", JSONBOID, NULL, read_nested},
	{"map", JSONBOID, NULL, read_nested},
	{"row", JSONBOID, NULL, read_nested},
	{NULL},
};

static int64
number_argument(const List *arguments, int index)
{
	return index < list_length(arguments) ? reply_integer(list_nth(arguments, index), "value", -1)
										  : -1;
}

static RemoteColumn *column_of(const Value *signature);

/* A row's fields have a name, or else are called f1, f2 and so on, as in PostgreSQL. */
static RemoteColumn *
part_from(const Value *argument, int position)
{
	const Value *field_type = dict_get(argument, "typeSignature");
	const char *name = dict_get_str(dict_get(argument, "fieldName"), "name");
	RemoteColumn *part = column_of(field_type != NULL ? field_type : argument);

	part->name = name != NULL ? pstrdup(name) : psprintf("f%d", position + 1);
	return part;
}

static RemoteColumn *
column_of(const Value *signature)
{
	const char *name = dict_get_str(signature, "rawType");
	const List *arguments = sequence_items(dict_get(signature, "arguments"));
	RemoteColumn *column =
		values_column(formats, name, number_argument(arguments, 0), number_argument(arguments, 1));
	const RemoteColumn *element;
	ListCell *cell;

	check_stack_depth();
	column->remote_type = pstrdup(name != NULL ? name : "unknown");
	foreach (cell, arguments)
	{
		const Value *argument = dict_get(lfirst(cell), "value");

		if (value_is(argument, VALUE_DICT))
			column->parts =
				lappend(column->parts, part_from(argument, foreach_current_index(cell)));
	}

	/* Arrays of arrays may be ragged, which PostgreSQL's cannot be. */
	element = part_of(column, 0);
	if (is_type(column, "array") && element != NULL && element->parts == NIL)
	{
		column->type = get_array_type(element->type);
		column->typmod = element->typmod;
	}
	return column;
}

RemoteColumn *
trino_column(const Value *description)
{
	RemoteColumn *column = column_of(dict_get(description, "typeSignature"));
	const char *name = dict_get_str(description, "name");
	const char *type = dict_get_str(description, "type");

	column->name = pstrdup(name != NULL ? name : "");
	if (type != NULL)
		column->remote_type = pstrdup(type);
	return column;
}
