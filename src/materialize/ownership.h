/* Whether a node may have the relation that bears its name. Each of these fails if not. */
#ifndef TRANSFORMER_MATERIALIZE_OWNERSHIP_H
#define TRANSFORMER_MATERIALIZE_OWNERSHIP_H

#include "materialize/job.h"

/* Before any of its hooks run: not if another target built it, or the node reads it as a source. */
extern void ownership_check_claim(const Job *job);

/* For a relation of that kind: not if rows that cannot be rebuilt would go unasked. */
extern void ownership_check_kind(const Job *job, RelationKind wanted);

/*
 * Before its rows are replaced by those of the spec: a table that no target built must look
 * like what dbt would have left.
 */
extern void ownership_check_replacement(Job *job, const TableSpec *spec);

/* Before a batch goes into a table that no target built: sync_all_columns must drop none. */
extern void ownership_check_columns_stay(Job *job);

/* Records the relation as the target's, unless another has built it in the meantime. */
extern void ownership_take(Job *job);

/* Whether a table built by that materialization may hold rows that a build cannot give again. */
extern bool materialization_keeps_history(const char *name);

#endif
