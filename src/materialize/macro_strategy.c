/*
 * Writes a batch with the SQL of a project's strategy macros.
 *
 * A merge has one meaning, which is the engine's write(). So the built-in get_merge_sql and
 * get_delete_insert_merge_sql note their arguments and their SQL. Wherever the project's script has
 * that SQL unchanged, write() runs in its place. The rest of the script runs as it is.
 */
#include "postgres.h"

#include "context/relation.h"
#include "materialize/incremental.h"
#include "materialize/overrides.h"
#include "materialize/unique_key.h"

typedef struct MacroWrite
{
	Job *job;
	const Batch *batch;
	const RelationName *table;
	Value *notes; /* the keyword arguments of each call of note_write() */
	MemoryContext memory;
} MacroWrite;

/* A write to any other table than the node's is left to its SQL. */
static Value *
note_write(void *state, const CallArgs *args)
{
	MacroWrite *write = state;
	MemoryContext caller = MemoryContextSwitchTo(write->memory);
	const char *target = dict_get_str(args->keywords, "target");
	Value *stored = relation_stored_value(write->job->engine, write->table, RELATION_TABLE);

	if (strcmp(target, value_str(stored)) == 0 ||
		strcmp(target, value_str(job_relation(write->job, write->table, RELATION_TABLE))) == 0)
		value_append(write->notes, value_copy(args->keywords));
	MemoryContextSwitchTo(caller);
	return value_none();
}

/* The note whose SQL is whole statements that begin at the token, or NULL. Sets *next past them. */
static const Value *
note_at(const MacroWrite *write, const char *script, const SqlToken *token, const SqlToken **next)
{
	ListCell *cell;

	foreach (cell, sequence_items(write->notes))
	{
		const char *sql = dict_get_str(lfirst(cell), "sql");

		if (strncmp(script + token->start, sql, strlen(sql)) != 0)
			continue;
		for (*next = token;
			 (*next)->kind != SQL_TOKEN_END && (*next)->start < token->start + (int) strlen(sql);)
			(*next)++;
		if ((*next)->kind == SQL_TOKEN_END || sql_token_is_symbol(*next, ';'))
			return lfirst(cell);
	}
	return NULL;
}

static List *
columns_of(const MacroWrite *write, const Batch *batch, const Value *names, bool are_sql)
{
	List *columns = NIL;
	ListCell *cell;

	foreach (cell, value_strings(names))
	{
		ColumnInfo *column = are_sql
								 ? column_spelled(write->job->engine, batch->columns, lfirst(cell))
								 : column_named(batch->columns, lfirst(cell));

		if (column == NULL)
			column_report_unknown(batch->columns, "the strategy's macro", lfirst(cell));
		columns = list_append_unique_ptr(columns, column);
	}
	return column_names(columns);
}

/* The write may use up its rows, and the script may read them afterwards, so it gets a copy. */
static int64
write_noted(const MacroWrite *write, const Value *note)
{
	Job *job = write->job;
	Engine *engine = job->engine;
	const Value *updated = dict_get(note, "update_columns");
	Batch *batch =
		job_stage_copy(job, psprintf("%s as dbt_internal_source", dict_get_str(note, "source")));
	WriteSpec spec = {
		.mode = value_is_missing(updated) ? WRITE_DELETE_INSERT : WRITE_MERGE,
		.table = *write->table,
		.columns = columns_of(write, batch, dict_get(note, "columns"), false),
		.key = unique_key_parse(engine, dict_get(note, "unique_key"), batch->columns),
		.update_columns = columns_of(write, batch, updated, true),
		.predicates = value_strings(dict_get(note, "predicates")),
		.delete_when = strategy_delete_when(&job->node->config),
	};
	int64 rows;

	unique_key_check(spec.key, batch->columns);
	if (spec.mode == WRITE_MERGE)
		strategy_refuse_repeat(engine, batch, write->table, spec.key);
	rows = engine->methods->batch->write(engine, batch, &spec);
	engine->methods->batch->discard(engine, batch);
	return rows;
}

/* A project's own MERGE knows nothing of delete_when, so C merges those rows beforehand. */
static int64
merge_deletions(const MacroWrite *write, Strategy strategy, const List *columns)
{
	Job *job = write->job;
	const char *condition = strategy_delete_when(&job->node->config);
	const char *rows;
	Batch *deletions;
	int64 count;

	if (condition == NULL)
		return 0;
	rows =
		psprintf("%s where %s", engine_quote_relation(job->engine, &write->batch->name), condition);
	deletions = job_stage_copy(job, rows);
	strategy_refuse_repeat(job->engine, deletions, write->table,
						   strategy_key(job, strategy, columns));
	count = strategy_write(job, (Strategy){WRITE_MERGE}, deletions, write->table, columns);
	job->engine->methods->batch->discard(job->engine, deletions);
	job->engine->methods->execute(job->engine, psprintf("delete from %s", rows), FETCH_NO_ROWS);
	return count;
}

static int64
run_script(const MacroWrite *write, const char *script, Strategy strategy, const List *columns)
{
	Job *job = write->job;
	int count;
	const SqlToken *tokens = job->engine->methods->tokenize(job->engine, script, &count);
	int done = 0; /* the bytes of the script that have run */
	int64 rows = 0;

	for (const SqlToken *token = tokens; token < tokens + count; token++)
	{
		const SqlToken *next;
		const Value *note = token == tokens || sql_token_is_symbol(token - 1, ';')
								? note_at(write, script, token, &next)
								: NULL;

		if (note == NULL)
			continue;
		job_run_macro_sql(job, pnstrdup(script + done, token->start - done));
		rows += write_noted(write, note);
		done = (next - 1)->end;
		token = next - 1;
	}
	if (done > 0)
	{
		job_run_macro_sql(job, script + done);
		return rows;
	}
	rows = merge_deletions(write, strategy, columns);
	return rows + job_run_macro_sql(job, script);
}

int64
strategy_write_by_macro(Job *job, Strategy strategy, const Batch *batch, const RelationName *table,
						const List *columns)
{
	Engine *engine = job->engine;
	const Value *key = job->node->config.unique_key;
	const Value *predicates = job->node->config.predicates;
	MacroWrite write = {job, batch, table, value_list(), CurrentMemoryContext};
	Value *arguments = value_dict();
	Value *natives = value_dict();

	if (macro_find(job->build->project->macros, job->node->package, strategy.macro) == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
				errmsg("the model's incremental_strategy needs the macro %s", strategy.macro));
	dict_set(arguments, "target_relation", relation_stored_value(engine, table, RELATION_TABLE));
	dict_set(arguments, "temp_relation",
			 relation_stored_value(engine, &batch->name, RELATION_TABLE));
	dict_set(arguments, "unique_key", key != NULL ? value_copy(key) : value_none());
	dict_set(arguments, "dest_columns", job_columns(job, columns));
	dict_set(arguments, "incremental_predicates",
			 predicates != NULL ? value_copy(predicates) : value_none());

	/* A project that says how keys are compared gets the SQL that has its comparison. */
	if (strategy.mode != WRITE_MERGE || !job_overrides(job, OVERRIDE_KEY_EQUALITY))
		dict_set(natives, "note_write", value_function("note_write", note_write, &write));
	return run_script(
		&write, value_str(job_call_macro(job, strategy.macro, natives, call_args(1, arguments))),
		strategy, columns);
}
