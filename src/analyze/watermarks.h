/* Where an incremental model resumes: "where day >= (select max(day) - 2 from this)". */
#ifndef TRANSFORMER_ANALYZE_WATERMARKS_H
#define TRANSFORMER_ANALYZE_WATERMARKS_H

#include "analyze/syntax.h"

/* One place where the query asks its table for the latest value of a column. */
typedef struct Mark
{
	const char *column;
	const RangeVar *table;
	int call; /* where max() is called on just that column, or -1 */
} Mark;

typedef struct Watermarks
{
	/* Names, which need not be those of the table's columns. */
	List *columns; /* whose latest value is asked for */
	List *inputs;  /* the same, and those in an expression whose latest value is asked for */
	List *bounded; /* those that have a lower bound anywhere in the query */

	List *marks;
	List *bounds; /* SubLink: a lower bound that reads the table and nothing else */
} Watermarks;

extern Watermarks *watermarks_find(Node *query, const RelationName *table);

#endif
