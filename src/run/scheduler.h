/* Running the selected nodes in order, with workers or in the caller's transaction. */
#ifndef TRANSFORMER_RUN_SCHEDULER_H
#define TRANSFORMER_RUN_SCHEDULER_H

#include "nodes/bitmapset.h"

#include "run/pool.h"
#include "run/workspace.h"

/* Under the run lock. Stops the pool, if any. Returns the row of a transformer_summary. */
extern Value *scheduler_run(Workspace *workspace, const Bitmapset *selected, Pool *pool,
							bool raise_on_failure);

#endif
