/* transformer, the command-line client. */
#include "postgres_fe.h"

#include "common/logging.h"

#include "cli/commands.h"
#include "cli/dotenv.h"
#include "cli/keeper.h"
#include "cli/log.h"
#include "cli/project.h"
#include "cli/timing.h"
#include "cli/util.h"
#include "cli/warnings.h"

#define USER_SETTINGS_FILE ".dbt/user_settings.yml"

#define RUNS (TAKES_SELECTION | TAKES_RUN)
#define RUNS_MODELS (RUNS | TAKES_REFRESH | TAKES_EMPTY | TAKES_EVENT_TIME)
#define TESTS (TAKES_TYPES | TAKES_TESTS)
#define LISTS (TAKES_SELECTION | TAKES_TYPES | TAKES_OUTPUT | TAKES_KEYS | WORKS_OFFLINE)
#define COMPILES (TAKES_SELECTION | TAKES_REFRESH | TAKES_INLINE | TAKES_OUTPUT)

static const Command commands[] = {
	{"build", perform_run, RUNS_MODELS | TESTS | TAKES_SHOW,
	 "run seeds, models, snapshots and tests"},
	{"run", perform_run, RUNS_MODELS, "run models"},
	{"test", perform_run, RUNS | TESTS, "run tests"},
	{"seed", perform_run, RUNS | TAKES_REFRESH | TAKES_EMPTY | TAKES_SHOW, "load seeds"},
	{"snapshot", perform_run, RUNS | TAKES_EMPTY, "run snapshots"},
	{"clone", perform_run, RUNS | TAKES_REFRESH | TAKES_TYPES,
	 "make views of the state's relations"},
	{"retry", perform_retry, TAKES_RUN | TAKES_REFRESH, "run what the last run did not finish"},
	{"backfill", perform_run, RUNS | TAKES_DAYS, "build, and load a range of days again"},
	{"source freshness", perform_freshness, TAKES_SELECTION | TAKES_OUTPUT,
	 "check the age of sources"},
	{"source snapshot-freshness", perform_freshness, TAKES_SELECTION | TAKES_OUTPUT, NULL},
	{"run-operation", perform_operation, TAKES_ARGS, "call a macro", "[MACRO]"},
	{"plan", perform_plan, RUNS_MODELS | TAKES_OUTPUT | NEEDS_EXTENSION,
	 "say what a build would do, and break"},
	{"lineage", perform_lineage, TAKES_COLUMN | TAKES_OUTPUT | NEEDS_EXTENSION, "trace columns",
	 "[NODE]"},
	{"deploy", perform_deploy, NEEDS_EXTENSION, "make these files the version that schedules run"},
	{"rollback", perform_rollback, NEEDS_EXTENSION, "make an earlier version current again",
	 "[VERSION]"},
	{"versions", perform_versions, NEEDS_EXTENSION, "list the stored versions"},
	{"compile", perform_compile, COMPILES | TAKES_EMPTY, "write the SQL of nodes"},
	{"show", perform_show, COMPILES | TAKES_LIMIT, "show the first rows of a node or a query"},
	{"ls", perform_list, LISTS, "list nodes"},
	{"list", perform_list, LISTS, NULL},
	{"parse", perform_parse, WORKS_OFFLINE, "check the project, and write its manifest"},
	{"docs generate", perform_docs, TAKES_SELECTION | TAKES_PAGE,
	 "write the catalog and the lineage page"},
	{"docs serve", perform_serve, TAKES_SERVE, "show that page to a browser on this machine"},
	{"check", perform_check, 0, "report breaches of the lakehouse standard"},
	{"deps", perform_deps, TAKES_DEPS, "install packages"},
	{"clean", perform_clean, TAKES_CLEAN, "remove the folders in clean-targets"},
	{"init", perform_init, TAKES_INIT, "make a project, or a profile for this one", "[NAME]"},
	{"debug", perform_debug, TAKES_DEBUG, "show the settings, and try the connection"},
	{NULL},
};

