/* The background workers of one run, as their leader sees them. */
#include "postgres.h"

#include <limits.h>
#include <signal.h>

#include "catalog/pg_type.h"
#include "libpq/pqformat.h"
#include "libpq/pqmq.h"
#include "miscadmin.h"
#include "storage/latch.h"
#include "storage/proc.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "base/json.h"
#include "run/caller.h"
#include "run/channel.h"
#include "run/lock.h"
#include "run/pool.h"

#define SLOT_RETRY_MS 100
#define BLOCKER_CHECK_MS 500

typedef struct Worker
{
	BackgroundWorkerHandle *handle;
	WorkerChannel *channel;
	shm_mq_handle *steps;
	shm_mq_handle *replies;
	uint32 step_count;
	bool is_idle;
	void *tag;
} Worker;

struct Pool
{
	MemoryContext context;
	dsm_segment *segment;
	const char *setup_update; /* the final setup as JSON, for a worker that has parsed */
	TimestampTz checked_at;
	int count;
	Worker workers[FLEXIBLE_ARRAY_MEMBER];
};

static int worker_timeout_ms = 30000;

void
pool_define_settings(void)
{
	DefineCustomIntVariable("transformer.worker_timeout",
							"Sets how long a run waits for a free background worker slot.", NULL,
							&worker_timeout_ms, worker_timeout_ms, 0, INT_MAX, PGC_USERSET,
							GUC_UNIT_MS, NULL, NULL, NULL);
}

static void
wait_for_latch(long timeout_ms)
{
	(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, timeout_ms,
					 PG_WAIT_EXTENSION);
	ResetLatch(MyLatch);
	CHECK_FOR_INTERRUPTS();
}

static void
wait_for_exits(const Pool *pool)
{
	for (int i = 0; i < pool->count; i++)
		(void) WaitForBackgroundWorkerShutdown(pool->workers[i].handle);
}

/* An abort detaches segments before it releases locks, so the run lock outlasts the workers. */
static void
end_workers(dsm_segment *segment, Datum arg)
{
	const Pool *pool = (Pool *) DatumGetPointer(arg);

	for (int i = 0; i < pool->count; i++)
		TerminateBackgroundWorker(pool->workers[i].handle);
	HOLD_INTERRUPTS();
	wait_for_exits(pool);
	RESUME_INTERRUPTS();
}

static PoolSegment *
create_segment(Pool *pool, const char *text, int size)
{
	PoolSegment *shared;

	pool->segment = dsm_create(
		offsetof(PoolSegment, channels) + size * sizeof(WorkerChannel) + strlen(text) + 1, 0);
	shared = dsm_segment_address(pool->segment);
	shared->database = MyDatabaseId;
	shared->authenticated_role = GetAuthenticatedUserId();
	shared->role = GetUserId();
	shared->channel_count = size;
	memcpy(POOL_SEGMENT_TEXT(shared), text, strlen(text) + 1);

	/* Registered before the queues, so it runs after they detach and no worker waits on one. */
	on_dsm_detach(pool->segment, end_workers, PointerGetDatum(pool));
	return shared;
}

BackgroundWorkerHandle *
pool_launch(const char *function, dsm_segment *segment, int number, int timeout_ms)
{
	TimestampTz began = GetCurrentTimestamp();
	BackgroundWorkerHandle *handle;
	BackgroundWorker definition = {
		.bgw_type = "transformer worker",
		.bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION,
		.bgw_start_time = BgWorkerStart_RecoveryFinished,
		.bgw_restart_time = BGW_NEVER_RESTART,
		.bgw_library_name = "$libdir/transformer",
		.bgw_main_arg = UInt32GetDatum(dsm_segment_handle(segment)),
		.bgw_notify_pid = MyProcPid,
	};

	strlcpy(definition.bgw_function_name, function, sizeof(definition.bgw_function_name));
	snprintf(definition.bgw_name, BGW_MAXLEN, "transformer worker for PID %d", MyProcPid);
	memcpy(definition.bgw_extra, &number, sizeof(int));
	while (!RegisterDynamicBackgroundWorker(&definition, &handle))
	{
		if (TimestampDifferenceExceeds(began, GetCurrentTimestamp(), timeout_ms))
			return NULL;
		wait_for_latch(SLOT_RETRY_MS);
	}
	return handle;
}

