/* What a query reads and calls, by PostgreSQL's own analysis. */
#ifndef TRANSFORMER_ANALYZE_QUERY_H
#define TRANSFORMER_ANALYZE_QUERY_H

#include "access/tupdesc.h"
#include "catalog/pg_proc.h"
#include "nodes/parsenodes.h"

typedef struct Analysis
{
	Query *expanded; /* with views and row security in place, as the planner would get it */
	TupleDesc columns;

	/* OIDs, each once. relations has the views too, but no table's children. */
	List *relations;
	List *functions;
	char volatility; /* PROVOLATILE_*, of the least stable part */

	/* NULL, or why it may read more than relations: "calls f(), whose reads cannot be seen". */
	const char *opacity;
} Analysis;

/* query is an analyzed SELECT, INSERT, UPDATE, DELETE or MERGE, and is not changed. */
extern Analysis *analyze_query(const Query *query);

/* Whether the query could see the table's rows or definition, by any path. */
extern bool analysis_may_see(const Analysis *analysis, Oid relid);

#endif
