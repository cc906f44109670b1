/* Unit tests: their fixtures as rows or SQL, and a node for each version that they test. */
#include "postgres.h"

#include "miscadmin.h"

#include "project/parser.h"

#define FIXTURE_DEFAULTS "{rows: null, format: dict, fixture: null}"
#define OVERRIDE_DEFAULTS "{macros: {}, vars: {}, env_vars: {}}"

static const Field unit_test_fields[] = {
	{"model", SHAPE_NAME},
	{"given", SHAPE_DICT_LIST | SHAPE_REQUIRED},
	{"expect", SHAPE_DICT | SHAPE_REQUIRED},
	{"overrides", SHAPE_DICT},
	{"versions", SHAPE_DICT},
	{"config", SHAPE_DICT},
	{NULL},
};

static const Field fixture_fields[] = {
	{"format", SHAPE_TEXT, "dict, csv, sql"},
	{"rows", SHAPE_TEXT | SHAPE_DICT_LIST},
	{"fixture", SHAPE_TEXT},
	{NULL},
};

static const Field override_fields[] = {
	{"macros", SHAPE_DICT},
	{"vars", SHAPE_DICT},
	{"env_vars", SHAPE_DICT},
	{NULL},
};

static const Field versions_fields[] = {{"include", SHAPE_LIST}, {"exclude", SHAPE_LIST}, {NULL}};

/* Reads one cell of CSV, and leaves *cursor on what ends it. Empty is None. */
static Value *
read_cell(const char **cursor, char delimiter, StringInfo cell)
{
	const char *c = *cursor;
	bool is_quoted = *c == '"';

	resetStringInfo(cell);
	for (c += is_quoted; *c != '\0'; c++)
	{
		if (!is_quoted && (*c == delimiter || *c == '\n' || *c == '\r'))
			break;
		if (is_quoted && *c == '"' && c[1] != '"')
			is_quoted = false;
		else
		{
			c += is_quoted && *c == '"';
			appendStringInfoChar(cell, *c);
		}
	}
	*cursor = c;
	return cell->len > 0 ? value_string(cell->data) : value_none();
}

/* The cells of the next line that is not blank; NIL at the end. */
static List *
read_record(const char **cursor, char delimiter, StringInfo cell)
{
	List *cells = NIL;

	*cursor += strspn(*cursor, "\r\n");
	if (**cursor == '\0')
		return NIL;
	for (;;)
	{
		CHECK_FOR_INTERRUPTS();
		cells = lappend(cells, read_cell(cursor, delimiter, cell));
		if (**cursor != delimiter || delimiter == '\0')
			return cells;
		(*cursor)++;
	}
}

/* Returns the rows as a list of dicts. */
static Value *
read_csv(const char *text, char delimiter)
{
	StringInfo cell = makeStringInfo();
	List *header = read_record(&text, delimiter, cell);
	Value *rows = value_list();
	List *record;

	while ((record = read_record(&text, delimiter, cell)) != NIL)
	{
		Value *row = value_dict();

		if (list_length(record) > list_length(header))
			ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
					errmsg("row %d of the fixture has more values than its header has columns",
						   rows->list.count + 1));
		for (int i = 0; i < list_length(header); i++)
			dict_set(row, value_str(list_nth(header, i)),
					 i < list_length(record) ? list_nth(record, i) : value_none());
		value_append(rows, row);
	}
	return rows;
}

static const PackageFile *
find_fixture(const Parser *parser, const Package *package, const char *name)
{
	ListCell *cell;

	foreach (cell, registry_get(parser->fixtures, name))
		if (((const PackageFile *) lfirst(cell))->package == package)
			return lfirst(cell);
	return NULL;
}

void
unit_tests_find_fixtures(Parser *parser, Package *package)
{
	List *folders = NIL;
	ListCell *cell;

	foreach (cell, package_folders(package, "test-paths"))
		folders = lappend(folders, psprintf("%s" FIXTURE_FOLDER, (char *) lfirst(cell)));
	foreach (cell, list_concat(package_search(parser, package, folders, ".csv"),
							   package_search(parser, package, folders, ".sql")))
	{
		const PackageFile *file = lfirst(cell);
		const char *name = path_stem(file->path);
		const PackageFile *other = find_fixture(parser, package, name);
		ErrorPlace place;

		error_place_push(&place, NULL, NULL, file->path, 0);
		if (other != NULL)
			ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
					errmsg("two fixtures are named \"%s\"", name),
					errdetail("The other is %s.", other->path));
		error_place_pop(&place);
		registry_add(parser->fixtures, name, file);
	}
}

