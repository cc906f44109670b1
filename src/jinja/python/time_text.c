/* Dates and times to text and back: strftime(), strptime() and fromisoformat(). */
#include "postgres.h"

#include <time.h>

#include "miscadmin.h"
#include "utils/datetime.h"
#include "utils/timestamp.h"

#include "base/utf8.h"
#include "jinja/python/builtins.h"
#include "jinja/python/datetime.h"

#define MAX_DIRECTIVE_OUTPUT 256

static const char *const month_names[] = {"January",  "February", "March",	"April",	 "May",
										  "June",	  "July",	  "August", "September", "October",
										  "November", "December", NULL};
static const char *const day_names[] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
										"Friday", "Saturday", "Sunday",	   NULL};
static const char *const half_day_names[] = {"AM", "PM", NULL};
static const char *const zone_names[] = {"UTC", "GMT", NULL};

static struct tm
broken_down(const TemporalFields *fields)
{
	int julian = date2j(fields->year, fields->month, fields->day);

	return (struct tm){
		.tm_year = fields->year - 1900,
		.tm_mon = fields->month - 1,
		.tm_mday = fields->day,
		.tm_hour = fields->hour,
		.tm_min = fields->minute,
		.tm_sec = fields->second,
		.tm_wday = j2day(julian),
		.tm_yday = julian - date2j(fields->year, 1, 1),
		.tm_isdst = -1,
	};
}

const char *
temporal_format(const Value *value, const char *format)
{
	TemporalFields fields = temporal_fields(value);
	struct tm tm = broken_down(&fields);
	StringInfoData out;

	initStringInfo(&out);
	while (*format != '\0')
	{
		const char *letter = format + 1 + (*format == '%' ? strspn(format + 1, "-_0^#EO") : 0);
		char text[MAX_DIRECTIVE_OUTPUT];

		CHECK_FOR_INTERRUPTS();
		value_check_string_size(out.len);
		if (*format != '%' || *letter == '\0' || IS_HIGHBIT_SET(*letter))
		{
			appendStringInfoChar(&out, *format++);
			continue;
		}
		if (*letter == 'f')
			appendStringInfo(&out, "%06d", fields.microsecond);
		else if (*letter == 'Z')
			appendStringInfoString(&out, value->temporal->zone.abbreviation);
		else if (*letter == 'z' && temporal_is_aware(value))
			zone_print_offset(&out, value->temporal->zone.offset, "");
		else if (*letter != 'z')
			appendBinaryStringInfo(&out, text,
								   (int) strftime_l(text, sizeof(text),
													pnstrdup(format, letter + 1 - format), &tm,
													utf8_locale()));
		format = letter + 1;
	}
	return out.data;
}

bool
temporal_set_iso_week(TemporalFields *fields, int week, int day)
{
	int year = fields->year;

	if (year < 1 || year > 9999 || week < 1 || week > 53 || day < 1 || day > 7)
		return false;
	j2date(isoweek2j(year, week) + day - 1, &fields->year, &fields->month, &fields->day);
	return date2isoyear(fields->year, fields->month, fields->day) == year;
}

/* What strptime() has read: a number for each directive's letter, or -1. */
typedef struct ParsedTime
{
	const char *cursor;
	int numbers['z' + 1];
	Zone zone;
} ParsedTime;

static const struct
{
	char letter;
	int min_digits;
	int max_digits;
	int low;
	int high;
} numeric_directives[] = {
	{'Y', 4, 4, 0, 9999}, {'G', 4, 4, 0, 9999}, {'y', 2, 2, 0, 99}, {'m', 1, 2, 1, 12},
	{'d', 1, 2, 1, 31},	  {'j', 1, 3, 1, 366},	{'H', 1, 2, 0, 23}, {'I', 1, 2, 1, 12},
	{'M', 1, 2, 0, 59},	  {'S', 1, 2, 0, 59},	{'U', 1, 2, 0, 53}, {'W', 1, 2, 0, 53},
	{'V', 1, 2, 1, 53},	  {'u', 1, 1, 1, 7},	{'w', 1, 1, 0, 6},
};

