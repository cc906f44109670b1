/* Attributes, items, slices, length and membership. */
#include "postgres.h"

#include "miscadmin.h"

#include "base/utf8.h"
#include "jinja/jinja.h"
#include "jinja/python/builtins.h"
#include "jinja/python/datetime.h"

#define MAX_METHOD_TABLES 4

static const ValueMethod *const method_tables[VALUE_OBJECT][MAX_METHOD_TABLES] = {
	[VALUE_BOOL] = {int_methods},
	[VALUE_INT] = {int_methods},
	[VALUE_BIGINT] = {int_methods},
	[VALUE_FLOAT] = {float_methods},
	[VALUE_DECIMAL] = {decimal_methods},
	[VALUE_STRING] = {str_search_methods, str_case_methods, str_layout_methods, str_format_methods},
	[VALUE_LIST] = {list_methods, sequence_methods},
	[VALUE_TUPLE] = {sequence_methods},
	[VALUE_DICT] = {mapping_methods, dict_methods},
	[VALUE_SET] = {set_methods},
	[VALUE_DATE] = {temporal_methods, calendar_methods},
	[VALUE_TIME] = {temporal_methods, clock_methods},
	[VALUE_DATETIME] = {temporal_methods, calendar_methods, clock_methods, datetime_methods},
	[VALUE_TIMEDELTA] = {timedelta_methods},
};

const char *
string_argument(const Value *argument, const char *name)
{
	value_require_defined(argument);
	if (!value_is(argument, VALUE_STRING))
		raise_type_error("%s must be str, not %s", name, value_type_name(argument));
	return value_str(argument);
}

int64
int_argument(const Value *argument, int64 if_missing)
{
	return argument == NULL || argument->kind == VALUE_NONE ? if_missing : number_int64(argument);
}

static const ValueMethod *
search_methods(const ValueMethod *method, const char *name)
{
	for (; method != NULL && method->name != NULL; method++)
		if (method->name[0] == name[0] && strcmp(method->name, name) == 0)
			return method;
	return NULL;
}

static const ValueMethod *
find_method(Value *value, const char *name, void **state)
{
	const ValueMethod *method = NULL;

	*state = value;
	if (value->kind != VALUE_OBJECT)
	{
		for (int i = 0; i < MAX_METHOD_TABLES && method == NULL; i++)
			method = search_methods(method_tables[value->kind][i], name);
		return method;
	}
	method = search_methods(value->object.class->methods, name);
	if (method != NULL)
		*state = value->object.state;
	else if (value->object.class->is_mapping)
		method = search_methods(mapping_methods, name);
	return method;
}

Value *
python_call_method(Value *value, const char *name, const CallArgs *args)
{
	void *state;
	const ValueMethod *method = find_method(value, name, &state);

	if (method != NULL && value_is_markup(value))
		return jinja_call(markup_bind_method(value, method), args);
	return method != NULL ? method->call(state, args) : NULL;
}

Value *
python_attribute(Value *value, const char *name)
{
	void *state;
	const ValueMethod *method = find_method(value, name, &state);

	if (method != NULL)
		return value_is_markup(value) ? markup_bind_method(value, method)
									  : value_function(method->name, method->call, state);
	if (value->kind == VALUE_OBJECT && value->object.class->attribute != NULL)
		return value->object.class->attribute(value->object.state, name);
	if (value_is_temporal(value))
		return temporal_attribute(value, name);
	if (value_is_number(value) && strcmp(name, "real") == 0)
		return value;
	return NULL;
}

int64
python_length(Value *value)
{
	if (value->kind == VALUE_STRING)
		return string_characters(value);
	if (value_is_sequence(value))
		return value->list.count;
	if (value->kind == VALUE_DICT || value->kind == VALUE_SET || value->kind == VALUE_UNDEFINED)
		return dict_count(value);
	if (value->kind == VALUE_OBJECT && value->object.class->length != NULL)
		return value->object.class->length(value->object.state);
	if (value_is_mapping(value))
		return value_elements(value)->list.count;
	raise_type_error("object of type '%s' has no len()", value_type_name(value));
}

static bool
is_hashable(const Value *key)
{
	return key->kind != VALUE_LIST && key->kind != VALUE_DICT && key->kind != VALUE_SET;
}

