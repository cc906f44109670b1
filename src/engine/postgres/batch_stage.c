/* Keeps batches in temporary tables. */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "funcapi.h"
#include "storage/bufmgr.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "engine/postgres/postgres_batch.h"

#define PAGES_WORTH_TRUNCATING 32

/* A batch is read whole, so a small sample tells the planner all that it needs. */
#define BATCH_STATISTICS_TARGET "10"

typedef struct RowLoader
{
	Relation table;
	AttInMetadata *inputs;
	TupleTableSlot *slot;
	int column; /* being read, or -1 */
} RowLoader;

/* The name has no schema, as custom strategies expect of dbt's temporary relation. */
static Batch *
new_batch(void)
{
	static uint32 counter = 0;
	Batch *batch = palloc0(sizeof(Batch));

	batch->name.identifier = psprintf("transformer_batch_%u", ++counter);
	return batch;
}

static void
discard_batch(Engine *engine, const Batch *batch)
{
	postgres_run("DROP TABLE IF EXISTS pg_temp.%s", batch->name.identifier);
}

static bool
have_same_columns(const List *left, const List *right)
{
	ListCell *left_cell;
	ListCell *right_cell;

	forboth (left_cell, left, right_cell, right)
	{
		const ColumnInfo *one = lfirst(left_cell);
		const ColumnInfo *other = lfirst(right_cell);

		if (strcmp(one->name, other->name) != 0 || strcmp(one->type, other->type) != 0)
			return false;
	}
	return list_length(left) == list_length(right);
}

static BlockNumber
pages_of(const Batch *batch)
{
	Relation table = table_open(postgres_relation_oid(&batch->name), AccessShareLock);
	BlockNumber pages = RelationGetNumberOfBlocks(table);

	table_close(table, NoLock);
	return pages;
}

static void
analyze_batch(const Batch *batch)
{
	int settings;

	if (batch->rows < ROWS_WORTH_ANALYZING)
		return;
	settings = NewGUCNestLevel();
	postgres_set_nested("default_statistics_target", BATCH_STATISTICS_TARGET);
	postgres_run("ANALYZE pg_temp.%s", batch->name.identifier);
	AtEOXact_GUC(true, settings);
}

/*
 * TRUNCATE and ANALYZE each leave catalog rows that the rest of the transaction
 * has to step over, so small batches do without them.
 */
static void
refill_batch(Batch *batch, Statement *query)
{
	bool is_large = pages_of(batch) > PAGES_WORTH_TRUNCATING;
	InsertStmt *insert = makeNode(InsertStmt);

	postgres_run("%s pg_temp.%s", is_large ? "TRUNCATE" : "DELETE FROM", batch->name.identifier);
	insert->relation = postgres_range_var(&batch->name);
	insert->selectStmt = query->tree;
	query->tree = (Node *) insert;
	batch->rows = statement_run(query);
	if (pages_of(batch) > PAGES_WORTH_TRUNCATING)
		analyze_batch(batch);
}

/* Even a dropped table stays locked until commit, so thousands of batches must share one. */
static Batch *
stage_query(Engine *engine, const TableSpec *source, const Batch *spare)
{
	const char *query = source->query;
	Batch *batch = new_batch();
	RelationName temporary = {.schema = "pg_temp", .identifier = batch->name.identifier};

	if (source->header != NULL)
		postgres_execute(engine, source->header, FETCH_NO_ROWS);
	if (spare != NULL && have_same_columns(postgres_describe(engine, &spare->name),
										   postgres_describe_query(engine, query)))
	{
		batch->name.identifier = pstrdup(spare->name.identifier);
		refill_batch(batch, postgres_parse_query(engine, query));
	}
	else
	{
		if (spare != NULL)
			discard_batch(engine, spare);
		batch->rows = postgres_create_table_as(engine, &temporary, query);
		analyze_batch(batch);
	}
	batch->columns = postgres_describe(engine, &batch->name);
	return batch;
}

