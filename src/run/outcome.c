/* What a step tells the leader, and keeping its results in the history. */
#include "postgres.h"

#include "access/xact.h"

#include "backend/transaction.h"
#include "base/fields.h"
#include "base/json.h"
#include "base/transcript.h"
#include "catalog/history.h"
#include "catalog/query.h"
#include "catalog/sources.h"
#include "run/events.h"
#include "run/outcome.h"

static const Field outcome_fields[] = {
	FIELD(StepOutcome, run_id),			FIELD(StepOutcome, results),
	FIELD(StepOutcome, run_warnings),	FIELD(StepOutcome, shared_changes),
	FIELD(StepOutcome, written),		FIELD(StepOutcome, has_broken_pin),
	FIELD(StepOutcome, is_repeatable),	FIELD(StepOutcome, aborts_run),
	FIELD(StepOutcome, came_too_early), {NULL},
};

typedef struct UnsavedRows
{
	const TargetKey *key;
	int64 run_id;
	Value *rows;
	bool are_of_sources;
} UnsavedRows;

StepOutcome *
outcome_create(int64 run_id)
{
	StepOutcome *outcome = palloc(sizeof(StepOutcome));

	*outcome = (StepOutcome){run_id, value_list(), .shared_changes = value_list()};
	return outcome;
}

static void
save_rows(void *arg)
{
	const UnsavedRows *unsaved = arg;

	/* The run's last commit makes these durable, and a crash before it interrupts the run. */
	if (!IsSubTransaction())
		catalog_allow_loss();
	history_add_results(unsaved->run_id, unsaved->rows);
	if (unsaved->are_of_sources)
		catalog_note_source_checks(unsaved->key, unsaved->run_id, unsaved->rows);
}

void
outcome_record(StepOutcome *outcome, const Workspace *workspace, const List *results)
{
	UnsavedRows unsaved = {&workspace->build.target, outcome->run_id, value_list()};
	ListCell *cell;

	if (results == NIL)
		return;
	foreach (cell, results)
	{
		const NodeResult *result = lfirst(cell);
		Value *row = result_to_row(result);
		Value *details = dict_overlay(result->details, NULL);

		dict_set_str(details, "thread_id", workspace->invocation.thread_id);
		dict_set(details, COMPILE_SECONDS_KEY,
				 value_float((double) (result->compiled_at - result->started_at) / USECS_PER_SEC));
		dict_set(row, "details", details);
		value_append(unsaved.rows, row);
		unsaved.are_of_sources |= result->node->type == RESOURCE_SOURCE;
	}
	transaction_run(save_rows, &unsaved);

	foreach (cell, results)
	{
		const NodeResult *result = lfirst(cell);
		Value *row = unsaved.rows->list.items[foreach_current_index(cell)];

		if (!events_are_wanted())
			dict_remove(row, "compiled_sql");
		dict_set_str(row, "executed_sql", transcript_take(result->node));
		dict_remove(row, "failing_rows");
		dict_set(row, "seconds",
				 value_float((double) (result->ended_at - result->started_at) / USECS_PER_SEC));
		value_append(outcome->results, row);
	}
}

char *
outcome_to_json(const StepOutcome *outcome)
{
	return json_write(fields_to_dict(outcome_fields, outcome), NULL);
}

StepOutcome *
outcome_from_json(const char *json)
{
	StepOutcome *outcome = outcome_create(0);

	fields_from_dict(outcome_fields, outcome, json_read(json));
	return outcome;
}