static bool
launch_worker(Pool *pool, PoolSegment *shared, int timeout_ms)
{
	Worker *worker = &pool->workers[pool->count];
	WorkerChannel *channel = &shared->channels[pool->count];
	shm_mq *steps = shm_mq_create(&channel->steps, sizeof(ChannelQueue));
	shm_mq *replies = shm_mq_create(&channel->replies, sizeof(ChannelQueue));

	pg_atomic_init_u32(&channel->abandoned_step, 0);
	shm_mq_set_sender(steps, MyProc);
	shm_mq_set_receiver(replies, MyProc);
	worker->handle = pool_launch("transformer_worker_main", pool->segment, pool->count, timeout_ms);
	if (worker->handle == NULL)
		return false;

	pool->count++;
	worker->channel = channel;
	worker->steps = shm_mq_attach(steps, pool->segment, worker->handle);
	worker->replies = shm_mq_attach(replies, pool->segment, worker->handle);
	return true;
}

/* An orchestrator may start more runs of a target than there are slots, and those take turns. */
static bool
launch_first_worker(Pool *pool, PoolSegment *shared, const TargetKey *key)
{
	TimestampTz began = GetCurrentTimestamp();

	while (!launch_worker(pool, shared, worker_timeout_ms))
		if (worker_timeout_ms == 0 || !run_lock_is_held(key, 0) ||
			TimestampDifferenceExceeds(began, GetCurrentTimestamp(), run_lock_timeout()))
			return false;
	return true;
}

Pool *
pool_start(const Setup *setup)
{
	int64 threads = dict_get(setup->target.description, "threads")->integer;
	int size = (int) Max(Min(threads, max_worker_processes), 1);
	Value *startup = value_dict();
	char *text;
	MemoryContext context;
	MemoryContext previous;
	PoolSegment *shared;
	Pool *pool;

	dict_set(startup, "setup", setup_to_dict(setup));
	dict_set(startup, "settings", caller_settings());
	text = json_write(startup, NULL);

	/* An abort frees the query's memory before it detaches the segment. */
	context =
		AllocSetContextCreate(TopTransactionContext, "transformer pool", ALLOCSET_SMALL_SIZES);
	previous = MemoryContextSwitchTo(context);
	pool = palloc0(offsetof(Pool, workers) + size * sizeof(Worker));
	pool->context = context;
	pool->checked_at = GetCurrentTimestamp();
	shared = create_segment(pool, text, size);
	pfree(text);

	if (!launch_first_worker(pool, shared, &setup->key))
		ereport(ERROR, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
				errmsg("could not start a background worker"),
				errdetail("No slot became free within transformer.worker_timeout."),
				errhint("Increase max_worker_processes, or make the call inside BEGIN and"
						" COMMIT, where it needs no workers."));
	MemoryContextSwitchTo(previous);
	return pool;
}

void
pool_fill(Pool *pool, const Setup *setup, int task_count)
{
	PoolSegment *shared = dsm_segment_address(pool->segment);
	MemoryContext previous = MemoryContextSwitchTo(pool->context);

	pool->setup_update = json_write(setup_to_dict(setup), NULL);
	while (pool->count < Min(task_count, shared->channel_count) && launch_worker(pool, shared, 0))
		CHECK_FOR_INTERRUPTS();
	MemoryContextSwitchTo(previous);
}

static int
idle_worker(const Pool *pool)
{
	for (int i = 0; i < pool->count; i++)
		if (pool->workers[i].is_idle)
			return i;
	return -1;
}

bool
pool_has_idle_worker(const Pool *pool)
{
	return idle_worker(pool) >= 0;
}

/* If the worker is gone, pool_wait() finds out why. */
static void
send_text(const Worker *worker, const char *text)
{
	(void) shm_mq_send(worker->steps, strlen(text) + 1, text, false, true);
}

void
pool_submit(Pool *pool, const Step *step, void *tag)
{
	Worker *worker = &pool->workers[idle_worker(pool)];

	worker->is_idle = false;
	worker->tag = tag;
	worker->step_count++;
	send_text(worker, step_to_json(step));
}

