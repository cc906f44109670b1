/*
 * The snapshot in which a run reads its sources.
 *
 * No snapshot can show a source as it was before a TRUNCATE, a rewrite or a swap. A task that
 * meets one breaks the pin, and the run restarts: with a new pin, it repeats what read the old.
 */
#ifndef TRANSFORMER_RUN_PIN_H
#define TRANSFORMER_RUN_PIN_H

#include "utils/snapshot.h"

#include "run/step.h"

typedef struct RunPin
{
	Snapshot snapshot; /* NULL unless it is held */
	SourcePin shared;
	int readers; /* the tasks that read sources and are still to end */
	int restarts;
	bool is_needed;
	bool drops_call_snapshot;
} RunPin;

extern RunPin *pin_create(bool has_workers);

/* Takes a new snapshot, if there are readers and the transaction has no fixed one. */
extern void pin_take(RunPin *pin, int readers);

extern SourcePin pin_for_task(const RunPin *pin, bool reads_sources);
extern void pin_note_writes(RunPin *pin, const StepOutcome *outcome);

/* After the last reader, the snapshot is given up. */
extern void pin_end_reader(RunPin *pin);

/* Before waiting for workers: holds VACUUM back for the pin alone, if that is safe. */
extern void pin_advance_horizon(const RunPin *pin);

#endif
