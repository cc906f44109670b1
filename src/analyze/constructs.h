/* Which kinds of work a model does, as its parse tree tells. */
#ifndef TRANSFORMER_ANALYZE_CONSTRUCTS_H
#define TRANSFORMER_ANALYZE_CONSTRUCTS_H

#include "analyze/syntax.h"

typedef struct Constructs
{
	bool has_row_number;
	bool has_join;
	bool has_aggregate;
} Constructs;

/* Adds the query's, apart from its look-ups in its own table and in CTEs with that prefix. */
extern void constructs_add(Constructs *found, SelectStmt *query, const RelationName *table,
						   const char *skipped_prefix);

#endif
