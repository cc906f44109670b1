/* The commands that run nodes: which nodes each takes, and where they run. */
#include "postgres.h"

#include "access/xlog.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/timestamp.h"

#include "backend/transaction.h"
#include "base/client.h"
#include "base/messages.h"
#include "base/words.h"
#include "catalog/history.h"
#include "catalog/recall.h"
#include "compile/window.h"
#include "context/warnings.h"
#include "run/caller.h"
#include "run/commands.h"
#include "run/deploy.h"
#include "run/given_state.h"
#include "run/lock.h"
#include "run/refusal.h"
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
				  TYPE(EXPOSURE) | TYPE(SAVED_QUERY) | TYPE(FUNCTION)},
	{"run", TYPE(MODEL)},
	{"test", TYPE(TEST) | TYPE(UNIT_TEST)},
	{"seed", TYPE(SEED)},
	{"snapshot", TYPE(SNAPSHOT)},
	{"clone", TYPE(MODEL) | TYPE(SEED) | TYPE(SNAPSHOT)},
	{"freshness", TYPE(SOURCE)},
};

/* A call of a run function, with as much as has become known of its run. */
typedef struct RunCall
{
	StoredProject *stored;
	RunOptions *options;
	Setup *setup;
	const char *obstacle; /* why there can be no workers, or NULL */
	Progress *progress;	  /* once the run has ended */
} RunCall;

/* The run lock cannot stop a model from starting a run: its session holds it already. */
static bool is_running;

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

/* The nodes that a run did not finish, and their tests, which passed on rows now rolled back. */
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

		if (status != NODE_SKIPPED && !node_status_is_failure(status) &&
			!(status == NODE_WARN && project->invocation->options->warn_error))
			dict_store(finished, dict_get(rows->list.items[i], "unique_id"), value_none());
	}
	foreach (cell, value_strings(dict_get(run, "planned")))
	{
		ProjectNode *node = project_node(project, lfirst(cell));

		if (node == NULL && dict_get(finished, lfirst(cell)) == NULL)
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
					errmsg("cannot retry \"%s\", which the project no longer has",
						   (const char *) lfirst(cell)),
					errhint("Start a new run."));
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
select_nodes(const Workspace *workspace, const Value *retried, bool has_selection)
{
	const Project *project = workspace->project;
	Bitmapset *matched =
		retried != NULL ? unfinished_nodes(project, retried) : state_select(workspace, false);
	Bitmapset *selected = NULL;

	/* The retried run's own selection may match other nodes by now, as "result:error" does. */
	if (retried != NULL && has_selection)
		matched = bms_intersect(matched, state_select(workspace, false));
	for (int index = -1; (index = bms_next_member(matched, index)) >= 0;)
	{
		const ProjectNode *node = list_nth(project->nodes, index);

		if (command_takes(workspace->invocation.command, node))
			selected = bms_add_member(selected, index);
		else if (node_is_ephemeral(node) &&
				 !words_contain("test, seed, snapshot, freshness", workspace->invocation.command))
			dict_set(workspace->setup->ephemerals, node->unique_id, value_none());
	}
	if (bms_is_empty(selected))
		ereport(warning_level_if_asked(project->invocation, "NothingToDo"),
				errmsg("no node is selected, so there is nothing to do"));
	if (workspace->setup->options->require_fresh)
		selected = bms_add_members(selected, sources_to_check(project, selected));

	for (int index = -1; (index = bms_next_member(selected, index)) >= 0;)
		value_append(
			workspace->setup->selected,
			value_string(((const ProjectNode *) list_nth(project->nodes, index))->unique_id));
	return selected;
}

/* New vars replace the retried run's, unless they only give back what the history has masked. */
static Value *
retry_vars(const Value *run, Value *given)
{
	Value *vars = dict_overlay(dict_get(dict_get(run, "arguments"), "vars"), NULL);
	Value *others = dict_overlay(given, NULL);
	const char *missing = NULL;
	ListCell *cell;

	dict_remove(others, KEYS_KEY);
	foreach (cell, value_strings(dict_get(run, "masked_vars")))
	{
		if (dict_get(given, lfirst(cell)) == NULL)
			missing = lfirst(cell);
		else
			dict_set(vars, lfirst(cell), dict_get(given, lfirst(cell)));
		dict_remove(others, lfirst(cell));
	}
	if (dict_count(others) > 0)
		return given;
	if (missing != NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot retry run %s without the value of var \"%s\"",
					   dict_get_str(run, "run_id"), missing),
				errdetail("It holds a secret, and so it was not stored."),
				errhint("Pass it again in vars."));
	return vars;
}

