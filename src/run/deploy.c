/* Storing versions of a project, and making one of them current. */
#include "postgres.h"

#include "miscadmin.h"

#include "base/client.h"
#include "base/secrets.h"
#include "graph/graph.h"
#include "project/profile.h"
#include "run/commands.h"
#include "run/deploy.h"
#include "run/orphans.h"

/*
 * No template can read a secret variable, and the others here only
 * describe the client's machine.
 */
static bool
may_change_results(const char *variable)
{
	return strcmp(variable, WITHHELD_KEY) != 0 && strcmp(variable, METADATA_ORDER_KEY) != 0 &&
		   strncmp(variable, SECRET_PREFIX, strlen(SECRET_PREFIX)) != 0 &&
		   strncmp(variable, METADATA_PREFIX, strlen(METADATA_PREFIX)) != 0;
}

/* A version keeps the vars that it was given. Of secrets and the environment it keeps the names. */
static void
set_variables(ProjectVersion *version, const RunOptions *options)
{
	ListCell *cell;

	version->target = options->target;
	version->vars = value_dict();
	version->required_vars = value_list();
	version->required_env = value_list();
	for (int i = 0; i < dict_count(options->vars); i++)
	{
		Value *value = dict_value_at(options->vars, i);

		if (value_equals(value, secrets_mask_value(value)))
			dict_store(version->vars, dict_key_at(options->vars, i), value);
		else
			value_append(version->required_vars, dict_key_at(options->vars, i));
	}
	foreach (cell, value_strings(dict_keys(dict_overlay(options->env, NULL), true)))
		if (may_change_results(lfirst(cell)) && dict_get_str(options->env, lfirst(cell)) != NULL)
			value_append(version->required_env, value_string(lfirst(cell)));
}

/* Settings that were made before there was a profile were meant for its default target. */
static void
move_default_settings(const StoredProject *stored, const RunOptions *options)
{
	if (!profile_has_target(stored->version->profile, DEFAULT_TARGET))
		catalog_move_settings(&(TargetKey){stored->id, DEFAULT_TARGET},
							  target_default_name(stored, options));
}

/* Stores the files as the project's version, which need not parse and does not become current. */
static void
store(StoredProject *stored, const FileSet *set, const Value *arguments)
{
	const RunOptions *options = run_options_read(arguments);

	stored->version = palloc0(sizeof(ProjectVersion));
	stored->version->files = set->files;
	stored->version->profile = profile_extract(set);
	if (stored->current_version == 0)
		move_default_settings(stored, options);

	/* A var may repeat a secret of the target's settings, which this makes known. */
	(void) catalog_read_settings(
		&(TargetKey){stored->id, options->target != NULL ? options->target
														 : target_default_name(stored, options)});
	set_variables(stored->version, options);
	versions_store(stored->id, stored->version, dict_get_str(arguments, "git_commit"));
}

Workspace *
deploy_parse(Setup *setup)
{
	Workspace *workspace = workspace_create(setup, PARSE_STRICT);

	(void) graph_order(workspace->project);
	graph_check_selectors(workspace->project);
	return workspace;
}

/* The caller holds versions_lock(). Returns the number of nodes. */
static int
make_current(const Workspace *workspace)
{
	int count = 0;
	ListCell *cell;

	foreach (cell, workspace->project->nodes)
		count += ((const ProjectNode *) lfirst(cell))->type != RESOURCE_OPERATION;
	versions_deploy(workspace->setup->key.project_id, workspace->setup->version, count);
	orphans_mark(workspace);
	return count;
}

/* An error undoes all that the call did, so the current version stays. */
static Value *
deploy(const StoredProject *stored, const RunOptions *options)
{
	Setup *setup = setup_create(stored, "parse", options);

	(void) versions_lock(stored->id);
	move_default_settings(stored, options);
	setup_complete(setup, stored);
	target_require_variables(stored, &setup->key, options);
	return value_int(make_current(deploy_parse(setup)));
}

static StoredProject *
open_or_create(const Value *arguments)
{
	return catalog_open_project(dict_get_str(arguments, "project"), PROJECT_CREATE);
}

Value *
command_load(const Value *arguments)
{
	StoredProject *stored = open_or_create(arguments);

	store(stored, file_set_from_directory(dict_get_str(arguments, "path")), arguments);
	return deploy(stored, run_options_read(arguments));
}

