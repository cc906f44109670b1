/* What the steps of writing one batch into its table share. */
#ifndef TRANSFORMER_ENGINE_POSTGRES_BATCH_WRITER_H
#define TRANSFORMER_ENGINE_POSTGRES_BATCH_WRITER_H

#include "engine/postgres/postgres_batch.h"

/* dbt's aliases, which users' predicates name. */
#define DEST "dbt_internal_dest"
#define SOURCE "dbt_internal_source"

/* The value of delete_when. It is a column of the source, where its names mean only the batch's. */
#define IS_DELETION "dbt_internal_deletion"

typedef struct BatchWriter
{
	Engine *engine;
	const Batch *batch;
	const WriteSpec *spec;
	Oid relid;
	const char *table;
	const char *select_list; /* the batch's columns, with the table's types */
	const char *source;
} BatchWriter;

/* For delete+insert: takes out of the batch the rows that would only replace their like. */
extern void batch_drop_unchanged(const BatchWriter *writer);

/*
 * For a merge by a key of plain columns: a new batch that lacks rows for which
 * the merge would do nothing. NULL where that is not safe, or does not pay.
 */
extern Batch *batch_sift_changed(const BatchWriter *writer);

#endif
