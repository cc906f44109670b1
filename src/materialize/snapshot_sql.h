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

/* How two values of a part of the key are found equal. */
typedef const char *(*Equality)(const char *one, const char *other);

/* What the statements are written from. Every string is SQL. */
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
	List *key;			  /* KeyPart: the unique_key, then what tells apart rows that have none */
	Equality *equalities; /* for each part */
	const char *source;	  /* the query's rows, staged, as an item of FROM */
	const char *columns;  /* the query's */
	const char *now;
	bool is_dated;			 /* whether versions have times, rather than serial numbers */
	const char *deletion_id; /* the id of a row that records a deletion */
	const char *distinct_id; /* another id, from the usual one and SNAPSHOT_VERSIONS */
} SnapshotPlan;

#define SNAPSHOT_VERSIONS "dbt_versions"

extern char *snapshot_first_versions(const SnapshotPlan *plan, const char *query);

/* A condition for the versions that were made current under another dbt_valid_to_current. */
extern char *snapshot_has_former_open_end(const SnapshotPlan *plan);

/* The statement that gives those versions the present one. */
extern char *snapshot_renew_open_ends(const SnapshotPlan *plan);

/* Queries for the rows to add to the table. Their first columns are the parts of the key. */
extern char *snapshot_new_versions(const SnapshotPlan *plan);
extern char *snapshot_deletions(const SnapshotPlan *plan);

/*
 * A query for the current versions that the successors end. It has a column for each part of the
 * key, then the id, then the new value of valid_to.
 */
extern char *snapshot_ended_versions(const SnapshotPlan *plan, const char *successors);

/*
 * The rows of dbt's staging table, from relations with the rows of snapshot_new_versions() and of
 * snapshot_deletions(). The second is NULL if deletions are ignored.
 */
extern char *snapshot_changes(const SnapshotPlan *plan, const char *versions,
							  const char *deletions);

/* The predicates for merging those ended versions into the table by their id. */
extern List *snapshot_ending_predicates(const SnapshotPlan *plan);

#endif
