/* Builds an incremental model one period of event time after another. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "base/transcript.h"
#include "catalog/recall.h"
#include "materialize/backfill.h"
#include "materialize/incremental.h"
#include "project/tools.h"

/* In the message of a partial success, this comes before the id of the first batch that failed. */
#define FAILED_BATCH "\nbatch "

typedef struct BatchSize
{
	const char *name;
	Interval length;
	const char *id_format;
	const char *file_format;
} BatchSize;

static const BatchSize batch_sizes[] = {
	{"hour", {.time = USECS_PER_HOUR}, "YYYYMMDD\"T\"HH24", "YYYY-MM-DD\"T\"HH24"},
	{"day", {.day = 1}, "YYYYMMDD", "YYYY-MM-DD"},
	{"month", {.month = 1}, "YYYYMM", "YYYY-MM"},
	{"year", {.month = MONTHS_PER_YEAR}, "YYYY", "YYYY"},
};

/* Periods are in UTC, where a Timestamp and a TimestampTz are the same number. */
typedef struct Microbatch
{
	Job *job;
	const BatchSize *size;
	Timestamp start; /* of the current period */
	Timestamp last_start;
	RelationName table;
	const Backfill *backfill; /* or NULL */
	const TimeWindow *sample; /* or NULL */

	char spare[NAMEDATALEN]; /* the name of the latest batch that was kept, or empty */

	int64 rows;
	int succeeded;
	int failed;
	Value *batch_results; /* as in dbt's run_results.json */
	const char *first_error;
	const char *first_error_redacted; /* NULL unless first_error may show row values */
} Microbatch;

static const char *
required_config(const char *name, const char *value)
{
	if (value == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("a microbatch model needs the config \"%s\"", name));
	return value;
}

static const BatchSize *
configured_size(const Job *job)
{
	const char *name = required_config("batch_size", job->node->config.batch_size);

	for (int i = 0; i < lengthof(batch_sizes); i++)
	{
		if (strcmp(name, batch_sizes[i].name) == 0)
			return &batch_sizes[i];
	}
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("batch_size \"%s\" is unknown", name),
			errhint("Use \"hour\", \"day\", \"month\" or \"year\"."));
}

/* As in dbt, a time zone offset in "begin" is ignored. */
static Timestamp
configured_begin(const Job *job)
{
	const char *text = required_config("begin", job->node->config.begin);

	if (strspn(text, "0123456789") < 4)
		ereport(ERROR, errcode(ERRCODE_INVALID_DATETIME_FORMAT),
				errmsg("begin must be a date such as 2024-12-31, not \"%s\"", text));
	return DatumGetTimestamp(DirectFunctionCall3(timestamp_in, CStringGetDatum(text),
												 ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1)));
}

static int64
configured_lookback(const Job *job)
{
	const Value *lookback = job->node->config.lookback;

	if (value_is_missing(lookback))
		return 1;
	if (!value_is(lookback, VALUE_INT) || lookback->integer < 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("lookback must be a whole number of batches, not %s", value_repr(lookback)));
	return lookback->integer;
}

static Timestamp
period_start(const BatchSize *size, Timestamp instant)
{
	return DatumGetTimestamp(DirectFunctionCall2(timestamp_trunc, CStringGetTextDatum(size->name),
												 TimestampGetDatum(instant)));
}

static Timestamp
add_periods(const BatchSize *size, Timestamp start, int64 count)
{
	Datum span = DirectFunctionCall2(interval_mul, IntervalPGetDatum(&size->length),
									 Float8GetDatum((double) count));

	return DatumGetTimestamp(
		DirectFunctionCall2(timestamp_pl_interval, TimestampGetDatum(start), span));
}

static char *
format_start(const Microbatch *run, const char *format)
{
	return TextDatumGetCString(DirectFunctionCall2(timestamp_to_char, TimestampGetDatum(run->start),
												   CStringGetTextDatum(format)));
}

static char *
batch_id(const Microbatch *run)
{
	return format_start(run, run->size->id_format);
}

/* As in dbt, such as "shop/models/events/events_2024-12-31.sql". */
static char *
batch_path(const Microbatch *run)
{
	const char *path = strchr(node_compiled_path(run->job->node), '/') + 1;
	const char *name = strrchr(path, '/') + 1;
	const char *extension = strrchr(name, '.');

	return psprintf("%.*s/%.*s_%s%s", (int) (extension - path), path, (int) (extension - name),
					name, format_start(run, run->size->file_format), extension);
}

