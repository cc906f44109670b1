/* Finds where a query asks its own table for the latest value of a column. */
#include "postgres.h"

#include "nodes/nodeFuncs.h"

#include "analyze/watermarks.h"
#include "base/words.h"

typedef struct Search
{
	const RelationName *table;
	Watermarks *found;

	/* Where the walk is. */
	List *ctes;			   /* the innermost last */
	const RangeVar *input; /* the table, if it is all that this SELECT reads */
	bool is_in_comparison;
} Search;

/* NULL if the node is not a column. */
static char *
column_name(const Node *node)
{
	const List *fields = node != NULL && IsA(node, ColumnRef) ? ((ColumnRef *) node)->fields : NIL;

	return fields != NIL && IsA(llast(fields), String) ? strVal(llast(fields)) : NULL;
}

static bool
collect_columns(Node *node, void *context)
{
	List **names = context;

	if (column_name(node) != NULL)
		*names = lappend(*names, column_name(node));
	return node != NULL && !IsA(node, SelectStmt) &&
		   raw_expression_tree_walker(node, collect_columns, context);
}

static void
note_latest(Search *search, Node *expression, int call)
{
	List *names = NIL;
	ListCell *cell;

	if (column_name(expression) != NULL)
		search->found->columns = lappend(search->found->columns, column_name(expression));
	collect_columns(expression, &names);
	foreach (cell, names)
	{
		Mark *mark = palloc(sizeof(Mark));

		*mark = (Mark){lfirst(cell), search->input, column_name(expression) != NULL ? call : -1};
		search->found->marks = lappend(search->found->marks, mark);
		search->found->inputs = lappend(search->found->inputs, lfirst(cell));
	}
}

static void
enter_select(Search *search, const SelectStmt *select)
{
	const SortBy *order = select->sortClause != NIL ? linitial(select->sortClause) : NULL;
	const RangeVar *input = syntax_sole_table((const Node *) select, search->ctes);

	search->input = syntax_names_table(input, search->table) ? input : NULL;
	if (select->withClause != NULL)
		search->ctes = list_concat_copy(search->ctes, select->withClause->ctes);
	search->is_in_comparison = false;
	if (search->input != NULL && select->limitCount != NULL && order != NULL &&
		order->sortby_dir == SORTBY_DESC)
		note_latest(search, order->node, -1);
}

static void
enter_operator(Search *search, const A_Expr *expression)
{
	const char *name = syntax_last_name(expression->name);
	bool is_plain = expression->kind == AEXPR_OP;

	if (expression->kind == AEXPR_BETWEEN || (is_plain && words_contain(">, >=", name)))
	{
		search->is_in_comparison = true;
		collect_columns(expression->lexpr, &search->found->bounded);
	}
	else if (is_plain && words_contain("<, <=", name))
		collect_columns(expression->rexpr, &search->found->bounded);
}

static void
enter_call(Search *search, const FuncCall *call)
{
	if (search->input != NULL && strcmp(syntax_last_name(call->funcname), "max") == 0 &&
		list_length(call->args) == 1 && call->over == NULL)
		note_latest(search, linitial(call->args), call->location);
}

/* Another name could mean one of the outer query's CTEs. */
static bool
names_only_table(Node *subquery, const RelationName *table)
{
	ListCell *cell;

	foreach (cell, syntax_find(subquery, T_RangeVar))
		if (!syntax_names_table(lfirst(cell), table))
			return false;
	return true;
}

static bool
walk(Node *node, void *context)
{
	Search *search = context;
	Search before = *search;
	int marks_before = list_length(search->found->marks);

	if (node == NULL)
		return false;
	if (IsA(node, SelectStmt))
		enter_select(search, (SelectStmt *) node);
	else if (IsA(node, A_Expr))
		enter_operator(search, (A_Expr *) node);
	else if (IsA(node, FuncCall))
		enter_call(search, (FuncCall *) node);

	raw_expression_tree_walker(node, walk, search);

	if (IsA(node, SubLink) && ((SubLink *) node)->subLinkType == EXPR_SUBLINK &&
		before.is_in_comparison && list_length(search->found->marks) > marks_before &&
		names_only_table(((SubLink *) node)->subselect, search->table))
		search->found->bounds = lappend(search->found->bounds, node);
	search->ctes = before.ctes;
	search->input = before.input;
	search->is_in_comparison = before.is_in_comparison;
	return false;
}

Watermarks *
watermarks_find(Node *query, const RelationName *table)
{
	Search search = {table, palloc0(sizeof(Watermarks))};

	walk(query, &search);
	return search.found;
}
