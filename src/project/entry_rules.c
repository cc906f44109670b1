/* dbt's rules for dbt_project.yml and for an entry of a property file, beyond their shapes. */
#include "postgres.h"

#include "base/project_files.h"
#include "context/warnings.h"
#include "project/parser.h"

/* Names of the template context, which a package's name would hide. */
#define RESERVED_NAMES                                                                             \
	"_sql_results, adapter, api, column, config, context, database, env, env_var, exceptions, "    \
	"execute, flags, fromjson, fromyaml, graph, invocation_id, load_agate_table, load_result, "    \
	"log, model, modules, post_hooks, pre_hooks, ref, render, return, run_started_at, schema, "    \
	"source, sql, sql_now, store_raw_result, store_result, target, this, tojson, toyaml, "         \
	"try_or_compiler_error, var, write"

#define LONGEST_METRIC_NAME 250

static void
refuse(Document *document, const Value *culprit, const char *message)
{
	document_point(document, culprit);
	ereport(document->parser->refusal_level, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
			errmsg_internal("%s", message));
}

/* dbt deprecates the first two keys, and the others if they have another value than its default. */
static void
check_deprecated_settings(Document *document)
{
	static const char *const deprecated[][4] = {
		{"source-paths", "ConfigSourcePathDeprecation", "", "Write \"model-paths\"."},
		{"data-paths", "ConfigDataPathDeprecation", "", "Write \"seed-paths\"."},
		{"log-path", "ConfigLogPathDeprecation", "logs", "Use --log-path or DBT_LOG_PATH."},
		{"target-path", "ConfigTargetPathDeprecation", "target",
		 "Use --target-path or DBT_TARGET_PATH."},
	};

	for (size_t i = 0; i < lengthof(deprecated); i++)
	{
		const Value *value = dict_get(document->root, deprecated[i][0]);

		document_point(document, value);
		if (value != NULL && strcmp(value_str(value), deprecated[i][2]) != 0)
			warn_of_deprecation(document->parser->project->invocation, deprecated[i][1],
								psprintf("the key \"%s\"", deprecated[i][0]), deprecated[i][3]);
	}
}

static void
check_renamed_setting(Document *document, const char *old_key, const char *key)
{
	if (dict_get(document->root, old_key) != NULL && dict_get(document->root, key) != NULL)
		refuse(document, dict_get(document->root, old_key),
			   psprintf("\"%s\" and \"%s\" cannot both be given", old_key, key));
}

void
rules_check_settings(Document *document)
{
	const Value *name = dict_get(document->root, "name");
	const Value *version = dict_get(document->root, "config-version");

	document_enter(document);
	shape_check(document, document->root, "project");
	if (words_contain(RESERVED_NAMES, value_str(name)))
		refuse(document, name,
			   psprintf("a project cannot be named \"%s\", which templates use", value_str(name)));
	check_renamed_setting(document, "source-paths", "model-paths");
	check_renamed_setting(document, "data-paths", "seed-paths");
	if (value_is(version, VALUE_INT) && version->integer != 2)
		refuse(document, version, "\"config-version\" must be 2");
	check_deprecated_settings(document);
	document_leave(document);
}

/* dbt-postgres supports no type of catalog. Other adapters do, but here none has an effect. */
void
rules_check_catalogs(Parser *parser)
{
	const PackageFile *file = package_file(parser, linitial(parser->packages), CATALOGS_FILE);
	Document *document;
	const Value *catalogs;

	if (file == NULL)
		return;
	document = document_read(parser, file);
	catalogs = dict_get(document->root, "catalogs");
	document_enter(document);
	if (dict_count(document->root) == 0)
		refuse(document, document->root, CATALOGS_FILE " cannot be empty");
	else if (catalogs != NULL && !value_is_sequence(catalogs))
		refuse(document, catalogs, "\"catalogs\" must be a list");
	else if (value_is_true(catalogs) &&
			 strcmp(engine_sql_type(parser->project->invocation->engine), "postgres") == 0)
		refuse(document, linitial(sequence_items(catalogs)),
			   "PostgreSQL has no catalog integrations");
	else if (value_is_true(catalogs))
		ereport(parser->warning_level, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("the catalogs in \"%s\" are not used", CATALOGS_FILE),
				errdetail("Catalog integrations are not supported."));
	document_leave(document);
}

