/* Source freshness: the age of the newest row against warn_after and error_after. */
#include "postgres.h"

#include "utils/timestamp.h"

#include "base/temporal.h"
#include "context/warnings.h"
#include "jinja/python.h"
#include "materialize/check.h"

/* The freshness thresholds, the strictest first. */
static const struct
{
	const char *name;
	NodeStatus status;
} thresholds[] = {{"error_after", NODE_ERROR}, {"warn_after", NODE_WARN}};

static const struct
{
	const char *name;
	int seconds;
} periods[] = {{"minute", SECS_PER_MINUTE}, {"hour", SECS_PER_HOUR}, {"day", SECS_PER_DAY}};

/* Returns the named threshold, or NULL unless it has both a count and a period. */
static const Value *
find_threshold(const ProjectNode *source, const char *name)
{
	const Value *threshold = dict_get(dict_get(source->fields, "freshness"), name);

	if (value_is_missing(dict_get(threshold, "count")) ||
		value_is_missing(dict_get(threshold, "period")))
		return NULL;
	return threshold;
}

bool
materialize_has_freshness(const ProjectNode *source)
{
	for (size_t i = 0; i < lengthof(thresholds); i++)
	{
		if (find_threshold(source, thresholds[i].name) != NULL)
			return true;
	}
	return false;
}

static double
threshold_seconds(const Value *threshold)
{
	const Value *count = python_float(dict_get(threshold, "count"));
	const char *period = dict_get_str(threshold, "period");

	for (size_t i = 0; count != NULL && i < lengthof(periods); i++)
	{
		if (strcmp(period, periods[i].name) == 0)
			return count->real * periods[i].seconds;
	}
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("invalid freshness threshold %s", value_repr(threshold)),
			errhint("The count is a number, and the period is minute, hour or day."));
}

/* Calls dbt's freshness macro, and returns the result of its query. */
static Value *
collect(Compiler *compiler)
{
	const ProjectNode *source = compiler->node;
	const char *query = dict_get_str(source->fields, "loaded_at_query");
	const char *field = dict_get_str(source->fields, "loaded_at_field");
	const char *filter = dict_get_str(dict_get(source->fields, "freshness"), "filter");
	Value *relation = resolver_relation(compiler->project, source);

	context_set(compiler->context, "this", relation);
	if (query != NULL)
		return check_call_macro(
			compiler, "collect_freshness_custom_sql",
			call_args(2, relation, value_string(compile_text(compiler, query, source->file))));
	if (field != NULL)
		return check_call_macro(
			compiler, "collect_freshness",
			call_args(3, relation, value_string(field), value_string_or_none(filter)));
	ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
			errmsg("cannot check freshness without loaded_at_field or loaded_at_query"));
}

/* Older overrides of collect_freshness return just the table. */
static Value *
only_row(const Project *project, Value *collected)
{
	Value *table = jinja_attribute(collected, "table");
	const Value *rows = value_elements(value_is_missing(table) ? collected : table);
	Value *row = rows->list.count == 1 ? value_elements(rows->list.items[0]) : NULL;

	if (value_is_missing(table))
		warn_of_deprecation(project->invocation, "CollectFreshnessReturnSignature",
							"a collect_freshness that returns only a table",
							"Return the result of load_result().");
	if (row == NULL || row->list.count != 2)
		ereport(ERROR, errcode(ERRCODE_CARDINALITY_VIOLATION),
				errmsg("a freshness query must give one row of two columns"));
	return row;
}

static TimestampTz
instant_of(const Value *value)
{
	if (!value_is(value, VALUE_DATETIME) && !value_is(value, VALUE_DATE))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("freshness needs a timestamp, but got %s", value_repr(value)));
	return value_timestamp(value);
}

/* As in dbt, a source with no rows was last loaded in the year 1. */
static TimestampTz
loaded_at(const Value *newest)
{
	const TemporalFields long_ago = {.year = 1, .month = 1, .day = 1};

	return instant_of(value_is_missing(newest) ? temporal_from_fields(VALUE_DATE, &long_ago, NULL)
											   : newest);
}

static const char *
describe_load(const Value *newest)
{
	return value_is_missing(newest) ? "never loaded"
									: psprintf("last loaded %s", value_str(newest));
}

static const char *
describe_threshold(const Value *threshold)
{
	const char *count = dict_get_str(threshold, "count");

	return psprintf("%s %s%s", count, dict_get_str(threshold, "period"),
					strcmp(count, "1") == 0 ? "" : "s");
}

static void
check_freshness(const Project *project, NodeResult *result, void *arg)
{
	const Value *row = only_row(project, collect(compiler_create(project, result->node)));
	const Value *newest = row->list.items[0];
	TimestampTz loaded = loaded_at(newest);
	TimestampTz now = instant_of(row->list.items[1]);
	double age = (double) (now - loaded) / USECS_PER_SEC;

	result->details = value_dict();
	dict_set(result->details, "max_loaded_at", value_utc_datetime(loaded));
	dict_set(result->details, "snapshotted_at", value_utc_datetime(now));
	dict_set(result->details, "age", value_float(age));

	result->status = NODE_PASS;
	for (size_t i = 0; i < lengthof(thresholds) && result->status == NODE_PASS; i++)
	{
		const Value *threshold = find_threshold(result->node, thresholds[i].name);

		if (threshold == NULL || age <= threshold_seconds(threshold))
			continue;
		result->status = thresholds[i].status;
		result->message = psprintf("%s; %s is %s", describe_load(newest), thresholds[i].name,
								   describe_threshold(threshold));
	}
	*(bool *) arg = true;
}

NodeResult *
materialize_freshness(const Build *build, const ProjectNode *source)
{
	bool was_measured = false;
	NodeResult *result = check_run(build->project, source, check_freshness, &was_measured);

	/* For a source, "error" means that it is stale. */
	if (!was_measured)
		result->status = NODE_RUNTIME_ERROR;
	return result;
}
