/* Questions to a raw parse tree. */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"

#include "analyze/syntax.h"

typedef struct Search
{
	NodeTag type;
	List *found;
} Search;

static bool
collect(Node *node, void *context)
{
	Search *search = context;

	if (node != NULL && nodeTag(node) == search->type)
		search->found = lappend(search->found, node);
	return raw_expression_tree_walker(node, collect, context);
}

List *
syntax_find(Node *tree, NodeTag type)
{
	Search search = {type};

	collect(tree, &search);
	return search.found;
}

char *
syntax_last_name(const List *names)
{
	return IsA(llast(names), String) ? strVal(llast(names)) : "*";
}

bool
syntax_names_table(const RangeVar *relation, const RelationName *table)
{
	return relation != NULL && relation->schemaname != NULL &&
		   strcmp(relation->schemaname, table->schema) == 0 &&
		   strcmp(relation->relname, table->identifier) == 0;
}

const RangeVar *
syntax_column_table(const ColumnRef *column)
{
	int table = list_length(column->fields) - 2;

	if (table < 1)
		return NULL;
	return makeRangeVar(strVal(list_nth(column->fields, table - 1)),
						strVal(list_nth(column->fields, table)), -1);
}

static int
cte_position(const List *ctes, const Node *item)
{
	const RangeVar *name = (const RangeVar *) item;
	int position = IsA(item, RangeVar) && name->schemaname == NULL ? list_length(ctes) - 1 : -1;

	while (position >= 0 &&
		   strcmp(list_nth_node(CommonTableExpr, ctes, position)->ctename, name->relname) != 0)
		position--;
	return position;
}

CommonTableExpr *
syntax_cte_named(const List *ctes, const Node *item)
{
	int position = cte_position(ctes, item);

	return position >= 0 ? list_nth(ctes, position) : NULL;
}

const RangeVar *
syntax_sole_table(const Node *node, const List *ctes)
{
	const SelectStmt *select = (const SelectStmt *) node;
	int position = cte_position(ctes, node);

	check_stack_depth();
	if (position >= 0)
		return syntax_sole_table(list_nth_node(CommonTableExpr, ctes, position)->ctequery,
								 list_truncate(list_copy(ctes), position));
	if (IsA(node, RangeSubselect))
		return syntax_sole_table(((const RangeSubselect *) node)->subquery, ctes);
	if (IsA(node, SelectStmt) && list_length(select->fromClause) == 1)
		return syntax_sole_table(
			linitial(select->fromClause),
			list_concat_copy(ctes, select->withClause != NULL ? select->withClause->ctes : NIL));
	return IsA(node, RangeVar) ? (const RangeVar *) node : NULL;
}