static void
check_older_keys(Document *document, const Value *entry)
{
	static const char *const keys[] = {"meta", "docs", "contract"};

	for (size_t i = 0; i < lengthof(keys); i++)
		if (dict_get(entry, keys[i]) != NULL &&
			dict_get(dict_get(entry, "config"), keys[i]) != NULL)
			refuse(document, dict_get(entry, keys[i]),
				   psprintf("\"%s\" is set both under \"config\" and beside it", keys[i]));
}

static void
explain_early_hook(void *arg)
{
	errhint("dbt renders this hook as it reads the file. Write it under the node's own config, as "
			"\"pre_hook\" or \"post_hook\".");
}

/* Renders hooks as dbt does while it reads their file, only to fail where dbt would. */
static void
try_early_hooks(Document *document, const Value *config, const char *keys)
{
	ErrorContextCallback callback = {error_context_stack, explain_early_hook};
	const Value *hooks = dict_pick(config, keys);
	ListCell *cell;

	error_context_stack = &callback;
	for (int i = 0; i < dict_count(hooks); i++)
	{
		Value *setting = dict_value_at(hooks, i);

		foreach (cell, value_is_sequence(setting) ? sequence_items(setting) : list_make1(setting))
		{
			Value *sql = dict_get(lfirst(cell), "sql");

			(void) document_render(document, sql != NULL ? sql : lfirst(cell), NULL);
		}
	}
	error_context_stack = callback.previous;
}

/* Here a hook is rendered when it runs. dbt does so only for an entry's pre_hook and post_hook. */
static void
check_hooks(Document *document, const Value *entry)
{
	ListCell *cell;

	if (document->parser->refusal_level != ERROR)
		return;
	try_early_hooks(document, dict_get(entry, "config"), "pre-hook, post-hook");
	foreach (cell, sequence_items(dict_get(entry, "versions")))
		try_early_hooks(document, dict_get(lfirst(cell), "config"), HOOK_KEYS);
}

static void
check_column_filters(Document *document, const Value *version)
{
	int count = 0;
	ListCell *cell;

	foreach (cell, sequence_items(dict_get(version, "columns")))
	{
		const Value *include = dict_get(lfirst(cell), "include");
		bool takes_all =
			value_is(include, VALUE_STRING) && words_contain("all, *", value_str(include));

		if (dict_get(lfirst(cell), "name") != NULL)
			continue;
		if (++count > 1)
			refuse(document, lfirst(cell),
				   "a version can have only one \"include\" among its columns");
		if (!takes_all && !value_is_sequence(include))
			refuse(document, include, "\"include\" must be \"all\" or a list of columns");
		if (!takes_all && value_is_true(dict_get(lfirst(cell), "exclude")))
			refuse(document, lfirst(cell), "\"exclude\" goes only with \"include: all\"");
	}
}

static void
check_versions(Document *document, const Value *model)
{
	Value *seen = value_dict();
	ListCell *cell;

	foreach (cell, sequence_items(dict_get(model, "versions")))
	{
		const char *version = value_str(dict_get(lfirst(cell), "v"));

		if (dict_get(seen, version) != NULL)
			refuse(document, lfirst(cell), psprintf("version %s is listed twice", version));
		dict_set(seen, version, value_none());
		check_column_filters(document, lfirst(cell));
	}
}

static void
check_owner(Document *document, const Value *entry)
{
	const Value *owner = dict_get(entry, "owner");

	if (value_is_missing(dict_get(owner, "name")) && value_is_missing(dict_get(owner, "email")))
		refuse(document, owner, "an owner needs a name or an email");
}

