/* Python's arithmetic operators. */
#include "postgres.h"

#include <math.h>

#include "common/int.h"
#include "utils/fmgrprotos.h"

#include "jinja/python/builtins.h"
#include "jinja/python/datetime.h"

static const char *const operator_symbols[] = {
	[PYTHON_ADD] = "+",	   [PYTHON_SUBTRACT] = "-",		 [PYTHON_MULTIPLY] = "*",
	[PYTHON_DIVIDE] = "/", [PYTHON_FLOOR_DIVIDE] = "//", [PYTHON_MODULO] = "%",
	[PYTHON_POWER] = "**",
};

static double
float_modulo(double left, double right)
{
	double remainder = fmod(left, right);

	if (remainder == 0)
		return copysign(0, right);
	return (remainder < 0) != (right < 0) ? remainder + right : remainder;
}

static double
float_power(double base, double exponent)
{
	double result = pow(base, exponent);

	if (base == 0 && exponent < 0)
		raise_division_by_zero();
	if (!isfinite(result) && isfinite(base) && isfinite(exponent))
		raise_value_error("result of ** is too large, or not a real number");
	return result;
}

static double
float_arithmetic(PythonOperator op, double left, double right)
{
	switch (op)
	{
		case PYTHON_ADD:
			return left + right;
		case PYTHON_SUBTRACT:
			return left - right;
		case PYTHON_MULTIPLY:
			return left * right;
		case PYTHON_DIVIDE:
			return left / right;
		case PYTHON_FLOOR_DIVIDE:
			return copysign(round((left - float_modulo(left, right)) / right), left / right);
		case PYTHON_MODULO:
			return float_modulo(left, right);
		default:
			return float_power(left, right);
	}
}

/* False if the result may need more than 64 bits. */
static bool
small_int_arithmetic(PythonOperator op, int64 left, int64 right, int64 *result)
{
	bool borrows;

	if (op == PYTHON_ADD)
		return !pg_add_s64_overflow(left, right, result);
	if (op == PYTHON_SUBTRACT)
		return !pg_sub_s64_overflow(left, right, result);
	if (op == PYTHON_MULTIPLY)
		return !pg_mul_s64_overflow(left, right, result);
	if (op == PYTHON_POWER || left == PG_INT64_MIN)
		return false;

	borrows = left % right != 0 && (left < 0) != (right < 0);
	*result = op == PYTHON_MODULO ? left % right + (borrows ? right : 0) : left / right - borrows;
	return true;
}

static Numeric
big_int_arithmetic(PythonOperator op, Numeric left, Numeric right)
{
	Numeric remainder;

	if (op == PYTHON_ADD)
		return numeric_apply(numeric_add, left, right);
	if (op == PYTHON_SUBTRACT)
		return numeric_apply(numeric_sub, left, right);
	if (op == PYTHON_MULTIPLY)
		return numeric_apply(numeric_mul, left, right);

	remainder = numeric_apply(numeric_mod, left, right);
	if (numeric_sign_of(remainder) == -numeric_sign_of(right))
		remainder = numeric_apply(numeric_add, remainder, right);
	if (op == PYTHON_MODULO)
		return remainder;
	return numeric_apply(numeric_div_trunc, numeric_apply(numeric_sub, left, remainder), right);
}

static Value *
int_arithmetic(PythonOperator op, const Value *left, const Value *right)
{
	int64 result;

	if (left->kind != VALUE_BIGINT && right->kind != VALUE_BIGINT &&
		small_int_arithmetic(op, number_int64(left), number_int64(right), &result))
		return value_int(result);
	if (op != PYTHON_POWER)
		return value_int_from_numeric(
			big_int_arithmetic(op, number_numeric(left), number_numeric(right)));
	if (log10(fabs(number_double(left))) * number_double(right) > LIMIT_INT_DIGITS &&
		left->kind != VALUE_BIGINT)
		raise_limit_error("integer has more than %d digits", LIMIT_INT_DIGITS);
	return value_int_from_numeric(numeric_raise(number_numeric(left), number_int64(right)));
}

static double
float_operand(const Value *number)
{
	double real = number_double(number);

	if (number->kind == VALUE_BIGINT && isinf(real))
		raise_value_error("int too large to convert to float");
	return real;
}

