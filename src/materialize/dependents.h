/* Restoring the views and other Dependents that an engine has dropped for a change. */
#ifndef TRANSFORMER_MATERIALIZE_DEPENDENTS_H
#define TRANSFORMER_MATERIALIZE_DEPENDENTS_H

#include "materialize/materialize.h"

/*
 * Restores the Dependents: a view of the project from its model's present query, and anything else
 * from its old definition. Fails if that is not possible, unless the view is an orphan or this run
 * is going to build it.
 */
extern void dependents_restore(const Build *build, const List *dependents);

/* As dependents_restore(), until one may need a post-hook's work. Returns those that are left. */
extern List *dependents_restore_before_hooks(const Build *build, const List *dependents);

/* Drops a relation. The project's views on it get their models' queries, or placeholders. */
extern void dependents_drop_relation(const Build *build, const RelationName *name);

/* Drops a relation, and fails if any view depends on it. */
extern void dependents_drop_unused_relation(const Build *build, const RelationName *name);

#endif
