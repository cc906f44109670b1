/* A manifest, cut down to what dbt's state selectors compare and to where its relations are. */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "base/json.h"
#include "graph/fingerprint.h"
#include "graph/summary.h"
#include "jinja/python.h"
#include "project/semantic.h"
#include "project/tools.h"

#define DATE_LENGTH ((int) sizeof("2000-01-01") - 1)

#define NAME_CONFIG "database, schema, alias"
#define UNCOMPARED_CONFIG NAME_CONFIG ", tags, group"

/* dbt's entries and ours spell these differently in a source's config, but alike beside it. */
#define FRESHNESS_FIELDS "freshness, loaded_at_field, loaded_at_query"

/* What dbt compares of each type of node, beside the aspects that have selectors of their own. */
static const struct
{
	const char *type;
	const char *uncompared_config;
	const char *properties;
} types[] = {
	{"model", UNCOMPARED_CONFIG, "fqn, access, latest_version, deprecation_date"},
	{"source", FRESHNESS_FIELDS, "fqn, quoting, external"},
	{"exposure", "tags, meta", "fqn, type, owner, maturity, url, description, label, parents"},
	{"metric", "group, tags, meta", "type, description, label"},
	{"semantic_model", "",
	 "model, description, defaults, entities, dimensions, measures, primary_entity, group"},
	{"saved_query", "tags", "query_params, description, label, group, exports, tags"},
	{"unit_test", "", "model, versions, given, expect, overrides"},
	{"function", UNCOMPARED_CONFIG, "fqn, arguments, returns, overloads"},
	{NULL, UNCOMPARED_CONFIG, "fqn"},
};

/* The entries of a dict whose keys are in a list of words, or else all the others. */
static Value *
entries_of(const Value *dict, const char *keys, bool are_wanted)
{
	Value *entries = value_dict();

	for (int i = 0; i < dict_count(dict); i++)
		if (words_contain(keys, value_str(dict_key_at(dict, i))) == are_wanted)
			dict_store(entries, dict_key_at(dict, i), dict_value_at(dict, i));
	return entries;
}

/* JSON has a time as text, with or without the "T". */
static Value *
time_as_text(const Value *value)
{
	char *text = pstrdup(value_str(value));

	if (strspn(text, "0123456789-") == DATE_LENGTH && text[DATE_LENGTH] == 'T')
		text[DATE_LENGTH] = ' ';
	return value_string(text);
}

/*
 * The value as it would come back from JSON. Unless it is exact, keys that hold nothing are left
 * out: dbt writes every default, and each release of it has more.
 */
static Value *
comparable(Value *value, bool is_exact)
{
	Value *copy;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (value_is_sequence(value))
	{
		copy = value_list();
		for (int i = 0; i < value->list.count; i++)
			value_append(copy, comparable(value->list.items[i], is_exact));
		return copy;
	}
	if (value_is(value, VALUE_STRING) || value_is(value, VALUE_DATETIME) ||
		value_is(value, VALUE_DATE))
		return time_as_text(value);
	if (!value_is(value, VALUE_DICT))
		return value != NULL ? value : value_none();

	copy = value_dict();
	for (int i = 0; i < dict_count(value); i++)
	{
		const char *key = value_str(dict_key_at(value, i));
		Value *item = comparable(dict_value_at(value, i),
								 is_exact || words_contain("rows, macros, vars, env_vars", key));

		if (is_exact || value_is_true(item))
			dict_set(copy, key, item);
	}
	return copy;
}

static Value *
digest(Value *value, bool is_exact)
{
	return text_digest(json_write(comparable(value, is_exact),
								  &(JsonStyle){.sort_keys = true, .iso_times = true}));
}

Value *
code_digest(const char *code)
{
	char *text = text_strip(code);
	char *end = text;

	for (const char *c = text; *c != '\0'; c++)
		if (*c != '\r')
			*end++ = *c;
	*end = '\0';
	return text_digest(text);
}

static List *
one_or_several(Value *value)
{
	return value_is_sequence(value) || value_is_missing(value) ? sequence_items(value)
															   : list_make1(value);
}

/*
 * The hooks under both spellings of a key. Each may be text, a dict, or the JSON that
 * before_begin() and its kin give.
 */
