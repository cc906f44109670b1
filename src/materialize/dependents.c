/* Restoring the views and other Dependents that an engine has dropped for a change. */
#include "postgres.h"

#include "miscadmin.h"

#include "backend/locks.h"
#include "compile/compile.h"
#include "graph/graph.h"
#include "materialize/dependents.h"
#include "materialize/makers.h"
#include "materialize/overrides.h"

/* The state of predicting the columns that nodes will have once this run has built them. */
typedef struct Inference
{
	const Build *build;
	Bitmapset *built; /* the changed node and its ancestors */
	Value *inputs;	  /* by unique id: a query with the node's future columns */
	bool has_pending; /* some node upstream of the view is still to be built */
	bool is_unknown;  /* there is no telling what columns one of them will have */

	const ProjectNode *node; /* the one being described */
	List *columns;
} Inference;

/* A view of the project that is given its model's query ahead of its turn. */
typedef struct Redefinition
{
	const Build *build;
	const ProjectNode *node;
	const Dependent *view;
} Redefinition;

static bool
is_selected(const Build *build, const ProjectNode *node)
{
	return node != NULL && bms_is_member(node->index, build->selected);
}

static bool
is_view(const ProjectNode *node)
{
	return node != NULL && (node_is_materialized_as(node, "view") ||
							node_is_materialized_as(node, "materialized_view"));
}

static void
describe_node(void *arg)
{
	Inference *inference = arg;
	Engine *engine = inference->build->project->invocation->engine;
	Compiler *compiler = compiler_create_mocked(inference->build->project, inference->node,
												&(Mocks){.inputs = inference->inputs});

	inference->columns = engine->methods->describe_query(engine, compile_node(compiler));
}

/*
 * Whether the model is only SQL. Macros, hooks and headers may need the real parents, so with those
 * a failure on mocked inputs proves nothing.
 */
static bool
is_plain_sql(const Project *project, const ProjectNode *node)
{
	return node->type == RESOURCE_MODEL && node_callees(node) == NIL &&
		   node->config.pre_hooks == NIL && node->config.sql_header == NULL;
}

/* Predicts the node's columns. Returns false if its query is sure to fail. */
static bool
infer_columns(Inference *inference, const ProjectNode *node)
{
	inference->node = node;
	if (node->type == RESOURCE_MODEL &&
		engine_rehearse(inference->build->project->invocation->engine, describe_node, inference) ==
			NULL)
		return true;
	inference->is_unknown = !is_plain_sql(inference->build->project, node);
	return inference->is_unknown;
}

static bool
will_get_its_query(const Inference *inference, const ProjectNode *node)
{
	const Build *build = inference->build;
	Engine *engine = build->project->invocation->engine;
	const char *policy = node->config.on_schema_change;

	if (!is_selected(build, node) || bms_is_member(node->index, inference->built))
		return false;
	if (engine->methods->relation_kind(engine, &node->relation) == RELATION_ABSENT)
		return true;
	return node->type == RESOURCE_MODEL && (!node_is_materialized_as(node, "incremental") ||
											node_is_fully_refreshed(build->project, node) ||
											(policy != NULL && strcmp(policy, "ignore") != 0));
}

/* Mocks each parent of the node with its future columns. Returns false if one is sure to fail. */
static bool
infer_parents(Inference *inference, const ProjectNode *node)
{
	const Project *project = inference->build->project;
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
					? engine_empty_query(project->invocation->engine, inference->columns)
					: psprintf("select * from %s", value_str(resolver_relation(project, parent))));
	}
	return true;
}

/*
 * Whether a node whose view is in the way may be built in its turn. A view model has just failed
 * on its present parents, so one of them has to change first.
 */
static bool
may_be_built_later(const Build *build, const ProjectNode *node, const ProjectNode *cause)
{
	Inference inference = {.build = build, .inputs = value_dict()};

	if (cause != NULL)
		inference.built =
			graph_with_ancestors(build->project, bms_make_singleton(cause->index), GRAPH_ANY_DEPTH);
	return infer_parents(&inference, node) && (inference.has_pending || !is_view(node)) &&
		   (inference.is_unknown || infer_columns(&inference, node));
}

/* Remakes a view from its model. It may show more now, so obsolete grants are revoked at once. */
static void
define_from_model(void *arg)
{
	const Redefinition *redefinition = arg;
	const Build *build = redefinition->build;
	Engine *engine = build->project->invocation->engine;
	Job job = {build, redefinition->node, engine, redefinition->view->relation};
	Override override = node_is_materialized_as(job.node, "view")
							? OVERRIDE_CREATE_VIEW
							: OVERRIDE_CREATE_MATERIALIZED_VIEW;
	TableSpec spec = {job.target};

	job.compiler = compiler_create(build->project, job.node);

	/* An emptied or sampled run may thin only the nodes that it selects, each in its turn. */
	compiler_lift_limits(job.compiler);
	spec.query = compile_node(job.compiler);
	if (job_overrides(&job, override))
		prototype_read_view(&job, &spec, override);
	engine->methods->restore(engine, redefinition->view, spec.query);
	job.provenance = provenance_read(build, &job.target);
	makers_revoke_obsolete_access(&job);
}

/* The view model that a dependent is, or NULL. */
static const ProjectNode *
model_of(const Build *build, const Dependent *dependent)
{
	const ProjectNode *node =
		dependent->is_view ? resolver_node_at(build->project, &dependent->relation) : NULL;

	return is_view(node) ? node : NULL;
}

