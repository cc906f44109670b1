/* Which hooks and configs of a node make attachments, and when what they made has to go. */
#include "postgres.h"

#include "miscadmin.h"

#include "engine/records.h"
#include "materialize/makers.h"

/* When a maker runs in a build. present_makers() gives one for each maker's id. */
typedef enum Turn
{
	TURN_ELSEWHERE, /* what it made is not in the way of any hook */
	TURN_IN_TRANSACTION,
	TURN_AFTER_COMMIT
} Turn;

static bool
asks_about_first_build(const char *text)
{
	return strstr(text, "is_incremental") != NULL || strstr(text, "should_full_refresh") != NULL ||
		   strstr(text, "FULL_REFRESH") != NULL;
}

/* Whether a hook asks if this is a first build, and so may make its objects only then. */
static bool
minds_first_build(const Project *project, const ProjectNode *node, const char *template)
{
	List *macros = text_callees(project, node, template);

	for (int i = 0; i < list_length(macros); i++)
	{
		const Macro *macro = list_nth(macros, i);

		CHECK_FOR_INTERRUPTS();
		if (macro->is_builtin)
			continue;
		if (asks_about_first_build(macro->text))
			return true;
		macros = list_concat_unique_ptr(macros, macro_callees(project, macro));
	}
	return asks_about_first_build(template);
}

static const char *
hook_id(const NodeHook *hook)
{
	return maker_id(hook->in_transaction ? node_hook_key(hook) : "after-commit", hook->sql);
}

const Maker *
maker_of_hook(const Job *job, const NodeHook *hook)
{
	Maker *maker;

	if (!job->engine->traits->is_transactional)
		return NULL;
	maker = palloc(sizeof(Maker));
	*maker = (Maker){
		.id = hook_id(hook),
		.gives_access_only = !hook->is_post_hook,
		.may_add_columns = hook->is_post_hook,
		.renews = job->is_rebuild || !minds_first_build(job->build->project, job->node, hook->sql),
	};
	return maker;
}

static Maker
maker_of_run_hook(const ProjectNode *hook)
{
	return (Maker){maker_id("on-run", hook->raw_code), .gives_access_only = true, .renews = true};
}

static const char *
config_text(const ProjectNode *node, const char *key)
{
	const Value *config = dict_get(node->config_dict, key);

	return value_is_true(config) ? value_repr(config) : "";
}

Maker
maker_of_config(const ProjectNode *node, const char *key)
{
	return (Maker){maker_id(key, config_text(node, key))};
}

/* The id covers what is described, so that a comment goes with its description. */
Maker
maker_of_docs(const ProjectNode *node)
{
	const char *text = psprintf(
		"%s %d %s", config_text(node, "persist_docs"),
		value_is_true(dict_get(node->fields, "description")),
		value_repr(dict_keys(dict_overlay(dict_get(node->fields, "columns"), NULL), false)));

	return (Maker){maker_id("persist_docs", text)};
}

/* The id covers hooks and grants, which a materialization applies itself, perhaps only once. */
Maker
maker_of_materialization(const ProjectNode *node)
{
	const char *text =
		psprintf("%s %s %s %s", node_materialization(node), config_text(node, "pre-hook"),
				 config_text(node, "post-hook"), config_text(node, "grants"));

	return (Maker){maker_id("materialization", text), .gives_access_only = true};
}

/* Overrides run only when the relation is built whole, so their work goes only then. */
Maker
maker_of_overrides(void)
{
	return (Maker){"overrides"};
}

/* The sort of maker for a node's hook that granted on another node's relation. */
#define OTHER_HOOK "hook-elsewhere"

static List *
hooks_of(const ProjectNode *node)
{
	return node != NULL ? list_concat_copy(node->config.pre_hooks, node->config.post_hooks) : NIL;
}

static void
add_other_hooks(Value *turns, const Project *project)
{
	ListCell *node;
	ListCell *cell;

	foreach (node, project->nodes)
	{
		CHECK_FOR_INTERRUPTS();
		foreach (cell, hooks_of(lfirst(node)))
			dict_set(turns, maker_id(OTHER_HOOK, ((const NodeHook *) lfirst(cell))->sql),
					 value_int(TURN_ELSEWHERE));
	}
}

