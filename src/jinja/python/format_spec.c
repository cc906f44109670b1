/* Python's format specification mini-language. */
#include "postgres.h"

#include <math.h>

#include "utils/formatting.h"

#include "base/utf8.h"
#include "jinja/python/builtins.h"
#include "jinja/python/datetime.h"
#include "jinja/python/format_spec.h"

#define DEFAULT_PRECISION 6

static bool
is_among(char c, const char *set)
{
	return c != '\0' && strchr(set, c) != NULL;
}

static char
take(const char **cursor, const char *set)
{
	return is_among(**cursor, set) ? *(*cursor)++ : '\0';
}

int
format_read_count(const char **cursor)
{
	int count = 0;

	for (; isdigit((unsigned char) **cursor); (*cursor)++)
	{
		count = count * 10 + (**cursor - '0');
		value_check_string_size(count);
	}
	return count;
}

static FormatSpec
parse_spec(const char *specifier)
{
	FormatSpec spec = {.precision = -1};
	const char *c = specifier;

	if (is_among(*utf8_skip(c, 1), "<>^="))
	{
		c = utf8_skip(c, 1);
		spec.fill = pnstrdup(specifier, c - specifier);
	}
	spec.align = take(&c, "<>^=");
	spec.sign = take(&c, "+- ");
	spec.alternate = take(&c, "#");
	spec.zero_padded = take(&c, "0");
	spec.width = format_read_count(&c);
	spec.grouping = take(&c, ",_");
	if (c[0] == '.' && isdigit((unsigned char) c[1]))
	{
		c++;
		spec.precision = format_read_count(&c);
	}
	spec.type = take(&c, "bcdeEfFgGnosxX%");
	if (*c != '\0')
		raise_value_error("invalid format specifier \"%s\"", specifier);
	return spec;
}

static const char *
fill_of(const FormatSpec *spec)
{
	return spec->fill != NULL ? spec->fill : spec->zero_padded ? "0" : " ";
}

static void
pad(StringInfo out, const char *prefix, const char *body, const FormatSpec *spec, char align)
{
	int missing = Max(spec->width - (int) strlen(prefix) - utf8_count(body, (int) strlen(body)), 0);
	int before = align == '<' ? 0 : align == '^' ? missing / 2 : missing;

	appendStringInfoString(out, align == '=' ? prefix : "");
	str_append_repeated(out, fill_of(spec), before);
	appendStringInfoString(out, align == '=' ? "" : prefix);
	str_append_repeated(out, body, 1);
	str_append_repeated(out, fill_of(spec), missing - before);
}

void
format_text(StringInfo out, const char *text, const FormatSpec *spec)
{
	if (spec->precision >= 0)
		text = pnstrdup(text, utf8_skip(text, spec->precision) - text);
	pad(out, "", text, spec, spec->align ? spec->align : '<');
}

static const char *
integer_digits(Value *magnitude, const FormatSpec *spec)
{
	Value *base = value_int(spec->type == 'b' ? 2 : spec->type == 'o' ? 8 : 16);
	StringInfoData text;
	const char *digits = value_str(magnitude);

	if (is_among(spec->type, "boxX"))
	{
		initStringInfo(&text);
		do
		{
			appendStringInfoChar(
				&text,
				"0123456789abcdef"[python_arithmetic(PYTHON_MODULO, magnitude, base)->integer]);
			magnitude = python_arithmetic(PYTHON_FLOOR_DIVIDE, magnitude, base);
		} while (value_is_true(magnitude));
		digits = value_str(python_slice(value_string_from(&text), NULL, NULL, value_int(-1)));
	}
	initStringInfo(&text);
	str_append_repeated(&text, "0", spec->precision - (int64) strlen(digits));
	appendStringInfoString(&text, digits);
	return text.data;
}

/* Formats a float with type "g" or without a type. Without one, it always shows a point. */
static const char *
general_digits(double real, const FormatSpec *spec)
{
	int precision = spec->precision < 0 ? DEFAULT_PRECISION : Max(spec->precision, 1);
	char *text = psprintf("%.*e", precision - 1, real);
	int exponent = (int) strtol(strchr(text, 'e') + 1, NULL, 10);
	int mantissa;
	int kept;

	if (exponent >= -4 && exponent < precision - (spec->type == '\0'))
		text = psprintf("%.*f", precision - 1 - exponent, real);
	kept = mantissa = (int) strcspn(text, "e");
	if (spec->alternate || strchr(text, '.') == NULL)
		return text;
	while (text[kept - 1] == '0')
		kept--;
	if (text[kept - 1] == '.')
		kept += spec->type == '\0' && text[mantissa] == '\0' ? 1 : -1;
	return psprintf("%.*s%s", kept, text, text + mantissa);
}

static const char *
float_digits(double real, const FormatSpec *spec)
{
	int precision = spec->precision < 0 ? DEFAULT_PRECISION : spec->precision;

	if (spec->type == '%')
		real *= 100;
	if (!isfinite(real) || (spec->type == '\0' && spec->precision < 0))
		return float_text(real);
	if (is_among(spec->type, "fF%"))
		return psprintf("%.*f", precision, real);
	return is_among(spec->type, "eE") ? psprintf("%.*e", precision, real)
									  : general_digits(real, spec);
}