static Value *
comparable_hooks(const Value *config, const char *when)
{
	Value *list = value_list();
	ListCell *cell;

	foreach (cell, list_concat(one_or_several(dict_get(config, psprintf("%s_hook", when))),
							   one_or_several(dict_get(config, psprintf("%s-hook", when)))))
	{
		Value *hook = lfirst(cell);

		if (value_is(hook, VALUE_STRING) && strncmp(text_strip(value_str(hook)), "{\"", 2) == 0)
			hook = json_read(value_str(hook));
		value_append(list, value_pair(code_digest(text_or(hook, "sql", value_str(hook))),
									  value_bool(dict_get_bool(hook, "transaction", true))));
	}
	return list;
}

static Value *
comparable_grants(const Value *written)
{
	Value *grants = value_dict();

	for (int i = 0; i < dict_count(written); i++)
		dict_store(grants, dict_key_at(written, i),
				   value_string_list(value_strings(dict_value_at(written, i))));
	return grants;
}

/* dbt 1.12 has each item of a property file's lists twice, and earlier releases once. */
static Value *
without_repeats(Value *value)
{
	Value *result = value_is(value, VALUE_DICT) ? value_dict() : value_list();

	check_stack_depth();
	if (!value_is(value, VALUE_DICT) && !value_is_sequence(value))
		return value;
	for (int i = 0; i < dict_count(value); i++)
		dict_store(result, dict_key_at(value, i), without_repeats(dict_value_at(value, i)));
	for (int i = 0; value_is_sequence(value) && i < value->list.count; i++)
		if (!python_contains(result, value->list.items[i]))
			value_append(result, value->list.items[i]);
	return result;
}

/* The unrendered config, with one spelling for each setting that has several. */
static Value *
comparable_config(const Value *entry)
{
	const Value *written = without_repeats(dict_get(entry, "unrendered_config"));
	bool is_generic_test = dict_count(dict_get(entry, "test_metadata")) > 0;
	Value *config = value_dict();

	for (int i = 0; i < dict_count(written); i++)
	{
		const char *key = value_str(dict_key_at(written, i));
		Value *value = dict_value_at(written, i);

		if (words_contain("pre-hook, pre_hook, post-hook, post_hook", key))
			continue;

		/* dbt has a generic test's settings as values or as text, depending on the test. */
		if (is_generic_test)
			value = value_string(value_str(value));
		else if (words_contain("tags, packages", key))
			value = value_string_list(texts_sorted_distinct(value_strings(value)));
		else if (strcmp(key, "grants") == 0 && value_is(value, VALUE_DICT))
			value = comparable_grants(value);

		/* An empty list or dict is the default, but false and 0 need not be. */
		if (value_is_true(value) || value_is(value, VALUE_BOOL) || value_is(value, VALUE_INT))
			dict_set(config, key, value);
	}
	dict_set(config, "pre-hook", comparable_hooks(written, "pre"));
	dict_set(config, "post-hook", comparable_hooks(written, "post"));
	return config;
}

/* dbt gives a date the time zone of its own machine, so only the day can be compared. */
static Value *
deprecation_day(const Value *entry)
{
	const char *date = dict_get_str(entry, "deprecation_date");

	return date != NULL ? value_string_n(date, pg_mbcliplen(date, (int) strlen(date), DATE_LENGTH))
						: value_none();
}

static Value *
properties_digest(const Value *entry, const char *keys)
{
	Value *fields = dict_overlay(entry, NULL);
	Value *exports = value_list();
	ListCell *cell;

	/* An export's own config is filled in from the target. */
	foreach (cell, sequence_items(dict_get(entry, "exports")))
		value_append(exports, entries_of(lfirst(cell), "name, unrendered_config", true));
	dict_set(fields, "exports", exports);
	dict_set(fields, "deprecation_date", deprecation_day(entry));
	dict_set(fields, "parents",
			 value_string_list(texts_sorted_distinct(
				 value_strings(dict_get(dict_get(entry, "depends_on"), "nodes")))));
	return digest(entries_of(fields, keys, true), false);
}

static Value *
column_descriptions(const Value *entry)
{
	const Value *columns = dict_get(entry, "columns");
	Value *descriptions = value_dict();

	for (int i = 0; i < dict_count(columns); i++)
		dict_store(descriptions, dict_key_at(columns, i),
				   value_string(text_or(dict_value_at(columns, i), "description", "")));
	return descriptions;
}

