/* What the client prints: its own lines, or dbt's events if --log-format asks for those. */
#include "postgres_fe.h"

#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include "base/dbt_version.h"
#include "cli/log.h"
#include "cli/util.h"

typedef enum LogFormat
{
	FORMAT_DEFAULT,
	FORMAT_TEXT,
	FORMAT_DEBUG, /* taken for text */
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

FILE *log_stream;

static struct
{
	LogFormat format;
	LogLevel level; /* the lowest that is shown */
	bool uses_colors;
	const char *invocation_id;
} logger = {.invocation_id = ""};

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
log_start(const Options *options)
{
	const char *no_color = getenv("NO_COLOR");

	log_stream = stdout;
	logger.uses_colors =
		(no_color == NULL || no_color[0] == '\0') && option_is_on(options->use_colors, true);
	logger.level = options->log_level != NULL
					   ? choice(options->log_level, level_names, "--log-level")
					   : LOG_INFO;
	if (options->log_format != NULL)
		logger.format = choice(options->log_format, format_names, "--log-format");
	if (!log_has_events())
		logger.level = LOG_INFO;
	if (option_is_on(options->debug, false))
		logger.level = LOG_DEBUG;
	if (option_is_on(options->quiet, false))
		logger.level = Max(logger.level, LOG_ERROR);
	failure_printer = log_failure;
	log_event("MainReportVersion", "A001", LOG_INFO,
			  "Running with transformer=" TRANSFORMER_VERSION ", as dbt=" DBT_VERSION,
			  node_entry("version", node_string("=" DBT_VERSION)));
}

bool
log_has_events(void)
{
	return logger.format != FORMAT_DEFAULT;
}

void
log_set_invocation(const char *id)
{
	logger.invocation_id = id;
}

/* The time now, in UTC. fraction gets its microseconds. */
static char *
time_text(bool with_date, long *fraction)
{
	char text[sizeof("2000-01-01T00:00:00")];
	struct timeval now;
	struct tm parts;

	gettimeofday(&now, NULL);
	*fraction = (long) now.tv_usec;
	strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%S", gmtime_r(&now.tv_sec, &parts));
	return pstrdup(with_date ? text : strchr(text, 'T') + 1);
}

static void
print_event(const char *name, const char *code, LogLevel level, const char *message, Node *data)
{
	Node *info = node_create(NODE_MAP);
	Node *event = node_entry("data", data);
	long fraction;
	const char *now = time_text(logger.format == FORMAT_JSON, &fraction);

	node_set(info, "category", node_string(""));
	node_set(info, "code", node_string(code));
	node_set(info, "extra", node_create(NODE_MAP));
	node_set(info, "invocation_id", node_string(logger.invocation_id));
	node_set(info, "level", node_string(level_names[level]));
	node_set(info, "msg", node_string(message));
	node_set(info, "name", node_string(name));
	node_set(info, "pid", node_literal(psprintf("%d", (int) getpid())));
	node_set(info, "thread", node_string("MainThread"));
	node_set(info, "ts", node_string(psprintf("%s.%06ldZ", now, fraction)));
	node_set(event, "info", info);
	if (logger.format == FORMAT_JSON)
		printf("%s\n", document_json(event, true));
	else
		printf("%s  %s\n", now, message);
	fflush(stdout);
}

void
log_event(const char *name, const char *code, LogLevel level, const char *message, Node *data)
{
	if (log_has_events() && level >= logger.level)
		print_event(name, code, level, message, data);
}

static void
print_line(const char *text)
{
	fprintf(log_stream, "%s\n", text);
	fflush(log_stream);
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
	if (log_has_events())
		log_event("Note", "Z050", LOG_INFO, text.data, node_entry("msg", node_string(text.data)));
	else if (logger.level <= LOG_INFO)
		print_line(text.data);
}

void
log_notice(const char *text)
{
	if (log_has_events())
		print_event("JinjaLogInfo", "I062", LOG_INFO, text, node_entry("msg", node_string(text)));
	else
		print_line(text);
}

/* The last line of a context is its outermost, and names the node. */
void
log_statement(const char *context, const char *sql)
{
	const char *place =
		context != NULL && strchr(context, '\n') != NULL ? strrchr(context, '\n') + 1 : context;
	const char *text = place != NULL ? psprintf("-- %s\n%s", place, sql) : sql;

	if (log_has_events())
		log_event("SQLQuery", "E016", LOG_DEBUG, text, node_entry("sql", node_string(sql)));
	else if (logger.level == LOG_DEBUG)
		print_line(text);
}

void
log_output(const char *text)
{
	if (logger.format == FORMAT_JSON)
		print_event("PrintEvent", "Z052", LOG_INFO, text, node_entry("msg", node_string(text)));
	else
		printf("%s\n", text);
}

void
log_problem(LogLevel level, const char *text)
{
	text = without_secrets(text);
	fflush(stdout);
	if (!log_has_events())
		fprintf(stderr, "transformer: %s: %s\n", level == LOG_ERROR ? "error" : "warning", text);
	else if (level == LOG_ERROR)
		log_event("MainEncounteredError", "Z002", level,
				  psprintf("Encountered an error:\n%s", text),
				  node_entry("exc", node_string(text)));
	else
		log_event("Note", "Z050", level, text, node_entry("msg", node_string(text)));
}

const char *
log_colored(const char *status)
{
	for (size_t i = 0; logger.uses_colors && i < lengthof(status_colors); i++)
		if (starts_with(status, status_colors[i].status) && isatty(fileno(log_stream)))
			return psprintf("\033[%sm%s\033[0m", status_colors[i].color, status);
	return status;
}
