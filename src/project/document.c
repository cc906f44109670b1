/* A YAML file of a project: checking its shape and rendering its strings. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/varlena.h"

#include "project/parser.h"

/* A key this long counts as a typo within two edits of a known key; a shorter key, within one. */
#define LONG_KEY_LENGTH 6

static const struct
{
	Shape shape;
	ValueKind kind;
	ValueKind item_kind; /* of a list; undefined for any */
	const char *description;
} shapes[] = {
	{SHAPE_BOOL, VALUE_BOOL, VALUE_UNDEFINED, "true or false"},
	{SHAPE_TEXT, VALUE_STRING, VALUE_UNDEFINED, "a string"},
	{SHAPE_INT, VALUE_INT, VALUE_UNDEFINED, "an integer"},
	{SHAPE_FLOAT, VALUE_FLOAT, VALUE_UNDEFINED, "a number"},
	{SHAPE_DICT, VALUE_DICT, VALUE_UNDEFINED, "a mapping"},
	{SHAPE_LIST, VALUE_LIST, VALUE_UNDEFINED, "a list"},
	{SHAPE_TEXT_LIST, VALUE_LIST, VALUE_STRING, "a list of strings"},
	{SHAPE_DICT_LIST, VALUE_LIST, VALUE_DICT, "a list of mappings"},
};

/* A no-break space is no syntax error, but changes a key or the shape of what it stands in. */
int
errhint_document_space(const Document *document)
{
	return document->lines != NULL ? errhint_yaml_space(document->file->text, 0) : 0;
}

static void
warn_of_repeated_keys(Document *document)
{
	ListCell *cell;

	foreach (cell, yaml_repeated_keys(document->lines))
	{
		document_point(document, lfirst(cell));
		ereport(parser_warning_level(document->parser, "DuplicateYAMLKeysDeprecation"),
				errmsg("key \"%s\" is repeated, and only its last value counts",
					   value_str(lfirst(cell))),
				errdetail_document(document));
	}
}

Document *
document_read(Parser *parser, const PackageFile *file)
{
	Document *document = palloc0(sizeof(Document));
	size_t length = strlen(file->text);

	document->parser = parser;
	document->file = file;

	/* dbt strips the file, so a block scalar at its end has no closing newline. */
	while (length > 0 && isspace((unsigned char) file->text[length - 1]))
		length--;
	document->root = yaml_read(pnstrdup(file->text, length), file->path, &document->lines);
	if (value_is_missing(document->root))
		document->root = value_dict();

	document_enter(document);
	if (!value_is(document->root, VALUE_DICT))
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("the file must hold a mapping of keys to values"),
				errdetail("It holds a value of type %s.", value_type_name(document->root)),
				errhint_document_space(document));
	warn_of_repeated_keys(document);
	document_leave(document);
	return document;
}

void
document_enter(Document *document)
{
	error_place_push(&document->place, NULL, NULL, document->file->path, 0);
}

void
document_leave(Document *document)
{
	error_place_pop(&document->place);
}

void
document_point(Document *document, const Value *value)
{
	int line = document->lines != NULL && value != NULL ? yaml_line(document->lines, value) : 0;

	if (line > 0)
		document->place.line = line;
}

/* The value, or the item of it, that does not have the shape; or NULL. */
static const Value *
find_misfit(const Value *value, int shape)
{
	const Value *misfit = value;

	for (int i = 0; i < lengthof(shapes); i++)
	{
		bool is_list = shapes[i].kind == VALUE_LIST;

		if (!(shape & shapes[i].shape) ||
			!(is_list ? value_is_sequence(value) : value_is(value, shapes[i].kind)))
			continue;
		if (shapes[i].item_kind == VALUE_UNDEFINED)
			return NULL;

		misfit = NULL;
		for (int item = 0; misfit == NULL && item < value->list.count; item++)
			if (!value_is(value->list.items[item], shapes[i].item_kind))
				misfit = value->list.items[item];
	}
	return misfit;
}

static char *
describe_shape(int shape)
{
	StringInfoData text;

	initStringInfo(&text);
	for (int i = 0; i < lengthof(shapes); i++)
		if (shape & shapes[i].shape)
			appendStringInfo(&text, "%s%s", text.len > 0 ? " or " : "", shapes[i].description);
	return text.data;
}

void
document_check_field(Document *document, const Field *field, const Value *value)
{
	const Value *misfit;

	if (value == NULL && (field->shape & SHAPE_REQUIRED))
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("required key \"%s\" is missing", field->key),
				errhint_document_space(document));
	if (value == NULL || (field->shape & SHAPE_ANY) ||
		(value_is_missing(value) && !(field->shape & SHAPE_REQUIRED)))
		return;

	misfit = find_misfit(value, field->shape);
	if (misfit != NULL)
	{
		document_point(document, value);
		document_point(document, misfit);
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("\"%s\" must be %s", field->key, describe_shape(field->shape)),
				errdetail("Found %s, of type %s.", value_repr(misfit), value_type_name(misfit)),
				errhint_document_space(document));
	}
	if ((field->shape & SHAPE_NOT_NEGATIVE) && value->integer < 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"%s\" cannot be negative", field->key));
	if (field->choices != NULL && !words_contain(field->choices, value_str(value)))
	{
		document_point(document, value);
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("invalid value for \"%s\": \"%s\"", field->key, value_str(value)),
				errhint("Valid values are: %s.", field->choices));
	}
}

