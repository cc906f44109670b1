/* Loading a range of days again, for rows that arrived outside a model's window. */
#ifndef TRANSFORMER_MATERIALIZE_BACKFILL_H
#define TRANSFORMER_MATERIALIZE_BACKFILL_H

#include "materialize/job.h"

typedef struct Backfill
{
	DateADT first_day;
	DateADT last_day;
	const char *date_column; /* as SQL spells it */
} Backfill;

/* The range in the run's options, or NULL if the run is no backfill. */
extern const Backfill *backfill_of(const Job *job);

/* Into a table that has rows. Returns the number of rows written. */
extern int64 backfill_load(Job *job, const Backfill *backfill);

/* A merge's query without the rows whose key the table has with a later value in that column. */
extern const char *backfill_sparing_newer(const Job *job, const char *query,
										  const char *version_column);

#endif
