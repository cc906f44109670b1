/* Builds a snapshot: a table that keeps every version of a query's rows. */
#include "postgres.h"

#include "context/relation.h"
#include "materialize/incremental.h"
#include "materialize/overrides.h"
#include "materialize/schema_change.h"
#include "materialize/snapshot_sql.h"
#include "materialize/unique_key.h"

static const char *const meta_column_names[META_COLUMN_COUNT] = {
	[META_SCD_ID] = "dbt_scd_id",		  [META_UPDATED_AT] = "dbt_updated_at",
	[META_VALID_FROM] = "dbt_valid_from", [META_VALID_TO] = "dbt_valid_to",
	[META_IS_DELETED] = "dbt_is_deleted",
};

static const char *const hard_deletes_names[] = {
	[HARD_DELETES_IGNORE] = "ignore",
	[HARD_DELETES_INVALIDATE] = "invalidate",
	[HARD_DELETES_NEW_RECORD] = "new_record",
};

/* The state of the functions that the built-in snapshot macros call. */
typedef struct SnapshotMacros
{
	Job *job;
	MemoryContext memory;
	List *batches;	   /* to discard at the end */
	List *key_matches; /* SQL: whether a staged row has the key of a version */
} SnapshotMacros;

static const SchemaPolicy growing_columns = {.mode = SCHEMA_APPEND_NEW_COLUMNS};

static const char *
call_for_sql(Job *job, const char *name, const CallArgs *args)
{
	return value_str(job_call_macro(job, name, NULL, args));
}

static const char *
hash_sql(Job *job, const char *one, const char *other)
{
	Value *arguments = value_list();

	value_append(arguments, value_string(one));
	value_append(arguments, value_string(other));
	return call_for_sql(job, "snapshot_hash_arguments", call_args(1, arguments));
}

static const Macro *
find_strategy_macro(const Job *job)
{
	MacroSet *macros = job->build->project->macros;
	const char *strategy = job->node->config.strategy;
	const char *dot;
	const char *name;
	const Macro *macro;

	if (strategy == NULL || job->node->config.unique_key == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("a snapshot needs the configs \"strategy\" and \"unique_key\""));
	dot = strchr(strategy, '.');
	name = psprintf("snapshot_%s_strategy", dot != NULL ? dot + 1 : strategy);
	macro = dot != NULL ? macro_find_in(macros, pnstrdup(strategy, dot - strategy), name)
						: macro_find(macros, job->node->package, name);
	if (macro == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("snapshot strategy \"%s\" is not available", strategy),
				errhint("Use \"timestamp\" or \"check\", or define the macro %s.", name));
	return macro;
}

bool
snapshot_strategy_is_builtin(const Job *job)
{
	return find_strategy_macro(job)->is_builtin;
}

static const char *
meta_column_name(const Job *job, MetaColumn column)
{
	const char *name = dict_get_str(job->node->config.meta_column_names, meta_column_names[column]);

	return name != NULL ? name : meta_column_names[column];
}

/* Tells the built-in strategy macros what they need to know of the table's types. */
static void
describe_table_to_strategy(Job *job)
{
	Engine *engine = job->engine;
	List *columns =
		incremental_starts_over(job) ? NIL : engine->methods->describe(engine, &job->target);
	const ColumnInfo *time =
		column_spelled(engine, columns, meta_column_name(job, META_UPDATED_AT));
	Value *names = value_list();
	ListCell *cell;

	foreach (cell, columns)
	{
		const ColumnInfo *column = lfirst(cell);

		if (engine->methods->batch->describe_type(engine, column->type).lacks_equality)
			value_append(names, value_string(engine_quote_identifier(engine, column->name)));
	}
	context_set(job->compiler->context, "_columns_without_equality", names);
	context_set(job->compiler->context, "_versions_are_dated", value_bool(column_is_time(time)));
}

static Value *
check_strategy(const char *macro, Value *strategy)
{
	static const char *const required[] = {"unique_key", "updated_at", "row_changed", "scd_id"};

	for (int i = 0; i < lengthof(required); i++)
	{
		if (!value_is_true(dict_get(strategy, required[i])))
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("macro %s must return a dict that has \"%s\"", macro, required[i]));
	}
	return strategy;
}

