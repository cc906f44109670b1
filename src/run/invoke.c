/* The commands that run nodes: which nodes each takes, and where they run. */
#include "postgres.h"

#include "access/xlog.h"
#include "miscadmin.h"
#include "tcop/utility.h"

#include "catalog/history.h"
#include "run/caller.h"
#include "run/commands.h"
#include "run/lock.h"
#include "run/scheduler.h"
#include "run/state.h"
#include "standard/standard.h"

#define TYPE(name) (1 << RESOURCE_##name)

static const struct
{
	const char *name;
	int types;
} commands[] = {
	{"build", TYPE(MODEL) | TYPE(SEED) | TYPE(SNAPSHOT) | TYPE(TEST) | TYPE(UNIT_TEST) |
				  TYPE(EXPOSURE) | TYPE(SAVED_QUERY)},
	{"run", TYPE(MODEL)},
	{"test", TYPE(TEST) | TYPE(UNIT_TEST)},
	{"seed", TYPE(SEED)},
	{"snapshot", TYPE(SNAPSHOT)},
	{"freshness", TYPE(SOURCE)},
};

/* The run lock cannot stop a model from starting a run: its session holds it already. */
static bool is_running;

Selection
command_selection(const Value *arguments)
{
	return (Selection){
		.select = dict_get_str(arguments, "selection"),
		.exclude = dict_get_str(arguments, "exclude"),
		.selector = dict_get_str(arguments, "selector"),
		.indirect_selection = dict_get_str(arguments, "indirect_selection"),
	};
}

static bool
command_takes(const char *command, const ProjectNode *node)
{
	if (node_is_ephemeral(node) ||
		(node->type == RESOURCE_SOURCE && !materialize_has_freshness(node)))
		return false;
	for (size_t i = 0; i < lengthof(commands); i++)
		if (strcmp(commands[i].name, command) == 0)
			return (commands[i].types & (1 << node->type)) != 0;
	return false;
}

static bool
has_parent_in(const ProjectNode *node, const Bitmapset *nodes)
{
	ListCell *cell;

	foreach (cell, node->parents)
		if (bms_is_member(((const ProjectNode *) lfirst(cell))->index, nodes))
			return true;
	return false;
}

/* What a run did not finish, and the tests of that: they passed on rows that were withheld. */
static Bitmapset *
unfinished_nodes(const Project *project, const Value *run)
{
	Value *rows = history_results(dict_get(run, "run_id")->integer);
	Value *finished = value_dict();
	Bitmapset *unfinished = NULL;
	List *finished_tests = NIL;
	ListCell *cell;

	for (int i = 0; i < rows->list.count; i++)
	{
		NodeStatus status = node_status_from_name(dict_get_str(rows->list.items[i], "status"));

		if (status != NODE_SKIPPED && !node_status_is_failure(status))
			dict_store(finished, dict_get(rows->list.items[i], "unique_id"), value_none());
	}
	foreach (cell, value_strings(dict_get(run, "planned")))
	{
		ProjectNode *node = project_node(project, lfirst(cell));

		if (node != NULL && dict_get(finished, node->unique_id) == NULL)
			unfinished = bms_add_member(unfinished, node->index);
		else if (node != NULL && node->type == RESOURCE_TEST)
			finished_tests = lappend(finished_tests, node);
	}
	foreach (cell, finished_tests)
		if (has_parent_in(lfirst(cell), unfinished))
			unfinished = bms_add_member(unfinished, ((const ProjectNode *) lfirst(cell))->index);
	return unfinished;
}

static Bitmapset *
sources_to_check(const Project *project, const Bitmapset *selected)
{
	Bitmapset *upstream = graph_with_ancestors(project, selected, GRAPH_ANY_DEPTH);
	Bitmapset *sources = NULL;

	for (int index = -1; (index = bms_next_member(upstream, index)) >= 0;)
		if (command_takes("freshness", list_nth(project->nodes, index)))
			sources = bms_add_member(sources, index);
	return sources;
}

