/* Whether a model, seed or snapshot has to be built. */
#include "postgres.h"

#include "utils/timestamp.h"

#include "base/messages.h"
#include "catalog/fingerprints.h"
#include "compile/sql_text.h"
#include "materialize/backfill.h"
#include "materialize/clone.h"
#include "materialize/incremental.h"
#include "materialize/overrides.h"
#include "materialize/ownership.h"
#include "materialize/proof.h"
#include "materialize/reuse.h"
#include "materialize/unique_key.h"
#include "project/tools.h"

/* These only describe the node, or are applied to a reused relation too. */
static const char *const idle_configs[] = {"access", "docs",		 "group",
										   "meta",	 "persist_docs", "tags"};

/* The operations that reuse would leave out. A project's macro for one may do anything. */
static const struct
{
	Override override;
	const char *materializations;
} skipped_operations[] = {
	{OVERRIDE_CREATE_TABLE, "table, incremental, snapshot"},
	{OVERRIDE_CREATE_VIEW, "view"},
	{OVERRIDE_CREATE_MATERIALIZED_VIEW, "materialized_view"},
	{OVERRIDE_REFRESH, "materialized_view"},
	{OVERRIDE_INDEXES, "table, incremental, snapshot, seed, materialized_view"},
	{OVERRIDE_KEY_EQUALITY, "incremental, snapshot"},
	{OVERRIDE_SCHEMA_CHANGE, "incremental"},
	{OVERRIDE_ALTER_COLUMNS, "incremental, snapshot"},
	{OVERRIDE_LOAD_SEED, "seed"},
	{OVERRIDE_CREATE_SNAPSHOT, "snapshot"},
	{OVERRIDE_UPDATE_SNAPSHOT, "snapshot"},
};

typedef struct Inspection
{
	Job *job;
	const NodeHook *hook;
	bool is_harmless;
	StringInfoData hooks; /* their SQL so far */
} Inspection;

static bool
is_incremental(const Job *job)
{
	return job->builtin->build == materialize_incremental;
}

/* A hook that runs a statement while it is rendered fails here, and so is not harmless. */
static void
inspect_hook(void *arg)
{
	Inspection *inspection = arg;
	Engine *engine = inspection->job->engine;
	const char *sql;

	engine->session->mode.refuses_scripts = true;
	sql = compile_text(inspection->job->compiler, inspection->hook->sql,
					   node_hook_key(inspection->hook));
	inspection->is_harmless = engine->methods->changes->is_harmless(engine, sql);
	appendStringInfo(&inspection->hooks, "%s;", sql);
}

static const char *
add_hooks(Job *job)
{
	Inspection inspection = {job};
	ListCell *cell;

	initStringInfo(&inspection.hooks);
	foreach (cell, list_concat_copy(job->node->config.pre_hooks, job->node->config.post_hooks))
	{
		inspection.hook = lfirst(cell);
		if (engine_rehearse(job->engine, inspect_hook, &inspection) != NULL ||
			!inspection.is_harmless)
			return psprintf("a %s may write", node_hook_key(inspection.hook));
	}
	proof_add(job->proof, "a hook", inspection.hooks.data);
	return NULL;
}

/* Why building the node may do more than its query says; or NULL. */
static const char *
side_effect_of(Job *job)
{
	if (job->custom != NULL)
		return "it has a custom materialization";
	if (job->node->config.sql_header != NULL)
		return "it has a sql_header";
	for (size_t i = 0; i < lengthof(skipped_operations); i++)
		if (words_contain(skipped_operations[i].materializations, job->builtin->name) &&
			job_overrides(job, skipped_operations[i].override))
			return psprintf("the project replaces %s or a macro that it calls",
							override_entry(skipped_operations[i].override));
	if (is_incremental(job)
			? strategy_choose(job).macro != NULL
			: job->node->type == RESOURCE_SNAPSHOT && !snapshot_strategy_is_builtin(job))
		return "it has a custom strategy";
	return add_hooks(job);
}

static bool
may_append(const Job *job)
{
	return is_incremental(job) && incremental_may_append(job);
}

static const char *
obstacle_of(Job *job)
{
	const char *side_effect = job_is_clone(job) ? "it is a clone" : side_effect_of(job);

	job->result->is_repeatable = side_effect == NULL && !may_append(job);
	if (side_effect != NULL)
		return side_effect;
	if (job->is_partial || job->is_spared)
		return "the run is empty or sampled";
	if (incremental_is_microbatch(job->node))
		return "its batches go by the clock";
	if (is_incremental(job) && backfill_of(job) != NULL)
		return "it is backfilled";
	if (job->starts_over && !job->is_rebuild)
		return "its table is empty";
	return NULL;
}

