/* Showing a run as its events arrive from the server: see run/events.c. */
#include "postgres_fe.h"

#include "cli/log.h"
#include "cli/report.h"
#include "cli/timing.h"
#include "cli/util.h"

/* The columns of dbt's closing line, in its order. */
typedef enum Outcome
{
	OUTCOME_PASS,
	OUTCOME_WARN,
	OUTCOME_ERROR,
	OUTCOME_SKIP,
	OUTCOME_NO_OP,
	OUTCOME_COUNT
} Outcome;

static const char *const outcome_keys[] = {"pass", "warn", "error", "skip", "noop"};

/* dbt's event for the result of each type of node. The last is for any other type. */
static const struct
{
	const char *type;
	const char *name;
	const char *code;
} result_events[] = {
	{"model", "LogModelResult", "Q012"},	   {"seed", "LogSeedResult", "Q016"},
	{"snapshot", "LogSnapshotResult", "Q015"}, {"test", "LogTestResult", "Q007"},
	{"unit_test", "LogTestResult", "Q007"},	   {"source", "LogFreshnessResult", "Q018"},
	{"operation", "LogHookEndLine", "Q033"},   {NULL, "LogNodeNoOpResult", "Q019"},
};

static int counts[OUTCOME_COUNT];
static SimplePtrList problems; /* the events of the nodes that failed or warned */

/* A text of the event, or of one of its parts. "" if it has none. */
static const char *
fact(const Node *event, const char *part, const char *key)
{
	const char *text = node_text(node_get(part != NULL ? node_get(event, part) : event, key));

	return text != NULL ? text : "";
}

static Outcome
outcome_of(const Node *event)
{
	const char *status = fact(event, "result", "status");

	if (strcmp(status, "success") == 0 || strcmp(status, "pass") == 0)
		return OUTCOME_PASS;
	if (strcmp(status, "warn") == 0)
		return OUTCOME_WARN;
	if (strcmp(status, "skipped") == 0)
		return OUTCOME_SKIP;
	return strcmp(status, "no-op") == 0 ? OUTCOME_NO_OP : OUTCOME_ERROR;
}

static LogLevel
level_of(const Node *event)
{
	Outcome outcome = outcome_of(event);

	return outcome == OUTCOME_ERROR ? LOG_ERROR : outcome == OUTCOME_WARN ? LOG_WARN : LOG_INFO;
}

/* From "2026-01-02 03:04:05.678+00:00" to "2026-01-02T03:04:05.678". */
static Node *
dbt_time(const char *text)
{
	return node_string(replace_all(pnstrdup(text, strcspn(text, "+")), " ", "T"));
}

static void
copy_number(Node *data, const char *key, const Node *from, const char *from_key)
{
	Node *number = node_get(from, from_key);

	node_set(data, key, number != NULL ? number : node_literal("0"));
}

/* The data that every event of dbt's about this node has. */
static Node *
node_data(const Node *event)
{
	Node *info = node_get(event, "node_info");
	Node *data = node_entry("node_info", info);
	bool has_ended = node_get(event, "result") != NULL;

	node_set(info, "node_status",
			 node_string(has_ended ? fact(event, "result", "status") : "started"));
	node_set(info, "node_started_at", dbt_time(fact(event, "result", "started_at")));
	node_set(info, "node_finished_at", dbt_time(fact(event, "result", "ended_at")));
	if (node_get(event, "group") != NULL)
		node_set(data, "group", node_get(event, "group"));
	return data;
}

/* Such as "3 of 9 WARN freshness of raw.orders", which is what Cosmos looks for in text. */
static char *
headline(const Node *event, const char *status)
{
	const char *type = fact(event, "node_info", "resource_type");
	char *word = pstrdup(status);

	for (char *c = word; *c != '\0'; c++)
		*c = (char) pg_ascii_toupper(*c);
	return psprintf("%s of %s %s %s %s", fact(event, NULL, "index"), fact(event, NULL, "total"),
					word, strcmp(type, "source") == 0 ? "freshness of" : type,
					fact(event, NULL, "name"));
}

