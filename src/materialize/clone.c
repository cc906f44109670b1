/* dbt's clone: each node becomes a view of its relation in the state. */
#include "postgres.h"

#include "context/relation.h"
#include "materialize/clone.h"

typedef struct Clone
{
	const Project *project;
	const ProjectNode *node;
	const char *reason; /* why there is nothing to do, or NULL */
} Clone;

bool
job_is_clone(const Job *job)
{
	return strcmp(job->build->project->invocation->command, "clone") == 0;
}

/* PostgreSQL would write through a view of one table, but not through one of a subquery. */
const char *
clone_query(const Job *job)
{
	const Value *original = resolver_state_relation(job->build->project, job->node);

	engine_borrow(job->engine, relation_name(original));
	return psprintf("select * from (select * from %s) as original", value_str(original));
}

static void
find_reason_to_skip(void *arg)
{
	Clone *clone = arg;
	const Invocation *invocation = clone->project->invocation;
	Engine *engine = invocation->engine;

	if (resolver_state_relation(clone->project, clone->node) == NULL)
		clone->reason = "No-op: it has no relation in the state";
	else if (!invocation->options->full_refresh &&
			 engine->methods->relation_kind(engine, &clone->node->relation) != RELATION_ABSENT)
		clone->reason = "No-op: its relation exists";
}

List *
materialize_clone(const Build *build, const ProjectNode *node)
{
	Clone clone = {build->project, node};
	NodeResult *result = result_start(node);
	ErrorData *error = engine_try(build->project->invocation->engine, find_reason_to_skip, &clone);

	if (error != NULL)
		result_end_with_error(result, error);
	else if (clone.reason != NULL)
		result_end(result, NODE_SUCCESS, clone.reason);
	else
		return materialize_node(build, node, NIL);
	return list_make1(result);
}
