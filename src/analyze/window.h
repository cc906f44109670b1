/* Which days an incremental model reads, as its parse tree tells. */
#ifndef TRANSFORMER_ANALYZE_WINDOW_H
#define TRANSFORMER_ANALYZE_WINDOW_H

#include "analyze/syntax.h"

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

/* Whether that table is all that a query, or an item of FROM, selects from. */
extern bool reads_only_table(const Node *node, const List *ctes, const RelationName *table);

#endif
