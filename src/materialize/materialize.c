/* The life cycle of a model, seed or snapshot: compile, hooks, build, test, publish. */
#include "postgres.h"

#include "context/relation.h"
#include "engine/transaction.h"
#include "materialize/data_test.h"
#include "materialize/gate.h"
#include "materialize/makers.h"
#include "materialize/ownership.h"
#include "materialize/watermarks.h"

/* A deadlock's victim has done nothing wrong, and its rollback lets the other go on. */
#define MOST_TRIES 4

typedef struct Materialization
{
	const char *name;
	void (*build)(Job *job);
	RelationKind kind;
	bool accumulates; /* its rows cannot be had again from the project and its sources */
} Materialization;

typedef struct LifeCycle
{
	Job job;
	const Materialization *builtin; /* once compiled, or once custom has called it */
	const Macro *custom;
	bool is_compiled;
	bool is_committed;
	List *held_references;

	const List *tests;
	Gate *gate;
	List *test_results;
	bool is_withheld;
	ErrorData *error; /* of the work inside the gate */
} LifeCycle;

static const Materialization materializations[] = {
	{"view", materialize_view, RELATION_VIEW},
	{"table", materialize_table, RELATION_TABLE},
	{"materialized_view", materialize_materialized_view, RELATION_MATERIALIZED_VIEW},
	{"incremental", materialize_incremental, RELATION_TABLE, .accumulates = true},
	{"snapshot", materialize_snapshot, RELATION_TABLE, .accumulates = true},
	{"seed", materialize_seed, RELATION_TABLE},
};

static const Materialization *
find_builtin(const char *name)
{
	for (size_t i = 0; name != NULL && i < lengthof(materializations); i++)
	{
		if (strcmp(materializations[i].name, name) == 0)
			return &materializations[i];
	}
	return NULL;
}

bool
materialize_can_withhold(const Project *project, const ProjectNode *node)
{
	const Materialization *builtin = find_builtin(node_materialization(node));
	const char *publish = dict_get_str(node->config, "publish");

	return project->invocation->engine->traits->is_transactional && builtin != NULL &&
		   builtin->kind == RELATION_TABLE && (publish == NULL || strcmp(publish, "always") != 0) &&
		   macro_find_materialization(project->macros, builtin->name) == NULL;
}

static const Materialization *
require_builtin(const ProjectNode *node, const char *name)
{
	const Materialization *builtin = find_builtin(name);
	List *names = list_make1("ephemeral");

	if (builtin != NULL &&
		((builtin->build == materialize_seed) != (node->type == RESOURCE_SEED) ||
		 (builtin->build == materialize_snapshot && node->type != RESOURCE_SNAPSHOT)))
		ereport(
			ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
			errmsg("a %s cannot be materialized as \"%s\"", resource_type_name(node->type), name));
	if (builtin != NULL)
		return builtin;

	for (size_t i = 0; i < lengthof(materializations); i++)
		names = lappend(names, unconstify(char *, materializations[i].name));
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
			errmsg("materialization \"%s\" does not exist", name), errhint_nearest(name, names));
}

static void
choose_materialization(LifeCycle *life)
{
	const ProjectNode *node = life->job.node;
	const char *language = dict_get_str(node->fields, "language");
	const char *name = node_materialization(node) != NULL ? node_materialization(node) : "";

	if (language != NULL && strcmp(language, "python") == 0)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("Python models are not supported"));

	life->custom = macro_find_materialization(life->job.build->project->macros, name);
	if (life->custom == NULL && strcmp(name, "incremental") != 0 &&
		value_is_true(dict_get(node->config, "delete_when")))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("delete_when needs an incremental model"),
				errhint("Leave the rows out in the query, and remove the config."));
	life->builtin = life->custom == NULL ? require_builtin(node, name) : NULL;
}

/* To be called again whenever something else may have changed the relation. */
static void
look_at_relation(LifeCycle *life)
{
	Job *job = &life->job;
	const Materialization *builtin = life->builtin;

	job->existing = job->engine->methods->relation_kind(job->engine, &job->target);
	if (builtin == NULL)
		job->is_rebuild = !materialization_keeps_history(node_materialization(job->node));
	else if (builtin->accumulates)
		job->is_rebuild = job->existing != RELATION_TABLE ||
						  (job->full_refresh && builtin->build != materialize_snapshot);
	else
		job->is_rebuild =
			builtin->kind != RELATION_MATERIALIZED_VIEW || job->existing != builtin->kind;
}

