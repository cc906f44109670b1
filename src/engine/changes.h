/* Knowing what has changed, and reading sources as they were, for an engine that can. */
#ifndef TRANSFORMER_ENGINE_CHANGES_H
#define TRANSFORMER_ENGINE_CHANGES_H

#include "engine/engine.h"

/* The moment at which a run reads its sources. The leader holds it, and each task gets a copy. */
typedef struct SourcePin
{
	const char *snapshot; /* NULL for a task that reads no source */
	int holder;			  /* the leader's process */
	Value *written;		  /* the OIDs of the tables that the run has written, which are read now */

	/*
	 * If a source cannot be read as it was, the statement fails and sets is_broken. But without
	 * may_restart, that source is read as it is now.
	 */
	bool may_restart;
	bool is_broken;
} SourcePin;

extern bool source_pin_has_written(const SourcePin *pin, int64 table);

typedef struct FingerprintRequest
{
	const char *query;			/* or NULL */
	const RelationName *output; /* what the node built, or NULL */
	bool is_view;				/* so the rows that the query reads do not count */
	bool has_contract;			/* so the output's constraints do */
	bool has_changed_output;	/* so a query that reads it may give other rows next time */
	bool ignores_rows;			/* so tables count only by their definitions */
	double seconds;				/* that reading rows may take */
	const Value *previous;		/* or NULL: the parts; the first that differs ends the work */
} FingerprintRequest;

/* Equal parts prove that the query gives the same rows, and that the output is untouched. */
typedef struct Fingerprint
{
	Value *parts;		  /* digests, by what each is of: "raw.orders", "a setting" */
	const char *obstacle; /* NULL, or why there can be no proof: "calls random()" */

	/* From the previous parts, and in nothing that comes before the tables. */
	bool differs_in_table;
} Fingerprint;

typedef struct ChangeMethods
{
	/*
	 * Until the transaction ends, queries read every table that is neither a pinned source nor
	 * written by this transaction as it is now. So a fingerprint is of the rows that they read.
	 */
	void (*hold_moment)(Engine *engine);

	/* Of that moment, and of this transaction's own work. Fails where the query would. */
	Fingerprint (*fingerprint)(Engine *engine, const FingerprintRequest *request);

	/* Whether a hook's SQL only grants, indexes, constrains, comments or analyzes. */
	bool (*is_harmless)(Engine *engine, const char *script);

	/* Breaks the pin if it is older than that transaction, by which the node was last built. */
	void (*require_pin_after)(Engine *engine, int64 transaction);

	/* Drops what is known of storage that is gone. */
	void (*tidy)(Engine *engine);
} ChangeMethods;

#endif
