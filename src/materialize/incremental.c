/* Builds an incremental model: the whole table at first, and a batch in each run after that. */
#include "postgres.h"

#include "materialize/backfill.h"
#include "materialize/incremental.h"
#include "materialize/late_rows.h"
#include "materialize/maintain.h"
#include "materialize/overrides.h"
#include "materialize/schema_change.h"
#include "materialize/strays.h"
#include "materialize/unique_key.h"
#include "materialize/watermarks.h"

/* The state of finding the watermark columns that the next run will use. */
typedef struct NextRun
{
	const Job *job;
	List *watermark_columns;
	const char *query; /* NULL if it has an error */
} NextRun;

bool
incremental_is_microbatch(const ProjectNode *node)
{
	return node->config.is_microbatch;
}

bool
incremental_starts_over(Job *job)
{
	if (job->existing != RELATION_TABLE || job->replaces_partial)
		return true;
	if (job->node->type == RESOURCE_SNAPSHOT)
		return false;
	return job->full_refresh || !engine_has_rows(job->engine, &job->target);
}

static Value *
give_constant(void *value, const CallArgs *args)
{
	return value;
}

static void
fix_macro_result(Compiler *compiler, const char *name, bool result)
{
	context_override(compiler->context, NULL, name,
					 value_function(name, give_constant, value_bool(result)));
}

Compiler *
incremental_form(const Project *project, const ProjectNode *model, bool is_incremental)
{
	Compiler *compiler = compiler_create(project, model);

	fix_macro_result(compiler, "is_incremental", is_incremental);
	fix_macro_result(compiler, "should_full_refresh", false);
	return compiler;
}

Compiler *
incremental_compiler(const Job *job)
{
	return incremental_form(job->build->project, job->node, true);
}

List *
incremental_table_key(const Job *job)
{
	return strategy_key(job, strategy_choose(job),
						job->engine->methods->describe(job->engine, &job->target));
}

bool
incremental_may_append(const Job *job)
{
	return strategy_choose(job).mode == WRITE_APPEND || job->node->config.predicates != NULL;
}

/*
 * Which lookups the table needs. The key is unique only for a built-in merge without predicates,
 * since any other write may insert a key that the table has.
 */
static AccessPaths
key_paths(const Job *job, Strategy strategy, const List *columns)
{
	return (AccessPaths){
		.key = strategy_key(job, strategy, columns),
		.key_is_unique = strategy.mode == WRITE_MERGE && strategy.macro == NULL &&
						 job->node->config.predicates == NULL,
	};
}

static void
warn_of_repeat(const char *repeat)
{
	ereport(WARNING, errcode(ERRCODE_UNIQUE_VIOLATION),
			errmsg("the first load repeats values of the unique_key"), errdetail("%s", repeat),
			errhint("All rows are kept, but a later batch that repeats a key will fail."));
}

void
incremental_create(Job *job, const char *query)
{
	Engine *engine = job->engine;
	Strategy strategy = strategy_choose(job);
	const char *delete_when = strategy_delete_when(&job->node->config);
	const RelationName *table;
	AccessPaths paths;
	const char *repeat;

	if (delete_when != NULL)
		query = psprintf("select * from (%s\n) as dbt_internal_source where not %s", query,
						 delete_when);
	job_build_table(job, query);
	table = &job->candidate->name;
	paths = key_paths(job, strategy, engine->methods->describe(engine, table));
	if (paths.key == NIL || !unique_key_is_plain(paths.key))
		return;

	/* An existing table needs no index here: publishing rebuilds those that it has. */
	if (job->existing != RELATION_TABLE &&
		engine->methods->batch->add_indexes(engine, table, &paths))
		return;
	if (strategy.mode == WRITE_MERGE &&
		(repeat = unique_key_find_repeat(engine, engine_quote_relation(engine, table),
										 paths.key)) != NULL)
		warn_of_repeat(repeat);
}

Batch *
incremental_stage(Job *job, const char *query, const Batch *spare)
{
	return job_stage(job, job_table_spec(job, query), spare);
}

/* The window reads the strays again in every run, so those that the table has leave the batch. */
static void
drop_stored_strays(Job *job, const Batch *batch, const List *columns, const AccessPaths *paths)
{
	WriteSpec spec = {.table = job->target, .columns = column_names(columns), .key = paths->key};
	ListCell *cell;

	if (batch->strays == NULL || paths->key_is_unique)
		return;
	foreach (cell, batch->strays->columns)
	{
		if (column_named(batch->columns, lfirst(cell)) == NULL)
			return;
	}
	job->engine->methods->batch->drop_stored_strays(job->engine, batch, &spec, batch->strays);
}

static int64
apply_batch(Job *job, Strategy strategy, const Batch *batch, const RelationName *table,
			bool is_first_load)
{
	Engine *engine = job->engine;
	AccessPaths paths = key_paths(job, strategy, batch->columns);
	SchemaPolicy policy =
		schema_policy(job->node->config.on_schema_change, job_contract_columns(job));
	List *columns = schema_change_apply(job, table, batch, policy);
	const char *repeat = NULL;
	int64 rows;

	if (is_first_load && strategy.mode == WRITE_MERGE)
		repeat = strategy_find_repeat(engine, batch, table, paths.key);
	else if (strategy.mode == WRITE_MERGE && strategy.macro == NULL)
		strategy_refuse_repeat(engine, batch, table, paths.key);
	if (repeat != NULL)
	{
		warn_of_repeat(repeat);
		paths.key_is_unique = false;
	}
	if (is_first_load)
		strategy = (Strategy){.mode = WRITE_APPEND};

	drop_stored_strays(job, batch, columns, &paths);
	engine->methods->batch->retire_indexes(engine, table, &paths, batch);
	rows = strategy_write(job, strategy, batch, table, columns);
	engine->methods->batch->add_indexes(engine, table, &paths);
	return rows;
}

