/*
 * The steps of a run that write: done by a worker, or in the caller's session.
 * A step and its outcome are dicts of plain data, so that they can travel.
 */
#ifndef TRANSFORMER_RUN_STEP_H
#define TRANSFORMER_RUN_STEP_H

#include "run/progress.h"
#include "run/workspace.h"

/* Creates schemas, records the run and runs on-run-start. The outcome has its "run_id". */
extern Value *step_to_begin(void);

/* Runs one task. */
extern Value *step_for_nodes(int64 run_id, const List *nodes);

/* Records what was skipped, runs on-run-end and closes the run. */
extern Value *step_to_finish(int64 run_id, const List *skipped, const Tally *so_far);

/*
 * The outcome's "results" has a row for each node that it ran. Its "shared" has
 * the changes to the entries of a SharedState that were the step's "shared".
 * Its "warned" counts the warnings that it stored with the run, and not with a node.
 */
extern Value *step_perform(Workspace *workspace, const Value *description);

/* The outcome of a task that had to be stopped, or NULL if the step is not a task. */
extern Value *step_abandon(Workspace *workspace, const Value *description, const char *reason);

/* For pg_stat_activity. */
extern const char *step_description(const Value *step);

#endif
