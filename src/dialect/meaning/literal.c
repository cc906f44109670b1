/* Literals, which have types by their digits. */
#include "postgres.h"

#include "datatype/timestamp.h"
#include "mb/pg_wchar.h"
#include "parser/scansup.h"
#include "utils/builtins.h"
#include "utils/numeric.h"

#include "dialect/meaning/call.h"

#define NUMBER_PATTERN "^-?([0-9]+\\.?[0-9]*|\\.[0-9]+)$"

/*
 * The dates that every year has. Another might fail when it is parsed,
 * where try() cannot catch it.
 */
#define DATE_PATTERN                                                                               \
	"^(?!0000)[0-9]{4}-(?!02-(29|30)|(0[2469]|11)-31)(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])"
#define TIME_PATTERN "([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9](\\.[0-9]{1,%d})?)?"

Typed *
typed_copy(Typed value)
{
	return memcpy(palloc(sizeof(Typed)), &value, sizeof(Typed));
}

Typed
literal_null(void)
{
	return (Typed){"NULL", type_create(KIND_NULL)};
}

Typed
literal_string(const char *text)
{
	return (Typed){text_literal(text), type_create(KIND_TEXT), text};
}

bool
literal_is_number(const Typed *value)
{
	return value->constant != NULL && text_matches(value->constant, NUMBER_PATTERN);
}

static Typed
literal_of(const char *text, const SqlType *type)
{
	return (Typed){psprintf("CAST(%s AS %s)", text_literal(text), type_sql(type)), type,
				   .has_modifier = true};
}

/* Snowflake counts neither an exponent nor trailing zeros. */
static const char *
shortest_form(const char *text)
{
	Datum number = DirectFunctionCall3(numeric_in, CStringGetDatum(text), 0, Int32GetDatum(-1));

	return numeric_normalize(DatumGetNumeric(number));
}

static const SqlType *
type_by_digits(const char *text)
{
	const char *digits = text + strspn(text, "+-0");
	const char *point = strchr(text, '.');
	int scale = point != NULL ? (int) strlen(point + 1) : 0;

	return type_copy(&(SqlType){KIND_DECIMAL, Max((int) strcspn(digits, ".") + scale, 1), scale});
}

Typed
literal_number(const Translator *tr, const char *text)
{
	const char *digits = tr->dialect == DIALECT_SNOWFLAKE ? shortest_form(text) : text;
	const SqlType *type = type_by_digits(digits);
	int64 integer;

	if (strpbrk(digits, "eE") != NULL ||
		(type->precision > MOST_DIGITS && tr->dialect == DIALECT_SNOWFLAKE))
		return literal_of(text, type_create(KIND_DOUBLE));
	if (tr->dialect == DIALECT_SNOWFLAKE && type->precision == type->scale)
		type = type_decimal(type->scale + 1, type->scale);
	errno = 0;
	integer = strtoi64(digits, NULL, 10);
	if (errno == 0 && strchr(digits, '.') == NULL)
	{
		SqlType *narrow = type_integer(integer == (int32) integer ? 4 : 8);

		if (tr->dialect == DIALECT_SNOWFLAKE)
			narrow->precision = type->precision;
		type = narrow;

		/* PostgreSQL would widen this literal to negate it. */
		if (integer == PG_INT32_MIN && tr->dialect == DIALECT_TRINO)
			return (Typed){psprintf("CAST(%s AS integer)", digits), type, digits};
	}
	return (Typed){digits[0] == '-' ? psprintf("(%s)", digits) : digits, type, digits};
}

/* A string that PostgreSQL reads as both engines do becomes a plain constant of the type. */
bool
literal_convert(const Typed *value, const SqlType *type, Typed *result)
{
	const char *time =
		psprintf(TIME_PATTERN, Max(Min(type->precision, MAX_TIMESTAMP_PRECISION), 1));
	SqlType *unzoned = type_copy(type);
	const char *pattern;

	if (value->constant == NULL || value->type->kind != KIND_TEXT ||
		(type->precision == 0 && strchr(value->constant, '.') != NULL))
		return false;
	if (type->kind == KIND_DATE)
		pattern = DATE_PATTERN "$";
	else if (type->kind == KIND_TIME)
		pattern = psprintf("^%s$", time);
	else if (type->kind == KIND_TIMESTAMP || type->kind == KIND_ZONED)
		pattern =
			psprintf(DATE_PATTERN "( %s%s)?$", time,
					 type->kind == KIND_ZONED && type->zone == NULL ? "([+-][0-9:]{5})?" : "");
	else if (type_is_number(type))
		pattern = type->kind == KIND_INTEGER ? "^-?[0-9]{1,2}$" : NUMBER_PATTERN;
	else
		return false;
	if (!text_matches(value->constant, pattern))
		return false;
	unzoned->zone = NULL;
	*result = literal_of(value->constant, unzoned);
	return true;
}