/* Gives a retry the command and options of the run that it repeats, and returns that run. */
static Value *
inherit_from_run(const RunCall *call)
{
	RunOptions *options = call->options;
	Value *given_vars = options->vars;
	Value *run = recall_run(&call->setup->key, RUN_STARTED,
							options->retried_run != NULL ? value_int(*options->retried_run) : NULL);

	if (run == NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("project \"%s\" has no run to retry on target \"%s\"", options->project,
					   call->setup->key.target));

	if (strcmp(dict_get_str(run, "status"), "running") == 0 &&
		run_lock_is_held(&call->setup->key, (int) dict_get(run, "leader_pid")->integer))
		ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
				errmsg("cannot retry run %s, which is still running", dict_get_str(run, "run_id")));

	run_options_inherit(options, dict_get(run, "arguments"));
	options->retried_run = &dict_get(run, "run_id")->integer;
	if (options->vars != NULL)
		options->vars = retry_vars(run, given_vars);
	call->setup->command = dict_get_str(run, "command");
	return run;
}

/* The current version's warnings were shown when it was deployed, so its runs only record them. */
static Workspace *
parse(Setup *setup)
{
	Silence silence;
	Workspace *workspace;

	if (setup->options->version != NULL)
		return deploy_parse(setup);
	silence_push(&silence, true);
	workspace = workspace_create(setup, PARSE_VERBOSE);
	silence_pop(&silence);
	return workspace;
}

/* A bad option is found here, and not as it is read, so that the history has the refused run. */
static void
check_options(const RunOptions *options)
{
	if (options->first_day != NULL && *options->last_day < *options->first_day)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("last_day cannot be before first_day"));
	(void) window_of_sample(options, GetCurrentTimestamp());
	if (window_of_event_time(options) != NULL && options->first_day != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("a backfill cannot have event_time_start and event_time_end"));
}

static void
perform_call(void *arg)
{
	RunCall *call = arg;
	StoredProject *stored = call->stored;
	Setup *setup = call->setup;
	const RunOptions *given = setup->options;
	bool has_selection = given->selection != NULL || given->exclude != NULL ||
						 given->selector != NULL || given->resource_types != NULL ||
						 given->exclude_resource_types != NULL;
	const RunLock *lock;
	Value *retried = NULL;
	Pool *pool;
	Workspace *workspace;
	Bitmapset *selected;
	CallerScope scope;

	catalog_read_version(stored, setup->options->version);
	setup->key = target_find(stored, setup->options);
	check_options(setup->options);
	caller_watch_connection();

	/* What the caller's transaction builds stays unseen until it commits, so no run may be beside
	 * it. */
	lock = run_lock_acquire(setup, call->obstacle == NULL ? ShareLock : ExclusiveLock);
	if (strcmp(setup->command, "retry") == 0)
		retried = inherit_from_run(call);
	setup_complete(setup, stored);
	target_require_variables(stored, &setup->key, setup->options);
	pool = call->obstacle == NULL ? pool_start(setup) : NULL;
	workspace = parse(setup);
	selected = select_nodes(workspace, retried, has_selection);
	setup->state_relations = given_state_relations(setup, workspace->project);
	caller_enter(&scope);
	standard_admit(workspace->project, selected);
	caller_leave(&scope);

	if (call->obstacle != NULL)
		ereport(NOTICE, errmsg("running in the caller's transaction, because %s", call->obstacle));
	setup->warnings = messages_take_warnings(NULL, NULL);
	call->progress = scheduler_run(workspace, selected, pool);
	if (call->obstacle == NULL)
		run_lock_release(lock);
}

/* The run is a subtransaction, whose abort ends its workers and frees its lock. */
static Value *
invoke(const char *command, const Value *arguments)
{
	RunOptions *options = run_options_read(arguments);
	RunCall call = {.options = options, .obstacle = caller_obstacle_to_workers()};
	ErrorData *error;
	Value *summary;

	run_options_require_listed(arguments);
	call.stored = catalog_open_project(options->project, PROJECT_OWN);
	call.setup = setup_create(call.stored, command, options);
	error = transaction_try(perform_call, &call);
	if (error != NULL)
	{
		refusal_record(call.setup, error);
		ReThrowError(error);
	}

	summary = progress_finish(call.progress);
	if (options->raise_on_failure)
		progress_raise_if_failed(call.progress, call.setup->command, options->project,
								 call.obstacle == NULL);
	return summary;
}

Value *
invoke_command(const char *command, const Value *arguments)
{
	const char *function = psprintf("transformer_%s()", command);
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
