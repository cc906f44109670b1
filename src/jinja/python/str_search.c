/* The methods of str that find, replace and split. */
#include "postgres.h"

#include "miscadmin.h"

#include "base/utf8.h"
#include "jinja/python/builtins.h"

static Value *
string_between(const char *start, const char *end)
{
	CHECK_FOR_INTERRUPTS();
	return value_string_n(start, (int) (end - start));
}

static const char *
end_of(const Value *string)
{
	return value_str(string) + string->string.length;
}

/* The last occurrence that lies between text and end. */
static const char *
find_last(const char *text, const char *end, const char *part)
{
	int64 length = (int64) strlen(part);

	for (int64 i = end - text - length; i >= 0; i--)
	{
		CHECK_FOR_INTERRUPTS();
		if (memcmp(text + i, part, length) == 0)
			return text + i;
	}
	return NULL;
}

/* The part of a string that a method such as find(sub, start, end) looks at. */
typedef struct Search
{
	Value *sought;
	const Value *window; /* NULL if start is past end */
	int64 offset;
} Search;

static Search
bind_search(Value *self, const CallArgs *args, const char *signature)
{
	Search search = {.window = self};
	Value *start, *end;
	int64 length;

	call_bind(args, signature, &search.sought, &start, &end);
	if (start == NULL && end == NULL)
		return search;
	length = python_length(self);
	search.offset = slice_position(start, length, 0);
	search.window = Max(search.offset, int_argument(start, 0)) > slice_position(end, length, length)
						? NULL
						: python_slice(self, start, end, NULL);
	return search;
}

static int64
position_of(Search search, bool from_right)
{
	const char *part = string_argument(search.sought, "the text to find");
	const char *text;
	const char *found;

	if (search.window == NULL)
		return -1;
	text = value_str(search.window);
	found = from_right ? find_last(text, end_of(search.window), part) : strstr(text, part);
	return found != NULL ? search.offset + utf8_count(text, (int) (found - text)) : -1;
}

static Value *
required_position(int64 position)
{
	if (position < 0)
		raise_value_error("substring not found");
	return value_int(position);
}

static Value *
str_find(void *self, const CallArgs *args)
{
	return value_int(position_of(bind_search(self, args, "find(sub, start?, end?)"), false));
}

static Value *
str_rfind(void *self, const CallArgs *args)
{
	return value_int(position_of(bind_search(self, args, "rfind(sub, start?, end?)"), true));
}

static Value *
str_index(void *self, const CallArgs *args)
{
	return required_position(
		position_of(bind_search(self, args, "index(sub, start?, end?)"), false));
}

static Value *
str_rindex(void *self, const CallArgs *args)
{
	return required_position(
		position_of(bind_search(self, args, "rindex(sub, start?, end?)"), true));
}

static Value *
str_count(void *self, const CallArgs *args)
{
	Search search = bind_search(self, args, "count(sub, start?, end?)");
	const char *part = string_argument(search.sought, "the text to count");
	int count = 0;

	if (search.window == NULL)
		return value_int(0);
	if (*part == '\0')
		return value_int(utf8_count(value_str(search.window), search.window->string.length) + 1);
	for (const char *c = value_str(search.window); (c = strstr(c, part)) != NULL;
		 c += search.sought->string.length)
		count++;
	return value_int(count);
}

static bool
has_affix(const Value *string, const Value *affix, bool at_end)
{
	const char *text = string_argument(affix, at_end ? "a suffix" : "a prefix");
	int length = affix->string.length;

	return string != NULL && length <= string->string.length &&
		   memcmp(at_end ? end_of(string) - length : value_str(string), text, length) == 0;
}

static Value *
has_any_affix(Search search, bool at_end)
{
	if (search.sought->kind != VALUE_TUPLE)
		return value_bool(has_affix(search.window, search.sought, at_end));
	for (int i = 0; i < search.sought->list.count; i++)
		if (has_affix(search.window, search.sought->list.items[i], at_end))
			return value_bool(true);
	return value_bool(false);
}

static Value *
str_startswith(void *self, const CallArgs *args)
{
	return has_any_affix(bind_search(self, args, "startswith(prefix, start?, end?)"), false);
}

static Value *
str_endswith(void *self, const CallArgs *args)
{
	return has_any_affix(bind_search(self, args, "endswith(suffix, start?, end?)"), true);
}

static Value *
str_removeprefix(void *self, const CallArgs *args)
{
	Value *prefix;

	call_bind(args, "removeprefix(prefix)", &prefix);
	return has_affix(self, prefix, false) ? value_string(value_str(self) + prefix->string.length)
										  : self;
}

static Value *
str_removesuffix(void *self, const CallArgs *args)
{
	Value *suffix;

	call_bind(args, "removesuffix(suffix)", &suffix);
	return has_affix(self, suffix, true)
			   ? string_between(value_str(self), end_of(self) - suffix->string.length)
			   : self;
}

static Value *
str_replace(void *self, const CallArgs *args)
{
	const char *text = value_str(self);
	const char *from = text;
	Value *old, *new, *count;
	const char *found;
	StringInfoData out;

	call_bind(args, "replace(old, new, count?)", &old, &new, &count);
	string_argument(old, "the text to replace");
	string_argument(new, "the replacement");
	initStringInfo(&out);
	for (int64 done = 0;
		 done != int_argument(count, -1) && (found = strstr(from, value_str(old))) != NULL; done++)
	{
		CHECK_FOR_INTERRUPTS();
		appendBinaryStringInfo(&out, text, (int) (found - text));
		value_print(&out, new, false);
		value_check_string_size(out.len);
		text = found + old->string.length;
		if (*text == '\0')
			break;
		from = old->string.length > 0 ? text : utf8_skip(text, 1);
	}
	appendStringInfoString(&out, text);
	return value_string_from(&out);
}

