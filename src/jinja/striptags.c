/* The filter striptags: HTML as plain text. */
#include "postgres.h"

#include "miscadmin.h"

#include "base/utf8.h"
#include "jinja/runtime.h"

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define FIRST_OF_WINDOWS 0x80
#define FIRST_OF_LATIN1 0xA0
#define REPLACEMENT_CHARACTER 0xFFFD

typedef struct Entity
{
	const char *name;
	pg_wchar code;
} Entity;

/* These, and those of Latin-1, need no semicolon. */
static const Entity oldest_entities[] = {
	{"amp", '&'}, {"AMP", '&'},	 {"lt", '<'},	{"LT", '<'},	{"gt", '>'},
	{"GT", '>'},  {"quot", '"'}, {"QUOT", '"'}, {"COPY", 0xA9}, {"REG", 0xAE},
};

/* In the order of their codes. */
static const char *const latin1_names[] = {
	"nbsp",	  "iexcl",	"cent",	  "pound",	"curren", "yen",	"brvbar", "sect",	"uml",
	"copy",	  "ordf",	"laquo",  "not",	"shy",	  "reg",	"macr",	  "deg",	"plusmn",
	"sup2",	  "sup3",	"acute",  "micro",	"para",	  "middot", "cedil",  "sup1",	"ordm",
	"raquo",  "frac14", "frac12", "frac34", "iquest", "Agrave", "Aacute", "Acirc",	"Atilde",
	"Auml",	  "Aring",	"AElig",  "Ccedil", "Egrave", "Eacute", "Ecirc",  "Euml",	"Igrave",
	"Iacute", "Icirc",	"Iuml",	  "ETH",	"Ntilde", "Ograve", "Oacute", "Ocirc",	"Otilde",
	"Ouml",	  "times",	"Oslash", "Ugrave", "Uacute", "Ucirc",	"Uuml",	  "Yacute", "THORN",
	"szlig",  "agrave", "aacute", "acirc",	"atilde", "auml",	"aring",  "aelig",	"ccedil",
	"egrave", "eacute", "ecirc",  "euml",	"igrave", "iacute", "icirc",  "iuml",	"eth",
	"ntilde", "ograve", "oacute", "ocirc",	"otilde", "ouml",	"divide", "oslash", "ugrave",
	"uacute", "ucirc",	"uuml",	  "yacute", "thorn",  "yuml",
};

/* What Windows-1252 has before those, and HTML means by these numbers; then the apostrophe. */
static const Entity later_entities[] = {
	{"euro", 0x20AC},  {"", 0x81},		   {"sbquo", 0x201A},  {"fnof", 0x192},
	{"bdquo", 0x201E}, {"hellip", 0x2026}, {"dagger", 0x2020}, {"Dagger", 0x2021},
	{"circ", 0x2C6},   {"permil", 0x2030}, {"Scaron", 0x160},  {"lsaquo", 0x2039},
	{"OElig", 0x152},  {"", 0x8D},		   {"Zcaron", 0x17D},  {"", 0x8F},
	{"", 0x90},		   {"lsquo", 0x2018},  {"rsquo", 0x2019},  {"ldquo", 0x201C},
	{"rdquo", 0x201D}, {"bull", 0x2022},   {"ndash", 0x2013},  {"mdash", 0x2014},
	{"tilde", 0x2DC},  {"trade", 0x2122},  {"scaron", 0x161},  {"rsaquo", 0x203A},
	{"oelig", 0x153},  {"", 0x9D},		   {"zcaron", 0x17E},  {"Yuml", 0x178},
	{"apos", '\''},
};

static char *
without_tags(const char *text)
{
	StringInfoData kept;
	const char *start;

	initStringInfo(&kept);
	while ((start = strchr(text, '<')) != NULL)
	{
		bool is_comment = strncmp(start, "<!--", 4) == 0;
		const char *end = is_comment ? strstr(start + 4, "-->") : strchr(start, '>');

		CHECK_FOR_INTERRUPTS();
		if (end == NULL)
			break;
		appendBinaryStringInfo(&kept, text, (int) (start - text));
		text = strchr(end, '>') + 1;
	}
	appendStringInfoString(&kept, text);
	return kept.data;
}

