/* The SQL-callable functions. */
#include "postgres.h"

#include "api/call.h"
#include "run/commands.h"

SQL_FUNCTION(load);
SQL_FUNCTION(load_files);
SQL_FUNCTION(configure);
SQL_FUNCTION(drop);
SQL_FUNCTION(grant);
SQL_FUNCTION(revoke);
SQL_FUNCTION(build);
SQL_FUNCTION(run);
SQL_FUNCTION(test);
SQL_FUNCTION(seed);
SQL_FUNCTION(snapshot);
SQL_FUNCTION(freshness);
SQL_FUNCTION(retry);
SQL_FUNCTION(operation);
SQL_FUNCTION(results);
SQL_FUNCTION(failures);
SQL_FUNCTION(ls);
SQL_FUNCTION(compile);
SQL_FUNCTION(nodes);
SQL_FUNCTION(show);
SQL_FUNCTION(render);
SQL_FUNCTION(tap);
SQL_FUNCTION(drop_orphans);