static void
compile_job(void *arg)
{
	LifeCycle *life = arg;
	Job *job = &life->job;
	ErrorPlace place;

	node_place_push(&place, job->node);
	choose_materialization(life);
	if (job->engine->methods->check_target != NULL)
		job->engine->methods->check_target(job->engine, &job->target);
	look_at_relation(life);
	job->provenance = provenance_read(job->build, &job->target);
	job->compiler = compiler_create(job->build->project, job->node);
	ownership_check_claim(job);
	if (life->builtin != NULL)
		ownership_check_kind(job, life->builtin->kind);
	if (life->builtin != NULL && life->builtin->accumulates)
		context_set(job->compiler->context, "_starts_over",
					value_bool(incremental_starts_over(job)));
	error_place_pop(&place);

	if (job->node->type != RESOURCE_SEED &&
		(life->custom != NULL || !incremental_is_microbatch(job->node)))
		job->sql = job->result->compiled_sql =
			life->builtin != NULL && life->builtin->build == materialize_incremental
				? incremental_compile(job)
				: compile_node(job->compiler);
}

/* Raising an error is what rolls the node's work back. The tests name their own places. */
static void
pass_gate(LifeCycle *life, Candidate *previewed, ErrorPlace *place)
{
	Engine *engine = life->job.engine;

	if (life->gate == NULL)
		return;
	error_place_pop(place);
	if (previewed != NULL)
		previewed->is_under_test = true;
	engine->methods->preview(engine, previewed);
	life->is_withheld = !gate_passes(life->gate);
	engine->methods->preview(engine, NULL);

	/* Tests that would see the last version wait until the new one is in its place. */
	if (previewed != NULL && previewed->was_bypassed)
	{
		gate_forget_errors(life->gate);
		life->is_withheld = false;
	}
	if (life->is_withheld)
		ereport(ERROR, errcode(ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION), errmsg("a test failed"));
	node_place_push(place, life->job.node);
}

static void
hold_references(LifeCycle *life)
{
	Engine *engine = life->job.engine;

	if (engine->methods->hold_references != NULL)
		life->held_references = list_concat(
			life->held_references, engine->methods->hold_references(engine, &life->job.target));
}

/* Publishing locks readers out until the commit, so tests come first if they can. */
static void
publish(LifeCycle *life, ErrorPlace *place)
{
	Job *job = &life->job;

	/* Post-hooks may change the rows, and tests are to see them as they are left. */
	if (job->existing != RELATION_ABSENT &&
		node_hooks(job->node, "post-hook", true)->list.count == 0)
		pass_gate(life, job->candidate, place);

	makers_complete_record(job);
	job->candidate->obsolete = makers_obsolete_attachments(job);
	job->engine->methods->publish(job->engine, job->candidate);
	if (job->candidate->obsolete != NIL)
		provenance_forget_absent(job->provenance);

	/* Publishing may have made foreign keys again. */
	hold_references(life);
}

static void
run_builtin(LifeCycle *life, ErrorPlace *place)
{
	Job *job = &life->job;
	Engine *engine = job->engine;

	/* A pre-hook may drop the relation. */
	job_run_hooks(job, "pre-hook", true);
	look_at_relation(life);

	/* A rebuilt table of a transactional engine loses them as it is published. */
	if (!job->is_rebuild || life->builtin->kind != RELATION_TABLE ||
		!engine->traits->is_transactional)
		provenance_remove(job->provenance, makers_obsolete_attachments(job));
	if (!job->is_rebuild)
		ownership_check_columns_stay(job);
	life->builtin->build(job);

	Assert((job->candidate != NULL) == (job->is_rebuild && life->builtin->kind == RELATION_TABLE));
	if (job->candidate != NULL)
		publish(life, place);
	job_apply_indexes_and_revokes(job);
	job_run_hooks(job, "post-hook", true);
	if (job->candidate != NULL && engine->methods->finish_publishing != NULL)
		engine->methods->finish_publishing(engine, job->candidate);
	job_apply_grants_and_docs(job);
	pass_gate(life, NULL, place);
	if (life->builtin->kind == RELATION_TABLE)
		data_tests_retire_indexes(engine, job->node);
}