static Value *
number_arithmetic(PythonOperator op, const Value *left, const Value *right)
{
	bool has_float = left->kind == VALUE_FLOAT || right->kind == VALUE_FLOAT;

	if ((op == PYTHON_DIVIDE || op == PYTHON_FLOOR_DIVIDE || op == PYTHON_MODULO) &&
		!value_is_true(right))
		raise_division_by_zero();
	if (left->kind == VALUE_DECIMAL || right->kind == VALUE_DECIMAL)
		return has_float ? NULL : decimal_arithmetic(op, left, right);
	if (has_float || op == PYTHON_DIVIDE || (op == PYTHON_POWER && number_int64(right) < 0))
		return value_float(float_arithmetic(op, float_operand(left), float_operand(right)));
	return int_arithmetic(op, left, right);
}

static Value *
repeated(Value *sequence, const Value *count)
{
	int64 times = Max(Min(number_int64(count), PG_INT32_MAX), 0);
	Value *result;
	StringInfoData out;

	if (sequence->kind == VALUE_STRING)
	{
		initStringInfo(&out);
		str_append_repeated(&out, value_str(sequence), times);
		return markup_like(sequence, value_string_from(&out));
	}
	value_check_length(times * sequence->list.count);
	result = sequence->kind == VALUE_LIST ? value_list() : value_tuple();
	for (int64 i = 0; i < times && sequence->list.count > 0; i++)
		value_extend(result, sequence);
	return result;
}

static bool
is_string_or_sequence(const Value *value)
{
	return value->kind == VALUE_STRING || value_is_sequence(value);
}

static Value *
apply_operator(PythonOperator op, Value *left, Value *right)
{
	if (value_is_number(left) && value_is_number(right))
		return number_arithmetic(op, left, right);
	if (op == PYTHON_ADD && left->kind == right->kind &&
		(value_is_markup(left) || value_is_markup(right)))
		return markup_concat(left, right);
	if (op == PYTHON_ADD && is_string_or_sequence(left) && left->kind == right->kind)
		return left->kind == VALUE_STRING ? string_concat(left, right)
										  : sequence_concat(left, right);
	if (op == PYTHON_MULTIPLY && is_string_or_sequence(left) && value_is_integer(right))
		return repeated(left, right);
	if (op == PYTHON_MULTIPLY && is_string_or_sequence(right) && value_is_integer(left))
		return repeated(right, left);
	if ((op == PYTHON_ADD || op == PYTHON_MULTIPLY) && value_is_bytes(left))
		return bytes_arithmetic(op, left, right);
	if (op == PYTHON_MODULO && left->kind == VALUE_STRING)
		return markup_like(left, percent_format(left, right));
	if (op == PYTHON_SUBTRACT && value_is_set_like(left) &&
		(value_is_set_like(right) || left->kind == VALUE_OBJECT))
		return set_difference(left, right);
	return temporal_arithmetic(op, left, right);
}

Value *
python_arithmetic(PythonOperator op, Value *left, Value *right)
{
	Value *result = apply_operator(op, left, right);

	if (result != NULL)
		return result;
	value_require_defined(left);
	value_require_defined(right);
	raise_type_error("unsupported operand types for %s: '%s' and '%s'", operator_symbols[op],
					 value_type_name(left), value_type_name(right));
}

static void
require_signed(const Value *value, const char *operation)
{
	value_require_defined(value);
	if (!value_is_number(value) && value->kind != VALUE_TIMEDELTA)
		raise_type_error("bad operand type for %s: '%s'", operation, value_type_name(value));
}

Value *
python_negate(Value *value)
{
	require_signed(value, "unary -");

	/* A Decimal zero turns negative by multiplying, but not by this. */
	if (value->kind == VALUE_DECIMAL && !value_is_true(value))
		return decimal_with_sign(value, false);
	return python_arithmetic(PYTHON_MULTIPLY, value, value_int(-1));
}

Value *
python_abs(Value *value)
{
	bool is_negative;

	require_signed(value, "abs()");
	is_negative = value->kind == VALUE_TIMEDELTA ? value->temporal->micros < 0
												 : signbit(number_double(value));
	return python_arithmetic(PYTHON_MULTIPLY, value, value_int(is_negative ? -1 : 1));
}
