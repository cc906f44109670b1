/* Restoring the views and other Dependents that an engine has dropped for a change. */
#ifndef TRANSFORMER_MATERIALIZE_DEPENDENTS_H
#define TRANSFORMER_MATERIALIZE_DEPENDENTS_H

#include "materialize/materialize.h"

/*
 * A view of the project gets its model's present query, and anything else its old definition.
 * Fails if one cannot be had, unless it is an orphan or this run is going to mend it.
 */
extern void dependents_restore(const Build *build, const List *dependents);

/* Stops at one that may need a post-hook's work, and returns those that are left. */
extern List *dependents_restore_before_hooks(const Build *build, const List *dependents);

/* Drops a relation. The project's views on it get their models' queries, or placeholders. */
extern void dependents_drop_relation(const Build *build, const RelationName *name);

/* The same, but any view on it is an error. */
extern void dependents_drop_unused_relation(const Build *build, const RelationName *name);

#endif
