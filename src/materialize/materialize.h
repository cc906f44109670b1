/*
 * Running nodes. These functions open their own transactions, or
 * subtransactions when the caller has one, and report a failure as a result.
 * Only a cancel is thrown.
 */
#ifndef TRANSFORMER_MATERIALIZE_MATERIALIZE_H
#define TRANSFORMER_MATERIALIZE_MATERIALIZE_H

#include "nodes/bitmapset.h"

#include "catalog/relations.h"
#include "materialize/result.h"

typedef struct Build
{
	const Project *project;
	TargetKey target;
	bool full_tests;
	Bitmapset *selected; /* by ProjectNode.index */
	uint32 store;		 /* for shared CTEs, or 0: engine/shortcuts.h */
} Build;

/*
 * Builds a model, seed or snapshot, and publishes it if none of the gating
 * tests fails. Returns the node's result and then one for each test; they are
 * skipped if the node could not be built.
 */
extern List *materialize_node(const Build *build, const ProjectNode *node,
							  const List *gating_tests);

/* Creates the node's schema if it is absent, in the caller's transaction. */
extern void materialize_schema(const Build *build, const ProjectNode *node);

/* In a run of "clone": the node's one result. Only full_refresh replaces what exists. */
extern List *materialize_clone(const Build *build, const ProjectNode *node);

/* Creates or replaces a function resource and its overloads. */
extern NodeResult *materialize_function(const Build *build, const ProjectNode *node);

/* Whether tests can run before the node is published. */
extern bool materialize_can_withhold(const Project *project, const ProjectNode *node);

/* Runs data tests, and returns their results in order. */
extern List *materialize_tests(const Build *build, const List *tests);

extern NodeResult *materialize_unit_test(const Build *build, const ProjectNode *test);

/* Gives the sources that these nodes read their foreign tables. What fails is a warning. */
extern void materialize_foreign_sources(const Build *build, const List *nodes);

/* Whether a source has a freshness rule, and how it fares against it. */
extern bool materialize_has_freshness(const ProjectNode *source);
extern NodeResult *materialize_freshness(const Build *build, const ProjectNode *source);

/* A query for the first rows of a seed's file; for all of them if limit is negative. */
extern char *materialize_seed_query(const Project *project, const ProjectNode *node, int64 limit);

#endif
