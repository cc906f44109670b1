/* The rules on a model's SQL, which is judged by its parse tree. */
#include "postgres.h"

#include <math.h>

#include "analyze/constructs.h"
#include "analyze/window.h"
#include "context/relation.h"
#include "materialize/job.h"
#include "project/tools.h"
#include "standard/rules.h"

/* In both forms of an incremental model. An inlined ephemeral model is judged by itself. */
static Constructs
find_constructs(Subject *subject)
{
	Constructs found = {0};

	for (int is_incremental = 0; is_incremental <= subject_is_incremental(subject);
		 is_incremental++)
		constructs_add(&found, subject_query(subject, is_incremental), &subject->node->relation,
					   EPHEMERAL_PREFIX);
	return found;
}

void
rule_row_number(Subject *subject)
{
	if (!subject_is_in(subject, LAYER_STG) && find_constructs(subject).has_row_number)
		report_breach(subject, "Pick each key's latest row once, in its stg model.",
					  "uses row_number() outside layer stg");
}

void
rule_business_logic(Subject *subject)
{
	Constructs found;

	if (!subject_is_in(subject, LAYER_STG))
		return;
	found = find_constructs(subject);
	if (found.has_join)
		report_breach(subject, "Move the join to an int model.", "has a join in layer stg");
	if (found.has_aggregate)
		report_breach(subject, "Move it to a later layer, or deduplicate with row_number().",
					  "has an aggregate in layer stg");
}

/* Its filter is put on the parents that have an event_time, and reaches back lookback batches. */
static Window
microbatch_window(const ProjectNode *model)
{
	const Value *lookback = model->config.lookback;
	const char *size =
		psprintf("1 %s", model->config.batch_size != NULL ? model->config.batch_size : "day");
	Window window = {.days = interval_days(size, -1)};
	ListCell *cell;

	if (value_is(lookback, VALUE_INT))
		window.days *= (double) lookback->integer;
	foreach (cell, model->parents)
		window.is_filtered |= ((const ProjectNode *) lfirst(cell))->config.event_time != NULL;
	return window;
}

static Window
find_window(Subject *subject)
{
	if (incremental_is_microbatch(subject->node))
		return microbatch_window(subject->node);
	return window_measure(subject_query(subject, true), &subject->node->relation,
						  subject->settings->filter_column);
}

static const char *
window_remedy(const Subject *subject)
{
	const char *column = subject->settings->filter_column;

	if (incremental_is_microbatch(subject->node))
		return "Give its parents an event_time, and the model a long enough lookback.";
	return psprintf("Under is_incremental(), filter with: %s >= "
					"(select dateadd(day, -" INT64_FORMAT ", max(%s)) from {{ this }}).",
					column, subject->settings->window_days, column);
}

void
rule_partition_filter(Subject *subject)
{
	if (subject_is_incremental(subject) && !find_window(subject).is_filtered)
		report_breach(subject, window_remedy(subject),
					  "is incremental, but reads rows without a filter on %s",
					  subject->settings->filter_column);
}

/* Other layers need no sliding window, but a short one would lose there what stg has caught. */
void
rule_window(Subject *subject)
{
	int64 least = subject->settings->window_days;
	double days;

	if (!subject_is_incremental(subject))
		return;
	days = find_window(subject).days;
	if (days < (double) least)
		report_breach(subject, window_remedy(subject),
					  "has a window that is shorter than " INT64_FORMAT " days: %g", least, days);
	else if (isnan(days) && subject_is_in(subject, LAYER_STG))
		report_breach(subject, window_remedy(subject),
					  "has no sliding window of a known length on %s",
					  subject->settings->filter_column);
}
