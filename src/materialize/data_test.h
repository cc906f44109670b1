/* Running one singular or generic test. */
#ifndef TRANSFORMER_MATERIALIZE_DATA_TEST_H
#define TRANSFORMER_MATERIALIZE_DATA_TEST_H

#include "materialize/materialize.h"
#include "materialize/test_failures.h"

/* If pending is not NULL, the failing rows are held there rather than stored. */
extern NodeResult *data_test_run(const Build *build, const ProjectNode *test,
								 PendingFailures *pending);

#endif
