/* The config of the second pass, which templates can read but no longer change. */
#include "postgres.h"

#include "compile/internal.h"

typedef struct ConfigObject
{
	TemplateContext *context;
	const Value *config;
} ConfigObject;

static const Value *
find_setting(const ConfigObject *object, const char *name)
{
	if (strcmp(name, "pre_hook") == 0)
		name = "pre-hook";
	else if (strcmp(name, "post_hook") == 0)
		name = "post-hook";
	return dict_get(object->config, name);
}

static const Value *
find_meta(const ConfigObject *object, const char *name)
{
	return dict_get(dict_get(object->config, "meta"), name);
}

static Value *
validated(Value *value, Value *validator)
{
	if (!value_is_missing(validator))
		jinja_call(validator, call_args(1, value));
	return value;
}

static Value *
or_default(const Value *found, Value *fallback, Value *validator)
{
	if (fallback == NULL || value_is(fallback, VALUE_NONE))
		return found != NULL ? value_copy(found) : value_none();
	return validated(found != NULL ? value_copy(found) : fallback, validator);
}

static Value *
or_error(const Value *found, const Value *name, Value *validator)
{
	if (found == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_PARAMETER),
				errmsg("required config \"%s\" is not set", value_str(name)));
	return validated(value_copy(found), validator);
}

static Value *
config_get(void *state, const CallArgs *args)
{
	Value *name, *fallback, *validator;

	call_bind(args, "get(name, default?, validator?)", &name, &fallback, &validator);
	return or_default(find_setting(state, value_str(name)), fallback, validator);
}

static Value *
config_meta_get(void *state, const CallArgs *args)
{
	Value *name, *fallback, *validator;

	call_bind(args, "meta_get(name, default?, validator?)", &name, &fallback, &validator);
	return or_default(find_meta(state, value_str(name)), fallback, validator);
}

static Value *
config_require(void *state, const CallArgs *args)
{
	Value *name, *validator;

	call_bind(args, "require(name, validator?)", &name, &validator);
	return or_error(find_setting(state, value_str(name)), name, validator);
}

static Value *
config_meta_require(void *state, const CallArgs *args)
{
	Value *name, *validator;

	call_bind(args, "meta_require(name, validator?)", &name, &validator);
	return or_error(find_meta(state, value_str(name)), name, validator);
}

static Value *
config_persist_relation_docs(void *state, const CallArgs *args)
{
	call_bind(args, "persist_relation_docs()");
	return value_bool(dict_get_bool(find_setting(state, "persist_docs"), "relation", false));
}

static Value *
config_persist_column_docs(void *state, const CallArgs *args)
{
	call_bind(args, "persist_column_docs()");
	return value_bool(dict_get_bool(find_setting(state, "persist_docs"), "columns", false));
}

/* The first pass has taken in what these calls say. */
static Value *
config_set(void *state, const CallArgs *args)
{
	return value_string("");
}

static Value *
config_attribute(void *state, const char *name)
{
	const ConfigObject *object = state;

	return strcmp(name, "model") == 0 ? context_get(object->context, "model") : NULL;
}

static const ValueMethod config_methods[] = {
	{"get", config_get},
	{"meta_get", config_meta_get},
	{"meta_require", config_meta_require},
	{"persist_column_docs", config_persist_column_docs},
	{"persist_relation_docs", config_persist_relation_docs},
	{"require", config_require},
	{"set", config_set},
	{NULL},
};

static const ValueClass config_class = {
	.name = "RuntimeConfigObject",
	.methods = config_methods,
	.attribute = config_attribute,
	.call = config_set,
};

Value *
config_object(TemplateContext *context, const Value *config)
{
	ConfigObject *object = palloc(sizeof(ConfigObject));

	*object = (ConfigObject){context, config};
	return value_object(&config_class, object);
}
