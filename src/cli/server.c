/* The connection, and a project on the other side of it. */
#include "postgres_fe.h"

#include <sys/stat.h>
#include <unistd.h>

#include "fe_utils/cancel.h"

#include "base/deprecations.h"
#include "cli/log.h"
#include "cli/relay.h"
#include "cli/server.h"
#include "cli/state.h"
#include "cli/timing.h"
#include "cli/util.h"
#include "cli/version.h"
#include "cli/warnings.h"

#define LIFT_STATEMENT_TIMEOUT "SET LOCAL statement_timeout = 0"

/* How long a command that can do without the profile's server waits for it. */
#define OFFLINE_CONNECT_SECONDS "2"

static const char *
report_text(const PGresult *report)
{
	static const struct
	{
		int code;
		const char *label;
	} parts[] = {{PG_DIAG_MESSAGE_DETAIL, "DETAIL"},
				 {PG_DIAG_MESSAGE_HINT, "HINT"},
				 {PG_DIAG_CONTEXT, "CONTEXT"}};
	const char *text = PQresultErrorField(report, PG_DIAG_MESSAGE_PRIMARY);

	for (size_t i = 0; i < lengthof(parts); i++)
		if (PQresultErrorField(report, parts[i].code) != NULL)
			text = psprintf("%s\n%s: %s", text, parts[i].label,
							PQresultErrorField(report, parts[i].code));
	return text;
}

static bool
has_field(const PGresult *report, int code, const char *value)
{
	return PQresultErrorField(report, code) != NULL &&
		   strcmp(PQresultErrorField(report, code), value) == 0;
}

/* A project's own SQL can raise any notice, and must not write the other artifacts with one. */
static bool
is_compiled_file(const char *path)
{
	return path_below(path) != NULL && matches(path_below(path), "^(compiled|run)/");
}

static void
receive_notice(void *state, const PGresult *notice)
{
	Server *server = state;
	const char *text = PQresultErrorField(notice, PG_DIAG_MESSAGE_PRIMARY);
	const char *detail = PQresultErrorField(notice, PG_DIAG_MESSAGE_DETAIL);
	const char *rule = PQresultErrorField(notice, PG_DIAG_CONSTRAINT_NAME);

	if (has_field(notice, PG_DIAG_SQLSTATE, MACRO_WARNING_SQLSTATE))
		log_warning_as("JinjaLogWarning", "I061", report_text(notice));
	else if (has_field(notice, PG_DIAG_SQLSTATE, DEPRECATION_SQLSTATE) && rule != NULL &&
			 deprecation_code(rule) != NULL)
		warning_show_deprecation(rule, report_text(notice));
	else if (!has_field(notice, PG_DIAG_SEVERITY_NONLOCALIZED, "NOTICE"))
		log_problem(LOG_WARN, report_text(notice));
	else if (has_field(notice, PG_DIAG_SQLSTATE, EVENT_SQLSTATE) && detail != NULL &&
			 server->receive_event != NULL)
		server->receive_event(server, text, document_parse_json(detail, "an event"));
	else if (has_field(notice, PG_DIAG_SQLSTATE, STATEMENT_SQLSTATE))
		log_statement(PQresultErrorField(notice, PG_DIAG_CONTEXT), text);
	else if (has_field(notice, PG_DIAG_SQLSTATE, POSTPONED_SQLSTATE) &&
			 matches(lower_case(text), "^[[:space:]]*vacuum([[:space:](]|$)"))
		simple_string_list_append(&server->postponed, text);
	else if (has_field(notice, PG_DIAG_SQLSTATE, FILE_SQLSTATE) && detail != NULL &&
			 is_compiled_file(text))
		server_save_compiled(server, text, detail);
	else if (has_field(notice, PG_DIAG_SQLSTATE, PRINT_SQLSTATE))
		log_printed(text);
	else
		log_notice(text);
}

char *
server_parameter(Server *server, const char *value)
{
	Assert(server->parameter_count < MAX_PARAMETERS);
	server->parameters[server->parameter_count++] = value;
	return psprintf("$%d", server->parameter_count);
}

