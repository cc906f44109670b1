/* The statements that keep a snapshot, in standard SQL. */
#ifndef TRANSFORMER_MATERIALIZE_SNAPSHOT_SQL_H
#define TRANSFORMER_MATERIALIZE_SNAPSHOT_SQL_H

#include "engine/batch.h"

/* What a strategy's row_changed calls the current rows, and those of the query. */
#define SNAPSHOT_STORED "snapshotted_data"
#define SNAPSHOT_SOURCE "source_data"

typedef enum HardDeletes
{
	HARD_DELETES_IGNORE,
	HARD_DELETES_INVALIDATE,
	HARD_DELETES_NEW_RECORD
} HardDeletes;

typedef enum MetaColumn
{
	META_SCD_ID,
	META_UPDATED_AT,
	META_VALID_FROM,
	META_VALID_TO,
	META_IS_DELETED,
	META_COLUMN_COUNT
} MetaColumn;

/* All the text is SQL. */
typedef struct SnapshotPlan
{
	const char *table;
	const char *meta[META_COLUMN_COUNT];
	const char *valid_to_current; /* or NULL */
	HardDeletes hard_deletes;

	/* From the strategy. */
	const char *updated_at;
	const char *scd_id;
	const char *row_changed;

	/* The rest is needed only once the table exists. */
	List *key; /* KeyPart */
	bool has_null_keys;
	const char *source;	 /* the query's rows, staged */
	const char *columns; /* the query's */
	const char *now;
	bool is_dated;			 /* whether versions have times, rather than serial numbers */
	const char *deletion_id; /* the id of a row that records a deletion */
	const char *distinct_id; /* another id, from the usual one and SNAPSHOT_VERSIONS */
} SnapshotPlan;

#define SNAPSHOT_VERSIONS "dbt_versions"

extern char *snapshot_first_versions(const SnapshotPlan *plan, const char *query);

/* Both give rows to add to the table, after a column for each part of the key. */
extern char *snapshot_new_versions(const SnapshotPlan *plan);
extern char *snapshot_deletions(const SnapshotPlan *plan);

/* Ends the current versions where the rows of such a relation start. */
extern char *snapshot_close_versions(const SnapshotPlan *plan, const char *successors);

#endif
