/* Writes a batch into a warehouse's table, always by one statement: all of it, or none. */
#include "postgres.h"

#include "nodes/bitmapset.h"
#include "nodes/value.h"

#include "engine/remote/warehouse.h"

#define DEST "DBT_INTERNAL_DEST"
#define SOURCE "DBT_INTERNAL_SOURCE"
#define DELETES SOURCE ".dbt_deletes"

typedef struct Write
{
	Engine *engine;
	const WriteSpec *spec;
	const char *table_sql;
	const char *rows; /* a relation or a subquery: what is to be written, in the table's types */

	/*
	 * Whether the batch's columns get other names. Those in a key's expression,
	 * or in the predicates of a delete, then mean the table's.
	 */
	bool hides_names;

	/* The parts of the key that are null in a row that has a key, and whether any row has none. */
	Bitmapset *nullable_parts;
	bool has_keyless;
} Write;

static const char *
converted_rows(Engine *engine, const Batch *batch, const RelationName *table)
{
	const List *table_columns = warehouse_describe(engine, table);
	const char *relation = engine_quote_relation(engine, &batch->name);
	List *values = NIL;
	bool has_casts = false;
	ListCell *cell;

	foreach (cell, batch->columns)
	{
		const ColumnInfo *column = lfirst(cell);
		const char *type = warehouse_type_of(table_columns, column->name);
		char *value = engine_quote_identifier(engine, column->name);

		if (type != NULL && !warehouse_types_agree(engine, type, column->type))
		{
			value = psprintf("CAST(%s AS %s) AS %s", value, type, value);
			has_casts = true;
		}
		values = lappend(values, value);
	}
	return has_casts ? psprintf("(SELECT %s FROM %s)", warehouse_join(values, ", "), relation)
					 : relation;
}

const char *
warehouse_as_stored(Engine *engine, const Batch *batch, const RelationName *table)
{
	return psprintf("%s AS " SOURCE, converted_rows(engine, batch, table));
}

/* Trino hashes only by =. The text of a value may lack digits, so it does not decide alone. */
const char *
warehouse_null_safe_equality(const char *one, const char *other)
{
	return psprintf("(coalesce(CAST(%s AS varchar), '') = coalesce(CAST(%s AS varchar), '') "
					"AND %s IS NOT DISTINCT FROM %s)",
					one, other, one, other);
}

static char *
source_name(const Write *write, const char *column)
{
	return engine_quote_identifier(write->engine,
								   write->hides_names ? psprintf("dbt_new_%s", column) : column);
}

static char *
source_value(const Write *write, const char *column)
{
	return psprintf(SOURCE ".%s", source_name(write, column));
}

static char *
source_values(const Write *write)
{
	List *values = NIL;
	ListCell *cell;

	foreach (cell, write->spec->columns)
		values = lappend(values, source_value(write, lfirst(cell)));
	return warehouse_join(values, ", ");
}

static const char *
deletion(const Write *write)
{
	return write->spec->delete_when != NULL ? write->spec->delete_when : "false";
}

/* The batch with its columns renamed. For delete+insert, its keys follow as rows of their own. */
static char *
hidden_source(const Write *write)
{
	List *keys = NIL;
	List *values = NIL;
	List *nulls = NIL;
	char *rows;
	ListCell *cell;

	foreach (cell, write->spec->key)
		keys = lappend(keys, psprintf("%s AS dbt_key_%d", ((KeyPart *) lfirst(cell))->sql,
									  foreach_current_index(cell)));
	foreach (cell, write->spec->columns)
	{
		values = lappend(values,
						 psprintf("%s AS %s", engine_quote_identifier(write->engine, lfirst(cell)),
								  source_name(write, lfirst(cell))));
		nulls = lappend(nulls, "NULL");
	}
	rows = psprintf("SELECT %s AS dbt_deletes, %s, %s FROM %s AS b", deletion(write),
					warehouse_join(keys, ", "), warehouse_join(values, ", "), write->rows);
	if (write->spec->mode == WRITE_MERGE)
		return psprintf("(%s)", rows);
	return psprintf(
		"(%s\nUNION ALL SELECT true, k.*, %s FROM (SELECT DISTINCT %s FROM %s AS b) AS k)", rows,
		warehouse_join(nulls, ", "), warehouse_join(keys, ", "), write->rows);
}

