/* Finds an incremental model's filters on its date column, and how far back they reach. */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_type.h"
#include "utils/builtins.h"
#include "utils/float.h"
#include "utils/timestamp.h"

#include "analyze/window.h"
#include "base/bounds.h"
#include "base/words.h"

#define UNKNOWN get_float8_nan()

#define CLOCK_FUNCTIONS "now, getdate, sysdate, transaction_timestamp, statement_timestamp"
#define ADDING_FUNCTIONS "dateadd, date_add, timeadd, timestampadd"

/* Each gives a time that is no later than its last argument. */
#define ROUNDING_FUNCTIONS "max, date, to_date, date_trunc"

typedef struct Search
{
	const RelationName *table;
	const char *column;
	List *ctes;
	List *entered_ctes;
	List *filtered_ctes;
	double days;
} Search;

/* In any letter case, since the table's name may be as Snowflake stores it. */
bool
reads_only_table(const Node *node, const List *ctes, const RelationName *table)
{
	const RangeVar *from = syntax_sole_table(node, ctes);

	return from != NULL && from->schemaname != NULL &&
		   pg_strcasecmp(from->schemaname, table->schema) == 0 &&
		   pg_strcasecmp(from->relname, table->identifier) == 0;
}

double
interval_days(const char *text, int32 typmod)
{
	const Interval *span = DatumGetIntervalP(DirectFunctionCall3(
		interval_in, CStringGetDatum(text), ObjectIdGetDatum(InvalidOid), Int32GetDatum(typmod)));

	return (double) span->month * DAYS_PER_MONTH + span->day + (double) span->time / USECS_PER_DAY;
}

static const char *
string_constant(const Node *node)
{
	const A_Const *constant = (const A_Const *) node;

	return IsA(node, A_Const) && !constant->isnull && IsA(&constant->val, String)
			   ? constant->val.sval.sval
			   : NULL;
}

static const char *
operator_of(const Node *node)
{
	const A_Expr *expression = (const A_Expr *) node;

	return IsA(node, A_Expr) ? syntax_last_name(expression->name) : "";
}

/* A number, or an interval in days. */
static double
amount(const Node *node)
{
	const A_Const *constant = (const A_Const *) node;
	const A_Expr *expression = (const A_Expr *) node;
	const TypeCast *cast = (const TypeCast *) node;
	Oid type;
	int32 typmod;

	check_stack_depth();
	if (IsA(node, A_Const))
		return !constant->isnull && IsA(&constant->val, Integer) ? constant->val.ival.ival
																 : UNKNOWN;
	if (strcmp(operator_of(node), "*") == 0 && expression->lexpr != NULL)
		return amount(expression->lexpr) * amount(expression->rexpr);
	if (strcmp(operator_of(node), "-") == 0)
		return (expression->lexpr ? amount(expression->lexpr) : 0) - amount(expression->rexpr);
	if (!IsA(node, TypeCast))
		return UNKNOWN;
	if (string_constant(cast->arg) == NULL ||
		strcmp(syntax_last_name(cast->typeName->names), "interval") != 0)
		return amount(cast->arg);
	typenameTypeIdAndMod(NULL, cast->typeName, &type, &typmod);
	return interval_days(string_constant(cast->arg), typmod);
}

static double
unit_days(const Node *unit)
{
	const char *name = IsA(unit, ColumnRef) ? syntax_last_name(((const ColumnRef *) unit)->fields)
											: string_constant(unit);

	return name != NULL ? interval_days(psprintf("1 %s", name), -1) : UNKNOWN;
}

/* What gives a column of that name in a CTE of the model's own table; or NULL. */
static const Node *
bound_in_cte(const Search *search, const ColumnRef *column)
{
	ListCell *cte;
	ListCell *cell;

	foreach (cte, search->ctes)
	{
		const Node *query = lfirst_node(CommonTableExpr, cte)->ctequery;

		foreach (cell, reads_only_table(query, search->ctes, search->table)
						   ? ((SelectStmt *) query)->targetList
						   : NIL)
		{
			const ResTarget *target = lfirst(cell);

			if (target->name != NULL && strcmp(target->name, syntax_last_name(column->fields)) == 0)
				return target->val;
		}
	}
	return NULL;
}

static double days_back(const Search *search, const Node *node, bool is_in_table);

static double
call_days_back(const Search *search, const FuncCall *call, bool is_in_table)
{
	const char *name = syntax_last_name(call->funcname);

	if (call->args == NIL)
		return words_contain(CLOCK_FUNCTIONS, name) ? 0 : UNKNOWN;
	if (words_contain(ROUNDING_FUNCTIONS, name))
		return days_back(search, llast(call->args), is_in_table);
	if (words_contain("nvl, ifnull", name))
		return days_back(search, linitial(call->args), is_in_table);
	if (words_contain(ADDING_FUNCTIONS, name) && list_length(call->args) == 3)
		return days_back(search, lthird(call->args), is_in_table) -
			   amount(lsecond(call->args)) * unit_days(linitial(call->args));
	return UNKNOWN;
}

