/* Snapshots that are kept for later statements, in this process or another. */
#ifndef TRANSFORMER_BACKEND_SNAPSHOT_H
#define TRANSFORMER_BACKEND_SNAPSHOT_H

#include "utils/relcache.h"
#include "utils/snapshot.h"

/* The text is good only while some process holds a snapshot that is no newer. */
extern char *snapshot_to_text(Snapshot snapshot);

/*
 * A registered snapshot, which also sees all that this transaction has done. holder is the
 * process that holds it, and matters if ours are all newer.
 */
extern Snapshot snapshot_from_text(const char *text, int holder);

/* Whether the transaction, which has committed or is ours, is one that the snapshot sees. */
extern bool snapshot_sees_transaction(Snapshot snapshot, TransactionId xid);

/*
 * Whether the snapshot shows the relation's rows as they were. Not after TRUNCATE, a rewrite,
 * a swap, or the coming or going of a child that has rows of its own from before.
 */
extern bool snapshot_fits_relation(Snapshot snapshot, Relation relation);

/* Tells the next of these which function the server has called. */
extern void snapshot_note_call(Oid function);

/* Whether the client's statement calls only that function, and will read no table afterwards. */
extern bool snapshot_of_call_is_unused(void);

/* Then this lets VACUUM pass all of the process's snapshots but that one, which may be NULL. */
extern void snapshot_keep_only(Snapshot snapshot);

/* The tables that it inherits from or is a partition of, at any remove. */
extern List *relation_ancestors(Oid relid);

#endif
