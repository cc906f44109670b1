/*
 * Whether a test's query could see a candidate's target, which a preview cannot hide.
 *
 * A preview replaces the target's name in the query itself. A view, a function,
 * a parent table or the system catalogs would still show the last version.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "catalog/catalog.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "rewrite/rewriteHandler.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "engine/postgres/postgres_engine.h"

/* Of the functions that the dialect's translations call, which read nothing. */
#define HELPER_PREFIX "transformer_"

typedef struct Search
{
	Oid target;
	List *family; /* the target and its children */
	List *seen_views;
} Search;

/* Parts of the names of built-in functions that take a relation or a query as text. */
static const char *const looks_up_by_text[] = {
	"_to_xml", "_privilege", "pg_get_", "pg_stat", "row_security_active", "ts_stat", "ts_rewrite",
};

static bool
names_an_object(Oid type)
{
	return type == OIDOID || type == REGCLASSOID || type == REGTYPEOID;
}

static bool
builtin_looks_things_up(Form_pg_proc function)
{
	if (function->provolatile == PROVOLATILE_IMMUTABLE)
		return false;
	for (int i = 0; i < function->pronargs; i++)
		if (names_an_object(function->proargtypes.values[i]))
			return true;
	for (size_t i = 0; i < lengthof(looks_up_by_text); i++)
		if (strstr(NameStr(function->proname), looks_up_by_text[i]) != NULL)
			return true;
	return names_an_object(function->prorettype);
}

/* In SQL and PL/pgSQL, IMMUTABLE does not stop a function from reading a table. */
static bool
function_may_see_target(Oid id, void *context)
{
	HeapTuple row = SearchSysCache1(PROCOID, ObjectIdGetDatum(id));
	Form_pg_proc function;
	bool may_see;

	if (!HeapTupleIsValid(row))
		elog(ERROR, "cache lookup failed for function %u", id);
	function = (Form_pg_proc) GETSTRUCT(row);
	if (id < FirstNormalObjectId)
		may_see = builtin_looks_things_up(function);
	else if (function->prolang == ClanguageId || function->prolang == INTERNALlanguageId)
		may_see = function->provolatile != PROVOLATILE_IMMUTABLE;
	else
		may_see = strncmp(NameStr(function->proname), HELPER_PREFIX, strlen(HELPER_PREFIX)) != 0;
	ReleaseSysCache(row);
	return may_see;
}

static bool may_see_target(Node *node, void *context);

static bool
relation_shows_target(Oid relid, Search *search)
{
	Relation view;
	bool shows;

	if (IsCatalogRelationOid(relid) || list_member_oid(search->family, relid) ||
		(has_subclass(relid) &&
		 list_member_oid(find_all_inheritors(relid, NoLock, NULL), search->target)))
		return true;
	if (get_rel_relkind(relid) != RELKIND_VIEW || list_member_oid(search->seen_views, relid))
		return false;

	search->seen_views = lappend_oid(search->seen_views, relid);
	view = relation_open(relid, AccessShareLock);
	shows = may_see_target((Node *) copyObject(get_view_query(view)), search);
	relation_close(view, NoLock);
	return shows;
}

static bool
may_see_target(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, RangeTblEntry))
		return ((RangeTblEntry *) node)->rtekind == RTE_RELATION &&
			   relation_shows_target(((RangeTblEntry *) node)->relid, context);
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, may_see_target, context, QTW_EXAMINE_RTES_BEFORE);
	if (IsA(node, Const))
		return ((Const *) node)->consttype == REGCLASSOID;
	return check_functions_in_node(node, function_may_see_target, context) ||
		   expression_tree_walker(node, may_see_target, context);
}

static bool
statement_may_see_target(Query *query, Search *search)
{
	if (query->commandType != CMD_UTILITY)
		return may_see_target((Node *) query, search);
	if (IsA(query->utilityStmt, CreateTableAsStmt))
		return statement_may_see_target(
			castNode(Query, castNode(CreateTableAsStmt, query->utilityStmt)->query), search);
	return !IsA(query->utilityStmt, VariableSetStmt);
}

void
preview_check_query(Candidate *candidate, Query *query)
{
	Oid target = postgres_relation_oid(&candidate->target);
	Search search = {target, find_all_inheritors(target, NoLock, NULL)};

	Assert(candidate->is_under_test);
	if (!statement_may_see_target(query, &search))
		return;
	candidate->was_bypassed = true;
	ereport(
		ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
		errmsg("cannot run this query until table %s is published", postgres_relation_sql(target)));
}
