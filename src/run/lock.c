/* One run at a time for each target. */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "storage/lock.h"

#include "catalog/locks.h"
#include "catalog/recall.h"
#include "run/lock.h"

static LOCKTAG
target_tag(const TargetKey *key)
{
	return catalog_lock_tag(
		LOCK_TARGET, key->project_id,
		hash_bytes((const unsigned char *) key->target, (int) strlen(key->target)));
}

static LOCKTAG
project_tag(int32 project_id)
{
	return catalog_lock_tag(LOCK_PROJECT, project_id, 0);
}

static int
holder_pid(const LOCKTAG *tag)
{
	LockData *locks = GetLockStatusData();

	for (int i = 0; i < locks->nelements; i++)
		if (memcmp(&locks->locks[i].locktag, tag, sizeof(LOCKTAG)) == 0 &&
			locks->locks[i].holdMask != 0)
			return locks->locks[i].pid;
	return 0;
}

/* A run inside its caller's transaction has no visible history. */
static int
errdetail_holder(int pid, const Value *run)
{
	if (run != NULL && strcmp(dict_get_str(run, "status"), "running") == 0 &&
		dict_get(run, "leader_pid")->integer == pid)
		return errdetail("Run %s (%s) was started at %s by process %d.",
						 dict_get_str(run, "run_id"), dict_get_str(run, "command"),
						 dict_get_str(run, "started_at"), pid);
	return errdetail("It belongs to process %d, and lasts until that call or transaction ends.",
					 pid);
}

void
run_lock_target(const char *project, const TargetKey *key)
{
	LOCKTAG whole = project_tag(key->project_id);
	LOCKTAG tag = target_tag(key);

	(void) LockAcquire(&whole, ShareLock, false, false);
	if (LockAcquire(&tag, ExclusiveLock, false, true) == LOCKACQUIRE_NOT_AVAIL)
	{
		Value *run = recall_run(key, RUN_STARTED, NULL);

		ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
				errmsg("a build of project \"%s\" is already running on target \"%s\"", project,
					   key->target),
				errdetail_holder(holder_pid(&tag), run));
	}
}

void
run_lock_project(const char *project, int32 project_id)
{
	LOCKTAG tag = project_tag(project_id);

	if (LockAcquire(&tag, ExclusiveLock, false, true) == LOCKACQUIRE_NOT_AVAIL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
				errmsg("a build of project \"%s\" is running", project),
				errdetail_holder(holder_pid(&tag), NULL));
}

void
run_unlock_target(const TargetKey *key)
{
	LOCKTAG whole = project_tag(key->project_id);
	LOCKTAG tag = target_tag(key);

	(void) LockRelease(&tag, ExclusiveLock, false);
	(void) LockRelease(&whole, ShareLock, false);
}
