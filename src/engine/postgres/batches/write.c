/* Writes a batch into a table, at a cost that follows the batch. */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/syscache.h"

#include "engine/postgres/batches/writer.h"

static const char *
deletion(const WriteSpec *spec)
{
	return spec->delete_when != NULL ? spec->delete_when : "false";
}

/* With a user's subquery the planner is left alone, since nested loops could be quadratic. */
static bool
has_subquery(const WriteSpec *spec)
{
	ListCell *cell;

	foreach (cell, lappend(list_copy(spec->predicates), pstrdup(deletion(spec))))
	{
		int count;
		const SqlToken *tokens = sql_tokenize(lfirst(cell), &count);

		for (int i = 0; i < count; i++)
			if (sql_token_in(&tokens[i], "select table values"))
				return true;
	}
	return false;
}

static int64
insert_after(const BatchWriter *writer, const List *deletions, const char *condition)
{
	const char *columns = postgres_column_list("", writer->spec->columns);

	return batch_replace(writer, deletions,
						 psprintf("INSERT INTO %s (%s)%s SELECT %s FROM %s", writer->table, columns,
								  writer->overriding, columns, writer->source),
						 psprintf("%s AND NOT %s", condition, deletion(writer->spec)));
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
	return batch_run(writer, psprintf("SELECT DISTINCT %s FROM %s", tests.data, writer->source))
		->rows;
}

static bool
is_null_in(const Value *pattern, int part)
{
	return part < pattern->list.count && value_is_true(pattern->list.items[part]);
}

