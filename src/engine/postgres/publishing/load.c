/*
 * Making a heap and filling it with frozen rows.
 *
 * Frozen rows are visible to every snapshot, which is what keeps a reader with
 * an older one from finding a rebuilt table empty. That is sound only in storage
 * that this subtransaction made, since a rollback then discards all of it.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/heaptoast.h"
#include "access/multixact.h"
#include "access/tableam.h"
#include "access/toast_compression.h"
#include "access/xact.h"
#include "catalog/pg_type.h"
#include "commands/cluster.h"
#include "commands/defrem.h"
#include "commands/tablecmds.h"
#include "commands/tablespace.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "engine/postgres/publishing/publishing.h"

/* Rows are written in batches, which saves WAL and marks the pages all-visible. */
#define BATCH_ROWS 1000
#define BATCH_BYTES 65536

#define INSERT_OPTIONS (TABLE_INSERT_SKIP_FSM | TABLE_INSERT_FROZEN)

typedef struct Loader
{
	DestReceiver receiver;
	Relation table;
	CommandId command;
	BulkInsertState bulk;
	MemoryContext context;
	MemoryContext scratch;
	TupleTableSlot *slots[BATCH_ROWS];
	int count;
	Size bytes;
	const char *column; /* whose text is being read, or NULL */
	Digest content;
} Loader;

static char *
gap_name(int index)
{
	return psprintf("transformer gap %d", index + 1);
}

static ColumnDef *
column_definition(TupleDesc layout, int index, TupleDesc model)
{
	Form_pg_attribute column = TupleDescAttr(layout, index);
	ColumnDef *definition;

	if (column->attisdropped)
		return makeColumnDef(gap_name(index), INT4OID, -1, InvalidOid);

	definition = makeColumnDef(NameStr(column->attname), column->atttypid, column->atttypmod,
							   column->attcollation);
	if (model != NULL && index < model->natts &&
		column_is_same(column, TupleDescAttr(model, index)))
	{
		char compression = TupleDescAttr(model, index)->attcompression;

		definition->storage = TupleDescAttr(model, index)->attstorage;
		if (CompressionMethodIsValid(compression))
			definition->compression = pstrdup(GetCompressionMethodName(compression));
	}
	return definition;
}

static void
copy_storage_settings(CreateStmt *create, Oid relid)
{
	Relation model = table_open(relid, AccessShareLock);

	if (RELKIND_HAS_STORAGE(model->rd_rel->relkind))
	{
		create->accessMethod = get_am_name(model->rd_rel->relam);
		create->tablespacename = get_tablespace_name(OidIsValid(model->rd_rel->reltablespace)
														 ? model->rd_rel->reltablespace
														 : MyDatabaseTableSpace);
		create->options = properties_options(relid);
	}
	table_close(model, NoLock);
}

Oid
load_create_table(const RelationName *name, TupleDesc layout, bool is_unlogged, Oid model)
{
	CreateStmt *create = makeNode(CreateStmt);
	TupleDesc model_layout = OidIsValid(model) ? backend_relation_columns(model) : NULL;
	Oid relid;

	create->relation = backend_range_var(name);
	if (is_unlogged)
		create->relation->relpersistence = RELPERSISTENCE_UNLOGGED;
	if (OidIsValid(model))
		copy_storage_settings(create, model);
	for (int i = 0; i < layout->natts; i++)
		create->tableElts = lappend(create->tableElts, column_definition(layout, i, model_layout));
	backend_run_tree(create);

	relid = backend_relation_oid(name);
	for (int i = 0; i < layout->natts; i++)
	{
		if (TupleDescAttr(layout, i)->attisdropped)
			backend_run("ALTER TABLE %s DROP COLUMN %s", backend_relation_sql(relid),
						quote_identifier(gap_name(i)));
	}
	if (OidIsValid(model))
		properties_lend_statistics(model, relid);
	return relid;
}

