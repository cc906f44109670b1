/* The background workers of one run, as their leader sees them. */
#ifndef TRANSFORMER_RUN_POOL_H
#define TRANSFORMER_RUN_POOL_H

#include "postmaster/bgworker.h"
#include "storage/dsm.h"

#include "run/step.h"

typedef struct Pool Pool;

extern void pool_define_settings(void);

/*
 * Starts one worker, which parses the project while the leader does. An abort
 * ends the workers, and waits for them to exit.
 */
extern Pool *pool_start(const Setup *setup);

/* Sends the workers the finished setup, and starts more of them, up to one for each task. */
extern void pool_fill(Pool *pool, const Setup *setup, int task_count);

extern bool pool_has_idle_worker(const Pool *pool);
extern void pool_submit(Pool *pool, const Step *step, void *tag);

/*
 * Waits until a worker is idle again, passing on notices and throwing errors.
 * Returns the outcome of its step, or NULL if it has only just started.
 */
extern StepOutcome *pool_wait(Pool *pool, void **tag);

extern void pool_stop(Pool *pool);

/*
 * Starts a single process on a function of this library, which gets the segment
 * as its argument and the number in bgw_extra. NULL if no slot comes free in time.
 */
extern BackgroundWorkerHandle *pool_launch(const char *function, dsm_segment *segment, int number,
										   int timeout_ms);

#endif
