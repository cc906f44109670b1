/* The locks by which runs of one target overlap safely. run/README.md explains them. */
#ifndef TRANSFORMER_RUN_LOCK_H
#define TRANSFORMER_RUN_LOCK_H

#include "storage/lockdefs.h"

#include "project/project.h"
#include "run/setup.h"

extern void run_lock_define_settings(void);

/* The value of transformer.overlap_timeout, in milliseconds. No wait here lasts longer. */
extern int run_lock_timeout(void);

/* Locks the target until the transaction ends. With ShareLock, other runs may do the same. */
extern void run_lock_target(const char *project, const TargetKey *key, LOCKMODE mode);

/* Whether another process holds the target's lock: the one with that pid, or any if pid is 0. */
extern bool run_lock_is_held(const TargetKey *key, int pid);

typedef struct RunLock RunLock;

/* Locks the target for a run. Fails at once if two runs have the same arguments already. */
extern RunLock *run_lock_acquire(const Setup *setup, LOCKMODE mode);

/* Gives up a run's ShareLock before the transaction ends. */
extern void run_lock_release(const RunLock *lock);

/* Against every run of the project, until the transaction ends. Fails at once if there is one. */
extern void run_lock_project(const char *project, int32 project_id);

/* Makes runs of the target take turns at their common rows, until the transaction ends. */
extern void run_lock_history(const TargetKey *key);

/*
 * Locks what a task or a list of on-run hooks writes and reads, until run_unlock_nodes(). Returns
 * NIL, or the nodes' results if the wait failed. In the caller's transaction, both do nothing.
 */
extern List *run_lock_nodes(const TargetKey *key, const List *nodes);
extern void run_unlock_nodes(void);

#endif