static double
subquery_days_back(const Search *search, const Node *query)
{
	const List *targets = castNode(SelectStmt, unconstify(Node *, query))->targetList;

	if (list_length(targets) != 1)
		return UNKNOWN;
	return days_back(search, linitial_node(ResTarget, targets)->val,
					 reads_only_table(query, search->ctes, search->table));
}

static double
sum_days_back(const Search *search, const A_Expr *sum, bool is_in_table)
{
	const char *operator= syntax_last_name(sum->name);

	if (sum->lexpr == NULL || !words_contain("+, -", operator))
		return UNKNOWN;
	return days_back(search, sum->lexpr, is_in_table) +
		   (operator[0] == '-' ? amount(sum->rexpr) : - amount(sum->rexpr));
}

/* How long before the table's last day, or before today, the expression's time is. */
static double
days_back(const Search *search, const Node *node, bool is_in_table)
{
	check_stack_depth();
	switch (node != NULL ? nodeTag(node) : T_Invalid)
	{
		case T_SQLValueFunction:
			return 0;
		case T_ColumnRef:
			return is_in_table
					   ? 0
					   : days_back(search, bound_in_cte(search, (const ColumnRef *) node), true);
		case T_TypeCast:
			return days_back(search, ((const TypeCast *) node)->arg, is_in_table);
		case T_CoalesceExpr:
			return days_back(search, linitial(((const CoalesceExpr *) node)->args), is_in_table);
		case T_SubLink:
			return subquery_days_back(search, ((const SubLink *) node)->subselect);
		case T_FuncCall:
			return call_days_back(search, (const FuncCall *) node, is_in_table);
		case T_A_Expr:
			return sum_days_back(search, (const A_Expr *) node, is_in_table);
		default:
			return UNKNOWN;
	}
}

/* Whether an expression depends on the row at hand. The unit in dateadd(day, ...) is no column. */
static bool
reads_row(Node *node, void *context)
{
	const FuncCall *call = (const FuncCall *) node;

	if (node == NULL || IsA(node, SelectStmt))
		return false;
	if (IsA(node, ColumnRef))
		return bound_in_cte(context, (const ColumnRef *) node) == NULL;
	if (IsA(node, FuncCall) && words_contain(ADDING_FUNCTIONS, syntax_last_name(call->funcname)))
		return reads_row((Node *) list_copy_tail(call->args, 1), context);
	return raw_expression_tree_walker(node, reads_row, context);
}

/* Under a function or a cast the column would prune no partition. */
static bool
is_date_column(const Search *search, const Node *node)
{
	return node != NULL && IsA(node, ColumnRef) &&
		   pg_strcasecmp(syntax_last_name(((const ColumnRef *) node)->fields), search->column) == 0;
}

/* A strict bound leaves its own day out, and an equality all days but one. */
static bool
note_bound(Search *search, Node *bound, const char *operator)
{
	double days = days_back(search, bound, false);

	if (reads_row(bound, search))
		return false;
	if (words_contain("<, >", operator))
		days -= 1;
	search->days = fmin(search->days, strcmp(operator, "=") == 0 ? 0 : days);
	return true;
}

static bool
comparison_filters(Search *search, const A_Expr *comparison)
{
	const char *operator= syntax_last_name(comparison->name);

	if (comparison->kind == AEXPR_DISTINCT)
		return false;
	if (is_date_column(search, comparison->lexpr) && comparison->kind == AEXPR_BETWEEN)
		return note_bound(search, linitial(castNode(List, comparison->rexpr)), ">=");
	if (is_date_column(search, comparison->lexpr) && words_contain(">=, >, =", operator))
		return note_bound(search, comparison->rexpr, operator);
	return comparison->lexpr != NULL && is_date_column(search, comparison->rexpr) &&
		   words_contain("<=, <, =", operator) && note_bound(search, comparison->lexpr, operator);
}

/* An arm of OR that ignores the row, such as a test for an empty table, spoils no filter. */
static bool
condition_filters(Search *search, const Node *node)
{
	const BoolExpr *junction = (const BoolExpr *) node;
	bool any = false;
	bool all = true;
	ListCell *cell;

	check_stack_depth();
	if (node != NULL && IsA(node, A_Expr))
		return comparison_filters(search, (const A_Expr *) node);
	if (node != NULL && IsA(node, SubLink))
		return is_date_column(search, ((const SubLink *) node)->testexpr);
	if (node == NULL || !IsA(node, BoolExpr) || junction->boolop == NOT_EXPR)
		return false;
	foreach (cell, junction->args)
	{
		bool filters = condition_filters(search, lfirst(cell));

		any |= filters;
		all &= filters || (!IsA(lfirst(cell), A_Const) && !reads_row(lfirst(cell), search));
	}
	return any && (junction->boolop == AND_EXPR || all);
}

