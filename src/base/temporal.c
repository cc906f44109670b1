/* Making and printing dates, times and their differences. */
#include "postgres.h"

#include "utils/datetime.h"

#include "base/errors.h"
#include "base/temporal.h"

#define MIN_YEAR 1
#define MAX_YEAR 9999

const Zone zone_utc = {.kind = ZONE_UTC, .abbreviation = "UTC"};

static int64
midnight_of(int year, int month, int day)
{
	return (date2j(year, month, day) - POSTGRES_EPOCH_JDATE) * USECS_PER_DAY;
}

Value *
value_temporal(ValueKind kind, int64 micros, const Zone *zone)
{
	Value *value = palloc0(sizeof(Value) + sizeof(Temporal));

	if ((kind == VALUE_DATE || kind == VALUE_DATETIME) &&
		(micros < midnight_of(MIN_YEAR, 1, 1) || micros >= midnight_of(MAX_YEAR + 1, 1, 1)))
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("date value out of range"),
				errdetail("Templates know the years %d to %d.", MIN_YEAR, MAX_YEAR));
	value->kind = kind;
	value->temporal = (Temporal *) (value + 1);
	value->temporal->micros = micros;
	if (zone != NULL && kind != VALUE_DATE)
		value->temporal->zone = *zone;
	return value;
}

Value *
value_date(DateADT date)
{
	int64 bound = PG_INT64_MAX / USECS_PER_DAY;

	return value_temporal(VALUE_DATE, Max(Min(date, bound), -bound) * USECS_PER_DAY, NULL);
}

Value *
value_time(TimeADT time)
{
	return value_temporal(VALUE_TIME, time % USECS_PER_DAY, NULL);
}

Value *
value_naive_datetime(Timestamp timestamp)
{
	return value_temporal(VALUE_DATETIME, timestamp, NULL);
}

Value *
value_utc_datetime(TimestampTz timestamp)
{
	Zone zone = zone_fixed(0);

	return value_temporal(VALUE_DATETIME, timestamp, &zone);
}

Value *
value_timedelta(int64 microseconds)
{
	return value_temporal(VALUE_TIMEDELTA, microseconds, NULL);
}

static void
check_field(const char *name, int field, int low, int high)
{
	if (field < low || field > high)
		ereport(ERROR, errcode(ERRCODE_DATETIME_FIELD_OVERFLOW),
				errmsg("%s must be in %d..%d, not %d", name, low, high, field));
}

Value *
temporal_from_fields(ValueKind kind, const TemporalFields *fields, const Zone *zone)
{
	int64 micros = 0;
	Value *value;

	if (kind != VALUE_TIME)
	{
		check_field("year", fields->year, MIN_YEAR, MAX_YEAR);
		check_field("month", fields->month, 1, MONTHS_PER_YEAR);
		check_field("day", fields->day, 1, day_tab[isleap(fields->year)][fields->month - 1]);
		micros = midnight_of(fields->year, fields->month, fields->day);
	}
	if (kind != VALUE_DATE)
	{
		check_field("hour", fields->hour, 0, HOURS_PER_DAY - 1);
		check_field("minute", fields->minute, 0, MINS_PER_HOUR - 1);
		check_field("second", fields->second, 0, SECS_PER_MINUTE - 1);
		check_field("microsecond", fields->microsecond, 0, USECS_PER_SEC - 1);
		check_field("fold", fields->fold, 0, 1);
		micros += fields->hour * USECS_PER_HOUR + fields->minute * USECS_PER_MINUTE +
				  fields->second * USECS_PER_SEC + fields->microsecond;
	}
	value = value_temporal(kind, micros, zone);
	value->temporal->fold = kind != VALUE_DATE && fields->fold == 1;
	return value;
}

bool
value_is_temporal(const Value *value)
{
	return value != NULL && value->kind >= VALUE_DATE && value->kind <= VALUE_TIMEDELTA;
}

bool
temporal_is_aware(const Value *value)
{
	return value->temporal->zone.kind != ZONE_NAIVE;
}

TimestampTz
value_timestamp(const Value *value)
{
	if (!value_is_temporal(value))
		raise_type_error("expected a date or datetime, not %s", value_type_name(value));
	return value->temporal->micros - value->temporal->zone.offset * USECS_PER_SEC;
}

