/* What the SQL functions of the wrappers call. */
#ifndef TRANSFORMER_REMOTE_COMMANDS_H
#define TRANSFORMER_REMOTE_COMMANDS_H

#include "foreign/fdwapi.h"

extern FdwRoutine *remote_fdw_routine(void);

/* place is the catalog of the object that has the options. */
extern void remote_validate_options(Oid validator, Datum array, Oid place);

/* Fails if the current user may not give the server another address. */
extern void remote_guard_address(const AlterForeignServerStmt *statement);

/* Runs a statement, and stores each of its rows as a jsonb object. */
extern void remote_run_statement(const char *server, const char *sql, ReturnSetInfo *result);

#endif