static Bitmapset *
select_nodes(Workspace *workspace, const Value *arguments, const Value *retried)
{
	const Project *project = workspace->project;
	Bitmapset *matched = state_select(workspace, command_selection(arguments));
	Bitmapset *selected = NULL;
	Value *ids = value_list();

	if (retried != NULL)
		matched = bms_intersect(matched, unfinished_nodes(project, retried));
	for (int index = -1; (index = bms_next_member(matched, index)) >= 0;)
		if (command_takes(workspace->invocation.command, list_nth(project->nodes, index)))
			selected = bms_add_member(selected, index);
	if (dict_get_bool(arguments, "require_fresh", false))
		selected = bms_add_members(selected, sources_to_check(project, selected));

	for (int index = -1; (index = bms_next_member(selected, index)) >= 0;)
		value_append(
			ids, value_string(((const ProjectNode *) list_nth(project->nodes, index))->unique_id));
	workspace_set_selected(workspace, ids);
	return selected;
}

static Value *
run_to_retry(const StoredProject *stored, const TargetKey *key)
{
	Value *run = history_latest_run(key);

	if (run == NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("project \"%s\" has no run to retry on target \"%s\"", stored->name,
					   key->target));
	return run;
}

/* The retried run's arguments, but for those that are given anew. */
static Value *
retry_arguments(const Value *run, const Value *arguments)
{
	Value *merged = value_copy(dict_get(run, "arguments"));

	for (int i = 0; i < dict_count(arguments); i++)
		if (value_is_true(dict_value_at(arguments, i)) ||
			dict_lookup(merged, dict_key_at(arguments, i)) == NULL)
			dict_store(merged, dict_key_at(arguments, i), dict_value_at(arguments, i));
	return merged;
}

/* A NULL command repeats the last. */
static Value *
invoke(const char *command, const Value *arguments)
{
	const char *obstacle = caller_obstacle_to_workers();
	StoredProject *stored = catalog_open_project(dict_get_str(arguments, "project"), PROJECT_OWN);
	TargetKey key = workspace_target(stored, arguments);
	Value *retried = NULL;
	Value *setup;
	Pool *pool;
	Workspace *workspace;
	Bitmapset *selected;
	CallerScope scope;
	Value *summary;

	run_lock_target(stored->name, &key);
	caller_watch_connection();
	if (command == NULL)
	{
		retried = run_to_retry(stored, &key);
		command = dict_get_str(retried, "command");
		arguments = retry_arguments(retried, arguments);
	}
	catalog_read_files(stored);
	setup = workspace_setup(stored, command, arguments);
	pool = obstacle == NULL ? pool_start(setup) : NULL;
	workspace = workspace_create(setup, false);
	selected = select_nodes(workspace, arguments, retried);
	caller_enter(&scope);
	standard_admit(workspace->project, selected);
	caller_leave(&scope);

	if (obstacle != NULL)
		ereport(NOTICE, errmsg("running in the caller's transaction, because %s", obstacle));
	summary = scheduler_run(workspace, selected, pool,
							dict_get_bool(arguments, "raise_on_failure", true));
	if (obstacle == NULL)
		run_unlock_target(&key);
	return summary;
}

static Value *
invoke_alone(const char *command, const Value *arguments)
{
	const char *function = psprintf("transformer_%s()", command != NULL ? command : "retry");
	Value *volatile summary = NULL;

	PreventCommandDuringRecovery(function);
	PreventCommandIfReadOnly(function);
	PreventCommandIfParallelMode(function);
	if (is_running)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot execute %s inside a model, hook or test", function));

	is_running = true;
	PG_TRY();
	{
		summary = invoke(command, arguments);
	}
	PG_FINALLY();
	{
		is_running = false;
	}
	PG_END_TRY();
	return summary;
}

Value *
command_build(const Value *arguments)
{
	return invoke_alone("build", arguments);
}

Value *
command_run(const Value *arguments)
{
	return invoke_alone("run", arguments);
}

Value *
command_test(const Value *arguments)
{
	return invoke_alone("test", arguments);
}

Value *
command_seed(const Value *arguments)
{
	return invoke_alone("seed", arguments);
}

Value *
command_snapshot(const Value *arguments)
{
	return invoke_alone("snapshot", arguments);
}

Value *
command_freshness(const Value *arguments)
{
	return invoke_alone("freshness", arguments);
}

Value *
command_retry(const Value *arguments)
{
	return invoke_alone(NULL, arguments);
}

/* A build whose incremental models find a range of days among its arguments. */
Value *
command_backfill(const Value *arguments)
{
	if (value_less(dict_get(arguments, "last_day"), dict_get(arguments, "first_day"), false))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("last_day cannot be before first_day"));
	return invoke_alone("build", arguments);
}
