/* Compiling Python's patterns with PCRE2, and running them within limits. */
#include "postgres.h"

#include "miscadmin.h"

#include "base/bounds.h"
#include "jinja/python/builtins.h"
#include "jinja/python/regex.h"

#define LIMIT_REGEX_STEPS 20000000
#define LIMIT_REGEX_KILOBYTES (LIMIT_STRING_BYTES / 1024)
#define DIGITS "0123456789"

static const struct
{
	char letter;
	int flag;
	uint32 option;
} flag_table[] = {
	{'i', REGEX_IGNORECASE, PCRE2_CASELESS},
	{'m', REGEX_MULTILINE, PCRE2_MULTILINE},
	{'s', REGEX_DOTALL, PCRE2_DOTALL},
	{'x', REGEX_VERBOSE, PCRE2_EXTENDED},
	{'u', REGEX_UNICODE, 0},
	{'a', REGEX_ASCII, 0},
};

/* PCRE2 calls these three, so they never raise an error. */
static void *
allocate(size_t size, void *context)
{
	return MemoryContextAllocExtended(context, size, MCXT_ALLOC_HUGE | MCXT_ALLOC_NO_OOM);
}

static void
release(void *pointer, void *context)
{
	if (pointer != NULL)
		pfree(pointer);
}

static int
yield_to_interrupt(pcre2_callout_block *block, void *state)
{
	return INTERRUPTS_PENDING_CONDITION() && INTERRUPTS_CAN_BE_PROCESSED() &&
				   (QueryCancelPending || ProcDiePending)
			   ? PCRE2_ERROR_CALLOUT
			   : 0;
}

static void *
allocated(void *pointer)
{
	if (pointer == NULL)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
	return pointer;
}

static const char *
error_message(int code)
{
	PCRE2_UCHAR message[256];

	pcre2_get_error_message(code, message, sizeof(message));
	return pstrdup((char *) message);
}

static void
reject_pattern(const Regex *regex, const char *problem)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_REGULAR_EXPRESSION),
			errmsg("invalid regular expression %s: %s", value_repr(regex->source), problem));
}

/* Takes a leading "(?ia)" into the flags, and returns what follows. */
static const char *
read_leading_flags(Regex *regex, const char *c)
{
	while (strncmp(c, "(?", 2) == 0 && c[2 + strspn(c + 2, "imsxua")] == ')')
	{
		for (c += 2; *c != ')'; c++)
			for (int i = 0; i < lengthof(flag_table); i++)
				if (flag_table[i].letter == *c)
					regex->flags |= flag_table[i].flag;
		c++;
	}
	return c;
}

/* c is after the backslash. Returns what follows the escape. */
static const char *
translate_escape(StringInfo out, const Regex *regex, const char *c)
{
	int digits = *c == 'u' ? 4 : 8;

	if ((*c == 'u' || *c == 'U') && strspn(c + 1, DIGITS "abcdefABCDEF") >= (size_t) digits)
	{
		appendStringInfo(out, "\\x{%.*s}", digits, c + 1);
		return c + 1 + digits;
	}
	if (*c == '\0' || (!IS_HIGHBIT_SET(*c) && isalpha((unsigned char) *c) &&
					   strchr("AbBdDsSwWZafnrtvx", *c) == NULL))
		reject_pattern(regex, "bad escape");
	if (*c == 'v')
		appendStringInfoString(out, "\\x0b");
	else
		appendStringInfo(out, "\\%c", *c == 'Z' ? 'z' : *c);
	return c + 1;
}

/* c is at the opening bracket. Python has no [:alpha:], and takes it letter by letter. */
static const char *
translate_class(StringInfo out, const Regex *regex, const char *c)
{
	const char *first = c + 1 + (c[1] == '^');

	appendBinaryStringInfo(out, c, (int) (first - c));
	for (c = first; *c != '\0' && (*c != ']' || c == first);)
	{
		if (*c == '\\')
		{
			c = translate_escape(out, regex, c + 1);
			continue;
		}
		if (strchr("[:.=", *c) != NULL)
			appendStringInfoChar(out, '\\');
		appendStringInfoChar(out, *c++);
	}
	return c;
}

static const char *
translate(Regex *regex)
{
	const char *c = read_leading_flags(regex, value_str(regex->source));
	StringInfoData out;

	initStringInfo(&out);
	while (*c != '\0')
	{
		if (*c == '\\')
			c = translate_escape(&out, regex, c + 1);
		else if (*c == '[')
			c = translate_class(&out, regex, c);
		else if (*c == '#' && (regex->flags & REGEX_VERBOSE) && (out.len == 0 || c[-1] != '?'))
			c += strcspn(c, "\n");
		else if (c[0] == '{' && c[1] == ',' && c[2 + strspn(c + 2, DIGITS)] == '}')
			appendStringInfo(&out, "%c0", *c++);
		else
			appendStringInfoChar(&out, *c++);
	}
	return out.data;
}

