/* PostgreSQL's ChangeMethods, which engine/changes.h describes. */
#ifndef TRANSFORMER_ENGINE_POSTGRES_CHANGES_CHANGES_H
#define TRANSFORMER_ENGINE_POSTGRES_CHANGES_CHANGES_H

#include "datatype/timestamp.h"

#include "engine/postgres/statements/statements.h"

/* The part of a Fingerprint that has the queries of the views that are read. */
#define PART_VIEWS "a view that it reads"

/* A sum of 128-bit hashes, which does not depend on their order. */
typedef struct Digest
{
	uint64 low;
	uint64 high;
} Digest;

extern void digest_add_bytes(Digest *sum, const void *bytes, size_t length, uint64 seed);

static inline bool
digest_equals(Digest one, Digest other)
{
	return one.low == other.low && one.high == other.high;
}

/* How much of the tables' pages a census may read. */
typedef struct Allowance
{
	int64 pages; /* whatever the time */
	TimestampTz deadline;
} Allowance;

/* Which rows a table has: census.c. This cluster and its timeline, for which alone that holds. */
extern const char *census_server(void);

/* How the session's queries see a table. Equal stamps promise the same rows. */
typedef struct Reading
{
	ReadTime time; /* no census tells what a query read at READ_PRESENT */
	Snapshot snapshot;
	uint64 stamp;
} Reading;

/* The session must hold a moment. */
extern Reading census_reading(const Snapshots *snapshots, Relation table);

/* TRUNCATE empties such storage in place, so its places and transaction may come again. */
extern bool census_has_new_storage(Relation table);

/*
 * Sums the places and transactions of the rows that the reading sees. False if the allowance
 * runs out; what was learnt is kept.
 */
extern bool census_take(Engine *engine, Relation table, Reading reading, Allowance *allowance,
						Digest *sum);

/* That sum is of ranges of pages, and theirs are of parts. */
#define RANGE_PAGES 64 /* the bits of a mask */
#define PART_PAGES 4
#define RANGE_PARTS (RANGE_PAGES / PART_PAGES)

typedef struct Census Census;

extern Census *census_by_ranges(Engine *engine, Relation table, Reading reading, uint32 *count);
extern Digest census_of_range(const Census *census, uint32 range);
extern void census_of_parts(Census *census, Relation table, Reading reading, uint32 range,
							Digest *parts);

/* Adds a page to a sum, and counts its rows. Each is an offset, and then xmin in the low half. */
extern int census_read_page(Relation table, BlockNumber block, Snapshot snapshot, Digest *sum,
							uint64 *versions);

/* Remembers the digest of the values in a table that this transaction has just filled. */
extern void census_note_content(Engine *engine, Oid relid, Digest content);

/* That digest, if the table still has that census; or NULL. */
extern const Digest *census_content(Engine *engine, Relation table, Digest sum);

/* The same as a census, but it tells this transaction's commands apart. It is never kept. */
extern Digest census_of_commands(Relation table, Snapshot snapshot);

/* Between transactions, or in the caller's: keeps what was learnt for later runs. */
extern void census_store(Engine *engine);

/* fingerprint.c */
extern void postgres_hold_moment(Engine *engine);
extern Fingerprint postgres_fingerprint(Engine *engine, const FingerprintRequest *request);

/* A digest of the rows that an analyzed query reads, or NULL if that cannot be known. */
extern const char *fingerprint_of_rows(Engine *engine, const Query *query);

#endif
