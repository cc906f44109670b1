/* The ranges of event time that a run's options give. */
#ifndef TRANSFORMER_COMPILE_WINDOW_H
#define TRANSFORMER_COMPILE_WINDOW_H

#include "base/run_options.h"

/* From start up to, but not including, end. */
typedef struct TimeWindow
{
	TimestampTz start;
	TimestampTz end;
} TimeWindow;

/* Each is NULL if its options are not given, and fails if they are not valid. */
extern const TimeWindow *window_of_sample(const RunOptions *options, TimestampTz now);
extern const TimeWindow *window_of_event_time(const RunOptions *options);

#endif
