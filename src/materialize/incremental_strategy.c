/* Turns a model's incremental_strategy and its options into a write, or into a macro's SQL. */
#include "postgres.h"

#include "context/relation.h"
#include "materialize/incremental.h"
#include "materialize/unique_key.h"

typedef struct BuiltinStrategy
{
	const char *name;
	WriteMode mode;
	const char *const macros[6]; /* those that make its SQL in dbt */
} BuiltinStrategy;

static const BuiltinStrategy builtin_strategies[] = {
	{"append", WRITE_APPEND, {"get_incremental_append_sql", "get_insert_into_sql"}},
	{"delete+insert",
	 WRITE_DELETE_INSERT,
	 {"get_incremental_delete_insert_sql", "get_delete_insert_merge_sql"}},
	{"merge",
	 WRITE_MERGE,
	 {"get_incremental_merge_sql", "get_merge_sql", "get_merge_update_columns"}},
	{"microbatch",
	 WRITE_MERGE,
	 {"get_incremental_microbatch_sql", "get_incremental_merge_sql", "get_merge_sql",
	  "get_merge_update_columns"}},
};

static const char *
strategy_macro_name(const char *strategy)
{
	char *name = psprintf("get_incremental_%s_sql", strategy);

	for (char *plus = name; (plus = strchr(plus, '+')) != NULL;)
		*plus = '_';
	return name;
}

static const BuiltinStrategy *
find_builtin(const char *name)
{
	for (int i = 0; i < lengthof(builtin_strategies); i++)
	{
		if (strcmp(name, builtin_strategies[i].name) == 0)
			return &builtin_strategies[i];
	}
	return NULL;
}

static Strategy
configured_strategy(const Job *job)
{
	const char *configured = job->node->config.incremental_strategy;
	const char *name = configured != NULL ? configured : "default";
	const char *macro = strategy_macro_name(name);
	bool has_key = job->node->config.unique_key != NULL;
	const BuiltinStrategy *builtin;

	if (job_find_override(job, (const char *[]){macro, NULL}) != NULL)
		return (Strategy){.macro = macro};
	if (strcmp(name, "default") == 0)
		name = job->engine->traits->default_strategy;

	builtin = find_builtin(name);
	if (builtin == NULL)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("incremental_strategy \"%s\" is not available", name),
			errhint(
				"Use \"append\", \"delete+insert\", \"merge\" or \"microbatch\", or define the macro %s.",
				macro));
	if (job_find_override(job, builtin->macros) != NULL)
		return (Strategy){.macro = macro};
	if (!has_key && incremental_is_microbatch(job->node))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("a microbatch model needs a unique_key"));
	return (Strategy){.mode = has_key ? builtin->mode : WRITE_APPEND};
}

const char *
strategy_delete_when(const NodeConfig *config)
{
	return config->delete_when != NULL ? psprintf("coalesce((%s\n), false)", config->delete_when)
									   : NULL;
}

Strategy
strategy_choose(const Job *job)
{
	Strategy strategy = configured_strategy(job);

	if (strategy.mode != WRITE_MERGE && job->node->config.delete_when != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("delete_when needs the merge strategy and a unique_key"),
				strategy.macro != NULL
					? errdetail("The project's own macros write this model's rows.")
					: 0);
	return strategy;
}

List *
strategy_key(const Job *job, Strategy strategy, const List *columns)
{
	if (strategy.key != NIL || (strategy.macro == NULL && strategy.mode == WRITE_APPEND))
		return strategy.key;
	return unique_key_parse(job->engine, job->node->config.unique_key, columns);
}

static bool
is_listed_in_any_case(const List *names, const char *name)
{
	ListCell *cell;

	foreach (cell, names)
	{
		if (pg_strcasecmp(lfirst(cell), name) == 0)
			return true;
	}
	return false;
}

static List *
update_columns(const Engine *engine, const NodeConfig *config, const List *columns)
{
	List *included = config->merge_update_columns;
	List *excluded = config->merge_exclude_columns;
	List *updated = NIL;
	ListCell *cell;

	if (included != NIL && excluded != NIL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("cannot have both merge_update_columns and merge_exclude_columns"));
	foreach (cell, included)
	{
		ColumnInfo *column = column_spelled(engine, columns, lfirst(cell));

		if (column == NULL)
			column_report_unknown(columns, "merge_update_columns", lfirst(cell));
		updated = list_append_unique_ptr(updated, column);
	}
	if (included != NIL)
		return column_names(updated);

	foreach (cell, excluded)
	{
		if (!is_listed_in_any_case(column_names(columns), lfirst(cell)))
			ereport(WARNING, errcode(ERRCODE_UNDEFINED_COLUMN),
					errmsg("merge_exclude_columns names \"%s\", which is not a column of the query",
						   (const char *) lfirst(cell)));
	}
	foreach (cell, columns)
	{
		if (!is_listed_in_any_case(excluded, ((ColumnInfo *) lfirst(cell))->name))
			updated = lappend(updated, lfirst(cell));
	}
	return column_names(updated);
}

static int64
write_by_macro(Job *job, const char *name, const Batch *batch, const RelationName *table,
			   const List *columns)
{
	Engine *engine = job->engine;
	TemplateContext *context = job->compiler->context;
	const Macro *macro = macro_find(job->build->project->macros, job->node->package, name);
	const Value *key = job->node->config.unique_key;
	const Value *predicates = job->node->config.predicates;
	Value *arguments = value_dict();
	Value *dest_columns = value_list();
	const char *sql;
	int64 rows;
	ListCell *cell;

	if (macro == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
				errmsg("the model's incremental_strategy needs the macro %s", name));
	foreach (cell, columns)
		value_append(dest_columns, column_value(engine, lfirst(cell)));
	dict_set(arguments, "target_relation", relation_stored_value(engine, table, RELATION_TABLE));
	dict_set(arguments, "temp_relation",
			 relation_stored_value(engine, &batch->name, RELATION_TABLE));
	dict_set(arguments, "unique_key", key != NULL ? value_copy(key) : value_none());
	dict_set(arguments, "dest_columns", dest_columns);
	dict_set(arguments, "incremental_predicates",
			 predicates != NULL ? value_copy(predicates) : value_none());

	sql = value_str(context_call_macro(context, macro, call_args(1, arguments)));
	rows = engine->methods->execute(engine, sql, FETCH_NO_ROWS)->rows_affected;
	return Max(rows, 0);
}

int64
strategy_write(Job *job, Strategy strategy, const Batch *batch, const RelationName *table,
			   const List *columns)
{
	const NodeConfig *config = &job->node->config;
	WriteSpec spec = {.mode = strategy.mode, .table = *table, .columns = column_names(columns)};

	if (strategy.macro != NULL)
		return write_by_macro(job, strategy.macro, batch, table, columns);
	spec.delete_when = strategy_delete_when(config);
	if (strategy.mode != WRITE_APPEND)
	{
		spec.key = strategy_key(job, strategy, columns);
		spec.predicates = value_strings(config->predicates);
		unique_key_check(spec.key, columns);
	}
	if (strategy.mode == WRITE_MERGE)
		spec.update_columns = update_columns(job->engine, config, columns);
	return job->engine->methods->batch->write(job->engine, batch, &spec);
}
