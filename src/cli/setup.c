/* The commands for getting started. */
#include "postgres_fe.h"

#include "cli/commands.h"
#include "cli/deploy.h"
#include "cli/private.h"
#include "cli/util.h"

#define DEPRECATED_FEATURE_SQLSTATE "01P01"

static const struct
{
	const char *path;
	const char *text;
} starter_files[] = {
	{".gitignore", "dbt_packages/\nlogs/\ntarget/\n"},
	{"models/days.sql", "{{ config(materialized='table') }}\n\n"
						"select current_date - age as day\nfrom generate_series(0, 6) as age\n"},
	{"models/weekdays.sql",
	 "select day\nfrom {{ ref('days') }}\nwhere extract(isodow from day) < 6\n"},
	{"models/schema.yml", "models:\n"
						  "  - name: days\n"
						  "    description: The last seven days.\n"
						  "    columns:\n"
						  "      - name: day\n"
						  "        data_tests: [unique, not_null]\n"},
};

static void
write_profile(const char *folder, const char *profile, const char *schema)
{
	const char *path = path_join(folder, PROFILES_FILE);

	if (path_exists(path))
		fail("\"%s\" already exists", path);
	file_write_text(
		path, psprintf("%s:\n"
					   "  target: dev\n"
					   "  outputs:\n"
					   "    dev:\n"
					   "      type: postgres\n"
					   "      schema: %s\n"
					   "      threads: 4\n"
					   "      # What is left out comes from PGHOST, PGUSER, ~/.pgpass and so on.\n"
					   "      # host: localhost\n"
					   "      # port: 5432\n"
					   "      # user: analyst\n"
					   "      # password: \"{{ env_var('DBT_ENV_SECRET_PASSWORD') }}\"\n"
					   "      # dbname: warehouse\n",
					   document_json(node_string(profile), false),
					   document_json(node_string(schema), false)));
	printf("Say in %s where PostgreSQL is, or set libpq's variables.\n"
		   "Then run \"transformer build\".\n",
		   path);
}

static void
init_current_project(const Options *options)
{
	const LocalProject *project = project_open(options);
	const char *profile = node_text(node_get(project->settings, "profile"));

	if (options->profile != NULL)
		fail("--profile is only for a new project\nHINT: Change \"profile\" in %s.", PROJECT_FILE);
	if (profile == NULL)
		fail("%s names no profile\nHINT: Add \"profile: %s\" to it.", PROJECT_FILE, project->name);
	if (!option_is_on(options->skips_profile, false))
		write_profile(project->folder, profile, project->name);
}

static void
require_profile(const Options *options)
{
	const char *path = target_profiles_path(&(LocalProject){"."}, options);

	if (path == NULL || node_get(document_read(path), options->profile) == NULL)
		fail("could not find profile \"%s\" in %s", options->profile,
			 path != NULL ? path : "any " PROFILES_FILE);
}

/* The project gets a profile of its own, unless --profile names one that exists. */
static void
init_new_project(const Options *options, const char *name)
{
	const char *profile = options->profile != NULL ? options->profile : name;

	if (!matches(name, "^[A-Za-z_][A-Za-z0-9_]*$"))
		fail("\"%s\" is not a valid name for a project\nHINT: Use letters, digits and underscores.",
			 name);
	if (path_exists(name))
		fail("\"%s\" already exists", name);
	if (options->profile != NULL)
		require_profile(options);

	file_write_text(
		path_join(name, PROJECT_FILE),
		psprintf("name: \"%s\"\nprofile: %s\n", name, document_json(node_string(profile), false)));
	for (size_t i = 0; i < lengthof(starter_files); i++)
		file_write_text(path_join(name, starter_files[i].path), starter_files[i].text);
	printf("Made a project in the folder %s.\n", name);
	if (options->profile == NULL && !option_is_on(options->skips_profile, false))
		write_profile(name, name, name);
}

int
perform_init(const Options *options)
{
	if (options->operand != NULL)
		init_new_project(options, options->operand);
	else
		init_current_project(options);
	return EXIT_SUCCESS;
}

static void
print_fact(const char *label, const char *value)
{
	printf("%-11s %s\n", label, value != NULL ? without_secrets(value) : "(none)");
}

/* debug also works outside a project, as far as that goes, if --profile names the profile. */
static const LocalProject *
project_or_profile(const Options *options)
{
	LocalProject *project = palloc(sizeof(LocalProject));

	if (project_exists(options))
		return project_open(options);
	*project = (LocalProject){".", "", node_entry("profile", node_string(options->profile))};
	return project;
}

static void
print_environment(const Server *server)
{
	const Node *environment = project_environment(project_files(server->project), server->options);

	for (int i = 0; i < environment->count; i++)
		if (environment->items[i]->kind == NODE_STRING)
			print_fact("passes on", environment->keys[i]);
}

static void
print_profiles_folder(const Options *options)
{
	const char *path = target_profiles_path(project_or_profile(options), options);
	char *folder = path != NULL ? path_resolve(path) : NULL;

	if (folder != NULL)
		get_parent_directory(folder);
	printf("%s\n", folder != NULL ? folder : "~/.dbt");
}

/* A deprecated setting under --warn-error stops any command, and is no finding of debug's. */
static void
stop_at_deprecation(Server *server, const PGresult *error)
{
	if (server_error_is(error, DEPRECATED_FEATURE_SQLSTATE))
		exit(EXIT_NOT_RUN);
}

int
perform_debug(const Options *options)
{
	bool checks_project = !option_is_on(options->connection_only, false);
	Server *server;

	/* Finding a fault is this command's result, as a failed node is a build's. */
	failure_exit_code = EXIT_NODE_FAILED;
	if (option_is_on(options->config_dir, false))
	{
		print_profiles_folder(options);
		return EXIT_SUCCESS;
	}
	server = server_create(options,
						   checks_project ? project_open(options) : project_or_profile(options));
	print_fact("project", path_resolve(server->project->folder));
	print_fact("profiles", server->target->profiles_path);
	print_fact("target", server->target->name);
	print_fact("schema", server->target->schema);
	print_fact("stored as", server->target->stored_name);
	if (checks_project)
		print_environment(server);

	server_connect(server);
	print_fact("server", server->address);
	print_fact("database", server->database);
	print_fact("role", server->role);
	print_fact("extension", server->is_private
								? psprintf("%s, on the private server in %s",
										   server->extension_version, private_folder())
								: server->extension_version);
	server->on_error = stop_at_deprecation;
	if (checks_project)
		print_fact("nodes", deploy_uncommitted(server));
	return EXIT_SUCCESS;
}
