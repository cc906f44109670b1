/* on-run-start and on-run-end. */
#ifndef TRANSFORMER_RUN_HOOKS_H
#define TRANSFORMER_RUN_HOOKS_H

#include "materialize/materialize.h"

/*
 * Returns a result for each hook; the hooks after a failure are skipped. If ended_run_id
 * is not 0, the hooks see that run's results and schemas.
 */
extern List *hooks_run(const Build *build, const List *hooks, int64 ended_run_id);

/* The adapter_response of dbt's results, made from the node's row in the history. */
extern Value *adapter_response_of(const ProjectNode *node, const Value *row);

#endif
