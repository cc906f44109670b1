/* Creates, replaces, renames and drops a warehouse's schemas, views and tables. */
#include "postgres.h"

#include "engine/remote/warehouse.h"

void
warehouse_create_schema(Engine *engine, const RelationName *name)
{
	RelationName schema = {name->database, name->schema};
	const char *stored = engine_stored_name(engine, schema.schema, true);
	ListCell *cell;

	/* Even with IF NOT EXISTS, the statement needs the right to create schemas. */
	foreach (cell, warehouse_list_schemas(engine, schema.database))
	{
		if (strcmp(lfirst(cell), stored) == 0)
			return;
	}
	warehouse_run(
		engine, psprintf("CREATE SCHEMA IF NOT EXISTS %s", engine_quote_relation(engine, &schema)));
}

void
warehouse_rename(Engine *engine, const RelationName *name, const char *identifier)
{
	RelationName renamed = {name->database, name->schema, identifier};
	RelationKind kind = warehouse_relation_kind(engine, name);

	warehouse_run(engine, psprintf("%s RENAME TO %s", warehouse_alter(engine, name),
								   engine_quote_relation(engine, &renamed)));
	warehouse_remember(engine, name, RELATION_ABSENT);
	warehouse_remember(engine, &renamed, kind);
}

List *
warehouse_drop(Engine *engine, const RelationName *name)
{
	if (warehouse_relation_kind(engine, name) != RELATION_ABSENT)
		warehouse_run(engine, psprintf("DROP %s", warehouse_object(engine, name)));
	warehouse_remember(engine, name, RELATION_ABSENT);
	return NIL;
}

/* The query is checked first, so that a mistake in it costs nothing. */
static void
drop_to_replace(Engine *engine, const TableSpec *spec)
{
	if (spec->header == NULL)
		warehouse_describe_query(engine, spec->query);
	warehouse_drop(engine, &spec->name);
}

List *
warehouse_create_view(Engine *engine, const TableSpec *view)
{
	const char *create = warehouse_of(engine)->flavor->create_view(engine, view);
	RelationKind existing = warehouse_relation_kind(engine, &view->name);

	if (existing != RELATION_ABSENT && existing != RELATION_VIEW)
		drop_to_replace(engine, view);
	warehouse_run_around(engine, view, psprintf("%s AS ", create), "");
	warehouse_remember(engine, &view->name, RELATION_VIEW);
	return NIL;
}

/* The definitions may list the columns in another order than the query does. */
static char *
defined_columns(Engine *engine, const char *definitions)
{
	int count;
	const SqlToken *tokens = warehouse_tokenize(engine, definitions, &count);
	List *names = NIL;

	for (int i = 0; i < count; i = sql_token_skip(tokens, i))
	{
		if ((i == 0 || sql_token_is_symbol(&tokens[i - 1], ',')) &&
			!sql_token_in(&tokens[i], "constraint unique check") &&
			!sql_token_is(&tokens[i + 1], "key"))
			names = lappend(
				names, pnstrdup(definitions + tokens[i].start, tokens[i].end - tokens[i].start));
	}
	return warehouse_join(names, ", ");
}

/* The start of a query of the defined columns, which ") AS q" ends. */
static char *
select_defined(Engine *engine, const char *before, const TableSpec *spec)
{
	return psprintf("%s SELECT %s FROM (", before, defined_columns(engine, spec->definitions));
}

int64
warehouse_build_table(Engine *engine, const TableCreation *creation)
{
	const WarehouseFlavor *flavor = warehouse_of(engine)->flavor;
	const TableSpec *spec = creation->spec;
	const char *name = engine_quote_relation(engine, &creation->name);
	const char *create = flavor->create_table(engine, creation);
	bool starts_empty =
		spec->query == NULL || (spec->definitions != NULL && !flavor->defines_and_fills);
	int64 rows = 0;

	if (starts_empty)
		warehouse_run(engine, create);
	else if (spec->definitions == NULL)
		rows = warehouse_run_around(engine, spec, psprintf("%s AS ", create), "");
	else
		rows = warehouse_run_around(
			engine, spec, select_defined(engine, psprintf("%s AS", create), spec), ") AS q");
	warehouse_remember(engine, &creation->name, RELATION_TABLE);

	/* Plan the undo only now: had CREATE failed, the name might be someone else's table. */
	if (!creation->or_replace)
		warehouse_plan_undo(engine, &creation->name, psprintf("DROP TABLE IF EXISTS %s", name));
	if (starts_empty && spec->query != NULL)
		rows = warehouse_run_around(
			engine, spec, select_defined(engine, psprintf("INSERT INTO %s", name), spec), ") AS q");
	if (flavor->finish_table != NULL)
		flavor->finish_table(engine, creation);
	return rows >= 0 ? rows : warehouse_count(engine, name);
}

