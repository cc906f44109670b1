/* The datetime module: its classes, their constructors and their class methods. */
#include "postgres.h"

#include "utils/fmgrprotos.h"

#include "base/words.h"
#include "jinja/python/builtins.h"
#include "jinja/python/datetime.h"
#include "jinja/python/modules.h"

/* The state of a class object. */
typedef struct TemporalClass
{
	ValueClass class;
	ValueKind kind;
} TemporalClass;

static const TemporalFields earliest = {1, 1, 1};
static const TemporalFields latest = {9999, 12, 31, 23, 59, 59, 999999};

static ValueKind
kind_of(const TemporalClass *class)
{
	return class->kind;
}

static int
field_argument(const Value *argument)
{
	return (int) Max(Min(number_int64(argument), PG_INT32_MAX), PG_INT32_MIN);
}

Value *
temporal_construct(ValueKind kind, const Value *original, const CallArgs *args)
{
	TemporalFields fields = original != NULL ? temporal_fields(original) : earliest;
	int *targets[] = {&fields.year,	  &fields.month,  &fields.day,		   &fields.hour,
					  &fields.minute, &fields.second, &fields.microsecond, &fields.fold};
	Value *given[lengthof(targets)] = {0};
	Value *tzinfo = NULL;
	Zone zone;

	if (kind == VALUE_DATE)
		call_bind(args,
				  original != NULL ? "replace(year?, month?, day?)" : "date(year, month, day)",
				  &given[0], &given[1], &given[2]);
	else if (kind == VALUE_TIME)
		call_bind(args, "time(hour?, minute?, second?, microsecond?, tzinfo?, fold?)", &given[3],
				  &given[4], &given[5], &given[6], &tzinfo, &given[7]);
	else
		call_bind(
			args,
			original != NULL
				? "replace(year?, month?, day?, hour?, minute?, second?, microsecond?, tzinfo?, fold?)"
				: "datetime(year, month, day, hour?, minute?, second?, microsecond?, tzinfo?, fold?)",
			&given[0], &given[1], &given[2], &given[3], &given[4], &given[5], &given[6], &tzinfo,
			&given[7]);
	for (int i = 0; i < lengthof(targets); i++)
		if (given[i] != NULL)
			*targets[i] = field_argument(given[i]);
	zone = original != NULL && tzinfo == NULL ? original->temporal->zone : zone_argument(tzinfo);
	return temporal_from_fields(kind, &fields, &zone);
}

static Value *
class_call(void *class, const CallArgs *args)
{
	return temporal_construct(kind_of(class), NULL, args);
}

static Value *
in_micros(Value *amount, int64 unit)
{
	value_require_defined(amount);
	if (!value_is_integer(amount) && amount->kind != VALUE_FLOAT)
		raise_type_error("an amount of time must be int or float, not %s", value_type_name(amount));
	return value_decimal(
		numeric_apply(numeric_mul, number_numeric(amount), int64_to_numeric(unit)));
}

static Value *
timedelta_call(void *class, const CallArgs *args)
{
	static const int64 units[] = {USECS_PER_DAY,  USECS_PER_SEC,	1, 1000, USECS_PER_MINUTE,
								  USECS_PER_HOUR, 7 * USECS_PER_DAY};
	Value *given[lengthof(units)];
	Value *total = value_int(0);

	call_bind(args,
			  "timedelta(days?, seconds?, microseconds?, milliseconds?, minutes?, hours?, weeks?)",
			  &given[0], &given[1], &given[2], &given[3], &given[4], &given[5], &given[6]);
	for (int i = 0; i < lengthof(units); i++)
		if (given[i] != NULL)
			total = python_arithmetic(PYTHON_ADD, total, in_micros(given[i], units[i]));
	return value_timedelta(whole_micros(total));
}

static Value *
class_attribute(void *class, const char *name)
{
	if (kind_of(class) == VALUE_TIMEDELTA && words_contain("min, max", name))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("timedelta.%s is not supported", name),
				errhint("Use datetime.max - datetime.min."));
	if (strcmp(name, "min") == 0)
		return temporal_from_fields(kind_of(class), &earliest, NULL);
	if (strcmp(name, "max") == 0)
		return temporal_from_fields(kind_of(class), &latest, NULL);
	if (strcmp(name, "resolution") == 0)
		return value_timedelta(kind_of(class) == VALUE_DATE ? USECS_PER_DAY : 1);
	return NULL;
}

static void
class_print(void *class, StringInfo out, bool as_repr)
{
	appendStringInfo(out, "<class 'datetime.%s'>", ((TemporalClass *) class)->class.name);
}

static Value *
as_class(void *class, const Value *datetime)
{
	TemporalFields fields = temporal_fields(datetime);

	return temporal_from_fields(kind_of(class), &fields, &datetime->temporal->zone);
}

static Value *
class_at(void *class, TimestampTz instant, const Value *tzinfo)
{
	Zone zone = zone_argument(tzinfo);

	return as_class(class, datetime_at(instant, &zone));
}

static Value *
class_now(void *class, const CallArgs *args)
{
	Value *tzinfo;

	call_bind(args, "now(tz?)", &tzinfo);
	return class_at(class, clock_now(), tzinfo);
}

static Value *
class_today(void *class, const CallArgs *args)
{
	call_bind(args, "today()");
	return class_at(class, clock_now(), NULL);
}

static Value *
class_utcnow(void *class, const CallArgs *args)
{
	call_bind(args, "utcnow()");
	return value_naive_datetime(clock_now());
}