/* Before dbt_project.yml had flags, they stood under "config" in profiles.yml. NULL if none do. */
static const Node *
profile_flags(const Options *options, const LocalProject *project)
{
	const char *path = NULL;
	const Node *flags;

	if ((options->command->takes & (TAKES_DEPS | TAKES_CLEAN | TAKES_SERVE)) == 0 &&
		node_get(project->settings, "profile") != NULL)
		path = target_profiles_path(project, options);
	flags = path != NULL ? node_get(document_read(path), "config") : NULL;
	if (node_count(flags) > 0 && node_count(node_get(project->settings, "flags")) > 0)
		node_fail(flags, "flags cannot be set both here and in " PROJECT_FILE);
	return node_count(flags) > 0 ? flags : NULL;
}

/* The flags in a user's own file count where the project has none of that name. */
static void
apply_user_flags(Options *options, const Node *project_flags)
{
	static const char *const sent_flags[] = {
		"warn_error",		  "warn_error_options",	   "version_check",
		"indirect_selection", "maximum_seed_size_mib", NULL};
	const char *home = getenv("HOME");
	Node *flags = node_create(NODE_MAP);
	const Node *given;

	if (home == NULL)
		return;
	given = node_get(document_read(path_join(home, USER_SETTINGS_FILE)), "flags");
	for (int i = 0; i < node_count(given) && given->kind == NODE_MAP; i++)
		if (node_get(project_flags, given->keys[i]) == NULL)
			node_append(flags, given->keys[i], given->items[i]);
	options_read_project_flags(options, flags);
	options_inherit(options, flags, sent_flags);
}

static void
apply_project_settings(Options *options)
{
	const LocalProject *project = project_open(options);
	const Node *old_flags = profile_flags(options, project);
	const Node *flags = old_flags != NULL ? old_flags : node_get(project->settings, "flags");

	options_read_project_flags(options, flags);
	apply_user_flags(options, flags);
	warnings_configure(options, flags);
	log_configure(options);
	log_open_file(options, project->log_folder);
	if (old_flags != NULL)
		warning_deprecate("ProjectFlagsMovedDeprecation", "\"config\" in " PROFILES_FILE,
						  "Move it to \"flags\" in " PROJECT_FILE ".");
}

static void
warn_of_deprecated_options(const Options *options)
{
	if (options->models != NULL)
		warning_deprecate("ModelParamUsageDeprecation", "--models", "Write --select.");
	if (options->renamed_variable != NULL)
		warning_deprecate("EnvironmentVariableRenamed", options->renamed_variable,
						  "Use the variable that is named after the flag.");
	if (options->command->perform == perform_freshness && options->output != NULL)
		warning_deprecate("CustomOutputPathInSourceFreshnessDeprecation",
						  "--output for source freshness", "Use --target-path.");
}

int
main(int argc, char **argv)
{
	Options *options;
	int code;

	pg_logging_init(argv[0]);
	if (argc == 2 && strcmp(argv[0], KEEPER_NAME) == 0)
		return keeper_main(argv + 1);
	dotenv_load();
	options = options_parse(argv + 1, commands);
	log_configure(options);
	if (options->project_dir != NULL && !path_exists(options->project_dir))
		fail("the project's folder \"%s\" does not exist", options->project_dir);
	if (options->timing_file != NULL)
		timing_start(options->timing_file, options->command->name);
	warnings_configure(options, NULL);

	/* init may have no project yet, and debug reports a faulty one in its own way. */
	if ((options->command->takes & (TAKES_INIT | TAKES_DEBUG)) == 0 && project_exists(options))
		apply_project_settings(options);
	log_start();
	warn_of_deprecated_options(options);
	code = options->command->perform(options);
	warnings_summarize();
	if (fflush(stdout) != 0)
		fail("could not write the output: %m");
	return code;
}
