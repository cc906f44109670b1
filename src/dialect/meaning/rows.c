/* Writing out a translated query, and changing the types of its columns before that. */
#include "postgres.h"

#include "miscadmin.h"

#include "dialect/meaning/meaning.h"

const char *
rows_select_list(const List *columns)
{
	List *items = NIL;
	ListCell *cell;

	foreach (cell, columns)
	{
		const Column *column = lfirst(cell);
		const char *name = text_identifier(column->name);
		const char *sql = column->value.sql;

		items =
			lappend(items, text_equals(sql, name) ? (char *) sql : psprintf("%s AS %s", sql, name));
	}
	return text_join(items, ", ");
}

static void
append_values(StringInfo sql, const List *rows)
{
	ListCell *row;
	ListCell *cell;

	foreach (row, rows)
	{
		appendStringInfoString(sql, foreach_current_index(row) > 0 ? ", " : "VALUES ");
		foreach (cell, (List *) lfirst(row))
			appendStringInfo(sql, "%s%s", foreach_current_index(cell) > 0 ? ", " : "(",
							 ((Typed *) lfirst(cell))->sql);
		appendStringInfoChar(sql, ')');
	}
}

static void
append_rows(StringInfo sql, const Rows *rows)
{
	check_stack_depth();
	appendStringInfoString(sql, rows->head);
	switch (rows->kind)
	{
		case QUERY_SELECT:
			appendStringInfoString(sql, rows->text != NULL ? rows->text
														   : rows_select_list(rows->columns));
			break;
		case QUERY_VALUES:
			append_values(sql, rows->values);
			break;
		case QUERY_SET:
			append_rows(sql, rows->left);
			appendStringInfo(sql, " %s ", rows->text);
			append_rows(sql, rows->right);
			break;
		case QUERY_NESTED:
			appendStringInfoChar(sql, '(');
			append_rows(sql, rows->left);
			appendStringInfoChar(sql, ')');
			break;
		case QUERY_NATIVE:
			appendStringInfoString(sql, rows->text);
			break;
	}
	appendStringInfoString(sql, rows->tail);
}

const char *
rows_sql(const Rows *rows)
{
	StringInfoData sql;

	initStringInfo(&sql);
	append_rows(&sql, rows);
	return sql.data;
}

/*
 * Makes the query a SELECT from what it was, whose columns are now c1, c2
 * and so on. Returns those.
 */
List *
rows_wrap(Rows *rows, const char *alias)
{
	List *columns = NIL;
	List *names = NIL;
	ListCell *cell;

	foreach (cell, rows->columns)
	{
		const Column *inner = lfirst(cell);
		char *name = psprintf("c%d", foreach_current_index(cell) + 1);
		Column *column =
			column_create(inner->name, (Typed){psprintf("%s.%s", alias, name), inner->value.type,
											   .has_modifier = true});

		column->is_derived = true;
		columns = lappend(columns, column);
		names = lappend(names, name);
	}
	*rows = (Rows){
		QUERY_SELECT, columns, "SELECT ",
		.tail = psprintf(" FROM (%s) AS %s (%s)", rows_sql(rows), alias, text_join(names, ", "))};
	return columns;
}

/* Returns whether the SQL has changed. */
static bool
convert(Translator *tr, Typed *value, const SqlType *type, bool always_casts)
{
	const char *sql = value->sql;

	*value = with_modifier(coerce(tr, zone_checked(tr, *value, type), type));
	if (always_casts)
		*value = cast_natively(*value, type);
	return value->sql != sql;
}

void
rows_coerce(Translator *tr, Rows *rows, const List *types, bool always_casts)
{
	ListCell *cell;
	ListCell *type;
	ListCell *row;

	check_stack_depth();
	if (rows->kind == QUERY_NATIVE)
		(void) rows_wrap(rows, "native");
	if (rows->left != NULL)
		rows_coerce(tr, rows->left, types, always_casts);
	if (rows->right != NULL)
		rows_coerce(tr, rows->right, types, always_casts);
	foreach (row, rows->values)
	{
		forboth (cell, (List *) lfirst(row), type, types)
			(void) convert(tr, lfirst(cell), lfirst(type), always_casts);
	}
	rows->columns = list_copy(rows->columns);
	forboth (cell, rows->columns, type, types)
	{
		Column *column = lfirst(cell);

		lfirst(cell) = column = column_create(column->name, column->value);
		if (rows->kind != QUERY_SELECT)
			column->value = (Typed){column->value.sql, lfirst(type), .has_modifier = true};
		else if (convert(tr, &column->value, lfirst(type), always_casts))
			rows->text = NULL;
	}
}

/* Gives the columns the types that a table holds them in. */
void
rows_store(Translator *tr, Rows *rows)
{
	bool is_ready = true;
	ListCell *cell;

	foreach (cell, rows->columns)
	{
		const SqlType *type = ((Column *) lfirst(cell))->value.type;

		is_ready &= type_stored(type) == type;
	}
	if (is_ready)
		return;
	if (rows->kind != QUERY_SELECT)
		(void) rows_wrap(rows, "stored");
	rows->text = NULL;
	foreach (cell, rows->columns)
	{
		Column *column = lfirst(cell);

		column->value = nested_store(tr, column->value);
	}
}
