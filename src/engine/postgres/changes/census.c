/*
 * Telling whether a table's rows have changed, with no trigger and no privilege but SELECT.
 *
 * A row version is known by its place and the transaction that made it. VACUUM,
 * freezing, row locks and rollbacks change neither, and every write changes one.
 *
 * Most pages need not be read. Setting a bit of the visibility map advances the
 * LSN of the map's page, so a bit that is set now, under the LSN that was there
 * when the heap page was last counted, proves that page unchanged.
 */
#include "postgres.h"

#include <xxhash.h>

#include "access/heapam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/visibilitymap.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "utils/guc.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "base/digest.h"
#include "catalog/fingerprints.h"
#include "engine/postgres/changes/changes.h"

#define RANGE_PAGES 64

/* Another process may be storing the same census, in a transaction that lasts. */
#define STORE_LOCK_TIMEOUT "20ms"

typedef struct Range
{
	Digest digest;

	/* If not 0, all of so many pages were visible to everyone under this LSN of the map. */
	uint64 pages;
	XLogRecPtr map_lsn;
} Range;

/* As the catalog has it, followed by the ranges. */
typedef struct KnownContent
{
	Digest census;
	Digest content;
} KnownContent;

typedef struct Census
{
	int64 storage; /* the hash key */
	KnownContent known;
	uint32 count;
	Range *ranges;
	uint64 *stamps; /* under which each range was last counted */
} Census;

void
digest_add_bytes(Digest *sum, const void *bytes, size_t length, uint64 seed)
{
	XXH128_hash_t hash = XXH3_128bits_withSeed(bytes, length, seed);

	sum->low += hash.low64;
	sum->high += hash.high64;
}

const char *
census_server(void)
{
	return psprintf(UINT64_FORMAT "/%u", GetSystemIdentifier(), GetWALInsertionTimeLine());
}

static void
resize(Engine *engine, Census *census, uint32 count)
{
	MemoryContext memory = GetMemoryChunkContext(engine);
	Range *ranges = MemoryContextAllocZero(memory, count * sizeof(Range));
	uint64 *stamps = MemoryContextAllocZero(memory, count * sizeof(uint64));

	if (census->ranges != NULL)
	{
		memcpy(ranges, census->ranges, Min(count, census->count) * sizeof(Range));
		memcpy(stamps, census->stamps, Min(count, census->count) * sizeof(uint64));
		pfree(census->ranges);
		pfree(census->stamps);
	}
	*census = (Census){census->storage, census->known, count, ranges, stamps};
}

static Census *
census_of(Engine *engine, Relation table, bool is_new)
{
	PostgresEngine *postgres = (PostgresEngine *) engine;
	int64 storage =
		(int64) ((uint64) table->rd_rel->reltablespace << 32 | table->rd_rel->relfilenode);
	Census *census;
	const char *stored;
	bool is_found;
	size_t size;
	const KnownContent *known;

	if (postgres->censuses == NULL)
	{
		HASHCTL options = {.keysize = sizeof(int64),
						   .entrysize = sizeof(Census),
						   .hcxt = GetMemoryChunkContext(engine)};

		postgres->censuses =
			hash_create("censuses", 64, &options, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	}
	census = hash_search(postgres->censuses, &storage, HASH_ENTER, &is_found);
	if (is_found)
		return census;
	*census = (Census){storage};
	stored = is_new ? NULL : catalog_census(storage, census_server());
	if (stored == NULL)
		return census;

	known = hex_to_bytes(stored, &size);
	census->known = *known;
	resize(engine, census, (uint32) ((size - sizeof(KnownContent)) / sizeof(Range)));
	memcpy(census->ranges, known + 1, census->count * sizeof(Range));
	return census;
}

static void
mark_unstored(Engine *engine, Census *census)
{
	PostgresEngine *postgres = (PostgresEngine *) engine;
	MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(engine));

	postgres->unstored = list_append_unique_ptr(postgres->unstored, census);
	MemoryContextSwitchTo(caller);
}

