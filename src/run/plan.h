/* The selected nodes as tasks, and which must wait for which. */
#ifndef TRANSFORMER_RUN_PLAN_H
#define TRANSFORMER_RUN_PLAN_H

#include "nodes/bitmapset.h"

#include "project/project.h"
#include "run/progress.h"

typedef struct Task
{
	/*
	 * A relation and the tests that gate it, or data tests with the same parent, or one other
	 * node. NIL in the task of an unselected node, which only links its parents to its children.
	 */
	List *nodes;

	List *successors;
	int predecessors;
	int waiting_for;	/* how many of those have not ended */
	int position;		/* in the graph's order */
	int depth;			/* the tasks on the longest path to here */
	int height;			/* the tasks on the longest path from here */
	bool reads_sources; /* itself, or through views and ephemeral models */

	/* The scheduler's. A task comes up again when the run restarts: run/pin.h. */
	bool is_skipped;
	bool has_ended;
	bool has_failed;
	bool is_repeatable;
	bool is_outdated; /* a task that it waits for has run again */
	Tally tally;
} Task;

/* With tests_block, as in a build, tests also hold back what is downstream of them. */
extern List *plan_tasks(const Project *project, const Bitmapset *selected, bool tests_block);

/* Whether it has data tests that nothing waits for. */
extern bool task_is_leaf_test(const Task *task);

#endif
