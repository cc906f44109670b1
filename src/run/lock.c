/* The locks by which runs of one target overlap safely. */
#include "postgres.h"

#include <limits.h>

#include "access/xact.h"
#include "common/hashfn.h"
#include "nodes/bitmapset.h"
#include "utils/guc.h"
#include "utils/timestamp.h"

#include "backend/transaction.h"
#include "base/json.h"
#include "base/report.h"
#include "catalog/locks.h"
#include "run/lock.h"
#include "run/task.h"

/* One that builds and one that follows it. A third would have nothing to add. */
#define MAX_EQUAL_RUNS 2

typedef struct LockRequest
{
	LOCKTAG tag;
	LOCKMODE mode;
	bool is_for_session; /* a worker's task is several transactions */
	TimestampTz deadline;
	const ProjectNode *node; /* of a LOCK_NODE */
} LockRequest;

struct RunLock
{
	TargetKey key;
	LOCKTAG call;
};

static int overlap_timeout_ms = SECS_PER_HOUR * 1000;

void
run_lock_define_settings(void)
{
	DefineCustomIntVariable("transformer.overlap_timeout",
							"Sets how long a run waits for a node that another run is using.",
							"With 0 it does not wait.", &overlap_timeout_ms, overlap_timeout_ms, 0,
							INT_MAX, PGC_USERSET, GUC_UNIT_MS, NULL, NULL, NULL);
}

int
run_lock_timeout(void)
{
	return overlap_timeout_ms;
}

/* If two names have the same hash, one merely waits for the other without need. */
static LOCKTAG
tag_of(LockKind kind, const TargetKey *key, const char *name)
{
	const char *text = psprintf("%s/%s", key->target, name);

	return catalog_lock_tag(kind, key->project_id,
							hash_bytes((const unsigned char *) text, (int) strlen(text)));
}

/* Another process that holds the lock: the one with that pid, or any if pid is 0. Else 0. */
static int
other_holder(LOCKTAG tag, int pid)
{
	LockData *locks = GetLockStatusData();

	for (int i = 0; i < locks->nelements; i++)
	{
		const LockInstanceData *lock = &locks->locks[i];

		if (memcmp(&lock->locktag, &tag, sizeof(LOCKTAG)) == 0 && lock->holdMask != 0 &&
			lock->pid != MyProcPid && (pid == 0 || lock->pid == pid))
			return lock->pid;
	}
	return 0;
}

static int
errdetail_holder(LOCKTAG tag)
{
	int pid = other_holder(tag, 0);

	return pid != 0 ? errdetail("Process %d has it until its call or transaction ends.", pid) : 0;
}

static bool
try_lock(const LockRequest *request)
{
	return LockAcquire(&request->tag, request->mode, request->is_for_session, true) !=
		   LOCKACQUIRE_NOT_AVAIL;
}

static TimestampTz
deadline_from_now(void)
{
	return TimestampTzPlusMilliseconds(GetCurrentTimestamp(), overlap_timeout_ms);
}

/* For transaction_try(). Waiting in the server's own queue is fair, and shows in pg_locks. */
static void
wait_for_lock(void *arg)
{
	const LockRequest *request = arg;
	long left_ms = TimestampDifferenceMilliseconds(GetCurrentTimestamp(), request->deadline);
	int nest_level = NewGUCNestLevel();

	set_config_option("lock_timeout", psprintf("%ld", Max(left_ms, 1)), PGC_USERSET, PGC_S_SESSION,
					  GUC_ACTION_SAVE, true, 0, false);
	(void) LockAcquire(&request->tag, request->mode, request->is_for_session, false);
	AtEOXact_GUC(false, nest_level);
}

void
run_lock_target(const char *project, const TargetKey *key, LOCKMODE mode)
{
	LOCKTAG whole = catalog_lock_tag(LOCK_PROJECT, key->project_id, 0);
	LockRequest request = {tag_of(LOCK_TARGET, key, ""), mode, false, deadline_from_now()};
	ErrorData *error;

	(void) LockAcquire(&whole, ShareLock, false, false);
	if (try_lock(&request))
		return;
	ereport(NOTICE, errmsg("waiting for another run of target \"%s\"", key->target));
	error = transaction_try(wait_for_lock, &request);
	if (error != NULL && error->sqlerrcode != ERRCODE_LOCK_NOT_AVAILABLE)
		ReThrowError(error);
	if (error != NULL)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_IN_USE),
			errmsg(
				"target \"%s\" of project \"%s\" is still in use after transformer.overlap_timeout",
				key->target, project),
			errdetail_holder(request.tag),
			errhint(
				"A run inside a transaction block, or the dropping of orphans, needs the target to itself."));
}

bool
run_lock_is_held(const TargetKey *key, int pid)
{
	return other_holder(tag_of(LOCK_TARGET, key, ""), pid) != 0;
}

