/* The filters that take a sequence or a mapping. */
#include "postgres.h"

#include "miscadmin.h"

#include "base/errors.h"
#include "base/number.h"
#include "jinja/python.h"
#include "jinja/runtime.h"

static Value *
generator(Value *items)
{
	return python_iterator("generator", items);
}

static Value *
to_list(Value *iterable)
{
	Value *list = value_list();

	value_extend(list, iterable);
	return list;
}

static Value *
split(Value *text, const char *separator)
{
	return jinja_call_method(text, "split", call_args(1, value_string(separator)));
}

/* The subscripts that an attribute such as "address.lines.0" stands for; none if it is None. */
static Value *
attribute_path(Value *attribute)
{
	Value *path;

	if (!value_is(attribute, VALUE_STRING))
	{
		path = value_list();
		if (attribute != NULL && attribute->kind != VALUE_NONE)
			value_append(path, attribute);
		return path;
	}
	path = split(attribute, ".");
	for (int i = 0; i < path->list.count; i++)
	{
		const Value *part = path->list.items[i];

		if (part->string.length > 0 &&
			strspn(part->string.data, "0123456789") == part->string.length)
			path->list.items[i] = python_int(path->list.items[i], 10);
	}
	return path;
}

/* A new list of that attribute of each item. fallback, unless missing, replaces undefined. */
static Value *
pluck(const Environment *env, const Value *items, Value *attribute, Value *fallback)
{
	const Value *path = attribute_path(attribute);
	Value *plucked = value_list();

	for (int i = 0; i < items->list.count; i++)
	{
		Value *item = items->list.items[i];

		for (int k = 0; k < path->list.count; k++)
		{
			activation_check(NULL);
			item = jinja_get_item(env, item, path->list.items[k]);
			if (item->kind == VALUE_UNDEFINED && !value_is_missing(fallback))
				item = fallback;
		}
		value_append(plucked, item);
	}
	return plucked;
}

/* Changes the list in place, and returns it. */
static Value *
fold_case(Value *keys, const Value *case_sensitive)
{
	for (int i = 0; i < keys->list.count && !value_is_true(case_sensitive); i++)
	{
		activation_check(NULL);
		if (keys->list.items[i]->kind == VALUE_STRING)
			keys->list.items[i] = jinja_call_method(keys->list.items[i], "lower", call_args(0));
	}
	return keys;
}

static Value *
filter_length(const Environment *env, Value *input, const CallArgs *args)
{
	call_bind(args, "length()");
	return value_int(python_length(input));
}

static Value *
filter_list(const Environment *env, Value *input, const CallArgs *args)
{
	call_bind(args, "list()");
	return to_list(input);
}

static Value *
no_item(const Environment *env, const char *which)
{
	return value_undefined(psprintf("there is no %s item, as the sequence is empty", which),
						   env->is_lenient);
}

static Value *
filter_first(const Environment *env, Value *input, const CallArgs *args)
{
	const Value *items = value_elements(input);

	call_bind(args, "first()");
	return items->list.count > 0 ? items->list.items[0] : no_item(env, "first");
}

static Value *
filter_last(const Environment *env, Value *input, const CallArgs *args)
{
	const Value *items = value_elements(input);

	call_bind(args, "last()");
	return items->list.count > 0 ? items->list.items[items->list.count - 1] : no_item(env, "last");
}

static Value *
filter_random(const Environment *env, Value *input, const CallArgs *args)
{
	const Value *items = value_elements(input);

	call_bind(args, "random()");
	if (items->list.count == 0)
		return no_item(env, "random");
	return items->list.items[python_random_below(items->list.count)];
}

static Value *
filter_reverse(const Environment *env, Value *input, const CallArgs *args)
{
	bool is_string = input->kind == VALUE_STRING;
	bool is_sized = input->kind != VALUE_OBJECT || input->object.class->length != NULL;
	Value *reversed = python_slice(is_string ? input : to_list(input), NULL, NULL, value_int(-1));

	call_bind(args, "reverse()");
	return is_string || !is_sized ? reversed : python_iterator("reversed", reversed);
}

