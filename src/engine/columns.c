/* Lists of columns, on any engine. */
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
