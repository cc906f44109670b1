/* The commands that run nodes: which nodes each takes, and where they run. */
#include "postgres.h"

#include "access/xlog.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/timestamp.h"

#include "base/client.h"
#include "base/messages.h"
#include "base/secrets.h"
#include "catalog/history.h"
#include "engine/transaction.h"
#include "project/profile.h"
#include "run/caller.h"
#include "run/commands.h"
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
				  TYPE(EXPOSURE) | TYPE(SAVED_QUERY)},
	{"run", TYPE(MODEL)},
	{"test", TYPE(TEST) | TYPE(UNIT_TEST)},
	{"seed", TYPE(SEED)},
	{"snapshot", TYPE(SNAPSHOT)},
	{"freshness", TYPE(SOURCE)},
};

/* A call, with as much as has become known of its run. */
typedef struct Attempt
{
	const char *command; /* NULL repeats the last */
	const Value *arguments;
	TimestampTz started_at;
	const char *obstacle; /* to workers, or NULL */
	StoredProject *stored;
	TargetKey key;
	Value *setup;
	Progress *progress; /* once it has ended */
} Attempt;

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

/* The retried run's arguments, but for those that are given anew. */
static Value *
retry_arguments(const Value *run, const Value *arguments)
{
	Value *merged = value_copy(dict_get(run, "arguments"));

	for (int i = 0; i < dict_count(arguments); i++)
		if (value_is_true(dict_value_at(arguments, i)) ||
			dict_lookup(merged, dict_key_at(arguments, i)) == NULL)
			dict_store(merged, dict_key_at(arguments, i), dict_value_at(arguments, i));
	dict_set(merged, "retried_run", dict_get(run, "run_id"));
	if (dict_get(merged, "vars") != NULL)
		dict_set(merged, "vars", retry_vars(run, dict_get(arguments, "vars")));

	/* A run that 0.1.0 stored may still have its secrets. */
	if (value_is_missing(dict_get(run, "masked_vars")))
		secrets_collect(merged);
	return merged;
}

/* The load has shown the warnings of the files. A run only records them. */
static Workspace *
parse_silently(Value *setup)
{
	Silence silence;
	Workspace *workspace;

	silence_push(&silence, true);
	workspace = workspace_create(setup, true);
	silence_pop(&silence);
	return workspace;
}

static void
check_days(const Value *arguments)
{
	if (dict_get(arguments, "first_day") != NULL &&
		value_less(dict_get(arguments, "last_day"), dict_get(arguments, "first_day"), false))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("last_day cannot be before first_day"));
}

static void
attempt_run(void *arg)
{
	Attempt *attempt = arg;
	StoredProject *stored = attempt->stored;
	Value *retried = NULL;
	Pool *pool;
	Workspace *workspace;
	Bitmapset *selected;
	CallerScope scope;

	attempt->key = workspace_target(stored, attempt->arguments);
	check_days(attempt->arguments);
	run_lock_target(stored->name, &attempt->key);
	caller_watch_connection();
	if (attempt->command == NULL)
	{
		retried = run_to_retry(stored, &attempt->key);
		attempt->arguments = retry_arguments(retried, attempt->arguments);
		attempt->command = dict_get_str(retried, "command");
	}
	catalog_read_files(stored);
	attempt->setup = workspace_setup(stored, attempt->command, attempt->arguments);
	pool = attempt->obstacle == NULL ? pool_start(attempt->setup) : NULL;
	workspace = parse_silently(attempt->setup);
	selected = select_nodes(workspace, attempt->arguments, retried);
	caller_enter(&scope);
	standard_admit(workspace->project, selected);
	caller_leave(&scope);

	if (attempt->obstacle != NULL)
		ereport(NOTICE,
				errmsg("running in the caller's transaction, because %s", attempt->obstacle));
	dict_set(attempt->setup, "warnings", messages_take_warnings(NULL, NULL));
	attempt->progress = scheduler_run(workspace, selected, pool);
	if (attempt->obstacle == NULL)
		run_unlock_target(&attempt->key);
}

static Value *
refused_run(const Attempt *attempt, const ErrorData *error)
{
	Value *arguments = dict_overlay(attempt->arguments, NULL);
	Value *warnings = dict_get(attempt->setup, "warnings");
	const char *id = dict_get_str(attempt->setup, "id");
	Value *run = value_dict();

	dict_remove(arguments, "env");
	dict_remove(arguments, "project");
	history_set_arguments(run, arguments);
	dict_set_str(run, "invocation_id",
				 id != NULL ? id
							: DatumGetCString(DirectFunctionCall1(
								  uuid_out, OidFunctionCall0(F_GEN_RANDOM_UUID))));
	dict_set_str(run, "command", attempt->command != NULL ? attempt->command : "retry");
	dict_set(run, "planned", value_list());
	dict_set(run, "leader_pid", value_int(MyProcPid));
	dict_set(run, "started_at", value_utc_datetime(attempt->started_at));
	dict_set(run, "warnings", warnings != NULL ? warnings : messages_take_warnings(NULL, NULL));
	dict_set_str(run, "refusal", secrets_mask(error_text(error)));
	return run;
}

/* The run is a subtransaction, whose abort ends its workers and frees its lock. */
static Value *
invoke(const char *command, const Value *arguments)
{
	Attempt attempt = {command, arguments, GetCurrentTimestamp(), caller_obstacle_to_workers()};
	const char *target = dict_get_str(arguments, "target");
	ErrorData *error;
	Value *summary;

	attempt.stored = catalog_open_project(dict_get_str(arguments, "project"), PROJECT_OWN);
	attempt.key = (TargetKey){attempt.stored->id, target != NULL ? target : DEFAULT_TARGET};
	error = transaction_try(attempt_run, &attempt);
	if (error != NULL)
	{
		if (IsUnderPostmaster &&
			ERRCODE_TO_CATEGORY(error->sqlerrcode) != ERRCODE_OPERATOR_INTERVENTION)
			refusal_record(&attempt.key, refused_run(&attempt, error));
		ReThrowError(error);
	}

	summary = progress_finish(attempt.progress);
	if (dict_get_bool(attempt.arguments, "raise_on_failure", true))
		progress_check(attempt.progress, attempt.command, attempt.stored->name,
					   attempt.obstacle == NULL);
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
	return invoke_alone("build", arguments);
}
