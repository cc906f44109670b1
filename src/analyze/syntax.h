/* Questions to a raw parse tree, for a query whose tables need not exist yet. */
#ifndef TRANSFORMER_ANALYZE_SYNTAX_H
#define TRANSFORMER_ANALYZE_SYNTAX_H

#include "backend/relation.h"

/* All the nodes of one type in the tree, outer ones first. */
extern List *syntax_find(Node *tree, NodeTag type);

/* The last part of a dotted name, or "*". */
extern char *syntax_last_name(const List *names);

/* Whether the relation is that table, by its qualified name. */
extern bool syntax_names_table(const RangeVar *relation, const RelationName *table);

/* The table's name, if a reference such as schema.table.column has it; or NULL. */
extern const RangeVar *syntax_column_table(const ColumnRef *column);

/* The CTE that an item of FROM names, the innermost if there are several; or NULL. */
extern CommonTableExpr *syntax_cte_named(const List *ctes, const Node *item);

/*
 * The one table behind a query or an item of FROM, perhaps through subqueries and the CTEs,
 * which are listed outermost first. NULL if it reads several, or anything but a table.
 */
extern const RangeVar *syntax_sole_table(const Node *node, const List *ctes);

#endif