static Value *
contract_of(const Value *entry)
{
	const Value *written = dict_get(entry, "columns");
	Value *contract =
		comparable(entries_of(entry, "name, original_file_path, constraints", true), false);
	Value *columns = value_dict();

	for (int i = 0; i < dict_count(written); i++)
		dict_store(columns, dict_key_at(written, i),
				   comparable(entries_of(dict_value_at(written, i), "data_type, constraints", true),
							  false));
	dict_set(contract, "columns", columns);
	dict_set(contract, "is_versioned", value_bool(dict_get_str(entry, "version") != NULL));
	dict_set(contract, "deprecation_day", deprecation_day(entry));
	dict_set_str(contract, "materialized", text_or(dict_get(entry, "config"), "materialized", ""));
	return contract;
}

/* A generic test's code is a call of its macro, and of config(). */
static Value *
body_digest(const Value *entry, const char *type, Value *configs)
{
	if (strcmp(type, "seed") == 0)
		return value_string(text_or(dict_get(entry, "checksum"), "checksum", ""));
	if (dict_count(dict_get(entry, "test_metadata")) > 0)
		return configs;
	return code_digest(text_or(entry, "raw_code", ""));
}

static bool
has_relation(const Value *entry, const char *type)
{
	return words_contain("model, seed, snapshot, function", type) &&
		   strcmp(text_or(dict_get(entry, "config"), "materialized", ""), "ephemeral") != 0 &&
		   dict_get_str(entry, "schema") != NULL && dict_get_str(entry, "alias") != NULL;
}

static Value *
summary_of_entry(const Project *project, const Value *entry)
{
	const char *type = text_or(entry, "resource_type", "");
	Value *summary = value_dict();
	Value *config = comparable_config(entry);
	Value *relation = entries_of(config, NAME_CONFIG, true);
	int row = 0;

	while (types[row].type != NULL && strcmp(types[row].type, type) != 0)
		row++;
	config = entries_of(config, types[row].uncompared_config, false);
	if (strcmp(type, "source") == 0)
	{
		relation =
			comparable(dict_pick(entry, project_flag(project, FLAG_COMPARE_UNRENDERED)
											? "unrendered_database, unrendered_schema, identifier"
											: "database, schema, identifier"),
					   false);
		dict_update(config, comparable(entries_of(entry, FRESHNESS_FIELDS, true), false));
	}
	dict_set(summary, "configs", digest(config, true));
	dict_set(summary, "relation", digest(relation, true));
	dict_set(summary, "properties", properties_digest(entry, types[row].properties));
	if (dict_get(entry, "raw_code") != NULL)
		dict_set(summary, "body", body_digest(entry, type, dict_get(summary, "configs")));
	if (words_contain("model, seed, snapshot", type))
	{
		dict_set(summary, "description", text_digest(text_or(entry, "description", "")));
		dict_set(summary, "column_descriptions", digest(column_descriptions(entry), true));
	}
	if (has_relation(entry, type))
	{
		Value *name = value_list();

		value_append(name, value_string_or_none(dict_get_str(entry, "database")));
		value_append(name, dict_get(entry, "schema"));
		value_append(name, dict_get(entry, "alias"));
		dict_set(summary, "name", name);
	}
	if (strcmp(type, "model") == 0 && dict_get_bool(dict_get(entry, "contract"), "enforced", false))
		dict_set(summary, "contract", contract_of(entry));
	if (strcmp(text_or(dict_get(entry, "checksum"), "name", ""), "path") == 0)
		dict_set(summary, "is_known_by_path", value_bool(true));
	return summary;
}

/* Whether the entry's unrendered config has what its code gives to config(), in dbt's spelling. */
static bool
has_spelled_keywords(const Project *project, const Value *entry)
{
	const Value *config = dict_get(entry, "unrendered_config");

	/* A generic test's are comparable as they are, unless they are dumps of syntax trees. */
	if (dict_count(dict_get(entry, "test_metadata")) > 0)
		return strstr(value_repr(config), "Keyword(key=") != NULL;
	if (strcmp(text_or(entry, "resource_type", ""), "model") == 0 &&
		model_literal_config(project, text_or(entry, "package_name", ""),
							 text_or(entry, "raw_code", "")) != NULL)
		return false;
	return dict_count(config) > 0 && strstr(text_or(entry, "raw_code", ""), "config") != NULL &&
		   (strcmp(text_or(entry, "language", "sql"), "sql") == 0 ||
			strcmp(text_or(entry, "resource_type", ""), "function") == 0);
}