static Value *
call_strategy(Job *job)
{
	const Macro *macro = find_strategy_macro(job);
	Value *node = node_to_value(job->build->project, job->node);

	dict_set_str(node, "compiled_code", job->sql);
	dict_set_str(node, "compiled_sql", job->sql);
	describe_table_to_strategy(job);
	return check_strategy(
		macro->name,
		context_call_macro(job->compiler->context, macro,
						   call_args(5, node, value_string(SNAPSHOT_STORED),
									 value_string(SNAPSHOT_SOURCE), dict_get(node, "config"),
									 value_bool(!incremental_starts_over(job)))));
}

static HardDeletes
hard_deletes_of(const Value *strategy, const NodeConfig *config)
{
	const char *name = dict_get_str(strategy, "hard_deletes");

	if (config->hard_deletes != NULL && config->invalidate_hard_deletes != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("cannot have both hard_deletes and invalidate_hard_deletes"));
	if (name == NULL)
		return dict_get_bool(strategy, "invalidate_hard_deletes", false) ? HARD_DELETES_INVALIDATE
																		 : HARD_DELETES_IGNORE;
	for (int mode = 0; mode < lengthof(hard_deletes_names); mode++)
	{
		if (strcmp(name, hard_deletes_names[mode]) == 0)
			return mode;
	}
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("hard_deletes \"%s\" is unknown", name),
			errhint("Use \"ignore\", \"invalidate\" or \"new_record\"."));
}

static SnapshotPlan
plan_snapshot(const Job *job, const Value *strategy)
{
	const NodeConfig *config = &job->node->config;
	SnapshotPlan plan = {
		.table = engine_quote_relation(job->engine, &job->target),
		.valid_to_current = config->valid_to_current,
		.hard_deletes = hard_deletes_of(strategy, config),
		.updated_at = dict_get_str(strategy, "updated_at"),
		.scd_id = dict_get_str(strategy, "scd_id"),
		.row_changed = dict_get_str(strategy, "row_changed"),
	};

	for (int i = 0; i < META_COLUMN_COUNT; i++)
		plan.meta[i] = meta_column_name(job, i);
	return plan;
}

static bool
has_row(Engine *engine, const char *rows, const char *condition)
{
	char *query = psprintf("select 1 from %s where %s limit 1", rows, condition);

	return engine->methods->execute(engine, query, 1)->rows->list.count > 0;
}

static void
check_source_rows(Engine *engine, const SnapshotPlan *plan, const char *rows)
{
	const char *repeat = unique_key_find_repeat(engine, rows, plan->key);

	if (repeat != NULL)
		ereport(ERROR, errcode(ERRCODE_CARDINALITY_VIOLATION),
				errmsg("the snapshot's query repeats values of the unique_key"),
				errdetail("%s", repeat), errhint("Make the query give one row for each key."));
	if (has_row(engine, rows, psprintf("(%s) is null", plan->updated_at)))
		ereport(
			WARNING, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
			errmsg("updated_at (%s) is null in some rows", plan->updated_at),
			errdetail("The timestamp strategy sees no change in such a row until it gets a time."));
}

/* Binds the arguments of a function that is given a strategy and a query. Returns the strategy. */
static Value *
bind_strategy(const CallArgs *args, const char **query)
{
	Value *strategy;
	Value *sql;

	call_bind(args, "snapshot_sql(strategy, sql)", &strategy, &sql);
	*query = value_str(sql);
	return check_strategy("snapshot_NAME_strategy", strategy);
}

static Value *
call_first_versions(void *job, const CallArgs *args)
{
	const char *query;
	SnapshotPlan plan = plan_snapshot(job, bind_strategy(args, &query));

	return value_string(snapshot_first_versions(&plan, query));
}

static int64
create_snapshot(Job *job, Value *strategy)
{
	Engine *engine = job->engine;
	SnapshotPlan plan = plan_snapshot(job, strategy);
	Value *natives = value_dict();

	dict_set(natives, "first_versions", value_function("first_versions", call_first_versions, job));
	job_build_table(
		job, job_overrides(job, OVERRIDE_CREATE_SNAPSHOT)
				 ? value_str(job_call_macro(job, override_entry(OVERRIDE_CREATE_SNAPSHOT), natives,
											call_args(2, strategy, value_string(job->sql))))
				 : snapshot_first_versions(&plan, job->sql));
	plan.key = unique_key_parse(engine, dict_get(strategy, "unique_key"),
								engine->methods->describe(engine, &job->candidate->name));
	check_source_rows(engine, &plan, engine_quote_relation(engine, &job->candidate->name));
	return job->candidate->rows;
}

