/*
 * The re module and its patterns. Each operation serves as a function, whose
 * state is NULL, and as a method, whose state is the Regex.
 */
#include "postgres.h"

#include "base/utf8.h"
#include "jinja/jinja.h"
#include "jinja/python/builtins.h"
#include "jinja/python/modules.h"
#include "jinja/python/regex.h"

/* A walk over the matches in a string. Offsets are in bytes. */
typedef struct Scan
{
	const Regex *regex;
	Value *subject;
	int position;
	int end;
	bool after_empty;
} Scan;

static const ValueClass pattern_class;

static const struct
{
	const char *name;
	const char *letter;
	int flag;
} flag_names[] = {
	{"re.IGNORECASE", "I", REGEX_IGNORECASE},
	{"re.MULTILINE", "M", REGEX_MULTILINE},
	{"re.DOTALL", "S", REGEX_DOTALL},
	{"re.UNICODE", "U", REGEX_UNICODE},
	{"re.VERBOSE", "X", REGEX_VERBOSE},
	{"re.ASCII", "A", REGEX_ASCII},
	{"re.NOFLAG", "NOFLAG", 0},
};

static Regex *
pattern_argument(Value *pattern, const Value *flags)
{
	Regex *regex = value_state(pattern, &pattern_class);

	if (regex != NULL && value_is_true(flags))
		raise_value_error("cannot process flags argument with a compiled pattern");
	return regex != NULL ? regex : regex_compile(pattern, (int) int_argument(flags, 0));
}

static Scan
start_scan(const Regex *regex, Value *subject)
{
	string_argument(subject, "the text to match");
	return (Scan){.regex = regex, .subject = subject, .end = subject->string.length};
}

static int
byte_offset(const Value *subject, const Value *position, int64 if_missing)
{
	return (int) (utf8_skip(value_str(subject), int_argument(position, if_missing)) -
				  value_str(subject));
}

static Scan
bind_scan(const Regex *regex, const CallArgs *args, const char *name)
{
	Value *pattern, *subject, *flags, *start, *end;
	Scan scan;

	if (regex == NULL)
	{
		call_bind(args, psprintf("%s(pattern, string, flags?)", name), &pattern, &subject, &flags);
		return start_scan(pattern_argument(pattern, flags), subject);
	}
	call_bind(args, psprintf("%s(string, pos?, endpos?)", name), &subject, &start, &end);
	scan = start_scan(regex, subject);
	scan.position = byte_offset(subject, start, 0);
	scan.end = byte_offset(subject, end, scan.end);
	return scan;
}

static RegexMatch *
next_match(Scan *scan, uint32 options)
{
	RegexMatch *match;

	if (scan->position > scan->end)
		return NULL;
	match = regex_match(scan->regex, scan->subject, scan->position, scan->end,
						options | (scan->after_empty ? PCRE2_NOTEMPTY_ATSTART : 0));
	if (match != NULL)
	{
		scan->position = match->spans[1];
		scan->after_empty = match->spans[0] == match->spans[1];
	}
	return match;
}

static Value *
first_match(Scan scan, uint32 options)
{
	return match_value(next_match(&scan, options));
}

static Value *
re_search(void *regex, const CallArgs *args)
{
	return first_match(bind_scan(regex, args, "search"), 0);
}

static Value *
re_match(void *regex, const CallArgs *args)
{
	return first_match(bind_scan(regex, args, "match"), PCRE2_ANCHORED);
}

static Value *
re_fullmatch(void *regex, const CallArgs *args)
{
	return first_match(bind_scan(regex, args, "fullmatch"), PCRE2_ANCHORED | PCRE2_ENDANCHORED);
}

static Value *
re_findall(void *regex, const CallArgs *args)
{
	Scan scan = bind_scan(regex, args, "findall");
	int groups = scan.regex->group_count;
	Value *empty = value_string("");
	Value *found = value_list();
	RegexMatch *match;

	while ((match = next_match(&scan, 0)) != NULL)
		value_append(found, groups > 1 ? match_all_groups(match, empty)
									   : match_group_text(match, groups, empty));
	return found;
}

static Value *
re_finditer(void *regex, const CallArgs *args)
{
	Scan scan = bind_scan(regex, args, "finditer");
	Value *found = value_list();
	RegexMatch *match;

	while ((match = next_match(&scan, 0)) != NULL)
		value_append(found, match_value(match));
	return python_iterator("callable_iterator", found);
}

/* Whether another split or replacement is allowed. A limit of zero means no limit. */
static bool
is_within(int64 done, const Value *limit)
{
	return int_argument(limit, 0) == 0 || done < number_int64(limit);
}

