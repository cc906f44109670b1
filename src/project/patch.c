/* Properties of the nodes that files define, and the versions of models. */
#include "postgres.h"

#include "miscadmin.h"

#include "jinja/python.h"
#include "project/parser.h"

#define OLDER_CONFIG_KEYS "meta, docs, group, contract, access"

static const Field patch_fields[] = {
	{"name", SHAPE_NAME},
	{"description", SHAPE_TEXT},
	{"config", SHAPE_DICT},
	{"meta", SHAPE_DICT},
	{"columns", SHAPE_DICT_LIST},
	{"quote_columns", SHAPE_BOOL},
	{"tests", SHAPE_LIST},
	{"data_tests", SHAPE_LIST},
	{"constraints", SHAPE_DICT_LIST},
	{"versions", SHAPE_DICT_LIST},
	{"version", SHAPE_ANY},
	{"latest_version", SHAPE_VERSION},
	{"relation", SHAPE_TEXT},
	{NULL},
};

static const Field version_fields[] = {
	{"v", SHAPE_VERSION | SHAPE_REQUIRED},
	{"defined_in", SHAPE_TEXT},
	{"description", SHAPE_TEXT},
	{"config", SHAPE_DICT},
	{"columns", SHAPE_DICT_LIST},
	{"tests", SHAPE_LIST},
	{"data_tests", SHAPE_LIST},
	{"constraints", SHAPE_DICT_LIST},
	{NULL},
};

static const Field column_filter_fields[] = {
	{"include", SHAPE_TEXTS | SHAPE_REQUIRED},
	{"exclude", SHAPE_TEXT_LIST},
	{NULL},
};

static bool
has_enabled(Parser *parser, const List *drafts)
{
	ListCell *cell;

	foreach (cell, drafts)
		if (first_pass_finds_enabled(parser, lfirst(cell)))
			return true;
	return false;
}

/*
 * The drafts of that type and name in the document's package, or else in the others. A project that
 * disables a package's node and defines its own gets the package's properties, unless it has some.
 */
static List *
find_drafts(const Document *document, ResourceType type, const char *name)
{
	Parser *parser = document->parser;
	List *own = NIL;
	List *others = NIL;
	List *undescribed = NIL;
	ListCell *cell;

	foreach (cell, registry_get(parser->drafts_by_name, name))
	{
		Draft *draft = lfirst(cell);

		if (draft->node.type != type)
			continue;
		if (draft->file->package == document->file->package)
			own = lappend(own, draft);
		else
			others = lappend(others, draft);
	}
	if (own == NIL)
		return others;

	foreach (cell, others)
		if (((const Draft *) lfirst(cell))->document == NULL)
			undescribed = lappend(undescribed, lfirst(cell));
	if (undescribed != NIL && !has_enabled(parser, own) && has_enabled(parser, undescribed))
		return undescribed;
	return own;
}

static void
warn_of_no_node(const Document *document, ResourceType type, const char *name)
{
	const Value *drafts = document->parser->drafts_by_name;
	const List *namesakes = registry_get(drafts, name);

	ereport(parser_warning_level(document->parser,
								 namesakes != NIL ? "WrongResourceSchemaFile" : "NoNodeForYamlKey"),
			errmsg("properties are given for %s \"%s\", which does not exist",
				   resource_type_label(type), name),
			errdetail_document(document),
			namesakes != NIL
				? errhint("Move them under \"%s\".",
						  properties_section(((Draft *) linitial(namesakes))->node.type))
				: errhint_nearest(name, registry_names(drafts)));
}

/* Mappings merge at every depth, and lists join with the stronger one's items first. */
static Value *
merge_deeply(Value *weaker, Value *stronger)
{
	Value *merged;

	check_stack_depth();
	if (value_is(weaker, VALUE_LIST) && value_is(stronger, VALUE_LIST))
		return python_arithmetic(PYTHON_ADD, stronger, weaker);
	if (!value_is(weaker, VALUE_DICT) || !value_is(stronger, VALUE_DICT))
		return stronger;

	merged = dict_overlay(weaker, NULL);
	for (int i = 0; i < dict_count(stronger); i++)
	{
		Value *key = dict_key_at(stronger, i);

		dict_store(merged, key, merge_deeply(dict_lookup(weaker, key), dict_value_at(stronger, i)));
	}
	return merged;
}

static void
copy_field(Draft *draft, const Value *entry, const char *key)
{
	if (!value_is_missing(dict_get(entry, key)))
		dict_set(draft->node.fields, key, dict_get(entry, key));
}

