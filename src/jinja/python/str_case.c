/* The methods of str that change or test the kind of its characters. */
#include "postgres.h"

#include "base/utf8.h"
#include "jinja/python/builtins.h"

#define SHARP_S 0xDF
#define DOTTED_CAPITAL_I 0x130
#define CAPITAL_SIGMA 0x3A3
#define FINAL_SIGMA 0x3C2

typedef enum Casing
{
	CASING_LOWER,
	CASING_UPPER,
	CASING_FOLD,
	CASING_SWAP,
	CASING_CAPITALIZE,
	CASING_TITLE
} Casing;

/* The zero of each script's decimal digits, which the C library takes for letters. */
static const pg_wchar script_zeros[] = {'0',   0x660, 0x6F0,  0x7C0,  0x966,  0x9E6, 0xA66,
										0xAE6, 0xB66, 0xBE6,  0xC66,  0xCE6,  0xD66, 0xE50,
										0xED0, 0xF20, 0x1040, 0x17E0, 0x1810, 0xFF10};

static bool
is_upper(pg_wchar code)
{
	return iswupper_l(code, utf8_locale());
}

static bool
is_lower(pg_wchar code)
{
	return iswlower_l(code, utf8_locale());
}

static bool
is_cased(pg_wchar code)
{
	return is_upper(code) || is_lower(code);
}

static bool
is_decimal(pg_wchar code)
{
	for (int i = 0; i < lengthof(script_zeros); i++)
		if (code >= script_zeros[i] && code <= script_zeros[i] + 9)
			return true;
	return false;
}

/* Python's digits include superscripts. */
static bool
is_digit(pg_wchar code)
{
	return is_decimal(code) || code == 0xB2 || code == 0xB3 || code == 0xB9;
}

/* Python's numeric characters include fractions and Roman numerals. */
static bool
is_numeric(pg_wchar code)
{
	return is_digit(code) || (code >= 0xBC && code <= 0xBE) || (code >= 0x2150 && code <= 0x2182);
}

static bool
is_alpha(pg_wchar code)
{
	return iswalpha_l(code, utf8_locale()) && !is_numeric(code);
}

static bool
is_alnum(pg_wchar code)
{
	return is_alpha(code) || is_numeric(code);
}

static bool
is_word(pg_wchar code)
{
	return is_alpha(code) || is_decimal(code) || code == '_';
}

static bool
is_ascii(pg_wchar code)
{
	return code < 0x80;
}

static const char *
own_text(const Value *self, const CallArgs *args, const char *signature)
{
	call_bind(args, signature);
	return value_str(self);
}

static void
append_lower(StringInfo out, pg_wchar code, bool follows_cased, const char *next)
{
	if (code == CAPITAL_SIGMA && follows_cased && !is_cased(utf8_next(&next)))
		utf8_append(out, FINAL_SIGMA);
	else if (code == DOTTED_CAPITAL_I)
		appendStringInfoString(out, "i\xCC\x87");
	else
		utf8_append(out, towlower_l(code, utf8_locale()));
}

static Value *
recase(const char *text, Casing casing)
{
	bool follows_cased = false;
	StringInfoData out;

	initStringInfo(&out);
	while (*text != '\0')
	{
		pg_wchar code = utf8_next(&text);
		bool starts_word = (casing == CASING_CAPITALIZE && out.len == 0) ||
						   (casing == CASING_TITLE && !follows_cased);
		bool to_upper =
			starts_word || casing == CASING_UPPER || (casing == CASING_SWAP && is_lower(code));

		if (code == SHARP_S && (to_upper || casing == CASING_FOLD))
			appendStringInfoString(&out, starts_word ? "Ss" : to_upper ? "SS" : "ss");
		else if (to_upper)
			utf8_append(&out, towupper_l(code, utf8_locale()));
		else if (casing == CASING_FOLD)
			append_lower(&out, code == FINAL_SIGMA ? CAPITAL_SIGMA : code, false, text);
		else
			append_lower(&out, code, follows_cased, text);
		follows_cased = is_cased(code);
	}
	return value_string_from(&out);
}

static bool
all_are(const char *text, bool (*test)(pg_wchar))
{
	while (*text != '\0')
		if (!test(utf8_next(&text)))
			return false;
	return true;
}

