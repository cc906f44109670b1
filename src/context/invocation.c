/* The names that describe the command: target, flags, var and the like. */
#include "postgres.h"

#include "miscadmin.h"
#include "postmaster/postmaster.h"
#include "utils/formatting.h"

#include "base/client.h"
#include "base/dbt_version.h"
#include "base/compat.h"
#include "base/report.h"
#include "base/yaml_value.h"
#include "context/internal.h"
#include "context/warnings.h"
#include "jinja/python.h"

/* What dbt-postgres gives for the keys that a profile leaves out. */
#define CONNECTION_DEFAULTS                                                                        \
	"{connect_timeout: 10, role: null, search_path: null, keepalives_idle: 0, sslmode: null, "     \
	"sslcert: null, sslkey: null, sslrootcert: null, "                                             \
	"application_name: dbt, autocommit: false, retries: 1}"

/* dbt's flags that have no counterpart here, with their defaults. */
static const struct
{
	const char *name;
	bool value;
} fixed_flags[] = {
	{"cache_selected_only", false},
	{"debug", false},
	{"log_cache_events", false},
	{"partial_parse", true},
	{"print", true},
	{"quiet", false},
	{"send_anonymous_usage_stats", false},
	{"static_parser", true},
	{"use_colors", true},
	{"use_experimental_parser", false},
	{"write_json", true},
};

static Value *
copy_of_dict(const Value *dict)
{
	return value_is(dict, VALUE_DICT) ? value_copy(dict) : value_dict();
}

static void
set_default(Value *dict, const char *key, Value *value)
{
	if (dict_get(dict, key) == NULL)
		dict_set(dict, key, value);
}

static Value *
target_field(TemplateContext *context, const char *name)
{
	return value_string_or_none(dict_get_str(context->invocation->target, name));
}

static Value *
make_target(TemplateContext *context)
{
	Value *target = copy_of_dict(context->invocation->target);

	set_default(target, "target_name", target_field(context, "name"));
	set_default(target, "dbname", target_field(context, "database"));
	if (strcmp(value_str(target_field(context, "type")), "trino") == 0)
		set_default(target, "catalog", target_field(context, "database"));
	set_default(target, "user", value_string(GetUserNameFromId(GetUserId(), false)));
	set_default(target, "host", value_string("localhost"));
	set_default(target, "port", value_int(PostPortNumber));
	if (strcmp(value_str(target_field(context, "type")), "postgres") == 0)
		return dict_overlay(yaml_read(CONNECTION_DEFAULTS, "defaults", NULL), target);
	return target;
}

static Value *
make_database(TemplateContext *context)
{
	return target_field(context, "database");
}

static Value *
make_schema(TemplateContext *context)
{
	return target_field(context, "schema");
}

static Value *
make_arguments(TemplateContext *context)
{
	const Invocation *invocation = context->invocation;
	Value *arguments = run_options_as_flags(invocation->options);

	dict_set_str(arguments, "which", invocation->command);
	dict_set(arguments, "vars", copy_of_dict(invocation->vars));
	set_default(arguments, "invocation_command",
				value_string(psprintf("dbt %s", invocation->command)));
	set_default(arguments, "indirect_selection", value_string("eager"));
	for (size_t i = 0; i < lengthof(fixed_flags); i++)
		set_default(arguments, fixed_flags[i].name, value_bool(fixed_flags[i].value));
	return arguments;
}

static Value *
make_flags(TemplateContext *context)
{
	Value *arguments = make_arguments(context);
	Value *flags = value_dict();

	for (int i = 0; i < dict_count(arguments); i++)
	{
		const char *name = value_str(dict_key_at(arguments, i));

		dict_set(flags, asc_toupper(name, strlen(name)), dict_value_at(arguments, i));
	}
	return flags;
}

Value *
invocation_metadata(const Invocation *invocation)
{
	Value *env = dict_overlay(invocation->env, NULL);
	Value *metadata = value_dict();
	ListCell *cell;

	foreach (cell, list_concat(value_strings(dict_get(env, METADATA_ORDER_KEY)),
							   value_strings(value_elements(env))))
	{
		const char *name = lfirst(cell);

		if (strncmp(name, METADATA_PREFIX, strlen(METADATA_PREFIX)) == 0 &&
			dict_get(env, name) != NULL)
			dict_set_str(metadata, name + strlen(METADATA_PREFIX), value_str(dict_get(env, name)));
	}
	return metadata;
}

static Value *
make_metadata(TemplateContext *context)
{
	return invocation_metadata(context->invocation);
}

static Value *
itertools_attribute(void *invocation, const char *name)
{
	warn_of_deprecation(invocation, "ModulesItertoolsUsageDeprecation", "modules.itertools",
						"Use Jinja's loops and filters.");
	return jinja_attribute(python_module("itertools"), name);
}

