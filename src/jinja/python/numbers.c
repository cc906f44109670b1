/* int(), float(), round(), and the methods of ints and floats. */
#include "postgres.h"

#include <math.h>

#include "jinja/python/builtins.h"

#define MAX_BASE 36

static Value *
whole_number(const Value *number, Rounding rounding)
{
	Numeric exact = number_numeric(number);

	if (numeric_is_nan(exact) || numeric_is_inf(exact))
		raise_value_error("cannot convert %s to an integer", value_str(number));
	return value_int_from_numeric(decimal_round(exact, 0, rounding));
}

static int
base_of_prefix(const char *digits)
{
	int letter = digits[0] == '0' ? pg_ascii_tolower(digits[1]) : 0;

	return letter == 'x' ? 16 : letter == 'o' ? 8 : letter == 'b' ? 2 : 0;
}

static Value *
parse_int(const char *text, int base)
{
	const char *digits = text + (text[0] == '-' || text[0] == '+');
	int prefixed = base_of_prefix(digits);

	if (prefixed != 0 && (base == 0 || base == prefixed))
		return number_parse_digits(digits + 2 + (digits[2] == '_'), prefixed, text[0] == '-');
	if (base == 0 && digits[0] == '0' && digits[strspn(digits, "0_")] != '\0')
		return NULL;
	if (base < 0 || base == 1 || base > MAX_BASE)
		return NULL;
	return number_parse_digits(digits, base == 0 ? 10 : base, text[0] == '-');
}

Value *
python_int(Value *value, int base)
{
	value_require_defined(value);
	if (value->kind == VALUE_STRING)
		return parse_int(str_stripped(value_str(value)), base);
	if (value->kind == VALUE_INT)
		return value_int(value->integer);
	if (!value_is_number(value) || isnan(number_double(value)))
		return NULL;
	return whole_number(value, ROUND_DOWN);
}

static Value *
parse_float(const char *text)
{
	char *plain = palloc0(strlen(text) + 1);
	char *end = plain;
	double real;

	for (const char *c = text; *c != '\0'; c++)
		if (*c != '_' || c == text || !isdigit((unsigned char) c[-1]) ||
			!isdigit((unsigned char) c[1]))
			*end++ = *c;

	/* Unlike Python, strtod() takes hexadecimal and "nan(...)". */
	real = strtod(plain, &end);
	return end == plain || *end != '\0' || strpbrk(plain, "xX(") != NULL ? NULL : value_float(real);
}

Value *
python_float(Value *value)
{
	value_require_defined(value);
	if (value->kind == VALUE_STRING)
		return parse_float(str_stripped(value_str(value)));
	return value_is_number(value) ? value_float(number_double(value)) : NULL;
}

Value *
python_round(Value *value, Value *digits)
{
	Value *rounded;

	value_require_defined(value);
	if (!value_is_number(value))
		raise_type_error("cannot round a value of type '%s'", value_type_name(value));
	if (digits == NULL || digits->kind == VALUE_NONE)
		return whole_number(value, ROUND_HALF_EVEN);

	rounded = decimal_with_places(value, number_int64(digits), ROUND_HALF_EVEN);
	if (value->kind == VALUE_FLOAT)
		return value_float(number_double(rounded));
	return value->kind == VALUE_DECIMAL ? rounded : value_int_from_numeric(rounded->numeric);
}

static Value *
int_bit_length(void *self, const CallArgs *args)
{
	Value *two = value_int(2);
	int bits = 0;

	call_bind(args, "bit_length()");
	for (Value *rest = python_abs(self); value_is_true(rest); bits++)
		rest = python_arithmetic(PYTHON_FLOOR_DIVIDE, rest, two);
	return value_int(bits);
}

static Value *
number_as_integer_ratio(void *self, const CallArgs *args)
{
	Value *numerator = self;
	Value *denominator = value_int(1);
	Value *two = value_int(2);

	call_bind(args, "as_integer_ratio()");
	while (!value_equals(numerator, whole_number(numerator, ROUND_DOWN)))
	{
		numerator = python_arithmetic(PYTHON_MULTIPLY, numerator, two);
		denominator = python_arithmetic(PYTHON_MULTIPLY, denominator, two);
	}
	return value_pair(whole_number(numerator, ROUND_DOWN), denominator);
}

static Value *
float_is_integer(void *self, const CallArgs *args)
{
	call_bind(args, "is_integer()");
	return value_bool(fmod(number_double(self), 1) == 0);
}

const ValueMethod int_methods[] = {
	{"bit_length", int_bit_length},
	{"as_integer_ratio", number_as_integer_ratio},
	{NULL},
};

const ValueMethod float_methods[] = {
	{"is_integer", float_is_integer},
	{"as_integer_ratio", number_as_integer_ratio},
	{NULL},
};
