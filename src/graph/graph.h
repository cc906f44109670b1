/* The ref DAG and dbt's selectors. Sets hold ProjectNode.index. */
#ifndef TRANSFORMER_GRAPH_GRAPH_H
#define TRANSFORMER_GRAPH_GRAPH_H

#include "nodes/bitmapset.h"

#include "project/project.h"

/* Every node, parents first. A cycle is an error that shows its path. */
extern List *graph_order(const Project *project);

#define GRAPH_ANY_DEPTH PG_INT32_MAX

/* The given nodes, and those at most depth steps before or after them. */
extern Bitmapset *graph_with_ancestors(const Project *project, const Bitmapset *nodes, int depth);
extern Bitmapset *graph_with_descendants(const Project *project, const Bitmapset *nodes, int depth);

/* A data test or a unit test. */
extern bool graph_is_test(const ProjectNode *node);

/*
 * What some selectors need to know of earlier runs. But for the first,
 * each is a dict by unique id.
 */
typedef enum PreviousPart
{
	PREVIOUS_SUMMARY,	   /* of the state that was given, as in summary.h; else NULL */
	PREVIOUS_FINGERPRINTS, /* as of each node's last successful build */
	PREVIOUS_RESULTS,	   /* of the latest run: dicts with a status */
	PREVIOUS_FRESHER /* sources with new rows, and the nodes that lack them; only the keys count */
} PreviousPart;

/* As dbt's class of this name. A part is read only if a selector needs it. */
typedef struct PreviousState
{
	Value *(*read)(const void *arg, PreviousPart part);
	const void *arg;

	/* Not of earlier runs, but also the caller's to know: the nodes that a column's lineage
	 * reaches. */
	Bitmapset *(*reach)(const void *arg, const ProjectNode *node, const char *column,
						bool goes_down);
} PreviousState;

/* As on dbt's command line. Any may be NULL. */
typedef struct Selection
{
	const char *select;
	const char *exclude;
	const char *selector;
	const char *indirect_selection;
	bool keep_empty; /* nodes whose file is blank, which dbt lists but does not run */
} Selection;

/* Nodes of every type but hooks, with the tests that they select indirectly. */
extern Bitmapset *graph_select(const Project *project, const Selection *selection,
							   const PreviousState *previous);

/* Leaves the nodes of the wanted types. Each text names types, with blanks between; or is NULL. */
extern Bitmapset *graph_keep_types(const Project *project, Bitmapset *nodes, const char *wanted,
								   const char *unwanted);

/* Fails if selectors.yml is not valid. */
extern void graph_check_selectors(const Project *project);

#endif
