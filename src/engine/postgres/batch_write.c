/* Writes a batch into a table, at a cost that follows the batch. */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_class.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "engine/postgres/batch_writer.h"

/* A table this many times larger than the batch is probed, and keeps its statistics. */
#define LARGE_TABLE_RATIO 10

char *
postgres_column_list(const char *prefix, const List *columns)
{
	StringInfoData list;
	ListCell *cell;

	initStringInfo(&list);
	foreach (cell, columns)
		appendStringInfo(&list, "%s%s%s", list.len > 0 ? ", " : "", prefix,
						 quote_identifier(lfirst(cell)));
	return list.data;
}

/* A cast to a string type would cut a value that is too long, where storing it fails. */
static const char *
cast_to_column(const BatchWriter *writer, const ColumnInfo *column)
{
	const char *name = quote_identifier(column->name);
	AttrNumber number = get_attnum(writer->relid, column->name);
	Oid type;
	int32 typmod;
	Oid collation;
	const char *type_name;

	if (number <= InvalidAttrNumber)
		return name;
	get_atttypetypmodcoll(writer->relid, number, &type, &typmod, &collation);
	type_name = format_type_with_typemod(type, typmod);
	if (strcmp(type_name, column->type) == 0)
		return name;
	if (postgres_is_string_type(writer->engine, type_name))
		type_name = format_type_with_typemod(getBaseType(type), -1);
	return psprintf("CAST(%s AS %s) AS %s", name, type_name, name);
}

static char *
cast_columns(const BatchWriter *writer)
{
	StringInfoData columns;
	ListCell *cell;

	initStringInfo(&columns);
	foreach (cell, writer->batch->columns)
		appendStringInfo(&columns, "%s%s", columns.len > 0 ? ", " : "",
						 cast_to_column(writer, lfirst(cell)));
	return columns.data;
}

/* Keys and predicates are users' SQL, so these statements are run as theirs are. */
static QueryResult *
run(const BatchWriter *writer, const char *statement)
{
	return postgres_execute(writer->engine, statement, FETCH_ALL_ROWS);
}

static int64
insert_all(const BatchWriter *writer)
{
	const char *columns = postgres_column_list("", writer->spec->columns);
	const char *insert = psprintf("INSERT INTO %s (%s) SELECT %s FROM %s", writer->table, columns,
								  columns, writer->source);

	if (writer->spec->delete_when != NULL)
		insert = psprintf("%s WHERE NOT %s", insert, writer->spec->delete_when);
	return run(writer, insert)->rows_affected;
}

/*
 * Which parts of the key are null, in each combination that the batch has.
 * IS NOT DISTINCT FROM can use neither an index nor a hash, so each of these
 * gets a statement of its own, with = and IS NULL.
 */
static Value *
null_patterns(const BatchWriter *writer)
{
	StringInfoData tests;
	ListCell *cell;

	initStringInfo(&tests);
	foreach (cell, writer->spec->key)
		appendStringInfo(&tests, "%s(%s) IS NULL", tests.len > 0 ? ", " : "",
						 ((const KeyPart *) lfirst(cell))->sql);
	return run(writer, psprintf("SELECT DISTINCT %s FROM %s", tests.data, writer->source))->rows;
}

static bool
is_null_in(const Value *pattern, int part)
{
	return part < pattern->list.count && value_is_true(pattern->list.items[part]);
}

static char *
source_with_pattern(const BatchWriter *writer, const Value *pattern)
{
	StringInfoData source;
	ListCell *cell;

	initStringInfo(&source);
	appendStringInfo(&source, "%s WHERE true", writer->source);
	foreach (cell, writer->spec->key)
		appendStringInfo(&source, " AND %s(%s) IS NULL",
						 is_null_in(pattern, foreach_current_index(cell)) ? "" : "NOT ",
						 ((const KeyPart *) lfirst(cell))->sql);
	return source.data;
}

static void
append_predicates(StringInfo sql, const WriteSpec *spec)
{
	ListCell *cell;

	foreach (cell, spec->predicates)
		appendStringInfo(sql, "\nAND (%s\n)", (const char *) lfirst(cell));
}

static void
delete_matches(const BatchWriter *writer, const Value *pattern)
{
	StringInfoData sql;
	StringInfoData compared;
	ListCell *cell;

	initStringInfo(&sql);
	initStringInfo(&compared);
	appendStringInfo(&sql, "DELETE FROM %s AS " DEST " WHERE true", writer->table);
	foreach (cell, writer->spec->key)
	{
		const KeyPart *part = lfirst(cell);

		if (is_null_in(pattern, foreach_current_index(cell)))
			appendStringInfo(&sql, " AND (%s) IS NULL", part->sql);
		else
			appendStringInfo(&compared, "%s%s", compared.len > 0 ? ", " : "", part->sql);
	}
	if (compared.len > 0)
		appendStringInfo(&sql, " AND (%s) IN (SELECT %s FROM %s)", compared.data, compared.data,
						 source_with_pattern(writer, pattern));
	append_predicates(&sql, writer->spec);
	run(writer, sql.data);
}

