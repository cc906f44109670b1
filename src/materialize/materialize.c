/* Taking a model, seed or snapshot through its phases, and the hooks outside its transaction. */
#include "postgres.h"

#include "engine/records.h"
#include "materialize/phases.h"
#include "materialize/proof.h"

/* A deadlock's victim has done nothing wrong, and its rollback lets the other go on. */
#define MOST_TRIES 4

typedef struct Attempt
{
	Job job;
	const List *tests;
	bool is_decided; /* in a transaction before this one */
	bool is_committed;

	Gate *gate; /* NULL without tests */
	List *test_results;
	bool is_withheld;
	ErrorData *error; /* of the work inside the gate */
} Attempt;

typedef struct OutsideHooks
{
	Job *job;
	const List *hooks;
} OutsideHooks;

bool
materialize_can_withhold(const Project *project, const ProjectNode *node)
{
	const Materialization *builtin = builtin_find(node_materialization(node));

	return project->invocation->engine->traits->is_transactional && builtin != NULL &&
		   builtin->kind == RELATION_TABLE && !node->config.is_published_untested &&
		   macro_find_materialization(project->macros, builtin->name) == NULL;
}

/* Runs the gate's tests, and raises an error to roll the node's work back if one fails. */
static void
verify(Attempt *attempt, Candidate *candidate)
{
	attempt->is_withheld =
		attempt->gate != NULL && !phase_verify(&attempt->job, attempt->gate, candidate);
	if (attempt->is_withheld)
		ereport(ERROR, errcode(ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION), errmsg("a test failed"));
}

static void
run_phases(void *arg)
{
	Attempt *attempt = arg;
	Job *job = &attempt->job;

	if (job->engine->methods->records != NULL)
		job->engine->methods->records->lock(job->engine, &job->target);
	if (attempt->is_decided)
		job->provenance = provenance_read(job->build, &job->target);
	else
		phase_decide(job);
	phase_build(job);

	/*
	 * Publishing a candidate locks readers out until the commit, so tests come first. But
	 * post-hooks may change the rows, and tests are to see them as they are left.
	 */
	if (job->candidate != NULL && job->existing != RELATION_ABSENT &&
		!job->engine->traits->is_tested_once_published &&
		node_hooks_where(job->node->config.post_hooks, true) == NIL)
		verify(attempt, job->candidate);
	phase_publish(job);
	verify(attempt, NULL);
	phase_record(job);
	proofs_record(job->build,
				  lcons(job->proof, attempt->gate != NULL ? gate_conclude(attempt->gate) : NIL));
}

/* The gate's transaction outlasts the node's work, to store the failing rows. */
static void
run_inside_gate(void *arg)
{
	Attempt *attempt = arg;

	attempt->gate = gate_open(attempt->job.build, attempt->tests);
	attempt->error = engine_try(attempt->job.engine, run_phases, attempt);
	attempt->test_results = gate_close(attempt->gate);
}

static ErrorData *
try_phases(Attempt *attempt)
{
	ErrorData *error;

	attempt->job.result->status = NODE_SUCCESS;
	error = engine_try(attempt->job.engine, attempt->tests != NIL ? run_inside_gate : run_phases,
					   attempt);
	if (error == NULL)
		return attempt->error;
	attempt->test_results = NIL;
	attempt->is_withheld = false;
	return error;
}

static void
decide(void *job)
{
	phase_decide(job);
}

static void
run_outside_hooks(void *arg)
{
	const OutsideHooks *outside = arg;
	ErrorPlace place;

	node_place_push(&place, outside->job->node);
	job_run_hooks(outside->job, outside->hooks, false);
	error_place_pop(&place);
}

static ErrorData *
try_outside_hooks(Job *job, const List *hooks)
{
	return engine_try_outside(job->engine, run_outside_hooks, &(OutsideHooks){job, hooks});
}