static void
loader_flush(Loader *loader)
{
	MemoryContext caller = MemoryContextSwitchTo(loader->scratch);

	table_multi_insert(loader->table, loader->slots, loader->count, loader->command, INSERT_OPTIONS,
					   loader->bulk);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(loader->scratch);
	for (int i = 0; i < loader->count; i++)
		ExecClearTuple(loader->slots[i]);
	loader->count = 0;
	loader->bytes = 0;
}

static TupleTableSlot *
loader_next_slot(Loader *loader)
{
	if (loader->slots[loader->count] == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(loader->context);

		loader->slots[loader->count] = table_slot_create(loader->table, NULL);
		MemoryContextSwitchTo(caller);
	}
	return loader->slots[loader->count++];
}

/* A pointer into another table's TOAST says nothing of the value. */
static void
add_to_content(Loader *loader, HeapTuple tuple)
{
	HeapTuple whole = HeapTupleHasExternal(tuple)
						  ? toast_flatten_tuple(tuple, RelationGetDescr(loader->table))
						  : tuple;

	digest_add_bytes(&loader->content, whole->t_data->t_bits, whole->t_len - SizeofHeapTupleHeader,
					 HeapTupleHasNulls(whole));
	if (whole != tuple)
		heap_freetuple(whole);
}

/* The row has a value for each column that is not a gap. */
static bool
loader_receive(TupleTableSlot *row, DestReceiver *receiver)
{
	Loader *loader = (Loader *) receiver;
	TupleTableSlot *slot = loader_next_slot(loader);
	TupleDesc layout = slot->tts_tupleDescriptor;
	bool is_copy;
	HeapTuple tuple;

	slot_getallattrs(row);
	for (int to = 0, from = 0; to < layout->natts; to++)
	{
		bool is_gap = TupleDescAttr(layout, to)->attisdropped;

		slot->tts_values[to] = is_gap ? (Datum) 0 : row->tts_values[from];
		slot->tts_isnull[to] = is_gap || row->tts_isnull[from++];
	}
	tuple = ExecFetchSlotHeapTuple(ExecStoreVirtualTuple(slot), true, &is_copy);
	loader->bytes += tuple->t_len;
	add_to_content(loader, tuple);
	if (is_copy)
		heap_freetuple(tuple);

	if (loader->count == BATCH_ROWS || loader->bytes >= BATCH_BYTES)
		loader_flush(loader);
	return true;
}

static void
loader_start(DestReceiver *receiver, int operation, TupleDesc columns)
{
	Loader *loader = (Loader *) receiver;

	/* The command ID cannot be marked as used once a parallel plan has started. */
	loader->command = GetCurrentCommandId(true);
	loader->bulk = GetBulkInsertState();
}

static void
loader_stop(DestReceiver *receiver)
{
	Loader *loader = (Loader *) receiver;

	loader_flush(loader);
	for (int i = 0; i < BATCH_ROWS && loader->slots[i] != NULL; i++)
		ExecDropSingleTupleTableSlot(loader->slots[i]);
	FreeBulkInsertState(loader->bulk);
	table_finish_bulk_insert(loader->table, INSERT_OPTIONS);
}

static Loader
loader_open(Oid relid)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "loader", ALLOCSET_DEFAULT_SIZES);

	return (Loader){
		.receiver = {loader_receive, loader_start, loader_stop, NULL, DestTransientRel},
		.table = table_open(relid, NoLock),
		.context = context,
		.scratch = AllocSetContextCreate(context, "loader batch", ALLOCSET_DEFAULT_SIZES),
	};
}

int64
load_frozen_rows(Oid relid, const Statement *statement, Query *query, Digest *content)
{
	Loader loader = loader_open(relid);
	int64 rows = statement_run_query(statement, query, &loader.receiver);

	table_close(loader.table, NoLock);
	MemoryContextDelete(loader.context);
	*content = loader.content;
	return rows;
}

static void
name_the_column(void *arg)
{
	const Loader *loader = arg;

	if (loader->column != NULL)
		errcontext("column \"%s\"", loader->column);
}

