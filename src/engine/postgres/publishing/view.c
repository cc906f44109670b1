/* Views and materialized views. */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_class.h"
#include "commands/matview.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"

#include "engine/postgres/publishing/publishing.h"

typedef struct NewView
{
	Engine *engine;
	const TableSpec *spec;
	ViewShape shape;
	Statement *query;
	Oid existing;
	bool is_same_kind;
	bool fits_in_place;
	int64 rows;
	List *dependents;

	/* A table with a materialized view's new rows, or InvalidOid; and the indexes to drop. */
	Oid candidate;
	TableChanges changes;
} NewView;

typedef struct StoredQuery
{
	Oid view;
	const char *sql;
} StoredQuery;

static void
reprint_stored_query(void *arg)
{
	StoredQuery *stored = arg;

	stored->sql = pg_get_querydef(statement_analyze(view_stored_query(stored->view)), false);
}

/*
 * Whether the view has that query. Both are compared as the server prints them, without layout,
 * case or comments. The stored one is analyzed again first, since it differs slightly from a fresh
 * analysis; that fails if we may no longer read its inputs.
 */
static bool
is_unchanged(Oid relid, Query *query)
{
	StoredQuery stored = {relid};

	return transaction_try(reprint_stored_query, &stored) == NULL &&
		   strcmp(stored.sql, pg_get_querydef(copyObject(query), false)) == 0;
}

/* CREATE OR REPLACE can add columns at the end, and nothing else. */
static bool
extends_columns(Oid relid, const Query *query)
{
	TupleDesc old = backend_relation_columns(relid);
	TupleDesc new = backend_query_columns(query);

	for (int i = 0; i < old->natts; i++)
	{
		if (i >= new->natts || !column_is_same(TupleDescAttr(old, i), TupleDescAttr(new, i)))
			return false;
	}
	return true;
}

static NewView
start_view(Engine *engine, const TableSpec *spec, bool is_materialized)
{
	NewView view = {engine, spec, {spec->name, is_materialized}};

	view.query = postgres_parse_query(engine, spec->query);
	view.existing = postgres_claim(&spec->name);
	view.is_same_kind =
		get_rel_relkind(view.existing) == (is_materialized ? RELKIND_MATVIEW : RELKIND_VIEW);
	if (view.is_same_kind)
		view.shape = view_shape(view.existing);
	return view;
}

/* Computes the rows into a candidate, so that readers of the old version need not wait. */
static void
load_aside(NewView *view, Query *query)
{
	/* Logical replication would send the candidate's rows. */
	if (!swap_would_be_replicated(get_rel_namespace(view->existing)))
		view->candidate = postgres_load_aside(view->engine, &view->spec->name, view->existing,
											  view->query, query, &view->rows);
}

static void
fill(void *arg)
{
	NewView *view = arg;
	Oid relid = backend_relation_oid(&view->spec->name);
	Relation relation;

	backend_lock(relid, AccessExclusiveLock);
	if (!OidIsValid(view->candidate))
	{
		Statement *refresh =
			statement_parse(psprintf("REFRESH MATERIALIZED VIEW %s", backend_relation_sql(relid)));

		scans_apply(view->engine, refresh);
		statement_run(refresh);
		backend_run("ANALYZE %s", backend_relation_sql(relid));
		return;
	}
	backend_run_all(view->changes.removals);
	swap_storage(view->engine, relid, view->candidate);
	relation = relation_open(relid, NoLock);
	SetMatViewPopulatedState(relation, true);
	relation_close(relation, NoLock);
}

static void
create_anew(void *arg)
{
	NewView *view = arg;

	view_define(&view->shape, view->query, false);
	if (view->shape.is_materialized)
		fill(view);
}

static void
attempt_to_replace(void *arg)
{
	NewView *view = arg;

	if (view->fits_in_place)
		view_define(&view->shape, view->query, true);
	else
		view->dependents =
			postgres_replace(view->engine, view->existing, view->is_same_kind, create_anew, view);
}

static void
create_or_replace(NewView *view)
{
	if (OidIsValid(view->existing))
		backend_with_brief_waits(view->existing, attempt_to_replace, view);
	else
		create_anew(view);
}

List *
postgres_create_view(Engine *engine, const TableSpec *spec)
{
	NewView view = start_view(engine, spec, false);

	if (view.is_same_kind)
	{
		Query *query = statement_analyze(view.query);

		view.fits_in_place = extends_columns(view.existing, query);
		if (view.fits_in_place && is_unchanged(view.existing, query))
			return NIL;
	}
	create_or_replace(&view);
	return view.dependents;
}

List *
postgres_create_materialized_view(Engine *engine, const TableSpec *spec, int64 *rows)
{
	NewView view = start_view(engine, spec, true);

	if (view.is_same_kind)
		load_aside(&view, statement_analyze(view.query));
	create_or_replace(&view);
	postgres_create_indexes(engine, &spec->name, spec->indexes, true);
	*rows = OidIsValid(view.candidate)
				? view.rows
				: backend_run("SELECT FROM %s", engine_quote_relation(engine, &spec->name));
	return view.dependents;
}

bool
postgres_has_query(Engine *engine, const TableSpec *spec)
{
	NewView view = start_view(engine, spec, true);
	Query *query = statement_analyze(view.query);

	return extends_columns(view.existing, query) && is_unchanged(view.existing, query);
}

void
postgres_refresh_materialized_view(Engine *engine, const TableSpec *spec)
{
	NewView view = start_view(engine, spec, true);

	/* REFRESH would run the query as the owner. */
	if (backend_relation_owner(view.existing) == GetUserId())
		load_aside(&view, statement_analyze(view.query));
	if (OidIsValid(view.candidate))
		indexes_build_twins(&view.changes, backend_relation_indexes(view.existing), view.candidate,
							false);
	backend_with_brief_waits(view.existing, fill, &view);
}
