/* Whether a model, seed or snapshot has to be built. docs/guarantees.md has the rules. */
#ifndef TRANSFORMER_MATERIALIZE_REUSE_H
#define TRANSFORMER_MATERIALIZE_REUSE_H

#include "materialize/job.h"

/* After phase_decide(), in the node's transaction. Sets the result's action and reason. */
extern void reuse_decide(Job *job);

/* When the relation is published: concludes the job's proof. */
extern void reuse_conclude(Job *job);

#endif