int64
temporal_split_days(int64 micros, int64 *remainder)
{
	bool borrows = micros % USECS_PER_DAY < 0;

	*remainder = micros % USECS_PER_DAY + (borrows ? USECS_PER_DAY : 0);
	return micros / USECS_PER_DAY - borrows;
}

TemporalFields
temporal_fields(const Value *value)
{
	TemporalFields fields = {.year = 1900, .month = 1, .day = 1, .fold = value->temporal->fold};
	int64 clock;
	int64 days = temporal_split_days(value->temporal->micros, &clock);

	if (value->kind == VALUE_DATE || value->kind == VALUE_DATETIME)
		j2date((int) days + POSTGRES_EPOCH_JDATE, &fields.year, &fields.month, &fields.day);
	dt2time(clock, &fields.hour, &fields.minute, &fields.second, &fields.microsecond);
	return fields;
}

Zone
zone_fixed(int offset)
{
	Zone zone = {.kind = ZONE_FIXED, .offset = offset};
	StringInfoData name;

	if (offset <= -SECS_PER_DAY || offset >= SECS_PER_DAY)
		raise_value_error("offset from UTC must be less than 24 hours");
	initStringInfo(&name);
	appendStringInfoString(&name, "UTC");
	if (offset != 0)
		zone_print_offset(&name, offset, ":");
	strlcpy(zone.abbreviation, name.data, sizeof(zone.abbreviation));
	pfree(name.data);
	return zone;
}

void
zone_print_offset(StringInfo out, int offset, const char *separator)
{
	int seconds = abs(offset);

	appendStringInfo(out, "%c%02d%s%02d", offset < 0 ? '-' : '+', seconds / SECS_PER_HOUR,
					 separator, seconds / SECS_PER_MINUTE % MINS_PER_HOUR);
	if (seconds % SECS_PER_MINUTE != 0)
		appendStringInfo(out, "%s%02d", separator, seconds % SECS_PER_MINUTE);
}

void
zone_print(StringInfo out, const Zone *zone, bool as_repr)
{
	Value *offset = value_timedelta(zone->offset * USECS_PER_SEC);
	long only_offset;

	if (zone->kind == ZONE_MINUTES)
		appendStringInfo(out, "pytz.FixedOffset(%d)", zone->offset / SECS_PER_MINUTE);
	else if (!as_repr)
		appendStringInfoString(out, zone->kind == ZONE_NAMED ? pg_get_timezone_name(zone->rules)
															 : zone->abbreviation);
	else if (zone->kind == ZONE_NAMED && pg_get_timezone_offset(zone->rules, &only_offset))
		appendStringInfo(out, "<StaticTzInfo '%s'>", pg_get_timezone_name(zone->rules));
	else if (zone->kind == ZONE_NAMED)
		appendStringInfo(out, "<DstTzInfo '%s' %s%s%s %s>", pg_get_timezone_name(zone->rules),
						 zone->abbreviation, zone->offset > 0 ? "+" : "", value_str(offset),
						 zone->saving != 0 ? "DST" : "STD");
	else if (zone->kind == ZONE_UTC)
		appendStringInfoString(out, "<UTC>");
	else if (zone->offset == 0)
		appendStringInfoString(out, "datetime.timezone.utc");
	else
		appendStringInfo(out, "datetime.timezone(%s)", value_repr(offset));
}

void
temporal_print_iso(StringInfo out, const Value *value, const char *separator, int clock_length)
{
	TemporalFields fields = temporal_fields(value);
	char clock[sizeof("12:34:56.789012")];

	if (value->kind != VALUE_TIME)
		appendStringInfo(out, "%04d-%02d-%02d", fields.year, fields.month, fields.day);
	if (value->kind == VALUE_DATE)
		return;
	if (value->kind == VALUE_DATETIME)
		appendStringInfoString(out, separator);
	snprintf(clock, sizeof(clock), "%02d:%02d:%02d.%06d", fields.hour, fields.minute, fields.second,
			 fields.microsecond);
	if (clock_length == 0)
		clock_length = (int) (fields.microsecond != 0 ? strlen(clock) : strcspn(clock, "."));
	appendBinaryStringInfo(out, clock, clock_length);
	if (temporal_is_aware(value))
		zone_print_offset(out, value->temporal->zone.offset, ":");
}

