/* The commands that run something, on a stored version of the files that they find. */
#include "postgres_fe.h"

#include "cli/commands.h"
#include "cli/deploy.h"
#include "cli/util.h"

/* A full join, because it cannot be a nested loop: the planner knows neither side's size. */
static const char results_query[] =
	"SELECT r.name, r.resource_type, r.status, r.message, r.compiled_sql,"
	" n.file, n.compiled_path,"
	" (SELECT string_agg('ROW: ' || sample::text, chr(10))"
	"  FROM jsonb_path_query(r.failing_rows, '$[0 to 2]') sample) AS samples"
	" FROM (SELECT * FROM transformer_catalog.result WHERE run_id = %s) r"
	" FULL JOIN %s n USING (unique_id) ORDER BY r.ended_at";

static void
print_indented(const char *text)
{
	printf("  %s\n", replace_all(without_secrets(text), "\n", "\n  "));
}

static void
print_problem(Server *server, const PGresult *results, int row)
{
	const char *file = row_value(results, row, "file");
	const char *message = row_value(results, row, "message");
	const char *path = row_value(results, row, "compiled_path");
	const char *samples = row_value(results, row, "samples");

	printf("\n%s in %s %s%s\n", status_colored(server, row_value(results, row, "status")),
		   row_value(results, row, "resource_type"), row_value(results, row, "name"),
		   file != NULL ? psprintf(" (%s)", file) : "");
	if (message != NULL)
		print_indented(message);
	if (samples != NULL)
		print_indented(samples);
	if (path != NULL && row_value(results, row, "compiled_sql") != NULL)
		print_indented(psprintf("SQL: %s", path_join(server->project->output_folder, path)));
}

static void
report_results(Server *server)
{
	static const char *const fine[] = {"success", "pass", "skipped", "no-op", NULL};
	const char *nodes = server_call(server, "nodes", 0, "selection", "package:*", NULL);
	const char *run_id = server_parameter(server, server->run_id);
	const PGresult *results = server_query(server, psprintf(results_query, run_id, nodes));

	server_save_compiled(server, results);
	for (int i = 0; i < PQntuples(results); i++)
	{
		const char *status = row_value(results, i, "status");

		if (status != NULL && !is_one_of(status, fine))
			print_problem(server, results, i);
	}
}

static int
run_nodes(Server *server, const char *function)
{
	const Options *options = server->options;
	bool was_current = deploy_is_current(server);
	const PGresult *summary;

	if (!option_is_on(options->quiet, false))
		printf("Running version %s of \"%s\" in database \"%s\".\n", server->version,
			   server->target->stored_name, without_secrets(PQdb(server->connection)));
	fflush(stdout);
	server_set(server, "transformer.workers_in_block", "on");
	summary = server_query(
		server, psprintf("SELECT * FROM %s",
						 server_call(server, function, options->command->takes | TAKES_RUN,
									 "raise_on_failure", "false", NULL)));
	server->run_id = row_value(summary, 0, "run_id");
	report_results(server);
	if (!was_current && deploy_is_current(server))
		deploy_report(server);
	server_save_artifact(server, "manifest.json");
	return strcmp(row_value(summary, 0, "status"), "success") == 0 ? EXIT_SUCCESS
																   : EXIT_NODE_FAILED;
}

int
perform_run(const Options *options)
{
	Server *server = deploy_store(options);
	int code = run_nodes(server, options->command->name);

	server_save_artifact(server, "run_results.json");
	server_query(server, "COMMIT");
	return code;
}

int
perform_freshness(const Options *options)
{
	Server *server = deploy_store(options);
	int code = run_nodes(server, "freshness");

	if (options->output != NULL)
		file_write_text(options->output, server_artifact(server, "sources.json"));
	else
		server_save_artifact(server, "sources.json");
	server_query(server, "COMMIT");
	return code;
}

int
perform_operation(const Options *options)
{
	const Node *args = option_mapping(options->args, "--args");
	Server *server;

	if (options->operand == NULL)
		fail("run-operation needs the name of a macro");
	server = deploy_store(options);
	server_save_artifact(server, "manifest.json");
	server->is_calling_macro = true;
	server_value(server, server_call(server, "operation", 0, "macro", options->operand, "args",
									 option_json(args), NULL));

	/* Exiting in a transaction makes a pooler close the connection that the macro has used. */
	server_query(server, "COMMIT AND CHAIN");
	return EXIT_SUCCESS;
}
