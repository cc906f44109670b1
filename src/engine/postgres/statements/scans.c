/*
 * Reading sources as they were when the run began, and models as they are now.
 *
 * No one snapshot shows both. But a scan keeps the snapshot that the executor has
 * when it fetches its first row, so each scan is given its own for that one call.
 * Parallel workers get a single snapshot: a Gather whose scans disagree runs alone.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/relscan.h"
#include "access/visibilitymap.h"
#include "access/xact.h"
#include "catalog/catalog.h"
#include "catalog/pg_inherits.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "analyze/query.h"
#include "backend/snapshot.h"
#include "catalog/query.h"
#include "engine/postgres/statements/statements.h"

/* A user's statement while it runs. */
typedef struct Scope
{
	Snapshots snapshots;
	const char *sql;
	Query *query;
	int trigger_depth;
	bool is_opaque; /* known only if the plan is parallel */
} Scope;

/* The snapshot that the scans under a Gather need. */
typedef struct Agreement
{
	Snapshot snapshot;
	bool is_impossible;
} Agreement;

static Scope *scope = NULL;
static ExecutorStart_hook_type next_executor_start = NULL;
static Engine *tracked_engine = NULL;

Snapshots
scans_open_snapshots(Engine *engine)
{
	const Session *session = engine->session;
	Snapshots snapshots = {engine};

	if (session->pin != NULL && session->pin->snapshot != NULL)
		snapshots.pin = snapshot_from_text(session->pin->snapshot, session->pin->holder);
	if (session->mode.moment != NULL)
		snapshots.moment = snapshot_from_text(session->mode.moment, MyProcPid);
	return snapshots;
}

void
scans_close_snapshots(const Snapshots *snapshots)
{
	UnregisterSnapshot(snapshots->pin);
	UnregisterSnapshot(snapshots->moment);
}

static bool
is_source(const Engine *engine, Oid relid)
{
	ListCell *cell;

	foreach (cell, lcons_oid(relid, relation_ancestors(relid)))
		if (postgres_is_projects(engine, lfirst_oid(cell)) ||
			source_pin_has_written(engine->session->pin, lfirst_oid(cell)))
			return false;
	return true;
}

static void
note_written(SourcePin *pin, Oid relid)
{
	MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(pin->written));

	if (!source_pin_has_written(pin, relid))
		value_append(pin->written, value_int(relid));
	MemoryContextSwitchTo(caller);
}

static void
break_pin(SourcePin *pin, const char *cause)
{
	pin->is_broken = pin->may_restart;
	ereport(
		pin->may_restart ? ERROR : WARNING, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
		errmsg("could not read the sources as they were when the run began, because %s", cause));
}

ReadTime
scans_read_time(const Snapshots *snapshots, Relation table)
{
	Oid relid = RelationGetRelid(table);

	/* This includes the queries by which the server checks a foreign key. */
	if (RelationUsesLocalBuffers(table) || CheckRelationLockedByMe(table, RowShareLock, true))
		return READ_OWN_WRITES;
	if (IsCatalogRelation(table) || catalog_has_relation(relid))
		return READ_PRESENT;
	if (snapshots->pin != NULL && is_source(snapshots->engine, relid))
	{
		if (snapshot_fits_relation(snapshots->pin, table))
			return READ_AT_PIN;
		break_pin(snapshots->engine->session->pin,
				  psprintf("%s has been replaced", backend_relation_sql(relid)));
		note_written(snapshots->engine->session->pin, relid);
	}
	if (snapshots->moment != NULL && snapshot_fits_relation(snapshots->moment, table))
		return READ_AT_MOMENT;
	return READ_PRESENT;
}

/* Older rows must not replace those of a run that began later, least of all in a snapshot. */
void
postgres_require_pin_after(Engine *engine, int64 transaction)
{
	SourcePin *pin = engine->session->pin;
	Snapshot snapshot;
	bool is_seen;

	if (pin == NULL || pin->snapshot == NULL ||
		U64FromFullTransactionId(ReadNextFullTransactionId()) - transaction > PG_INT32_MAX)
		return;
	snapshot = snapshot_from_text(pin->snapshot, pin->holder);
	is_seen = snapshot_sees_transaction(snapshot, (TransactionId) transaction);
	UnregisterSnapshot(snapshot);
	if (is_seen)
		return;
	break_pin(pin, "another run has built this node since");
	pin->snapshot = NULL;
}

