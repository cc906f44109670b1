/* What runs leave for the state, result and source_status selectors. */
#ifndef TRANSFORMER_RUN_STATE_H
#define TRANSFORMER_RUN_STATE_H

#include "graph/graph.h"
#include "run/workspace.h"

/* The nodes that the run's options select. keep_empty is as in Selection. */
extern Bitmapset *state_select(const Workspace *workspace, bool keep_empty);

/*
 * Call before a run does anything. A modified node that it may rebuild no longer
 * counts as its old self, even if the run fails and the files are changed back.
 */
extern void state_begin_run(const Workspace *workspace);

/* Call after a run without failures. Only a build, which also tests, makes nodes unmodified. */
extern void state_end_run(const Workspace *workspace, int64 run_id);

#endif
