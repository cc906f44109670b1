/*
 * Relations that one target reads from another, by deferring or cloning.
 *
 * The reader must not change them, which its locks tell as in statements/borrowed.c. Nor must its
 * views hold them back.
 */
#include "postgres.h"

#include "miscadmin.h"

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

static const char *const views_on_query =
	"SELECT DISTINCT ev_class FROM pg_depend JOIN pg_rewrite AS r ON r.oid = objid"
	" WHERE (classid, refclassid, refobjid) = ('pg_rewrite'::regclass, 'pg_class'::regclass, $1)"
	" AND ev_type = '1' AND ev_class <> $1";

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

static bool
is_gone(Engine *engine, Oid relid)
{
	return libpq_read_catalog(engine, "SELECT FROM pg_class WHERE oid = $1", relid) == NIL;
}

/* The build record of a view that another target of this role has built, or NULL. */
static const Value *
other_targets_record(Engine *engine, Oid view)
{
	RelationName name = libpq_name_of(engine, view);
	const Value *record = libpq_record_methods.find(
		engine, &(RelationKey){.schema = name.schema, .name = name.identifier});

	if (dict_get_bool(record, "is_own", false) &&
		strcmp(dict_get_str(record, "target_schema"), engine->schema) == 0)
		return NULL;
	return record;
}

/* A view that was made by hand on one of them makes this fail. */
static void
drop_with_built_views(Engine *engine, Oid relid)
{
	RelationName name = libpq_name_of(engine, relid);
	ListCell *cell;

	check_stack_depth();
	foreach (cell, libpq_read_catalog(engine, views_on_query, relid))
	{
		Oid view = atooid(((char **) lfirst(cell))[0]);

		if (!is_gone(engine, view) && other_targets_record(engine, view) != NULL)
			drop_with_built_views(engine, view);
	}
	ereport(NOTICE,
			errmsg("dropping view %s, which reads this target from another", libpq_name(&name)));
	libpq_run(engine, "DROP %s %s", libpq_look_up(engine, &name)->keyword, libpq_name(&name));
}

bool
libpq_drop_borrower(Engine *engine, Oid view)
{
	if (is_gone(engine, view))
		return true;
	if (!dict_get_bool(dict_get(other_targets_record(engine, view), "objects"), "reads_state",
					   false))
		return false;
	drop_with_built_views(engine, view);
	return true;
}
