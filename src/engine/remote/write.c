/* Writes a batch into a warehouse's table, always by one statement: all of it, or none. */
#include "postgres.h"

#include "engine/remote/warehouse.h"

#define DEST "DBT_INTERNAL_DEST"
#define SOURCE "DBT_INTERNAL_SOURCE"
#define DELETES SOURCE ".dbt_deletes"

typedef struct Write
{
	Engine *engine;
	const WriteSpec *spec;
	const Batch *batch;
	const char *table_sql;
	const char *batch_sql;
	List *table_columns;

	/*
	 * Whether the batch's columns get other names. Those in a key's expression,
	 * or in the predicates of a delete, then mean the table's.
	 */
	bool hides_names;
} Write;

/* SQL for a value of the batch, as the table's column takes it. */
static char *
converted(const Write *write, const char *column, char *value)
{
	const char *type = warehouse_type_of(write->table_columns, column);

	if (warehouse_types_agree(write->engine, type,
							  warehouse_type_of(write->batch->columns, column)))
		return value;
	return psprintf("CAST(%s AS %s)", value, type);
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
	return converted(write, column, psprintf(SOURCE ".%s", source_name(write, column)));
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

/* The batch under hidden names. For a delete, its keys follow as rows of their own. */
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
	rows = psprintf("SELECT %s AS dbt_deletes, %s, %s FROM %s", deletion(write),
					warehouse_join(keys, ", "), warehouse_join(values, ", "), write->batch_sql);
	if (write->spec->mode == WRITE_MERGE)
		return psprintf("(%s)", rows);
	return psprintf("(%s\nUNION ALL SELECT true, k.*, %s FROM (SELECT DISTINCT %s FROM %s) AS k)",
					rows, warehouse_join(nulls, ", "), warehouse_join(keys, ", "),
					write->batch_sql);
}

static const char *
merge_source(const Write *write)
{
	if (write->hides_names)
		return hidden_source(write);
	if (write->spec->delete_when == NULL)
		return write->batch_sql;
	return psprintf("(SELECT b.*, %s AS dbt_deletes FROM %s AS b)", write->spec->delete_when,
					write->batch_sql);
}

/* Trino joins on IS NOT DISTINCT FROM by nested loops, so it is only for parts that need it. */
static List *
key_conditions(const Write *write)
{
	List *counts = NIL;
	List *conditions = NIL;
	const Value *non_null;
	ListCell *cell;

	foreach (cell, write->spec->key)
		counts = lappend(counts, psprintf("count(%s) = count(*)", ((KeyPart *) lfirst(cell))->sql));
	non_null =
		warehouse_fetch(write->engine, psprintf("SELECT %s FROM %s", warehouse_join(counts, ", "),
												write->batch_sql));

	foreach (cell, write->spec->key)
	{
		const KeyPart *part = lfirst(cell);
		int index = foreach_current_index(cell);
		char *offered = write->hides_names ? psprintf(SOURCE ".dbt_key_%d", index)
										   : psprintf(SOURCE ".%s", part->sql);

		conditions = lappend(
			conditions,
			psprintf("(%s%s) %s %s", part->column != NULL ? DEST "." : "", part->sql,
					 value_is_true(result_cell(non_null, 0, index)) ? "=" : "IS NOT DISTINCT FROM",
					 part->column != NULL ? converted(write, part->column, offered) : offered));
	}
	return conditions;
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

static int64
merge(Write *write)
{
	const WriteSpec *spec = write->spec;
	bool deletes = spec->mode == WRITE_DELETE_INSERT;
	bool has_flag = deletes || spec->delete_when != NULL;
	List *conditions;
	int64 rows;
	ListCell *cell;

	write->hides_names = deletes;
	foreach (cell, spec->key)
		write->hides_names |= ((KeyPart *) lfirst(cell))->column == NULL;

	conditions = key_conditions(write);
	if (deletes)
		conditions = lappend(conditions, DELETES);
	foreach (cell, spec->predicates)
		conditions = lappend(conditions, psprintf("(%s\n)", (const char *) lfirst(cell)));

	rows = warehouse_run(
		write->engine,
		psprintf("MERGE INTO %s AS " DEST "\nUSING %s AS " SOURCE
				 "\nON %s\n%s%sWHEN NOT MATCHED%s THEN INSERT (%s) VALUES (%s)",
				 write->table_sql, merge_source(write), warehouse_join(conditions, " AND "),
				 has_flag ? "WHEN MATCHED AND " DELETES " THEN DELETE\n" : "", update_clause(write),
				 has_flag ? " AND NOT " DELETES : "",
				 warehouse_column_list(write->engine, spec->columns), source_values(write)));
	return deletes ? write->batch->rows : rows;
}

static int64
append(const Write *write)
{
	return warehouse_run(
		write->engine,
		psprintf("INSERT INTO %s (%s) SELECT %s FROM %s AS " SOURCE " WHERE NOT %s",
				 write->table_sql, warehouse_column_list(write->engine, write->spec->columns),
				 source_values(write), write->batch_sql, deletion(write)));
}

int64
warehouse_write(Engine *engine, const Batch *batch, const WriteSpec *spec)
{
	Write write = {
		.engine = engine,
		.spec = spec,
		.batch = batch,
		.table_sql = engine_quote_relation(engine, &spec->table),
		.batch_sql = engine_quote_relation(engine, &batch->name),
	};
	int64 rows;

	if (batch->rows == 0)
		return 0;
	write.table_columns = warehouse_describe(engine, &spec->table);
	rows = spec->mode == WRITE_APPEND ? append(&write) : merge(&write);
	engine->has_lasting_effects = true;
	return rows;
}