static bool
is_word(const char *text)
{
	for (const char *c = text; *c != '\0'; c++)
		if (!IS_HIGHBIT_SET(*c) && !isalnum((unsigned char) *c) && *c != '_')
			return false;
	return true;
}

static void
check_exposure_name(Document *document, const Value *exposure)
{
	const char *name = dict_get_str(exposure, "name");

	if (!is_word(text_replace(name, "-", "_")))
		warn_of_deprecation(
			document->parser->project->invocation, "ExposureNameDeprecation",
			psprintf("names of exposures such as \"%s\"", name),
			"Use letters, digits and underscores, and put the rest into \"label\".");
}

static void
check_metric_name(Document *document, const Value *metric)
{
	const char *name = text_or(metric, "name", "");

	if (strchr(name, ' ') != NULL)
		refuse(document, metric, "a metric's name cannot contain spaces");
	else if (IS_HIGHBIT_SET(name[0]) || !isalpha((unsigned char) name[0]))
		refuse(document, metric, "a metric's name must begin with a letter");
	else if (!is_word(name))
		refuse(document, metric,
			   "a metric's name must contain only letters, numbers and underscores");
	else if (strlen(name) > LONGEST_METRIC_NAME)
		refuse(document, metric,
			   psprintf("a metric's name cannot contain more than %d characters",
						LONGEST_METRIC_NAME));
}

static void
check_inline_metrics(Document *document, const Value *model)
{
	ListCell *cell;

	foreach (cell, sequence_items(dict_get(model, "metrics")))
		check_metric_name(document, lfirst(cell));
}

static void
check_loaded_at_fields(Document *document, const Value *source)
{
	ListCell *cell;

	foreach (cell, lcons(unconstify(Value *, source), sequence_items(dict_get(source, "tables"))))
	{
		const Value *field = dict_get(lfirst(cell), "loaded_at_field");

		if (value_is(field, VALUE_STRING) && !value_is_true(field))
			refuse(document, field, "\"loaded_at_field\" cannot be an empty string");
	}
}

static void
check_tested_versions(Document *document, const Value *test)
{
	const Value *versions = dict_get(test, "versions");

	if (value_is_true(dict_get(versions, "include")) &&
		value_is_true(dict_get(versions, "exclude")))
		refuse(document, versions, "a unit test cannot both include and exclude versions");
}

static void
check_group_is_new(Document *document, const Value *group)
{
	int count = 0;
	ListCell *cell;

	foreach (cell,
			 registry_get(document->parser->project->index->groups, dict_get_str(group, "name")))
		count +=
			strcmp(dict_get_str(lfirst(cell), "package_name"), document->file->package->name) == 0;
	if (count > 1)
		refuse(document, group,
			   psprintf("two groups are named \"%s\"", dict_get_str(group, "name")));
}

static const struct
{
	const char *sections;
	void (*check)(Document *document, const Value *entry);
} entry_rules[] = {
	{"models, seeds, snapshots, analyses, functions", check_older_keys},
	{"models, seeds, snapshots, functions", check_hooks},
	{"models", check_versions},
	{"models", check_inline_metrics},
	{"exposures, groups", check_owner},
	{"exposures", check_exposure_name},
	{"groups", check_group_is_new},
	{"metrics", check_metric_name},
	{"sources", check_loaded_at_fields},
	{"unit_tests", check_tested_versions},
};

static const char *
shape_of(const char *section, const Value *entry)
{
	if (strcmp(section, "sources") == 0 && dict_get(entry, "overrides") != NULL)
		return "source_override";
	if (strcmp(section, "metrics") == 0 && dict_get(entry, "type_params") == NULL)
		return "inline_metric";
	return section;
}

void
rules_check_entry(Document *document, const char *section, const Value *entry)
{
	if (document->parser->refusal_level < WARNING)
		return;
	shape_check(document, entry, shape_of(section, entry));
	document_point(document, entry);
	for (size_t i = 0; i < lengthof(entry_rules); i++)
		if (words_contain(entry_rules[i].sections, section))
			entry_rules[i].check(document, entry);
}
