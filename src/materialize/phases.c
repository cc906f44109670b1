/* The phases of a node's life. */
#include "postgres.h"

#include "context/relation.h"
#include "context/warnings.h"
#include "materialize/check.h"
#include "materialize/clone.h"
#include "materialize/data_test.h"
#include "materialize/dependents.h"
#include "materialize/discovery.h"
#include "materialize/maintain.h"
#include "materialize/makers.h"
#include "materialize/ownership.h"
#include "materialize/partial.h"
#include "materialize/phases.h"
#include "materialize/reuse.h"
#include "materialize/watermarks.h"

static void
choose_materialization(Job *job)
{
	const ProjectNode *node = job->node;
	const char *language = dict_get_str(node->fields, "language");
	const char *name = node_materialization(node) != NULL ? node_materialization(node) : "";

	if (job_is_clone(job))
	{
		job->builtin = builtin_find("view");
		job->full_refresh = job->build->project->invocation->options->full_refresh;
		return;
	}
	if (language != NULL && strcmp(language, "python") == 0)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("Python models are not supported"));

	job->custom = macro_find_materialization(job->build->project->macros, name);
	if (job->custom == NULL && strcmp(name, "incremental") != 0 && node->config.delete_when != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("delete_when needs an incremental model"),
				errhint("Leave the rows out in the query, and remove the config."));
	if (job->custom != NULL && !macro_supports_sql(job->custom))
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("materialization \"%s\" does not have sql among its supported_languages", name));
	if (job->custom != NULL && macro_is_builtin_materialization(name) &&
		strcmp(job->custom->package, job->build->project->name) != 0)
		warn_of_deprecation(
			job->build->project->invocation, "PackageMaterializationOverrideDeprecation",
			psprintf("a package's replacement for the materialization \"%s\"", name),
			"Define it in the root project, and call the package's from there.");
	job->builtin = job->custom == NULL ? builtin_require(node, name) : NULL;
}

/* Sets job->existing and job->is_rebuild. Call it again whenever the relation may have changed. */
static void
look_at_relation(Job *job)
{
	const Materialization *builtin = job->builtin;

	job->existing = job->engine->methods->relation_kind(job->engine, &job->target);
	if (builtin == NULL)
		job->is_rebuild = !materialization_keeps_history(node_materialization(job->node));
	else if (builtin->accumulates)
		job->is_rebuild = job->existing != RELATION_TABLE || job->replaces_partial ||
						  (job->full_refresh && builtin->build != materialize_snapshot);
	else
		job->is_rebuild =
			builtin->kind != RELATION_MATERIALIZED_VIEW || job->existing != builtin->kind;
}

static void
watch_references(const Job *job)
{
	if (job->engine->methods->watch_references != NULL)
		job->engine->methods->watch_references(job->engine, &job->target);
}

void
phase_decide(Job *job)
{
	ErrorPlace place;

	node_place_push(&place, job->node);
	node_check_name(job->build->project, job->node);
	choose_materialization(job);
	if (job->engine->methods->check_target != NULL)
		job->engine->methods->check_target(job->engine, &job->target);
	job->engine->session->relation = &job->node->relation;
	look_at_relation(job);
	watch_references(job);
	job->provenance = provenance_read(job->build, &job->target);
	job->compiler = compiler_create(job->build->project, job->node);
	check_start_session(job->build->project, job->node);
	ownership_check_claim(job);
	if (!job_is_clone(job))
		partial_decide(job);
	if (job->replaces_partial || job->is_spared)
		look_at_relation(job);
	if (job->builtin != NULL)
		ownership_check_kind(job, job->builtin->kind);
	if (job->builtin != NULL && job->builtin->accumulates)
	{
		job->starts_over = incremental_starts_over(job);
		context_set(job->compiler->context, "_starts_over", value_bool(job->starts_over));
		if (incremental_is_microbatch(job->node))
			microbatch_present_first(job);
	}
	error_place_pop(&place);

	if (job_is_clone(job))
		job->sql = clone_query(job);
	else if (job->node->type != RESOURCE_SEED &&
			 (job->custom != NULL || !incremental_is_microbatch(job->node)))
		job->sql = result_set_compiled(
			job->result, job->builtin != NULL && job->builtin->build == materialize_incremental
							 ? incremental_compile(job)
							 : compile_node(job->compiler));
}

static void
build_builtin(Job *job)
{
	/* A pre-hook may drop the relation. */
	job_run_hooks(job, job->node->config.pre_hooks, true);
	look_at_relation(job);
	maintain_attempt(job);
	job->is_rebuild &= job->result->action == ACTION_BUILT;
	discovery_at_takeover(job);

	/* With transactions, a rebuilt table loses its obsolete attachments as it is published. */
	if (!job->is_rebuild || job->builtin->kind != RELATION_TABLE ||
		!job->engine->traits->is_transactional)
		provenance_remove(job->provenance, makers_obsolete_attachments(job));
	if (!job->is_rebuild)
		ownership_check_columns_stay(job);
	if (job->result->action == ACTION_REUSED)
	{
		job->result->message = "REUSED";
		job->result->rows_affected = job->builtin->accumulates ? 0 : -1;
	}
	else
		job->builtin->build(job);
	maintain_prepare(job);
	Assert((job->candidate != NULL) == (job->is_rebuild && job->builtin->kind == RELATION_TABLE));
}

