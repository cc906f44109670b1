/* Planning a foreign scan: its size, its columns, and how few of its rows will do. */
#include "postgres.h"

#include "access/transam.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/planmain.h"
#include "optimizer/restrictinfo.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "base/compat.h"
#include "remote/commands.h"
#include "remote/fdw.h"
#include "remote/filter.h"

/* Until ANALYZE. Too low a guess would put a scan inside a nested loop. */
#define ASSUMED_ROWS 100000

/* A query takes about a tenth of a second to start, and a row some microseconds. */
#define STARTUP_COST 10000.0
#define ROW_COST 0.2

typedef struct RowBound
{
	int limit;
	List *order;
} RowBound;

static void
estimate_size(PlannerInfo *root, RelOptInfo *rel, Oid relid)
{
	if (rel->tuples < 0)
		rel->tuples = ASSUMED_ROWS;
	set_baserel_size_estimates(root, rel);
}

static void
add_paths(PlannerInfo *root, RelOptInfo *rel, Oid relid)
{
	Cost total = STARTUP_COST + rel->rows * (ROW_COST + rel->baserestrictcost.per_tuple);

	add_path(rel, (Path *) foreign_scan_path(root, rel, STARTUP_COST, total));
}

/* NIL if an engine might sort by it differently. */
static List *
sort_key(const SortGroupClause *clause, List *targets)
{
	Node *expression = get_sortgroupclause_expr(unconstify(SortGroupClause *, clause), targets);
	const Var *column = filter_ordered_column((Expr *) expression);
	const TypeCacheEntry *type =
		lookup_type_cache(exprType(expression), TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);

	if (column == NULL || (clause->sortop != type->lt_opr && clause->sortop != type->gt_opr))
		return NIL;
	return list_make3_int(column->varattno, clause->sortop == type->gt_opr, clause->nulls_first);
}

static bool
is_constant(const Node *node)
{
	return node == NULL || IsA(node, Const);
}

/* limit_tuples includes the offset, and is not set below grouping or DISTINCT. */
static RowBound
bound_by_limit(PlannerInfo *root)
{
	const Query *query = root->parse;
	List *order = NIL;
	ListCell *cell;

	if (root->limit_tuples < 1 || root->limit_tuples > INT_MAX || !is_constant(query->limitCount) ||
		!is_constant(query->limitOffset) || query->limitOption == LIMIT_OPTION_WITH_TIES)
		return (RowBound){0};
	foreach (cell, query->sortClause)
	{
		order = lappend(order, sort_key(lfirst(cell), root->processed_tlist));
		if (llast(order) == NIL)
			return (RowBound){0};
	}
	return (RowBound){(int) root->limit_tuples, order};
}

/* The query's aggregate, if it has just one, however often. */
static const Aggref *
only_aggregate(PlannerInfo *root)
{
	List *found = pull_var_clause(
		(Node *) list_make2(root->processed_tlist, root->parse->havingQual),
		PVC_INCLUDE_AGGREGATES | PVC_RECURSE_WINDOWFUNCS | PVC_RECURSE_PLACEHOLDERS);

	found = list_concat_unique(NIL, found);
	return list_length(found) == 1 && IsA(linitial(found), Aggref) ? linitial(found) : NULL;
}

/* max(column) needs only the row that has it. This is how freshness is found remotely. */
static RowBound
bound_by_extreme(PlannerInfo *root)
{
	const Aggref *call = only_aggregate(root);
	const Expr *argument;
	const Var *column;
	const char *name;

	if (call == NULL || root->parse->groupClause != NIL || root->parse->groupingSets != NIL ||
		call->aggfnoid >= FirstGenbkiObjectId || call->aggfilter != NULL ||
		list_length(call->args) != 1)
		return (RowBound){0};

	argument = linitial_node(TargetEntry, call->args)->expr;
	if (IsA(argument, FuncExpr) && ((const FuncExpr *) argument)->funcid == F_DATE_TIMESTAMP)
		argument = linitial(((const FuncExpr *) argument)->args);
	column = filter_ordered_column(argument);
	name = get_func_name(call->aggfnoid);
	if (column == NULL || (strcmp(name, "max") != 0 && strcmp(name, "min") != 0))
		return (RowBound){0};
	return (RowBound){
		1, list_make1(list_make3_int(column->varattno, strcmp(name, "max") == 0, false))};
}

static RowBound
find_bound(PlannerInfo *root, const RelOptInfo *rel)
{
	if (rel->reloptkind != RELOPT_BASEREL || bms_membership(root->all_baserels) != BMS_SINGLETON ||
		root->parse->rowMarks != NIL)
		return (RowBound){0};
	return root->parse->hasAggs ? bound_by_extreme(root) : bound_by_limit(root);
}

static List *
needed_attributes(const RelOptInfo *rel, List *clauses)
{
	Bitmapset *attributes = NULL;
	List *members = NIL;

	pull_varattnos((Node *) list_make2(rel->reltarget->exprs, clauses), rel->relid, &attributes);
	for (int member = -1; (member = bms_next_member(attributes, member)) >= 0;)
		members = lappend_int(members, member);
	return members;
}

/* All conditions, sorts and limits stay in the plan. The engine only sends fewer rows. */
static ForeignScan *
make_plan(PlannerInfo *root, RelOptInfo *rel, Oid relid, ForeignPath *path, List *targets,
		  List *restrictions, Plan *outer)
{
	List *clauses = extract_actual_clauses(restrictions, false);
	RowBound bound = find_bound(root, rel);
	List *items =
		list_make3(needed_attributes(rel, clauses), makeInteger(bound.limit), bound.order);

	return make_foreignscan(targets, clauses, rel->relid, NIL, items, NIL, NIL, outer);
}

FdwRoutine *
remote_fdw_routine(void)
{
	FdwRoutine *routine = makeNode(FdwRoutine);

	routine->GetForeignRelSize = estimate_size;
	routine->GetForeignPaths = add_paths;
	routine->GetForeignPlan = make_plan;
	routine->BeginForeignScan = scan_begin;
	routine->IterateForeignScan = scan_iterate;
	routine->ReScanForeignScan = scan_stop;
	routine->EndForeignScan = scan_stop;
	routine->ExplainForeignScan = scan_explain;
	routine->AnalyzeForeignTable = scan_analyze;
	routine->ImportForeignSchema = tables_import;
	return routine;
}
