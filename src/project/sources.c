/* Sources: a node for each table, with what it inherits and what overrides it. */
#include "postgres.h"

#include "project/parser.h"

#define NO_FRESHNESS                                                                               \
	"{warn_after: {count: null, period: null}, error_after: {count: null, period: null}, "         \
	"filter: null}"
#define NO_QUOTING "{database: null, schema: null, identifier: null, column: null}"

/* The keys that both a source and its tables may have. */
static const Field level_fields[] = {
	{"name", SHAPE_NAME},
	{"description", SHAPE_TEXT},
	{"config", SHAPE_DICT},
	{"meta", SHAPE_DICT},
	{"tags", SHAPE_TEXTS},
	{"quoting", SHAPE_DICT},
	{"freshness", SHAPE_DICT},
	{"loaded_at_field", SHAPE_TEXT},
	{"loaded_at_query", SHAPE_TEXT},
	{NULL},
};

static const Field source_fields[] = {
	{"database", SHAPE_TEXT},  {"schema", SHAPE_TEXT},		{"loader", SHAPE_TEXT},
	{"overrides", SHAPE_TEXT}, {"tables", SHAPE_DICT_LIST}, {NULL},
};

static const Field table_fields[] = {
	{"identifier", SHAPE_TEXT},
	{"columns", SHAPE_DICT_LIST},
	{"tests", SHAPE_LIST},
	{"data_tests", SHAPE_LIST},
	{NULL},
};

static const Field freshness_fields[] = {
	{"warn_after", SHAPE_DICT},
	{"error_after", SHAPE_DICT},
	{"filter", SHAPE_TEXT},
	{NULL},
};

static const Field threshold_fields[] = {
	{"count", SHAPE_INT},
	{"period", SHAPE_TEXT, "minute, hour, day"},
	{NULL},
};

static const char *const thresholds[] = {"warn_after", "error_after"};

typedef struct SourceOverride
{
	Document *document;
	const Value *entry;
	Value *tables; /* by name */
	bool is_used;
} SourceOverride;

static void
check_freshness(Document *document, const Value *freshness)
{
	document_check(document, freshness, freshness_fields);
	for (int i = 0; i < lengthof(thresholds); i++)
		document_check(document, dict_get(freshness, thresholds[i]), threshold_fields);
}

/* A key of a source or table, under its config or beside it; NULL if absent. */
static Value *
level_setting(const Value *level, const char *key)
{
	Value *value = dict_get(dict_get(level, "config"), key);

	return value != NULL ? value : dict_get(level, key);
}

static void
check_level(Document *document, const Value *level, const Field *fields)
{
	document_check(document, level, level_fields);
	document_check(document, level, fields);
	document_check(document, dict_get(level, "quoting"), quoting_fields);
	check_freshness(document, dict_get(level, "freshness"));
	check_freshness(document, dict_get(dict_get(level, "config"), "freshness"));
	document_point(document, level);
	if (value_is_true(level_setting(level, "loaded_at_field")) &&
		value_is_true(level_setting(level, "loaded_at_query")))
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("\"loaded_at_field\" and \"loaded_at_query\" cannot both be set"));
}

/* Null switches off freshness, or one threshold of it. Keys that are left out are inherited. */
static Value *
merge_freshness(const Value *weaker, Value *stronger)
{
	Value *merged;

	if (!value_is(stronger, VALUE_DICT))
		return stronger != NULL ? stronger : unconstify(Value *, weaker);

	merged = dict_overlay(weaker, stronger);
	for (int i = 0; i < lengthof(thresholds); i++)
		if (value_is(dict_get(stronger, thresholds[i]), VALUE_DICT))
			dict_set(
				merged, thresholds[i],
				dict_overlay(dict_get(weaker, thresholds[i]), dict_get(stronger, thresholds[i])));
	return merged;
}

/* Each of a source and its table may have freshness both beside its config and under it. */
static Value *
level_freshness(const Value *weaker, const Value *level)
{
	return merge_freshness(merge_freshness(weaker, dict_get(level, "freshness")),
						   dict_get(dict_get(level, "config"), "freshness"));
}

static Value *
table_config(const Value *source, const Value *source_config, const Value *table,
			 const Value *own_config)
{
	static const char *const loaded_at[] = {"loaded_at_field", "loaded_at_query"};
	Value *config = dict_overlay(source_config, own_config);
	Value *freshness = level_freshness(level_freshness(NULL, source), table);
	bool table_says = level_setting(table, loaded_at[0]) || level_setting(table, loaded_at[1]);
	const Value *level = table_says ? table : source;
	List *tags = list_concat(value_strings(dict_get(source_config, "tags")),
							 value_strings(dict_get(own_config, "tags")));

	dict_set(config, "meta",
			 dict_overlay(dict_get(source_config, "meta"), dict_get(own_config, "meta")));
	dict_set(config, "tags", value_string_list(texts_sorted_distinct(tags)));
	if (freshness != NULL)
		dict_set(config, "freshness", freshness);

	/* The field and the query are alternatives, so a table that has either inherits neither. */
	if (level_setting(level, loaded_at[0]) || level_setting(level, loaded_at[1]))
		for (int i = 0; i < lengthof(loaded_at); i++)
		{
			Value *value = level_setting(level, loaded_at[i]);

			dict_set(config, loaded_at[i], value != NULL ? value : value_none());
		}
	return config;
}