static char *
decimal_in_scientific(Value *magnitude, int precision)
{
	Value *rounded = precision < 0 ? magnitude : decimal_with_digits(magnitude, precision + 1);
	StringInfo digits = makeStringInfo();
	int padding;

	appendStringInfoString(digits, decimal_digits(rounded));
	padding = Max(precision + 1 - digits->len, 0);
	str_append_repeated(digits, "0", padding);
	return scientific_text(digits->data,
						   decimal_exponent(rounded) - (value_is_true(rounded) ? padding : 0));
}

/* Without a precision, a Decimal shows all the digits that it has. */
static const char *
exact_digits(Value *magnitude, const FormatSpec *spec)
{
	char *text;

	if (numeric_is_nan(magnitude->numeric) || numeric_is_inf(magnitude->numeric))
		return value_str(magnitude);
	if (spec->type == '%')
		magnitude = decimal_from_text(
			scientific_text(decimal_digits(magnitude), decimal_exponent(magnitude) + 2));
	if (is_among(spec->type, "fF%"))
		return numeric_text(spec->precision < 0 ? magnitude->numeric
												: decimal_round(magnitude->numeric, spec->precision,
																ROUND_HALF_EVEN));
	if (is_among(spec->type, "eE"))
		text = decimal_in_scientific(magnitude, spec->precision);
	else
		text = decimal_text(spec->precision < 0
								? magnitude
								: decimal_with_digits(magnitude, Max(spec->precision, 1)));
	return is_among(spec->type, "egn") ? asc_tolower(text, strlen(text)) : text;
}

/* Separates the leading digits, adding zeros until the whole has min_width. */
static const char *
grouped(const char *digits, const FormatSpec *spec, int min_width)
{
	bool is_binary = is_among(spec->type, "boxX");
	int size = is_binary ? 4 : 3;
	int whole = (int) (is_binary ? strlen(digits) : strspn(digits, "0123456789"));
	int rest = (int) strlen(digits + whole);
	int count = whole;
	StringInfoData out;

	while (count + (count - 1) / size + rest < min_width)
		count++;
	initStringInfo(&out);
	for (int left = count; left > 0; left--)
	{
		appendStringInfoChar(&out, left > whole ? '0' : digits[whole - left]);
		if (left > 1 && (left - 1) % size == 0)
			appendStringInfoChar(&out, spec->grouping);
	}
	appendStringInfoString(&out, digits + whole);
	return out.data;
}

void
format_number(StringInfo out, Value *number, const FormatSpec *spec)
{
	bool as_integer = value_is_integer(number) && !is_among(spec->type, "eEfFgG%");
	double real = number_double(number);
	char align = spec->align ? spec->align : spec->zero_padded ? '=' : '>';
	const char *prefix = signbit(real) && !isnan(real) ? "-"
						 : spec->sign == '+'		   ? "+"
						 : spec->sign == ' '		   ? " "
													   : "";
	const char *digits;

	if (spec->type == 's' || (!as_integer && is_among(spec->type, "bcdoxX")))
		raise_value_error("unknown format code '%c' for object of type '%s'", spec->type,
						  value_type_name(number));
	if (spec->type == 'c')
	{
		StringInfo character = makeStringInfo();

		str_append_ordinal(character, number_int64(number));
		pad(out, "", character->data, spec, align);
		return;
	}

	if (as_integer)
		digits = integer_digits(python_abs(number), spec);
	else if (number->kind == VALUE_DECIMAL)
		digits = exact_digits(decimal_with_sign(number, false), spec);
	else
		digits = float_digits(fabs(real), spec);
	if (spec->type == '%')
		digits = psprintf("%s%%", digits);
	if (spec->alternate && is_among(spec->type, "boxX"))
		prefix = psprintf("%s0%c", prefix, spec->type);
	if (spec->grouping)
		digits = grouped(digits, spec,
						 align == '=' && strcmp(fill_of(spec), "0") == 0
							 ? spec->width - (int) strlen(prefix)
							 : 0);
	if (is_among(spec->type, "EFGX") && number->kind != VALUE_DECIMAL)
		digits = asc_toupper(digits, strlen(digits));
	pad(out, prefix, digits, spec, align);
}

void
format_value(StringInfo out, Value *value, const char *specifier)
{
	FormatSpec spec;

	if (*specifier == '\0')
	{
		value_print(out, value, false);
		return;
	}
	if (value_is_temporal(value) && value->kind != VALUE_TIMEDELTA)
	{
		appendStringInfoString(out, temporal_format(value, specifier));
		return;
	}
	spec = parse_spec(specifier);
	if (value_is_number(value) &&
		!(value_is_integer(value) && spec.precision >= 0 && !is_among(spec.type, "eEfFgG%")))
		format_number(out, value, &spec);
	else if (value->kind == VALUE_STRING && (spec.type == '\0' || spec.type == 's') && !spec.sign &&
			 !spec.grouping && spec.align != '=')
		format_text(out, value_str(value), &spec);
	else
		raise_value_error("invalid format specifier \"%s\" for object of type '%s'", specifier,
						  value_type_name(value));
}