static Value *
filter_join(const Environment *env, Value *input, const CallArgs *args)
{
	Value *separator;
	Value *attribute;
	const Value *items = value_elements(input);
	Output out;

	call_bind(args, "join(d?, attribute?)", &separator, &attribute);
	if (attribute != NULL)
		items = pluck(env, items, attribute, NULL);
	output_start(&out);
	for (int i = 0; i < items->list.count; i++)
	{
		activation_check(NULL);
		if (i > 0 && separator != NULL)
			output_write(&out, separator);
		output_write(&out, items->list.items[i]);
	}
	return output_finish(&out);
}

static Value *
filter_sum(const Environment *env, Value *input, const CallArgs *args)
{
	Value *attribute;
	Value *total;
	const Value *items;

	call_bind(args, "sum(attribute?, start?)", &attribute, &total);
	if (value_is(total, VALUE_STRING))
		raise_type_error("cannot sum strings");
	if (total == NULL)
		total = value_int(0);
	items = pluck(env, value_elements(input), attribute, NULL);
	for (int i = 0; i < items->list.count; i++)
	{
		activation_check(NULL);
		total = python_arithmetic(PYTHON_ADD, total, items->list.items[i]);
	}
	return total;
}

static Value *
find_extreme(const Environment *env, Value *input, const CallArgs *args, bool is_max)
{
	const Value *items = value_elements(input);
	Value *case_sensitive;
	Value *attribute;
	Value **keys;
	int best = 0;

	call_bind(args,
			  is_max ? "max(case_sensitive?, attribute?)" : "min(case_sensitive?, attribute?)",
			  &case_sensitive, &attribute);
	if (items->list.count == 0)
		return no_item(env, is_max ? "largest" : "smallest");
	keys = fold_case(pluck(env, items, attribute, NULL), case_sensitive)->list.items;
	for (int i = 1; i < items->list.count; i++)
	{
		activation_check(NULL);
		if (value_less(keys[is_max ? best : i], keys[is_max ? i : best], false))
			best = i;
	}
	return items->list.items[best];
}

static Value *
filter_min(const Environment *env, Value *input, const CallArgs *args)
{
	return find_extreme(env, input, args, false);
}

static Value *
filter_max(const Environment *env, Value *input, const CallArgs *args)
{
	return find_extreme(env, input, args, true);
}

static Value *
filter_unique(const Environment *env, Value *input, const CallArgs *args)
{
	const Value *items = value_elements(input);
	Value *seen = value_dict();
	Value *kept = value_list();
	Value *case_sensitive;
	Value *attribute;
	Value *keys;

	call_bind(args, "unique(case_sensitive?, attribute?)", &case_sensitive, &attribute);
	keys = fold_case(pluck(env, items, attribute, NULL), case_sensitive);
	for (int i = 0; i < keys->list.count; i++)
	{
		activation_check(NULL);
		dict_store(seen, keys->list.items[i], value_none());
		if (dict_count(seen) > kept->list.count)
			value_append(kept, items->list.items[i]);
	}
	return generator(kept);
}

/* An item's key is a list, with one entry for each attribute of "last_name,first_name". */
static Value *
filter_sort(const Environment *env, Value *input, const CallArgs *args)
{
	Value *items = to_list(input);
	Value *keys = value_list();
	Value *reverse;
	Value *case_sensitive;
	Value *attribute;
	Value *attributes = NULL;

	call_bind(args, "sort(reverse?, case_sensitive?, attribute?)", &reverse, &case_sensitive,
			  &attribute);
	if (value_is(attribute, VALUE_STRING))
		attributes = split(attribute, ",");
	for (int k = 0; k < (attributes != NULL ? attributes->list.count : 1); k++)
	{
		Value *column =
			pluck(env, items, attributes != NULL ? attributes->list.items[k] : attribute, NULL);

		fold_case(column, case_sensitive);
		for (int i = 0; i < items->list.count; i++)
		{
			activation_check(NULL);
			if (k == 0)
				value_append(keys, value_list());
			value_append(keys->list.items[i], column->list.items[i]);
		}
	}
	value_sort(items, keys, value_is_true(reverse));
	return items;
}

static Value *
pairs_of(Value *mapping)
{
	const Value *dict = value_as_dict(mapping);
	Value *pairs = value_list();

	for (int i = 0; i < dict_count(dict); i++)
		value_append(pairs, value_pair(dict_key_at(dict, i), dict_value_at(dict, i)));
	return pairs;
}

