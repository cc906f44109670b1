/*
 * Finds strays: rows that are dated in the future by mistake. A wide gap sets them apart from the
 * other rows, which tells them from the future rows of a calendar.
 *
 * Mistaking a right date for a stray only makes the model read some rows again, so a doubtful date
 * counts as one.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/datetime.h"

#include "materialize/strays.h"
#include "materialize/watermarks.h"

/* A time without a zone may be local to anywhere. */
#define DAYS_OF_GRACE 1

/* A weekend is a gap of three steps, and no calendar takes longer steps than years. */
#define STEPS_IN_A_GAP 3
#define LONGEST_STEP_DAYS 366

/* The widest gap between days, latest first, that is in keeping with the others. */
static int
widest_usual_gap(const List *days)
{
	List *gaps = NIL;

	for (int i = 1; i < list_length(days); i++)
		gaps = lappend_int(gaps, list_nth_int(days, i - 1) - list_nth_int(days, i));
	if (list_length(gaps) < 2)
		return STEPS_IN_A_GAP;
	list_sort(gaps, list_int_cmp);
	return Min(list_nth_int(gaps, list_length(gaps) / 2 - 1) * STEPS_IN_A_GAP, LONGEST_STEP_DAYS);
}

/*
 * Counts the strays among the days, which come latest first. A group of days is stray if it spans
 * fewer days than the gap before it.
 */
static int
count_stray_days(const List *days, DateADT today)
{
	int usual = widest_usual_gap(days);
	int strays = 0;

	for (int i = 0; i < list_length(days) && list_nth_int(days, i) > today + DAYS_OF_GRACE; i++)
	{
		DateADT day = list_nth_int(days, i);
		int span = list_nth_int(days, strays) - day;
		bool is_earliest = i + 1 == list_length(days);
		int gap = day - (is_earliest ? today : list_nth_int(days, i + 1));

		/* Several future days with none before them are a table that starts in the future. */
		if (gap > usual && gap > span && (!is_earliest || span == 0))
			strays = i + 1;
	}
	return strays;
}

/* The day as an untyped literal, which the column reads as a time, a text or an integer. */
static char *
start_of_day(const ColumnInfo *column, DateADT day)
{
	const char *separator = column->scale == 0 ? "" : "-";
	int year;
	int month;
	int day_of_month;

	j2date(day + POSTGRES_EPOCH_JDATE, &year, &month, &day_of_month);
	return psprintf("'%04d%s%02d%s%02d'", year, separator, month, separator, day_of_month);
}

static bool
has_other_rows(const Job *job, const char *condition)
{
	Engine *engine = job->engine;
	char *query = psprintf("select 1 from %s where not coalesce(%s, false) limit 1",
						   engine_quote_relation(engine, &job->target), condition);

	return engine->methods->execute(engine, query, 1)->rows->list.count > 0;
}

const Strays *
strays_find(const Job *job, const List *columns)
{
	Engine *engine = job->engine;
	DateADT today = (DateADT) (GetCurrentTransactionStartTimestamp() / USECS_PER_DAY);
	Strays *strays = palloc0(sizeof(Strays));
	StringInfoData condition;
	ListCell *cell;

	initStringInfo(&condition);
	foreach (cell, columns)
	{
		const ColumnInfo *column = lfirst(cell);
		List *days = engine->methods->batch->latest_days(engine, &job->target, column->name, 1);
		int count;

		if (days == NIL || linitial_int(days) <= today + DAYS_OF_GRACE)
			continue;
		days = engine->methods->batch->latest_days(engine, &job->target, column->name,
												   DAYS_THAT_SHOW_A_PATTERN);
		count = count_stray_days(days, today);
		if (count == 0)
			continue;
		appendStringInfo(&condition, "%s%s >= %s", condition.len > 0 ? " or " : "",
						 engine_quote_identifier(engine, column->name),
						 start_of_day(column, list_nth_int(days, count - 1)));
		strays->columns = lappend(strays->columns, pstrdup(column->name));
	}
	if (strays->columns == NIL)
		return NULL;
	strays->condition = psprintf("(%s)", condition.data);
	strays->are_all_rows = !has_other_rows(job, strays->condition);
	return strays;
}

void
strays_report(const Job *job, const Strays *strays)
{
	ereport(WARNING, errcode(ERRCODE_DATA_EXCEPTION),
			errmsg("model \"%s\" has rows that are dated far in the future", job->node->name),
			errdetail("Its window is found without the rows where %s, which stay in the table.",
					  strays->condition));
}
