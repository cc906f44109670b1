/* The settings that each transaction gets, and statements of our own. */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "utils/builtins.h"

#include "base/transcript.h"
#include "engine/postgres/libpq/libpq.h"

char *
libpq_name(const RelationName *name)
{
	return quote_qualified_identifier(name->schema, name->identifier);
}

Pipeline *
libpq_bare_pipeline(Engine *engine)
{
	LibpqEngine *libpq = libpq_engine(engine);

	/* Such a project can be parsed, but its SQL might run there and give other values. */
	if (engine->dialect != DIALECT_POSTGRES)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot run a project in the dialect \"%s\" on another PostgreSQL",
					   dialect_key(engine->dialect)),
				errdetail("A dialect is translated only in a database that has the extension."),
				errhint("If the project's SQL is PostgreSQL's, set its dialect to \"postgres\"."));
	if (libpq->pipeline == NULL)
		libpq->pipeline =
			pipeline_to(address_of(engine->server, engine->database, libpq->target.password));
	return libpq->pipeline;
}

List *
libpq_settings(Engine *engine)
{
	const PostgresTarget *target = &libpq_engine(engine)->target;
	List *settings = NIL;

	if (target->role != NULL)
		settings = lappend(settings, psprintf("ROLE %s", target->role));
	if (target->search_path != NULL)
		settings = lappend(settings, psprintf("search_path TO %s", target->search_path));
	return list_concat(settings, engine->session->mode.settings);
}

static void
queue_setting(Pipeline *pipeline, const char *sql)
{
	pipeline_queue(pipeline, &(Request){sql, .only_reads = true});
}

/* Every setting is local to its transaction, since a pooler may pass the connection on after it. */
Pipeline *
libpq_pipeline(Engine *engine)
{
	Pipeline *pipeline = libpq_bare_pipeline(engine);
	PipelineNotes *notes = pipeline_notes(pipeline);
	ListCell *cell;

	if (pipeline_is_in_transaction(pipeline))
		return pipeline;
	if (notes->has_leftovers)
	{
		pipeline_prepare(pipeline, "RESET ALL");
		pipeline_prepare(pipeline, "RESET ROLE");
		pipeline_prepare(pipeline, "DISCARD TEMP");
		pipeline_prepare(pipeline, psprintf("SET client_encoding TO %s",
											quote_literal_cstr(GetDatabaseEncodingName())));
		notes->is_resetting = true;
	}
	pipeline_prepare(pipeline, "SET LOCAL DateStyle TO ISO");
	pipeline_prepare(pipeline, "SET LOCAL extra_float_digits TO 1");
	foreach (cell, libpq_settings(engine))
		pipeline_prepare(pipeline, psprintf("SET LOCAL %s", (const char *) lfirst(cell)));
	return pipeline;
}

void
libpq_run(Engine *engine, const char *format, ...)
{
	StringInfoData sql;
	int needed;

	initStringInfo(&sql);
	do
	{
		va_list arguments;

		va_start(arguments, format);
		needed = appendStringInfoVA(&sql, format, arguments);
		va_end(arguments);
		enlargeStringInfo(&sql, needed);
	} while (needed > 0);
	transcript_note(sql.data, NULL);
	libpq_witness(sql.data);
	pipeline_queue(libpq_pipeline(engine), &(Request){sql.data});
	pfree(sql.data);
}

void
libpq_run_all(Engine *engine, const List *statements)
{
	ListCell *cell;

	foreach (cell, statements)
		libpq_run(engine, "%s", (const char *) lfirst(cell));
}

void
libpq_run_statement(void *statement)
{
	const OwnStatement *own = statement;

	libpq_run(own->engine, "%s", own->sql);
}

List *
libpq_ask(Engine *engine, const char *sql)
{
	return pipeline_ask(libpq_pipeline(engine), sql, InvalidOid);
}

const char *
libpq_ask_one(Engine *engine, const char *sql)
{
	const List *rows = libpq_ask(engine, sql);

	return rows != NIL ? ((char **) linitial(rows))[0] : NULL;
}

void
libpq_analyze(Engine *engine, const RelationName *name)
{
	pipeline_queue(
		libpq_pipeline(engine),
		&(Request){psprintf("ANALYZE (SKIP_LOCKED) %s", libpq_name(name)), .keeps_answers = true});
}