static const char *
merge_source(const Write *write)
{
	if (write->hides_names)
		return hidden_source(write);
	if (write->spec->delete_when == NULL)
		return write->rows;
	return psprintf("(SELECT b.*, %s AS dbt_deletes FROM %s AS b)", write->spec->delete_when,
					write->rows);
}

static void
find_null_keys(Write *write)
{
	const List *key = write->spec->key;
	const char *is_keyless = key_is_wholly_null(key);
	List *tests = list_make1(psprintf("count(CASE WHEN %s THEN 1 END) > 0", is_keyless));
	const Value *found;
	ListCell *cell;

	foreach (cell, key)
		tests = lappend(tests, psprintf("count(CASE WHEN (%s) IS NULL AND NOT %s THEN 1 END) > 0",
										((KeyPart *) lfirst(cell))->sql, is_keyless));
	found = warehouse_fetch(write->engine, psprintf("SELECT %s FROM %s AS b",
													warehouse_join(tests, ", "), write->rows));
	write->has_keyless = value_is_true(result_cell(found, 0, 0));
	for (int part = 0; part < list_length(key); part++)
	{
		if (value_is_true(result_cell(found, 0, part + 1)))
			write->nullable_parts = bms_add_member(write->nullable_parts, part);
	}
}

/* Numbering the copies of a row makes EXCEPT count them: Snowflake has no EXCEPT ALL. */
static char *
numbered_keyless(const Write *write, const char *columns, const char *rows)
{
	return psprintf("SELECT %s, row_number() OVER (PARTITION BY %s ORDER BY %s) AS dbt_copy "
					"FROM %s AS b WHERE %s",
					columns, columns, ((KeyPart *) linitial(write->spec->key))->sql, rows,
					key_is_wholly_null(write->spec->key));
}

/* Leaves out stored keyless rows. Unwritten columns stay, for predicates and delete_when. */
static char *
without_stored_keyless(const Write *write, const Batch *batch)
{
	const char *columns = warehouse_column_list(write->engine, write->spec->columns);
	List *written = NIL;
	List *values = NIL;
	ListCell *cell;

	foreach (cell, write->spec->columns)
		written = lappend(written, makeString(lfirst(cell)));
	foreach (cell, column_names(batch->columns))
		values = lappend(values, list_member(written, makeString(lfirst(cell)))
									 ? engine_quote_identifier(write->engine, lfirst(cell))
									 : "NULL");
	return psprintf(
		"(SELECT * FROM %s AS b WHERE NOT %s\nUNION ALL SELECT %s FROM (%s\nEXCEPT %s) AS n)",
		write->rows, key_is_wholly_null(write->spec->key), warehouse_join(values, ", "),
		numbered_keyless(
			write, columns,
			psprintf("(SELECT * FROM %s AS b WHERE NOT %s)", write->rows, deletion(write))),
		numbered_keyless(write, columns, write->table_sql));
}

/* The key as the merge's source has it. */
static List *
offered_key(const Write *write)
{
	List *key = NIL;
	ListCell *cell;

	foreach (cell, write->spec->key)
	{
		KeyPart *part = palloc0(sizeof(KeyPart));

		part->sql = write->hides_names ? psprintf(SOURCE ".dbt_key_%d", foreach_current_index(cell))
									   : psprintf(SOURCE ".%s", ((KeyPart *) lfirst(cell))->sql);
		key = lappend(key, part);
	}
	return key;
}

/* Trino joins on IS NOT DISTINCT FROM by nested loops, so it is only for parts that need it. */
static char *
match_condition(const Write *write)
{
	const WriteSpec *spec = write->spec;
	List *offered = offered_key(write);
	List *conditions = NIL;
	ListCell *cell;

	foreach (cell, spec->key)
	{
		const KeyPart *part = lfirst(cell);
		int index = foreach_current_index(cell);

		conditions = lappend(
			conditions,
			psprintf("(%s%s) %s %s", part->column != NULL ? DEST "." : "", part->sql,
					 bms_is_member(index, write->nullable_parts) ? "IS NOT DISTINCT FROM" : "=",
					 ((KeyPart *) list_nth(offered, index))->sql));
	}
	if (bms_num_members(write->nullable_parts) == list_length(spec->key))
		conditions = lappend(conditions, psprintf("NOT %s", key_is_wholly_null(offered)));
	if (spec->mode == WRITE_DELETE_INSERT)
		conditions = lappend(conditions, DELETES);
	foreach (cell, spec->predicates)
		conditions = lappend(conditions, psprintf("(%s\n)", (const char *) lfirst(cell)));
	return warehouse_join(conditions, " AND ");
}

