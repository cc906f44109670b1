/* The urlize filter, which makes HTML links of the addresses in a text. */
#include "postgres.h"

#include "base/number.h"
#include "base/utf8.h"
#include "jinja/python.h"
#include "jinja/runtime.h"

#define LABEL "[\\w%-]"
#define NAMED_HOST "(https?://|www\\.)(" LABEL "+\\.)*([a-z]{2,63}|xn--[\\w%]{2,59})"
#define COMMON_HOST "(" LABEL "{2,63}\\.)+(com|edu|gov|info|int|mil|net|org)"
#define NUMERIC_HOST                                                                               \
	"https?://(\\d{1,3}(\\.\\d{1,3}){3}|\\[([\\da-f]{0,4}:){2}([\\da-f]{0,4}:?){1,6}\\])"
#define WEB_ADDRESS "(?i)(" NAMED_HOST "|" COMMON_HOST "|" NUMERIC_HOST ")(:\\d{1,5})?([/?#]\\S*)?"
#define MAIL_ADDRESS "\\S+@\\w[\\w.-]*\\.\\w+"

typedef struct Linker
{
	const char *attributes; /* of every link that is not for mail */
	const Value *limit;		/* on the characters shown, perhaps missing */
	List *schemes;
} Linker;

static const char *const openers[] = {"(", "&lt;", NULL};
static const char *const closers[] = {")", "&gt;", ".", ",", NULL};

static bool
matches(const char *pattern, const char *text)
{
	return value_is_true(jinja_call_method(
		python_module("re"), "fullmatch", call_args(2, value_string(pattern), value_string(text))));
}

static bool
has_prefix(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

static const char *
skip_openers(const char *text)
{
	for (int i = 0; openers[i] != NULL;)
	{
		if (has_prefix(text, openers[i]))
		{
			text += strlen(openers[i]);
			i = 0;
		}
		else
			i++;
	}
	return text;
}

static int
count_between(const char *start, const char *end, const char *part)
{
	int count = 0;

	for (; start < end; start++)
		count += has_prefix(start, part);
	return count;
}

/* The end of an address: before trailing punctuation, unless that closes its own brackets. */
static const char *
address_end(const char *start)
{
	const char *end = start + strlen(start);

	for (int i = 0; closers[i] != NULL;)
	{
		ptrdiff_t length = strlen(closers[i]);

		if (end - start >= length && has_prefix(end - length, closers[i]))
		{
			end -= length;
			i = 0;
		}
		else
			i++;
	}
	for (int i = 0; openers[i] != NULL; i++)
	{
		int opened = count_between(start, end, openers[i]);
		const char *closer;

		if (opened <= count_between(start, end, closers[i]))
			continue;
		for (; opened > 0 && (closer = strstr(end, closers[i])) != NULL; opened--)
			end = closer + strlen(closers[i]);
	}
	return end;
}

static const char *
shorten(const Linker *linker, const char *address)
{
	const char *cut =
		value_is_missing(linker->limit) ? "" : utf8_skip(address, number_int64(linker->limit));

	return *cut == '\0' ? address : psprintf("%.*s...", (int) (cut - address), address);
}

static const char *
link_to(const Linker *linker, const char *word)
{
	const char *mailbox = has_prefix(word, "mailto:") ? word + strlen("mailto:") : word;
	ListCell *cell;

	if (matches(WEB_ADDRESS, word))
		return psprintf("<a href=\"%s%s\"%s>%s</a>",
						has_prefix(word, "http://") || has_prefix(word, "https://") ? ""
																					: "https://",
						word, linker->attributes, shorten(linker, word));
	if ((mailbox != word || !matches("(www\\.|@|.*:).*", word)) && matches(MAIL_ADDRESS, mailbox))
		return psprintf("<a href=\"mailto:%s\">%s</a>", mailbox, mailbox);
	foreach (cell, linker->schemes)
	{
		if (has_prefix(word, lfirst(cell)) && strcmp(word, lfirst(cell)) != 0)
			return psprintf("<a href=\"%s\"%s>%s</a>", word, linker->attributes, word);
	}
	return word;
}

static const char *
link_attributes(Value *rel, const Value *nofollow, Value *target)
{
	const char *all = psprintf("noopener %s %s", value_is_true(nofollow) ? "nofollow" : "",
							   value_is_true(rel) ? value_str(rel) : "");
	const Value *words = jinja_call_method(value_string(all), "split", call_args(0));
	Value *distinct = value_dict();
	const char *attributes;

	for (int i = 0; i < words->list.count; i++)
		dict_store(distinct, words->list.items[i], value_none());
	rel = jinja_call_method(value_string(" "), "join", call_args(1, dict_keys(distinct, true)));
	attributes = psprintf(" rel=\"%s\"", value_str(jinja_escape_html(rel)));
	if (!value_is_true(target))
		return attributes;
	return psprintf("%s target=\"%s\"", attributes, value_str(jinja_escape_html(target)));
}

Value *
jinja_urlize(const Environment *env, Value *input, const CallArgs *args)
{
	const char *text = value_str(jinja_escape_html(input));
	Value *limit;
	Value *nofollow;
	Value *target;
	Value *rel;
	Value *schemes;
	Linker linker;
	Output out;

	call_bind(args, "urlize(trim_url_limit?, nofollow?, target?, rel?, extra_schemes?)", &limit,
			  &nofollow, &target, &rel, &schemes);
	linker = (Linker){link_attributes(rel, nofollow, target), limit, value_strings(schemes)};

	output_start(&out);
	while (*text != '\0')
	{
		const char *word_end = text;
		const char *word;
		const char *start;
		const char *end;

		activation_check(NULL);
		for (const char *c = text; *c != '\0' && !utf8_is_space(utf8_next(&c));)
			word_end = c;
		word = pnstrdup(text, word_end - text);
		start = skip_openers(word);
		end = address_end(start);
		text = utf8_skip(word_end, 1);
		appendStringInfo(&out.text, "%.*s%s%s%.*s", (int) (start - word), word,
						 link_to(&linker, pnstrdup(start, end - start)), end,
						 (int) (text - word_end), word_end);
		value_check_string_size(out.text.len);
	}
	return output_finish(&out);
}
