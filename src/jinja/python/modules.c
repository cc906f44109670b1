/* Finding a module by name, and the clock and chance that modules draw on. */
#include "postgres.h"

#include "common/pg_prng.h"
#include "utils/timestamp.h"

#include "jinja/python/datetime.h"
#include "jinja/python/modules.h"

typedef struct PinnedClock
{
	MemoryContextCallback release;
	TimestampTz instant;
	pg_prng_state random;
} PinnedClock;

static const ValueClass *const modules[] = {&re_module, &datetime_module, &pytz_module,
											&itertools_module};

static PinnedClock *pinned_clock;

Value *
python_module(const char *name)
{
	for (int i = 0; i < lengthof(modules); i++)
		if (strcmp(modules[i]->name, name) == 0)
			return value_object(modules[i], NULL);
	return NULL;
}

static void
unpin_clock(void *clock)
{
	if (pinned_clock == clock)
		pinned_clock = NULL;
}

void
python_pin_clock(TimestampTz instant)
{
	pinned_clock = NULL;
	if (instant == 0)
		return;
	pinned_clock = palloc(sizeof(PinnedClock));
	*pinned_clock =
		(PinnedClock){.release = {.func = unpin_clock, .arg = pinned_clock}, .instant = instant};
	pg_prng_seed(&pinned_clock->random, (uint64) instant);
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &pinned_clock->release);
}

TimestampTz
clock_now(void)
{
	return pinned_clock != NULL ? pinned_clock->instant : GetCurrentTimestamp();
}

int64
python_random_below(int64 bound)
{
	return (int64) pg_prng_uint64_range(
		pinned_clock != NULL ? &pinned_clock->random : &pg_global_prng_state, 0, Max(bound, 1) - 1);
}
