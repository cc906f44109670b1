/* What the steps of writing one batch into its table share. */
#ifndef TRANSFORMER_ENGINE_POSTGRES_BATCHES_WRITER_H
#define TRANSFORMER_ENGINE_POSTGRES_BATCHES_WRITER_H

#include "engine/postgres/batches/batches.h"

/* dbt's aliases, which users' predicates name. */
#define DEST "dbt_internal_dest"
#define SOURCE "dbt_internal_source"

/* The value of delete_when. It is a column of the source, where its names mean only the batch's. */
#define IS_DELETION "dbt_internal_deletion"

#define PLACE "dbt_internal_place"

/* A table this many times larger than the batch is probed, and keeps its statistics. */
#define LARGE_TABLE_RATIO 10

/* A key whose rows are updated and not replaced, since deleting one would set off a cascade. */
typedef struct KeptKey
{
	List *columns;
	const char *on_conflict; /* the clause by which an INSERT overwrites the row with its key */
} KeptKey;

typedef struct BatchWriter
{
	Engine *engine;
	const Batch *batch;
	const WriteSpec *spec;
	Oid relid; /* InvalidOid for a table of another server */
	const char *table;
	const TableFacts *facts;
	const char *overriding; /* the clause that an INSERT needs for an identity column, or "" */
	List *generated;		/* the names of the table's generated columns */
	bool probes;			/* look each of the batch's keys up in the table's index */

	/* FROM items for the batch in the table's types. placed_source also has ctid, as PLACE. */
	const char *source;
	const char *placed_source;

	bool is_referenced;		 /* by a foreign key */
	const KeptKey *kept_key; /* NULL unless delete+insert needs one */
	QueryResult *(*run)(const struct BatchWriter *writer, const char *sql);
} BatchWriter;

/* writer.c */
extern BatchWriter batch_writer(Engine *engine, const Batch *batch, const WriteSpec *spec);

/* Makes the writer take its rows from a batch. values lists its columns in the table's types. */
extern void batch_read_values(BatchWriter *writer, const Batch *batch, const char *values);
extern void batch_note_computed(BatchWriter *writer, const char *column, bool is_generated,
								bool is_strict_identity);

/* write.c and unchanged.c: the methods write() and drop_stored_strays(), on either server. */
extern int64 batch_write(const BatchWriter *writer);
extern void batch_drop_stored_strays(const BatchWriter *writer, const Strays *strays);

/* Runs a statement that has users' SQL in it, such as keys and predicates. */
extern QueryResult *batch_run(const BatchWriter *writer, const char *sql);

/*
 * Runs DELETE statements, and then "insertion WHERE condition" to put rows back.
 * Returns the number inserted.
 */
extern int64 batch_replace(const BatchWriter *writer, const List *deletions, const char *insertion,
						   const char *condition);

/* SQL for whether source, which may end in a WHERE clause, has a row with DEST's key. */
extern char *batch_has_key(const KeptKey *key, const char *source);

/* SQL for whether DEST and SOURCE differ in those columns. */
extern char *batch_differs(const List *columns);

/* hypertable.c: a merge, in which source has IS_DELETION. Returns the number of rows. */
extern int64 hypertable_merge(const BatchWriter *writer, const char *source, const char *match);

/*
 * Adds to a condition on DEST and source the range of time of the rows that meet it. Returns NULL
 * if none do. source may be NULL.
 */
extern const char *hypertable_confine(const BatchWriter *writer, const char *source,
									  const char *condition);

/* unchanged.c: takes out of the batch the rows without a key that the table has. */
extern void batch_drop_stored_keyless(const BatchWriter *writer);

/* For delete+insert: takes out of the batch the rows that would replace an identical row. */
extern void batch_drop_unchanged(const BatchWriter *writer);

/*
 * For a merge by a key of plain columns: a new batch that lacks rows for which
 * the merge would do nothing. NULL where that is not safe, or does not pay.
 */
extern Batch *batch_sift_changed(const BatchWriter *writer);

#endif
