/* Running the nodes of one task, and trying them again after a transient error. */
#ifndef TRANSFORMER_RUN_TASK_H
#define TRANSFORMER_RUN_TASK_H

#include "engine/changes.h"
#include "materialize/materialize.h"

/* Returns a NodeResult for each of the nodes of a Task. pin may be NULL. */
extern List *task_run(const Build *build, const List *nodes, SourcePin *pin);

/* Results for nodes that could not run: the first is an error, and the others are skipped. */
extern List *results_of_failed_task(const List *nodes, const char *message);

#endif
