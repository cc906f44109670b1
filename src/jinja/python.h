/* Python's operators, methods and modules over values. */
#ifndef TRANSFORMER_JINJA_PYTHON_H
#define TRANSFORMER_JINJA_PYTHON_H

#include "base/value.h"

typedef enum PythonOperator
{
	PYTHON_ADD,
	PYTHON_SUBTRACT,
	PYTHON_MULTIPLY,
	PYTHON_DIVIDE,
	PYTHON_FLOOR_DIVIDE,
	PYTHON_MODULO, /* also formats strings */
	PYTHON_POWER
} PythonOperator;

extern Value *python_arithmetic(PythonOperator op, Value *left, Value *right);
extern Value *python_negate(Value *value);
extern Value *python_abs(Value *value);
extern Value *python_round(Value *value, Value *digits); /* digits may be NULL */

/* int() and float(); NULL where Python raises TypeError or ValueError. */
extern Value *python_int(Value *value, int base);
extern Value *python_float(Value *value);

extern int64 python_length(Value *value);
extern bool python_contains(Value *container, Value *item);

/* Both return NULL when there is no such thing. A method comes back bound. */
extern Value *python_attribute(Value *value, const char *name);
extern Value *python_item(Value *value, Value *key);

/* value.name(args) without a bound method; NULL if there is no such method. */
extern Value *python_call_method(Value *value, const char *name, const CallArgs *args);

/* Bounds may be NULL. */
extern Value *python_slice(Value *value, Value *start, Value *stop, Value *step);

/* An iterator, which yields the elements of a list once, and is true even when empty. */
extern Value *python_iterator(const char *type_name, Value *list);

/* zip() of a sequence of iterables. */
extern Value *python_zip(Value *iterables);

extern Value *python_bytes(const char *bytes, int length);

/* re, datetime, pytz or itertools; otherwise NULL. */
extern Value *python_module(const char *name);

/*
 * Until the current memory context is reset, or this is called with 0, now()
 * is that instant and random choices follow from it. Processes that parse one
 * project this way agree on the result.
 */
extern void python_pin_clock(TimestampTz instant);
extern int64 python_random_below(int64 bound);

#endif
