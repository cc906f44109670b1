/* JSON into values and back, as Python's json module does it. */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"
#include "utils/jsonfuncs.h"

#include "base/bounds.h"
#include "base/client.h"
#include "base/compat.h"
#include "base/errors.h"
#include "base/json.h"
#include "base/number.h"
#include "base/temporal.h"
#include "base/utf8.h"
#include "base/yaml_scalar.h"

typedef struct JsonReader
{
	Value *open[LIMIT_NESTING_DEPTH + 1]; /* the first is a list for the result */
	int depth;
	const char *key;
	List *nulls; /* what each "null" stands for, if not all for None */
	int nulls_read;
} JsonReader;

static void
add_value(JsonReader *reader, Value *value)
{
	Value *parent = reader->open[reader->depth];

	CHECK_FOR_INTERRUPTS();
	if (parent->kind == VALUE_DICT)
		dict_set(parent, reader->key, value);
	else
		value_append(parent, value);
}

static void
check_depth(int depth)
{
	if (depth >= LIMIT_NESTING_DEPTH)
		raise_limit_error("JSON is nested more than %d levels deep", LIMIT_NESTING_DEPTH);
}

static void
open_collection(JsonReader *reader, Value *collection)
{
	check_depth(reader->depth);
	add_value(reader, collection);
	reader->open[++reader->depth] = collection;
}

/* NOLINTBEGIN(readability-redundant-control-flow): callbacks have a result from 16 on. */
static JsonActionResult
on_object(void *state)
{
	open_collection(state, value_dict());
	return JSON_ACTION_OK;
}

static JsonActionResult
on_array(void *state)
{
	open_collection(state, value_list());
	return JSON_ACTION_OK;
}

static JsonActionResult
on_end(void *state)
{
	((JsonReader *) state)->depth--;
	return JSON_ACTION_OK;
}

static JsonActionResult
on_key(void *state, char *key, bool is_null)
{
	((JsonReader *) state)->key = key;
	return JSON_ACTION_OK;
}

static Value *
scalar_value(const char *token, JsonTokenType type)
{
	if (type == JSON_TOKEN_STRING)
		return value_string(token);
	if (type == JSON_TOKEN_NULL)
		return value_none();
	if (type != JSON_TOKEN_NUMBER)
		return value_bool(type == JSON_TOKEN_TRUE);
	if (strpbrk(token, ".eE") != NULL)
		return value_float(strtod(token, NULL));
	return number_parse_digits(token + (token[0] == '-'), 10, token[0] == '-');
}

static JsonActionResult
on_scalar(void *state, char *token, JsonTokenType type)
{
	JsonReader *reader = state;

	add_value(reader, type == JSON_TOKEN_NULL && reader->nulls != NIL
						  ? list_nth(reader->nulls, reader->nulls_read++)
						  : scalar_value(token, type));
	return JSON_ACTION_OK;
}
/* NOLINTEND(readability-redundant-control-flow) */

static Value *
read_document(const char *text, List *nulls)
{
	JsonReader reader = {.open = {value_list()}, .nulls = nulls};
	JsonSemAction actions = {
		.semstate = &reader,
		.object_start = on_object,
		.object_end = on_end,
		.array_start = on_array,
		.array_end = on_end,
		.object_field_start = on_key,
		.scalar = on_scalar,
	};

	pg_parse_json_or_ereport(json_lexer(unconstify(char *, text), (int) strlen(text)), &actions);
	return reader.open[0]->list.items[0];
}

Value *
json_read(const char *text)
{
	return read_document(text, NIL);
}

/* The server's parser knows no NaN or Infinity, so it is given "null" in their place. */
Value *
json_read_with_nan(const char *text)
{
	static const char *const words[] = {"null", "NaN", "Infinity", "-Infinity"};
	List *nulls = NIL;
	bool in_string = false;
	StringInfoData strict;

	initStringInfo(&strict);
	while (*text != '\0')
	{
		int word = in_string ? lengthof(words) : 0;
		int length = in_string && text[0] == '\\' && text[1] != '\0' ? 2 : 1;

		CHECK_FOR_INTERRUPTS();
		while (word < lengthof(words) && strncmp(text, words[word], strlen(words[word])) != 0)
			word++;
		if (word < lengthof(words))
		{
			nulls =
				lappend(nulls, word == 0 ? value_none() : value_float(strtod(words[word], NULL)));
			appendStringInfoString(&strict, "null");
			text += strlen(words[word]);
			continue;
		}
		in_string ^= *text == '"';
		appendBinaryStringInfo(&strict, text, length);
		text += length;
	}
	return read_document(strict.data, nulls);
}

static void
write_string(StringInfo out, const char *text, const JsonStyle *style)
{
	static const char escaped[] = "\"\\\b\f\n\r\t";

	appendStringInfoChar(out, '"');
	while (*text != '\0')
	{
		const char *plain = text;
		pg_wchar code;
		const char *escape;

		/* Most text needs no escape, and is copied in one piece. */
		while (*text >= ' ' && *text <= '~' && *text != '"' && *text != '\\')
			text++;
		appendBinaryStringInfo(out, plain, (int) (text - plain));
		if (*text == '\0')
			break;
		code = utf8_next(&text);
		escape = code <= '\\' ? strchr(escaped, (int) code) : NULL;
		if (escape != NULL)
			appendStringInfo(out, "\\%c", "\"\\bfnrt"[escape - escaped]);
		else if (code >= ' ' && (code < 0x7F || !style->ascii_only))
			utf8_append(out, code);
		else if (code <= 0xFFFF)
			appendStringInfo(out, "\\u%04x", code);
		else
			appendStringInfo(out, "\\u%04x\\u%04x", 0xD800 + ((code - 0x10000) >> 10),
							 0xDC00 + (code & 0x3FF));
	}
	appendStringInfoChar(out, '"');
}

