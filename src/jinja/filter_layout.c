/* The filters that break text and values into lines: wordwrap and pprint. */
#include "postgres.h"

#include "miscadmin.h"

#include "base/bounds.h"
#include "base/errors.h"
#include "base/number.h"
#include "base/utf8.h"
#include "jinja/runtime.h"

#define BLANKS " \t\n\v\f\r"
#define PPRINT_WIDTH 80

typedef struct Wrapping
{
	int64 width;
	bool breaks_long_words;
	bool breaks_on_hyphens;
	Value *newline;
} Wrapping;

static bool
is_word_character(const char *text)
{
	return *text == '_' || iswalnum_l(utf8_next(&text), utf8_locale());
}

static bool
is_letter(const char *text)
{
	return is_word_character(text) && (*text < '0' || *text > '9');
}

/* Whether the text on one side of a hyphen is two letters, perhaps with a hyphen between. */
static bool
has_two_letters(const char *line, const char *hyphen, bool looks_back)
{
	const char *c = hyphen;

	for (int letters = 0; letters < 2;)
	{
		bool follows_letter = c != hyphen && *c != '-';

		if (looks_back && c == line)
			return false;
		c = looks_back ? utf8_previous(c) : utf8_skip(c, 1);
		if (is_letter(c))
			letters++;
		else if (*c != '-' || !follows_letter)
			return false;
	}
	return true;
}

/* The length of the dash, written as several hyphens between words, at text; or 0. */
static size_t
dash_length(const char *line, const char *text)
{
	const char *before;
	size_t length;

	if (text == line || *text != '-')
		return 0;
	before = utf8_previous(text);
	if (!is_word_character(before) && strchr("!\"'&.,?", *before) == NULL)
		return 0;
	length = strspn(text, "-");
	return length > 1 && is_word_character(text + length) ? length : 0;
}

/* The end of the blanks, dash or word that starts at text. */
static const char *
chunk_end(const Wrapping *wrapping, const char *line, const char *text)
{
	const char *end;

	if (strchr(BLANKS, *text) != NULL)
		return text + strspn(text, BLANKS);
	if (!wrapping->breaks_on_hyphens)
		return text + strcspn(text, BLANKS);
	if (dash_length(line, text) > 0)
		return text + dash_length(line, text);

	for (end = utf8_skip(text, 1); strchr(BLANKS, *end) == NULL && dash_length(line, end) == 0;
		 utf8_next(&end))
	{
		if (*end == '-' && has_two_letters(line, end, true) && has_two_letters(line, end, false))
			return end + 1;
	}
	return end;
}

/* Where to cut a word that is wider than a line, of which room characters still fit. */
static const char *
cut_long_word(const Wrapping *wrapping, const char *word, int64 room)
{
	const char *end = utf8_skip(word, room);
	const char *first = word + strspn(word, "-");

	for (const char *c = end - 1; wrapping->breaks_on_hyphens && c > first; c--)
	{
		if (*c == '-')
			return c + 1;
	}
	return end;
}

static bool
is_blank(const char *start, const char *end)
{
	while (start < end)
	{
		if (!utf8_is_space(utf8_next(&start)))
			return false;
	}
	return true;
}

static void
wrap_line(const Wrapping *wrapping, const char *line, Output *out)
{
	const char *chunk = line; /* what remains of the current chunk */
	const char *end = chunk_end(wrapping, line, line);
	bool is_first = true;

	while (*chunk != '\0')
	{
		const char *start;
		const char *last;
		int64 room = wrapping->width;

		activation_check(NULL);
		if (!is_first && is_blank(chunk, end))
			end = chunk_end(wrapping, line, chunk = end);
		for (start = last = chunk; *chunk != '\0' && utf8_count(chunk, end - chunk) <= room;)
		{
			room -= utf8_count(chunk, end - chunk);
			last = chunk;
			end = chunk_end(wrapping, line, chunk = end);
		}
		if (utf8_count(chunk, end - chunk) > wrapping->width &&
			(wrapping->breaks_long_words || chunk == start))
		{
			last = chunk;
			chunk = wrapping->breaks_long_words ? cut_long_word(wrapping, chunk, room) : end;
			if (chunk == end)
				end = chunk_end(wrapping, line, chunk);
		}

		if (!is_blank(last, chunk))
			last = chunk;
		if (last == start)
			continue;
		if (!is_first)
			output_write(out, wrapping->newline);
		output_write(out, value_string_n(start, last - start));
		is_first = false;
	}
}

static Value *
filter_wordwrap(const Environment *env, Value *input, const CallArgs *args)
{
	const Value *lines = value_elements(jinja_call_method(input, "splitlines", call_args(0)));
	Value *width;
	Value *long_words;
	Value *newline;
	Value *hyphens;
	Wrapping wrapping;
	Output out;

	call_bind(args, "wordwrap(width?, break_long_words?, wrapstring?, break_on_hyphens?)", &width,
			  &long_words, &newline, &hyphens);
	wrapping = (Wrapping){
		.width = width != NULL ? number_int64(width) : 79,
		.breaks_long_words = long_words == NULL || value_is_true(long_words),
		.breaks_on_hyphens = hyphens == NULL || value_is_true(hyphens),
		.newline = value_is_missing(newline) ? value_string("\n") : newline,
	};
	if (wrapping.width <= 0 && lines->list.count > 0)
		raise_value_error("the width of wordwrap() must be positive");

	output_start(&out);
	for (int i = 0; i < lines->list.count; i++)
	{
		if (i > 0)
			output_write(&out, wrapping.newline);
		wrap_line(&wrapping, value_str(lines->list.items[i]), &out);
	}
	return output_finish(&out);
}

