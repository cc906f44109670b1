/* Making values, copying them and asking what they are. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/datum.h"
#include "utils/memutils.h"

#include "base/bounds.h"
#include "base/errors.h"
#include "base/number.h"
#include "base/temporal.h"
#include "base/utf8.h"

typedef struct Function
{
	const char *name;
	NativeFunction call;
	void *state;
} Function;

static Value none_value = {.kind = VALUE_NONE};
static Value false_value = {.kind = VALUE_BOOL, .boolean = false};
static Value true_value = {.kind = VALUE_BOOL, .boolean = true};

static const char *const type_names[] = {
	[VALUE_UNDEFINED] = "Undefined", [VALUE_NONE] = "NoneType",
	[VALUE_BOOL] = "bool",			 [VALUE_INT] = "int",
	[VALUE_BIGINT] = "int",			 [VALUE_FLOAT] = "float",
	[VALUE_DECIMAL] = "Decimal",	 [VALUE_STRING] = "str",
	[VALUE_LIST] = "list",			 [VALUE_TUPLE] = "tuple",
	[VALUE_DICT] = "dict",			 [VALUE_SET] = "set",
	[VALUE_DATE] = "date",			 [VALUE_TIME] = "time",
	[VALUE_DATETIME] = "datetime",	 [VALUE_TIMEDELTA] = "timedelta",
};

/* The limit catches one operation that multiplies a value, and many renders that each keep one. */
void *
value_allocate(MemoryContext context, Size size)
{
	if (context->mem_allocated > LIMIT_COMMAND_BYTES)
		raise_limit_error("the project needs more than %d MB of memory",
						  (int) (LIMIT_COMMAND_BYTES / (Size) MEGABYTE));
	return MemoryContextAlloc(context, size);
}

static Value *
allocate(Value contents)
{
	Value *value = value_allocate(CurrentMemoryContext, sizeof(Value));

	*value = contents;
	return value;
}

Value *
value_none(void)
{
	return &none_value;
}

Value *
value_undefined(const char *reason, bool is_lenient)
{
	return allocate(
		(Value){.kind = VALUE_UNDEFINED, .undefined = {reason, is_lenient ? value_none() : NULL}});
}

Value *
value_lenient_undefined(const char *reason, Value *name)
{
	return allocate((Value){.kind = VALUE_UNDEFINED, .undefined = {reason, name}});
}

Value *
value_bool(bool boolean)
{
	return boolean ? &true_value : &false_value;
}

Value *
value_int(int64 integer)
{
	return allocate((Value){.kind = VALUE_INT, .integer = integer});
}

Value *
value_float(double real)
{
	return allocate((Value){.kind = VALUE_FLOAT, .real = real});
}

Value *
value_decimal(Numeric numeric)
{
	Datum copy = datumCopy(NumericGetDatum(numeric), false, -1);

	return allocate((Value){.kind = VALUE_DECIMAL, .numeric = DatumGetNumeric(copy)});
}

void
value_check_string_size(int64 bytes)
{
	if (bytes > LIMIT_STRING_BYTES)
		raise_limit_error("string is longer than %d MB", LIMIT_STRING_BYTES / MEGABYTE);
}

void
value_check_length(int64 count)
{
	if (count > LIMIT_COLLECTION_LENGTH)
		raise_limit_error("collection has more than %d items", LIMIT_COLLECTION_LENGTH);
}

Value *
value_string(const char *text)
{
	return value_string_n(text, (int) strlen(text));
}

Value *
value_long_string(const char *text)
{
	Value *value = palloc(sizeof(Value));

	*value = (Value){.kind = VALUE_STRING, .string = {text, (int) strlen(text)}};
	return value;
}

Value *
value_string_n(const char *text, int length)
{
	Value *value;
	char *data;

	value_check_string_size(length);
	value = value_allocate(CurrentMemoryContext, sizeof(Value) + length + 1);
	data = (char *) (value + 1);
	memcpy(data, text, length);
	data[length] = '\0';
	*value = (Value){.kind = VALUE_STRING, .string = {data, length}};
	return value;
}

Value *
value_string_from(StringInfo buffer)
{
	Value *value = value_string_n(buffer->data, buffer->len);

	pfree(buffer->data);
	return value;
}

Value *
value_string_or_none(const char *text)
{
	return text != NULL ? value_string(text) : value_none();
}

Value *
value_list(void)
{
	return allocate((Value){.kind = VALUE_LIST, .list = {0}});
}

