/* The materializations that replace a relation whole: view, table and materialized view. */
#include "postgres.h"

#include "materialize/dependents.h"
#include "materialize/sharing.h"

/* dbt's own materializations would call these; ours have no SQL text for them to shape. */
static const char *const table_macros[] = {
	"get_create_table_as_sql", "create_table_as", "create_indexes", "get_create_index_sql", NULL,
};
static const char *const view_macros[] = {"get_create_view_as_sql", "create_view_as", NULL};
static const char *const materialized_view_macros[] = {
	"get_create_materialized_view_as_sql",
	"refresh_materialized_view",
	NULL,
};

void
job_build_table(Job *job, const char *query)
{
	const SharedCtes *shared_ctes = sharing_find(job);
	TableSpec *spec = job_table_spec(job, query);

	job_warn_of_override(job, table_macros);
	spec->shared_ctes = shared_ctes;
	job->candidate = job->engine->methods->create_table(job->engine, spec);
}

static void
report_rows(Job *job, int64 rows)
{
	job->result->rows_affected = rows;
	job->result->message = psprintf("SELECT " INT64_FORMAT, rows);
}

void
materialize_table(Job *job)
{
	job_build_table(job, job->sql);
	report_rows(job, job->candidate->rows);
}

void
materialize_view(Job *job)
{
	job_warn_of_override(job, view_macros);
	dependents_restore(
		job->build, job->engine->methods->create_view(job->engine, job_table_spec(job, job->sql)));
	job->result->message = "CREATE VIEW";
}

/* Returns false if the view is to be left as it is. */
static bool
may_change_indexes(const Job *job)
{
	const char *policy = job->node->config.on_configuration_change;
	bool is_skipped = policy != NULL && strcmp(policy, "continue") == 0;

	if (policy == NULL || strcmp(policy, "apply") == 0)
		return true;
	ereport(is_skipped ? WARNING : ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("the indexes config has changed, and on_configuration_change is \"%s\"", policy),
			errhint("Set it to \"apply\", or build with full_refresh."));
	return false;
}

void
materialize_materialized_view(Job *job)
{
	const EngineMethods *methods = job->engine->methods;
	TableSpec *spec = job_table_spec(job, job->sql);
	bool is_kept = job->existing == RELATION_MATERIALIZED_VIEW && !job->full_refresh;

	job_warn_of_override(job, materialized_view_macros);
	if (methods->create_materialized_view == NULL)
		job_refuse(job, "materialized views");
	if (is_kept && !methods->has_indexes(job->engine, &job->target, spec->indexes) &&
		!may_change_indexes(job))
		job->result->message =
			psprintf("skip %s", engine_quote_relation(job->engine, &job->target));
	else if (is_kept && methods->refresh_materialized_view(job->engine, spec))
		job->result->message = "REFRESH MATERIALIZED VIEW";
	else
	{
		int64 rows;

		dependents_restore(job->build, methods->create_materialized_view(job->engine, spec, &rows));
		report_rows(job, rows);
	}
}
