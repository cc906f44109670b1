/* A stored project, parsed for one command on one target. */
#include "postgres.h"

#include "commands/dbcommands.h"
#include "foreign/foreign.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "base/json.h"
#include "compile/compile.h"
#include "context/relation.h"
#include "jinja/python.h"
#include "project/profile.h"
#include "remote/client.h"
#include "run/dependent_views.h"

#define DEFAULT_THREADS 4

/* A setting with the call's own entries over it. */
static Value *
merged_setting(const Value *settings, const Value *arguments, const char *key)
{
	return dict_overlay(dict_get(settings, key), dict_get(arguments, key));
}

/* What the templates of a profile can see. */
static Invocation
profile_invocation(const Value *settings, const Value *arguments)
{
	return (Invocation){
		.command = "parse",
		.id = "",
		.target = value_dict(),
		.vars = merged_setting(settings, arguments, "vars"),
		.env = merged_setting(settings, arguments, "env"),
	};
}

const char *
workspace_default_target(const StoredProject *stored, const Value *arguments)
{
	Invocation invocation = profile_invocation(NULL, arguments);

	return profile_default_target(stored->profile, &invocation);
}

TargetKey
workspace_target(const StoredProject *stored, const Value *arguments)
{
	TargetKey key = {stored->id, dict_get_str(arguments, "target")};

	if (key.target == NULL)
		key.target = workspace_default_target(stored, arguments);
	if (profile_has_target(stored->profile, key.target) || catalog_read_settings(&key) != NULL ||
		strcmp(key.target, workspace_default_target(stored, arguments)) == 0)
		return key;

	ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
			errmsg("project \"%s\" has no target \"%s\"", stored->name, key.target),
			errhint("Add it with transformer_configure()."),
			errhint_nearest(key.target, profile_target_names(stored->profile)));
}

static Value *
target_setting(const StoredProject *stored, const char *target, const Value *settings,
			   const Value *arguments, const char *key)
{
	Invocation invocation = profile_invocation(settings, arguments);

	if (!value_is_missing(dict_get(arguments, key)))
		return dict_get(arguments, key);
	if (!value_is_missing(dict_get(settings, key)))
		return dict_get(settings, key);
	return profile_setting(stored->profile, target, key, &invocation);
}

/* A profile that was written for another engine says nothing about this one. */
static Value *
engine_setting(const StoredProject *stored, const char *target, const Value *settings,
			   const Value *arguments, const char *key)
{
	const char *server = dict_get_str(settings, "server");
	const Value *type = target_setting(stored, target, settings, arguments, "type");

	if (server == NULL || type == NULL || strcmp(value_str(type), engine_server_type(server)) != 0)
		return NULL;
	return target_setting(stored, target, settings, arguments, key);
}

static const char *
target_database(const StoredProject *stored, const char *target, const Value *settings,
				const Value *arguments)
{
	const char *server = dict_get_str(settings, "server");
	const Value *database = engine_setting(stored, target, settings, arguments, "database");
	const char *option;

	if (server == NULL)
		return get_database_name(MyDatabaseId);
	if (value_is_missing(database))
		database = engine_setting(stored, target, settings, arguments, "catalog");
	if (!value_is_missing(database))
		return value_str(database);

	option = remote_server_catalog(get_foreign_server_oid(server, false));
	if (option == NULL)
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_DATABASE),
			errmsg("target \"%s\" has no database to build in on server \"%s\"", target, server),
			errhint("Name it in profiles.yml, or in the server's catalog or database option."));
	return option;
}

static Value *
session_properties(const StoredProject *stored, const char *target, const Value *settings,
				   const Value *arguments)
{
	const Value *given = engine_setting(stored, target, settings, arguments, "session_properties");
	Invocation invocation = profile_invocation(settings, arguments);
	Value *properties = value_dict();

	if (!value_is_missing(given) && !value_is(given, VALUE_DICT))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("session_properties in profiles.yml must map names to values, not be %s",
					   value_repr(given)));
	for (int i = 0; i < dict_count(given); i++)
		dict_set_str(properties, value_str(dict_key_at(given, i)),
					 context_render_text(context_create(&invocation, NULL, "", CONTEXT_YAML),
										 value_str(dict_value_at(given, i)), "profiles.yml", 0));
	return properties;
}

