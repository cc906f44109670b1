/*
 * Which relation a node is, and which node a relation is. Every ref(), source() and C caller
 * asks here. It changes nothing in any database.
 */
#ifndef TRANSFORMER_COMPILE_RESOLVER_H
#define TRANSFORMER_COMPILE_RESOLVER_H

#include "project/project.h"

/* One for each command, in Invocation.resolver. */
typedef struct Resolver Resolver;

extern Resolver *resolver_create(void);

/*
 * The relation that a reader of the node is to read, as a template sees it. A source is looked
 * up; if it needs a foreign table that is missing, the engine's session is told to expect that.
 */
extern Value *resolver_relation(const Project *project, const ProjectNode *node);

/* The node that builds this relation, or NULL. */
extern const ProjectNode *resolver_node_at(const Project *project, const RelationName *name);

/* A source's name, without asking a foreign server. False if the caller cannot use its server. */
extern bool resolver_find_source(const Project *project, const ProjectNode *source,
								 RelationName *name);

/* The foreign table for a source, or NULL if it needs none. Fails if the server lacks the source.
 */
extern const ImportedTable *resolver_foreign_table(const Project *project,
												   const ProjectNode *source);

#endif