static XLogRecPtr
map_lsn_at(Relation table, BlockNumber page, Buffer *map)
{
	XLogRecPtr lsn;

	(void) visibilitymap_get_status(table, page, map);
	if (!BufferIsValid(*map))
		return InvalidXLogRecPtr;
	LockBuffer(*map, BUFFER_LOCK_SHARE);
	lsn = PageGetLSN(BufferGetPage(*map));
	LockBuffer(*map, BUFFER_LOCK_UNLOCK);
	return lsn;
}

/* A range may lie on two pages of the map. Whichever advances then has the higher LSN. */
static XLogRecPtr
map_lsn_of(Relation table, BlockNumber first, BlockNumber end, Buffer *map)
{
	XLogRecPtr lsn = map_lsn_at(table, first, map);
	XLogRecPtr other = map_lsn_at(table, end - 1, map);

	return Max(lsn, other);
}

/* The LSN under which all the pages are visible to everyone, or InvalidXLogRecPtr. */
static XLogRecPtr
settled_lsn(Relation table, BlockNumber first, BlockNumber end, Buffer *map)
{
	XLogRecPtr lsn =
		RelationNeedsWAL(table) ? map_lsn_of(table, first, end, map) : InvalidXLogRecPtr;

	for (BlockNumber page = first; page < end && lsn != InvalidXLogRecPtr; page++)
		if (!VM_ALL_VISIBLE(table, page, map))
			return InvalidXLogRecPtr;
	return lsn != InvalidXLogRecPtr && map_lsn_of(table, first, end, map) == lsn
			   ? lsn
			   : InvalidXLogRecPtr;
}

static void
count_page(Digest *sum, Relation table, Buffer buffer, Snapshot snapshot, bool with_commands)
{
	Page page = BufferGetPage(buffer);
	BlockNumber block = BufferGetBlockNumber(buffer);
	OffsetNumber last = PageGetMaxOffsetNumber(page);
	uint64 versions[MaxHeapTuplesPerPage];
	int count = 0;

	for (OffsetNumber offset = FirstOffsetNumber; offset <= last; offset++)
	{
		ItemId item = PageGetItemId(page, offset);
		HeapTupleData row = {ItemIdGetLength(item), .t_tableOid = RelationGetRelid(table)};

		if (!ItemIdIsNormal(item))
			continue;
		row.t_data = (HeapTupleHeader) PageGetItem(page, item);
		ItemPointerSet(&row.t_self, block, offset);
		if (!PageIsAllVisible(page) && !HeapTupleSatisfiesVisibility(&row, snapshot, buffer))
			continue;
		versions[count++] = (uint64) offset << 32 | HeapTupleHeaderGetRawXmin(row.t_data);
		if (with_commands)
			digest_add_bytes(sum, &versions[count - 1], sizeof(uint64),
							 HeapTupleHeaderGetRawCommandId(row.t_data));
	}
	if (count > 0)
		digest_add_bytes(sum, versions, count * sizeof(uint64), block);
}

static Digest
count_pages(Relation table, BlockNumber first, BlockNumber end, Snapshot snapshot,
			BufferAccessStrategy strategy, bool with_commands)
{
	Digest sum = {0};

	for (BlockNumber block = first; block < end; block++)
	{
		Buffer buffer = ReadBufferExtended(table, MAIN_FORKNUM, block, RBM_NORMAL, strategy);

		LockBuffer(buffer, BUFFER_LOCK_SHARE);
		count_page(&sum, table, buffer, snapshot, with_commands);
		UnlockReleaseBuffer(buffer);
		CHECK_FOR_INTERRUPTS();
	}
	return sum;
}

static bool
spend(Allowance *allowance, int64 pages)
{
	allowance->pages -= pages;
	return allowance->pages >= 0 || GetCurrentTimestamp() < allowance->deadline;
}

/*
 * The snapshot is older than our look at the map. So it sees all of a page that is visible to
 * everyone, and none of what is done to that page afterwards.
 */
