/* What the server calls when it loads the library. */
#include "postgres.h"

#include "fmgr.h"
#include "utils/guc.h"

#include "backend/locks.h"
#include "base/transcript.h"
#include "catalog/history.h"
#include "catalog/versions.h"
#include "context/warnings.h"
#include "engine/engine.h"
#include "run/caller.h"
#include "run/events.h"
#include "run/lock.h"
#include "run/pool.h"
#include "run/target.h"

PG_MODULE_MAGIC;

extern PGDLLEXPORT void _PG_init(void);

void
_PG_init(void)
{
	caller_define_settings();
	events_define_settings();
	backend_define_settings();
	history_define_settings();
	pool_define_settings();
	run_lock_define_settings();
	target_define_settings();
	transcript_define_settings();
	versions_define_settings();
	warnings_define_settings();
	MarkGUCPrefixReserved("transformer");
}
