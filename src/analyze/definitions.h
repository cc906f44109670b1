/* The definitions that a query's result depends on, as text that changes when they do. */
#ifndef TRANSFORMER_ANALYZE_DEFINITIONS_H
#define TRANSFORMER_ANALYZE_DEFINITIONS_H

#include "lib/stringinfo.h"
#include "utils/relcache.h"
#include "utils/snapshot.h"

#include "analyze/query.h"

/* Of a table: its columns. Of a view: its query. */
extern void definition_of_relation(StringInfo out, Relation relation);
extern void definition_of_columns(StringInfo out, TupleDesc columns);

/*
 * No lock keeps these from changing while a query runs. So both return false if one has
 * changed since the snapshot.
 */
extern bool definitions_of_functions(StringInfo out, const Analysis *analysis, Snapshot snapshot);
extern bool definitions_of_types(StringInfo out, const Analysis *analysis, Snapshot snapshot);

#endif
