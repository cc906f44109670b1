/* What the parts of the PostgreSQL engine share. */
#ifndef TRANSFORMER_ENGINE_POSTGRES_POSTGRES_ENGINE_H
#define TRANSFORMER_ENGINE_POSTGRES_POSTGRES_ENGINE_H

#include "access/tupdesc.h"
#include "nodes/parsenodes.h"
#include "storage/lockdefs.h"
#include "tcop/dest.h"
#include "utils/queryenvironment.h"

#include "engine/engine.h"
#include "engine/transaction.h"

typedef struct PostgresEngine
{
	Engine engine;
	Candidate *preview; /* or NULL */
} PostgresEngine;

/* One parsed statement, and where it stands in its script. */
typedef struct Statement
{
	const char *script;
	int first_line;
	const char *sql; /* translated; the tree's locations point into it */
	Node *tree;
	QueryEnvironment *environment; /* rows that it reads as relations, or NULL */
	void (*adjust)(Query *query);  /* or NULL; sees the query with its views expanded */
	Candidate *tested;			   /* or NULL: it must read this, and not see the target */
} Statement;

/* Users' SQL: execute.c */
extern QueryResult *postgres_execute(Engine *engine, const char *script, int64 row_limit);
extern void postgres_execute_outside_transaction(Engine *engine, const char *script);

/* Fails unless the text is one query. Its tree may be put inside a larger one. */
extern Statement *postgres_parse_query(Engine *engine, const char *query);

/* One statement, which is not translated. */
extern Statement *statement_parse(const char *sql);
extern Query *statement_analyze(const Statement *statement);

/* Both return the number of rows processed, or -1. The second takes the analyzed tree. */
extern int64 statement_run(const Statement *statement);
extern int64 statement_run_query(const Statement *statement, Query *query, DestReceiver *receiver);

/* CREATE TABLE AS with a user's query; in pg_temp the table is temporary. Returns its rows. */
extern int64 postgres_create_table_as(Engine *engine, const RelationName *name, const char *query);

/*
 * One statement of our own, with the caller's rights and search path. Returns
 * the number of rows processed, or -1.
 */
extern int64 postgres_run(const char *format, ...) pg_attribute_printf(1, 2);

/* The same for a parse tree that has no text. */
extern void postgres_run_tree(void *tree);

/* The same for a query, with all its rows. */
extern QueryResult *postgres_fetch(const char *format, ...) pg_attribute_printf(1, 2);

/* postgres_fetch(), past the forced row security of the caller's own tables, which it could lift.
 */
extern QueryResult *postgres_run_unrestricted(const char *statement);

/*
 * A fixed query of the system catalogs as they are now, in which $1 is object. Each
 * row is an array of C strings, NULL for a null. The search path is pg_catalog,
 * so definitions come back with qualified names.
 */
extern List *postgres_read_catalog(const char *query, Oid object);

/* Until the end of the caller's NewGUCNestLevel(). */
extern void postgres_set_nested(const char *setting, const char *value);

/* Likewise. For a query that others wait for, so that their processors are free to help. */
extern void postgres_favour_parallel_plans(void);

/* Keeping a post-hook's statement from colliding with its earlier work: repeat.c */
extern bool repeat_prepare(const Engine *engine,
						   Node *statement); /* false if nothing is left to do */
extern void repeat_finish(const Engine *engine, const Node *statement);

/* Rows into values: rows.c. Fills in the result's columns, and at most row_limit rows. */
extern DestReceiver *postgres_row_collector(QueryResult *result, int64 row_limit);

/* Reading a candidate in place of its target: preview.c */
extern void postgres_preview(Engine *engine, Candidate *candidate);
extern void preview_redirect_reads(const Engine *engine, Statement *statement);
extern const RelationName *preview_redirect_name(const Engine *engine, const RelationName *name);

/* Fails, and tells the candidate, if the query could see its target: preview_bypass.c */
extern void preview_check_query(Candidate *candidate, Query *query);

/* Looking things up, without a lock: describe.c */
extern Oid postgres_relation_oid(const RelationName *name); /* InvalidOid if absent */
extern RelationName postgres_relation_name(Oid relid);
extern char *postgres_relation_sql(Oid relid); /* qualified and quoted */
extern RangeVar *postgres_range_var(const RelationName *name);
extern const char *postgres_relation_keyword(Oid relid); /* "TABLE", "VIEW" and so on */
extern Oid postgres_relation_owner(Oid relid);
extern void postgres_check_owner(Oid relid);
extern ColumnInfo *postgres_column_info(const char *name, Oid type, int32 typmod);
extern TupleDesc postgres_query_columns(const Query *query);

extern RelationKind postgres_relation_kind(Engine *engine, const RelationName *name);
extern bool postgres_has_rows(Engine *engine, const RelationName *name);
extern int64 postgres_identify(Engine *engine, const RelationName *name);
extern List *postgres_describe(Engine *engine, const RelationName *name);
extern List *postgres_describe_query(Engine *engine, const char *query);
extern List *postgres_list_relations(Engine *engine, const RelationName *schema);
extern List *postgres_list_schemas(Engine *engine, const char *database);

/*
 * Locks that do not queue readers: locks.c
 *
 * Runs body in a subtransaction in which no wait for a lock is long. If one
 * times out, all that body did and locked is given up, and after a pause it runs
 * again, until transformer.lock_timeout has passed. relid is for that message.
 */
extern void postgres_with_brief_waits(Oid relid, TransactionBody body, void *arg);

/* Takes one lock in that way. */
extern void postgres_lock(Oid relid, LOCKMODE mode);

/* What has the name, or InvalidOid. It must be the caller's, and is kept from being dropped. */
extern Oid postgres_claim(const RelationName *name);

/* Whether this transaction has the lock that INSERT, UPDATE and DELETE take on the relation. */
extern bool postgres_is_being_written(const RelationName *name);

/* Whether an error says no more than that a lock was not to be had. */
extern bool postgres_is_lock_failure(const ErrorData *error);

/*
 * Runs an ALTER TABLE that drops the named columns or changes their types, under
 * a lock taken as above. The views and policies that read them are restored.
 */
extern void postgres_alter_columns(Engine *engine, Oid relid, const List *columns,
								   const char *statement);

#endif
