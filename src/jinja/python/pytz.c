/* tzinfo objects and the pytz module, over the server's time zone database. */
#include "postgres.h"

#include <math.h>

#include "base/words.h"
#include "jinja/python/builtins.h"
#include "jinja/python/datetime.h"
#include "jinja/python/modules.h"

/* pytz takes a larger difference from standard time for a change of zone. */
#define MOST_SAVING (3L * SECS_PER_HOUR)

typedef Zone (*ZoneFinder)(pg_tz *rules, TimestampTz instant);

static const ValueClass tzinfo_class;

static pg_time_t
unix_seconds(TimestampTz instant)
{
	return (instant - UNIX_EPOCH) / USECS_PER_SEC;
}

static const struct pg_tm *
local_time(pg_tz *rules, pg_time_t seconds)
{
	const struct pg_tm *tm = pg_localtime(&seconds, rules);

	if (tm == NULL)
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("date value out of range"));
	return tm;
}

static Zone
fixed_zone_at(pg_tz *rules, TimestampTz instant)
{
	const struct pg_tm *tm = local_time(rules, unix_seconds(instant));
	Zone zone = {.kind = ZONE_FIXED, .offset = (int) tm->tm_gmtoff};

	strlcpy(zone.abbreviation, tm->tm_zone, sizeof(zone.abbreviation));
	return zone;
}

/* How far an offset is from the standard time before it or, if that is implausible, after it. */
static long
saving_at(pg_tz *rules, pg_time_t seconds, long offset)
{
	long saving = 0;
	long before, after;
	int was_dst, is_dst;
	pg_time_t change;

	for (pg_time_t from = PG_INT32_MIN;
		 pg_next_dst_boundary(&from, &before, &was_dst, &change, &after, &is_dst, rules) == 1 &&
		 change <= PG_INT32_MAX;
		 from = change)
	{
		if (change <= seconds)
			saving = was_dst ? saving : offset - before;
		else if (saving > 0 && saving <= MOST_SAVING)
			break;
		else if (!is_dst)
		{
			saving = offset - after;
			if (saving != 0 && labs(saving) <= MOST_SAVING)
				break;
		}
	}
	return saving;
}

static int
nearest_minute(long seconds)
{
	return (int) floor((double) seconds / SECS_PER_MINUTE + 0.5) * SECS_PER_MINUTE;
}

/* pytz knows only the changes of clocks that 32 bits can date, which end in 2037. */
static Zone
named_zone_at(pg_tz *rules, TimestampTz instant)
{
	pg_time_t seconds = unix_seconds(instant) < PG_INT32_MIN
							? unix_seconds(ORDINAL_EPOCH)
							: Min(unix_seconds(instant), PG_INT32_MAX);
	const struct pg_tm *tm = local_time(rules, seconds);
	Zone zone = {.kind = ZONE_NAMED, .offset = nearest_minute(tm->tm_gmtoff), .rules = rules};

	strlcpy(zone.abbreviation, tm->tm_zone, sizeof(zone.abbreviation));
	if (tm->tm_isdst > 0)
		zone.saving = nearest_minute(saving_at(rules, seconds, tm->tm_gmtoff));
	return zone;
}

/*
 * The zone that a wall clock stands in. The two are the same, unless a change of clocks repeats or
 * skips that time; then they are those before and after the change.
 */
static void
zones_of_wall_clock(ZoneFinder find, pg_tz *rules, Timestamp wall_clock, Zone zones[2])
{
	bool fits[2];

	for (int i = 0; i < 2; i++)
	{
		Zone guess = find(rules, wall_clock + (i == 0 ? -USECS_PER_DAY : USECS_PER_DAY));
		Zone found = find(rules, wall_clock - guess.offset * USECS_PER_SEC);

		fits[i] = found.offset == guess.offset;
		zones[i] = fits[i] ? found : guess;
	}
	if (fits[0] != fits[1])
		zones[fits[0]] = zones[fits[1]];
}

/* is_dst settles a time that is repeated or skipped; None refuses it. */
static Zone
localized_zone(pg_tz *rules, Timestamp wall_clock, const Value *is_dst)
{
	Zone zones[2];
	bool is_repeated;

	zones_of_wall_clock(named_zone_at, rules, wall_clock, zones);
	if (zones[0].offset != zones[1].offset && value_is(is_dst, VALUE_NONE))
		raise_value_error("%s is ambiguous or does not exist in time zone \"%s\"",
						  value_str(value_naive_datetime(wall_clock)), pg_get_timezone_name(rules));
	is_repeated = zones[0].offset > zones[1].offset;
	if (is_repeated && (zones[0].saving != 0) != (zones[1].saving != 0))
		return zones[(zones[1].saving != 0) == value_is_true(is_dst)];
	return zones[is_repeated != value_is_true(is_dst)];
}