static void
rethrow(StringInfo message)
{
	ErrorContextCallback *callbacks = error_context_stack;
	ErrorData error;

	pq_parse_errornotice(message, &error);
	if (error.elevel > ERROR && error.sqlerrcode == ERRCODE_ADMIN_SHUTDOWN)
		error.message = "the run was interrupted, because one of its workers was terminated";
	error.elevel = Min(error.elevel, ERROR);
	error_context_stack = NULL;
	ThrowErrorData(&error);
	error_context_stack = callbacks;
}

/* Handles what a worker has sent, and returns the JSON of an outcome if one came. */
static const char *
receive(Worker *worker)
{
	for (;;)
	{
		Size length;
		void *data;
		shm_mq_result result = shm_mq_receive(worker->replies, &length, &data, true);
		StringInfoData message;

		CHECK_FOR_INTERRUPTS();
		if (result == SHM_MQ_WOULD_BLOCK)
			return NULL;
		if (result == SHM_MQ_DETACHED)
			ereport(ERROR, errcode(ERRCODE_CONNECTION_FAILURE),
					errmsg("the run was interrupted, because one of its workers exited"),
					errhint("The server's log may say why."));

		initStringInfo(&message);
		appendBinaryStringInfo(&message, data, (int) length);
		switch (pq_getmsgbyte(&message))
		{
			case CHANNEL_OUTCOME:
				return message.data + message.cursor;
			case 'E':
			case 'N':
				rethrow(&message);
				break;
			default:
				break;
		}
		pfree(message.data);
	}
}

static bool
waits_for_leader(int worker_pid)
{
	List *waiters = list_make1_int(worker_pid);
	ListCell *cell;

	foreach (cell, waiters)
	{
		Datum blockers = DirectFunctionCall1(pg_blocking_pids, Int32GetDatum(lfirst_int(cell)));
		ArrayType *array = DatumGetArrayTypeP(blockers);
		const int32 *pids = (int32 *) ARR_DATA_PTR(array);

		for (int i = 0; i < ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array)); i++)
			waiters = list_append_unique_int(waiters, pids[i]);
	}
	return list_member_int(waiters, MyProcPid);
}

/* The deadlock detector cannot see that the leader waits for its workers. */
static void
break_deadlocks(Pool *pool)
{
	TimestampTz now = GetCurrentTimestamp();
	MemoryContext scratch;
	MemoryContext previous;

	if (!TimestampDifferenceExceeds(pool->checked_at, now, BLOCKER_CHECK_MS))
		return;
	pool->checked_at = now;
	scratch = AllocSetContextCreate(CurrentMemoryContext, "blockers", ALLOCSET_DEFAULT_SIZES);
	previous = MemoryContextSwitchTo(scratch);
	for (int i = 0; i < pool->count; i++)
	{
		Worker *worker = &pool->workers[i];
		pid_t pid;

		if (!worker->is_idle && GetBackgroundWorkerPid(worker->handle, &pid) == BGWH_STARTED &&
			waits_for_leader(pid))
		{
			pg_atomic_write_u32(&worker->channel->abandoned_step, worker->step_count);
			(void) kill(pid, SIGINT);
		}
	}
	MemoryContextSwitchTo(previous);
	MemoryContextDelete(scratch);
}

StepOutcome *
pool_wait(Pool *pool, void **tag)
{
	for (;;)
	{
		for (int i = 0; i < pool->count; i++)
		{
			Worker *worker = &pool->workers[i];
			const char *outcome = receive(worker);

			if (outcome == NULL)
				continue;
			worker->is_idle = true;
			*tag = worker->tag;
			if (worker->step_count > 0)
				return outcome_from_json(outcome);
			send_text(worker, pool->setup_update);
			return NULL;
		}
		wait_for_latch(BLOCKER_CHECK_MS);
		break_deadlocks(pool);
	}
}

void
pool_stop(Pool *pool)
{
	for (int i = 0; i < pool->count; i++)
	{
		shm_mq_detach(pool->workers[i].steps);
		shm_mq_detach(pool->workers[i].replies);
	}
	wait_for_exits(pool);
	dsm_detach(pool->segment);
	MemoryContextDelete(pool->context);
}
