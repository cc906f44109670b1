/* Reading and writing a relation's record, and noting in it what a hook or a config makes. */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"

#include "base/digest.h"
#include "engine/records.h"
#include "engine/savepoints.h"
#include "materialize/provenance.h"

typedef struct OutsideHook
{
	Engine *engine;
	const List *provenances;
	int renewed_count;
	const Maker *maker;
	const char *(*render)(void *arg);
	void *arg;

	const char *sql;
	List *keys_before; /* for each provenance */
	bool is_atomic;
} OutsideHook;

RelationKey
provenance_key(Engine *engine, const RelationName *name)
{
	return (RelationKey){
		.database = !engine->traits->is_local ? name->database : "",
		.schema = name->schema,
		.name = name->identifier,
		.number = engine->methods->identify != NULL ? engine->methods->identify(engine, name) : 0,
	};
}

RelationName
provenance_name_in(const Engine *engine, const Value *row)
{
	return (RelationName){!engine->traits->is_local ? dict_get_str(row, "database")
													: engine->database,
						  dict_get_str(row, "schema"), dict_get_str(row, "name")};
}

const Value *
provenance_find(const Build *build, const RelationKey *key)
{
	Engine *engine = build->project->invocation->engine;

	if (engine->methods->records != NULL)
		return engine->methods->records->find(engine, key);
	return catalog_relation_find(&build->target, key);
}

void
provenance_forget(const Build *build, const RelationKey *key)
{
	Engine *engine = build->project->invocation->engine;

	if (engine->methods->records != NULL)
		engine->methods->records->forget(engine, key);
	catalog_relation_forget(&build->target, key);
}

void
provenance_fetch_all(const Build *build)
{
	Engine *engine = build->project->invocation->engine;
	Value *fetched = value_dict();
	ListCell *cell;

	if (engine->methods->records == NULL)
		return;
	foreach (cell, engine->methods->records->list(engine))
	{
		const Value *record = lfirst(cell);
		RelationKey key = {engine->database, dict_get_str(record, "schema"),
						   dict_get_str(record, "name"), dict_get(record, "number")->integer};

		CHECK_FOR_INTERRUPTS();
		catalog_relation_record(&build->target, &key, dict_get_str(record, "unique_id"),
								dict_get_str(record, "materialization"),
								dict_get(record, "objects"));
		dict_set(fetched, engine_relation_key(&(RelationName){NULL, key.schema, key.name}),
				 value_none());
	}
	foreach (cell, sequence_items(catalog_relations(&build->target)))
	{
		RelationName name = provenance_name_in(engine, lfirst(cell));

		if (strcmp(name.database, engine->database) != 0 ||
			dict_get(fetched, engine_relation_key(&name)) == NULL)
			catalog_relation_forget(&build->target,
									&(RelationKey){name.database, name.schema, name.identifier});
	}
}

static const Value *
find_record(const Build *build, const RelationName *name, RelationKind kind)
{
	RelationKey key = provenance_key(build->project->invocation->engine, name);
	const Value *record = provenance_find(build, &key);

	/* A record from 0.1.0 has no OID to compare. If it is of a view, it cannot be this table's. */
	if (record != NULL && kind == RELATION_TABLE && value_is_missing(dict_get(record, "objects")) &&
		strcmp(dict_get_str(record, "materialization"), "view") == 0)
		return NULL;
	return record;
}

Provenance *
provenance_read(const Build *build, const RelationName *name)
{
	Engine *engine = build->project->invocation->engine;
	Provenance *provenance = palloc(sizeof(Provenance));
	RelationKind kind = engine->methods->relation_kind(engine, name);
	bool exists = kind != RELATION_ABSENT;
	const Value *record = exists ? find_record(build, name, kind) : NULL;
	const Value *objects = dict_get(record, "objects");

	*provenance = (Provenance){
		.build = build,
		.engine = engine,
		.name = *name,
		.existed = exists,
		.record = record,
		.makers = dict_overlay(dict_get(objects, "makers"), NULL),
		.is_complete = !exists || dict_get_bool(objects, "is_complete", false),
		.is_partial = dict_get_bool(objects, "is_partial", false),
		.reads_state = dict_get_bool(objects, "reads_state", false),
	};
	return provenance;
}

