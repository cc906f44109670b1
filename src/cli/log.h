/* What the client prints: its own lines, or dbt's events if --log-format asks for those. */
#ifndef TRANSFORMER_CLI_LOG_H
#define TRANSFORMER_CLI_LOG_H

#include "cli/options.h"

typedef enum LogLevel
{
	LOG_DEBUG,
	LOG_INFO,
	LOG_WARN,
	LOG_ERROR,
	LOG_NONE
} LogLevel;

extern void log_configure(const Options *options);
extern void log_open_file(const Options *options, const char *folder); /* dbt.log */
extern void log_start(void);

/* Whether the output is dbt's events. The file always has those. */
extern bool log_has_events(void);

/*
 * Where the client's own format puts progress. A command whose output is
 * data moves it to stderr.
 */
extern FILE *log_stream;

/* Progress, which --quiet leaves out. */
extern void log_progress(const char *format, ...) pg_attribute_printf(1, 2);

/* The same, if events say it in other words: only the client's own format has it. */
extern void log_own_line(const char *text);

/* What a macro logged, or the server noted. */
extern void log_notice(const char *text);

/* What a macro printed. --no-print leaves it out, but --quiet does not. */
extern void log_printed(const char *text);

/* A statement that is about to run, for --debug. context is the server's, or NULL. */
extern void log_statement(const char *context, const char *sql);

/* What a node has run, for the file; unless that has had each statement as it began. */
extern void log_script(Node *node_info, const char *sql);
extern void log_note_start(Node *node_info); /* so that its statements get this node_info */

/* A line of the command's result. */
extern void log_output(const char *text);

/* The same, with the name, code and data of the event that dbt has for it. */
extern void log_output_as(const char *name, const char *code, const char *text, Node *data);

/* A warning or an error. Further lines may begin with "DETAIL: " and the like. */
extern void log_problem(LogLevel level, const char *text);

/* A warning, with the name and code of the event that dbt has for it. */
extern void log_warning_as(const char *name, const char *code, const char *text);

/* One of dbt's events, by its name and code there. Prints nothing in the client's own format. */
extern void log_event(const char *name, const char *code, LogLevel level, const char *message,
					  Node *data);
extern void log_set_invocation(const char *id);

/* A node's status, in colour if log_stream is a terminal. */
extern const char *log_colored(const char *status);

#endif