static TimestampTz
instant_argument(Value *seconds)
{
	return UNIX_EPOCH + whole_micros(in_micros(seconds, USECS_PER_SEC));
}

static Value *
class_fromtimestamp(void *class, const CallArgs *args)
{
	Value *seconds, *tzinfo;

	call_bind(args, "fromtimestamp(timestamp, tz?)", &seconds, &tzinfo);
	return class_at(class, instant_argument(seconds), tzinfo);
}

static Value *
class_utcfromtimestamp(void *class, const CallArgs *args)
{
	Value *seconds;

	call_bind(args, "utcfromtimestamp(timestamp)", &seconds);
	return value_naive_datetime(instant_argument(seconds));
}

static Value *
class_fromordinal(void *class, const CallArgs *args)
{
	Value *ordinal;

	call_bind(args, "fromordinal(ordinal)", &ordinal);
	return value_temporal(
		kind_of(class),
		ORDINAL_EPOCH + whole_micros(in_micros(value_int(number_int64(ordinal)), USECS_PER_DAY)),
		NULL);
}

static Value *
class_fromisocalendar(void *class, const CallArgs *args)
{
	Value *year, *week, *day;
	TemporalFields fields = {0};

	call_bind(args, "fromisocalendar(year, week, day)", &year, &week, &day);
	fields.year = field_argument(year);
	if (!temporal_set_iso_week(&fields, field_argument(week), field_argument(day)))
		raise_value_error("invalid ISO year, week or day");
	return temporal_from_fields(kind_of(class), &fields, NULL);
}

static Value *
class_fromisoformat(void *class, const CallArgs *args)
{
	Value *text;

	call_bind(args, "fromisoformat(string)", &text);
	return temporal_parse_iso(kind_of(class),
							  string_argument(text, "the argument of fromisoformat()"));
}

static Value *
class_strptime(void *class, const CallArgs *args)
{
	Value *text, *format;

	call_bind(args, "strptime(string, format)", &text, &format);
	return temporal_parse(string_argument(text, "the first argument of strptime()"),
						  string_argument(format, "format"));
}

/* Called through the class, as in datetime.strftime(moment, format). */
static Value *
class_strftime(void *class, const CallArgs *args)
{
	Value *moment, *format;

	call_bind(args, "strftime(self, format)", &moment, &format);
	if (moment->kind != VALUE_DATETIME && moment->kind != kind_of(class))
		raise_type_error("strftime() does not apply to a '%s' object", value_type_name(moment));
	return value_string(temporal_format(moment, string_argument(format, "format")));
}

static Value *
class_combine(void *class, const CallArgs *args)
{
	Value *date, *time, *tzinfo;
	TemporalFields day, fields;
	Zone zone;

	call_bind(args, "combine(date, time, tzinfo?)", &date, &time, &tzinfo);
	if ((date->kind != VALUE_DATE && date->kind != VALUE_DATETIME) || time->kind != VALUE_TIME)
		raise_type_error("combine() takes a date and a time, not %s and %s", value_type_name(date),
						 value_type_name(time));
	zone = tzinfo != NULL ? zone_argument(tzinfo) : time->temporal->zone;
	day = temporal_fields(date);
	fields = temporal_fields(time);
	fields.year = day.year;
	fields.month = day.month;
	fields.day = day.day;
	return temporal_from_fields(VALUE_DATETIME, &fields, &zone);
}

static const ValueMethod date_class_methods[] = {
	{"today", class_today},
	{"fromtimestamp", class_fromtimestamp},
	{"fromordinal", class_fromordinal},
	{"fromisocalendar", class_fromisocalendar},
	{"fromisoformat", class_fromisoformat},
	{"strftime", class_strftime},
	{NULL},
};

static const ValueMethod time_class_methods[] = {
	{"fromisoformat", class_fromisoformat},
	{"strftime", class_strftime},
	{NULL},
};

static const ValueMethod datetime_class_methods[] = {
	{"now", class_now},
	{"today", class_today},
	{"utcnow", class_utcnow},
	{"fromtimestamp", class_fromtimestamp},
	{"utcfromtimestamp", class_utcfromtimestamp},
	{"fromordinal", class_fromordinal},
	{"fromisocalendar", class_fromisocalendar},
	{"fromisoformat", class_fromisoformat},
	{"strptime", class_strptime},
	{"strftime", class_strftime},
	{"combine", class_combine},
	{NULL},
};

static TemporalClass classes[] = {
	{{"date", date_class_methods, .attribute = class_attribute, .call = class_call,
	  .print = class_print},
	 VALUE_DATE},
	{{"time", time_class_methods, .attribute = class_attribute, .call = class_call,
	  .print = class_print},
	 VALUE_TIME},
	{{"datetime", datetime_class_methods, .attribute = class_attribute, .call = class_call,
	  .print = class_print},
	 VALUE_DATETIME},
	{{"timedelta", .attribute = class_attribute, .call = timedelta_call, .print = class_print},
	 VALUE_TIMEDELTA},
	{{"tzinfo", .print = class_print}, VALUE_OBJECT},
};

static Value *
module_attribute(void *state, const char *name)
{
	for (int i = 0; i < lengthof(classes); i++)
		if (strcmp(classes[i].class.name, name) == 0)
			return value_object(&classes[i].class, &classes[i]);
	return NULL;
}

const ValueClass datetime_module = {.name = "datetime", .attribute = module_attribute};
