/*
 * Telling by the server's locks, as statements/borrowed.c does, that a
 * deferred relation changed.
 */
#include "postgres.h"

#include "engine/postgres/libpq/libpq.h"

enum
{
	STATE_LOCKS,
	STATE_GRANTS,
	STATE_IS_FRESH /* its catalog row is not older than this transaction */
};

static const char *const state_query =
	"SELECT ARRAY(SELECT mode FROM pg_locks WHERE pid = pg_backend_pid() AND relation = $1"
	"  AND mode NOT IN ('AccessShareLock', 'RowShareLock') ORDER BY 1),"
	" ARRAY(SELECT unnest(relacl)::text ORDER BY 1), coalesce(age(c.xmin) <= 0, false)"
	" FROM (SELECT) AS always LEFT JOIN pg_class AS c ON oid = $1";

typedef struct Borrowed
{
	Oid relid;
	const char *name;
	const char *locks; /* the caller's transaction may have written to it before the run */
	const char *grants;
} Borrowed;

static List *
borrowed_oids(const Engine *engine)
{
	List *relids = NIL;
	ListCell *cell;

	foreach (cell, engine->session->borrowed)
		relids = lappend_oid(relids, ((const Borrowed *) lfirst(cell))->relid);
	return relids;
}

void
libpq_borrow(Engine *engine, const RelationName *name)
{
	Session *session = engine->session;
	Oid relid = libpq_look_up(engine, name)->oid;
	MemoryContext caller;
	Borrowed *borrowed;
	char **state;

	if (!OidIsValid(relid) || list_member_oid(borrowed_oids(engine), relid))
		return;
	state = linitial(libpq_read_catalog(engine, state_query, relid));
	caller = MemoryContextSwitchTo(session->memory);
	borrowed = palloc(sizeof(Borrowed));
	*borrowed = (Borrowed){relid, engine_relation_key(name), pstrdup(state[STATE_LOCKS]),
						   pstrdup(state[STATE_GRANTS])};
	session->borrowed = lappend(session->borrowed, borrowed);
	MemoryContextSwitchTo(caller);
}

void
libpq_check_borrowed(Engine *engine)
{
	ListCell *cell;

	if (engine->session->borrowed == NIL ||
		!pipeline_is_in_transaction(libpq_bare_pipeline(engine)))
		return;
	libpq_foresee_catalog(engine, state_query, borrowed_oids(engine));
	foreach (cell, engine->session->borrowed)
	{
		const Borrowed *borrowed = lfirst(cell);
		char **state = linitial(libpq_read_catalog(engine, state_query, borrowed->relid));

		/* GRANT takes no lock. */
		if ((strcmp(state[STATE_LOCKS], borrowed->locks) != 0 &&
			 strcmp(state[STATE_LOCKS], "{}") != 0) ||
			(state[STATE_IS_FRESH][0] == 't' && strcmp(state[STATE_GRANTS], borrowed->grants) != 0))
			postgres_refuse_change(borrowed->name);
	}
}
