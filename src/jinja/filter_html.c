/* The filters that escape text for HTML and URLs. */
#include "postgres.h"

#include <ctype.h>

#include "base/errors.h"
#include "base/json.h"
#include "jinja/python.h"
#include "jinja/runtime.h"

typedef struct Escape
{
	char character;
	const char *text;
} Escape;

static const Escape html_escapes[] = {
	{'&', "&amp;"}, {'<', "&lt;"}, {'>', "&gt;"}, {'"', "&#34;"}, {'\'', "&#39;"}, {0},
};

static const Escape json_escapes[] = {
	{'&', "\\u0026"}, {'<', "\\u003c"}, {'>', "\\u003e"}, {'\'', "\\u0027"}, {0},
};

static const Escape no_escapes[] = {{0}};

static Value *
make_markup(const char *text, const Escape *escapes)
{
	Output out;
	Value *markup;

	output_start(&out);
	for (; *text != '\0'; text++)
	{
		const Escape *escape = escapes;

		while (escape->character != '\0' && escape->character != *text)
			escape++;
		if (escape->character != '\0')
			appendStringInfoString(&out.text, escape->text);
		else
			appendStringInfoCharMacro(&out.text, *text);
	}
	markup = output_finish(&out);
	markup->string.is_markup = true;
	return markup;
}

Value *
jinja_escape_html(Value *value)
{
	if (value->kind == VALUE_STRING && value->string.is_markup)
		return value;
	return make_markup(value_str(value), html_escapes);
}

static Value *
filter_escape(const Environment *env, Value *input, const CallArgs *args)
{
	call_bind(args, "escape()");
	return jinja_escape_html(input);
}

static Value *
filter_forceescape(const Environment *env, Value *input, const CallArgs *args)
{
	call_bind(args, "forceescape()");
	return make_markup(value_str(input), html_escapes);
}

static Value *
filter_safe(const Environment *env, Value *input, const CallArgs *args)
{
	call_bind(args, "safe()");
	return make_markup(value_str(input), no_escapes);
}

static Value *
filter_tojson(const Environment *env, Value *input, const CallArgs *args)
{
	JsonStyle style = {.sort_keys = true, .ascii_only = true, .allows_nan = true};
	Value *indent;

	call_bind(args, "tojson(indent?)", &indent);
	value_require_defined(input);
	if (value_is(indent, VALUE_STRING))
		style.indent = value_str(indent);
	else if (!value_is_missing(indent))
		style.indent = value_str(python_arithmetic(PYTHON_MULTIPLY, value_string(" "), indent));
	return make_markup(json_write(input, &style), json_escapes);
}

static Value *
filter_xmlattr(const Environment *env, Value *input, const CallArgs *args)
{
	const Value *attributes = value_as_dict(input);
	Value *autospace;
	Output out;

	call_bind(args, "xmlattr(autospace?)", &autospace);
	output_start(&out);
	for (int i = 0; i < dict_count(attributes); i++)
	{
		Value *name = dict_key_at(attributes, i);
		Value *item = dict_value_at(attributes, i);

		activation_check(NULL);
		if (value_is_missing(item))
			continue;
		if (name->kind != VALUE_STRING || strpbrk(value_str(name), " \t\n\r\f\v/>=") != NULL)
			raise_value_error("%s is not a valid name for an attribute", value_repr(name));
		if (!out.is_empty || autospace == NULL || value_is_true(autospace))
			appendStringInfoChar(&out.text, ' ');
		output_write(&out, jinja_escape_html(name));
		appendStringInfo(&out.text, "=\"%s\"", value_str(jinja_escape_html(item)));
	}
	return output_finish(&out);
}

static void
append_url_quoted(StringInfo out, const Value *value, bool in_query)
{
	for (const char *c = value_str(value); *c != '\0'; c++)
	{
		if ((!IS_HIGHBIT_SET(*c) && isalnum(*c)) || strchr(in_query ? "_.-~" : "_.-~/", *c) != NULL)
			appendStringInfoChar(out, *c);
		else if (*c == ' ' && in_query)
			appendStringInfoChar(out, '+');
		else
			appendStringInfo(out, "%%%02X", (unsigned char) *c);
	}
	value_check_string_size(out->len);
}

static Value *
filter_urlencode(const Environment *env, Value *input, const CallArgs *args)
{
	const Value *pairs;
	Output out;

	call_bind(args, "urlencode()");
	output_start(&out);
	if (input->kind == VALUE_STRING || !value_is_iterable(input))
	{
		append_url_quoted(&out.text, input, false);
		return output_finish(&out);
	}

	pairs =
		value_elements(input->kind == VALUE_DICT ? jinja_call_method(input, "items", args) : input);
	for (int i = 0; i < pairs->list.count; i++)
	{
		const Value *pair = value_elements(pairs->list.items[i]);

		activation_check(NULL);
		if (pair->list.count != 2)
			raise_value_error("urlencode() takes a string, a dict or pairs");
		if (i > 0)
			appendStringInfoChar(&out.text, '&');
		append_url_quoted(&out.text, pair->list.items[0], true);
		appendStringInfoChar(&out.text, '=');
		append_url_quoted(&out.text, pair->list.items[1], true);
	}
	return output_finish(&out);
}

const BuiltinFilter jinja_html_filters[] = {
	{"e", filter_escape},
	{"escape", filter_escape},
	{"forceescape", filter_forceescape},
	{"safe", filter_safe},
	{"striptags", jinja_striptags},
	{"tojson", filter_tojson},
	{"urlencode", filter_urlencode},
	{"urlize", jinja_urlize},
	{"xmlattr", filter_xmlattr},
	{NULL},
};