/* Comparing binary images works for types with no equality, and tells 1.0 from 1.00. */
static void
append_update(StringInfo sql, const List *columns)
{
	const char *new_values = postgres_column_list(SOURCE ".", columns);

	appendStringInfo(sql, "\nWHEN MATCHED AND pg_catalog.record_image_ne(ROW(%s), ROW(%s))",
					 postgres_column_list(DEST ".", columns), new_values);
	appendStringInfo(sql, "\nTHEN UPDATE SET (%s) = ROW(%s)", postgres_column_list("", columns),
					 new_values);
}

/* In key order, so that successive probes of the index read the same pages. */
static int64
merge_matches(const BatchWriter *writer, const Value *pattern)
{
	const WriteSpec *spec = writer->spec;
	List *order = postgres_key_columns(spec->key);
	StringInfoData sql;
	ListCell *cell;

	initStringInfo(&sql);
	appendStringInfo(&sql, "MERGE INTO %s AS " DEST "\nUSING (SELECT *", writer->table);
	if (spec->delete_when != NULL)
		appendStringInfo(&sql, ", %s AS " IS_DELETION, spec->delete_when);
	appendStringInfo(&sql, " FROM %s", source_with_pattern(writer, pattern));
	if (order != NIL && postgres_has_index(writer->relid, order))
		appendStringInfo(&sql, " ORDER BY %s", postgres_column_list("", order));
	appendStringInfoString(&sql, ") AS " SOURCE "\nON true");
	foreach (cell, spec->key)
	{
		const char *part = ((const KeyPart *) lfirst(cell))->sql;

		if (is_null_in(pattern, foreach_current_index(cell)))
			appendStringInfo(&sql, " AND (" DEST ".%s) IS NULL", part);
		else
			appendStringInfo(&sql, " AND (" DEST ".%s) = (" SOURCE ".%s)", part, part);
	}
	append_predicates(&sql, spec);
	if (spec->delete_when != NULL)
		appendStringInfoString(&sql, "\nWHEN MATCHED AND " IS_DELETION " THEN DELETE"
									 "\nWHEN NOT MATCHED AND " IS_DELETION " THEN DO NOTHING");
	if (spec->update_columns != NIL)
		append_update(&sql, spec->update_columns);
	appendStringInfo(&sql, "\nWHEN NOT MATCHED THEN INSERT (%s) VALUES (%s)",
					 postgres_column_list("", spec->columns),
					 postgres_column_list(SOURCE ".", spec->columns));
	return run(writer, sql.data)->rows_affected;
}

static bool
is_much_larger(Oid relid, int64 rows)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));
	double estimate;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for relation %u", relid);
	estimate = ((Form_pg_class) GETSTRUCT(tuple))->reltuples;
	ReleaseSysCache(tuple);
	return estimate > (double) rows * LARGE_TABLE_RATIO;
}

/* Only where the index is sure to serve, since a nested loop without one is quadratic. */
static bool
should_probe(const BatchWriter *writer)
{
	List *columns = postgres_key_columns(writer->spec->key);
	Oid batch_relid = postgres_relation_oid(&writer->batch->name);
	ListCell *cell;

	if (columns == NIL || !postgres_has_index(writer->relid, columns))
		return false;
	foreach (cell, columns)
	{
		if (postgres_column_collation(writer->relid, lfirst(cell)) !=
			postgres_column_collation(batch_relid, lfirst(cell)))
			return false;
	}
	return is_much_larger(writer->relid, writer->batch->rows);
}

static void
read_from(BatchWriter *writer, const Batch *batch)
{
	writer->batch = batch;
	writer->select_list = cast_columns(writer);
	writer->source = psprintf("(SELECT %s FROM pg_temp.%s) AS " SOURCE, writer->select_list,
							  batch->name.identifier);
}

/*
 * The planner prices each probe as a random read, and would sooner scan the
 * table. But a batch's keys are new or recent, and their pages are few.
 */
static int64
write_by_key(BatchWriter *writer)
{
	const Value *patterns = null_patterns(writer);
	bool is_merge = writer->spec->mode == WRITE_MERGE;
	int settings = NewGUCNestLevel();
	const Batch *changed = NULL;
	int64 rows = 0;

	postgres_set_nested("jit", "off");
	if (should_probe(writer))
	{
		if (is_merge && (changed = batch_sift_changed(writer)) != NULL)
			read_from(writer, changed);
		postgres_set_nested("enable_hashjoin", "off");
		postgres_set_nested("enable_mergejoin", "off");
	}
	if (!is_merge)
		batch_drop_unchanged(writer);
	for (int i = 0; i < patterns->list.count; i++)
	{
		if (is_merge)
			rows += merge_matches(writer, patterns->list.items[i]);
		else
			delete_matches(writer, patterns->list.items[i]);
	}
	AtEOXact_GUC(true, settings);
	if (changed != NULL)
		postgres_batch_methods.discard(writer->engine, changed);
	return is_merge ? rows : insert_all(writer);
}

int64
postgres_write(Engine *engine, const Batch *batch, const WriteSpec *spec)
{
	BatchWriter writer = {.engine = engine, .spec = spec};
	int64 rows;

	writer.relid = postgres_relation_oid(&spec->table);
	writer.table = postgres_relation_sql(writer.relid);
	read_from(&writer, batch);
	rows = spec->mode == WRITE_APPEND ? insert_all(&writer) : write_by_key(&writer);
	if (rows >= ROWS_WORTH_ANALYZING && !is_much_larger(writer.relid, rows))
		postgres_run("ANALYZE (SKIP_LOCKED) %s", writer.table);
	return rows;
}