static Value *
positive_threads(Value *given)
{
	Value *threads = python_int(given, 10);

	if (!value_is(threads, VALUE_INT) || threads->integer < 1)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("threads must be a positive integer, not %s", value_repr(given)));
	return threads;
}

static Value *
target_threads(const StoredProject *stored, const char *name, const Value *settings,
			   const Value *arguments)
{
	Value *threads = target_setting(stored, name, settings, arguments, "threads");
	ErrorPlace place;

	if (threads == NULL)
		return value_int(DEFAULT_THREADS);
	if (threads == dict_get(arguments, "threads") || threads == dict_get(settings, "threads"))
		return positive_threads(threads);
	error_place_push(&place, "threads of target", name, PROFILES_FILE, 0);
	threads = positive_threads(threads);
	error_place_pop(&place);
	return threads;
}

/* dbt's target: whatever the profile connects to, models run here or on the server setting's. */
static Value *
describe_target(const StoredProject *stored, const char *name, const Value *settings,
				const Value *arguments)
{
	Value *schema = target_setting(stored, name, settings, arguments, "schema");
	Value *threads = target_threads(stored, name, settings, arguments);
	const char *server = dict_get_str(settings, "server");
	Value *target = value_dict();

	dict_set_str(target, "name", name);
	dict_set_str(target, "type", server != NULL ? engine_server_type(server) : "postgres");
	dict_set_str(target, "database", target_database(stored, name, settings, arguments));
	dict_set_str(target, "schema", value_is_missing(schema) ? stored->name : value_str(schema));
	dict_set(target, "threads", threads);
	dict_set_str(target, "profile_name", dict_get_str(stored->profile, "name"));
	return target;
}

Value *
workspace_setup(const StoredProject *stored, const char *command, const Value *arguments)
{
	static const char *const remembered[] = {
		"selection",	"exclude",	   "selector",	"indirect_selection", "vars",
		"full_refresh", "full_tests",  "fail_fast", "require_fresh",	  "first_day",
		"last_day",		"date_column", "adopt",		"retried_run",
	};
	TargetKey key = workspace_target(stored, arguments);
	Value *settings = catalog_read_settings(&key);
	Datum uuid = OidFunctionCall0(F_GEN_RANDOM_UUID);
	Value *options = value_dict();
	Value *setup = value_dict();

	for (size_t i = 0; i < lengthof(remembered); i++)
		if (dict_get(arguments, remembered[i]) != NULL)
			dict_set(options, remembered[i], dict_get(arguments, remembered[i]));

	dict_set_str(setup, "project", stored->name);
	dict_set(setup, "project_id", value_int(stored->id));
	dict_set(setup, "files", stored->files);
	dict_set_str(setup, "command", command);
	dict_set(setup, "options", options);
	dict_set_str(setup, "id", DatumGetCString(DirectFunctionCall1(uuid_out, uuid)));
	dict_set(setup, "started_at", value_int(GetCurrentTimestamp()));
	dict_set(setup, "target", describe_target(stored, key.target, settings, arguments));
	dict_set_str(setup, "server", dict_get_str(settings, "server"));
	dict_set(setup, "session_properties",
			 session_properties(stored, key.target, settings, arguments));
	dict_set(setup, "vars", merged_setting(settings, arguments, "vars"));
	dict_set(setup, "env", merged_setting(settings, arguments, "env"));
	dict_set(setup, "sources", merged_setting(settings, NULL, "sources"));
	return setup;
}

static Value *
relation_key(const RelationName *name)
{
	return value_pair(value_string_or_none(name->schema), value_string_or_none(name->identifier));
}

