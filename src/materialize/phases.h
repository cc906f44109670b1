/*
 * The life of a model, seed or snapshot, all in one transaction of its engine. Each phase
 * throws its errors. materialize.c puts them in order.
 */
#ifndef TRANSFORMER_MATERIALIZE_PHASES_H
#define TRANSFORMER_MATERIALIZE_PHASES_H

#include "materialize/gate.h"
#include "materialize/job.h"

/* Chooses the materialization, checks that the node may have its relation, and compiles it. */
extern void phase_decide(Job *job);

/* Runs the pre-hooks and the materialization. A project's own one publishes for itself. */
extern void phase_build(Job *job);

/*
 * Runs the gate's tests that have no result yet; false if the node must be withheld. Given a
 * candidate, they read that, and those that would see its target instead are left for later.
 */
extern bool phase_verify(Job *job, Gate *gate, Candidate *candidate);

/* Puts the candidate in its place, and applies indexes, post-hooks, grants and comments. */
extern void phase_publish(Job *job);

/* Writes the build record, which commits with the node. */
extern void phase_record(Job *job);

#endif
