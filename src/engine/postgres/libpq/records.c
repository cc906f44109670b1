/*
 * Build records in a plain table of the server, and the lock on a node.
 *
 * Each role has a table of its own, since writing to another's would run that role's triggers. It
 * is in a schema named after the role, or in the target's if the role cannot create one.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/guc.h"

#include "base/json.h"
#include "engine/postgres/libpq/libpq.h"

#define RECORDS "transformer_relations"
#define OWN_SCHEMA "('transformer_' || current_user)::name"

/* A regclass follows its table through a dump and a restore, and no longer matches a new one. */
#define RECORD_COLUMNS                                                                             \
	"schema text, name text, relation regclass NOT NULL, project text NOT NULL,"                   \
	" target text NOT NULL, target_schema text NOT NULL, unique_id text NOT NULL,"                 \
	" materialization text NOT NULL, objects jsonb NOT NULL, PRIMARY KEY (schema, name)"

enum
{
	RECORD_SCHEMA,
	RECORD_NAME,
	RECORD_NUMBER,
	RECORD_PROJECT,
	RECORD_TARGET,
	RECORD_UNIQUE_ID,
	RECORD_MATERIALIZATION,
	RECORD_OBJECTS,
	RECORD_TARGET_SCHEMA
};

typedef struct NodeLock
{
	Engine *engine;
	const RelationName *name;
} NodeLock;

/* The table as SQL, or NULL if the role has none yet. */
static const char *
find_table(Engine *engine)
{
	LibpqEngine *libpq = libpq_engine(engine);
	char **row;
	List *rows;

	if (libpq->records != NULL)
		return libpq->records;
	rows = libpq_ask(engine,
					 psprintf("SELECT format('%%I.%%I', nspname, relname), NOT EXISTS (SELECT FROM"
							  " pg_locks WHERE relation = c.oid AND mode = 'AccessExclusiveLock')"
							  " FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = relnamespace"
							  " WHERE relname = '" RECORDS "' AND nspname IN (" OWN_SCHEMA ", %s)"
							  " AND pg_get_userbyid(relowner) = current_user"
							  " ORDER BY nspname = " OWN_SCHEMA,
							  quote_literal_cstr(engine->schema)));
	if (rows == NIL)
		return NULL;

	/* While it is locked, this transaction may have made it, and may yet be rolled back. */
	row = linitial(rows);
	if (row[1][0] == 't')
		libpq->records = MemoryContextStrdup(libpq->memory, row[0]);
	return row[0];
}

static const char *
require_table(Engine *engine)
{
	const char *table = find_table(engine);
	const char *schema;

	if (table != NULL)
		return table;
	schema = libpq_ask_one(
		engine, psprintf("SELECT CASE WHEN has_database_privilege(current_database(), 'CREATE')"
						 " OR EXISTS (SELECT FROM pg_namespace WHERE nspname = " OWN_SCHEMA ")"
						 " THEN " OWN_SCHEMA " ELSE %s END",
						 quote_literal_cstr(engine->schema)));
	libpq_create_schema(engine, &(RelationName){.schema = schema});
	libpq_create_once(engine, psprintf("CREATE TABLE %s." RECORDS " (" RECORD_COLUMNS ")",
									   quote_identifier(schema)));
	if ((table = find_table(engine)) == NULL)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("cannot keep build records in %s." RECORDS ", which is another role's",
					   quote_identifier(schema)),
				errhint("Build as that role, with the profile's role setting."));
	return table;
}

static char *
records_query(const char *table, const char *condition)
{
	return psprintf("SELECT schema, name, relation::oid, project, target, unique_id,"
					" materialization, objects, target_schema FROM %s WHERE %s",
					table, condition);
}

static char *
has_name(const char *schema, const char *name)
{
	return psprintf("schema = %s AND name = %s", quote_literal_cstr(schema),
					quote_literal_cstr(name));
}

static char *
record_query(const char *table, const char *schema, const char *name)
{
	return records_query(table, has_name(schema, name));
}

static char *
is_own(Engine *engine)
{
	const PostgresTarget *target = &libpq_engine(engine)->target;

	return psprintf("project = %s AND target = %s", quote_literal_cstr(target->project),
					quote_literal_cstr(target->name));
}

static Value *
read_record(Engine *engine, char **row)
{
	const PostgresTarget *target = &libpq_engine(engine)->target;
	Value *record = value_dict();

	dict_set(record, "is_own",
			 value_bool(strcmp(row[RECORD_PROJECT], target->project) == 0 &&
						strcmp(row[RECORD_TARGET], target->name) == 0));
	dict_set_str(record, "schema", row[RECORD_SCHEMA]);
	dict_set_str(record, "name", row[RECORD_NAME]);
	dict_set(record, "number", value_int(atooid(row[RECORD_NUMBER])));
	dict_set_str(record, "project", row[RECORD_PROJECT]);
	dict_set_str(record, "target", row[RECORD_TARGET]);
	dict_set_str(record, "target_schema", row[RECORD_TARGET_SCHEMA]);
	dict_set_str(record, "unique_id", row[RECORD_UNIQUE_ID]);
	dict_set_str(record, "materialization", row[RECORD_MATERIALIZATION]);
	dict_set(record, "objects", json_read(row[RECORD_OBJECTS]));
	return record;
}

