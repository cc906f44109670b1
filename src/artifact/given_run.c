/*
 * A command that keeps no history, as its caller describes it.
 *
 * The client compiles in a transaction that it rolls back, and a failed macro undoes its own. Yet
 * dbt writes run_results.json for those commands, and their compiled code into the manifest.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/fmgrprotos.h"
#include "utils/timestamp.h"

#include "artifact/internal.h"
#include "base/words.h"
#include "materialize/result.h"
#include "run/commands.h"

static const char *
required_text(const Value *dict, const char *key)
{
	if (dict_get_str(dict, key) == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("argument \"run\" lacks the key \"%s\"", key));
	return dict_get_str(dict, key);
}

Value *
artifact_read_time(const char *text)
{
	Datum instant = DirectFunctionCall3(timestamptz_in, CStringGetDatum(text),
										ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1));

	return value_utc_datetime(DatumGetTimestampTz(instant));
}

/* A copy of a run or a result, with its times read and the seconds between them. */
static Value *
with_times(const Value *given)
{
	Value *copy = dict_overlay(given, NULL);
	Value *started_at = artifact_read_time(required_text(given, "started_at"));
	Value *ended_at = artifact_read_time(required_text(given, "ended_at"));

	dict_set(copy, "started_at", started_at);
	dict_set(copy, "ended_at", ended_at);
	dict_set(copy, "seconds",
			 value_float((double) (value_timestamp(ended_at) - value_timestamp(started_at)) /
						 USECS_PER_SEC));
	return copy;
}

static Value *
read_result(const Project *project, const Value *given, bool only_compiles)
{
	Value *row = with_times(given);
	Value *details = value_dict();
	const char *macro = dict_get_str(given, "macro");
	bool has_failed = dict_get_str(given, "message") != NULL;

	CHECK_FOR_INTERRUPTS();
	dict_set_str(row, "unique_id",
				 macro != NULL ? macro_unique_id(operation_macro(project, macro))
							   : required_text(given, "unique_id"));
	dict_set_str(row, "resource_type", "");
	dict_set_str(row, "status", node_status_name(has_failed ? NODE_ERROR : NODE_SUCCESS));
	dict_set_str(row, "message", dict_get_str(given, "message"));
	dict_set_str(row, "compiled_sql", dict_get_str(given, "compiled_sql"));
	dict_set(row, "failures", macro != NULL ? value_int(has_failed) : value_none());
	dict_set(details, COMPILE_SECONDS_KEY, only_compiles ? dict_get(row, "seconds") : value_int(0));
	dict_set(row, "details", details);
	return row;
}

Value *
given_run_read(const Project *project, const Value *argument)
{
	Value *run = with_times(argument);
	bool only_compiles = words_contain("compile, generate", required_text(argument, "command"));
	Value *results = value_list();
	ListCell *cell;

	(void) required_text(argument, "invocation_id");
	foreach (cell, sequence_items(dict_get(argument, "results")))
		value_append(results, read_result(project, lfirst(cell), only_compiles));
	dict_set(run, "results", results);
	return run;
}
