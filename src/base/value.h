/*
 * The values of templates, YAML and JSON, with Python's meaning.
 *
 * A value lives in the memory context that was current when it was made, and
 * holds plain pointers to its parts. Templates can change any list, dict or
 * set they are given, so whatever outlives a render is handed to it through
 * value_copy(), and so is whatever is kept from one.
 */
#ifndef TRANSFORMER_BASE_VALUE_H
#define TRANSFORMER_BASE_VALUE_H

#include "datatype/timestamp.h"
#include "lib/stringinfo.h"
#include "nodes/pg_list.h"
#include "utils/date.h"
#include "utils/numeric.h"

typedef enum ValueKind
{
	VALUE_UNDEFINED,
	VALUE_NONE,
	VALUE_BOOL,
	VALUE_INT,
	VALUE_BIGINT, /* an int that does not fit 64 bits */
	VALUE_FLOAT,
	VALUE_DECIMAL,
	VALUE_STRING,
	VALUE_LIST,
	VALUE_TUPLE,
	VALUE_DICT,
	VALUE_SET,
	VALUE_DATE,
	VALUE_TIME,
	VALUE_DATETIME,
	VALUE_TIMEDELTA,
	VALUE_OBJECT
} ValueKind;

typedef struct Value Value;
typedef struct ValueClass ValueClass;

struct Value
{
	ValueKind kind;
	bool shares_items; /* with another list: see sequence_unshare() */
	union
	{
		bool boolean;
		struct
		{
			int64 integer;
			const char *member_name; /* what it prints as if it is of an enum, or NULL */
		};
		double real;
		struct
		{
			Numeric numeric; /* BIGINT and DECIMAL */

			/* What a Decimal has and a Numeric lacks: 1E+2 is not 100, nor is -0 0. */
			int positive_exponent;
			bool is_negative_zero;
		};
		struct
		{
			const char *text; /* may be NULL: read it with value_str() */
			int length;		  /* in bytes */
			bool is_markup;
			uint8 mark; /* for a filter of the host; no operation keeps it */
		} string;
		struct
		{
			Value **items;
			int count;
			int capacity;
		} list;					   /* LIST and TUPLE */
		struct ValueTable *table;  /* DICT and SET */
		struct Temporal *temporal; /* DATE to TIMEDELTA */
		struct
		{
			const ValueClass *class;
			void *state;
		} object;
		struct
		{
			const char *reason; /* the error that using it raises */
			Value *name;		/* what was asked for, or None; NULL unless it is lenient */
		} undefined;
	};
};

typedef struct CallArgs
{
	int count;
	Value **positional;
	Value *keywords; /* a dict, or NULL */
} CallArgs;

/* state is the object's own for a method, and the closure for a function. */
typedef Value *(*NativeFunction)(void *state, const CallArgs *args);

typedef struct ValueMethod
{
	const char *name;
	NativeFunction call;
} ValueMethod;

/* How a C object behaves in a template. Everything but name is optional. */
struct ValueClass
{
	const char *name;
	const ValueMethod *methods; /* ends with a NULL name */
	bool is_mapping;

	/* Both return NULL when there is no such thing. */
	Value *(*attribute)(void *state, const char *name);
	Value *(*item)(void *state, Value *key);

	NativeFunction call;
	Value *(*elements)(void *state); /* a list: what iteration yields */
	Value *(*next)(void *state);	 /* for an iterator: takes one of them, or gives NULL */
	int64 (*length)(void *state);
	bool (*is_true)(void *state);
	bool (*equals)(void *state, const Value *other);
	void (*print)(void *state, StringInfo out, bool as_repr);
	void *(*copy)(void *state);
};

/* Making values. The string constructors copy their argument. */
extern Value *value_none(void);
extern Value *value_bool(bool boolean);
extern Value *value_int(int64 integer);
extern Value *value_int_from_numeric(Numeric whole);
extern Value *value_float(double real);
extern Value *value_decimal(Numeric numeric);
extern Value *value_string(const char *text);
extern Value *value_string_n(const char *text, int length);
extern Value *value_string_from(StringInfo buffer); /* takes the buffer over */
extern Value *value_long_string(const char *text);	/* no copy, and no bound */
extern Value *value_string_or_none(const char *text);
extern Value *value_list(void);
extern Value *value_tuple(void);
extern Value *value_string_list(const List *texts);
extern Value *value_dict(void);
extern Value *value_set(void);
extern Value *value_date(DateADT date);
extern Value *value_time(TimeADT time);
extern Value *value_naive_datetime(Timestamp timestamp);
extern Value *value_utc_datetime(TimestampTz timestamp);
extern Value *value_timedelta(int64 microseconds);
extern Value *value_object(const ValueClass *class, void *state);
extern Value *value_function(const char *name, NativeFunction call, void *state);

/* Attributes and calls of a lenient undefined value are undefined too, and not errors. */
extern Value *value_undefined(const char *reason, bool is_lenient);
extern Value *value_lenient_undefined(const char *reason, Value *name);

/* palloc() in a context, unless that has grown past LIMIT_COMMAND_BYTES. */
extern void *value_allocate(MemoryContext context, Size size);

