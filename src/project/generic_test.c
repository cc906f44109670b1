/* Generic tests: a node for each use of one, named exactly as dbt names it. */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "base/digest.h"
#include "context/warnings.h"
#include "jinja/python.h"
#include "project/parser.h"

#define ARGUMENTS_NAME "_dbt_generic_test_kwargs"

/* Keys that are config even when they stand among the arguments. */
#define CONFIG_KEYS                                                                                \
	"severity, tags, enabled, where, limit, warn_if, error_if, fail_calc, store_failures, "        \
	"store_failures_as, sql_header, meta, database, schema, alias"

#define METADATA_DEFAULTS "{name: null, kwargs: null, namespace: null}"

#define ID_HASH_LENGTH 10
#define LONGEST_ALIAS 63
#define ALIAS_PREFIX_LENGTH (LONGEST_ALIAS - MD5_HEX_LENGTH - 1)

typedef struct TestUse
{
	const TestSubject *subject;
	const char *package; /* of the macro, if it is named */
	const char *name;
	Value *arguments;
	Value *config;
	Value *custom_name;
	Value *description;
} TestUse;

typedef struct ArgumentScope
{
	TemplateContext *context;
	const ProjectNode *node;
} ArgumentScope;

/* An entry's list under "tests" or "data_tests", or NULL. */
Value *
generic_tests_of(Document *document, const Value *entry)
{
	Value *older = dict_get(entry, "tests");
	Value *newer = dict_get(entry, "data_tests");

	if (value_is_true(older) && value_is_true(newer))
	{
		document_point(document, newer);
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("\"tests\" and \"data_tests\" cannot both be given"),
				errhint("Put all of them under \"data_tests\"."));
	}
	if (value_is_true(older) || value_is_missing(newer))
		return value_is_missing(older) ? NULL : older;
	return newer;
}

static bool
is_word_byte(char c)
{
	return !IS_HIGHBIT_SET(c) && (isalnum((unsigned char) c) || c == '_');
}

static void
set_macro_name(TestUse *use, const char *written)
{
	const char *dot = strchr(written, '.');
	bool is_valid;

	use->package = dot != NULL ? pnstrdup(written, dot - written) : NULL;
	use->name = dot != NULL ? dot + 1 : written;
	is_valid = use->name[0] != '\0' && dot != written;
	for (const char *c = written; *c != '\0'; c++)
		is_valid &= is_word_byte(*c) || c == dot;
	if (!is_valid)
		ereport(ERROR, errcode(ERRCODE_INVALID_NAME), errmsg("invalid test name \"%s\"", written),
				errhint("Write \"name\" or \"package.name\"."));
}

/* Reads the name from "name", {name: {...}} or {test_name: name, ...}. Returns the other keys. */
static Value *
read_form(Document *document, TestUse *use, const Value *test)
{
	Value *rest = value_dict();
	const Value *name = test;

	document_point(document, test);
	document_check_field(document, &(Field){"test", SHAPE_NAME | SHAPE_DICT}, test);
	if (dict_get(test, "test_name") != NULL)
	{
		name = dict_get(test, "test_name");
		dict_update(rest, test);
		dict_remove(rest, "test_name");
	}
	else if (value_is(test, VALUE_DICT))
	{
		if (dict_count(test) != 1)
			ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
					errmsg("a test must have exactly one key, its name"),
					errdetail("Found %s.", value_repr(test)),
					errhint("Indent its arguments further than its name."));
		name = dict_key_at(test, 0);
		document_check_field(document, &(Field){value_str(name), SHAPE_DICT},
							 dict_value_at(test, 0));
		dict_update(rest, dict_value_at(test, 0));
	}
	document_check_field(document, &(Field){"test_name", SHAPE_NAME}, name);
	set_macro_name(use, value_str(name));
	return rest;
}

static Value *
take(Document *document, Value *dict, const char *key, int shape)
{
	Value *value = dict_get(dict, key);

	document_check_field(document, &(Field){key, shape}, value);
	dict_remove(dict, key);
	return value_is_missing(value) ? NULL : value;
}