static void
log_node_start(const Node *event)
{
	Node *data = node_data(event);

	log_note_start(node_get(event, "node_info"));
	log_event("NodeStart", "Q024", LOG_DEBUG,
			  psprintf("Starting %s", fact(event, "node_info", "unique_id")), data);
	copy_number(data, "index", event, "index");
	copy_number(data, "total", event, "total");
	log_event("LogStartLine", "Q011", LOG_INFO, headline(event, "start"), data);
}

static void
log_node_end(const Node *event)
{
	const Node *result = node_get(event, "result");
	const char *status = fact(event, "result", "status");
	const char *message = fact(event, "result", "message");
	const char *line =
		psprintf("%s [%.*s%s%.2fs]", headline(event, status), (int) strcspn(message, "\n"), message,
				 message[0] != '\0' ? " in " : "", strtod(fact(event, "result", "seconds"), NULL));
	Node *summary = node_entry("status", node_string(status));
	Node *data;
	int type = 0;

	while (result_events[type].type != NULL &&
		   strcmp(result_events[type].type, fact(event, "node_info", "resource_type")) != 0)
		type++;
	copy_number(summary, "execution_time", result, "seconds");
	copy_number(summary, "num_failures", result, "failures");
	data = node_data(event);
	for (int i = 0; i < summary->count; i++)
		node_set(data, summary->keys[i], summary->items[i]);
	copy_number(data, "index", event, "index");
	copy_number(data, "total", event, "total");
	if (outcome_of(event) == OUTCOME_SKIP)
		log_event("SkippingDetails", "Q034", LOG_INFO, headline(event, "skip"), data);
	else
		log_event(result_events[type].name, result_events[type].code, level_of(event), line, data);

	data = node_data(event);
	node_set(summary, "message", node_string(message));
	node_set(summary, "adapter_response", node_get(event, "adapter_response"));
	node_set(data, "run_result", summary);
	log_event("NodeFinished", "Q025", LOG_DEBUG,
			  psprintf("Finished %s", fact(event, "node_info", "unique_id")), data);
}

/* Colours the status in a line such as "3/9 success model orders". */
static void
print_progress(const char *line)
{
	const char *status = line + strcspn(line, " ");
	size_t length;

	status += *status != '\0';
	length = strcspn(status, " ");
	log_own_line(psprintf("%.*s%s%s", (int) (status - line), line,
						  log_colored(pnstrdup(status, length)), status + length));
}

/* For target/run/, which must not keep what an earlier run did. */
static const char *
script_of(const Node *event)
{
	const char *script = fact(event, "result", "executed_sql");

	return script[0] != '\0' ? script
							 : psprintf("-- No statement ran. The query is:\n%s",
										fact(event, "result", "compiled_sql"));
}

static void
receive_event(Server *server, const char *line, Node *event)
{
	const char *kind = fact(event, NULL, "kind");

	log_set_invocation(fact(event, NULL, "invocation_id"));
	if (server->on_start != NULL)
		server->on_start(server, fact(event, NULL, "invocation_id"));
	server->on_start = NULL;
	if (strcmp(kind, "done") == 0)
		log_progress("%s", line);
	else if (node_get(event, "node_info") == NULL)
		log_notice(line);
	else if (strcmp(kind, "start") == 0)
		log_node_start(event);
	else
	{
		/* An orchestrator may read the file as soon as it sees the event. */
		server_save_compiled(server, node_text(node_get(event, "compiled_path")),
							 fact(event, "result", "compiled_sql"));
		server_save_compiled(server, node_text(node_get(event, "run_path")), script_of(event));
		counts[outcome_of(event)]++;
		timing_add(fact(event, NULL, "file"), fact(event, "node_info", "unique_id"),
				   strtod(fact(event, "result", "seconds"), NULL));
		if (level_of(event) > LOG_INFO)
			simple_ptr_list_append(&problems, event);
		if (fact(event, "result", "executed_sql")[0] != '\0')
			log_script(node_get(event, "node_info"), script_of(event));
		log_node_end(event);
		print_progress(line);
	}
}

