/* What earlier runs of a target found. */
#include "postgres.h"

#include "base/secrets.h"
#include "catalog/history.h"
#include "catalog/query.h"
#include "catalog/recall.h"

#define TARGET_RESULTS                                                                             \
	"transformer_catalog.result JOIN transformer_catalog.run USING (run_id) WHERE " THAT_TARGET

#define LATEST_RUN(condition)                                                                      \
	"SELECT *,"                                                                                    \
	" date_part('epoch', coalesce(ended_at, (SELECT max(n.ended_at)"                               \
	" FROM transformer_catalog.result n WHERE n.run_id = r.run_id), started_at) - started_at)"     \
	" AS seconds FROM transformer_catalog.run r WHERE " THAT_TARGET " AND " condition              \
	" AND run_id = coalesce($3::bigint, run_id) ORDER BY run_id DESC LIMIT 1"

/* A dict by unique id of one column of each row, or of the whole row if column is NULL. */
static Value *
by_unique_id(const Value *rows, const char *column)
{
	Value *dict = value_dict();

	for (int i = 0; i < rows->list.count; i++)
	{
		Value *row = rows->list.items[i];

		dict_store(dict, dict_get(row, "unique_id"), column != NULL ? dict_get(row, column) : row);
	}
	return dict;
}

Value *
recall_run(const TargetKey *key, RunKind kind, const Value *run_id)
{
	static CatalogQuery latest[] = {
		[RUN_ANY] = {3, LATEST_RUN("true")},
		[RUN_STARTED] = {3, LATEST_RUN("refusal IS NULL")},
		[RUN_OF_NODES] = {3, LATEST_RUN("refusal IS NULL AND command <> 'freshness'")},
		[RUN_OF_SOURCES] = {3, LATEST_RUN("refusal IS NULL AND (command = 'freshness'"
										  " OR arguments @> '{\"require_fresh\": true}')")},
	};
	Value *run = catalog_first_row(catalog_query(&latest[kind], TARGET(key), run_id));

	/* A run that 0.1.0 stored may still have its secrets. */
	if (value_is_missing(dict_get(run, "masked_vars")))
		secrets_collect(dict_get(run, "arguments"));
	return run;
}

Value *
recall_results(const Value *run)
{
	return by_unique_id(
		run != NULL ? history_results(dict_get(run, "run_id")->integer) : value_list(), NULL);
}

Value *
recall_compiled_sql(const TargetKey *key, const Value *run_id)
{
	static CatalogQuery latest = {
		3, "SELECT unique_id, compiled_sql FROM transformer_catalog.result"
		   " WHERE (run_id, unique_id) IN (SELECT max(run_id), unique_id FROM " TARGET_RESULTS
		   " AND compiled_sql IS NOT NULL AND run_id <= coalesce($3::bigint, run_id)"
		   " GROUP BY unique_id)"};

	return by_unique_id(catalog_query(&latest, TARGET(key), run_id), "compiled_sql");
}
