/* One run at a time for each target. */
#ifndef TRANSFORMER_RUN_LOCK_H
#define TRANSFORMER_RUN_LOCK_H

#include "catalog/relations.h"

/* These fail at once, and say who holds it. The lock lasts for the transaction at most. */
extern void run_lock_target(const char *project, const TargetKey *key);
extern void run_lock_project(const char *project, int32 project_id);

extern void run_unlock_target(const TargetKey *key);

#endif
