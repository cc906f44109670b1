/* Learning who made a relation's attachments, from what the makers put on a bare one. */
#include "postgres.h"

#include "materialize/discovery.h"
#include "materialize/makers.h"

typedef struct Discovery
{
	Job job;
	List *found;
} Discovery;

typedef struct HookTrial
{
	Job *job;
	const NodeHook *hook;
} HookTrial;

static void
try_hook(void *arg)
{
	const HookTrial *trial = arg;

	job_run_hook(trial->job, trial->hook);
}

/* A table's rows, as something to remove. */
static Attachment *
rows_of(const Job *job)
{
	Attachment *rows = palloc(sizeof(Attachment));

	*rows = (Attachment){
		.key = "rows",
		.removal = psprintf("TRUNCATE %s", engine_quote_relation(job->engine, &job->target)),
		.must_go = true};
	return rows;
}

/* Runs the post-hooks on the bare relation. One may fail over a future column, and is ignored. */
static void
rehearse_hooks(void *arg)
{
	Discovery *discovery = arg;
	Job *job = &discovery->job;
	List *removable = provenance_attachments(job->provenance);
	ListCell *cell;

	foreach (cell, removable)
		if (((const Attachment *) lfirst(cell))->kind == ATTACHMENT_READER)
			removable = foreach_delete_current(removable, cell);

	/* A table that keeps its rows may be far too large to index again while readers wait. */
	if (job->existing == RELATION_TABLE && !job->is_rebuild)
		removable = lappend(removable, rows_of(job));
	provenance_remove(job->provenance, removable);
	job->provenance->makers = value_dict();

	foreach (cell, list_concat(node_hooks_where(job->node->config.post_hooks, true),
							   node_hooks_where(job->node->config.post_hooks, false)))
		(void) engine_try(job->engine, try_hook, &(HookTrial){job, lfirst(cell)});
	discovery->found = provenance_attachments(job->provenance);
}

static bool
is_same(const Attachment *attachment, const Attachment *other)
{
	if (attachment->definition != NULL && other->definition != NULL)
		return strcmp(attachment->definition, other->definition) == 0;
	return strcmp(attachment->key, other->key) == 0;
}

/* Gives the maker those of the attachments that are the same as one that it is known to make. */
static void
note_likes(Provenance *provenance, const char *id, const Attachment *made, const List *attachments)
{
	ListCell *cell;

	foreach (cell, attachments)
		if (is_same(lfirst(cell), made))
			dict_set_str(provenance->makers, ((const Attachment *) lfirst(cell))->key, id);
}

void
discovery_note_prototype(Job *job, const RelationName *prototype)
{
	List *made;
	List *attachments;
	ListCell *cell;

	if (!job->engine->traits->is_transactional)
		return;
	made = job->engine->methods->attachments->list(job->engine, prototype);
	attachments = list_concat(provenance_attachments(job->provenance), made);
	foreach (cell, made)
		if (!attachment_is(lfirst(cell), ATTACHMENT_OWNER))
			note_likes(job->provenance, maker_of_overrides().id, lfirst(cell), attachments);
}

/* Whether an attachment has no known maker. Grants do not count: each hook run records its own. */
static bool
has_unexplained(const Job *job, const List *attachments)
{
	const NodeConfig *config = &job->node->config;
	bool has_docs = config->persists_relation_docs || config->persists_column_docs;
	ListCell *cell;

	foreach (cell, attachments)
	{
		const Attachment *attachment = lfirst(cell);

		if (provenance_maker_of(job->provenance, attachment) == NULL &&
			attachment->kind != ATTACHMENT_ACCESS && attachment->kind != ATTACHMENT_READER &&
			!(attachment->kind == ATTACHMENT_COMMENT && has_docs))
			return true;
	}
	return false;
}

/* Records which of the attachments the post-hooks would make. Returns what kept it from that. */
static ErrorData *
discover(Job *job)
{
	Provenance scratch = *job->provenance;
	Discovery discovery = {*job};
	List *attachments;
	ErrorData *error;
	ListCell *found;

	if (!job->engine->traits->is_transactional || job->node->config.post_hooks == NIL)
		return NULL;
	attachments = provenance_attachments(job->provenance);
	if (!has_unexplained(job, attachments))
		return NULL;
	scratch.makers = value_dict();
	discovery.job.provenance = &scratch;
	error = engine_rehearse(job->engine, rehearse_hooks, &discovery);

	foreach (found, discovery.found)
	{
		const char *id = provenance_maker_of(&scratch, lfirst(found));

		if (id != NULL)
			note_likes(job->provenance, id, lfirst(found), attachments);
	}
	return error;
}

void
discovery_before_rebuild(Job *job)
{
	Assert(job->is_rebuild);
	if (!job->provenance->is_complete && job->existing == RELATION_TABLE)
		transaction_rethrow(discover(job));
	job->provenance->is_complete = true;
}

/* The build needs none of this, so it goes on after an error. */
void
discovery_at_takeover(Job *job)
{
	if (provenance_is_first(job->provenance) && job->existing == job->builtin->kind &&
		!(job->is_rebuild && job->existing == RELATION_TABLE) && !job->is_spared)
		(void) discover(job);
}
