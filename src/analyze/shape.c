/* Reducing a test's query to conditions on rows, and perhaps a key that must not repeat. */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/fmgroids.h"
#include "utils/typcache.h"

#include "analyze/shape.h"
#include "base/compat.h"

/* One level of the query, while its subqueries are merged into the shape. */
typedef struct Level
{
	TestShape *shape;
	Query *query;
	const struct Level *outer;

	/* By range table index: a relation's number in the shape, or a subquery's outputs. */
	int *numbers;
	List **outputs;

	bool met_opaque;
} Level;

static bool merge_query(TestShape *shape, Query *query, const Level *outer, List **outputs);
static Node *substitute(Node *node, void *context);

static Node *
substitute_column(const Var *column, Level *level)
{
	const RangeTblEntry *source;
	Node *output;

	if (column->varlevelsup > 0 || column->varattno <= 0)
		return NULL;
	source = rt_fetch(column->varno, level->query->rtable);
	if (source->rtekind == RTE_RELATION)
		return (Node *) makeVar(level->numbers[column->varno], column->varattno, column->vartype,
								column->vartypmod, column->varcollid, 0);
	if (source->rtekind == RTE_JOIN)
		return substitute(list_nth(source->joinaliasvars, column->varattno - 1), level);
	if (source->rtekind == RTE_SUBQUERY || source->rtekind == RTE_CTE)
	{
		output = list_nth(level->outputs[column->varno], column->varattno - 1);
		return copyObject(output);
	}

	/* merge_source() has refused every other kind but the grouping step. */
	return substitute(compat_group_expression(source, column->varattno - 1), level);
}

/* COLLATE does not survive simplification in a form that an index's definition could show. */
static Node *
substitute(Node *node, void *context)
{
	Level *level = context;
	Node *replacement = NULL;

	if (node == NULL)
		return NULL;
	CHECK_FOR_INTERRUPTS();
	if (IsA(node, Var))
		replacement = substitute_column((Var *) node, level);
	else if (!IsA(node, Aggref) && !IsA(node, GroupingFunc) && !IsA(node, CollateExpr))
		return expression_tree_mutator(node, substitute, context);
	level->met_opaque |= replacement == NULL;
	return replacement;
}

/* The expression in terms of one row of each relation, or NULL if that does not determine it. */
static Node *
of_rows(Level *level, Node *expression)
{
	Node *result;

	level->met_opaque = false;
	result = substitute(expression, level);
	return level->met_opaque ? NULL : eval_const_expressions(NULL, result);
}

/* A condition on groups that were picked for their size is not one on rows. */
static bool
merge_condition(Level *level, Node *condition)
{
	TestShape *shape = level->shape;

	if (condition == NULL)
		return true;
	if (shape->key != NIL || (condition = of_rows(level, condition)) == NULL)
		return false;
	shape->conditions = list_concat(
		shape->conditions, make_ands_implicit(canonicalize_qual((Expr *) condition, false)));
	return true;
}

/* One that is not inlined computes all of its columns, and any of them may fail. */
static bool
merge_cte(Level *level, const RangeTblEntry *source, List **outputs)
{
	const Level *owner = level;
	ListCell *cell;

	for (Index up = source->ctelevelsup; up > 0; up--)
		owner = owner->outer;
	foreach (cell, owner->query->cteList)
	{
		const CommonTableExpr *cte = lfirst(cell);

		if (strcmp(cte->ctename, source->ctename) == 0)
			return cte->cterefcount == 1 && cte->ctematerialized != CTEMaterializeAlways &&
				   merge_query(level->shape, castNode(Query, cte->ctequery), owner, outputs);
	}
	return false;
}

static bool
merge_source(Level *level, int index)
{
	const RangeTblEntry *source = rt_fetch(index, level->query->rtable);
	TestShape *shape = level->shape;

	if (shape->key != NIL || source->securityQuals != NIL || source->security_barrier ||
		source->lateral)
		return false;
	switch (source->rtekind)
	{
		case RTE_RELATION:
			shape->relations = lappend_oid(shape->relations, source->relid);
			level->numbers[index] = list_length(shape->relations);
			return source->inh && source->tablesample == NULL;
		case RTE_SUBQUERY:
			return merge_query(shape, source->subquery, level, &level->outputs[index]);
		case RTE_CTE:
			return merge_cte(level, source, &level->outputs[index]);
		default:
			return false;
	}
}

