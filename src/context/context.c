/* A template's names: where each comes from, and rendering with them. */
#include "postgres.h"

#include "miscadmin.h"

#include "base/time_limit.h"
#include "context/internal.h"
#include "context/package.h"
#include "context/shared.h"

typedef struct LazyName
{
	Value *(*make)(void *state);
	void *state;
} LazyName;

static const ValueClass lazy_class = {.name = "lazy"};

static Value *
make_api(TemplateContext *context)
{
	Value *api = value_dict();

	dict_set(api, "Relation", relation_class_value(context));
	dict_set(api, "Column", column_class_value(context));
	return api;
}

static Value *
make_builtins(TemplateContext *context)
{
	return namespace_value(context, NULL, false);
}

static Value *
make_context(TemplateContext *context)
{
	return namespace_value(context, NULL, true);
}

static Value *
make_execute(TemplateContext *context)
{
	return value_bool(context->phase == CONTEXT_EXECUTE);
}

static Value *
make_none(TemplateContext *context)
{
	return value_none();
}

static const ContextProperty general_properties[] = {
	{"var", var_value},
	{"builtins", make_builtins},
	{"context", make_context},
	{NULL},
};

/* Those that configuration files do not have. */
static const ContextProperty node_properties[] = {
	{"adapter", adapter_value},		  {"api", make_api},
	{"column", column_class_value},	  {"exceptions", exceptions_value},
	{"execute", make_execute},		  {"pre_hooks", make_none},
	{"post_hooks", make_none},		  {"sql", make_none},
	{"validation", validation_value}, {NULL},
};

static Value *
make_property(TemplateContext *context, const ContextProperty *property, const char *name)
{
	for (; property->name != NULL; property++)
	{
		if (strcmp(property->name, name) == 0)
			return property->make(context);
	}
	return NULL;
}

static Value *
make_function(TemplateContext *context, const ValueMethod *function, const char *name)
{
	for (; function->name != NULL; function++)
	{
		if (strcmp(function->name, name) == 0)
			return value_function(function->name, function->call, context);
	}
	return NULL;
}

static Value *
make_builtin(TemplateContext *context, const char *name)
{
	Value *value = make_property(context, general_properties, name);

	if (value == NULL)
		value = make_function(context, general_functions, name);
	if (value == NULL)
		value = make_property(context, invocation_properties, name);
	if (value == NULL && context->phase != CONTEXT_YAML)
		value = make_property(context, node_properties, name);
	if (value == NULL && context->phase != CONTEXT_YAML)
		value = make_function(context, statement_functions, name);
	return value;
}

/* Once made, a value is kept, since templates may change it. */
Value *
context_get_builtin(TemplateContext *context, const char *name)
{
	Value *value = dict_get(context->names, name);
	const LazyName *lazy = value_state(value, &lazy_class);
	MemoryContext caller;

	if (value != NULL && lazy == NULL)
		return value;

	caller = MemoryContextSwitchTo(context->memory);
	value = lazy != NULL ? lazy->make(lazy->state) : make_builtin(context, name);
	if (value != NULL)
		dict_set(context->names, name, value);
	MemoryContextSwitchTo(caller);
	return value;
}

/* A macro is bound once, since each call names it anew and no value is freed during a render. */
Value *
context_bind_macro(TemplateContext *context, const Macro *macro)
{
	Value address = {.kind = VALUE_INT, .integer = (int64) (intptr_t) macro};
	Value *bound = dict_lookup(context->bound, &address);

	if (bound == NULL)
	{
		const JinjaMacro *parsed = macro_parsed(macro);
		MemoryContext caller = MemoryContextSwitchTo(context->memory);

		bound = jinja_bind_macro(parsed, &context->macro_host);
		dict_store(context->bound, value_int(address.integer), bound);
		MemoryContextSwitchTo(caller);
	}
	return bound;
}

static Value *
bind_package(TemplateContext *context, const char *name)
{
	if (dict_get(context->bound, name) == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(context->memory);

		dict_set(context->bound, name, namespace_value(context, pstrdup(name), true));
		MemoryContextSwitchTo(caller);
	}
	return dict_get(context->bound, name);
}

Value *
context_get(TemplateContext *context, const char *name)
{
	Value *override = dict_get(context->overrides, name);

	if (override != NULL)
		return override;
	if (context->macros != NULL)
	{
		const Macro *macro = macro_find(context->macros, context->package, name);

		if ((macro == NULL || macro->is_builtin) && macro_set_has_package(context->macros, name))
			return bind_package(context, name);
		if (macro != NULL || (macro = macro_find_other_variant(context->macros, name)) != NULL)
			return context_bind_macro(context, macro);
	}
	return context_get_builtin(context, name);
}

Value *
context_get_in_package(TemplateContext *context, const char *package, const char *name)
{
	const Macro *macro = macro_find_in(context->macros, package, name);
	Value *override = NULL;

	if (context->overrides != NULL)
		override = dict_get(context->overrides, psprintf("%s.%s", package, name));
	if (override != NULL)
		return override;
	if (macro == NULL && (macro = macro_find_other_variant(context->macros, name)) != NULL &&
		macro_find_in(context->macros, package, macro->name) != macro)
		return NULL;
	return macro == NULL ? NULL : context_bind_macro(context, macro);
}

