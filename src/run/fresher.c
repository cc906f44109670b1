/*
 * Which nodes have yet to take in the newest rows that checks of freshness have found.
 *
 * A node's intake says, for each checked source upstream, up to which check it
 * has that source's rows. A build can take in no more than the parents offer,
 * so a model that is built before the table that it reads still lags.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "catalog/recall.h"
#include "catalog/sources.h"
#include "graph/graph.h"
#include "project/tools.h"
#include "run/fresher.h"

static int64
run_of(const Value *runs, const Value *source)
{
	const Value *run_id = dict_lookup(runs, source);

	return run_id != NULL ? run_id->integer : 0;
}

/* For each source, the oldest check whose rows a parent of the node has. offers is by node. */
static Value *
offered_to(const ProjectNode *node, Value **offers)
{
	Value *least = value_dict();
	ListCell *cell;

	foreach (cell, node->parents)
	{
		const Value *offer = offers[((const ProjectNode *) lfirst(cell))->index];

		CHECK_FOR_INTERRUPTS();
		for (int i = 0; i < dict_count(offer); i++)
		{
			Value *source = dict_key_at(offer, i);

			if (dict_lookup(least, source) == NULL || run_of(offer, source) < run_of(least, source))
				dict_store(least, source, dict_value_at(offer, i));
		}
	}
	return least;
}

static Value *
offer_of_source(const ProjectNode *source, const Value *checks)
{
	Value *offer = value_dict();

	if (dict_get(checks, source->unique_id) != NULL)
		dict_set(offer, source->unique_id, dict_get(checks, source->unique_id));
	return offer;
}

/* A node's stored intake, reduced or extended to the sources that are upstream of it now. */
static Value *
intake_of(const Value *stored, const Value *upstream)
{
	Value *intake = value_dict();

	for (int i = 0; i < dict_count(upstream); i++)
		dict_store(intake, dict_key_at(upstream, i),
				   value_int(run_of(stored, dict_key_at(upstream, i))));
	return intake;
}

static bool
has_succeeded(const Value *results, const ProjectNode *node)
{
	const char *status = dict_get_str(dict_get(results, node->unique_id), "status");

	return status != NULL && node_status_from_name(status) == NODE_SUCCESS;
}

/* The intakes of the nodes that have a relation and a checked source, after those results. */
static Value *
intakes_after(const Workspace *workspace, const SourceState *state, const Value *results)
{
	const Project *project = workspace->project;
	Value **offers = palloc0(list_length(project->nodes) * sizeof(Value *));
	Value *intakes = value_dict();
	ListCell *cell;

	foreach (cell, graph_order(project))
	{
		const ProjectNode *node = lfirst(cell);
		Value *offered;
		Value *intake;

		if (graph_is_test(node))
			continue;
		offered = node->type == RESOURCE_SOURCE ? offer_of_source(node, state->checks)
												: offered_to(node, offers);
		offers[node->index] = offered;
		if (!node_is_relational(node) || dict_count(offered) == 0)
			continue;

		intake = has_succeeded(results, node)
					 ? offered
					 : intake_of(dict_get(state->intakes, node->unique_id), offered);
		dict_set(intakes, node->unique_id, intake);

		/* A view passes on its parents' rows, whenever it was built. */
		if (node_materialization(node) == NULL || strcmp(node_materialization(node), "view") != 0)
			offers[node->index] = intake;
	}
	return intakes;
}

/*
 * A source that feeds no relation has an intake of its own, which any build
 * brings up to date. It would otherwise be fresher never, or for ever.
 */
static void
add_unread_sources(const Workspace *workspace, const SourceState *state, Value *intakes,
				   bool is_built)
{
	const Value *checks = state->checks;
	Value *read = value_dict();

	for (int i = 0; i < dict_count(intakes); i++)
		dict_update(read, dict_value_at(intakes, i));
	for (int i = 0; i < dict_count(checks); i++)
	{
		const char *id = value_str(dict_key_at(checks, i));
		const ProjectNode *source = project_node(workspace->project, id);
		Value *offer;

		if (source == NULL || dict_get(read, id) != NULL)
			continue;
		offer = offer_of_source(source, checks);
		dict_set(intakes, id, is_built ? offer : intake_of(dict_get(state->intakes, id), offer));
	}
}

static bool
has_parent_among(const ProjectNode *node, const Value *nodes)
{
	ListCell *cell;

	foreach (cell, node->parents)
		if (dict_get(nodes, ((const ProjectNode *) lfirst(cell))->unique_id) != NULL)
			return true;
	return false;
}

SourceState
fresher_read_state(const Workspace *workspace)
{
	return (SourceState){catalog_read_source_checks(&workspace->build.target),
						 catalog_read_source_intakes(&workspace->build.target)};
}

Value *
fresher_nodes(const Workspace *workspace)
{
	SourceState state = fresher_read_state(workspace);
	Value *intakes = intakes_after(workspace, &state, NULL);
	Value *nodes = value_dict();
	ListCell *cell;

	add_unread_sources(workspace, &state, intakes, false);
	for (int i = 0; i < dict_count(intakes); i++)
	{
		const Value *intake = dict_value_at(intakes, i);

		CHECK_FOR_INTERRUPTS();
		for (int j = 0; j < dict_count(intake); j++)
		{
			Value *source = dict_key_at(intake, j);

			if (run_of(intake, source) >= run_of(state.checks, source))
				continue;
			dict_store(nodes, source, value_none());
			dict_store(nodes, dict_key_at(intakes, i), value_none());
		}
	}

	/* Tests, ephemeral models and exposures go with what they read. */
	foreach (cell, graph_order(workspace->project))
	{
		const ProjectNode *node = lfirst(cell);

		if (!node_is_relational(node) && has_parent_among(node, nodes))
			dict_set(nodes, node->unique_id, value_none());
	}
	return nodes;
}

void
fresher_end_run(const Workspace *workspace, int64 run_id, const SourceState *before)
{
	const TargetKey *key = &workspace->build.target;
	SourceState state = {dict_overlay(before->checks, NULL), before->intakes};
	const Value *checks;
	const Value *results;
	Value *intakes;

	/* A backfill leaves the newest rows to the next build, as any run may that reads only some. */
	if (!words_contain("build, run, snapshot", workspace->invocation.command) ||
		workspace->setup->options->first_day != NULL ||
		workspace->setup->options->event_time_start != NULL ||
		setup_is_for_development(workspace->setup))
		return;
	checks = catalog_read_source_checks(key);
	for (int i = 0; i < dict_count(checks); i++)
		if (dict_value_at(checks, i)->integer == run_id)
			dict_store(state.checks, dict_key_at(checks, i), dict_value_at(checks, i));
	if (dict_count(state.checks) == 0)
		return;
	results = recall_results(recall_run(key, RUN_ANY, value_int(run_id)));
	intakes = intakes_after(workspace, &state, results);
	add_unread_sources(workspace, &state, intakes, true);

	/*
	 * A node that this run did not build keeps what is stored, which
	 * another run may have raised.
	 */
	for (int i = 0; i < dict_count(intakes); i++)
	{
		const ProjectNode *node =
			project_node(workspace->project, value_str(dict_key_at(intakes, i)));

		if (node->type != RESOURCE_SOURCE && !has_succeeded(results, node))
			dict_store(intakes, dict_key_at(intakes, i), value_none());
	}
	catalog_write_source_intakes(key, intakes);
}
