/* Which nodes have yet to take in the newest rows that checks of freshness have found. */
#ifndef TRANSFORMER_RUN_FRESHER_H
#define TRANSFORMER_RUN_FRESHER_H

#include "run/workspace.h"

/* A dict whose keys are the lagging nodes, their tests and the sources that they lag behind. */
extern Value *fresher_nodes(const Workspace *workspace);

/* At the end of a run: the nodes that it built have taken in what their parents had. */
extern void fresher_end_run(const Workspace *workspace, int64 run_id);

#endif