static void
add_setting(Document *document, TestUse *use, Value *key, Value *value)
{
	if (value_is(value, VALUE_STRING))
		value = document_render(document, value, NULL);
	if (value_is_missing(value))
		return;
	if (dict_lookup(use->config, key) != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("\"%s\" is set both under \"config\" and beside it", value_str(key)));
	dict_store(use->config, key, value);
}

static const char *
subject_call(const Reference *subject)
{
	const char *name = value_repr(value_string(subject->name));

	if (subject->kind == REFERENCE_SOURCE)
		return psprintf("source(%s, %s)", value_repr(value_string(subject->source_name)), name);
	if (subject->version != NULL)
		return psprintf("ref(%s, version=%s)", name,
						value_repr(value_string(value_str(subject->version))));
	return psprintf("ref(%s)", name);
}

static void
warn_of_old_layout(const Project *project, const Value *written)
{
	const char *argument = NULL;

	if (!project_flag(project, FLAG_TEST_ARGUMENTS_PROPERTY))
	{
		if (dict_get(written, "arguments") != NULL)
			warn_of_deprecation(project->invocation, "ArgumentsPropertyInGenericTestDeprecation",
								"a test's argument that is named \"arguments\"",
								"Rename it, or set require_generic_test_arguments_property.");
		return;
	}
	for (int i = 0; i < dict_count(written); i++)
	{
		const char *key = value_str(dict_key_at(written, i));

		if (words_contain(CONFIG_KEYS, key))
			warn_of_deprecation(project->invocation, "PropertyMovedToConfigDeprecation",
								psprintf("\"%s\" directly under a test's name", key),
								"Move it under \"config\".");
		else if (argument == NULL &&
				 !words_contain("arguments, config, column_name, description, name", key))
			argument = key;
	}
	if (argument != NULL && !value_is_true(dict_get(written, "arguments")))
		warn_of_deprecation(project->invocation, "MissingArgumentsPropertyInGenericTestDeprecation",
							psprintf("\"%s\" directly under a test's name", argument),
							"Move it under \"arguments\".");
}

static void
warn_of_header(const Project *project, const TestUse *use)
{
	if (dict_get(use->config, "sql_header") != NULL && !project_flag(project, FLAG_TEST_HEADERS))
		warn_of_deprecation(project->invocation, "CustomKeyInConfigDeprecation",
							"\"sql_header\" in a test's config",
							"Set require_sql_header_in_test_configs under \"flags\".");
}

/* Sorts what stands under a test's name into arguments, config, name and description. */
static void
read_arguments(Document *document, TestUse *use, Value *written)
{
	const Value *config;
	const char *model;

	warn_of_old_layout(document->parser->project, written);
	if (project_flag(document->parser->project, FLAG_TEST_ARGUMENTS_PROPERTY))
		dict_update(written, take(document, written, "arguments", SHAPE_DICT));
	config = take(document, written, "config", SHAPE_DICT);
	use->custom_name = take(document, written, "name", SHAPE_TEXT);
	use->description = take(document, written, "description", SHAPE_TEXT);
	if (dict_get(written, "model") != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("a test cannot have an argument named \"model\""),
				errdetail("That name is given the relation under test."));

	use->arguments = value_dict();
	use->config = value_dict();
	for (int i = 0; i < dict_count(written); i++)
	{
		Value *key = dict_key_at(written, i);

		if (words_contain(CONFIG_KEYS, value_str(key)))
			add_setting(document, use, key, dict_value_at(written, i));
		else
			dict_store(use->arguments,
					   value_is(key, VALUE_STRING) ? key : value_string(value_str(key)),
					   dict_value_at(written, i));
	}
	for (int i = 0; i < dict_count(config); i++)
		add_setting(document, use, dict_key_at(config, i), dict_value_at(config, i));

	MemoryContextSwitchTo(document->parser->scratch);
	model = psprintf("{{ get_where_subquery(%s) }}", subject_call(&use->subject->reference));
	MemoryContextSwitchTo(document->parser->kept);
	dict_store(use->arguments, parser_string(document->parser, "model"),
			   parser_string(document->parser, model));
	warn_of_header(document->parser->project, use);
}