static void
add_property_names(Value *keys, const ContextProperty *property)
{
	for (; property->name != NULL; property++)
		dict_set(keys, property->name, value_none());
}

static void
add_function_names(Value *keys, const ValueMethod *function)
{
	for (; function->name != NULL; function++)
		dict_set(keys, function->name, value_none());
}

Value *
context_builtin_names(const TemplateContext *context)
{
	Value *keys = value_dict();

	dict_update(keys, context->names);
	add_property_names(keys, general_properties);
	add_property_names(keys, invocation_properties);
	add_function_names(keys, general_functions);
	if (context->phase != CONTEXT_YAML)
	{
		add_property_names(keys, node_properties);
		add_function_names(keys, statement_functions);
	}
	return keys;
}

static Value *
look_up(void *state, const char *name)
{
	TemplateContext *context = state;
	Value *value = context_get(context, name);
	Value *packages;

	if (value != NULL || !context->has_open_packages)
		return value;
	packages = macro_set_packages(context->macros);
	for (int i = 0; value == NULL && i < dict_count(packages); i++)
		value = context_get_in_package(context, value_str(dict_key_at(packages, i)), name);
	return value;
}

TemplateContext *
context_create(const Invocation *invocation, MacroSet *macros, const char *package,
			   ContextPhase phase)
{
	TemplateContext *context = palloc(sizeof(TemplateContext));

	*context = (TemplateContext){
		.invocation = invocation,
		.macros = macros,
		.package = package,
		.phase = phase,
		.memory = CurrentMemoryContext,
		.macro_host = {.lookup = look_up, .state = context, .filters = text_filters},
		.names = value_dict(),
		.bound = value_dict(),
	};

	/* As in dbt, the first pass is lenient with a node's own text but not with macros. */
	context->template_host = context->macro_host;
	context->template_host.lenient_undefined = phase == CONTEXT_PARSE;
	return context;
}

void
context_set(TemplateContext *context, const char *name, Value *value)
{
	MemoryContext caller = MemoryContextSwitchTo(context->memory);

	dict_set(context->names, name, value);
	MemoryContextSwitchTo(caller);
}

void
context_set_lazy(TemplateContext *context, const char *name, Value *(*make)(void *state),
				 void *state)
{
	LazyName *lazy = palloc(sizeof(LazyName));

	*lazy = (LazyName){.make = make, .state = state};
	context_set(context, name, value_object(&lazy_class, lazy));
}

void
context_override(TemplateContext *context, const char *package, const char *name, Value *value)
{
	if (context->overrides == NULL)
		context->overrides = value_dict();
	if (package == NULL || strcmp(package, BUILTIN_PACKAGE) == 0)
	{
		dict_set(context->overrides, name, value);
		package = package_find(package_embedded(BUILTIN_PACKAGE), name) ? BUILTIN_PACKAGE : NULL;
	}
	if (package != NULL)
		dict_set(context->overrides, psprintf("%s.%s", package, name), value);
}

void
context_open_packages(TemplateContext *context)
{
	context->has_open_packages = true;
}

void
context_set_vars(TemplateContext *context, const List *scopes)
{
	context->var_scopes = scopes;
}

void
context_set_configured_vars(TemplateContext *context, const List *scopes)
{
	context->var_scopes = scopes;
	context->has_configured_vars = true;
}

void
context_set_settings(TemplateContext *context, const Value *settings)
{
	context->quoting = dict_get(settings, "quoting");
	context->settings = settings;
}

char *
context_render(TemplateContext *context, const JinjaTemplate *template)
{
	char *volatile text = NULL;

	TIME_LIMITED(TIMED_TEMPLATE, text = jinja_render(template, &context->template_host));
	shared_state_collect(context);
	return text;
}

static bool
has_jinja(const char *source)
{
	return strstr(source, "{{") || strstr(source, "{%") || strstr(source, "{#");
}

char *
context_render_text(TemplateContext *context, const char *source, const char *file, int line)
{
	check_stack_depth();
	if (!has_jinja(source))
		return pstrdup(source);
	return context_render(context, jinja_parse(source, file, line));
}

Value *
context_render_native(TemplateContext *context, const char *source, const char *file, int line)
{
	JinjaHost *host;
	Value *volatile value = NULL;

	/* Unlike for text, dbt takes no shortcut here, so even a plain string loses its closing
	 * newline. */
	if (!has_jinja(source) && strchr(source, '\n') == NULL)
		return value_string(source);

	host = palloc(sizeof(JinjaHost));
	*host = context->template_host;
	host->filters = native_filters;
	TIME_LIMITED(TIMED_TEMPLATE,
				 value = jinja_render_native(jinja_parse(source, file, line), host));
	return value_is(value, VALUE_UNDEFINED) ? value_string("") : filter_convert(value);
}

Value *
context_call_macro(TemplateContext *context, const Macro *macro, const CallArgs *args)
{
	Value *volatile result = NULL;

	TIME_LIMITED(TIMED_TEMPLATE, result = jinja_call(context_bind_macro(context, macro), args));
	shared_state_collect(context);
	return result;
}
