/* The steps of a run: the units of writing that a worker, or the caller's session, is given. */
#ifndef TRANSFORMER_RUN_STEP_H
#define TRANSFORMER_RUN_STEP_H

#include "engine/changes.h"
#include "run/fresher.h"
#include "run/outcome.h"
#include "run/progress.h"

typedef enum StepKind
{
	STEP_BEGIN,
	STEP_TASK,
	STEP_FINISH
} StepKind;

/* A member reaches the workers only if step_fields in step.c lists it. */
typedef struct Step
{
	StepKind kind;
	int64 run_id;				 /* 0 for STEP_BEGIN, whose outcome has it */
	List *nodes;				 /* a task's; for STEP_FINISH, those that were skipped */
	Tally tally;				 /* of the run so far */
	Value *shared;				 /* the entries of the SharedState that its templates start with */
	SourcePin pin;				 /* for a task; its written is NULL if the run holds no pin */
	bool is_ahead;				 /* for a task: one of an earlier level has not ended */
	SourceState sources;		 /* for STEP_FINISH: as it was before the run began */
	bool is_aborted;			 /* for STEP_FINISH: on-run-end is left out */
	bool leader_has_no_snapshot; /* while it waits for STEP_BEGIN or STEP_FINISH */
} Step;

extern StepOutcome *step_perform(Workspace *workspace, const Step *step);

/* Records a task that had to be stopped as an error. NULL if the step is not a task. */
extern StepOutcome *step_abandon(const Workspace *workspace, const Step *step, const char *reason);

/* What pg_stat_activity shows as the worker's query. */
extern const char *step_description(const Step *step);

extern char *step_to_json(const Step *step);
extern Step *step_from_json(const Project *project, const char *json);

#endif