Zone
zone_of_session(TimestampTz instant)
{
	return fixed_zone_at(session_timezone, instant);
}

Value *
datetime_at(TimestampTz instant, const Zone *zone)
{
	Zone moved = zone->kind == ZONE_NAMED	? named_zone_at(zone->rules, instant)
				 : zone->kind == ZONE_NAIVE ? zone_of_session(instant)
											: *zone;
	Value *datetime = value_temporal(VALUE_DATETIME, instant + moved.offset * USECS_PER_SEC,
									 zone->kind == ZONE_NAIVE ? NULL : &moved);

	datetime->temporal->fold = datetime_instant(datetime) != instant;
	return datetime;
}

TimestampTz
datetime_instant(const Value *datetime)
{
	Timestamp wall_clock = datetime->temporal->micros;
	Zone zones[2];

	if (temporal_is_aware(datetime))
		return value_timestamp(datetime);
	zones_of_wall_clock(fixed_zone_at, session_timezone, wall_clock, zones);
	return wall_clock - zones[datetime->temporal->fold].offset * USECS_PER_SEC;
}

static void *
tzinfo_copy(void *zone)
{
	return memcpy(palloc(sizeof(Zone)), zone, sizeof(Zone));
}

Value *
zone_value(const Zone *zone)
{
	return zone->kind == ZONE_NAIVE
			   ? value_none()
			   : value_object(&tzinfo_class, tzinfo_copy(unconstify(Zone *, zone)));
}

Zone
zone_argument(const Value *tzinfo)
{
	const Zone *zone = value_state(tzinfo, &tzinfo_class);

	value_require_defined(tzinfo);
	if (zone == NULL && !value_is_missing(tzinfo))
		raise_type_error("a time zone must be None or a tzinfo, not %s", value_type_name(tzinfo));
	return zone != NULL ? *zone : (Zone){0};
}

static void
require_datetime(const Value *value, bool is_aware)
{
	if (value->kind != VALUE_DATETIME || temporal_is_aware(value) != is_aware)
		raise_value_error("expected a datetime %s a time zone, not %s",
						  is_aware ? "with" : "without", value_repr(value));
}

static Value *
tzinfo_localize(void *state, const CallArgs *args)
{
	Zone zone = *(Zone *) state;
	Value *datetime, *is_dst;

	call_bind(args, "localize(dt, is_dst?)", &datetime, &is_dst);
	require_datetime(datetime, false);
	if (zone.kind == ZONE_NAMED)
		zone = localized_zone(zone.rules, datetime->temporal->micros, is_dst);
	return value_temporal(VALUE_DATETIME, datetime->temporal->micros, &zone);
}

static Value *
tzinfo_normalize(void *zone, const CallArgs *args)
{
	Value *datetime;

	call_bind(args, "normalize(dt)", &datetime);
	require_datetime(datetime, true);
	return datetime_at(value_timestamp(datetime), zone);
}

/* What a datetime in this zone answers to the method of that name. */
static Value *
ask_localized(Zone *zone, const CallArgs *args, const char *method)
{
	if (args->count == 1 && zone->kind != ZONE_NAMED)
		return python_call_method(value_temporal(VALUE_TIME, 0, zone), method, call_args(0));
	if (args->count == 1 && args->positional[0]->kind == VALUE_NONE)
		return value_none();
	return python_call_method(tzinfo_localize(zone, args), method, call_args(0));
}

static Value *
tzinfo_utcoffset(void *zone, const CallArgs *args)
{
	return ask_localized(zone, args, "utcoffset");
}

static Value *
tzinfo_tzname(void *zone, const CallArgs *args)
{
	return ask_localized(zone, args, "tzname");
}

static Value *
tzinfo_dst(void *zone, const CallArgs *args)
{
	return ask_localized(zone, args, "dst");
}

static Value *
tzinfo_attribute(void *zone, const char *name)
{
	return strcmp(name, "zone") == 0 ? value_string(value_str(zone_value(zone))) : NULL;
}