static bool
redefine(const Build *build, const ProjectNode *model, const Dependent *view)
{
	ErrorData *error = engine_try(build->project->invocation->engine, define_from_model,
								  &(Redefinition){build, model, view});

	if (error != NULL && backend_is_lock_failure(error))
		ReThrowError(error);
	return error == NULL;
}

/*
 * Handles a view that neither its model's query nor its old one can make: it gets a placeholder, or
 * stays dropped if it is an orphan. Returns false if neither applies.
 */
static bool
do_without(const Build *build, const Dependent *view, const ErrorData *error)
{
	Engine *engine = build->project->invocation->engine;
	const ProjectNode *node = resolver_node_at(build->project, &view->relation);
	RelationKey key = provenance_key(engine, &view->relation);

	if (is_selected(build, node) &&
		may_be_built_later(build, node, resolver_node_at(build->project, &view->changed)))
		engine->methods->restore_placeholder(engine, view);
	else if (node == NULL && dict_get_bool(provenance_find(build, &key), "is_own", false))
		ereport(WARNING, errcode(error->sqlerrcode),
				errmsg("dropping %s, which the project no longer builds, because %s",
					   view->description, error->message));
	else
		return false;
	return true;
}

static bool
has_known_maker(const Build *build, const Dependent *dependent)
{
	Provenance *provenance = provenance_read(build, &dependent->relation);

	return provenance_is_own(provenance) && dict_get(provenance->makers, dependent->key) != NULL;
}

/* Whether this run goes on to the hook or contract that made the dependent, if it still has it. */
static bool
is_made_later(const Build *build, const Dependent *dependent)
{
	const ProjectNode *node = resolver_node_at(build->project, &dependent->relation);
	const ProjectNode *changed = resolver_node_at(build->project, &dependent->changed);

	if (node == NULL || dependent->key == NULL)
		return false;

	/* Without a policy that lets them in, readers see fewer rows meanwhile, and never more. */
	if (!dependent->is_foreign_key)
		return node == changed && has_known_maker(build, dependent);
	if (!is_selected(build, node) || !list_member_ptr(node->parents, changed))
		return false;
	if (!dependent->is_of_contract)
		return has_known_maker(build, dependent);
	return node_is_materialized_as(node, "table") || node_is_fully_refreshed(build->project, node);
}

/* Leaves what no longer fits to the hook or contract that is to make it again, or returns false. */
static bool
leave_to_its_maker(const Build *build, const Dependent *dependent, const ErrorData *error)
{
	if (backend_is_lock_failure(error) || !is_made_later(build, dependent))
		return false;
	ereport(WARNING, errcode(error->sqlerrcode),
			errmsg("dropping %s for its %s to make again, because %s", dependent->description,
				   dependent->is_of_contract ? "contract" : "hook", error->message));
	return true;
}

static List *
restore(const Build *build, const List *dependents, bool is_before_hooks)
{
	for (int i = list_length(dependents) - 1; i >= 0; i--)
	{
		const Dependent *dependent = list_nth(dependents, i);
		const ProjectNode *model = model_of(build, dependent);
		const ErrorData *error;

		CHECK_FOR_INTERRUPTS();
		if (model != NULL && redefine(build, model, dependent))
			continue;
		error = engine_try_restoring(build->project->invocation->engine, dependent, NULL);
		if (error == NULL)
			continue;

		/* A post-hook may yet make the key that a foreign key needs. */
		if (!(is_before_hooks && dependent->is_foreign_key) &&
			leave_to_its_maker(build, dependent, error))
			continue;
		if (is_before_hooks &&
			(!dependent->is_view || error->sqlerrcode == ERRCODE_UNDEFINED_COLUMN))
			return list_truncate(list_copy(dependents), i + 1);
		if (!dependent->is_view || !do_without(build, dependent, error))
			dependent_refuse(dependent, error, model != NULL);
	}
	return NIL;
}

void
dependents_restore(const Build *build, const List *dependents)
{
	restore(build, dependents, false);
}

List *
dependents_restore_before_hooks(const Build *build, const List *dependents)
{
	return restore(build, dependents, true);
}

/*
 * Drops a relation, and restores what depended on it.
 *
 * A materialization in dbt's style renames the old table and then drops it. The project's views
 * have followed the old table, and are made again on the new one. If that does not exist yet, they
 * get placeholders.
 */
static void
drop_relation(const Build *build, const RelationName *name, bool moves_models)
{
	Engine *engine = build->project->invocation->engine;
	List *dependents = engine->methods->drop(engine, name);

	for (int i = list_length(dependents) - 1; i >= 0; i--)
	{
		const Dependent *dependent = list_nth(dependents, i);
		const ProjectNode *model = moves_models ? model_of(build, dependent) : NULL;
		const char *dropped = engine_relation_key(&dependent->changed);

		if (model == NULL && strcmp(engine_relation_key(&dependent->relation), dropped) != 0 &&
			engine_try_restoring(engine, dependent, NULL) != NULL)
			ereport(
				ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
				errmsg("cannot drop %s, because %s depends on it", dropped, dependent->description),
				errhint("It is not part of the project. Drop it yourself if it may go."));
		if (model == NULL || redefine(build, model, dependent))
			continue;
		engine->methods->restore_placeholder(engine, dependent);
		if (!is_selected(build, model))
			ereport(WARNING, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("%s cannot be read until it is built again", dependent->description));
	}
}

void
dependents_drop_relation(const Build *build, const RelationName *name)
{
	drop_relation(build, name, true);
}

void
dependents_drop_unused_relation(const Build *build, const RelationName *name)
{
	drop_relation(build, name, false);
}