/* The values of a list or dict, or else the value itself. */
static List *
flatten(Value *argument)
{
	List *parts = sequence_items(argument);

	if (value_is(argument, VALUE_DICT))
		for (int i = 0; i < dict_count(argument); i++)
			parts = lappend(parts, dict_value_at(argument, i));
	else if (!value_is_sequence(argument))
		parts = list_make1(argument);
	return parts;
}

static void
append_as_word(StringInfo name, const char *text)
{
	for (const char *c = text; *c != '\0'; c++)
	{
		if (is_word_byte(*c))
			appendStringInfoChar(name, *c);
		else if (c == text || is_word_byte(c[-1]))
			appendStringInfoChar(name, '_');
	}
}

/* "relationships_orders", the part of a name before the arguments. */
static char *
name_prefix(const TestUse *use)
{
	const Reference *subject = &use->subject->reference;
	const char *test = use->name;
	const char *target = subject->name;

	if (subject->kind == REFERENCE_SOURCE)
	{
		test = psprintf("source_%s", test);
		target = psprintf("%s_%s", subject->source_name, target);
	}
	if (subject->version != NULL)
		target = psprintf("%s_v%s", target, value_str(subject->version));
	if (use->package != NULL)
		test = psprintf("%s_%s", use->package, test);
	return psprintf("%s_%s", test, target);
}

static char *
synthesize_name(const TestUse *use)
{
	const char *separator = "";
	StringInfoData name;
	ListCell *key;

	initStringInfo(&name);
	appendStringInfo(&name, "%s_", name_prefix(use));
	foreach (key, sequence_items(dict_keys(use->arguments, true)))
	{
		ListCell *part;

		if (strcmp(value_str(lfirst(key)), "model") == 0)
			continue;
		foreach (part, flatten(dict_lookup(use->arguments, lfirst(key))))
		{
			appendStringInfoString(&name, separator);
			append_as_word(&name, value_str(lfirst(part)));
			separator = "__";
		}
	}
	return name.data;
}

/* What a stored table and a compiled file are called: the name, unless it is too long. */
static const char *
short_name(const TestUse *use, const char *name)
{
	const char *prefix;

	if (use->custom_name != NULL || pg_mbstrlen(name) <= LONGEST_ALIAS)
		return name;
	prefix = name_prefix(use);
	return psprintf("%s_%s",
					pnstrdup(prefix, pg_mbcharcliplen(prefix, strlen(prefix), ALIAS_PREFIX_LENGTH)),
					md5_hex(name));
}

/* A value as dbt hashes it for a test's id: with sorted keys, and scalars as text. */
static Value *
canonical_form(const Value *value)
{
	Value *result;
	ListCell *cell;

	CHECK_FOR_INTERRUPTS();
	check_stack_depth();
	if (value_is(value, VALUE_DICT))
	{
		result = value_dict();
		foreach (cell, sequence_items(dict_keys(value, true)))
			dict_store(result, lfirst(cell), canonical_form(dict_lookup(value, lfirst(cell))));
	}
	else if (value_is(value, VALUE_LIST))
	{
		result = value_list();
		for (int i = 0; i < value->list.count; i++)
			value_append(result, canonical_form(value->list.items[i]));
	}
	else
		result = value_string(value_str(value));
	return result;
}

static Draft *
add_named_test(Document *document, const TestUse *use, const Value *metadata)
{
	Parser *parser = document->parser;
	const char *original = document->file->original;
	const char *below_top = strchr(original, '/');
	const char *name;
	const char *alias;
	const char *hash;
	const char *id;
	const char *path;
	Draft *draft;

	MemoryContextSwitchTo(parser->scratch);
	name = use->custom_name != NULL ? value_str(use->custom_name) : synthesize_name(use);
	alias = short_name(use, name);
	hash = md5_hex(psprintf("%s%s", name, value_repr(canonical_form(metadata))));
	id = psprintf("test.%s.%s.%s", document->file->package->name, name,
				  hash + MD5_HEX_LENGTH - ID_HASH_LENGTH);
	path = psprintf("%s.sql", alias);
	MemoryContextSwitchTo(parser->kept);

	draft = draft_create_generic_test(parser, document->file, pstrdup(name), path);
	draft->node.unique_id = pstrdup(id);
	draft_set_fqn(draft, below_top != NULL ? below_top + 1 : original,
				  list_make1(unconstify(char *, draft->node.name)));
	if (alias != name && dict_get(use->config, "alias") == NULL)
		dict_set_str(use->config, "alias", alias);

	MemoryContextReset(parser->scratch);
	return draft;
}

