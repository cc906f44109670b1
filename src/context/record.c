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

	call_bind(args, "to_dict(omit_none?)", &omit_none);
	return value_copy(state);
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