bool
provenance_is_own(const Provenance *provenance)
{
	return dict_get_bool(provenance->record, "is_own", false);
}

bool
provenance_is_first(const Provenance *provenance)
{
	return provenance->existed && value_is_missing(dict_get(provenance->record, "objects"));
}

static void
write_record(const Provenance *provenance, const char *unique_id, const char *materialization)
{
	RelationKey key = provenance_key(provenance->engine, &provenance->name);
	Value *objects = value_dict();

	dict_set(objects, "makers", provenance->makers);
	dict_set(objects, "is_complete", value_bool(provenance->is_complete));
	if (provenance->is_partial)
		dict_set(objects, "is_partial", value_bool(true));
	if (provenance->reads_state)
		dict_set(objects, "reads_state", value_bool(true));
	if (provenance->engine->methods->records != NULL)
		provenance->engine->methods->records->record(provenance->engine, &key, unique_id,
													 materialization, objects);
	catalog_relation_record(&provenance->build->target, &key, unique_id, materialization, objects);
}

void
provenance_write(const Provenance *provenance, const ProjectNode *node)
{
	write_record(provenance, node->unique_id, node_materialization(node));
}

/* The id has only a digest of the text, which may hold a secret. */
const char *
maker_id(const char *sort, const char *text)
{
	return psprintf("%s %s", sort, md5_hex(text));
}

const char *
provenance_maker_of(const Provenance *provenance, const Attachment *attachment)
{
	return dict_get_str(provenance->makers, attachment->key);
}

List *
provenance_attachments(const Provenance *provenance)
{
	return provenance->engine->methods->attachments->list(provenance->engine, &provenance->name);
}

void
provenance_remove(Provenance *provenance, const List *attachments)
{
	Engine *engine = provenance->engine;
	ListCell *cell;

	if (attachments == NIL)
		return;
	foreach (cell, engine->methods->attachments->remove(engine, &provenance->name, attachments))
		dict_remove(provenance->makers, ((const Attachment *) lfirst(cell))->key);
}

static bool
has_made_something(const Provenance *provenance, const Maker *maker)
{
	for (int i = 0; i < dict_count(provenance->makers); i++)
		if (strcmp(value_str(dict_value_at(provenance->makers, i)), maker->id) == 0)
			return true;
	return false;
}

/*
 * Lists the access that a maker is about to renew. Restrictions are included only if it runs in the
 * same transaction, so that no reader sees the relation without them.
 */
static List *
access_made_by(const Provenance *provenance, const Maker *maker, bool with_restrictions)
{
	List *made = NIL;
	ListCell *cell;

	if (!maker->renews || !has_made_something(provenance, maker))
		return NIL;
	foreach (cell, provenance_attachments(provenance))
	{
		Attachment *attachment = lfirst(cell);
		const char *id = provenance_maker_of(provenance, attachment);

		if (id != NULL && strcmp(id, maker->id) == 0 &&
			(attachment->kind == ATTACHMENT_ACCESS ||
			 (attachment->kind == ATTACHMENT_RESTRICTION && with_restrictions)))
			made = lappend(made, attachment);
	}
	return made;
}

static Value *
keys_of(const List *attachments)
{
	Value *keys = value_dict();
	ListCell *cell;

	foreach (cell, attachments)
		dict_set(keys, ((const Attachment *) lfirst(cell))->key, value_none());
	return keys;
}

static List *
column_keys(const Provenance *provenance, const Maker *maker)
{
	Engine *engine = provenance->engine;
	List *keys = NIL;
	ListCell *cell;

	foreach (cell,
			 maker->may_add_columns ? engine->methods->describe(engine, &provenance->name) : NIL)
		keys = lappend(keys, psprintf("column %s", ((const ColumnInfo *) lfirst(cell))->name));
	return keys;
}

/* The keys of what the relation has before a maker runs; NULL if only grants and policies count. */
static Value *
keys_before(const Provenance *provenance, const Maker *maker)
{
	Value *keys;
	ListCell *cell;

	if (maker->gives_access_only &&
		!provenance->engine->methods->attachments->is_told_by_comparison)
		return NULL;
	keys = keys_of(provenance_attachments(provenance));
	foreach (cell, column_keys(provenance, maker))
		dict_set(keys, lfirst(cell), value_none());
	return keys;
}