static void
refuse_several_matches(const Write *write)
{
	List *offered = offered_key(write);
	List *parts = NIL;
	List *nulls = NIL;
	ListCell *cell;

	foreach (cell, offered)
	{
		parts = lappend(parts, pstrdup(((KeyPart *) lfirst(cell))->sql));
		nulls = lappend(nulls, key_is_wholly_null(list_make1(lfirst(cell))));
	}
	key_refuse_ambiguous(
		write->spec->key,
		warehouse_fetch(
			write->engine,
			psprintf("SELECT %s, count(*) FROM %s AS " SOURCE " JOIN %s AS " DEST
					 " ON %s WHERE %s GROUP BY %s HAVING count(*) > 1 ORDER BY 1 LIMIT 1",
					 key_as_text(offered, ""), merge_source(write), write->table_sql,
					 match_condition(write), warehouse_join(nulls, " OR "),
					 warehouse_join(parts, ", "))));
}

static char *
update_clause(const Write *write)
{
	List *assignments = NIL;
	ListCell *cell;

	foreach (cell, write->spec->update_columns)
		assignments = lappend(
			assignments, psprintf("%s = %s", engine_quote_identifier(write->engine, lfirst(cell)),
								  source_value(write, lfirst(cell))));
	if (assignments == NIL)
		return "";
	return psprintf("WHEN MATCHED THEN UPDATE SET %s\n", warehouse_join(assignments, ", "));
}

static char *
insert_clause(const Write *write, bool has_flag)
{
	if (write->spec->only_updates)
		return "";
	return psprintf(
		"WHEN NOT MATCHED%s THEN INSERT (%s) VALUES (%s)", has_flag ? " AND NOT " DELETES : "",
		warehouse_column_list(write->engine, write->spec->columns), source_values(write));
}

static int64
merge(Write *write, const Batch *batch)
{
	const WriteSpec *spec = write->spec;
	bool deletes = spec->mode == WRITE_DELETE_INSERT;
	bool has_flag = deletes || spec->delete_when != NULL;
	int64 inserted = batch->rows;
	int64 rows;
	ListCell *cell;

	write->hides_names = deletes;
	foreach (cell, spec->key)
		write->hides_names |= ((KeyPart *) lfirst(cell))->column == NULL;

	find_null_keys(write);
	if (!deletes && write->nullable_parts != NULL)
		refuse_several_matches(write);
	if (write->has_keyless && !spec->only_updates)
	{
		write->rows = without_stored_keyless(write, batch);
		if (deletes)
			inserted = warehouse_count(write->engine, psprintf("%s AS b", write->rows));
	}
	rows = warehouse_run(
		write->engine, psprintf("MERGE INTO %s AS " DEST "\nUSING %s AS " SOURCE "\nON %s\n%s%s%s",
								write->table_sql, merge_source(write), match_condition(write),
								has_flag ? "WHEN MATCHED AND " DELETES " THEN DELETE\n" : "",
								update_clause(write), insert_clause(write, has_flag)));
	return deletes ? inserted : rows;
}

static int64
append(const Write *write)
{
	return warehouse_run(
		write->engine,
		psprintf("INSERT INTO %s (%s) SELECT %s FROM %s AS " SOURCE " WHERE NOT %s",
				 write->table_sql, warehouse_column_list(write->engine, write->spec->columns),
				 source_values(write), write->rows, deletion(write)));
}

int64
warehouse_write(Engine *engine, const Batch *batch, const WriteSpec *spec)
{
	Write write = {
		.engine = engine,
		.spec = spec,
		.table_sql = engine_quote_relation(engine, &spec->table),
	};
	int64 rows;

	if (batch->rows == 0)
		return 0;
	write.rows = converted_rows(engine, batch, &spec->table);
	rows = spec->mode == WRITE_APPEND ? append(&write) : merge(&write, batch);
	engine->session->has_lasting_effects = true;
	return rows;
}