/* Fails if the table lacks a meta column. Returns the one for dbt_valid_from. */
static const ColumnInfo *
check_meta_columns(const Engine *engine, const SnapshotPlan *plan, const List *columns)
{
	int count = plan->hard_deletes == HARD_DELETES_NEW_RECORD ? META_COLUMN_COUNT : META_IS_DELETED;

	for (int i = 0; i < count; i++)
	{
		if (column_spelled(engine, columns, plan->meta[i]) == NULL)
			ereport(
				ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("the snapshot's table has no column \"%s\"", plan->meta[i]),
				errhint(
					"If the snapshot's configs have changed, add or rename the column to match."));
	}
	return column_spelled(engine, columns, plan->meta[META_VALID_FROM]);
}

static void
plan_time(Job *job, SnapshotPlan *plan, const List *columns)
{
	const ColumnInfo *start = check_meta_columns(job->engine, plan, columns);
	const char *now = call_for_sql(job, "snapshot_get_time", call_args(0));

	plan->is_dated = column_is_time(start);
	plan->now = psprintf("cast(%s as %s)", now, engine_shield_type(job->engine, start->type));
	plan->deletion_id = hash_sql(job, plan->meta[META_SCD_ID], now);
	plan->distinct_id = hash_sql(job, plan->meta[META_SCD_ID], SNAPSHOT_VERSIONS);
}

static void
plan_source(Job *job, SnapshotPlan *plan, const Batch *source, const Value *key)
{
	Engine *engine = job->engine;
	StringInfoData columns;
	ListCell *cell;

	initStringInfo(&columns);
	foreach (cell, source->columns)
		appendStringInfo(&columns, "%s%s", columns.len > 0 ? ", " : "",
						 engine_quote_identifier(engine, ((ColumnInfo *) lfirst(cell))->name));
	plan->columns = columns.data;
	plan->source = engine->methods->batch->as_stored(engine, source, &job->target);
	plan->key = unique_key_parse(engine, key, source->columns);
	unique_key_check(plan->key, source->columns);
}

static const char *
plain_equality(const char *one, const char *other)
{
	return psprintf("%s = %s", one, other);
}

static const char *
unhashed_equality(const char *one, const char *other)
{
	return psprintf("%s is not distinct from %s", one, other);
}

/* Whether a row of the query meets the condition; or one of the table, if deletions count. */
static bool
is_ever_true(Engine *engine, const SnapshotPlan *plan, const char *condition)
{
	return has_row(engine, plan->source, condition) ||
		   (plan->hard_deletes != HARD_DELETES_IGNORE && has_row(engine, plan->table, condition));
}

static void
add_key_part(SnapshotPlan *plan, const char *sql, Equality equality)
{
	KeyPart *part = palloc0(sizeof(KeyPart));

	part->sql = sql;
	plan->equalities[list_length(plan->key)] = equality;
	plan->key = lappend(plan->key, part);
}

/* Chooses how keys are compared. A row whose key is wholly null is matched by all its values. */
static void
plan_matching(Engine *engine, SnapshotPlan *plan, const List *columns)
{
	const BatchMethods *methods = engine->methods->batch;
	const char *is_keyless = key_is_wholly_null(plan->key);
	bool all_have_nulls = true;
	ListCell *cell;

	plan->equalities = palloc(sizeof(Equality) * (list_length(plan->key) + list_length(columns)));
	foreach (cell, plan->key)
	{
		bool has_nulls = is_ever_true(engine, plan, key_is_wholly_null(list_make1(lfirst(cell))));

		plan->equalities[foreach_current_index(cell)] =
			has_nulls ? methods->null_safe_equality : plain_equality;
		all_have_nulls &= has_nulls;
	}
	if (!all_have_nulls)
		return;
	if (methods->row_text != NULL)
	{
		add_key_part(
			plan,
			psprintf("case when %s then %s else '' end", is_keyless, methods->row_text(columns)),
			plain_equality);
		return;
	}
	foreach (cell, columns)
		add_key_part(plan,
					 psprintf("case when %s then %s end", is_keyless,
							  engine_quote_identifier(engine, lfirst(cell))),
					 unhashed_equality);
}

