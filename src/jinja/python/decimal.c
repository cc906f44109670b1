/* Decimal's arithmetic and methods, in Python's default context, over Numeric. */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"
#include "utils/fmgrprotos.h"

#include "jinja/python/builtins.h"

#define DECIMAL_PRECISION 28
#define MAX_EXPONENT NUMERIC_MAX_RESULT_SCALE

/* The digits that an inexact operation computes before its result is rounded. */
#define WORKING_PRECISION 50

static const char *const rounding_names[] = {
	[ROUND_HALF_EVEN] = "ROUND_HALF_EVEN", [ROUND_HALF_UP] = "ROUND_HALF_UP",
	[ROUND_HALF_DOWN] = "ROUND_HALF_DOWN", [ROUND_UP] = "ROUND_UP",
	[ROUND_DOWN] = "ROUND_DOWN",		   [ROUND_CEILING] = "ROUND_CEILING",
	[ROUND_FLOOR] = "ROUND_FLOOR",
};

Numeric
numeric_apply(PGFunction function, Numeric left, Numeric right)
{
	return DatumGetNumeric(
		DirectFunctionCall2(function, NumericGetDatum(left), NumericGetDatum(right)));
}

static Numeric
apply_unary(PGFunction function, Numeric numeric)
{
	return DatumGetNumeric(DirectFunctionCall1(function, NumericGetDatum(numeric)));
}

int
numeric_sign_of(Numeric numeric)
{
	int order = DatumGetInt32(DirectFunctionCall2(numeric_cmp, NumericGetDatum(numeric),
												  NumericGetDatum(int64_to_numeric(0))));

	return (order > 0) - (order < 0);
}

static bool
is_finite(Numeric numeric)
{
	return !numeric_is_nan(numeric) && !numeric_is_inf(numeric);
}

static int
places_of(Numeric numeric)
{
	return is_finite(numeric)
			   ? DatumGetInt32(DirectFunctionCall1(numeric_scale, NumericGetDatum(numeric)))
			   : 0;
}

/* Truncates, or pads with zeros. */
static Numeric
with_places(Numeric numeric, int places)
{
	return DatumGetNumeric(
		DirectFunctionCall2(numeric_trunc, NumericGetDatum(numeric), Int32GetDatum(places)));
}

/* The power of ten of the first digit that is not zero. */
static int
magnitude_of(Numeric numeric)
{
	const char *text = numeric_text(numeric);
	int point = (int) strcspn(text, ".");
	int first = (int) strcspn(text, "123456789");

	if (text[first] == '\0')
		return -places_of(numeric);
	return point - first - (first < point);
}

Numeric
decimal_round(Numeric numeric, int64 places, Rounding rounding)
{
	int scale = (int) Max(Min(places, MAX_EXPONENT), -MAX_EXPONENT);
	Numeric truncated = with_places(numeric, scale);
	Numeric dropped = numeric_apply(numeric_sub, numeric, truncated);
	int sign = numeric_sign_of(dropped);
	Numeric unit;
	Numeric doubled;
	int past_half;
	bool away;

	if (sign == 0 || !is_finite(numeric))
		return truncated;
	unit = numeric_from_text(psprintf("%de%d", sign, -scale));
	doubled = numeric_apply(numeric_add, dropped, dropped);
	past_half = sign * numeric_sign_of(numeric_apply(numeric_sub, doubled, unit));

	if (rounding == ROUND_CEILING || rounding == ROUND_FLOOR)
		away = (sign > 0) == (rounding == ROUND_CEILING);
	else if (rounding == ROUND_UP || rounding == ROUND_DOWN)
		away = rounding == ROUND_UP;
	else if (past_half != 0)
		away = past_half > 0;
	else if (rounding == ROUND_HALF_EVEN)
		away = numeric_sign_of(numeric_apply(numeric_mod, truncated,
											 numeric_apply(numeric_add, unit, unit))) != 0;
	else
		away = rounding == ROUND_HALF_UP;
	return away ? numeric_apply(numeric_add, truncated, unit) : truncated;
}

static bool
is_negative(const Value *number)
{
	return signbit(number_double(number));
}

/* The numeric must have no digits below the exponent. The sign matters only to a zero. */
static Value *
make_decimal(Numeric numeric, int64 exponent, bool has_minus)
{
	int bounded = (int) Max(Min(exponent, MAX_EXPONENT), -MAX_EXPONENT);
	Value *decimal = value_decimal(with_places(numeric, -bounded));

	decimal->positive_exponent = is_finite(numeric) ? Max(bounded, 0) : 0;
	decimal->is_negative_zero = has_minus && numeric_sign_of(numeric) == 0;
	return decimal;
}