static int
count_nulls(const Value *pattern)
{
	int nulls = 0;

	for (int part = 0; part < pattern->list.count; part++)
		nulls += is_null_in(pattern, part);
	return nulls;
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

/* SQL for whether DEST matches a row with the pattern; NULL if none is known to. */
static const char *
match_to_delete(const BatchWriter *writer, const Value *pattern)
{
	StringInfoData match;
	StringInfoData compared;
	ListCell *cell;

	initStringInfo(&match);
	initStringInfo(&compared);
	foreach (cell, writer->spec->key)
	{
		const KeyPart *part = lfirst(cell);

		if (is_null_in(pattern, foreach_current_index(cell)))
			appendStringInfo(&match, "(%s) IS NULL AND ", part->sql);
		else
			appendStringInfo(&compared, "%s%s", compared.len > 0 ? ", " : "", part->sql);
	}
	Assert(compared.len > 0);
	appendStringInfo(&match, "(%s) IN (SELECT %s FROM %s)", compared.data, compared.data,
					 source_with_pattern(writer, pattern));
	append_predicates(&match, writer->spec);
	return writer->facts->dimensions != NIL ? hypertable_confine(writer, NULL, match.data)
											: match.data;
}

/* Whether a row that is to stay has a kept key of the batch's, so that it would be overwritten. */
static bool
takes_anothers_key(const BatchWriter *writer, const char *is_in_batch, const List *matches)
{
	const char *keys = psprintf("SELECT %s FROM %s AS " DEST " WHERE ",
								postgres_column_list("", writer->kept_key->columns), writer->table);
	StringInfoData query;
	ListCell *cell;

	initStringInfo(&query);
	appendStringInfo(&query, "%s%s", keys, is_in_batch);
	foreach (cell, matches)
		appendStringInfo(&query, " EXCEPT %s%s", keys, (const char *) lfirst(cell));
	return batch_run(writer, psprintf("%s LIMIT 1", query.data))->rows->list.count > 0;
}

static int64
delete_and_insert(BatchWriter writer, const List *patterns)
{
	const char *exception = "";
	List *matches = NIL;
	List *deletions = NIL;
	ListCell *cell;

	batch_drop_unchanged(&writer);
	foreach (cell, patterns)
	{
		const char *match = match_to_delete(&writer, lfirst(cell));

		if (match != NULL)
			matches = lappend(matches, pstrdup(match));
	}
	if (writer.kept_key != NULL)
	{
		const char *is_in_batch = batch_has_key(
			writer.kept_key, psprintf("%s WHERE NOT %s", writer.source, deletion(writer.spec)));

		/* A plain INSERT then fails, naming the key. */
		if (takes_anothers_key(&writer, is_in_batch, matches))
			writer.kept_key = NULL;
		else
			exception = psprintf(" AND NOT %s", is_in_batch);
	}
	foreach (cell, matches)
		deletions =
			lappend(deletions, psprintf("DELETE FROM %s AS " DEST " WHERE %s%s", writer.table,
										(const char *) lfirst(cell), exception));
	return insert_after(&writer, deletions, "true");
}

/* The merge's source, in key order so that successive probes of the index read the same pages. */
static char *
merge_source(const BatchWriter *writer, const Value *pattern)
{
	List *order = postgres_key_columns(writer->spec->key);
	char *rows = psprintf("SELECT *, %s AS " IS_DELETION " FROM %s", deletion(writer->spec),
						  source_with_pattern(writer, pattern));

	if (order != NIL && !has_subquery(writer->spec) && postgres_has_index(writer->facts, order))
		rows = psprintf("%s ORDER BY %s", rows, postgres_column_list("", order));
	return psprintf("(%s) AS " SOURCE, rows);
}

static char *
merge_condition(const WriteSpec *spec, const Value *pattern)
{
	StringInfoData sql;
	ListCell *cell;

	initStringInfo(&sql);
	foreach (cell, spec->key)
	{
		const char *part = ((const KeyPart *) lfirst(cell))->sql;

		appendStringInfoString(&sql, sql.len > 0 ? " AND " : "");
		if (is_null_in(pattern, foreach_current_index(cell)))
			appendStringInfo(&sql, "(" DEST ".%s) IS NULL", part);
		else
			appendStringInfo(&sql, "(" DEST ".%s) = (" SOURCE ".%s)", part, part);
	}
	append_predicates(&sql, spec);
	return sql.data;
}

static void
refuse_several_matches(const BatchWriter *writer, const char *source, const char *match)
{
	const List *key = writer->spec->key;
	const char *query = psprintf("SELECT %s, count(*) FROM %s JOIN %s AS " DEST " ON %s "
								 "GROUP BY 1 HAVING count(*) > 1 ORDER BY 1 LIMIT 1",
								 key_as_text(key, SOURCE "."), source, writer->table, match);

	key_refuse_ambiguous(key, batch_run(writer, query)->rows);
}

static int64
merge_matches(const BatchWriter *writer, const Value *pattern)
{
	const WriteSpec *spec = writer->spec;
	const char *source = merge_source(writer, pattern);
	const char *match = merge_condition(spec, pattern);
	StringInfoData sql;

	if (count_nulls(pattern) > 0)
		refuse_several_matches(writer, source, match);
	if (writer->facts->dimensions != NIL)
		return hypertable_merge(writer, source, match);

	initStringInfo(&sql);
	appendStringInfo(&sql, "MERGE INTO %s AS " DEST "\nUSING %s\nON %s", writer->table, source,
					 match);
	if (spec->delete_when != NULL)
		appendStringInfoString(&sql, "\nWHEN MATCHED AND " IS_DELETION " THEN DELETE"
									 "\nWHEN NOT MATCHED AND " IS_DELETION " THEN DO NOTHING");
	if (spec->update_columns != NIL)
		appendStringInfo(&sql, "\nWHEN MATCHED AND %s\nTHEN UPDATE SET (%s) = ROW(%s)",
						 batch_differs(spec->update_columns),
						 postgres_column_list("", spec->update_columns),
						 postgres_column_list(SOURCE ".", spec->update_columns));
	if (!spec->only_updates)
		appendStringInfo(&sql, "\nWHEN NOT MATCHED THEN INSERT (%s)%s VALUES (%s)",
						 postgres_column_list("", spec->columns), writer->overriding,
						 postgres_column_list(SOURCE ".", spec->columns));
	return batch_run(writer, sql.data)->rows_affected;
}

/* A partitioned table's estimate covers its partitions, but inheriting tables must be added up. */
static bool
is_much_larger(Oid relid, int64 rows)
{
	List *tables = postgres_has_heirs(relid) ? find_all_inheritors(relid, NoLock, NULL)
											 : list_make1_oid(relid);
	double estimate = 0;
	ListCell *cell;

	foreach (cell, tables)
	{
		HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(lfirst_oid(cell)));

		if (!HeapTupleIsValid(tuple))
			continue;
		estimate += Max(((Form_pg_class) GETSTRUCT(tuple))->reltuples, 0);
		ReleaseSysCache(tuple);
	}
	return estimate > (double) rows * LARGE_TABLE_RATIO;
}

