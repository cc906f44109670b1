/* What the catalogs alone prove about a test. */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/typcache.h"

#include "analyze/expression.h"
#include "base/compat.h"
#include "engine/postgres/shortcuts/shortcuts.h"

/*
 * A foreign table's constraints are only declared, a child by inheritance has
 * its own, and an old snapshot may see rows from before a constraint was added.
 */
static bool
enforces_constraints(Oid relid)
{
	bool is_partitioned = get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE;
	ListCell *cell;

	foreach (cell, find_all_inheritors(relid, AccessShareLock, NULL))
		if (get_rel_relkind(lfirst_oid(cell)) == RELKIND_FOREIGN_TABLE ||
			(lfirst_oid(cell) != relid && !is_partitioned))
			return false;
	return !IsolationUsesXactSnapshot();
}

static bool
column_is_never_null(const TestShape *shape, const Var *column)
{
	Relation table = table_open(list_nth_oid(shape->relations, column->varno - 1), AccessShareLock);
	bool is_never_null = compat_has_valid_not_null(RelationGetDescr(table), column->varattno - 1) &&
						 enforces_constraints(RelationGetRelid(table));

	table_close(table, NoLock);
	return is_never_null;
}

static bool is_never_null(const TestShape *shape, Node *node);

static int
count_never_null(const TestShape *shape, const List *expressions)
{
	int count = 0;
	ListCell *cell;

	foreach (cell, expressions)
		count += is_never_null(shape, lfirst(cell));
	return count;
}

static bool
call_is_never_null(const TestShape *shape, Oid function, const List *arguments)
{
	return function_is_total(function) &&
		   count_never_null(shape, arguments) == list_length(arguments);
}

static bool
is_never_null(const TestShape *shape, Node *node)
{
	check_stack_depth();
	switch (nodeTag(node))
	{
		case T_Var:
			return column_is_never_null(shape, (Var *) node);
		case T_Const:
			return !((Const *) node)->constisnull;
		case T_BooleanTest:
		case T_NullTest:
			return true;
		case T_RelabelType:
			return is_never_null(shape, (Node *) ((RelabelType *) node)->arg);
		case T_CoerceViaIO:
			return cast_is_total((CoerceViaIO *) node) &&
				   is_never_null(shape, (Node *) ((CoerceViaIO *) node)->arg);
		case T_CoalesceExpr:
			return count_never_null(shape, ((CoalesceExpr *) node)->args) > 0;
		case T_FuncExpr:
			return call_is_never_null(shape, ((FuncExpr *) node)->funcid,
									  ((FuncExpr *) node)->args);
		case T_OpExpr:
			return call_is_never_null(shape, ((OpExpr *) node)->opfuncid, ((OpExpr *) node)->args);
		default:
			return false;
	}
}

static bool
has_impossible_condition(const TestShape *shape)
{
	ListCell *cell;

	foreach (cell, shape->conditions)
	{
		const NullTest *test = lfirst(cell);

		if (IsA(test, NullTest) && test->nulltesttype == IS_NULL && !test->argisrow &&
			is_never_null(shape, (Node *) test->arg))
			return true;
	}
	return false;
}

/* Whether rows that agree on the key would collide in this column of a unique index. */
static bool
key_covers_column(const TestShape *shape, Relation index, int position)
{
	ListCell *cell;

	foreach (cell, shape->key)
	{
		Node *part = lfirst(cell);
		const Var *column =
			(Var *) (IsA(part, RelabelType) ? (Node *) ((RelabelType *) part)->arg : part);

		if (IsA(column, Var) && column->varattno == index->rd_index->indkey.values[position] &&
			exprCollation(part) == index->rd_indcollation[position] &&
			op_in_opfamily(lookup_type_cache(exprType(part), TYPECACHE_EQ_OPR)->eq_opr,
						   index->rd_opfamily[position]))
			return shape->skips_null_keys || index->rd_index->indnullsnotdistinct ||
				   column_is_never_null(shape, column);
	}
	return false;
}

static bool
index_forbids_repeats(const TestShape *shape, Relation index)
{
	if (!index->rd_index->indisunique || !index->rd_index->indisvalid ||
		!index->rd_index->indimmediate || RelationGetIndexPredicate(index) != NIL)
		return false;
	for (int i = 0; i < IndexRelationGetNumberOfKeyAttributes(index); i++)
		if (!key_covers_column(shape, index, i))
			return false;
	return true;
}

static bool
has_unique_index(const TestShape *shape)
{
	Relation table = table_open(linitial_oid(shape->relations), AccessShareLock);
	List *indexes = RelationGetIndexList(table);
	bool is_found = false;
	ListCell *cell;

	foreach (cell, indexes)
	{
		Relation index = index_open(lfirst_oid(cell), AccessShareLock);

		is_found = is_found || index_forbids_repeats(shape, index);
		index_close(index, NoLock);
	}
	table_close(table, NoLock);
	return is_found && enforces_constraints(linitial_oid(shape->relations));
}

/* A query that might fail has to run, since its error would be the test's result. */
bool
constraints_prove_empty(const TestShape *shape)
{
	if (!expression_cannot_fail((Node *) list_make2(shape->conditions, shape->key)))
		return false;
	return has_impossible_condition(shape) ||
		   (shape->key != NIL && list_length(shape->relations) == 1 && has_unique_index(shape));
}
