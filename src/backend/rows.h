/* A query's rows as the values that dbt gives a template. */
#ifndef TRANSFORMER_BACKEND_ROWS_H
#define TRANSFORMER_BACKEND_ROWS_H

#include "tcop/dest.h"

#include "backend/relation.h"
#include "base/value.h"

typedef struct QueryResult
{
	const char *command; /* "INSERT" */
	int64 rows_affected; /* or -1 */
	List *columns;		 /* ColumnInfo */
	Value *rows;		 /* a list of tuples */
} QueryResult;

/* Fails if there is none: a server may answer anything, and users' SQL may reshape ours. */
extern Value *result_cell(const Value *rows, int row, int column);

#define FETCH_NO_ROWS 0
#define FETCH_ALL_ROWS PG_INT64_MAX

extern QueryResult *result_create(const char *command);

/* Fills in the result's columns, and at most row_limit rows. */
extern DestReceiver *result_collector(QueryResult *result, int64 row_limit);

#endif
