/* What a database must do to change a table's rows, for incremental models, snapshots and seeds. */
#ifndef TRANSFORMER_ENGINE_BATCH_H
#define TRANSFORMER_ENGINE_BATCH_H

#include "engine/engine.h"

/* Rows set aside in a relation of their own. */
typedef struct Batch
{
	RelationName name;
	List *columns;			 /* ColumnInfo */
	int64 rows;				 /* -1 if they have not been counted */
	List *watermark_columns; /* names of those in which its rows are the table's latest */
} Batch;

/* One part of a unique_key. */
typedef struct KeyPart
{
	const char *sql;
	const char *column; /* NULL for an expression */
} KeyPart;

typedef enum WriteMode
{
	WRITE_APPEND,
	WRITE_DELETE_INSERT,
	WRITE_MERGE /* the batch must not repeat a key */
} WriteMode;

/* How a batch goes into a table. NULL keys match each other. */
typedef struct WriteSpec
{
	WriteMode mode;
	RelationName table;
	List *columns;		  /* names, all of them in both */
	List *key;			  /* KeyPart */
	List *update_columns; /* the names that a merge sets in a row that matches */
	List *predicates;	  /* further conditions of a match, on DBT_INTERNAL_DEST and _SOURCE */

	/*
	 * NULL, or an expression of the batch's columns that is never null. A row for
	 * which it is true is not written, and in a merge deletes the row that it matches.
	 */
	const char *delete_when;
} WriteSpec;

/* Lists of ColumnInfo, of which the name and the type count. */
typedef struct ColumnChanges
{
	List *added;
	List *dropped;
	List *retyped;
} ColumnChanges;

/* Where an incremental model's query resumes: its uses of max(column) from its own table. */
typedef struct Watermarks
{
	const char *query;		  /* gives the same rows as the original, perhaps sooner */
	List *columns;			  /* names */
	const char *future_start; /* a bound that is a time still to come, or NULL */
} Watermarks;

/* How a table's rows are looked up when a batch goes into it. */
typedef struct AccessPaths
{
	List *key; /* KeyPart */
	bool key_is_unique;
	List *watermark_columns;
} AccessPaths;

typedef struct RowReader
{
	/* One text for each column, NULL for null, valid until the next call; NULL at the end. */
	const char **(*next)(void *state);
	void *state;
} RowReader;

typedef struct BatchMethods
{
	/*
	 * Runs the query, after the header, into a batch for the table of that name.
	 * One without a config is counted, and unaffected by later writes. spare is
	 * NULL, or an earlier batch, which is either used again or discarded.
	 */
	Batch *(*stage)(Engine *engine, const TableSpec *source, const Batch *spare);

	/* Into the columns of the definitions. */
	Batch *(*stage_rows)(Engine *engine, const TableSpec *table, const RowReader *reader);
	void (*discard)(Engine *engine, const Batch *batch);

	/* May use up the batch's rows. Returns the number of rows written or merged away. */
	int64 (*write)(Engine *engine, const Batch *batch, const WriteSpec *spec);

	/* Whether every value in a column of the batch would be the same after a cast to the type. */
	bool (*values_fit)(Engine *engine, const Batch *batch, const ColumnInfo *column,
					   const char *type);

	/* A type that holds the values of both, spelled as in ColumnInfo; or NULL. */
	const char *(*common_type)(Engine *engine, const char *type, const char *other);
	bool (*is_string_type)(Engine *engine, const char *type);

	/* In place: the table keeps its rows, and what depends on it. */
	void (*change_columns)(Engine *engine, const RelationName *table, const ColumnChanges *changes);

	/* The table is read only if should_evaluate; otherwise it need not exist. */
	Watermarks *(*find_watermarks)(Engine *engine, const char *query, const RelationName *table,
								   bool should_evaluate);

	/*
	 * The query as it would be if the table's max(column) were at most limit, which
	 * is SQL; NULL unless that is the one maximum that it asks for. An engine may
	 * lack this method.
	 */
	const char *(*rewind)(Engine *engine, const char *query, const RelationName *table,
						  const char *column, const char *limit);

	/*
	 * Creates the indexes that the paths need, as far as the table's rows allow.
	 * Returns whether it made a unique one.
	 */
	bool (*add_indexes)(Engine *engine, const RelationName *table, const AccessPaths *paths);

	/* Drops those of add_indexes() that the paths do not need, or that would refuse the batch. */
	void (*retire_indexes)(Engine *engine, const RelationName *table, const AccessPaths *paths,
						   const Batch *batch);
} BatchMethods;

extern const BatchMethods postgres_batch_methods;

#endif
