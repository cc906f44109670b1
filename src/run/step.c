/* The steps of a run that write. */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "storage/latch.h"
#include "utils/guc.h"
#include "utils/wait_event.h"

#include "base/messages.h"
#include "base/secrets.h"
#include "catalog/history.h"
#include "catalog/sources.h"
#include "compile/compile.h"
#include "context/relation.h"
#include "context/shared.h"
#include "engine/transaction.h"
#include "materialize/test_failures.h"
#include "run/fresher.h"
#include "run/hooks.h"
#include "run/orphans.h"
#include "run/state.h"
#include "run/step.h"

/* Doubled for each further try. */
#define FIRST_RETRY_DELAY_MS 250
#define LONGEST_RETRY_DELAY_MS 30000

/* A step while it is being done. */
typedef struct Step
{
	Workspace *workspace;
	int64 run_id;
	List *nodes;
	Value *rows;	/* results so far */
	Value *unsaved; /* those of them that the history lacks */
	Tally tally;	/* of the steps before it, if it finishes the run */
	int warned;		/* how many warnings it has added to the run itself */
	SharedState *shared;
} Step;

static Value *
make_step(const char *kind, int64 run_id, const List *nodes)
{
	Value *step = value_dict();
	Value *ids = value_list();
	ListCell *cell;

	foreach (cell, nodes)
		value_append(ids, value_string(((const ProjectNode *) lfirst(cell))->unique_id));
	dict_set_str(step, "kind", kind);
	dict_set(step, "run_id", value_int(run_id));
	dict_set(step, "nodes", ids);
	return step;
}

Value *
step_to_begin(void)
{
	return make_step("begin", 0, NIL);
}

Value *
step_for_nodes(int64 run_id, const List *nodes)
{
	return make_step("task", run_id, nodes);
}

Value *
step_to_finish(int64 run_id, const List *skipped, const Tally *so_far)
{
	Value *step = make_step("finish", run_id, skipped);

	dict_set(step, "tally", tally_to_dict(so_far));
	return step;
}

static bool
step_is(const Value *step, const char *kind)
{
	return strcmp(dict_get_str(step, "kind"), kind) == 0;
}

const char *
step_description(const Value *step)
{
	if (step_is(step, "task"))
		return value_str(dict_get(step, "nodes")->list.items[0]);
	return dict_get_str(step, "kind");
}

static List *
find_nodes(const Project *project, const Value *ids)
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

static Step
open_step(Workspace *workspace, const Value *step)
{
	return (Step){
		.workspace = workspace,
		.run_id = dict_get(step, "run_id")->integer,
		.nodes = find_nodes(workspace->project, dict_get(step, "nodes")),
		.rows = value_list(),
		.shared = shared_state_create(dict_get(step, "shared")),
	};
}

static void
save_results(void *arg)
{
	const Step *step = arg;

	/* The run's last commit makes these durable; a crash before it leaves the run interrupted. */
	if (!IsSubTransaction())
		set_config_option("synchronous_commit", "off", PGC_USERSET, PGC_S_SESSION, GUC_ACTION_LOCAL,
						  true, 0, false);
	history_add_results(step->run_id, step->unsaved);
	if (step->nodes != NIL &&
		((const ProjectNode *) linitial(step->nodes))->type == RESOURCE_SOURCE)
		catalog_note_source_checks(&step->workspace->build.target, step->run_id, step->unsaved);
}

static void
record(Step *step, const List *results)
{
	ListCell *cell;

	if (results == NIL)
		return;
	step->unsaved = value_list();
	foreach (cell, results)
		value_append(step->unsaved, result_to_row(lfirst(cell)));
	transaction_run(save_results, step);

	for (int i = 0; i < step->unsaved->list.count; i++)
	{
		Value *row = step->unsaved->list.items[i];

		dict_remove(row, "compiled_sql");
		dict_remove(row, "failing_rows");
		dict_set(row, "seconds",
				 value_float((double) (value_timestamp(dict_get(row, "ended_at")) -
									   value_timestamp(dict_get(row, "started_at"))) /
							 USECS_PER_SEC));
		value_append(step->rows, row);
	}
}

