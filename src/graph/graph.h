/* The ref DAG and dbt's selectors. Sets hold ProjectNode.index. */
#ifndef TRANSFORMER_GRAPH_GRAPH_H
#define TRANSFORMER_GRAPH_GRAPH_H

#include "nodes/bitmapset.h"

#include "project/project.h"

/* Every node, parents first. A cycle is an error that shows its path. */
extern List *graph_order(const Project *project);

/* As on dbt's command line. Any may be NULL. */
typedef struct Selection
{
	const char *select;
	const char *exclude;
	const char *selector;
	const char *indirect_selection;
} Selection;

/* Nodes of every type but hooks, with the tests that they select indirectly. */
extern Bitmapset *graph_select(const Project *project, const Selection *selection);

#endif
