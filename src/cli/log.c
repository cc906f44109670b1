/* What the client prints: its own lines, or dbt's events if --log-format asks for those. */
#include "postgres_fe.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/bounds.h"
#include "base/dbt_version.h"
#include "cli/log.h"
#include "cli/util.h"

#define USUAL_FILE_BYTES (10 * MEGABYTE)
#define OLDER_FILES 5

/* Where the time of day and its seconds end in the text of time_now(). */
#define DATE_LENGTH (sizeof("2000-01-01T") - 1)
#define SECONDS_LENGTH (int) (sizeof("00:00:00") - 1)

typedef enum LogFormat
{
	FORMAT_DEFAULT,
	FORMAT_TEXT,
	FORMAT_DEBUG, /* text, with each event's level */
	FORMAT_JSON
} LogFormat;

static const char *const format_names[] = {"default", "text", "debug", "json", NULL};
static const char *const level_names[] = {"debug", "info", "warn", "error", "none", NULL};

static const struct
{
	const char *status;
	const char *color;
} status_colors[] = {
	{"success", "32"}, {"pass", "32"},	{"warn", "33"}, {"skipped", "33"},
	{"partial", "31"}, {"error", "31"}, {"fail", "31"}, {"runtime", "31"},
};

extern char **environ;

FILE *log_stream;

typedef struct Sink
{
	FILE *stream;
	LogFormat format;
	LogLevel level; /* the lowest that it gets */
} Sink;

static struct
{
	Sink console;
	Sink file;
	bool shows_statements;
	bool shows_prints;
	bool uses_colors;
	bool forces_colors; /* also away from a terminal */
	const char *invocation_id;
} logger = {.file.level = LOG_NONE, .invocation_id = ""};

static int
choice(const char *value, const char *const *names, const char *flag)
{
	const char *choices = names[0];

	for (int i = 0; names[i] != NULL; i++)
	{
		if (pg_strcasecmp(value, names[i]) == 0)
			return i;
		choices = i > 0 ? psprintf("%s, %s", choices, names[i]) : choices;
	}
	fail("%s must be one of %s", flag, choices);
}

static void
log_failure(const char *message)
{
	log_problem(LOG_ERROR, message);
}

void
log_configure(const Options *options)
{
	const char *no_color = getenv("NO_COLOR");
	Sink *console = &logger.console;

	log_stream = stdout;
	logger.uses_colors =
		(no_color == NULL || no_color[0] == '\0') && option_is_on(options->use_colors, true);
	logger.forces_colors = option_is_on(options->use_colors, false);
	logger.shows_statements = option_is_on(options->debug, false);
	logger.shows_prints = option_is_on(options->print, true);
	*console = (Sink){stdout, FORMAT_DEFAULT, LOG_INFO};
	if (options->log_level != NULL)
		console->level = choice(options->log_level, level_names, "--log-level");
	if (options->log_format != NULL)
		console->format = choice(options->log_format, format_names, "--log-format");
	if (logger.shows_statements)
		console->level = LOG_DEBUG;
	if (option_is_on(options->quiet, false))
		console->level = Max(console->level, LOG_ERROR);
	failure_printer = log_failure;
}

/* A full dbt.log becomes dbt.log.1, and that dbt.log.2. */
static void
rotate(const char *path, const char *most_bytes)
{
	long long most = most_bytes != NULL ? strtoll(most_bytes, NULL, 10) : USUAL_FILE_BYTES;
	struct stat status;

	if (most_bytes != NULL && !matches(most_bytes, "^[0-9]{1,15}$"))
		fail("--log-file-max-bytes must be an integer, not \"%s\"", most_bytes);
	if (most == 0 || stat(path, &status) != 0 || status.st_size < most)
		return;
	for (int age = OLDER_FILES; age > 0; age--)
		(void) rename(age > 1 ? psprintf("%s.%d", path, age - 1) : path,
					  psprintf("%s.%d", path, age));
}