static void
print_timedelta(StringInfo out, const Value *value)
{
	TemporalFields fields = temporal_fields(value);
	int64 clock;
	int days = (int) temporal_split_days(value->temporal->micros, &clock);

	if (days != 0)
		appendStringInfo(out, "%d day%s, ", days, abs(days) == 1 ? "" : "s");
	appendStringInfo(out, "%d:%02d:%02d", fields.hour, fields.minute, fields.second);
	if (fields.microsecond != 0)
		appendStringInfo(out, ".%06d", fields.microsecond);
}

static void
print_timedelta_arguments(StringInfo out, int64 micros)
{
	static const char *const names[] = {"days", "seconds", "microseconds"};
	int64 clock;
	int64 days = temporal_split_days(micros, &clock);
	int64 parts[] = {days, clock / USECS_PER_SEC, clock % USECS_PER_SEC};
	int start = out->len;

	for (int i = 0; i < lengthof(parts); i++)
		if (parts[i] != 0)
			appendStringInfo(out, "%s%s=%d", out->len > start ? ", " : "", names[i],
							 (int) parts[i]);
	if (micros == 0)
		appendStringInfoChar(out, '0');
}

static void
print_field_arguments(StringInfo out, const Value *value)
{
	TemporalFields fields = temporal_fields(value);

	if (value->kind != VALUE_TIME)
		appendStringInfo(out, "%d, %d, %d", fields.year, fields.month, fields.day);
	if (value->kind != VALUE_DATE)
		appendStringInfo(out, "%s%d, %d", value->kind == VALUE_TIME ? "" : ", ", fields.hour,
						 fields.minute);
	if (fields.second != 0 || fields.microsecond != 0)
		appendStringInfo(out, ", %d", fields.second);
	if (fields.microsecond != 0)
		appendStringInfo(out, ", %d", fields.microsecond);
	if (value->temporal->fold && value->kind == VALUE_DATETIME)
		appendStringInfoString(out, ", fold=1");
	if (temporal_is_aware(value))
	{
		appendStringInfoString(out, ", tzinfo=");
		zone_print(out, &value->temporal->zone, true);
	}
	if (value->temporal->fold && value->kind == VALUE_TIME)
		appendStringInfoString(out, ", fold=1");
}

void
temporal_print(StringInfo out, const Value *value, bool as_repr)
{
	if (as_repr)
	{
		appendStringInfo(out, "datetime.%s(", value_type_name(value));
		if (value->kind == VALUE_TIMEDELTA)
			print_timedelta_arguments(out, value->temporal->micros);
		else
			print_field_arguments(out, value);
		appendStringInfoChar(out, ')');
	}
	else if (value->kind == VALUE_TIMEDELTA)
		print_timedelta(out, value);
	else
		temporal_print_iso(out, value, " ", 0);
}

bool
temporal_read_number(const char **cursor, int min_digits, int max_digits, int *number)
{
	int count = 0;
	int result = 0;

	for (; count < max_digits && isdigit((unsigned char) (*cursor)[count]); count++)
		result = result * 10 + ((*cursor)[count] - '0');
	if (count < min_digits)
		return false;
	*cursor += count;
	*number = result;
	return true;
}

bool
temporal_read_fraction(const char **cursor, int *microsecond)
{
	const char *start = *cursor;

	if (!temporal_read_number(cursor, 1, MAX_TIMESTAMP_PRECISION, microsecond))
		return false;
	for (int64 digits = *cursor - start; digits < MAX_TIMESTAMP_PRECISION; digits++)
		*microsecond *= 10;
	*cursor += strspn(*cursor, "0123456789");
	return true;
}

/* Reads an offset: Z, or a sign and hours, with optional minutes and seconds. */
bool
temporal_read_offset(const char **cursor, Zone *zone)
{
	const char *c = *cursor + 1;
	int offset = 0;
	int part;

	if (**cursor != 'Z')
	{
		if ((**cursor != '+' && **cursor != '-') || !temporal_read_number(&c, 1, 2, &part))
			return false;
		offset = part * SECS_PER_HOUR;
		for (int unit = SECS_PER_MINUTE; unit > 0; unit /= SECS_PER_MINUTE)
		{
			const char *next = c + (*c == ':');

			if (!temporal_read_number(&next, 2, 2, &part))
				break;
			offset += part * unit;
			c = next;
		}
	}
	*zone = zone_fixed(**cursor == '-' ? -offset : offset);
	*cursor = c;
	return true;
}