static bool
tzinfo_equals(void *state, const Value *other)
{
	const Zone *left = state;
	const Zone *right = value_state(other, &tzinfo_class);

	return right != NULL && left->kind == right->kind && left->rules == right->rules &&
		   left->offset == right->offset;
}

static void
tzinfo_print(void *zone, StringInfo out, bool as_repr)
{
	zone_print(out, zone, as_repr);
}

static const ValueMethod tzinfo_methods[] = {
	{"localize", tzinfo_localize},
	{"normalize", tzinfo_normalize},
	{"utcoffset", tzinfo_utcoffset},
	{"tzname", tzinfo_tzname},
	{"dst", tzinfo_dst},
	{NULL},
};

static const ValueClass tzinfo_class = {
	.name = "tzinfo",
	.methods = tzinfo_methods,
	.attribute = tzinfo_attribute,
	.equals = tzinfo_equals,
	.print = tzinfo_print,
	.copy = tzinfo_copy,
};

/*
 * The server would also take a POSIX rule such as "UTC+3", which means three
 * hours west. Those have a digit, as only these names of the database do.
 */
static bool
could_name_zone(const char *name)
{
	static const char *const with_digits[] = {"EST5EDT", "CST6CDT", "MST7MDT", "PST8PDT",
											  "GMT0",	 "GMT+0",	"GMT-0"};

	for (int i = 0; i < lengthof(with_digits); i++)
		if (pg_strcasecmp(name, with_digits[i]) == 0)
			return true;
	return strpbrk(name, "0123456789") == NULL ||
		   (pg_strncasecmp(name, "Etc/GMT", 7) == 0 && strlen(name) <= strlen("Etc/GMT+12"));
}

static Value *
pytz_timezone(void *state, const CallArgs *args)
{
	Value *argument;
	const char *name;
	pg_tz *rules;
	Zone zone;

	call_bind(args, "timezone(zone)", &argument);
	name = string_argument(argument, "the name of a time zone");
	if (pg_strcasecmp(name, "UTC") == 0)
		return zone_value(&zone_utc);
	rules = could_name_zone(name) ? pg_tzset(name) : NULL;
	if (rules == NULL)
		raise_value_error("time zone \"%s\" is not known", name);

	/* Until it is localized, a zone stands at its earliest offset. */
	zone = named_zone_at(rules, ORDINAL_EPOCH);
	return zone_value(&zone);
}

static Value *
pytz_fixed_offset(void *state, const CallArgs *args)
{
	Value *minutes;
	Zone zone;

	call_bind(args, "FixedOffset(offset)", &minutes);
	zone = zone_fixed((int) Max(Min(number_int64(minutes), SECS_PER_DAY), -SECS_PER_DAY) *
					  SECS_PER_MINUTE);
	return zone_value(zone.offset == 0 ? &zone_utc : &(Zone){ZONE_MINUTES, zone.offset});
}

/* Names that start in lower case, such as localtime and those under posix/, are copies. */
static Value *
zone_names(void)
{
	pg_tzenum *zones = pg_tzenumerate_start();
	Value *names = value_set();
	pg_tz *zone;

	while ((zone = pg_tzenumerate_next(zones)) != NULL)
	{
		const char *name = pg_get_timezone_name(zone);

		if (name[0] >= 'A' && name[0] <= 'Z' && strcmp(name, "Factory") != 0)
			dict_set(names, name, value_none());
	}
	pg_tzenumerate_end(zones);
	return names;
}

static Value *
pytz_attribute(void *state, const char *name)
{
	if (words_contain("common_timezones, common_timezones_set, country_names, country_timezones",
					  name))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("pytz.%s is not supported", name),
				errdetail("The server does not know which countries use a time zone."),
				errhint("Use pytz.all_timezones."));
	if (strcmp(name, "all_timezones_set") == 0)
		return zone_names();
	if (strcmp(name, "all_timezones") == 0)
		return dict_keys(zone_names(), true);
	return strcmp(name, "utc") == 0 || strcmp(name, "UTC") == 0 ? zone_value(&zone_utc) : NULL;
}

static const ValueMethod pytz_functions[] = {
	{"timezone", pytz_timezone},
	{"FixedOffset", pytz_fixed_offset},
	{NULL},
};

const ValueClass pytz_module = {
	.name = "pytz", .methods = pytz_functions, .attribute = pytz_attribute};
