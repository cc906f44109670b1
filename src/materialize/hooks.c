/* A node's pre-hooks and post-hooks. */
#include "postgres.h"

#include "engine/transaction.h"
#include "materialize/makers.h"

typedef struct Hook
{
	Job *job;
	const char *key;
	const Value *config;
	ErrorContextCallback callback;

	/* Of one outside the transaction. */
	const Maker *maker;
	List *provenances;
} Hook;

Value *
node_hooks(const ProjectNode *node, const char *key, bool in_transaction)
{
	const Value *all = dict_get(node->config, key);
	Value *hooks = value_list();

	for (int i = 0; value_is_sequence(all) && i < all->list.count; i++)
	{
		Value *hook = all->list.items[i];

		if (dict_get_str(hook, "sql") != NULL &&
			dict_get_bool(hook, "transaction", true) == in_transaction)
			value_append(hooks, value_copy(hook));
	}
	return hooks;
}

static void
name_the_hook(void *arg)
{
	errcontext("in a %s", ((const Hook *) arg)->key);
}

static void
hook_begin(Hook *hook, Job *job, const char *key, const Value *config)
{
	*hook = (Hook){job, key, config, {error_context_stack, name_the_hook, hook}};
	error_context_stack = &hook->callback;
	job->engine->rebuilt = strcmp(key, "post-hook") == 0 ? &job->target : NULL;
}

static void
hook_end(const Hook *hook)
{
	hook->job->engine->rebuilt = NULL;
	error_context_stack = hook->callback.previous;
}

static const char *
render_hook(void *arg)
{
	const Hook *hook = arg;

	return compile_text(hook->job->compiler, dict_get_str(hook->config, "sql"), hook->key);
}

static void
execute_hook(void *arg)
{
	Engine *engine = ((const Hook *) arg)->job->engine;

	engine->methods->execute(engine, render_hook(arg), FETCH_NO_ROWS);
}

void
job_run_hook(Job *job, const char *key, const Value *config)
{
	Hook hook;

	hook_begin(&hook, job, key, config);
	provenance_run(job->provenance, maker_of_hook(job, key, config), execute_hook, &hook);
	makers_note_other_grants(job, config);
	hook_end(&hook);
}

/* Until the node's transaction has committed, the relation may not be the target's to record. */
static void
read_record(void *arg)
{
	Hook *hook = arg;
	Provenance *provenance = provenance_read(hook->job->build, &hook->job->target);

	hook->maker = maker_of_hook(hook->job, hook->key, hook->config);
	if (provenance_is_own(provenance) && strcmp(hook->key, "post-hook") == 0)
		hook->provenances = list_make1(provenance);
}

static void
note_other_grants(void *arg)
{
	const Hook *hook = arg;

	makers_note_other_grants(hook->job, hook->config);
}

static void
run_outside_hook(Job *job, const char *key, const Value *config)
{
	Hook hook;

	hook_begin(&hook, job, key, config);
	transaction_run(read_record, &hook);
	provenance_run_outside(job->engine, hook.provenances, list_length(hook.provenances), hook.maker,
						   render_hook, &hook);
	if (hook.provenances != NIL)
		transaction_run(note_other_grants, &hook);
	hook_end(&hook);
}

void
job_run_hooks(Job *job, const char *key, bool in_transaction)
{
	ListCell *cell;

	foreach (cell, sequence_items(node_hooks(job->node, key, in_transaction)))
		(in_transaction ? job_run_hook : run_outside_hook)(job, key, lfirst(cell));
}
