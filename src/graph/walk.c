/* Walking the ref DAG, with queues rather than recursion: chains can be long. */
#include "postgres.h"

#include "miscadmin.h"

#include "graph/graph.h"

static const ProjectNode *
first_waiting_parent(const ProjectNode *node, const int *waiting)
{
	ListCell *cell;

	foreach (cell, node->parents)
	{
		const ProjectNode *parent = lfirst(cell);

		if (waiting[parent->index] > 0)
			return parent;
	}
	elog(ERROR, "node \"%s\" waits for no parent", node->unique_id);
}

/* A node that was never reached has a parent that was not, so going up must come round. */
static void
report_cycle(const Project *project, const int *waiting)
{
	int first = 0;
	const ProjectNode *start;
	const ProjectNode *node;
	Bitmapset *seen = NULL;
	StringInfoData path;
	ErrorPlace place;

	while (waiting[first] == 0)
		first++;
	for (start = list_nth(project->nodes, first); !bms_is_member(start->index, seen);
		 start = first_waiting_parent(start, waiting))
		seen = bms_add_member(seen, start->index);

	initStringInfo(&path);
	appendStringInfoString(&path, start->name);
	node = start;
	do
	{
		node = first_waiting_parent(node, waiting);
		appendStringInfo(&path, " -> %s", node->name);
	} while (node != start);

	node_place_push(&place, start);
	ereport(ERROR, errcode(ERRCODE_INVALID_RECURSION), errmsg("found a cycle: %s", path.data),
			errdetail("Each node on this path refers to the next."));
}

List *
graph_order(const Project *project)
{
	int *waiting = palloc(sizeof(int) * list_length(project->nodes));
	List *order = NIL;
	ListCell *cell;

	foreach (cell, project->nodes)
	{
		ProjectNode *node = lfirst(cell);

		waiting[node->index] = list_length(node->parents);
		if (node->parents == NIL)
			order = lappend(order, node);
	}
	for (int next = 0; next < list_length(order); next++)
	{
		const ProjectNode *node = list_nth(order, next);

		CHECK_FOR_INTERRUPTS();
		foreach (cell, node->children)
		{
			ProjectNode *child = lfirst(cell);

			if (--waiting[child->index] == 0)
				order = lappend(order, child);
		}
	}
	if (list_length(order) < list_length(project->nodes))
		report_cycle(project, waiting);
	pfree(waiting);
	return order;
}

static Bitmapset *
spread(const Project *project, const Bitmapset *nodes, int depth, bool upward)
{
	Bitmapset *reached = bms_copy(nodes);
	List *queue = NIL;
	int next = 0;

	for (int index = -1; (index = bms_next_member(nodes, index)) >= 0;)
		queue = lappend(queue, list_nth(project->nodes, index));

	for (int step = 0; step < depth && next < list_length(queue); step++)
	{
		for (int layer_end = list_length(queue); next < layer_end; next++)
		{
			const ProjectNode *node = list_nth(queue, next);
			ListCell *cell;

			CHECK_FOR_INTERRUPTS();
			foreach (cell, upward ? node->parents : node->children)
			{
				ProjectNode *neighbor = lfirst(cell);

				if (bms_is_member(neighbor->index, reached))
					continue;
				reached = bms_add_member(reached, neighbor->index);
				queue = lappend(queue, neighbor);
			}
		}
	}
	list_free(queue);
	return reached;
}

Bitmapset *
graph_with_ancestors(const Project *project, const Bitmapset *nodes, int depth)
{
	return spread(project, nodes, depth, true);
}

Bitmapset *
graph_with_descendants(const Project *project, const Bitmapset *nodes, int depth)
{
	return spread(project, nodes, depth, false);
}
