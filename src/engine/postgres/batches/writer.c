/* The SQL that every way of writing a batch is made of. */
#include "postgres.h"

#include "utils/builtins.h"

#include "engine/postgres/batches/writer.h"

/* The batch's columns, under their own names, as the table would store them. */
static char *
stored_values(const Batch *batch, Oid relid)
{
	Oid batch_relid = backend_relation_oid(&batch->name);
	StringInfoData list;
	ListCell *cell;

	initStringInfo(&list);
	foreach (cell, column_names(batch->columns))
		appendStringInfo(&list, "%s%s AS %s", list.len > 0 ? ", " : "",
						 postgres_stored_value(batch_relid, relid, lfirst(cell)),
						 quote_identifier(lfirst(cell)));
	return list.data;
}

static char *
select_from_batch(const Batch *batch, const char *values)
{
	return psprintf("(" DIALECT_NATIVE "SELECT %s FROM pg_temp.%s) AS " SOURCE, values,
					batch->name.identifier);
}

const char *
postgres_as_stored(Engine *engine, const Batch *batch, const RelationName *table)
{
	return select_from_batch(batch, stored_values(batch, backend_relation_oid(table)));
}

/* Array equality treats nulls as equal. The second test tells a null array from an empty one. */
const char *
postgres_null_safe_equality(const char *one, const char *other)
{
	return psprintf("(" DIALECT_NATIVE "ARRAY[%s] = ARRAY[%s] AND ((%s) IS NULL) = ((%s) IS NULL))",
					one, other, one, other);
}

void
batch_read_values(BatchWriter *writer, const Batch *batch, const char *values)
{
	writer->batch = batch;
	writer->source = select_from_batch(batch, values);
	writer->placed_source = select_from_batch(batch, psprintf("%s, ctid AS " PLACE, values));
}

static List *
without_name(const List *names, const char *name)
{
	List *others = NIL;
	ListCell *cell;

	foreach (cell, names)
		if (strcmp(lfirst(cell), name) != 0)
			others = lappend(others, lfirst(cell));
	return others;
}

/* The table computes its generated columns, and lets no UPDATE change a strict identity. */
void
batch_note_computed(BatchWriter *writer, const char *column, bool is_generated,
					bool is_strict_identity)
{
	WriteSpec *spec;

	if (!is_generated && !is_strict_identity)
		return;
	spec = memcpy(palloc(sizeof(WriteSpec)), writer->spec, sizeof(WriteSpec));
	spec->update_columns = without_name(spec->update_columns, column);
	if (is_generated)
	{
		spec->columns = without_name(spec->columns, column);
		writer->generated = lappend(writer->generated, pstrdup(column));
	}
	else
		writer->overriding = " OVERRIDING SYSTEM VALUE";
	writer->spec = spec;
}

/* The statements of a write are PostgreSQL's, so the user's parts of them are translated first. */
static const WriteSpec *
translate_spec(Engine *engine, const Batch *batch, const WriteSpec *given)
{
	WriteSpec *spec = memcpy(palloc(sizeof(WriteSpec)), given, sizeof(WriteSpec));
	const char *source = psprintf("pg_temp.%s AS " SOURCE, batch->name.identifier);
	const char *dest = psprintf("%s AS " DEST, engine_quote_relation(engine, &spec->table));
	ListCell *cell;

	spec->key = spec->predicates = NIL;
	foreach (cell, given->key)
	{
		KeyPart *part = memcpy(palloc(sizeof(KeyPart)), lfirst(cell), sizeof(KeyPart));

		if (part->column == NULL)
			part->sql = postgres_translate_expression(engine, part->sql, source);
		spec->key = lappend(spec->key, part);
	}
	foreach (cell, given->predicates)
		spec->predicates =
			lappend(spec->predicates,
					(char *) postgres_translate_expression(
						engine, lfirst(cell),
						spec->mode == WRITE_MERGE ? psprintf("%s, %s", dest, source) : dest));
	if (spec->delete_when != NULL)
		spec->delete_when = postgres_translate_expression(engine, spec->delete_when, source);
	return spec;
}