const ProjectNode *
workspace_relation_node(Workspace *workspace, const RelationName *name)
{
	Value *index;

	if (workspace->nodes_by_relation == NULL)
	{
		MemoryContext previous = MemoryContextSwitchTo(GetMemoryChunkContext(workspace));
		Value *nodes = value_dict();
		ListCell *cell;

		foreach (cell, workspace->project->nodes)
		{
			const ProjectNode *node = lfirst(cell);

			if (node_is_relational(node))
				dict_store(nodes,
						   relation_key(relation_name(compile_relation(workspace->project, node))),
						   value_int(node->index));
		}
		workspace->nodes_by_relation = nodes;
		MemoryContextSwitchTo(previous);
	}
	index = dict_lookup(workspace->nodes_by_relation, relation_key(name));
	return index != NULL ? list_nth(workspace->project->nodes, (int) index->integer) : NULL;
}

/* The options under the names of dbt's flags. */
static Value *
flag_arguments(const Value *options)
{
	Value *arguments = value_dict();

	dict_update(arguments, options);
	dict_remove(arguments, "selection");
	dict_set(arguments, "select", value_string_list(value_strings(dict_get(options, "selection"))));
	dict_set(arguments, "exclude", value_string_list(value_strings(dict_get(options, "exclude"))));
	return arguments;
}

static Engine *
open_engine(const Value *setup)
{
	const Value *target = dict_get(setup, "target");
	const char *server = dict_get_str(setup, "server");

	if (server == NULL)
		return engine_open_postgres(dict_get_str(target, "schema"));
	return engine_open_remote(server, dict_get_str(target, "database"),
							  dict_get_str(target, "schema"),
							  dict_get(setup, "session_properties"));
}

Workspace *
workspace_create(Value *setup, bool is_verbose)
{
	Workspace *workspace = palloc0(sizeof(Workspace));
	Value *options = dict_get(setup, "options");
	Value *target = dict_get(setup, "target");
	Engine *engine = open_engine(setup);

	engine->view_owner = dependent_views_owner(workspace);
	workspace->setup = setup;
	workspace->invocation = (Invocation){
		.command = dict_get_str(setup, "command"),
		.id = dict_get_str(setup, "id"),
		.started_at = dict_get(setup, "started_at")->integer,
		.full_refresh = dict_get_bool(options, "full_refresh", false),
		.fail_fast = dict_get_bool(options, "fail_fast", false),
		.arguments = flag_arguments(options),
		.target = target,
		.vars = json_restore_keys(dict_get(setup, "vars")),
		.env = dict_get(setup, "env"),
		.source_settings = dict_get(setup, "sources"),
		.selected = value_list(),
		.engine = engine,
	};

	/* The leader and each worker parse for themselves, and must agree. */
	python_pin_clock(workspace->invocation.started_at);
	workspace->project =
		project_parse(dict_get(setup, "files"), &workspace->invocation, is_verbose);
	python_pin_clock(0);

	workspace->build = (Build){
		.project = workspace->project,
		.target = {(int32) dict_get(setup, "project_id")->integer, dict_get_str(target, "name")},
		.full_tests = dict_get_bool(options, "full_tests", false),
	};
	return workspace;
}

Workspace *
workspace_open(const char *command, const Value *arguments, ProjectAccess access)
{
	StoredProject *stored = catalog_open_project(dict_get_str(arguments, "project"), access);

	catalog_read_files(stored);
	return workspace_create(workspace_setup(stored, command, arguments), false);
}

void
workspace_set_selected(Workspace *workspace, Value *selected)
{
	workspace->invocation.selected = selected;
	dict_set(workspace->setup, "selected", selected);
	workspace->build.selected = NULL;
	for (int i = 0; i < selected->list.count; i++)
	{
		const ProjectNode *node =
			project_node(workspace->project, value_str(selected->list.items[i]));

		if (node != NULL)
			workspace->build.selected = bms_add_member(workspace->build.selected, node->index);
	}
}

void
workspace_update(Workspace *workspace, const Value *setup)
{
	dict_update(workspace->setup, setup);
	workspace->build.store = (uint32) dict_get(setup, "store")->integer;
	workspace_set_selected(workspace, dict_get(setup, "selected"));
}