RunLock *
run_lock_acquire(const Setup *setup, LOCKMODE mode)
{
	const char *call = json_write(run_options_to_dict(setup->options), NULL);
	RunLock *lock = palloc(sizeof(RunLock));

	lock->key = setup->key;
	for (int place = 0; place < MAX_EQUAL_RUNS; place++)
	{
		lock->call =
			tag_of(LOCK_CALL, &setup->key, psprintf("%d %s %s", place, setup->command, call));
		if (try_lock(&(LockRequest){lock->call, ExclusiveLock}))
		{
			run_lock_target(setup->options->project, &setup->key, mode);
			return lock;
		}
	}
	ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
			errmsg("the same %s of project \"%s\" is already running twice on target \"%s\"",
				   setup->command, setup->options->project, setup->key.target),
			errdetail("One run may follow another with the same arguments, but no more."),
			errhint("If a schedule makes these calls, it is faster than its builds."));
}

void
run_lock_release(const RunLock *lock)
{
	LOCKTAG whole = catalog_lock_tag(LOCK_PROJECT, lock->key.project_id, 0);
	LOCKTAG target = tag_of(LOCK_TARGET, &lock->key, "");

	(void) LockRelease(&lock->call, ExclusiveLock, false);
	(void) LockRelease(&target, ShareLock, false);
	(void) LockRelease(&whole, ShareLock, false);
}

void
run_lock_project(const char *project, int32 project_id)
{
	LockRequest request = {catalog_lock_tag(LOCK_PROJECT, project_id, 0), ExclusiveLock};

	if (!try_lock(&request))
		ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
				errmsg("a build of project \"%s\" is running", project),
				errdetail_holder(request.tag));
}

void
run_lock_history(const TargetKey *key)
{
	LOCKTAG tag = tag_of(LOCK_HISTORY, key, "");

	(void) LockAcquire(&tag, ExclusiveLock, false, false);
}

/*
 * A node is locked by its relation, since two versions may give that to nodes of different names.
 * All on-run hooks have one lock: they often grant on the same objects, which fails if done at
 * once.
 */
static List *
add_request(List *requests, const TargetKey *key, const ProjectNode *node, LOCKMODE mode)
{
	LockRequest *request = palloc(sizeof(LockRequest));
	const char *name = node->type == RESOURCE_OPERATION ? "" : engine_relation_key(&node->relation);

	*request = (LockRequest){tag_of(LOCK_NODE, key, name), mode, true, .node = node};
	return lappend(requests, request);
}

static bool
is_view(const ProjectNode *node)
{
	return node_materialization(node) != NULL && strcmp(node_materialization(node), "view") == 0;
}

/* Adds what the nodes read: their parents and, if they read rows, the tables behind views. */
static List *
add_inputs(List *requests, const TargetKey *key, const List *nodes)
{
	bool reads_rows = list_length(nodes) > 1 || !is_view(linitial(nodes));
	List *readers = list_copy(nodes);
	Bitmapset *seen = NULL;
	ListCell *reader;
	ListCell *cell;

	foreach (reader, readers)
	{
		const ProjectNode *node = lfirst(reader);
		bool is_direct =
			foreach_current_index(reader) < list_length(nodes) || node_is_ephemeral(node);

		CHECK_FOR_INTERRUPTS();
		foreach (cell, node->parents)
		{
			ProjectNode *parent = lfirst(cell);

			if (bms_is_member(parent->index, seen))
				continue;
			seen = bms_add_member(seen, parent->index);
			if (node_is_relational(parent) && (is_direct || !is_view(parent)))
				requests = add_request(requests, key, parent, ShareLock);
			if (node_is_ephemeral(parent) || (reads_rows && is_view(parent)))
				readers = lappend(readers, parent);
		}
	}
	return requests;
}

/* Every worker locks in this order, so none can wait for another that waits for it. */
static int
compare_requests(const ListCell *left_cell, const ListCell *right_cell)
{
	const LockRequest *left = lfirst(left_cell);
	const LockRequest *right = lfirst(right_cell);
	int order = memcmp(&left->tag, &right->tag, sizeof(LOCKTAG));

	/* The stronger mode comes first, so that no lock is upgraded. */
	return order != 0 ? order : right->mode - left->mode;
}

List *
run_lock_nodes(const TargetKey *key, const List *nodes)
{
	TimestampTz deadline = deadline_from_now();
	List *requests = NIL;
	ListCell *cell;

	/* A run in the caller's transaction has the whole target. */
	if (IsTransactionState() || nodes == NIL)
		return NIL;
	foreach (cell, nodes)
	{
		const ProjectNode *node = lfirst(cell);

		if (node_is_in_schema(node) || node_has_relation(node) || node->type == RESOURCE_OPERATION)
			requests = add_request(requests, key, node, ExclusiveLock);
	}
	requests = add_inputs(requests, key, nodes);
	list_sort(requests, compare_requests);

	foreach (cell, requests)
	{
		LockRequest *request = lfirst(cell);
		const ErrorData *error;
		const char *what;

		if (try_lock(request))
			continue;
		what = psprintf("%s \"%s\"", resource_type_name(request->node->type), request->node->name);
		ereport(NOTICE, errmsg("waiting for %s, which another run is using", what));
		request->deadline = deadline;
		error = transaction_try(wait_for_lock, request);
		if (error != NULL)
			return results_of_failed_task(
				nodes,
				error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE
					? psprintf(
						  "%s is still in use by another run after transformer.overlap_timeout",
						  what)
					: error_text(error));
	}
	return NIL;
}

void
run_unlock_nodes(void)
{
	if (!IsTransactionState())
		LockReleaseSession(USER_LOCKMETHOD);
}
