/* The command line, and the variables that stand in for its flags. */
#include "postgres_fe.h"

#include "base/project_files.h"
#include "cli/options.h"
#include "cli/util.h"

#define FIELD(name) offsetof(Options, name)

typedef enum Arity
{
	SWITCH, /* also has a form that begins with --no- */
	ONE,
	SEVERAL
} Arity;

typedef struct Flag
{
	const char *spellings; /* with ", " between them; NULL for a run option without a flag */
	Arity arity;
	int field; /* its offset in Options */
	int group;
	const char *variable; /* after "DBT_" or "DBT_ENGINE_" */
	const char *help;
	const char *argument; /* of the SQL functions, if the flag is a run option */
} Flag;

#define ARITY_BOOL SWITCH
#define ARITY_TEXT ONE
#define ARITY_WORDS SEVERAL
#define ARITY_INTEGER ONE
#define ARITY_DATE ONE
#define ARITY_OBJECT ONE

static const Flag flags[] = {
#define RUN_OPTION(name, type, traits, spellings, group, variable, help)                           \
	{spellings, ARITY_##type, FIELD(name), group, variable, help, #name},
#include "base/run_option_list.h"

	{"-m, --models, --model", SEVERAL, FIELD(models), TAKES_SELECTION, NULL,
	 "the same as --select"},
	{"-o, --output", ONE, FIELD(output), TAKES_OUTPUT, NULL,
	 "the format; for source freshness, the file"},
	{"--output-keys", SEVERAL, FIELD(output_keys), TAKES_KEYS, NULL, "the keys of --output json"},
	{"--inline", ONE, FIELD(template), TAKES_INLINE, NULL, "a query, in place of a selection"},
	{"--inline-direct", ONE, FIELD(direct_sql), TAKES_LIMIT, NULL, "a query that is no template"},
	{"--limit", ONE, FIELD(limit), TAKES_LIMIT, NULL, "the most rows (5), or -1 for all"},
	{"--args", ONE, FIELD(args), TAKES_ARGS, NULL, "the macro's arguments, as YAML"},
	{"--column", ONE, FIELD(column), TAKES_COLUMN, NULL, "only this column of the node"},
	{"--direction", ONE, FIELD(direction), TAKES_COLUMN, NULL, "up to the sources, or down"},
	{"--sql", ONE, FIELD(template), TAKES_ARGS, NULL, "statements to run, in place of a macro"},
	{"--show", SWITCH, FIELD(shows_seeds), TAKES_SHOW, NULL, "print the first rows of each seed"},
	{"--compile", SWITCH, FIELD(compile), TAKES_PAGE, NULL,
	 "compile the nodes first; --no-compile does not"},
	{"--empty-catalog", SWITCH, FIELD(empty_catalog), TAKES_PAGE, NULL, "describe no relation"},
	{"--static", SWITCH, FIELD(static_page), TAKES_PAGE, NULL, "also write static_index.html"},
	{"--host", ONE, FIELD(host), TAKES_SERVE, "HOST", "a loopback address (127.0.0.1)"},
	{"--port", ONE, FIELD(port), TAKES_SERVE, NULL, "the port (8080), or 0 for a free one"},
	{"--browser", SWITCH, FIELD(browser), TAKES_SERVE, NULL,
	 "open the page; --no-browser does not"},
	{"--clean-project-files-only", SWITCH, FIELD(project_files_only), TAKES_CLEAN,
	 "CLEAN_PROJECT_FILES_ONLY", "with --no- before it, also remove folders outside the project"},
	{"-s, --skip-profile-setup", SWITCH, FIELD(skips_profile), TAKES_INIT, NULL,
	 "write no profiles.yml"},
	{"--connection", SWITCH, FIELD(connection_only), TAKES_DEBUG, NULL, "try only the connection"},
	{"--config-dir", SWITCH, FIELD(config_dir), TAKES_DEBUG, NULL,
	 "only print the folder of profiles.yml"},
	{"--add-package", ONE, FIELD(added_package), TAKES_DEPS, NULL,
	 "first add NAME@VERSION to packages.yml"},
	{"--source", ONE, FIELD(package_source), TAKES_DEPS, NULL,
	 "where that is from: hub, git or local"},
	{"--upgrade", SWITCH, FIELD(upgrade), TAKES_DEPS, NULL, "choose versions anew"},
	{"--lock", SWITCH, FIELD(lock), TAKES_DEPS, NULL, "only write package-lock.yml"},
	{"--run-id", ONE, FIELD(run_id), TAKES_PAGE, NULL,
	 "show the results as they were after this run"},
	{"--failing-rows", SWITCH, FIELD(failing_rows), TAKES_PAGE, NULL,
	 "put the rows that failed into the page"},
	{"--vars", ONE, FIELD(vars), ANY_COMMAND, NULL, "variables, as YAML"},
	{"--env", SEVERAL, FIELD(env), ANY_COMMAND, NULL, "more environment variables to pass on"},
	{"-t, --target", ONE, FIELD(target), ANY_COMMAND, "TARGET", "the profile's target"},
	{"--name", ONE, FIELD(name), ANY_COMMAND, NULL, "the project's name in the database"},
	{"--project-dir", ONE, FIELD(project_dir), ANY_COMMAND, "PROJECT_DIR",
	 "the folder of dbt_project.yml"},
	{"--profiles-dir", ONE, FIELD(profiles_dir), ANY_COMMAND, "PROFILES_DIR",
	 "the folder of profiles.yml"},
	{"--target-path", ONE, FIELD(target_path), ANY_COMMAND, "TARGET_PATH",
	 "the folder for what is written"},
	{"-d, --debug", SWITCH, FIELD(debug), ANY_COMMAND, "DEBUG", "show each statement as it runs"},
	{"-q, --quiet", SWITCH, FIELD(quiet), ANY_COMMAND, "QUIET", "show no progress"},
	{"--log-format", ONE, FIELD(log_format), ANY_COMMAND, "LOG_FORMAT",
	 "json or text, for dbt's events"},
	{"--log-level", ONE, FIELD(log_level), ANY_COMMAND, "LOG_LEVEL",
	 "the lowest level of those events to show"},
	{"--log-path", ONE, FIELD(log_path), ANY_COMMAND, "LOG_PATH", "the folder of dbt.log"},
	{"--log-format-file", ONE, FIELD(log_file_format), ANY_COMMAND, "LOG_FORMAT_FILE"},
	{"--log-level-file", ONE, FIELD(log_file_level), ANY_COMMAND, "LOG_LEVEL_FILE"},
	{"--log-file-max-bytes", ONE, FIELD(log_file_bytes), ANY_COMMAND, "LOG_FILE_MAX_BYTES"},
	{"-r, --record-timing-info", ONE, FIELD(timing_file), ANY_COMMAND, NULL,
	 "a file for the time of each call and node"},
	{"--upload-to-artifacts-ingest-api", SWITCH, FIELD(uploads), ANY_COMMAND,
	 "UPLOAD_TO_ARTIFACTS_INGEST_API"},
	{"--show-all-deprecations", SWITCH, FIELD(all_deprecations), ANY_COMMAND, NULL,
	 "not only the first of each kind"},
	{"--print", SWITCH, FIELD(print), ANY_COMMAND, "PRINT"},
	{"--single-threaded", SWITCH, FIELD(single_threaded), ANY_COMMAND, "SINGLE_THREADED"},
	{"--use-colors", SWITCH, FIELD(use_colors), ANY_COMMAND, "USE_COLORS"},
	{"--write-json", SWITCH, FIELD(write_json), ANY_COMMAND, "WRITE_JSON"},

	/* Older names of variables. */
	{NULL, ONE, FIELD(state_folder), ANY_COMMAND, "ARTIFACT_STATE_PATH"},
	{NULL, SWITCH, FIELD(defer), ANY_COMMAND, "DEFER_TO_STATE"},
	{NULL, SWITCH, FIELD(favor_state), ANY_COMMAND, "FAVOR_STATE_MODE"},
	{NULL, SWITCH, FIELD(no_print), ANY_COMMAND, "NO_PRINT"},

	/* These flags tune dbt's own parser, cache and messages, and change no result. */
	{"--partial-parse, --partial-parse-file-diff, --static-parser, --use-experimental-parser,"
	 " --use-v2-parser, --use-fast-test-edges, --populate-cache, --cache-selected-only,"
	 " --log-cache-events, --macro-debugging, --send-anonymous-usage-stats, --use-colors-file,"
	 " --show-resource-report, --hints-enabled, --include-saved-query,"
	 " --export-saved-queries, --skip-debug",
	 SWITCH, FIELD(ignored), ANY_COMMAND},
	{"--partial-parse-file-path, --v2-parser, --sqlparse, --printer-width", ONE, FIELD(ignored),
	 ANY_COMMAND},
};

/* The variables that are also flags of dbt_project.yml. The server reads the others of those. */
static const char *const project_flag_variables[] = {
	"DEBUG",	  "FAIL_FAST",	"LOG_FORMAT", "LOG_FORMAT_FILE", "LOG_LEVEL", "LOG_LEVEL_FILE",
	"USE_COLORS", "WRITE_JSON", NULL,
};

static const char **
flag_value(Options *options, const Flag *flag)
{
	return (const char **) ((char *) options + flag->field);
}

static bool
command_takes(const Command *command, const Flag *flag)
{
	return ((command->takes | ANY_COMMAND) & flag->group) != 0;
}

/* Of two flags with one spelling, the command's own wins. command may be NULL. */
static const Flag *
find_flag(const Command *command, const char *spelling)
{
	const Flag *found = NULL;

	for (const Flag *flag = flags; flag < flags + lengthof(flags); flag++)
		if (flag->spellings != NULL &&
			strstr(psprintf(" %s,", flag->spellings), psprintf(" %s,", spelling)) != NULL &&
			(found == NULL || (command != NULL && command_takes(command, flag))))
			found = flag;
	return found;
}

static const Command *
find_command(const Command *commands, const char *name)
{
	for (; commands->name != NULL; commands++)
		if (strcmp(commands->name, name) == 0)
			return commands;
	return NULL;
}

static void
print_help(const Command *command, const Command *commands)
{
	if (command == NULL)
	{
		printf("transformer runs a dbt project inside PostgreSQL.\n\n"
			   "Usage: transformer COMMAND [FLAG]...\n\n");
		for (; commands->name != NULL; commands++)
			if (commands->summary != NULL)
				printf("  %-18s %s\n", commands->name, commands->summary);
		printf("\n\"transformer COMMAND --help\" lists its flags.\n");
		return;
	}
	printf("Usage: transformer %s%s [FLAG]...\n\n", command->name,
		   command->operand != NULL ? psprintf(" %s", command->operand) : "");
	for (size_t i = 0; i < lengthof(flags); i++)
		if (flags[i].help != NULL && command_takes(command, &flags[i]))
			printf("  %-34s %s\n", flags[i].spellings, flags[i].help);
}

/* Reads one flag and its values, adds it to given, and returns the last argument that it used. */
static char **
read_flag(Options *options, char **argument, SimplePtrList *given)
{
	bool is_long = starts_with(*argument, "--");
	size_t length = is_long ? strcspn(*argument, "=") : strnlen(*argument, 2);
	const char *spelling = pnstrdup(*argument, length);
	const char *value = (*argument)[length] != '\0' ? *argument + length + is_long : NULL;
	bool is_negated = starts_with(spelling, "--no-");
	const Flag *flag = find_flag(
		options->command, is_negated ? psprintf("--%s", spelling + strlen("--no-")) : spelling);
	const char **field;

	if (flag == NULL || (flag->arity == SWITCH ? value != NULL : is_negated))
		fail("flag \"%s\" is not supported\nHINT: Try \"transformer COMMAND --help\".", *argument);
	simple_ptr_list_append(given, unconstify(Flag *, flag));
	field = flag_value(options, flag);
	if (flag->arity == SWITCH)
		value = is_negated ? "false" : "true";
	else if (value == NULL &&
			 (argument[1] == NULL || (flag->arity == SEVERAL && argument[1][0] == '-')))
		fail("flag \"%s\" needs a value", spelling);
	else if (value == NULL)
		value = *++argument;

	while (flag->arity == SEVERAL && argument[1] != NULL && argument[1][0] != '-')
		value = psprintf("%s %s", value, *++argument);
	*field = flag->arity == SEVERAL && *field != NULL ? psprintf("%s %s", *field, value) : value;
	return argument;
}

static const char *
dbt_variable(const char *name)
{
	const char *value = getenv(psprintf("DBT_ENGINE_%s", name));

	if (value == NULL)
		value = getenv(psprintf("DBT_%s", name));
	return value != NULL && value[0] != '\0' ? value : NULL;
}

static const char *
switch_value(const char *value, const char *origin)
{
	const char *word = lower_case(value);

	if (matches(word, "^(0|f|n|false|no|off)$"))
		return "false";
	if (!matches(word, "^(1|t|y|true|yes|on)$"))
		fail("%s must be true or false, not \"%s\"", origin, value);
	return "true";
}

static void
read_variables(Options *options)
{
	for (const Flag *flag = flags; flag < flags + lengthof(flags); flag++)
	{
		const char **field = flag_value(options, flag);
		const char *value = flag->variable != NULL ? dbt_variable(flag->variable) : NULL;

		if (value == NULL || *field != NULL || !command_takes(options->command, flag))
			continue;
		if (flag->spellings == NULL)
			options->renamed_variable = psprintf("DBT_%s", flag->variable);
		*field =
			flag->arity == SWITCH ? switch_value(value, psprintf("DBT_%s", flag->variable)) : value;
	}
}

void
options_read_project_flags(Options *options, const Node *project_flags)
{
	for (const Flag *flag = flags; flag < flags + lengthof(flags); flag++)
	{
		const char **field = flag_value(options, flag);
		const char *name;
		const char *value;

		if (*field != NULL || flag->variable == NULL ||
			!is_one_of(flag->variable, project_flag_variables))
			continue;
		name = lower_case(flag->variable);
		value = node_text(node_get(project_flags, name));
		*field = value != NULL && flag->arity == SWITCH
					 ? switch_value(value, psprintf("flag \"%s\" of %s", name, PROJECT_FILE))
					 : value;
	}
}

/* Settles the options that only stand for others. */
static void
resolve_aliases(Options *options)
{
	if (options->direct_sql != NULL)
		options->template = replace_all(options->direct_sql, "{", "{{ '{' }}");
	if (option_is_on(options->single_threaded, false))
		options->threads = "1";
	if (options->print == NULL && option_is_on(options->no_print, false))
		options->print = "false";

	/* The server cannot tell false from not given, and would go by dbt_project.yml. */
	if (!option_is_on(options->warn_error, true) && options->warn_error_options == NULL)
		options->warn_error_options = "{}";
}

static void
check_flags(Options *options, const SimplePtrList *given)
{
	const Command *command = options->command;

	for (const SimplePtrListCell *cell = given->head; cell != NULL; cell = cell->next)
		if (!command_takes(command, cell->ptr))
			fail("\"%s\" does not take the flag %s", command->name,
				 ((const Flag *) cell->ptr)->spellings);
	if (options->operand != NULL && command->operand == NULL)
		fail("unexpected argument \"%s\"", options->operand);
	if (options->models != NULL && options->selection != NULL)
		fail("--models and --select cannot be used together");
	if (options->state != NULL && options->state_folder != NULL)
		fail("--state and --state-of cannot be used together");
	if (options->models != NULL)
		options->selection = options->models;
	if (options->threads != NULL && !matches(options->threads, "^[1-9][0-9]{0,5}$"))
		fail("--threads must be a positive integer, not \"%s\"", options->threads);
	if ((command->takes & TAKES_DAYS) != 0 &&
		(options->first_day == NULL || options->last_day == NULL))
		fail("\"%s\" needs --first-day and --last-day", command->name);
	if (options->limit != NULL && !matches(options->limit, "^-?[0-9]{1,9}$"))
		fail("--limit must be an integer, not \"%s\"", options->limit);
	if (options->run_id != NULL && !matches(options->run_id, "^[0-9]{1,18}$"))
		fail("--run-id must be a run's number, not \"%s\"", options->run_id);
}

Options *
options_parse(char **arguments, const Command *commands)
{
	Options *options = palloc0(sizeof(Options));
	const char *name = NULL;
	SimplePtrList given = {0};
	bool wants_help = false;

	for (char **argument = arguments; *argument != NULL; argument++)
	{
		if (matches(*argument, "^(--version|-[vV])$"))
		{
			printf("transformer %s\n", TRANSFORMER_VERSION);
			exit(EXIT_SUCCESS);
		}
		if (strcmp(*argument, "--help") == 0 || strcmp(*argument, "-h") == 0)
			wants_help = true;
		else if ((*argument)[0] == '-')
			argument = read_flag(options, argument, &given);
		else if (options->command == NULL)
		{
			name = name != NULL ? psprintf("%s %s", name, *argument) : *argument;
			options->command = find_command(commands, name);
		}
		else if (options->operand == NULL)
			options->operand = *argument;
		else
			fail("unexpected argument \"%s\"", *argument);
	}
	if (wants_help || name == NULL)
	{
		print_help(options->command, commands);
		exit(wants_help ? EXIT_SUCCESS : EXIT_NOT_RUN);
	}
	if (options->command == NULL)
		fail("there is no command \"%s\"\nHINT: Try \"transformer --help\".", name);
	check_flags(options, &given);
	read_variables(options);
	if (option_is_on(options->uploads, false))
		fail("uploading artifacts to dbt's cloud is not supported");
	resolve_aliases(options);
	return options;
}

Node *
options_to_send(const Options *options, int groups)
{
	Node *arguments = node_create(NODE_MAP);

	for (const Flag *flag = flags; flag < flags + lengthof(flags); flag++)
	{
		const char *value = *flag_value(unconstify(Options *, options), flag);

		if (flag->argument != NULL && value != NULL && (flag->group & groups) != 0)
			node_set(arguments, flag->argument,
					 flag->arity == SWITCH ? node_plain(value) : node_string(value));
	}
	return arguments;
}

void
options_inherit(Options *options, const Node *values, const char *const *names)
{
	for (const Flag *flag = flags; flag < flags + lengthof(flags); flag++)
	{
		const char **field = flag_value(options, flag);
		const Node *value;

		if (*field != NULL || flag->argument == NULL || !is_one_of(flag->argument, names))
			continue;
		value = node_get(values, flag->argument);
		if (value != NULL)
			*field = value->kind == NODE_STRING ? value->text : document_json(value, false);
	}
}

bool
option_is_on(const char *value, bool by_default)
{
	return value != NULL ? strcmp(value, "true") == 0 : by_default;
}

static void
add_secrets(const Node *node, bool is_secret)
{
	if (is_secret && node->text != NULL)
		secret_add(node->text);
	for (int i = 0; i < node->count; i++)
		add_secrets(node->items[i], is_secret || (node->kind == NODE_MAP &&
												  starts_with(node->keys[i], SECRET_PREFIX)));
}

Node *
option_mapping(const char *yaml, const char *flag)
{
	Node *mapping = yaml != NULL ? document_parse(yaml, flag) : NULL;

	if (mapping != NULL && mapping->kind != NODE_MAP)
		fail("%s must be keys with values\n"
			 "HINT: Write '{key: value}', with a space after the colon.",
			 flag);
	if (mapping != NULL)
		add_secrets(mapping, false);
	return mapping;
}

/* jsonb puts shorter keys first. */
static bool
is_in_jsonb_order(const char *first, const char *second)
{
	return strlen(first) != strlen(second) ? strlen(first) < strlen(second)
										   : strcmp(first, second) < 0;
}

/* The marks for DATES_KEY; NULL if neither the node nor a list in it has a date. */
static Node *
date_marks(const Node *node)
{
	Node *marks = node_create(NODE_LIST);
	bool has_date = false;

	if (node->may_be_date)
		return node_literal("true");
	for (int i = 0; node->kind == NODE_LIST && i < node->count; i++)
	{
		Node *mark = date_marks(node->items[i]);

		has_date |= mark != NULL;
		node_append(marks, NULL, mark != NULL ? mark : node_literal("false"));
	}
	return has_date ? marks : NULL;
}

/* A copy in which each mapping notes what jsonb would lose: keys' order and types, and dates. */
static Node *
with_keys(const Node *node, bool is_top)
{
	Node *copy = node_create(node->kind);
	Node *keys = node_create(NODE_LIST);
	Node *dates = node_create(NODE_MAP);
	bool is_map = node->kind == NODE_MAP;
	bool needs_keys = false;

	copy->text = node->text;
	copy->literal = node->literal;
	for (int i = 0; i < node->count; i++)
	{
		const char *name = node->keys[i];
		Node *item = node->items[i];
		bool is_secret = is_map && starts_with(name, SECRET_PREFIX);
		bool is_typed;

		/* The server would take the keys below a secret for secrets too. */
		node_append(copy, name, is_secret ? item : with_keys(item, false));
		if (is_map && !is_secret && date_marks(item) != NULL)
			node_append(dates, name, date_marks(item));
		if (!is_map || is_top)
			continue;
		is_typed =
			item->key->kind == NODE_LITERAL && matches(name, "^(0|-?[1-9][0-9]*|true|false)$");
		node_append(keys, NULL, is_typed ? item->key : node_string(name));
		needs_keys |= is_typed || (i > 0 && !is_in_jsonb_order(node->keys[i - 1], name));
	}
	if (needs_keys)
		node_set(copy, KEYS_KEY, keys);
	if (dates->count > 0)
		node_set(copy, DATES_KEY, dates);
	return copy;
}

char *
option_json(const Node *mapping)
{
	return mapping != NULL ? document_json(with_keys(mapping, true), false) : NULL;
}