static List *
results_ending_as(const List *nodes, NodeStatus status, const char *message)
{
	List *results = NIL;
	ListCell *cell;

	foreach (cell, nodes)
	{
		NodeResult *result = result_start(lfirst(cell));

		result_end(result, status, message);
		results = lappend(results, result);
	}
	return results;
}

/* All at once, and by name, so that two runs that make the same ones cannot deadlock. */
static void
create_schemas(const Workspace *workspace)
{
	Engine *engine = workspace->invocation.engine;
	Value *first_nodes = value_dict(); /* the index of a node in each schema */
	ListCell *cell;

	foreach (cell, find_nodes(workspace->project, workspace->invocation.selected))
	{
		const ProjectNode *node = lfirst(cell);
		const char *name = engine_quote_relation(
			engine, &(RelationName){node->relation.database, node->relation.schema});

		CHECK_FOR_INTERRUPTS();
		if ((node_is_relational(node) ||
			 (node->type == RESOURCE_TEST && failures_are_stored(node))) &&
			dict_get(first_nodes, name) == NULL)
			dict_set(first_nodes, name, value_int(node->index));
	}
	foreach (cell, value_strings(dict_keys(first_nodes, true)))
	{
		const ProjectNode *node =
			list_nth(workspace->project->nodes, (int) dict_get(first_nodes, lfirst(cell))->integer);
		ErrorPlace place;

		node_place_push(&place, node);
		engine->methods->create_schema(
			engine, &(RelationName){node->relation.database, node->relation.schema});
		error_place_pop(&place);
	}
}

static void
open_run(void *arg)
{
	Step *step = arg;
	const Workspace *workspace = step->workspace;
	Value *run = value_dict();

	create_schemas(workspace);
	orphans_mark(workspace);
	state_begin_run(workspace);
	dict_set_str(run, "invocation_id", workspace->invocation.id);
	dict_set_str(run, "command", workspace->invocation.command);
	history_set_arguments(run, dict_get(workspace->setup, "options"));
	dict_set(run, "warnings", dict_get(workspace->setup, "warnings"));
	dict_set(run, "planned", workspace->invocation.selected);
	dict_set(run, "leader_pid", dict_get(workspace->setup, "leader_pid"));
	dict_set(run, "started_at", value_utc_datetime(workspace->invocation.started_at));
	step->run_id = history_start_run(&workspace->build.target, run);
	step->warned = dict_get(run, "warnings")->list.count;
}

/* Those that belong to no node. */
static void
save_run_warnings(Step *step)
{
	const Value *warnings = messages_take_warnings(NULL, NULL);

	if (warnings->list.count > 0)
		history_add_warnings(step->run_id, warnings);
	step->warned += warnings->list.count;
}

/* After the opening hooks, which may start a warehouse or make a remote table. */
static void
refresh_sources(void *arg)
{
	Step *step = arg;
	const Workspace *workspace = step->workspace;

	compile_refresh_sources(workspace->project,
							find_nodes(workspace->project, workspace->invocation.selected));
	save_run_warnings(step);
}

static void
close_run(void *arg)
{
	Step *step = arg;
	const Workspace *workspace = step->workspace;
	Tally tally = step->tally;

	for (int i = 0; i < step->rows->list.count; i++)
		tally_add(&tally, step->rows->list.items[i]);
	if (tally.errored == 0)
		state_end_run(workspace);
	fresher_end_run(workspace, step->run_id);
	save_run_warnings(step);
	tally.warned += step->warned;
	history_forget_row_values(&workspace->build.target, state_current_nodes(workspace));
	history_end_run(step->run_id, tally_to_dict(&tally));
}

/* As in dbt, a run with nothing to do has no hooks either. */
static void
run_hooks(Step *step, const List *hooks, int64 ended_run_id)
{
	messages_attribute(hooks, NULL);
	if (step->workspace->invocation.selected->list.count > 0)
		record(step, hooks_run(&step->workspace->build, hooks, ended_run_id));
}

