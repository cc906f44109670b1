/* The for statement and its "loop" object. */
#include "postgres.h"

#include "base/errors.h"
#include "jinja/generator.h"
#include "jinja/runtime.h"

/*
 * Items are drawn from the source only when they are needed, so the body can
 * extend the list that it iterates over, or change what the filter reads.
 */
typedef struct Loop
{
	const JinjaStmt *stmt;
	Frame *frame;  /* it outlasts the loop only if that has a filter or is recursive */
	Value *object; /* what templates know as "loop" */
	bool is_lenient;
	Cursor source;
	Value *items; /* those drawn so far that passed the filter */
	int index;
	int length; /* -1 until it is asked for */
	int depth;
	Value *last_seen; /* the arguments of changed() */
} Loop;

static Value *run_recursively(const JinjaStmt *stmt, Frame *outer, Value *iterable, int depth);

/* The loop object may be read from any macro, so the filter runs as a closure. */
static bool
passes_filter(const Loop *loop, Value *item, bool *is_leaving)
{
	const JinjaClause *filter = loop->stmt->loop->filter;
	Activation act;
	bool passes;

	if (filter == NULL)
		return true;
	activation_push(&act, ACTIVATION_CLOSURE, loop->frame, loop->stmt->line);
	frame_enter_scope(loop->frame, &filter->body);
	jinja_assign(&act, filter->target, item);
	passes = value_is_true(jinja_evaluate(&act, filter->expr));
	activation_pop(&act);
	*is_leaving = act.is_leaving;
	return passes;
}

static bool
has_item(Loop *loop, int index)
{
	bool is_leaving = false;
	Value *item;

	while (loop->items->list.count <= index && !is_leaving &&
		   (item = cursor_next(&loop->source)) != NULL)
	{
		if (passes_filter(loop, item, &is_leaving))
			value_append(loop->items, item);
	}
	return index < loop->items->list.count;
}

static int64
loop_length(void *state)
{
	Loop *loop = state;

	if (loop->length < 0 && loop->stmt->loop->filter == NULL && loop->source.items != NULL)
		loop->length = loop->source.items->list.count;
	else if (loop->length < 0)
	{
		has_item(loop, PG_INT32_MAX);
		loop->length = loop->items->list.count;
	}
	return loop->length;
}

static Value *
neighbour(Loop *loop, int index, const char *reason)
{
	if (index >= 0 && has_item(loop, index))
		return loop->items->list.items[index];
	return value_undefined(reason, loop->is_lenient);
}

static Value *
loop_attribute(void *state, const char *name)
{
	Loop *loop = state;

	if (strcmp(name, "last") == 0)
		return value_bool(!has_item(loop, loop->index + 1));
	if (strcmp(name, "first") == 0)
		return value_bool(loop->index == 0);
	if (strcmp(name, "index") == 0)
		return value_int(loop->index + 1);
	if (strcmp(name, "index0") == 0)
		return value_int(loop->index);
	if (strcmp(name, "length") == 0)
		return value_int(loop_length(loop));
	if (strcmp(name, "revindex") == 0)
		return value_int(loop_length(loop) - loop->index);
	if (strcmp(name, "revindex0") == 0)
		return value_int(loop_length(loop) - loop->index - 1);
	if (strcmp(name, "depth") == 0)
		return value_int(loop->depth + 1);
	if (strcmp(name, "depth0") == 0)
		return value_int(loop->depth);
	if (strcmp(name, "previtem") == 0)
		return neighbour(loop, loop->index - 1, "there is no previous item");
	if (strcmp(name, "nextitem") == 0)
		return neighbour(loop, loop->index + 1, "there is no next item");
	return NULL;
}

static Value *
loop_cycle(void *state, const CallArgs *args)
{
	const Loop *loop = state;
	Value *choices;

	call_bind(args, "cycle(*choices)", &choices);
	if (choices->list.count == 0)
		raise_type_error("no items for cycling given");
	return choices->list.items[loop->index % choices->list.count];
}