/* Takes the most digits that give a number in range. */
static bool
read_numeric_directive(ParsedTime *parsed, char letter)
{
	for (int i = 0; i < lengthof(numeric_directives); i++)
	{
		if (numeric_directives[i].letter != letter)
			continue;
		for (int digits = numeric_directives[i].max_digits;
			 digits >= numeric_directives[i].min_digits; digits--)
		{
			const char *c = parsed->cursor;
			int *number = &parsed->numbers[(int) letter];

			if (temporal_read_number(&c, digits, digits, number) &&
				*number >= numeric_directives[i].low && *number <= numeric_directives[i].high)
			{
				parsed->cursor = c;
				return true;
			}
		}
		return false;
	}
	raise_value_error("strptime() format has a bad directive");
}

/* Stores the name's position, from 1, under letter. */
static bool
read_name(ParsedTime *parsed, const char *const *names, bool abbreviated, char letter)
{
	for (int i = 0; names[i] != NULL; i++)
	{
		size_t length = abbreviated ? 3 : strlen(names[i]);

		if (pg_strncasecmp(parsed->cursor, names[i], length) == 0)
		{
			parsed->cursor += length;
			parsed->numbers[(int) letter] = i + 1;
			return true;
		}
	}
	return false;
}

static bool read_format(ParsedTime *parsed, const char *format);

static bool
read_directive(ParsedTime *parsed, char letter)
{
	switch (letter)
	{
		case 'b':
		case 'B':
			return read_name(parsed, month_names, letter == 'b', 'm');
		case 'a':
		case 'A':
			return read_name(parsed, day_names, letter == 'a', 'u');
		case 'p':
			return read_name(parsed, half_day_names, false, letter);
		case 'Z':
			return read_name(parsed, zone_names, false, letter);
		case 'f':
			return temporal_read_fraction(&parsed->cursor, &parsed->numbers['f']);
		case 'z':
			return temporal_read_offset(&parsed->cursor, &parsed->zone);
		case 'c':
			return read_format(parsed, "%a %b %d %H:%M:%S %Y");
		case 'x':
			return read_format(parsed, "%m/%d/%y");
		case 'X':
			return read_format(parsed, "%H:%M:%S");
		case '%':
			return *parsed->cursor++ == '%';
		default:
			return read_numeric_directive(parsed, letter);
	}
}

static bool
read_format(ParsedTime *parsed, const char *format)
{
	static const char spaces[] = " \t\r\n";

	for (; *format != '\0'; format++)
	{
		if (*format == '%')
		{
			if (!read_directive(parsed, *++format))
				return false;
		}
		else if (strspn(format, spaces) > 0 && strspn(parsed->cursor, spaces) > 0)
		{
			format += strspn(format, spaces) - 1;
			parsed->cursor += strspn(parsed->cursor, spaces);
		}
		else if (pg_ascii_tolower(*format) != pg_ascii_tolower(*parsed->cursor++))
			return false;
	}
	return true;
}

/* Applies a day of the year, or a week with a weekday. */
static bool
resolve_day(const int *numbers, TemporalFields *fields)
{
	int new_year = date2j(fields->year, 1, 1);
	int weekday = numbers['w'] >= 0 ? (numbers['w'] + 6) % 7 + 1 : numbers['u'];
	int week = Max(numbers['U'], numbers['W']);
	int week_start = numbers['W'] >= 0 ? 1 : 0;
	int first_week = new_year + (week_start - j2day(new_year) + 7) % 7;

	if (numbers['j'] >= 0)
		j2date(new_year + numbers['j'] - 1, &fields->year, &fields->month, &fields->day);
	else if (week >= 0 && weekday >= 0)
		j2date(first_week + (week - 1) * 7 + (weekday - week_start) % 7, &fields->year,
			   &fields->month, &fields->day);
	else if (numbers['G'] >= 0 || numbers['V'] >= 0)
	{
		fields->year = numbers['G'];
		return temporal_set_iso_week(fields, numbers['V'], weekday);
	}
	return true;
}