/* As in dbt, the console's format and level also hold for the file, unless it has its own. */
void
log_open_file(const Options *options, const char *folder)
{
	const char *format =
		options->log_file_format != NULL ? options->log_file_format : options->log_format;
	const char *level =
		options->log_file_level != NULL ? options->log_file_level : options->log_level;
	const char *path = path_join(folder, "dbt.log");
	Sink file = {NULL, FORMAT_DEBUG, LOG_DEBUG};

	if (format != NULL)
		file.format = choice(format, format_names, "--log-format-file");
	if (level != NULL)
		file.level = choice(level, level_names, "--log-level-file");
	if (file.level == LOG_NONE)
		return;
	rotate(path, options->log_file_bytes);
	if (pg_mkdir_p(pstrdup(folder), S_IRWXU | S_IRWXG | S_IRWXO) == 0)
		file.stream = fopen(path, "ae");
	if (file.stream != NULL)
		logger.file = file;
	else
		log_problem(LOG_WARN, psprintf("could not open \"%s\": %m\n"
									   "HINT: Use --log-path, or --log-level-file none.",
									   path));
}

void
log_start(void)
{
	log_event("MainReportVersion", "A001", LOG_INFO,
			  "Running with transformer=" TRANSFORMER_VERSION ", as dbt=" DBT_VERSION,
			  node_entry("version", node_string("=" DBT_VERSION)));
}

bool
log_has_events(void)
{
	return logger.console.format != FORMAT_DEFAULT;
}

void
log_set_invocation(const char *id)
{
	logger.invocation_id = id;
}

static Node *
metadata_variables(void)
{
	Node *variables = node_create(NODE_MAP);

	for (char **variable = environ; *variable != NULL; variable++)
		if (starts_with(*variable, METADATA_PREFIX) && strchr(*variable, '=') != NULL)
		{
			const char *name = *variable + strlen(METADATA_PREFIX);

			node_set(variables, pnstrdup(name, strcspn(name, "=")),
					 node_string(strchr(name, '=') + 1));
		}
	return variables;
}

static char *
event_json(const char *name, const char *code, LogLevel level, const char *message, Node *data)
{
	Node *info = node_create(NODE_MAP);
	Node *event = node_entry("data", data);

	node_set(info, "category", node_string(""));
	node_set(info, "code", node_string(code));
	node_set(info, "extra", metadata_variables());
	node_set(info, "invocation_id", node_string(logger.invocation_id));
	node_set(info, "level", node_string(level_names[level]));
	node_set(info, "msg", node_string(message));
	node_set(info, "name", node_string(name));
	node_set(info, "pid", node_literal(psprintf("%d", (int) getpid())));
	node_set(info, "thread", node_string("MainThread"));
	node_set(info, "ts", node_string(time_now()));
	node_set(event, "info", info);
	return document_json(event, true);
}

static void
write_event(const Sink *sink, const char *name, const char *code, LogLevel level,
			const char *message, Node *data)
{
	const char *time = time_now() + DATE_LENGTH;

	if (sink->format == FORMAT_JSON)
		fprintf(sink->stream, "%s\n", event_json(name, code, level, message, data));
	else if (sink->format == FORMAT_TEXT)
		fprintf(sink->stream, "%.*s  %s\n", SECONDS_LENGTH, time, message);
	else
		fprintf(sink->stream, "%.*s [%-5s] [MainThread]: %s\n", (int) strcspn(time, "Z"), time,
				level_names[level], message);
	fflush(sink->stream);
}

static void
file_event(const char *name, const char *code, LogLevel level, const char *message, Node *data)
{
	if (level >= logger.file.level)
		write_event(&logger.file, name, code, level, message, data);
}

void
log_event(const char *name, const char *code, LogLevel level, const char *message, Node *data)
{
	if (log_has_events() && level >= logger.console.level)
		write_event(&logger.console, name, code, level, message, data);
	file_event(name, code, level, message, data);
}

static Node *
message_data(const char *text)
{
	return node_entry("msg", node_string(text));
}

static void
print_line(const char *text)
{
	fprintf(log_stream, "%s\n", text);
	fflush(log_stream);
}

void
log_own_line(const char *text)
{
	if (!log_has_events() && logger.console.level <= LOG_INFO)
		print_line(text);
}

void
log_progress(const char *format, ...)
{
	StringInfoData text;
	int needed = 0;

	initStringInfo(&text);
	do
	{
		va_list arguments;

		enlargeStringInfo(&text, needed);
		va_start(arguments, format);
		needed = appendStringInfoVA(&text, format, arguments);
		va_end(arguments);
	} while (needed > 0);
	log_event("Note", "Z050", LOG_INFO, text.data, message_data(text.data));
	log_own_line(text.data);
}

