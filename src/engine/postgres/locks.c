/*
 * Taking strong locks without queueing readers.
 *
 * Whoever waits for an exclusive lock makes every later reader wait too. So we
 * wait only briefly, and between attempts hold nothing that the attempt took.
 */
#include "postgres.h"

#include <limits.h>

#include "common/pg_prng.h"
#include "miscadmin.h"
#include "storage/latch.h"
#include "storage/lmgr.h"
#include "storage/proc.h"
#include "utils/guc.h"
#include "utils/relcache.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "engine/postgres/publish.h"

/* Waits grow, to outlast a stream of short readers. Each is followed by a pause about as long. */
#define FIRST_WAIT_MS 100
#define LONGEST_WAIT_MS 400

/* Within the wait: that check cancels an autovacuum, and picks us as a deadlock's victim. */
#define ATTEMPT_DEADLOCK_CHECK "50ms"

/* After so many, the cycle runs through a lock from before the attempt. */
#define MOST_DEADLOCKS 3

typedef struct Attempt
{
	TransactionBody body;
	void *arg;
	int wait_ms;
} Attempt;

typedef struct LockRequest
{
	Oid relid;
	LOCKMODE mode;
} LockRequest;

static int lock_timeout_ms = 60 * 1000;
static bool is_attempting = false;

void
engine_define_settings(void)
{
	DefineCustomIntVariable("transformer.lock_timeout",
							"Sets how long a build keeps trying to lock a relation that is in use.",
							"Zero means for ever.", &lock_timeout_ms, lock_timeout_ms, 0, INT_MAX,
							PGC_USERSET, GUC_UNIT_MS, NULL, NULL, NULL);
}

bool
postgres_is_lock_failure(const ErrorData *error)
{
	return error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE ||
		   error->sqlerrcode == ERRCODE_T_R_DEADLOCK_DETECTED;
}

static void
run_attempt(void *arg)
{
	const Attempt *attempt = arg;
	int nest_level = NewGUCNestLevel();

	postgres_set_nested("lock_timeout", psprintf("%dms", attempt->wait_ms));
	set_config_option("deadlock_timeout", ATTEMPT_DEADLOCK_CHECK, PGC_SUSET, PGC_S_SESSION,
					  GUC_ACTION_SAVE, true, 0, false);
	is_attempting = true;
	PG_TRY();
	{
		attempt->body(attempt->arg);
	}
	PG_FINALLY();
	{
		is_attempting = false;
	}
	PG_END_TRY();
	AtEOXact_GUC(true, nest_level);
}

/* Of uneven length, so that two workers do not keep meeting. */
static void
pause_about(int milliseconds)
{
	WaitLatch(
		MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
		(long) pg_prng_uint64_range(&pg_global_prng_state, milliseconds / 2, milliseconds * 2),
		PG_WAIT_EXTENSION);
	ResetLatch(MyLatch);
	CHECK_FOR_INTERRUPTS();
}

/* As under dbt, statement_timeout also ends a wait for a lock. */
static void
give_up_if_late(Oid relid, TimestampTz started_at)
{
	bool is_statement_limit =
		StatementTimeout > 0 && (lock_timeout_ms == 0 || StatementTimeout < lock_timeout_ms);
	const char *setting = is_statement_limit ? "statement_timeout" : "transformer.lock_timeout";
	int limit_ms = is_statement_limit ? StatementTimeout : lock_timeout_ms;

	if (limit_ms > 0 && TimestampDifferenceExceeds(started_at, GetCurrentTimestamp(), limit_ms))
		ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
				errmsg("could not lock relation %s within %s", postgres_relation_sql(relid),
					   GetConfigOptionByName(setting, NULL, false)),
				errdetail("Another transaction is using it, or something that depends on it."),
				errhint("End that transaction, or raise %s.", setting));
}

void
postgres_with_brief_waits(Oid relid, TransactionBody body, void *arg)
{
	Attempt attempt = {body, arg, FIRST_WAIT_MS};
	TimestampTz started_at = GetCurrentTimestamp();
	int deadlocks = 0;

	/* Only the outermost attempt can give up all the locks. */
	if (is_attempting)
	{
		body(arg);
		return;
	}

	for (;;)
	{
		ErrorData *error = transaction_try(run_attempt, &attempt);

		if (error == NULL)
			return;
		deadlocks += error->sqlerrcode == ERRCODE_T_R_DEADLOCK_DETECTED;
		if (!postgres_is_lock_failure(error) || deadlocks == MOST_DEADLOCKS)
			ReThrowError(error);
		give_up_if_late(relid, started_at);
		FreeErrorData(error);
		pause_about(attempt.wait_ms);
		attempt.wait_ms = Min(attempt.wait_ms * 2, LONGEST_WAIT_MS);
	}
}

static void
take_lock(void *arg)
{
	const LockRequest *request = arg;

	LockRelationOid(request->relid, request->mode);
}

void
postgres_lock(Oid relid, LOCKMODE mode)
{
	if (!ConditionalLockRelationOid(relid, mode))
		postgres_with_brief_waits(relid, take_lock, &(LockRequest){relid, mode});
}

Oid
postgres_claim(const RelationName *name)
{
	Oid locked = InvalidOid;
	Oid relid;

	/* Another worker may be making it again, as a view that depends on its table. */
	while (OidIsValid(relid = postgres_relation_oid(name)) && relid != locked)
	{
		postgres_lock(relid, AccessShareLock);
		locked = relid;
	}
	if (OidIsValid(relid))
		postgres_check_owner(relid);
	trust_check_target(NULL, name);
	return relid;
}

bool
postgres_is_being_written(const RelationName *name)
{
	Oid relid = postgres_relation_oid(name);
	Relation relation = OidIsValid(relid) ? RelationIdGetRelation(relid) : NULL;
	bool is_written =
		relation != NULL && CheckRelationLockedByMe(relation, RowExclusiveLock, false);

	if (relation != NULL)
		RelationClose(relation);
	return is_written;
}