Value *
command_load_files(const Value *arguments)
{
	StoredProject *stored = open_or_create(arguments);

	store(stored, file_set_from_dict(dict_get(arguments, "files")), arguments);
	return deploy(stored, run_options_read(arguments));
}

/* A file comes as its text, or as the digest of a text that some version has already. */
Value *
command_store(const Value *arguments)
{
	StoredProject *stored = open_or_create(arguments);
	const Value *digests = dict_get(arguments, "digests");
	Value *files = dict_get(arguments, "files");
	Value *wanted = value_list();
	Value *missing = value_list();
	Value *row = value_dict();
	const Value *contents;

	for (int i = 0; i < dict_count(digests); i++)
		value_append(wanted, value_string(value_str(dict_value_at(digests, i))));
	contents = versions_find_contents(stored->id, wanted);
	for (int i = 0; i < dict_count(digests); i++)
	{
		Value *path = dict_key_at(digests, i);
		Value *content = dict_lookup(contents, wanted->list.items[i]);

		CHECK_FOR_INTERRUPTS();
		if (dict_lookup(files, path) == NULL && content != NULL)
			dict_store(files, path, content);
		else if (dict_lookup(files, path) == NULL)
			value_append(missing, path);
	}
	dict_set(row, "missing", missing);
	if (missing->list.count == 0)
	{
		store(stored, file_set_from_dict(files), arguments);
		dict_set(row, "version", value_int(stored->version->number));
	}
	return row;
}

Value *
command_deploy(const Value *arguments)
{
	const RunOptions *options = run_options_read(arguments);
	StoredProject *stored = catalog_open_project(options->project, PROJECT_OWN);

	catalog_read_version(stored, options->version);
	return deploy(stored, options);
}

/* Parses nothing, so that it needs no variables and cannot fail on the version's files. */
Value *
command_rollback(const Value *arguments)
{
	const RunOptions *options = run_options_read(arguments);
	const StoredProject *stored = catalog_open_project(options->project, PROJECT_OWN);
	const ProjectVersion *current = versions_read(stored->id, versions_lock(stored->id));
	int32 number = options->version != NULL ? (int32) *options->version
				   : current != NULL		? current->replaced
											: 0;
	const ProjectVersion *version = versions_read(stored->id, number);

	if (version == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				options->version != NULL
					? errmsg("project \"%s\" has no version %d", stored->name, number)
					: errmsg("project \"%s\" has no earlier version to roll back to", stored->name),
				errhint("The view transformer_catalog.versions lists those that are kept."));
	if (!version->was_deployed)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot roll back to version %d of project \"%s\", which was never current",
					   number, stored->name),
				errhint("Deploy it with transformer_deploy()."));
	versions_roll_back(stored->id, number);
	return value_int(number);
}

void
deploy_begin_run(const Workspace *workspace)
{
	const Setup *setup = workspace->setup;
	const Engine *engine = workspace->invocation.engine;

	if (setup->current_version == 0 && versions_lock(setup->key.project_id) == 0)
		(void) make_current(workspace);
	else if (setup->version == setup->current_version)
		orphans_mark(workspace);
	else if (engine->server != NULL)
		catalog_relations_set_database(&setup->key, engine->database);
}

static bool
is_whole_build(const Setup *setup)
{
	const RunOptions *options = setup->options;

	return strcmp(setup->command, "build") == 0 && options->selection == NULL &&
		   options->exclude == NULL && options->selector == NULL && options->first_day == NULL &&
		   options->event_time_start == NULL && options->retried_run == NULL &&
		   options->resource_types == NULL && options->exclude_resource_types == NULL &&
		   !setup_is_for_development(setup);
}

void
deploy_end_run(const Workspace *workspace)
{
	const Setup *setup = workspace->setup;
	int32 current;

	if (setup->version == setup->current_version || !is_whole_build(setup))
		return;

	/* A deployment or a rollback that came while the build ran is the later decision. */
	current = versions_lock(setup->key.project_id);
	if (current == setup->current_version)
		(void) make_current(workspace);
	else if (current != setup->version)
		ereport(
			WARNING,
			errmsg(
				"version %d was not deployed, because version %d became current during this build",
				setup->version, current));
}
