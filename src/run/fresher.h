/* Which nodes have yet to take in the newest rows that checks of freshness have found. */
#ifndef TRANSFORMER_RUN_FRESHER_H
#define TRANSFORMER_RUN_FRESHER_H

#include "run/workspace.h"

/* The target's checks and intakes, as catalog/sources.h has them. */
typedef struct SourceState
{
	Value *checks;
	Value *intakes;
} SourceState;

extern SourceState fresher_read_state(const Workspace *workspace);

/* A dict whose keys are the lagging nodes, their tests and the sources that they lag behind. */
extern Value *fresher_nodes(const Workspace *workspace);

/*
 * At the end of a run: the nodes that it built have taken in what their parents had before it
 * began, and what its own checks found. What another run found or built since may have come too
 * late.
 */
extern void fresher_end_run(const Workspace *workspace, int64 run_id, const SourceState *before);

#endif
