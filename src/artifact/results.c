/* run_results.json and sources.json, from the history. */
#include "postgres.h"

#include "miscadmin.h"

#include "artifact/internal.h"
#include "base/json.h"
#include "base/temporal.h"
#include "catalog/history.h"
#include "project/tools.h"
#include "run/hooks.h"

static const Value *
require_run(const ArtifactRequest *request, RunKind kind)
{
	const Value *run = recall_run(&request->key, kind, request->run_id);

	if (run == NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				kind == RUN_OF_SOURCES
					? errmsg("project \"%s\" has no check of freshness to report on target \"%s\"",
							 request->name, request->key.target)
					: errmsg("project \"%s\" has no run to report on target \"%s\"", request->name,
							 request->key.target),
				errhint("Call transformer_%s() first.",
						kind == RUN_OF_SOURCES ? "freshness" : "build"));
	return run;
}

static Value *
timing(const Value *row)
{
	bool is_skipped = node_status_from_name(dict_get_str(row, "status")) == NODE_SKIPPED;
	Value *phases = value_list();
	ListCell *cell;

	foreach (cell, is_skipped ? NIL : result_row_phases(row))
	{
		Value *phase = lfirst(cell);

		dict_set(phase, "started_at", artifact_time(dict_get(phase, "started_at")));
		dict_set(phase, "completed_at", artifact_time(dict_get(phase, "completed_at")));
		value_append(phases, phase);
	}
	return phases;
}

static Value *
create_result(const Value *row)
{
	Value *result = value_dict();

	dict_set(result, "unique_id", dict_get(row, "unique_id"));
	dict_set(result, "status", dict_get(row, "status"));
	return result;
}

static void
add_execution(Value *result, const ProjectNode *node, const Value *row)
{
	dict_set(result, "timing", timing(row));
	dict_set_str(result, "thread_id", text_or(dict_get(row, "details"), "thread_id", MAIN_THREAD));
	dict_set(result, "execution_time", dict_get(row, "seconds"));
	dict_set(result, "adapter_response",
			 node != NULL ? adapter_response_of(node, row) : value_dict());
}

/* node is NULL if it has left the project since. */
static Value *
node_result(const Project *project, const ProjectNode *node, const Value *row)
{
	Value *result = create_result(row);
	Value *code = dict_get(row, "compiled_sql");
	Value *batches = dict_get(dict_get(row, "details"), "batch_results");

	add_execution(result, node, row);
	dict_set(result, "message", dict_get(row, "message"));
	dict_set(result, "failures", dict_get(row, "failures"));
	if (node != NULL && node->type == RESOURCE_OPERATION)
		dict_set(result, "failures",
				 value_int(node_status_from_name(dict_get_str(row, "status")) != NODE_SUCCESS));
	dict_set(result, "compiled", value_is_missing(code) ? value_none() : value_bool(true));
	dict_set(result, "compiled_code", code);
	dict_set_str(result, "relation_name", node != NULL ? node_relation_text(project, node) : NULL);
	dict_set(result, "batch_results", batches != NULL ? batches : value_none());
	dict_set(result, "overload_results", value_none());
	dict_update(result, dict_pick(dict_get(row, "details"), "overload_results"));
	return result;
}

/* Details are JSON, and so have their times as text. dbt writes these with an offset. */
static Value *
stored_time(const Value *details, const char *key)
{
	StringInfoData text;

	initStringInfo(&text);
	temporal_print_iso(&text, artifact_read_time(dict_get_str(details, key)), "T", 0);
	return value_string_from(&text);
}

static Value *
source_result(const Project *project, const ProjectNode *source, const Value *row)
{
	const Value *details = dict_get(row, "details");
	Value *result = create_result(row);
	Value *criteria = source != NULL ? dict_get(source->fields, "freshness") : NULL;

	if (value_is_missing(dict_get(details, "max_loaded_at")))
	{
		dict_set_str(result, "status", node_status_name(NODE_RUNTIME_ERROR));
		dict_set(result, "error", dict_get(row, "message"));
		return result;
	}
	dict_set(result, "max_loaded_at", stored_time(details, "max_loaded_at"));
	dict_set(result, "snapshotted_at", stored_time(details, "snapshotted_at"));
	dict_set(result, "max_loaded_at_time_ago_in_s", dict_get(details, "age"));
	dict_set(result, "criteria", value_is_missing(criteria) ? value_dict() : criteria);
	add_execution(result, source, row);
	return result;
}

static Value *
report(const ArtifactRequest *request, const char *schema, const Value *run, bool of_sources)
{
	const Value *rows = run == request->given_run
							? dict_get(run, "results")
							: history_results(dict_get(run, "run_id")->integer);
	Value *artifact = artifact_create(request, schema, run);
	Value *results = value_list();

	for (int i = 0; i < rows->list.count; i++)
	{
		const Value *row = rows->list.items[i];
		const ProjectNode *node = project_node(request->project, dict_get_str(row, "unique_id"));
		bool is_source =
			strcmp(dict_get_str(row, "resource_type"), resource_type_name(RESOURCE_SOURCE)) == 0;

		CHECK_FOR_INTERRUPTS();
		if (is_source == of_sources && !dict_get_bool(row, "is_unlisted", false))
			value_append(results,
						 (is_source ? source_result : node_result)(request->project, node, row));
	}
	dict_set(artifact, "results", results);
	dict_set(artifact, "elapsed_time", dict_get(run, "seconds"));
	return artifact;
}

/* The run's arguments under the names of dbt's flags. */
static Value *
flags(const ArtifactRequest *request, const Value *run)
{
	const RunOptions *options = run_options_read(dict_get(run, "arguments"));
	Value *result = run_options_as_flags(options);

	dict_set(result, "vars", json_restore_keys(dict_overlay(options->vars, NULL)));
	dict_set(result, "which", dict_get(run, "command"));
	dict_set_str(result, "target", request->key.target);
	return result;
}

char *
artifact_run_results(const ArtifactRequest *request)
{
	const Value *run =
		request->given_run != NULL ? request->given_run : require_run(request, RUN_OF_NODES);
	Value *artifact = report(request, "run-results/v6", run, false);

	dict_set(artifact, "args", dict_overlay(flags(request, run), dict_get(run, "flags")));
	return artifact_json(artifact);
}

char *
artifact_sources(const ArtifactRequest *request)
{
	return artifact_json(report(request, "sources/v3", require_run(request, RUN_OF_SOURCES), true));
}
