/* Match objects, and the replacements that refer to their groups. */
#include "postgres.h"

#include "base/utf8.h"
#include "jinja/python/builtins.h"
#include "jinja/python/regex.h"

Value *
match_group_text(const RegexMatch *match, int group, Value *if_unmatched)
{
	const int *span = &match->spans[2 * group];

	if (span[0] < 0)
		return if_unmatched != NULL ? if_unmatched : value_none();
	return value_string_n(value_str(match->subject) + span[0], span[1] - span[0]);
}

Value *
match_all_groups(const RegexMatch *match, Value *if_unmatched)
{
	Value *groups = value_tuple();

	for (int i = 1; i <= match->regex->group_count; i++)
		value_append(groups, match_group_text(match, i, if_unmatched));
	return groups;
}

/* group is a name, a number, or NULL for the whole match. -1 if there is none such. */
static int
find_group(const RegexMatch *match, Value *group)
{
	Value *number =
		value_is(group, VALUE_STRING) ? dict_lookup(match->regex->group_numbers, group) : group;

	if (group == NULL)
		return 0;
	if (!value_is(number, VALUE_INT) || number->integer < 0 ||
		number->integer > match->regex->group_count)
		return -1;
	return (int) number->integer;
}

static int
require_group(const RegexMatch *match, Value *group)
{
	int number = find_group(match, group);

	if (number < 0)
		raise_value_error("pattern has no group %s", value_repr(group));
	return number;
}

static void
append_group(StringInfo out, const RegexMatch *match, const char *name, int length)
{
	Value *text = value_string_n(name, length);
	Value *number = number_parse_digits(value_str(text), 10, false);
	const int *span = &match->spans[2 * require_group(match, number != NULL ? number : text)];

	if (span[0] >= 0)
		appendBinaryStringInfo(out, value_str(match->subject) + span[0], span[1] - span[0]);
}

/* c is after the backslash. Returns what follows the escape. */
static const char *
expand_escape(StringInfo out, const RegexMatch *match, const char *c)
{
	static const char letters[] = "abfnrtv\\";
	int octal_digits = (int) Min(strspn(c, "01234567"), 3);
	int length = (int) Min(strspn(c, "0123456789"), 2);

	if (*c == '0' || octal_digits == 3)
	{
		str_append_ordinal(out, strtol(pnstrdup(c, octal_digits), NULL, 8));
		return c + octal_digits;
	}
	if (length > 0)
	{
		append_group(out, match, c, length);
		return c + length;
	}
	if (c[0] == 'g' && c[1] == '<' && strchr(c, '>') != NULL)
	{
		append_group(out, match, c + 2, (int) strcspn(c + 2, ">"));
		return strchr(c, '>') + 1;
	}
	if (*c != '\0' && strchr(letters, *c) != NULL)
		appendStringInfoChar(out, "\a\b\f\n\r\t\v\\"[strchr(letters, *c) - letters]);
	else if (*c == '\0' || (!IS_HIGHBIT_SET(*c) && isalpha((unsigned char) *c)))
		raise_value_error("bad escape \\%.1s in replacement", c);
	else
		appendStringInfo(out, "\\%c", *c);
	return c + 1;
}

void
match_expand_into(StringInfo out, const RegexMatch *match, const char *replacement)
{
	while (*replacement != '\0')
	{
		if (*replacement == '\\')
			replacement = expand_escape(out, match, replacement + 1);
		else
			appendStringInfoChar(out, *replacement++);
		value_check_string_size(out->len);
	}
}

static Value *
match_expand(void *match, const CallArgs *args)
{
	Value *replacement;
	StringInfoData out;

	call_bind(args, "expand(template)", &replacement);
	initStringInfo(&out);
	match_expand_into(&out, match, string_argument(replacement, "template"));
	return value_string_from(&out);
}

