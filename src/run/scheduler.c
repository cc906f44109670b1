/* Running the selected nodes in order, with workers or in the caller's transaction. */
#include "postgres.h"

#include "lib/binaryheap.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "context/shared.h"
#include "engine/shortcuts.h"
#include "run/caller.h"
#include "run/levels.h"
#include "run/pin.h"
#include "run/plan.h"
#include "run/pool.h"
#include "run/scheduler.h"
#include "run/step.h"

typedef struct Scheduler
{
	Workspace *workspace;
	Pool *pool; /* NULL in the caller's transaction */
	Progress *progress;
	MemoryContext context;
	MemoryContext scratch; /* current, and reset after each step */
	List *tasks;
	binaryheap *ready;
	Levels *levels;
	RunPin *pin;
	bool must_restart;
	int running;
	bool skips_all;
	bool is_aborted; /* see StepOutcome */
	List *skipped;	 /* nodes */
	SourceState sources;

	/* A task gets only the SharedState of on-run-start, so that steps do not grow with the run. */
	SharedState *shared_by_start;
	SharedState *shared_by_all;
} Scheduler;

/*
 * Tasks start level by level as in dbt, since some projects read a relation without ref() and
 * rely on that order. Within a level the longest path goes first, and tests
 * that nothing waits for are kept to fill the end of the run.
 */
static int
compare_tasks(Datum left_datum, Datum right_datum, void *arg)
{
	const Task *left = (Task *) DatumGetPointer(left_datum);
	const Task *right = (Task *) DatumGetPointer(right_datum);

	if ((left->nodes == NIL) != (right->nodes == NIL))
		return left->nodes == NIL ? 1 : -1;
	if (task_is_leaf_test(left) != task_is_leaf_test(right))
		return task_is_leaf_test(left) ? -1 : 1;
	if (left->depth != right->depth)
		return right->depth - left->depth;
	if (left->height != right->height)
		return left->height - right->height;
	return right->position - left->position;
}

static void
end_task(Scheduler *scheduler, Task *task, bool has_run)
{
	ListCell *cell;

	foreach (cell, task->has_ended ? NIL : levels_end_task(scheduler->levels, task))
		binaryheap_add(scheduler->ready, PointerGetDatum(lfirst(cell)));
	task->has_ended = true;
	if (task->reads_sources)
		pin_end_reader(scheduler->pin);
	foreach (cell, task->successors)
	{
		Task *next = lfirst(cell);

		next->is_skipped |= task->has_failed || task->is_skipped;
		next->is_outdated |= has_run || task->is_outdated;
		if (--next->waiting_for == 0)
			binaryheap_add(scheduler->ready, PointerGetDatum(next));
	}
}

static void
skip(Scheduler *scheduler, Task *task)
{
	ListCell *cell;

	foreach (cell, task->nodes)
	{
		NodeResult *result = result_start(lfirst(cell));

		result_end(result, NODE_SKIPPED, NULL);
		progress_add(scheduler->progress, result_to_row(result));
	}
	MemoryContextSwitchTo(scheduler->context);
	scheduler->skipped = list_concat(scheduler->skipped, task->nodes);
	MemoryContextSwitchTo(scheduler->scratch);
	end_task(scheduler, task, false);
}

/* Under "on_error: continue" a model's own failure does not stop its children. Its tests' does. */
static bool
stops_successors(const Task *task, const Value *rows, const Tally *tally)
{
	const ProjectNode *first = linitial(task->nodes);
	Tally excused = {0};

	if (first->config.continues_on_error && first->type == RESOURCE_MODEL)
		tally_add(&excused, rows->list.items[0]);
	return tally->errored > excused.errored || excused.skipped > 0;
}

/* The caller hears of a task twice only if it has done worse after a restart. */
static void
complete_task(Scheduler *scheduler, Task *task, const StepOutcome *outcome)
{
	const Value *rows = outcome->results;
	Tally tally = {0};

	for (int i = 0; i < rows->list.count; i++)
		tally_add(&tally, rows->list.items[i]);
	if (!task->has_ended || tally.errored > 0 || tally.warned > task->tally.warned)
	{
		if (task->has_ended)
			progress_retract(scheduler->progress, &task->tally, rows->list.count);
		for (int i = 0; i < rows->list.count; i++)
			progress_add(scheduler->progress, rows->list.items[i]);
		task->tally = tally;
	}
	task->has_failed = stops_successors(task, rows, &tally);
	task->is_repeatable = outcome->is_repeatable && tally.errored == 0;
	pin_note_writes(scheduler->pin, outcome);
	end_task(scheduler, task, true);
}

