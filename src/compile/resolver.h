/*
 * Which relation a node is, and which node a relation is. Every ref(), source() and C caller
 * asks here. It changes nothing in any database.
 */
#ifndef TRANSFORMER_COMPILE_RESOLVER_H
#define TRANSFORMER_COMPILE_RESOLVER_H

#include "nodes/bitmapset.h"

#include "compile/window.h"
#include "project/project.h"

/* One for each command, in Invocation.resolver. */
typedef struct Resolver Resolver;

extern Resolver *resolver_create(void);

/*
 * From now on the options defer, empty and sample count. state_relations has the
 * [database, schema, name] of the state's nodes by unique id, or is NULL.
 */
extern void resolver_apply_options(const Project *project, const Value *state_relations);

/* Selected nodes are not deferred for favor_state, and not at all if the command builds them. */
extern void resolver_select(const Project *project, const Bitmapset *selected, bool are_built);
extern bool resolver_is_selected(const Project *project, const ProjectNode *node);

/*
 * The relation that a reader of the node is to read, as a template sees it. A source is looked
 * up; if it needs a foreign table that is missing, the engine's session is told to expect that.
 * The session is also told not to write to the relation of a deferred node.
 */
extern Value *resolver_relation(const Project *project, const ProjectNode *node);

/* Whether that is the node's relation in the state, and not this target's. */
extern bool resolver_is_deferred(const Project *project, const ProjectNode *node);

/*
 * The node's relation in the state; NULL if it has none, or the command
 * neither defers nor clones.
 */
extern Value *resolver_state_relation(const Project *project, const ProjectNode *node);

/* Whether some node has that relation in the state. */
extern bool resolver_is_in_state(const Project *project, const RelationName *name);

/* How much of each relation a reader gets. */
typedef struct RowLimits
{
	bool is_empty;
	const TimeWindow *window; /* on the event_time of those that have one; or NULL */
} RowLimits;

/* What empty and sample leave to a reader, which is NULL for a free-standing template. */
extern RowLimits resolver_row_limits(const Project *project, const ProjectNode *reader);

/* The node's relation or CTE, as a subquery if the limits take rows away. */
extern Value *resolver_limit_rows(const Project *project, const ProjectNode *node, Value *relation,
								  RowLimits limits);

/* The node that builds this relation, or NULL. */
extern const ProjectNode *resolver_node_at(const Project *project, const RelationName *name);

/* A source's name, without asking a foreign server. False if the caller cannot use its server. */
extern bool resolver_find_source(const Project *project, const ProjectNode *source,
								 RelationName *name);

/*
 * The foreign table for a source, or NULL if it needs none. Fails if the
 * server lacks the source.
 */
extern const ImportedTable *resolver_foreign_table(const Project *project,
												   const ProjectNode *source);

#endif
