/*
 * Swapping the storage of two tables, and of their indexes.
 *
 * This is what CLUSTER and REFRESH do at their end, except that they then build
 * every index under the exclusive lock. Here each index has a twin that is ready.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/table.h"
#include "access/toast_internals.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/heap.h"
#include "catalog/indexing.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_publication.h"
#include "commands/tablecmds.h"
#include "storage/lmgr.h"
#include "storage/predicate.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "base/compat.h"
#include "engine/postgres/publishing/publishing.h"

#define SWAP(type, left, right)                                                                    \
	do                                                                                             \
	{                                                                                              \
		type held = (left);                                                                        \
		(left) = (right);                                                                          \
		(right) = held;                                                                            \
	} while (0)

bool
swap_would_be_replicated(Oid schema)
{
	return GetAllTablesPublications() != NIL || GetSchemaPublications(schema) != NIL;
}

static bool
has_exclusion_constraint(Relation table)
{
	ListCell *cell;

	foreach (cell, RelationGetIndexList(table))
	{
		Relation index = relation_open(lfirst_oid(cell), AccessShareLock);
		bool is_exclusion = index->rd_index->indisexclusion;

		relation_close(index, AccessShareLock);
		if (is_exclusion)
			return true;
	}
	return false;
}

/* The test for triggers also covers foreign keys, on either side, and deferrable constraints. */
bool
swap_is_possible(Oid relid)
{
	Relation table = table_open(relid, AccessShareLock);
	bool is_possible = table->rd_rel->relkind == RELKIND_RELATION && table->trigdesc == NULL &&
					   !has_superclass(relid) && find_inheritance_children(relid, NoLock) == NIL &&
					   GetRelationPublications(relid) == NIL &&
					   !swap_would_be_replicated(RelationGetNamespace(table)) &&
					   !has_exclusion_constraint(table);

	table_close(table, NoLock);
	return is_possible;
}

static HeapTuple
class_row(Oid relid)
{
	HeapTuple row = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(relid));

	if (!HeapTupleIsValid(row))
		elog(ERROR, "cache lookup failed for relation %u", relid);
	return row;
}

/* Swaps the marks of new storage, which decide what is logged under wal_level minimal. */
static void
swap_newness(Oid target_id, Oid candidate_id)
{
	Relation target = relation_open(target_id, NoLock);
	Relation candidate = relation_open(candidate_id, NoLock);

	candidate->rd_createSubid = target->rd_createSubid;
	candidate->rd_newRelfilenodeSubid = target->rd_newRelfilenodeSubid;
	candidate->rd_firstRelfilenodeSubid = target->rd_firstRelfilenodeSubid;
	RelationAssumeNewRelfilenode(target);
	relation_close(candidate, NoLock);
	relation_close(target, NoLock);
}

/* Swaps the files of two heaps or two indexes. TOAST tables go too, since the rows name them. */
static void
swap_files(Oid target, Oid candidate)
{
	Relation classes = table_open(RelationRelationId, RowExclusiveLock);
	HeapTuple target_row = class_row(target);
	HeapTuple candidate_row = class_row(candidate);
	Form_pg_class left = (Form_pg_class) GETSTRUCT(target_row);
	Form_pg_class right = (Form_pg_class) GETSTRUCT(candidate_row);

	Assert(left->relnatts == right->relnatts && left->relam == right->relam);
	Assert(OidIsValid(left->relfilenode) && OidIsValid(right->relfilenode));

	SWAP(Oid, left->relfilenode, right->relfilenode);
	SWAP(Oid, left->reltablespace, right->reltablespace);
	SWAP(Oid, left->reltoastrelid, right->reltoastrelid);
	SWAP(char, left->relpersistence, right->relpersistence);
	SWAP(TransactionId, left->relfrozenxid, right->relfrozenxid);
	SWAP(MultiXactId, left->relminmxid, right->relminmxid);
	SWAP(int32, left->relpages, right->relpages);
	SWAP(int32, left->relallvisible, right->relallvisible);
#ifdef HAS_RELALLFROZEN
	SWAP(int32, left->relallfrozen, right->relallfrozen);
#endif
	SWAP(float4, left->reltuples, right->reltuples);
	swap_newness(target, candidate);

	CatalogTupleUpdate(classes, &target_row->t_self, target_row);
	CatalogTupleUpdate(classes, &candidate_row->t_self, candidate_row);
	table_close(classes, RowExclusiveLock);
	InvokeObjectPostAlterHookArg(RelationRelationId, target, 0, InvalidOid, true);

	RemoveStatistics(target, 0);
	CommandCounterIncrement();
	CopyStatistics(candidate, target);
}