void
report_start(Server *server)
{
	server->receive_event = receive_event;
	server_set(server, "transformer.events", "on");
}

/* The result's message, some failing rows, and where the SQL is: one to a line, indented. */
static char *
explanation(Server *server, const Node *event)
{
	const char *run_id = server_parameter(server, server->run_id);
	const char *path = fact(event, NULL, "compiled_path");
	const char *rows = server_value(
		server,
		psprintf(
			"(SELECT string_agg(chr(10) || 'ROW: ' || sample::text, '')"
			" FROM transformer_catalog.result, jsonb_path_query(failing_rows, '$[0 to 2]') sample"
			" WHERE run_id = %s AND unique_id = %s)",
			run_id, server_parameter(server, fact(event, "node_info", "unique_id"))));
	const char *text = psprintf(
		"%s%s%s", fact(event, "result", "message"), rows,
		path[0] != '\0' ? psprintf("\nSQL: %s", path_join(server->project->output_folder, path))
						: "");

	return psprintf("  %s", replace_all(without_secrets(text), "\n", "\n  "));
}

static void
report_problem(Server *server, const Node *event)
{
	const char *text = explanation(server, event);
	const char *file = fact(event, NULL, "file");
	const char *place = psprintf("in %s %s%s", fact(event, "node_info", "resource_type"),
								 fact(event, "node_info", "node_name"),
								 file[0] != '\0' ? psprintf(" (%s)", file) : "");
	LogLevel level = level_of(event);
	bool is_error = level == LOG_ERROR;
	Node *data = node_data(event);

	if (!log_has_events())
		printf("\n%s %s\n%s\n", log_colored(fact(event, "result", "status")), place, text);
	log_event(is_error ? "RunResultFailure" : "RunResultWarning", is_error ? "Z022" : "Z021", level,
			  psprintf("%s %s", is_error ? "Failure" : "Warning", place), data);
	node_set(data, "msg", node_string(text));
	log_event(is_error ? "RunResultError" : "RunResultWarningMessage", is_error ? "Z024" : "Z046",
			  level, text, data);
}

void
report_finish(Server *server)
{
	Node *stats = node_create(NODE_MAP);
	int total = 0;

	for (const SimplePtrListCell *cell = problems.head; cell != NULL; cell = cell->next)
		report_problem(server, cell->ptr);
	for (int i = 0; i < OUTCOME_COUNT; i++)
	{
		node_set(stats, outcome_keys[i], node_literal(psprintf("%d", counts[i])));
		total += counts[i];
	}
	node_set(stats, "total", node_literal(psprintf("%d", total)));
	log_event("StatsLine", "Z023", LOG_INFO,
			  psprintf("Done. PASS=%d WARN=%d ERROR=%d SKIP=%d NO-OP=%d TOTAL=%d",
					   counts[OUTCOME_PASS], counts[OUTCOME_WARN], counts[OUTCOME_ERROR],
					   counts[OUTCOME_SKIP], counts[OUTCOME_NO_OP], total),
			  node_entry("stats", stats));
}

void
report_broken_hook(void)
{
	for (const SimplePtrListCell *cell = problems.head; cell != NULL; cell = cell->next)
		if (strcmp(fact(cell->ptr, "node_info", "resource_type"), "operation") == 0 &&
			node_get(node_get(cell->ptr, "result"), "compiled_sql") == NULL)
			fail("could not run hook \"%s\": %s", fact(cell->ptr, "node_info", "node_name"),
				 fact(cell->ptr, "result", "message"));
}