static const char *
fixture_text(const Document *document, const char *name, const char *format)
{
	const PackageFile *file = find_fixture(document->parser, document->file->package, name);

	if (file != NULL &&
		strcmp(format, pg_strcasecmp(strrchr(file->path, '.'), ".csv") == 0 ? "csv" : "sql") == 0)
		return file->text;
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_FILE),
			errmsg("fixture \"%s\" does not exist in format \"%s\"", name, format),
			errhint_nearest(name, registry_names(document->parser->fixtures)));
}

/* The first row tells which columns are compared, so dbt puts a complete one there. */
static void
promote_complete_row(Value *rows)
{
	for (int i = 0; i < rows->list.count; i++)
	{
		Value *row = rows->list.items[i];
		bool is_complete = true;

		for (int column = 0; column < dict_count(row); column++)
			is_complete &= !value_is_missing(dict_value_at(row, column));
		if (is_complete)
		{
			rows->list.items[i] = rows->list.items[0];
			rows->list.items[0] = row;
			return;
		}
	}
}

/* A fixture's rows become a list of dicts, or SQL text. An input without rows uses a seed's. */
static Value *
read_fixture(Document *document, const Value *written, bool is_input)
{
	Value *fixture =
		dict_with_defaults(written, parser_constant(document->parser, FIXTURE_DEFAULTS));
	const char *format = dict_get_str(fixture, "format");
	const char *name = dict_get_str(fixture, "fixture");
	bool is_dict = strcmp(format, "dict") == 0;
	Value *rows = dict_get(fixture, "rows");

	document_check(document, written, fixture_fields);
	if (is_input)
		document_check_field(document, &(Field){"input", SHAPE_NAME}, dict_get(written, "input"));
	if (name != NULL)
		rows = value_string(fixture_text(document, name, format));
	if (is_input && is_dict && value_is_missing(rows))
		return fixture;

	document_check_field(
		document, &(Field){"rows", is_dict ? SHAPE_DICT_LIST | SHAPE_REQUIRED : SHAPE_NAME}, rows);
	rows = strcmp(format, "csv") == 0 ? read_csv(value_str(rows), ',') : value_copy(rows);
	if (value_is_sequence(rows))
		promote_complete_row(rows);
	dict_set(fixture, "rows", rows);
	return fixture;
}

void
unit_test_read(Document *document, ResourceType type, Value *entry)
{
	const Value *overrides = dict_get(entry, "overrides");
	const char *model = dict_get_str(entry, "model");
	Value *given = value_list();
	ProjectNode *node;
	Draft *draft;
	ListCell *cell;

	document_check(document, entry, unit_test_fields);
	document_check(document, overrides, override_fields);
	document_check(document, dict_get(entry, "versions"), versions_fields);

	draft = properties_draft(document, type, entry);
	node = &draft->node;
	node->unique_id = psprintf("unit_test.%s.%s.%s", node->package, model, node->name);
	draft_set_fqn(draft, document->file->relative, list_make2(pstrdup(model), pstrdup(node->name)));
	draft_add_reference(draft, REFERENCE_REF, model);

	foreach (cell, sequence_items(dict_get(entry, "given")))
		value_append(given, read_fixture(document, lfirst(cell), true));
	dict_set(node->fields, "given", given);
	dict_set(node->fields, "expect", read_fixture(document, dict_get(entry, "expect"), false));
	if (!value_is_missing(overrides))
		dict_set(
			node->fields, "overrides",
			dict_with_defaults(overrides, parser_constant(document->parser, OVERRIDE_DEFAULTS)));
}