static bool
merge_from(Level *level, Node *item)
{
	ListCell *cell;

	check_stack_depth();
	if (IsA(item, RangeTblRef))
		return merge_source(level, ((RangeTblRef *) item)->rtindex);
	if (IsA(item, JoinExpr))
	{
		JoinExpr *join = (JoinExpr *) item;

		return join->jointype == JOIN_INNER && merge_from(level, join->larg) &&
			   merge_from(level, join->rarg) && merge_condition(level, join->quals);
	}
	foreach (cell, castNode(FromExpr, item)->fromlist)
		if (!merge_from(level, lfirst(cell)))
			return false;
	return merge_condition(level, ((FromExpr *) item)->quals);
}

static bool
is_row_count(const Node *node)
{
	return IsA(node, Aggref) && ((Aggref *) node)->aggfnoid == F_COUNT_ &&
		   ((Aggref *) node)->aggfilter == NULL;
}

static bool
has_other_aggregate(Node *node, void *context)
{
	if (node == NULL || is_row_count(node))
		return false;
	return IsA(node, Aggref) || expression_tree_walker(node, has_other_aggregate, context);
}

/* count(*) > 1 */
static bool
asks_for_repeats(const Node *having)
{
	const OpExpr *comparison = (const OpExpr *) having;
	const Const *bound;

	if (!IsA(having, OpExpr) || comparison->opfuncid != F_INT84GT)
		return false;
	bound = lsecond(comparison->args);
	return is_row_count(linitial(comparison->args)) && IsA(bound, Const) && !bound->constisnull &&
		   DatumGetInt32(bound->constvalue) == 1;
}

static bool
merge_key(Level *level)
{
	ListCell *cell;

	foreach (cell, level->query->groupClause)
	{
		SortGroupClause *group = lfirst(cell);
		Node *part = of_rows(level, get_sortgroupclause_expr(group, level->query->targetList));

		if (part == NULL ||
			group->eqop != lookup_type_cache(exprType(part), TYPECACHE_EQ_OPR)->eq_opr)
			return false;
		level->shape->key = lappend(level->shape->key, part);
	}
	return true;
}

/* A group shows the values of one of its rows, so what no row meets, no group does. */
static bool
merge_grouping(Level *level, bool is_whole_shape)
{
	const Query *query = level->query;

	if (query->groupClause == NIL)
		return !query->hasAggs && query->havingQual == NULL;
	if (level->shape->key != NIL || has_other_aggregate((Node *) query->targetList, NULL))
		return false;
	return query->havingQual == NULL ||
		   (is_whole_shape && asks_for_repeats(query->havingQual) && merge_key(level));
}

static bool
is_plain(const Query *query)
{
	return query->commandType == CMD_SELECT && query->setOperations == NULL &&
		   !query->hasWindowFuncs && !query->hasTargetSRFs && !query->hasSubLinks &&
		   !query->hasRecursive && !query->hasModifyingCTE && !query->hasForUpdate &&
		   query->groupingSets == NIL && query->distinctClause == NIL && query->sortClause == NIL &&
		   query->limitOffset == NULL && query->limitCount == NULL;
}

static bool
merge_query(TestShape *shape, Query *query, const Level *outer, List **outputs)
{
	int count = list_length(query->rtable) + 1;
	Level level = {shape, query, outer, palloc0(count * sizeof(int)),
				   palloc0(count * sizeof(List *))};
	bool is_whole_shape = shape->relations == NIL && shape->conditions == NIL;
	ListCell *cell;

	if (!is_plain(query) || !merge_from(&level, (Node *) query->jointree) ||
		!merge_grouping(&level, is_whole_shape))
		return false;
	foreach (cell, query->targetList)
		*outputs =
			lappend(*outputs, of_rows(&level, (Node *) lfirst_node(TargetEntry, cell)->expr));
	return true;
}

/* So that a costly key is computed once for each row, not twice. */
static void
absorb_null_test(TestShape *shape)
{
	ListCell *cell;

	foreach (cell, shape->conditions)
	{
		const NullTest *test = lfirst(cell);

		if (IsA(test, NullTest) && test->nulltesttype == IS_NOT_NULL && !test->argisrow &&
			equal(test->arg, linitial(shape->key)))
		{
			shape->conditions = foreach_delete_current(shape->conditions, cell);
			shape->skips_null_keys = true;
		}
	}
}

TestShape *
test_shape(Query *query)
{
	TestShape *shape = palloc0(sizeof(TestShape));
	List *outputs = NIL;

	if (!merge_query(shape, query, NULL, &outputs) || shape->relations == NIL)
		return NULL;
	if (list_length(shape->key) == 1)
		absorb_null_test(shape);
	return shape;
}
