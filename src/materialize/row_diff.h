/* Comparing two sets of rows, for a person to read. */
#ifndef TRANSFORMER_MATERIALIZE_ROW_DIFF_H
#define TRANSFORMER_MATERIALIZE_ROW_DIFF_H

#include "engine/engine.h"

/*
 * A table of the rows that only one side has, or NULL if there are none. Rows
 * are tuples; their order does not count, but how often each occurs does.
 */
extern char *row_diff(const List *columns, const List *expected, const List *actual);

#endif
