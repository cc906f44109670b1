/* What the plain scalars of YAML 1.1 mean, as PyYAML resolves them. */
#include "postgres.h"

#include "utils/float.h"

#include "base/number.h"
#include "base/temporal.h"
#include "base/yaml_scalar.h"

#define DIGITS "0123456789"

static const char *const null_words[] = {"", "~", "null", "Null", "NULL", NULL};
static const char *const true_words[] = {"true", "True", "TRUE", "yes", "Yes",
										 "YES",	 "on",	 "On",	 "ON",	NULL};
static const char *const false_words[] = {"false", "False", "FALSE", "no",	"No",
										  "NO",	   "off",	"Off",	 "OFF", NULL};
static const char *const infinity_words[] = {".inf", ".Inf", ".INF", NULL};
static const char *const nan_words[] = {".nan", ".NaN", ".NAN", NULL};

static bool
is_one_of(const char *text, const char *const *words)
{
	for (; *words != NULL; words++)
		if (text[0] == (*words)[0] && strcmp(text, *words) == 0)
			return true;
	return false;
}

static char *
without_underscores(const char *text)
{
	char *result = pstrdup(text);
	char *end = result;

	for (; *text != '\0'; text++)
		if (*text != '_')
			*end++ = *text;
	*end = '\0';
	return result;
}

static bool
skip(const char **cursor, char expected)
{
	if (**cursor != expected)
		return false;
	(*cursor)++;
	return true;
}

/* 1:30 is 90, and 1:30.5 is 90.5. rest is at the first colon. */
static Value *
read_sexagesimal(const char *text, const char *rest, int sign)
{
	double total = strtod(without_underscores(text), NULL);
	int part;

	while (skip(&rest, ':'))
	{
		if (!temporal_read_number(&rest, 1, 2, &part) || part >= 60)
			return NULL;
		total = total * 60 + part;
	}
	if (*rest == '\0' && text[0] != '0' && FLOAT8_FITS_IN_INT64(total))
		return value_int(sign * (int64) total);
	if (*rest != '.' || rest[1 + strspn(rest + 1, DIGITS "_")] != '\0')
		return NULL;
	return value_float(sign * (total + strtod(without_underscores(rest), NULL)));
}

/* A float needs its point, and an exponent its sign. rest is after the point. */
static Value *
read_float(const char *text, const char *rest)
{
	rest += strspn(rest, DIGITS "_");
	if ((rest[0] == 'e' || rest[0] == 'E') && (rest[1] == '+' || rest[1] == '-') &&
		isdigit((unsigned char) rest[2]))
		rest += 2 + strspn(rest + 2, DIGITS);
	return *rest == '\0' ? value_float(strtod(without_underscores(text), NULL)) : NULL;
}

static Value *
read_number(const char *text)
{
	bool negative = text[0] == '-';
	const char *digits = text + (negative || text[0] == '+');
	const char *rest = digits + strspn(digits, DIGITS "_");

	if (is_one_of(digits, infinity_words))
		return value_float(negative ? -get_float8_infinity() : get_float8_infinity());
	if (is_one_of(text, nan_words))
		return value_float(get_float8_nan());
	if (text[0] == '.' && isdigit((unsigned char) text[1]))
		return read_float(text, text + 1);
	if (!isdigit((unsigned char) digits[0]))
		return NULL;
	if (digits[0] == '0' && (digits[1] == 'x' || digits[1] == 'b'))
		return number_parse_digits(without_underscores(digits + 2), digits[1] == 'x' ? 16 : 2,
								   negative);
	if (*rest == '\0')
		return number_parse_digits(without_underscores(digits), digits[0] == '0' ? 8 : 10,
								   negative);
	if (*rest == ':')
		return read_sexagesimal(digits, rest, negative ? -1 : 1);
	return *rest == '.' ? read_float(text, rest + 1) : NULL;
}

/* VALUE_DATE, VALUE_DATETIME, or VALUE_STRING if it has the form of neither. */
static ValueKind
read_timestamp(const char *text, TemporalFields *fields, Zone *zone)
{
	const char *c = text;

	if (!temporal_read_number(&c, 4, 4, &fields->year) || !skip(&c, '-') ||
		!temporal_read_number(&c, 1, 2, &fields->month) || !skip(&c, '-') ||
		!temporal_read_number(&c, 1, 2, &fields->day))
		return VALUE_STRING;
	if (*c == '\0')
		return strlen(text) == strlen("2000-01-01") ? VALUE_DATE : VALUE_STRING;
	if (!skip(&c, 'T') && !skip(&c, 't'))
		c += strspn(c, " \t");
	if (!temporal_read_number(&c, 1, 2, &fields->hour) || !skip(&c, ':') ||
		!temporal_read_number(&c, 2, 2, &fields->minute) || !skip(&c, ':') ||
		!temporal_read_number(&c, 2, 2, &fields->second))
		return VALUE_STRING;
	if (skip(&c, '.'))
		temporal_read_fraction(&c, &fields->microsecond);
	c += strspn(c, " \t");

	/* YAML's offsets have a colon before their minutes. */
	if (*c != '\0' && (strspn(c + 1, DIGITS) > 2 || !temporal_read_offset(&c, zone)))
		return VALUE_STRING;
	return *c == '\0' ? VALUE_DATETIME : VALUE_STRING;
}

static Value *
read_word_or_number(const char *text)
{
	if (is_one_of(text, null_words))
		return value_none();
	if (is_one_of(text, true_words))
		return value_bool(true);
	if (is_one_of(text, false_words))
		return value_bool(false);
	return read_number(text);
}

Value *
yaml_scalar_value(const char *text)
{
	TemporalFields fields = {0};
	Zone zone = {0};
	ValueKind kind = read_timestamp(text, &fields, &zone);

	return kind == VALUE_STRING ? read_word_or_number(text)
								: temporal_from_fields(kind, &fields, &zone);
}

bool
yaml_scalar_needs_quotes(const char *text)
{
	TemporalFields fields;
	Zone zone;

	return strcmp(text, "<<") == 0 || strcmp(text, "=") == 0 || read_word_or_number(text) != NULL ||
		   read_timestamp(text, &fields, &zone) != VALUE_STRING;
}
