/* The SQL-callable functions of the lakehouse standard. */
#include "postgres.h"

#include "nodes/nodeFuncs.h"

#include "api/call.h"
#include "run/commands.h"
#include "standard/hash.h"
#include "standard/raw_table.h"

SQL_FUNCTION(check);
SQL_FUNCTION(create_raw_table);
SQL_FUNCTION(add_partitions);

PG_FUNCTION_INFO_V1(transformer_xxhash64);

/* The types come from the call's expression, which alone has a numeric's precision. */
Datum
transformer_xxhash64(PG_FUNCTION_ARGS)
{
	const Node *call = fcinfo->flinfo->fn_expr;
	uint64 hash = SPARK_HASH_SEED;

	if (call == NULL || !IsA(call, FuncExpr))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("could not determine the types of the values to hash"));
	for (int i = 0; i < PG_NARGS(); i++)
	{
		const Node *argument = list_nth(((const FuncExpr *) call)->args, i);

		if (!PG_ARGISNULL(i))
			hash = spark_hash(hash, PG_GETARG_DATUM(i), exprType(argument), exprTypmod(argument));
	}
	PG_RETURN_INT64((int64) hash);
}
