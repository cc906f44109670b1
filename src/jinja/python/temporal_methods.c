/* The attributes, methods and arithmetic of dates, times and timedeltas. */
#include "postgres.h"

#include "utils/datetime.h"
#include "utils/timestamp.h"

#include "jinja/python/builtins.h"
#include "jinja/python/datetime.h"

static int64
micros_of(const Value *value)
{
	return value->temporal->micros;
}

static const Zone *
zone_of(const Value *value)
{
	return &value->temporal->zone;
}

static Value *
timedelta_attribute(const Value *value, const char *name)
{
	int64 clock;
	int64 days = temporal_split_days(micros_of(value), &clock);

	if (strcmp(name, "days") == 0)
		return value_int(days);
	if (strcmp(name, "seconds") == 0)
		return value_int(clock / USECS_PER_SEC);
	return strcmp(name, "microseconds") == 0 ? value_int(clock % USECS_PER_SEC) : NULL;
}

Value *
temporal_attribute(Value *value, const char *name)
{
	TemporalFields fields = temporal_fields(value);
	const struct
	{
		const char *name;
		int field;
		ValueKind lacking;
	} attributes[] = {
		{"year", fields.year, VALUE_TIME},
		{"month", fields.month, VALUE_TIME},
		{"day", fields.day, VALUE_TIME},
		{"hour", fields.hour, VALUE_DATE},
		{"minute", fields.minute, VALUE_DATE},
		{"second", fields.second, VALUE_DATE},
		{"microsecond", fields.microsecond, VALUE_DATE},
		{"fold", fields.fold, VALUE_DATE},
	};

	if (value->kind == VALUE_TIMEDELTA)
		return timedelta_attribute(value, name);
	for (int i = 0; i < lengthof(attributes); i++)
		if (value->kind != attributes[i].lacking && strcmp(name, attributes[i].name) == 0)
			return value_int(attributes[i].field);
	return value->kind != VALUE_DATE && strcmp(name, "tzinfo") == 0 ? zone_value(zone_of(value))
																	: NULL;
}

int64
whole_micros(Value *number)
{
	Value *whole = number->kind == VALUE_INT ? number : python_round(number, NULL);

	/* Half the range leaves room to add any date. */
	if (number_int64(whole) > PG_INT64_MAX / 2 || number_int64(whole) < PG_INT64_MIN / 2)
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("span of time is out of range"));
	return whole->integer;
}

static Value *
shifted(const Value *moment, const Value *timedelta, int sign)
{
	int64 micros = whole_micros(value_int(micros_of(timedelta)));
	int64 clock;

	if (moment->kind == VALUE_DATE)
		micros = temporal_split_days(micros, &clock) * USECS_PER_DAY;
	return value_temporal(moment->kind, micros_of(moment) + sign * micros, zone_of(moment));
}

static Value *
timedelta_arithmetic(PythonOperator op, const Value *left, Value *right)
{
	Value *micros = value_int(micros_of(left));
	bool divides = op == PYTHON_DIVIDE || op == PYTHON_FLOOR_DIVIDE;

	if (right->kind == VALUE_TIMEDELTA && op != PYTHON_MULTIPLY && op != PYTHON_POWER)
	{
		Value *result = python_arithmetic(op, micros, value_int(micros_of(right)));

		return divides ? result : value_timedelta(whole_micros(result));
	}
	if ((value_is_integer(right) || right->kind == VALUE_FLOAT) &&
		(divides || op == PYTHON_MULTIPLY))
		return value_timedelta(whole_micros(python_arithmetic(op, micros, right)));
	return NULL;
}

static bool
has_date(const Value *value)
{
	return value->kind == VALUE_DATE || value->kind == VALUE_DATETIME;
}

Value *
temporal_arithmetic(PythonOperator op, Value *left, Value *right)
{
	if (has_date(left) && right->kind == VALUE_TIMEDELTA &&
		(op == PYTHON_ADD || op == PYTHON_SUBTRACT))
		return shifted(left, right, op == PYTHON_ADD ? 1 : -1);
	if (left->kind == VALUE_TIMEDELTA && has_date(right) && op == PYTHON_ADD)
		return shifted(right, left, 1);
	if (has_date(left) && right->kind == left->kind && op == PYTHON_SUBTRACT)
	{
		if (temporal_is_aware(left) != temporal_is_aware(right))
			raise_type_error("cannot subtract offset-naive and offset-aware datetimes");
		return value_timedelta(value_timestamp(left) - value_timestamp(right));
	}
	if (left->kind == VALUE_TIMEDELTA)
		return timedelta_arithmetic(op, left, right);
	return right->kind == VALUE_TIMEDELTA && op == PYTHON_MULTIPLY
			   ? timedelta_arithmetic(op, right, left)
			   : NULL;
}

