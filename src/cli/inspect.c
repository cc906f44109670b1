/* The commands that only look, and leave the deployed project as it is. */
#include "postgres_fe.h"

#include "cli/commands.h"
#include "cli/deploy.h"
#include "cli/log.h"
#include "cli/outcome.h"
#include "cli/preview.h"
#include "cli/render.h"
#include "cli/util.h"

/* The groups of flags that go with a call that selects nodes, and with one that compiles them. */
#define SELECTS (TAKES_SELECTION | TAKES_STATE | TAKES_CHECKS)
#define COMPILES (TAKES_REFRESH | TAKES_EMPTY | TAKES_INLINE)

#define USUAL_LIMIT "5"
#define USUAL_KEYS                                                                                 \
	"name resource_type package_name original_file_path unique_id alias source_name "              \
	"config tags depends_on direct_parents"

/* A column for each format of ls. */
static const char listing_query[] =
	"SELECT selector, name, properties ->> 'original_file_path' AS path,"
	" (SELECT coalesce(jsonb_object_agg(key, value), '{}')"
	"  FROM string_to_table(%s, ' ') key,"
	"   json_extract_path(properties, VARIADIC string_to_array(key, '.')) value"
	"  WHERE value IS NOT NULL) AS json"
	" FROM %s ORDER BY unique_id COLLATE \"C\"";

/* Nothing was compiled, so the manifest must not have the code that the history has. */
static void
save_parsed_manifest(Server *server)
{
	outcome_end(server, outcome_start(server, "parse"));
	server_save_artifacts(server, PROJECT_ARTIFACTS);
}

int
perform_parse(const Options *options)
{
	save_parsed_manifest(deploy_on_trial(options));
	return EXIT_SUCCESS;
}

int
perform_check(const Options *options)
{
	Server *server = deploy_on_trial(options);
	const PGresult *breaches =
		server_query(server, psprintf("SELECT * FROM %s", server_call(server, "check", 0, NULL)));
	int code = EXIT_SUCCESS;

	log_stream = stdout;
	for (int i = 0; i < PQntuples(breaches); i++)
	{
		const char *severity = row_value(breaches, i, "severity");
		const char *file = row_value(breaches, i, "file");
		const char *remedy = row_value(breaches, i, "remedy");

		printf("%s: %s: %s [%s]\n", file != NULL ? file : PROJECT_FILE, log_colored(severity),
			   row_value(breaches, i, "message"), row_value(breaches, i, "rule"));
		if (remedy != NULL)
			printf("  %s\n", remedy);
		if (strcmp(severity, "error") == 0)
			code = EXIT_NODE_FAILED;
	}
	return code;
}

static const char *
output_format(const Options *options, const char *formats)
{
	if (options->output == NULL)
		return pnstrdup(formats, strcspn(formats, "|"));
	if (!matches(options->output, psprintf("^(%s)$", formats)))
		fail("--output must be one of %s", replace_all(formats, "|", ", "));
	return options->output;
}

int
perform_list(const Options *given)
{
	const char *format = output_format(given, "selector|name|path|json");
	Options options = *given;
	const PGresult *nodes;
	const char *keys;
	Server *server;

	if (given->models != NULL && given->resource_types != NULL)
		fail("--models and --resource-type cannot be used together");
	if (given->resource_types == NULL)
		options.resource_types = given->models != NULL ? "model" : "default";
	server = deploy_on_trial(&options);
	keys = server_parameter(server, given->output_keys != NULL ? given->output_keys : USUAL_KEYS);
	nodes =
		server_query(server, psprintf(listing_query, keys,
									  server_call(server, "nodes", SELECTS | TAKES_TYPES, NULL)));
	for (int i = 0; i < PQntuples(nodes); i++)
		log_output(row_value(nodes, i, format));
	save_parsed_manifest(server);
	return EXIT_SUCCESS;
}

static bool
wants_json(const Options *options)
{
	if (options->template != NULL && (options->selection != NULL || options->selector != NULL))
		fail("--inline cannot be used with --select or --selector");
	return strcmp(output_format(options, "text|json"), "json") == 0;
}

/* Writes the SQL of the selection, and returns its nodes. As in dbt, an ephemeral one's
 * result is listed only if there is a selection. */
static const PGresult *
compile_selection(Server *server, Node *outcome)
{
	const PGresult *nodes = server_query(
		server,
		psprintf(
			"SELECT unique_id, name, resource_type, compiled_path, compiled_sql,"
			" properties -> 'compiled_fields' AS fields,"
			" properties #>> '{config,materialized}' IS NOT DISTINCT FROM 'ephemeral' AS is_ephemeral FROM %s",
			server_call(server, "nodes", SELECTS | COMPILES, "compile", "true", NULL)));

	for (int i = 0; i < PQntuples(nodes); i++)
	{
		const char *sql = row_value(nodes, i, "compiled_sql");
		Node *result;

		server_save_compiled(server, row_value(nodes, i, "compiled_path"), sql);
		if (sql == NULL && strcmp(row_value(nodes, i, "resource_type"), "seed") != 0)
			continue;
		result = outcome_add(outcome, row_value(nodes, i, "unique_id"), sql);
		if (row_value(nodes, i, "fields") != NULL)
			node_set(result, "compiled_fields", node_literal(row_value(nodes, i, "fields")));
		if (server->options->selection == NULL &&
			strcmp(row_value(nodes, i, "is_ephemeral"), "t") == 0)
			node_set(result, "is_unlisted", node_literal("true"));
	}
	return nodes;
}

static void
compile_inline(Server *server, Node *outcome, bool as_json)
{
	const char *sql =
		server_value(server, server_call(server, "render",
										 TAKES_STATE | TAKES_EMPTY | TAKES_INLINE | TAKES_CHECKS,
										 "template", server->options->template, NULL));

	outcome_add(outcome, outcome_inline_id(server), sql);
	preview_sql(NULL, NULL, sql, as_json);
}

