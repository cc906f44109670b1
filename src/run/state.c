/* What runs leave for the state, result and source_status selectors. */
#include "postgres.h"

#include "catalog/recall.h"
#include "catalog/state.h"
#include "graph/fingerprint.h"
#include "run/fresher.h"
#include "run/state.h"

static Value *
recall(const void *state, PastFact fact)
{
	const Workspace *workspace = state;
	const TargetKey *key = &workspace->build.target;

	switch (fact)
	{
		case PAST_FINGERPRINTS:
			return catalog_read_state(key);
		case PAST_RESULTS:
			return recall_results(recall_run(key, RUN_OF_NODES, NULL));
		case PAST_FRESHER:
			return fresher_nodes(workspace);
	}
	pg_unreachable();
}

Bitmapset *
state_select(const Workspace *workspace, Selection selection)
{
	return graph_select(workspace->project, &selection, &(Past){recall, workspace});
}

Value *
state_current_nodes(const Workspace *workspace)
{
	Value *current = value_list();
	ListCell *cell;

	foreach (cell, workspace->project->nodes)
		value_append(current, value_string(((const ProjectNode *) lfirst(cell))->unique_id));
	return current;
}

static Bitmapset *
selected_nodes(const Workspace *workspace)
{
	Bitmapset *nodes = NULL;
	ListCell *cell;

	foreach (cell, value_strings(workspace->invocation.selected))
		nodes = bms_add_member(nodes, project_node(workspace->project, lfirst(cell))->index);
	return nodes;
}

void
state_begin_run(const Workspace *workspace)
{
	const Project *project = workspace->project;

	catalog_prune_state(&workspace->build.target, state_current_nodes(workspace));
	catalog_narrow_state(
		&workspace->build.target,
		fingerprints_of(project, fingerprints_touched(project, selected_nodes(workspace))));
}

void
state_end_run(const Workspace *workspace)
{
	const Project *project = workspace->project;

	if (strcmp(workspace->invocation.command, "build") == 0)
		catalog_write_state(
			&workspace->build.target,
			fingerprints_of(project, fingerprints_settled(project, selected_nodes(workspace))));
}