bool
python_contains(Value *container, Value *item)
{
	Value *elements;

	if (container->kind == VALUE_STRING)
		return string_contains(container,
							   string_argument(item, "the left operand of 'in <string>'"));
	if (container->kind == VALUE_DICT || container->kind == VALUE_SET)
		return dict_lookup(container, item) != NULL;
	if (value_is_bytes(container))
		return bytes_contain(container, item);
	if (value_is_mapping(container) && container->object.class->item != NULL)
		return python_item(container, item) != NULL;

	elements = value_elements(container);
	CHECK_FOR_INTERRUPTS();
	for (int i = 0; i < elements->list.count; i++)
		if (elements->list.items[i] == item || value_equals(elements->list.items[i], item))
			return true;
	return false;
}

Value *
python_item(Value *value, Value *key)
{
	int64 length;
	int64 index;
	const char *start;

	if (value->kind == VALUE_DICT)
		return is_hashable(key) ? dict_lookup(value, key) : NULL;
	if (value->kind == VALUE_OBJECT && value->object.class->item != NULL)
		return value->object.class->item(value->object.state, key);
	if (!value_is_integer(key) || (value->kind != VALUE_STRING && !value_is_sequence(value)))
		return NULL;

	length = python_length(value);
	index = number_int64(key);
	if (index < -length || index >= length)
		return NULL;
	if (index < 0)
		index += length;
	if (value_is_sequence(value))
		return value->list.items[index];
	start = utf8_skip(value_str(value), index);
	return markup_like(value, value_string_n(start, (int) (utf8_skip(start, 1) - start)));
}

static int64
clamped_position(const Value *bound, int64 length, int64 lowest, int64 if_missing)
{
	int64 position;

	if (bound == NULL || bound->kind == VALUE_NONE)
		return if_missing;
	position = number_int64(bound);
	return position < 0 ? Max(position + length, lowest) : Min(position, length + lowest);
}

int64
slice_position(const Value *bound, int64 length, int64 if_missing)
{
	return clamped_position(bound, length, 0, if_missing);
}

static Value *
slice_string(const Value *string, int64 first, int64 end, int64 step)
{
	const char *c = utf8_skip(value_str(string), first);
	StringInfoData out;

	if (step == 1)
		return value_string_n(c, (int) (utf8_skip(c, end - first) - c));
	initStringInfo(&out);
	for (int64 i = first; step > 0 ? i < end : i > end; i += step > 0 ? 1 : -1)
	{
		if (i != first)
			c = step > 0 ? utf8_skip(c, 1) : utf8_previous(c);
		if ((i - first) % step == 0)
			appendBinaryStringInfo(&out, c, (int) (utf8_skip(c, 1) - c));
	}
	return value_string_from(&out);
}

Value *
python_slice(Value *value, Value *start, Value *stop, Value *step)
{
	int64 stride = Max(Min(int_argument(step, 1), PG_INT32_MAX), PG_INT32_MIN);
	int64 length;
	int64 first;
	int64 end;
	Value *result = bytes_slice(value, start, stop, step);

	if (result != NULL)
		return result;
	value_require_defined(value);
	if (value->kind == VALUE_OBJECT && value_is_iterable(value) && !value_is_mapping(value))
		value = value_elements(value);
	if (value->kind != VALUE_STRING && !value_is_sequence(value))
		raise_type_error("'%s' object cannot be sliced", value_type_name(value));
	if (stride == 0)
		raise_value_error("slice step cannot be zero");

	length = python_length(value);
	first = stride > 0 ? slice_position(start, length, 0)
					   : clamped_position(start, length, -1, length - 1);
	end =
		stride > 0 ? slice_position(stop, length, length) : clamped_position(stop, length, -1, -1);
	if (value->kind == VALUE_STRING)
		return markup_like(value, slice_string(value, first, end, stride));

	result = value->kind == VALUE_LIST ? value_list() : value_tuple();
	for (int64 i = first; stride > 0 ? i < end : i > end; i += stride)
		value_append(result, value->list.items[i]);
	return result;
}

/* Each iterator has a class of its own, which holds the name of its Python type. */
typedef struct Iterator
{
	ValueClass class;
	Value *items;
	int position;
} Iterator;

static Value *
iterator_next(void *state)
{
	Iterator *iterator = state;

	return iterator->position < iterator->items->list.count
			   ? iterator->items->list.items[iterator->position++]
			   : NULL;
}

static Value *
iterator_elements(void *state)
{
	Value *elements = value_list();
	Value *item;

	while ((item = iterator_next(state)) != NULL)
		value_append(elements, item);
	return elements;
}

Value *
python_iterator(const char *type_name, Value *list)
{
	Iterator *iterator = palloc(sizeof(Iterator));

	*iterator =
		(Iterator){{.name = type_name, .elements = iterator_elements, .next = iterator_next}, list};
	return value_object(&iterator->class, iterator);
}