static Value *
seed_rows(const Project *project, const ProjectNode *test, const char *input)
{
	List *calls =
		jinja_template_calls(jinja_parse(psprintf("{{ %s }}", input), test->file, test->line));
	const JinjaCallSite *call = calls != NIL ? linitial(calls) : NULL;
	const ProjectNode *seed = NULL;

	if (call != NULL && strcmp(call->callee, "ref") == 0)
		seed = project_resolve_ref(project, test->package, &call->args);
	if (seed == NULL || seed->type != RESOURCE_SEED)
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("input %s has no rows, and is not a seed", input),
				errhint("Write \"rows: []\" for an empty input."));
	return read_csv(seed->raw_code, dict_get_str(seed->config_dict, "delimiter")[0]);
}

/* A unit test must override is_incremental(), or it would depend on what has been built. */
static void
check_incremental_override(const ProjectNode *test, const ProjectNode *model)
{
	const Value *macros = dict_get(dict_get(test->fields, "overrides"), "macros");
	const Value *override = dict_get(macros, "is_incremental");
	bool asks = false;
	bool has_this = false;
	ListCell *cell;

	foreach (cell, node_callees(model))
		asks |= strcmp(macro_unique_id(lfirst(cell)), "macro.dbt.is_incremental") == 0;
	foreach (cell, sequence_items(dict_get(test->fields, "given")))
		has_this |= strcmp(dict_get_str(lfirst(cell), "input"), "this") == 0;

	if (asks && !value_is(override, VALUE_BOOL))
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("model \"%s\" calls is_incremental(), which its unit test must override",
					   model->name),
				errhint("Add \"overrides: {macros: {is_incremental: false}}\"."));
	if (asks && value_is_true(override) && !has_this)
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("a unit test of an incremental run needs the input \"this\""));
}

static bool
lists_version(const Value *list, const Value *version)
{
	ListCell *cell;

	foreach (cell, sequence_items(list))
		if (strcmp(value_str(lfirst(cell)), value_str(version)) == 0)
			return true;
	return false;
}

static bool
tests_version(const Value *filter, const Value *version)
{
	if (value_is_true(dict_get(filter, "include")))
		return lists_version(dict_get(filter, "include"), version);
	return !lists_version(dict_get(filter, "exclude"), version);
}

static Draft *
copy_for_model(const Draft *test, const ProjectNode *model)
{
	Value *version = dict_get(model->fields, "version");
	Draft *copy = palloc(sizeof(Draft));
	Reference *reference;

	*copy = *test;
	copy->references = NIL;
	reference = draft_add_reference(copy, REFERENCE_REF, model->name);
	reference->package = model->package;
	copy->node.relation.schema = model->relation.schema;
	copy->node.tags = list_copy(test->node.tags);
	copy->node.fields = dict_overlay(test->node.fields, NULL);
	if (!value_is_missing(version))
	{
		reference->version = version;
		copy->node.unique_id = psprintf("%s_v%s", test->node.unique_id, value_str(version));
		dict_set(copy->node.fields, "version", version);
	}
	return copy;
}

/* A copy of an enabled unit test for each model version that it tests. Linking calls this. */
List *
unit_test_expand(const Project *project, Draft *test)
{
	const ProjectNode *node = &test->node;
	const Value *filter = dict_get(node->fields, "versions");
	const Reference *reference = linitial(test->references);
	const Draft *tested = reference_find(project, node->package, reference);
	List *copies = NIL;
	ListCell *cell;

	if (tested == NULL)
		reference_fail_node(project, &test->node, reference, NULL);
	else if (tested->node.type != RESOURCE_MODEL)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not a model", reference->name));
	else if (!tested->is_enabled)
	{
		test->is_enabled = false;
		return list_make1(test);
	}

	foreach (cell, sequence_items(dict_get(node->fields, "given")))
	{
		Value *input = lfirst(cell);

		if (value_is_missing(dict_get(input, "rows")))
			dict_set(input, "rows", seed_rows(project, node, dict_get_str(input, "input")));
	}
	foreach (cell, reference_versions(project, tested))
	{
		const ProjectNode *model = lfirst(cell);

		if (!tests_version(filter, dict_get(model->fields, "version")))
			continue;
		check_incremental_override(node, model);
		copies = lappend(copies, copy_for_model(test, model));
	}
	if (copies == NIL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("model \"%s\" has none of the versions to be tested", reference->name));
	return copies;
}