Value *
value_tuple(void)
{
	return allocate((Value){.kind = VALUE_TUPLE, .list = {0}});
}

Value *
value_pair(Value *first, Value *second)
{
	Value *pair = value_tuple();

	value_append(pair, first);
	value_append(pair, second);
	return pair;
}

Value *
value_string_list(const List *texts)
{
	Value *list = value_list();
	ListCell *cell;

	foreach (cell, texts)
		value_append(list, value_string(lfirst(cell)));
	return list;
}

List *
sequence_items(const Value *sequence)
{
	List *items = NIL;

	for (int i = 0; value_is_sequence(sequence) && i < sequence->list.count; i++)
		items = lappend(items, sequence->list.items[i]);
	return items;
}

void
value_append(Value *list, Value *item)
{
	Assert(value_is_sequence(list));
	if (list->list.count == list->list.capacity)
	{
		int capacity = Max(Min(list->list.capacity * 2, LIMIT_COLLECTION_LENGTH), 4);
		Size size = capacity * sizeof(Value *);

		value_check_length(list->list.count + 1);
		sequence_unshare(list);
		list->list.items = list->list.items != NULL
							   ? repalloc(list->list.items, size)
							   : MemoryContextAlloc(GetMemoryChunkContext(list), size);
		list->list.capacity = capacity;
	}
	list->list.items[list->list.count++] = item;
}

void
value_extend(Value *list, Value *iterable)
{
	Value *elements = value_elements(iterable);
	int count = elements->list.count;

	CHECK_FOR_INTERRUPTS();
	for (int i = 0; i < count; i++)
		value_append(list, elements->list.items[i]);
}

Value *
value_object(const ValueClass *class, void *state)
{
	return allocate((Value){.kind = VALUE_OBJECT, .object = {class, state}});
}

static Value *
function_call(void *state, const CallArgs *args)
{
	Function *function = state;

	return function->call(function->state, args);
}

static void
function_print(void *state, StringInfo out, bool as_repr)
{
	appendStringInfo(out, "<function %s>", ((Function *) state)->name);
}

static const ValueClass function_class = {
	.name = "function", .call = function_call, .print = function_print};

Value *
value_function(const char *name, NativeFunction call, void *state)
{
	Function *function = palloc(sizeof(Function));

	*function = (Function){name, call, state};
	return value_object(&function_class, function);
}

/* Shared parts are copied each time they appear, so the total needs a bound of its own. */
static Value *
copy_value(const Value *value, int depth, int64 *copied)
{
	Value *copy;

	if (value == NULL)
		return NULL;
	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	value_check_length(++*copied);
	if (depth > LIMIT_NESTING_DEPTH)
		raise_limit_error("value contains itself or is nested more than %d levels deep",
						  LIMIT_NESTING_DEPTH);

	switch (value->kind)
	{
		case VALUE_UNDEFINED:
			return value_undefined(value->undefined.reason ? pstrdup(value->undefined.reason)
														   : NULL,
								   value->undefined.name != NULL);
		case VALUE_NONE:
			return value_none();
		case VALUE_BOOL:
			return value_bool(value->boolean);
		case VALUE_INT:
		case VALUE_FLOAT:
			return allocate(*value);
		case VALUE_BIGINT:
		case VALUE_DECIMAL:
			copy = allocate(*value);
			copy->numeric = DatumGetNumericCopy(NumericGetDatum(value->numeric));
			return copy;
		case VALUE_STRING:
			copy = value_string_n(value_str(value), value->string.length);
			copy->string.is_markup = value->string.is_markup;
			return copy;
		case VALUE_LIST:
		case VALUE_TUPLE:
			copy = value->kind == VALUE_LIST ? value_list() : value_tuple();
			for (int i = 0; i < value->list.count; i++)
				value_append(copy, copy_value(value->list.items[i], depth + 1, copied));
			return copy;
		case VALUE_DICT:
		case VALUE_SET:
			copy = value->kind == VALUE_DICT ? value_dict() : value_set();
			for (int i = 0; i < dict_count(value); i++)
				dict_store(copy, copy_value(dict_key_at(value, i), depth + 1, copied),
						   copy_value(dict_value_at(value, i), depth + 1, copied));
			return copy;
		case VALUE_OBJECT:
			if (value->object.class->copy == NULL)
				return value_string(value_str(value));
			return value_object(value->object.class,
								value->object.class->copy(value->object.state));
		default:
			copy = value_temporal(value->kind, value->temporal->micros, NULL);
			*copy->temporal = *value->temporal;
			return copy;
	}
}