static void
end_step(const Project *project)
{
	Engine *engine = project->invocation->engine;

	if (engine->methods->end_step != NULL)
		engine->methods->end_step(engine);
}

static List *
run_task(const Build *build, const List *nodes)
{
	const ProjectNode *first = linitial(nodes);

	switch (first->type)
	{
		case RESOURCE_MODEL:
		case RESOURCE_SEED:
		case RESOURCE_SNAPSHOT:
			return materialize_node(build, first, list_copy_tail(nodes, 1));
		case RESOURCE_TEST:
			return materialize_tests(build, nodes);
		case RESOURCE_UNIT_TEST:
			return list_make1(materialize_unit_test(build, first));
		case RESOURCE_SOURCE:
			return list_make1(materialize_freshness(build, first));
		default:
			return results_ending_as(nodes, NODE_NO_OP, "NO-OP");
	}
}

/* A result that another try may mend, if its node has tries left; or NULL. */
static const NodeResult *
result_to_retry(const List *results, int retries)
{
	ListCell *cell;

	foreach (cell, results)
	{
		const NodeResult *result = lfirst(cell);
		const Value *allowed = dict_get(result->node->config, "retries");

		if (result->is_retryable && value_is(allowed, VALUE_INT) && retries < allowed->integer)
			return result;
	}
	return NULL;
}

static List *
run_task_with_retries(const Build *build, const List *nodes)
{
	long delay_ms = FIRST_RETRY_DELAY_MS;

	for (int retries = 0;; retries++)
	{
		List *results = run_task(build, nodes);
		const NodeResult *failure = result_to_retry(results, retries);
		const char *cause;

		end_step(build->project);
		if (failure == NULL)
			return results;
		cause = secrets_mask(failure->message);
		ereport(NOTICE,
				errmsg("trying %s \"%s\" again: %.*s", resource_type_name(failure->node->type),
					   failure->node->name, (int) strcspn(cause, "\n"), cause));
		ResetLatch(MyLatch);
		CHECK_FOR_INTERRUPTS();
		(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, delay_ms,
						 PG_WAIT_EXTENSION);
		delay_ms = Min(delay_ms * 2, LONGEST_RETRY_DELAY_MS);
	}
}

static Value *
outcome_of(const Step *step)
{
	Value *outcome = value_dict();

	dict_set(outcome, "run_id", value_int(step->run_id));
	dict_set(outcome, "warned", value_int(step->warned));
	dict_set(outcome, "results", step->rows);
	dict_set(outcome, "shared", step->shared->changes);
	return outcome;
}

Value *
step_perform(Workspace *workspace, const Value *description)
{
	Step step = open_step(workspace, description);

	workspace->invocation.shared = step.shared;
	if (step_is(description, "begin"))
	{
		transaction_run(open_run, &step);
		run_hooks(&step, workspace->project->start_hooks, 0);
		end_step(workspace->project);
		transaction_run(refresh_sources, &step);
	}
	else if (step_is(description, "finish"))
	{
		step.tally = tally_from_dict(dict_get(description, "tally"));
		record(&step, results_ending_as(step.nodes, NODE_SKIPPED, NULL));
		step.rows = value_list(); /* the leader told of them as it skipped them */
		run_hooks(&step, workspace->project->end_hooks, step.run_id);
		transaction_run(close_run, &step);
	}
	else if (step.nodes != NIL)
	{
		messages_attribute(step.nodes, linitial(step.nodes));
		record(&step, run_task_with_retries(&workspace->build, step.nodes));
	}
	messages_attribute(NIL, NULL);
	workspace->invocation.shared = NULL;
	return outcome_of(&step);
}

Value *
step_abandon(Workspace *workspace, const Value *description, const char *reason)
{
	Step step = open_step(workspace, description);

	if (!step_is(description, "task") || step.nodes == NIL)
		return NULL;
	record(&step, results_ending_as(list_make1(linitial(step.nodes)), NODE_ERROR, reason));
	record(&step, results_ending_as(list_copy_tail(step.nodes, 1), NODE_SKIPPED, NULL));
	return outcome_of(&step);
}
