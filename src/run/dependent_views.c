/* What the project wants of its views, when the engine has to make them again for a parent. */
#include "postgres.h"

#include "miscadmin.h"

#include "compile/compile.h"
#include "engine/transaction.h"
#include "graph/graph.h"
#include "materialize/makers.h"
#include "run/dependent_views.h"

/* Working out the columns that nodes will have once this run has built them. */
typedef struct Inference
{
	const Workspace *workspace;
	Bitmapset *built; /* the changed node and its ancestors */
	Value *inputs;	  /* by unique id: a query with the node's future columns */
	bool has_pending; /* some node upstream of the view is still to be built */
	bool is_unknown;  /* there is no telling what columns one of them will have */

	const ProjectNode *node; /* the one being described */
	List *columns;
} Inference;

static bool
is_selected(const Workspace *workspace, const ProjectNode *node)
{
	return node != NULL && bms_is_member(node->index, workspace->build.selected);
}

static bool
is_materialized_as(const ProjectNode *node, const char *name)
{
	return node != NULL && node_materialization(node) != NULL &&
		   strcmp(node_materialization(node), name) == 0;
}

static bool
is_view(const ProjectNode *node)
{
	return is_materialized_as(node, "view") || is_materialized_as(node, "materialized_view");
}

static const char *
current_query(void *state, const RelationName *view)
{
	Workspace *workspace = state;
	const ProjectNode *node = workspace_relation_node(workspace, view);

	return is_view(node) ? compile_node(compiler_create(workspace->project, node)) : NULL;
}

/* A redefined view's new columns must not be read under a grant that the project has taken away. */
static void
was_redefined(void *state, const RelationName *view)
{
	Workspace *workspace = state;

	makers_revoke_obsolete_access(&(Job){
		.build = &workspace->build,
		.node = workspace_relation_node(workspace, view),
		.provenance = provenance_read(&workspace->build, view),
	});
}

static bool
is_node(void *state, const RelationName *relation)
{
	return workspace_relation_node(state, relation) != NULL;
}

static bool
is_pending(void *state, const RelationName *relation)
{
	return is_selected(state, workspace_relation_node(state, relation));
}

static void
describe_node(void *arg)
{
	Inference *inference = arg;
	Engine *engine = inference->workspace->invocation.engine;
	Compiler *compiler = compiler_create_mocked(inference->workspace->project, inference->node,
												&(Mocks){.inputs = inference->inputs});

	inference->columns = engine->methods->describe_query(engine, compile_node(compiler));
}

static void
rehearse_description(void *inference)
{
	transaction_rehearse(describe_node, inference);
}

/* Macros, hooks and headers may need the real parents, so their failure here proves nothing. */
static bool
is_plain_sql(const Project *project, const ProjectNode *node)
{
	return node->type == RESOURCE_MODEL && node_callees(project, node) == NIL &&
		   !value_is_true(dict_get(node->config, "pre-hook")) &&
		   !value_is_true(dict_get(node->config, "sql_header"));
}

/* False if the node's query is sure to fail. */
static bool
infer_columns(Inference *inference, const ProjectNode *node)
{
	inference->node = node;
	if (node->type == RESOURCE_MODEL && transaction_try(rehearse_description, inference) == NULL)
		return true;
	inference->is_unknown = !is_plain_sql(inference->workspace->project, node);
	return inference->is_unknown;
}

static const char *
query_with_columns(const Engine *engine, const List *columns)
{
	StringInfoData list;
	ListCell *cell;

	initStringInfo(&list);
	foreach (cell, columns)
	{
		const ColumnInfo *column = lfirst(cell);

		appendStringInfo(&list, "%scast(null as %s) as %s", list.len > 0 ? ", " : "", column->type,
						 engine_quote_identifier(engine, column->name));
	}
	return psprintf("select %s", list.data);
}

static bool
will_get_its_query(const Inference *inference, const ProjectNode *node)
{
	const Workspace *workspace = inference->workspace;
	Engine *engine = workspace->invocation.engine;
	const char *policy = dict_get_str(node->config, "on_schema_change");

	if (!is_selected(workspace, node) || bms_is_member(node->index, inference->built))
		return false;
	if (engine->methods->relation_kind(engine, &node->relation) == RELATION_ABSENT)
		return true;
	return node->type == RESOURCE_MODEL &&
		   (!is_materialized_as(node, "incremental") || workspace->setup->options->full_refresh ||
			(policy != NULL && strcmp(policy, "ignore") != 0));
}

/* Gives each parent of the node an input. False if one of them is sure to fail. */
static bool
infer_parents(Inference *inference, const ProjectNode *node)
{
	const Project *project = inference->workspace->project;
	ListCell *cell;

	check_stack_depth();
	foreach (cell, node->parents)
	{
		const ProjectNode *parent = lfirst(cell);
		bool is_to_be_built;

		CHECK_FOR_INTERRUPTS();
		if (inference->is_unknown || dict_get(inference->inputs, parent->unique_id) != NULL)
			continue;
		is_to_be_built = node_is_relational(parent) && will_get_its_query(inference, parent);
		inference->has_pending |= is_to_be_built;
		if ((is_to_be_built || node_is_ephemeral(parent)) && !infer_parents(inference, parent))
			return false;
		if (is_to_be_built && !inference->is_unknown && !infer_columns(inference, parent))
			return false;
		if (!node_is_ephemeral(parent))
			dict_set_str(
				inference->inputs, parent->unique_id,
				is_to_be_built
					? query_with_columns(project->invocation->engine, inference->columns)
					: psprintf("select * from %s", value_str(compile_relation(project, parent))));
	}
	return true;
}

static bool
awaits_parents(const Workspace *workspace, const ProjectNode *node, const ProjectNode *cause)
{
	Inference inference = {.workspace = workspace, .inputs = value_dict()};

	Assert(is_view(node));
	if (cause != NULL)
		inference.built = graph_with_ancestors(workspace->project, bms_make_singleton(cause->index),
											   GRAPH_ANY_DEPTH);
	return infer_parents(&inference, node) && inference.has_pending &&
		   (inference.is_unknown || infer_columns(&inference, node));
}

static ViewFate
fate(void *state, const RelationName *view, const RelationName *changed)
{
	Workspace *workspace = state;
	const ProjectNode *node = workspace_relation_node(workspace, view);
	RelationKey key = provenance_key(workspace->invocation.engine, view);

	if (is_selected(workspace, node) &&
		(!is_view(node) ||
		 awaits_parents(workspace, node, workspace_relation_node(workspace, changed))))
		return VIEW_IS_PENDING;
	if (node == NULL &&
		dict_get_bool(catalog_relation_find(&workspace->build.target, &key), "is_own", false))
		return VIEW_IS_ORPHAN;
	return VIEW_IS_NEEDED;
}

ViewOwner
dependent_views_owner(Workspace *workspace)
{
	return (ViewOwner){
		.current_query = current_query,
		.was_redefined = was_redefined,
		.fate = fate,
		.is_node = is_node,
		.is_pending = is_pending,
		.state = workspace,
	};
}
