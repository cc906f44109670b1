/* What a step tells the leader, and keeping its results in the history. */
#ifndef TRANSFORMER_RUN_OUTCOME_H
#define TRANSFORMER_RUN_OUTCOME_H

#include "run/workspace.h"

/* A member reaches the leader only if outcome_fields in outcome.c lists it. */
typedef struct StepOutcome
{
	int64 run_id;
	Value *results;		   /* a row of the history for each node that ran, with its "seconds" */
	int run_warnings;	   /* how many warnings the step stored with the run, not with a node */
	Value *shared_changes; /* what its templates changed in the SharedState */
	bool aborts_run;	   /* a hook could not be rendered, which ends a run of dbt */
	bool came_too_early;   /* a task has no results, and must wait for the earlier levels */

	/* Of a task, for run/pin.h. */
	Value *written;
	bool has_broken_pin; /* it has no results, and is to be run again */
	bool is_repeatable;
} StepOutcome;

extern StepOutcome *outcome_create(int64 run_id);

/* Commits a list of NodeResult to the history, and adds them to the outcome. */
extern void outcome_record(StepOutcome *outcome, const Workspace *workspace, const List *results);

extern char *outcome_to_json(const StepOutcome *outcome);
extern StepOutcome *outcome_from_json(const char *json);

#endif
