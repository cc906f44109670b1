/* Finding an artifact by its name, and what several of them have in common. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/timestamp.h"

#include "artifact/artifact.h"
#include "artifact/internal.h"
#include "base/json.h"
#include "base/secrets.h"
#include "base/temporal.h"
#include "project/tools.h"
#include "run/workspace.h"

typedef struct Artifact
{
	const char *name;
	char *(*write)(const ArtifactRequest *request);
} Artifact;

static const Artifact artifacts[] = {
	{"manifest.json", artifact_manifest},
	{"run_results.json", artifact_run_results},
	{"catalog.json", artifact_catalog},
	{"sources.json", artifact_sources},
	{"index.html", artifact_page},
	{"lineage.mmd", artifact_mermaid},
	{"semantic_manifest.json", artifact_semantic_manifest},
	{"graph_summary.json", artifact_graph_summary},
};

static const Artifact *
find_artifact(const char *name)
{
	StringInfoData names;

	initStringInfo(&names);
	for (size_t i = 0; i < lengthof(artifacts); i++)
	{
		if (strcmp(artifacts[i].name, name) == 0)
			return &artifacts[i];
		appendStringInfo(&names, "%s%s", i > 0 ? ", " : "", artifacts[i].name);
	}
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT), errmsg("unknown artifact \"%s\"", name),
			errhint("Use one of %s.", names.data));
}

static ArtifactRequest
read_request(const Value *arguments)
{
	const Workspace *workspace = workspace_open("parse", arguments, PROJECT_READ);
	ArtifactRequest request = {
		.name = dict_get_str(arguments, "project"),
		.workspace = workspace,
		.project = workspace->project,
		.key = workspace->build.target,
		.run_id = dict_get(arguments, "run_id"),
		.has_row_values = dict_get_bool(arguments, "failing_rows", false),
		.version = workspace->setup->version,
	};

	if (dict_get(arguments, "run") != NULL)
		request.given_run = given_run_read(request.project, dict_get(arguments, "run"));
	if (request.run_id != NULL && recall_run(&request.key, RUN_ANY, request.run_id) == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("target \"%s\" of project \"%s\" has no run %s in its history",
					   request.key.target, request.name, value_str(request.run_id)));
	return request;
}

Value *
command_artifact(const Value *arguments)
{
	const Artifact *artifact = find_artifact(dict_get_str(arguments, "name"));
	ArtifactRequest request = read_request(arguments);

	return value_long_string(artifact->write(&request));
}

/* Parsing is most of an artifact's cost, and these share it. */
Value *
command_artifacts(const Value *arguments)
{
	ArtifactRequest request = read_request(arguments);
	Value *rows = value_list();
	ListCell *cell;

	foreach (cell, value_strings(dict_get(arguments, "names")))
	{
		Value *row = value_dict();

		dict_set_str(row, "name", lfirst(cell));
		dict_set(row, "content", value_long_string(find_artifact(lfirst(cell))->write(&request)));
		value_append(rows, row);
	}
	return rows;
}

const Value *
artifact_run(const ArtifactRequest *request)
{
	return request->given_run != NULL ? request->given_run
									  : recall_run(&request->key, RUN_OF_NODES, request->run_id);
}

const Value *
artifact_compiled_sql(const ArtifactRequest *request)
{
	Value *compiled = value_dict();
	ListCell *cell;

	if (request->given_run == NULL)
		return recall_compiled_sql(&request->key, request->version, request->run_id);
	foreach (cell, sequence_items(dict_get(request->given_run, "results")))
		if (dict_get_str(lfirst(cell), "compiled_sql") != NULL)
			dict_store(compiled, dict_get(lfirst(cell), "unique_id"),
					   dict_get(lfirst(cell), "compiled_sql"));
	return compiled;
}

/*
 * A short secret may happen to occur in what ties an artifact together,
 * or fits it to its schema.
 */
#define STRUCTURAL_KEYS                                                                            \
	"unique_id, id, resource_type, status, depends_on, parents, parent_map, child_map, "           \
	"attached_node, dbt_schema_version, dbt_version, invocation_id, invocation_started_at, "       \
	"generated_at, started_at, timing, max_loaded_at, snapshotted_at, succeeded_at, changed_at"

static Value *
without_secrets(Value *value)
{
	Value *masked;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (value_is_sequence(value))
	{
		masked = value_list();
		for (int i = 0; i < value->list.count; i++)
			value_append(masked, without_secrets(value->list.items[i]));
		return masked;
	}
	if (!value_is(value, VALUE_DICT))
		return value_is(value, VALUE_STRING) ? secrets_mask_value(value) : value;

	masked = value_dict();
	for (int i = 0; i < dict_count(value); i++)
	{
		Value *key = dict_key_at(value, i);
		Value *item = dict_value_at(value, i);

		dict_store(masked, key,
				   words_contain(STRUCTURAL_KEYS, value_str(key)) ? item : without_secrets(item));
	}
	return masked;
}

char *
artifact_json(Value *artifact)
{
	return json_write(secrets_exist() ? without_secrets(artifact) : artifact,
					  &(JsonStyle){.iso_times = true});
}

Value *
artifact_time(const Value *instant)
{
	StringInfoData text;

	initStringInfo(&text);
	temporal_print_iso(&text, value_naive_datetime(value_timestamp(instant)), "T",
					   strlen("12:34:56.789012"));
	appendStringInfoChar(&text, 'Z');
	return value_string_from(&text);
}

Value *
artifact_create(const ArtifactRequest *request, const char *schema, const Value *run)
{
	const Invocation *invocation = request->project->invocation;
	TemplateContext *context =
		context_create(invocation, NULL, request->project->name, CONTEXT_YAML);
	Value *artifact = value_dict();
	Value *metadata = value_dict();

	dict_set_str(metadata, "dbt_schema_version",
				 psprintf("https://schemas.getdbt.com/dbt/%s.json", schema));
	dict_set(metadata, "dbt_version", context_get(context, "dbt_version"));
	dict_set(metadata, "generated_at", artifact_time(value_utc_datetime(GetCurrentTimestamp())));
	dict_set_str(metadata, "invocation_id",
				 run != NULL ? dict_get_str(run, "invocation_id") : invocation->id);
	dict_set(metadata, "invocation_started_at",
			 artifact_time(run != NULL ? dict_get(run, "started_at")
									   : value_utc_datetime(invocation->started_at)));
	dict_set(metadata, "env", invocation_metadata(invocation));
	dict_set(artifact, "metadata", metadata);
	return artifact;
}

bool
artifact_is_drawn(const ProjectNode *node)
{
	return node->type != RESOURCE_TEST && node->type != RESOURCE_UNIT_TEST &&
		   node->type != RESOURCE_OPERATION;
}
