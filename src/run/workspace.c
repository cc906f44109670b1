/* A stored project, parsed for one command on one target. */
#include "postgres.h"

#include "base/client.h"
#include "base/json.h"
#include "compile/compile.h"
#include "context/warnings.h"
#include "jinja/python.h"
#include "materialize/dependents.h"
#include "run/given_state.h"
#include "run/workspace.h"

static Engine *
open_engine(const Setup *setup)
{
	const TargetSettings *target = &setup->target;
	const char *database = dict_get_str(target->description, "database");
	const char *schema = dict_get_str(target->description, "schema");

	if (target->server == NULL)
		return engine_open_postgres(schema);
	if (engine_server_is_postgres(target->server))
		return engine_open_libpq(target->server, database, schema,
								 &(PostgresTarget){setup->options->project, setup->key.target,
												   target->role, target->search_path,
												   dict_get_str(target->env, PASSWORD_VARIABLE)});
	return engine_open_remote(target->server, database, schema, target->session_properties,
							  target->timezone);
}

Workspace *
workspace_create(Setup *setup, ParseMode mode)
{
	Workspace *workspace = palloc0(sizeof(Workspace));
	Engine *engine = open_engine(setup);

	engine->is_undeclared = setup->target.dialect == NULL;
	if (!engine->is_undeclared)
		engine->dialect = dialect_by_key(setup->target.dialect);
	workspace->setup = setup;
	workspace->invocation = (Invocation){
		.command = setup->command,
		.id = setup->invocation_id,
		.started_at = setup->started_at,
		.options = setup->options,
		.target = setup->target.description,
		.vars = json_restore_keys(setup->target.vars),
		.env = setup->target.env,
		.source_settings = setup->target.sources,
		.profile_flags = setup->target.flags,
		.selected = setup->selected,
		.engine = engine,
		.resolver = resolver_create(),
		.warning_policy = palloc0(sizeof(WarningPolicy)),
		.thread_id = MAIN_THREAD,
		.build = &workspace->build,
		.drop_relation = dependents_drop_relation,
	};

	/* The leader and each worker parse for themselves, and must see the same time. */
	python_pin_clock(setup->started_at);
	workspace->project = project_parse(setup->files, &workspace->invocation, mode);
	python_pin_clock(0);

	workspace->build = (Build){workspace->project, setup->key, setup->options->full_tests};
	return workspace;
}

Workspace *
workspace_open(const char *command, const Value *arguments, ProjectAccess access)
{
	const RunOptions *options = run_options_read(arguments);
	StoredProject *stored = catalog_open_project(options->project, access);
	Setup *setup = setup_create(stored, command, options);
	Workspace *workspace;

	catalog_read_version(stored, options->version);
	setup_complete(setup, stored);

	/* With less access the command only describes the project, and runs none of its SQL. */
	if (access == PROJECT_OWN)
		target_require_variables(stored, &setup->key, options);
	workspace = workspace_create(setup, PARSE_QUIET);
	resolver_apply_options(workspace->project, given_state_relations(setup, workspace->project));
	return workspace;
}

void
workspace_prepare_run(Workspace *workspace)
{
	Build *build = &workspace->build;
	Value *relations = value_dict();
	ListCell *cell;

	workspace->invocation.selected = workspace->setup->selected;
	workspace->invocation.selected_ephemerals = workspace->setup->ephemerals;
	build->store = workspace->setup->store;
	foreach (cell, nodes_from_ids(workspace->project, workspace->setup->selected))
		build->selected = bms_add_member(build->selected, ((ProjectNode *) lfirst(cell))->index);
	foreach (cell, workspace->project->nodes)
	{
		const ProjectNode *node = lfirst(cell);

		for (; node != NULL && node_is_relational(node); node = node->pointer)
			dict_set(relations, engine_relation_key(&node->relation),
					 value_bool(bms_is_member(node->index, build->selected)));
	}
	workspace->invocation.engine->project_relations = relations;
	resolver_apply_options(workspace->project, workspace->setup->state_relations);
	resolver_select(workspace->project, build->selected, true);
}

Value *
nodes_to_ids(const List *nodes)
{
	Value *ids = value_list();
	ListCell *cell;

	foreach (cell, nodes)
		value_append(ids, value_string(((const ProjectNode *) lfirst(cell))->unique_id));
	return ids;
}

List *
nodes_from_ids(const Project *project, const Value *ids)
{
	List *nodes = NIL;

	for (int i = 0; i < ids->list.count; i++)
	{
		ProjectNode *node = project_node(project, value_str(ids->list.items[i]));

		if (node == NULL)
			elog(ERROR, "node \"%s\" is not in the project", value_str(ids->list.items[i]));
		nodes = lappend(nodes, node);
	}
	return nodes;
}