static Oid
toast_of(Oid relid)
{
	return ((Form_pg_class) GETSTRUCT(class_row(relid)))->reltoastrelid;
}

static void
adopt_toast(Oid relid)
{
	ObjectAddress table;
	ObjectAddress toast;

	ObjectAddressSet(table, RelationRelationId, relid);
	ObjectAddressSet(toast, RelationRelationId, toast_of(relid));
	if (OidIsValid(toast.objectId))
	{
		deleteDependencyRecordsFor(RelationRelationId, toast.objectId, false);
		recordDependencyOn(&toast, &table, DEPENDENCY_INTERNAL);
	}
}

/* Names the TOAST table after its table's OID, or it could collide with a later table's. */
static void
rename_toast(Oid relid)
{
	Oid toast = toast_of(relid);

	if (OidIsValid(toast))
	{
		RenameRelationInternal(toast, psprintf("pg_toast_%u", relid), true, false);
		RenameRelationInternal(toast_get_valid_index(toast, NoLock),
							   psprintf("pg_toast_%u_index", relid), true, true);
		CommandCounterIncrement();
	}
}

/* Readies the target for the swap. Returns whether it has extended statistics to gather again. */
static bool
prepare_target(Oid relid)
{
	Relation table = table_open(relid, NoLock);
	bool has_extended_statistics = RelationGetStatExtList(table) != NIL;

	CheckTableNotInUse(table, "rebuild");
	TransferPredicateLocksToHeapRelation(table);
	if (OidIsValid(table->rd_rel->reltoastrelid))
		LockRelationOid(table->rd_rel->reltoastrelid, AccessExclusiveLock);
	table_close(table, NoLock);
	return has_extended_statistics;
}

/* Returns the target's indexes that have no twin: those made while the candidate was built. */
static List *
swap_indexes(Oid target, Oid candidate)
{
	List *twins = backend_relation_indexes(candidate);
	List *without_twin = NIL;
	ListCell *cell;

	foreach (cell, backend_relation_indexes(target))
	{
		Relation index = relation_open(lfirst_oid(cell), AccessExclusiveLock);
		Oid twin;

		TransferPredicateLocksToHeapRelation(index);
		relation_close(index, NoLock);
		twin = index_take_match(&twins, index_definition(lfirst_oid(cell)));
		if (OidIsValid(twin))
			swap_files(lfirst_oid(cell), twin);
		else
			without_twin = lappend_oid(without_twin, lfirst_oid(cell));
	}
	return without_twin;
}

void
swap_storage(Engine *engine, Oid target, Oid candidate)
{
	bool has_extended_statistics;
	List *without_twin;
	ListCell *cell;

	Assert(!layout_differs(target, backend_relation_columns(candidate)));
	backend_check_owner(target);
	has_extended_statistics = prepare_target(target);
	without_twin = swap_indexes(target, candidate);
	swap_files(target, candidate);
	adopt_toast(target);
	adopt_toast(candidate);
	backend_run("DROP TABLE %s", backend_relation_sql(candidate));
	rename_toast(target);

	foreach (cell, without_twin)
		backend_run("REINDEX INDEX %s", backend_relation_sql(lfirst_oid(cell)));
	if (has_extended_statistics)
		postgres_session(engine)->to_analyze = target;
}