static void
add_argument(Server *server, StringInfo call, const char *name, const char *value)
{
	if (value != NULL)
		appendStringInfo(call, ", %s => %s", name, server_parameter(server, value));
}

/*
 * The server starts its timer before it evaluates arguments. So statement_timeout, put back by
 * one of them, limits the project's statements and templates but not the call.
 */
static char *
project_argument(Server *server)
{
	const char *timeout = server_parameter(server, server->statement_timeout);

	return psprintf("CASE WHEN pg_catalog.set_config('statement_timeout', %s, true) IS NOT NULL"
					" THEN %s END",
					timeout, server_parameter(server, server->target->stored_name));
}

char *
server_call(Server *server, const char *function, int groups, ...)
{
	const Node *options = options_to_send(server->options, groups);
	StringInfoData call;
	va_list arguments;
	const char *name;

	server->called = psprintf("transformer_%s", function);
	initStringInfo(&call);
	appendStringInfo(&call, "%s.%s(%s", server->schema, server->called, project_argument(server));
	add_argument(server, &call, "version", server->version);
	add_argument(server, &call, "target", server->target->name);
	add_argument(server, &call, "vars", option_json(server->project->vars));
	add_argument(server, &call, "env", server->env);
	for (int i = 0; i < options->count; i++)
		add_argument(server, &call, options->keys[i], options->items[i]->text);
	va_start(arguments, groups);
	while ((name = va_arg(arguments, const char *)) != NULL)
		add_argument(server, &call, name, va_arg(arguments, const char *));
	va_end(arguments);
	appendStringInfoChar(&call, ')');
	return call.data;
}

static PGresult *
send_query(Server *server, const char *sql)
{
	PGresult *result = NULL;

	if (!CancelRequested && server->parameter_count == 0)
		result = PQexec(server->connection, sql);
	else if (!CancelRequested)
		result = PQexecParams(server->connection, sql, server->parameter_count, NULL,
							  server->parameters, NULL, NULL, 0);
	server->parameter_count = 0;
	if (PQresultStatus(result) == PGRES_TUPLES_OK || PQresultStatus(result) == PGRES_COMMAND_OK)
		return result;
	if (CancelRequested)
	{
		failure_exit_code = EXIT_NOT_RUN;
		fail("cancelled");
	}
	if (PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY) == NULL)
		fail("%s", PQerrorMessage(server->connection));
	log_problem(LOG_ERROR, report_text(result));
	server->called = NULL;
	if (server->on_error != NULL)
		server->on_error(server, result);
	exit(failure_exit_code);
}

PGresult *
server_query(Server *server, const char *sql)
{
	double started = timing_clock();
	PGresult *result = send_query(server, sql);

	if (server->called != NULL)
	{
		timing_add("server", server->called, timing_clock() - started);
		send_query(server, LIFT_STATEMENT_TIMEOUT);
	}
	server->called = NULL;
	return result;
}

bool
server_error_is(const PGresult *error, const char *sqlstate)
{
	return has_field(error, PG_DIAG_SQLSTATE, sqlstate);
}

char *
server_value(Server *server, const char *expression)
{
	return PQgetvalue(server_query(server, psprintf("SELECT %s", expression)), 0, 0);
}

const char *
row_value(const PGresult *rows, int row, const char *column)
{
	int number = PQfnumber(rows, column);

	return PQgetisnull(rows, row, number) ? NULL : PQgetvalue(rows, row, number);
}

Server *
server_create(const Options *options, const LocalProject *project)
{
	Server *server = palloc0(sizeof(Server));

	server->options = state_read_folders(options, project);
	server->project = project;
	server->target = target_read(server->project, options);
	return server;
}