/* dbt lays the config as it is written over the rendered one, and so has a list's items twice. */
static Value *
unrendered_config(const Document *document, const Draft *draft, const Value *entry)
{
	const Value *version = dict_get(draft->node.fields, "version");
	const Value *written = value_is_missing(version) ? document->written_entry : NULL;
	Value *config = properties_raw_config(entry, OLDER_CONFIG_KEYS);
	ListCell *cell;

	foreach (cell, sequence_items(dict_get(document->written_entry, "versions")))
		if (written == NULL && value_equals(dict_get(lfirst(cell), "v"), version))
			written = lfirst(cell);
	if (value_is(dict_get(written, "config"), VALUE_DICT))
		config = merge_deeply(config, dict_get(written, "config"));
	return dict_count(config) > 0 ? config : NULL;
}

static void
apply_patch(Document *document, Draft *draft, const Value *entry, const List *columns)
{
	Value *fields = draft->node.fields;

	if (draft->document != NULL)
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
				errmsg("%s \"%s\" is described twice", resource_type_label(draft->node.type),
					   draft->node.name),
				errdetail("The other entry is in %s.", draft->document->file->path));

	draft->document = document;
	draft->property_config =
		properties_config(document, draft->node.type, entry, OLDER_CONFIG_KEYS);
	draft->written_config = unrendered_config(document, draft, entry);
	dict_set_str(fields, "patch_path",
				 psprintf("%s://%s", document->file->package->name, document->file->original));
	dict_set(fields, "columns", columns_read(document, columns));
	copy_field(draft, entry, "description");
	if (draft->node.type == RESOURCE_FUNCTION)
		function_patch(document, draft, entry);
	if (draft->node.type != RESOURCE_MODEL)
		return;

	copy_field(draft, entry, "deprecation_date");
	copy_field(draft, entry, "time_spine");
	dict_set(fields, "constraints",
			 constraints_read(document, dict_get(entry, "constraints"), true));
	constraints_add_dependencies(draft);
}

/* Tests are read even if their subject is missing: they are dropped with a warning later. */
static void
patch_drafts(Document *document, ResourceType type, const List *drafts, const Value *entry,
			 const List *columns, Value *version)
{
	const char *name = dict_get_str(entry, "name");
	TestSubject subject = {
		.reference = {.kind = REFERENCE_REF, .name = name, .version = version},
		.file_key = psprintf("%s.%s", properties_section(type), name),
		.quotes_columns = dict_get_bool(entry, "quote_columns", false),
	};
	ListCell *cell;

	if (list_length(drafts) > 1 && dict_get_bool(dict_get(entry, "config"), "enabled", false) &&
		!has_enabled(document->parser, drafts))
		ereport(document->parser->refusal_level, errcode(ERRCODE_AMBIGUOUS_ALIAS),
				errmsg("cannot tell which of %d disabled nodes named \"%s\" to enable",
					   list_length(drafts), name),
				errhint("Enable one in its own file, or in dbt_project.yml."));
	foreach (cell, drafts)
		apply_patch(document, lfirst(cell), entry, columns);
	if (drafts == NIL)
		columns_read(document, columns);
	if (TYPE_BIT(type) & TYPES_BUILT)
		generic_tests_read(document, &subject, generic_tests_of(document, entry), columns);
}

/* Versions compare as numbers if both are numbers, so that 10 comes after 9. */
int
model_versions_compare(Value *left, Value *right)
{
	Value *left_number = python_float(left);
	Value *right_number = python_float(right);

	if (left_number != NULL && right_number != NULL)
		return value_compare(left_number, right_number);
	return strcmp(value_str(left), value_str(right));
}

static Value *
find_latest_version(Document *document, const Value *model, const List *versions)
{
	Value *declared = dict_get(model, "latest_version");
	Value *latest = NULL;
	ListCell *cell;

	foreach (cell, versions)
	{
		Value *version = dict_get(lfirst(cell), "v");

		document_check(document, lfirst(cell), version_fields);
		if (value_is_missing(declared)
				? latest == NULL || model_versions_compare(version, latest) > 0
				: model_versions_compare(version, declared) == 0)
			latest = version;
	}
	document_point(document, model);
	if (latest == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("latest_version %s is not among the model's versions", value_str(declared)));
	return latest;
}

static bool
filter_keeps(const Value *filter, Value *name)
{
	Value *include = dict_get(filter, "include");
	Value *exclude = dict_get(filter, "exclude");

	CHECK_FOR_INTERRUPTS();
	if (value_is_sequence(include))
		return python_contains(include, name);
	return !value_is_sequence(exclude) || !python_contains(exclude, name);
}

