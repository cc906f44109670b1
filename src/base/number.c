/* Converting, comparing and printing numbers. */
#include "postgres.h"

#include <float.h>
#include <limits.h>
#include <math.h>

#include "common/int.h"
#include "utils/builtins.h"

#include "base/errors.h"
#include "base/number.h"

bool
value_is_number(const Value *value)
{
	return value != NULL && value->kind >= VALUE_BOOL && value->kind <= VALUE_DECIMAL;
}

bool
value_is_integer(const Value *value)
{
	return value != NULL && value->kind >= VALUE_BOOL && value->kind <= VALUE_BIGINT;
}

Numeric
numeric_from_text(const char *text)
{
	return DatumGetNumeric(DirectFunctionCall3(numeric_in, CStringGetDatum(text),
											   ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1)));
}

char *
numeric_text(Numeric numeric)
{
	return DatumGetCString(DirectFunctionCall1(numeric_out, NumericGetDatum(numeric)));
}

static int
compare_numerics(Numeric left, Numeric right)
{
	return DatumGetInt32(
		DirectFunctionCall2(numeric_cmp, NumericGetDatum(left), NumericGetDatum(right)));
}

Value *
value_int_from_numeric(Numeric whole)
{
	Value *value;

	if (compare_numerics(whole, int64_to_numeric(PG_INT64_MIN)) >= 0 &&
		compare_numerics(whole, int64_to_numeric(PG_INT64_MAX)) <= 0)
		return value_int(DatumGetInt64(DirectFunctionCall1(numeric_int8, NumericGetDatum(whole))));

	value = value_decimal(DatumGetNumeric(
		DirectFunctionCall2(numeric_trunc, NumericGetDatum(whole), Int32GetDatum(0))));
	value->kind = VALUE_BIGINT;
	if (strlen(numeric_text(value->numeric)) > LIMIT_INT_DIGITS)
		raise_limit_error("integer has more than %d digits", LIMIT_INT_DIGITS);
	return value;
}

int64
number_int64(const Value *value)
{
	value_require_defined(value);
	if (!value_is_integer(value))
		raise_type_error("'%s' object cannot be interpreted as an integer", value_type_name(value));
	if (value->kind == VALUE_BIGINT)
		return number_double(value) < 0 ? PG_INT64_MIN : PG_INT64_MAX;
	return value->kind == VALUE_BOOL ? value->boolean : value->integer;
}

double
number_double(const Value *value)
{
	value_require_defined(value);
	if (!value_is_number(value))
		raise_type_error("must be real number, not %s", value_type_name(value));
	if (value->kind == VALUE_FLOAT)
		return value->real;
	if (value->kind <= VALUE_INT)
		return (double) number_int64(value);
	return value->is_negative_zero ? -0.0 : strtod(numeric_text(value->numeric), NULL);
}

Numeric
number_numeric(const Value *value)
{
	int exponent;

	if (value_is(value, VALUE_BIGINT) || value_is(value, VALUE_DECIMAL))
		return value->numeric;
	if (!value_is(value, VALUE_FLOAT))
		return int64_to_numeric(number_int64(value));

	/* A float's exact decimal form has one place for each of its binary places. */
	frexp(value->real, &exponent);
	return numeric_from_text(psprintf("%.*f", Max(DBL_MANT_DIG - exponent, 0), value->real));
}

static bool
is_nan(const Value *value)
{
	return (value->kind == VALUE_FLOAT && isnan(value->real)) ||
		   (value->kind == VALUE_DECIMAL && numeric_is_nan(value->numeric));
}

int
number_compare(const Value *left, const Value *right)
{
	int order;

	if (left->kind == VALUE_INT && right->kind == VALUE_INT)
		return (left->integer > right->integer) - (left->integer < right->integer);
	if (is_nan(left) || is_nan(right))
		return NUMBER_UNORDERED;

	/* Rounding keeps order, so only a tie needs the exact values. */
	if (number_double(left) != number_double(right))
		return number_double(left) < number_double(right) ? -1 : 1;
	order = compare_numerics(number_numeric(left), number_numeric(right));
	return (order > 0) - (order < 0);
}