/* Callouts give a long match the chance to notice a cancel request. */
static uint32
compile_options(const Regex *regex)
{
	uint32 options = PCRE2_UTF | PCRE2_ALT_CIRCUMFLEX | PCRE2_AUTO_CALLOUT;
	int unknown = regex->flags;

	for (int i = 0; i < lengthof(flag_table); i++)
	{
		if (regex->flags & flag_table[i].flag)
			options |= flag_table[i].option;
		unknown &= ~flag_table[i].flag;
	}
	if (unknown != 0)
		reject_pattern(regex, "its flags are not supported");
	return regex->flags & REGEX_ASCII ? options : options | PCRE2_UCP;
}

/* Each entry of PCRE2's table is a number of two bytes, then a name. */
static void
read_groups(Regex *regex)
{
	Value *names = value_list();
	Value *numbers = value_list();
	uint32 group_count, name_count, entry_size;
	PCRE2_SPTR entry;

	pcre2_pattern_info(regex->code, PCRE2_INFO_CAPTURECOUNT, &group_count);
	pcre2_pattern_info(regex->code, PCRE2_INFO_NAMECOUNT, &name_count);
	pcre2_pattern_info(regex->code, PCRE2_INFO_NAMEENTRYSIZE, &entry_size);
	pcre2_pattern_info(regex->code, PCRE2_INFO_NAMETABLE, &entry);
	for (uint32 i = 0; i < name_count; i++, entry += entry_size)
	{
		value_append(numbers, value_int(entry[0] << 8 | entry[1]));
		value_append(names, value_string((const char *) entry + 2));
	}
	value_sort(names, numbers, false);
	value_sort(numbers, numbers, false);

	regex->group_count = (int) group_count;
	regex->group_numbers = value_dict();
	for (int i = 0; i < names->list.count; i++)
		dict_store(regex->group_numbers, names->list.items[i], numbers->list.items[i]);
}

Regex *
regex_compile(Value *source, int flags)
{
	Regex *regex = palloc(sizeof(Regex));
	const char *pattern;
	PCRE2_SIZE offset;
	int error;

	string_argument(source, "a pattern");
	*regex = (Regex){.source = source, .flags = flags};
	pattern = translate(regex);
	regex->memory =
		allocated(pcre2_general_context_create(allocate, release, CurrentMemoryContext));
	regex->code =
		pcre2_compile((PCRE2_SPTR) pattern, PCRE2_ZERO_TERMINATED, compile_options(regex), &error,
					  &offset, allocated(pcre2_compile_context_create(regex->memory)));
	if (regex->code == NULL)
		reject_pattern(regex, error_message(error));
	pfree(unconstify(char *, pattern));
	read_groups(regex);

	regex->limits = allocated(pcre2_match_context_create(regex->memory));
	pcre2_set_match_limit(regex->limits, LIMIT_REGEX_STEPS);
	pcre2_set_heap_limit(regex->limits, LIMIT_REGEX_KILOBYTES);
	pcre2_set_callout(regex->limits, yield_to_interrupt, NULL);
	return regex;
}

RegexMatch *
regex_match(const Regex *regex, Value *subject, int start, int end, uint32 options)
{
	pcre2_match_data *data =
		allocated(pcre2_match_data_create_from_pattern(regex->code, regex->memory));
	const PCRE2_SIZE *offsets = pcre2_get_ovector_pointer(data);
	int span_count = 2 * (regex->group_count + 1);
	RegexMatch *match = NULL;
	int result;

	do
	{
		CHECK_FOR_INTERRUPTS();
		result = pcre2_match(regex->code, (PCRE2_SPTR) value_str(subject), end, start,
							 options | PCRE2_NO_UTF_CHECK, data, regex->limits);
	} while (result == PCRE2_ERROR_CALLOUT);
	if (result < 0 && result != PCRE2_ERROR_NOMATCH)
		raise_limit_error("could not match regular expression %s: %s", value_repr(regex->source),
						  error_message(result));

	if (result > 0)
	{
		match = palloc(offsetof(RegexMatch, spans) + span_count * sizeof(int));
		match->regex = regex;
		match->subject = subject;
		for (int i = 0; i < span_count; i++)
			match->spans[i] = offsets[i] == PCRE2_UNSET ? -1 : (int) offsets[i];
	}
	pcre2_match_data_free(data);
	return match;
}