Value *
value_copy(const Value *value)
{
	int64 copied = 0;

	return copy_value(value, 0, &copied);
}

bool
value_is(const Value *value, ValueKind kind)
{
	return value != NULL && value->kind == kind;
}

bool
value_is_missing(const Value *value)
{
	return value == NULL || value->kind == VALUE_NONE || value->kind == VALUE_UNDEFINED;
}

bool
value_is_sequence(const Value *value)
{
	return value_is(value, VALUE_LIST) || value_is(value, VALUE_TUPLE);
}

bool
value_is_mapping(const Value *value)
{
	return value_is(value, VALUE_DICT) ||
		   (value_is(value, VALUE_OBJECT) && value->object.class->is_mapping);
}

bool
value_is_iterable(const Value *value)
{
	if (value_is(value, VALUE_OBJECT))
		return value->object.class->elements != NULL;
	return value != NULL && (value->kind == VALUE_UNDEFINED ||
							 (value->kind >= VALUE_STRING && value->kind <= VALUE_SET));
}

bool
value_is_true(const Value *value)
{
	if (value_is_missing(value))
		return false;
	switch (value->kind)
	{
		case VALUE_BOOL:
			return value->boolean;
		case VALUE_INT:
			return value->integer != 0;
		case VALUE_FLOAT:
		case VALUE_DECIMAL:
			return number_compare(value, &false_value) != 0;
		case VALUE_STRING:
			return value->string.length > 0;
		case VALUE_LIST:
		case VALUE_TUPLE:
			return value->list.count > 0;
		case VALUE_DICT:
		case VALUE_SET:
			return dict_count(value) > 0;
		case VALUE_TIMEDELTA:
			return value->temporal->micros != 0;
		case VALUE_OBJECT:
			if (value->object.class->is_true != NULL)
				return value->object.class->is_true(value->object.state);
			return value->object.class->length == NULL ||
				   value->object.class->length(value->object.state) > 0;
		default:
			return true;
	}
}

void *
value_state(const Value *value, const ValueClass *class)
{
	return value_is(value, VALUE_OBJECT) && value->object.class == class ? value->object.state
																		 : NULL;
}

void
value_require_defined(const Value *value)
{
	if (value_is(value, VALUE_UNDEFINED))
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
			errmsg("%s", value->undefined.reason ? value->undefined.reason : "value is undefined"));
}

const char *
value_type_name(const Value *value)
{
	if (value_is(value, VALUE_OBJECT))
		return value->object.class->name;
	return type_names[value != NULL ? value->kind : VALUE_NONE];
}

static Value *
characters_of(const char *text)
{
	Value *list = value_list();

	while (*text != '\0')
	{
		const char *start = text;

		CHECK_FOR_INTERRUPTS();
		utf8_next(&text);
		value_append(list, value_string_n(start, (int) (text - start)));
	}
	return list;
}

Value *
value_elements(Value *value)
{
	if (!value_is_iterable(value))
		raise_type_error("'%s' object is not iterable", value_type_name(value));
	if (value_is_sequence(value))
		return value;
	if (value->kind == VALUE_STRING)
		return characters_of(value_str(value));
	if (value->kind == VALUE_OBJECT)
		return value->object.class->elements(value->object.state);
	return value->kind == VALUE_SET ? set_elements(value) : dict_keys(value, false);
}

Value *
value_as_dict(Value *mapping)
{
	Value *dict;
	Value *keys;

	if (value_is(mapping, VALUE_DICT))
		return mapping;
	value_require_defined(mapping);
	if (!value_is_mapping(mapping) || mapping->object.class->item == NULL)
		raise_type_error("'%s' object is not a mapping", value_type_name(mapping));

	dict = value_dict();
	keys = value_elements(mapping);
	for (int i = 0; i < keys->list.count; i++)
	{
		Value *item = mapping->object.class->item(mapping->object.state, keys->list.items[i]);

		dict_store(dict, keys->list.items[i], item != NULL ? item : value_none());
	}
	return dict;
}

List *
value_strings(const Value *value)
{
	List *texts = NIL;

	if (value_is_missing(value))
		return NIL;
	if (value->kind == VALUE_SET)
		value = set_elements(value);
	if (!value_is_sequence(value))
		return list_make1(unconstify(char *, value_str(value)));
	for (int i = 0; i < value->list.count; i++)
		texts = lappend(texts, unconstify(char *, value_str(value->list.items[i])));
	return texts;
}
