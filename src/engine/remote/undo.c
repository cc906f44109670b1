/* Takes back the unfinished work of a step, since a warehouse rolls nothing back. */
#include "postgres.h"

#include "engine/remote/warehouse.h"
#include "engine/transaction.h"

typedef struct Undo
{
	Engine *engine;
	const char *relation;
	const char *sql;
} Undo;

static Undo *
find_undo(Engine *engine, const RelationName *name)
{
	const char *relation = engine_quote_relation(engine, name);
	ListCell *cell;

	foreach (cell, warehouse_of(engine)->undo)
	{
		if (strcmp(((Undo *) lfirst(cell))->relation, relation) == 0)
			return lfirst(cell);
	}
	return NULL;
}

void
warehouse_plan_undo(Engine *engine, const RelationName *name, const char *sql)
{
	Warehouse *warehouse = warehouse_of(engine);
	MemoryContext caller = MemoryContextSwitchTo(warehouse->step_memory);
	Undo *undo = palloc(sizeof(Undo));

	*undo = (Undo){engine, engine_quote_relation(engine, name), pstrdup(sql)};
	warehouse->undo = lcons(undo, warehouse->undo);
	MemoryContextSwitchTo(caller);
}

void
warehouse_cancel_undo(Engine *engine, const RelationName *name)
{
	Warehouse *warehouse = warehouse_of(engine);

	warehouse->undo = list_delete_ptr(warehouse->undo, find_undo(engine, name));
}

static void
run_undo(void *arg)
{
	const Undo *undo = arg;

	warehouse_run(undo->engine, undo->sql);
}

void
warehouse_undo(Engine *engine)
{
	List *planned = warehouse_of(engine)->undo;
	ListCell *cell;

	warehouse_of(engine)->undo = NIL;
	foreach (cell, planned)
	{
		Undo *undo = lfirst(cell);
		const ErrorData *error = transaction_try(run_undo, undo);

		if (error != NULL)
			ereport(
				WARNING, errcode(error->sqlerrcode),
				errmsg("could not clean up on server \"%s\": %s", engine->server, error->message),
				errdetail("The statement was: %s", undo->sql));
	}
}

RelationName
warehouse_scratch_name(Engine *engine, const RelationName *owner, const char *suffix)
{
	RelationName name = *owner;

	suffix = engine_stored_name(engine, suffix, false);
	name.identifier = psprintf("%s%s", owner->identifier, suffix);
	for (int number = 2; find_undo(engine, &name) != NULL; number++)
		name.identifier = psprintf("%s%s%d", owner->identifier, suffix, number);
	warehouse_drop(engine, &name);
	return name;
}
