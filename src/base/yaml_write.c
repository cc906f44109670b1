/*
 * Values into YAML, laid out as yaml.safe_dump() does it. libyaml's emitter is not used, since it
 * folds lines at other places. All output is ASCII, so a byte is a column.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "base/bounds.h"
#include "base/errors.h"
#include "base/number.h"
#include "base/utf8.h"
#include "base/yaml_scalar.h"
#include "base/yaml_value.h"

#define LINE_WIDTH 80
#define INDENT_STEP 2
#define LONGEST_SIMPLE_KEY 122
#define NO_FOLDING (-1)

/* A value that is met twice has one of these, and is written the second time as an alias. */
typedef struct YamlItem
{
	const Value *value;
	List *parts; /* YamlItems; a mapping's keys and values by turns */
	int anchor;	 /* or 0 */
	bool is_written;
} YamlItem;

typedef struct YamlWriter
{
	bool sort_keys;
	Value *seen; /* YamlItems by the address of their value */
	int anchor_count;

	StringInfoData out;
	int line_start;
	bool line_has_content; /* more than indentation, and the "-", "?" and ":" that open a line */
} YamlWriter;

static const ValueClass item_class = {.name = "YAML item"};

static bool
is_keyed(const Value *value)
{
	return value_is_mapping(value) || value->kind == VALUE_SET;
}

static bool
is_scalar(const Value *value)
{
	return !is_keyed(value) && !value_is_sequence(value);
}

static void
require_representable(const Value *value)
{
	if (value->kind == VALUE_UNDEFINED || value->kind == VALUE_DECIMAL ||
		value->kind == VALUE_TIME || value->kind == VALUE_TIMEDELTA ||
		(value->kind == VALUE_STRING && value->string.is_markup) ||
		(value->kind == VALUE_OBJECT && !value_is_mapping(value)))
		raise_type_error("cannot write a value of type %s as YAML", value_type_name(value));
}

static bool
may_have_alias(const Value *value)
{
	if (value->kind == VALUE_TUPLE)
		return value->list.count > 0;
	return !is_scalar(value) || value->kind == VALUE_DATE || value->kind == VALUE_DATETIME;
}

/* Keys that cannot be compared stay as they are. */
static void
sort_if_comparable(Value *keys)
{
	Value **key = keys->list.items;

	for (int i = 1; i < keys->list.count; i++)
		if (key[i]->kind != key[0]->kind && !(value_is_number(key[i]) && value_is_number(key[0])))
			return;
	value_sort(keys, keys, false);
}

static YamlItem *
collect(YamlWriter *writer, Value *value, int depth)
{
	Value *address = value_int((int64) (intptr_t) value);
	YamlItem *item = value_state(dict_lookup(writer->seen, address), &item_class);
	Value *parts;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (depth > LIMIT_NESTING_DEPTH)
		raise_limit_error("YAML is nested more than %d levels deep", LIMIT_NESTING_DEPTH);
	if (item != NULL)
	{
		if (item->anchor == 0)
			item->anchor = ++writer->anchor_count;
		return item;
	}

	require_representable(value);
	item = palloc0(sizeof(YamlItem));
	item->value = value;
	if (may_have_alias(value))
		dict_store(writer->seen, address, value_object(&item_class, item));
	if (is_scalar(value))
		return item;

	if (value_is_mapping(value))
		value = value_as_dict(value);
	parts = value_elements(value);
	if (is_keyed(value) && writer->sort_keys)
		sort_if_comparable(parts);
	for (int i = 0; i < parts->list.count; i++)
	{
		Value *part = parts->list.items[i];

		item->parts = lappend(item->parts, collect(writer, part, depth + 1));
		if (is_keyed(value))
			item->parts =
				lappend(item->parts, collect(writer, dict_lookup(value, part), depth + 1));
	}
	return item;
}

static int
column(const YamlWriter *writer)
{
	return writer->out.len - writer->line_start;
}

static void
end_line(YamlWriter *writer)
{
	CHECK_FOR_INTERRUPTS();
	value_check_string_size(writer->out.len);
	appendStringInfoChar(&writer->out, '\n');
	writer->line_start = writer->out.len;
	writer->line_has_content = false;
}

/* Moves to that column: on this line if it has no content yet, and else on the next. */
static void
move_to(YamlWriter *writer, int indent)
{
	if (writer->line_has_content || column(writer) > indent)
		end_line(writer);
	appendStringInfoSpaces(&writer->out, indent - column(writer));
}

