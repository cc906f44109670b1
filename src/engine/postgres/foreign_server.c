/* This database's foreign servers, and foreign tables on them. */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_foreign_server.h"
#include "engine/postgres/postgres_engine.h"

#include "engine/postgres/foreign_server.h"

char *
foreign_server_find(const char *name)
{
	Relation catalog = table_open(ForeignServerRelationId, AccessShareLock);
	SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, NULL, 0, NULL);
	char *found = NULL;
	HeapTuple tuple;

	while (found == NULL && HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		Form_pg_foreign_server server = (Form_pg_foreign_server) GETSTRUCT(tuple);

		if (pg_strcasecmp(NameStr(server->srvname), name) == 0)
			found = pstrdup(NameStr(server->srvname));
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return found;
}

static void
change_columns(void *engine, Oid relid, const List *columns, const char *statement)
{
	postgres_alter_columns(engine, relid, columns, statement);
}

void
foreign_table_ensure(Engine *engine, RemoteConnection *connection, const RemoteName *remote,
					 const char *schema, const char *name)
{
	remote_table_ensure(connection, remote, schema, name, change_columns, engine);
}
