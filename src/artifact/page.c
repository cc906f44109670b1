/* index.html: the files under page/ with the project and its last run, as one document. */
#include "postgres.h"

#include "miscadmin.h"

#include "artifact/internal.h"
#include "base/digest.h"
#include "context/embedded.h"
#include "graph/graph.h"
#include "project/tools.h"

/* What the page tells of a node beside its declaration. The dicts are by unique id. */
typedef struct Findings
{
	const Value *run;
	const Value *results;
	const Value *freshness;
	const Value *compiled_sql;
} Findings;

static void
copy_keys(Value *to, const Value *from, const char *keys)
{
	for (int i = 0; i < dict_count(from); i++)
		if (words_contain(keys, value_str(dict_key_at(from, i))))
			dict_store(to, dict_key_at(from, i), dict_value_at(from, i));
}

static Value *
column_entry(const char *name, const char *type, const char *description)
{
	Value *entry = value_dict();

	dict_set_str(entry, "name", name);
	dict_set_str(entry, "type", type);
	dict_set_str(entry, "description", description);
	return entry;
}

/* Those of the relation, then those that are only declared. */
static Value *
describe_columns(const Project *project, const ProjectNode *node)
{
	const Value *actual = dict_get(catalog_entry(project, node), "columns");
	const Value *declared = dict_get(node->fields, "columns");
	Value *entries = value_list();

	for (int i = 0; i < dict_count(actual); i++)
	{
		const Value *column = dict_value_at(actual, i);
		const char *name = dict_get_str(column, "name");

		value_append(entries, column_entry(name, dict_get_str(column, "type"),
										   text_or(dict_get(declared, name), "description",
												   dict_get_str(column, "comment"))));
	}
	for (int i = 0; i < dict_count(declared); i++)
	{
		const Value *column = dict_value_at(declared, i);

		if (dict_lookup(actual, dict_key_at(declared, i)) == NULL)
			value_append(entries, column_entry(dict_get_str(column, "name"),
											   dict_get_str(column, "data_type"),
											   dict_get_str(column, "description")));
	}
	return entries;
}

/* A source that the run did not check shows its latest check, which has no place in the timeline.
 */
static Value *
describe_result(const Findings *findings, const ProjectNode *node)
{
	const Value *row = dict_get(findings->results, node->unique_id);
	Value *result = value_dict();

	if (row != NULL)
		dict_set(result, "start",
				 value_float((double) (value_timestamp(dict_get(row, "started_at")) -
									   value_timestamp(dict_get(findings->run, "started_at"))) /
							 USECS_PER_SEC));
	else if (node->type == RESOURCE_SOURCE)
		row = dict_get(findings->freshness, node->unique_id);
	copy_keys(result, row, "status, seconds, message, rows_affected, failures");
	return row != NULL ? result : value_none();
}

static Value *
describe_node(const Project *project, const Findings *findings, const ProjectNode *node)
{
	Value *entry = value_dict();
	Value *parents = value_list();
	ListCell *cell;

	foreach (cell, node->parents)
		value_append(parents, value_string(((const ProjectNode *) lfirst(cell))->unique_id));
	dict_set_str(entry, "id", node->unique_id);
	dict_set_str(entry, "label", node_search_name(node));
	dict_set_str(entry, "type", resource_type_name(node->type));
	dict_set(entry, "is_drawn", value_bool(artifact_is_drawn(node)));
	dict_set_str(entry, "materialized", node_materialization(node));
	dict_set_str(entry, "relation", node_relation_text(project, node));
	dict_set_str(entry, "file", node->file);
	dict_set_str(entry, "description", dict_get_str(node->fields, "description"));
	dict_set(entry, "tags", value_string_list(node->tags));
	dict_set(entry, "parents", parents);
	dict_set(entry, "columns", describe_columns(project, node));
	dict_set_str(entry, "code", node->type != RESOURCE_SEED ? node->raw_code : NULL);
	dict_set_str(entry, "sql", dict_get_str(findings->compiled_sql, node->unique_id));
	dict_set(entry, "result", describe_result(findings, node));
	return entry;
}

static Value *
describe_run(const Value *run)
{
	Value *entry = value_dict();

	if (run == NULL)
		return value_none();
	copy_keys(entry, run, "run_id, command, status, seconds");
	dict_set(entry, "started_at", artifact_time(dict_get(run, "started_at")));
	return entry;
}

static Value *
describe_subject(const ArtifactRequest *request)
{
	const Value *run = recall_run(&request->key, RUN_OF_NODES, request->run_id);
	Findings findings = {
		.run = run,
		.results = recall_results(run),
		.freshness = recall_results(recall_run(&request->key, RUN_OF_SOURCES, request->run_id)),
		.compiled_sql = recall_compiled_sql(&request->key, request->run_id),
	};
	Value *data = value_dict();
	Value *nodes = value_list();
	ListCell *cell;

	foreach (cell, graph_order(request->project))
	{
		CHECK_FOR_INTERRUPTS();
		value_append(nodes, describe_node(request->project, &findings, lfirst(cell)));
	}
	dict_set_str(data, "project", request->name);
	dict_set_str(data, "target", request->key.target);
	dict_set(data, "run", describe_run(run));
	dict_set(data, "nodes", nodes);
	return data;
}

/* Without a "<", nothing in the JSON can end its script element or start a comment. */
static Value *
inert_json(Value *data)
{
	StringInfoData out;

	initStringInfo(&out);
	for (const char *at = artifact_json(data); *at != '\0'; at++)
	{
		if (*at == '<')
			appendStringInfoString(&out, "\\u003c");
		else
			appendStringInfoChar(&out, *at);
	}
	return value_string_from(&out);
}

static Value *
joined_files(const char *extension)
{
	StringInfoData text;

	initStringInfo(&text);
	for (const EmbeddedFile *file = page_files; file->path != NULL; file++)
		if (strcmp(strrchr(file->path, '.'), extension) == 0)
			appendStringInfoString(&text, file->text);
	return value_string_from(&text);
}

/* With the hash by which the page's Content-Security-Policy allows this text and no other. */
static void
provide_inline(TemplateContext *context, const char *name, Value *code)
{
	const char *hash = sha256_encoded(value_str(code), "base64");

	context_set(context, name, code);
	context_set(context, psprintf("%s_hash", name), value_string(hash));
}

char *
artifact_page(const ArtifactRequest *request)
{
	const Project *project = request->project;
	TemplateContext *context =
		context_create(project->invocation, NULL, project->name, CONTEXT_YAML);

	provide_inline(context, "style", joined_files(".css"));
	provide_inline(context, "script", joined_files(".js"));
	context_set(context, "data", inert_json(describe_subject(request)));
	return context_render_text(context, value_str(joined_files(".html")), "index.html", 1);
}
