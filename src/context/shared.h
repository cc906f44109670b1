/*
 * What templates add to "graph". In dbt that is one dict for the whole run, and
 * packages keep their state in it. Here each context has a graph of its own, so
 * the additions are handed on as plain data, which can also travel between processes.
 */
#ifndef TRANSFORMER_CONTEXT_SHARED_H
#define TRANSFORMER_CONTEXT_SHARED_H

#include "context/context.h"

/* It lives in the memory context that it was made in, as do the changes applied to it. */
struct SharedState
{
	MemoryContext memory;
	Value *entries;
	Value *changes; /* those that templates have made to the entries */
};

/* entries are another state's, or NULL. */
extern SharedState *shared_state_create(const Value *entries);

/* Adds another state's changes. Those to different keys or to the ends of lists do not conflict. */
extern void shared_state_apply(SharedState *state, const Value *changes);

/* Gives the context's graph the entries of its invocation's state, if there is one. */
extern void shared_state_attach(TemplateContext *context, Value *graph);

/* Brings that state up to date with what the context's templates have done. */
extern void shared_state_collect(TemplateContext *context);

#endif