static Value *
filter_items(const Environment *env, Value *input, const CallArgs *args)
{
	call_bind(args, "items()");
	return generator(input->kind == VALUE_UNDEFINED ? value_list() : pairs_of(input));
}

static Value *
filter_dictsort(const Environment *env, Value *input, const CallArgs *args)
{
	Value *pairs = to_list(jinja_call_method(input, "items", call_args(0)));
	Value *case_sensitive;
	Value *by;
	Value *reverse;
	bool by_value;

	call_bind(args, "dictsort(case_sensitive?, by?, reverse?)", &case_sensitive, &by, &reverse);
	by_value = by != NULL && strcmp(value_str(by), "value") == 0;
	if (by != NULL && !by_value && strcmp(value_str(by), "key") != 0)
		raise_value_error("dictsort() sorts by either \"key\" or \"value\"");
	value_sort(pairs, fold_case(pluck(env, pairs, value_int(by_value), NULL), case_sensitive),
			   value_is_true(reverse));
	return pairs;
}

/* A group is a pair whose parts also have names. */
static Value *
group_attribute(void *state, const char *name)
{
	const Value *pair = state;

	if (strcmp(name, "grouper") == 0)
		return pair->list.items[0];
	return strcmp(name, "list") == 0 ? pair->list.items[1] : NULL;
}

static Value *
group_item(void *state, Value *key)
{
	return python_item(state, key);
}

static Value *
group_elements(void *state)
{
	return state;
}

static int64
group_length(void *state)
{
	return python_length(state);
}

static void
group_print(void *state, StringInfo out, bool as_repr)
{
	value_print(out, state, true);
}

static const ValueClass group_class = {
	.name = "tuple",
	.attribute = group_attribute,
	.item = group_item,
	.elements = group_elements,
	.length = group_length,
	.print = group_print,
};

static Value *
filter_groupby(const Environment *env, Value *input, const CallArgs *args)
{
	Value *items = to_list(input);
	Value *groups = value_list();
	Value *members = NULL;
	Value *attribute;
	Value *fallback;
	Value *case_sensitive;
	Value *labels;
	Value *keys;

	call_bind(args, "groupby(attribute, default?, case_sensitive?)", &attribute, &fallback,
			  &case_sensitive);
	value_sort(items, fold_case(pluck(env, items, attribute, fallback), case_sensitive), false);
	labels = pluck(env, items, attribute, fallback);
	keys = fold_case(to_list(labels), case_sensitive);
	for (int i = 0; i < items->list.count; i++)
	{
		activation_check(NULL);
		if (i == 0 || !value_equals(keys->list.items[i - 1], keys->list.items[i]))
		{
			members = value_list();
			value_append(groups,
						 value_object(&group_class, value_pair(labels->list.items[i], members)));
		}
		value_append(members, items->list.items[i]);
	}
	return groups;
}

static void
pad(Value *list, int64 length, Value *filler)
{
	while (!value_is_missing(filler) && list->list.count < length)
		value_append(list, filler);
}

static Value *
filter_batch(const Environment *env, Value *input, const CallArgs *args)
{
	const Value *items = value_elements(input);
	Value *batches = value_list();
	Value *batch = value_list();
	Value *size;
	Value *filler;

	call_bind(args, "batch(linecount, fill_with?)", &size, &filler);
	for (int i = 0; i < items->list.count; i++)
	{
		activation_check(NULL);
		if (batch->list.count == number_double(size))
		{
			value_append(batches, batch);
			batch = value_list();
		}
		value_append(batch, items->list.items[i]);
	}
	if (batch->list.count > 0)
	{
		if (filler != NULL)
			pad(batch, number_int64(size), filler);
		value_append(batches, batch);
	}
	return generator(batches);
}

static Value *
filter_slice(const Environment *env, Value *input, const CallArgs *args)
{
	const Value *items = value_elements(input);
	Value *columns = value_list();
	Value *slices;
	Value *filler;
	int64 count;
	int next = 0;

	call_bind(args, "slice(slices, fill_with?)", &slices, &filler);
	if ((count = number_int64(slices)) == 0)
		raise_value_error("cannot slice into zero parts");
	for (int64 i = 0; i < count; i++)
	{
		int64 shortest = items->list.count / count;
		Value *column = value_list();

		activation_check(NULL);
		while (column->list.count < shortest + (i < items->list.count % count))
			value_append(column, items->list.items[next++]);
		pad(column, shortest + 1, filler);
		value_append(columns, column);
	}
	return generator(columns);
}

