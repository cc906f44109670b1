/*
 * Which ephemeral models can be computed once for several tables.
 *
 * A table may share one if it waits for no node that the ephemeral model does not wait for. All
 * such tables could have started at the same moment, so none should see newer rows.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "compile/ctes.h"
#include "graph/graph.h"
#include "materialize/sharing.h"

/* The nodes that are reached in one direction without passing through a relation. */
static List *
neighbours(const ProjectNode *node, bool upstream)
{
	List *found = list_make1(unconstify(ProjectNode *, node));
	Bitmapset *seen = NULL;
	ListCell *cell;
	ListCell *next;

	foreach (cell, found)
	{
		const ProjectNode *from = lfirst(cell);

		CHECK_FOR_INTERRUPTS();
		if (from != node && !node_is_ephemeral(from))
			continue;
		foreach (next, upstream ? from->parents : from->children)
		{
			ProjectNode *to = lfirst(next);

			if (!bms_is_member(to->index, seen))
				found = lappend(found, to);
			seen = bms_add_member(seen, to->index);
		}
	}
	return list_delete_first(found);
}

static bool
may_share(const ProjectNode *reader, const Bitmapset *settled)
{
	ListCell *cell;

	if (!node_is_materialized_as(reader, "table") || reader->config.pre_hooks != NIL ||
		reader->config.sql_header != NULL)
		return false;
	foreach (cell, neighbours(reader, true))
	{
		const ProjectNode *parent = lfirst(cell);

		if (node_is_relational(parent) && !bms_is_member(parent->index, settled))
			return false;
	}
	return true;
}

static bool
is_shared(const Job *job, const ProjectNode *ephemeral)
{
	Bitmapset *settled = graph_with_ancestors(
		job->build->project, bms_make_singleton(ephemeral->index), GRAPH_ANY_DEPTH);
	ListCell *cell;

	if (!may_share(job->node, settled))
		return false;
	foreach (cell, neighbours(ephemeral, false))
	{
		const ProjectNode *other = lfirst(cell);

		if (other != job->node && bms_is_member(other->index, job->build->selected) &&
			may_share(other, settled))
			return true;
	}
	return false;
}

const SharedCtes *
sharing_find(const Job *job)
{
	SharedCtes *shared = palloc0(sizeof(SharedCtes));
	ListCell *cell;

	/* A statement that the template ran may have changed rows or settings. */
	if (job->build->store == 0 || job->engine->session->script_count > 0)
		return NULL;
	shared->store = job->build->store;
	foreach (cell, neighbours(job->node, true))
	{
		const ProjectNode *parent = lfirst(cell);

		if (node_is_ephemeral(parent) && is_shared(job, parent))
			shared->names = lappend(shared->names, ctes_usual_name(parent));
	}
	return shared->names != NIL ? shared : NULL;
}
