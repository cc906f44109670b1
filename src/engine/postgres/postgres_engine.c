/* The engine that runs a project in this database. */
#include "postgres.h"

#include "catalog/namespace.h"
#include "commands/dbcommands.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "engine/postgres/postgres_engine.h"

extern const struct BatchMethods postgres_batch_methods;

static void
create_schema(Engine *engine, const RelationName *schema)
{
	/* Even with IF NOT EXISTS, the statement needs the right to create schemas. */
	if (!OidIsValid(get_namespace_oid(schema->schema, true)))
		postgres_run("CREATE SCHEMA IF NOT EXISTS %s", quote_identifier(schema->schema));
}

static const EngineMethods postgres_methods = {
	.type = "postgres",
	.execute = postgres_execute,
	.execute_outside_transaction = postgres_execute_outside_transaction,
	.relation_kind = postgres_relation_kind,
	.describe = postgres_describe,
	.describe_query = postgres_describe_query,
	.list_relations = postgres_list_relations,
	.list_schemas = postgres_list_schemas,
	.create_schema = create_schema,
	.preview = postgres_preview,
	.batch = &postgres_batch_methods,
};

Engine *
engine_open_postgres(const char *schema)
{
	PostgresEngine *postgres = palloc0(sizeof(PostgresEngine));

	postgres->engine.methods = &postgres_methods;
	postgres->engine.database = get_database_name(MyDatabaseId);
	postgres->engine.schema = pstrdup(schema);
	return &postgres->engine;
}