/* Makes the current period that of the compiler's "model", and the window of its ref and source. */
static void
present_period(const Microbatch *run, Compiler *compiler)
{
	Value *model = context_get(compiler->context, "model");
	Value *batch = value_dict();
	TimeWindow *window = palloc(sizeof(TimeWindow));

	*window = (TimeWindow){run->start, add_periods(run->size, run->start, 1)};
	dict_set_str(batch, "id", batch_id(run));
	dict_set(batch, "event_time_start", value_utc_datetime(window->start));
	dict_set(batch, "event_time_end", value_utc_datetime(window->end));
	if (run->sample != NULL)
		*window = (TimeWindow){Max(window->start, run->sample->start),
							   Min(window->end, run->sample->end)};
	compiler->limits.window = window;
	if (!value_is(dict_get(model, "config"), VALUE_DICT))
		return;
	dict_set(model, "batch", batch);

	/* These came before "batch", and strategies still read them. */
	dict_set(dict_get(model, "config"), "__dbt_internal_microbatch_event_time_start",
			 dict_get(batch, "event_time_start"));
	dict_set(dict_get(model, "config"), "__dbt_internal_microbatch_event_time_end",
			 dict_get(batch, "event_time_end"));
}

static char *
compile_period(const Microbatch *run, Compiler *compiler)
{
	present_period(run, compiler);
	return compile_node(compiler);
}

const char *
microbatch_compile_latest(Job *job)
{
	Microbatch run = {.job = job, .size = configured_size(job)};

	run.start = period_start(run.size, job->build->project->invocation->started_at);
	return compile_period(&run, job->compiler);
}

static const Batch *
spare_batch(const Microbatch *run)
{
	Batch *batch = palloc0(sizeof(Batch));

	batch->name.identifier = run->spare;
	return run->spare[0] != '\0' ? batch : NULL;
}

static void
write_period(Microbatch *run, Job *job, const char *query, bool is_first_load)
{
	const Batch *batch;

	if (run->backfill != NULL)
		query = backfill_sparing_newer(job, query, job->node->config.event_time);
	batch = incremental_stage(job, query, spare_batch(run));
	run->rows += incremental_apply(job, batch, &run->table, is_first_load);
	strlcpy(run->spare, batch->name.identifier, sizeof(run->spare));
}

static void
note_period(const Microbatch *run, const char *outcome)
{
	Value *periods = dict_get(run->batch_results, outcome);

	value_append(periods, value_pair(value_utc_datetime(run->start),
									 value_utc_datetime(add_periods(run->size, run->start, 1))));
}

/* A failure of the first period fails the node, since there may be no table to go on with. */
static void
run_first_period(Microbatch *run, bool starts_over)
{
	Job *job = run->job;
	const char *query = compile_period(run, job->compiler);

	result_set_compiled(job->result, query);
	transcript_begin_part(batch_path(run), query);
	if (job->existing == RELATION_TABLE && !job->full_refresh)
		write_period(run, job, query, starts_over);
	else
	{
		incremental_create(job, query);
		job->engine->session->mode.candidate = job->candidate;
		run->table = job->candidate->name;
		run->rows = job->candidate->rows;
	}
	transcript_end_part(batch_path(run));
	run->succeeded++;
	note_period(run, "successful");
}

static void
run_later_period(void *arg)
{
	Microbatch *run = arg;
	Job job = *run->job;
	const char *query;

	job.compiler = incremental_compiler(&job);
	query = compile_period(run, job.compiler);
	transcript_begin_part(batch_path(run), query);
	write_period(run, &job, query, false);
}

/* A full refresh fails outright: a table with missing periods must not replace a whole one. */
static void
record_failure(Microbatch *run, ErrorData *error)
{
	if (run->job->full_refresh && run->job->existing == RELATION_TABLE)
		ReThrowError(error);
	ereport(WARNING, errcode(error->sqlerrcode),
			errmsg("batch %s failed: %s", batch_id(run), error->message));
	if (run->failed++ > 0)
		return;
	run->first_error = psprintf(FAILED_BATCH "%s: %s", batch_id(run), error_text(error));
	if (error_may_show_rows(error))
		run->first_error_redacted =
			psprintf(FAILED_BATCH "%s: %s", batch_id(run), error_text_redacted(error));
}

static void
run_later_periods(Microbatch *run)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "microbatch", ALLOCSET_DEFAULT_SIZES);

	while (run->start < run->last_start)
	{
		MemoryContext outer = MemoryContextSwitchTo(scratch);
		ErrorData *error;

		CHECK_FOR_INTERRUPTS();
		run->start = add_periods(run->size, run->start, 1);
		error = engine_try(run->job->engine, run_later_period, run);
		transcript_end_part(batch_path(run));
		MemoryContextSwitchTo(outer);
		if (error != NULL)
			record_failure(run, error);
		else
			run->succeeded++;
		note_period(run, error != NULL ? "failed" : "successful");
		MemoryContextReset(scratch);
	}
	MemoryContextDelete(scratch);
}