static bool
has_added_column(const Provenance *provenance, const Maker *maker, const Value *before)
{
	ListCell *cell;

	foreach (cell, before != NULL ? column_keys(provenance, maker) : NIL)
		if (dict_get(before, lfirst(cell)) == NULL)
			return true;
	return false;
}

/* Whether ADD COLUMN can make such a thing. */
static bool
comes_with_a_column(const Attachment *attachment)
{
	return attachment->kind == ATTACHMENT_STRUCTURE &&
		   (attachment->column != NULL || attachment_is(attachment, ATTACHMENT_CONSTRAINT));
}

static bool
is_made(const Attachment *attachment, const Maker *maker, const Value *before)
{
	if ((before == NULL || maker->gives_access_only) && attachment->kind != ATTACHMENT_ACCESS)
		return false;
	return attachment->authorship == AUTHOR_IS_WATCHED ||
		   (attachment->authorship == AUTHOR_IS_WATCHED_IF_NEW && before != NULL &&
			dict_get(before, attachment->key) == NULL);
}

/*
 * Records what the maker has just made. Attachments that are gone are forgotten, or a namesake made
 * by hand would later be taken for the maker's.
 */
static void
update_makers(Provenance *provenance, const Maker *maker, const Value *before)
{
	bool has_new_column = has_added_column(provenance, maker, before);
	Value *makers = value_dict();
	ListCell *cell;

	foreach (cell, provenance_attachments(provenance))
	{
		const Attachment *attachment = lfirst(cell);
		const char *id = provenance_maker_of(provenance, attachment);

		if (maker != NULL && is_made(attachment, maker, before))
			id = has_new_column && comes_with_a_column(attachment) ? ADDED_COLUMN_MAKER : maker->id;
		if (id != NULL)
			dict_set_str(makers, attachment->key, id);
	}
	provenance->makers = makers;
}

void
provenance_forget_absent(Provenance *provenance)
{
	update_makers(provenance, NULL, NULL);
}

static void
note_made(Provenance *provenance, const Maker *maker, const Value *before)
{
	const AttachmentMethods *methods = provenance->engine->methods->attachments;

	if (before != NULL || methods->may_have_given_access == NULL ||
		methods->may_have_given_access(&provenance->name))
		update_makers(provenance, maker, before);
}

void
provenance_note_and_write(Provenance *provenance, const Maker *maker, const Value *before)
{
	const Value *record = provenance->record;

	Assert(provenance_is_own(provenance));
	note_made(provenance, maker, before);
	if (!value_equals(provenance->makers,
					  dict_overlay(dict_get(dict_get(record, "objects"), "makers"), NULL)))
		write_record(provenance, dict_get_str(record, "unique_id"),
					 dict_get_str(record, "materialization"));
}

static void
call_watched(Engine *engine, void (*make)(void *arg), void *arg)
{
	void (*watch)(bool is_on) = engine->methods->attachments->watch;

	if (watch == NULL)
	{
		make(arg);
		return;
	}
	watch(true);
	PG_TRY();
	{
		make(arg);
	}
	PG_FINALLY();
	{
		watch(false);
	}
	PG_END_TRY();
}

void
provenance_run(Provenance *provenance, const Maker *maker, void (*make)(void *arg), void *arg)
{
	const Value *before;

	if (maker == NULL)
	{
		make(arg);
		return;
	}
	provenance_remove(provenance, access_made_by(provenance, maker, true));
	before = keys_before(provenance, maker);
	call_watched(provenance->engine, make, arg);
	note_made(provenance, maker, before);
}

static void
foresee_attachments(const OutsideHook *hook)
{
	const AttachmentMethods *methods = hook->engine->methods->attachments;
	List *names = NIL;
	ListCell *cell;

	if (methods->foresee == NULL)
		return;
	foreach (cell, hook->provenances)
		names = lappend(names, &((Provenance *) lfirst(cell))->name);
	methods->foresee(hook->engine, names);
}

