/* Snowflake's and Trino's spellings into PostgreSQL's. */
#ifndef TRANSFORMER_DIALECT_DIALECT_H
#define TRANSFORMER_DIALECT_DIALECT_H

#include "nodes/pg_list.h"

/*
 * Translates one statement, and keeps its line numbers. SQL that is valid
 * PostgreSQL, or that cannot be made sense of, comes back as it is. Helper
 * functions that a rewrite needs are created in helper_schema.
 */
extern const char *dialect_translate(const char *statement, const char *helper_schema);

/* A type name, such as "number(12, 2)". */
extern const char *dialect_translate_type(const char *type_name);

typedef struct StatementText
{
	const char *sql; /* without its semicolon */
	int first_line;	 /* of the script, from 1 */
} StatementText;

/* The statements of a script in any of the dialects; empty ones are left out. */
extern List *dialect_split(const char *script);

#endif