static Value *
find_record(Engine *engine, const RelationKey *relation)
{
	const char *table = find_table(engine);
	List *rows = table != NULL
					 ? libpq_ask(engine, record_query(table, relation->schema, relation->name))
					 : NIL;

	if (rows == NIL || atooid(((char **) linitial(rows))[RECORD_NUMBER]) != relation->number)
		return NULL;
	return read_record(engine, linitial(rows));
}

static void
foresee_record(Engine *engine, const RelationName *name)
{
	const char *table = find_table(engine);

	libpq_foresee(engine, name);
	if (table != NULL)
		pipeline_foresee(libpq_pipeline(engine),
						 record_query(table, name->schema, name->identifier), InvalidOid);
}

/*
 * Two people's "dev" targets differ only in their schemas, and one must not take the other's
 * relations for its orphans.
 */
static char *
target_records_query(Engine *engine, const char *table)
{
	return records_query(table, psprintf("%s AND target_schema = %s", is_own(engine),
										 quote_literal_cstr(engine->schema)));
}

static void
write_record(Engine *engine, const RelationKey *relation, const char *unique_id,
			 const char *materialization, const Value *objects)
{
	const PostgresTarget *target = &libpq_engine(engine)->target;
	const char *table = require_table(engine);
	Pipeline *pipeline = libpq_pipeline(engine);
	const char *sql = psprintf(
		"INSERT INTO %s AS r VALUES (%s, %s, CAST(" INT64_FORMAT " AS oid), %s, %s, %s, %s, %s, %s)"
		" ON CONFLICT (schema, name) DO UPDATE SET"
		" (schema, name, relation, project, target, target_schema, unique_id, materialization,"
		" objects) = ROW(excluded.*) WHERE r IS DISTINCT FROM excluded",
		table, quote_literal_cstr(relation->schema), quote_literal_cstr(relation->name),
		relation->number, quote_literal_cstr(target->project), quote_literal_cstr(target->name),
		quote_literal_cstr(engine->schema), quote_literal_cstr(unique_id),
		quote_literal_cstr(materialization), quote_literal_cstr(json_write(objects, NULL)));

	pipeline_queue(pipeline, &(Request){sql, .keeps_answers = true});
	pipeline_forget(pipeline, record_query(table, relation->schema, relation->name), InvalidOid);
	pipeline_forget(pipeline, target_records_query(engine, table), InvalidOid);
}

static void
forget_record(Engine *engine, const RelationKey *relation)
{
	const char *table = find_table(engine);

	if (table != NULL)
		libpq_run(engine, "DELETE FROM %s WHERE %s AND %s", table, is_own(engine),
				  has_name(relation->schema, relation->name));
}

static void
make_table(void *engine)
{
	(void) require_table(engine);
}

static List *
list_records(Engine *engine)
{
	const char *table = find_table(engine);
	List *records = NIL;
	ListCell *cell;

	/* A run begins here, before its workers would race to make it. A reader can do without it. */
	if (table == NULL)
		(void) batch_ask(make_table, engine);
	foreach (cell, table != NULL ? libpq_ask(engine, target_records_query(engine, table)) : NIL)
		records = lappend(records, read_record(engine, lfirst(cell)));
	return records;
}

static void
wait_for_node(void *arg)
{
	const NodeLock *lock = arg;
	Engine *engine = lock->engine;
	const char *timeout = GetConfigOption("transformer.overlap_timeout", false, false);
	const char *table;

	libpq_set(engine, "lock_timeout", strcmp(timeout, "0") == 0 ? "1" : timeout);
	pipeline_queue(libpq_pipeline(engine),
				   &(Request){psprintf(
					   "SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))",
					   quote_literal_cstr(psprintf("transformer %s", libpq_name(lock->name))))});
	libpq_unset(engine, "lock_timeout");

	/* These are the node's next questions, and can share the round trip. */
	if ((table = libpq_engine(engine)->records) != NULL)
		libpq_session(engine)->node_record =
			MemoryContextStrdup(engine->session->memory,
								record_query(table, lock->name->schema, lock->name->identifier));
	libpq_foresee(engine, lock->name);
}

/* The lock is the transaction's, so it works through a pooler and goes with a lost connection. */
static void
lock_node(Engine *engine, const RelationName *name)
{
	ErrorData *error = transaction_try(wait_for_node, &(NodeLock){engine, name});

	if (error != NULL && error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE)
		ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
				errmsg("%s is still in use by another run after transformer.overlap_timeout",
					   libpq_name(name)));
	transaction_rethrow(error);
}

const RecordMethods libpq_record_methods = {
	.find = find_record,
	.record = write_record,
	.forget = forget_record,
	.foresee = foresee_record,
	.list = list_records,
	.lock = lock_node,
};