static const ValueClass deprecated_itertools = {.name = "itertools",
												.attribute = itertools_attribute};

static Value *
make_modules(TemplateContext *context)
{
	static const char *const names[] = {"pytz", "datetime", "re"};
	Value *modules = value_dict();

	for (size_t i = 0; i < lengthof(names); i++)
		dict_set(modules, names[i], python_module(names[i]));
	dict_set(modules, "itertools",
			 value_object(&deprecated_itertools, unconstify(Invocation *, context->invocation)));
	return modules;
}

static Value *
make_project_name(TemplateContext *context)
{
	return value_string_or_none(context->macros ? macro_set_root(context->macros)
												: context->package);
}

static Value *
make_selected(TemplateContext *context)
{
	const Invocation *invocation = context->invocation;
	Value *ids = value_list();

	if (invocation->selected == NULL || context->phase != CONTEXT_EXECUTE)
		return ids;
	for (int i = 0; i < invocation->selected->list.count; i++)
		value_append(ids, invocation->selected->list.items[i]);
	for (int i = 0; i < dict_count(invocation->selected_ephemerals); i++)
		value_append(ids, dict_key_at(invocation->selected_ephemerals, i));
	return ids;
}

static Value *
make_started_at(TemplateContext *context)
{
	return value_utc_datetime(context->invocation->started_at);
}

static Value *
make_invocation_id(TemplateContext *context)
{
	return value_string_or_none(context->invocation->id);
}

/* Each worker parses the project, and all must read the same. */
static Value *
make_thread_id(TemplateContext *context)
{
	return value_string(context->phase == CONTEXT_EXECUTE ? context->invocation->thread_id
														  : MAIN_THREAD);
}

static Value *
make_version(TemplateContext *context)
{
	return value_string(DBT_VERSION);
}

static Value *
make_sql_now(TemplateContext *context)
{
	return value_string("now()");
}

const ContextProperty invocation_properties[] = {
	{"target", make_target},
	{"env", make_target},
	{"database", make_database},
	{"schema", make_schema},
	{"flags", make_flags},
	{"invocation_args_dict", make_arguments},
	{"dbt_metadata_envs", make_metadata},
	{"modules", make_modules},
	{"project_name", make_project_name},
	{"selected_resources", make_selected},
	{"run_started_at", make_started_at},
	{"invocation_id", make_invocation_id},
	{"thread_id", make_thread_id},
	{"dbt_version", make_version},
	{"sql_now", make_sql_now},
	{NULL},
};

/* The dicts that var() reads, the strongest first. */
static List *
var_scopes(const TemplateContext *context)
{
	return lcons(context->invocation->vars, list_copy(context->var_scopes));
}

static const Value *
find_var(const TemplateContext *context, const Value *name)
{
	List *scopes = var_scopes(context);
	ListCell *cell;

	foreach (cell, scopes)
	{
		const Value *value = dict_lookup(lfirst(cell), name);

		if (value != NULL)
			return value;
	}
	return NULL;
}

static void
report_missing_var(const TemplateContext *context, const char *name)
{
	List *scopes = var_scopes(context);
	List *known = NIL;
	ListCell *cell;

	foreach (cell, scopes)
	{
		for (int i = 0; i < dict_count(lfirst(cell)); i++)
			known = lappend(known, pstrdup(value_str(dict_key_at(lfirst(cell), i))));
	}
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_PARAMETER),
			errmsg("required var \"%s\" was not found", name),
			errhint("Pass it in the vars argument, or give var() a default."),
			errhint_nearest(name, known));
}

static Value *
var_call(void *state, const CallArgs *args)
{
	TemplateContext *context = state;
	Value *name;
	Value *fallback;
	const Value *value;

	call_bind(args, "var(var_name, default?)", &name, &fallback);
	value = find_var(context, name);
	if (value == NULL)
	{
		if (fallback == NULL && (context->phase != CONTEXT_PARSE || context->has_configured_vars))
			report_missing_var(context, value_str(name));
		return fallback != NULL ? fallback : value_none();
	}

	if (!value_is(value, VALUE_STRING) || context->has_configured_vars)
		return value_copy(value);
	return value_string(
		context_render_text(context, value_str(value), psprintf("var \"%s\"", value_str(name)), 1));
}

static Value *
var_has_var(void *state, const CallArgs *args)
{
	Value *name;

	call_bind(args, "has_var(var_name)", &name);
	return value_bool(find_var(state, name) != NULL);
}

static const ValueMethod var_methods[] = {{"has_var", var_has_var}, {NULL}};
static const ValueClass var_class = {.name = "Var", .methods = var_methods, .call = var_call};

Value *
var_value(TemplateContext *context)
{
	return value_object(&var_class, context);
}
