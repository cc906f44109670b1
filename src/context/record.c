/* Dicts in the place of dbt's dataclasses, which also answer to_dict(). */
#include "postgres.h"

#include "context/record.h"
#include "jinja/python.h"

static Value *
record_attribute(void *state, const char *name)
{
	Value *field = dict_get(state, name);

	return field != NULL ? field : python_attribute(state, name);
}

static Value *
record_item(void *state, Value *key)
{
	return dict_lookup(state, key);
}

static Value *
record_elements(void *state)
{
	return dict_keys(state, false);
}

/* A response of the adapter prints as its message. */
static void
record_print(void *state, StringInfo out, bool as_repr)
{
	const Value *message = dict_get(state, "_message");

	value_print(out, message != NULL && !as_repr ? message : state, as_repr);
}

static void *
record_copy(void *state)
{
	return value_copy(state);
}

static Value *
record_to_dict(void *state, const CallArgs *args)
{
	Value *omit_none;
	Value *fields;

	call_bind(args, "to_dict(omit_none?)", &omit_none);
	fields = value_copy(state);
	if (value_is(dict_get(fields, "config"), VALUE_OBJECT))
		dict_set(fields, "config", value_as_dict(dict_get(fields, "config")));
	return fields;
}

static const ValueMethod record_methods[] = {{"to_dict", record_to_dict}, {NULL}};

static const ValueClass record_class = {
	.name = "record",
	.methods = record_methods,
	.is_mapping = true,
	.attribute = record_attribute,
	.item = record_item,
	.elements = record_elements,
	.print = record_print,
	.copy = record_copy,
};

static Value *
config_item(void *state, Value *key)
{
	Value *setting = dict_lookup(state, key);

	return setting != NULL ? setting : value_none();
}

static Value *
config_meta_get(void *state, const CallArgs *args)
{
	Value *meta = dict_get(state, "meta");

	return python_call_method(value_is(meta, VALUE_DICT) ? meta : value_dict(), "get", args);
}

static const ValueClass config_class = {
	.name = "config",
	.methods =
		(const ValueMethod[]){{"meta_get", config_meta_get}, {"to_dict", record_to_dict}, {NULL}},
	.is_mapping = true,
	.attribute = record_attribute,
	.item = config_item,
	.elements = record_elements,
	.print = record_print,
	.copy = record_copy,
};

Value *
record_of_node(Value *node)
{
	dict_set(node, "config", value_object(&config_class, dict_get(node, "config")));
	return record_value(node);
}

Value *
record_value(Value *fields)
{
	return value_object(&record_class, fields);
}

const Value *
record_fields(const Value *value)
{
	return value_state(value, &record_class);
}
