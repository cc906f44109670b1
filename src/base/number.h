/* Python's tower of bool, int, float and Decimal. */
#ifndef TRANSFORMER_BASE_NUMBER_H
#define TRANSFORMER_BASE_NUMBER_H

#include "base/value.h"

/* Python's own bound on the digits of an int that is read or printed. */
#define LIMIT_INT_DIGITS 4300

/* What number_compare() gives when either side is NaN. */
#define NUMBER_UNORDERED 2

extern bool value_is_number(const Value *value);
extern bool value_is_integer(const Value *value); /* a bool or an int of any size */

/* An integer, clamped to 64 bits. Raises an error for any other value. */
extern int64 number_int64(const Value *value);

/* The nearest double, and the exact Numeric. Raise an error for what is no number. */
extern double number_double(const Value *value);
extern Numeric number_numeric(const Value *value);

extern int number_compare(const Value *left, const Value *right);

/* Digits of the base, with single underscores between them; NULL if they are not. */
extern Value *number_parse_digits(const char *digits, int base, bool negative);

extern Numeric numeric_from_text(const char *text);
extern char *numeric_text(Numeric numeric);

/* Python's repr() of a float. */
extern char *float_text(double real);

/* Decimal(text), and str() of a Decimal. */
extern Value *decimal_from_text(const char *text);
extern char *decimal_text(const Value *decimal);

/* A finite Decimal or an int is its sign, these digits, and ten to this power. */
extern char *decimal_digits(const Value *number);
extern int decimal_exponent(const Value *number);

/* The same as "1.50E+3", with a point after the first digit. */
extern char *scientific_text(const char *digits, int exponent);

#endif