static QueryResult *
run_here(const BatchWriter *writer, const char *sql)
{
	StatementText text = {.sql = psprintf(DIALECT_NATIVE "%s", sql), .first_line = 1};
	Statement *statement = postgres_parse_statement(writer->engine, sql, &text);
	QueryResult *result = result_create("");

	writer->engine->session->script_count++;
	statement->uses_nested_loops = writer->probes;
	statement_run_into(statement, result, result_collector(result, FETCH_ALL_ROWS));
	return result;
}

static bool
is_referenced(Oid relid)
{
	return backend_read_catalog("SELECT FROM pg_constraint WHERE contype = 'f' AND confrelid IN "
								"(SELECT $1 UNION SELECT relid FROM pg_partition_tree($1)) LIMIT 1",
								relid) != NIL;
}

BatchWriter
batch_writer(Engine *engine, const Batch *batch, const WriteSpec *spec)
{
	BatchWriter writer = {.engine = engine,
						  .spec = translate_spec(engine, batch, spec),
						  .overriding = "",
						  .run = run_here};
	TupleDesc columns;

	writer.relid = backend_relation_oid(&spec->table);
	writer.table = backend_relation_sql(writer.relid);
	writer.facts = server_of(engine)->examine(engine, &spec->table);
	writer.is_referenced = spec->mode != WRITE_APPEND && is_referenced(writer.relid);
	columns = backend_relation_columns(writer.relid);
	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);

		batch_note_computed(&writer, NameStr(column->attname), column->attgenerated != '\0',
							column->attidentity == ATTRIBUTE_IDENTITY_ALWAYS);
	}
	batch_read_values(&writer, batch, stored_values(batch, writer.relid));
	return writer;
}

QueryResult *
batch_run(const BatchWriter *writer, const char *sql)
{
	return writer->run(writer, sql);
}

/*
 * Foreign keys are checked after each statement, so a referenced key has to be
 * back by the end of the one that deleted it. Rules refuse such a statement,
 * which is why other tables do without.
 */
int64
batch_replace(const BatchWriter *writer, const List *deletions, const char *insertion,
			  const char *condition)
{
	bool is_one_statement = deletions != NIL && writer->is_referenced;
	StringInfoData with;
	ListCell *cell;

	initStringInfo(&with);
	foreach (cell, deletions)
	{
		int number = foreach_current_index(cell);

		if (!is_one_statement)
		{
			batch_run(writer, lfirst(cell));
			continue;
		}
		appendStringInfo(&with, "%s dbt_deleted_%d AS (%s RETURNING 1)\n",
						 number > 0 ? "," : "WITH", number, (const char *) lfirst(cell));
		condition =
			psprintf("%s AND (SELECT count(*) FROM dbt_deleted_%d) >= 0", condition, number);
	}
	return batch_run(writer, psprintf("%s%s WHERE %s%s", with.data, insertion, condition,
									  deletions != NIL && writer->kept_key != NULL
										  ? writer->kept_key->on_conflict
										  : ""))
		->rows_affected;
}

char *
batch_has_key(const KeptKey *key, const char *source)
{
	const char *columns = postgres_column_list("", key->columns);

	return psprintf("EXISTS (SELECT FROM (SELECT %s FROM %s) AS new_keys WHERE (%s) = (%s))",
					columns, source, columns, postgres_column_list(DEST ".", key->columns));
}

/* Comparing binary images works for types with no equality, and tells 1.0 from 1.00. */
char *
batch_differs(const List *columns)
{
	return psprintf("pg_catalog.record_image_ne(ROW(%s), ROW(%s))",
					postgres_column_list(DEST ".", columns),
					postgres_column_list(SOURCE ".", columns));
}
