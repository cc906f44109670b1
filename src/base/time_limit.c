/* statement_timeout, applied to each statement and template of a project. */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "storage/latch.h"
#include "storage/proc.h"
#include "utils/timeout.h"
#include "utils/timestamp.h"

#include "base/compat.h"
#include "base/time_limit.h"

/* The message_id that tells our time limit's error from the server's own cancels. */
#define PASSED_MESSAGE_ID "transformer time limit"

/* The limit whose clock is running. Work nested in a statement gets no limit of its own. */
static TimeLimit *volatile running;
static TimestampTz transaction_deadline = DT_NOEND;
static TimeoutId timer = MAX_TIMEOUTS;

/* A signal handler. */
static void
expire(void)
{
	running->has_expired = true;
	QueryCancelPending = true;
	InterruptPending = true;
	SetLatch(MyLatch);
}

static void
start_clock(TimeLimit *limit)
{
	TimestampTz deadline = DT_NOEND;

	running = limit;
	if (limit == NULL)
		return;
	limit->resumed_at = GetCurrentTimestamp();
	if (StatementTimeout > 0)
		deadline = TimestampTzPlusMilliseconds(limit->resumed_at, (int64) StatementTimeout) -
				   limit->spent_us;
	limit->setting = "statement";
	if (transaction_deadline < deadline && IsTransactionState())
	{
		limit->setting = "transaction";
		deadline = transaction_deadline;
	}
	if (deadline >= limit->callers_deadline)
		return;
	if (timer == MAX_TIMEOUTS)
		timer = RegisterTimeout(USER_TIMEOUT, expire);
	enable_timeout_at(timer, deadline);
}

static void
stop_clock(void)
{
	if (timer != MAX_TIMEOUTS && get_timeout_active(timer))
		disable_timeout(timer, false);
}

void
time_limit_begin(TimeLimit *limit, TimedWork work)
{
	TimeLimit *outer = running;

	*limit = (TimeLimit){.work = work, .outer = outer, .context = CurrentMemoryContext};
	if (outer != NULL && (outer->work == TIMED_STATEMENT || work == TIMED_TEMPLATE))
		return;
	if (outer != NULL)
	{
		stop_clock();
		if (outer->has_expired)
			CHECK_FOR_INTERRUPTS();
		outer->spent_us += GetCurrentTimestamp() - outer->resumed_at;
	}
	limit->callers_deadline = get_timeout_active(STATEMENT_TIMEOUT)
								  ? get_timeout_finish_time(STATEMENT_TIMEOUT)
								  : DT_NOEND;
	start_clock(limit);
}

void
time_limit_end(TimeLimit *limit)
{
	if (running != limit)
		return;
	stop_clock();
	if (limit->has_expired)
		CHECK_FOR_INTERRUPTS();
	start_clock(limit->outer);
}

void
time_limit_rethrow(TimeLimit *limit)
{
	ErrorData *error;
	bool is_cause;

	if (running != limit)
		PG_RE_THROW();
	stop_clock();

	/* If the caller's time is up too, the cancel is for the whole call. */
	is_cause = limit->has_expired && GetCurrentTimestamp() < limit->callers_deadline;
	if (is_cause)
		QueryCancelPending = false;
	start_clock(limit->outer);
	if (!is_cause || geterrcode() != ERRCODE_QUERY_CANCELED)
		PG_RE_THROW();

	MemoryContextSwitchTo(limit->context);
	error = CopyErrorData();
	FlushErrorState();
	error->message_id = PASSED_MESSAGE_ID;
	error->message =
		psprintf("canceling %s due to %s timeout",
				 limit->work == TIMED_STATEMENT ? "statement" : "template", limit->setting);
	ReThrowError(error);
}

bool
time_limit_was_passed(const ErrorData *error)
{
	return error->message_id != NULL && strcmp(error->message_id, PASSED_MESSAGE_ID) == 0;
}

void
time_limit_enter_transaction(void)
{
	transaction_deadline = compat_take_transaction_deadline();
}
