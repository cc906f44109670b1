/* The methods of lists and tuples. */
#include "postgres.h"

#include "miscadmin.h"

#include "jinja/jinja.h"
#include "jinja/python/builtins.h"

/* The first position of item from start on, or -1. */
static int
find_item(const Value *list, const Value *item, int64 start)
{
	CHECK_FOR_INTERRUPTS();
	for (int i = (int) start; i < list->list.count; i++)
		if (list->list.items[i] == item || value_equals(list->list.items[i], item))
			return i;
	return -1;
}

static int
require_item(const Value *list, const Value *item, int64 start, int64 end)
{
	int position = find_item(list, item, start);

	if (position < 0 || position >= end)
		raise_value_error("%s is not in %s", value_repr(item), value_type_name(list));
	return position;
}

static Value *
sequence_index(void *self, const CallArgs *args)
{
	int64 length = python_length(self);
	Value *item, *start, *stop;

	call_bind(args, "index(value, start?, stop?)", &item, &start, &stop);
	return value_int(require_item(self, item, slice_position(start, length, 0),
								  slice_position(stop, length, length)));
}

static Value *
sequence_count(void *self, const CallArgs *args)
{
	Value *item;
	int count = 0;

	call_bind(args, "count(value)", &item);
	for (int i = 0; (i = find_item(self, item, i)) >= 0; i++)
		count++;
	return value_int(count);
}

static Value *
pylist_append(void *self, const CallArgs *args)
{
	Value *item;

	call_bind(args, "append(object)", &item);
	value_append(self, item);
	return value_none();
}

static Value *
pylist_extend(void *self, const CallArgs *args)
{
	Value *items;

	call_bind(args, "extend(iterable)", &items);
	value_extend(self, items);
	return value_none();
}

static Value *
pylist_insert(void *self, const CallArgs *args)
{
	Value *list = self;
	int count = list->list.count;
	Value *index, *item;
	int64 position;

	call_bind(args, "insert(index, object)", &index, &item);
	position = slice_position(value_int(number_int64(index)), count, 0);
	sequence_unshare(list);
	value_append(list, item);
	memmove(list->list.items + position + 1, list->list.items + position,
			(count - position) * sizeof(Value *));
	list->list.items[position] = item;
	return value_none();
}

static Value *
take_item(Value *list, int64 position)
{
	Value *item = list->list.items[position];

	sequence_unshare(list);
	list->list.count--;
	memmove(list->list.items + position, list->list.items + position + 1,
			(list->list.count - position) * sizeof(Value *));
	return item;
}

static Value *
pylist_pop(void *self, const CallArgs *args)
{
	int64 length = python_length(self);
	Value *index;
	int64 position;

	call_bind(args, "pop(index?)", &index);
	position = int_argument(index, -1);
	if (position < -length || position >= length)
		raise_value_error(length == 0 ? "pop from empty list" : "pop index out of range");
	return take_item(self, position < 0 ? position + length : position);
}

static Value *
pylist_remove(void *self, const CallArgs *args)
{
	Value *item;

	call_bind(args, "remove(value)", &item);
	take_item(self, require_item(self, item, 0, python_length(self)));
	return value_none();
}

static Value *
pylist_copy(void *self, const CallArgs *args)
{
	call_bind(args, "copy()");
	return python_slice(self, NULL, NULL, NULL);
}

static Value *
replace_items(Value *list, Value *items)
{
	sequence_unshare(list);
	list->list.count = 0;
	value_extend(list, items);
	return value_none();
}

static Value *
pylist_clear(void *self, const CallArgs *args)
{
	call_bind(args, "clear()");
	return replace_items(self, value_list());
}

static Value *
pylist_reverse(void *self, const CallArgs *args)
{
	call_bind(args, "reverse()");
	return replace_items(self, python_slice(self, NULL, NULL, value_int(-1)));
}

/* Sorts a copy, since the key function may change the list. */
static Value *
pylist_sort(void *self, const CallArgs *args)
{
	Value *items = python_slice(self, NULL, NULL, NULL);
	Value *keys = value_list();
	Value *key, *reverse;

	call_bind(args, "sort(key?, reverse?)", &key, &reverse);
	for (int i = 0; i < items->list.count; i++)
	{
		Value *item = items->list.items[i];

		value_append(keys, value_is_missing(key) ? item : jinja_call(key, call_args(1, item)));
	}
	value_sort(items, keys, value_is_true(reverse));
	return replace_items(self, items);
}

const ValueMethod sequence_methods[] = {
	{"index", sequence_index},
	{"count", sequence_count},
	{NULL},
};

const ValueMethod list_methods[] = {
	{"append", pylist_append}, {"extend", pylist_extend},
	{"insert", pylist_insert}, {"pop", pylist_pop},
	{"remove", pylist_remove}, {"clear", pylist_clear},
	{"copy", pylist_copy},	   {"reverse", pylist_reverse},
	{"sort", pylist_sort},	   {NULL},
};
