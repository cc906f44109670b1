/* The indexes, grants and persist_docs configs, on a relation that has been built. */
#include "postgres.h"

#include "utils/builtins.h"

#include "base/digest.h"
#include "context/warnings.h"
#include "materialize/makers.h"
#include "materialize/overrides.h"

static Value *
built_relation(const Job *job)
{
	return job_relation(job, &job->target,
						job->engine->methods->relation_kind(job->engine, &job->target));
}

static const Value *
configured_grants(const Job *job)
{
	return job->node->config.grants != NULL ? job->node->config.grants : value_dict();
}

void
job_apply_indexes_and_revokes(Job *job)
{
	Engine *engine = job->engine;
	const Value *indexes = job->node->config.indexes;
	const Value *grants = configured_grants(job);

	/* A candidate was published with its indexes. */
	if (job->candidate == NULL && value_is_true(indexes) && !job_overrides(job, OVERRIDE_INDEXES) &&
		engine->methods->relation_kind(engine, &job->target) == RELATION_TABLE)
		engine->methods->create_indexes(engine, &job->target, indexes, false);

	if (dict_count(grants) > 0 && !job_overrides(job, OVERRIDE_GRANTS))
		engine->methods->limit_grants(engine, &job->target, grants);
	job_finish_overrides(job);
}

/* The name that the database has for a documented column, or NULL. */
static const char *
stored_column_name(const List *columns, const Value *documented)
{
	const char *name = dict_get_str(documented, "name");
	const char *found = NULL;
	ListCell *cell;

	foreach (cell, columns)
	{
		const ColumnInfo *column = lfirst(cell);

		if (strcmp(column->name, name) == 0)
			return column->name;
		if (pg_strcasecmp(column->name, name) == 0 && !dict_get_bool(documented, "quote", false))
			found = column->name;
	}
	return found;
}

Value *
job_view_comments(const Job *job, const char *query)
{
	Engine *engine = job->engine;
	const Value *documented = dict_get(job->node->fields, "columns");
	Value *comments = value_dict();
	List *columns;
	ListCell *cell;

	if (!engine->traits->comments_view_columns_at_creation ||
		!job->node->config.persists_column_docs)
		return NULL;
	columns = engine->methods->describe_query(engine, query);
	foreach (cell, columns)
		dict_set_str(comments, ((const ColumnInfo *) lfirst(cell))->name, "");
	for (int i = 0; i < dict_count(documented); i++)
	{
		const char *name = stored_column_name(columns, dict_value_at(documented, i));
		const char *description = dict_get_str(dict_value_at(documented, i), "description");

		if (name != NULL && description != NULL)
			dict_set_str(comments, name, description);
	}
	return comments;
}

/* Its Attachment.key. */
static char *
comment_key(const char *column, const char *text)
{
	return psprintf(ATTACHMENT_COMMENT_DIGEST "%s%s%s", md5_hex(text), column != NULL ? " on " : "",
					column != NULL ? quote_identifier(column) : "");
}

/* The comment is the config's even if it was there before, as dbt leaves it. */
static void
write_comment(Job *job, const char *column, const char *text)
{
	job->engine->methods->comment(job->engine, &job->target, column, text);
	if (job->engine->traits->is_transactional)
		dict_set_str(job->provenance->makers, comment_key(column, text),
					 maker_of_docs(job->node).id);
}

static void
comment_columns(Job *job)
{
	Engine *engine = job->engine;
	const Value *documented = dict_get(job->node->fields, "columns");
	List *columns = engine->methods->describe(engine, &job->target);
	bool has_comments = engine->traits->comments_view_columns_at_creation &&
						engine->methods->relation_kind(engine, &job->target) == RELATION_VIEW;

	for (int i = 0; i < dict_count(documented); i++)
	{
		const Value *column = dict_value_at(documented, i);
		const char *name = stored_column_name(columns, column);
		const char *description = dict_get_str(column, "description");

		if (name == NULL)
			ereport(warning_level(job->build->project->invocation, "JinjaLogWarning", WARNING),
					errcode(ERRCODE_UNDEFINED_COLUMN),
					errmsg("column \"%s\" is documented, but the relation does not have it",
						   dict_get_str(column, "name")));
		else if (!has_comments)
			write_comment(job, name, description != NULL ? description : "");
	}
}

static void
persist_docs(Job *job)
{
	const Value *description = dict_get(job->node->fields, "description");

	if (job->node->config.persists_relation_docs && value_is_true(description))
		write_comment(job, NULL, value_str(description));
	if (job->node->config.persists_column_docs)
		comment_columns(job);
}

static void
apply_grants(void *arg)
{
	Job *job = arg;

	if (!job_overrides(job, OVERRIDE_GRANTS))
		job->engine->methods->grant(job->engine, &job->target, configured_grants(job));
	else
		job_call_macro(job, override_entry(OVERRIDE_GRANTS), NULL,
					   call_args(3, built_relation(job), value_copy(configured_grants(job)),
								 value_bool(job->existing != RELATION_ABSENT)));
}

static void
apply_docs(void *arg)
{
	Job *job = arg;

	if (!job_overrides(job, OVERRIDE_DOCS))
		persist_docs(job);
	else
		job_call_macro(
			job, override_entry(OVERRIDE_DOCS), NULL,
			call_args(2, built_relation(job), context_get(job->compiler->context, "model")));
}

/* Records the table's defaults and not-null constraints as the contract's, which is enforced. */
static void
note_column_constraints(Job *job)
{
	Maker maker = maker_of_config(job->node, "contract");
	ListCell *cell;

	foreach (cell, provenance_attachments(job->provenance))
	{
		const Attachment *attachment = lfirst(cell);

		if ((attachment_is(attachment, ATTACHMENT_NOT_NULL) ||
			 attachment_is(attachment, ATTACHMENT_DEFAULT)) &&
			provenance_maker_of(job->provenance, attachment) == NULL)
			dict_set_str(job->provenance->makers, attachment->key, maker.id);
	}
}

static void
claim_constraints(void *arg)
{
	Job *job = arg;

	job->engine->methods->claim_constraints(
		job->engine,
		&(TableSpec){.name = job->target, .definitions = job_contract_definitions(job)});
}

/*
 * A table that is taken over with its rows has its contract's constraints from dbt, and they must
 * go if that changes. A contract that cannot be applied is an error only at the next rebuild.
 */
static void
take_over_contract(Job *job)
{
	if (job->engine->methods->claim_constraints != NULL && job->existing == RELATION_TABLE &&
		!job->is_rebuild && provenance_is_first(job->provenance))
		(void) engine_try(job->engine, claim_constraints, job);
}

void
job_apply_grants_and_docs(Job *job)
{
	const NodeConfig *config = &job->node->config;
	bool is_transactional = job->engine->traits->is_transactional;
	Maker grants = maker_of_config(job->node, "grants");
	Maker docs = maker_of_docs(job->node);
	bool has_docs = config->persists_relation_docs || config->persists_column_docs;

	/* A project's own macro may grant differently each time, even under the same config. */
	grants.renews = is_transactional && job_overrides(job, OVERRIDE_GRANTS);
	grants.gives_access_only = true;
	provenance_run(job->provenance, config->grants != NULL || grants.renews ? &grants : NULL,
				   apply_grants, job);
	provenance_run(job->provenance, is_transactional && has_docs ? &docs : NULL, apply_docs, job);
	if (is_transactional && job->candidate != NULL && config->has_contract)
		note_column_constraints(job);
	else if (config->has_contract && job->node->type == RESOURCE_MODEL)
		take_over_contract(job);
}
