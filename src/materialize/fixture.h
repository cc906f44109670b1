/* The rows of a unit test's given and expect, as SQL. */
#ifndef TRANSFORMER_MATERIALIZE_FIXTURE_H
#define TRANSFORMER_MATERIALIZE_FIXTURE_H

#include "engine/engine.h"

/* rows is a list of dicts, and columns a list of ColumnInfo. label names the fixture in errors. */

/* The columns that some row names, in their own order. Any other name is an error. */
extern List *fixture_named_columns(const Value *rows, const List *columns, const char *label);

/* A query for the rows that has all the columns, with their types. A missing value is NULL. */
extern char *fixture_query(const Engine *engine, const Value *rows, const List *columns,
						   const char *label);

/* The columns' quoted names, separated by commas. */
extern char *fixture_column_names(const Engine *engine, const List *columns);

#endif
