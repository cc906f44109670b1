/* PostgreSQL's BatchMethods, which engine/batch.h describes. */
#ifndef TRANSFORMER_ENGINE_POSTGRES_BATCHES_BATCHES_H
#define TRANSFORMER_ENGINE_POSTGRES_BATCHES_BATCHES_H

#include "engine/batch.h"
#include "engine/postgres/statements/statements.h"

/* With fewer rows than this every plan is quick, so ANALYZE is skipped. */
#define ROWS_WORTH_ANALYZING 100

/* A batch is read whole, so a small sample tells the planner all that it needs. */
#define BATCH_STATISTICS_TARGET "10"

typedef struct TableIndex
{
	const char *name;
	bool is_unique;
	bool is_referenced; /* a foreign key needs it */
	bool has_fixed_size;
	int width;	   /* the number of its columns */
	List *columns; /* the names of the first ones, by which it can look up any row */
} TableIndex;

typedef struct TableFacts
{
	RelationName name;
	List *indexes;	  /* TableIndex */
	List *dimensions; /* the names of a hypertable's partitioning columns, time first; or NIL */
	bool has_heirs;	  /* it is a hypertable, or has children that are no partitions */
	double rows;	  /* as last estimated */
} TableFacts;

/* What the code of this folder needs of a table's server, which is this one or another. */
typedef struct ServerMethods
{
	TableFacts *(*examine)(Engine *engine, const RelationName *table); /* which may be absent */
	QueryResult *(*run)(Engine *engine, const char *sql);
	void (*lock_readers_out)(Engine *engine, const RelationName *table);

	/* settings has names and values in turn, and ends in NULL. */
	void (*with_settings)(Engine *engine, const char *const *settings, TransactionBody body,
						  void *arg);

	/* The type of a subquery that has one value for any statement around it; or InvalidOid. */
	Oid (*constant_type)(Engine *engine, const char *subquery);
} ServerMethods;

static inline const ServerMethods *
server_of(const Engine *engine)
{
	return engine->methods->batch->server;
}

/* server.c: those for this server. */
extern const ServerMethods postgres_server_methods;
extern bool postgres_has_heirs(Oid relid);

/* stage.c. The first names a batch that has no table yet. */
extern Batch *postgres_new_batch(void);
extern Batch *postgres_stage(Engine *engine, const TableSpec *source, const Batch *spare);
extern Batch *postgres_stage_query(Engine *engine, Statement *statement);
extern Batch *postgres_stage_rows(Engine *engine, const TableSpec *spec);
extern bool postgres_have_same_columns(const List *left, const List *right);
extern void postgres_discard(Engine *engine, const Batch *batch);

/* write.c and writer.c */
extern int64 postgres_write(Engine *engine, const Batch *batch, const WriteSpec *spec);
extern const char *postgres_as_stored(Engine *engine, const Batch *batch,
									  const RelationName *table);
extern const char *postgres_null_safe_equality(const char *one, const char *other);

/* unchanged.c */
extern const char *postgres_row_text(const List *columns);
extern void postgres_drop_stored_strays(Engine *engine, const Batch *batch, const WriteSpec *spec,
										const Strays *strays);

/* columns.c */
extern bool postgres_values_fit(Engine *engine, const Batch *batch, const ColumnInfo *column,
								const char *type);
extern const char *postgres_common_type(Engine *engine, const char *type, const char *other);
extern TypeFacts postgres_describe_type(Engine *engine, const char *type);
extern List *postgres_change_columns(Engine *engine, const RelationName *table,
									 const ColumnChanges *changes);

/* SQL for a batch's column as the table's column of that name would store it. */
extern const char *postgres_stored_value(Oid batch, Oid table, const char *column);

/* Finds PostGIS's function for a shape without its SRID, if the type $1 is its geometry. */
extern const char *const shape_function_query;

/* For built-in types: that cast, and SQL for whether a value does not fit the type. */
extern const char *postgres_cast_as_if_stored(const char *value, const char *type,
											  const char *wanted);
extern const char *postgres_misfit_test(Engine *engine, const ColumnInfo *column, const char *type);

/* watermarks.c. The first is latest_days() for a column of that base type, on either server. */
extern List *postgres_find_days(Engine *engine, const RelationName *table, const char *column,
								Oid type, int count);
extern Watermarks *postgres_find_watermarks(Engine *engine, const char *query,
											const RelationName *table);
extern const char *postgres_evaluate_bounds(Engine *engine, const char *query,
											const RelationName *table);
extern List *postgres_latest_days(Engine *engine, const RelationName *table, const char *column,
								  int count);
extern const char *postgres_hide_strays(Engine *engine, const char *query,
										const RelationName *table, const Strays *strays);
extern const char *postgres_rewind(Engine *engine, const char *query, const RelationName *table,
								   const char *column, const char *limit);

/* indexes.c */
extern bool postgres_add_indexes(Engine *engine, const RelationName *name,
								 const AccessPaths *paths);
extern void postgres_retire_indexes(Engine *engine, const RelationName *name,
									const AccessPaths *paths, const Batch *batch);

/*
 * Runs a post-hook's statement. If it fails over a unique index and the table has
 * one of ours, that becomes an ordinary index and the statement runs again.
 * table may be NULL. If no transaction is open, the statement gets none.
 */
extern void postgres_despite_unique_index(Engine *engine, const RelationName *table,
										  TransactionBody statement, void *arg);

/* Runs a statement that adds rows. If our indexes refuse one, they go and it runs again. */
extern void postgres_despite_own_indexes(Engine *engine, const RelationName *table,
										 TransactionBody statement, void *arg);

/* Whether rows can be looked up by these columns, in any order. */
extern bool postgres_has_index(const TableFacts *table, const List *columns);

/* Whether the table has our unique index on just these columns. */
extern bool postgres_has_unique_key(const TableFacts *table, const List *columns);

/* The names of a key's columns, or NIL if a part of it is an expression. */
extern List *postgres_key_columns(const List *key);

/* The columns' quoted names, each after the prefix, separated by commas. */
extern char *postgres_column_list(const char *prefix, const List *columns);

#endif