Value *
decimal_with_places(const Value *number, int64 places, Rounding rounding)
{
	return make_decimal(decimal_round(number_numeric(number), places, rounding),
						-Max(places, -MAX_EXPONENT), is_negative(number));
}

Value *
decimal_with_digits(Value *decimal, int most)
{
	/* Rounding 9.9 up gives a digit more, which the second turn drops. */
	for (int turn = 0; turn < 2 && is_finite(decimal->numeric); turn++)
	{
		int excess = (int) strlen(decimal_digits(decimal)) - most;

		if (excess <= 0)
			break;
		decimal =
			decimal_with_places(decimal, -decimal_exponent(decimal) - excess, ROUND_HALF_EVEN);
	}
	return decimal;
}

/* An operation's result has the exponent nearest to the ideal one that its digits allow. */
static Value *
result_near(Numeric numeric, int64 ideal_exponent, bool has_minus)
{
	Value *exact = value_decimal(numeric);
	const char *digits = decimal_digits(exact);
	int64 highest = decimal_exponent(exact);

	for (const char *c = digits + strlen(digits) - 1; c > digits && *c == '0'; c--)
		highest++;
	return decimal_with_digits(
		make_decimal(numeric, digits[0] == '0' ? ideal_exponent : Min(ideal_exponent, highest),
					 has_minus),
		DECIMAL_PRECISION);
}

/* The server gives a result at least as many places as its operands have. */
static Numeric
widened(Numeric numeric, int result_magnitude)
{
	return with_places(numeric, Max(places_of(numeric), WORKING_PRECISION - result_magnitude));
}

static Numeric
divide(Numeric left, Numeric right)
{
	return numeric_apply(numeric_div, widened(left, magnitude_of(left) - magnitude_of(right)),
						 right);
}

Numeric
numeric_raise(Numeric base, int64 exponent)
{
	Numeric result = int64_to_numeric(1);

	for (; exponent > 0; exponent /= 2)
	{
		CHECK_FOR_INTERRUPTS();
		if (exponent % 2 == 1)
			result = numeric_apply(numeric_mul, result, base);
		if (exponent > 1)
			base = numeric_apply(numeric_mul, base, base);
	}
	return result;
}

static Value *
power(const Value *base, Numeric exponent)
{
	Numeric result;
	int64 times;

	if (!is_finite(exponent) || places_of(apply_unary(numeric_trim_scale, exponent)) > 0)
	{
		result = numeric_apply(numeric_power, widened(number_numeric(base), 0), exponent);
		return result_near(result, numeric_sign_of(result) == 0 ? 0 : -places_of(result), false);
	}
	times = number_int64(value_int_from_numeric(apply_unary(numeric_abs, exponent)));
	result = numeric_raise(number_numeric(base), times);
	if (numeric_sign_of(exponent) < 0)
		result = divide(int64_to_numeric(1), result);
	return result_near(result,
					   Min(times, MAX_EXPONENT) * numeric_sign_of(exponent) *
						   (value_is_true(base) ? decimal_exponent(base) : 0),
					   is_negative(base) && times % 2 == 1);
}

Value *
decimal_arithmetic(PythonOperator op, const Value *left, const Value *right)
{
	Numeric a = number_numeric(left);
	Numeric b = number_numeric(right);
	int a_exponent = decimal_exponent(left);
	int b_exponent = decimal_exponent(right);
	int finer = Min(a_exponent, b_exponent);
	bool signs_differ = is_negative(left) != is_negative(right);

	switch (op)
	{
		case PYTHON_ADD:
			return result_near(numeric_apply(numeric_add, a, b), finer,
							   is_negative(left) && !signs_differ);
		case PYTHON_SUBTRACT:
			return result_near(numeric_apply(numeric_sub, a, b), finer,
							   is_negative(left) && signs_differ);
		case PYTHON_MULTIPLY:
			return result_near(numeric_apply(numeric_mul, a, b), a_exponent + b_exponent,
							   signs_differ);
		case PYTHON_DIVIDE:
			return result_near(divide(a, b), a_exponent - b_exponent, signs_differ);
		case PYTHON_FLOOR_DIVIDE:
			return result_near(numeric_apply(numeric_div_trunc, a, b), 0, signs_differ);
		case PYTHON_MODULO:
			return result_near(numeric_apply(numeric_mod, a, b), finer, is_negative(left));
		default:
			return power(left, b);
	}
}

Value *
decimal_with_sign(const Value *decimal, bool has_minus)
{
	Numeric magnitude = apply_unary(numeric_abs, decimal->numeric);

	return make_decimal(has_minus ? apply_unary(numeric_uminus, magnitude) : magnitude,
						decimal_exponent(decimal), has_minus);
}