static ErrorData *
run_node(Attempt *attempt)
{
	Job *job = &attempt->job;
	const NodeConfig *config = &job->node->config;
	Session *session = job->engine->session;
	ErrorData *error;
	int tries = 0;

	/* Pre-hooks outside the transaction need the decision first, in a transaction of its own. */
	if (node_hooks_where(config->pre_hooks, false) != NIL)
	{
		if ((error = engine_try(job->engine, decide, job)) != NULL ||
			(error = try_outside_hooks(job, config->pre_hooks)) != NULL)
			return error;
		attempt->is_decided = true;
	}

	do
		error = try_phases(attempt);
	while (error != NULL && error->sqlerrcode == ERRCODE_T_R_DEADLOCK_DETECTED &&
		   !session->has_lasting_effects && ++tries < MOST_TRIES);

	attempt->is_committed = error == NULL;
	if (attempt->is_committed && node_hooks_where(config->post_hooks, false) != NIL)
	{
		session->hook_may_have_written = false;
		error = try_outside_hooks(job, config->post_hooks);

		/* The hook changed published rows. A test that fails now still stops the children. */
		if (session->hook_may_have_written && attempt->tests != NIL)
			attempt->test_results = materialize_tests(job->build, attempt->tests);
	}
	return error;
}

static const char *
withheld_message(const Attempt *attempt)
{
	const char *separator = " ";
	StringInfoData message;
	ListCell *cell;

	initStringInfo(&message);
	appendStringInfo(&message, "withheld, and %s, because of",
					 attempt->job.existing == RELATION_ABSENT ? "not created" : "left as it was");
	foreach (cell, attempt->test_results)
	{
		const NodeResult *test = lfirst(cell);

		if (node_status_is_failure(test->status))
		{
			appendStringInfo(&message, "%stest %s", separator, test->node->name);
			separator = ", ";
		}
	}
	return message.data;
}

#define BROKEN_EPHEMERAL_MESSAGE "Compilation Error in %s: %s"

/* dbt compiles a selected ephemeral model by itself, and skips its readers if that fails. */
static void
skip_if_ephemeral_is_broken(const Build *build, NodeResult *result)
{
	const char *ephemeral = build->project->invocation->engine->session->rendered_ephemeral;

	if (ephemeral == NULL ||
		dict_get(build->project->invocation->selected_ephemerals, ephemeral) == NULL)
		return;
	result->details = dict_overlay(result->details, NULL);
	dict_set_str(result->details, BROKEN_EPHEMERAL_KEY, ephemeral);
	result->status = NODE_SKIPPED;
	result->message = psprintf(BROKEN_EPHEMERAL_MESSAGE, ephemeral, result->message);
	if (result->redacted_message != NULL)
		result->redacted_message =
			psprintf(BROKEN_EPHEMERAL_MESSAGE, ephemeral, result->redacted_message);
}

List *
materialize_node(const Build *build, const ProjectNode *node, const List *gating_tests)
{
	Engine *engine = build->project->invocation->engine;
	NodeResult *result = result_start(node);
	Attempt attempt = {
		{build, node, engine, node->relation, node_is_fully_refreshed(build->project, node),
		 result},
		gating_tests,
	};
	ErrorData *error = run_node(&attempt);

	if (error != NULL)
		result->rows_affected = -1;
	if (attempt.is_withheld)
		result_end(result, NODE_ERROR, withheld_message(&attempt));
	else if (error != NULL)
		result_end_with_error(result, error);
	else
		result_end(result, result->status, result->message);

	if (error != NULL)
		skip_if_ephemeral_is_broken(build, result);

	/* A retry of work that has taken effect could add its rows twice. */
	if (attempt.is_committed || engine->session->has_lasting_effects)
		result->is_retryable = false;
	else
		result->lacks_relation = error != NULL && error->sqlerrcode == ERRCODE_UNDEFINED_TABLE;

	/* The children will read the relation as it was, so that is tested. */
	if (error != NULL && result->status != NODE_SKIPPED && !attempt.is_withheld &&
		node->config.continues_on_error && gating_tests != NIL)
		attempt.test_results = materialize_tests(build, gating_tests);
	if (attempt.test_results == NIL)
		attempt.test_results = results_with_status(gating_tests, NODE_SKIPPED, NULL);
	return lcons(result, attempt.test_results);
}
