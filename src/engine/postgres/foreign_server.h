/* Looking up this database's foreign servers. */
#ifndef TRANSFORMER_ENGINE_POSTGRES_FOREIGN_SERVER_H
#define TRANSFORMER_ENGINE_POSTGRES_FOREIGN_SERVER_H

/* The stored name of a server with this name in any letter case, or NULL. */
extern char *foreign_server_find(const char *name);

#endif