static bool
has_window_across_days(Node *node, void *context)
{
	const WindowDef *window =
		node != NULL && IsA(node, FuncCall) ? ((FuncCall *) node)->over : NULL;
	ListCell *cell;

	if (window == NULL)
		return node != NULL && !IsA(node, SelectStmt) &&
			   raw_expression_tree_walker(node, has_window_across_days, context);
	foreach (cell, window->partitionClause)
		if (is_date_column(context, lfirst(cell)))
			return false;
	return true;
}

/* The query that a query selects from, if that is all it selects from; or NULL. */
static const SelectStmt *
sole_input(const Search *search, const SelectStmt *select)
{
	const Node *input = list_length(select->fromClause) == 1 ? linitial(select->fromClause) : NULL;
	const CommonTableExpr *cte = input != NULL ? syntax_cte_named(search->ctes, input) : NULL;

	if (cte != NULL)
		input = cte->ctequery;
	else if (input != NULL && IsA(input, RangeSubselect))
		input = ((const RangeSubselect *) input)->subquery;
	return input != NULL && IsA(input, SelectStmt) ? (const SelectStmt *) input : NULL;
}

/*
 * A filter above a window function comes after the scan. The bound on
 * depth ends a recursive CTE.
 */
static bool
filter_reaches_scan(Search *search, const SelectStmt *select)
{
	for (int depth = 0;
		 depth < LIMIT_NESTING_DEPTH && (select = sole_input(search, select)) != NULL; depth++)
	{
		if (has_window_across_days((Node *) list_make2(select->targetList, select->windowClause),
								   search))
			return false;
	}
	return true;
}

static bool rows_are_filtered(Search *search, const Node *node);

static bool
cte_is_filtered(Search *search, CommonTableExpr *cte)
{
	if (!list_member_ptr(search->entered_ctes, cte))
	{
		search->entered_ctes = lappend(search->entered_ctes, cte);
		if (rows_are_filtered(search, cte->ctequery))
			search->filtered_ctes = lappend(search->filtered_ctes, cte);
	}
	return list_member_ptr(search->filtered_ctes, cte);
}

/* The side of an outer join that may be missing limits nothing. */
static bool
join_is_filtered(Search *search, const JoinExpr *join)
{
	bool left = join->jointype != JOIN_RIGHT && rows_are_filtered(search, join->larg);
	bool right = join->jointype != JOIN_LEFT && rows_are_filtered(search, join->rarg);

	if (join->jointype == JOIN_FULL)
		return left && right;
	return (join->jointype == JOIN_INNER && condition_filters(search, join->quals)) || left ||
		   right;
}

static bool
select_is_filtered(Search *search, const SelectStmt *select)
{
	bool is_filtered;
	ListCell *cell;

	if (select->op != SETOP_NONE)
		return rows_are_filtered(search, (Node *) select->larg) &&
			   (select->op != SETOP_UNION || rows_are_filtered(search, (Node *) select->rarg));
	if (reads_only_table((const Node *) select, search->ctes, search->table))
		return false;
	is_filtered = select->whereClause != NULL && filter_reaches_scan(search, select) &&
				  condition_filters(search, select->whereClause);
	foreach (cell, select->fromClause)
		is_filtered |= rows_are_filtered(search, lfirst(cell));
	return is_filtered;
}

/* Of a query, or an item of FROM. */
static bool
rows_are_filtered(Search *search, const Node *node)
{
	CommonTableExpr *cte = syntax_cte_named(search->ctes, node);

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (cte != NULL)
		return cte_is_filtered(search, cte);
	if (IsA(node, RangeSubselect))
		return rows_are_filtered(search, ((const RangeSubselect *) node)->subquery);
	if (IsA(node, JoinExpr))
		return join_is_filtered(search, (const JoinExpr *) node);
	return IsA(node, SelectStmt) && select_is_filtered(search, (const SelectStmt *) node);
}

Window
window_measure(SelectStmt *query, const RelationName *table, const char *column)
{
	Search search = {.table = table,
					 .column = column,
					 .ctes = syntax_find((Node *) query, T_CommonTableExpr),
					 .days = UNKNOWN};
	bool is_filtered = rows_are_filtered(&search, (Node *) query);

	return (Window){is_filtered, is_filtered ? search.days : UNKNOWN};
}