/* All is read before anything is removed, since a change outdates what was foreseen. */
static void
prepare_hook(void *arg)
{
	OutsideHook *hook = arg;
	List *renewed = NIL; /* a List of Attachments for each of the first provenances */
	ListCell *cell;
	ListCell *access;

	foresee_attachments(hook);
	for (int i = 0; i < hook->renewed_count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		renewed = lappend(
			renewed, access_made_by(list_nth(hook->provenances, i), hook->maker, hook->is_atomic));
	}
	forboth (cell, hook->provenances, access, renewed)
		provenance_remove(lfirst(cell), lfirst(access));

	foresee_attachments(hook);
	hook->keys_before = NIL;
	foreach (cell, hook->provenances)
	{
		CHECK_FOR_INTERRUPTS();
		hook->keys_before = lappend(hook->keys_before, keys_before(lfirst(cell), hook->maker));
	}
}

static void
render_hook(void *arg)
{
	OutsideHook *hook = arg;

	hook->sql = hook->render(hook->arg);
}

static void
render_with_savepoints(void *hook)
{
	savepoints_allow(((OutsideHook *) hook)->engine, render_hook, hook);
}

static void
render_and_execute(void *arg)
{
	OutsideHook *hook = arg;
	Engine *engine = hook->engine;

	engine_run(engine, render_with_savepoints, hook);
	if (hook->is_atomic)
		engine->methods->execute(engine, hook->sql, FETCH_NO_ROWS);
	else
		engine->methods->execute_outside_transaction(engine, hook->sql);
}

static void
run_watched(void *arg)
{
	call_watched(((OutsideHook *) arg)->engine, render_and_execute, arg);
}

static void
note_hook(void *arg)
{
	const OutsideHook *hook = arg;
	ListCell *cell;
	ListCell *before;

	foresee_attachments(hook);
	forboth (cell, hook->provenances, before, hook->keys_before)
	{
		CHECK_FOR_INTERRUPTS();
		provenance_note_and_write(lfirst(cell), hook->maker, lfirst(before));
	}
}

static void
run_atomically(void *hook)
{
	prepare_hook(hook);
	run_watched(hook);
	note_hook(hook);
}

static bool
renews_something(const OutsideHook *hook)
{
	for (int i = 0; i < hook->renewed_count; i++)
		if (hook->maker->renews && has_made_something(list_nth(hook->provenances, i), hook->maker))
			return true;
	return false;
}

/* Copies the provenances, for a try that may be rolled back. */
static List *
copy_provenances(const List *provenances)
{
	List *copies = NIL;
	ListCell *cell;

	foreach (cell, provenances)
	{
		Provenance *copy = palloc(sizeof(Provenance));

		*copy = *(const Provenance *) lfirst(cell);
		copy->makers = value_copy(copy->makers);
		copies = lappend(copies, copy);
	}
	return copies;
}

/*
 * Between taking a grant away and giving it again, its grantee would be refused. So a hook that
 * has made something runs in one transaction, unless it cannot, as with VACUUM.
 */
static bool
try_atomically(const OutsideHook *hook)
{
	OutsideHook attempt = *hook;
	ErrorData *error;

	if (IsTransactionState() || !renews_something(hook))
		return false;
	attempt.provenances = copy_provenances(hook->provenances);
	attempt.is_atomic = true;
	error = engine_try(hook->engine, run_atomically, &attempt);
	if (error != NULL && error->sqlerrcode != ERRCODE_ACTIVE_SQL_TRANSACTION &&
		error->sqlerrcode != ERRCODE_INVALID_TRANSACTION_TERMINATION)
		ReThrowError(error);
	return error == NULL;
}

void
provenance_run_outside(Engine *engine, const List *provenances, int renewed_count,
					   const Maker *maker, const char *(*render)(void *arg), void *arg)
{
	OutsideHook hook = {engine, provenances, renewed_count, maker, render, arg};
	ErrorData *error;

	if (provenances == NIL || !engine->traits->is_transactional)
	{
		render_and_execute(&hook);
		return;
	}
	if (try_atomically(&hook))
		return;

	/* Record the hook's work even if it fails, since its earlier statements have committed. */
	engine_run(engine, prepare_hook, &hook);
	error = engine_try_outside(engine, run_watched, &hook);
	engine_run(engine, note_hook, &hook);
	transaction_rethrow(error);
}
