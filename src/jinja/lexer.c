/* Splits a template into text and the tokens of its tags, applying whitespace control. */
#include "postgres.h"

#include <ctype.h>

#include "miscadmin.h"

#include "base/number.h"
#include "base/utf8.h"
#include "jinja/lexer.h"
#include "jinja/python.h"

#define DECIMAL_DIGITS "0123456789"
#define HEX_DIGITS "0123456789abcdefABCDEF"

/* Longer spellings come before their prefixes. */
static const char *const operators[] = {"(",  ")", ",", ".",  "==", "=",  "|", "[",	 "]",
										"~",  ":", "{", "}",  "!=", "+",  "-", "**", "*",
										"//", "/", "%", ">=", ">",	"<=", "<", ";"};

static bool
starts_with(const char *text, const char *prefix)
{
	return text[0] == prefix[0] && strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool
is_one_of(char c, const char *set)
{
	return c != '\0' && strchr(set, c) != NULL;
}

static bool
is_space(const char *text)
{
	return utf8_is_space(utf8_next(&text));
}

static bool
is_name_character(const char *text)
{
	if (IS_HIGHBIT_SET(*text))
		return iswalnum_l(utf8_next(&text), utf8_locale());
	return isalnum((unsigned char) *text) || *text == '_';
}

char *
lexer_normalize(const char *source)
{
	char *copy = palloc(strlen(source) + 1);
	char *out = copy;

	source += utf8_byte_order_mark(source, strlen(source));
	for (; *source != '\0'; source++)
	{
		if (*source != '\r')
			*out++ = *source;
		else if (source[1] != '\n')
			*out++ = '\n';
	}
	*out = '\0';
	return copy;
}

void
lexer_advance(Lexer *lexer, const char *to)
{
	for (; lexer->next < to; lexer->next++)
		lexer->line += *lexer->next == '\n';
}

const char *
lexer_skip_space(const char *text)
{
	while (is_space(text))
		utf8_next(&text);
	return text;
}

const char *
lexer_trim_end(const char *start, const char *end)
{
	while (end > start && is_space(utf8_previous(end)))
		end = utf8_previous(end);
	return end;
}

#define lexer_error(lexer, ...)                                                                    \
	do                                                                                             \
	{                                                                                              \
		*(lexer)->error_line = (lexer)->line;                                                      \
		jinja_syntax_error(__VA_ARGS__);                                                           \
	} while (0)

/* The next {{, {% or {#, or else the end of the text. */
static const char *
find_opener(const char *text)
{
	for (;; text++)
	{
		text += strcspn(text, "{");
		if (*text == '\0' || is_one_of(text[1], "{%#"))
			return text;
	}
}

static const char *
skip_opener(const char *opener)
{
	return opener + (is_one_of(opener[2], "-+") ? 3 : 2);
}

/* What follows a closing delimiter and the space that it trims, or NULL if text is not one. */
static const char *
skip_closer(const char *text, const char *closer)
{
	if (text[0] == '-' && starts_with(text + 1, closer))
		return lexer_skip_space(text + 3);
	if (text[0] == '+' && closer[0] == '%' && starts_with(text + 1, closer))
		return text + 3;
	return starts_with(text, closer) ? text + 2 : NULL;
}

/* What follows {% word %}, or NULL if text is not that tag. */
static const char *
skip_bare_tag(const char *text, const char *word)
{
	if (!starts_with(text, "{%"))
		return NULL;
	text = lexer_skip_space(skip_opener(text));
	return starts_with(text, word) ? skip_closer(lexer_skip_space(text + strlen(word)), "%}")
								   : NULL;
}

static void
skip_comment(Lexer *lexer)
{
	const char *content = skip_opener(lexer->next);
	const char *end = strstr(content, "#}");

	if (end == NULL)
		lexer_error(lexer, errmsg("comment is not closed"), errhint("End it with \"#}\"."));
	lexer_advance(lexer, end > content && end[-1] == '-' ? lexer_skip_space(end + 2) : end + 2);
}

/* Moves past the raw block whose text starts at content, and returns its closing tag. */
static const char *
skip_raw(Lexer *lexer, const char *content)
{
	for (const char *tag = strstr(content, "{%"); tag != NULL; tag = strstr(tag + 2, "{%"))
	{
		const char *after = skip_bare_tag(tag, "endraw");

		if (after != NULL)
		{
			lexer_advance(lexer, after);
			return tag;
		}
	}
	lexer_error(lexer, errmsg("\"raw\" block is not closed"), errhint("End it with \"endraw\"."));
}

bool
lexer_skip_to_tag(Lexer *lexer)
{
	for (;;)
	{
		const char *raw;

		CHECK_FOR_INTERRUPTS();
		lexer_advance(lexer, find_opener(lexer->next));
		if (starts_with(lexer->next, "{#"))
			skip_comment(lexer);
		else if ((raw = skip_bare_tag(lexer->next, "raw")) != NULL)
			skip_raw(lexer, raw);
		else
			return *lexer->next != '\0';
	}
}

static Token
make_token(Lexer *lexer, TokenKind kind, const char *spelling, Value *value, const char *end)
{
	Token token = {.kind = kind, .line = lexer->line, .spelling = spelling, .value = value};

	lexer_advance(lexer, end);
	return token;
}

/* Reads a token outside tags: text, or the delimiter that opens the next tag. */
static Token
read_outside(Lexer *lexer)
{
	while (*lexer->next != '\0')
	{
		const char *start = lexer->next;
		const char *end = find_opener(start);
		const char *raw;

		CHECK_FOR_INTERRUPTS();
		if (end > start)
			lexer_advance(lexer, end);
		else if (start[1] == '#')
			skip_comment(lexer);
		else if ((raw = skip_bare_tag(start, "raw")) != NULL)
		{
			start = raw;
			end = skip_raw(lexer, raw);
		}
		else
		{
			bool is_output = start[1] == '{';

			lexer->closer = is_output ? "}}" : "%}";
			return make_token(lexer, TOKEN_SYMBOL, is_output ? "{{" : "{%", NULL,
							  skip_opener(start));
		}

		if (*end != '\0' && end[2] == '-')
			end = lexer_trim_end(start, end);
		if (end > start)
			return make_token(lexer, TOKEN_TEXT, "", value_string_n(start, end - start), end);
	}
	return make_token(lexer, TOKEN_END, "", NULL, lexer->next);
}

/* What follows the string literal that the lexer is at. */
const char *
lexer_string_end(Lexer *lexer)
{
	for (const char *c = lexer->next + 1; *c != '\0'; c++)
	{
		if (*c == *lexer->next)
			return c + 1;
		if (*c == '\\' && c[1] != '\0')
			c++;
	}
	lexer_error(lexer, errmsg("string is not closed"));
}

/* Appends the character whose code is written at text, and returns what follows the code. */
static const char *
append_code_point(Lexer *lexer, StringInfo out, const char *text, int base, int width)
{
	char digits[9] = {0};
	int count = 0;
	unsigned long code;

	for (; count < width && is_one_of(text[count], base == 8 ? "01234567" : HEX_DIGITS); count++)
		digits[count] = text[count];
	code = strtoul(digits, NULL, base);
	if ((base == 16 && count < width) || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF))
		lexer_error(lexer, errmsg("invalid escape \"\\%c%s\" in a string", text[-1], digits),
					errhint("Write a backslash as \"\\\\\"."));
	if (code == 0)
		lexer_error(lexer, errmsg("a string cannot hold the character with code zero"));
	utf8_append(out, code);
	return text + count;
}

