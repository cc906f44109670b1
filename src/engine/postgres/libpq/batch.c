/* Batches in the server's temporary tables. The SQL that writes them is that of batches/. */
#include "postgres.h"

#include "utils/builtins.h"

#include "engine/postgres/libpq/libpq.h"

typedef struct Writing
{
	BatchWriter writer;
	int64 rows;
} Writing;

static void
discard(Engine *engine, const Batch *batch)
{
	libpq_run(engine, "DROP TABLE IF EXISTS pg_temp.%s", batch->name.identifier);
}

/* Even a dropped table stays locked until commit, so thousands of batches must share one. */
static Batch *
stage(Engine *engine, const TableSpec *source, const Batch *spare)
{
	Batch *batch = postgres_new_batch();
	const char *start =
		psprintf("CREATE TEMPORARY TABLE %s ON COMMIT DROP AS ", batch->name.identifier);

	if (spare != NULL && postgres_have_same_columns(libpq_describe(engine, &spare->name),
													libpq_describe_query(engine, source->query)))
	{
		batch->name.identifier = pstrdup(spare->name.identifier);
		libpq_run(engine, "TRUNCATE pg_temp.%s", batch->name.identifier);
		start = psprintf("INSERT INTO pg_temp.%s ", batch->name.identifier);
	}
	else if (spare != NULL)
		discard(engine, spare);
	batch->rows =
		libpq_fetch(engine, libpq_around(engine, start, source->query, ""), FETCH_NO_ROWS, false)
			->rows_affected;
	if (batch->rows >= ROWS_WORTH_ANALYZING)
	{
		libpq_set(engine, "default_statistics_target", BATCH_STATISTICS_TARGET);
		libpq_run(engine, "ANALYZE pg_temp.%s", batch->name.identifier);
		libpq_unset(engine, "default_statistics_target");
	}
	batch->columns = libpq_describe(engine, &batch->name);
	return batch;
}

static Batch *
stage_rows(Engine *engine, const TableSpec *spec)
{
	Batch *batch = postgres_new_batch();

	libpq_run(engine, "CREATE TEMPORARY TABLE %s (%s) ON COMMIT DROP", batch->name.identifier,
			  spec->definitions);
	batch->rows = libpq_insert_rows(engine, &batch->name, spec->rows);
	batch->columns = libpq_describe(engine, &batch->name);
	return batch;
}

/* The batch's columns, under their own names, as the table would store them. */
static char *
stored_values(Engine *engine, const Batch *batch, const FarRelation *table)
{
	StringInfoData list;
	ListCell *cell;

	initStringInfo(&list);
	foreach (cell, libpq_describe(engine, &batch->name))
	{
		const FarColumn *own = lfirst(cell);
		const FarColumn *stored = libpq_column(table, own->info.name);
		const char *name = quote_identifier(own->info.name);
		const char *value = name;

		if (stored != NULL)
			value = libpq_stored_value(engine, name, own->info.type, stored->info.type);
		if (stored != NULL && strcmp(own->collation, stored->collation) != 0 &&
			libpq_describe_type(engine, stored->info.type).is_string)
			value =
				psprintf("%s%s", value,
						 stored->collation[0] != '\0' ? stored->collation : " COLLATE \"default\"");
		appendStringInfo(&list, "%s%s AS %s", list.len > 0 ? ", " : "", value, name);
	}
	return list.data;
}

static QueryResult *
run_statement(const BatchWriter *writer, const char *sql)
{
	static const char *const planning[] = {"jit", "off", NULL};
	static const char *const probing[] = {
		"jit", "off", "enable_hashjoin", "off", "enable_mergejoin", "off", NULL};
	const char *const *settings = writer->probes ? probing : planning;
	QueryResult *result;

	libpq_set_all(writer->engine, settings);
	result = libpq_fetch(writer->engine, (Request){sql}, FETCH_ALL_ROWS, false);
	libpq_unset_all(writer->engine, settings);
	return result;
}