static Value *
temporal_strftime(void *self, const CallArgs *args)
{
	Value *format;

	call_bind(args, "strftime(format)", &format);
	return value_string(temporal_format(self, string_argument(format, "format")));
}

static int
clock_length_of(const Value *timespec)
{
	static const struct
	{
		const char *name;
		const char *sample;
	} timespecs[] = {
		{"auto", ""},
		{"hours", "12"},
		{"minutes", "12:34"},
		{"seconds", "12:34:56"},
		{"milliseconds", "12:34:56.789"},
		{"microseconds", "12:34:56.789012"},
	};

	for (int i = 0; i < lengthof(timespecs); i++)
		if (timespec == NULL ||
			strcmp(string_argument(timespec, "timespec"), timespecs[i].name) == 0)
			return (int) strlen(timespecs[i].sample);
	raise_value_error("unknown timespec %s", value_repr(timespec));
}

static Value *
temporal_isoformat(void *self, const CallArgs *args)
{
	Value *separator = NULL;
	Value *timespec = NULL;
	StringInfoData out;

	if (value_is(self, VALUE_DATETIME))
		call_bind(args, "isoformat(sep?, timespec?)", &separator, &timespec);
	else
		call_bind(args, value_is(self, VALUE_TIME) ? "isoformat(timespec?)" : "isoformat()",
				  &timespec);
	initStringInfo(&out);
	temporal_print_iso(&out, self, separator != NULL ? string_argument(separator, "sep") : "T",
					   clock_length_of(timespec));
	return value_string_from(&out);
}

static Value *
temporal_replace(void *self, const CallArgs *args)
{
	return temporal_construct(((Value *) self)->kind, self, args);
}

/* Ordinal 1 is a Monday. */
static int64
ordinal_of(const Value *value)
{
	return (micros_of(value) - ORDINAL_EPOCH) / USECS_PER_DAY;
}

static int64
weekday_of(const Value *value)
{
	return (ordinal_of(value) - 1) % 7;
}

static Value *
calendar_toordinal(void *self, const CallArgs *args)
{
	call_bind(args, "toordinal()");
	return value_int(ordinal_of(self));
}

static Value *
calendar_weekday(void *self, const CallArgs *args)
{
	call_bind(args, "weekday()");
	return value_int(weekday_of(self));
}

static Value *
calendar_isoweekday(void *self, const CallArgs *args)
{
	call_bind(args, "isoweekday()");
	return value_int(weekday_of(self) + 1);
}

static Value *
calendar_ctime(void *self, const CallArgs *args)
{
	call_bind(args, "ctime()");
	return value_string(temporal_format(self, "%c"));
}

/* A named tuple's state is a dict of its fields. */
static Value *
named_tuple_attribute(void *fields, const char *name)
{
	return dict_get(fields, name);
}

static Value *
named_tuple_elements(void *fields)
{
	Value *tuple = value_tuple();

	for (int i = 0; i < dict_count(fields); i++)
		value_append(tuple, dict_value_at(fields, i));
	return tuple;
}

static Value *
named_tuple_item(void *fields, Value *key)
{
	return python_item(named_tuple_elements(fields), key);
}

static int64
named_tuple_length(void *fields)
{
	return dict_count(fields);
}

static bool
named_tuple_equals(void *fields, const Value *other)
{
	return value_equals(named_tuple_elements(fields), other);
}

static void
named_tuple_print(void *fields, StringInfo out, bool as_repr)
{
	appendStringInfoString(out, dict_get(fields, "week") != NULL ? "datetime.IsoCalendarDate("
																 : "time.struct_time(");
	for (int i = 0; i < dict_count(fields); i++)
		appendStringInfo(out, "%s%s=%s", i > 0 ? ", " : "", value_str(dict_key_at(fields, i)),
						 value_str(dict_value_at(fields, i)));
	appendStringInfoChar(out, ')');
}

static const ValueClass named_tuple_class = {
	.name = "tuple",
	.attribute = named_tuple_attribute,
	.item = named_tuple_item,
	.elements = named_tuple_elements,
	.length = named_tuple_length,
	.equals = named_tuple_equals,
	.print = named_tuple_print,
};

static Value *
named_tuple(const char *const *names, const int64 *numbers, int count)
{
	Value *fields = value_dict();

	for (int i = 0; i < count; i++)
		dict_set(fields, names[i], value_int(numbers[i]));
	return value_object(&named_tuple_class, fields);
}

