/* The engine that runs a project in this database. */
#include "postgres.h"

#include "catalog/pg_inherits.h"
#include "commands/dbcommands.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "base/schema.h"
#include "catalog/fingerprints.h"
#include "engine/postgres/batches/batches.h"
#include "engine/postgres/changes/changes.h"
#include "engine/postgres/maintenance/maintenance.h"
#include "engine/postgres/publishing/publishing.h"
#include "engine/postgres/scripts/scripts.h"
#include "engine/postgres/shortcuts/shortcuts.h"
#include "remote/tables.h"

typedef struct Transaction
{
	Engine *engine;
	TransactionMode mode;
	TransactionBody body;
	void *arg;
	ErrorData *error;
} Transaction;

typedef struct Import
{
	Engine *engine;
	List *dependents;
} Import;

typedef struct Renaming
{
	const char *relation;
	const char *identifier;
} Renaming;

static void
lock_readers_out(void *relid)
{
	backend_lock(*(Oid *) relid, AccessExclusiveLock);
	(void) find_all_inheritors(*(Oid *) relid, AccessExclusiveLock, NULL);
}

/*
 * Runs the body. If it altered a table and let readers back in, locks them out again for the
 * commit. The weaker lock is not held if that change was rolled back.
 */
static void
run_and_prepare_commit(void *arg)
{
	const Transaction *transaction = arg;
	PostgresSession *session = postgres_session(transaction->engine);

	cascades_confine(transaction->engine, transaction->body, transaction->arg);
	postgres_check_borrowed(transaction->engine);
	if (session->depth == 1 && backend_holds_lock(session->altered, ShareRowExclusiveLock))
		backend_with_brief_waits(session->altered, lock_readers_out, &session->altered);
}

static void
try_transaction(void *arg)
{
	Transaction *transaction = arg;
	PostgresSession *session = postgres_session(transaction->engine);
	bool is_kept = transaction->mode == TRANSACTION_KEEP;
	const char *moment = session->session.mode.moment;

	session->depth += is_kept;
	transaction->error =
		is_kept ? transaction_try(run_and_prepare_commit, transaction)
				: transaction_try_as(transaction->mode, transaction->body, transaction->arg);
	session->depth -= is_kept;
	session->session.mode.moment = moment;
}

static ErrorData *
transact(Engine *engine, TransactionMode mode, TransactionBody body, void *arg)
{
	Transaction transaction = {engine, mode, body, arg};

	scans_track_writes(engine, try_transaction, &transaction);
	return transaction.error;
}

static void
analyze_table(void *relid)
{
	backend_run("ANALYZE %s", backend_relation_sql(*(Oid *) relid));
}

/* Autovacuum makes up for an ANALYZE that fails. */
static void
end_session(Engine *engine)
{
	PostgresSession *session = postgres_session(engine);

	if (OidIsValid(session->to_analyze))
		(void) transaction_try(analyze_table, &session->to_analyze);
	census_store(engine);
	postgres_run_postponed(engine);
}

static void
alter_foreign_table(void *arg, Oid relid, const List *columns, const char *statement)
{
	Import *import = arg;

	import->dependents = postgres_alter_columns(import->engine, relid, columns, statement);
}

static List *
import_table(Engine *engine, const ImportedTable *table)
{
	const RelationName *remote = &table->remote;
	Import import = {engine};

	remote_table_ensure(remote_connect(table->server),
						&(RemoteName){remote->database, remote->schema, remote->identifier},
						table->name.schema, table->name.identifier, alter_foreign_table, &import);
	return import.dependents;
}

static void
create_schema(Engine *engine, const RelationName *schema)
{
	(void) schema_require(schema->schema);
}

static void
attempt_to_rename(void *arg)
{
	const Renaming *renaming = arg;

	backend_run("ALTER TABLE %s RENAME TO %s", renaming->relation,
				quote_identifier(renaming->identifier));
}

static void
rename_relation(Engine *engine, const RelationName *name, const char *identifier)
{
	backend_with_brief_waits(backend_relation_oid(name), attempt_to_rename,
							 &(Renaming){engine_quote_relation(engine, name), identifier});
}

static List *
read_catalog(Engine *engine, const char *query, const RelationName *name)
{
	return backend_read_catalog(query, backend_relation_oid(name));
}

static const char *
translate_sql(Engine *engine, const char *query)
{
	return postgres_parse_query(engine, query)->sql;
}

