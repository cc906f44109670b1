/*
 * Keeping a session from changing the relations that it reads from another target.
 *
 * A write may hide in a function, a trigger or a view, so the text of a statement cannot tell. Its
 * locks can: whatever changes rows or definitions takes a stronger one than reading does.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "storage/lock.h"
#include "utils/syscache.h"

#include "backend/locks.h"
#include "engine/postgres/statements/statements.h"

typedef struct Borrowed
{
	Oid relid;
	const char *name;	 /* for a message, when the relation may have been dropped */
	ItemPointerData row; /* in pg_class */
	int earlier_locks;	 /* the caller's transaction may have written to it before the run */
} Borrowed;

/* The modes that this transaction holds for a change, as a bit for each. */
static int
writing_locks(Oid relid)
{
	int modes = 0;

	for (LOCKMODE mode = RowExclusiveLock; mode <= AccessExclusiveLock; mode++)
		if (backend_holds_lock(relid, mode))
			modes |= LOCKBIT_ON(mode);
	return modes;
}

/* GRANT takes no lock, but writes the relation's row. Invalid unless this transaction has. */
static ItemPointerData
own_row(Oid relid)
{
	HeapTuple row = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));
	ItemPointerData place;

	ItemPointerSetInvalid(&place);
	if (!HeapTupleIsValid(row))
		return place;
	if (TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(row->t_data)))
		place = row->t_self;
	ReleaseSysCache(row);
	return place;
}

static bool
is_changed(const Borrowed *borrowed)
{
	ItemPointerData row = own_row(borrowed->relid);

	return (writing_locks(borrowed->relid) & ~borrowed->earlier_locks) != 0 ||
		   memcmp(&row, &borrowed->row, sizeof(row)) != 0;
}

static bool
is_borrowed(const Engine *engine, Oid relid)
{
	ListCell *cell;

	foreach (cell, engine->session->borrowed)
		if (((const Borrowed *) lfirst(cell))->relid == relid)
			return true;
	return false;
}

void
postgres_borrow(Engine *engine, const RelationName *name)
{
	Session *session = engine->session;
	Oid relid = backend_relation_oid(name);
	MemoryContext caller;
	Borrowed *borrowed;

	if (!OidIsValid(relid) || is_borrowed(engine, relid))
		return;
	caller = MemoryContextSwitchTo(session->memory);
	borrowed = palloc(sizeof(Borrowed));
	*borrowed = (Borrowed){relid, engine_relation_key(name), own_row(relid), writing_locks(relid)};
	session->borrowed = lappend(session->borrowed, borrowed);
	MemoryContextSwitchTo(caller);
}

void
postgres_refuse_change(const char *borrowed)
{
	ereport(ERROR, errcode(ERRCODE_READ_ONLY_SQL_TRANSACTION),
			errmsg("cannot change %s, which belongs to the state's target", borrowed),
			errdetail("A ref() was deferred to it."),
			errhint("Select its node too, so that this target has a relation of its own."));
}

void
postgres_check_borrowed(const Engine *engine)
{
	ListCell *cell;

	foreach (cell, engine->session->borrowed)
	{
		const Borrowed *borrowed = lfirst(cell);

		if (is_changed(borrowed))
			postgres_refuse_change(borrowed->name);
	}
}