static Value *
present_makers(const Project *project, const ProjectNode *node)
{
	static const char *const configs[] = {"grants", "contract"};
	Value *turns = value_dict();
	ListCell *cell;

	foreach (cell, hooks_of(node))
	{
		const NodeHook *hook = lfirst(cell);
		Turn turn = hook->in_transaction ? TURN_IN_TRANSACTION : TURN_AFTER_COMMIT;

		if (hook->is_post_hook || hook->in_transaction)
			dict_set(turns, hook_id(hook), value_int(hook->is_post_hook ? turn : TURN_ELSEWHERE));
	}
	for (size_t i = 0; i < lengthof(configs); i++)
		dict_set(turns, maker_of_config(node, configs[i]).id, value_int(TURN_ELSEWHERE));
	dict_set(turns, maker_of_docs(node).id, value_int(TURN_ELSEWHERE));
	dict_set(turns, maker_of_materialization(node).id, value_int(TURN_ELSEWHERE));
	dict_set(turns, maker_of_overrides().id, value_int(TURN_IN_TRANSACTION));
	dict_set(turns, ADDED_COLUMN_MAKER, value_int(TURN_IN_TRANSACTION));
	foreach (cell, list_concat_copy(project->start_hooks, project->end_hooks))
		dict_set(turns, maker_of_run_hook(lfirst(cell)).id, value_int(TURN_ELSEWHERE));
	return turns;
}

static bool
has_first_build_hook(const Job *job)
{
	ListCell *cell;

	foreach (cell, job->node->config.post_hooks)
		if (minds_first_build(job->build->project, job->node, ((NodeHook *) lfirst(cell))->sql))
			return true;
	return false;
}

/*
 * Whether an attachment goes now that its maker is gone. On a table that keeps its rows, an edited
 * first-build hook would not make its objects again, so they stay.
 */
static bool
goes_with_its_maker(const Job *job, const Attachment *attachment)
{
	return job->is_rebuild || attachment->kind == ATTACHMENT_ACCESS ||
		   (attachment->kind != ATTACHMENT_CHILD && !has_first_build_hook(job));
}

/*
 * Whether a rebuild must remove an attachment before its hook runs again. Access that a hook sets
 * after the commit is renewed by that hook instead, so that readers never lack it.
 */
static bool
is_in_the_way(const Attachment *attachment, Turn turn)
{
	if (attachment->kind == ATTACHMENT_STRUCTURE || attachment->kind == ATTACHMENT_CHILD)
		return turn != TURN_ELSEWHERE;
	return attachment->kind != ATTACHMENT_READER && turn == TURN_IN_TRANSACTION;
}

/* A check that saves listing the attachments, which on a remote engine is a round trip. */
static bool
may_have_obsolete(const Job *job, Value *turns)
{
	const Value *makers = job->provenance->makers;
	bool knows_other_hooks = false;
	bool may_have = false;

	for (int i = 0; i < dict_count(makers); i++)
	{
		const char *id = value_str(dict_value_at(makers, i));
		const Value *turn;

		if (!knows_other_hooks && strncmp(id, OTHER_HOOK, strlen(OTHER_HOOK)) == 0)
		{
			add_other_hooks(turns, job->build->project);
			knows_other_hooks = true;
		}
		turn = dict_get(turns, id);
		may_have |= turn == NULL || (job->is_rebuild && turn->integer != TURN_ELSEWHERE);
	}
	return may_have;
}

List *
makers_obsolete_attachments(const Job *job)
{
	Value *turns;
	List *obsolete = NIL;
	ListCell *cell;

	if (dict_count(job->provenance->makers) == 0)
		return NIL;

	/* Without rollback, revoking now could lock grantees out. The grants config revokes later. */
	if (!job->provenance->engine->traits->is_transactional && job->node->config.grants != NULL)
		return NIL;
	turns = present_makers(job->build->project, job->node);
	foreach (cell, may_have_obsolete(job, turns) ? provenance_attachments(job->provenance) : NIL)
	{
		Attachment *attachment = lfirst(cell);
		const char *id = provenance_maker_of(job->provenance, attachment);
		const Value *turn = id != NULL ? dict_get(turns, id) : NULL;

		if (id == NULL)
			continue;
		attachment->must_go = turn == NULL && attachment->kind == ATTACHMENT_ACCESS;
		if (turn == NULL ? goes_with_its_maker(job, attachment)
						 : job->is_rebuild && is_in_the_way(attachment, (Turn) turn->integer))
			obsolete = lappend(obsolete, attachment);
	}
	return obsolete;
}

