/* Which nodes have yet to take in the newest rows that checks of freshness have found. */
#ifndef TRANSFORMER_RUN_FRESHER_H
#define TRANSFORMER_RUN_FRESHER_H

#include "run/workspace.h"

/* A dict whose keys are those nodes, the sources that they lag behind, and what goes with them. */
extern Value *fresher_nodes(const Workspace *workspace);

/* At the end of a run: the nodes that it built have taken in what their parents had. */
extern void fresher_end_run(const Workspace *workspace, int64 run_id);

#endif
