/* Snowflake's and Trino's date arithmetic. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "parser/parse_coerce.h"
#include "parser/scansup.h"

#include "dialect/calls.h"

typedef struct Unit
{
	const char *field;	 /* for date_trunc() */
	const char *step;	 /* the unit as an interval */
	const char *seconds; /* its mean length */
	int months;			 /* in it, if it is made of months */
	int days;			 /* in it, if it is made of days */
	const char *spellings;
} Unit;

static const Unit units[] = {
	{"year", "'1 year'", "31556952", 12, 0, "year years y yy yyy yyyy yr yrs"},
	{"quarter", "'3 months'", "7889238", 3, 0, "quarter quarters q qtr qtrs"},
	{"month", "'1 month'", "2629746", 1, 0, "month months mm mon mons"},
	{"week", "'7 days'", "604800", 0, 7, "week weeks w wk weekofyear woy wy"},
	{"day", "'1 day'", "86400", 0, 1, "day days d dd dayofmonth"},
	{"hour", "'1 hour'", "3600", 0, 0, "hour hours h hh hr hrs"},
	{"minute", "'1 minute'", "60", 0, 0, "minute minutes m mi min mins"},
	{"second", "'1 second'", "1", 0, 0, "second seconds s sec secs"},
	{"millisecond", "'1 millisecond'", "0.001", 0, 0, "millisecond milliseconds ms msec"},
	{"microsecond", "'1 microsecond'", "0.000001", 0, 0, "microsecond microseconds us usec"},
	{"microsecond", "'1 microsecond' / 1000", "0.000000001", 0, 0,
	 "nanosecond nanoseconds ns nsec nanosec nanosecs nsecond nseconds"},
};

/* The most months that can be added to the earlier time without passing the later one. */
static const Helper whole_months = {
	"whole_months",
	"timestamp, timestamp",
	"bigint",
	"IMMUTABLE STRICT PARALLEL SAFE",
	"DECLARE early timestamp := least($1, $2); late timestamp := greatest($1, $2); "
	"months integer := 12 * (date_part('year', late) - date_part('year', early)) "
	"+ date_part('month', late) - date_part('month', early); "
	"BEGIN months := months - (early + months * interval '1 month' > late)::integer; "
	"RETURN CASE WHEN $1 <= $2 THEN months ELSE -months END; END",
};

static const Unit *
find_unit(const SqlToken *token)
{
	SqlToken word = {.kind = SQL_TOKEN_WORD};

	word.value = downcase_identifier(token->value, strlen(token->value), false, false);
	if (word.value[0] == '\0' || strchr(word.value, ' '))
		return NULL;
	for (size_t i = 0; i < lengthof(units); i++)
	{
		if (sql_token_in(&word, units[i].spellings))
			return &units[i];
	}
	return NULL;
}

bool
date_is_unit(const SqlToken *token)
{
	return find_unit(token) != NULL;
}

static const Unit *
unit_of(Translation *tr, const Call *call)
{
	Span span = call->arguments[0];
	const Unit *unit = span.end == span.first + 1 ? find_unit(&tr->tokens[span.first]) : NULL;

	if (unit == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s is not a unit of function %s", output_flat(tr, span),
					   strVal(linitial(call->node->funcname))),
				errdetail("The call is on line %d of the statement.", tr->tokens[span.first].line),
				errhint("Write year, quarter, month, week, day, hour, minute, second, millisecond, "
						"microsecond or nanosecond, bare or in quotes."));
	return unit;
}

static bool
is_calendar_unit(const Unit *unit)
{
	return unit->months > 0 || unit->days > 0;
}

/* InvalidOid while it is not known. */
static Oid
type_of(const Translation *tr, Span argument)
{
	if (argument.end == argument.first + 1 && tr->tokens[argument.first].kind == SQL_TOKEN_STRING)
		return TEXTOID;
	return tr->marks[argument.first].type.type;
}

static bool
must_ask(const Translation *tr, Span argument)
{
	return !OidIsValid(type_of(tr, argument)) && !tr->guessing;
}

/*
 * Writes an argument as a time, a timestamp or a timestamptz. Left to itself,
 * PostgreSQL would refuse a string, and give a date the session's time zone.
 */
static void
write_moment(Translation *tr, Span argument)
{
	Oid type = type_of(tr, argument);

	if (must_ask(tr, argument))
	{
		output_template(tr, "coalesce($1", &argument);
		output_text(tr, ", $%d)", probe_ask(tr, &tr->marks[argument.first].type));
	}
	else if (type == DATEOID || (OidIsValid(type) && TypeCategory(type) == TYPCATEGORY_STRING))
		output_template(tr, "($1)::timestamp", &argument);
	else
		output_template(tr, "($1)", &argument);
}

/* Calendar units leave a date a date. */
void
date_write_add(Translation *tr, Rewrite *rewrite)
{
	const Call *call = (Call *) rewrite;
	const Unit *unit = unit_of(tr, call);
	Span moment = call->arguments[2];
	bool stays_date = is_calendar_unit(unit) && type_of(tr, moment) == DATEOID;

	if (is_calendar_unit(unit) && must_ask(tr, moment))
		write_moment(tr, moment); /* has the result's type, which is all that a probe needs */
	else if (stays_date && unit->days > 0)
	{
		output_template(tr, "(($2)::integer", call->arguments);
		if (unit->days > 1)
			output_text(tr, " * %d", unit->days);
		output_template(tr, " + ($3))", call->arguments);
	}
	else
	{
		output_template(tr, stays_date ? "CAST(($2)" : "(($2)", call->arguments);
		output_text(tr, "::bigint * interval %s + ", unit->step);
		write_moment(tr, moment);
		output_text(tr, stays_date ? " AS date)" : ")");
	}
}

/* Calendar units go by the wall clock, the others by the time that has passed. */
static void
write_operand(Translation *tr, const Unit *unit, Span argument)
{
	if (is_calendar_unit(unit))
		output_template(tr, "($1)::timestamp", &argument);
	else
		write_moment(tr, argument);
}

/*
 * Snowflake's difference. The starts of two months are never more than a few
 * days away from a whole number of mean months apart, so rounding is exact.
 */
void
date_write_boundaries(Translation *tr, Rewrite *rewrite)
{
	const Call *call = (Call *) rewrite;
	const Unit *unit = unit_of(tr, call);

	if (unit->days == 1)
	{
		output_template(tr, "CAST(($3)::date - ($2)::date AS bigint)", call->arguments);
		return;
	}
	output_text(tr, "CAST(extract(epoch FROM date_trunc('%s', ", unit->field);
	write_operand(tr, unit, call->arguments[2]);
	output_text(tr, ") - date_trunc('%s', ", unit->field);
	write_operand(tr, unit, call->arguments[1]);
	output_text(tr, ")) / %s AS bigint)", unit->seconds);
}

/* Trino's difference. */
void
date_write_whole_units(Translation *tr, Rewrite *rewrite)
{
	const Call *call = (Call *) rewrite;
	const Unit *unit = unit_of(tr, call);

	if (unit->months > 0)
	{
		output_text(tr, "(%s", helper_require(&whole_months, tr->helper_schema));
		output_template(tr, "(($2)::timestamp, ($3)::timestamp)", call->arguments);
		output_text(tr, " / %d)", unit->months);
		return;
	}
	output_text(tr, "CAST(div(extract(epoch FROM ");
	write_operand(tr, unit, call->arguments[2]);
	output_text(tr, " - ");
	write_operand(tr, unit, call->arguments[1]);
	output_text(tr, "), %s) AS bigint)", unit->seconds);
}