/* Returns the Dependents that wait for the post-hooks. */
static List *
publish_candidate(Job *job)
{
	List *waiting;

	discovery_before_rebuild(job);
	job->candidate->obsolete = makers_obsolete_attachments(job);
	waiting = job->engine->methods->publish(job->engine, job->candidate);
	if (job->node->config.post_hooks != NIL)
		waiting = dependents_restore_before_hooks(job->build, waiting);
	else
	{
		dependents_restore(job->build, waiting);
		waiting = NIL;
	}
	if (job->candidate->obsolete != NIL)
		provenance_forget_absent(job->provenance);

	/* Publishing may have made foreign keys again. */
	watch_references(job);
	return waiting;
}

static void
publish_builtin(Job *job)
{
	List *waiting = job->candidate != NULL ? publish_candidate(job) : NIL;

	job_apply_indexes_and_revokes(job);
	job_run_hooks(job, job->node->config.post_hooks, true);
	dependents_restore(job->build, waiting);
	job_apply_grants_and_docs(job);
}

/* Runs a built-in materialization for a project's own, which may have changed "sql". */
static Value *
call_builtin(void *state, const CallArgs *args)
{
	Job *job = state;
	TemplateContext *context = job->compiler->context;
	Value *name;

	call_bind(args, "_run_builtin(name)", &name);
	if (strcmp(value_str(context_get(context, "this")),
			   value_str(resolver_relation(job->build->project, job->node))) != 0)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("a built-in materialization cannot build another relation than the node's"));
	job->builtin = builtin_require(job->node, value_str(name));
	job->candidate = NULL;
	look_at_relation(job);
	ownership_check_kind(job, job->builtin->kind);
	if (job->sql != NULL)
		job->sql = value_str(context_get(context, "sql"));
	build_builtin(job);
	publish_builtin(job);
	return relation_value(job->engine, &job->target, job->builtin->kind, job->node->quoting);
}

static bool
is_list_of_relations(const Value *value)
{
	ListCell *cell;

	foreach (cell, sequence_items(value))
		if (relation_name(lfirst(cell)) == NULL)
			return false;
	return value_is(value, VALUE_LIST);
}

/* Nothing here needs the relations, but a project that passes here is to pass under dbt. */
static void
call_custom(void *arg)
{
	Job *job = arg;
	const Value *returned;

	if (job->node->type == RESOURCE_SEED)
		context_set(job->compiler->context, "load_agate_table",
					value_function("load_agate_table", seed_load_agate_table, job));
	returned = job->node->type == RESOURCE_SNAPSHOT
				   ? snapshot_call_custom(job)
				   : context_call_macro(job->compiler->context, job->custom, call_args(0));
	if (!is_list_of_relations(dict_get(returned, "relations")))
		ereport(ERROR, errcode(ERRCODE_INVALID_FUNCTION_DEFINITION),
				errmsg("materialization \"%s\" did not return a list of relations",
					   node_materialization(job->node)),
				errhint("End it with {{ return({'relations': [this]}) }}."));
}

static void
run_custom(Job *job)
{
	TemplateContext *context = job->compiler->context;
	Maker maker = maker_of_materialization(job->node);
	const QueryResult *main_result;

	/* A macro cannot leave the transaction, so the other hooks are run around it. */
	context_set(context, "pre_hooks",
				node_hooks_to_value(node_hooks_where(job->node->config.pre_hooks, true)));
	context_set(context, "post_hooks",
				node_hooks_to_value(node_hooks_where(job->node->config.post_hooks, true)));
	context_set(context, "_run_builtin", value_function("_run_builtin", call_builtin, job));
	job->builtin = NULL;
	look_at_relation(job);
	if (job->is_rebuild)
		ownership_check_replacement(job, &(TableSpec){.query = job->sql});
	makers_revoke_obsolete_access(job);
	provenance_run(job->provenance, job->engine->traits->is_transactional ? &maker : NULL,
				   call_custom, job);
	if (job->builtin != NULL)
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

void
phase_build(Job *job)
{
	ErrorPlace place;

	node_place_push(&place, job->node);
	job->candidate = NULL;
	reuse_decide(job);
	if (job->custom != NULL)
		run_custom(job);
	else
		build_builtin(job);
	error_place_pop(&place);
}

bool
phase_verify(Job *job, Gate *gate, Candidate *candidate)
{
	bool passes;

	if (candidate != NULL)
		candidate->is_under_test = true;
	job->engine->session->mode.candidate = candidate;
	passes = gate_passes(gate);
	job->engine->session->mode.candidate = NULL;
	if (candidate == NULL || !candidate->was_bypassed)
		return passes;
	gate_forget_errors(gate);
	return true;
}

void
phase_publish(Job *job)
{
	ErrorPlace place;

	node_place_push(&place, job->node);
	if (job->custom == NULL)
		publish_builtin(job);
	error_place_pop(&place);
}

static bool
has_recorded_makers(const Provenance *provenance)
{
	return value_equals(provenance->makers,
						dict_get(dict_get(provenance->record, "objects"), "makers"));
}

void
phase_record(Job *job)
{
	Engine *engine = job->engine;
	ErrorPlace place;

	node_place_push(&place, job->node);
	if (job->builtin != NULL && job->builtin->kind == RELATION_TABLE)
		data_tests_retire_indexes(engine, job->node);
	if (engine->methods->relation_kind(engine, &job->target) != RELATION_ABSENT)
	{
		if (engine->methods->expose != NULL)
			engine->methods->expose(engine, &job->target);
		if (job->result->action != ACTION_REUSED || !has_recorded_makers(job->provenance))
			ownership_take(job);
	}
	maintain_conclude(job);
	reuse_conclude(job);
	error_place_pop(&place);
}
