/* Views and materialized views. */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_class.h"
#include "commands/defrem.h"
#include "commands/matview.h"
#include "commands/tablespace.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"
#include "utils/snapmgr.h"

#include "engine/postgres/publish.h"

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

	/* A table with a materialized view's new rows, or InvalidOid; and the indexes that lack twins.
	 */
	Oid candidate;
	TableChanges changes;
} NewView;

typedef struct StoredQuery
{
	Oid view;
	const char *sql;
} StoredQuery;

static char *
access_method_of(Oid relid)
{
	Relation view = relation_open(relid, AccessShareLock);
	char *name = get_am_name(view->rd_rel->relam);

	relation_close(view, NoLock);
	return name;
}

ViewShape
view_shape(Oid relid)
{
	return (ViewShape){
		.name = postgres_relation_name(relid),
		.is_materialized = get_rel_relkind(relid) == RELKIND_MATVIEW,
		.options = properties_options(relid),
		.tablespace = get_tablespace_name(get_rel_tablespace(relid)),
		.access_method = access_method_of(relid),
	};
}

Statement *
view_stored_query(Oid relid)
{
	Datum sql;

	/* It reads the catalog by the active snapshot, which may be older than the view. */
	PushActiveSnapshot(GetLatestSnapshot());
	sql = DirectFunctionCall1(pg_get_viewdef, ObjectIdGetDatum(relid));
	PopActiveSnapshot();
	return statement_parse(TextDatumGetCString(sql));
}

/* concat() keeps the cast from failing any sooner. */
Statement *
view_placeholder_query(const RelationName *view, TupleDesc columns)
{
	const char *message = psprintf("view %s must be built again, because its parent has changed",
								   quote_qualified_identifier(view->schema, view->identifier));
	StringInfoData list;

	initStringInfo(&list);
	for (int i = 0; i < columns->natts; i++)
		appendStringInfo(&list, "%sNULL::%s AS %s", i > 0 ? ", " : "",
						 layout_type_sql(TupleDescAttr(columns, i)),
						 quote_identifier(NameStr(TupleDescAttr(columns, i)->attname)));
	return statement_parse(psprintf("SELECT %s WHERE CAST(pg_catalog.concat(%s) AS boolean)",
									list.data, quote_literal_cstr(message)));
}

void
view_define(const ViewShape *shape, const Statement *query, bool replace)
{
	Statement statement = *query;

	if (shape->is_materialized)
	{
		CreateTableAsStmt *create = makeNode(CreateTableAsStmt);

		create->objtype = OBJECT_MATVIEW;
		create->query = query->tree;
		create->into = makeNode(IntoClause);
		create->into->rel = postgres_range_var(&shape->name);
		create->into->options = shape->options;
		create->into->tableSpaceName = shape->tablespace;
		create->into->accessMethod = shape->access_method;
		create->into->skipData = true;
		statement.tree = (Node *) create;
	}
	else
	{
		ViewStmt *create = makeNode(ViewStmt);

		create->view = postgres_range_var(&shape->name);
		create->query = query->tree;
		create->options = shape->options;
		create->replace = replace;
		statement.tree = (Node *) create;
	}
	statement_run(&statement);
}

static void
reprint_stored_query(void *arg)
{
	StoredQuery *stored = arg;

	stored->sql = pg_get_querydef(statement_analyze(view_stored_query(stored->view)), false);
}

/*
 * A stored query is not quite what analysis made of it, so it is printed and
 * analyzed again, which fails if we may no longer see what it reads. Printing
 * both then leaves out layout, case and comments.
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
	TupleDesc old = layout_of(relid);
	TupleDesc new = postgres_query_columns(query);

	for (int i = 0; i < old->natts; i++)
	{
		if (i >= new->natts || !layout_column_is_same(TupleDescAttr(old, i), TupleDescAttr(new, i)))
			return false;
	}
	return true;
}

static NewView
start_view(Engine *engine, const TableSpec *spec, bool is_materialized)
{
	NewView view = {engine, spec, {spec->name, is_materialized}};

	postgres_run_header(engine, spec);
	view.query = postgres_parse_query(engine, spec->query);
	view.existing = postgres_claim(&spec->name);
	view.is_same_kind =
		get_rel_relkind(view.existing) == (is_materialized ? RELKIND_MATVIEW : RELKIND_VIEW);
	if (view.is_same_kind)
		view.shape = view_shape(view.existing);
	return view;
}

/* So that readers of the old version do not wait while the rows are computed. */
static void
load_aside(NewView *view, Query *query)
{
	/* Logical replication would send the candidate's rows. */
	if (!exchange_would_be_replicated(get_rel_namespace(view->existing)))
		view->candidate =
			postgres_load_aside(&view->spec->name, view->existing, view->query, query, &view->rows);
}

static void
fill(void *arg)
{
	NewView *view = arg;
	Oid relid = postgres_relation_oid(&view->spec->name);
	Relation relation;

	postgres_lock(relid, AccessExclusiveLock);
	if (!OidIsValid(view->candidate))
	{
		postgres_run("REFRESH MATERIALIZED VIEW %s", postgres_relation_sql(relid));
		postgres_run("ANALYZE %s", postgres_relation_sql(relid));
		return;
	}
	postgres_run_all(view->changes.removals);
	exchange_storage(relid, view->candidate);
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
		postgres_replace(view->engine, view->existing, view->is_same_kind, create_anew, view);
}

static void
create_or_replace(NewView *view)
{
	if (OidIsValid(view->existing))
		postgres_with_brief_waits(view->existing, attempt_to_replace, view);
	else
		create_anew(view);
}

void
postgres_create_view(Engine *engine, const TableSpec *spec)
{
	NewView view = start_view(engine, spec, false);

	if (view.is_same_kind)
	{
		Query *query = statement_analyze(view.query);

		view.fits_in_place = extends_columns(view.existing, query);
		if (view.fits_in_place && is_unchanged(view.existing, query))
			return;
	}
	create_or_replace(&view);
}

int64
postgres_create_materialized_view(Engine *engine, const TableSpec *spec)
{
	NewView view = start_view(engine, spec, true);

	if (view.is_same_kind)
		load_aside(&view, statement_analyze(view.query));
	create_or_replace(&view);
	postgres_create_indexes(engine, &spec->name, dict_get(spec->config, "indexes"), true);
	if (OidIsValid(view.candidate))
		return view.rows;
	return postgres_run("SELECT FROM %s", engine_quote_relation(engine, &spec->name));
}

bool
postgres_refresh_materialized_view(Engine *engine, const TableSpec *spec)
{
	NewView view = start_view(engine, spec, true);
	Query *query = statement_analyze(view.query);

	if (!extends_columns(view.existing, query) || !is_unchanged(view.existing, query))
		return false;

	postgres_create_indexes(engine, &spec->name, dict_get(spec->config, "indexes"), true);

	/* REFRESH would run the query as the owner. */
	if (postgres_relation_owner(view.existing) == GetUserId())
		load_aside(&view, query);
	if (OidIsValid(view.candidate))
		indexes_build_twins(&view.changes, indexes_of(view.existing), view.candidate, false);
	postgres_with_brief_waits(view.existing, fill, &view);
	return true;
}
