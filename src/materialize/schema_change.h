/* Bringing a table's columns into line with those of a batch. */
#ifndef TRANSFORMER_MATERIALIZE_SCHEMA_CHANGE_H
#define TRANSFORMER_MATERIALIZE_SCHEMA_CHANGE_H

#include "engine/batch.h"
#include "materialize/job.h"

/* dbt's on_schema_change. */
typedef enum SchemaChangeMode
{
	SCHEMA_IGNORE,
	SCHEMA_FAIL,
	SCHEMA_APPEND_NEW_COLUMNS,
	SCHEMA_SYNC_ALL_COLUMNS
} SchemaChangeMode;

typedef struct SchemaPolicy
{
	SchemaChangeMode mode;
	List *contract; /* ColumnInfo or NIL; values are rounded to its sizes, or refused */
} SchemaPolicy;

/* name is the value of on_schema_change, or NULL. */
extern SchemaPolicy schema_policy(const char *name, List *contract);

/*
 * Alters the table as the policy says, widening a column rather than changing
 * a value, and never narrowing one. Returns the columns to write.
 */
extern List *schema_change_apply(Job *job, const RelationName *table, const Batch *batch,
								 SchemaPolicy policy);

#endif