/* NULL for a node that scans no table of this database. */
static Relation
scanned_table(PlanState *node)
{
	switch (nodeTag(node))
	{
		case T_BitmapHeapScanState:
		case T_IndexOnlyScanState:
		case T_IndexScanState:
		case T_SampleScanState:
		case T_SeqScanState:
			return ((ScanState *) node)->ss_currentRelation;
		default:
			return NULL;
	}
}

/* While es_snapshot is lent out, the active one is the query's own, or its Gather's. */
static Snapshot
snapshot_for(PlanState *node)
{
	ReadTime time = scans_read_time(&scope->snapshots, scanned_table(node));

	if (time == READ_AT_PIN)
	{
		PostgresSession *session = postgres_session(scope->snapshots.engine);
		MemoryContext caller = MemoryContextSwitchTo(session->session.memory);

		session->read_at_pin =
			list_append_unique_oid(session->read_at_pin, RelationGetRelid(scanned_table(node)));
		MemoryContextSwitchTo(caller);
		return scope->snapshots.pin;
	}
	if (time == READ_AT_MOMENT && node->state->es_sourceText == scope->sql)
		return scope->snapshots.moment;
	return GetActiveSnapshot();
}

static TupleTableSlot *
fetch_first_row(PlanState *node, Snapshot snapshot)
{
	Snapshot own = node->state->es_snapshot;
	TupleTableSlot *row;

	ExecSetExecProcNode(node, node->ExecProcNodeReal);
	node->state->es_snapshot = snapshot;
	row = node->ExecProcNode(node);
	node->state->es_snapshot = own;
	return row;
}

static TupleTableSlot *
begin_scan(PlanState *node)
{
	Snapshot snapshot = scope != NULL ? snapshot_for(node) : node->state->es_snapshot;
	TableScanDesc begun = ((ScanState *) node)->ss_currentScanDesc;

	/* Before PostgreSQL 17, this kind is begun when the executor starts. */
	if (IsA(node, BitmapHeapScanState) && begun != NULL)
		begun->rs_snapshot = snapshot;
	return fetch_first_row(node, snapshot);
}

static bool
is_same_in_all_snapshots(Relation table)
{
	BlockNumber visible;

	visibilitymap_count(table, &visible, NULL);
	return visible == RelationGetNumberOfBlocks(table);
}

static bool
seek_agreement(PlanState *node, void *context)
{
	Agreement *agreement = context;

	if (scanned_table(node) != NULL && !is_same_in_all_snapshots(scanned_table(node)))
	{
		Snapshot snapshot = snapshot_for(node);

		agreement->is_impossible |= agreement->snapshot != NULL && agreement->snapshot != snapshot;
		agreement->snapshot = snapshot;
	}
	return planstate_tree_walker(node, seek_agreement, context);
}

/* A function that a worker calls would read the models under the pin, too. */
static TupleTableSlot *
begin_gather(PlanState *node)
{
	EState *state = node->state;
	Agreement agreement = {0};
	TupleTableSlot *row;

	if (scope != NULL)
		seek_agreement(node, &agreement);
	if (agreement.snapshot == NULL)
		return fetch_first_row(node, GetActiveSnapshot());
	if (agreement.is_impossible || (scope->is_opaque && agreement.snapshot == scope->snapshots.pin))
	{
		/* A rescan asks again, so this stays off. */
		state->es_use_parallel_mode = false;
		return fetch_first_row(node, GetActiveSnapshot());
	}
	PushActiveSnapshot(agreement.snapshot);
	row = fetch_first_row(node, GetActiveSnapshot());
	PopActiveSnapshot();
	return row;
}

static bool
intercept_scans(PlanState *node, void *context)
{
	if (IsA(node, CustomScanState))
		postgres_session(scope->snapshots.engine)->has_read_unseen = true;
	if (scanned_table(node) != NULL)
		node->ExecProcNode = begin_scan;
	else if (IsA(node, GatherState) || IsA(node, GatherMergeState))
		node->ExecProcNode = begin_gather;
	return planstate_tree_walker(node, intercept_scans, context);
}

static bool
is_opaque(Query *query)
{
	if (query->commandType != CMD_UTILITY)
		return analyze_query(query)->opacity != NULL;
	return !IsA(query->utilityStmt, CreateTableAsStmt) ||
		   is_opaque((Query *) ((CreateTableAsStmt *) query->utilityStmt)->query);
}

