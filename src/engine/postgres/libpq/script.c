/* Sending users' scripts. They are read by tokens, since the server may be newer. */
#include "postgres.h"

#include "access/xact.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/formatting.h"

#include "engine/postgres/libpq/libpq.h"
#include "engine/postgres/scripts/scripts.h"

#define WRITING_WORDS "insert update delete merge truncate with do call"

typedef struct Step
{
	Engine *engine;
	const char *script;
	const StatementText *text;
} Step;

typedef struct Sending
{
	Engine *engine;
	Request request;
	int64 row_limit;
	QueryResult *result;
} Sending;

static bool
copies_with_client(const SqlToken *tokens)
{
	for (int i = 1; sql_token_is(tokens, "copy") && tokens[i].kind != SQL_TOKEN_END;
		 i = sql_token_skip(tokens, i))
		if (sql_token_in(&tokens[i], "stdin stdout") && sql_token_in(&tokens[i - 1], "from to"))
			return true;
	return false;
}

/* Fails for a statement that no script may run. Returns false for BEGIN, COMMIT and the like. */
static bool
is_to_be_run(const char *sql, const SqlToken *tokens)
{
	if (copies_with_client(tokens))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot copy from or to the client in a project's SQL"));
	return script_control_statement(sql + tokens->start) == NULL &&
		   !(sql_token_pair(tokens, "set", "transaction") && sql_token_is(tokens + 2, "isolation"));
}

/* The setting that a SET for the session makes, as in libpq_settings(); or NULL. */
static const char *
session_setting(const char *sql, const SqlToken *tokens)
{
	if (!sql_token_is(tokens, "set") || tokens[1].kind == SQL_TOKEN_END ||
		sql_token_in(&tokens[1], "local transaction constraints"))
		return NULL;
	if (!sql_token_is(&tokens[1], "session"))
		return sql + tokens[1].start;
	return sql_token_in(&tokens[2], "characteristics authorization") ? NULL : sql + tokens[2].start;
}

static void
remember(Session *session, List **list, const char *text)
{
	MemoryContext caller = MemoryContextSwitchTo(session->memory);

	/* The list is copied, since a rollback puts the session's mode back as it was. */
	*list = lappend(list_copy(*list), pstrdup(text));
	MemoryContextSwitchTo(caller);
}

/* In a transaction the plain form does the same, and takes its lock for longer. */
static const char *
without_concurrently(const char *sql, const SqlToken *tokens)
{
	for (int i = 1;
		 i < 4 && sql_token_in(tokens, "create drop reindex") && tokens[i].kind != SQL_TOKEN_END;
		 i++)
		if (sql_token_is(&tokens[i], "concurrently"))
			return psprintf("%.*s%s", tokens[i].start, sql, sql + tokens[i].end);
	return sql;
}

static Request
request_for(const Step *step, const char *sql)
{
	libpq_session(step->engine)->has_run_scripts = true;
	step->engine->session->script_count++;
	return (Request){sql, .script = step->script, .first_line = step->text->first_line};
}

static void
send_request(void *arg)
{
	Sending *sending = arg;

	sending->result = libpq_fetch(sending->engine, sending->request, sending->row_limit, false);
}

static void
send_despite_unique_index(void *arg)
{
	Engine *engine = ((Sending *) arg)->engine;

	postgres_despite_unique_index(engine, engine->session->mode.hook_target, send_request, arg);
}

/* A post-hook's statement has the same guards as here, if this server can parse it. */
static QueryResult *
send_step(const Step *step, const char *sql, const SqlToken *tokens, int64 row_limit)
{
	Engine *engine = step->engine;
	const RelationName *table = engine->session->mode.hook_target;
	Node *tree =
		table != NULL && sql_token_in(tokens, "create alter select") ? dialect_parse(sql) : NULL;
	Sending sending = {engine, request_for(step, sql), row_limit};

	if (tree != NULL && (sending.request.sql = libpq_guard(engine, sql, tree)) == NULL)
		return result_create(CreateCommandName(tree));
	if (sql_token_in(tokens, WRITING_WORDS) || libpq_session(engine)->may_cascade ||
		(engine->session->mode.is_in_hook && sql_token_is(tokens, "select")))
		libpq_without_cascades(engine, true, send_despite_unique_index, &sending);
	else
		send_despite_unique_index(&sending);
	if (tree != NULL)
		repeat_finish(engine, tree);
	return sending.result;
}

static QueryResult *
run_statement(const Step *step, int64 row_limit, bool may_postpone)
{
	Engine *engine = step->engine;
	Session *session = engine->session;
	const char *sql = libpq_translate_statement(
		engine, step->script,
		&(StatementText){libpq_with_candidate(engine, step->text->sql), step->text->first_line});
	int count;
	const SqlToken *tokens = sql_tokenize(sql, &count);
	const char *setting = session_setting(sql, tokens);
	QueryResult *result = result_create(asc_toupper(tokens->value, strlen(tokens->value)));

	if (session->mode.refuses_scripts)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot run a statement here"));
	if (!is_to_be_run(sql, tokens))
		return result;
	if (may_postpone && session->mode.postpones_vacuum && sql_token_is(tokens, "vacuum"))
	{
		remember(session, &session->mode.postponed, sql);
		return result;
	}
	if (may_postpone)
		sql = without_concurrently(sql, tokens);
	session->hook_may_have_written |=
		session->mode.hook_target != NULL && sql_token_in(tokens, WRITING_WORDS);
	result = send_step(step, setting != NULL ? psprintf("SET LOCAL %s", setting) : sql, tokens,
					   row_limit);
	if (setting != NULL)
		remember(session, &engine->session->mode.settings, setting);
	else if (sql_token_is(tokens, "reset") && !sql_token_is(tokens + 1, "session"))
	{
		if (sql_token_is(tokens + 1, "all"))
			engine->session->mode.settings = NIL;
		else
			remember(session, &engine->session->mode.settings,
					 sql_token_is(tokens + 1, "role")
						 ? "ROLE NONE"
						 : psprintf("%s %sDEFAULT", sql + tokens[1].start,
									sql_token_is(tokens + 1, "time") ? "" : "TO "));
	}
	return result;
}

