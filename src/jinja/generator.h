/* Iteration one item at a time, for the filters that compute only what is asked of them. */
#ifndef TRANSFORMER_JINJA_GENERATOR_H
#define TRANSFORMER_JINJA_GENERATOR_H

#include "base/value.h"

/* A position in any iterable. A cursor in a list sees items that are appended meanwhile. */
typedef struct Cursor
{
	struct Generator *generator;
	const Value *items; /* NULL for a generator */
	int position;
} Cursor;

extern Cursor cursor_open(Value *iterable);
extern Value *cursor_next(Cursor *cursor); /* NULL at the end */

/* What to yield for an item of the source, or NULL to leave it out. */
typedef Value *(*GeneratorStep)(void *state, Value *item);

/* A generator yields its items once, and is true even when empty. step may be NULL. */
extern Value *generator_make(Value *source, GeneratorStep step, void *state);

/* Python's "in", which uses a generator up only as far as the item. */
extern bool generator_is_in(Value *item, Value *container);

#endif
