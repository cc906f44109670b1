/* What is particular to building on Trino: its table properties and dbt-trino's configs. */
#include "postgres.h"

#include "engine/remote/warehouse.h"

static const struct
{
	const char *name;
	Replacement replacement;
} replacements[] = {
	{"rename", REPLACE_BY_RENAMING},
	{"replace", REPLACE_IN_ONE_STATEMENT},
	{"drop", REPLACE_AFTER_DROPPING},
	{"skip", REPLACE_NEVER},
};

/* Properties that a batch's table does without, since it is read once and whole. */
static const char *const layout_properties[] = {"partitioning", "partitioned_by", "sorted_by"};

static Replacement
replacement(Engine *engine, const TableSpec *table)
{
	const char *name = dict_get_str(table->config, "on_table_exists");
	const char *materialized = dict_get_str(table->config, "materialized");

	for (size_t i = 0; name != NULL && i < lengthof(replacements); i++)
	{
		if (strcmp(name, replacements[i].name) != 0)
			continue;

		/* Seeds and full refreshes are never skipped. */
		if (replacements[i].replacement == REPLACE_NEVER && strcmp(materialized, "table") != 0)
			return REPLACE_BY_RENAMING;
		return replacements[i].replacement;
	}
	if (name != NULL)
		ereport(WARNING, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("on_table_exists \"%s\" is unknown, and is taken as \"rename\"", name),
				errhint("The others are \"replace\", \"drop\" and \"skip\"."));
	return REPLACE_BY_RENAMING;
}

static bool
may_stage_in_view(const Value *config)
{
	return dict_get_bool(config, "views_enabled", true);
}

/* Adds the table property that a config stands for. */
static void
add_property(Engine *engine, Value *properties, const char *name, const char *config,
			 const char *value)
{
	const char *given = dict_get_str(properties, name);
	const char *literal = engine_quote_literal(engine, value);

	if (given != NULL && pg_strcasecmp(given, literal) != 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s is %s, but the property \"%s\" is %s", config, literal, name, given),
				errhint("Keep one of the two."));
	dict_set_str(properties, name, literal);
}

/* The table's properties, as a dict from their names to SQL. */
static Value *
configured_properties(Engine *engine, const Value *config)
{
	const Value *given = dict_get(config, "properties");
	const char *file_format = dict_get_str(config, "file_format");
	const char *table_format = dict_get_str(config, "table_format");
	Value *properties = value_dict();

	if (!value_is_missing(given) && !value_is(given, VALUE_DICT))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("the properties config must map names to SQL, not be %s", value_repr(given)));
	dict_update(properties, given);

	/*
	 * Projects that came from Spark name the table format here, which in
	 * Trino the catalog decides.
	 */
	if (file_format != NULL && pg_strcasecmp(file_format, "iceberg") != 0 &&
		pg_strcasecmp(file_format, "delta") != 0)
		add_property(engine, properties, "format", "file_format", file_format);
	if (table_format != NULL)
		add_property(engine, properties, "type", "table_format", table_format);
	return properties;
}

static void
adapt_to_batch(Engine *engine, Value *properties, const TableCreation *creation)
{
	const char *location = dict_get_str(properties, "location");
	const char *suffix = creation->name.identifier + strlen(creation->spec->name.identifier);

	for (size_t i = 0; i < lengthof(layout_properties); i++)
		dict_remove(properties, layout_properties[i]);
	if (location != NULL)
		dict_set_str(
			properties, "location",
			psprintf("rtrim(%s, '/') || %s", location, engine_quote_literal(engine, suffix)));
}

static char *
create_table(Engine *engine, const TableCreation *creation)
{
	const TableSpec *spec = creation->spec;
	Value *properties = configured_properties(engine, spec->config);
	StringInfoData sql;

	if (creation->is_batch)
		adapt_to_batch(engine, properties, creation);

	initStringInfo(&sql);
	appendStringInfo(&sql, "CREATE %sTABLE %s", creation->or_replace ? "OR REPLACE " : "",
					 engine_quote_relation(engine, &creation->name));
	if (spec->definitions != NULL)
		appendStringInfo(&sql, " (%s)", spec->definitions);
	for (int i = 0; i < dict_count(properties); i++)
		appendStringInfo(&sql, "%s%s = %s", i == 0 ? " WITH (" : ", ",
						 value_str(dict_key_at(properties, i)),
						 value_str(dict_value_at(properties, i)));
	if (dict_count(properties) > 0)
		appendStringInfoChar(&sql, ')');
	return sql.data;
}

static char *
create_view(Engine *engine, const TableSpec *view)
{
	const char *security = dict_get_str(view->config, "view_security");

	if (security != NULL && strcmp(security, "definer") != 0 && strcmp(security, "invoker") != 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("view_security must be \"definer\" or \"invoker\", not \"%s\"", security));
	return psprintf("CREATE OR REPLACE VIEW %s SECURITY %s",
					engine_quote_relation(engine, &view->name),
					security != NULL ? security : "definer");
}

static char *
comment(Engine *engine, const RelationName *name, const char *column, const char *literal)
{
	if (column == NULL)
		return psprintf("COMMENT ON %s IS %s", warehouse_object(engine, name), literal);
	return psprintf("COMMENT ON COLUMN %s.%s IS %s", engine_quote_relation(engine, name), column,
					literal);
}

static Value *
list_grants(Engine *engine, const RelationName *name)
{
	return warehouse_fetch(engine,
						   psprintf("SELECT privilege_type, grantee %s AND grantee <> current_user",
									warehouse_catalog_rows(engine, "table_privileges", name)));
}

const WarehouseFlavor trino_flavor = {
	.type = "trino",
	.traits =
		{
			.quotes_names = true,
			.folds_quoted_names = true,
			.name_bytes = 255,
			.string_type = "VARCHAR",
			.bounded_string_type = "varchar",
			.unbounded_string_size = 2147483646,
			.decimal_digits = 38,
			.default_strategy = "append",
			.missing_constraints = "unique primary_key foreign_key check",
		},
	.unbounded_string = "varchar",
	.decimal = "decimal",
	.materialized_views = "system.metadata.materialized_views",
	.replacement = replacement,
	.may_stage_in_view = may_stage_in_view,
	.create_table = create_table,
	.create_view = create_view,
	.comment = comment,
	.list_grants = list_grants,
};