/* text follows a backslash. Returns what follows the escape. */
static const char *
append_escape(Lexer *lexer, StringInfo out, const char *text)
{
	static const char letters[] = "\\'\"abfnrtv";
	static const char meanings[] = "\\'\"\a\b\f\n\r\t\v";

	if (is_one_of(*text, "01234567"))
		return append_code_point(lexer, out, text, 8, 3);
	if (is_one_of(*text, "xuU"))
		return append_code_point(lexer, out, text + 1, 16, *text == 'x' ? 2 : *text == 'u' ? 4 : 8);
	if (*text == 'N')
		lexer_error(lexer, errmsg("the escape \"\\N\" is not supported in a string"),
					errhint("Write a character as \"\\uXXXX\", and a backslash as \"\\\\\"."));

	if (is_one_of(*text, letters))
		appendStringInfoChar(out, meanings[strchr(letters, *text) - letters]);
	else if (*text != '\n')
		appendBinaryStringInfo(out, text - 1, 2);
	return text + 1;
}

static Token
read_string(Lexer *lexer)
{
	const char *quote = lexer_string_end(lexer) - 1;
	StringInfoData text;
	Value *value;

	initStringInfo(&text);
	for (const char *c = lexer->next + 1; c < quote;)
	{
		if (*c == '\\')
			c = append_escape(lexer, &text, c + 1);
		else
			appendStringInfoCharMacro(&text, *c++);
	}
	value = value_string_n(text.data, text.len);
	pfree(text.data);
	return make_token(lexer, TOKEN_STRING, "", value, quote + 1);
}

