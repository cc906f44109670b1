/* The columns that configs name, and the rows that share a key. */
#ifndef TRANSFORMER_MATERIALIZE_UNIQUE_KEY_H
#define TRANSFORMER_MATERIALIZE_UNIQUE_KEY_H

#include "engine/batch.h"

/* Finds a ColumnInfo by its name as SQL spells it. NULL if there is none. */
extern ColumnInfo *column_spelled(const Engine *engine, const List *columns, const char *sql);

/* Whether the column, which may be NULL, is a date or a timestamp. */
extern bool column_is_time(const ColumnInfo *column);

/* Fails, saying that the config names no column. */
extern void column_report_unknown(const List *columns, const char *config, const char *sql);

/* A unique_key config as KeyParts. What is not one of the columns is taken for an expression. */
extern List *unique_key_parse(const Engine *engine, const Value *config, const List *columns);

/* Whether every part is a column. */
extern bool unique_key_is_plain(const List *key);

/* Fails if a part is a mere name, but not that of a column. */
extern void unique_key_check(const List *key, const List *columns);

/*
 * Describes a key that is repeated in rows, an item of FROM; or returns NULL. Wholly null keys do
 * not count as repeats.
 */
extern const char *unique_key_find_repeat(Engine *engine, const char *rows, const List *key);

#endif
