/* Running singular and generic tests. */
#ifndef TRANSFORMER_MATERIALIZE_DATA_TEST_H
#define TRANSFORMER_MATERIALIZE_DATA_TEST_H

#include "materialize/materialize.h"
#include "materialize/test_failures.h"

typedef struct DataTest
{
	const ProjectNode *node;
	PendingFailures *pending; /* if not NULL, the failing rows are held there rather than stored */
	NodeResult *result;		  /* NULL until it has run */
} DataTest;

/* Together, so that tests of one relation can share their work. */
extern void data_tests_run(const Build *build, const List *tests);

/* Drops the indexes that the node's table was given for tests that it no longer has. */
extern void data_tests_retire_indexes(Engine *engine, const ProjectNode *node);

#endif
