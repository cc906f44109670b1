/* Whether an expression can fail. */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "analyze/expression.h"

static const Oid total_functions[] = {
	F_BTRIM_TEXT, F_INT8_INT2,	  F_INT8_INT4,	  F_LENGTH_TEXT,  F_MD5_BYTEA,	F_MD5_TEXT,
	F_NUMERIC_EQ, F_NUMERIC_GE,	  F_NUMERIC_GT,	  F_NUMERIC_LE,	  F_NUMERIC_LT, F_NUMERIC_NE,
	F_TEXTCAT,	  F_NUMERIC_INT2, F_NUMERIC_INT4, F_NUMERIC_INT8, F_TEXT_BOOL,	F_TEXT_BPCHAR,
};

bool
function_is_total(Oid function)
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
	return !function_is_total(function) &&
		   (function >= FirstNormalObjectId || !get_func_leakproof(function));
}

bool
cast_is_total(const CoerceViaIO *cast)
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
			if (!cast_is_total((CoerceViaIO *) node))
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