static bool
any_is(const char *text, bool (*test)(pg_wchar))
{
	while (*text != '\0')
		if (test(utf8_next(&text)))
			return true;
	return false;
}

static Value *
consists_of(const char *text, bool (*test)(pg_wchar))
{
	return value_bool(*text != '\0' && all_are(text, test));
}

static Value *
str_lower(void *self, const CallArgs *args)
{
	return recase(own_text(self, args, "lower()"), CASING_LOWER);
}

static Value *
str_upper(void *self, const CallArgs *args)
{
	return recase(own_text(self, args, "upper()"), CASING_UPPER);
}

static Value *
str_casefold(void *self, const CallArgs *args)
{
	return recase(own_text(self, args, "casefold()"), CASING_FOLD);
}

static Value *
str_swapcase(void *self, const CallArgs *args)
{
	return recase(own_text(self, args, "swapcase()"), CASING_SWAP);
}

static Value *
str_capitalize(void *self, const CallArgs *args)
{
	return recase(own_text(self, args, "capitalize()"), CASING_CAPITALIZE);
}

static Value *
str_title(void *self, const CallArgs *args)
{
	return recase(own_text(self, args, "title()"), CASING_TITLE);
}

static Value *
str_isdigit(void *self, const CallArgs *args)
{
	return consists_of(own_text(self, args, "isdigit()"), is_digit);
}

static Value *
str_isdecimal(void *self, const CallArgs *args)
{
	return consists_of(own_text(self, args, "isdecimal()"), is_decimal);
}

static Value *
str_isnumeric(void *self, const CallArgs *args)
{
	return consists_of(own_text(self, args, "isnumeric()"), is_numeric);
}

static Value *
str_isalpha(void *self, const CallArgs *args)
{
	return consists_of(own_text(self, args, "isalpha()"), is_alpha);
}

static Value *
str_isalnum(void *self, const CallArgs *args)
{
	return consists_of(own_text(self, args, "isalnum()"), is_alnum);
}

static Value *
str_isspace(void *self, const CallArgs *args)
{
	return consists_of(own_text(self, args, "isspace()"), utf8_is_space);
}

static Value *
str_isascii(void *self, const CallArgs *args)
{
	return value_bool(all_are(own_text(self, args, "isascii()"), is_ascii));
}

static Value *
str_isprintable(void *self, const CallArgs *args)
{
	return value_bool(all_are(own_text(self, args, "isprintable()"), utf8_is_printable));
}

static Value *
str_islower(void *self, const CallArgs *args)
{
	const char *text = own_text(self, args, "islower()");

	return value_bool(any_is(text, is_lower) && !any_is(text, is_upper));
}

static Value *
str_isupper(void *self, const CallArgs *args)
{
	const char *text = own_text(self, args, "isupper()");

	return value_bool(any_is(text, is_upper) && !any_is(text, is_lower));
}

static Value *
str_istitle(void *self, const CallArgs *args)
{
	const char *text = own_text(self, args, "istitle()");

	return value_bool(any_is(text, is_upper) && value_equals(self, recase(text, CASING_TITLE)));
}

static Value *
str_isidentifier(void *self, const CallArgs *args)
{
	const char *text = own_text(self, args, "isidentifier()");
	const char *rest = text;

	return value_bool(*text != '\0' && !is_decimal(utf8_next(&rest)) && all_are(text, is_word));
}

const ValueMethod str_case_methods[] = {
	{"lower", str_lower},
	{"upper", str_upper},
	{"casefold", str_casefold},
	{"swapcase", str_swapcase},
	{"capitalize", str_capitalize},
	{"title", str_title},
	{"isdigit", str_isdigit},
	{"isdecimal", str_isdecimal},
	{"isnumeric", str_isnumeric},
	{"isalpha", str_isalpha},
	{"isalnum", str_isalnum},
	{"isspace", str_isspace},
	{"isascii", str_isascii},
	{"isprintable", str_isprintable},
	{"islower", str_islower},
	{"isupper", str_isupper},
	{"istitle", str_istitle},
	{"isidentifier", str_isidentifier},
	{NULL},
};
