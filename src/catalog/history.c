/* Runs and their results. */
#include "postgres.h"

#include <limits.h>

#include "access/xact.h"
#include "utils/guc.h"

#include "catalog/history.h"
#include "catalog/query.h"

#define THAT_TARGET "project_id = $1::int AND target = $2"

static int history_runs = 100;

void
history_define_settings(void)
{
	DefineCustomIntVariable(
		"transformer.history_runs", "Sets how many runs of each target are kept in the history.",
		NULL, &history_runs, history_runs, 1, INT_MAX, PGC_USERSET, 0, NULL, NULL, NULL);
}

/* A snapshot that misses another run's rows would load them a second time. */
static void
check_snapshot_is_current(Value *id, Value *target)
{
#define LAST_RUN                                                                                       \
	"SELECT run_id, status, (SELECT count(*) FROM transformer_catalog.result WHERE run_id = r.run_id)" \
	" FROM transformer_catalog.run AS r WHERE " THAT_TARGET " ORDER BY run_id DESC LIMIT 1"
	static CatalogQuery seen = {2, LAST_RUN};
	static CatalogQuery latest = {2, LAST_RUN, .sees_latest = true};

	if (IsolationUsesXactSnapshot() &&
		!value_equals(catalog_query(&seen, id, target), catalog_query(&latest, id, target)))
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("could not serialize access due to a concurrent run of this target"),
				errhint("Begin a new transaction, and try again."));
}

int64
history_start_run(const TargetKey *key, const Value *run)
{
	static CatalogQuery interrupt = {2, "UPDATE transformer_catalog.run SET status = 'interrupted'"
										" WHERE " THAT_TARGET " AND status = 'running'"};
	static CatalogQuery prune = {3, "DELETE FROM transformer_catalog.run WHERE run_id IN ("
									"SELECT run_id FROM transformer_catalog.run WHERE " THAT_TARGET
									" ORDER BY run_id DESC OFFSET $3::int)"};
	static CatalogQuery start = {
		3, "INSERT INTO transformer_catalog.run (project_id, target, invocation_id, command,"
		   " arguments, planned, leader_pid, status, started_at)"
		   " SELECT $1::int, $2, invocation_id, command, arguments, planned, leader_pid, 'running',"
		   " started_at FROM json_populate_record(NULL::transformer_catalog.run, $3::json)"
		   " RETURNING run_id"};
	Value *id = value_int(key->project_id);
	Value *target = value_string(key->target);

	check_snapshot_is_current(id, target);
	catalog_query(&interrupt, id, target);
	catalog_query(&prune, id, target, value_int(history_runs - 1));
	return dict_get(catalog_first_row(catalog_query(&start, id, target, run)), "run_id")->integer;
}

void
history_add_results(int64 run_id, const Value *results)
{
	static CatalogQuery add = {
		2, "INSERT INTO transformer_catalog.result"
		   " SELECT $1::bigint, unique_id, name, resource_type, status, rows_affected, failures,"
		   " started_at, ended_at, message, compiled_sql, (failing_rows #>> '{}')::jsonb, details"
		   " FROM json_populate_recordset(NULL::transformer_catalog.result, $2::json)"};

	catalog_query(&add, value_int(run_id), results);
}

void
history_end_run(int64 run_id, const char *status)
{
	static CatalogQuery end = {2, "UPDATE transformer_catalog.run SET status = $2,"
								  " ended_at = clock_timestamp() WHERE run_id = $1::bigint"};

	catalog_query(&end, value_int(run_id), value_string(status));
}

Value *
history_latest_run(const TargetKey *key)
{
	static CatalogQuery latest = {2, "SELECT * FROM transformer_catalog.run WHERE " THAT_TARGET
									 " ORDER BY run_id DESC LIMIT 1"};

	return catalog_first_row(
		catalog_query(&latest, value_int(key->project_id), value_string(key->target)));
}

bool
history_has_run(int32 project_id, int64 run_id)
{
	static CatalogQuery find = {
		2,
		"SELECT FROM transformer_catalog.run WHERE project_id = $1::int AND run_id = $2::bigint"};

	return catalog_query(&find, value_int(project_id), value_int(run_id))->list.count > 0;
}

Value *
history_results(int64 run_id)
{
	static CatalogQuery results = {
		1, "SELECT unique_id, name, resource_type, status, rows_affected, failures, started_at,"
		   " ended_at, ended_at - started_at AS duration,"
		   " date_part('epoch', ended_at - started_at) AS seconds, message, compiled_sql, details"
		   " FROM transformer_catalog.result WHERE run_id = $1::bigint"
		   " ORDER BY ended_at, unique_id"};

	return catalog_query(&results, value_int(run_id));
}

Value *
history_failing_rows(const TargetKey *key, const char *test)
{
	static CatalogQuery latest = {
		3, "SELECT (SELECT jsonb_agg(sample::text) FROM jsonb_array_elements(failing_rows) sample)"
		   " AS samples FROM transformer_catalog.result JOIN transformer_catalog.run USING (run_id)"
		   " WHERE " THAT_TARGET " AND $3 IN (unique_id, name) AND result.status <> 'skipped'"
		   " AND resource_type IN ('test', 'unit_test') ORDER BY run_id DESC, unique_id LIMIT 1"};
	Value *row = catalog_first_row(catalog_query(&latest, value_int(key->project_id),
												 value_string(key->target), value_string(test)));

	if (row == NULL)
		return NULL;
	return value_is_missing(dict_get(row, "samples")) ? value_list() : dict_get(row, "samples");
}