/* Whether to look each key up in the index. A nested loop without one would be quadratic. */
static bool
should_probe(const BatchWriter *writer)
{
	List *columns = postgres_key_columns(writer->spec->key);

	return columns != NIL && postgres_has_index(writer->facts, columns) &&
		   !writer->facts->has_heirs &&
		   writer->facts->rows > (double) writer->batch->rows * LARGE_TABLE_RATIO;
}

/*
 * Writes the rows that have a key. Probing has to be forced: the planner prices each probe as a
 * random read, but a batch's keys are new or recent, and share few pages.
 */
static int64
write_matches(BatchWriter writer, const List *patterns)
{
	bool is_merge = writer.spec->mode == WRITE_MERGE;
	int settings = NewGUCNestLevel();
	const Batch *changed = NULL;
	int64 rows = 0;
	ListCell *cell;

	backend_set_nested("jit", "off");
	if (should_probe(&writer))
	{
		if (is_merge && (changed = batch_sift_changed(&writer)) != NULL)
			batch_read_values(&writer, changed,
							  postgres_column_list("", column_names(changed->columns)));
		writer.probes = !has_subquery(writer.spec);
	}
	if (!is_merge)
		rows = delete_and_insert(writer, patterns);
	foreach (cell, is_merge ? patterns : NIL)
		rows += merge_matches(&writer, lfirst(cell));
	AtEOXact_GUC(true, settings);
	if (changed != NULL)
		writer.engine->methods->batch->discard(writer.engine, changed);
	return rows;
}

static int64
write_by_key(const BatchWriter *writer)
{
	const WriteSpec *spec = writer->spec;
	const Value *patterns = null_patterns(writer);
	List *keyed_patterns = NIL;
	bool adds_keyless;
	int64 rows;

	for (int i = 0; i < patterns->list.count; i++)
	{
		if (count_nulls(patterns->list.items[i]) < patterns->list.items[i]->list.count)
			keyed_patterns = lappend(keyed_patterns, patterns->list.items[i]);
	}
	adds_keyless = list_length(keyed_patterns) < patterns->list.count && !spec->only_updates;
	if (adds_keyless)
		batch_drop_stored_keyless(writer);
	rows = write_matches(*writer, keyed_patterns);
	if (adds_keyless && spec->mode == WRITE_MERGE)
		rows += insert_after(writer, NIL, key_is_wholly_null(spec->key));
	return rows;
}

int64
batch_write(const BatchWriter *writer)
{
	const WriteSpec *spec = writer->spec;

	Assert(spec->mode == WRITE_APPEND || spec->key != NIL);
	Assert(!spec->only_updates || (spec->mode == WRITE_MERGE && spec->update_columns != NIL));
	return spec->mode == WRITE_APPEND ? insert_after(writer, NIL, "true") : write_by_key(writer);
}

int64
postgres_write(Engine *engine, const Batch *batch, const WriteSpec *spec)
{
	BatchWriter writer = batch_writer(engine, batch, spec);
	int64 rows = batch_write(&writer);

	if (rows >= ROWS_WORTH_ANALYZING && !is_much_larger(writer.relid, rows))
		backend_run("ANALYZE (SKIP_LOCKED) %s", writer.table);
	return rows;
}
