/* Decimal's arithmetic and methods, in Python's default context, over Numeric. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/fmgrprotos.h"

#include "jinja/python/builtins.h"

#define DECIMAL_PRECISION 28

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
	int scale = (int) Max(Min(places, NUMERIC_MAX_RESULT_SCALE), -NUMERIC_MAX_RESULT_SCALE);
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

static Value *
within_precision(Numeric numeric)
{
	int places = DECIMAL_PRECISION - 1 - magnitude_of(numeric);

	return value_decimal(
		places < places_of(numeric) ? decimal_round(numeric, places, ROUND_HALF_EVEN) : numeric);
}

/* The server gives a result at least as many places as its operands have. */
static Numeric
widened(Numeric numeric, int result_magnitude)
{
	return with_places(numeric, Max(places_of(numeric), WORKING_PRECISION - result_magnitude));
}

static Numeric
trimmed_to(Numeric numeric, int places)
{
	Numeric trimmed = apply_unary(numeric_trim_scale, numeric);

	return with_places(trimmed, Max(places_of(trimmed), places));
}

static Numeric
divide(Numeric left, Numeric right)
{
	Numeric quotient =
		numeric_apply(numeric_div, widened(left, magnitude_of(left) - magnitude_of(right)), right);

	return trimmed_to(quotient, places_of(left) - places_of(right));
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

static Numeric
power(Numeric base, Numeric exponent)
{
	int64 times;

	if (!is_finite(exponent) || places_of(apply_unary(numeric_trim_scale, exponent)) > 0)
		return numeric_apply(numeric_power, widened(base, 0), exponent);
	times = number_int64(value_int_from_numeric(apply_unary(numeric_abs, exponent)));
	if (numeric_sign_of(exponent) < 0)
		return divide(int64_to_numeric(1), numeric_raise(base, times));
	return numeric_raise(base, times);
}

Value *
decimal_arithmetic(PythonOperator op, Numeric left, Numeric right)
{
	static const PGFunction exact_operations[] = {
		[PYTHON_ADD] = numeric_add,		 [PYTHON_SUBTRACT] = numeric_sub,
		[PYTHON_MULTIPLY] = numeric_mul, [PYTHON_FLOOR_DIVIDE] = numeric_div_trunc,
		[PYTHON_MODULO] = numeric_mod,
	};

	if (op == PYTHON_DIVIDE)
		return within_precision(divide(left, right));
	if (op == PYTHON_POWER)
		return within_precision(power(left, right));
	return within_precision(numeric_apply(exact_operations[op], left, right));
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
	return value_decimal(decimal_round(number_numeric(self), places_of(number_numeric(pattern)),
									   rounding_argument(rounding)));
}

static Value *
decimal_to_integral(void *self, const CallArgs *args)
{
	Value *rounding;

	call_bind(args, "to_integral_value(rounding?)", &rounding);
	return value_decimal(decimal_round(number_numeric(self), 0, rounding_argument(rounding)));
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
	return within_precision(trimmed_to(operand(self, args, "normalize()"), 0));
}

static Value *
decimal_sqrt(void *self, const CallArgs *args)
{
	Numeric square = operand(self, args, "sqrt()");
	Numeric root = apply_unary(numeric_sqrt, widened(square, magnitude_of(square) / 2));

	return within_precision(trimmed_to(root, (places_of(square) + 1) / 2));
}

static Value *
decimal_adjusted(void *self, const CallArgs *args)
{
	return value_int(magnitude_of(operand(self, args, "adjusted()")));
}

static Value *
decimal_copy_abs(void *self, const CallArgs *args)
{
	return value_decimal(apply_unary(numeric_abs, operand(self, args, "copy_abs()")));
}

static Value *
decimal_copy_negate(void *self, const CallArgs *args)
{
	return value_decimal(apply_unary(numeric_uminus, operand(self, args, "copy_negate()")));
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
	return value_bool(numeric_sign_of(operand(self, args, "is_signed()")) < 0);
}

const ValueMethod decimal_methods[] = {
	{"quantize", decimal_quantize},
	{"to_integral", decimal_to_integral},
	{"to_integral_value", decimal_to_integral},
	{"to_integral_exact", decimal_to_integral},
	{"normalize", decimal_normalize},
	{"sqrt", decimal_sqrt},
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
