/* PostgreSQL's ChangeMethods, which engine/changes.h describes. */
#ifndef TRANSFORMER_ENGINE_POSTGRES_CHANGES_CHANGES_H
#define TRANSFORMER_ENGINE_POSTGRES_CHANGES_CHANGES_H

#include "datatype/timestamp.h"

#include "engine/postgres/statements/statements.h"

/* A sum of 128-bit hashes, which does not depend on their order. */
typedef struct Digest
{
	uint64 low;
	uint64 high;
} Digest;

extern void digest_add_bytes(Digest *sum, const void *bytes, size_t length, uint64 seed);

/* How much of the tables' pages a census may read. */
typedef struct Allowance
{
	int64 pages; /* whatever the time */
	TimestampTz deadline;
} Allowance;

/* Which rows a table has: census.c. This cluster and its timeline, for which alone that holds. */
extern const char *census_server(void);

/*
 * Sums the places and transactions of the rows that the snapshot sees. False if the allowance
 * runs out; what was learnt is kept. Equal stamps, other than 0, promise the same rows.
 */
extern bool census_take(Engine *engine, Relation table, Snapshot snapshot, uint64 stamp,
						bool is_pin, Allowance *allowance, Digest *sum);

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
