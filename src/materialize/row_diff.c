/* The difference between expected and actual rows, as a table. */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "materialize/row_diff.h"

#define SHOWN_ROWS 20

/* A row as a key for counting. NaN becomes text, since in SQL it equals itself. */
static Value *
row_key(const Value *row)
{
	Value *key = value_tuple();

	for (int i = 0; i < row->list.count; i++)
	{
		Value *cell = row->list.items[i];
		bool is_real = value_is(cell, VALUE_FLOAT) || value_is(cell, VALUE_DECIMAL);

		value_append(key, is_real && pg_strcasecmp(value_str(cell), "nan") == 0
							  ? value_string("NaN")
							  : cell);
	}
	return key;
}

/* Adds to a row's count, and returns the new count. */
static int64
tally(Value *counts, const Value *row, int change)
{
	Value *key = row_key(row);
	const Value *before = dict_lookup(counts, key);
	int64 count = (before != NULL ? before->integer : 0) + change;

	CHECK_FOR_INTERRUPTS();
	dict_store(counts, key, value_int(count));
	return count;
}

/* The rows that are not among the others, counting repeats as EXCEPT ALL does. */
static List *
rows_except(const List *rows, const List *others)
{
	Value *counts = value_dict();
	List *remaining = NIL;
	ListCell *cell;

	foreach (cell, others)
		tally(counts, lfirst(cell), 1);
	foreach (cell, rows)
	{
		if (tally(counts, lfirst(cell), -1) < 0)
			remaining = lappend(remaining, lfirst(cell));
	}
	return remaining;
}

/* Text is quoted, so that spaces show and 'NULL' differs from NULL. */
static const char *
cell_text(const Value *cell)
{
	if (value_is_missing(cell))
		return "NULL";
	return value_is(cell, VALUE_STRING) ? value_repr(cell) : value_str(cell);
}

/* A line is a list of texts, of which the first is its mark. */
static List *
add_lines(List *lines, const char *mark, const List *rows)
{
	for (int i = 0; i < Min(list_length(rows), SHOWN_ROWS); i++)
	{
		const Value *row = list_nth(rows, i);
		List *line = list_make1(pstrdup(mark));

		for (int column = 0; column < row->list.count; column++)
			line = lappend(line, pstrdup(cell_text(row->list.items[column])));
		lines = lappend(lines, line);
	}
	if (list_length(rows) > SHOWN_ROWS)
		lines = lappend(lines, list_make2(pstrdup(mark),
										  psprintf("(%d more)", list_length(rows) - SHOWN_ROWS)));
	return lines;
}

static void
append_table(StringInfo out, const List *lines)
{
	int *widths = palloc0(sizeof(int) * list_length(linitial(lines)));
	ListCell *cell;

	foreach (cell, lines)
	{
		const List *line = lfirst(cell);

		for (int i = 0; i < list_length(line); i++)
			widths[i] = Max(widths[i], pg_mbstrlen(list_nth(line, i)));
	}
	foreach (cell, lines)
	{
		const List *line = lfirst(cell);

		appendStringInfoChar(out, '\n');
		for (int i = 0; i < list_length(line) - 1; i++)
		{
			const char *text = list_nth(line, i);

			appendStringInfoString(out, text);
			appendStringInfoSpaces(out, widths[i] - pg_mbstrlen(text));
			appendStringInfoString(out, " | ");
		}
		appendStringInfoString(out, llast(line));
	}
}

char *
row_diff(const List *columns, const List *expected, const List *actual)
{
	List *missing = rows_except(expected, actual);
	List *unexpected = rows_except(actual, expected);
	List *header = list_make1("");
	StringInfoData text;
	ListCell *cell;

	if (missing == NIL && unexpected == NIL)
		return NULL;

	foreach (cell, columns)
		header = lappend(header, pstrdup(((ColumnInfo *) lfirst(cell))->name));
	initStringInfo(&text);
	appendStringInfoString(&text, "actual differs from expected:");
	append_table(&text, add_lines(add_lines(list_make1(header), "missing", missing), "unexpected",
								  unexpected));
	return text.data;
}
