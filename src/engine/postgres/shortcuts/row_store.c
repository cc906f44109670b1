/*
 * The rows of queries that several processes of a run need, in temporary files.
 *
 * The files are in no catalog, so nothing can come to depend on them. The last
 * process to let go of the store removes them, as does a restart after a crash.
 */
#include "postgres.h"

#include <fcntl.h>

#include "access/heaptoast.h"
#include "access/htup_details.h"
#include "common/hashfn.h"
#include "executor/tuptable.h"
#include "miscadmin.h"
#include "storage/buffile.h"
#include "storage/lock.h"
#include "storage/sharedfileset.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/ruleutils.h"

#include "base/digest.h"
#include "engine/postgres/changes/changes.h"
#include "engine/postgres/shortcuts/shortcuts.h"

/* Advisory locks that users take have 1 or 2 here, and those of a run 3 or 4. */
#define STORE_LOCK_CLASS 5

/* Each row is its length and its bytes. A file without this at its end was given up. */
#define END_OF_ROWS 0

typedef struct Fetch
{
	FileSet *files;
	const char *name;
	LOCKTAG lock;
	const Statement *statement;
	Query *query;
	Tuplestorestate *rows;
} Fetch;

typedef struct Writer
{
	DestReceiver receiver;
	BufFile *file;
	MemoryContext scratch;
} Writer;

uint32
row_store_open(Engine *engine)
{
	dsm_segment *segment = dsm_create(sizeof(SharedFileSet), 0);

	SharedFileSetInit(dsm_segment_address(segment), segment);
	return dsm_segment_handle(segment);
}

void
row_store_close(Engine *engine, uint32 store)
{
	dsm_detach(dsm_find_mapping(store));
}

/* Long values are copied, since their table may be rebuilt before the row is read. */
static bool
write_row(TupleTableSlot *row, DestReceiver *receiver)
{
	const Writer *writer = (Writer *) receiver;
	MemoryContext caller = MemoryContextSwitchTo(writer->scratch);
	HeapTuple tuple = ExecCopySlotHeapTuple(row);

	if (HeapTupleHasExternal(tuple))
		tuple = toast_flatten_tuple(tuple, row->tts_tupleDescriptor);
	BufFileWrite(writer->file, &tuple->t_len, sizeof(uint32));
	BufFileWrite(writer->file, tuple->t_data, tuple->t_len);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(writer->scratch);
	return true;
}

static void
write_rows(const Fetch *fetch)
{
	Writer writer = {
		.receiver = *None_Receiver,
		.file = BufFileCreateFileSet(fetch->files, fetch->name),
		.scratch = AllocSetContextCreate(CurrentMemoryContext, "row", ALLOCSET_DEFAULT_SIZES),
	};
	int settings = NewGUCNestLevel();

	writer.receiver.receiveSlot = write_row;
	backend_favour_parallel_plans();
	statement_run_query(fetch->statement, fetch->query, &writer.receiver);
	AtEOXact_GUC(true, settings);
	BufFileWrite(writer.file, &(uint32){END_OF_ROWS}, sizeof(uint32));
	BufFileClose(writer.file);
	MemoryContextDelete(writer.scratch);
}

static void
read_exactly(BufFile *file, void *bytes, size_t length)
{
	if (BufFileRead(file, bytes, length) != length)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the stored rows are incomplete"));
}

static void
read_rows(BufFile *file, Tuplestorestate *rows)
{
	for (;;)
	{
		HeapTupleData tuple = {0};

		CHECK_FOR_INTERRUPTS();
		read_exactly(file, &tuple.t_len, sizeof(uint32));
		if (tuple.t_len == END_OF_ROWS)
			break;
		tuple.t_data = palloc(tuple.t_len);
		read_exactly(file, tuple.t_data, tuple.t_len);
		tuplestore_puttuple(rows, &tuple);
		pfree(tuple.t_data);
	}
	BufFileClose(file);
}

/* Whoever comes first runs the query, and the others wait for its lock. */
static void
fetch_rows(void *arg)
{
	const Fetch *fetch = arg;
	BufFile *file;

	LockAcquire(&fetch->lock, ExclusiveLock, false, false);
	file = BufFileOpenFileSet(fetch->files, fetch->name, O_RDONLY, true);
	if (file == NULL)
	{
		write_rows(fetch);
		file = BufFileOpenFileSet(fetch->files, fetch->name, O_RDONLY, false);
	}
	LockRelease(&fetch->lock, ExclusiveLock, false);
	read_rows(file, fetch->rows);
}

static dsm_segment *
attach(uint32 store)
{
	dsm_segment *segment = dsm_attach(store);

	if (segment == NULL)
		elog(ERROR, "could not map the run's store of rows");
	SharedFileSetAttach(dsm_segment_address(segment), segment);
	return segment;
}

/*
 * A template may render differently for each reader, so rows are found by their query; and by
 * the rows that it reads, lest a reader's fingerprint be of other rows than it was given.
 */
static char *
name_for(Engine *engine, Query *query)
{
	const char *rows = fingerprint_of_rows(engine, query);
	const SourcePin *pin = engine->session->pin;

	if (rows == NULL && pin != NULL)
		rows = pin->snapshot;
	return md5_hex(
		psprintf("%s %s", pg_get_querydef(copyObject(query), false), rows != NULL ? rows : ""));
}

bool
row_store_fetch(Engine *engine, uint32 store, const Statement *statement, Query *query,
				Tuplestorestate *rows)
{
	dsm_segment *own = dsm_find_mapping(store);
	dsm_segment *segment = own != NULL ? own : attach(store);
	SharedFileSet *files = dsm_segment_address(segment);
	Fetch fetch = {&files->fs, name_for(engine, query), .statement = statement, query, rows};
	uint32 hash = hash_bytes((const unsigned char *) fetch.name, (int) strlen(fetch.name));
	const ErrorData *error;

	SET_LOCKTAG_ADVISORY(fetch.lock, MyDatabaseId, store, hash, STORE_LOCK_CLASS);
	error = transaction_try(fetch_rows, &fetch);
	if (own == NULL)
		dsm_detach(segment);
	if (error != NULL)
		elog(DEBUG1, "could not share rows: %s", error->message);
	return error == NULL;
}
