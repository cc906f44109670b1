/* The data tests that decide whether a node is published. */
#include "postgres.h"

#include "materialize/data_test.h"
#include "materialize/gate.h"

struct Gate
{
	const Build *build;
	MemoryContext memory; /* outlives the node's work */
	int count;
	DataTest tests[FLEXIBLE_ARRAY_MEMBER];
};

Gate *
gate_open(const Build *build, const List *tests)
{
	Gate *gate = palloc0(offsetof(Gate, tests) + sizeof(DataTest) * list_length(tests));
	ListCell *cell;

	gate->build = build;
	gate->memory = CurrentMemoryContext;
	foreach (cell, tests)
	{
		DataTest *test = &gate->tests[gate->count++];

		test->node = lfirst(cell);
		if (failures_are_stored(test->node))
			test->pending = failures_expect(build->project->invocation->engine, test->node);
	}
	return gate;
}

bool
gate_passes(Gate *gate)
{
	MemoryContext caller = MemoryContextSwitchTo(gate->memory);
	bool passes = true;

	data_tests_run(gate->build, gate->tests, gate->count);
	for (DataTest *test = gate->tests; test < gate->tests + gate->count; test++)
		if (node_status_is_failure(test->result->status))
			passes = false;
	MemoryContextSwitchTo(caller);
	return passes;
}

List *
gate_close(Gate *gate)
{
	List *results = NIL;

	for (DataTest *test = gate->tests; test < gate->tests + gate->count; test++)
	{
		const ErrorData *error = test->pending != NULL ? failures_store_held(test->pending) : NULL;

		if (test->result == NULL)
		{
			test->result = result_start(test->node);
			result_end(test->result, NODE_SKIPPED, NULL);
		}
		else if (error != NULL)
			result_end_with_error(test->result, error);
		results = lappend(results, test->result);
	}
	return results;
}