static const char *
separator_argument(const Value *separator)
{
	if (*string_argument(separator, "the separator") == '\0')
		raise_value_error("empty separator");
	return value_str(separator);
}

/* Moves from c towards limit, in either direction, while characters are spaces or are not. */
static const char *
skip_run(const char *c, const char *limit, bool of_spaces)
{
	while (c != limit)
	{
		const char *start = c < limit ? c : utf8_previous(c);
		const char *end = start;

		if (utf8_is_space(utf8_next(&end)) != of_spaces)
			break;
		c = c < limit ? end : start;
	}
	return c;
}

static Value *
split_at_spaces(const char *from, const char *limit, int64 splits)
{
	Value *parts = value_list();

	while ((from = skip_run(from, limit, true)) != limit)
	{
		const char *to = parts->list.count == splits ? limit : skip_run(from, limit, false);

		value_append(parts, string_between(Min(from, to), Max(from, to)));
		from = to;
	}
	return parts;
}

static Value *
split_from_left(const Value *self, const char *separator, int64 splits)
{
	Value *parts = value_list();
	const char *text = value_str(self);
	const char *found;

	for (; parts->list.count != splits && (found = strstr(text, separator)) != NULL;
		 text = found + strlen(separator))
		value_append(parts, string_between(text, found));
	value_append(parts, value_string(text));
	return parts;
}

/* Returns the parts in reverse order. */
static Value *
split_from_right(const Value *self, const char *separator, int64 splits)
{
	Value *parts = value_list();
	const char *end = end_of(self);
	const char *found;

	for (; parts->list.count != splits &&
		   (found = find_last(value_str(self), end, separator)) != NULL;
		 end = found)
		value_append(parts, string_between(found + strlen(separator), end));
	value_append(parts, string_between(value_str(self), end));
	return parts;
}

static Value *
str_split(void *self, const CallArgs *args)
{
	Value *separator, *splits;

	call_bind(args, "split(sep?, maxsplit?)", &separator, &splits);
	if (separator == NULL || separator->kind == VALUE_NONE)
		return split_at_spaces(value_str(self), end_of(self), int_argument(splits, -1));
	return split_from_left(self, separator_argument(separator), int_argument(splits, -1));
}

static Value *
str_rsplit(void *self, const CallArgs *args)
{
	Value *separator, *splits;
	Value *parts;

	call_bind(args, "rsplit(sep?, maxsplit?)", &separator, &splits);
	if (separator == NULL || separator->kind == VALUE_NONE)
		parts = split_at_spaces(end_of(self), value_str(self), int_argument(splits, -1));
	else
		parts = split_from_right(self, separator_argument(separator), int_argument(splits, -1));
	return python_slice(parts, NULL, NULL, value_int(-1));
}

static bool
is_line_break(pg_wchar code)
{
	return (code >= '\n' && code <= '\r') || (code >= 0x1C && code <= 0x1E) || code == 0x85 ||
		   code == 0x2028 || code == 0x2029;
}

static Value *
str_splitlines(void *self, const CallArgs *args)
{
	Value *lines = value_list();
	const char *line = value_str(self);
	Value *keep_ends;

	call_bind(args, "splitlines(keepends?)", &keep_ends);
	for (const char *c = line; *c != '\0';)
	{
		const char *end = c;

		if (!is_line_break(utf8_next(&c)))
			continue;
		c += end[0] == '\r' && end[1] == '\n';
		value_append(lines, string_between(line, value_is_true(keep_ends) ? c : end));
		line = c;
	}
	if (*line != '\0')
		value_append(lines, value_string(line));
	return lines;
}

static Value *
partition(const Value *self, Value *separator, bool from_right)
{
	const char *text = value_str(self);
	const char *part = separator_argument(separator);
	const char *found = from_right ? find_last(text, end_of(self), part) : strstr(text, part);
	Value *parts;

	if (found == NULL)
	{
		separator = value_string("");
		found = from_right ? text : end_of(self);
	}
	parts = value_pair(string_between(text, found), separator);
	value_append(parts, value_string(found + separator->string.length));
	return parts;
}

static Value *
str_partition(void *self, const CallArgs *args)
{
	Value *separator;

	call_bind(args, "partition(sep)", &separator);
	return partition(self, separator, false);
}

static Value *
str_rpartition(void *self, const CallArgs *args)
{
	Value *separator;

	call_bind(args, "rpartition(sep)", &separator);
	return partition(self, separator, true);
}

const ValueMethod str_search_methods[] = {
	{"replace", str_replace},
	{"split", str_split},
	{"rsplit", str_rsplit},
	{"splitlines", str_splitlines},
	{"startswith", str_startswith},
	{"endswith", str_endswith},
	{"removeprefix", str_removeprefix},
	{"removesuffix", str_removesuffix},
	{"find", str_find},
	{"rfind", str_rfind},
	{"index", str_index},
	{"rindex", str_rindex},
	{"count", str_count},
	{"partition", str_partition},
	{"rpartition", str_rpartition},
	{NULL},
};
