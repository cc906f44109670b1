/* The SQL-callable function that gives artifacts. */
#include "postgres.h"

#include "api/call.h"
#include "artifact/artifact.h"

SQL_FUNCTION(artifact);