static CallArgs
arguments_after(const CallArgs *args, int count)
{
	return (CallArgs){args->count - count, args->positional + count, args->keywords};
}

static Value *
map_filter(const Environment *env, Value *input, const CallArgs *args)
{
	const char *name = value_str(args->positional[0]);
	const BuiltinFilter *filter = jinja_find_filter(name);
	CallArgs rest = arguments_after(args, 1);
	Value *items = to_list(input);

	check_stack_depth();
	for (int i = 0; i < items->list.count; i++)
	{
		activation_check(NULL);
		items->list.items[i] = jinja_apply_filter(env, filter, name, items->list.items[i], &rest);
	}
	return items;
}

static Value *
filter_map(const Environment *env, Value *input, const CallArgs *args)
{
	Value *attribute;
	Value *fallback;

	if (!value_is_true(input))
		return generator(value_list());
	if (args->count > 0)
		return generator(map_filter(env, input, args));
	call_bind(args, "map(attribute, default?)", &attribute, &fallback);
	return generator(pluck(env, value_elements(input), attribute, fallback));
}

/* The items for which a test gives wanted. The arguments are [attribute,] [test, ...]. */
static Value *
choose(const Environment *env, Value *input, const CallArgs *args, bool by_attribute, bool wanted)
{
	int position = by_attribute ? 1 : 0;
	const char *name = args->count > position ? value_str(args->positional[position]) : NULL;
	const BuiltinTest *test = name != NULL ? jinja_find_test(name) : NULL;
	CallArgs rest = name != NULL ? arguments_after(args, position + 1) : *args;
	Value *chosen = value_list();
	const Value *items;
	const Value *subjects;

	if (!value_is_true(input))
		return generator(chosen);
	if (args->count < position)
		raise_type_error("%s() needs the name of an attribute",
						 wanted ? "selectattr" : "rejectattr");
	items = value_elements(input);
	subjects = by_attribute ? pluck(env, items, args->positional[0], NULL) : items;
	for (int i = 0; i < subjects->list.count; i++)
	{
		Value *subject = subjects->list.items[i];

		activation_check(NULL);
		if (wanted == (name != NULL ? jinja_apply_test(env, test, name, subject, &rest)
									: value_is_true(subject)))
			value_append(chosen, items->list.items[i]);
	}
	return generator(chosen);
}

static Value *
filter_select(const Environment *env, Value *input, const CallArgs *args)
{
	return choose(env, input, args, false, true);
}

static Value *
filter_reject(const Environment *env, Value *input, const CallArgs *args)
{
	return choose(env, input, args, false, false);
}

static Value *
filter_selectattr(const Environment *env, Value *input, const CallArgs *args)
{
	return choose(env, input, args, true, true);
}

static Value *
filter_rejectattr(const Environment *env, Value *input, const CallArgs *args)
{
	return choose(env, input, args, true, false);
}

const BuiltinFilter jinja_sequence_filters[] = {
	{"batch", filter_batch},
	{"count", filter_length},
	{"dictsort", filter_dictsort},
	{"first", filter_first},
	{"groupby", filter_groupby},
	{"items", filter_items},
	{"join", filter_join},
	{"last", filter_last},
	{"length", filter_length},
	{"list", filter_list},
	{"map", filter_map, .is_dynamic = true},
	{"max", filter_max},
	{"min", filter_min},
	{"random", filter_random, .is_dynamic = true},
	{"reject", filter_reject, .is_dynamic = true},
	{"rejectattr", filter_rejectattr, .is_dynamic = true},
	{"reverse", filter_reverse},
	{"select", filter_select, .is_dynamic = true},
	{"selectattr", filter_selectattr, .is_dynamic = true},
	{"slice", filter_slice},
	{"sort", filter_sort},
	{"sum", filter_sum},
	{"unique", filter_unique},
	{NULL},
};
