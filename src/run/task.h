/* Running the nodes of one task, and trying them again after a transient error. */
#ifndef TRANSFORMER_RUN_TASK_H
#define TRANSFORMER_RUN_TASK_H

#include "materialize/materialize.h"

/* Returns a NodeResult for each of the nodes of a Task. */
extern List *task_run(const Build *build, const List *nodes);

#endif
