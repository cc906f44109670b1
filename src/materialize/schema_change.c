/* Decides which columns of a table to add, drop and widen for a batch. */
#include "postgres.h"

#include "materialize/dependents.h"
#include "materialize/schema_change.h"
#include "materialize/unique_key.h"

static const char *const mode_names[] = {
	[SCHEMA_IGNORE] = "ignore",
	[SCHEMA_FAIL] = "fail",
	[SCHEMA_APPEND_NEW_COLUMNS] = "append_new_columns",
	[SCHEMA_SYNC_ALL_COLUMNS] = "sync_all_columns",
};

SchemaPolicy
schema_policy(const char *name, List *contract)
{
	SchemaPolicy policy = {.mode = SCHEMA_IGNORE, .contract = contract};

	for (int mode = 0; name != NULL && mode < lengthof(mode_names); mode++)
	{
		if (strcmp(name, mode_names[mode]) == 0)
			policy.mode = mode;
	}
	if (name != NULL && strcmp(name, mode_names[policy.mode]) != 0)
		ereport(
			WARNING, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("on_schema_change \"%s\" is unknown, and is taken as \"ignore\"", name),
			errhint("The others are \"fail\", \"append_new_columns\" and \"sync_all_columns\"."));
	return policy;
}

static List *
columns_missing_from(const List *columns, const List *others)
{
	List *missing = NIL;
	ListCell *cell;

	foreach (cell, columns)
	{
		if (column_named(others, ((ColumnInfo *) lfirst(cell))->name) == NULL)
			missing = lappend(missing, lfirst(cell));
	}
	return missing;
}

static char *
list_names(const List *columns)
{
	StringInfoData names;
	ListCell *cell;

	initStringInfo(&names);
	foreach (cell, columns)
		appendStringInfo(&names, "%s\"%s\"", names.len > 0 ? ", " : "",
						 ((ColumnInfo *) lfirst(cell))->name);
	return names.data;
}

static TypeFacts
facts_of(Engine *engine, const ColumnInfo *column)
{
	return engine->methods->batch->describe_type(engine, column->type);
}

static bool
are_both_strings(Engine *engine, const ColumnInfo *stored, const ColumnInfo *offered)
{
	return facts_of(engine, stored).is_string && facts_of(engine, offered).is_string;
}

static bool
is_same_type(Engine *engine, const ColumnInfo *stored, const ColumnInfo *offered,
			 SchemaPolicy policy)
{
	if (strcmp(stored->type, offered->type) == 0)
		return true;
	return policy.contract != NIL && (strcmp(stored->category, offered->category) == 0 ||
									  are_both_strings(engine, stored, offered));
}

static void
refuse_any_change(Engine *engine, const List *existing, const Batch *batch,
				  const ColumnChanges *changes, SchemaPolicy policy)
{
	StringInfoData detail;
	ListCell *cell;

	initStringInfo(&detail);
	if (changes->added != NIL)
		appendStringInfo(&detail, " New in the query: %s.", list_names(changes->added));
	if (changes->dropped != NIL)
		appendStringInfo(&detail, " Missing from the query: %s.", list_names(changes->dropped));
	foreach (cell, existing)
	{
		const ColumnInfo *stored = lfirst(cell);
		const ColumnInfo *offered = column_named(batch->columns, stored->name);

		if (offered == NULL || is_same_type(engine, stored, offered, policy) ||
			are_both_strings(engine, stored, offered))
			continue;
		appendStringInfo(&detail, " \"%s\" was %s and is now %s.", stored->name, stored->type,
						 offered->type);
	}
	if (detail.len > 0)
		ereport(
			ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("the model's columns have changed, and on_schema_change is \"fail\""),
			errdetail("%s", detail.data + 1),
			errhint(
				"Alter the table, choose another on_schema_change, or build with full_refresh."));
}

/*
 * Widening may rewrite the table and changes what its readers see, so unless
 * dbt would change the type too it waits for a value that needs it. A custom
 * type always waits, since it and its modifiers say more than a size does.
 */
