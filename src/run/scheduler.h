/* Running the selected nodes in order, with workers or in the caller's transaction. */
#ifndef TRANSFORMER_RUN_SCHEDULER_H
#define TRANSFORMER_RUN_SCHEDULER_H

#include "nodes/bitmapset.h"

#include "run/pool.h"
#include "run/progress.h"
#include "run/workspace.h"

/* Runs the selected nodes, and then stops the pool, if any. The caller holds the RunLock. */
extern Progress *scheduler_run(Workspace *workspace, const Bitmapset *selected, Pool *pool);

#endif
