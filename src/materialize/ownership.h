/* Whether a node may take the relation that has its name. Each check raises an error if not. */
#ifndef TRANSFORMER_MATERIALIZE_OWNERSHIP_H
#define TRANSFORMER_MATERIALIZE_OWNERSHIP_H

#include "materialize/job.h"

/* Before any hook: fails if another target built the relation, or the node reads it as a source. */
extern void ownership_check_claim(const Job *job);

/* Fails if replacing the relation with one of that kind would lose rows that cannot be rebuilt. */
extern void ownership_check_kind(const Job *job, RelationKind wanted);

/*
 * Before a table's rows are replaced: fails if no target built it, and it does not look like what
 * dbt would have left.
 */
extern void ownership_check_replacement(Job *job, const TableSpec *spec);

/* Fails if sync_all_columns would drop a column of a table that no target built. */
extern void ownership_check_columns_stay(Job *job);

/* Records the relation as the target's, unless another has built it in the meantime. */
extern void ownership_take(Job *job);

/* Whether a table built by that materialization may hold rows that a build cannot give again. */
extern bool materialization_keeps_history(const char *name);

#endif