static void
run_inside(Script *script, const StatementText *text, bool is_last)
{
	script->result = run_statement(&(Step){script->engine, script->text, text},
								   is_last ? script->row_limit : FETCH_NO_ROWS, true);
}

QueryResult *
libpq_execute(Engine *engine, const char *script, int64 row_limit)
{
	return script_run(&(Script){engine, script, run_inside, row_limit}, DIALECT_POSTGRES);
}

/* Outside its node's transaction, a hook's statement has to see to the node's checks itself. */
static void
run_checked(const Step *step, bool may_postpone)
{
	const RelationName *table = step->engine->session->mode.hook_target;

	if (table != NULL)
		libpq_watch_references(step->engine, table);
	(void) run_statement(step, FETCH_NO_ROWS, may_postpone);
	libpq_check_borrowed(step->engine);
}

static void
run_in_transaction(void *step)
{
	run_checked(step, false);
}

/* A setting for the session would stay on a pooler's connection, and miss the statement's. */
static void
refuse_if_pooled(void *arg)
{
	Engine *engine = arg;
	const char *pid = libpq_ask_one(engine, "SELECT pg_catalog.pg_backend_pid()");

	if (pg_strtoint32(pid) != pipeline_server_pid(libpq_bare_pipeline(engine)))
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot apply settings to a statement outside a transaction through a pooler"),
			errdetail("The profile has a role or a search_path, or a hook has run SET."),
			errhint("Connect to the server itself."));
}

static void
run_alone(void *arg)
{
	const Step *step = arg;
	Engine *engine = step->engine;
	Pipeline *pipeline = libpq_bare_pipeline(engine);
	ListCell *cell;

	engine->session->has_lasting_effects = true;
	foreach (cell, libpq_settings(engine))
	{
		pipeline_notes(pipeline)->has_leftovers = true;
		pipeline_run_alone(pipeline, &(Request){psprintf("SET %s", (const char *) lfirst(cell))});
	}
	(void) libpq_fetch(engine, request_for(step, step->text->sql), FETCH_NO_ROWS, true);
}

/* Only the server knows which statements refuse a transaction block, so each is offered one. */
static void
run_outside(Script *script, const StatementText *text, bool is_last)
{
	Step step = {script->engine, script->text, text};
	ErrorData *error;
	int count;

	if (IsTransactionState())
	{
		if (!sql_token_is(sql_tokenize(text->sql, &count), "vacuum"))
			run_checked(&step, true);
		else
			ereport(WARNING, errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
					errmsg("skipping VACUUM, because the build runs in the caller's transaction"));
		return;
	}
	error = transaction_try(run_in_transaction, &step);
	if (error == NULL)
		return;
	if (error->sqlerrcode != ERRCODE_ACTIVE_SQL_TRANSACTION &&
		error->sqlerrcode != ERRCODE_INVALID_TRANSACTION_TERMINATION)
		ReThrowError(error);

	/* A procedure that commits by itself could not be rolled back after a cascade. */
	if (error->sqlerrcode == ERRCODE_INVALID_TRANSACTION_TERMINATION &&
		libpq_session(step.engine)->may_cascade)
		ReThrowError(error);
	if (libpq_settings(step.engine) != NIL)
		transaction_run(refuse_if_pooled, step.engine);
	transaction_run(run_alone, &step);
}

void
libpq_execute_outside_transaction(Engine *engine, const char *script)
{
	script_run_outside(&(Script){engine, script, run_outside}, DIALECT_POSTGRES);
}

/* In the caller's transaction the next session has the same one on the server. */
static void
renew_settings(Engine *engine)
{
	ListCell *cell;

	engine->session->mode.settings = NIL;
	libpq_run(engine, "RESET ALL");
	libpq_run(engine, "SET LOCAL ROLE NONE");
	libpq_run(engine, "SET LOCAL DateStyle TO ISO");
	foreach (cell, libpq_settings(engine))
		libpq_run(engine, "SET LOCAL %s", (const char *) lfirst(cell));
}

void
libpq_end_session(Engine *engine)
{
	Pipeline *pipeline = libpq_engine(engine)->pipeline;

	postgres_run_postponed(engine);
	if (pipeline == NULL || !libpq_session(engine)->has_run_scripts)
		return;
	pipeline_notes(pipeline)->has_leftovers = true;
	if (pipeline_is_in_transaction(pipeline) && engine->session->mode.settings != NIL)
		renew_settings(engine);
}