/* Deep. An object whose class cannot copy it becomes its text. */
extern Value *value_copy(const Value *value);

/* Asking about values. All accept NULL, which is missing and false. */
extern bool value_is(const Value *value, ValueKind kind);
extern bool value_is_missing(const Value *value);  /* NULL, None or undefined */
extern bool value_is_sequence(const Value *value); /* a list or a tuple */
extern bool value_is_true(const Value *value);
extern void *value_state(const Value *value, const ValueClass *class);

/* Raises an undefined value's error. */
extern void value_require_defined(const Value *value);

/* Raise an error if so many bytes or items are more than a value may hold. */
extern void value_check_string_size(int64 bytes);
extern void value_check_length(int64 count);

/* A dict, or an object that acts as one. */
extern bool value_is_mapping(const Value *value);
extern bool value_is_iterable(const Value *value);

/* A mapping as a dict, which may be the value itself. */
extern Value *value_as_dict(Value *mapping);

/* Equal values have equal hashes. Lists, dicts and sets raise an error. */
extern uint32 value_hash(const Value *value);

extern const char *value_type_name(const Value *value);
extern bool value_equals(const Value *left, const Value *right);
extern int value_compare(const Value *left, const Value *right);

/* left < right, or left <= right. Unlike value_compare(), right for NaN and for sets. */
extern bool value_less(const Value *left, const Value *right, bool or_equal);

/* A date or datetime as an instant; one without a zone is taken as UTC. */
extern TimestampTz value_timestamp(const Value *value);

/* Python's str() and repr(). */
extern void value_print(StringInfo out, const Value *value, bool as_repr);
extern const char *value_str(const Value *value);
extern const char *value_repr(const Value *value);

/* Lists, and tuples while they are being made. */
extern void value_append(Value *list, Value *item);
extern void value_extend(Value *list, Value *iterable);
extern Value *value_pair(Value *first, Value *second); /* a tuple */

/* Python's "+". A list may share its array with the result, as a string may its text. */
extern Value *string_concat(const Value *left, const Value *right);
extern Value *sequence_concat(Value *left, Value *right);
extern bool string_is_shareable(const Value *value); /* long enough to be worth it */

/* Call this before replacing or removing an item of a list that a template has made. */
extern void sequence_unshare(Value *list);

/* Of these, only string_text() makes a concatenated string keep a copy of its whole text. */
extern const char *string_text(const Value *string);
extern void string_write(char *out, const Value *string); /* without a terminator */
extern int string_characters(const Value *string);
extern bool string_contains(const Value *string, const char *part);

/* A stable sort of a list in place, by keys of the same length. */
extern void value_sort(Value *list, const Value *keys, bool reverse);

/*
 * A list or tuple of what iterating over a value yields; raises an error if it
 * is not iterable. The result may be the value itself.
 */
extern Value *value_elements(Value *value);

/* One value or a sequence of them, as C strings. Missing gives NIL. */
extern List *value_strings(const Value *value);
extern List *sequence_items(const Value *sequence); /* NIL for any other value */

/*
 * Dicts and sets keep insertion order. Reading accepts NULL, or a value of
 * another kind, as an empty dict, and gives NULL for an absent key.
 */
extern int dict_count(const Value *dict);
extern Value *dict_key_at(const Value *dict, int index);
extern Value *dict_value_at(const Value *dict, int index);
extern Value *dict_lookup(const Value *dict, const Value *key);
extern void dict_store(Value *dict, Value *key, Value *item);
extern bool dict_delete(Value *dict, const Value *key);
extern void dict_update(Value *dict, const Value *other);
extern Value *dict_overlay(const Value *base, const Value *over); /* new, but shares their items */
extern void dict_clear(Value *dict);
extern Value *dict_keys(const Value *dict, bool sorted); /* a new list */

/* A new list. Ints come in Python's order, and anything else in that of insertion. */
extern Value *set_elements(const Value *set);

/*
 * A dict with the keys of outline, which must outlive it unchanged. make() is
 * given outline's entry when an item is first read, and runs in the new dict's
 * memory context; if it is NULL, the items are outline's own. Adding or removing
 * a key makes all the items. No change reaches outline.
 */
typedef Value *(*DictItemMaker)(const void *state, const Value *key, const Value *entry);
extern Value *dict_lazy(const Value *outline, DictItemMaker make, const void *state);

extern Value *dict_get(const Value *dict, const char *key);
extern const char *dict_get_str(const Value *dict, const char *key); /* NULL if missing */
extern bool dict_get_bool(const Value *dict, const char *key, bool if_missing);
extern void dict_set(Value *dict, const char *key, Value *item);
extern void dict_set_str(Value *dict, const char *key, const char *text); /* NULL is None */
extern bool dict_remove(Value *dict, const char *key);

/*
 * Binds arguments as Python does, to one Value ** for each parameter of a
 * signature such as "split(sep?, maxsplit?)". An optional parameter that was
 * not given is NULL. "*rest" takes a tuple and "**options" a dict.
 */
extern void call_bind(const CallArgs *args, const char *signature, ...);

/* Arguments for a call from C: count values, and no keywords. */
extern CallArgs *call_args(int count, ...);

#endif