/* Gives a warning its file and line as a detail, since clients seldom show a warning's context. */
int
errdetail_document(const Document *document)
{
	if (document->place.line == 0)
		return errdetail("It is in %s.", document->file->path);
	return errdetail("It is in %s, line %d.", document->file->path, document->place.line);
}

static void
warn_of_no_effect(const Document *document, const char *key, const List *known)
{
	ereport(document->parser->warning_level, errmsg("unknown key \"%s\" has no effect", key),
			errdetail_document(document), errhint_nearest(key, list_copy(known)),
			errhint_document_space(document));
}

/* Unknown keys are legal, since packages and other warehouses have their own. */
void
document_warn_if_misspelled(const Document *document, const char *key, const List *known)
{
	int length = (int) strlen(key);
	int most_edits = length >= LONG_KEY_LENGTH ? 2 : 1;
	const char *nearest =
		document->parser->warning_level == WARNING ? nearest_name(key, known) : NULL;

	if (nearest != NULL && varstr_levenshtein_less_equal(key, length, nearest, strlen(nearest), 1,
														 1, 1, most_edits, true) <= most_edits)
		warn_of_no_effect(document, key, known);
}

static void
warn_of_unknown_key(Document *document, const Value *key, const Field *fields, bool is_at_top)
{
	const char *name = value_str(key);
	int line = document->place.line;
	List *known = NIL;

	for (const Field *field = fields; field->key != NULL; field++)
		if (strcmp(field->key, name) == 0)
			return;

	for (const Field *field = fields; field->key != NULL; field++)
		known = lappend(known, unconstify(char *, field->key));
	document_point(document, key);
	if (is_at_top)
		warn_of_no_effect(document, name, known);
	else
		document_warn_if_misspelled(document, name, known);
	document->place.line = line;
	list_free(known);
}

static void
check_mapping(Document *document, const Value *dict, const Field *fields, bool is_at_top)
{
	CHECK_FOR_INTERRUPTS();
	document_point(document, dict);
	for (int i = 0; i < dict_count(dict); i++)
		warn_of_unknown_key(document, dict_key_at(dict, i), fields, is_at_top);
	for (const Field *field = fields; field->key != NULL; field++)
		document_check_field(document, field, dict_get(dict, field->key));
}

/* dict may be missing, if none of the fields is required. */
void
document_check(Document *document, const Value *dict, const Field *fields)
{
	check_mapping(document, dict, fields, false);
}

void
document_check_top(Document *document, const Field *fields)
{
	check_mapping(document, document->root, fields, true);
}

static Value *
render_string(Document *document, const Value *string, bool is_description)
{
	Parser *parser = document->parser;
	const Package *package = document->file->package;
	const char *file = document->file->path;
	int line = Max(yaml_line(document->lines, string), 1);
	MemoryContext caller = MemoryContextSwitchTo(parser->scratch);
	TemplateContext *context =
		context_create(parser->project->invocation, NULL, package->name, CONTEXT_YAML);
	Value *result;

	if (package->name[0] == '\0')
		context_set_vars(context, package->var_scopes);
	else
		context_set_configured_vars(context, package->var_scopes);
	if (is_description)
	{
		context_set(context, "doc", docs_function(parser->project, package->name));
		result = value_string(context_render_text(context, value_str(string), file, line));
	}
	else
		result = context_render_native(context, value_str(string), file, line);

	MemoryContextSwitchTo(caller);
	result = value_copy(result);
	MemoryContextReset(parser->scratch);
	return result;
}

static Value *
render_at(Document *document, Value *value, LateRule is_late, List **path)
{
	CHECK_FOR_INTERRUPTS();
	check_stack_depth();

	if (value_is(value, VALUE_STRING) && strpbrk(value_str(value), "{\n") != NULL &&
		(is_late == NULL || !is_late(*path)))
		return render_string(document, value, false);
	if (value_is(value, VALUE_SET) || value_is(value, VALUE_TUPLE))
	{
		document_point(document, value);
		ereport(document->parser->refusal_level, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("a project's files cannot use the YAML tags !!set, !!omap and !!pairs"),
				errhint("Write a plain list or mapping."));
	}

	for (int i = 0; value_is_sequence(value) && i < value->list.count; i++)
	{
		*path = lappend(*path, "");
		value->list.items[i] = render_at(document, value->list.items[i], is_late, path);
		*path = list_delete_last(*path);
	}
	for (int i = 0; i < dict_count(value); i++)
	{
		Value *key = dict_key_at(value, i);

		*path = lappend(*path, unconstify(char *, value_str(key)));
		dict_store(value, key, render_at(document, dict_value_at(value, i), is_late, path));
		*path = list_delete_last(*path);
	}
	return value;
}

Value *
document_render(Document *document, Value *value, LateRule is_late)
{
	List *path = NIL;

	return render_at(document, value, is_late, &path);
}

bool
path_has_at(const List *path, int depth, const char *keys)
{
	const char *key = depth >= 0 && depth < list_length(path) ? list_nth(path, depth) : "";

	return key[0] != '\0' && words_contain(keys, key + strspn(key, "+ "));
}

Value *
document_render_description(Document *document, Value *description)
{
	if (!value_is(description, VALUE_STRING) || strchr(value_str(description), '{') == NULL)
		return description;
	return render_string(document, description, true);
}
