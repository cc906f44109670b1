/* What the catalogs alone prove about a test. */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/transam.h"
#include "access/xact.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/typcache.h"

#include "base/compat.h"
#include "engine/postgres/postgres_shortcuts.h"

/* These neither fail nor give null for any arguments that are not null. */
static const Oid total_functions[] = {
	F_BTRIM_TEXT, F_INT8_INT2,	  F_INT8_INT4,	  F_LENGTH_TEXT,  F_MD5_BYTEA,	F_MD5_TEXT,
	F_NUMERIC_EQ, F_NUMERIC_GE,	  F_NUMERIC_GT,	  F_NUMERIC_LE,	  F_NUMERIC_LT, F_NUMERIC_NE,
	F_TEXTCAT,	  F_NUMERIC_INT2, F_NUMERIC_INT4, F_NUMERIC_INT8, F_TEXT_BOOL,	F_TEXT_BPCHAR,
};

static bool
is_total(Oid function)
{
	for (size_t i = 0; i < lengthof(total_functions); i++)
		if (total_functions[i] == function)
			return true;
	return false;
}

/* Being leakproof means raising no error that depends on the arguments. */
static bool
function_may_fail(Oid function, void *context)
{
	return !is_total(function) &&
		   (function >= FirstNormalObjectId || !get_func_leakproof(function));
}

static bool
prints_builtin_type(const CoerceViaIO *cast)
{
	return (cast->resulttype == TEXTOID || cast->resulttype == VARCHAROID) &&
		   exprType((Node *) cast->arg) < FirstNormalObjectId;
}

static bool
may_fail(Node *node, void *context)
{
	if (node == NULL)
		return false;
	switch (nodeTag(node))
	{
		case T_DistinctExpr:
		case T_FuncExpr:
		case T_NullIfExpr:
		case T_OpExpr:
		case T_ScalarArrayOpExpr:
			if (check_functions_in_node(node, function_may_fail, NULL))
				return true;
			break;
		case T_CoerceViaIO:
			if (!prints_builtin_type((CoerceViaIO *) node))
				return true;
			break;
		case T_BoolExpr:
		case T_BooleanTest:
		case T_CaseExpr:
		case T_CaseTestExpr:
		case T_CoalesceExpr:
		case T_Const:
		case T_List:
		case T_NullTest:
		case T_RelabelType:
		case T_Var:
			break;
		default:
			return true;
	}
	return expression_tree_walker(node, may_fail, context);
}

bool
expression_cannot_fail(Node *expression)
{
	return !may_fail(expression, NULL);
}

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
	return is_total(function) && count_never_null(shape, arguments) == list_length(arguments);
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
			return prints_builtin_type((CoerceViaIO *) node) &&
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