static void
write_word(YamlWriter *writer, const char *word)
{
	if (column(writer) > 0 && writer->out.data[writer->out.len - 1] != ' ')
		appendStringInfoChar(&writer->out, ' ');
	appendStringInfoString(&writer->out, word);
	writer->line_has_content = true;
}

static bool
folds_here(const YamlWriter *writer, int indent, int allowance)
{
	return indent != NO_FOLDING && column(writer) > LINE_WIDTH + allowance;
}

static void
continue_on_next_line(YamlWriter *writer, int indent)
{
	end_line(writer);
	move_to(writer, indent);
	writer->line_has_content = true;
}

/* Plain or in single quotes. A line break reads as a space, so real ones take one more. */
static void
write_unescaped(YamlWriter *writer, const char *text, const char *quote, int indent)
{
	write_word(writer, quote);
	for (const char *c = text; *c != '\0'; c++)
	{
		bool is_lone_space = *c == ' ' && c > text && c[-1] != ' ' && c[1] != ' ' && c[1] != '\0';

		if (*c == '\n')
			end_line(writer);
		if ((*c == '\n' && c[1] != '\n') || (is_lone_space && folds_here(writer, indent, 0)))
			continue_on_next_line(writer, indent);
		else if (*c == *quote)
			appendStringInfoString(&writer->out, "''");
		else if (*c != '\n')
			appendStringInfoChar(&writer->out, *c);
	}
	appendStringInfoString(&writer->out, quote);
}

static void
append_escape(StringInfo out, pg_wchar code)
{
	static const pg_wchar codes[] = {'\a', '\b', '\t', '\n', '\v', '\f',   '\r',
									 0x1B, '"',	 '\\', 0x85, 0xA0, 0x2028, 0x2029};

	for (int i = 0; i < lengthof(codes); i++)
		if (codes[i] == code)
		{
			appendStringInfo(out, "\\%c", "abtnvfre\"\\N_LP"[i]);
			return;
		}
	appendStringInfo(out, code <= 0xFF ? "\\x%02X" : code <= 0xFFFF ? "\\u%04X" : "\\U%08X", code);
}

static bool
is_visible(pg_wchar code)
{
	return code >= ' ' && code <= '~';
}

static void
fold_escaped(YamlWriter *writer, const char *rest, int indent)
{
	appendStringInfoChar(&writer->out, '\\');
	continue_on_next_line(writer, indent);
	if (*rest == ' ')
		appendStringInfoChar(&writer->out, '\\');
}

/* In double quotes. A line may end before a space, or after an escape. */
static void
write_escaped(YamlWriter *writer, const char *text, int indent)
{
	bool follows_escape = false;

	write_word(writer, "\"");
	for (const char *next = text; *next != '\0';)
	{
		const char *c = next;
		pg_wchar code = utf8_next(&next);
		bool is_inner = c > text && *next != '\0';
		bool is_escaped = !is_visible(code) || code == '"' || code == '\\';

		if (is_escaped)
		{
			append_escape(&writer->out, code);
			if (is_inner && folds_here(writer, indent, 1))
				fold_escaped(writer, next, indent);
		}
		else
		{
			if (is_inner && (code == ' ' || follows_escape) && folds_here(writer, indent, 0))
				fold_escaped(writer, c, indent);
			appendStringInfoChar(&writer->out, *c);
		}
		follows_escape = is_escaped;
	}
	appendStringInfoChar(&writer->out, '"');
}

static bool
needs_escapes(const char *text)
{
	for (const char *c = text; *c != '\0'; c++)
		if (*c != '\n' && !is_visible((unsigned char) *c))
			return true;
	return strstr(text, " \n") != NULL || strstr(text, "\n ") != NULL;
}

/* Whether YAML would take some of the text for its own syntax, or trim it. */
static bool
has_syntax(const char *text)
{
	return text[0] == '\0' || strchr(" #,[]{}&*!|>'\"%@`", text[0]) != NULL ||
		   (strchr("?-", text[0]) != NULL && (text[1] == ' ' || text[1] == '\0')) ||
		   strncmp(text, "---", 3) == 0 || strncmp(text, "...", 3) == 0 ||
		   strchr(" :", text[strlen(text) - 1]) != NULL || strchr(text, '\n') != NULL ||
		   strstr(text, ": ") != NULL || strstr(text, " #") != NULL;
}

