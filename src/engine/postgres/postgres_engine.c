/* The engine that runs a project in this database. */
#include "postgres.h"

#include "commands/dbcommands.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "base/schema.h"
#include "dialect/dialect.h"
#include "engine/batch.h"
#include "engine/postgres/failing_rows.h"
#include "engine/postgres/postgres_shortcuts.h"
#include "engine/postgres/publish.h"

typedef struct Renaming
{
	const char *relation;
	const char *identifier;
} Renaming;

static void
create_schema(Engine *engine, const RelationName *schema)
{
	(void) schema_require(schema->schema);
}

static void
attempt_to_rename(void *arg)
{
	const Renaming *renaming = arg;

	postgres_run("ALTER TABLE %s RENAME TO %s", renaming->relation,
				 quote_identifier(renaming->identifier));
}

static void
rename_relation(Engine *engine, const RelationName *name, const char *identifier)
{
	postgres_with_brief_waits(postgres_relation_oid(name), attempt_to_rename,
							  &(Renaming){engine_quote_relation(engine, name), identifier});
}

static const ShortcutMethods shortcut_methods = {
	.prove_empty = postgres_prove_empty,
	.retire_test_indexes = test_indexes_retire,
	.open_store = row_store_open,
	.close_store = row_store_close,
};

static SqlToken *
tokenize(const Engine *engine, const char *sql, int *count)
{
	return sql_tokenize(sql, count);
}

static const EngineTraits postgres_traits = {
	.is_transactional = true,
	.keeps_session = true,
	.quotes_names = true,
	.name_bytes = NAMEDATALEN - 1,
	.string_type = "TEXT",
	.bounded_string_type = "character varying",
	.unbounded_string_size = 256,
	.default_strategy = "delete+insert",
	.missing_constraints = "",
};

static const EngineMethods postgres_methods = {
	.type = "postgres",
	.tokenize = tokenize,
	.translate_type = dialect_translate_type,
	.execute = postgres_execute,
	.execute_outside_transaction = postgres_execute_outside_transaction,
	.check_target = trust_check_target,
	.sample_rows = failing_rows_sample,
	.relation_kind = postgres_relation_kind,
	.has_rows = postgres_has_rows,
	.identify = postgres_identify,
	.describe = postgres_describe,
	.describe_query = postgres_describe_query,
	.list_relations = postgres_list_relations,
	.list_schemas = postgres_list_schemas,
	.create_schema = create_schema,
	.rename = rename_relation,
	.drop = postgres_drop,
	.create_view = postgres_create_view,
	.create_table = postgres_create_table,
	.preview = postgres_preview,
	.publish = postgres_publish,
	.finish_publishing = postgres_finish_publishing,
	.hold_references = triggers_hold_references,
	.release_references = triggers_release_references,
	.create_materialized_view = postgres_create_materialized_view,
	.refresh_materialized_view = postgres_refresh_materialized_view,
	.has_indexes = postgres_has_indexes,
	.create_indexes = postgres_create_indexes,
	.limit_grants = postgres_limit_grants,
	.grant = postgres_grant,
	.comment = postgres_comment,
	.attachments = &postgres_attachment_methods,
	.batch = &postgres_batch_methods,
	.shortcuts = &shortcut_methods,
};

Engine *
engine_open_postgres(const char *schema)
{
	PostgresEngine *postgres = palloc0(sizeof(PostgresEngine));

	postgres->engine.methods = &postgres_methods;
	postgres->engine.traits = &postgres_traits;
	postgres->engine.database = get_database_name(MyDatabaseId);
	postgres->engine.schema = pstrdup(schema);
	return &postgres->engine;
}
