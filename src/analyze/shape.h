/* A test's query as conditions on rows. */
#ifndef TRANSFORMER_ANALYZE_SHAPE_H
#define TRANSFORMER_ANALYZE_SHAPE_H

#include "nodes/parsenodes.h"

/*
 * What a test's query comes down to. It gives no rows if none of the relations'
 * rows meets the conditions or, given a key, if no two of those have the same.
 */
typedef struct TestShape
{
	List *relations;  /* OIDs, in the order that Vars number them */
	List *conditions; /* simplified as by the planner; all must hold */
	List *key;		  /* expressions, compared by their types' own equality */
	bool skips_null_keys;
} TestShape;

/* NULL for any other query. Views are seen through if it has been rewritten. */
extern TestShape *test_shape(Query *query);

#endif
