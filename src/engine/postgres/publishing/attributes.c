/*
 * Changing the names and types of many columns of a table that is empty.
 *
 * For each column, ALTER TYPE updates the catalog rows of all that follow it,
 * and RENAME reads them all. For a few hundred that takes seconds under the exclusive lock.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/heap.h"
#include "catalog/indexing.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "commands/tablecmds.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "engine/postgres/publishing/publishing.h"

bool
attributes_are_plain(Oid relid)
{
	Relation table = table_open(relid, AccessShareLock);
	bool is_plain = table->rd_rel->relkind == RELKIND_RELATION &&
					!OidIsValid(table->rd_rel->reloftype) && !has_superclass(relid) &&
					find_inheritance_children(relid, NoLock) == NIL &&
					postgres_hypertable_dimensions(relid) == NIL;

	table_close(table, NoLock);
	return is_plain;
}

static void
depend_on(Oid relid, AttrNumber number, Oid catalog, Oid object)
{
	ObjectAddress column = {RelationRelationId, relid, number};

	if (OidIsValid(object))
		recordDependencyOn(&column, &(ObjectAddress){catalog, object}, DEPENDENCY_NORMAL);
}

static void
record_dependencies(Oid relid)
{
	TupleDesc columns = backend_relation_columns(relid);

	deleteDependencyRecordsForClass(RelationRelationId, relid, TypeRelationId, DEPENDENCY_NORMAL);
	deleteDependencyRecordsForClass(RelationRelationId, relid, CollationRelationId,
									DEPENDENCY_NORMAL);
	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);

		if (column->attisdropped)
			continue;
		depend_on(relid, column->attnum, TypeRelationId, column->atttypid);
		depend_on(relid, column->attnum, CollationRelationId, column->attcollation);
	}
}

static HeapTuple
copy_row(Oid relid, int number)
{
	HeapTuple row = SearchSysCacheCopyAttNum(relid, (AttrNumber) number);

	if (!HeapTupleIsValid(row))
		elog(ERROR, "cache lookup failed for attribute %d of relation %u", number, relid);
	return row;
}

void
attributes_set_names(Oid relid, const Bitmapset *numbers, TupleDesc layout)
{
	Relation catalog = table_open(AttributeRelationId, RowExclusiveLock);

	Assert(backend_holds_lock(relid, AccessExclusiveLock) && attributes_are_plain(relid));
	backend_check_owner(relid);
	for (int n = -1; (n = bms_next_member(numbers, n)) >= 0;)
	{
		HeapTuple row = copy_row(relid, n);

		((Form_pg_attribute) GETSTRUCT(row))->attname = TupleDescAttr(layout, n - 1)->attname;
		CatalogTupleUpdate(catalog, &row->t_self, row);
	}
	table_close(catalog, RowExclusiveLock);
	CommandCounterIncrement();
}

static void
set_type(Relation catalog, Oid relid, Form_pg_attribute wanted)
{
	HeapTuple row = copy_row(relid, wanted->attnum);
	Form_pg_attribute column = (Form_pg_attribute) GETSTRUCT(row);

	Assert(!column->atthasmissing && !column->atthasdef);
	column->atttypid = wanted->atttypid;
	column->atttypmod = wanted->atttypmod;
	column->attcollation = wanted->attcollation;
	column->attndims = wanted->attndims;
	column->attlen = wanted->attlen;
	column->attbyval = wanted->attbyval;
	column->attalign = wanted->attalign;
	column->attstorage = wanted->attstorage;
	column->attcompression = wanted->attcompression;
	CatalogTupleUpdate(catalog, &row->t_self, row);
	RemoveStatistics(relid, wanted->attnum);
}

void
attributes_set_types(Oid relid, const Bitmapset *numbers, TupleDesc layout)
{
	Relation table = table_open(relid, NoLock);
	Relation catalog = table_open(AttributeRelationId, RowExclusiveLock);

	Assert(backend_holds_lock(relid, AccessExclusiveLock) && attributes_are_plain(relid));
	backend_check_owner(relid);
	CheckTableNotInUse(table, "rebuild");
	RelationClearMissing(table);
	table_close(table, NoLock);
	CommandCounterIncrement();
	for (int n = -1; (n = bms_next_member(numbers, n)) >= 0;)
		set_type(catalog, relid, TupleDescAttr(layout, n - 1));
	table_close(catalog, RowExclusiveLock);
	CommandCounterIncrement();
	record_dependencies(relid);
	CommandCounterIncrement();
}