void
log_notice(const char *text)
{
	log_event("JinjaLogInfo", "I062", LOG_INFO, text, message_data(text));
	log_own_line(text);
}

void
log_printed(const char *text)
{
	if (!logger.shows_prints)
		return;
	if (log_has_events())
		log_output(text);
	else
		print_line(text);
}

/* The data of an SQLQuery event. */
static Node *
query_data(Node *node_info, const char *sql)
{
	Node *data = node_entry("sql", node_string(sql));

	node_set(data, "node_info", node_info);
	return data;
}

/* The node_info of each node that has started, by its name. Versions of a model share that. */
static Node *started_nodes;

void
log_note_start(Node *node_info)
{
	if (!logger.shows_statements)
		return;
	if (started_nodes == NULL)
		started_nodes = node_create(NODE_MAP);
	node_append(started_nodes, node_text(node_get(node_info, "node_name")), node_info);
}

/* place is as in: model "orders" (models/orders.sql) */
static Node *
node_info_at(const char *place)
{
	const char *quote = strchr(place, '"');
	const char *name = quote != NULL ? pnstrdup(quote + 1, strcspn(quote + 1, "\"")) : "";
	Node *unknown = node_entry("node_name", node_string(name));

	for (int i = node_count(started_nodes) - 1; i >= 0; i--)
		if (strcmp(started_nodes->keys[i], name) == 0 &&
			strstr(place, node_text(node_get(started_nodes->items[i], "node_path"))) != NULL)
			return started_nodes->items[i];
	node_set(unknown, "unique_id", node_string(""));
	return unknown;
}

/* The last line of the context names the node. */
void
log_statement(const char *context, const char *sql)
{
	const char *place =
		context != NULL && strchr(context, '\n') != NULL ? strrchr(context, '\n') + 1 : context;
	const char *text = place != NULL ? psprintf("-- %s\n%s", place, sql) : sql;

	log_event("SQLQuery", "E016", LOG_DEBUG, text,
			  query_data(node_info_at(place != NULL ? place : ""), sql));
	if (!log_has_events() && logger.console.level == LOG_DEBUG)
		print_line(text);
}

void
log_script(Node *node_info, const char *sql)
{
	if (!logger.shows_statements)
		file_event("SQLQuery", "E016", LOG_DEBUG,
				   psprintf("-- %s\n%s", node_text(node_get(node_info, "unique_id")), sql),
				   query_data(node_info, sql));
}

void
log_output_as(const char *name, const char *code, const char *text, Node *data)
{
	if (logger.console.format == FORMAT_JSON)
		write_event(&logger.console, name, code, LOG_INFO, text, data);
	else
		printf("%s\n", text);
}

void
log_output(const char *text)
{
	log_output_as("PrintEvent", "Z052", text, message_data(text));
}

static void
print_problem(LogLevel level, const char *text)
{
	fflush(stdout);
	if (!log_has_events() && (level == LOG_ERROR || level >= logger.console.level))
		fprintf(stderr, "transformer: %s: %s\n", level == LOG_ERROR ? "error" : "warning", text);
}

void
log_warning_as(const char *name, const char *code, const char *text)
{
	text = without_secrets(text);
	print_problem(LOG_WARN, text);
	log_event(name, code, LOG_WARN, text, message_data(text));
}

void
log_problem(LogLevel level, const char *text)
{
	text = without_secrets(text);
	print_problem(level, text);
	if (level == LOG_ERROR)
		log_event("MainEncounteredError", "Z002", level,
				  psprintf("Encountered an error:\n%s", text),
				  node_entry("exc", node_string(text)));
	else
		log_event("Note", "Z050", level, text, message_data(text));
}

const char *
log_colored(const char *status)
{
	if (!logger.forces_colors && !(logger.uses_colors && isatty(fileno(log_stream))))
		return status;
	for (size_t i = 0; i < lengthof(status_colors); i++)
		if (starts_with(status, status_colors[i].status))
			return psprintf("\033[%sm%s\033[0m", status_colors[i].color, status);
	return status;
}
