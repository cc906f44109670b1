/* Doing only the work that changed rows call for, for an engine that can tell which they are. */
#ifndef TRANSFORMER_ENGINE_UPKEEP_H
#define TRANSFORMER_ENGINE_UPKEEP_H

#include "utils/date.h"

#include "catalog/relations.h"
#include "engine/batch.h"
#include "engine/changes.h"

typedef enum UpkeepStatus
{
	UPKEEP_DECLINED, /* the node is to be built in full */
	UPKEEP_DUE,		 /* the same, and then prepare() is worth its cost */
	UPKEEP_PREPARED,
	UPKEEP_DONE
} UpkeepStatus;

/* One try at maintaining a table, a merge of a whole source, or the pass of a test. */
typedef struct Upkeep
{
	const TargetKey *target;
	const char *unique_id;
	const char *query;
	const RelationName *table; /* NULL for a test */
	List *unique_key;		   /* the names of its columns, for a merge; else NIL */

	/* Side state holds only while these do, rows aside. */
	FingerprintRequest request;
	const char *own_digest;

	int64 built_in; /* the transaction of the node's last run */
	double seconds; /* that the last one in full took */

	UpkeepStatus status;
	const char *cause;		 /* why it is not done; NULL if the node is too small to gain */
	double own_seconds;		 /* that attempt() and prepare() have taken */
	int64 rows;				 /* that were deleted from the table, or inserted */
	Batch *batch;			 /* what a merge has to write */
	const char *empty_query; /* for a test, as in TestQuery */
} Upkeep;

/* A model that reads only the rows from some bound on. */
typedef struct Window
{
	const TargetKey *target;
	const char *unique_id;
	const char *query;		   /* as it was written */
	const char *bounded_query; /* with its bounds evaluated */
	const RelationName *table;
	List *columns;	   /* the names of its watermarks */
	bool has_all_rows; /* it has just been built in full */
	double seconds;	   /* that it has run for, and so may take again */

	/* NULL, or the days that it is about to load again. */
	const DateADT *first_day;
	const DateADT *last_day;
} Window;

/* The rows of one table that were written since a window's last run, and lie before its bound. */
typedef struct LateRows
{
	const char *table;
	int64 count;
	bool has_days;
	DateADT first_day;
	DateADT last_day;
} LateRows;

/* They need the node's transaction and a moment. None of them fails, except by a cancel. */
typedef struct UpkeepMethods
{
	/*
	 * Writes the table's differences, stages the merge's batch or shows
	 * the test to have no rows.
	 */
	void (*attempt)(Engine *engine, Upkeep *upkeep);

	/* Whether attempt() would get as far as looking at the changed rows. It changes nothing. */
	bool (*is_ready)(Engine *engine, Upkeep *upkeep);

	/*
	 * Makes the side state, once the node has run in full. A table's rows are in the named one,
	 * which may be its candidate. A test is run here, unless it has its empty_query.
	 */
	void (*prepare)(Engine *engine, Upkeep *upkeep, const RelationName *rows);

	/* After a table that was prepared or maintained is published. */
	void (*conclude)(Engine *engine, Upkeep *upkeep);

	/* Returns LateRows, each of which it finds only once. It needs no moment. */
	List *(*find_late_rows)(Engine *engine, const Window *window);
} UpkeepMethods;

#endif