static List *
test_macro_names(MacroSet *macros)
{
	List *names = NIL;
	ListCell *cell;

	foreach (cell, macro_set_list(macros))
	{
		const char *name = ((const Macro *) lfirst(cell))->name;

		if (strncmp(name, "test_", strlen("test_")) == 0)
			names = lappend(names, unconstify(char *, name + strlen("test_")));
	}
	return names;
}

static void
set_macro_call(Parser *parser, Draft *draft, const TestUse *use, int line)
{
	MacroSet *macros = parser->project->macros;
	char *name = psprintf("test_%s", use->name);
	char *code =
		psprintf("{{ %s%s%s(**" ARGUMENTS_NAME ") }}", use->package != NULL ? use->package : "",
				 use->package != NULL ? "." : "", name);
	const Macro *macro = use->package != NULL ? macro_find_in(macros, use->package, name)
											  : macro_find(macros, draft->node.package, name);

	draft_set_code(draft, value_str(parser_string(parser, code)), line);
	if (macro == NULL && use->package != NULL)
		ereport(parser->warning_level,
				errmsg("test \"%s\" will fail, since %s", draft->node.name,
					   macro_missing_reason(macros, use->package, name)),
				errdetail_document(draft->document));
	else if (macro == NULL)
		ereport(parser->warning_level,
				errmsg("test \"%s\" will fail, since no generic test is named \"%s\"",
					   draft->node.name, use->name),
				errdetail_document(draft->document),
				errhint_nearest(use->name, test_macro_names(macros)));

	/* Most tests are not_null or unique, whose only reference is the node that they test. */
	draft->skips_render =
		macro == NULL || (macro->is_builtin && words_contain("not_null, unique", use->name));
	if (draft->skips_render)
		draft->references = list_make1(draft->subject);
	pfree(code);
	pfree(name);
}

/* dbt's raw_code: the call of the macro, and one of config() that has the known keys first. */
Value *
generic_test_code(const Draft *test)
{
	const Value *given = test->given_test_config;
	Value *keys =
		python_call_method(value_string(CONFIG_KEYS), "split", call_args(1, value_string(", ")));
	Value *config = value_dict();
	StringInfoData code;
	ListCell *cell;

	foreach (cell, sequence_items(keys))
		if (dict_lookup(given, lfirst(cell)) != NULL)
			dict_store(config, lfirst(cell), value_none());
	dict_update(config, given);

	initStringInfo(&code);
	appendStringInfoString(&code, test->node.raw_code);
	for (int i = 0; i < dict_count(config); i++)
	{
		const Value *value = dict_value_at(config, i);

		appendStringInfo(&code, "%s%s=", i == 0 ? "{{ config(" : ",",
						 value_str(dict_key_at(config, i)));
		if (value_is(value, VALUE_STRING))
			appendStringInfo(&code, "\"%s\"", text_replace(value_str(value), "\"", "\\\""));
		else
			value_print(&code, value, false);
	}
	appendStringInfoString(&code, dict_count(config) > 0 ? ") }}" : "");
	return value_string_from(&code);
}

