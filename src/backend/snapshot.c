/* Snapshots that are kept for later statements. */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "storage/proc.h"
#include "storage/procarray.h"
#include "tcop/pquery.h"
#include "utils/fmgroids.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "backend/snapshot.h"
#include "base/digest.h"

static Oid called_function = InvalidOid;

char *
snapshot_to_text(Snapshot snapshot)
{
	Size size = EstimateSnapshotSpace(snapshot);
	char *bytes = palloc0(size);

	SerializeSnapshot(snapshot, bytes);
	return hex_from_bytes(bytes, size);
}

/* Lowering our xmin also keeps the planner from an index that is too new for the snapshot. */
Snapshot
snapshot_from_text(const char *text, int holder)
{
	size_t size;
	Snapshot snapshot = RestoreSnapshot(hex_to_bytes(text, &size));

	Assert(ActiveSnapshotSet());
	if (TransactionIdPrecedes(snapshot->xmin, MyProc->xmin))
	{
		PGPROC *process = BackendPidGetProc(holder);

		if (process == NULL || !ProcArrayInstallRestoredXmin(snapshot->xmin, process))
			ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("the run's snapshot of its sources is gone"));
	}
	snapshot->curcid = GetCurrentCommandId(false);
	return RegisterSnapshot(snapshot);
}

bool
snapshot_sees_transaction(Snapshot snapshot, TransactionId xid)
{
	return TransactionIdIsCurrentTransactionId(xid) || !XidInMVCCSnapshot(xid, snapshot);
}

void
snapshot_note_call(Oid function)
{
	called_function = function;
}

/* A plan lists the relations that it reads, and each function that is not built in. A portal with a
 * name may be the cursor of a function. */
bool
snapshot_of_call_is_unused(void)
{
	const PlannedStmt *plan;
	ListCell *cell;

	if (IsolationUsesXactSnapshot() || ActivePortal == NULL || ActivePortal->name[0] != '\0' ||
		ActivePortal->strategy != PORTAL_ONE_SELECT || ActivePortal->queryDesc == NULL ||
		!ThereAreNoReadyPortals())
		return false;
	plan = ActivePortal->queryDesc->plannedstmt;
	foreach (cell, plan->invalItems)
		if (lfirst_node(PlanInvalItem, cell)->hashValue !=
			GetSysCacheHashValue1(PROCOID, ObjectIdGetDatum(called_function)))
			return false;
	return plan->invalItems != NIL && plan->relationOids == NIL;
}

/* As SnapshotResetXmin(), which does nothing while a statement runs. */
void
snapshot_keep_only(Snapshot snapshot)
{
	InvalidateCatalogSnapshot();
	MyProc->xmin = snapshot != NULL ? snapshot->xmin : InvalidTransactionId;
	if (snapshot != NULL)
		TransactionXmin = snapshot->xmin;
}

/* Of the rows that have the key in the index's first column. A NULL snapshot is the latest. */
static List *
catalog_oids(Oid catalog_id, Oid index, AttrNumber key_column, Oid key, AttrNumber wanted,
			 Snapshot snapshot)
{
	Relation catalog = table_open(catalog_id, AccessShareLock);
	List *oids = NIL;
	ScanKeyData condition;
	SysScanDesc scan;
	HeapTuple row;
	bool is_null;

	ScanKeyInit(&condition, key_column, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(key));
	scan = systable_beginscan(catalog, index, true, snapshot, 1, &condition);
	while (HeapTupleIsValid(row = systable_getnext(scan)))
		oids = lappend_oid(
			oids, DatumGetObjectId(heap_getattr(row, wanted, RelationGetDescr(catalog), &is_null)));
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return oids;
}

/* NIL if the snapshot has no such relation. */
static List *
storage_in(Snapshot snapshot, Oid relid)
{
	return catalog_oids(RelationRelationId, ClassOidIndexId, Anum_pg_class_oid, relid,
						Anum_pg_class_relfilenode, snapshot);
}

static List *
children_in(Snapshot snapshot, Oid relid)
{
	return catalog_oids(InheritsRelationId, InheritsParentIndexId, Anum_pg_inherits_inhparent,
						relid, Anum_pg_inherits_inhrelid, snapshot);
}

/* A child that was made since has no row that the snapshot sees, which is as it should be. */
bool
snapshot_fits_relation(Snapshot snapshot, Relation relation)
{
	Oid relid = RelationGetRelid(relation);
	List *storage = storage_in(snapshot, relid);
	List *then;
	List *now;
	ListCell *cell;

	if (storage == NIL)
		return has_superclass(relid);
	if (linitial_oid(storage) != relation->rd_rel->relfilenode)
		return false;

	then = children_in(snapshot, relid);
	now = relation->rd_rel->relhassubclass ? children_in(NULL, relid) : NIL;
	if (equal(then, now))
		return true;
	foreach (cell, list_difference_oid(now, then))
		if (storage_in(snapshot, lfirst_oid(cell)) != NIL)
			return false;
	return list_difference_oid(then, now) == NIL;
}

List *
relation_ancestors(Oid relid)
{
	List *found = list_make1_oid(relid);

	for (int i = 0; i < list_length(found); i++)
		found = list_concat_unique_oid(
			found,
			catalog_oids(InheritsRelationId, InheritsRelidSeqnoIndexId, Anum_pg_inherits_inhrelid,
						 list_nth_oid(found, i), Anum_pg_inherits_inhparent, NULL));
	return list_delete_first(found);
}