static int
digit_value(char c)
{
	if (c >= '0' && c <= '9')
		return c - '0';
	c = (char) pg_ascii_tolower(c);
	return c >= 'a' && c <= 'z' ? c - 'a' + 10 : INT_MAX;
}

static Value *
append_digit(Value *number, int base, int digit)
{
	int64 next;
	Datum shifted;

	if (number->kind == VALUE_INT && !pg_mul_s64_overflow(number->integer, base, &next) &&
		!pg_add_s64_overflow(next, digit, &next))
	{
		number->integer = next;
		return number;
	}
	shifted = DirectFunctionCall2(numeric_mul, NumericGetDatum(number_numeric(number)),
								  NumericGetDatum(int64_to_numeric(base)));
	return value_decimal(DatumGetNumeric(
		DirectFunctionCall2(numeric_add, shifted, NumericGetDatum(int64_to_numeric(digit)))));
}

Value *
number_parse_digits(const char *digits, int base, bool negative)
{
	Value *number = value_int(0);
	const char *c = digits;

	do
	{
		if (*c == '_' && c > digits)
			c++;
		if (digit_value(*c) >= base)
			return NULL;
		if (c - digits > LIMIT_INT_DIGITS)
			raise_limit_error("integer has more than %d digits", LIMIT_INT_DIGITS);
		number = append_digit(number, base, negative ? -digit_value(*c) : digit_value(*c));
	} while (*++c != '\0');
	return number->kind == VALUE_INT ? number : value_int_from_numeric(number->numeric);
}

/* The server's shortest output cannot be used: for floats such as 1e23 it is not Python's. */
char *
float_text(double real)
{
	char text[32];
	int places = 0;
	int exponent;

	if (isnan(real))
		return pstrdup("nan");
	if (isinf(real))
		return pstrdup(real < 0 ? "-inf" : "inf");
	for (;; places++)
	{
		snprintf(text, sizeof(text), "%.*e", places, real);
		if (strtod(text, NULL) == real)
			break;
	}
	exponent = (int) strtol(strchr(text, 'e') + 1, NULL, 10);
	if (exponent < -4 || exponent >= 16)
		return pstrdup(text);
	return psprintf("%.*f", Max(places - exponent, 1), real);
}

Value *
decimal_from_text(const char *text)
{
	Value *decimal = value_decimal(numeric_from_text(text));
	const char *letter = strpbrk(text, "eE");
	const char *point = strchr(text, '.');

	if (letter != NULL)
		decimal->positive_exponent =
			(int) Max(strtol(letter + 1, NULL, 10) - (point != NULL ? letter - point - 1 : 0), 0);
	decimal->is_negative_zero = text[0] == '-' && !value_is_true(decimal);
	return decimal;
}

int
decimal_exponent(const Value *number)
{
	const char *point;

	if (number->kind == VALUE_DECIMAL && number->positive_exponent > 0)
		return number->positive_exponent;
	point = strchr(numeric_text(number_numeric(number)), '.');
	return point != NULL ? -(int) strlen(point + 1) : 0;
}

char *
decimal_digits(const Value *number)
{
	char *digits = numeric_text(number_numeric(number));
	int length = 0;

	for (const char *c = digits + strspn(digits, "-0."); *c != '\0'; c++)
		if (*c != '.')
			digits[length++] = *c;
	length -= Max(decimal_exponent(number), 0);
	return length > 0 ? pnstrdup(digits, length) : pstrdup("0");
}

char *
scientific_text(const char *digits, int exponent)
{
	return psprintf("%c%s%sE%+d", digits[0], digits[1] != '\0' ? "." : "", digits + 1,
					exponent + (int) strlen(digits) - 1);
}

char *
decimal_text(const Value *decimal)
{
	char *plain = numeric_text(decimal->numeric);
	const char *sign = decimal->is_negative_zero || plain[0] == '-' ? "-" : "";
	const char *digits = decimal_digits(decimal);
	int exponent = decimal_exponent(decimal);

	/* Python also turns to an exponent if the first digit is beyond the sixth place. */
	if (exponent > 0 || exponent + (int) strlen(digits) <= -6)
		return psprintf("%s%s", sign, scientific_text(digits, exponent));
	return psprintf("%s%s", sign, plain + (plain[0] == '-'));
}
