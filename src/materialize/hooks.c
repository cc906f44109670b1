/* A node's pre-hooks and post-hooks. */
#include "postgres.h"

#include "engine/transaction.h"
#include "materialize/job.h"

typedef struct Hook
{
	Job *job;
	const char *key;
	const char *template;
	const char *sql;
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
render_hook(void *arg)
{
	Hook *hook = arg;

	hook->sql = compile_text(hook->job->compiler, hook->template, hook->key);
}

void
job_run_hooks(Job *job, const char *key, bool in_transaction)
{
	Engine *engine = job->engine;
	const Value *hooks = node_hooks(job->node, key, in_transaction);

	for (int i = 0; i < hooks->list.count; i++)
	{
		Hook hook = {job, key, dict_get_str(hooks->list.items[i], "sql")};
		ErrorContextCallback callback = {error_context_stack, name_the_hook, &hook};

		error_context_stack = &callback;
		if (in_transaction)
		{
			render_hook(&hook);
			engine->methods->execute(engine, hook.sql, FETCH_NO_ROWS);
		}
		else
		{
			transaction_run(render_hook, &hook);
			engine->methods->execute_outside_transaction(engine, hook.sql);
		}
		error_context_stack = callback.previous;
	}
}
