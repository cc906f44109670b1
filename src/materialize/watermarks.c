/* Finds the columns from which a model resumes, in its query or in its template's. */
#include "postgres.h"

#include "materialize/strays.h"
#include "materialize/unique_key.h"
#include "materialize/watermarks.h"

/* The name in a model's context for the columns that its template's queries resumed from. */
#define TEMPLATE_WATERMARKS "_watermarks"

typedef struct TemplateQuery
{
	const Job *job;
	const char *sql;
	List *columns;
} TemplateQuery;

List *
table_columns_among(const Job *job, const List *names)
{
	List *columns = names != NIL ? job->engine->methods->describe(job->engine, &job->target) : NIL;
	List *found = NIL;
	ListCell *cell;

	foreach (cell, names)
	{
		ColumnInfo *column = column_named(columns, lfirst(cell));

		if (column != NULL)
			found = list_append_unique_ptr(found, column);
	}
	return found;
}

static List *
columns_resumed_from(const Job *job, const char *query)
{
	Engine *engine = job->engine;

	return engine->methods->batch->find_watermarks(engine, query, &job->target)->inputs;
}

List *
watermark_columns(const Job *job, const char *query)
{
	List *asked = value_strings(context_get(job->compiler->context, TEMPLATE_WATERMARKS));

	return table_columns_among(job, list_concat(columns_resumed_from(job, query), asked));
}

static void
find_template_watermarks(void *arg)
{
	TemplateQuery *query = arg;

	query->columns = table_columns_among(query->job, columns_resumed_from(query->job, query->sql));
}

/* Filters a statement of a model's template. Anything but a single query is left as it is. */
static const char *
hide_strays_from(void *state, const char *sql)
{
	const Job *job = state;
	Value *asked = context_get(job->compiler->context, TEMPLATE_WATERMARKS);
	TemplateQuery query = {job, sql};
	const Strays *strays;

	if (!batch_ask(find_template_watermarks, &query))
		return sql;
	context_set(job->compiler->context, TEMPLATE_WATERMARKS,
				value_string_list(list_concat(value_strings(asked), column_names(query.columns))));
	strays = strays_find(job, query.columns);
	if (strays == NULL || strays->are_all_rows)
		return sql;
	return job->engine->methods->batch->hide_strays(job->engine, sql, &job->target, strays);
}

char *
incremental_compile(Job *job)
{
	TemplateContext *context = job->compiler->context;
	char *sql;

	if (job->existing == RELATION_TABLE && job->engine->methods->batch->hide_strays != NULL)
		context_filter_statements(context, hide_strays_from, job);
	sql = compile_node(job->compiler);
	context_filter_statements(context, NULL, NULL);
	return sql;
}