static Value *
re_split(void *regex, const CallArgs *args)
{
	Value *parts = value_list();
	Value *pattern, *subject, *limit, *flags;
	RegexMatch *match;
	Scan scan;

	if (regex != NULL)
		call_bind(args, "split(string, maxsplit?)", &subject, &limit);
	else
	{
		call_bind(args, "split(pattern, string, maxsplit?, flags?)", &pattern, &subject, &limit,
				  &flags);
		regex = pattern_argument(pattern, flags);
	}
	scan = start_scan(regex, subject);
	for (int done = 0, from = 0; is_within(done, limit) && (match = next_match(&scan, 0)) != NULL;
		 done++, from = scan.position)
	{
		value_append(parts, value_string_n(value_str(subject) + from, match->spans[0] - from));
		value_extend(parts, match_all_groups(match, NULL));
	}
	value_append(parts, value_string(value_str(subject) + scan.position));
	return parts;
}

static void
append_replacement(StringInfo out, RegexMatch *match, Value *replacement)
{
	if (replacement->kind == VALUE_OBJECT)
		str_append_repeated(
			out,
			string_argument(jinja_call(replacement, call_args(1, match_value(match))),
							"a replacement"),
			1);
	else
		match_expand_into(out, match, string_argument(replacement, "a replacement"));
}

static Value *
re_subn(void *regex, const CallArgs *args)
{
	Value *pattern, *replacement, *subject, *limit, *flags;
	RegexMatch *match;
	StringInfoData out;
	Scan scan;
	int done = 0;

	if (regex != NULL)
		call_bind(args, "sub(repl, string, count?)", &replacement, &subject, &limit);
	else
	{
		call_bind(args, "sub(pattern, repl, string, count?, flags?)", &pattern, &replacement,
				  &subject, &limit, &flags);
		regex = pattern_argument(pattern, flags);
	}
	scan = start_scan(regex, subject);
	initStringInfo(&out);
	for (int from = 0; is_within(done, limit) && (match = next_match(&scan, 0)) != NULL;
		 done++, from = scan.position)
	{
		appendBinaryStringInfo(&out, value_str(subject) + from, match->spans[0] - from);
		append_replacement(&out, match, replacement);
	}
	appendStringInfoString(&out, value_str(subject) + scan.position);
	return value_pair(value_string_from(&out), value_int(done));
}

static Value *
re_sub(void *regex, const CallArgs *args)
{
	return re_subn(regex, args)->list.items[0];
}

static Value *
re_compile(void *state, const CallArgs *args)
{
	Value *pattern, *flags;

	call_bind(args, "compile(pattern, flags?)", &pattern, &flags);
	return value_object(&pattern_class, pattern_argument(pattern, flags));
}

static Value *
re_escape(void *state, const CallArgs *args)
{
	Value *text;
	StringInfoData out;

	call_bind(args, "escape(pattern)", &text);
	initStringInfo(&out);
	for (const char *c = string_argument(text, "the text to escape"); *c != '\0'; c++)
	{
		if (strchr("()[]{}?*+-|^$\\.&~# \t\n\r\v\f", *c) != NULL)
			appendStringInfoChar(&out, '\\');
		appendStringInfoChar(&out, *c);
	}
	return value_string_from(&out);
}

static Value *
pattern_attribute(void *state, const char *name)
{
	const Regex *regex = state;

	if (strcmp(name, "pattern") == 0)
		return regex->source;
	if (strcmp(name, "flags") == 0)
		return value_int(regex->flags & REGEX_ASCII ? regex->flags : regex->flags | REGEX_UNICODE);
	if (strcmp(name, "groups") == 0)
		return value_int(regex->group_count);
	return strcmp(name, "groupindex") == 0 ? value_copy(regex->group_numbers) : NULL;
}

static void
pattern_print(void *state, StringInfo out, bool as_repr)
{
	const Regex *regex = state;
	const char *separator = ", ";

	appendStringInfo(out, "re.compile(%s", value_repr(regex->source));
	for (int i = 0; i < lengthof(flag_names); i++)
		if (regex->flags & flag_names[i].flag & ~REGEX_UNICODE)
		{
			appendStringInfo(out, "%s%s", separator, flag_names[i].name);
			separator = "|";
		}
	appendStringInfoChar(out, ')');
}

static Value *
module_attribute(void *state, const char *name)
{
	for (int i = 0; i < lengthof(flag_names); i++)
		if (strcmp(name, flag_names[i].name + strlen("re.")) == 0 ||
			strcmp(name, flag_names[i].letter) == 0)
		{
			Value *flag = value_int(flag_names[i].flag);

			flag->member_name = flag_names[i].name;
			return flag;
		}
	return NULL;
}

/* The module's functions. All but the first two are also the methods of a pattern. */
static const ValueMethod functions[] = {
	{"compile", re_compile},
	{"escape", re_escape},
	{"search", re_search},
	{"match", re_match},
	{"fullmatch", re_fullmatch},
	{"findall", re_findall},
	{"finditer", re_finditer},
	{"split", re_split},
	{"sub", re_sub},
	{"subn", re_subn},
	{NULL},
};

static const ValueClass pattern_class = {
	.name = "re.Pattern",
	.methods = functions + 2,
	.attribute = pattern_attribute,
	.print = pattern_print,
};

const ValueClass re_module = {.name = "re", .methods = functions, .attribute = module_attribute};
