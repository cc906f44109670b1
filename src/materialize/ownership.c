/* Whether a node may have the relation that bears its name. */
#include "postgres.h"

#include "miscadmin.h"

#include "context/relation.h"
#include "graph/graph.h"
#include "materialize/clone.h"
#include "materialize/discovery.h"
#include "materialize/ownership.h"
#include "materialize/unique_key.h"
#include "project/tools.h"

static bool
may_adopt(const Job *job)
{
	return job->build->project->invocation->options->adopt;
}

/* Whether the relation exists, was not built by this target, and is not being adopted. */
static bool
is_strange(const Job *job)
{
	return job->provenance->existed && !provenance_is_own(job->provenance) && !may_adopt(job);
}

static bool
has_rows(const Job *job)
{
	return job->existing == RELATION_TABLE && engine_has_rows(job->engine, &job->target);
}

static void refuse(const Job *job, const char *reason) __attribute__((noreturn));

static void
refuse(const Job *job, const char *reason)
{
	ereport(ERROR, errcode(ERRCODE_DUPLICATE_TABLE),
			errmsg("cannot take over %s %s.%s, which this target did not build",
				   job->existing == RELATION_TABLE ? "table" : "view", job->target.schema,
				   job->target.identifier),
			errdetail_internal("%s", reason),
			errhint("Give the node another alias or schema, or take the relation over with "
					"adopt => true (--adopt)."));
}

static void
refuse_if_anothers(const Job *job, const Value *record)
{
	if (record != NULL && !dict_get_bool(record, "is_own", false))
		refuse(job, psprintf("Target \"%s\" of project \"%s\" built it.",
							 dict_get_str(record, "target"), dict_get_str(record, "project")));
}

static bool
is_target(const Job *job, const RelationName *name)
{
	Engine *engine = job->engine;

	return strcmp(name->schema, job->target.schema) == 0 &&
		   strcmp(name->identifier, job->target.identifier) == 0 &&
		   (engine->traits->is_local || pg_strcasecmp(name->database, job->target.database) == 0);
}

/* The source upstream of the node that is its own relation, or NULL. */
static const ProjectNode *
source_at_target(const Job *job)
{
	const Project *project = job->build->project;
	Bitmapset *upstream =
		graph_with_ancestors(project, bms_make_singleton(job->node->index), GRAPH_ANY_DEPTH);

	for (int index = -1; (index = bms_next_member(upstream, index)) >= 0;)
	{
		const ProjectNode *node = list_nth(project->nodes, index);

		CHECK_FOR_INTERRUPTS();
		if (node->type == RESOURCE_SOURCE &&
			pg_strcasecmp(node->relation.identifier, job->target.identifier) == 0 &&
			is_target(job, relation_name(resolver_relation(project, node))))
			return node;
	}
	return NULL;
}

void
ownership_check_claim(const Job *job)
{
	const ProjectNode *source;

	if (job->existing == RELATION_OTHER)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("%s exists, and is neither a table nor a view",
					   engine_quote_relation(job->engine, &job->target)),
				errhint("Drop it, or give the node another alias."));
	if (job->provenance->existed && resolver_is_in_state(job->build->project, &job->target) &&
		(job_is_clone(job) || !provenance_is_own(job->provenance)))
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_TABLE),
				errmsg("cannot build %s.%s, which belongs to the state's target",
					   job->target.schema, job->target.identifier),
				errdetail("The node has the same relation in both targets."),
				errhint("Make its schema depend on the target, or exclude it."));
	if (!is_strange(job))
		return;
	refuse_if_anothers(job, job->provenance->record);
	if ((source = source_at_target(job)) != NULL)
		refuse(job, psprintf("The node reads it as source \"%s\".", node_search_name(source)));
}

bool
materialization_keeps_history(const char *name)
{
	return !words_contain("table, seed, view, materialized_view, test", name);
}

void
ownership_check_kind(const Job *job, RelationKind wanted)
{
	bool is_own = provenance_is_own(job->provenance);
	const char *built_as =
		is_own ? dict_get_str(job->provenance->record, "materialization") : "none";
	bool ends_snapshot = strcmp(built_as, "snapshot") == 0 && job->is_rebuild;

	if (job->full_refresh || (!is_own && may_adopt(job)))
		return;
	if (ends_snapshot && has_rows(job))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("cannot replace snapshot %s, because its rows would be lost",
					   engine_quote_relation(job->engine, &job->target)),
				errhint("Give the node another alias, or build with full_refresh to drop them."));
	if (wanted != RELATION_TABLE && materialization_keeps_history(built_as) && has_rows(job))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("cannot replace table %s with a view, because its rows would be lost",
					   engine_quote_relation(job->engine, &job->target)),
				errdetail("It was not built by a table model of this project."),
				errhint("Build with %s to drop it.",
						is_own ? "full_refresh" : "full_refresh and adopt"));
}

