/* Fixed statements on the extension's own tables. */
#ifndef TRANSFORMER_CATALOG_QUERY_H
#define TRANSFORMER_CATALOG_QUERY_H

#include "executor/spi.h"

#include "base/value.h"

#define CATALOG_SCHEMA "transformer_catalog"

/* Declared static, so that its plan is kept. */
typedef struct CatalogQuery
{
	int parameter_count;
	const char *sql;
	bool sees_latest;  /* whatever the transaction's snapshot */
	bool is_as_caller; /* for the views, which show each role what it may see */
	SPIPlanPtr plan;
} CatalogQuery;

/*
 * Runs it as the extension's owner, past row security: check the caller's rights
 * first. Each parameter is a Value * and arrives as text, a list or dict as
 * JSON, a missing one as NULL. Returns a dict for each row.
 */
extern Value *catalog_query(CatalogQuery *query, ...);

/* The first row of a result, or NULL. */
extern Value *catalog_first_row(const Value *rows);

/* Fails unless the tables and functions are those that this library was written for. */
extern void catalog_check_version(void);

/* The same, and unless the caller may use the extension in this database. */
extern void catalog_check_usage(void);

/* Whether it is one of the extension's tables, views or indexes. */
extern bool catalog_has_relation(Oid relation);

/* A datum of one of the types that the catalog and the SQL functions use. */
extern Value *catalog_value(Datum datum, Oid type);

/* A value as its SQL type's input function takes it. */
extern const char *catalog_text(const Value *value);

#endif
