/* dbt's clone: each node becomes a view of its relation in the state. */
#ifndef TRANSFORMER_MATERIALIZE_CLONE_H
#define TRANSFORMER_MATERIALIZE_CLONE_H

#include "materialize/job.h"

extern bool job_is_clone(const Job *job);

/* The view's query. The node must have a relation in the state. */
extern const char *clone_query(const Job *job);

#endif
