/* The selected nodes as tasks, and which must wait for which. */
#include "postgres.h"

#include "miscadmin.h"

#include "graph/graph.h"
#include "materialize/job.h"
#include "run/plan.h"

/* The arrays are by ProjectNode.index. */
typedef struct Planner
{
	const Project *project;
	const Bitmapset *selected;
	bool tests_block;
	List *order;
	List *tasks;

	Task **task_of;
	Task **tests_of;		 /* the task for the tests that have only this parent */
	List **unit_tests_of;	 /* tasks that run just before the node */
	Bitmapset **descendants; /* made only if some test has several parents */
} Planner;

static bool
is_selected(const Planner *planner, const ProjectNode *node)
{
	return bms_is_member(node->index, planner->selected);
}

static Task *
add_task(Planner *planner)
{
	Task *task = palloc0(sizeof(Task));

	task->position = list_length(planner->tasks);
	planner->tasks = lappend(planner->tasks, task);
	return task;
}

static void
add_wait(Task *first, Task *then)
{
	first->successors = lappend(first->successors, then);
	then->predecessors++;
}

/* A node's unit tests wait for whatever it does. */
static void
hold_back(const Planner *planner, Task *first, const ProjectNode *node)
{
	ListCell *cell;

	add_wait(first, planner->task_of[node->index]);
	foreach (cell, planner->unit_tests_of[node->index])
		add_wait(first, lfirst(cell));
}

static const Bitmapset *
descendants_of(Planner *planner, const ProjectNode *node)
{
	if (planner->descendants != NULL)
		return planner->descendants[node->index];

	planner->descendants = palloc0(list_length(planner->order) * sizeof(Bitmapset *));
	for (int i = list_length(planner->order) - 1; i >= 0; i--)
	{
		const ProjectNode *parent = list_nth(planner->order, i);
		Bitmapset **below = &planner->descendants[parent->index];
		ListCell *cell;

		CHECK_FOR_INTERRUPTS();
		foreach (cell, parent->children)
		{
			const ProjectNode *child = lfirst(cell);

			if (!graph_is_test(child))
				*below = bms_add_member(bms_add_members(*below, planner->descendants[child->index]),
										child->index);
		}
	}
	return planner->descendants[node->index];
}

static bool
test_gates(Planner *planner, const ProjectNode *test, const ProjectNode *node)
{
	ListCell *cell;

	if (!is_selected(planner, node) || !node_is_relational(node) ||
		!materialize_can_withhold(planner->project, node))
		return false;
	foreach (cell, test->parents)
	{
		const ProjectNode *other = lfirst(cell);

		if (other != node && other->type != RESOURCE_SOURCE &&
			!bms_is_member(node->index, descendants_of(planner, other)))
			return false;
	}
	return true;
}

/* As in dbt, a failed test holds back models and snapshots, but no exposure or saved query. */
static bool
waits_for_tests(const ProjectNode *node)
{
	return node->type == RESOURCE_MODEL || node->type == RESOURCE_SNAPSHOT;
}

/* As in dbt, a test holds back the nodes that descend from all of its parents. */
static void
hold_back_downstream(Planner *planner, Task *task, const ProjectNode *test)
{
	Bitmapset *below;
	ListCell *cell;

	if (list_length(test->parents) == 1)
	{
		foreach (cell, ((const ProjectNode *) linitial(test->parents))->children)
			if (waits_for_tests(lfirst(cell)))
				hold_back(planner, task, lfirst(cell));
		return;
	}

	below = bms_copy(descendants_of(planner, linitial(test->parents)));
	for_each_from (cell, test->parents, 1)
		below = bms_int_members(below, descendants_of(planner, lfirst(cell)));
	for (int index = -1; (index = bms_next_member(below, index)) >= 0;)
	{
		const ProjectNode *node = list_nth(planner->project->nodes, index);

		/* The node's descendants wait for the node, and so need no wait of their own. */
		if (waits_for_tests(node))
			hold_back(planner, task, node);
		below = bms_del_members(below, descendants_of(planner, node));
	}
	bms_free(below);
}

static Task *
task_after_parents(Planner *planner, const ProjectNode *test)
{
	Task *task = add_task(planner);
	ListCell *cell;

	foreach (cell, test->parents)
		add_wait(planner->task_of[((const ProjectNode *) lfirst(cell))->index], task);
	if (planner->tests_block && test->type == RESOURCE_TEST && test->parents != NIL)
		hold_back_downstream(planner, task, test);
	return task;
}

static Task *
task_for_data_test(Planner *planner, const ProjectNode *test)
{
	ListCell *cell;
	Task **shared;

	foreach (cell, test->parents)
	{
		const ProjectNode *parent = lfirst(cell);

		if (planner->tests_block && test_gates(planner, test, parent))
			return planner->task_of[parent->index];
	}
	if (list_length(test->parents) != 1)
		return task_after_parents(planner, test);

	shared = &planner->tests_of[((const ProjectNode *) linitial(test->parents))->index];
	if (*shared == NULL)
		*shared = task_after_parents(planner, test);
	return *shared;
}

