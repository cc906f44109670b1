/* The state that templates keep in "graph", as plain data and as changes to it. */
#include "postgres.h"

#include "miscadmin.h"

#include "base/json.h"
#include "base/number.h"
#include "base/temporal.h"
#include "context/internal.h"
#include "context/relation.h"
#include "context/shared.h"
#include "jinja/python.h"

/*
 * In plain form, None, booleans, ints and strings are themselves, a dict has
 * JSON for its keys, and all else is a list of its ValueKind and its parts.
 *
 * A change is a dict with the "path" of keys that leads to a place, and a value
 * to "set" or a list to "extend" with. With neither, the place is removed.
 */

static const char *const relation_parts[] = {"database", "schema", "identifier", "type"};

static Value *to_plain(Value *value);

static Value *
tagged(ValueKind kind, const Value *parts)
{
	Value *plain = value_list();

	value_append(plain, value_int(kind));
	for (int i = 0; i < parts->list.count; i++)
		value_append(plain, to_plain(parts->list.items[i]));
	return plain;
}

static Value *
dict_to_plain(const Value *dict)
{
	Value *plain = value_dict();

	for (int i = 0; i < dict_count(dict); i++)
		dict_set(plain, json_write(to_plain(dict_key_at(dict, i)), NULL),
				 to_plain(dict_value_at(dict, i)));
	return plain;
}

/* Only relations stay objects. */
static Value *
object_to_plain(Value *object)
{
	Value *parts = value_list();

	if (relation_name(object) != NULL)
	{
		for (size_t i = 0; i < lengthof(relation_parts); i++)
			value_append(parts, python_attribute(object, relation_parts[i]));
		return tagged(VALUE_OBJECT, parts);
	}
	if (value_is_mapping(object))
		return dict_to_plain(value_as_dict(object));
	return value_string(value_str(object));
}

static Value *
to_plain(Value *value)
{
	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	switch (value->kind)
	{
		case VALUE_UNDEFINED:
			return value_none();
		case VALUE_DICT:
			return dict_to_plain(value);
		case VALUE_LIST:
		case VALUE_TUPLE:
		case VALUE_SET:
			return tagged(value->kind, value_elements(value));
		case VALUE_FLOAT:
		case VALUE_DECIMAL:
			return tagged(value->kind, value_string_list(list_make1(pstrdup(value_str(value)))));
		case VALUE_DATE:
		case VALUE_TIME:
		case VALUE_DATETIME:
		case VALUE_TIMEDELTA:
			return tagged(value->kind, value_pair(value_int(value->temporal->micros),
												  temporal_is_aware(value)
													  ? value_int(value->temporal->zone.offset)
													  : value_none()));
		case VALUE_OBJECT:
			return object_to_plain(value);
		default:
			return value_copy(value);
	}
}

static Value *
assemble(TemplateContext *context, ValueKind kind, Value *parts)
{
	Value **part = parts->list.items;
	Value *whole;
	Zone zone;

	switch (kind)
	{
		case VALUE_LIST:
			return parts;
		case VALUE_TUPLE:
			whole = value_tuple();
			value_extend(whole, parts);
			return whole;
		case VALUE_SET:
			whole = value_set();
			for (int i = 0; i < parts->list.count; i++)
				dict_store(whole, part[i], value_none());
			return whole;
		case VALUE_FLOAT:
			return python_float(part[0]);
		case VALUE_DECIMAL:
			return decimal_from_text(value_str(part[0]));
		case VALUE_OBJECT:
			return python_call_method(relation_class_value(context), "create",
									  &(CallArgs){.count = parts->list.count, .positional = part});
		default:
			if (value_is_missing(part[1]))
				return value_temporal(kind, part[0]->integer, NULL);
			zone = zone_fixed((int) part[1]->integer);
			return value_temporal(kind, part[0]->integer, &zone);
	}
}

static Value *
from_plain(TemplateContext *context, const Value *plain)
{
	Value *made;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (value_is(plain, VALUE_DICT))
	{
		made = value_dict();
		for (int i = 0; i < dict_count(plain); i++)
			dict_store(made, from_plain(context, json_read(value_str(dict_key_at(plain, i)))),
					   from_plain(context, dict_value_at(plain, i)));
		return made;
	}
	if (!value_is(plain, VALUE_LIST))
		return value_copy(plain);

	made = value_list();
	for (int i = 1; i < plain->list.count; i++)
		value_append(made, from_plain(context, plain->list.items[i]));
	return assemble(context, (ValueKind) plain->list.items[0]->integer, made);
}

static bool
is_plain_list(const Value *plain)
{
	return value_is(plain, VALUE_LIST) && plain->list.items[0]->integer == VALUE_LIST;
}