/* Controls other than white space, and the codes that Unicode keeps from ever being characters. */
static bool
is_dropped(unsigned long code)
{
	return (code < ' ' && strchr("\t\n\f\r", (int) code) == NULL) || code == 0x7F ||
		   (code >= 0xFDD0 && code <= 0xFDEF) || (code & 0xFFFE) == 0xFFFE;
}

/* text follows "&#". Returns what follows the reference, or NULL if it is none. */
static const char *
append_numbered(StringInfo out, const char *text)
{
	bool is_hex = *text == 'x' || *text == 'X';
	const char *digits = text + is_hex;
	size_t length = strspn(digits, is_hex ? DIGITS "abcdefABCDEF" : DIGITS);
	unsigned long code = strtoul(pnstrdup(digits, length), NULL, is_hex ? 16 : 10);

	if (length == 0)
		return NULL;
	if (code == 0 || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF))
		utf8_append(out, REPLACEMENT_CHARACTER);
	else if (code >= FIRST_OF_WINDOWS && code < FIRST_OF_LATIN1)
		utf8_append(out, later_entities[code - FIRST_OF_WINDOWS].code);
	else if (!is_dropped(code))
		utf8_append(out, code);
	return digits + length + (digits[length] == ';');
}

static bool
starts_with_name(const char *text, const char *name)
{
	return name[0] != '\0' && strncmp(text, name, strlen(name)) == 0;
}

/* The entity that text starts with; its name is NULL if there is none. */
static Entity
find_entity(const char *text)
{
	for (int i = 0; i < lengthof(later_entities); i++)
		if (starts_with_name(text, later_entities[i].name) &&
			text[strlen(later_entities[i].name)] == ';')
			return later_entities[i];
	for (int i = 0; i < lengthof(oldest_entities); i++)
		if (starts_with_name(text, oldest_entities[i].name))
			return oldest_entities[i];
	for (int i = 0; i < lengthof(latin1_names); i++)
		if (starts_with_name(text, latin1_names[i]))
			return (Entity){latin1_names[i], FIRST_OF_LATIN1 + i};
	return (Entity){0};
}

/* text follows "&". Returns what follows the entity, or NULL if it is none. */
static const char *
append_named(StringInfo out, const char *text)
{
	Entity entity = find_entity(text);
	size_t known = entity.name != NULL ? strlen(entity.name) : 0;
	size_t written = strspn(text, LETTERS DIGITS);

	/* It may be one of HTML's other two thousand, all of which have two letters or more. */
	if (text[written] == ';' && written > known && strspn(text, LETTERS) >= 2)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("entity \"&%.*s;\" is not supported", (int) written, text),
				errhint("Write the character itself, or its number."));
	if (entity.name == NULL)
		return NULL;
	utf8_append(out, entity.code);
	return text + known + (text[known] == ';');
}

Value *
jinja_striptags(const Environment *env, Value *input, const CallArgs *args)
{
	Value *words =
		jinja_call_method(value_string(without_tags(value_str(input))), "split", call_args(0));
	const char *text = value_str(jinja_call_method(value_string(" "), "join", call_args(1, words)));
	StringInfoData out;

	call_bind(args, "striptags()");
	initStringInfo(&out);
	while (*text != '\0')
	{
		const char *rest = NULL;

		CHECK_FOR_INTERRUPTS();
		if (*text == '&')
			rest = text[1] == '#' ? append_numbered(&out, text + 2) : append_named(&out, text + 1);
		if (rest == NULL)
			appendStringInfoChar(&out, *text);
		text = rest != NULL ? rest : text + 1;
	}
	return value_string_from(&out);
}
