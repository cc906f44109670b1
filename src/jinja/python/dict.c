/* The methods of dicts and other mappings, and their views. */
#include "postgres.h"

#include "jinja/python/builtins.h"

static const ValueClass keys_class;
static const ValueClass items_class;

/* A view's state is its mapping. */
static Value *
keys_elements(void *mapping)
{
	return value_elements(mapping);
}

static Value *
values_elements(void *mapping)
{
	Value *dict = value_as_dict(mapping);
	Value *list = value_list();

	for (int i = 0; i < dict_count(dict); i++)
		value_append(list, dict_value_at(dict, i));
	return list;
}

static Value *
items_elements(void *mapping)
{
	Value *dict = value_as_dict(mapping);
	Value *list = value_list();

	for (int i = 0; i < dict_count(dict); i++)
		value_append(list, value_pair(dict_key_at(dict, i), dict_value_at(dict, i)));
	return list;
}

static int64
view_length(void *mapping)
{
	return python_length(mapping);
}

static void *
view_copy(void *mapping)
{
	return value_copy(value_as_dict(mapping));
}

static void
print_view(StringInfo out, const char *name, const Value *elements)
{
	appendStringInfo(out, "%s(", name);
	value_print(out, elements, true);
	appendStringInfoChar(out, ')');
}

static void
keys_print(void *mapping, StringInfo out, bool as_repr)
{
	print_view(out, "dict_keys", keys_elements(mapping));
}

static void
values_print(void *mapping, StringInfo out, bool as_repr)
{
	print_view(out, "dict_values", values_elements(mapping));
}

static void
items_print(void *mapping, StringInfo out, bool as_repr)
{
	print_view(out, "dict_items", items_elements(mapping));
}

bool
value_is_set_like(const Value *value)
{
	return value->kind == VALUE_SET || value_state(value, &keys_class) != NULL ||
		   value_state(value, &items_class) != NULL;
}

static bool
keys_equal(void *mapping, const Value *other)
{
	Value *keys = unconstify(Value *, other);

	return value_is_set_like(keys) && python_length(keys) == python_length(mapping) &&
		   dict_count(set_difference(mapping, keys)) == 0;
}

static bool
items_equal(void *mapping, const Value *other)
{
	return value_equals(mapping, value_state(other, &items_class));
}

static const ValueClass keys_class = {
	.name = "dict_keys",
	.elements = keys_elements,
	.length = view_length,
	.equals = keys_equal,
	.print = keys_print,
	.copy = view_copy,
};

static const ValueClass values_class = {
	.name = "dict_values",
	.elements = values_elements,
	.length = view_length,
	.print = values_print,
	.copy = view_copy,
};

static const ValueClass items_class = {
	.name = "dict_items",
	.elements = items_elements,
	.length = view_length,
	.equals = items_equal,
	.print = items_print,
	.copy = view_copy,
};

static Value *
or_none(Value *value)
{
	return value != NULL ? value : value_none();
}

static Value *
mapping_get(void *self, const CallArgs *args)
{
	Value *key, *fallback;
	Value *item;

	call_bind(args, "get(key, default?)", &key, &fallback);
	item = python_item(self, key);
	return item != NULL ? item : or_none(fallback);
}

static Value *
mapping_keys(void *self, const CallArgs *args)
{
	call_bind(args, "keys()");
	return value_object(&keys_class, self);
}

static Value *
mapping_values(void *self, const CallArgs *args)
{
	call_bind(args, "values()");
	return value_object(&values_class, self);
}

static Value *
mapping_items(void *self, const CallArgs *args)
{
	call_bind(args, "items()");
	return value_object(&items_class, self);
}

static void
store_pairs(Value *dict, const Value *pairs)
{
	for (int i = 0; i < pairs->list.count; i++)
	{
		Value *pair = value_elements(pairs->list.items[i]);

		if (pair->list.count != 2)
			raise_value_error("dictionary update sequence element #%d has length %d; 2 is required",
							  i, pair->list.count);
		dict_store(dict, pair->list.items[0], pair->list.items[1]);
	}
}

static Value *
pydict_update(void *self, const CallArgs *args)
{
	CallArgs positional = {.count = args->count, .positional = args->positional};
	Value *other;

	call_bind(&positional, "update(other?)", &other);
	if (value_is_mapping(other))
		dict_update(self, value_as_dict(other));
	else if (other != NULL)
		store_pairs(self, value_elements(other));
	dict_update(self, args->keywords);
	return value_none();
}

static Value *
pydict_pop(void *self, const CallArgs *args)
{
	Value *key, *fallback;
	Value *item;

	call_bind(args, "pop(key, default?)", &key, &fallback);
	item = dict_lookup(self, key);
	if (item == NULL && fallback == NULL)
		raise_value_error("key %s is not in dict", value_repr(key));
	return dict_delete(self, key) ? item : fallback;
}

static Value *
pydict_popitem(void *self, const CallArgs *args)
{
	int last = dict_count(self) - 1;
	Value *pair;

	call_bind(args, "popitem()");
	if (last < 0)
		raise_value_error("pop from empty dict");
	pair = value_pair(dict_key_at(self, last), dict_value_at(self, last));
	dict_delete(self, pair->list.items[0]);
	return pair;
}

static Value *
pydict_setdefault(void *self, const CallArgs *args)
{
	Value *key, *fallback;

	call_bind(args, "setdefault(key, default?)", &key, &fallback);
	if (dict_lookup(self, key) == NULL)
		dict_store(self, key, fallback);
	return or_none(dict_lookup(self, key));
}

static Value *
pydict_copy(void *self, const CallArgs *args)
{
	Value *copy = value_dict();

	call_bind(args, "copy()");
	dict_update(copy, self);
	return copy;
}

static Value *
pydict_clear(void *self, const CallArgs *args)
{
	call_bind(args, "clear()");
	dict_clear(self);
	return value_none();
}

static Value *
pydict_fromkeys(void *self, const CallArgs *args)
{
	Value *dict = value_dict();
	Value *keys, *item;

	call_bind(args, "fromkeys(iterable, value?)", &keys, &item);
	keys = value_elements(keys);
	for (int i = 0; i < keys->list.count; i++)
		dict_store(dict, keys->list.items[i], item);
	return dict;
}

const ValueMethod mapping_methods[] = {
	{"get", mapping_get},
	{"keys", mapping_keys},
	{"values", mapping_values},
	{"items", mapping_items},
	{NULL},
};

const ValueMethod dict_methods[] = {
	{"update", pydict_update},	   {"pop", pydict_pop},
	{"popitem", pydict_popitem},   {"setdefault", pydict_setdefault},
	{"copy", pydict_copy},		   {"clear", pydict_clear},
	{"fromkeys", pydict_fromkeys}, {NULL},
};