/* The earlier levels may have ended while the task ran. */
static void
postpone(Scheduler *scheduler, Task *task)
{
	if (levels_is_ahead(scheduler->levels, task))
		levels_hold(scheduler->levels, task);
	else
		binaryheap_add(scheduler->ready, PointerGetDatum(task));
}

/* task is NULL for the steps that begin and finish the run. */
static void
complete(Scheduler *scheduler, Task *task, const StepOutcome *outcome)
{
	Progress *progress = scheduler->progress;

	if (progress->run_id == 0)
		shared_state_apply(scheduler->shared_by_start, outcome->shared_changes);
	shared_state_apply(scheduler->shared_by_all, outcome->shared_changes);
	scheduler->running--;
	progress->tally.warned += outcome->run_warnings;
	progress->run_id = outcome->run_id;
	scheduler->is_aborted |= outcome->aborts_run;
	if (outcome->has_broken_pin)
		scheduler->must_restart = true;
	else if (outcome->came_too_early)
		postpone(scheduler, task);
	else if (task != NULL)
		complete_task(scheduler, task, outcome);
	for (int i = 0; task == NULL && i < outcome->results->list.count; i++)
		progress_add(progress, outcome->results->list.items[i]);
	scheduler->skips_all |=
		progress->tally.errored > 0 && scheduler->workspace->setup->options->fail_fast;
}

static void
wait_for_worker(Scheduler *scheduler)
{
	void *task;
	StepOutcome *outcome;

	pin_advance_horizon(scheduler->pin);
	outcome = pool_wait(scheduler->pool, &task);
	if (outcome != NULL)
		complete(scheduler, task, outcome);
}

static bool
can_start(const Scheduler *scheduler)
{
	return scheduler->pool == NULL || pool_has_idle_worker(scheduler->pool);
}

static void
start(Scheduler *scheduler, StepKind kind, Task *task)
{
	Step step = {
		.kind = kind,
		.run_id = scheduler->progress->run_id,
		.nodes = task != NULL ? task->nodes : scheduler->skipped,
		.tally = scheduler->progress->tally,
		.is_ahead = task != NULL && levels_is_ahead(scheduler->levels, task),
		.is_aborted = scheduler->is_aborted,
		.leader_has_no_snapshot =
			scheduler->pin->drops_call_snapshot && scheduler->pin->snapshot == NULL,
		.shared = (task != NULL ? scheduler->shared_by_start : scheduler->shared_by_all)->entries,
	};
	CallerScope scope;
	StepOutcome *outcome;

	if (kind == STEP_FINISH)
		step.sources = scheduler->sources;
	scheduler->running++;
	if (task != NULL)
		step.pin = pin_for_task(scheduler->pin, task->reads_sources);
	if (task != NULL && !task->has_ended)
		progress_announce(scheduler->progress, linitial(task->nodes));
	if (scheduler->pool != NULL)
	{
		pool_submit(scheduler->pool, &step, task);
		return;
	}
	caller_enter(&scope);
	outcome = step_perform(scheduler->workspace, &step);
	caller_leave(&scope);
	complete(scheduler, task, outcome);
}

static void
run_step_alone(Scheduler *scheduler, StepKind kind)
{
	while (!can_start(scheduler))
		wait_for_worker(scheduler);
	start(scheduler, kind, NULL);
	while (scheduler->running > 0)
		wait_for_worker(scheduler);
}

static void
take_up(Scheduler *scheduler, Task *task)
{
	bool may_run = task->nodes != NIL && !task->is_skipped && !scheduler->skips_all;

	if (!task->has_ended && !may_run)
		skip(scheduler, task);
	else if (!task->has_ended ||
			 (may_run && task->is_repeatable && (task->reads_sources || task->is_outdated)))
		start(scheduler, STEP_TASK, task);
	else
		end_task(scheduler, task, false);
}

