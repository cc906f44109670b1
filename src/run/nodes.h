/* Nodes as dbt's ls and compile give them. */
#ifndef TRANSFORMER_RUN_NODES_H
#define TRANSFORMER_RUN_NODES_H

#include "project/project.h"

/* Where dbt writes the SQL of a node that has any, below target/. */
extern char *node_compiled_path(const ProjectNode *node);

#endif
