/* Raw tables: append-only, and partitioned by day. */
#ifndef TRANSFORMER_STANDARD_RAW_TABLE_H
#define TRANSFORMER_STANDARD_RAW_TABLE_H

#include "base/value.h"

/* The SQL functions, in the manner of run/commands.h. */
extern Value *command_create_raw_table(const Value *arguments);
extern Value *command_add_partitions(const Value *arguments);

/* How a table falls short of daily partitions by etl_date, as the end of a sentence; or NULL. */
extern const char *raw_table_partitioning_fault(Oid relid);

/* Whether triggers run before every UPDATE, DELETE and TRUNCATE, as they must to refuse them. */
extern bool raw_table_is_guarded(Oid relid);

#endif