static void
end_versions(Job *job, const SnapshotPlan *plan, const Batch *successors)
{
	Engine *engine = job->engine;
	const char *query =
		snapshot_ended_versions(plan, engine_quote_relation(engine, &successors->name));
	Batch *ended = engine->methods->batch->stage(engine, &(TableSpec){job->target, query}, NULL);
	List *columns = list_copy_tail(column_names(ended->columns), list_length(plan->key));
	KeyPart id = {engine_quote_identifier(engine, linitial(columns)), linitial(columns)};
	WriteSpec update = {
		.mode = WRITE_MERGE,
		.table = job->target,
		.columns = columns,
		.key = list_make1(&id),
		.update_columns = list_make1(lsecond(columns)),
		.predicates = snapshot_ending_predicates(plan),
		.only_updates = true,
	};

	engine->methods->batch->write(engine, ended, &update);
	engine->methods->batch->discard(engine, ended);
}

/* Ends the current versions of the query's keys, and returns the number of rows added. */
static int64
supersede(Job *job, const SnapshotPlan *plan, const char *query, bool should_add)
{
	Engine *engine = job->engine;
	Batch *batch = engine->methods->batch->stage(engine, &(TableSpec){job->target, query}, NULL);
	WriteSpec append = {.mode = WRITE_APPEND, .table = job->target};
	int64 rows = 0;

	batch->columns = list_copy_tail(batch->columns, list_length(plan->key));
	if (batch->rows > 0 && should_add)
		append.columns =
			column_names(schema_change_apply(job, &job->target, batch, growing_columns));
	if (batch->rows > 0)
		end_versions(job, plan, batch);
	if (append.columns != NIL)
		rows = engine->methods->batch->write(engine, batch, &append);
	engine->methods->batch->discard(engine, batch);
	return rows;
}

/* After a change of that config, the current versions would otherwise never end. */
static void
follow_valid_to_current(Engine *engine, const SnapshotPlan *plan, const List *columns)
{
	if (plan->is_dated &&
		column_is_time(column_spelled(engine, columns, plan->meta[META_VALID_TO])) &&
		has_row(engine, plan->table, snapshot_has_former_open_end(plan)))
		engine->methods->execute(engine, snapshot_renew_open_ends(plan), FETCH_NO_ROWS);
}

/* Plans an update from the staged rows of the query, and gives the table their columns. */
static SnapshotPlan
plan_update(Job *job, const Value *strategy, const Batch *source)
{
	SnapshotPlan plan = plan_snapshot(job, strategy);
	List *columns = job->engine->methods->describe(job->engine, &job->target);

	plan_time(job, &plan, columns);
	schema_change_apply(job, &job->target, source, growing_columns);
	plan_source(job, &plan, source, dict_get(strategy, "unique_key"));
	check_source_rows(job->engine, &plan, plan.source);
	plan_matching(job->engine, &plan, column_names(source->columns));
	follow_valid_to_current(job->engine, &plan, columns);
	return plan;
}

static int64
update_snapshot(Job *job, const Value *strategy)
{
	Batch *source = incremental_stage(job, job->sql, NULL);
	SnapshotPlan plan = plan_update(job, strategy, source);
	int64 rows = 0;

	if (plan.hard_deletes != HARD_DELETES_IGNORE)
		rows += supersede(job, &plan, snapshot_deletions(&plan),
						  plan.hard_deletes == HARD_DELETES_NEW_RECORD);
	rows += supersede(job, &plan, snapshot_new_versions(&plan), true);
	job->engine->methods->batch->discard(job->engine, source);
	return rows;
}

static Batch *
stage_for_macros(SnapshotMacros *macros, const char *query)
{
	Job *job = macros->job;
	Batch *batch =
		job->engine->methods->batch->stage(job->engine, &(TableSpec){job->target, query}, NULL);

	macros->batches = lappend(macros->batches, batch);
	return batch;
}