/* The columns' names for a message. They are sorted, since a contract may reorder them. */
static const char *
describe_columns(const List *columns)
{
	Value *names = value_dict();
	ListCell *cell;

	foreach (cell, columns)
		dict_set(names, ((const ColumnInfo *) lfirst(cell))->name, value_none());
	return value_repr(dict_keys(names, true));
}

/* Whether a post-hook adds the column, which the table may then have beyond the query's. */
static bool
is_added_by_hooks(const Job *job, const char *column)
{
	ListCell *cell;

	foreach (cell, job->node->config.post_hooks)
	{
		int count;
		const SqlToken *tokens = job->engine->methods->tokenize(
			job->engine, ((const NodeHook *) lfirst(cell))->sql, &count);

		for (int i = 1; i < count; i++)
			if (sql_token_in(&tokens[i - 1], "add column exists") &&
				sql_token_is(&tokens[i], column))
				return true;
	}
	return false;
}

static void
check_columns(Job *job, const TableSpec *spec)
{
	Engine *engine = job->engine;
	List *existing = engine->methods->describe(engine, &job->target);
	List *wanted;
	ListCell *cell;

	wanted = engine->methods->describe_query(engine, spec->query);
	foreach (cell, existing)
	{
		const char *name = ((const ColumnInfo *) lfirst(cell))->name;

		if (column_named(wanted, name) == NULL && is_added_by_hooks(job, name))
			existing = foreach_delete_current(existing, cell);
	}
	if (strcmp(describe_columns(existing), describe_columns(wanted)) != 0)
		refuse(job, psprintf("It has rows, and the columns %s, where the node has %s.",
							 describe_columns(existing), describe_columns(wanted)));
}

static bool
declares(const TableSpec *spec, const char *words)
{
	int count = 0;
	const SqlToken *tokens =
		spec->definitions != NULL ? sql_tokenize(spec->definitions, &count) : NULL;

	for (int i = 0; i < count; i++)
		if (sql_token_in(&tokens[i], words))
			return true;
	return false;
}

/*
 * Whether an attachment shows that the table is an application's. dbt leaves no outside foreign
 * key, default, identity or trigger, unless a hook, a contract or another node asks for it.
 */
static bool
is_an_applications(const Job *job, const TableSpec *spec, const Attachment *attachment)
{
	if (provenance_maker_of(job->provenance, attachment) != NULL)
		return false;
	if (attachment_is(attachment, ATTACHMENT_REFERENCE))
		return resolver_node_at(job->build->project, &attachment->holder) == NULL;
	if (attachment->column != NULL && is_added_by_hooks(job, attachment->column))
		return false;
	if (attachment_is(attachment, ATTACHMENT_DEFAULT))
		return !declares(spec, "default serial smallserial bigserial");
	if (attachment_is(attachment, ATTACHMENT_IDENTITY))
		return !declares(spec, "identity");
	return attachment_is(attachment, ATTACHMENT_TRIGGER);
}

void
ownership_check_replacement(Job *job, const TableSpec *spec)
{
	ListCell *cell;

	if (!is_strange(job) || !has_rows(job))
		return;
	if (job->custom != NULL && job->builtin == NULL)
		job_run_header(job);
	if (spec->query != NULL)
		check_columns(job, spec);
	discovery_before_rebuild(job);
	foreach (cell,
			 job->engine->traits->is_transactional ? provenance_attachments(job->provenance) : NIL)
	{
		const Attachment *attachment = lfirst(cell);

		if (is_an_applications(job, spec, attachment))
			refuse(job, psprintf("It has rows, and the %s, which the node does not declare.",
								 attachment->key));
	}
}

void
ownership_check_columns_stay(Job *job)
{
	Engine *engine = job->engine;
	const char *policy = job->node->config.on_schema_change;
	List *wanted;
	ListCell *cell;

	if (!is_strange(job) || policy == NULL || strcmp(policy, "sync_all_columns") != 0 ||
		job->sql == NULL || !has_rows(job))
		return;
	job_run_header(job);
	wanted = engine->methods->describe_query(engine, job->sql);
	foreach (cell, column_names(engine->methods->describe(engine, &job->target)))
		if (column_named(wanted, lfirst(cell)) == NULL)
			refuse(job, psprintf("It has rows, and sync_all_columns would drop its column \"%s\".",
								 (const char *) lfirst(cell)));
}

void
ownership_take(Job *job)
{
	Engine *engine = job->engine;
	RelationKey key = provenance_key(engine, &job->target);

	if (!provenance_is_own(job->provenance) && !may_adopt(job) && engine->traits->is_transactional)
		refuse_if_anothers(job, provenance_find(job->build, &key));
	job->provenance->is_partial = job->is_partial;
	job->provenance->reads_state = engine->session->borrowed != NIL;
	provenance_write(job->provenance, job->node);
}