Value *
temporal_parse(const char *text, const char *format)
{
	ParsedTime parsed = {.cursor = text};
	const int *numbers = parsed.numbers;
	TemporalFields fields;
	bool matches;

	memset(parsed.numbers, -1, sizeof(parsed.numbers));
	matches = read_format(&parsed, format) && *parsed.cursor == '\0';
	fields = (TemporalFields){
		.year = numbers['Y'] >= 0 ? numbers['Y'] : 1900,
		.month = Max(numbers['m'], 1),
		.day = Max(numbers['d'], 1),
		.hour = numbers['I'] >= 0 ? numbers['I'] % 12 + (numbers['p'] == 2 ? 12 : 0)
								  : Max(numbers['H'], 0),
		.minute = Max(numbers['M'], 0),
		.second = Max(numbers['S'], 0),
		.microsecond = Max(numbers['f'], 0),
	};
	if (numbers['y'] >= 0)
		fields.year = numbers['y'] + (numbers['y'] <= 68 ? 2000 : 1900);
	if (!matches || !resolve_day(numbers, &fields))
		ereport(ERROR, errcode(ERRCODE_INVALID_DATETIME_FORMAT),
				errmsg("time data \"%s\" does not match format \"%s\"", text, format));
	return temporal_from_fields(VALUE_DATETIME, &fields, &parsed.zone);
}

/* A separator, which the basic format leaves out, and then so many digits. */
static bool
read_iso_part(const char **cursor, const char *separator, int digits, int *number)
{
	const char *c = *cursor + strlen(separator);

	if (strncmp(*cursor, separator, strlen(separator)) != 0 ||
		!temporal_read_number(&c, digits, digits, number))
		return false;
	*cursor = c;
	return true;
}

static bool
read_iso_date(const char **cursor, TemporalFields *fields)
{
	const char *dash;
	int week;
	int day = 1;

	if (!read_iso_part(cursor, "", 4, &fields->year))
		return false;
	dash = **cursor == '-' ? "-" : "";
	if (!read_iso_part(cursor, *dash ? "-W" : "W", 2, &week))
		return read_iso_part(cursor, dash, 2, &fields->month) &&
			   read_iso_part(cursor, dash, 2, &fields->day);
	read_iso_part(cursor, dash, 1, &day);
	return temporal_set_iso_week(fields, week, day);
}

static bool
read_iso_time(const char **cursor, TemporalFields *fields, Zone *zone)
{
	const char *colon;

	if (!read_iso_part(cursor, "", 2, &fields->hour))
		return false;
	colon = **cursor == ':' ? ":" : "";
	if (read_iso_part(cursor, colon, 2, &fields->minute) &&
		read_iso_part(cursor, colon, 2, &fields->second) && (**cursor == '.' || **cursor == ','))
	{
		(*cursor)++;
		if (!temporal_read_fraction(cursor, &fields->microsecond))
			return false;
	}
	*cursor += **cursor == ' ' && (*cursor)[1] != '\0';
	return **cursor == '\0' || temporal_read_offset(cursor, zone);
}

Value *
temporal_parse_iso(ValueKind kind, const char *text)
{
	TemporalFields fields = {0};
	Zone zone = {0};
	const char *c = text;
	bool valid = kind == VALUE_TIME || read_iso_date(&c, &fields);

	if (valid && (kind == VALUE_TIME || (kind == VALUE_DATETIME && *c != '\0')))
	{
		c = utf8_skip(c, kind == VALUE_DATETIME || *c == 'T');
		valid = read_iso_time(&c, &fields, &zone);
	}
	if (!valid || *c != '\0')
		ereport(ERROR, errcode(ERRCODE_INVALID_DATETIME_FORMAT),
				errmsg("invalid isoformat string \"%s\"", text));
	return temporal_from_fields(kind, &fields, &zone);
}
