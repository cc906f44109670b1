/* The background workers of one run, as their leader sees them. */
#ifndef TRANSFORMER_RUN_POOL_H
#define TRANSFORMER_RUN_POOL_H

#include "base/value.h"

typedef struct Pool Pool;

extern void pool_define_settings(void);

/* Starts up to size workers, and at least one. An abort ends them, and waits for that. */
extern Pool *pool_start(const Value *setup, int size);

extern bool pool_has_idle_worker(const Pool *pool);
extern void pool_submit(Pool *pool, const Value *step, void *tag);

/*
 * Waits until a worker is idle again, passing on notices and throwing errors.
 * Returns the outcome of its step, or NULL if it has only just started.
 */
extern Value *pool_wait(Pool *pool, void **tag);

extern void pool_stop(Pool *pool);

#endif
