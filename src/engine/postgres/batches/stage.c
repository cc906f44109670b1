/* Keeps batches in temporary tables. */
#include "postgres.h"

#include "access/table.h"
#include "storage/bufmgr.h"
#include "utils/guc.h"
#include "utils/rel.h"

#include "engine/postgres/batches/batches.h"
#include "engine/postgres/publishing/publishing.h"

#define PAGES_WORTH_TRUNCATING 32

/* The name has no schema, as custom strategies expect of dbt's temporary relation. */
Batch *
postgres_new_batch(void)
{
	static uint32 counter = 0;
	Batch *batch = palloc0(sizeof(Batch));

	batch->name.identifier = psprintf("transformer_batch_%u", ++counter);
	return batch;
}

void
postgres_discard(Engine *engine, const Batch *batch)
{
	backend_run("DROP TABLE IF EXISTS pg_temp.%s", batch->name.identifier);
}

bool
postgres_have_same_columns(const List *left, const List *right)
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

static void
analyze_batch(const Batch *batch)
{
	int settings;

	if (batch->rows < ROWS_WORTH_ANALYZING)
		return;
	settings = NewGUCNestLevel();
	backend_set_nested("default_statistics_target", BATCH_STATISTICS_TARGET);
	backend_run("ANALYZE pg_temp.%s", batch->name.identifier);
	AtEOXact_GUC(true, settings);
}

/*
 * TRUNCATE and ANALYZE each leave catalog rows that the rest of the transaction
 * has to step over, so small batches do without them.
 */
static void
refill_batch(Batch *batch, Statement *query)
{
	bool is_large =
		backend_relation_pages(backend_relation_oid(&batch->name)) > PAGES_WORTH_TRUNCATING;
	InsertStmt *insert = makeNode(InsertStmt);

	backend_run("%s pg_temp.%s", is_large ? "TRUNCATE" : "DELETE FROM", batch->name.identifier);
	insert->relation = backend_range_var(&batch->name);
	insert->selectStmt = query->tree;
	query->tree = (Node *) insert;
	batch->rows = statement_run(query);
	if (backend_relation_pages(backend_relation_oid(&batch->name)) > PAGES_WORTH_TRUNCATING)
		analyze_batch(batch);
}

Batch *
postgres_stage_query(Engine *engine, Statement *statement)
{
	Batch *batch = postgres_new_batch();
	CreateTableAsStmt *create = makeNode(CreateTableAsStmt);

	create->objtype = OBJECT_TABLE;
	create->query = statement->tree;
	create->into = makeNode(IntoClause);
	create->into->rel = backend_range_var(&(RelationName){NULL, "pg_temp", batch->name.identifier});
	statement->tree = (Node *) create;
	batch->rows = statement_run(statement);
	batch->columns = postgres_describe(engine, &batch->name);
	analyze_batch(batch);
	return batch;
}

/* Even a dropped table stays locked until commit, so thousands of batches must share one. */
Batch *
postgres_stage(Engine *engine, const TableSpec *source, const Batch *spare)
{
	const char *query = source->query;
	Batch *batch;

	if (spare == NULL || !postgres_have_same_columns(postgres_describe(engine, &spare->name),
													 postgres_describe_query(engine, query)))
	{
		if (spare != NULL)
			postgres_discard(engine, spare);
		return postgres_stage_query(engine, postgres_parse_query(engine, query));
	}
	batch = palloc0(sizeof(Batch));
	batch->name.identifier = pstrdup(spare->name.identifier);
	refill_batch(batch, postgres_parse_query(engine, query));
	batch->columns = postgres_describe(engine, &batch->name);
	return batch;
}

Batch *
postgres_stage_rows(Engine *engine, const TableSpec *spec)
{
	Batch *batch = postgres_new_batch();
	Oid relid;

	backend_run("CREATE TEMPORARY TABLE %s (%s)", batch->name.identifier, spec->definitions);
	relid = backend_relation_oid(&batch->name);
	batch->rows = load_text_rows(relid, backend_relation_columns(relid), spec->rows, &(Digest){0});

	/* The definitions may have declared a key, and the rows went past its index. */
	if (backend_relation_indexes(relid) != NIL)
		backend_run("REINDEX TABLE pg_temp.%s", batch->name.identifier);
	batch->columns = postgres_describe(engine, &batch->name);
	return batch;
}
