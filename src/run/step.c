/* Performing a step, and sending it to a worker. */
#include "postgres.h"

#include "backend/transaction.h"
#include "base/fields.h"
#include "base/json.h"
#include "base/messages.h"
#include "base/query_comment.h"
#include "base/transcript.h"
#include "context/shared.h"
#include "run/comments.h"
#include "run/events.h"
#include "run/lifecycle.h"
#include "run/lock.h"
#include "run/step.h"
#include "run/task.h"

static const Field step_fields[] = {
	FIELD(Step, kind),
	FIELD(Step, run_id),
	FIELD(Step, shared),
	FIELD(Step, is_ahead),
	FIELD(Step, is_aborted),
	FIELD(Step, leader_has_no_snapshot),
	FIELD(Step, pin.snapshot),
	FIELD(Step, pin.holder),
	FIELD(Step, pin.written),
	FIELD(Step, pin.may_restart),
	FIELD(Step, sources.checks),
	FIELD(Step, sources.intakes),
	FIELD(Step, tally.passed),
	FIELD(Step, tally.warned),
	FIELD(Step, tally.errored),
	FIELD(Step, tally.skipped),
	{NULL},
};

typedef struct Commented
{
	const Project *project;
	const List *nodes;
} Commented;

static void
prepare_comments(void *arg)
{
	const Commented *commented = arg;

	comments_prepare(commented->project, commented->nodes);
}

/* The results of a task whose query-comment cannot be rendered; else NIL. */
static List *
comment_task(const Workspace *workspace, const List *nodes)
{
	const ErrorData *error =
		comments_are_wanted(workspace->project)
			? transaction_try(prepare_comments, &(Commented){workspace->project, nodes})
			: NULL;

	return error != NULL ? results_of_failed_task(nodes, error_text(error)) : NIL;
}

static void
perform_task(const Workspace *workspace, const Step *step, StepOutcome *outcome)
{
	SourcePin pin = step->pin;
	List *results;
	const NodeResult *first;
	ListCell *cell;

	if (pin.written != NULL)
		pin.written = outcome->written = value_copy(pin.written);
	messages_attribute(step->nodes, linitial(step->nodes));
	results = comment_task(workspace, step->nodes);
	if (results == NIL)
		results = run_lock_nodes(&workspace->setup->key, step->nodes);
	if (results == NIL)
		results = task_run(&workspace->build, step->nodes, pin.written != NULL ? &pin : NULL);
	first = linitial(results);
	outcome->is_repeatable = first->is_repeatable;
	outcome->came_too_early = step->is_ahead && first->lacks_relation;

	/* A relation that was committed stays, whatever became of the pin afterwards. */
	outcome->has_broken_pin = pin.is_broken && first->status != NODE_SUCCESS;
	if (outcome->has_broken_pin || outcome->came_too_early)
	{
		foreach (cell, step->nodes)
			(void) messages_take_warnings(lfirst(cell), NULL);
	}
	else
		outcome_record(outcome, workspace, results);
	run_unlock_nodes();
}

StepOutcome *
step_perform(Workspace *workspace, const Step *step)
{
	StepOutcome *outcome = outcome_create(step->run_id);

	workspace->invocation.shared = shared_state_create(step->shared);
	if (events_are_wanted())
		transcript_start();
	if (step->kind != STEP_TASK && comments_are_wanted(workspace->project))
		transaction_run(prepare_comments, &(Commented){workspace->project});
	switch (step->kind)
	{
		case STEP_BEGIN:
			lifecycle_begin(workspace, outcome, step);
			break;
		case STEP_TASK:
			perform_task(workspace, step, outcome);
			break;
		case STEP_FINISH:
			lifecycle_finish(workspace, outcome, step);
			break;
	}
	transcript_stop();
	query_comments_forget();
	messages_attribute(NIL, NULL);
	outcome->shared_changes = workspace->invocation.shared->changes;
	workspace->invocation.shared = NULL;
	return outcome;
}

StepOutcome *
step_abandon(const Workspace *workspace, const Step *step, const char *reason)
{
	StepOutcome *outcome = outcome_create(step->run_id);

	if (step->kind != STEP_TASK)
		return NULL;
	outcome_record(outcome, workspace, results_of_failed_task(step->nodes, reason));
	return outcome;
}

const char *
step_description(const Step *step)
{
	if (step->kind == STEP_TASK)
		return ((const ProjectNode *) linitial(step->nodes))->unique_id;
	return step->kind == STEP_BEGIN ? "begin" : "finish";
}

char *
step_to_json(const Step *step)
{
	Value *dict = fields_to_dict(step_fields, step);

	dict_set(dict, "nodes", nodes_to_ids(step->nodes));
	return json_write(dict, NULL);
}

Step *
step_from_json(const Project *project, const char *json)
{
	const Value *dict = json_read(json);
	Step *step = palloc0(sizeof(Step));

	fields_from_dict(step_fields, step, dict);
	step->nodes = nodes_from_ids(project, dict_get(dict, "nodes"));
	return step;
}