/* Digits, each of which may follow an underscore. */
static const char *
skip_digits(const char *text, const char *digits)
{
	while (is_one_of(text[*text == '_'], digits))
		text++;
	return text;
}

/* What follows the float at text, or NULL if it is an integer. */
static const char *
skip_float(const char *text)
{
	const char *whole = skip_digits(text, DECIMAL_DIGITS);
	const char *end = whole;

	if (end[0] == '.' && is_one_of(end[1], DECIMAL_DIGITS))
		end = skip_digits(end + 1, DECIMAL_DIGITS);
	if (is_one_of(end[0], "eE"))
	{
		const char *exponent = end + (is_one_of(end[1], "+-") ? 2 : 1);

		if (is_one_of(*exponent, DECIMAL_DIGITS))
			end = skip_digits(exponent, DECIMAL_DIGITS);
	}
	return end > whole ? end : NULL;
}

static const char *
skip_integer(const char *text, int *base)
{
	static const struct
	{
		const char *letters;
		const char *digits;
		int base;
	} prefixes[] = {{"bB", "01", 2}, {"oO", "01234567", 8}, {"xX", HEX_DIGITS, 16}};

	*base = 10;
	if (text[0] != '0')
		return skip_digits(text, DECIMAL_DIGITS);
	for (int i = 0; i < lengthof(prefixes); i++)
	{
		if (is_one_of(text[1], prefixes[i].letters) &&
			skip_digits(text + 2, prefixes[i].digits) > text + 2)
		{
			*base = prefixes[i].base;
			return skip_digits(text + 2, prefixes[i].digits);
		}
	}
	return skip_digits(text, "0");
}

static Token
read_number(Lexer *lexer)
{
	const char *start = lexer->next;
	bool follows_dot = start > lexer->start && start[-1] == '.'; /* row.0.1 is two subscripts */
	const char *end = follows_dot ? NULL : skip_float(start);
	Value *number;

	if (end != NULL)
		number = python_float(value_string_n(start, end - start));
	else
	{
		int base;

		end = skip_integer(start, &base);
		start += base == 10 ? 0 : 2 + (start[2] == '_');
		number = number_parse_digits(pnstrdup(start, end - start), base, false);
	}
	if (number == NULL)
		lexer_error(lexer, errmsg("number has too many digits"));
	return make_token(lexer, TOKEN_NUMBER, "", number, end);
}

static Token
read_name(Lexer *lexer)
{
	const char *end = lexer->next;

	while (is_name_character(end))
		utf8_next(&end);
	return make_token(lexer, TOKEN_NAME, pnstrdup(lexer->next, end - lexer->next), NULL, end);
}

static Token
read_operator(Lexer *lexer)
{
	for (int i = 0; i < lengthof(operators); i++)
	{
		const char *spelling = operators[i];

		if (!starts_with(lexer->next, spelling))
			continue;
		if (is_one_of(*spelling, "([{"))
			lexer->open_brackets++;
		else if (is_one_of(*spelling, ")]}"))
			lexer->open_brackets--;
		return make_token(lexer, TOKEN_SYMBOL, spelling, NULL, lexer->next + strlen(spelling));
	}
	lexer_error(lexer, errmsg("unexpected character \"%.*s\"", pg_mblen(lexer->next), lexer->next));
}

Token
lexer_next(Lexer *lexer)
{
	const char *closer = lexer->closer;
	const char *after;

	CHECK_FOR_INTERRUPTS();
	if (closer == NULL)
		return read_outside(lexer);

	lexer_advance(lexer, lexer_skip_space(lexer->next));
	if (*lexer->next == '\0')
		return make_token(lexer, TOKEN_END, "", NULL, lexer->next);
	if (lexer->open_brackets == 0 && (after = skip_closer(lexer->next, closer)) != NULL)
	{
		lexer->closer = NULL;
		return make_token(lexer, TOKEN_SYMBOL, closer, NULL, after);
	}
	if (is_one_of(*lexer->next, "'\""))
		return read_string(lexer);
	if (is_one_of(*lexer->next, DECIMAL_DIGITS))
		return read_number(lexer);
	return is_name_character(lexer->next) ? read_name(lexer) : read_operator(lexer);
}