/* For snapshot_staging_table: a query for the changes that update_snapshot() would make. */
static Value *
call_changes(void *state, const CallArgs *args)
{
	SnapshotMacros *macros = state;
	Engine *engine = macros->job->engine;
	MemoryContext caller = MemoryContextSwitchTo(macros->memory);
	const char *query;
	const Value *strategy = bind_strategy(args, &query);
	SnapshotPlan plan = plan_update(macros->job, strategy, stage_for_macros(macros, query));
	const Batch *versions = stage_for_macros(macros, snapshot_new_versions(&plan));
	const Batch *deletions = plan.hard_deletes != HARD_DELETES_IGNORE
								 ? stage_for_macros(macros, snapshot_deletions(&plan))
								 : NULL;

	macros->key_matches = list_delete_first(snapshot_ending_predicates(&plan));
	MemoryContextSwitchTo(caller);
	return value_string(snapshot_changes(
		&plan, engine_quote_relation(engine, &versions->name),
		deletions != NULL ? engine_quote_relation(engine, &deletions->name) : NULL));
}

static Value *
call_key_matches(void *macros, const CallArgs *args)
{
	return value_string_list(((const SnapshotMacros *) macros)->key_matches);
}

/* What macros/dbt/snapshots.sql needs. */
static Value *
snapshot_natives(SnapshotMacros *macros)
{
	Value *natives = value_dict();

	dict_set(natives, "first_versions",
			 value_function("first_versions", call_first_versions, macros->job));
	dict_set(natives, "changes", value_function("changes", call_changes, macros));
	dict_set(natives, "key_matches", value_function("key_matches", call_key_matches, macros));
	return natives;
}

static void
discard_batches(const SnapshotMacros *macros)
{
	Engine *engine = macros->job->engine;
	ListCell *cell;

	foreach (cell, macros->batches)
		engine->methods->batch->discard(engine, lfirst(cell));
}

Value *
snapshot_call_custom(Job *job)
{
	TemplateContext *context = job->compiler->context;
	SnapshotMacros macros = {job, CurrentMemoryContext};
	Value *natives = snapshot_natives(&macros);
	Value *returned;

	dict_set(natives, "is_custom", value_bool(true));
	describe_table_to_strategy(job);
	context_set(context, "_native", natives);
	returned = context_call_macro(context, job->custom, call_args(0));
	context_set(context, "_native", value_none());
	discard_batches(&macros);
	return returned;
}

/* Gives the table the staged columns that it lacks, and returns the quoted names of all of them. */
static Value *
take_staged_columns(Job *job, Batch *staged)
{
	Value *names = value_list();
	ListCell *cell;

	foreach (cell, staged->columns)
	{
		const char *name = ((const ColumnInfo *) lfirst(cell))->name;

		if (pg_strcasecmp(name, "dbt_change_type") == 0 ||
			pg_strncasecmp(name, "dbt_unique_key", strlen("dbt_unique_key")) == 0)
			staged->columns = foreach_delete_current(staged->columns, cell);
		else
			value_append(names, value_string(engine_quote_identifier(job->engine, name)));
	}
	schema_change_apply(job, &job->target, staged, growing_columns);
	return names;
}

/* Updates the snapshot by the steps of dbt's own materialization, calling its macros. */
static int64
update_by_macros(Job *job, Value *strategy)
{
	SnapshotMacros macros = {job, CurrentMemoryContext};
	Value *target = job_relation(job, &job->target, RELATION_TABLE);
	Value *natives = snapshot_natives(&macros);
	Value *staging;
	Value *columns;
	int64 rows;

	job_run_header(job);
	staging = job_call_macro(job, override_entry(OVERRIDE_UPDATE_SNAPSHOT), natives,
							 call_args(3, strategy, value_string(job->sql), target));
	columns = take_staged_columns(
		job, stage_for_macros(&macros, psprintf("select * from %s", value_str(staging))));
	rows =
		job_run_macro_sql(job, value_str(job_call_macro(job, "snapshot_merge_sql", natives,
														call_args(3, target, staging, columns))));
	job_call_macro(job, "post_snapshot", NULL, call_args(1, staging));
	job_drop_temporary(job, staging);
	discard_batches(&macros);
	return rows;
}

void
materialize_snapshot(Job *job)
{
	bool is_first = incremental_starts_over(job);
	Value *strategy = call_strategy(job);
	int64 rows = is_first										? create_snapshot(job, strategy)
				 : job_overrides(job, OVERRIDE_UPDATE_SNAPSHOT) ? update_by_macros(job, strategy)
																: update_snapshot(job, strategy);

	job->result->rows_affected = rows;
	job->result->message = psprintf("%s " INT64_FORMAT, is_first ? "SELECT" : "INSERT 0", rows);
}
