/* The steps that begin and finish a run. */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"

#include "backend/locks.h"
#include "backend/transaction.h"
#include "base/messages.h"
#include "catalog/fingerprints.h"
#include "catalog/upkeep.h"
#include "catalog/history.h"
#include "context/relation.h"
#include "materialize/provenance.h"
#include "run/deploy.h"
#include "run/fresher.h"
#include "run/hooks.h"
#include "run/lifecycle.h"
#include "run/lock.h"
#include "run/state.h"

/* The argument that transaction_run() passes to the functions of this file. */
typedef struct Run
{
	const Workspace *workspace;
	StepOutcome *outcome;
	Tally tally;
	SourceState sources;
	bool leader_has_no_snapshot;
} Run;

/* Schemas are created in the order of their names, so that two runs cannot deadlock on them. */
static void
create_schemas(const Workspace *workspace)
{
	Value *first_nodes = value_dict(); /* the index of a node in each schema */
	ListCell *cell;

	foreach (cell, nodes_from_ids(workspace->project, workspace->invocation.selected))
	{
		const ProjectNode *node = lfirst(cell);
		Value *name;

		CHECK_FOR_INTERRUPTS();
		if (!node_is_in_schema(node) && !node_has_relation(node))
			continue;
		if (!node_has_valid_schema(workspace->project, node))
			continue;
		name =
			value_pair(value_string(node->relation.database), value_string(node->relation.schema));
		if (dict_lookup(first_nodes, name) == NULL)
			dict_store(first_nodes, name, value_int(node->index));
	}
	foreach (cell, sequence_items(dict_keys(first_nodes, true)))
	{
		const ProjectNode *node = list_nth(workspace->project->nodes,
										   (int) dict_lookup(first_nodes, lfirst(cell))->integer);
		ErrorPlace place;

		node_place_push(&place, node);
		materialize_schema(&workspace->build, node);
		error_place_pop(&place);
	}
}

static void
open_run(void *arg)
{
	const Run *run = arg;
	const Setup *setup = run->workspace->setup;

	create_schemas(run->workspace);
	run_lock_history(&setup->key);
	provenance_fetch_all(&run->workspace->build);
	deploy_begin_run(run->workspace);
	state_begin_run(run->workspace);
	run->outcome->run_id = history_start_run(&setup->key, setup_history_row(setup));
	run->outcome->run_warnings = setup->warnings->list.count;
}

/* Stores the warnings that belong to no node. */
static void
save_run_warnings(StepOutcome *outcome)
{
	const Value *warnings = messages_take_warnings(NULL, NULL);

	if (warnings->list.count > 0)
		history_add_warnings(outcome->run_id, warnings);
	outcome->run_warnings += warnings->list.count;
}

/* Remote sources are described after on-run-start, which may start a warehouse or make a table. */
static void
refresh_sources(void *arg)
{
	const Run *run = arg;
	const Project *project = run->workspace->project;

	materialize_foreign_sources(&run->workspace->build,
								nodes_from_ids(project, project->invocation->selected));
	save_run_warnings(run->outcome);
}

static void
close_run(void *arg)
{
	Run *run = arg;
	const Workspace *workspace = run->workspace;
	StepOutcome *outcome = run->outcome;
	Engine *engine = workspace->invocation.engine;
	const Value *current = nodes_to_ids(workspace->project->nodes);

	run_lock_history(&workspace->setup->key);
	for (int i = 0; i < outcome->results->list.count; i++)
		tally_add(&run->tally, outcome->results->list.items[i]);
	if (run->tally.errored == 0)
	{
		deploy_end_run(workspace);
		state_end_run(workspace, outcome->run_id);
	}
	fresher_end_run(workspace, outcome->run_id, &run->sources);
	save_run_warnings(outcome);
	run->tally.warned += outcome->run_warnings;
	history_forget_row_values(&workspace->build.target, current);
	if (engine->methods->changes != NULL)
	{
		catalog_keep_fingerprints(&workspace->build.target, current);
		catalog_upkeep_tidy(&workspace->build.target);
		engine->methods->changes->tidy(engine);
	}
	history_end_run(outcome->run_id, tally_to_dict(&run->tally));
}

/* As in dbt, neither a clone nor a run with nothing to do has hooks. */
static void
run_hooks(const Run *run, const List *hooks, int64 ended_run_id)
{
	const Workspace *workspace = run->workspace;
	List *results;
	ListCell *cell;

	messages_attribute(hooks, NULL);
	if (workspace->invocation.selected->list.count == 0 ||
		strcmp(workspace->invocation.command, "clone") == 0)
		return;
	results = run_lock_nodes(&workspace->setup->key, hooks);
	if (results == NIL)
	{
		engine_begin_session(workspace->invocation.engine);
		workspace->invocation.engine->session->mode =
			(SessionMode){.is_in_hook = true,
						  .postpones_vacuum = true,
						  .may_await_snapshots = run->leader_has_no_snapshot};
		results = hooks_run(&workspace->build, hooks, ended_run_id);
		engine_end_session(workspace->invocation.engine);
	}
	foreach (cell, results)
	{
		const NodeResult *result = lfirst(cell);

		run->outcome->aborts_run |= result->status == NODE_ERROR && result->compiled_sql == NULL;
	}
	outcome_record(run->outcome, workspace, results);
	run_unlock_nodes();
}

/* In the caller's transaction, every node's locks last until its end. */
static void
require_lock_room(const Workspace *workspace)
{
	List *relids = NIL;
	ListCell *cell;

	foreach (cell, nodes_from_ids(workspace->project, workspace->invocation.selected))
		if (node_is_relational(lfirst(cell)))
			relids = lappend_oid(relids,
								 backend_relation_oid(&((ProjectNode *) lfirst(cell))->relation));
	backend_require_lock_room(relids);
}

void
lifecycle_begin(const Workspace *workspace, StepOutcome *outcome, const Step *step)
{
	Run run = {workspace, outcome, .leader_has_no_snapshot = step->leader_has_no_snapshot};

	if (IsTransactionState() && workspace->invocation.engine->traits->is_local)
		require_lock_room(workspace);
	transaction_run(open_run, &run);
	run_hooks(&run, workspace->project->start_hooks, 0);
	transaction_run(refresh_sources, &run);
}

void
lifecycle_finish(const Workspace *workspace, StepOutcome *outcome, const Step *step)
{
	Run run = {workspace, outcome, step->tally, step->sources, step->leader_has_no_snapshot};
	const List *hooks = workspace->project->end_hooks;

	/* The leader has counted and shown the skipped nodes, so they are not sent back to it. */
	outcome_record(outcome_create(outcome->run_id), workspace,
				   results_with_status(step->nodes, NODE_SKIPPED, NULL));
	outcome_record(outcome, workspace,
				   results_with_status(step->is_aborted ? hooks : NIL, NODE_SKIPPED, NULL));
	run_hooks(&run, step->is_aborted ? NIL : hooks, outcome->run_id);
	transaction_run(close_run, &run);
}