static Task *
task_for_unit_test(Planner *planner, const ProjectNode *test)
{
	const ProjectNode *model = test->parents != NIL ? linitial(test->parents) : NULL;
	Task *task;

	if (!planner->tests_block || model == NULL)
		return task_after_parents(planner, test);
	task = add_task(planner);
	add_wait(task, planner->task_of[model->index]);
	planner->unit_tests_of[model->index] = lappend(planner->unit_tests_of[model->index], task);
	return task;
}

static void
add_tests(Planner *planner, ResourceType type, Task *(*task_for)(Planner *, const ProjectNode *) )
{
	ListCell *cell;

	foreach (cell, planner->order)
	{
		ProjectNode *test = lfirst(cell);

		CHECK_FOR_INTERRUPTS();
		if (test->type == type && is_selected(planner, test))
		{
			Task *task = task_for(planner, test);

			task->nodes = lappend(task->nodes, test);
		}
	}
}

static void
measure_paths(const List *tasks)
{
	List *order = NIL;
	ListCell *cell;
	ListCell *next;

	foreach (cell, tasks)
	{
		Task *task = lfirst(cell);

		task->waiting_for = task->predecessors;
		if (task->waiting_for == 0)
			order = lappend(order, task);
	}
	foreach (cell, order)
	{
		const Task *task = lfirst(cell);

		foreach (next, task->successors)
		{
			Task *successor = lfirst(next);

			successor->depth = Max(successor->depth, task->depth + (task->nodes != NIL));
			if (--successor->waiting_for == 0)
				order = lappend(order, successor);
		}
	}
	if (list_length(order) != list_length(tasks))
		elog(ERROR, "tasks wait for each other");

	for (int i = list_length(order) - 1; i >= 0; i--)
	{
		Task *task = list_nth(order, i);

		foreach (next, task->successors)
			task->height = Max(task->height, ((Task *) lfirst(next))->height);
		task->height += task->nodes != NIL;
	}
}

/* Whether a query of the node reads the rows of its parents. A custom materialization may be a
 * view. */
static bool
passes_reads_on(const Project *project, const ProjectNode *node)
{
	const Materialization *builtin = builtin_find(node_materialization(node));

	return node->type == RESOURCE_MODEL &&
		   (builtin == NULL || builtin->kind == RELATION_VIEW ||
			macro_find_materialization(project->macros, builtin->name) != NULL);
}

static void
find_source_readers(const Planner *planner)
{
	Bitmapset *readers = NULL;
	ListCell *cell;
	ListCell *inner;

	foreach (cell, planner->order)
	{
		const ProjectNode *node = lfirst(cell);

		foreach (inner,
				 node_is_relational(node) || node_is_ephemeral(node) || node->type == RESOURCE_TEST
					 ? node->parents
					 : NIL)
		{
			const ProjectNode *parent = lfirst(inner);

			if (parent->type == RESOURCE_SOURCE || (bms_is_member(parent->index, readers) &&
													passes_reads_on(planner->project, parent)))
				readers = bms_add_member(readers, node->index);
		}
	}
	foreach (cell, planner->tasks)
	{
		Task *task = lfirst(cell);

		foreach (inner, task->nodes)
			task->reads_sources |=
				bms_is_member(((const ProjectNode *) lfirst(inner))->index, readers);
	}
}

List *
plan_tasks(const Project *project, const Bitmapset *selected, bool tests_block)
{
	int count = list_length(project->nodes);
	Planner planner = {
		.project = project,
		.selected = selected,
		.tests_block = tests_block,
		.order = graph_order(project),
		.task_of = palloc0(count * sizeof(Task *)),
		.tests_of = palloc0(count * sizeof(Task *)),
		.unit_tests_of = palloc0(count * sizeof(List *)),
	};
	ListCell *cell;
	ListCell *parent;

	foreach (cell, planner.order)
	{
		ProjectNode *node = lfirst(cell);

		planner.task_of[node->index] = add_task(&planner);
		if (!graph_is_test(node) && is_selected(&planner, node))
			planner.task_of[node->index]->nodes = list_make1(node);
	}
	add_tests(&planner, RESOURCE_UNIT_TEST, task_for_unit_test);
	add_tests(&planner, RESOURCE_TEST, task_for_data_test);

	foreach (cell, planner.order)
	{
		const ProjectNode *node = lfirst(cell);

		CHECK_FOR_INTERRUPTS();
		foreach (parent, node->parents)
			hold_back(&planner, planner.task_of[((const ProjectNode *) lfirst(parent))->index],
					  node);
	}
	measure_paths(planner.tasks);
	find_source_readers(&planner);
	return planner.tasks;
}

bool
task_is_leaf_test(const Task *task)
{
	return task->nodes != NIL && task->height == 1 &&
		   ((const ProjectNode *) linitial(task->nodes))->type == RESOURCE_TEST;
}