static const BatchMethods batch_methods = {
	.stage = postgres_stage,
	.stage_rows = postgres_stage_rows,
	.discard = postgres_discard,
	.write = postgres_write,
	.as_stored = postgres_as_stored,
	.null_safe_equality = postgres_null_safe_equality,
	.row_text = postgres_row_text,
	.values_fit = postgres_values_fit,
	.common_type = postgres_common_type,
	.describe_type = postgres_describe_type,
	.change_columns = postgres_change_columns,
	.find_watermarks = postgres_find_watermarks,
	.evaluate_bounds = postgres_evaluate_bounds,
	.latest_days = postgres_latest_days,
	.hide_strays = postgres_hide_strays,
	.drop_stored_strays = postgres_drop_stored_strays,
	.rewind = postgres_rewind,
	.add_indexes = postgres_add_indexes,
	.retire_indexes = postgres_retire_indexes,
	.server = &postgres_server_methods,
};

static const ShortcutMethods shortcut_methods = {
	.prove_empty = postgres_prove_empty,
	.retire_test_indexes = test_indexes_retire,
	.open_store = row_store_open,
	.close_store = row_store_close,
};

static void
tidy(Engine *engine)
{
	catalog_forget_unused_censuses();
}

static const ChangeMethods change_methods = {
	.hold_moment = postgres_hold_moment,
	.fingerprint = postgres_fingerprint,
	.is_harmless = postgres_is_harmless,
	.require_pin_after = postgres_require_pin_after,
	.tidy = tidy,
};

static const UpkeepMethods upkeep_methods = {
	.attempt = postgres_attempt_upkeep,
	.is_ready = postgres_is_ready_for_upkeep,
	.prepare = postgres_prepare_upkeep,
	.conclude = postgres_conclude_upkeep,
	.find_late_rows = postgres_find_late_rows,
};

static SqlToken *
tokenize(const Engine *engine, const char *sql, int *count)
{
	return dialect_tokenize(engine->dialect, sql, count);
}

static const char *
translate_type(const Engine *engine, const char *type)
{
	return dialect_translate_type(engine->dialect, type);
}

static const EngineTraits postgres_traits = {POSTGRES_TRAITS, .is_local = true};

static const EngineMethods postgres_methods = {
	.type = "postgres",
	.session_size = sizeof(PostgresSession),
	.transact = transact,
	.end_session = end_session,
	.tokenize = tokenize,
	.translate_type = translate_type,
	.translate = translate_sql,
	.execute = postgres_execute,
	.execute_outside_transaction = postgres_execute_outside_transaction,
	.borrow = postgres_borrow,
	.check_target = trust_check_target,
	.sample_rows = postgres_sample_rows,
	.relation_kind = postgres_relation_kind,
	.has_rows = postgres_has_rows,
	.identify = postgres_identify,
	.describe = postgres_describe,
	.describe_query = postgres_describe_query,
	.read_catalog = read_catalog,
	.list_relations = postgres_list_relations,
	.list_schemas = postgres_list_schemas,
	.create_schema = create_schema,
	.rename = rename_relation,
	.drop = postgres_drop,
	.create_view = postgres_create_view,
	.create_table = postgres_create_table,
	.read_prototype = postgres_read_prototype,
	.publish = postgres_publish,
	.restore = postgres_restore,
	.restore_placeholder = postgres_restore_placeholder,
	.import_table = import_table,
	.create_materialized_view = postgres_create_materialized_view,
	.has_query = postgres_has_query,
	.refresh_materialized_view = postgres_refresh_materialized_view,
	.claim_constraints = postgres_claim_constraints,
	.has_indexes = postgres_has_indexes,
	.create_indexes = postgres_create_indexes,
	.limit_grants = postgres_limit_grants,
	.grant = postgres_grant,
	.comment = postgres_comment,
	.attachments = &postgres_attachment_methods,
	.batch = &batch_methods,
	.shortcuts = &shortcut_methods,
	.changes = &change_methods,
	.upkeep = &upkeep_methods,
};

Engine *
engine_open_postgres(const char *schema)
{
	Engine *engine = palloc0(sizeof(PostgresEngine));

	*engine = (Engine){&postgres_methods, &postgres_traits,
					   .database = get_database_name(MyDatabaseId), .schema = pstrdup(schema)};
	engine_begin_session(engine);
	return engine;
}