/* The text of null, a boolean or a number; NULL for other values. */
static const char *
literal_text(const Value *value)
{
	if (value_is_missing(value))
		return "null";
	if (value->kind == VALUE_BOOL)
		return value->boolean ? "true" : "false";
	if (value->kind == VALUE_FLOAT && !isfinite(value->real))
		return isnan(value->real) ? "NaN" : value->real < 0 ? "-Infinity" : "Infinity";
	if (value->kind == VALUE_INT)
		return psprintf(INT64_FORMAT, value->integer);
	return value_is_number(value) ? value_str(value) : NULL;
}

static void
write_break(StringInfo out, const JsonStyle *style, int depth)
{
	if (style->indent == NULL)
		return;
	appendStringInfoChar(out, '\n');
	for (int i = 0; i < depth; i++)
		appendStringInfoString(out, style->indent);
}

static void write_value(StringInfo out, const Value *value, const JsonStyle *style, int depth);

static void
write_collection(StringInfo out, const Value *value, const JsonStyle *style, int depth)
{
	bool is_dict = value->kind == VALUE_DICT;
	const Value *parts =
		value_is_sequence(value) ? value : dict_keys(value, is_dict && style->sort_keys);

	check_stack_depth();
	check_depth(depth);
	appendStringInfoChar(out, is_dict ? '{' : '[');
	for (int i = 0; i < parts->list.count; i++)
	{
		const Value *part = parts->list.items[i];

		CHECK_FOR_INTERRUPTS();
		if (out->len > LIMIT_PROJECT_BYTES)
			raise_limit_error("JSON is longer than %d MB", LIMIT_PROJECT_BYTES / MEGABYTE);
		if (i > 0)
			appendStringInfoString(out, style->indent != NULL ? "," : ", ");
		write_break(out, style, depth + 1);
		if (is_dict)
		{
			const char *literal = literal_text(part);

			write_string(out, literal != NULL ? literal : value_str(part), style);
			appendStringInfoString(out, ": ");
			part = dict_lookup(value, part);
		}
		write_value(out, part, style, depth + 1);
	}
	if (parts->list.count > 0)
		write_break(out, style, depth);
	appendStringInfoChar(out, is_dict ? '}' : ']');
}

static void
write_value(StringInfo out, const Value *value, const JsonStyle *style, int depth)
{
	const char *literal = literal_text(value);

	if (value_is(value, VALUE_FLOAT) && !isfinite(value->real) && !style->allows_nan)
		write_string(out, literal, style);
	else if (literal != NULL)
		appendStringInfoString(out, literal);
	else if (value->kind >= VALUE_LIST && value->kind <= VALUE_SET)
		write_collection(out, value, style, depth);
	else if (value_is_mapping(value) && value_is_iterable(value))
		write_collection(out, value_as_dict(unconstify(Value *, value)), style, depth);
	else if (style->iso_times && value_is(value, VALUE_DATETIME))
	{
		appendStringInfoChar(out, '"');
		temporal_print_iso(out, value, "T", 0);
		appendStringInfoChar(out, '"');
	}
	else
		write_string(out, value_str(value), style);
}

char *
json_write(const Value *value, const JsonStyle *style)
{
	static const JsonStyle plain = {0};
	StringInfoData out;

	initStringInfo(&out);
	write_value(&out, value, style != NULL ? style : &plain, 0);
	return out.data;
}

static Value *
restore_dates(Value *value, const Value *marks)
{
	Value *restored;

	check_stack_depth();
	if (value_is(value, VALUE_STRING) && value_is_true(marks))
	{
		restored = yaml_scalar_value(value_str(value));
		return value_is(restored, VALUE_DATE) || value_is(restored, VALUE_DATETIME) ? restored
																					: value;
	}
	if (marks == NULL || marks->kind != VALUE_LIST || !value_is(value, VALUE_LIST))
		return value;
	restored = value_list();
	for (int i = 0; i < value->list.count; i++)
		value_append(restored, restore_dates(value->list.items[i],
											 i < marks->list.count ? marks->list.items[i] : NULL));
	return restored;
}

Value *
json_restore_keys(Value *value)
{
	const Value *keys = dict_get(value, KEYS_KEY);
	const Value *dates = dict_get(value, DATES_KEY);
	Value *restored = value;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (value_is(value, VALUE_LIST))
	{
		restored = value_list();
		for (int i = 0; i < value->list.count; i++)
			value_append(restored, json_restore_keys(value->list.items[i]));
	}
	else if (value_is(value, VALUE_DICT))
	{
		Value *rest = dict_overlay(value, NULL);

		restored = value_dict();
		dict_remove(rest, KEYS_KEY);
		dict_remove(rest, DATES_KEY);
		for (int i = 0; dates != NULL && i < dict_count(rest); i++)
			dict_store(
				rest, dict_key_at(rest, i),
				restore_dates(dict_value_at(rest, i), dict_lookup(dates, dict_key_at(rest, i))));
		for (int i = 0; value_is(keys, VALUE_LIST) && i < keys->list.count; i++)
		{
			Value *key = keys->list.items[i];
			const char *name = value_is(key, VALUE_STRING) ? value_str(key) : json_write(key, NULL);

			if (dict_get(rest, name) != NULL)
				dict_store(restored, key, json_restore_keys(dict_get(rest, name)));
			dict_remove(rest, name);
		}
		for (int i = 0; i < dict_count(rest); i++)
			dict_store(restored, dict_key_at(rest, i), json_restore_keys(dict_value_at(rest, i)));
	}
	return restored;
}