static Replacement
choose_replacement(Engine *engine, const TableSpec *table)
{
	const WarehouseFlavor *flavor = warehouse_of(engine)->flavor;
	Replacement wanted = flavor->replacement(engine, table);
	RelationKind existing = warehouse_relation_kind(engine, &table->name);

	if (existing == RELATION_ABSENT)
		return REPLACE_NOTHING;
	if (existing != RELATION_TABLE)
		return wanted == REPLACE_AFTER_DROPPING ? wanted : REPLACE_BY_RENAMING;

	/* The old rows would be gone before the new ones are known to be good. */
	if (wanted == REPLACE_IN_ONE_STATEMENT && table->definitions != NULL &&
		!flavor->defines_and_fills)
		return REPLACE_BY_RENAMING;
	return wanted;
}

/* Rows take several statements to send, so they are staged before the old table is touched. */
static Candidate *
create_from_rows(Engine *engine, TableSpec table)
{
	const Batch *batch = warehouse_stage_rows(engine, &table);
	Candidate *candidate;

	table.rows = NULL;
	table.query = psprintf("select * from %s", engine_quote_relation(engine, &batch->name));

	/* Only an entry of column_types can declare more than the batch's types. */
	if (!value_is_true(dict_get(table.config, "column_types")))
		table.definitions = NULL;
	candidate = warehouse_create_table(engine, &table);
	candidate->rows = batch->rows;
	warehouse_discard(engine, batch);
	return candidate;
}

Candidate *
warehouse_create_table(Engine *engine, const TableSpec *table)
{
	Replacement replacement = choose_replacement(engine, table);
	TableCreation creation = {table, table->name, replacement == REPLACE_IN_ONE_STATEMENT};
	Candidate *candidate = palloc0(sizeof(Candidate));

	if (table->rows != NULL)
		return create_from_rows(engine, *table);
	if (table->prototype != NULL)
	{
		const char *name = engine_quote_relation(engine, table->prototype);

		warehouse_plan_undo(engine, table->prototype, psprintf("DROP TABLE IF EXISTS %s", name));
		*candidate = (Candidate){table->name, *table->prototype, warehouse_count(engine, name)};
		return candidate;
	}
	if (replacement == REPLACE_BY_RENAMING)
		creation.name = warehouse_scratch_name(engine, &table->name, "__dbt_tmp");
	else if (replacement == REPLACE_AFTER_DROPPING)
		drop_to_replace(engine, table);

	candidate->target = table->name;
	candidate->name = creation.name;
	if (replacement != REPLACE_NEVER)
		candidate->rows = warehouse_build_table(engine, &creation);
	return candidate;
}

/* Between the two renames the name is absent. If the second fails, the first is taken back. */
static void
swap_names(Engine *engine, const Candidate *candidate)
{
	const RelationName *target = &candidate->target;
	RelationName backup = warehouse_scratch_name(engine, target, "__dbt_backup");

	warehouse_rename(engine, target, backup.identifier);
	warehouse_plan_undo(engine, &backup,
						psprintf("%s RENAME TO %s", warehouse_alter(engine, &backup),
								 engine_quote_relation(engine, target)));
	warehouse_rename(engine, &candidate->name, target->identifier);
	warehouse_cancel_undo(engine, &backup);
	engine->session->has_lasting_effects = true;
	warehouse_drop(engine, &backup);
}

List *
warehouse_publish(Engine *engine, Candidate *candidate)
{
	if (strcmp(candidate->name.identifier, candidate->target.identifier) != 0)
		swap_names(engine, candidate);
	warehouse_cancel_undo(engine, &candidate->name);
	engine->session->has_lasting_effects = true;
	return NIL;
}
