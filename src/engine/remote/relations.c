/* Creates, renames and drops a warehouse's schemas, views and tables. */
#include "postgres.h"

#include "base/words.h"
#include "engine/remote/warehouse.h"

void
warehouse_create_schema(Engine *engine, const RelationName *name)
{
	RelationName schema = {name->database, name->schema};
	const char *stored = engine_stored_name(engine, schema.schema, true);

	/* Even with IF NOT EXISTS, the statement needs the right to create schemas. */
	if (names_contain(warehouse_list_schemas(engine, schema.database), stored))
		return;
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

RelationName
warehouse_scratch_name(Engine *engine, const RelationName *owner, const char *suffix)
{
	RelationName name = *owner;

	suffix = engine_stored_name(engine, suffix, false);
	name.identifier = psprintf("%s%s", owner->identifier, suffix);
	for (int number = 2; warehouse_has_undo(engine, &name); number++)
		name.identifier = psprintf("%s%s%d", owner->identifier, suffix, number);
	warehouse_drop(engine, &name);
	return name;
}

/* The query is checked first, so that a mistake in it costs nothing. */
void
warehouse_drop_to_replace(Engine *engine, const TableSpec *spec)
{
	warehouse_describe_query(engine, spec->query);
	warehouse_drop(engine, &spec->name);
}

List *
warehouse_create_view(Engine *engine, const TableSpec *view)
{
	const char *create = warehouse_of(engine)->flavor->create_view(engine, view);
	RelationKind existing = warehouse_relation_kind(engine, &view->name);

	if (existing != RELATION_ABSENT && existing != RELATION_VIEW)
		warehouse_drop_to_replace(engine, view);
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

/* Runs a statement that ends in the table's query, with its defined columns and in its order. */
static int64
run_with_rows(Engine *engine, const TableCreation *creation, const char *start)
{
	const WarehouseFlavor *flavor = warehouse_of(engine)->flavor;
	const TableSpec *spec = creation->spec;
	const char *order = flavor->load_order != NULL ? flavor->load_order(creation) : NULL;
	const char *columns =
		spec->definitions != NULL ? defined_columns(engine, spec->definitions) : "*";

	if (spec->definitions == NULL && order == NULL)
		return warehouse_run_around(engine, spec, psprintf("%s ", start), "");
	return warehouse_run_around(engine, spec, psprintf("%s SELECT %s FROM (", start, columns),
								order != NULL ? psprintf(") AS q ORDER BY %s", order) : ") AS q");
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
	else
		rows = run_with_rows(engine, creation, psprintf("%s AS", create));
	warehouse_remember(engine, &creation->name, RELATION_TABLE);

	/* Plan the undo only now: had CREATE failed, the name might be someone else's table. */
	if (!creation->or_replace)
		warehouse_plan_undo(engine, &creation->name, psprintf("DROP TABLE IF EXISTS %s", name));
	if (starts_empty && spec->query != NULL)
		rows = run_with_rows(engine, creation, psprintf("INSERT INTO %s", name));
	if (flavor->finish_table != NULL)
		flavor->finish_table(engine, creation);
	return rows >= 0 ? rows : warehouse_count(engine, name);
}
