/*
 * statement_timeout, applied to each statement and template of a project.
 *
 * The server's own timer covers the caller's whole statement, and a background worker has none.
 */
#ifndef TRANSFORMER_BASE_TIME_LIMIT_H
#define TRANSFORMER_BASE_TIME_LIMIT_H

#include <signal.h>

#include "datatype/timestamp.h"

typedef enum TimedWork
{
	TIMED_STATEMENT,
	TIMED_TEMPLATE /* its clock stands still while its statements run */
} TimedWork;

/* Private to TIME_LIMITED(). */
typedef struct TimeLimit
{
	TimedWork work;
	struct TimeLimit *outer;
	MemoryContext context;
	TimestampTz resumed_at;
	int64 spent_us;
	const char *setting; /* the one that the timer is set by */
	TimestampTz callers_deadline;
	volatile sig_atomic_t has_expired;
} TimeLimit;

/* Performs the C statement action, and stops it with an error once it has taken too long. */
#define TIME_LIMITED(work, action)                                                                 \
	do                                                                                             \
	{                                                                                              \
		TimeLimit time_limit;                                                                      \
                                                                                                   \
		time_limit_begin(&time_limit, work);                                                       \
		PG_TRY();                                                                                  \
		{                                                                                          \
			action;                                                                                \
			time_limit_end(&time_limit);                                                           \
		}                                                                                          \
		PG_CATCH();                                                                                \
		{                                                                                          \
			time_limit_rethrow(&time_limit);                                                       \
		}                                                                                          \
		PG_END_TRY();                                                                              \
	} while (0)

extern void time_limit_begin(TimeLimit *limit, TimedWork work);
extern void time_limit_end(TimeLimit *limit);
extern void time_limit_rethrow(TimeLimit *limit);

/* Whether error is from TIME_LIMITED(). It has the code of a cancel, but fails only its node. */
extern bool time_limit_was_passed(const ErrorData *error);

/*
 * After a worker starts a transaction. transaction_timeout would end the worker, and so the run;
 * from here on it stops the statement or template in progress instead.
 */
extern void time_limit_enter_transaction(void);

#endif
