/*
 * Loading a range of days again, for rows that arrived outside a model's window.
 *
 * The window is moved back and left open, so the model picks each key's latest
 * version, or its deletion, from all that has happened since. Only the result
 * is cut to the range. Cutting the input would bring old versions back.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/json.h"

#include "materialize/backfill.h"
#include "materialize/incremental.h"
#include "materialize/unique_key.h"

static DateADT
day_argument(const Value *arguments, const char *name)
{
	return DatumGetDateADT(
		DirectFunctionCall1(date_in, CStringGetDatum(dict_get_str(arguments, name))));
}

const Backfill *
backfill_of(const Job *job)
{
	const Value *arguments = job->build->project->invocation->arguments;
	const char *column = dict_get_str(arguments, "date_column");
	Backfill *backfill;

	if (dict_get(arguments, "first_day") == NULL)
		return NULL;
	backfill = palloc(sizeof(Backfill));
	backfill->first_day = day_argument(arguments, "first_day");
	backfill->last_day = day_argument(arguments, "last_day");
	backfill->date_column = column != NULL ? column : "etl_date";
	return backfill;
}

/* JSON's spelling does not depend on DateStyle. */
static const char *
day_literal(DateADT day)
{
	return psprintf("cast('%s' as date)",
					JsonEncodeDateTime(NULL, DateADTGetDatum(day), DATEOID, NULL));
}

/* NULL if the table has no such column. */
static const ColumnInfo *
table_column(const Job *job, const char *sql)
{
	return column_spelled(job->engine, job->engine->methods->describe(job->engine, &job->target),
						  sql);
}

/* Rows of the table with the key of the source's row, among those that pass the filter. */
static void
append_no_newer_row(StringInfo sql, const Job *job, const List *key, const char *version,
					bool has_null)
{
	ListCell *cell;

	appendStringInfo(sql,
					 "not exists (select 1 from %s as dbt_internal_dest "
					 "where dbt_internal_dest.%s > dbt_internal_source.%s",
					 engine_quote_relation(job->engine, &job->target), version, version);
	foreach (cell, key)
	{
		const char *part = ((const KeyPart *) lfirst(cell))->sql;

		appendStringInfo(sql, " and dbt_internal_dest.%s %s dbt_internal_source.%s", part,
						 has_null ? "is not distinct from" : "=", part);
	}
	foreach (cell, has_null ? key : NIL)
		appendStringInfo(sql, " %sdbt_internal_dest.%s is null",
						 foreach_current_index(cell) == 0 ? "and (" : "or ",
						 ((const KeyPart *) lfirst(cell))->sql);
	appendStringInfoString(sql, has_null ? "))" : ")");
}

/* Null keys are matched apart, since IS NOT DISTINCT FROM can use no index or hash. */
const char *
backfill_sparing_newer(const Job *job, const char *query, const char *version_column)
{
	Engine *engine = job->engine;
	List *columns = engine->methods->describe(engine, &job->target);
	List *key = unique_key_parse(engine, dict_get(job->node->config, "unique_key"), columns);
	const ColumnInfo *column = column_spelled(engine, columns, version_column);
	const char *version;
	StringInfoData sql;

	if (column == NULL || key == NIL)
		return query;
	version = engine_quote_identifier(engine, column->name);
	initStringInfo(&sql);
	appendStringInfo(&sql, "select * from (%s\n) as dbt_internal_source where ", query);
	append_no_newer_row(&sql, job, key, version, false);
	appendStringInfoString(&sql, " and ");
	append_no_newer_row(&sql, job, key, version, true);
	return sql.data;
}

/* Days past the table's last are left to the next build, whose window would skip what is between.
 */
static const char *
within_range(const Job *job, const char *query, const char *column, const Backfill *backfill)
{
	return psprintf("select * from (%s\n) as dbt_internal_source "
					"where %s >= %s and %s < %s and %s <= (select max(%s) from %s)",
					query, column, day_literal(backfill->first_day), column,
					day_literal(backfill->last_day + 1), column, column,
					engine_quote_relation(job->engine, &job->target));
}

/* Without a key, a day is the unit that is replaced. One that the query no longer gives stays. */
static int64
replace_days(Job *job, const char *query, const char *column)
{
	Engine *engine = job->engine;
	const Batch *batch = incremental_stage(job, query, NULL);
	int64 rows;

	engine->methods->execute(
		engine,
		psprintf("delete from %s where cast(%s as date) in (select cast(%s as date) from %s)",
				 engine_quote_relation(engine, &job->target), column, column,
				 engine_quote_relation(engine, &batch->name)),
		FETCH_NO_ROWS);
	rows = incremental_apply(job, batch, &job->target, false);
	engine->methods->batch->discard(engine, batch);
	return rows;
}

static void
refuse_backfill(const char *reason)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot backfill a model that has %s", reason),
			errdetail("Rows that the table has already might go in a second time."),
			errhint("Exclude it, or build it with full_refresh."));
}

/* A day earlier, for a window that starts after the maximum. NULL if there is no such window. */
static const char *
rewound_query(const Job *job, const ColumnInfo *column, const Backfill *backfill)
{
	const BatchMethods *methods = job->engine->methods->batch;

	if (methods->rewind == NULL)
		return NULL;
	return methods->rewind(job->engine, job->sql, &job->target, column->name,
						   day_literal(backfill->first_day - 1));
}

int64
backfill_load(Job *job, const Backfill *backfill)
{
	const ColumnInfo *date = table_column(job, backfill->date_column);
	Strategy strategy = strategy_choose(job);
	const char *column;
	const char *query;
	int64 rows = 0;

	if (date == NULL)
	{
		ereport(WARNING, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("model \"%s\" has no column \"%s\", and gets only its usual increment",
					   job->node->name, backfill->date_column));
		return incremental_load(job, job->sql);
	}
	if (strategy.macro != NULL)
		refuse_backfill("a strategy of the project's own");
	if (!value_is_missing(strategy_predicates(job->node->config)))
		refuse_backfill("incremental_predicates");

	/* Whatever else the model resumes from must be caught up before old days can move it. */
	query = rewound_query(job, date, backfill);
	if (query == NULL)
	{
		rows = incremental_load(job, job->sql);
		query = compile_node(incremental_form(job->build->project, job->node, false));
	}

	/* A key of delete+insert may span days, and must come back with all its rows. */
	if (strategy.mode == WRITE_DELETE_INSERT)
		return rows + incremental_load(job, query);

	column = engine_quote_identifier(job->engine, date->name);
	query = within_range(job, query, column, backfill);
	if (strategy.mode == WRITE_APPEND)
		return rows + replace_days(job, query, column);
	query = backfill_sparing_newer(
		job, query, table_column(job, "etl_time") != NULL ? "etl_time" : backfill->date_column);
	return rows + incremental_load(job, query);
}
