/* dbt's own filters, which convert values in YAML files and do nothing in SQL. */
#include "postgres.h"

#include "base/number.h"
#include "context/internal.h"
#include "jinja/python.h"

/*
 * The filters give text, which is converted only if it is all that the template
 * gives. So target.type == 'x' | as_bool compares with 'x', and is no error.
 */
typedef enum Mark
{
	UNMARKED,
	AS_NATIVE,
	AS_BOOL,
	AS_NUMBER
} Mark;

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

/* What a text means as a Python literal; else that text. */
static Value *
read_literal(Value *text)
{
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

Value *
filter_convert(Value *value)
{
	Value *converted;

	if (!value_is(value, VALUE_STRING) || value->string.mark == UNMARKED)
		return value;
	converted = read_literal(value_string(value_str(value)));
	if (value->string.mark == AS_BOOL && !value_is(converted, VALUE_BOOL))
		report_not_converted(value, "boolean (True or False)");
	if (value->string.mark == AS_NUMBER &&
		(!value_is_number(converted) || value_is(converted, VALUE_BOOL)))
		report_not_converted(value, "number");
	return converted;
}

static Value *
marked_text(const Value *input, Mark mark)
{
	Value *text = value_string(value_str(input));

	text->string.mark = mark;
	return text;
}

static Value *
as_native(Value *input, const CallArgs *args)
{
	return marked_text(input, AS_NATIVE);
}

static Value *
as_bool(Value *input, const CallArgs *args)
{
	return marked_text(input, AS_BOOL);
}

static Value *
as_number(Value *input, const CallArgs *args)
{
	return marked_text(input, AS_NUMBER);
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
