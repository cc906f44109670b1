/* Which days an incremental model reads, as its parse tree tells. */
#ifndef TRANSFORMER_STANDARD_WINDOW_H
#define TRANSFORMER_STANDARD_WINDOW_H

#include "nodes/parsenodes.h"

#include "engine/engine.h"

typedef struct Window
{
	bool is_filtered; /* the result comes from scans that have a filter on the column */

	/*
	 * How far the narrowest filter reaches back, from the table's last day or
	 * from today. NaN if no filter has a form that says.
	 */
	double days;
} Window;

extern Window window_measure(SelectStmt *query, const RelationName *table, const char *column);

/* The length of an interval, given as its input function takes it. */
extern double interval_days(const char *text, int32 typmod);

/* Whether that table is all that the query selects from. */
extern bool query_reads_only(const Node *query, const RelationName *table);

/* Whether an item of FROM is a query of that table alone, or names a CTE that is one. */
extern bool item_reads_only(const Node *item, const List *ctes, const RelationName *table);

/* All the CommonTableExprs of a query, at any depth. */
extern List *query_ctes(SelectStmt *query);

#endif
