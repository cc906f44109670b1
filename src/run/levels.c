/* Which levels of the plan have ended, and the tasks that wait for that. */
#include "postgres.h"

#include "utils/memutils.h"

#include "run/levels.h"

struct Levels
{
	int *unended; /* how many tasks of each depth */
	int count;
	int first_unended;
	List *held; /* in the same memory context as the struct */
};

/* Leaf tests are kept for the end of the run, and make nothing that a model could read. */
static bool
is_awaited(const Task *task)
{
	return task->nodes != NIL && !task_is_leaf_test(task);
}

static void
pass_ended_levels(Levels *levels)
{
	while (levels->first_unended < levels->count && levels->unended[levels->first_unended] == 0)
		levels->first_unended++;
}

Levels *
levels_create(const List *tasks)
{
	Levels *levels = palloc0(sizeof(Levels));
	ListCell *cell;

	levels->count = list_length(tasks);
	levels->unended = palloc0(sizeof(int) * levels->count);
	foreach (cell, tasks)
	{
		const Task *task = lfirst(cell);

		if (is_awaited(task))
			levels->unended[task->depth]++;
	}
	pass_ended_levels(levels);
	return levels;
}

bool
levels_is_ahead(const Levels *levels, const Task *task)
{
	return !task->has_ended && task->depth > levels->first_unended;
}

void
levels_hold(Levels *levels, Task *task)
{
	MemoryContext outer = MemoryContextSwitchTo(GetMemoryChunkContext(levels));

	levels->held = lappend(levels->held, task);
	MemoryContextSwitchTo(outer);
}

void
levels_forget_held(Levels *levels)
{
	levels->held = NIL;
}

List *
levels_end_task(Levels *levels, const Task *task)
{
	List *released = NIL;
	ListCell *cell;

	if (!is_awaited(task) || --levels->unended[task->depth] > 0)
		return NIL;
	pass_ended_levels(levels);
	foreach (cell, levels->held)
	{
		if (levels_is_ahead(levels, lfirst(cell)))
			continue;
		released = lappend(released, lfirst(cell));
		levels->held = foreach_delete_current(levels->held, cell);
	}
	return released;
}
