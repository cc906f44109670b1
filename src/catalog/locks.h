/*
 * The extension's advisory locks. In pg_locks, classid is the project's
 * id and objsubid the kind.
 */
#ifndef TRANSFORMER_CATALOG_LOCKS_H
#define TRANSFORMER_CATALOG_LOCKS_H

#include "miscadmin.h"
#include "storage/lock.h"

/* SQL's advisory locks are of the kinds 1 and 2, so users cannot take these. */
typedef enum LockKind
{
	LOCK_TARGET = 3, /* held by a run's leader; the view "runs" looks for it */
	LOCK_PROJECT,	 /* shared by runs, against transformer_drop() */
	LOCK_VERSION,	 /* shared by whoever reads a version's files, against its deletion */
	LOCK_NODE,		 /* held by a worker for a task; history_workers() looks for it */
	LOCK_CALL,		 /* held by a run's leader, to count the runs with the same arguments */
	LOCK_HISTORY	 /* held while a run of the target is opened or closed */
} LockKind;

static inline LOCKTAG
catalog_lock_tag(LockKind kind, int32 project_id, uint32 key)
{
	LOCKTAG tag;

	SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, project_id, key, kind);
	return tag;
}

#endif
