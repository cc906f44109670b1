/* One-shot generators, and cursors over them and other iterables. */
#include "postgres.h"

#include "miscadmin.h"

#include "jinja/generator.h"
#include "jinja/python.h"
#include "jinja/runtime.h"

typedef struct Generator
{
	Value *source; /* NULL once the cursor is open */
	Cursor cursor;
	GeneratorStep step;
	void *state;
} Generator;

static Value *
generator_next(Generator *generator)
{
	Value *item;

	check_stack_depth();
	if (generator->source != NULL)
		generator->cursor = cursor_open(generator->source);
	generator->source = NULL;

	while ((item = cursor_next(&generator->cursor)) != NULL)
	{
		activation_check(NULL);
		if (generator->step == NULL || (item = generator->step(generator->state, item)) != NULL)
			break;
	}
	return item;
}

static Value *
generator_elements(void *state)
{
	Value *items = value_list();
	Value *item;

	while ((item = generator_next(state)) != NULL)
		value_append(items, item);
	return items;
}

static const ValueClass generator_class = {.name = "generator", .elements = generator_elements};

Value *
generator_make(Value *source, GeneratorStep step, void *state)
{
	Generator *generator = palloc(sizeof(Generator));

	*generator = (Generator){.source = source, .step = step, .state = state};
	return value_object(&generator_class, generator);
}

bool
generator_is_in(Value *item, Value *container)
{
	Generator *generator = value_state(container, &generator_class);
	const Value *candidate;

	if (generator == NULL)
		return python_contains(container, item);
	do
		candidate = generator_next(generator);
	while (candidate != NULL && !value_equals(candidate, item));
	return candidate != NULL;
}

Cursor
cursor_open(Value *iterable)
{
	Generator *generator = value_state(iterable, &generator_class);

	return (Cursor){.generator = generator,
					.items = generator == NULL ? value_elements(iterable) : NULL};
}

Value *
cursor_next(Cursor *cursor)
{
	if (cursor->generator != NULL)
		return generator_next(cursor->generator);
	return cursor->position < cursor->items->list.count
			   ? cursor->items->list.items[cursor->position++]
			   : NULL;
}
