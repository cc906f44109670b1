/* The code points of UTF-8 text, whatever the database's locale. */
#include "postgres.h"

#include "base/utf8.h"

#define IS_CONTINUATION(byte) (((unsigned char) (byte) &0xC0) == 0x80)

pg_wchar
utf8_next(const char **cursor)
{
	const unsigned char *bytes = (const unsigned char *) *cursor;

	*cursor += pg_utf_mblen(bytes);
	return utf8_to_unicode(bytes);
}

const char *
utf8_previous(const char *position)
{
	do
		position--;
	while (IS_CONTINUATION(*position));
	return position;
}

void
utf8_append(StringInfo out, pg_wchar code)
{
	unsigned char bytes[MAX_MULTIBYTE_CHAR_LEN];

	unicode_to_utf8(code, bytes);
	appendBinaryStringInfo(out, (char *) bytes, pg_utf_mblen(bytes));
}

int
utf8_count(const char *text, int bytes)
{
	int count = 0;

	for (int i = 0; i < bytes; i++)
		count += !IS_CONTINUATION(text[i]);
	return count;
}

const char *
utf8_skip(const char *text, int64 count)
{
	for (; count > 0 && *text != '\0'; count--)
		text += pg_utf_mblen((const unsigned char *) text);
	return text;
}

bool
utf8_is_space(pg_wchar code)
{
	if (code < 0x80)
		return (code >= '\t' && code <= '\r') || (code >= 0x1C && code <= ' ');
	return code == 0x85 || code == 0xA0 || code == 0x1680 || (code >= 0x2000 && code <= 0x200A) ||
		   code == 0x2028 || code == 0x2029 || code == 0x202F || code == 0x205F || code == 0x3000;
}

/* The C library also counts spaces, format controls and private use as printable. */
bool
utf8_is_printable(pg_wchar code)
{
	if (code < 0x80)
		return code >= ' ' && code < 0x7F;
	if (utf8_is_space(code) || code == 0xAD || code == 0xFEFF ||
		(code >= 0x200B && code <= 0x200F) || (code >= 0x202A && code <= 0x202E) ||
		(code >= 0x2060 && code <= 0x206F) || (code >= 0xE000 && code <= 0xF8FF))
		return false;
	return iswprint_l(code, utf8_locale());
}

locale_t
utf8_locale(void)
{
	static locale_t locale;

	if (locale == (locale_t) 0)
		locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t) 0);
	if (locale == (locale_t) 0)
		ereport(ERROR, errcode(ERRCODE_SYSTEM_ERROR),
				errmsg("could not load locale \"C.UTF-8\": %m"));
	return locale;
}

int
utf8_byte_order_mark(const char *text, size_t length)
{
	return length >= 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
}
