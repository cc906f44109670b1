/* Creating a schema that another session may be creating too. */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "executor/spi.h"
#include "utils/builtins.h"
#include "utils/inval.h"

#include "base/schema.h"

static void
create_schema(const char *name)
{
	const char *sql = psprintf("CREATE SCHEMA %s", quote_identifier(name));

	SPI_connect();
	if (SPI_execute(sql, false, 0) != SPI_OK_UTILITY)
		elog(ERROR, "could not execute \"%s\"", sql);
	SPI_finish();
}

/*
 * IF NOT EXISTS cannot see an uncommitted schema: it waits for that transaction,
 * and then fails on the catalog's unique index. So a failure counts only if the
 * schema is still absent afterwards.
 */
Oid
schema_require(const char *name)
{
	MemoryContext context = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	Oid schema = get_namespace_oid(name, true);

	if (OidIsValid(schema))
		return schema;

	BeginInternalSubTransaction(NULL);
	PG_TRY();
	{
		create_schema(name);
		ReleaseCurrentSubTransaction();
	}
	PG_CATCH();
	{
		ErrorData *error;

		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
		RollbackAndReleaseCurrentSubTransaction();
		CurrentResourceOwner = owner;
		AcceptInvalidationMessages();
		if (error->sqlerrcode == ERRCODE_QUERY_CANCELED ||
			!OidIsValid(get_namespace_oid(name, true)))
			ReThrowError(error);
	}
	PG_END_TRY();
	MemoryContextSwitchTo(context);
	CurrentResourceOwner = owner;
	return get_namespace_oid(name, false);
}
