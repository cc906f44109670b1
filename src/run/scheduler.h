/* Running the selected nodes in order, with workers or in the caller's transaction. */
#ifndef TRANSFORMER_RUN_SCHEDULER_H
#define TRANSFORMER_RUN_SCHEDULER_H

#include "nodes/bitmapset.h"

#include "run/workspace.h"

/* Under the run lock. Returns the row of a transformer_summary. */
extern Value *scheduler_run(Workspace *workspace, const Bitmapset *selected, bool use_workers,
							bool raise_on_failure);

#endif
