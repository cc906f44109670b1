/* This database's foreign servers, and foreign tables on them. */
#ifndef TRANSFORMER_ENGINE_POSTGRES_FOREIGN_SERVER_H
#define TRANSFORMER_ENGINE_POSTGRES_FOREIGN_SERVER_H

#include "engine/engine.h"
#include "remote/tables.h"

/* The stored name of a server with this name in any letter case, or NULL. */
extern char *foreign_server_find(const char *name);

/* As remote_table_ensure(), restoring the views on columns that change. engine is PostgreSQL's. */
extern void foreign_table_ensure(Engine *engine, RemoteConnection *connection,
								 const RemoteName *remote, const char *schema, const char *name);

#endif