/* No scan would notice that a partition has gone. */
static void
check_parents(const List *ranges)
{
	ListCell *cell;

	foreach (cell, ranges)
	{
		const RangeTblEntry *range = lfirst(cell);
		Relation table;

		if (range->rtekind != RTE_RELATION || !has_subclass(range->relid))
			continue;
		table = relation_open(range->relid, AccessShareLock);
		(void) scans_read_time(&scope->snapshots, table);
		relation_close(table, NoLock);
	}
}

static int
trigger_depth(void)
{
	return DatumGetInt32(OidFunctionCall0(F_PG_TRIGGER_DEPTH));
}

/* A trigger is the application's code, and reads the present. */
static void
start_executor(QueryDesc *query, int flags)
{
	(next_executor_start != NULL ? next_executor_start : standard_ExecutorStart)(query, flags);
	if (scope == NULL)
		return;
	if (query->operation != CMD_SELECT || query->plannedstmt->hasModifyingCTE)
		scope->snapshots.engine->session->write_count++;
	if ((scope->snapshots.pin == NULL && scope->snapshots.moment == NULL) ||
		(flags & EXEC_FLAG_EXPLAIN_ONLY) != 0 || trigger_depth() != scope->trigger_depth)
		return;
	if (scope->snapshots.pin != NULL)
		check_parents(query->plannedstmt->rtable);
	if (scope->snapshots.pin != NULL && query->plannedstmt->parallelModeNeeded)
		scope->is_opaque = is_opaque(scope->query);
	intercept_scans(query->planstate, NULL);
}

/*
 * Other commands run queries of their own, which must see the present: to
 * check a constraint, say.
 */
static bool
only_reads_and_writes_rows(const Query *query)
{
	return query->commandType != CMD_UTILITY || IsA(query->utilityStmt, CreateTableAsStmt) ||
		   IsA(query->utilityStmt, RefreshMatViewStmt);
}

static void
run_in_scope(const Statement *statement, Query *query, TransactionBody run, void *arg)
{
	Engine *engine = statement->wrap_state;
	Scope own = {{engine}, statement->sql, query, trigger_depth()};
	Scope *outer = scope;

	if (engine->session->mode.is_in_hook || !only_reads_and_writes_rows(query))
		postgres_session(engine)->has_run_command |= engine->session->script_count > 0;
	else
		own.snapshots = scans_open_snapshots(engine);
	scope = &own;
	PG_TRY();
	{
		run(arg);
	}
	PG_FINALLY();
	{
		scope = outer;
	}
	PG_END_TRY();
	scans_close_snapshots(&own.snapshots);
}

static void
note_writes(XactEvent event, void *arg)
{
	ListCell *cell;

	if (event != XACT_EVENT_PRE_COMMIT || tracked_engine == NULL ||
		(tracked_engine->session->write_count == 0 &&
		 !postgres_session(tracked_engine)->has_run_command) ||
		!TransactionIdIsValid(GetTopTransactionIdIfAny()))
		return;
	foreach (cell, backend_written_relations())
	{
		Oid relid = lfirst_oid(cell);
		char kind = get_rel_relkind(relid);

		if ((RELKIND_HAS_TABLE_AM(kind) || kind == RELKIND_PARTITIONED_TABLE) &&
			kind != RELKIND_TOASTVALUE && get_rel_persistence(relid) != RELPERSISTENCE_TEMP &&
			!catalog_has_relation(relid) && !postgres_is_projects(tracked_engine, relid))
			note_written(tracked_engine->session->pin, relid);
	}
}

/* On first use, so that a session that runs no project has no hook of ours. */
static void
install_hooks(void)
{
	static bool are_installed = false;

	if (are_installed)
		return;
	RegisterXactCallback(note_writes, NULL);
	next_executor_start = ExecutorStart_hook;
	ExecutorStart_hook = start_executor;
	are_installed = true;
}

void
scans_apply(Engine *engine, Statement *statement)
{
	if (engine->session->pin == NULL && engine->session->mode.moment == NULL)
		return;
	install_hooks();
	statement->wrap = run_in_scope;
	statement->wrap_state = engine;
}

void
scans_track_writes(Engine *engine, TransactionBody body, void *arg)
{
	Engine *outer = tracked_engine;

	tracked_engine = engine->session->pin != NULL ? engine : NULL;
	PG_TRY();
	{
		body(arg);
	}
	PG_FINALLY();
	{
		tracked_engine = outer;
	}
	PG_END_TRY();
}
