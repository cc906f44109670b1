/* Waiting for a lock on the other server without queueing its readers. */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/guc.h"

#include "backend/locks.h"
#include "engine/postgres/libpq/libpq.h"

/*
 * Our tables that are being vacuumed, and that a change to the relation may have to lock: itself,
 * its children, the views on it, and the other ends of their foreign keys.
 */
#define VACUUMED_QUERY                                                                                     \
	"WITH RECURSIVE tree (relid) AS (SELECT to_regclass(%s)::oid UNION SELECT below FROM tree, LATERAL ("  \
	"  SELECT inhrelid FROM pg_inherits WHERE inhparent = relid UNION ALL"                                 \
	"  SELECT ev_class FROM pg_depend JOIN pg_rewrite ON (classid, objid) = ('pg_rewrite'::regclass, oid)" \
	"  WHERE (refclassid, refobjid) = ('pg_class'::regclass, relid)) AS step (below))"                     \
	" SELECT DISTINCT oid FROM pg_locks JOIN pg_class ON relation IN (oid, reltoastrelid)"                 \
	" WHERE mode = 'ShareUpdateExclusiveLock' AND granted AND pid <> pg_backend_pid()"                     \
	" AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"                     \
	" AND relkind IN ('r', 'm') AND pg_has_role(relowner, 'USAGE') AND oid IN (TABLE tree UNION"           \
	"  SELECT unnest(ARRAY[conrelid, confrelid]) FROM pg_constraint JOIN tree ON relid IN (conrelid, confrelid))"

typedef struct Attempt
{
	Engine *engine;
	const RelationName *name;
	TransactionBody body;
	void *arg;
	bool is_repeated;
} Attempt;

/*
 * An autovacuum gives way only to one who has waited for deadlock_timeout, which an ordinary role
 * cannot shorten. So wait that long for the lock that it holds, which queues neither readers nor
 * writers. The statement is just a way to ask for that lock, and is rolled back.
 */
static void
outwait_autovacuum(Engine *engine, const RelationName *name)
{
	const char *block = psprintf(
		"DECLARE vacuumed regclass; BEGIN FOR vacuumed IN " VACUUMED_QUERY " LOOP BEGIN"
		" PERFORM set_config('lock_timeout', (setting::int + 500)::text, true)"
		"  FROM pg_settings WHERE name = 'deadlock_timeout';"
		" EXECUTE 'ALTER TABLE ' || vacuumed || ' RESET (autovacuum_enabled)';"
		" RAISE lock_not_available;"
		" EXCEPTION WHEN lock_not_available OR undefined_table THEN NULL; END; END LOOP; END",
		quote_literal_cstr(libpq_name(name)));

	pipeline_queue(libpq_pipeline(engine),
				   &(Request){psprintf("DO %s", quote_literal_cstr(block))});
}

/* The wait that backend_with_brief_waits() allows is this backend's lock_timeout. */
static void
run_attempt(void *arg)
{
	Attempt *attempt = arg;

	if (attempt->is_repeated)
		outwait_autovacuum(attempt->engine, attempt->name);
	attempt->is_repeated = true;
	libpq_set(attempt->engine, "lock_timeout", GetConfigOption("lock_timeout", false, false));
	attempt->body(attempt->arg);
	libpq_unset(attempt->engine, "lock_timeout");
}

void
libpq_with_brief_waits(Engine *engine, const RelationName *name, TransactionBody body, void *arg)
{
	if (backend_is_waiting_briefly())
		body(arg);
	else
		backend_with_brief_waits_for(libpq_name(name), run_attempt,
									 &(Attempt){engine, name, body, arg});
}
