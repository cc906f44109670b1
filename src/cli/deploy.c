/* Sending the project's files to the server, and the commands about its stored versions. */
#include "postgres_fe.h"

#include <openssl/sha.h>

#include "fe_utils/print.h"
#include "mb/pg_wchar.h"

#include "cli/commands.h"
#include "cli/deploy.h"
#include "cli/log.h"
#include "cli/util.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

/* The server stores a text without its byte order mark. */
static Node *
digest_of(const char *text)
{
	unsigned char digest[SHA256_DIGEST_LENGTH];

	if (starts_with(text, BYTE_ORDER_MARK))
		text += strlen(BYTE_ORDER_MARK);
	SHA256((const unsigned char *) text, strlen(text), digest);
	return node_string(hex_text(digest, sizeof(digest)));
}

/* Adds the files whose paths are in a JSON list. */
static void
add_texts(Node *texts, const Node *files, const char *paths_json)
{
	Node *paths = document_parse_json(paths_json, "the missing files");

	qsort(paths->items, paths->count, sizeof(Node *), node_compare_texts);
	for (int i = 0; i < files->count; i++)
	{
		const Node *path = node_string(files->keys[i]);

		if (bsearch(&path, paths->items, paths->count, sizeof(Node *), node_compare_texts) != NULL)
			node_append(texts, files->keys[i], files->items[i]);
	}
}

/* For SQL that is no template, and must run even if the project is broken. */
static Node *
empty_project(const LocalProject *project)
{
	Node *settings = node_entry("name", node_string(project->name));
	const Node *vars = node_get(project->settings, "vars");
	Node *dialect = node_get(node_get(vars, project->name), DIALECT_VAR);

	if (dialect == NULL)
		dialect = node_get(vars, DIALECT_VAR);
	if (dialect != NULL)
		node_set(settings, "vars", node_entry(DIALECT_VAR, dialect));
	node_set(settings, "profile", node_string(node_text(node_get(project->settings, "profile"))));
	return node_entry(PROJECT_FILE, node_string(document_json(settings, false)));
}

/* Sends the digest of each file, and then the texts of those that the server says it lacks. */
static void
upload(Server *server, const char *git_commit)
{
	const Node *files = server->options->direct_sql != NULL ? empty_project(server->project)
															: project_files(server->project);
	Node *digests = node_create(NODE_MAP);
	Node *texts = node_create(NODE_MAP);

	server_choose_environment(server, files);
	for (int i = 0; i < files->count; i++)
		node_append(digests, files->keys[i], digest_of(files->items[i]->text));
	if (server_profiles_text(server) != NULL)
		node_append(texts, PROFILES_FILE, node_string(server_profiles_text(server)));

	/* Usually twice at most, unless an old version is deleted in between. */
	while (server->version == NULL)
	{
		const PGresult *stored = server_query(
			server, psprintf("SELECT version, pg_catalog.to_json(missing) AS missing FROM %s",
							 server_call(server, "store", 0, "files", document_json(texts, false),
										 "digests", document_json(digests, false), "git_commit",
										 git_commit, NULL)));
		int sent = texts->count;

		server->version = row_value(stored, 0, "version");
		if (server->version == NULL)
			add_texts(texts, files, row_value(stored, 0, "missing"));
		if (server->version == NULL && texts->count == sent)
			fail("the server asks for files that the project does not have: %s",
				 row_value(stored, 0, "missing"));
	}
}

void
deploy_store_on(Server *server)
{
	upload(server, project_git_commit(server->project));

	/* A transaction that has written gets no workers, and a refused run needs its project. */
	server_commit_and_chain(server);
}

Server *
deploy_store(const Options *options)
{
	Server *server = server_create(options, project_open(options));

	server_connect(server);
	deploy_store_on(server);
	return server;
}

const char *
deploy_uncommitted(Server *server)
{
	const char *node_count;

	upload(server, NULL);
	node_count = server_value(server, server_call(server, "deploy", TAKES_CHECKS, NULL));
	server->version = NULL;
	return node_count;
}

void
deploy_check(Server *server)
{
	server_value(server, server_call(server, "deploy", TAKES_CHECKS, NULL));
	server_roll_back_and_chain(server);
}

Server *
deploy_on_trial(const Options *options)
{
	Server *server = server_create(options, project_open(options));

	log_stream = stderr;
	server_connect(server);
	(void) deploy_uncommitted(server);
	return server;
}

static const char *
version_column(Server *server, const char *expression)
{
	const char *project = server_parameter(server, server->target->stored_name);

	return server_value(
		server,
		psprintf(
			"(SELECT %s FROM transformer_catalog.versions WHERE project = %s AND version = %s)",
			expression, project, server_parameter(server, server->version)));
}

bool
deploy_is_current(Server *server)
{
	return strcmp(version_column(server, "is_current"), "t") == 0;
}

void
deploy_report(Server *server)
{
	const char *required =
		version_column(server, "pg_catalog.array_to_string(required_env || required_vars, ', ')");

	log_progress("Deployed as \"%s\" to database \"%s\": version %s is current.",
				 server->target->stored_name, without_secrets(PQdb(server->connection)),
				 server->version);
	if (required[0] != '\0')
		log_progress("A run from SQL must be given %s, in its call or by transformer_configure().",
					 required);
}

int
perform_deploy(const Options *options)
{
	Server *server = server_create(options, project_open(options));

	server_connect(server);
	upload(server, project_git_commit(server->project));
	server_value(server, server_call(server, "deploy", TAKES_CHECKS, NULL));
	server_commit_and_chain(server);
	deploy_report(server);
	server_query(server, "COMMIT");
	return EXIT_SUCCESS;
}

static Server *
connect_without_files(const Options *options)
{
	Server *server = server_create(options, project_open_or_named(options));

	server_connect(server);
	return server;
}

int
perform_rollback(const Options *options)
{
	Server *server;
	const char *project;

	if (options->operand != NULL && !matches(options->operand, "^[0-9]{1,9}$"))
		fail("a version is a number, not \"%s\"\nHINT: Try \"transformer versions\".",
			 options->operand);
	server = connect_without_files(options);
	project = server_parameter(server, server->target->stored_name);
	server->version =
		server_value(server, psprintf("%s.transformer_rollback(%s, %s)", server->schema, project,
									  server_parameter(server, options->operand)));
	server_commit_and_chain(server);
	deploy_report(server);
	server_query(server, "COMMIT");
	return EXIT_SUCCESS;
}

int
perform_versions(const Options *options)
{
	Server *server = connect_without_files(options);
	const PGresult *versions = server_query(
		server,
		psprintf(
			"SELECT version, CASE WHEN is_current THEN '*' END AS current,"
			" stored_at::timestamptz(0), stored_by, deployed_at::timestamptz(0), git_commit, vars"
			" FROM transformer_catalog.versions WHERE project = %s ORDER BY version",
			server_parameter(server, server->target->stored_name)));

	if (PQntuples(versions) == 0)
		fail("database \"%s\" has no version of project \"%s\"", PQdb(server->connection),
			 server->target->stored_name);
	printQuery(versions, &(printQueryOpt){.topt = TABLE_STYLE}, stdout, false, NULL);
	server_query(server, "COMMIT");
	return EXIT_SUCCESS;
}
