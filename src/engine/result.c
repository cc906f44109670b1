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

bool
engine_has_rows(Engine *engine, const RelationName *table)
{
	const char *query = psprintf("select 1 from %s limit 1", engine_quote_relation(engine, table));

	if (engine->methods->has_rows != NULL)
		return engine->methods->has_rows(engine, table);
	return engine->methods->execute(engine, query, 1)->rows->list.count > 0;
}