static PGconn *
open_connection(const Target *target, bool works_offline)
{
	Node *given = target->connection;
	const char **keywords;
	const char **values;
	PGconn *connection;

	node_set(given, "client_encoding", node_string("UTF8"));
	node_set(given, "fallback_application_name", node_string("transformer"));
	keywords = palloc0((given->count + 2) * sizeof(char *));
	values = palloc0((given->count + 2) * sizeof(char *));
	for (int i = 0; i < given->count; i++)
	{
		keywords[i] = given->keys[i];
		values[i] = given->items[i]->text;
	}
	keywords[given->count] = works_offline ? "connect_timeout" : NULL;
	values[given->count] = OFFLINE_CONNECT_SECONDS;
	connection = PQconnectdbParams(keywords, values, false);
	if (PQstatus(connection) != CONNECTION_OK && !works_offline)
		fail(
			"%sHINT: %s", PQerrorMessage(connection),
			target->profiles_path != NULL
				? psprintf("The connection is target \"%s\" of %s, completed by libpq's variables.",
						   target->name, target->profiles_path)
				: "There is no profile, so PGHOST, PGDATABASE and libpq's other variables apply.");
	return connection;
}

void
server_set(Server *server, const char *name, const char *value)
{
	if (value != NULL && value[0] != '\0')
		server_value(server, psprintf("pg_catalog.set_config('%s', %s, true)", name,
									  server_parameter(server, value)));
}

/* The time limits are for the project's statements, and this transaction spans all of them. */
static void
set_up_transaction(Server *server)
{
	server_query(server,
				 LIFT_STATEMENT_TIMEOUT "; SET LOCAL idle_in_transaction_session_timeout = 0;"
										" SET LOCAL client_min_messages = notice;"
										" SET LOCAL transformer.show_deprecations = on");
	if (PQserverVersion(server->connection) >= 170000)
		server_set(server, "transaction_timeout", "0");
	server_set(server, "transformer.debug", server->options->debug);
	if (server->is_private)
		server_set(server, "transformer.server", RELAY_SERVER);
	else
	{
		server_set(server, "role", server->target->role);
		server_set(server, "search_path", server->target->search_path);
	}
}

/* Returns whether the database has the extension. */
static bool
begin_session(Server *server)
{
	const PGresult *extension;

	PQsetNoticeReceiver(server->connection, receive_notice, server);
	server->statement_timeout = row_value(
		server_query(server, "BEGIN ISOLATION LEVEL READ COMMITTED; SHOW statement_timeout"), 0,
		"statement_timeout");

	/* Until now Ctrl-C just exits, since a pooler cannot cancel the wait for a connection. */
	SetCancelConn(server->connection);
	setup_cancel_handler(NULL);
	set_up_transaction(server);

	extension = server_query(
		server, "SELECT role, extnamespace::pg_catalog.regnamespace AS schema, extversion"
				" FROM current_user AS role"
				" LEFT JOIN pg_catalog.pg_extension ON extname = 'transformer'");
	if (!server->is_private)
		server->role = row_value(extension, 0, "role");
	if (row_value(extension, 0, "extversion") == NULL)
		return false;
	server->schema = row_value(extension, 0, "schema");
	server->extension_version = row_value(extension, 0, "extversion");
	if (version_compare(server->extension_version, TRANSFORMER_VERSION) < 0)
		fail(
			"database \"%s\" has version %s of the extension, but this client needs %s\n"
			"HINT: Install that on the server, and have a superuser run ALTER EXTENSION transformer UPDATE.",
			PQdb(server->connection), server->extension_version, TRANSFORMER_VERSION);
	return true;
}

/* libpq also finds a password in its variables and files, which the private server does not see. */
static void
switch_to_private_server(Server *server)
{
	PGconn *given = server->connection;

	if (PQstatus(given) == CONNECTION_OK)
	{
		server_query(server, "ROLLBACK");
		if (PQconnectionUsedPassword(given))
			server->password = pstrdup(PQpass(given));
	}
	server->connection = relay_connect(given, server->target);
	server->is_private = true;
	PQfinish(given);
	begin_session(server);
}

void
server_connect(Server *server)
{
	int traits = server->options->command->takes;
	PGconn *given = open_connection(server->target, (traits & WORKS_OFFLINE) != 0);

	server->connection = given;
	if (PQstatus(given) != CONNECTION_OK)
	{
		log_progress("The database cannot be reached, so a private server reads the project.");
		switch_to_private_server(server);
		return;
	}
	server->database = pstrdup(PQdb(given));
	server->address =
		psprintf("PostgreSQL %s at %s, port %s", PQparameterStatus(given, "server_version"),
				 PQhost(given), PQport(given));
	if (begin_session(server))
		return;
	if ((traits & NEEDS_EXTENSION) != 0)
		fail("database \"%s\" does not have the extension, which %s needs\n"
			 "HINT: Have a superuser run CREATE EXTENSION transformer in it.",
			 server->database, server->options->command->name);
	log_progress("Database \"%s\" lacks the extension, so a private server runs the project.",
				 without_secrets(server->database));
	switch_to_private_server(server);
}