static void
add_test(Document *document, const TestSubject *subject, const Value *test, Value *column_name,
		 const List *tags)
{
	TestUse use = {.subject = subject};
	Value *written = read_form(document, &use, test);
	Value *metadata = dict_overlay(parser_constant(document->parser, METADATA_DEFAULTS), NULL);
	int line = document->place.line;
	Value *fields;
	Draft *draft;

	if (column_name != NULL)
		dict_store(written, parser_string(document->parser, "column_name"), column_name);
	read_arguments(document, &use, written);
	dict_set(metadata, "name", parser_string(document->parser, use.name));
	dict_set(metadata, "kwargs", use.arguments);
	dict_set_str(metadata, "namespace", use.package);

	draft = add_named_test(document, &use, metadata);
	draft->document = document;
	draft->subject = palloc(sizeof(Reference));
	*draft->subject = subject->reference;
	set_macro_call(document->parser, draft, &use, line);
	if (dict_count(use.config) > 0)
	{
		draft->given_test_config = use.config;
		draft->test_config = config_layer(document, RESOURCE_TEST, use.config);
	}
	draft->node.tags = texts_sorted_distinct(
		list_concat(value_strings(dict_get(draft->test_config, "tags")), tags));

	fields = draft->node.fields;
	dict_set(fields, "test_metadata", metadata);
	dict_set(fields, "column_name", column_name);
	dict_set(fields, "file_key_name", parser_string(document->parser, subject->file_key));
	if (use.description != NULL)
		dict_set(fields, "description", use.description);
}

/* Adds the tests of a node and of its columns, which columns_read() has checked. */
void
generic_tests_read(Document *document, const TestSubject *subject, const Value *tests,
				   const List *columns)
{
	const Engine *engine = document->parser->project->invocation->engine;
	ListCell *column_cell;
	ListCell *cell;

	foreach (column_cell, columns)
	{
		const Value *column = lfirst(column_cell);
		Value *name = dict_get(column, "name");
		List *tags = list_concat(column_tags(column), subject->tags);

		if (dict_get_bool(column, "quote", subject->quotes_columns))
			name = value_string(engine_quote_identifier(engine, value_str(name)));
		foreach (cell, sequence_items(generic_tests_of(document, column)))
			add_test(document, subject, lfirst(cell), name, tags);
	}
	foreach (cell, sequence_items(tests))
		add_test(document, subject, lfirst(cell), NULL, subject->tags);
}

static Value *
render_argument(const ArgumentScope *scope, const Value *value)
{
	Value *result;

	CHECK_FOR_INTERRUPTS();
	check_stack_depth();
	if (value_is(value, VALUE_STRING))
	{
		const char *text = value_str(value);

		if (text_is_call_of(text, "ref, source, var, env_var, doc"))
			text = psprintf("{{ %s }}", text);
		return context_render_native(scope->context, text, scope->node->file, scope->node->line);
	}
	if (value_is(value, VALUE_LIST))
	{
		result = value_list();
		for (int i = 0; i < value->list.count; i++)
			value_append(result, render_argument(scope, value->list.items[i]));
	}
	else if (value_is(value, VALUE_DICT))
	{
		result = value_dict();
		for (int i = 0; i < dict_count(value); i++)
			dict_store(result, dict_key_at(value, i),
					   render_argument(scope, dict_value_at(value, i)));
	}
	else
		result = value_copy(value);
	return result;
}

static Value *
render_arguments(void *state)
{
	const ArgumentScope *scope = state;
	const Value *written = dict_get(dict_get(scope->node->fields, "test_metadata"), "kwargs");
	Value *arguments = value_dict();

	for (int i = 0; i < dict_count(written); i++)
	{
		Value *key = dict_key_at(written, i);
		const Value *value = dict_value_at(written, i);
		bool is_column =
			value_is(value, VALUE_STRING) && strcmp(value_str(key), "column_name") == 0;

		dict_store(arguments, key, is_column ? value_copy(value) : render_argument(scope, value));
	}
	return arguments;
}

/* A test's arguments are rendered lazily, once the context has its ref() and source(). */
void
generic_test_provide_arguments(TemplateContext *context, const ProjectNode *node)
{
	ArgumentScope *scope = palloc(sizeof(ArgumentScope));

	*scope = (ArgumentScope){.context = context, .node = node};
	context_set_lazy(context, ARGUMENTS_NAME, render_arguments, scope);
}