static const char *
float_scalar(double real)
{
	char *text = float_text(real);
	const char *exponent = strchr(text, 'e');

	if (!isfinite(real))
		return isnan(real) ? ".nan" : real < 0 ? "-.inf" : ".inf";
	if (exponent != NULL && strchr(text, '.') == NULL)
		return psprintf("%.*s.0%s", (int) (exponent - text), text, exponent);
	return text;
}

static const char *
scalar_text(const Value *value)
{
	if (value->kind == VALUE_NONE)
		return "null";
	if (value->kind == VALUE_BOOL)
		return value->boolean ? "true" : "false";
	return value->kind == VALUE_FLOAT ? float_scalar(value->real) : value_str(value);
}

static void
write_scalar(YamlWriter *writer, const Value *value, int indent)
{
	const char *text = scalar_text(value);

	if (needs_escapes(text))
		write_escaped(writer, text, indent);
	else if (value->kind == VALUE_STRING && (has_syntax(text) || yaml_scalar_needs_quotes(text)))
		write_unescaped(writer, text, "'", indent);
	else
		write_unescaped(writer, text, "", indent);
}

/* Whether it can stand before a colon, with no "?" to announce it. */
static bool
is_simple_key(const YamlItem *key)
{
	const char *text;

	if (key->is_written || !is_scalar(key->value))
		return key->is_written || key->parts == NIL;
	text = scalar_text(key->value);
	return text[0] != '\0' && utf8_count(text, (int) strlen(text)) <= LONGEST_SIMPLE_KEY &&
		   strchr(text, '\n') == NULL && strstr(text, "\u2028") == NULL &&
		   strstr(text, "\u2029") == NULL && strstr(text, "\xC2\x85") == NULL;
}

static void write_item(YamlWriter *writer, YamlItem *item, int indent, int sequence_indent);

static void
write_marked(YamlWriter *writer, char mark, YamlItem *item, int indent)
{
	/* In a mapping, a sequence that its anchor pushes to the next line is not indented either. */
	bool stays_flush = mark != '-' && item->anchor != 0;

	move_to(writer, indent);
	appendStringInfoChar(&writer->out, mark);
	write_item(writer, item, indent + INDENT_STEP, stays_flush ? indent : indent + INDENT_STEP);
}

static void
write_entry(YamlWriter *writer, YamlItem *key, YamlItem *item, int indent)
{
	if (!is_simple_key(key))
	{
		write_marked(writer, '?', key, indent);
		write_marked(writer, ':', item, indent);
		return;
	}
	move_to(writer, indent);
	write_item(writer, key, NO_FOLDING, NO_FOLDING);
	appendStringInfoChar(&writer->out, ':');
	write_item(writer, item, indent + INDENT_STEP, indent);
}

/* The item's further lines start at indent; but under a key, a sequence is not indented. */
static void
write_item(YamlWriter *writer, YamlItem *item, int indent, int sequence_indent)
{
	check_stack_depth();
	if (item->anchor != 0)
		write_word(writer, psprintf("%cid%03d", item->is_written ? '*' : '&', item->anchor));
	if (item->is_written)
		return;
	item->is_written = true;
	if (item->value->kind == VALUE_SET)
		write_word(writer, "!!set");

	if (is_scalar(item->value))
		write_scalar(writer, item->value, indent == 0 ? INDENT_STEP : indent);
	else if (item->parts == NIL)
		write_word(writer, is_keyed(item->value) ? "{}" : "[]");
	else if (is_keyed(item->value))
		for (int i = 0; i < list_length(item->parts); i += 2)
			write_entry(writer, list_nth(item->parts, i), list_nth(item->parts, i + 1), indent);
	else
		for (int i = 0; i < list_length(item->parts); i++)
			write_marked(writer, '-', list_nth(item->parts, i), sequence_indent);
}

char *
yaml_write(const Value *value, bool sort_keys)
{
	YamlWriter writer = {.sort_keys = sort_keys, .seen = value_dict()};

	initStringInfo(&writer.out);
	write_item(&writer, collect(&writer, unconstify(Value *, value), 0), 0, 0);
	end_line(&writer);

	/* PyYAML marks the end of a document that is one unquoted scalar. */
	if (is_scalar(value) && strchr("'\"", writer.out.data[0]) == NULL)
		appendStringInfoString(&writer.out, "...\n");
	return writer.out.data;
}
