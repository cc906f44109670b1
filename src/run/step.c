/* Performing a step, and sending it to a worker. */
#include "postgres.h"

#include "base/fields.h"
#include "base/json.h"
#include "base/messages.h"
#include "context/shared.h"
#include "run/lifecycle.h"
#include "run/step.h"
#include "run/task.h"

static const Field step_fields[] = {
	FIELD(Step, kind),			FIELD(Step, run_id),
	FIELD(Step, shared),		FIELD(Step, tally.passed),
	FIELD(Step, tally.warned),	FIELD(Step, tally.errored),
	FIELD(Step, tally.skipped), {NULL},
};

StepOutcome *
step_perform(Workspace *workspace, const Step *step)
{
	StepOutcome *outcome = outcome_create(step->run_id);

	workspace->invocation.shared = shared_state_create(step->shared);
	switch (step->kind)
	{
		case STEP_BEGIN:
			lifecycle_begin(workspace, outcome);
			break;
		case STEP_TASK:
			messages_attribute(step->nodes, linitial(step->nodes));
			outcome_record(outcome, workspace, task_run(&workspace->build, step->nodes));
			break;
		case STEP_FINISH:
			lifecycle_finish(workspace, outcome, step->nodes, step->tally);
			break;
	}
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
	outcome_record(
		outcome, workspace,
		list_concat(results_with_status(list_make1(linitial(step->nodes)), NODE_ERROR, reason),
					results_with_status(list_copy_tail(step->nodes, 1), NODE_SKIPPED, NULL)));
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