void
makers_revoke_obsolete_access(const Job *job)
{
	List *obsolete = makers_obsolete_attachments(job);
	ListCell *cell;

	foreach (cell, obsolete)
		if (!((const Attachment *) lfirst(cell))->must_go)
			obsolete = foreach_delete_current(obsolete, cell);
	provenance_remove(job->provenance, obsolete);
}

static bool
has_hook(const ProjectNode *node, const char *sql)
{
	ListCell *cell;

	foreach (cell, hooks_of(node))
		if (strcmp(((const NodeHook *) lfirst(cell))->sql, sql) == 0)
			return true;
	return false;
}

/* Relations of nodes with the same hook are skipped, since those record its grants themselves. */
void
makers_note_other_grants(const Job *job, const NodeHook *hook)
{
	const AttachmentMethods *methods = job->engine->methods->attachments;
	ListCell *cell;

	if (!job->engine->traits->is_transactional || !methods->may_have_granted_beyond(&job->target))
		return;
	foreach (cell, sequence_items(catalog_relations(&job->build->target)))
	{
		RelationName name = provenance_name_in(job->engine, lfirst(cell));
		Provenance *provenance;

		CHECK_FOR_INTERRUPTS();
		if (has_hook(project_node(job->build->project, dict_get_str(lfirst(cell), "unique_id")),
					 hook->sql) ||
			!methods->may_have_given_access(&name))
			continue;
		provenance = provenance_read(job->build, &name);
		if (provenance_is_own(provenance))
			provenance_note_and_write(provenance, &(Maker){maker_id(OTHER_HOOK, hook->sql)}, NULL);
	}
}

void
makers_remove_work_of_overrides(Job *job)
{
	List *made = NIL;
	ListCell *cell;

	foreach (cell, provenance_attachments(job->provenance))
	{
		const char *id = provenance_maker_of(job->provenance, lfirst(cell));

		if (id != NULL && strcmp(id, maker_of_overrides().id) == 0)
			made = lappend(made, lfirst(cell));
	}
	provenance_remove(job->provenance, made);
}

typedef struct RunHook
{
	const Build *build;
	const ProjectNode *node;
	const Value *built;
	Maker maker;
	List *provenances; /* those of the built nodes first */
	int built_count;
} RunHook;

static void
read_records(void *arg)
{
	RunHook *hook = arg;
	Engine *engine = hook->build->project->invocation->engine;
	const List *relations = sequence_items(catalog_relations(&hook->build->target));
	List *others = NIL;
	ListCell *cell;

	foreach (cell, engine->methods->records != NULL ? relations : NIL)
	{
		RelationName name = provenance_name_in(engine, lfirst(cell));

		engine->methods->records->foresee(engine, &name);
	}
	foreach (cell, relations)
	{
		RelationName name = provenance_name_in(engine, lfirst(cell));
		Provenance *provenance = provenance_read(hook->build, &name);
		List **list = dict_lookup(hook->built, dict_get(lfirst(cell), "unique_id")) != NULL
						  ? &hook->provenances
						  : &others;

		CHECK_FOR_INTERRUPTS();
		if (provenance_is_own(provenance))
			*list = lappend(*list, provenance);
	}
	hook->maker = maker_of_run_hook(hook->node);
	hook->built_count = list_length(hook->provenances);
	hook->provenances = list_concat(hook->provenances, others);
}

void
makers_run_project_hook(const Build *build, const ProjectNode *node, const Value *built,
						const char *(*render)(void *arg), void *arg)
{
	Engine *engine = build->project->invocation->engine;
	RunHook hook = {build, node, built};

	if (engine->traits->is_transactional)
		engine_run(engine, read_records, &hook);
	provenance_run_outside(engine, hook.provenances, hook.built_count, &hook.maker, render, arg);
}
