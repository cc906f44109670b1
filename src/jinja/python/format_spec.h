/* How one value is laid out by % and by str.format(). */
#ifndef TRANSFORMER_JINJA_PYTHON_FORMAT_SPEC_H
#define TRANSFORMER_JINJA_PYTHON_FORMAT_SPEC_H

#include "base/value.h"

/* Zero is "not given", except for precision, where that is -1. */
typedef struct FormatSpec
{
	const char *fill;
	char align; /* one of <>^= */
	char sign;	/* one of +- and space */
	bool alternate;
	bool zero_padded;
	int width;
	char grouping; /* one of ,_ */
	int precision;
	char type;
} FormatSpec;

/* A width or precision at *cursor, which moves past it. */
extern int format_read_count(const char **cursor);

extern void format_text(StringInfo out, const char *text, const FormatSpec *spec);
extern void format_number(StringInfo out, Value *number, const FormatSpec *spec);

/* Python's format(value, specifier). */
extern void format_value(StringInfo out, Value *value, const char *specifier);

#endif
