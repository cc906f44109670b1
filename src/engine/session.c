/* Sessions, transactions and what else is the same on every engine. */
#include "postgres.h"

#include "utils/memutils.h"

#include "backend/locks.h"
#include "engine/changes.h"

typedef struct Restoration
{
	Engine *engine;
	const Dependent *dependent;
	const char *query;
} Restoration;

void
engine_begin_session(Engine *engine)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "engine session", ALLOCSET_SMALL_SIZES);
	Session *session = MemoryContextAllocZero(memory, engine->methods->session_size);

	session->outer = engine->session;
	session->memory = memory;
	engine->session = session;
}

void
engine_end_session(Engine *engine)
{
	Session *session = engine->session;

	Assert(session->outer != NULL);
	engine->methods->end_session(engine);
	engine->session = session->outer;
	MemoryContextDelete(session->memory);
}

ErrorData *
engine_try_as(Engine *engine, TransactionMode mode, TransactionBody body, void *arg)
{
	SessionMode before = engine->session->mode;
	ErrorData *error = engine->methods->transact(engine, mode, body, arg);

	if (error != NULL || mode == TRANSACTION_REHEARSE)
		engine->session->mode = before;
	return error;
}

static void
restore(void *arg)
{
	const Restoration *restoration = arg;
	Engine *engine = restoration->engine;

	engine->methods->restore(engine, restoration->dependent, restoration->query);
}

ErrorData *
engine_try_restoring(Engine *engine, const Dependent *dependent, const char *query)
{
	ErrorData *error = engine_try(engine, restore, &(Restoration){engine, dependent, query});

	if (error != NULL && backend_is_lock_failure(error))
		ReThrowError(error);
	return error;
}

void
dependent_refuse(const Dependent *dependent, const ErrorData *error, bool is_model)
{
	ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
			errmsg("cannot keep %s, which depends on this relation", dependent->description),
			errdetail("Making it again failed: %s.", error->message),
			is_model ? errhint("Change that model too, or build both in one run.")
					 : errhint("Change it or drop it, then build again."));
}

bool
engine_is_projects(const Engine *engine, const RelationName *name)
{
	return dict_get(engine->project_relations, engine_relation_key(name)) != NULL;
}

bool
dependent_awaits_rebuild(const Engine *engine, const Dependent *dependent)
{
	const char *key = engine_relation_key(&dependent->relation);

	return strcmp(key, engine_relation_key(&dependent->changed)) != 0 &&
		   dict_get_bool(engine->project_relations, key, false);
}

void
engine_restore_all(Engine *engine, const List *dependents)
{
	for (int i = list_length(dependents) - 1; i >= 0; i--)
	{
		const ErrorData *error = engine_try_restoring(engine, list_nth(dependents, i), NULL);

		if (error != NULL)
			dependent_refuse(list_nth(dependents, i), error, false);
	}
}

void
engine_borrow(Engine *engine, const RelationName *name)
{
	if (engine->methods->borrow != NULL)
		engine->methods->borrow(engine, name);
}

bool
source_pin_has_written(const SourcePin *pin, int64 table)
{
	for (int i = 0; i < pin->written->list.count; i++)
		if (pin->written->list.items[i]->integer == table)
			return true;
	return false;
}

bool
engine_has_rows(Engine *engine, const RelationName *table)
{
	const char *query = psprintf("select 1 from %s limit 1", engine_quote_relation(engine, table));

	if (engine->methods->has_rows != NULL)
		return engine->methods->has_rows(engine, table);
	return engine->methods->execute(engine, query, 1)->rows->list.count > 0;
}