/* Before the first task, and at a restart. */
static void
queue_tasks(Scheduler *scheduler)
{
	int readers = 0;
	ListCell *cell;

	binaryheap_reset(scheduler->ready);
	levels_forget_held(scheduler->levels);
	foreach (cell, scheduler->tasks)
	{
		Task *task = lfirst(cell);

		task->waiting_for = task->predecessors;
		task->is_outdated = false;
		readers += task->reads_sources;
		if (task->waiting_for == 0)
			binaryheap_add(scheduler->ready, PointerGetDatum(task));
	}
	pin_take(scheduler->pin,
			 scheduler->workspace->invocation.engine->methods->changes != NULL ? readers : 0);
	scheduler->must_restart = false;
}

static void
run_tasks(Scheduler *scheduler)
{
	queue_tasks(scheduler);
	while (!binaryheap_empty(scheduler->ready) || scheduler->running > 0 || scheduler->must_restart)
	{
		CHECK_FOR_INTERRUPTS();
		if (scheduler->must_restart && scheduler->running == 0)
		{
			ereport(
				NOTICE,
				errmsg(
					"reading the sources again, because they can no longer be read as they were"),
				errhidecontext(true));
			queue_tasks(scheduler);
		}
		else if (scheduler->must_restart || binaryheap_empty(scheduler->ready) ||
				 !can_start(scheduler))
			wait_for_worker(scheduler);
		else
			take_up(scheduler, (Task *) DatumGetPointer(binaryheap_remove_first(scheduler->ready)));
		MemoryContextReset(scheduler->scratch);
	}
}

static int
count_working_tasks(const List *tasks)
{
	int count = 0;
	ListCell *cell;

	foreach (cell, tasks)
		count += ((const Task *) lfirst(cell))->nodes != NIL;
	return count;
}

static int
count_results(const Project *project, const Bitmapset *selected)
{
	if (bms_is_empty(selected))
		return 0;
	return bms_num_members(selected) + list_length(project->start_hooks) +
		   list_length(project->end_hooks);
}

Progress *
scheduler_run(Workspace *workspace, const Bitmapset *selected, Pool *pool)
{
	const Project *project = workspace->project;
	const Invocation *invocation = &workspace->invocation;
	List *tasks = plan_tasks(project, selected, strcmp(invocation->command, "build") == 0);
	Scheduler scheduler = {
		.tasks = tasks,
		.ready = binaryheap_allocate(list_length(tasks), compare_tasks, NULL),
		.levels = levels_create(tasks),
		.pin = pin_create(pool != NULL),
		.workspace = workspace,
		.pool = pool,
		.progress = progress_start(project, count_results(project, selected)),
		.sources = fresher_read_state(workspace),
		.shared_by_start = shared_state_create(NULL),
		.shared_by_all = shared_state_create(NULL),
		.context = CurrentMemoryContext,
		.scratch =
			AllocSetContextCreate(CurrentMemoryContext, "transformer step", ALLOCSET_DEFAULT_SIZES),
	};
	const ShortcutMethods *shortcuts = invocation->engine->methods->shortcuts;

	if (shortcuts != NULL && shortcuts->open_store != NULL)
		workspace->setup->store = shortcuts->open_store(invocation->engine);
	workspace_prepare_run(workspace);
	MemoryContextSwitchTo(scheduler.scratch);
	if (pool != NULL)
		pool_fill(pool, workspace->setup, count_working_tasks(tasks));

	run_step_alone(&scheduler, STEP_BEGIN);
	if (scheduler.is_aborted ||
		(scheduler.progress->tally.errored > 0 && project_flag(project, FLAG_SKIP_IF_START_FAILS)))
		scheduler.skips_all = true;
	run_tasks(&scheduler);
	run_step_alone(&scheduler, STEP_FINISH);

	if (pool != NULL)
		pool_stop(pool);
	if (shortcuts != NULL && shortcuts->open_store != NULL)
		shortcuts->close_store(invocation->engine, workspace->build.store);
	MemoryContextSwitchTo(scheduler.context);
	MemoryContextDelete(scheduler.scratch);
	return scheduler.progress;
}
