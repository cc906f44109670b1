/* Works out the columns of a SELECT, and expands GROUP BY ALL. */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "parser/parse_target.h"

#include "dialect/calls.h"
#include "dialect/select.h"

typedef struct GroupByAll
{
	Rewrite rewrite;
	Select *select;
} GroupByAll;

static bool
is_star(const ResTarget *item)
{
	if (IsA(item->val, ColumnRef))
		return IsA(llast(((ColumnRef *) item->val)->fields), A_Star);
	return IsA(item->val, A_Indirection) &&
		   IsA(llast(((A_Indirection *) item->val)->indirection), A_Star);
}

static List *
add_column(List *columns, const char *name, const ResTarget *item)
{
	OutputColumn *column = palloc(sizeof(OutputColumn));

	*column = (OutputColumn){pstrdup(name), item};
	return lappend(columns, column);
}

/* The scope is needed only if there is a star. */
static List *
list_columns(const SelectStmt *node, ParseState *scope)
{
	List *columns = NIL;
	ListCell *cell;
	ListCell *entry;

	foreach (cell, node->targetList)
	{
		ResTarget *item = lfirst(cell);

		if (!is_star(item))
		{
			columns = add_column(columns, item->name ? item->name : FigureColname(item->val), item);
			continue;
		}
		foreach (entry, transformTargetList(scope, list_make1(copyObjectImpl(item)),
											EXPR_KIND_SELECT_TARGET))
			columns = add_column(columns, lfirst_node(TargetEntry, entry)->resname, item);
	}
	return columns;
}

static void
inspect_scope(ParseState *scope, void *arg)
{
	Select *select = arg;
	ListCell *cell;

	select->columns = list_columns(select->node, scope);
	foreach (cell, scope->p_namespace)
	{
		const ParseNamespaceItem *relation = lfirst(cell);

		if (relation->p_cols_visible)
			select->inputs =
				list_concat(select->inputs, copyObjectImpl(relation->p_names->colnames));
	}
}

/* Aggregates in a subquery are the subquery's. */
static bool
has_aggregate_or_window(Node *node, void *tr)
{
	if (node == NULL || IsA(node, SelectStmt))
		return false;
	return IsA(node, GroupingFunc) || call_reads_many_rows(tr, node) ||
		   raw_expression_tree_walker(node, has_aggregate_or_window, tr);
}

static bool
has_star(const SelectStmt *node)
{
	ListCell *cell;

	foreach (cell, node->targetList)
	{
		if (is_star(lfirst(cell)))
			return true;
	}
	return false;
}

static void
write_group_by_all(Translation *tr, Rewrite *rewrite)
{
	Select *select = ((GroupByAll *) rewrite)->select;
	int keys = 0;
	ListCell *cell;

	if (!select->scope.answered && has_star(select->node))
	{
		output_text(tr, "$%d", probe_insist(tr, &select->scope, "GROUP BY ALL with a star"));
		return;
	}
	foreach (cell, select->scope.answered ? select->columns : list_columns(select->node, NULL))
	{
		if (!has_aggregate_or_window(((OutputColumn *) lfirst(cell))->item->val, tr))
			output_text(tr, keys++ > 0 ? ", %d" : "%d", foreach_current_index(cell) + 1);
	}
	if (keys == 0)
		output_text(tr, "()");
}

static void
mark_group_by_all(Translation *tr, Select *select, const Node *key)
{
	int index = translation_token_at(tr, exprLocation(key));
	GroupByAll *all;

	if (!IsA(key, A_Const) || !sql_token_is(&tr->tokens[index], "all"))
		return;
	all = palloc(sizeof(GroupByAll));
	*all = (GroupByAll){{{index, index + 1}, write_group_by_all}, select};
	tr->marks[index].rewrite = &all->rewrite;
}

void
select_mark(Translation *tr, const SelectStmt *node)
{
	Select *select = palloc(sizeof(Select));

	*select = (Select){.node = node, .scope = {.inspect = inspect_scope, .arg = select}};
	if (node->groupClause != NIL)
		mark_group_by_all(tr, select, linitial(node->groupClause));
	if (node->windowClause != NIL)
		qualify_mark(tr, select, llast(node->windowClause));
}