/* Trino's TIMESTAMP '...' has as many digits of a second as are written, and perhaps a zone. */
static Typed
time_literal(Translator *tr, const char *text, SqlType *type)
{
	const char *point = strchr(text, '.');
	const char *clock = type->kind == KIND_TIME ? text : text + strcspn(text, " ");
	const char *zone = clock + strspn(clock, " 0123456789:.");
	Typed value;

	type->precision = point != NULL ? (int) strspn(point + 1, "0123456789") : 0;
	if (type->precision > MAX_TIMESTAMP_PRECISION || (*zone != '\0' && type->kind == KIND_TIME))
		refuse(tr, "the literal '%s'", text);
	value = cast_value(
		tr, literal_string(pnstrdup(text, zone - text - (*zone != '\0' && zone[-1] == ' '))), type);
	if (*zone == '\0')
		return value;
	type = type_copy(type);
	type->kind = KIND_ZONED;
	type->zone = zone_literal(tr, zone);
	return (Typed){psprintf("timezone(%s, %s)", type->zone, value.sql), type};
}

Typed
literal_typed(Translator *tr, const Term *term)
{
	const SqlType *type = type_from_term(tr->dialect, term->type);
	Typed text = literal_string(term->text);

	if (type == NULL)
		return cast_natively(text, type_from_native_name(term->type->text));
	if (tr->dialect != DIALECT_TRINO)
		return cast_value(tr, text, type);
	if (type->kind == KIND_TIMESTAMP || type->kind == KIND_TIME)
		return time_literal(tr, term->text, type_copy(type));
	if (type->kind == KIND_JSON)
		return call_by_name(tr, "json_parse", list_make1(&text));
	if (type->kind == KIND_DECIMAL)
		type = type_by_digits(term->text);
	else if (type->kind == KIND_CHAR)
		type = type_copy(&(SqlType){KIND_CHAR, pg_mbstrlen(term->text)});
	return cast_value(tr, text, type);
}

static Typed
interval_of(const char *text, bool is_months, bool is_days)
{
	SqlType *type = type_create(is_months ? KIND_MONTHS : KIND_DAYS);

	/* Only an interval with a time of day has a precision. It makes a timestamp of a date. */
	type->precision = is_months || is_days ? UNBOUNDED : 3;
	return literal_of(text, type);
}

/* INTERVAL '1 year, 2 days'. Snowflake adds the parts in turn, and PostgreSQL the months first. */
static Typed
worded_interval(Translator *tr, const char *text)
{
	List *parts = NIL;
	const Unit *last = NULL;
	bool has_time = false;

	for (const char *at = text; *at != '\0'; at += strspn(at, ", "))
	{
		char *end;
		long count = strtol(at, &end, 10);
		const char *word = end + strspn(end, " ");
		size_t length = strcspn(word, ", ");
		const Unit *unit = unit_find(length > 0 ? pnstrdup(word, length) : "second");

		if (end == at || unit == NULL || unit->step == NULL || labs(count) > PG_INT32_MAX ||
			(last != NULL && last->months == 0 && unit->months > 0))
			refuse(tr, "the interval '%s'", text);
		parts = lappend(parts, unit->months > 0 ? psprintf("%ld months", count * unit->months)
												: psprintf("%ld %s", count, unit->name));
		has_time |= unit->months == 0 && unit->days == 0;
		last = unit;
		at = word + length;
	}
	if (last == NULL)
		refuse(tr, "an empty interval");
	if (list_length(parts) == 1)
		return interval_of(linitial(parts), last->months > 0, !has_time);
	for (int i = 0; i < list_length(parts); i++)
		lfirst(list_nth_cell(parts, i)) = psprintf("interval '%s'", (char *) list_nth(parts, i));
	return (Typed){psprintf("(%s)", text_join(parts, " + ")),
				   interval_of("", false, !has_time).type};
}

Typed
literal_interval(Translator *tr, const Term *term)
{
	const char *text = term->text;
	const Unit *unit =
		term->names != NIL ? unit_find(((SqlToken *) linitial(term->names))->value) : NULL;
	const char *last = term->names != NIL ? ((SqlToken *) llast(term->names))->value : "";

	if (unit == NULL && tr->dialect == DIALECT_SNOWFLAKE)
		return worded_interval(tr, text);
	if (unit != NULL && list_length(term->names) == 1 && text_matches(text, "^[+-]?[0-9]+$"))
		return worded_interval(tr, psprintf("%s %s", text, unit->name));
	if (unit != NULL && strcmp(unit->name, "second") == 0 &&
		text_matches(text, "^-?[0-9]+\\.[0-9]{1,3}$"))
		return interval_of(psprintf("%s seconds", text), false, false);
	if ((unit != NULL && unit->months == 12 && text_matches(text, "^[0-9]+-[0-9]+$")) ||
		(strcmp(last, "second") == 0 && text_matches(text, "^([0-9]+ )?[0-9]+:[0-9]+:[0-9.]+$")))
		return interval_of(text, unit != NULL && unit->months > 0, false);
	refuse(tr, "the interval '%s'%s%s", text, *last != '\0' ? " " : "", last);
}