/* The old value waits in a setting of our own, so that no round trip is needed to learn it. */
void
libpq_set(Engine *engine, const char *setting, const char *value)
{
	Pipeline *pipeline = libpq_pipeline(engine);

	queue_setting(pipeline, psprintf("SELECT pg_catalog.set_config('transformer_saved.%s', "
									 "pg_catalog.current_setting('%s'), true), "
									 "pg_catalog.set_config('%s', %s, true)",
									 setting, setting, setting, quote_literal_cstr(value)));
}

void
libpq_unset(Engine *engine, const char *setting)
{
	queue_setting(libpq_pipeline(engine),
				  psprintf("SELECT pg_catalog.set_config('%s', "
						   "pg_catalog.current_setting('transformer_saved.%s'), true)",
						   setting, setting));
}

void
libpq_set_all(Engine *engine, const char *const *settings)
{
	for (; *settings != NULL; settings += 2)
		libpq_set(engine, settings[0], settings[1]);
}

void
libpq_unset_all(Engine *engine, const char *const *settings)
{
	for (; *settings != NULL; settings += 2)
		libpq_unset(engine, settings[0]);
}

void
libpq_reset_time_limits(Engine *engine)
{
	queue_setting(libpq_pipeline(engine), "SET LOCAL statement_timeout TO DEFAULT");
	queue_setting(libpq_pipeline(engine), "SET LOCAL lock_timeout TO DEFAULT");
}

List *
libpq_read_catalog(Engine *engine, const char *sql, Oid object)
{
	static const char *const settings[] = {"search_path", "pg_catalog, pg_temp", "jit", "off",
										   NULL};

	if (!OidIsValid(object))
		return NIL;
	if (!pipeline_knows(libpq_pipeline(engine), sql, object))
	{
		libpq_set_all(engine, settings);
		pipeline_foresee(libpq_pipeline(engine), sql, object);
		libpq_unset_all(engine, settings);
	}
	return pipeline_ask(libpq_pipeline(engine), sql, object);
}

/* A query with one more column in front, which gives the rows of sql for each object in turn. */
static char *
for_each_object(const char *sql, const List *objects)
{
	StringInfoData query;
	const char *mark;
	ListCell *cell;

	initStringInfo(&query);
	appendStringInfoString(&query, "SELECT * FROM unnest(CAST('{");
	foreach (cell, objects)
		appendStringInfo(&query, "%s%u", foreach_current_index(cell) > 0 ? "," : "",
						 lfirst_oid(cell));
	appendStringInfoString(&query, "}' AS oid[])) AS asked_about, LATERAL (");
	for (; (mark = strstr(sql, "$1")) != NULL; sql = mark + strlen("$1"))
		appendStringInfo(&query, "%.*sasked_about", (int) (mark - sql), sql);
	appendStringInfo(&query, "%s OFFSET 0) AS answer", sql);
	return query.data;
}

/* One query, since the server takes far longer to plan these than to run them. */
void
libpq_foresee_catalog(Engine *engine, const char *sql, const List *objects)
{
	const List *rows = objects != NIL ? libpq_read_catalog(engine, for_each_object(sql, objects),
														   linitial_oid(objects))
									  : NIL;
	int next = 0;
	ListCell *cell;

	foreach (cell, objects)
	{
		List *own = NIL;

		while (next < list_length(rows) &&
			   atooid(((char **) list_nth(rows, next))[0]) == lfirst_oid(cell))
			own = lappend(own, (char **) list_nth(rows, next++) + 1);
		pipeline_remember(libpq_pipeline(engine), sql, lfirst_oid(cell), own);
	}
	if (next < list_length(rows))
		elog(ERROR, "the server answered about relations out of order");
}

void
libpq_create_once(Engine *engine, const char *statement)
{
	const char *block =
		psprintf("BEGIN %s; EXCEPTION WHEN unique_violation OR duplicate_schema OR duplicate_table "
				 "OR duplicate_object THEN NULL; END",
				 statement);

	pipeline_queue(libpq_pipeline(engine),
				   &(Request){psprintf("DO %s", quote_literal_cstr(block))});
}