/* As in dbt, the nodes that were asked for by name are printed too. */
static void
print_named(const Options *options, const PGresult *nodes, bool as_json)
{
	const char *selected = psprintf(" %s ", options->selection != NULL ? options->selection : "");

	for (int i = 0; i < PQntuples(nodes); i++)
	{
		const char *name = row_value(nodes, i, "name");
		const char *sql = row_value(nodes, i, "compiled_sql");

		if (sql != NULL && strstr(replace_all(selected, "+", " "), psprintf(" %s ", name)) != NULL)
			preview_sql(row_value(nodes, i, "unique_id"), name, sql, as_json);
	}
}

int
perform_compile(const Options *options)
{
	bool as_json = wants_json(options);
	Server *server = deploy_on_trial(options);
	Node *outcome = outcome_start(server, "compile");

	if (options->template != NULL)
		compile_inline(server, outcome, as_json);
	else
	{
		print_named(options, compile_selection(server, outcome), as_json);
		log_progress("Compiled %d nodes into %s.", node_count(node_get(outcome, "results")),
					 path_join(server->project->output_folder, "compiled"));
	}
	outcome_save(server, outcome);
	return EXIT_SUCCESS;
}

static Node *
unique_ids(const PGresult *nodes)
{
	Node *ids = node_create(NODE_LIST);

	for (int i = 0; i < PQntuples(nodes); i++)
		node_append(ids, NULL, node_string(row_value(nodes, i, "unique_id")));
	return ids;
}

/* Descriptions may name these files. Links are copied as links, and so publish nothing else. */
static void
copy_assets(const LocalProject *project)
{
	const Node *setting = node_get(project->settings, "asset-paths");
	const Node *folders =
		node_as_list(setting != NULL ? render_node(setting, project->vars, SECRETS_REFUSED) : NULL);

	for (int i = 0; i < folders->count; i++)
	{
		const char *folder = path_below(node_text(folders->items[i]));
		const char *copy;

		if (folder == NULL || strcmp(folder, ".") == 0)
			node_fail(setting, "each of the asset-paths must be a folder inside the project's");
		if (!path_exists(path_join(project->folder, folder)))
			continue;
		copy = path_join(project->output_folder, folder);
		folder_create(copy);
		program_run((const char *[]){
			"cp", "-RPf", "--", psprintf("%s/.", path_join(project->folder, folder)), copy, NULL});
	}
}

int
perform_docs(const Options *options)
{
	Server *server = deploy_on_trial(options);
	Node *outcome = outcome_start(server, "generate");
	const char *folder = server->project->output_folder;
	bool compiles = option_is_on(options->compile, true) && options->run_id == NULL;
	const char *page;
	const char *catalog;

	/* As in dbt, the selection narrows the catalog only by way of compiling. */
	if (compiles)
		node_set(outcome, "planned", unique_ids(compile_selection(server, outcome)));
	if (option_is_on(options->empty_catalog, false))
		node_set(outcome, "planned", node_create(NODE_LIST));
	server->run_id = options->run_id;
	if (options->run_id == NULL)
		outcome_end(server, outcome);

	/* Without compiling, the manifest of the last command stays, which has the compiled code. */
	if (compiles)
		server_save_artifacts(server, PROJECT_ARTIFACTS ", run_results.json");
	else if (options->run_id != NULL)
		server_save_artifacts(server, PROJECT_ARTIFACTS);
	copy_assets(server->project);
	page = server_artifact(server, "index.html");
	file_write_text(path_join(folder, "index.html"), page);
	if (option_is_on(options->static_page, false))
		file_write_text(path_join(folder, "static_index.html"), page);

	/* This comes last, as it needs a remote server to be up. */
	catalog = server_artifact(server, "catalog.json");
	file_write_text(path_join(folder, "catalog.json"), catalog);
	log_stream = stdout;
	log_progress("Open %s in a browser.", path_join(folder, "index.html"));
	return node_get(document_parse_json(catalog, "catalog.json"), "errors") == NULL
			   ? EXIT_SUCCESS
			   : EXIT_NODE_FAILED;
}

static void
show_selection(Server *server, Node *outcome, bool as_json)
{
	const PGresult *nodes =
		server_query(server, psprintf("SELECT unique_id, name FROM %s",
									  server_call(server, "nodes", SELECTS | TAKES_TYPES, NULL)));

	for (int i = 0; i < PQntuples(nodes); i++)
	{
		const char *unique_id = row_value(nodes, i, "unique_id");

		outcome_add(outcome, unique_id,
					preview_rows(server, unique_id, row_value(nodes, i, "name"),
								 server->options->limit, as_json));
	}
}

int
perform_show(const Options *options)
{
	bool as_json = wants_json(options);
	Options direct = *options;
	Server *server;
	Node *outcome;

	if (options->template == NULL && options->selection == NULL && options->selector == NULL)
		fail("show needs --select or --inline");
	direct.indirect_selection = "empty";
	direct.resource_types = "model seed snapshot test analysis";
	if (direct.limit == NULL)
		direct.limit = USUAL_LIMIT;
	server = deploy_on_trial(&direct);
	outcome = outcome_start(server, "show");
	node_set(outcome, "flags", node_entry("limit", node_plain(direct.limit)));
	if (options->template != NULL)
	{
		const char *sql = preview_rows(server, NULL, NULL, direct.limit, as_json);

		outcome_add(outcome, outcome_inline_id(server), sql);
	}
	else
		show_selection(server, outcome, as_json);
	if (options->direct_sql == NULL)
		outcome_save(server, outcome);
	return EXIT_SUCCESS;
}
