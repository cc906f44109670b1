/* The filters that change or lay out text. */
#include "postgres.h"

#include "base/errors.h"
#include "base/number.h"
#include "base/utf8.h"
#include "jinja/python.h"
#include "jinja/runtime.h"

static Value *
convert_case(Value *input, const char *method, const CallArgs *args)
{
	return jinja_call_method(jinja_as_string(input), method, args);
}

static Value *
filter_upper(const Environment *env, Value *input, const CallArgs *args)
{
	return convert_case(input, "upper", args);
}

static Value *
filter_lower(const Environment *env, Value *input, const CallArgs *args)
{
	return convert_case(input, "lower", args);
}

static Value *
filter_capitalize(const Environment *env, Value *input, const CallArgs *args)
{
	return convert_case(input, "capitalize", args);
}

static bool
separates_words(const char *text)
{
	return strchr("-({[<", *text) != NULL || utf8_is_space(utf8_next(&text));
}

/* Unlike str.title(), it starts no word after an apostrophe, a digit or an underscore. */
static Value *
filter_title(const Environment *env, Value *input, const CallArgs *args)
{
	const char *text = value_str(input);
	Output out;

	call_bind(args, "title()");
	output_start(&out);
	while (*text != '\0')
	{
		const char *second = utf8_skip(text, 1);
		const char *end = second;

		activation_check(NULL);
		while (!separates_words(text) && !separates_words(end))
			utf8_next(&end);
		output_write(&out, convert_case(value_string_n(text, second - text), "upper", args));
		output_write(&out, convert_case(value_string_n(second, end - second), "lower", args));
		text = end;
	}
	return output_finish(&out);
}

static Value *
filter_trim(const Environment *env, Value *input, const CallArgs *args)
{
	Value *chars;

	call_bind(args, "trim(chars?)", &chars);
	return jinja_call_method(jinja_as_string(input), "strip", call_args(chars != NULL, chars));
}

static Value *
filter_replace(const Environment *env, Value *input, const CallArgs *args)
{
	Value *old;
	Value *new;
	Value *count;

	call_bind(args, "replace(old, new, count?)", &old, &new, &count);
	return jinja_call_method(value_string(value_str(input)), "replace",
							 call_args(value_is_missing(count) ? 2 : 3, jinja_as_string(old),
									   jinja_as_string(new), count));
}

static Value *
filter_center(const Environment *env, Value *input, const CallArgs *args)
{
	Value *width;

	call_bind(args, "center(width?)", &width);
	return jinja_call_method(jinja_as_string(input), "center",
							 call_args(1, width != NULL ? width : value_int(80)));
}

static Value *
filter_format(const Environment *env, Value *input, const CallArgs *args)
{
	Value *positional;
	Value *keywords;

	call_bind(args, "format(*args, **kwargs)", &positional, &keywords);
	if (value_is_true(positional) && value_is_true(keywords))
		raise_type_error("format() takes either positional or keyword arguments, not both");
	return python_arithmetic(PYTHON_MODULO, jinja_as_string(input),
							 value_is_true(keywords) ? keywords : positional);
}

static Value *
filter_indent(const Environment *env, Value *input, const CallArgs *args)
{
	Value *newline = value_string("\n");
	Value *margin;
	Value *first;
	Value *blank;
	Value *lines;
	Value *indented;
	Output out;

	call_bind(args, "indent(width?, first?, blank?)", &margin, &first, &blank);
	if (!value_is(margin, VALUE_STRING))
		margin = python_arithmetic(PYTHON_MULTIPLY, value_string(" "),
								   margin != NULL ? margin : value_int(4));
	lines = jinja_call_method(python_arithmetic(PYTHON_ADD, input, newline), "splitlines",
							  call_args(0));

	output_start(&out);
	for (int i = 0; i < lines->list.count; i++)
	{
		const Value *line = lines->list.items[i];

		if (i > 0)
			output_write(&out, newline);
		if (i == 0 ? value_is_true(first) : value_is_true(line) || value_is_true(blank))
			output_write(&out, margin);
		output_write(&out, line);
	}
	indented = output_finish(&out);
	indented->string.is_markup = input->kind == VALUE_STRING && input->string.is_markup;
	return indented;
}

static Value *
filter_truncate(const Environment *env, Value *input, const CallArgs *args)
{
	Value *length;
	Value *kill_words;
	Value *ending;
	Value *leeway;
	int64 limit;
	int64 slack;
	Value *kept;

	call_bind(args, "truncate(length?, killwords?, end?, leeway?)", &length, &kill_words, &ending,
			  &leeway);
	limit = length != NULL ? number_int64(length) : 255;
	slack = value_is_missing(leeway) ? 5 : number_int64(leeway);
	if (ending == NULL)
		ending = value_string("...");
	if (limit < python_length(ending) || slack < 0)
		raise_value_error(
			"truncate() needs a length that holds its end, and a leeway of zero or more");
	if (python_length(input) - limit <= slack)
		return input;

	kept = python_slice(input, NULL, value_int(limit - python_length(ending)), NULL);
	if (!value_is_true(kill_words))
		kept = jinja_item(
			jinja_call_method(kept, "rsplit", call_args(2, value_string(" "), value_int(1))),
			value_int(0));
	return python_arithmetic(PYTHON_ADD, kept, ending);
}

static Value *
filter_wordcount(const Environment *env, Value *input, const CallArgs *args)
{
	int64 count = 0;
	bool in_word = false;

	call_bind(args, "wordcount()");
	for (const char *text = value_str(input); *text != '\0';)
	{
		pg_wchar code = utf8_next(&text);
		bool was_in_word = in_word;

		in_word = code == '_' || iswalnum_l(code, utf8_locale());
		count += in_word && !was_in_word;
	}
	return value_int(count);
}

const BuiltinFilter jinja_text_filters[] = {
	{"capitalize", filter_capitalize}, {"center", filter_center},
	{"format", filter_format},		   {"indent", filter_indent},
	{"lower", filter_lower},		   {"replace", filter_replace},
	{"title", filter_title},		   {"trim", filter_trim},
	{"truncate", filter_truncate},	   {"upper", filter_upper},
	{"wordcount", filter_wordcount},   {NULL},
};
