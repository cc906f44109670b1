/* The columns and cells that a query gave, on any engine. */
#include "postgres.h"

#include "engine/engine.h"

List *
column_names(const List *columns)
{
	List *names = NIL;
	ListCell *cell;

	foreach (cell, columns)
		names = lappend(names, unconstify(char *, ((ColumnInfo *) lfirst(cell))->name));
	return names;
}

Value *
result_cell(const Value *rows, int row, int column)
{
	if (row >= rows->list.count || column >= rows->list.items[row]->list.count)
		ereport(ERROR, errcode(ERRCODE_CARDINALITY_VIOLATION),
				errmsg("a query gave fewer rows or columns than it must"));
	return rows->list.items[row]->list.items[column];
}