/* The node's query, with the SQL that its config adds, since that may call and read things too. */
static const char *
query_with_config(const Job *job)
{
	const NodeConfig *config = &job->node->config;
	List *expressions = NIL;
	bool is_keyed_by_columns;
	StringInfoData query;
	ListCell *cell;

	if (!job->builtin->accumulates)
		return job->sql;

	/* A column's stored name need not be valid SQL. But current_date only looks like a name. */
	is_keyed_by_columns = job->existing != RELATION_TABLE ||
						  unique_key_is_plain(unique_key_parse(
							  job->engine, config->unique_key,
							  job->engine->methods->describe(job->engine, &job->target)));
	foreach (cell, value_strings(config->unique_key))
		if (!is_keyed_by_columns || engine_split_names(job->engine, lfirst(cell)) == NIL)
			expressions = lappend(expressions, lfirst(cell));
	if (config->delete_when != NULL)
		expressions = lappend(expressions, unconstify(char *, config->delete_when));
	if (config->updated_at != NULL && config->strategy != NULL &&
		strcmp(config->strategy, "timestamp") == 0)
		expressions = lappend(expressions, unconstify(char *, config->updated_at));
	foreach (cell, job->starts_over ? NIL : value_strings(config->predicates))
		expressions =
			lappend(expressions, psprintf("select true from %s as dbt_internal_dest where %s",
										  engine_quote_relation(job->engine, &job->target),
										  (char *) lfirst(cell)));

	initStringInfo(&query);
	appendStringInfoString(&query, "select dbt_internal_source.*");
	foreach (cell, expressions)
		appendStringInfo(&query, ", (%s\n)", (char *) lfirst(cell));
	appendStringInfo(&query, " from (%s\n) as dbt_internal_source",
					 sql_without_terminator(job->engine, job->sql));
	return query.data;
}

static void
describe_node(Job *job)
{
	const ProjectNode *node = job->node;
	Value *config = dict_overlay(node->config_dict, NULL);
	Silence silence;

	for (size_t i = 0; i < lengthof(idle_configs); i++)
		dict_remove(config, idle_configs[i]);
	if (node->type == RESOURCE_SEED)
		proof_add(job->proof, "its file", node->raw_code);
	proof_add(job->proof, "its compiled SQL", job->sql);
	proof_add(job->proof, "its config", value_repr(config));
	silence_push(&silence, false);
	proof_add(job->proof, "its contract", job_contract_definitions(job));
	silence_pop(&silence);
	job->proof->request = (FingerprintRequest){
		.query = query_with_config(job),
		.output = &job->target,
		.is_view = job->builtin->kind == RELATION_VIEW,
		.has_contract = node->config.has_contract,
	};
}

/* Why the node is built this time, whatever its record says; or NULL. */
static const char *
occasion_of(const Job *job)
{
	Engine *engine = job->engine;

	if (job->existing == RELATION_ABSENT)
		return "it did not exist";
	if (!job->build->project->invocation->options->reuse)
		return "reuse is off";
	if (job->full_refresh && job->node->type != RESOURCE_SNAPSHOT)
		return "it is fully refreshed";
	if (job->replaces_partial)
		return "it was empty or sampled";
	if (!provenance_is_own(job->provenance))
		return "this target did not build it";
	if (job->existing == RELATION_MATERIALIZED_VIEW && job->proof->own.obstacle == NULL &&
		!engine->methods->has_indexes(engine, &job->target, job->node->config.indexes))
		return "its indexes changed";
	return NULL;
}

void
reuse_decide(Job *job)
{
	Engine *engine = job->engine;
	const ChangeMethods *changes = engine->methods->changes;
	NodeResult *result = job->result;
	const Value *record;

	result->action = ACTION_BUILT;
	if (changes == NULL)
	{
		result->reason = "reuse and maintenance need the extension in the target's database";
		return;
	}
	record = catalog_fingerprint(&job->build->target, job->node->unique_id);
	if (record != NULL && materialization_keeps_history(node_materialization(job->node)))
		changes->require_pin_after(engine, dict_get(record, "built_in")->integer);

	job->proof = proof_create(job->build, job->node);
	job->proof->has_record = record != NULL;
	if ((job->proof->own.obstacle = obstacle_of(job)) == NULL)
	{
		describe_node(job);
		changes->hold_moment(engine);
	}
	if ((result->reason = occasion_of(job)) == NULL)
		result->reason = proof_check(job->proof, record);
	if (result->reason == NULL)
		result->action = ACTION_REUSED;
}

void
reuse_conclude(Job *job)
{
	NodeResult *result = job->result;
	Proof *proof = job->proof;

	if (proof == NULL || result->action == ACTION_REUSED)
		return;
	if (proof->own.obstacle == NULL && job->builtin->accumulates)
	{
		proof->request.has_changed_output =
			is_incremental(job) && (job->is_rebuild || result->rows_affected != 0);
		if (result->rows_affected != 0 && may_append(job))
			proof->own.obstacle = "its last run appended rows";

		if (is_incremental(job) && job->is_rebuild &&
			!unique_key_is_plain(incremental_table_key(job)))
			proof->own.obstacle = "its unique_key has not been tried";

		/* The warning may be about rows from the future, which time will change. */
		if (messages_have_warned(job->node))
			proof->own.obstacle = "its last run gave a warning";
	}
	proof_conclude(proof, result->started_at, GetCurrentTimestamp());
}
