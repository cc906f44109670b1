/* PostgreSQL's BatchMethods, which engine/batch.h describes. */
#ifndef TRANSFORMER_ENGINE_POSTGRES_POSTGRES_BATCH_H
#define TRANSFORMER_ENGINE_POSTGRES_POSTGRES_BATCH_H

#include "engine/batch.h"
#include "engine/postgres/postgres_engine.h"

/* With fewer rows than this, every plan is quick. */
#define ROWS_WORTH_ANALYZING 100

/* batch_write.c */
extern int64 postgres_write(Engine *engine, const Batch *batch, const WriteSpec *spec);

/* batch_columns.c */
extern bool postgres_values_fit(Engine *engine, const Batch *batch, const ColumnInfo *column,
								const char *type);
extern const char *postgres_common_type(Engine *engine, const char *type, const char *other);
extern bool postgres_is_string_type(Engine *engine, const char *type);
extern void postgres_change_columns(Engine *engine, const RelationName *table,
									const ColumnChanges *changes);
extern Oid postgres_column_collation(Oid relid, const char *column);

/* batch_watermarks.c */
extern Watermarks *postgres_find_watermarks(Engine *engine, const char *query,
											const RelationName *table, bool should_evaluate);
extern const char *postgres_rewind(Engine *engine, const char *query, const RelationName *table,
								   const char *column, const char *limit);

/* batch_indexes.c */
extern bool postgres_add_indexes(Engine *engine, const RelationName *table,
								 const AccessPaths *paths);
extern void postgres_retire_indexes(Engine *engine, const RelationName *name,
									const AccessPaths *paths, const Batch *batch);

/* Whether rows can be looked up by these columns, in any order. */
extern bool postgres_has_index(Oid relid, const List *columns);

/* The names of a key's columns, or NIL if a part of it is an expression. */
extern List *postgres_key_columns(const List *key);

/* Quoted and separated by commas, each after the prefix. */
extern char *postgres_column_list(const char *prefix, const List *columns);

#endif
