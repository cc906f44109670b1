/*
 * Planning a query, without searching for a join order that cannot matter.
 *
 * A model or test that reads views of views joins many relations. The planner
 * may then take far longer to compare join orders than any of them takes to run.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "nodes/nodeFuncs.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"

#include "backend/statement.h"

/* Among fewer joins, the search is quick. */
#define MANY_JOINS 5

/* A plan of this cost runs for a few milliseconds, about as long as the search would. */
#define CHEAP_PLAN_COST 1000

/* Stops at a foreign table, whose planning may ask its server. */
static bool
count_joins(Node *node, void *count)
{
	if (node == NULL)
		return false;
	if (IsA(node, RangeTblEntry))
		return ((RangeTblEntry *) node)->relkind == RELKIND_FOREIGN_TABLE;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, count_joins, count, QTW_EXAMINE_RTES_BEFORE);
	*(int *) count += IsA(node, JoinExpr);
	return expression_tree_walker(node, count_joins, count);
}

static bool
is_select_with_many_joins(const List *queries)
{
	int joins = 0;

	return list_length(queries) == 1 && linitial_node(Query, queries)->commandType == CMD_SELECT &&
		   !count_joins(linitial(queries), &joins) && joins >= MANY_JOINS;
}

List *
backend_plan_queries(List *queries, const char *sql)
{
	if (is_select_with_many_joins(queries))
	{
		int settings = NewGUCNestLevel();
		List *as_written;

		backend_set_nested("join_collapse_limit", "1");
		backend_set_nested("from_collapse_limit", "1");
		as_written = pg_plan_queries(copyObject(queries), sql, CURSOR_OPT_PARALLEL_OK, NULL);
		AtEOXact_GUC(true, settings);
		if (linitial_node(PlannedStmt, as_written)->planTree->total_cost < CHEAP_PLAN_COST)
		{
			elog(DEBUG1, "joining in the written order, which is cheap enough");
			return as_written;
		}
	}
	return pg_plan_queries(queries, sql, CURSOR_OPT_PARALLEL_OK, NULL);
}
