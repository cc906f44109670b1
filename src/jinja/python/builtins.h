/* What the files of Python's built-in types share. A method's state is its Value. */
#ifndef TRANSFORMER_JINJA_PYTHON_BUILTINS_H
#define TRANSFORMER_JINJA_PYTHON_BUILTINS_H

#include "base/errors.h"
#include "base/number.h"
#include "jinja/python.h"

extern const ValueMethod str_case_methods[];
extern const ValueMethod str_layout_methods[];
extern const ValueMethod str_search_methods[];
extern const ValueMethod str_format_methods[];
extern const ValueMethod sequence_methods[];
extern const ValueMethod list_methods[];
extern const ValueMethod mapping_methods[];
extern const ValueMethod dict_methods[];
extern const ValueMethod set_methods[];
extern const ValueMethod int_methods[];
extern const ValueMethod float_methods[];
extern const ValueMethod decimal_methods[];

/* An argument's text; raises an error unless it is a string. */
extern const char *string_argument(const Value *argument, const char *name);
extern int64 int_argument(const Value *argument, int64 if_missing);

/* A bound of a slice as a position from 0 to length. */
extern int64 slice_position(const Value *bound, int64 length, int64 if_missing);

/* Text without Python's whitespace at either end. */
extern const char *str_stripped(const char *text);

extern void str_append_repeated(StringInfo out, const char *text, int64 times);
extern void str_append_ordinal(StringInfo out, int64 code);

extern Value *percent_format(const Value *string, Value *values);

extern Value *str_encode(void *self, const CallArgs *args);
extern bool value_is_bytes(const Value *value);
extern Value *bytes_arithmetic(PythonOperator op, Value *bytes, Value *other);
extern bool bytes_contain(Value *bytes, Value *part);

/* NULL unless the value is bytes. */
extern Value *bytes_slice(const Value *value, Value *start, Value *stop, Value *step);

extern bool value_is_markup(const Value *value);

/* If source is Markup, so becomes result: a string, or a new sequence of them. */
extern Value *markup_like(const Value *source, Value *result);
extern Value *markup_concat(Value *left, Value *right);
extern Value *markup_bind_method(Value *self, const ValueMethod *of_str);

extern Value *set_difference(Value *left, Value *right);
extern bool value_is_set_like(const Value *value);

/* Rounding modes, which Python calls ROUND_HALF_EVEN and so on. */
typedef enum Rounding
{
	ROUND_HALF_EVEN,
	ROUND_HALF_UP,
	ROUND_HALF_DOWN,
	ROUND_UP,
	ROUND_DOWN,
	ROUND_CEILING,
	ROUND_FLOOR
} Rounding;

extern Numeric numeric_apply(PGFunction function, Numeric left, Numeric right);
extern int numeric_sign_of(Numeric numeric);
extern Numeric decimal_round(Numeric numeric, int64 places, Rounding rounding);

/* Operands may be ints. */
extern Value *decimal_arithmetic(PythonOperator op, const Value *left, const Value *right);

/* A Decimal with exactly so many places, with at most so many digits, or with that sign. */
extern Value *decimal_with_places(const Value *number, int64 places, Rounding rounding);
extern Value *decimal_with_digits(Value *decimal, int most);
extern Value *decimal_with_sign(const Value *decimal, bool has_minus);

/* An exact power. The exponent must not be negative. */
extern Numeric numeric_raise(Numeric base, int64 exponent);

#define raise_division_by_zero()                                                                   \
	ereport(ERROR, errcode(ERRCODE_DIVISION_BY_ZERO), errmsg("division by zero"))

#endif
