/* Which kinds of work a model does, as its parse tree tells. */
#include "postgres.h"

#include "nodes/nodeFuncs.h"

#include "analyze/constructs.h"
#include "analyze/window.h"
#include "dialect/dialect.h"

typedef struct Search
{
	Constructs *found;
	const RelationName *table;
	const char *skipped_prefix;
	List *ctes;
} Search;

/* Unnesting a value of the row, or fetching the window's bound, joins nothing. */
static bool
brings_rows(const Search *search, const Node *item)
{
	return !IsA(item, RangeFunction) && !IsA(item, RangeTableFunc) &&
		   !reads_only_table(item, search->ctes, search->table);
}

static void
note_select(Search *search, const SelectStmt *select)
{
	int inputs = 0;
	ListCell *cell;

	foreach (cell, select->fromClause)
		inputs += brings_rows(search, lfirst(cell));
	search->found->has_join |= inputs > 1;
	search->found->has_aggregate |= select->groupClause != NIL || select->havingClause != NULL;
}

static bool
note_constructs(Node *node, void *context)
{
	Search *search = context;

	if (node == NULL ||
		(IsA(node, SelectStmt) && reads_only_table(node, search->ctes, search->table)) ||
		(IsA(node, CommonTableExpr) &&
		 strncmp(((CommonTableExpr *) node)->ctename, search->skipped_prefix,
				 strlen(search->skipped_prefix)) == 0))
		return false;
	if (IsA(node, SelectStmt))
		note_select(search, (SelectStmt *) node);
	else if (IsA(node, JoinExpr))
		search->found->has_join |= brings_rows(search, ((JoinExpr *) node)->larg) &&
								   brings_rows(search, ((JoinExpr *) node)->rarg);
	else if (IsA(node, FuncCall) && ((FuncCall *) node)->over != NULL)
		search->found->has_row_number |=
			strcmp(syntax_last_name(((FuncCall *) node)->funcname), "row_number") == 0;
	else if (IsA(node, FuncCall))
		search->found->has_aggregate |= dialect_is_aggregate((FuncCall *) node);
	return raw_expression_tree_walker(node, note_constructs, search);
}

void
constructs_add(Constructs *found, SelectStmt *query, const RelationName *table,
			   const char *skipped_prefix)
{
	Search search = {found, table, skipped_prefix, syntax_find((Node *) query, T_CommonTableExpr)};

	note_constructs((Node *) query, &search);
}