/* The model's columns that the version includes, and then its own. */
static List *
version_columns(Document *document, const Value *model, const Value *version)
{
	const Value *filter = NULL;
	List *inherited = NIL;
	List *own = NIL;
	ListCell *cell;

	foreach (cell, sequence_items(dict_get(version, "columns")))
	{
		if (dict_get(lfirst(cell), "name") != NULL)
			own = lappend(own, lfirst(cell));
		else
		{
			filter = lfirst(cell);
			document_check(document, filter, column_filter_fields);
		}
	}
	foreach (cell, sequence_items(dict_get(model, "columns")))
	{
		Value *name = dict_get(lfirst(cell), "name");

		if (name == NULL || filter_keeps(filter, name))
			inherited = lappend(inherited, lfirst(cell));
	}
	return list_concat(inherited, own);
}

/* The entry that a version would have if it were a model by itself. */
static Value *
version_entry(Document *document, const Value *model, const Value *version)
{
	Value *entry = properties_overlay(document, model, version);

	dict_set(entry, "name", dict_get(model, "name"));
	if (value_is(dict_get(version, "config"), VALUE_DICT))
		dict_set(entry, "config",
				 merge_deeply(dict_get(model, "config"), dict_get(version, "config")));
	return entry;
}

static void
make_version(Draft *draft, const char *name, Value *version, Value *latest)
{
	ProjectNode *node = &draft->node;
	char *suffix = psprintf("v%s", value_str(version));

	node->name = name;
	node->unique_id = psprintf("model.%s.%s.%s", node->package, name, suffix);
	draft_set_fqn(draft, draft->file->relative, list_make2(pstrdup(name), suffix));
	dict_set(node->fields, "version", version);
	dict_set(node->fields, "latest_version", latest);
}

static void
read_versions(Document *document, const Value *model, const List *versions)
{
	const char *name = dict_get_str(model, "name");
	Value *latest = find_latest_version(document, model, versions);
	ListCell *version_cell;

	foreach (version_cell, versions)
	{
		const Value *version = lfirst(version_cell);
		Value *number = dict_get(version, "v");
		const char *stem = dict_get_str(version, "defined_in");
		List *drafts;
		ListCell *cell;

		document_point(document, version);
		if (stem == NULL)
			stem = psprintf("%s_v%s", name, value_str(number));
		drafts = find_drafts(document, RESOURCE_MODEL, stem);
		if (drafts == NIL && number == latest)
			drafts = find_drafts(document, RESOURCE_MODEL, name);
		if (drafts == NIL)
			warn_of_no_node(document, RESOURCE_MODEL, stem);

		foreach (cell, drafts)
			make_version(lfirst(cell), name, number, latest);
		patch_drafts(document, RESOURCE_MODEL, drafts, version_entry(document, model, version),
					 version_columns(document, model, version), number);
	}
}

/* A snapshot that has no SQL file, only the relation that it reads. */
static Draft *
add_relation_snapshot(Document *document, const char *name, const Value *relation)
{
	Draft *draft = draft_create(document->parser, RESOURCE_SNAPSHOT, document->file, name);

	properties_check_relation(document, "relation", relation);
	dict_set_str(draft->node.fields, "path", psprintf("%s.sql", name));
	draft_set_code(draft, psprintf("select * from {{ %s }}", value_str(relation)),
				   document->place.line);
	registry_add(document->parser->drafts_by_name, name, draft);
	return draft;
}

void
patch_read(Document *document, ResourceType type, Value *entry)
{
	const char *name = dict_get_str(entry, "name");
	const Value *relation = dict_get(entry, "relation");
	List *versions = sequence_items(dict_get(entry, "versions"));
	List *drafts;

	document_check(document, entry, patch_fields);
	if (type == RESOURCE_MODEL && versions != NIL)
	{
		read_versions(document, entry, versions);
		return;
	}

	if (type == RESOURCE_SNAPSHOT && !value_is_missing(relation))
		drafts = list_make1(add_relation_snapshot(document, name, relation));
	else
		drafts = find_drafts(document, type, name);
	if (drafts == NIL)
		warn_of_no_node(document, type, name);
	patch_drafts(document, type, drafts, entry, sequence_items(dict_get(entry, "columns")), NULL);
	if (type == RESOURCE_MODEL && drafts != NIL)
		semantic_inline_read(document, entry);
}
