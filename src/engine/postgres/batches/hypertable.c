/*
 * Writes into a TimescaleDB hypertable.
 *
 * One with compression refuses MERGE, and no UPDATE can move a row to another
 * chunk. So a merge is done in steps here.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "base/words.h"
#include "engine/postgres/batches/writer.h"

static List *
columns_of(const BatchWriter *writer)
{
	return writer->engine->methods->describe(writer->engine, &writer->spec->table);
}

/* A hypertable may also be partitioned by a function of a type that has no min(). */
static bool
has_minimum(const BatchWriter *writer, const char *name)
{
	return words_contain(
		"smallint, integer, bigint, date, timestamp without time zone, timestamp with time zone",
		column_named(columns_of(writer), name)->category);
}

/*
 * DELETE and UPDATE decompress every chunk that no constant rules out, and fail
 * past a limit. A SELECT does neither, so it finds the constants first.
 */
const char *
hypertable_confine(const BatchWriter *writer, const char *source, const char *condition)
{
	const char *name = linitial(writer->facts->dimensions);
	const char *time = psprintf(DEST ".%s", quote_identifier(name));
	const Value *range;

	if (!has_minimum(writer, name))
		return condition;
	range = batch_run(writer, psprintf("SELECT pg_catalog.format('%%L AND %%L', min(%s), max(%s)) "
									   "FROM %s AS " DEST "%s%s WHERE %s HAVING count(*) > 0",
									   time, time, writer->table, source != NULL ? ", " : "",
									   source != NULL ? source : "", condition))
				->rows;
	if (range->list.count == 0)
		return NULL;
	return psprintf("%s AND %s BETWEEN %s", condition, time, value_str(result_cell(range, 0, 0)));
}

/* Whole rows as the update would leave them. */
static Batch *
stage_updated_rows(const BatchWriter *writer, const char *source, const char *condition)
{
	StringInfoData query;
	ListCell *cell;

	initStringInfo(&query);
	foreach (cell, column_names(columns_of(writer)))
	{
		if (!names_contain(writer->generated, lfirst(cell)))
			appendStringInfo(&query, "%s %s.%s", query.len > 0 ? "," : "SELECT",
							 names_contain(writer->spec->update_columns, lfirst(cell)) ? SOURCE
																					   : DEST,
							 quote_identifier(lfirst(cell)));
	}
	appendStringInfo(&query, " FROM %s AS " DEST ", %s WHERE %s", writer->table, source, condition);
	return writer->engine->methods->batch->stage(writer->engine, &(TableSpec){.query = query.data},
												 NULL);
}

static char *
deletion_of(const BatchWriter *writer, const char *source, const char *condition)
{
	return psprintf("DELETE FROM %s AS " DEST " USING %s WHERE %s", writer->table, source,
					condition);
}

/* The rows whose chunk may change are deleted, and inserted again. */
static int64
move_rows(const BatchWriter *writer, const char *source, const char *match)
{
	List *updated = NIL;
	const char *condition;
	const Batch *moved;
	ListCell *cell;

	foreach (cell, writer->facts->dimensions)
	{
		if (names_contain(writer->spec->update_columns, lfirst(cell)))
			updated = lappend(updated, lfirst(cell));
	}
	if (updated == NIL)
		return 0;
	condition =
		hypertable_confine(writer, source, psprintf("%s AND %s", match, batch_differs(updated)));
	if (condition == NULL)
		return 0;
	moved = stage_updated_rows(writer, source, condition);
	batch_replace(writer, list_make1(deletion_of(writer, source, condition)),
				  psprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT * FROM pg_temp.%s",
						   writer->table, postgres_column_list("", column_names(moved->columns)),
						   moved->name.identifier),
				  "true");
	writer->engine->methods->batch->discard(writer->engine, moved);
	return moved->rows;
}

static int64
update_rows(const BatchWriter *writer, const char *source, const char *match)
{
	const List *columns = writer->spec->update_columns;
	const char *condition =
		hypertable_confine(writer, source, psprintf("%s AND %s", match, batch_differs(columns)));

	if (condition == NULL)
		return 0;
	return batch_run(writer, psprintf("UPDATE %s AS " DEST " SET (%s) = ROW(%s) FROM %s WHERE %s",
									  writer->table, postgres_column_list("", columns),
									  postgres_column_list(SOURCE ".", columns), source, condition))
		->rows_affected;
}

static int64
insert_rows(const BatchWriter *writer, const char *source, const char *match)
{
	const char *columns = postgres_column_list("", writer->spec->columns);

	return batch_run(writer,
					 psprintf("INSERT INTO %s (%s) SELECT %s FROM %s WHERE NOT " IS_DELETION
							  " AND NOT EXISTS (SELECT FROM %s AS " DEST " WHERE %s)",
							  writer->table, columns, columns, source, writer->table, match))
		->rows_affected;
}

/* New rows go in first, since a row that has been updated may no longer meet the predicates. */
int64
hypertable_merge(const BatchWriter *writer, const char *source, const char *match)
{
	const WriteSpec *spec = writer->spec;
	int64 rows = spec->only_updates ? 0 : insert_rows(writer, source, match);
	const char *deleted =
		spec->delete_when != NULL
			? hypertable_confine(writer, source, psprintf("%s AND " IS_DELETION, match))
			: NULL;

	if (deleted != NULL)
		rows += batch_run(writer, deletion_of(writer, source, deleted))->rows_affected;
	if (spec->update_columns != NIL)
	{
		rows += move_rows(writer, source, match);
		rows += update_rows(writer, source, match);
	}
	return rows;
}
