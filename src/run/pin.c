/* The snapshot in which a run reads its sources. */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "backend/snapshot.h"
#include "run/pin.h"

#define MOST_RESTARTS 3

RunPin *
pin_create(bool has_workers)
{
	RunPin *pin = palloc(sizeof(RunPin));

	*pin = (RunPin){.restarts = -1,
					.drops_call_snapshot = has_workers && snapshot_of_call_is_unused()};

	/* The caller's REPEATABLE READ transaction has one moment already. */
	pin->is_needed = has_workers || !IsolationUsesXactSnapshot();
	return pin;
}

static void
release(RunPin *pin)
{
	UnregisterSnapshot(pin->snapshot);
	pin->snapshot = NULL;
}

void
pin_take(RunPin *pin, int readers)
{
	MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(pin));

	release(pin);
	pin->readers = readers;
	pin->restarts++;
	if (readers > 0 && pin->is_needed)
	{
		pin->snapshot = RegisterSnapshot(GetLatestSnapshot());
		pin->shared = (SourcePin){snapshot_to_text(pin->snapshot), MyProcPid, value_list(),
								  .may_restart = pin->restarts < MOST_RESTARTS};
	}
	MemoryContextSwitchTo(caller);
}

SourcePin
pin_for_task(const RunPin *pin, bool reads_sources)
{
	SourcePin copy = pin->snapshot != NULL ? pin->shared : (SourcePin){0};

	if (!reads_sources)
		copy.snapshot = NULL;
	return copy;
}

void
pin_note_writes(RunPin *pin, const StepOutcome *outcome)
{
	MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(pin));

	for (int i = 0; outcome->written != NULL && i < outcome->written->list.count; i++)
		if (!source_pin_has_written(&pin->shared, outcome->written->list.items[i]->integer))
			value_append(pin->shared.written, value_copy(outcome->written->list.items[i]));
	MemoryContextSwitchTo(caller);
}

void
pin_end_reader(RunPin *pin)
{
	if (--pin->readers == 0)
		release(pin);
}

void
pin_advance_horizon(const RunPin *pin)
{
	if (pin->drops_call_snapshot)
		snapshot_keep_only(pin->snapshot);
}
