/* The columns from which an incremental model resumes. */
#ifndef TRANSFORMER_MATERIALIZE_WATERMARKS_H
#define TRANSFORMER_MATERIALIZE_WATERMARKS_H

#include "materialize/job.h"

/* How many of a table's latest days are read, to see what steps it takes. */
#define DAYS_THAT_SHOW_A_PATTERN 400

/* The ColumnInfo of each of the names that is a column of the job's table, without repeats. */
extern List *table_columns_among(const Job *job, const List *names);

/* The columns whose latest value the query asks for, or its template did while it was compiled. */
extern List *watermark_columns(const Job *job, const char *query);

/* compile_node() for an incremental model, whose template may query for the start of its window. */
extern char *incremental_compile(Job *job);

#endif
