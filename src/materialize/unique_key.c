/* Resolves the column names in configs, and finds repeated keys. */
#include "postgres.h"

#include "base/report.h"
#include "engine/shortcuts.h"
#include "materialize/unique_key.h"

ColumnInfo *
column_spelled(const Engine *engine, const List *columns, const char *sql)
{
	List *names = engine_split_names(engine, sql);
	ColumnInfo *column = NULL;

	if (list_length(names) == 1)
		column = column_named(columns, linitial(names));
	return column != NULL ? column : column_named(columns, sql);
}

bool
column_is_time(const ColumnInfo *column)
{
	return column != NULL &&
		   (pg_strcasecmp(column->category, "date") == 0 ||
			pg_strncasecmp(column->category, "timestamp", strlen("timestamp")) == 0);
}

void
column_report_unknown(const List *columns, const char *config, const char *sql)
{
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
			errmsg("%s names \"%s\", which is not a column of the query", config, sql),
			errhint_nearest(sql, column_names(columns)));
}

static KeyPart *
key_part(const Engine *engine, const char *sql, const ColumnInfo *column)
{
	KeyPart *part = palloc(sizeof(KeyPart));

	part->column = column != NULL ? column->name : NULL;
	part->sql = column != NULL ? engine_quote_identifier(engine, column->name) : sql;
	return part;
}

/* The parts of "a, b", or NIL unless all are columns. */
static List *
split_columns(const Engine *engine, const char *sql, const List *columns)
{
	List *parts = NIL;
	ListCell *cell;

	foreach (cell, engine_split_names(engine, sql))
	{
		const ColumnInfo *column = column_named(columns, lfirst(cell));

		if (column == NULL)
			return NIL;
		parts = lappend(parts, key_part(engine, sql, column));
	}
	return parts;
}

List *
unique_key_parse(const Engine *engine, const Value *config, const List *columns)
{
	List *entries = value_is_true(config) ? value_strings(config) : NIL;
	Value *seen = value_dict();
	List *key = NIL;
	ListCell *cell;
	ListCell *part;

	foreach (cell, entries)
	{
		const char *sql = lfirst(cell);
		List *parts = split_columns(engine, sql, columns);

		if (parts == NIL)
			parts = list_make1(key_part(engine, sql, column_named(columns, sql)));
		foreach (part, parts)
		{
			if (dict_get(seen, ((const KeyPart *) lfirst(part))->sql) == NULL)
				key = lappend(key, lfirst(part));
			dict_set(seen, ((const KeyPart *) lfirst(part))->sql, value_none());
		}
	}
	return key;
}

bool
unique_key_is_plain(const List *key)
{
	ListCell *cell;

	foreach (cell, key)
	{
		if (((const KeyPart *) lfirst(cell))->column == NULL)
			return false;
	}
	return true;
}

void
unique_key_check(const List *key, const List *columns)
{
	ListCell *cell;

	foreach (cell, key)
	{
		const KeyPart *part = lfirst(cell);

		if (part->column == NULL && strpbrk(part->sql, "(),|+-*/:[' \n") == NULL)
			column_report_unknown(columns, "unique_key", part->sql);
	}
}

static bool
is_proved_unique(Engine *engine, const char *table, const char *key)
{
	TestQuery test_query = {
		.query = psprintf("select 1 from %s group by %s having count(*) > 1", table, key),
		.test_id = "the unique_key",
	};

	if (engine->methods->shortcuts != NULL)
		engine->methods->shortcuts->prove_empty(engine, list_make1(&test_query));
	return test_query.empty_query != NULL;
}

const char *
unique_key_find_repeat(Engine *engine, const char *rows, const List *key)
{
	StringInfoData parts;
	const Value *found;
	ListCell *cell;

	initStringInfo(&parts);
	foreach (cell, key)
		appendStringInfo(&parts, "%s%s", parts.len > 0 ? ", " : "",
						 ((const KeyPart *) lfirst(cell))->sql);
	if (is_proved_unique(engine, rows, parts.data))
		return NULL;
	found = engine->methods
				->execute(engine,
						  psprintf("select min(key_text), sum(copies) from (select %s as key_text, "
								   "count(*) as copies from %s where not %s "
								   "group by %s having count(*) > 1) r",
								   key_as_text(key, ""), rows, key_is_wholly_null(key), parts.data),
						  1)
				->rows;
	if (value_is_missing(result_cell(found, 0, 0)))
		return NULL;
	return psprintf("Key %s is repeated. In all, %s rows share their key with another.",
					key_describe(key, value_str(result_cell(found, 0, 0))),
					value_str(result_cell(found, 0, 1)));
}