static bool
update_ranges(Engine *engine, Census *census, Relation table, Snapshot snapshot, uint64 stamp,
			  Allowance *allowance)
{
	BlockNumber pages = RelationGetNumberOfBlocks(table);
	BufferAccessStrategy strategy = pages > NBuffers / 4 ? GetAccessStrategy(BAS_BULKREAD) : NULL;
	uint32 count = pages / RANGE_PAGES + (pages % RANGE_PAGES != 0);
	Buffer map = InvalidBuffer;
	uint32 i;

	if (census->count != count || census->ranges == NULL)
		resize(engine, census, count);
	for (i = 0; i < count; i++)
	{
		Range *range = &census->ranges[i];
		BlockNumber first = i * RANGE_PAGES;
		BlockNumber end = first + Min(RANGE_PAGES, pages - first);
		XLogRecPtr lsn;

		if (stamp != 0 && census->stamps[i] == stamp)
			continue;
		lsn = settled_lsn(table, first, end, &map);
		if (lsn == InvalidXLogRecPtr || range->map_lsn != lsn || range->pages != end - first)
		{
			if (!spend(allowance, end - first))
				break;
			*range = (Range){count_pages(table, first, end, snapshot, strategy, false),
							 lsn != InvalidXLogRecPtr ? end - first : 0, lsn};

			/* A single range is read as quickly as it is looked up. */
			if (lsn != InvalidXLogRecPtr && count > 1)
				mark_unstored(engine, census);
		}
		census->stamps[i] = stamp;
	}
	if (BufferIsValid(map))
		ReleaseBuffer(map);
	return i == count;
}

static Digest
sum_of_ranges(const Census *census)
{
	Digest sum = {0};

	for (uint32 i = 0; i < census->count; i++)
	{
		sum.low += census->ranges[i].digest.low;
		sum.high += census->ranges[i].digest.high;
	}
	return sum;
}

bool
census_take(Engine *engine, Relation table, Snapshot snapshot, uint64 stamp, Allowance *allowance,
			Digest *sum)
{
	Census *census = census_of(engine, table, false);
	bool is_complete = update_ranges(engine, census, table, snapshot, stamp, allowance);

	*sum = sum_of_ranges(census);
	return is_complete;
}

void
census_note_content(Engine *engine, Oid relid, Digest content)
{
	Relation table = table_open(relid, AccessShareLock);

	if (RELKIND_HAS_STORAGE(table->rd_rel->relkind) &&
		table->rd_tableam == GetHeapamTableAmRoutine())
	{
		Census *census = census_of(engine, table, true);
		Snapshot snapshot;

		CommandCounterIncrement();
		snapshot = RegisterSnapshot(GetLatestSnapshot());
		(void) update_ranges(engine, census, table, snapshot, 0, &(Allowance){PG_INT64_MAX});
		UnregisterSnapshot(snapshot);
		census->known = (KnownContent){sum_of_ranges(census), content};
		mark_unstored(engine, census);
	}
	table_close(table, NoLock);
}

const Digest *
census_content(Engine *engine, Relation table, Digest sum)
{
	const KnownContent *known = &census_of(engine, table, false)->known;

	return memcmp(&known->census, &sum, sizeof(Digest)) == 0 ? &known->content : NULL;
}

Digest
census_of_commands(Relation table, Snapshot snapshot)
{
	return count_pages(table, 0, RelationGetNumberOfBlocks(table), snapshot, NULL, true);
}

static void
store_censuses(void *censuses)
{
	int settings = NewGUCNestLevel();
	ListCell *cell;

	backend_set_nested("lock_timeout", STORE_LOCK_TIMEOUT);
	foreach (cell, (List *) censuses)
	{
		const Census *census = lfirst(cell);

		catalog_set_census(census->storage, census_server(),
						   psprintf("%s%s", hex_from_bytes(&census->known, sizeof(KnownContent)),
									hex_from_bytes(census->ranges, census->count * sizeof(Range))));
	}
	AtEOXact_GUC(true, settings);
	if (!IsSubTransaction())
		set_config_option("synchronous_commit", "off", PGC_USERSET, PGC_S_SESSION, GUC_ACTION_LOCAL,
						  true, 0, false);
}

/* A census that is lost is only taken again. */
void
census_store(Engine *engine)
{
	PostgresEngine *postgres = (PostgresEngine *) engine;

	if (postgres->unstored != NIL)
		(void) transaction_try(store_censuses, postgres->unstored);
	list_free(postgres->unstored);
	postgres->unstored = NIL;
}
