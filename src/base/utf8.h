/* The code points of UTF-8 text, whatever the database's locale. */
#ifndef TRANSFORMER_BASE_UTF8_H
#define TRANSFORMER_BASE_UTF8_H

#include <locale.h>
#include <wctype.h>

#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"

/* The bytes of the byte order mark that a text of this length starts with, or 0. */
extern int utf8_byte_order_mark(const char *text, size_t length);

/* The code point at *cursor, which moves past it. */
extern pg_wchar utf8_next(const char **cursor);

/* The start of the code point that ends at position. */
extern const char *utf8_previous(const char *position);

extern void utf8_append(StringInfo out, pg_wchar code);

/* Code points in so many bytes; and the position after so many code points, or the end. */
extern int utf8_count(const char *text, int bytes);
extern const char *utf8_skip(const char *text, int64 count);

/* Python's str.isspace() and str.isprintable(). */
extern bool utf8_is_space(pg_wchar code);
extern bool utf8_is_printable(pg_wchar code);

/* For towupper_l() and its kin. */
extern locale_t utf8_locale(void);

#endif