const char *
server_profiles_text(const Server *server)
{
	return server->is_private ? server->target->private_profiles : server->target->server_profiles;
}

void
server_choose_environment(Server *server, const Node *files)
{
	Node *environment = project_environment(files, server->options);

	if (server->password != NULL)
		node_set(environment, PASSWORD_VARIABLE, node_string(server->password));
	server->env = document_json(environment, false);
}

/* A pooler would give the setting to another client, and the next statement to another session. */
static void
set_for_session(Server *server, const char *name, const char *value)
{
	if (value == NULL || value[0] == '\0')
		return;
	if (strcmp(server_value(server, "pg_catalog.pg_backend_pid()"),
			   psprintf("%d", PQbackendPID(server->connection))) != 0)
		fail("cannot vacuum with the profile's %s through a pooler\n"
			 "DETAIL: The rest of the operation is committed.\n"
			 "HINT: Connect to the server itself.",
			 name);
	server_value(server, psprintf("pg_catalog.set_config('%s', %s, false)", name,
								  server_parameter(server, value)));
}

/* Any function can raise such a notice, so each goes by the protocol that takes one statement. */
void
server_commit_and_vacuum(Server *server)
{
	server_query(server, "COMMIT");

	/* The private server hands the statements over as written, and the extension with schemas. */
	if (server->is_private)
	{
		server->connection = open_connection(server->target, false);
		SetCancelConn(server->connection);
		set_for_session(server, "search_path", server->target->search_path);
	}
	set_for_session(server, "role", server->target->role);
	for (const SimpleStringListCell *cell = server->postponed.head; cell != NULL; cell = cell->next)
		if (PQresultStatus(PQexecParams(server->connection, cell->val, 0, NULL, NULL, NULL, NULL,
										0)) != PGRES_COMMAND_OK)
			fail("could not vacuum: %s", PQerrorMessage(server->connection));
}

void
server_commit_and_chain(Server *server)
{
	server_query(server, "COMMIT AND CHAIN");
	set_up_transaction(server);
}

void
server_roll_back_and_chain(Server *server)
{
	server_query(server, "ROLLBACK AND CHAIN");
	set_up_transaction(server);
}

static char *
artifact_call(Server *server, const char *function, const char *argument, const char *value)
{
	return server_call(server, function, TAKES_TESTS | TAKES_CHECKS, argument, value, "run_id",
					   server->run_id, "failing_rows", server->options->failing_rows, "run",
					   server->described_run, NULL);
}

char *
server_artifact(Server *server, const char *name)
{
	return server_value(server, artifact_call(server, "artifact", "name", name));
}

void
server_save_artifacts(Server *server, const char *names)
{
	const PGresult *files;

	if (!option_is_on(server->options->write_json, true))
		return;
	files = server_query(
		server, psprintf("SELECT * FROM %s",
						 artifact_call(server, "artifacts", "names", psprintf("{%s}", names))));
	for (int i = 0; i < PQntuples(files); i++)
		file_write_text(path_join(server->project->output_folder, row_value(files, i, "name")),
						row_value(files, i, "content"));
}

void
server_save_compiled(const Server *server, const char *path, const char *sql)
{
	struct stat status;
	char *folder;

	if (path == NULL)
		return;
	if (path_below(path) == NULL)
		fail("cannot write \"%s\", which is outside the folder \"%s\"", path,
			 server->project->output_folder);
	path = path_join(server->project->output_folder, path_below(path));

	/* Before dbt 1.12, the folder of a file's snapshots was the file of one of them. */
	folder = pstrdup(path);
	get_parent_directory(folder);
	if (lstat(folder, &status) == 0 && S_ISREG(status.st_mode))
		(void) unlink(folder);
	file_write_text(path, sql);
}
