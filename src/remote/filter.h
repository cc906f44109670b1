/* A scan's conditions as remote SQL. */
#ifndef TRANSFORMER_REMOTE_FILTER_H
#define TRANSFORMER_REMOTE_FILTER_H

#include "nodes/execnodes.h"

#include "remote/reader.h"

/*
 * A condition that keeps at least the rows that all the clauses keep, or NULL.
 * *is_exact says whether it keeps no others. Without a context to evaluate them
 * in, values that are not constants are shown as "?".
 */
extern char *filter_sql(const TableReader *reader, const List *clauses, ExprContext *context,
						bool *is_exact);

/* The column of a number, date or time that an expression merely widens, or NULL. */
extern const Var *filter_ordered_column(const Expr *expression);

#endif
