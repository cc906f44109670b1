/* The wrappers' callbacks that are not the planner's. */
#ifndef TRANSFORMER_REMOTE_FDW_H
#define TRANSFORMER_REMOTE_FDW_H

#include "foreign/fdwapi.h"

/* The items of a plan's fdw_private. */
enum
{
	PLAN_ATTRIBUTES, /* a Bitmapset's members, as reader_create() takes them */
	PLAN_LIMIT,		 /* an Integer: how many rows the query above needs, or 0 for all */
	PLAN_ORDER		 /* which those are: a list of (attribute, descends, nulls first) */
};

/* scan.c */
extern void scan_begin(ForeignScanState *node, int flags);
extern TupleTableSlot *scan_iterate(ForeignScanState *node);
extern void scan_stop(ForeignScanState *node);
extern void scan_explain(ForeignScanState *node, struct ExplainState *explain);
extern bool scan_analyze(Relation relation, AcquireSampleRowsFunc *sample, BlockNumber *pages);

/* tables.c */
extern List *tables_import(ImportForeignSchemaStmt *statement, Oid serverid);

#endif
