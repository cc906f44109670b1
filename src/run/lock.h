/* One run at a time for each target. */
#ifndef TRANSFORMER_RUN_LOCK_H
#define TRANSFORMER_RUN_LOCK_H

#include "catalog/relations.h"

/* If the lock is taken, these fail at once and name its holder. It lasts for the transaction at
 * most. */
extern void run_lock_target(const char *project, const TargetKey *key);
extern void run_lock_project(const char *project, int32 project_id);

extern void run_unlock_target(const TargetKey *key);

#endif
