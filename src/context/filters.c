/* dbt's own filters, which convert values in YAML files and do nothing in SQL. */
#include "postgres.h"

#include "context/internal.h"
#include "jinja/python.h"

static Value *
no_names(void *state, const char *name)
{
	return NULL;
}

/* Python's literals are Jinja's too. The set keeps a constant from being made text. */
static Value *
evaluate_literal(Value *text)
{
	static const JinjaHost host = {.lookup = no_names};
	const char *source = psprintf("{%% set value = %s %%}{{ value }}", value_str(text));

	return jinja_render_native(jinja_parse(source, "as_native", 1), &host);
}

/* What the text of a value means as a Python literal; else that text. */
static Value *
as_native(Value *input, const CallArgs *args)
{
	Value *text = value_string(value_str(input));
	const char *start = value_str(text) + strspn(value_str(text), " \t");
	Value *value = NULL;

	if (strcmp(start, "True") == 0 || strcmp(start, "False") == 0)
		value = value_bool(start[0] == 'T');
	else if (strcmp(start, "None") == 0)
		value = value_none();
	else if (strspn(start, "[({'\"") > 0)
		value = context_attempt(evaluate_literal, text);
	else if (strspn(start, "+-.0123456789") > 0)
		value = strpbrk(start, ".eE") ? python_float(text) : python_int(text, 10);
	return value != NULL ? value : text;
}

static void
report_not_converted(const Value *input, const char *type)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
			errmsg("could not convert \"%s\" to a %s", value_str(input), type));
}

static Value *
as_bool(Value *input, const CallArgs *args)
{
	Value *value = as_native(input, args);

	if (!value_is(value, VALUE_BOOL))
		report_not_converted(input, "boolean (True or False)");
	return value;
}

static Value *
as_number(Value *input, const CallArgs *args)
{
	Value *value = as_native(input, args);

	if (!value_is(value, VALUE_INT) && !value_is(value, VALUE_BIGINT) &&
		!value_is(value, VALUE_FLOAT))
		report_not_converted(input, "number");
	return value;
}

static Value *
as_text(Value *input, const CallArgs *args)
{
	return value_string(value_str(input));
}

static Value *
unchanged(Value *input, const CallArgs *args)
{
	return input;
}

static Value *
is_list(Value *input, const CallArgs *args)
{
	return value_bool(value_is(input, VALUE_LIST));
}

const JinjaFilter text_filters[] = {
	{"as_bool", unchanged}, {"as_native", unchanged}, {"as_number", unchanged},
	{"as_text", unchanged}, {"is_list", is_list},	  {NULL},
};

const JinjaFilter native_filters[] = {
	{"as_bool", as_bool}, {"as_native", as_native}, {"as_number", as_number},
	{"as_text", as_text}, {"is_list", is_list},		{NULL},
};