/* For materialization_table_default() and its like. The caller may have changed "sql". */
static Value *
call_builtin(void *state, const CallArgs *args)
{
	LifeCycle *life = state;
	Job *job = &life->job;
	TemplateContext *context = job->compiler->context;
	Value *name;

	call_bind(args, "_run_builtin(name)", &name);
	if (strcmp(value_str(context_get(context, "this")),
			   value_str(compile_relation(job->build->project, job->node))) != 0)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("a built-in materialization cannot build another relation than the node's"));
	life->builtin = require_builtin(job->node, value_str(name));
	job->candidate = NULL;
	look_at_relation(life);
	ownership_check_kind(job, life->builtin->kind);
	if (job->sql != NULL)
		job->sql = value_str(context_get(context, "sql"));
	run_builtin(life, NULL);
	return relation_value(job->engine, &job->target, life->builtin->kind, job->node->quoting);
}

static void
call_custom(void *arg)
{
	LifeCycle *life = arg;

	context_call_macro(life->job.compiler->context, life->custom, call_args(0));
}

static void
run_custom(LifeCycle *life)
{
	Job *job = &life->job;
	TemplateContext *context = job->compiler->context;
	Maker maker = maker_of_materialization(job->node);
	const QueryResult *main_result;

	/* A macro cannot leave the transaction, so the other hooks are run around it. */
	context_set(context, "pre_hooks", node_hooks(job->node, "pre-hook", true));
	context_set(context, "post_hooks", node_hooks(job->node, "post-hook", true));
	context_set(context, "_run_builtin", value_function("_run_builtin", call_builtin, life));
	life->builtin = NULL;
	look_at_relation(life);
	if (job->is_rebuild)
		ownership_check_replacement(
			job, &(TableSpec){.query = job->sql,
							  .header = dict_get_str(job->node->config, "sql_header")});
	makers_revoke_obsolete_access(job);
	provenance_run(job->provenance, job->engine->traits->is_transactional ? &maker : NULL,
				   call_custom, life);
	if (life->builtin != NULL)
		return;

	main_result = context_stored_result(context, "main");
	if (main_result == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_FUNCTION_DEFINITION),
				errmsg("materialization \"%s\" ran no statement named \"main\"",
					   node_materialization(job->node)));
	job->result->rows_affected = main_result->rows_affected;
	job->result->message =
		main_result->rows_affected < 0
			? main_result->command
			: psprintf("%s " INT64_FORMAT, main_result->command, main_result->rows_affected);
}

static void
record_relation(Job *job)
{
	Engine *engine = job->engine;

	if (engine->methods->relation_kind(engine, &job->target) == RELATION_ABSENT)
		return;
	if (engine->methods->expose != NULL)
		engine->methods->expose(engine, &job->target);
	ownership_take(job);
}

static void
build_job(void *arg)
{
	LifeCycle *life = arg;
	Job *job = &life->job;
	ErrorPlace place;

	if (!life->is_compiled)
		compile_job(life);
	else
		job->provenance = provenance_read(job->build, &job->target);

	node_place_push(&place, job->node);
	life->held_references = NIL;
	hold_references(life);
	if (life->custom != NULL)
		run_custom(life);
	else
		run_builtin(life, &place);
	if (life->held_references != NIL)
		job->engine->methods->release_references(job->engine, life->held_references);
	record_relation(job);
	error_place_pop(&place);
}

/* After an error, which may have come while either was set. */
static void
reset_engine(Engine *engine)
{
	if (engine->methods->preview != NULL)
		engine->methods->preview(engine, NULL);
	engine->rebuilt = NULL;
}

static void
build_inside_gate(void *arg)
{
	LifeCycle *life = arg;

	life->gate = gate_open(life->job.build, life->tests);
	life->error = transaction_try(build_job, life);
	reset_engine(life->job.engine);
	life->test_results = gate_close(life->gate);
}