static void
report(const Microbatch *run)
{
	NodeResult *result = run->job->result;
	const char *counts;

	result->rows_affected = run->rows;
	result->message = "SUCCESS";
	result->details = value_dict();
	dict_set(result->details, "batch_results", run->batch_results);
	if (run->failed == 0)
		return;
	result->status = NODE_PARTIAL_SUCCESS;
	counts = psprintf("PARTIAL SUCCESS (%d/%d)", run->succeeded, run->succeeded + run->failed);
	result->message = psprintf("%s%s", counts, run->first_error);
	if (run->first_error_redacted != NULL)
		result->redacted_message = psprintf("%s%s", counts, run->first_error_redacted);
}

/* The start of the first period that failed, by a result's message; or else the fallback. */
static Timestamp
first_failed_period(const char *message, Timestamp fallback)
{
	const char *id = message != NULL ? strstr(message, FAILED_BATCH) : NULL;
	struct pg_tm start = {.tm_mon = 1, .tm_mday = 1};
	Timestamp result;

	if (id == NULL ||
		sscanf(id, FAILED_BATCH "%4d%2d%2dT%2d", &start.tm_year, &start.tm_mon, &start.tm_mday,
			   &start.tm_hour) < 1 ||
		tm2timestamp(&start, 0, NULL, &result) != 0)
		return fallback;
	return result;
}

/*
 * A retry starts no later than the periods that the run before it left undone,
 * which may be long before the usual ones. That run may have been a retry too.
 */
static Timestamp
start_of_retry(const Job *job, const BatchSize *size, Timestamp start)
{
	const RunOptions *options = job->build->project->invocation->options;

	while (options->retried_run != NULL)
	{
		const Value *run =
			recall_run(&job->build->target, RUN_ANY, value_int(*options->retried_run));
		const Value *result = dict_get(recall_results(run), job->node->unique_id);
		Timestamp latest;

		CHECK_FOR_INTERRUPTS();
		if (run == NULL)
			break;
		latest = period_start(size, value_timestamp(dict_get(run, "started_at")));
		start = Min(start, add_periods(size, latest, -configured_lookback(job)));
		if (result != NULL && strcmp(dict_get_str(result, "status"), "partial success") == 0)
			return Min(start, period_start(size, first_failed_period(
													 dict_get_str(result, "message"), start)));
		options = run_options_read(dict_get(run, "arguments"));
	}
	return start;
}

/* The periods that the job is to write, with the first as the current one. */
static Microbatch
plan_periods(Job *job, bool starts_over)
{
	Microbatch run = {.job = job, .size = configured_size(job), .table = job->target};
	Timestamp begin = period_start(run.size, configured_begin(job));
	const TimeWindow *range = window_of_event_time(job->build->project->invocation->options);

	required_config("event_time", job->node->config.event_time);
	run.last_start = period_start(run.size, job->build->project->invocation->started_at);
	run.start =
		starts_over ? begin : add_periods(run.size, run.last_start, -configured_lookback(job));
	if (!starts_over)
		run.start = start_of_retry(job, run.size, run.start);
	if (!starts_over && (run.backfill = backfill_of(job)) != NULL)
	{
		run.start = Max(begin, period_start(run.size, run.backfill->first_day * USECS_PER_DAY));
		run.last_start =
			Min(run.last_start,
				period_start(run.size, (run.backfill->last_day + 1) * USECS_PER_DAY - 1));
	}
	if ((run.sample = resolver_row_limits(job->build->project, job->node).window) != NULL)
		range = run.sample;
	if (range != NULL)
	{
		run.start = period_start(run.size, range->start);
		run.last_start = period_start(run.size, range->end - 1);
	}
	return run;
}

void
microbatch_present_first(Job *job)
{
	Microbatch run = plan_periods(job, job->starts_over);

	present_period(&run, job->compiler);
}

void
materialize_microbatch(Job *job)
{
	Engine *engine = job->engine;
	bool starts_over = incremental_starts_over(job);
	Microbatch run = plan_periods(job, starts_over);

	run.batch_results = value_dict();
	dict_set(run.batch_results, "successful", value_list());
	dict_set(run.batch_results, "failed", value_list());
	run_first_period(&run, starts_over);
	run_later_periods(&run);

	/* As in dbt, the post-hooks belong to the last batch. */
	present_period(&run, job->compiler);

	engine->session->mode.candidate = NULL;
	if (spare_batch(&run) != NULL)
		engine->methods->batch->discard(engine, spare_batch(&run));
	if (job->candidate != NULL)
		job->candidate->rows = run.rows;
	report(&run);
}
