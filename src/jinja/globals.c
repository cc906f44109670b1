/* The functions that every template has: range, dict, namespace, cycler and joiner. */
#include "postgres.h"

#include "base/bounds.h"
#include "base/errors.h"
#include "base/number.h"
#include "jinja/builtins.h"

typedef struct Range
{
	int64 start;
	int64 stop;
	int64 step;
	int64 length;
} Range;

typedef struct Cycler
{
	Value *items;
	int position;
} Cycler;

typedef struct Joiner
{
	Value *separator;
	bool is_used;
} Joiner;

static const ValueClass range_class;

/* The arithmetic is unsigned, since index * step may overflow where the sum does not. */
static Value *
range_at(const Range *range, int64 index)
{
	return value_int((int64) ((uint64) range->start + (uint64) index * (uint64) range->step));
}

static Value *
range_elements(void *state)
{
	const Range *range = state;
	Value *list = value_list();

	for (int64 i = 0; i < range->length; i++)
		value_append(list, range_at(range, i));
	return list;
}

static Value *
range_item(void *state, Value *key)
{
	const Range *range = state;
	int64 index;

	if (!value_is_integer(key))
		return NULL;
	index = number_int64(key);
	if (index < 0)
		index += range->length;
	return index >= 0 && index < range->length ? range_at(range, index) : NULL;
}

static Value *
range_attribute(void *state, const char *name)
{
	const Range *range = state;

	if (strcmp(name, "start") == 0)
		return value_int(range->start);
	if (strcmp(name, "stop") == 0)
		return value_int(range->stop);
	return strcmp(name, "step") == 0 ? value_int(range->step) : NULL;
}

static int64
range_length(void *state)
{
	return ((Range *) state)->length;
}

static bool
range_equals(void *state, const Value *other)
{
	Range *theirs = value_state(other, &range_class);

	return theirs != NULL && value_equals(range_elements(state), range_elements(theirs));
}

static void
range_print(void *state, StringInfo out, bool as_repr)
{
	const Range *range = state;

	appendStringInfo(out, "range(" INT64_FORMAT ", " INT64_FORMAT, range->start, range->stop);
	if (range->step != 1)
		appendStringInfo(out, ", " INT64_FORMAT, range->step);
	appendStringInfoChar(out, ')');
}

static void *
range_copy(void *state)
{
	return memcpy(palloc(sizeof(Range)), state, sizeof(Range));
}

static const ValueClass range_class = {
	.name = "range",
	.attribute = range_attribute,
	.item = range_item,
	.elements = range_elements,
	.length = range_length,
	.equals = range_equals,
	.print = range_print,
	.copy = range_copy,
};

static int64
range_bound(const Value *value)
{
	if (value->kind == VALUE_BIGINT)
		raise_limit_error("range() takes integers of at most 64 bits");
	return number_int64(value);
}

static Value *
make_range(void *state, const CallArgs *args)
{
	Range range = {0};
	Value *first;
	Value *second;
	Value *step;
	uint64 length = 0;

	call_bind(args, "range(start, stop?, step?)", &first, &second, &step);
	range.start = second != NULL ? range_bound(first) : 0;
	range.stop = range_bound(second != NULL ? second : first);
	range.step = step != NULL ? range_bound(step) : 1;
	if (range.step == 0)
		raise_value_error("the step of range() must not be zero");

	if (range.step > 0 && range.start < range.stop)
		length = ((uint64) range.stop - (uint64) range.start - 1) / (uint64) range.step + 1;
	else if (range.step < 0 && range.start > range.stop)
		length = ((uint64) range.start - (uint64) range.stop - 1) / -(uint64) range.step + 1;
	if (length > LIMIT_RANGE_LENGTH)
		raise_limit_error("range has more than %d items", LIMIT_RANGE_LENGTH);
	range.length = (int64) length;
	return value_object(&range_class, range_copy(&range));
}

static Value *
make_dict(void *state, const CallArgs *args)
{
	Value *dict = value_dict();

	jinja_call_method(dict, "update", args);
	return dict;
}

static Value *
namespace_attribute(void *state, const char *name)
{
	return name[0] == '_' ? NULL : dict_get(state, name);
}

static void
namespace_print(void *state, StringInfo out, bool as_repr)
{
	appendStringInfoString(out, "<Namespace ");
	value_print(out, state, true);
	appendStringInfoChar(out, '>');
}

static const ValueClass namespace_class = {
	.name = "Namespace",
	.attribute = namespace_attribute,
	.print = namespace_print,
};

Value *
jinja_namespace_attributes(const Value *value)
{
	return value_state(value, &namespace_class);
}

static Value *
make_namespace(void *state, const CallArgs *args)
{
	return value_object(&namespace_class, make_dict(NULL, args));
}

static Value *
cycler_attribute(void *state, const char *name)
{
	const Cycler *cycler = state;

	if (strcmp(name, "current") == 0)
		return cycler->items->list.items[cycler->position];
	return strcmp(name, "items") == 0 ? cycler->items : NULL;
}

static Value *
cycler_next(void *state, const CallArgs *args)
{
	Cycler *cycler = state;
	Value *current = cycler->items->list.items[cycler->position];

	call_bind(args, "next()");
	cycler->position = (cycler->position + 1) % cycler->items->list.count;
	return current;
}

static Value *
cycler_reset(void *state, const CallArgs *args)
{
	call_bind(args, "reset()");
	((Cycler *) state)->position = 0;
	return value_none();
}

static const ValueMethod cycler_methods[] = {
	{"next", cycler_next}, {"reset", cycler_reset}, {NULL}};

static const ValueClass cycler_class = {
	.name = "Cycler",
	.methods = cycler_methods,
	.attribute = cycler_attribute,
};

static Value *
make_cycler(void *state, const CallArgs *args)
{
	Cycler *cycler = palloc0(sizeof(Cycler));

	call_bind(args, "cycler(*items)", &cycler->items);
	if (cycler->items->list.count == 0)
		raise_type_error("cycler() needs at least one item");
	return value_object(&cycler_class, cycler);
}

static Value *
joiner_call(void *state, const CallArgs *args)
{
	Joiner *joiner = state;
	bool was_used = joiner->is_used;

	call_bind(args, "joiner()");
	joiner->is_used = true;
	return was_used ? joiner->separator : value_string("");
}

static Value *
make_joiner(void *state, const CallArgs *args)
{
	Joiner *joiner = palloc0(sizeof(Joiner));

	call_bind(args, "joiner(sep?)", &joiner->separator);
	if (joiner->separator == NULL)
		joiner->separator = value_string(", ");
	return value_function("joiner", joiner_call, joiner);
}

Value *
jinja_find_global(const char *name)
{
	static const ValueMethod globals[] = {
		{"range", make_range},	 {"dict", make_dict},	  {"namespace", make_namespace},
		{"cycler", make_cycler}, {"joiner", make_joiner},
	};

	for (int i = 0; i < lengthof(globals); i++)
	{
		if (strcmp(name, globals[i].name) == 0)
			return value_function(globals[i].name, globals[i].call, NULL);
	}
	return NULL;
}
