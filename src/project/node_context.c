/* The names that a project and a node add to a template's context. */
#include "postgres.h"

#include "context/relation.h"
#include "context/shared.h"
#include "project/parser.h"

typedef struct NodeScope
{
	const Project *project;
	const ProjectNode *node; /* or NULL */
	const char *package;
	TemplateContext *context;
} NodeScope;

Value *
node_relation_value(const Project *project, const ProjectNode *node)
{
	return relation_value(project->invocation->engine, node_written_name(node), RELATION_ABSENT,
						  node->quoting);
}

static Value *
make_this(void *state)
{
	const NodeScope *scope = state;

	if (scope->node->type == RESOURCE_OPERATION)
		return value_none();
	return node_relation_value(scope->project, scope->node);
}

static Value *
make_model(void *state)
{
	const NodeScope *scope = state;

	return manifest_model(scope->project, scope->node);
}

static Value *
make_graph(void *state)
{
	const NodeScope *scope = state;
	Value *graph = manifest_graph(scope->project);

	shared_state_attach(scope->context, graph);
	return graph;
}

static Value *
call_metric(void *state, const CallArgs *args)
{
	const NodeScope *scope = state;

	return metric_object(scope->project,
						 reference_resolve(scope->project, scope->package, REFERENCE_METRIC, args),
						 args);
}

static NodeScope *
scope_create(const Project *project, const ProjectNode *node)
{
	NodeScope *scope = palloc(sizeof(NodeScope));

	*scope = (NodeScope){project, node, node != NULL ? node->package : project->name};
	return scope;
}

TemplateContext *
node_context_create(const Project *project, const ProjectNode *node, ContextPhase phase)
{
	const Engine *engine = project->invocation->engine;
	NodeScope *scope = scope_create(project, node);
	TemplateContext *context =
		context_create(project->invocation, project->macros, scope->package, phase);

	context_set_vars(context, package_named(project, scope->package)->var_scopes);
	context_set_settings(context, project->settings);
	context_set(context, "database",
				value_string(node ? node_written_name(node)->database : engine->database));
	context_set(context, "schema",
				value_string(node ? node_written_name(node)->schema : engine->schema));
	if (node != NULL)
		context_set_lazy(context, "this", make_this, scope);
	if (node != NULL && ((const Draft *) node)->subject != NULL)
	{
		generic_test_provide_arguments(context, node);

		/* dbt parses a generic test with all the macros that it leads to in one scope. */
		if (phase == CONTEXT_PARSE)
			context_open_packages(context);
	}
	return context;
}

TemplateContext *
project_context(const Project *project, const ProjectNode *node)
{
	TemplateContext *context = node_context_create(project, node, CONTEXT_EXECUTE);
	NodeScope *scope = scope_create(project, node);

	scope->context = context;
	context_set_lazy(context, "graph", make_graph, scope);
	context_set(context, "metric", value_function("metric", call_metric, scope));
	if (node != NULL)
		context_set_lazy(context, "model", make_model, scope);
	return context;
}
