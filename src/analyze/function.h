/* What the result of a function may depend on, besides its arguments. */
#ifndef TRANSFORMER_ANALYZE_FUNCTION_H
#define TRANSFORMER_ANALYZE_FUNCTION_H

#include "access/htup.h"
#include "catalog/pg_proc.h"
#include "nodes/pg_list.h"

/* Whether it may read a table or a catalog, for all that its declaration tells. */
extern bool function_may_read(Form_pg_proc function);

/* Whether it may depend on more than that, the role and the settings for formatting values. */
extern bool function_is_unstable(Form_pg_proc function);

/* Whether it takes the words "now" and "today" for times. */
extern bool function_parses_times(Form_pg_proc function);

/* A user's SQL function as analyzed Query trees; NIL if it has none that show what it does. */
extern List *function_body(HeapTuple function);

/* The expressions that give its arguments' defaults. */
extern List *function_defaults(HeapTuple function);

/* The OIDs of the functions that do a user's aggregate's work; NIL for any other function. */
extern List *function_parts(Form_pg_proc function);

#endif