static Rounding
rounding_argument(const Value *name)
{
	if (value_is_missing(name))
		return ROUND_HALF_EVEN;
	for (int i = 0; i < lengthof(rounding_names); i++)
		if (strcmp(string_argument(name, "rounding"), rounding_names[i]) == 0)
			return (Rounding) i;
	raise_value_error("rounding %s is not supported", value_repr(name));
}

static Value *
decimal_quantize(void *self, const CallArgs *args)
{
	Value *pattern, *rounding;

	call_bind(args, "quantize(exp, rounding?)", &pattern, &rounding);
	if (pattern->kind == VALUE_FLOAT)
		raise_type_error("conversion from float to Decimal is not supported");
	return decimal_with_places(self, -decimal_exponent(pattern), rounding_argument(rounding));
}

static Value *
decimal_to_integral(void *self, const CallArgs *args)
{
	Value *rounding;

	call_bind(args, "to_integral_value(rounding?)", &rounding);
	return decimal_with_places(self, Min(-decimal_exponent(self), 0), rounding_argument(rounding));
}

static Numeric
operand(const Value *self, const CallArgs *args, const char *signature)
{
	call_bind(args, signature);
	return self->numeric;
}

static Value *
decimal_normalize(void *self, const CallArgs *args)
{
	Numeric numeric = operand(self, args, "normalize()");
	Value *rounded = decimal_with_digits(self, DECIMAL_PRECISION);

	return result_near(rounded->numeric, numeric_sign_of(numeric) == 0 ? 0 : MAX_EXPONENT,
					   is_negative(self));
}

static Value *
decimal_sqrt(void *self, const CallArgs *args)
{
	Numeric square = operand(self, args, "sqrt()");
	Numeric root = apply_unary(numeric_sqrt, widened(square, magnitude_of(square) / 2));

	return result_near(root, (int64) floor(decimal_exponent(self) / 2.0), is_negative(self));
}

static Value *
decimal_exp(void *self, const CallArgs *args)
{
	Numeric exponent = operand(self, args, "exp()");

	/* A negative exponent makes fewer leading zeros than its size. */
	int zeros = (int) fmin(fmax(-number_double(self), 0), NUMERIC_MAX_RESULT_SCALE);

	return result_near(apply_unary(numeric_exp, widened(exponent, -zeros)), 0, false);
}

static Value *
decimal_ln(void *self, const CallArgs *args)
{
	return result_near(apply_unary(numeric_ln, widened(operand(self, args, "ln()"), 0)), 0, false);
}

static Value *
decimal_log10(void *self, const CallArgs *args)
{
	Numeric numeric = widened(operand(self, args, "log10()"), 0);

	return result_near(numeric_apply(numeric_log, int64_to_numeric(10), numeric), 0, false);
}

static Value *
decimal_adjusted(void *self, const CallArgs *args)
{
	return value_int(magnitude_of(operand(self, args, "adjusted()")));
}

static Value *
decimal_copy_abs(void *self, const CallArgs *args)
{
	call_bind(args, "copy_abs()");
	return decimal_with_sign(self, false);
}

static Value *
decimal_copy_negate(void *self, const CallArgs *args)
{
	call_bind(args, "copy_negate()");
	return decimal_with_sign(self, !is_negative(self));
}

static Value *
decimal_is_nan(void *self, const CallArgs *args)
{
	return value_bool(numeric_is_nan(operand(self, args, "is_nan()")));
}

static Value *
decimal_is_infinite(void *self, const CallArgs *args)
{
	return value_bool(numeric_is_inf(operand(self, args, "is_infinite()")));
}

static Value *
decimal_is_finite(void *self, const CallArgs *args)
{
	return value_bool(is_finite(operand(self, args, "is_finite()")));
}

static Value *
decimal_is_zero(void *self, const CallArgs *args)
{
	return value_bool(numeric_sign_of(operand(self, args, "is_zero()")) == 0);
}

static Value *
decimal_is_signed(void *self, const CallArgs *args)
{
	call_bind(args, "is_signed()");
	return value_bool(is_negative(self));
}

const ValueMethod decimal_methods[] = {
	{"quantize", decimal_quantize},
	{"to_integral", decimal_to_integral},
	{"to_integral_value", decimal_to_integral},
	{"to_integral_exact", decimal_to_integral},
	{"normalize", decimal_normalize},
	{"sqrt", decimal_sqrt},
	{"exp", decimal_exp},
	{"ln", decimal_ln},
	{"log10", decimal_log10},
	{"adjusted", decimal_adjusted},
	{"copy_abs", decimal_copy_abs},
	{"copy_negate", decimal_copy_negate},
	{"is_nan", decimal_is_nan},
	{"is_infinite", decimal_is_infinite},
	{"is_finite", decimal_is_finite},
	{"is_zero", decimal_is_zero},
	{"is_signed", decimal_is_signed},
	{NULL},
};