int64
incremental_apply(Job *job, const Batch *batch, const RelationName *table, bool is_first_load)
{
	return apply_batch(job, strategy_choose(job), batch, table, is_first_load);
}

static void
index_watermarks(Job *job, List *columns)
{
	job->engine->methods->batch->add_indexes(job->engine, &job->target,
											 &(AccessPaths){.watermark_columns = columns});
}

static void
compile_next_run(void *arg)
{
	NextRun *next_run = arg;
	const Job *job = next_run->job;
	const char *query = compile_node(incremental_compiler(job));

	next_run->watermark_columns =
		job->engine->methods->batch->find_watermarks(job->engine, query, &job->target)->columns;
	next_run->query = query;
}

/*
 * Only the incremental form of the query says which column to index, and which tables to watch
 * for late rows. It is compiled now, silently and with its effects undone, so that the first
 * increment is like the rest. If it has an error, that run will say so.
 */
static void
prepare_next_run(Job *job, bool lacks_indexes)
{
	NextRun next_run = {.job = job};

	if (job->engine->traits->is_transactional)
		engine_rehearse(job->engine, compile_next_run, &next_run);
	if (lacks_indexes)
		index_watermarks(job, next_run.watermark_columns);
	if (next_run.query != NULL)
		late_rows_begin(job, next_run.query);
}

static Batch *
stage_window(Job *job, TableSpec *source, const Strays *strays)
{
	const BatchMethods *methods = job->engine->methods->batch;
	List *columns;
	Batch *batch;

	if (strays != NULL)
		source->query = methods->hide_strays(job->engine, source->query, &job->target, strays);
	columns = methods->find_watermarks(job->engine, source->query, &job->target)->columns;
	if (methods->evaluate_bounds != NULL)
		source->query = methods->evaluate_bounds(job->engine, source->query, &job->target);
	batch = job_stage(job, source, NULL);
	batch->watermark_columns = columns;
	return batch;
}

/* Stages a first load, for a table that has only strays. Returns NULL if that has no rows. */
static Batch *
stage_first_form(Job *job)
{
	const char *query = compile_node(incremental_form(job->build->project, job->node, false));
	Batch *batch = incremental_stage(job, query, NULL);

	if (batch->rows != 0)
		return batch;
	job->engine->methods->batch->discard(job->engine, batch);
	return NULL;
}

int64
incremental_load(Job *job, Strategy strategy, const char *query)
{
	TableSpec *source = job_table_spec(job, query);
	const Strays *strays;
	Batch *batch = NULL;
	int64 rows;

	strays = strays_find(job, watermark_columns(job, query));
	if (strays != NULL && query == job->sql)
		strays_report(job, strays);
	if (strays != NULL && strays->are_all_rows)
		batch = stage_first_form(job);
	if (batch == NULL)
		batch = stage_window(job, source, strays);
	batch->strays = strays;
	rows = apply_batch(job, strategy, batch, &job->target, false);
	job->engine->methods->batch->discard(job->engine, batch);
	index_watermarks(job, batch->watermark_columns);
	return rows;
}

/*
 * Loads an empty table in place, since it may have been made by hand. If the model's first form
 * only declares the columns, the rows come from its incremental form.
 */
static int64
load_empty_table(Job *job)
{
	int64 rows = 0;

	/* A pre-hook may have filled the table since the model was compiled. */
	if (incremental_starts_over(job))
	{
		Batch *batch = incremental_stage(job, job->sql, NULL);

		rows = batch->rows != 0 ? incremental_apply(job, batch, &job->target, true) : 0;
		job->engine->methods->batch->discard(job->engine, batch);
	}
	if (rows > 0)
	{
		prepare_next_run(job, true);
		return rows;
	}
	job->result->compiled_sql = compile_node(incremental_compiler(job));
	return incremental_load(job, strategy_choose(job), job->result->compiled_sql);
}

void
materialize_incremental(Job *job)
{
	const char *command;
	int64 rows;

	if (backfill_of(job) != NULL && !job->engine->traits->is_transactional)
		job_refuse(job, "backfills");
	if (incremental_is_microbatch(job->node))
	{
		if (!job->engine->traits->is_transactional)
			job_refuse(job, "microbatch models");
		materialize_microbatch(job);
		return;
	}
	command = strategy_choose(job).mode == WRITE_MERGE ? "MERGE" : "INSERT 0";
	if (job->existing != RELATION_TABLE || job->full_refresh)
	{
		incremental_create(job, job->sql);
		if (job->existing == RELATION_ABSENT || job->existing == RELATION_TABLE)
			prepare_next_run(job, job->existing == RELATION_ABSENT);
		command = "SELECT";
		rows = job->candidate->rows;
	}
	else if (maintain_batch(job) != NULL)
	{
		rows = incremental_apply(job, maintain_batch(job), &job->target, false);
		job->engine->methods->batch->discard(job->engine, maintain_batch(job));
	}
	else if (job->starts_over)
		rows = load_empty_table(job);
	else if (backfill_of(job) != NULL)
		rows = backfill_load(job, backfill_of(job));
	else
		rows = incremental_load(job, strategy_choose(job), job->sql);
	job->result->rows_affected = rows;
	job->result->message = psprintf("%s " INT64_FORMAT, command, rows);
}
