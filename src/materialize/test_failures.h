/* A data test's failing rows: a sample, and store_failures. */
#ifndef TRANSFORMER_MATERIALIZE_TEST_FAILURES_H
#define TRANSFORMER_MATERIALIZE_TEST_FAILURES_H

#include "materialize/materialize.h"

/* A sample of the query's rows as JSON. If they cannot be read, warns and returns NULL. */
extern const char *failures_sample(Engine *engine, const char *query);

/* Stores the query's rows in the test's relation. Returns a query that reads them. */
extern const char *failures_store(const Build *build, const ProjectNode *test, const char *query);

/* Rows to be stored later, when the work that they were found in may have been rolled back. */
typedef struct PendingFailures PendingFailures;

/* Call it in the memory context and the transaction that will store the rows. */
extern PendingFailures *failures_expect(const Build *build, const ProjectNode *test);

/* Runs the query. Returns another that reads its rows, until failures_end_reading(). */
extern const char *failures_hold(PendingFailures *pending, const char *query);
extern void failures_end_reading(PendingFailures *pending);

/* Stores what was held, if anything, and frees it. Returns the error, or NULL. */
extern ErrorData *failures_store_held(PendingFailures *pending);

#endif