static Value *
items_from(Value *list, int start)
{
	return python_slice(list, value_int(start), NULL, NULL);
}

static void
add_change(Value *changes, const Value *path, const char *action, Value *operand)
{
	Value *change = value_dict();

	dict_set(change, "path", value_copy(path));
	if (operand != NULL)
		dict_set(change, action, operand);
	value_append(changes, change);
}

static void find_dict_changes(Value *changes, Value *path, const Value *before, const Value *after);

/* What is new is described as filled, not as set: another node may have made it too. */
static void
find_changes(Value *changes, Value *path, Value *before, Value *after)
{
	int kept = is_plain_list(before) ? before->list.count : 1;

	if (before != NULL && value_equals(before, after))
		return;
	if (value_is(after, VALUE_DICT) && (before == NULL || value_is(before, VALUE_DICT)))
	{
		if (before == NULL)
			add_change(changes, path, "extend", value_dict());
		find_dict_changes(changes, path, before, after);
	}
	else if (is_plain_list(after) &&
			 (before == NULL ||
			  value_equals(before, python_slice(after, NULL, value_int(kept), NULL))))
		add_change(changes, path, "extend", items_from(after, kept));
	else
		add_change(changes, path, "set", after);
}

static void
find_dict_changes(Value *changes, Value *path, const Value *before, const Value *after)
{
	Value *keys = value_dict();

	check_stack_depth();
	dict_update(keys, before);
	dict_update(keys, after);
	for (int i = 0; i < dict_count(keys); i++)
	{
		Value *key = dict_key_at(keys, i);

		value_append(path, key);
		if (dict_lookup(after, key) == NULL)
			add_change(changes, path, NULL, NULL);
		else
			find_changes(changes, path, dict_lookup(before, key), dict_lookup(after, key));
		path->list.count--;
	}
}

static void
apply_change(Value *dict, const Value *change)
{
	const Value *path = dict_get(change, "path");
	Value *key = path->list.items[path->list.count - 1];
	Value *more = dict_get(change, "extend");

	for (int i = 0; i < path->list.count - 1; i++)
		dict = dict_lookup(dict, path->list.items[i]);

	/* Another node has replaced or removed what held it. */
	if (!value_is(dict, VALUE_DICT))
		return;

	if (dict_get(change, "set") != NULL)
		dict_store(dict, key, dict_get(change, "set"));
	else if (more == NULL)
		dict_delete(dict, key);
	else if (value_is(more, VALUE_LIST))
	{
		if (!is_plain_list(dict_lookup(dict, key)))
			dict_store(dict, key, tagged(VALUE_LIST, value_list()));
		value_extend(dict_lookup(dict, key), more);
	}
	else if (!value_is(dict_lookup(dict, key), VALUE_DICT))
		dict_store(dict, key, more);
}

SharedState *
shared_state_create(const Value *entries)
{
	SharedState *state = palloc(sizeof(SharedState));

	*state = (SharedState){
		.memory = CurrentMemoryContext,
		.entries = entries != NULL ? value_copy(entries) : value_dict(),
		.changes = value_list(),
	};
	return state;
}

void
shared_state_apply(SharedState *state, const Value *changes)
{
	MemoryContext caller = MemoryContextSwitchTo(state->memory);

	for (int i = 0; i < changes->list.count; i++)
		apply_change(state->entries, value_copy(changes->list.items[i]));
	MemoryContextSwitchTo(caller);
}

void
shared_state_attach(TemplateContext *context, Value *graph)
{
	const SharedState *state = context->invocation->shared;

	if (state == NULL)
		return;
	context->graph = graph;
	context->graph_sections = dict_keys(graph, false);
	context->shared_entries = value_copy(state->entries);
	dict_update(graph, from_plain(context, state->entries));
}

void
shared_state_collect(TemplateContext *context)
{
	SharedState *state = context->invocation->shared;
	MemoryContext caller;
	Value *added;
	Value *changes;

	if (context->graph == NULL)
		return;

	caller = MemoryContextSwitchTo(context->memory);
	added = value_dict();
	dict_update(added, context->graph);
	for (int i = 0; i < context->graph_sections->list.count; i++)
		dict_delete(added, context->graph_sections->list.items[i]);

	/* Copying refuses a value that contains itself. */
	added = to_plain(value_copy(added));
	changes = value_list();
	find_dict_changes(changes, value_list(), context->shared_entries, added);
	context->shared_entries = added;

	MemoryContextSwitchTo(state->memory);
	shared_state_apply(state, changes);
	value_extend(state->changes, value_copy(changes));
	MemoryContextSwitchTo(caller);
}
