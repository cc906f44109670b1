/* The methods of sets. */
#include "postgres.h"

#include "jinja/python/builtins.h"

typedef Value *(*SetOperation)(Value *left, Value *right);

static Value *
add_all(Value *set, Value *iterable)
{
	Value *elements = value_elements(iterable);

	for (int i = 0; i < elements->list.count; i++)
		dict_store(set, elements->list.items[i], NULL);
	return set;
}

static Value *
set_of(Value *iterable)
{
	return add_all(value_set(), iterable);
}

/* The elements of left that are in right, or those that are not. */
static Value *
filter_by(Value *left, Value *right, bool present)
{
	Value *elements = value_elements(left);
	Value *others = right->kind == VALUE_SET ? right : set_of(right);
	Value *result = value_set();

	for (int i = 0; i < elements->list.count; i++)
		if ((dict_lookup(others, elements->list.items[i]) != NULL) == present)
			dict_store(result, elements->list.items[i], NULL);
	return result;
}

Value *
set_difference(Value *left, Value *right)
{
	return filter_by(left, right, false);
}

static Value *
intersection(Value *left, Value *right)
{
	return filter_by(left, right, true);
}

static Value *
symmetric_difference(Value *left, Value *right)
{
	Value *others = set_of(right);

	return add_all(set_difference(left, others), set_difference(others, left));
}

static Value *
fold(Value *self, const CallArgs *args, const char *signature, SetOperation operation)
{
	Value *result = set_of(self);
	Value *others;

	call_bind(args, signature, &others);
	for (int i = 0; i < others->list.count; i++)
		result = operation(result, others->list.items[i]);
	return result;
}

static Value *
become(Value *self, Value *result)
{
	dict_clear(self);
	dict_update(self, result);
	return value_none();
}

static Value *
only_argument(const CallArgs *args, const char *signature)
{
	Value *argument;

	call_bind(args, signature, &argument);
	return argument;
}

static Value *
pyset_add(void *self, const CallArgs *args)
{
	dict_store(self, only_argument(args, "add(element)"), NULL);
	return value_none();
}

static Value *
pyset_discard(void *self, const CallArgs *args)
{
	dict_delete(self, only_argument(args, "discard(element)"));
	return value_none();
}

static Value *
pyset_remove(void *self, const CallArgs *args)
{
	Value *element = only_argument(args, "remove(element)");

	if (!dict_delete(self, element))
		raise_value_error("%s is not in set", value_repr(element));
	return value_none();
}

static Value *
pyset_pop(void *self, const CallArgs *args)
{
	Value *element = python_item(set_elements(self), value_int(0));

	call_bind(args, "pop()");
	if (element == NULL)
		raise_value_error("pop from empty set");
	dict_delete(self, element);
	return element;
}

static Value *
pyset_clear(void *self, const CallArgs *args)
{
	call_bind(args, "clear()");
	return become(self, value_set());
}

static Value *
pyset_copy(void *self, const CallArgs *args)
{
	call_bind(args, "copy()");
	return set_of(self);
}

static Value *
pyset_update(void *self, const CallArgs *args)
{
	dict_update(self, fold(value_set(), args, "update(*others)", add_all));
	return value_none();
}

static Value *
pyset_union(void *self, const CallArgs *args)
{
	return fold(self, args, "union(*others)", add_all);
}

static Value *
pyset_intersection(void *self, const CallArgs *args)
{
	return fold(self, args, "intersection(*others)", intersection);
}

static Value *
pyset_difference(void *self, const CallArgs *args)
{
	return fold(self, args, "difference(*others)", set_difference);
}

static Value *
pyset_symmetric_difference(void *self, const CallArgs *args)
{
	return symmetric_difference(self, only_argument(args, "symmetric_difference(other)"));
}

static Value *
pyset_intersection_update(void *self, const CallArgs *args)
{
	return become(self, pyset_intersection(self, args));
}

static Value *
pyset_difference_update(void *self, const CallArgs *args)
{
	return become(self, pyset_difference(self, args));
}

static Value *
pyset_symmetric_difference_update(void *self, const CallArgs *args)
{
	return become(self, pyset_symmetric_difference(self, args));
}

static Value *
pyset_issubset(void *self, const CallArgs *args)
{
	return value_bool(value_less(self, set_of(only_argument(args, "issubset(other)")), true));
}

static Value *
pyset_issuperset(void *self, const CallArgs *args)
{
	return value_bool(value_less(set_of(only_argument(args, "issuperset(other)")), self, true));
}

static Value *
pyset_isdisjoint(void *self, const CallArgs *args)
{
	return value_bool(dict_count(intersection(self, only_argument(args, "isdisjoint(other)"))) ==
					  0);
}

const ValueMethod set_methods[] = {
	{"add", pyset_add},
	{"discard", pyset_discard},
	{"remove", pyset_remove},
	{"pop", pyset_pop},
	{"clear", pyset_clear},
	{"copy", pyset_copy},
	{"update", pyset_update},
	{"union", pyset_union},
	{"intersection", pyset_intersection},
	{"difference", pyset_difference},
	{"symmetric_difference", pyset_symmetric_difference},
	{"intersection_update", pyset_intersection_update},
	{"difference_update", pyset_difference_update},
	{"symmetric_difference_update", pyset_symmetric_difference_update},
	{"issubset", pyset_issubset},
	{"issuperset", pyset_issuperset},
	{"isdisjoint", pyset_isdisjoint},
	{NULL},
};