static const char *
choose_type(Engine *engine, const Batch *batch, const ColumnInfo *stored, const ColumnInfo *offered,
			SchemaPolicy policy)
{
	const BatchMethods *methods = engine->methods->batch;
	bool is_syncing = policy.mode == SCHEMA_SYNC_ALL_COLUMNS;
	const ColumnInfo *declared = column_named(policy.contract, stored->name);
	const char *common;
	bool are_strings;

	if (is_same_type(engine, stored, offered, policy))
	{
		if (declared == NULL || strcmp(declared->type, stored->type) == 0)
			return stored->type;

		/* The contract has changed since the table was made. */
		common = methods->common_type(engine, stored->type, declared->type);
		if (common != NULL)
			return common;
	}

	common = methods->common_type(engine, stored->type, offered->type);
	are_strings = are_both_strings(engine, stored, offered);
	if (common != NULL && strcmp(common, stored->type) == 0)
		return common;
	if (common != NULL && !facts_of(engine, stored).is_custom &&
		(are_strings || (is_syncing && strcmp(common, offered->type) == 0)))
		return common;
	if (methods->values_fit(engine, batch, offered, stored->type))
		return stored->type;

	if (common == NULL || (facts_of(engine, offered).is_string && !are_strings && !is_syncing))
		ereport(
			ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("column \"%s\" is %s in the table, and cannot hold the new values of type %s",
				   stored->name, stored->type, offered->type),
			errhint("Cast the column in the query, or rebuild the table."));
	return common;
}

static List *
widened_columns(Engine *engine, const List *existing, const Batch *batch, SchemaPolicy policy)
{
	List *widened = NIL;
	ListCell *cell;

	foreach (cell, existing)
	{
		const ColumnInfo *stored = lfirst(cell);
		const ColumnInfo *offered = column_named(batch->columns, stored->name);
		const char *type =
			offered != NULL ? choose_type(engine, batch, stored, offered, policy) : stored->type;
		ColumnInfo *column;

		if (strcmp(type, stored->type) == 0)
			continue;
		ereport(NOTICE,
				errmsg("widening column \"%s\" from %s to %s", stored->name, stored->type, type));
		column = palloc(sizeof(ColumnInfo));
		*column = (ColumnInfo){.name = stored->name, .type = type};
		widened = lappend(widened, column);
	}
	return widened;
}

static void
report_ignored_changes(const ColumnChanges *changes)
{
	if (changes->dropped != NIL)
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
			errmsg("the table has columns that the query lacks: %s", list_names(changes->dropped)),
			errhint(
				"Set on_schema_change to \"append_new_columns\" to keep them or \"sync_all_columns\" to drop them, or build with full_refresh."));
	if (changes->added != NIL)
		ereport(
			WARNING, errcode(ERRCODE_WARNING),
			errmsg("the query has columns that the table lacks, which are not stored: %s",
				   list_names(changes->added)),
			errhint("Set on_schema_change to \"append_new_columns\", or build with full_refresh."));
}

List *
schema_change_apply(const Build *build, const RelationName *table, const Batch *batch,
					SchemaPolicy policy)
{
	Engine *engine = build->project->invocation->engine;
	List *existing = engine->methods->describe(engine, table);
	ColumnChanges changes = {
		.added = columns_missing_from(batch->columns, existing),
		.dropped = columns_missing_from(existing, batch->columns),
	};

	if (policy.mode == SCHEMA_FAIL)
		refuse_any_change(engine, existing, batch, &changes, policy);
	if (policy.mode == SCHEMA_IGNORE)
	{
		report_ignored_changes(&changes);
		changes.added = NIL;
	}
	if (policy.mode != SCHEMA_SYNC_ALL_COLUMNS)
		changes.dropped = NIL;
	changes.retyped = widened_columns(engine, existing, batch, policy);

	if (changes.added != NIL || changes.dropped != NIL || changes.retyped != NIL)
		dependents_restore(build, engine->methods->batch->change_columns(engine, table, &changes));
	return policy.mode == SCHEMA_IGNORE ? existing : batch->columns;
}