static Value *
loop_changed(void *state, const CallArgs *args)
{
	Loop *loop = state;
	const Value *previous = loop->last_seen;

	call_bind(args, "changed(*values)", &loop->last_seen);
	return value_bool(previous == NULL || !value_equals(previous, loop->last_seen));
}

static Value *
loop_call(void *state, const CallArgs *args)
{
	const Loop *loop = state;
	Value *iterable;

	if (!loop->stmt->loop->is_recursive)
		raise_type_error("cannot call a loop that is not marked \"recursive\"");
	call_bind(args, "loop(iterable)", &iterable);
	return run_recursively(loop->stmt, loop->frame->outer, iterable, loop->depth + 1);
}

static void
loop_print(void *state, StringInfo out, bool as_repr)
{
	Loop *loop = state;

	appendStringInfo(out, "<LoopContext %d/%d>", loop->index + 1, (int) loop_length(loop));
}

/* Iterating over "loop" takes items away from the loop itself. */
static Value *
loop_next(void *state)
{
	Loop *loop = state;

	if (!has_item(loop, loop->index + 1))
		return NULL;
	return value_pair(loop->items->list.items[++loop->index], loop->object);
}

static Value *
loop_elements(void *state)
{
	return value_elements(generator_make(((Loop *) state)->object, NULL, NULL));
}

static const ValueMethod loop_methods[] = {
	{"cycle", loop_cycle}, {"changed", loop_changed}, {NULL}};

static const ValueClass loop_class = {
	.name = "LoopContext",
	.methods = loop_methods,
	.attribute = loop_attribute,
	.call = loop_call,
	.elements = loop_elements,
	.next = loop_next,
	.length = loop_length,
	.print = loop_print,
};

static Flow
run(Activation *act, const JinjaStmt *stmt, Value *iterable, int depth, Output *out)
{
	Loop *loop = palloc(sizeof(Loop));
	Flow flow = FLOW_NEXT;
	bool ran_through = false; /* as in Jinja, else is skipped only once the body reaches its end */

	*loop = (Loop){
		.stmt = stmt,
		.frame = act->frame,
		.object = value_object(&loop_class, loop),
		.is_lenient = act->frame->env.is_lenient,
		.source = cursor_open(iterable),
		.items = value_list(),
		.index = -1,
		.length = -1,
		.depth = depth,
	};
	act->frame->is_captured |= stmt->loop->filter != NULL || stmt->loop->is_recursive;
	while (flow != FLOW_BREAK && !act->is_leaving && has_item(loop, loop->index + 1))
	{
		act->line = stmt->line;
		activation_check(act);
		loop->index++;
		frame_enter_scope(act->frame, &stmt->body);
		jinja_assign(act, stmt->target, loop->items->list.items[loop->index]);
		jinja_assign(act, stmt->loop->variable, loop->object);
		flow = jinja_execute(act, stmt->body.statements, out);
		ran_through |= flow == FLOW_NEXT;
	}
	if (act->is_leaving)
		return FLOW_LEAVE;
	return ran_through ? FLOW_NEXT : jinja_execute_scope(act, &stmt->loop->otherwise, out);
}

static Value *
run_recursively(const JinjaStmt *stmt, Frame *outer, Value *iterable, int depth)
{
	Activation act;
	Output out;

	activation_push(&act, ACTIVATION_CLOSURE, frame_make_inner(outer, stmt->loop->slot_count),
					stmt->line);
	output_start(&out);
	run(&act, stmt, iterable, depth, &out);
	activation_pop(&act);
	return output_finish(&out);
}

Flow
jinja_execute_for(Activation *act, const JinjaStmt *stmt, Output *out)
{
	Value *iterable = jinja_evaluate(act, stmt->expr);

	if (iterable == NULL)
		return FLOW_LEAVE;
	if (!stmt->loop->is_recursive)
		return run(act, stmt, iterable, 0, out);
	output_write(out, run_recursively(stmt, act->frame, iterable, 0));
	return FLOW_NEXT;
}
