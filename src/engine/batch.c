/* What every engine's batches share: SQL about keys, and questions that may fail. */
#include "postgres.h"

#include "engine/batch.h"

char *
key_is_wholly_null(const List *key)
{
	StringInfoData sql;
	ListCell *cell;

	Assert(key != NIL);
	initStringInfo(&sql);
	foreach (cell, key)
		appendStringInfo(&sql, "%s(%s) is null", sql.len > 0 ? " and " : "(",
						 ((const KeyPart *) lfirst(cell))->sql);
	appendStringInfoChar(&sql, ')');
	return sql.data;
}

char *
key_as_text(const List *key, const char *prefix)
{
	StringInfoData sql;
	ListCell *cell;

	initStringInfo(&sql);
	foreach (cell, key)
		appendStringInfo(&sql, "%scoalesce(cast(%s%s as varchar), 'null')",
						 sql.len > 0 ? " || ', ' || " : "", prefix,
						 ((const KeyPart *) lfirst(cell))->sql);
	return sql.data;
}

char *
key_describe(const List *key, const char *text)
{
	StringInfoData names;
	ListCell *cell;

	initStringInfo(&names);
	foreach (cell, key)
	{
		const KeyPart *part = lfirst(cell);

		appendStringInfo(&names, "%s%s", names.len > 0 ? ", " : "",
						 part->column != NULL ? part->column : part->sql);
	}
	return psprintf("(%s)=(%s)", names.data, text);
}

void
key_refuse_ambiguous(const List *key, const Value *matches)
{
	if (matches->list.count > 0)
		ereport(ERROR, errcode(ERRCODE_CARDINALITY_VIOLATION),
				errmsg("cannot merge a row whose partly null key matches several rows"),
				errdetail("Key %s matches %s rows of the table.",
						  key_describe(key, value_str(result_cell(matches, 0, 0))),
						  value_str(result_cell(matches, 0, 1))),
				errhint("Delete all but one of them, add a column to the unique_key, or build with "
						"full_refresh."));
}

bool
batch_ask(TransactionBody question, void *arg)
{
	ErrorData *error = transaction_try(question, arg);

	if (error == NULL)
		return true;
	switch (ERRCODE_TO_CATEGORY(error->sqlerrcode))
	{
		case ERRCODE_CONNECTION_EXCEPTION:
		case ERRCODE_INSUFFICIENT_RESOURCES:
		case ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE:
		case ERRCODE_OPERATOR_INTERVENTION:
		case ERRCODE_SYSTEM_ERROR:
		case ERRCODE_TRANSACTION_ROLLBACK:
			ReThrowError(error);
		default:
			return false;
	}
}