/*
 * An entry as the present dbt would write it. Each release has its own spelling for the arguments
 * of config(), so they are read anew.
 */
static Value *
upgraded_entry(const Project *project, const Value *written)
{
	Value *entry = dict_overlay(written, NULL);

	if (dict_get(entry, "raw_sql") != NULL)
		dict_set(entry, "raw_code", dict_get(entry, "raw_sql"));
	dict_set_str(entry, "access", text_or(entry, "access", "protected"));
	if (project_flag(project, FLAG_COMPARE_UNRENDERED) && has_spelled_keywords(project, entry))
	{
		const JinjaTemplate *code = jinja_parse(text_or(entry, "raw_code", ""),
												text_or(entry, "original_file_path", "state"), 1);

		dict_set(entry, "unrendered_config",
				 dict_overlay(dict_get(entry, "unrendered_config"),
							  jinja_written_keywords(code, "config")));
	}
	return entry;
}

Value *
summary_of_manifest(const Project *project, const Value *manifest)
{
	const char *schema = text_or(dict_get(manifest, "metadata"), "dbt_schema_version", "");
	const Value *written_macros = dict_get(manifest, "macros");
	const Value *sections = entries_of(
		manifest,
		"nodes, sources, exposures, metrics, semantic_models, saved_queries, unit_tests, functions",
		true);
	Value *summary = value_dict();
	Value *nodes = value_dict();
	Value *macros = value_dict();

	if (strstr(schema, "/manifest/") == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the state is not a manifest"),
				errdetail("Its metadata has no dbt_schema_version of one."));
	if (words_contain("v1.json, v2.json, v3.json", strrchr(schema, '/') + 1))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("the state's manifest is from before dbt 1.0"),
				errdetail("Its schema is %s.", schema));
	for (int i = 0; i < dict_count(sections); i++)
	{
		const Value *section = dict_value_at(sections, i);

		for (int k = 0; k < dict_count(section); k++)
			dict_store(
				nodes, dict_key_at(section, k),
				summary_of_entry(project, upgraded_entry(project, dict_value_at(section, k))));
	}
	for (int i = 0; i < dict_count(written_macros); i++)
		dict_store(macros, dict_key_at(written_macros, i),
				   code_digest(text_or(dict_value_at(written_macros, i), "macro_sql", "")));
	dict_set(summary, "nodes", nodes);
	dict_set(summary, "macros", macros);
	return summary;
}

/* Without the name of this database, which a restored copy may not have. */
Value *
summary_of_node(const Project *project, const ProjectNode *node)
{
	const Engine *engine = project->invocation->engine;
	Value *entry = semantic_entry(project, node);

	if (node_is_in_schema(node) && engine->traits->is_local)
		dict_remove(entry, "database");
	return summary_of_entry(project, entry);
}

static void
append_member(StringInfo json, const char *key, const Value *value)
{
	appendStringInfo(json, "%s%s: %s", json->data[json->len - 1] == '{' ? "" : ", ",
					 json_write(value_string(key), NULL), json_write(value, NULL));
}

Value *
summary_of_project(const Project *project)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "summary", ALLOCSET_DEFAULT_SIZES);
	List *macros = macro_set_list(project->macros);
	MemoryContext caller;
	StringInfoData json;
	ListCell *cell;

	initStringInfo(&json);
	caller = MemoryContextSwitchTo(scratch);
	appendStringInfoString(&json, "{\"nodes\": {");
	foreach (cell, project->nodes)
	{
		const ProjectNode *node = lfirst(cell);

		append_member(&json, node->unique_id, summary_of_node(project, node));
		MemoryContextReset(scratch);
	}
	appendStringInfoString(&json, "}, \"macros\": {");
	foreach (cell, macros)
	{
		const Macro *macro = lfirst(cell);

		if (!macro->is_builtin)
			append_member(&json, macro_unique_id(macro), code_digest(macro->text));
	}
	appendStringInfoString(&json, "}}");
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
	return value_string_from(&json);
}

Value *
summary_relations(const Value *summary)
{
	const Value *nodes = dict_get(summary, "nodes");
	Value *relations = value_dict();

	for (int i = 0; i < dict_count(nodes); i++)
		if (dict_get(dict_value_at(nodes, i), "name") != NULL)
			dict_store(relations, dict_key_at(nodes, i), dict_get(dict_value_at(nodes, i), "name"));
	return relations;
}