static void
load_text_row(Loader *loader, const AttInMetadata *inputs, TupleTableSlot *slot, const char **row)
{
	for (int i = 0; i < inputs->tupdesc->natts; i++)
	{
		loader->column = NameStr(TupleDescAttr(inputs->tupdesc, i)->attname);
		slot->tts_isnull[i] = row[i] == NULL;
		slot->tts_values[i] = InputFunctionCall(&inputs->attinfuncs[i], unconstify(char *, row[i]),
												inputs->attioparams[i], inputs->atttypmods[i]);
		if (row[i] == NULL && TupleDescAttr(inputs->tupdesc, i)->attnotnull)
			ereport(ERROR, errcode(ERRCODE_NOT_NULL_VIOLATION),
					errmsg("a value is missing from a column that is declared not null"));
	}
	loader->column = NULL;
	loader_receive(ExecStoreVirtualTuple(slot), &loader->receiver);
	ExecClearTuple(slot);
}

int64
load_text_rows(Oid relid, TupleDesc columns, const RowReader *reader, Digest *content)
{
	Loader loader = loader_open(relid);
	ErrorContextCallback callback = {error_context_stack, name_the_column, &loader};
	const AttInMetadata *inputs = TupleDescGetAttInMetadata(columns);
	TupleTableSlot *slot = MakeSingleTupleTableSlot(columns, &TTSOpsVirtual);
	MemoryContext row_context =
		AllocSetContextCreate(loader.context, "loader row", ALLOCSET_DEFAULT_SIZES);
	MemoryContext outer;
	const char **row;
	int64 count = 0;

	loader_start(&loader.receiver, CMD_INSERT, columns);
	PushActiveSnapshot(GetTransactionSnapshot());
	outer = MemoryContextSwitchTo(row_context);
	error_context_stack = &callback;
	for (; (row = reader->next(reader->state)) != NULL; count++)
	{
		load_text_row(&loader, inputs, slot, row);
		MemoryContextReset(row_context);
	}
	error_context_stack = callback.previous;
	MemoryContextSwitchTo(outer);
	loader_stop(&loader.receiver);
	PopActiveSnapshot();
	ExecDropSingleTupleTableSlot(slot);
	*content = loader.content;
	table_close(loader.table, NoLock);
	MemoryContextDelete(loader.context);
	CommandCounterIncrement();
	return count;
}

static void
copy_frozen(Relation from, Relation to)
{
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
	TableScanDesc scan = table_beginscan_strat(from, snapshot, 0, NULL, true, false);
	TupleTableSlot *found = table_slot_create(from, NULL);
	TupleTableSlot *row = MakeSingleTupleTableSlot(RelationGetDescr(from), &TTSOpsVirtual);
	BulkInsertState bulk = GetBulkInsertState();

	while (table_scan_getnextslot(scan, ForwardScanDirection, found))
	{
		CHECK_FOR_INTERRUPTS();
		table_tuple_insert(to, ExecCopySlot(row, found), GetCurrentCommandId(true),
						   INSERT_OPTIONS | TABLE_INSERT_NO_LOGICAL, bulk);
	}
	FreeBulkInsertState(bulk);
	table_finish_bulk_insert(to, INSERT_OPTIONS);
	ExecDropSingleTupleTableSlot(row);
	ExecDropSingleTupleTableSlot(found);
	table_endscan(scan);
	UnregisterSnapshot(snapshot);
}

void
load_freeze(Oid relid)
{
	Relation table = table_open(relid, AccessExclusiveLock);
	char persistence = table->rd_rel->relpersistence;
	Oid copy_id;
	Relation copy;

	CheckTableNotInUse(table, "rebuild");
	copy_id = make_new_heap(relid, table->rd_rel->reltablespace, table->rd_rel->relam, persistence,
							AccessExclusiveLock);
	copy = table_open(copy_id, AccessExclusiveLock);
	copy_frozen(table, copy);
	table_close(copy, NoLock);
	table_close(table, NoLock);

	PushActiveSnapshot(GetTransactionSnapshot());
	finish_heap_swap(relid, copy_id, false, false, false, true, RecentXmin, ReadNextMultiXactId(),
					 persistence);
	PopActiveSnapshot();
	CommandCounterIncrement();
}
