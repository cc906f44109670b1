/* Foreign tables that stand for remote relations. */
#ifndef TRANSFORMER_REMOTE_TABLES_H
#define TRANSFORMER_REMOTE_TABLES_H

#include "remote/client.h"

/* Runs an ALTER that drops or retypes the named columns, which views may depend on. */
typedef void (*ColumnChanger)(void *state, Oid relid, const List *columns, const char *statement);

/*
 * The relation with this schema and identifier, each as written or else as the
 * engine folds it; NULL if there is none. A NULL catalog is the connection's.
 */
extern RemoteName *remote_find_relation(RemoteConnection *connection, const RemoteName *written);

/* The stored name of a foreign server with this name in any letter case, or NULL. */
extern char *remote_server_find(const char *name);

/* What a remote name is called here: Snowflake's ORDERS is orders. */
extern char *remote_local_name(const RemoteConnection *connection, const char *name);

/*
 * Makes a foreign table, and its schema, or gives the one that is there the
 * remote relation's present columns. Fails if the name belongs to anything else.
 * It locks nothing unless something has to change. Without a changer, a view on
 * a column that must go is an error.
 */
extern void remote_table_ensure(RemoteConnection *connection, const RemoteName *remote,
								const char *schema, const char *name, ColumnChanger changer,
								void *state);

#endif
