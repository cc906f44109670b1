/*
 * Recording a run that could not start. The call's error undoes whatever its own
 * session writes, so a background worker does it.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/dsm.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/memutils.h"

#include "backend/transaction.h"
#include "base/json.h"
#include "base/messages.h"
#include "base/secrets.h"
#include "catalog/history.h"
#include "run/pool.h"
#include "run/progress.h"
#include "run/refusal.h"

/*
 * Short, since it delays the caller's error, and the caller may hold a
 * lock that the worker needs.
 */
#define TIMEOUT_MS 2000

typedef struct RefusalSegment
{
	Oid database;
	Oid role;
	int history_length;
	bool is_done;
	char run[FLEXIBLE_ARRAY_MEMBER]; /* JSON, with its project_id and target */
} RefusalSegment;

void
refusal_record(Setup *setup, const ErrorData *error)
{
	BackgroundWorkerHandle *worker;
	dsm_segment *segment;
	RefusalSegment *shared;
	Value *run;
	const char *text;
	bool is_done;

	if (!IsUnderPostmaster ||
		ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_OPERATOR_INTERVENTION)
		return;
	if (setup->warnings == NULL)
		setup->warnings = messages_take_warnings(NULL, NULL);
	run = setup_history_row(setup);
	dict_set(run, "planned", value_list());
	dict_set_str(run, "refusal", secrets_mask(error_text(error)));
	dict_set(run, "project_id", value_int(setup->key.project_id));
	dict_set_str(run, "target", setup->key.target);
	text = json_write(run, NULL);
	segment = dsm_create(offsetof(RefusalSegment, run) + strlen(text) + 1, 0);
	shared = dsm_segment_address(segment);
	*shared = (RefusalSegment){MyDatabaseId, GetAuthenticatedUserId(), history_length()};
	memcpy(shared->run, text, strlen(text) + 1);

	worker = pool_launch("transformer_refusal_main", segment, 0, TIMEOUT_MS);
	if (worker != NULL)
		(void) WaitForBackgroundWorkerShutdown(worker);
	is_done = shared->is_done;
	dsm_detach(segment);
	if (!is_done)
		ereport(WARNING, errmsg("could not record this run in the history"),
				worker == NULL ? errdetail("No background worker slot is free.")
							   : errhint("The server's log may say why."));
}

static void
record(void *arg)
{
	const RefusalSegment *shared = arg;
	const Value *run = json_read(shared->run);
	TargetKey key = {(int32) dict_get(run, "project_id")->integer, dict_get_str(run, "target")};
	int64 run_id = history_refuse_run(&key, run, shared->history_length);
	Value *outcome = tally_to_dict(&(Tally){.warned = dict_get(run, "warnings")->list.count});

	dict_set_str(outcome, "status", "error");
	if (run_id != 0)
		history_end_run(run_id, outcome);
}

void
transformer_refusal_main(Datum segment_handle)
{
	dsm_segment *segment;
	RefusalSegment *shared;

	pqsignal(SIGTERM, die);
	BackgroundWorkerUnblockSignals();
	MemoryContextSwitchTo(TopMemoryContext);
	segment = dsm_attach(DatumGetUInt32(segment_handle));
	if (segment == NULL)
		return; /* the caller was cancelled */
	shared = dsm_segment_address(segment);
	BackgroundWorkerInitializeConnectionByOid(shared->database, shared->role, 0);
	SetConfigOption("lock_timeout", CppAsString2(TIMEOUT_MS), PGC_SUSET, PGC_S_OVERRIDE);
	SetConfigOption("default_transaction_read_only", "off", PGC_SUSET, PGC_S_OVERRIDE);
	transaction_run(record, shared);
	shared->is_done = true;
}
