/* Views and materialized views. */
#include "postgres.h"

#include "utils/builtins.h"

#include "base/digest.h"
#include "engine/postgres/libpq/libpq.h"

/* A view's query as the server prints it, without layout, case or comments; and its columns. */
#define DEFINITION                                                                                 \
	"(SELECT pg_catalog.concat(pg_catalog.pg_get_viewdef(v), ARRAY(SELECT (attname, atttypid,"     \
	" atttypmod, attcollation) FROM pg_catalog.pg_attribute WHERE attrelid = v AND attnum > 0"     \
	" ORDER BY attnum)) FROM CAST(%s AS pg_catalog.regclass) AS v)"

typedef struct NewView
{
	Engine *engine;
	const TableSpec *spec;
	RelationKind kind;
	const FarRelation *old;
	int64 rows;
	List *dependents;
	bool is_unchanged;
} NewView;

static void
define(NewView *view, const char *verb)
{
	Engine *engine = view->engine;
	const char *start = psprintf("%s %s%s AS ", verb, libpq_name(&view->spec->name),
								 view->old->kind == view->kind ? view->old->options : "");

	if (view->kind == RELATION_VIEW)
		libpq_send(engine, libpq_around(engine, start, view->spec->query, ""));
	else if (view->old->kind == RELATION_ABSENT)
		view->rows = libpq_fetch(engine, libpq_around(engine, start, view->spec->query, ""),
								 FETCH_NO_ROWS, false)
						 ->rows_affected;
	else
	{
		/* Only REFRESH freezes the rows, without which an older snapshot would find none. */
		libpq_send(engine, libpq_around(engine, start, view->spec->query, " WITH NO DATA"));
		libpq_run(engine, "REFRESH MATERIALIZED VIEW %s", libpq_name(&view->spec->name));
		view->rows = libpq_count_rows(engine, &view->spec->name);
	}
	libpq_foresee(engine, &view->spec->name);
}

static void
create_anew(void *arg)
{
	NewView *view = arg;

	define(view, view->kind == RELATION_VIEW ? "CREATE VIEW" : "CREATE MATERIALIZED VIEW");
}

static void
replace_in_place(void *view)
{
	define(view, "CREATE OR REPLACE VIEW");
}

static void
attempt_to_replace(void *arg)
{
	NewView *view = arg;

	view->dependents =
		libpq_replace(view->engine, &view->spec->name, view->kind, create_anew, view);
}

static void
attempt_in_place(void *arg)
{
	NewView *view = arg;

	libpq_with_brief_waits(view->engine, &view->spec->name, replace_in_place, view);
}

/* Compares the stored view with one defined on trial, which takes no lock that a reader minds. */
static void
compare_queries(void *arg)
{
	NewView *view = arg;
	Engine *engine = view->engine;
	const RelationName *name = &view->spec->name;
	const char *trial = quote_qualified_identifier(
		name->schema, psprintf("%.16s__trial", md5_hex(name->identifier)));
	const char *comparison =
		psprintf("SELECT " DEFINITION " = " DEFINITION, quote_literal_cstr(libpq_name(name)),
				 quote_literal_cstr(trial));
	const QueryResult *result;

	libpq_send(engine,
			   libpq_around(engine, psprintf("CREATE VIEW %s AS ", trial), view->spec->query, ""));
	result = libpq_order(engine, (Request){comparison}, 1);
	libpq_run(engine, "DROP VIEW %s", trial);
	libpq_foresee(engine, name);
	pipeline_flush(libpq_pipeline(engine));
	view->is_unchanged = value_is_true(result_cell(result->rows, 0, 0));
}

static void
create_or_replace(NewView *view)
{
	view->old = libpq_look_up(view->engine, &view->spec->name);
	if (view->old->kind == RELATION_VIEW && view->kind == RELATION_VIEW)
	{
		ErrorData *error;

		compare_queries(view);

		/* CREATE OR REPLACE can add columns at the end, and nothing else. */
		if (view->is_unchanged || (error = transaction_try(attempt_in_place, view)) == NULL)
			return;
		if (error->sqlerrcode != ERRCODE_INVALID_TABLE_DEFINITION)
			ReThrowError(error);
	}
	if (view->old->kind == RELATION_ABSENT)
		create_anew(view);
	else
		libpq_with_brief_waits(view->engine, &view->spec->name, attempt_to_replace, view);
}

List *
libpq_create_view(Engine *engine, const TableSpec *spec)
{
	NewView view = {engine, spec, RELATION_VIEW};

	create_or_replace(&view);
	return view.dependents;
}

List *
libpq_create_materialized_view(Engine *engine, const TableSpec *spec, int64 *rows)
{
	NewView view = {engine, spec, RELATION_MATERIALIZED_VIEW};

	create_or_replace(&view);
	libpq_create_indexes(engine, &spec->name, spec->indexes, true);
	libpq_analyze(engine, &spec->name);
	*rows = view.rows;
	return view.dependents;
}

bool
libpq_has_query(Engine *engine, const TableSpec *spec)
{
	NewView view = {engine, spec};

	transaction_rehearse(compare_queries, &view);
	return view.is_unchanged;
}

void
libpq_refresh_materialized_view(Engine *engine, const TableSpec *spec)
{
	const char *sql = psprintf("REFRESH MATERIALIZED VIEW %s", libpq_name(&spec->name));

	libpq_with_brief_waits(engine, &spec->name, libpq_run_statement, &(OwnStatement){engine, sql});
	libpq_analyze(engine, &spec->name);
}

/* As postgres_read_prototype(). */
const char *
libpq_read_prototype(Engine *engine, TableSpec *spec)
{
	const FarRelation *prototype = libpq_look_up(engine, spec->prototype);
	bool is_view = prototype->kind != RELATION_TABLE;
	bool is_imitated;
	List *statements;
	ListCell *cell;

	if (strcmp(prototype->name.identifier, spec->name.identifier) == 0)
		return "";
	is_imitated =
		is_view || libpq_read_catalog(engine, prototype_special_query, prototype->oid) == NIL;
	statements = libpq_statements_of(engine, prototype, is_imitated);
	foreach (cell, libpq_read_catalog(engine, prototype_settings_query, prototype->oid))
		statements = lappend(statements, ((char **) lfirst(cell))[0]);
	if (is_view)
		spec->query = psprintf(DIALECT_NATIVE "%s",
							   ((char **) linitial(libpq_read_catalog(
								   engine, "SELECT pg_get_viewdef($1)", prototype->oid)))[0]);
	if (is_imitated)
	{
		spec->is_unlogged = prototype->is_unlogged;
		spec->prototype = NULL;
	}
	if (is_imitated && prototype->has_row_security)
		libpq_run(engine, "ALTER TABLE %s DISABLE ROW LEVEL SECURITY",
				  libpq_name(&prototype->name));
	return prototype_script(statements, prototype->name.identifier, spec->name.identifier);
}