/* Keys that cannot be compared are in the order of their types' names. */
static Value *
sorted_keys(const Value *dict)
{
	Value *keys = dict_keys(dict, false);
	Value *ranks = value_list();

	for (int i = 0; i < keys->list.count; i++)
	{
		Value *key = keys->list.items[i];

		value_append(
			ranks,
			value_pair(value_string(value_is_number(key) ? "int" : value_type_name(key)), key));
	}
	value_sort(keys, ranks, false);
	return keys;
}

/* A copy in which every dict has its keys in order. */
static Value *
sort_dicts(Value *value, int depth)
{
	const Value *items;
	Value *copy;

	if (value->kind != VALUE_DICT && !value_is_sequence(value))
		return value;
	check_stack_depth();
	activation_check(NULL);
	if (depth > LIMIT_NESTING_DEPTH)
		raise_limit_error("value is nested more than %d levels deep", LIMIT_NESTING_DEPTH);

	items = value->kind == VALUE_DICT ? sorted_keys(value) : value;
	copy = value->kind == VALUE_DICT   ? value_dict()
		   : value->kind == VALUE_LIST ? value_list()
									   : value_tuple();
	for (int i = 0; i < items->list.count; i++)
	{
		Value *item = items->list.items[i];

		if (value->kind == VALUE_DICT)
			dict_store(copy, item, sort_dicts(dict_lookup(value, item), depth + 1));
		else
			value_append(copy, sort_dicts(item, depth + 1));
	}
	return copy;
}

static int
width_of(const char *text)
{
	return utf8_count(text, strlen(text));
}

/* Cuts a line after the blanks that follow words, into parts whose repr() fits the width. */
static void
add_string_parts(Value *parts, const char *line, int width, int trailing)
{
	const char *start = line;

	for (const char *end = line; *end != '\0';)
	{
		const char *word = end;

		activation_check(NULL);
		for (int blank = 0; blank <= 1; blank++)
			for (const char *c = end; *c != '\0' && utf8_is_space(utf8_next(&c)) == blank;)
				end = c;
		if (word > start && width_of(value_repr(value_string_n(start, (int) (end - start)))) >
								width - (*end == '\0' ? trailing : 0))
		{
			value_append(parts, value_string_n(start, (int) (word - start)));
			start = word;
		}
	}
	value_append(parts, value_string(start));
}

/* Adjacent literals, which need parentheses if they are in no collection. */
static void
pretty_print_string(StringInfo out, Value *string, int column, int trailing)
{
	const Value *lines = jinja_call_method(string, "splitlines", call_args(1, value_bool(true)));
	bool is_alone = column == 0;
	Value *parts = value_list();

	for (int i = 0; i < lines->list.count; i++)
		add_string_parts(parts, value_str(lines->list.items[i]), PPRINT_WIDTH - column - is_alone,
						 i + 1 == lines->list.count ? trailing + is_alone : 0);
	is_alone &= parts->list.count > 1;
	appendStringInfoString(out, is_alone ? "(" : "");
	for (int i = 0; i < parts->list.count; i++)
	{
		if (i > 0)
			appendStringInfo(out, "\n%*s", column + is_alone, "");
		value_print(out, parts->list.items[i], true);
		value_check_string_size(out->len);
	}
	appendStringInfoString(out, is_alone ? ")" : "");
}

/* Prints a value on one line if it fits there, and else one item to a line. */
static void
pretty_print(StringInfo out, Value *value, int column, int trailing)
{
	const char *flat = value_repr(value);
	bool is_dict = value->kind == VALUE_DICT;
	int count = value_is_sequence(value) ? value->list.count : dict_count(value);
	bool fits = width_of(flat) <= PPRINT_WIDTH - column - trailing;
	const char *closer = value->kind == VALUE_TUPLE && count == 1 ? ",)" : flat + strlen(flat) - 1;

	check_stack_depth();
	activation_check(NULL);
	value_check_string_size(out->len);
	if (!fits && value->kind == VALUE_STRING && value->string.length > 0 &&
		!value->string.is_markup)
	{
		pretty_print_string(out, value, column, trailing);
		return;
	}
	if (count == 0 || fits)
	{
		appendStringInfoString(out, flat);
		return;
	}
	if (value->kind == VALUE_SET)
		value = sorted_keys(value);

	appendStringInfoChar(out, flat[0]);
	for (int i = 0; i < count; i++)
	{
		const char *label = is_dict ? psprintf("%s: ", value_repr(dict_key_at(value, i))) : "";

		if (i > 0)
			appendStringInfo(out, ",\n%*s", column + 1, "");
		appendStringInfoString(out, label);
		pretty_print(out, is_dict ? dict_value_at(value, i) : value->list.items[i],
					 column + 1 + width_of(label),
					 i + 1 < count ? 1 : trailing + (int) strlen(closer));
	}
	appendStringInfoString(out, closer);
}

static Value *
filter_pprint(const Environment *env, Value *input, const CallArgs *args)
{
	Output out;

	call_bind(args, "pprint()");
	output_start(&out);
	pretty_print(&out.text, sort_dicts(input, 0), 0, 0);
	return output_finish(&out);
}

const BuiltinFilter jinja_layout_filters[] = {
	{"pprint", filter_pprint},
	{"wordwrap", filter_wordwrap},
	{NULL},
};