static BatchWriter
writer_for(Engine *engine, const Batch *batch, const WriteSpec *spec)
{
	const FarRelation *table = libpq_look_up(engine, &spec->table);
	BatchWriter writer = {.engine = engine,
						  .spec = spec,
						  .table = libpq_name(&spec->table),
						  .overriding = "",
						  .is_referenced = table->is_referenced,
						  .run = run_statement};
	ListCell *cell;

	foreach (cell, table->columns)
	{
		const FarColumn *column = lfirst(cell);

		batch_note_computed(&writer, column->info.name, column->is_generated,
							column->is_strict_identity);
	}
	batch_read_values(&writer, batch, stored_values(engine, batch, table));
	return writer;
}

static const char *
as_stored(Engine *engine, const Batch *batch, const RelationName *table)
{
	return writer_for(engine, batch, &(WriteSpec){.table = *table}).source;
}

static void
run_writer(void *arg)
{
	Writing *writing = arg;

	writing->rows = batch_write(&writing->writer);
}

static int64
write_batch(Engine *engine, const Batch *batch, const WriteSpec *spec)
{
	const List *own_keys =
		spec->mode != WRITE_APPEND ? libpq_set_own_actions_aside(engine, &spec->table) : NIL;
	const FarRelation *table = libpq_look_up(engine, &spec->table);
	Writing writing = {writer_for(engine, batch, spec)};
	BatchWriter *writer = &writing.writer;

	writer->facts = server_of(engine)->examine(engine, &spec->table);
	if (spec->mode == WRITE_DELETE_INSERT)
		writer->kept_key = libpq_kept_key(engine, table, &batch->name);
	libpq_write_by_key(engine, table, writer->kept_key, run_writer, &writing);

	/* A post-hook could not alter the table while deferred checks are pending. */
	if (table->is_referenced || own_keys != NIL)
		libpq_run(engine, "SET CONSTRAINTS ALL IMMEDIATE");
	engine_restore_all(engine, own_keys);
	if (writing.rows >= ROWS_WORTH_ANALYZING &&
		table->rows <= (double) writing.rows * LARGE_TABLE_RATIO)
		libpq_analyze(engine, &spec->table);
	return writing.rows;
}

static void
drop_stored_strays(Engine *engine, const Batch *batch, const WriteSpec *spec, const Strays *strays)
{
	BatchWriter writer = writer_for(engine, batch, spec);

	batch_drop_stored_strays(&writer, strays);
}

/* A query in a syntax that only the server knows has no watermarks that we can find. */
static Watermarks *
find_watermarks(Engine *engine, const char *query, const RelationName *table)
{
	List *texts = dialect_split(DIALECT_POSTGRES, libpq_translate(engine, query));
	Node *tree = list_length(texts) == 1
					 ? dialect_parse(((const StatementText *) linitial(texts))->sql)
					 : NULL;

	return tree != NULL ? watermarks_find(tree, table) : palloc0(sizeof(Watermarks));
}

static const char *
evaluate_bounds(Engine *engine, const char *query, const RelationName *table)
{
	return find_watermarks(engine, query, table)->bounds != NIL
			   ? postgres_evaluate_bounds(engine, query, table)
			   : query;
}

static List *
latest_days(Engine *engine, const RelationName *name, const char *column, int count)
{
	const FarColumn *described = libpq_column(libpq_look_up(engine, name), column);

	if (described == NULL)
		return NIL;
	return postgres_find_days(engine, name, column, libpq_builtin_type(&described->info), count);
}

const BatchMethods libpq_batch_methods = {
	.stage = stage,
	.stage_rows = stage_rows,
	.discard = discard,
	.write = write_batch,
	.as_stored = as_stored,
	.null_safe_equality = postgres_null_safe_equality,
	.row_text = postgres_row_text,
	.values_fit = libpq_values_fit,
	.common_type = libpq_common_type,
	.describe_type = libpq_describe_type,
	.change_columns = libpq_change_columns,
	.find_watermarks = find_watermarks,
	.evaluate_bounds = evaluate_bounds,
	.latest_days = latest_days,
	.hide_strays = postgres_hide_strays,
	.drop_stored_strays = drop_stored_strays,
	.rewind = postgres_rewind,
	.add_indexes = postgres_add_indexes,
	.retire_indexes = postgres_retire_indexes,
	.server = &libpq_server_methods,
};