static ErrorData *
try_building(LifeCycle *life)
{
	ErrorData *error;

	life->job.candidate = NULL;
	life->job.result->status = NODE_SUCCESS;
	error = transaction_try(life->tests != NIL ? build_inside_gate : build_job, life);
	reset_engine(life->job.engine);
	if (error == NULL)
		return life->error;
	life->test_results = NIL;
	life->is_withheld = false;
	return error;
}

static void
run_outside_pre_hooks(void *arg)
{
	Job *job = arg;
	ErrorPlace place;

	node_place_push(&place, job->node);
	job_run_hooks(job, "pre-hook", false);
	error_place_pop(&place);
}

static void
run_outside_post_hooks(void *arg)
{
	Job *job = arg;
	ErrorPlace place;

	node_place_push(&place, job->node);
	job_run_hooks(job, "post-hook", false);
	error_place_pop(&place);
}

static ErrorData *
run_life_cycle(LifeCycle *life)
{
	Job *job = &life->job;
	ErrorData *error;
	int tries = 0;

	/* Only such hooks make compiling a transaction of its own. */
	if (node_hooks(job->node, "pre-hook", false)->list.count > 0)
	{
		if ((error = transaction_try(compile_job, life)) != NULL ||
			(error = transaction_try_outside(run_outside_pre_hooks, job)) != NULL)
			return error;
		life->is_compiled = true;
	}

	do
		error = try_building(life);
	while (error != NULL && error->sqlerrcode == ERRCODE_T_R_DEADLOCK_DETECTED &&
		   !job->engine->has_lasting_effects && ++tries < MOST_TRIES);

	life->is_committed = error == NULL;
	if (life->is_committed && node_hooks(job->node, "post-hook", false)->list.count > 0)
	{
		job->engine->may_have_changed_rebuilt = false;
		error = transaction_try_outside(run_outside_post_hooks, job);
		reset_engine(job->engine);

		/* It is too late to withhold the rows, but not to keep them from the node's children. */
		if (job->engine->may_have_changed_rebuilt && life->tests != NIL)
			life->test_results = materialize_tests(job->build, life->tests);
	}
	reset_engine(job->engine);
	return error;
}

static const char *
withheld_message(const LifeCycle *life)
{
	const char *separator = " ";
	StringInfoData message;
	ListCell *cell;

	initStringInfo(&message);
	appendStringInfo(&message, "withheld, and %s, because of",
					 life->job.existing == RELATION_ABSENT ? "not created" : "left as it was");
	foreach (cell, life->test_results)
	{
		const NodeResult *test = lfirst(cell);

		if (node_status_is_failure(test->status))
		{
			appendStringInfo(&message, "%stest %s", separator, test->node->name);
			separator = ", ";
		}
	}
	return message.data;
}

static List *
skipped_results(const List *tests)
{
	List *results = NIL;
	ListCell *cell;

	foreach (cell, tests)
	{
		results = lappend(results, result_start(lfirst(cell)));
		result_end(llast(results), NODE_SKIPPED, NULL);
	}
	return results;
}

List *
materialize_node(const Build *build, const ProjectNode *node, const List *gating_tests)
{
	const Invocation *invocation = build->project->invocation;
	NodeResult *result = result_start(node);
	LifeCycle life = {.tests = gating_tests};
	ErrorData *error;

	life.job = (Job){
		.build = build,
		.node = node,
		.engine = invocation->engine,
		.target = node->relation,
		.full_refresh =
			dict_get_bool(node->config, "full_refresh", invocation->options->full_refresh),
		.script_count_at_start = invocation->engine->script_count,
		.result = result,
	};
	error = run_life_cycle(&life);

	if (error != NULL)
		result->rows_affected = -1;
	if (life.is_withheld)
		result_end(result, NODE_ERROR, withheld_message(&life));
	else if (error != NULL)
		result_end_with_error(result, error);
	else
		result_end(result, result->status, result->message);

	/* Running it again would add its rows twice. */
	if (life.is_committed || life.job.engine->has_lasting_effects)
		result->is_retryable = false;
	return lcons(result,
				 life.test_results != NIL ? life.test_results : skipped_results(gating_tests));
}
