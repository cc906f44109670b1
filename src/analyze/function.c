/* What the result of a function may depend on, besides its arguments. */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_language.h"
#include "catalog/pg_type.h"
#include "executor/functions.h"
#include "parser/analyze.h"
#include "tcop/tcopprot.h"
#include "utils/builtins.h"
#include "utils/syscache.h"

#include "analyze/function.h"
#include "base/words.h"

/* The start of the names of the functions that dialect/ creates, which read nothing. */
#define HELPER_PREFIX "transformer_"

/* Parts of the names of built-in functions that take a relation or a query as text. */
static const char *const looks_up_by_text[] = {
	"_to_xml", "_privilege", "pg_get_", "pg_stat", "row_security_active", "ts_stat", "ts_rewrite",
};

/*
 * The stable built-in functions that depend only on TimeZone, DateStyle,
 * the locale and the like.
 */
static const char *const setting_dependent =
	"anytextcat, array_in, array_out, array_to_json, array_to_string, cash_in, cash_out, concat, "
	"concat_ws, convert, convert_from, convert_to, domain_in, enum_first, enum_in, enum_last, "
	"enum_out, enum_range, extract, format, generate_series, in_range, length, make_timestamptz, "
	"money, multirange_in, multirange_out, numeric, overlaps, quote_literal, quote_nullable, "
	"range_in, range_out, record_in, record_out, row_to_json, textanycat, time, time_in, timezone, "
	"to_char, to_date, to_json, to_jsonb, to_number, to_timestamp, xml, xml_in";
static const char *const setting_dependent_prefixes[] = {"date", "interval_", "json", "timestamp"};

static bool
names_an_object(Oid type)
{
	return type == OIDOID || type == REGCLASSOID || type == REGTYPEOID;
}

/* The input functions of times take their own type's OID, and do nothing with it. */
static bool
builtin_looks_things_up(Form_pg_proc function)
{
	if (function->provolatile == PROVOLATILE_IMMUTABLE ||
		words_contain("interval_in, time_in, timestamp_in, timestamptz_in",
					  NameStr(function->proname)))
		return false;
	for (int i = 0; i < function->pronargs; i++)
		if (names_an_object(function->proargtypes.values[i]))
			return true;
	for (size_t i = 0; i < lengthof(looks_up_by_text); i++)
		if (strstr(NameStr(function->proname), looks_up_by_text[i]) != NULL)
			return true;
	return names_an_object(function->prorettype);
}

static bool
is_helper(Form_pg_proc function)
{
	return strncmp(NameStr(function->proname), HELPER_PREFIX, strlen(HELPER_PREFIX)) == 0 &&
		   function->provolatile != PROVOLATILE_VOLATILE;
}

/* In SQL and PL/pgSQL, IMMUTABLE does not stop a function from reading a table. */
bool
function_may_read(Form_pg_proc function)
{
	if (function->oid < FirstNormalObjectId)
		return builtin_looks_things_up(function);
	if (function->prolang == ClanguageId || function->prolang == INTERNALlanguageId)
		return function->provolatile != PROVOLATILE_IMMUTABLE;
	return !is_helper(function);
}

static bool
depends_only_on_settings(Form_pg_proc function)
{
	const char *name = NameStr(function->proname);

	/* A time without a date takes its offset from today. */
	if (function->prorettype == TIMETZOID)
		return false;
	for (size_t i = 0; i < lengthof(setting_dependent_prefixes); i++)
		if (strncmp(name, setting_dependent_prefixes[i], strlen(setting_dependent_prefixes[i])) ==
			0)
			return strstr(name, "tsvector") == NULL;
	return words_contain(setting_dependent, name);
}

bool
function_is_unstable(Form_pg_proc function)
{
	if (function->provolatile != PROVOLATILE_STABLE)
		return function->provolatile == PROVOLATILE_VOLATILE;
	return function->oid < FirstNormalObjectId ? !depends_only_on_settings(function)
											   : !is_helper(function);
}

bool
function_parses_times(Form_pg_proc function)
{
	return is_helper(function) || words_contain("date_in, time_in, timestamp_in, timestamptz_in",
												NameStr(function->proname));
}

/* NULL for a null. */
static char *
text_of(HeapTuple function, AttrNumber column)
{
	bool is_null;
	Datum datum = SysCacheGetAttr(PROCOID, function, column, &is_null);

	return is_null ? NULL : TextDatumGetCString(datum);
}

/* Its own settings or role would give its names and casts another meaning than they have here. */
static bool
has_plain_sql_body(HeapTuple row)
{
	Form_pg_proc function = (Form_pg_proc) GETSTRUCT(row);

	for (int i = 0; i < function->pronargs; i++)
		if (IsPolymorphicType(function->proargtypes.values[i]))
			return false;
	return function->oid >= FirstNormalObjectId && function->prolang == SQLlanguageId &&
		   !function->prosecdef && heap_attisnull(row, Anum_pg_proc_proconfig, NULL);
}

List *
function_body(HeapTuple function)
{
	const char *stored = text_of(function, Anum_pg_proc_prosqlbody);
	const char *source = text_of(function, Anum_pg_proc_prosrc);
	List *statements;

	if (!has_plain_sql_body(function))
		return NIL;
	if (stored != NULL)
	{
		Node *body = stringToNode(stored);

		return IsA(body, List) ? linitial((List *) body) : list_make1(body);
	}

	/* A later statement may need what an earlier one makes. */
	statements = pg_parse_query(source);
	if (list_length(statements) != 1 || !IsA(linitial_node(RawStmt, statements)->stmt, SelectStmt))
		return NIL;
	return list_make1(
		parse_analyze_withcb(linitial(statements), source, (ParserSetupHook) sql_fn_parser_setup,
							 prepare_sql_fn_parse_info(function, NULL, InvalidOid), NULL));
}

List *
function_defaults(HeapTuple function)
{
	const char *stored = text_of(function, Anum_pg_proc_proargdefaults);

	return stored != NULL ? stringToNode(stored) : NIL;
}

List *
function_parts(Form_pg_proc function)
{
	HeapTuple row = function->oid >= FirstNormalObjectId
						? SearchSysCache1(AGGFNOID, ObjectIdGetDatum(function->oid))
						: NULL;
	Form_pg_aggregate aggregate;
	List *parts = NIL;

	if (!HeapTupleIsValid(row))
		return NIL;
	aggregate = (Form_pg_aggregate) GETSTRUCT(row);
	{
		const Oid all[] = {aggregate->aggtransfn,	  aggregate->aggfinalfn,
						   aggregate->aggcombinefn,	  aggregate->aggmtransfn,
						   aggregate->aggminvtransfn, aggregate->aggmfinalfn};

		for (size_t i = 0; i < lengthof(all); i++)
			if (OidIsValid(all[i]))
				parts = lappend_oid(parts, all[i]);
	}
	ReleaseSysCache(row);
	return parts;
}