static void
add_table(Document *document, const Value *source, const Value *source_config, const Value *table)
{
	Parser *parser = document->parser;
	const char *source_name = dict_get_str(source, "name");
	Draft *draft = properties_draft(document, RESOURCE_SOURCE, table);
	ProjectNode *node = &draft->node;
	List *columns = sequence_items(dict_get(table, "columns"));
	Value *freshness;
	TestSubject subject = {
		.reference = {.kind = REFERENCE_SOURCE, .name = node->name, .source_name = source_name},
		.file_key = psprintf("sources.%s", source_name),
		.tags = list_concat(value_strings(dict_get(source, "tags")),
							value_strings(dict_get(table, "tags"))),
	};

	node->unique_id = psprintf("source.%s.%s.%s", node->package, source_name, node->name);
	draft_set_fqn(draft, document->file->relative,
				  list_make2(pstrdup(source_name), pstrdup(node->name)));
	draft->property_config = table_config(source, source_config, table, draft->property_config);
	draft->written_config =
		dict_overlay(parser_constant(parser, "{loaded_at_field: null, loaded_at_query: null}"),
					 draft->property_config);
	freshness = dict_get(draft->written_config, "freshness");
	if (value_is_true(freshness))
		dict_set(draft->written_config, "freshness",
				 merge_freshness(parser_constant(parser, NO_FRESHNESS), freshness));

	node->relation = (RelationName){
		.database = text_or(source, "database", parser->project->invocation->engine->database),
		.schema = text_or(source, "schema", source_name),
		.identifier = text_or(table, "identifier", node->name),
	};
	node->quoting = dict_with_defaults(dict_get(table, "quoting"),
									   dict_with_defaults(dict_get(source, "quoting"), NULL));

	dict_set_str(node->fields, "path", document->file->original);
	dict_set_str(node->fields, "source_name", source_name);
	dict_set_str(node->fields, "source_description", text_or(source, "description", ""));
	dict_set_str(node->fields, "unrendered_database",
				 dict_get_str(document->written_entry, "database"));
	dict_set_str(node->fields, "unrendered_schema",
				 dict_get_str(document->written_entry, "schema"));
	dict_set_str(node->fields, "loader", text_or(source, "loader", ""));
	dict_set_str(node->fields, "identifier", node->relation.identifier);
	dict_set(node->fields, "source_meta", dict_overlay(dict_get(source_config, "meta"), NULL));
	dict_set(node->fields, "quoting",
			 dict_overlay(parser_constant(parser, NO_QUOTING), node->quoting));
	dict_set(node->fields, "columns", columns_read(document, columns));

	subject.quotes_columns = dict_get_bool(node->quoting, "column", false);
	generic_tests_read(document, &subject, generic_tests_of(document, table), columns);
}

/* The root project is read first, so its overrides are here when a package's sources come. */
static void
add_override(Document *document, const Value *entry)
{
	Value *overrides = document->parser->source_overrides;
	char *key = psprintf("%s.%s", dict_get_str(entry, "overrides"), dict_get_str(entry, "name"));
	List *others = registry_get(overrides, key);
	SourceOverride *override = palloc(sizeof(SourceOverride));
	ListCell *cell;

	document_point(document, entry);
	if (others != NIL)
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
				errmsg("source \"%s\" is overridden twice", key),
				errdetail("The other override is in %s.",
						  ((const SourceOverride *) linitial(others))->document->file->path));

	*override = (SourceOverride){.document = document, .entry = entry, .tables = value_dict()};
	foreach (cell, sequence_items(dict_get(entry, "tables")))
		dict_store(override->tables, dict_get(lfirst(cell), "name"), lfirst(cell));
	registry_add(overrides, key, override);
}

/* As in dbt, an override's freshness replaces the package's, even if it is null or absent. */
static Value *
overridden(Document *document, const Value *level, const Value *override)
{
	Value *result = properties_overlay(document, level, override);

	dict_remove(result, "freshness");
	dict_update(result, dict_pick(override, "freshness"));
	return result;
}

void
source_read(Document *document, ResourceType type, Value *entry)
{
	List *tables = sequence_items(dict_get(entry, "tables"));
	List *overrides =
		registry_get(document->parser->source_overrides,
					 psprintf("%s.%s", document->file->package->name, dict_get_str(entry, "name")));
	const Value *table_overrides = NULL;
	const Value *config;
	ListCell *cell;

	check_level(document, entry, source_fields);
	foreach (cell, tables)
		check_level(document, lfirst(cell), table_fields);
	if (dict_get_str(entry, "overrides") != NULL)
	{
		add_override(document, entry);
		return;
	}

	if (overrides != NIL)
	{
		SourceOverride *override = linitial(overrides);

		override->is_used = true;
		entry = overridden(document, entry, override->entry);
		table_overrides = override->tables;
	}
	config = properties_config(document, type, entry, "meta, tags");
	foreach (cell, tables)
	{
		const Value *table = lfirst(cell);
		const Value *override = dict_lookup(table_overrides, dict_get(table, "name"));

		document_point(document, table);
		add_table(document, entry, config,
				  override != NULL ? overridden(document, table, override) : table);
	}
}

/* Gives the merged freshness, which may come from dbt_project.yml, all of its keys. */
void
source_settle(Parser *parser, Draft *draft)
{
	Value *config = draft->node.config_dict;
	Value *freshness = dict_get(config, "freshness");

	check_freshness(draft->document, freshness);
	dict_set(config, "freshness",
			 merge_freshness(parser_constant(parser, NO_FRESHNESS), freshness));
}

void
sources_warn_unused_overrides(const Parser *parser)
{
	ListCell *cell;

	foreach (cell, registry_names(parser->source_overrides))
	{
		const SourceOverride *override =
			linitial(registry_get(parser->source_overrides, lfirst(cell)));

		if (override->is_used)
			continue;
		document_enter(override->document);
		document_point(override->document, override->entry);
		ereport(parser_warning_level(parser, "UnusedTables"),
				errmsg("source \"%s\" is overridden, but does not exist", (char *) lfirst(cell)),
				errdetail_document(override->document));
		document_leave(override->document);
	}
}
