/* The engine that runs a project in another PostgreSQL. */
#include "postgres.h"

#include "access/xact.h"
#include "utils/builtins.h"

#include "engine/postgres/libpq/libpq.h"

typedef struct Transaction
{
	Engine *engine;
	TransactionBody body;
	void *arg;
} Transaction;

static void
run_and_check(void *arg)
{
	const Transaction *transaction = arg;

	transaction->body(transaction->arg);
	if (IsTransactionState())
		libpq_check_borrowed(transaction->engine);
}

/* The server's transactions follow this backend's by themselves: pipeline.c. */
static ErrorData *
transact(Engine *engine, TransactionMode mode, TransactionBody body, void *arg)
{
	ErrorData *error = transaction_try_as(mode, run_and_check, &(Transaction){engine, body, arg});
	Pipeline *pipeline = libpq_engine(engine)->pipeline;

	if (pipeline != NULL && pipeline_notes(pipeline)->may_have_committed)
	{
		engine->session->has_lasting_effects = true;
		pipeline_notes(pipeline)->may_have_committed = false;
	}
	return error;
}

static SqlToken *
tokenize(const Engine *engine, const char *sql, int *count)
{
	return sql_tokenize(sql, count);
}

static List *
read_catalog(Engine *engine, const char *query, const RelationName *name)
{
	return libpq_read_catalog(engine, query, libpq_look_up(engine, name)->oid);
}

static void
rename_relation(Engine *engine, const RelationName *name, const char *identifier)
{
	const char *sql =
		psprintf("ALTER TABLE %s RENAME TO %s", libpq_name(name), quote_identifier(identifier));

	libpq_with_brief_waits(engine, name, libpq_run_statement, &(OwnStatement){engine, sql});
}

/* Row security may hide rows even from the owner, so a table that has it counts as having some. */
static bool
has_rows(Engine *engine, const RelationName *name)
{
	const char *table = libpq_name(name);

	return libpq_ask(engine,
					 psprintf("SELECT WHERE EXISTS (SELECT FROM %s) OR row_security_active(%s)",
							  table, quote_literal_cstr(table))) != NIL;
}

static const EngineTraits libpq_traits = {POSTGRES_TRAITS, .is_tested_once_published = true};

static const EngineMethods libpq_methods = {
	.type = "postgres",
	.session_size = sizeof(LibpqSession),
	.transact = transact,
	.end_session = libpq_end_session,
	.tokenize = tokenize,
	.translate = libpq_translate,
	.translate_type = libpq_translate_type,
	.execute = libpq_execute,
	.execute_outside_transaction = libpq_execute_outside_transaction,
	.reset_time_limits = libpq_reset_time_limits,
	.borrow = libpq_borrow,
	.sample_rows = postgres_sample_rows,
	.relation_kind = libpq_relation_kind,
	.has_rows = has_rows,
	.identify = libpq_identify,
	.describe = libpq_describe,
	.describe_query = libpq_describe_query,
	.read_catalog = read_catalog,
	.list_relations = libpq_list_relations,
	.list_schemas = libpq_list_schemas,
	.create_schema = libpq_create_schema,
	.rename = rename_relation,
	.drop = libpq_drop,
	.create_view = libpq_create_view,
	.create_table = libpq_create_table,
	.read_prototype = libpq_read_prototype,
	.publish = libpq_publish,
	.restore = libpq_restore,
	.restore_placeholder = libpq_restore_placeholder,
	.watch_references = libpq_watch_references,
	.create_materialized_view = libpq_create_materialized_view,
	.has_query = libpq_has_query,
	.refresh_materialized_view = libpq_refresh_materialized_view,
	.claim_constraints = libpq_claim_constraints,
	.has_indexes = libpq_has_indexes,
	.create_indexes = libpq_create_indexes,
	.limit_grants = libpq_limit_grants,
	.grant = libpq_grant,
	.comment = libpq_comment,
	.attachments = &libpq_attachment_methods,
	.batch = &libpq_batch_methods,
	.shortcuts = &libpq_shortcut_methods,
	.records = &libpq_record_methods,
};

Engine *
engine_open_libpq(const char *server, const char *database, const char *schema,
				  const PostgresTarget *target)
{
	LibpqEngine *libpq = palloc(sizeof(LibpqEngine));

	*libpq = (LibpqEngine){
		{&libpq_methods, &libpq_traits, pstrdup(server), pstrdup(database), pstrdup(schema)},
		*target,
		CurrentMemoryContext,
	};
	engine_begin_session(&libpq->engine);
	return &libpq->engine;
}