static Value *
match_group(void *match, const CallArgs *args)
{
	Value *texts = value_tuple();
	Value *groups;

	call_bind(args, "group(*groups)", &groups);
	for (int i = 0; i < groups->list.count; i++)
		value_append(texts,
					 match_group_text(match, require_group(match, groups->list.items[i]), NULL));
	if (texts->list.count == 0)
		return match_group_text(match, 0, NULL);
	return texts->list.count == 1 ? texts->list.items[0] : texts;
}

static Value *
match_groups(void *match, const CallArgs *args)
{
	Value *fallback;

	call_bind(args, "groups(default?)", &fallback);
	return match_all_groups(match, fallback);
}

static Value *
match_groupdict(void *match, const CallArgs *args)
{
	const Value *numbers = ((RegexMatch *) match)->regex->group_numbers;
	Value *groups = value_dict();
	Value *fallback;

	call_bind(args, "groupdict(default?)", &fallback);
	for (int i = 0; i < dict_count(numbers); i++)
		dict_store(groups, dict_key_at(numbers, i),
				   match_group_text(match, (int) dict_value_at(numbers, i)->integer, fallback));
	return groups;
}

static Value *
position_of(const RegexMatch *match, int offset)
{
	return value_int(offset < 0 ? -1 : utf8_count(value_str(match->subject), offset));
}

static Value *
span_of(const RegexMatch *match, const CallArgs *args, const char *signature)
{
	Value *group;
	const int *span;

	call_bind(args, signature, &group);
	span = &match->spans[2 * require_group(match, group)];
	return value_pair(position_of(match, span[0]), position_of(match, span[1]));
}

static Value *
match_span(void *match, const CallArgs *args)
{
	return span_of(match, args, "span(group?)");
}

static Value *
match_start(void *match, const CallArgs *args)
{
	return span_of(match, args, "start(group?)")->list.items[0];
}

static Value *
match_end(void *match, const CallArgs *args)
{
	return span_of(match, args, "end(group?)")->list.items[1];
}

/* The group that ends last; of nested ones, the outermost. */
static int
last_group(const RegexMatch *match)
{
	int last = 0;

	for (int i = 1, end = -1; i <= match->regex->group_count; i++)
		if (match->spans[2 * i + 1] > end)
		{
			last = i;
			end = match->spans[2 * i + 1];
		}
	return last;
}

static Value *
match_attribute(void *state, const char *name)
{
	const RegexMatch *match = state;
	const Value *numbers = match->regex->group_numbers;
	int last = last_group(match);

	if (strcmp(name, "string") == 0)
		return match->subject;
	if (strcmp(name, "lastindex") == 0)
		return last > 0 ? value_int(last) : value_none();
	if (strcmp(name, "lastgroup") != 0)
		return NULL;
	for (int i = 0; i < dict_count(numbers); i++)
		if (dict_value_at(numbers, i)->integer == last)
			return dict_key_at(numbers, i);
	return value_none();
}

static Value *
match_item(void *match, Value *key)
{
	int group = find_group(match, key);

	return group >= 0 ? match_group_text(match, group, NULL) : NULL;
}

static void
match_print(void *match, StringInfo out, bool as_repr)
{
	appendStringInfo(out, "<re.Match object; span=%s, match=%s>",
					 value_repr(match_span(match, call_args(0))),
					 value_repr(match_group_text(match, 0, NULL)));
}

static const ValueMethod match_methods[] = {
	{"group", match_group},			{"groups", match_groups},
	{"groupdict", match_groupdict}, {"span", match_span},
	{"start", match_start},			{"end", match_end},
	{"expand", match_expand},		{NULL},
};

static const ValueClass match_class = {
	.name = "re.Match",
	.methods = match_methods,
	.attribute = match_attribute,
	.item = match_item,
	.print = match_print,
};

Value *
match_value(RegexMatch *match)
{
	return match != NULL ? value_object(&match_class, match) : value_none();
}
