/* A node's pre-hooks and post-hooks. */
#include "postgres.h"

#include "engine/savepoints.h"
#include "materialize/makers.h"

typedef struct Hook
{
	Job *job;
	const NodeHook *config;
	ErrorContextCallback callback;

	/* Only for a hook that runs outside the node's transaction. */
	const Maker *maker;
	List *provenances;
} Hook;

static void
name_the_hook(void *arg)
{
	errcontext("in a %s", node_hook_key(((const Hook *) arg)->config));
}

static void
hook_begin(Hook *hook, Job *job, const NodeHook *config)
{
	*hook = (Hook){job, config, {error_context_stack, name_the_hook, hook}};
	error_context_stack = &hook->callback;
	job->engine->session->mode.hook_target = config->is_post_hook ? &job->target : NULL;
	job->engine->session->mode.is_in_hook = true;
}

static void
hook_end(const Hook *hook)
{
	hook->job->engine->session->mode.hook_target = NULL;
	hook->job->engine->session->mode.is_in_hook = false;
	error_context_stack = hook->callback.previous;
}

static const char *
render_hook(void *arg)
{
	const Hook *hook = arg;

	return compile_text(hook->job->compiler, hook->config->sql, node_hook_key(hook->config));
}

static void
render_and_execute(void *arg)
{
	Engine *engine = ((const Hook *) arg)->job->engine;

	engine->methods->execute(engine, render_hook(arg), FETCH_NO_ROWS);
}

static void
execute_hook(void *arg)
{
	savepoints_allow(((const Hook *) arg)->job->engine, render_and_execute, arg);
}

void
job_run_hook(Job *job, const NodeHook *config)
{
	Hook hook;

	hook_begin(&hook, job, config);
	provenance_run(job->provenance, maker_of_hook(job, config), execute_hook, &hook);
	makers_note_other_grants(job, config);
	hook_end(&hook);
}

/* Only a post-hook's work is recorded: before the node commits, the relation may be another's. */
static void
read_record(void *arg)
{
	Hook *hook = arg;
	Provenance *provenance = provenance_read(hook->job->build, &hook->job->target);

	hook->maker = maker_of_hook(hook->job, hook->config);
	if (provenance_is_own(provenance) && hook->config->is_post_hook)
		hook->provenances = list_make1(provenance);
}

static void
note_other_grants(void *arg)
{
	const Hook *hook = arg;

	makers_note_other_grants(hook->job, hook->config);
}

static void
run_outside_hook(Job *job, const NodeHook *config)
{
	Hook hook;

	hook_begin(&hook, job, config);
	job->engine->session->mode.postpones_vacuum = true;
	engine_run(job->engine, read_record, &hook);
	provenance_run_outside(job->engine, hook.provenances, list_length(hook.provenances), hook.maker,
						   render_hook, &hook);
	if (hook.provenances != NIL)
		engine_run(job->engine, note_other_grants, &hook);
	job->engine->session->mode.postpones_vacuum = false;
	hook_end(&hook);
}

void
job_run_hooks(Job *job, const List *hooks, bool in_transaction)
{
	ListCell *cell;

	foreach (cell, job->is_spared ? NIL : node_hooks_where(hooks, in_transaction))
		(in_transaction ? job_run_hook : run_outside_hook)(job, lfirst(cell));
}
