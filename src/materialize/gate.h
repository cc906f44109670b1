/* Data tests that run inside a node's transaction, before it is published. */
#ifndef TRANSFORMER_MATERIALIZE_GATE_H
#define TRANSFORMER_MATERIALIZE_GATE_H

#include "materialize/materialize.h"

typedef struct Gate Gate;

/* Call it before the node's work, in a transaction that outlasts that work's rollback. */
extern Gate *gate_open(const Build *build, const List *tests);

/* Runs the tests that have no result yet; false if any failed or could not run. */
extern bool gate_passes(Gate *gate);

/* Clears the results of the tests that could not run, so that gate_passes() tries them again. */
extern void gate_forget_errors(Gate *gate);

/* At the end of the node's work: the Proofs of the tests. */
extern List *gate_conclude(const Gate *gate);

/*
 * In gate_open()'s transaction, after the node's work was kept or rolled back:
 * stores failing rows, and returns a result for each test. If gate_passes() was
 * never reached they are skipped.
 */
extern List *gate_close(Gate *gate);

#endif
