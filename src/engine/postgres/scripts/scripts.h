/* Users' scripts: hooks, headers, and the statements of macros. */
#ifndef TRANSFORMER_ENGINE_POSTGRES_SCRIPTS_SCRIPTS_H
#define TRANSFORMER_ENGINE_POSTGRES_SCRIPTS_SCRIPTS_H

#include "engine/postgres/statements/statements.h"

/* A script, with an engine's way to run one of its statements: control.c */
typedef struct Script
{
	Engine *engine;
	const char *text;

	/* It is also given those that control the transaction, and must not run them. */
	void (*run)(struct Script *script, const StatementText *statement, bool is_last);

	int64 row_limit;
	QueryResult *result; /* of the last statement, under script_run() */
} Script;

extern QueryResult *script_run(Script *script, Dialect dialect);
extern void script_run_outside(Script *script, Dialect dialect);

/* The tree of BEGIN, SAVEPOINT, ROLLBACK or the like; NULL for any other statement. */
extern const TransactionStmt *script_control_statement(const char *sql);

/* The engine's methods: script.c */
extern QueryResult *postgres_execute(Engine *engine, const char *script, int64 row_limit);
extern void postgres_execute_outside_transaction(Engine *engine, const char *script);
extern void postgres_run_postponed(Engine *engine); /* at the end of a session */
extern bool postgres_is_harmless(Engine *engine, const char *script);

/*
 * Keeping a post-hook's statement from colliding with its earlier work: repeat.c. They do nothing
 * outside a post-hook. repeat_prepare() returns false if the statement need not run.
 */
extern bool repeat_prepare(Engine *engine, Node *statement);
extern void repeat_finish(Engine *engine, const Node *statement);

/* standalone.c. The VACUUM's SQL does not depend on search_path. */
extern void standalone_drop_concurrently(Node *tree);
extern bool standalone_is_vacuum(const Node *tree);
extern char *standalone_vacuum_sql(const VacuumStmt *vacuum);

#endif
