/* A stored project, parsed for one command on one target. */
#ifndef TRANSFORMER_RUN_WORKSPACE_H
#define TRANSFORMER_RUN_WORKSPACE_H

#include "catalog/projects.h"
#include "materialize/materialize.h"

typedef struct Workspace
{
	/* All that it was made from, as plain data: workers make their own of it. */
	Value *setup;

	Invocation invocation;
	Build build;
	const Project *project;
	Value *nodes_by_relation; /* made when first needed */
} Workspace;

/* In this folder, arguments is a dict of an SQL function's arguments that are not NULL. */

extern const char *workspace_default_target(const StoredProject *stored, const Value *arguments);

/* The target that the arguments name, which must exist, or the default one. */
extern TargetKey workspace_target(const StoredProject *stored, const Value *arguments);

/* stored must have its files. */
extern Value *workspace_setup(const StoredProject *stored, const char *command,
							  const Value *arguments);
extern Workspace *workspace_create(Value *setup, bool is_verbose);

/* Both of those, for the project that the arguments name. */
extern Workspace *workspace_open(const char *command, const Value *arguments, ProjectAccess access);

/* Tells templates, and through the setup workers, which unique ids will run. */
extern void workspace_set_selected(Workspace *workspace, Value *selected);

/* In a worker: takes over what the leader has put in its setup since it parsed the project. */
extern void workspace_update(Workspace *workspace, const Value *setup);

/* The node that builds this relation, or NULL. */
extern const ProjectNode *workspace_relation_node(Workspace *workspace, const RelationName *name);

#endif
