/* What the files about agate's tables share. */
#ifndef TRANSFORMER_CONTEXT_TABLE_H
#define TRANSFORMER_CONTEXT_TABLE_H

#include "context/internal.h"

typedef struct ResultTable
{
	Value *names;
	Value *tuples;
	List *described; /* ColumnInfo, if the table came from a query */
	Value *rows;	 /* these two are made when first used */
	Value *columns;
} ResultTable;

/* Their state is a ResultTable. */
extern const ValueMethod table_methods[];

extern Value *table_create(Value *names, Value *tuples);

/* Raises an error for any other value. */
extern ResultTable *table_argument(const Value *argument, const char *parameter);

/* One name, a sequence of them or None, as a tuple. */
extern Value *table_names_argument(const Value *key);

/* A new table with these columns. */
extern Value *table_project(const ResultTable *table, Value *names);

/* The methods in table_reshape.c. */
extern Value *table_merge(void *state, const CallArgs *args);
extern Value *table_pivot(void *state, const CallArgs *args);

/* The name of agate's type for a column. */
extern const char *table_column_type(const ResultTable *table, int column);

/* A tuple of agate's rows. */
extern Value *table_rows(ResultTable *table);

/* Values that are found by position or by key. keys and the dict of attributes may be NULL. */
extern Value *table_sequence(const char *type, Value *values, Value *keys, Value *attributes);

/* Or -1. */
extern int table_key_position(const Value *keys, const Value *key);

#endif
