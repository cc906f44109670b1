/* What metric() returns. In SQL it prints as the metric's name. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/formatting.h"

#include "project/parser.h"
#include "project/semantic.h"

typedef struct MetricObject
{
	const ProjectNode *node; /* NULL in the first pass */
	Value *fields;
} MetricObject;

static bool
is_derived(const ProjectNode *metric)
{
	return words_contain("derived, ratio", text_or(metric->fields, "type", ""));
}

/* The names of the metric and of all that it is made from, as far as they are of a wanted kind. */
static Value *
dependencies(const MetricObject *object, bool wants_base, bool wants_derived)
{
	List *metrics = object->node != NULL ? metric_with_inputs(object->node) : NIL;
	Value *names = value_list();
	ListCell *cell;

	foreach (cell, metrics)
		if (is_derived(lfirst(cell)) ? wants_derived : wants_base)
			value_append(names, value_string(((const ProjectNode *) lfirst(cell))->name));
	return names;
}

static Value *
all_dependencies(void *state, const CallArgs *args)
{
	return dependencies(state, true, true);
}

static Value *
base_dependencies(void *state, const CallArgs *args)
{
	return dependencies(state, true, false);
}

static Value *
derived_dependencies(void *state, const CallArgs *args)
{
	return dependencies(state, false, true);
}

static void
add_depths(Value *depths, const ProjectNode *metric, int depth)
{
	Value *item = value_dict();
	ListCell *cell;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (metric->type != RESOURCE_METRIC || !is_derived(metric))
		return;
	dict_set(item, metric->name, value_int(depth));
	value_append(depths, item);
	foreach (cell, metric->parents)
		add_depths(depths, lfirst(cell), depth + 1);
}

static Value *
derived_dependency_depths(void *state, const CallArgs *args)
{
	const MetricObject *object = state;
	Value *depths = value_list();

	if (object->node != NULL)
		add_depths(depths, object->node, 1);
	return depths;
}

static Value *
metric_attribute(void *state, const char *name)
{
	return dict_get(((const MetricObject *) state)->fields, name);
}

static void
metric_print(void *state, StringInfo out, bool as_repr)
{
	value_print(out, metric_attribute(state, "metric_name"), as_repr);
}

static const ValueMethod metric_methods[] = {
	{"full_metric_dependency", all_dependencies},
	{"base_metric_dependency", base_dependencies},
	{"derived_metric_dependency", derived_dependencies},
	{"derived_metric_dependency_depth", derived_dependency_depths},
	{NULL},
};

static const ValueClass metric_class = {
	.name = "MetricReference",
	.methods = metric_methods,
	.attribute = metric_attribute,
	.print = metric_print,
};

static char *
member_name(const char *type)
{
	return asc_toupper(type, strlen(type));
}

static Value *
type_attribute(void *type, const char *name)
{
	if (strcmp(name, "name") == 0)
		return value_string(member_name(type));
	return strcmp(name, "value") == 0 ? value_string(type) : NULL;
}

static void
type_print(void *type, StringInfo out, bool as_repr)
{
	if (as_repr)
		appendStringInfo(out, "<MetricType.%s: '%s'>", member_name(type), (const char *) type);
	else
		appendStringInfo(out, "MetricType.%s", member_name(type));
}

/* Two members are equal, but neither equals its value. */
static bool
type_equals(void *type, const Value *other)
{
	StringInfoData own;

	initStringInfo(&own);
	type_print(type, &own, true);
	return value_is(other, VALUE_OBJECT) && strcmp(own.data, value_repr(other)) == 0;
}

/* A member of one of Python's enums. Its state is its value. */
static const ValueClass type_class = {
	.name = "MetricType",
	.attribute = type_attribute,
	.print = type_print,
	.equals = type_equals,
};

/* In the first pass node is NULL, and the object knows only the names that the call gave. */
Value *
metric_object(const Project *project, const ProjectNode *node, const CallArgs *args)
{
	const Reference *reference = reference_from_call(REFERENCE_METRIC, args);
	MetricObject *object = palloc(sizeof(MetricObject));

	*object = (MetricObject){node, node != NULL ? semantic_entry(project, node) : value_dict()};
	dict_set_str(object->fields, "metric_name", reference->name);
	if (node == NULL)
		dict_set_str(object->fields, "package_name", reference->package);
	else
		dict_set(object->fields, "type",
				 value_object(&type_class, pstrdup(text_or(object->fields, "type", ""))));
	return value_object(&metric_class, object);
}
