/*
 * Keeping the rows of emptied and sampled runs apart from real ones.
 *
 * A relation that such a run builds is partial, and its record says so. That matters for a table
 * that accumulates rows: a partial one starts over in the next normal run, and a whole one takes
 * no partial rows, since its next window would skip what they left out.
 */
#ifndef TRANSFORMER_MATERIALIZE_PARTIAL_H
#define TRANSFORMER_MATERIALIZE_PARTIAL_H

#include "materialize/job.h"

/* Once the job has its record and compiler. It may change the materialization and full_refresh. */
extern void partial_decide(Job *job);

#endif