static void
describe_column(void *arg)
{
	const RowLoader *loader = arg;

	if (loader->column >= 0)
		errcontext("column \"%s\"",
				   NameStr(TupleDescAttr(loader->inputs->tupdesc, loader->column)->attname));
}

static void
insert_row(RowLoader *loader, const char **row)
{
	const AttInMetadata *inputs = loader->inputs;
	TupleTableSlot *slot = loader->slot;

	for (int i = 0; i < inputs->tupdesc->natts; i++)
	{
		loader->column = i;
		slot->tts_isnull[i] = row[i] == NULL;
		slot->tts_values[i] = InputFunctionCall(&inputs->attinfuncs[i], unconstify(char *, row[i]),
												inputs->attioparams[i], inputs->atttypmods[i]);
		if (row[i] == NULL && TupleDescAttr(inputs->tupdesc, i)->attnotnull)
			ereport(ERROR, errcode(ERRCODE_NOT_NULL_VIOLATION),
					errmsg("a value is missing from a column that is declared not null"));
	}
	loader->column = -1;
	simple_table_tuple_insert(loader->table, ExecStoreVirtualTuple(slot));
	ExecClearTuple(slot);
}

static int64
insert_rows(Relation table, const RowReader *reader)
{
	RowLoader loader = {
		.table = table,
		.inputs = TupleDescGetAttInMetadata(RelationGetDescr(table)),
		.slot = MakeSingleTupleTableSlot(RelationGetDescr(table), &TTSOpsVirtual),
		.column = -1,
	};
	ErrorContextCallback callback = {error_context_stack, describe_column, &loader};
	MemoryContext row_context =
		AllocSetContextCreate(CurrentMemoryContext, "staged row", ALLOCSET_DEFAULT_SIZES);
	MemoryContext outer = MemoryContextSwitchTo(row_context);
	const char **row;
	int64 count = 0;

	error_context_stack = &callback;
	for (; (row = reader->next(reader->state)) != NULL; count++)
	{
		insert_row(&loader, row);
		MemoryContextReset(row_context);
	}
	error_context_stack = callback.previous;
	MemoryContextSwitchTo(outer);
	MemoryContextDelete(row_context);
	ExecDropSingleTupleTableSlot(loader.slot);
	return count;
}

static Batch *
stage_rows(Engine *engine, const TableSpec *spec, const RowReader *reader)
{
	Batch *batch = new_batch();
	Relation table;
	bool has_indexes;

	postgres_run("CREATE TEMPORARY TABLE %s (%s)", batch->name.identifier, spec->definitions);
	table = table_open(postgres_relation_oid(&batch->name), RowExclusiveLock);
	batch->rows = insert_rows(table, reader);
	has_indexes = table->rd_rel->relhasindex;
	table_close(table, NoLock);
	CommandCounterIncrement();

	/* The definitions may have declared a key, and the rows went past its index. */
	if (has_indexes)
		postgres_run("REINDEX TABLE pg_temp.%s", batch->name.identifier);
	batch->columns = postgres_describe(engine, &batch->name);
	return batch;
}

const BatchMethods postgres_batch_methods = {
	.stage = stage_query,
	.stage_rows = stage_rows,
	.discard = discard_batch,
	.write = postgres_write,
	.as_stored = postgres_as_stored,
	.null_safe_equality = postgres_null_safe_equality,
	.row_text = postgres_row_text,
	.values_fit = postgres_values_fit,
	.common_type = postgres_common_type,
	.describe_type = postgres_describe_type,
	.change_columns = postgres_change_columns,
	.find_watermarks = postgres_find_watermarks,
	.latest_days = postgres_latest_days,
	.hide_strays = postgres_hide_strays,
	.drop_stored_strays = postgres_drop_stored_strays,
	.rewind = postgres_rewind,
	.add_indexes = postgres_add_indexes,
	.retire_indexes = postgres_retire_indexes,
};