static Value *
calendar_isocalendar(void *self, const CallArgs *args)
{
	static const char *const names[] = {"year", "week", "weekday"};
	TemporalFields date = temporal_fields(self);
	int64 numbers[] = {date2isoyear(date.year, date.month, date.day),
					   date2isoweek(date.year, date.month, date.day), weekday_of(self) + 1};

	call_bind(args, "isocalendar()");
	return named_tuple(names, numbers, lengthof(names));
}

static Value *
calendar_timetuple(void *self, const CallArgs *args)
{
	static const char *const names[] = {"tm_year", "tm_mon",  "tm_mday", "tm_hour", "tm_min",
										"tm_sec",  "tm_wday", "tm_yday", "tm_isdst"};
	TemporalFields fields = temporal_fields(self);
	int day_of_year = date2j(fields.year, fields.month, fields.day) - date2j(fields.year, 1, 1) + 1;
	int64 numbers[] = {fields.year,
					   fields.month,
					   fields.day,
					   fields.hour,
					   fields.minute,
					   fields.second,
					   weekday_of(self),
					   day_of_year,
					   zone_of(self)->kind >= ZONE_UTC ? zone_of(self)->saving != 0 : -1};

	call_bind(args, "timetuple()");
	return named_tuple(names, numbers, lengthof(names));
}

static Value *
clock_utcoffset(void *self, const CallArgs *args)
{
	call_bind(args, "utcoffset()");
	return temporal_is_aware(self) ? value_timedelta(zone_of(self)->offset * USECS_PER_SEC)
								   : value_none();
}

static Value *
clock_tzname(void *self, const CallArgs *args)
{
	call_bind(args, "tzname()");
	return zone_of(self)->abbreviation[0] != '\0' ? value_string(zone_of(self)->abbreviation)
												  : value_none();
}

static Value *
clock_dst(void *self, const CallArgs *args)
{
	call_bind(args, "dst()");
	return zone_of(self)->kind >= ZONE_UTC ? value_timedelta(zone_of(self)->saving * USECS_PER_SEC)
										   : value_none();
}

static Value *
part_of(const Value *datetime, ValueKind kind, const Zone *zone)
{
	TemporalFields fields = temporal_fields(datetime);

	return temporal_from_fields(kind, &fields, zone);
}

static Value *
moment_date(void *self, const CallArgs *args)
{
	call_bind(args, "date()");
	return part_of(self, VALUE_DATE, NULL);
}

static Value *
moment_time(void *self, const CallArgs *args)
{
	call_bind(args, "time()");
	return part_of(self, VALUE_TIME, NULL);
}

static Value *
moment_timetz(void *self, const CallArgs *args)
{
	call_bind(args, "timetz()");
	return part_of(self, VALUE_TIME, zone_of(self));
}

static Value *
moment_timestamp(void *self, const CallArgs *args)
{
	call_bind(args, "timestamp()");
	return value_float((double) (datetime_instant(self) - UNIX_EPOCH) / USECS_PER_SEC);
}

static Value *
moment_astimezone(void *self, const CallArgs *args)
{
	TimestampTz instant = datetime_instant(self);
	Value *tzinfo;
	Zone zone;

	call_bind(args, "astimezone(tz?)", &tzinfo);
	zone = zone_argument(tzinfo);
	if (zone.kind == ZONE_NAIVE)
		zone = zone_of_session(instant);
	return datetime_at(instant, &zone);
}

static Value *
timedelta_total_seconds(void *self, const CallArgs *args)
{
	call_bind(args, "total_seconds()");
	return value_float((double) micros_of(self) / USECS_PER_SEC);
}

const ValueMethod temporal_methods[] = {
	{"strftime", temporal_strftime},
	{"isoformat", temporal_isoformat},
	{"replace", temporal_replace},
	{NULL},
};

const ValueMethod calendar_methods[] = {
	{"toordinal", calendar_toordinal},
	{"weekday", calendar_weekday},
	{"isoweekday", calendar_isoweekday},
	{"isocalendar", calendar_isocalendar},
	{"timetuple", calendar_timetuple},
	{"ctime", calendar_ctime},
	{NULL},
};

const ValueMethod clock_methods[] = {
	{"utcoffset", clock_utcoffset},
	{"tzname", clock_tzname},
	{"dst", clock_dst},
	{NULL},
};

const ValueMethod datetime_methods[] = {
	{"date", moment_date},
	{"time", moment_time},
	{"timetz", moment_timetz},
	{"timestamp", moment_timestamp},
	{"astimezone", moment_astimezone},
	{NULL},
};

const ValueMethod timedelta_methods[] = {
	{"total_seconds", timedelta_total_seconds},
	{NULL},
};
