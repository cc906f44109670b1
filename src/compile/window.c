/* The ranges of event time that a run's options give. */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/formatting.h"
#include "utils/timestamp.h"

#include "base/words.h"
#include "base/yaml_value.h"
#include "compile/window.h"

#define SAMPLE_UNITS "hour, hours, day, days, month, months, year, years"

/* As in dbt, the time is in UTC, and an offset is ignored. */
static TimestampTz
read_time(const char *name, const char *text)
{
	if (strspn(text, "0123456789") != 4)
		ereport(ERROR, errcode(ERRCODE_INVALID_DATETIME_FORMAT),
				errmsg("%s must be a date or time such as 2024-12-31, not \"%s\"", name, text));
	return DatumGetTimestamp(DirectFunctionCall3(timestamp_in, CStringGetDatum(text),
												 ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1)));
}

static const TimeWindow *
window_between(const char *start_name, const char *start, const char *end_name, const char *end)
{
	TimeWindow *window = palloc(sizeof(TimeWindow));

	if (start == NULL || end == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s and %s must be given together", start_name, end_name));
	*window = (TimeWindow){read_time(start_name, start), read_time(end_name, end)};
	if (window->start >= window->end)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must be before %s", start_name, end_name));
	return window;
}

/* "3 days" */
static const TimeWindow *
window_before(TimestampTz now, const char *length)
{
	const char *unit = length + strspn(length, "0123456789");
	TimeWindow *window = palloc(sizeof(TimeWindow));
	Datum interval;

	if (strspn(length, "0") == unit - length || unit[0] != ' ' ||
		!words_contain(SAMPLE_UNITS, asc_tolower(unit + 1, strlen(unit + 1))))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("invalid sample \"%s\"", length),
				errhint("Write a number of hours, days, months or years, as in \"3 days\", or "
						"\"{start: 2024-12-01, end: 2024-12-31}\"."));
	interval = DirectFunctionCall3(interval_in, CStringGetDatum(length),
								   ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1));
	window->start = DatumGetTimestamp(
		DirectFunctionCall2(timestamp_mi_interval, TimestampGetDatum(now), interval));
	window->end = now;
	return window;
}

const TimeWindow *
window_of_sample(const RunOptions *options, TimestampTz now)
{
	const Value *range;

	if (options->sample == NULL)
		return NULL;
	if (options->sample[strspn(options->sample, " ")] != '{')
		return window_before(now, options->sample);
	range = yaml_read(options->sample, "sample", NULL);
	return window_between("the sample's start", dict_get_str(range, "start"), "its end",
						  dict_get_str(range, "end"));
}

const TimeWindow *
window_of_event_time(const RunOptions *options)
{
	if (options->event_time_start == NULL && options->event_time_end == NULL)
		return NULL;
	return window_between("event_time_start", options->event_time_start, "event_time_end",
						  options->event_time_end);
}
