/* The life cycle of a model, seed or snapshot: compile, hooks, build, test, publish. */
#include "postgres.h"

#include "context/relation.h"
#include "engine/transaction.h"
#include "materialize/data_test.h"
#include "materialize/gate.h"
#include "materialize/job.h"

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

/* Whether replacing the existing table with a view would lose rows that nobody can rebuild. */
static bool
would_lose_rows(const Job *job)
{
	const char *built_as = catalog_relation_materialization(&job->build->target, job->target.schema,
															job->target.identifier);
	const char *query =
		psprintf("select 1 from %s limit 1", engine_quote_relation(job->engine, &job->target));

	if (built_as != NULL && strcmp(built_as, "table") == 0)
		return false;
	return job->engine->methods->execute(job->engine, query, 1)->rows->list.count > 0;
}

static void
check_existing_kind(const Job *job, RelationKind wanted)
{
	if (job->existing == RELATION_OTHER)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("%s exists, and is neither a table nor a view",
					   engine_quote_relation(job->engine, &job->target)),
				errhint("Drop it, or give the node another alias."));
	if (job->existing == RELATION_TABLE && wanted != RELATION_TABLE && !job->full_refresh &&
		would_lose_rows(job))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("cannot replace table %s with a view, because its rows would be lost",
					   engine_quote_relation(job->engine, &job->target)),
				errdetail("It was not built by a table model of this project."),
				errhint("Build with full_refresh to drop it."));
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
	job->existing = job->engine->methods->relation_kind(job->engine, &job->target);
	job->compiler = compiler_create(job->build->project, job->node);
	if (life->builtin != NULL)
		check_existing_kind(job, life->builtin->kind);
	if (life->builtin != NULL && life->builtin->accumulates)
		context_set(job->compiler->context, "_starts_over",
					value_bool(incremental_starts_over(job)));
	error_place_pop(&place);

	if (job->node->type != RESOURCE_SEED &&
		(life->custom != NULL || !incremental_is_microbatch(job->node)))
		job->sql = job->result->compiled_sql = compile_node(job->compiler);
}

static void
run_post_hooks(Job *job, bool in_transaction)
{
	job->engine->rebuilt = &job->target;
	job_run_hooks(job, "post-hook", in_transaction);
	job->engine->rebuilt = NULL;
}

/* Raising an error is what rolls the node's work back. The tests name their own places. */
static void
pass_gate(LifeCycle *life, const Candidate *candidate, ErrorPlace *place)
{
	Engine *engine = life->job.engine;

	if (life->gate == NULL)
		return;
	error_place_pop(place);
	engine->methods->preview(engine, candidate);
	life->is_withheld = !gate_passes(life->gate);
	engine->methods->preview(engine, NULL);
	if (life->is_withheld)
		ereport(ERROR, errcode(ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION), errmsg("a test failed"));
	node_place_push(place, life->job.node);
}

static void
run_builtin(LifeCycle *life, ErrorPlace *place)
{
	Job *job = &life->job;
	Engine *engine = job->engine;

	/* Post-hooks may change the rows, and tests are to see them as they are left. */
	bool tests_go_last = node_hooks(job->node, "post-hook", true)->list.count > 0;

	/* A pre-hook may drop the relation. */
	job_run_hooks(job, "pre-hook", true);
	job->existing = engine->methods->relation_kind(engine, &job->target);
	life->builtin->build(job);

	if (!tests_go_last)
		pass_gate(life, job->candidate, place);
	if (job->candidate != NULL)
		engine->methods->publish(engine, job->candidate);
	job_apply_indexes_and_revokes(job);
	run_post_hooks(job, true);
	job_apply_grants_and_docs(job);
	if (tests_go_last)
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
	job->existing = job->engine->methods->relation_kind(job->engine, &job->target);
	check_existing_kind(job, life->builtin->kind);
	if (job->sql != NULL)
		job->sql = value_str(context_get(context, "sql"));
	run_builtin(life, NULL);
	return relation_value(job->engine, &job->target, life->builtin->kind, job->node->quoting);
}

static void
run_custom(LifeCycle *life)
{
	Job *job = &life->job;
	TemplateContext *context = job->compiler->context;
	const QueryResult *main_result;

	/* A macro cannot leave the transaction, so the other hooks are run around it. */
	context_set(context, "pre_hooks", node_hooks(job->node, "pre-hook", true));
	context_set(context, "post_hooks", node_hooks(job->node, "post-hook", true));
	context_set(context, "_run_builtin", value_function("_run_builtin", call_builtin, life));
	life->builtin = NULL;
	context_call_macro(context, life->custom, call_args(0));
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

	/* The catalog knows a relation by its schema and name alone. */
	if (strcmp(job->target.database, engine->database) == 0)
		catalog_relation_record(&job->build->target, job->target.schema, job->target.identifier,
								job->node->unique_id, node_materialization(job->node));
}

static void
build_job(void *arg)
{
	LifeCycle *life = arg;
	Job *job = &life->job;
	ErrorPlace place;

	if (!life->is_compiled)
		compile_job(life);

	node_place_push(&place, job->node);
	if (life->custom != NULL)
		run_custom(life);
	else
		run_builtin(life, &place);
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
	run_post_hooks(job, false);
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
		error = transaction_try_outside(run_outside_post_hooks, job);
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
		.full_refresh = dict_get_bool(node->config, "full_refresh", invocation->full_refresh),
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
		result->may_pass = false;
	return lcons(result,
				 life.test_results != NIL ? life.test_results : skipped_results(gating_tests));
}
