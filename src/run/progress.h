/* Telling the caller how a run goes. */
#ifndef TRANSFORMER_RUN_PROGRESS_H
#define TRANSFORMER_RUN_PROGRESS_H

#include "materialize/result.h"

typedef struct Tally
{
	int passed;
	int warned; /* results with the status "warn", plus warnings */
	int errored;
	int skipped;
} Tally;

extern void tally_add(Tally *tally, const Value *row);

/* A dict of the four counts, and the "status" that they give a run. */
extern Value *tally_to_dict(const Tally *tally);

typedef struct Progress
{
	int64 run_id; /* 0 until the history has the run */
	const Project *project;
	int total;
	int ended;
	Tally tally;
	Value *failures; /* the first few rows that failed */
} Progress;

extern Progress *progress_start(const Project *project, int total);

/* Tells a client that wants events that the node has started. */
extern void progress_announce(const Progress *progress, const ProjectNode *node);

/* Counts a step's result and prints its line. */
extern void progress_add(Progress *progress, const Value *row);

/* Takes back so many results, none of which failed. */
extern void progress_retract(Progress *progress, const Tally *tally, int count);

/* Prints the totals, and returns the row of a transformer_summary. */
extern Value *progress_finish(const Progress *progress);

/* Raises an error if any node failed. */
extern void progress_raise_if_failed(const Progress *progress, const char *command,
									 const char *project, bool has_history);

#endif
