/* What a query reads and calls, by PostgreSQL's own analysis. */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/catalog.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "analyze/query.h"
#include "backend/relation.h"

/* The start of the names of the functions that dialect/ creates, which read nothing. */
#define HELPER_PREFIX "transformer_"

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
function_may_read(Form_pg_proc function)
{
	if (function->oid < FirstNormalObjectId)
		return builtin_looks_things_up(function);
	if (function->prolang == ClanguageId || function->prolang == INTERNALlanguageId)
		return function->provolatile != PROVOLATILE_IMMUTABLE;
	return strncmp(NameStr(function->proname), HELPER_PREFIX, strlen(HELPER_PREFIX)) != 0;
}

static bool
note_function(Oid id, void *context)
{
	Analysis *analysis = context;
	HeapTuple row;
	Form_pg_proc function;

	if (list_member_oid(analysis->functions, id))
		return false;
	analysis->functions = lappend_oid(analysis->functions, id);
	row = SearchSysCache1(PROCOID, ObjectIdGetDatum(id));
	if (!HeapTupleIsValid(row))
		elog(ERROR, "cache lookup failed for function %u", id);
	function = (Form_pg_proc) GETSTRUCT(row);
	if (function_may_read(function))
		analysis->opacity =
			psprintf("calls %s(), whose reads cannot be seen", NameStr(function->proname));
	ReleaseSysCache(row);
	return false;
}

static void
note_relation(Analysis *analysis, Oid relid)
{
	analysis->relations = list_append_unique_oid(analysis->relations, relid);
	if (IsCatalogRelationOid(relid))
		analysis->opacity = psprintf("reads the catalog %s", get_rel_name(relid));
}

static bool
note_node(Node *node, void *context)
{
	Analysis *analysis = context;

	if (node == NULL)
		return false;
	CHECK_FOR_INTERRUPTS();
	if (IsA(node, RangeTblEntry))
	{
		/* Since PostgreSQL 16 an expanded view is a subquery that keeps its relid. */
		if (OidIsValid(((RangeTblEntry *) node)->relid))
			note_relation(analysis, ((RangeTblEntry *) node)->relid);
		return false;
	}
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, note_node, context, QTW_EXAMINE_RTES_BEFORE);
	if (IsA(node, Const) && ((Const *) node)->consttype == REGCLASSOID)
		analysis->opacity = "has a regclass constant";
	return check_functions_in_node(node, note_function, context) ||
		   expression_tree_walker(node, note_node, context);
}

Analysis *
analyze_query(const Query *query)
{
	Analysis *analysis = palloc0(sizeof(Analysis));

	/* Rules may turn a statement that writes into any number of others. */
	List *expanded = QueryRewrite(copyObject(unconstify(Query *, query)));

	Assert(query->commandType != CMD_UTILITY);
	analysis->expanded = expanded != NIL ? linitial(expanded) : NULL;
	analysis->columns = backend_query_columns(query);
	note_node((Node *) expanded, analysis);
	if (!contain_mutable_functions((Node *) expanded))
		analysis->volatility = PROVOLATILE_IMMUTABLE;
	else if (!contain_volatile_functions((Node *) expanded))
		analysis->volatility = PROVOLATILE_STABLE;
	else
		analysis->volatility = PROVOLATILE_VOLATILE;
	return analysis;
}

bool
analysis_may_see(const Analysis *analysis, Oid relid)
{
	List *family = find_all_inheritors(relid, NoLock, NULL);
	ListCell *cell;

	foreach (cell, analysis->relations)
		if (list_member_oid(family, lfirst_oid(cell)) ||
			list_member_oid(find_all_inheritors(lfirst_oid(cell), NoLock, NULL), relid))
			return true;
	return analysis->opacity != NULL;
}
