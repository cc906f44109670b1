/* Executing a foreign scan, explaining it, and sampling a table for ANALYZE. */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/sysattr.h"
#include "commands/explain.h"
#include "common/pg_prng.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "base/compat.h"
#include "remote/fdw.h"
#include "remote/filter.h"

/* The engine picks rows by chance, so it is asked for a few more than are needed. */
#define OVERSAMPLING 1.2

typedef struct RemoteScan
{
	TableReader *reader;
	MemoryContext context; /* of one execution */
	const char *sql;	   /* of the latest, or NULL */
} RemoteScan;

static const ForeignScan *
plan_of(const ForeignScanState *node)
{
	return (const ForeignScan *) node->ss.ps.plan;
}

void
scan_begin(ForeignScanState *node, int flags)
{
	Oid view_owner = scan_check_as_user(plan_of(node), node->ss.ps.state);
	RemoteScan *scan = palloc0(sizeof(RemoteScan));
	Bitmapset *attributes = NULL;
	ListCell *cell;

	foreach (cell, list_nth(plan_of(node)->fdw_private, PLAN_ATTRIBUTES))
		attributes = bms_add_member(attributes, lfirst_int(cell));
	scan->reader = reader_create(node->ss.ss_currentRelation,
								 OidIsValid(view_owner) ? view_owner : GetUserId(), attributes);
	scan->context =
		AllocSetContextCreate(CurrentMemoryContext, "foreign scan", ALLOCSET_DEFAULT_SIZES);
	node->fdw_state = scan;
}

static void
append_order(StringInfo sql, const TableReader *reader, const List *order)
{
	ListCell *cell;

	foreach (cell, order)
	{
		const List *key = lfirst(cell);

		appendStringInfo(sql, "%s %s %s NULLS %s",
						 foreach_current_index(cell) == 0 ? " ORDER BY" : ",",
						 reader_column_sql(reader, (AttrNumber) linitial_int(key)),
						 lsecond_int(key) ? "DESC" : "ASC", lthird_int(key) ? "FIRST" : "LAST");
	}
}

/* Written for each execution, since the values decide what can be sent. */
static char *
statement_sql(const ForeignScanState *node, ExprContext *context)
{
	const ForeignScan *plan = plan_of(node);
	const TableReader *reader = ((RemoteScan *) node->fdw_state)->reader;
	int limit = intVal(list_nth(plan->fdw_private, PLAN_LIMIT));
	bool is_exact;
	const char *filter = filter_sql(reader, plan->scan.plan.qual, context, &is_exact);
	StringInfoData sql;

	initStringInfo(&sql);
	appendStringInfoString(&sql, reader_select_sql(reader));
	if (filter != NULL)
		appendStringInfo(&sql, " WHERE %s", filter);
	if (limit > 0 && is_exact)
	{
		append_order(&sql, reader, list_nth(plan->fdw_private, PLAN_ORDER));
		appendStringInfo(&sql, " LIMIT %d", limit);
	}
	return sql.data;
}

static void
start(ForeignScanState *node)
{
	RemoteScan *scan = node->fdw_state;
	MemoryContext caller = MemoryContextSwitchTo(scan->context);

	scan->sql = NULL;
	MemoryContextReset(scan->context);
	scan->sql = statement_sql(node, node->ss.ps.ps_ExprContext);
	reader_start(scan->reader, scan->sql);
	MemoryContextSwitchTo(caller);
}

TupleTableSlot *
scan_iterate(ForeignScanState *node)
{
	RemoteScan *scan = node->fdw_state;
	TupleTableSlot *slot = ExecClearTuple(node->ss.ss_ScanTupleSlot);

	if (scan->reader->query == NULL)
		start(node);
	if (reader_next(scan->reader, slot->tts_values, slot->tts_isnull))
		ExecStoreVirtualTuple(slot);
	return slot;
}

void
scan_stop(ForeignScanState *node)
{
	reader_stop(((RemoteScan *) node->fdw_state)->reader);
}

void
scan_explain(ForeignScanState *node, ExplainState *explain)
{
	const RemoteScan *scan = node->fdw_state;

	if (!explain->verbose)
		return;
	ExplainPropertyText("Remote URL", scan->reader->connection->url, explain);
	ExplainPropertyText("Remote SQL", scan->sql != NULL ? scan->sql : statement_sql(node, NULL),
						explain);
}

static double
count_rows(const TableReader *reader)
{
	const List *rows =
		remote_fetch_text(reader->connection, psprintf("SELECT count(*) FROM %s", reader->from));

	if (list_length(rows) != 1 || list_length(linitial(rows)) != 1 ||
		linitial((List *) linitial(rows)) == NULL)
		elog(ERROR, "remote count has no value");
	return (double) pg_strtoint64(linitial((List *) linitial(rows)));
}

/* Keeps each row with the same chance. */
static int
fill_reservoir(TableReader *reader, HeapTuple *kept, int capacity)
{
	TupleDesc description = RelationGetDescr(reader->relation);
	Datum *values = palloc0(description->natts * sizeof(Datum));
	bool *nulls = palloc(description->natts * sizeof(bool));
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext scratch = AllocSetContextCreate(caller, "sampled row", ALLOCSET_DEFAULT_SIZES);
	int64 seen = 0;

	for (;; seen++)
	{
		uint64 place =
			seen < capacity ? seen : pg_prng_uint64_range(&pg_global_prng_state, 0, seen);
		bool has_row;

		MemoryContextReset(scratch);
		MemoryContextSwitchTo(scratch);
		has_row = reader_next(reader, values, nulls);
		MemoryContextSwitchTo(caller);
		if (!has_row)
			return (int) Min(seen, capacity);
		if (place >= (uint64) capacity)
			continue;
		if (seen >= capacity)
			heap_freetuple(kept[place]);
		kept[place] = heap_form_tuple(description, values, nulls);
	}
}

static int
sample_rows(Relation relation, int level, HeapTuple *kept, int capacity, double *total,
			double *dead)
{
	TableReader *reader = reader_create(relation, relation->rd_rel->relowner,
										bms_make_singleton(-FirstLowInvalidHeapAttributeNumber));
	const char *sql = reader_select_sql(reader);
	int count;

	*total = count_rows(reader);
	*dead = 0;
	if (*total > capacity * OVERSAMPLING)
		sql = psprintf("%s TABLESAMPLE BERNOULLI (%.12f)", sql,
					   100 * capacity * OVERSAMPLING / *total);
	reader_start(reader, sql);
	count = fill_reservoir(reader, kept, capacity);
	reader_stop(reader);
	ereport(level, errmsg("\"%s\": table contains %.0f rows, %d rows in sample",
						  RelationGetRelationName(relation), *total, count));
	return count;
}

bool
scan_analyze(Relation relation, AcquireSampleRowsFunc *sample, BlockNumber *pages)
{
	*sample = sample_rows;
	*pages = 1;
	return true;
}
