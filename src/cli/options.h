/* The command line, and the variables that stand in for its flags. */
#ifndef TRANSFORMER_CLI_OPTIONS_H
#define TRANSFORMER_CLI_OPTIONS_H

#include "cli/document.h"

/* The groups of flags that a command may take. */
#define TAKES_SELECTION 0x01
#define TAKES_RUN 0x02
#define TAKES_REFRESH 0x04
#define TAKES_TYPES 0x08
#define TAKES_OUTPUT 0x10
#define TAKES_INLINE 0x20
#define TAKES_LIMIT 0x40
#define TAKES_ARGS 0x80
#define TAKES_DEPS 0x100
#define TAKES_DAYS 0x200
#define TAKES_STATE 0x400
#define TAKES_EMPTY 0x800
#define TAKES_EVENT_TIME 0x1000
#define TAKES_COLUMN 0x4000
#define TAKES_TESTS 0x10000
#define TAKES_CHECKS 0x20000
#define TAKES_KEYS 0x40000
#define TAKES_SHOW 0x80000
#define TAKES_PAGE 0x100000
#define TAKES_SERVE 0x200000
#define TAKES_CLEAN 0x400000
#define TAKES_INIT 0x800000
#define TAKES_DEBUG 0x1000000
#define ANY_COMMAND 0x2000 /* every command takes the flag, if only to ignore it */

/* These are no flags. They say whether a command needs a database, and the extension in it. */
#define WORKS_OFFLINE 0x8000
#define NEEDS_EXTENSION 0x40000000

typedef struct Options Options;

typedef struct Command
{
	const char *name;
	int (*perform)(const Options *options); /* returns the exit code */
	int takes;
	const char *summary; /* NULL for a second name */
	const char *operand; /* as the usage line shows it; NULL if the command takes none */
} Command;

/* A switch is "true" or "false", several values are joined by spaces, and NULL is not given. */
struct Options
{
	const Command *command;
	const char *operand;

	const char *project_dir;
	const char *profiles_dir;
	const char *target_path;
	const char *name;
	const char *quiet;
	const char *use_colors;
	const char *write_json;
	const char *log_format;
	const char *log_level;
	const char *log_path;
	const char *log_file_format;
	const char *log_file_level;
	const char *log_file_bytes;
	const char *print;
	const char *no_print;
	const char *single_threaded;
	const char *debug;
	const char *timing_file;
	const char *uploads;
	const char *all_deprecations;
	const char *renamed_variable; /* one that is set, and has a newer name */

#define RUN_OPTION(name, ...) const char *name;
#include "base/run_option_list.h"

	const char *models;
	const char *output;
	const char *output_keys;
	const char *template;
	const char *direct_sql;
	const char *limit;
	const char *column;
	const char *direction;
	const char *upgrade;
	const char *lock;
	const char *run_id;
	const char *failing_rows;
	const char *added_package;
	const char *package_source;
	const char *shows_seeds;
	const char *compile;
	const char *empty_catalog;
	const char *static_page;
	const char *host;
	const char *port;
	const char *browser;
	const char *project_files_only;
	const char *skips_profile;
	const char *connection_only;
	const char *config_dir;

	const char *ignored;
};

/* commands ends with a NULL name. This answers --help and --version, and then exits. */
extern Options *options_parse(char **arguments, const Command *commands);

/* Gives each option that is still open its value in the flags of dbt_project.yml, which may be
 * NULL. */
extern void options_read_project_flags(Options *options, const Node *project_flags);

/* The run options that were given, in those groups: a mapping from SQL arguments to values. */
extern Node *options_to_send(const Options *options, int groups);

/* Gives each of these run options that is still open its value in a mapping. names ends in NULL. */
extern void options_inherit(Options *options, const Node *values, const char *const *names);

extern bool option_is_on(const char *value, bool by_default);
extern Node *option_mapping(const char *yaml, const char *flag); /* NULL if yaml is */

/* A mapping as a jsonb argument, with a note of the keys' order and types: see KEYS_KEY. */
extern char *option_json(const Node *mapping); /* NULL if mapping is */

#endif
