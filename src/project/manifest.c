/* Nodes as the dicts of dbt's manifest, which templates read as "model" and "graph". */
#include "postgres.h"

#include "miscadmin.h"

#include "base/bounds.h"
#include "base/digest.h"
#include "project/parser.h"

/* dbt identifies a larger seed by its path. */
#define LARGEST_HASHED_SEED MEGABYTE

/* Where in "graph" each type is; unit tests are not. */
static const char *const graph_sections[RESOURCE_TYPE_COUNT] = {
	[RESOURCE_MODEL] = "nodes",
	[RESOURCE_SEED] = "nodes",
	[RESOURCE_SNAPSHOT] = "nodes",
	[RESOURCE_TEST] = "nodes",
	[RESOURCE_OPERATION] = "nodes",
	[RESOURCE_ANALYSIS] = "nodes",
	[RESOURCE_SOURCE] = "sources",
	[RESOURCE_EXPOSURE] = "exposures",
	[RESOURCE_METRIC] = "metrics",
	[RESOURCE_SEMANTIC_MODEL] = "semantic_models",
	[RESOURCE_SAVED_QUERY] = "saved_queries",
};

static Value *
macro_ids(const List *macros)
{
	Value *ids = value_dict();
	ListCell *cell;

	foreach (cell, macros)
		dict_set(ids, macro_unique_id(lfirst(cell)), value_none());
	return dict_keys(ids, false);
}

/* The ids of the macros that the node's own code calls by name. */
List *
manifest_called_macros(const Project *project, const ProjectNode *node)
{
	return value_strings(macro_ids(node_callees(project, node)));
}

static Value *
depends_on(const Project *project, const ProjectNode *node)
{
	Value *result = value_dict();
	Value *parents = value_list();
	ListCell *cell;

	foreach (cell, node->parents)
		value_append(parents, value_string(((const ProjectNode *) lfirst(cell))->unique_id));
	dict_set(result, "macros", macro_ids(node_callees(project, node)));
	dict_set(result, "nodes", parents);
	return result;
}

static void
add_references(Value *result, const Draft *draft)
{
	Value *refs = value_list();
	Value *sources = value_list();
	Value *metrics = value_list();
	ListCell *cell;

	foreach (cell, draft->references)
	{
		const Reference *reference = lfirst(cell);
		Value *entry = reference->kind == REFERENCE_REF ? value_dict() : value_list();

		if (reference->kind == REFERENCE_REF)
		{
			dict_set_str(entry, "name", reference->name);
			dict_set_str(entry, "package", reference->package);
			dict_set(entry, "version",
					 reference->version != NULL ? value_copy(reference->version) : value_none());
			value_append(refs, entry);
		}
		else if (reference->kind == REFERENCE_SOURCE)
		{
			value_append(entry, value_string(reference->source_name));
			value_append(entry, value_string(reference->name));
			value_append(sources, entry);
		}
		else if (reference->kind == REFERENCE_METRIC)
		{
			value_append(entry, value_string(reference->name));
			value_append(metrics, entry);
		}
	}
	dict_set(result, "refs", refs);
	dict_set(result, "sources", sources);
	dict_set(result, "metrics", metrics);
}

static Value *
checksum(const Draft *draft)
{
	const char *text = draft->file->text;
	Value *result = value_dict();

	if (draft->subject != NULL)
	{
		dict_set_str(result, "name", "none");
		dict_set_str(result, "checksum", "");
	}
	else if (strnlen(text, LARGEST_HASHED_SEED + 1) > LARGEST_HASHED_SEED)
	{
		dict_set_str(result, "name", "path");
		dict_set_str(result, "checksum", draft->file->original);
	}
	else
	{
		dict_set_str(result, "name", "sha256");
		dict_set_str(result, "checksum", sha256_encoded(text_strip(text), "hex"));
	}
	return result;
}

const char *
node_relation_text(const Project *project, const ProjectNode *node)
{
	if (node->type != RESOURCE_SOURCE &&
		!(node_has_type(node, TYPES_WITH_CODE) && node_has_relation(node)))
		return NULL;
	return value_str(node_relation_value(project, node));
}

static void
add_relation(Value *result, const Project *project, const ProjectNode *node)
{
	dict_set_str(result, "database", node_written_name(node)->database);
	dict_set_str(result, "schema", node_written_name(node)->schema);
	dict_set_str(result, "relation_name", node_relation_text(project, node));
}

Value *
node_to_value(const Project *project, const ProjectNode *node)
{
	const Draft *draft = (const Draft *) node;
	Value *result = value_copy(node->fields);

	dict_set_str(result, "name", node->name);
	dict_set_str(result, "resource_type", resource_type_name(node->type));
	dict_set_str(result, "package_name", node->package);
	dict_set_str(result, "unique_id", node->unique_id);
	dict_set(result, "fqn", value_string_list(node->fqn));
	dict_set(result, "tags", value_string_list(node->tags));
	dict_set(result, "config", value_copy(node->config_dict));
	dict_set(result, "unrendered_config", config_without_defaults(draft));

	if (node_has_type(node, TYPES_WITH_CODE | TYPE_BIT(RESOURCE_SOURCE)))
		add_relation(result, project, node);
	if (node_has_type(node, TYPES_WITH_CODE))
	{
		dict_set_str(result, "alias", node_written_name(node)->identifier);
		dict_set_str(result, "raw_code", node->type == RESOURCE_SEED ? "" : node->raw_code);
		dict_set(result, "checksum", checksum(draft));
	}
	if (node->type == RESOURCE_UNIT_TEST)
		dict_set_str(result, "schema", node_written_name(node)->schema);
	if (node->type != RESOURCE_SOURCE)
	{
		dict_set(result, "depends_on", depends_on(project, node));
		add_references(result, draft);
	}
	return result;
}

static void
remove_none(Value *dict)
{
	for (int i = dict_count(dict) - 1; i >= 0; i--)
	{
		if (value_is(dict_value_at(dict, i), VALUE_NONE))
			dict_delete(dict, dict_key_at(dict, i));
	}
}

Value *
manifest_model(const Project *project, const ProjectNode *node)
{
	Value *model = node_to_value(project, node);
	const Value *columns = dict_get(model, "columns");
	ListCell *cell;

	remove_none(model);
	remove_none(dict_get(model, "config"));
	for (int i = 0; i < dict_count(columns); i++)
		remove_none(dict_value_at(columns, i));
	foreach (cell, sequence_items(dict_get(model, "refs")))
		remove_none(lfirst(cell));
	return model;
}

Value *
macro_to_value(const Project *project, const Macro *macro)
{
	const Package *package = macro->is_builtin ? NULL : package_named(project, macro->package);
	const char *path = macro->file + (package != NULL ? strlen(package->folder) : 0);
	Value *result = value_dict();
	Value *dependencies = value_dict();

	dict_set_str(result, "name", macro->name);
	dict_set_str(result, "resource_type", "macro");
	dict_set_str(result, "package_name", macro->package);
	dict_set_str(result, "path", path);
	dict_set_str(result, "original_file_path", path);
	dict_set_str(result, "unique_id", macro_unique_id(macro));
	dict_set_str(result, "macro_sql", macro->text);
	dict_set(dependencies, "macros", macro_ids(macro_callees(project, macro)));
	dict_set(result, "depends_on", dependencies);
	dict_set_str(result, "description", "");
	dict_set(result, "meta", value_dict());
	dict_set(result, "arguments", value_list());
	return result;
}

Value *
project_groups(const Project *project)
{
	const Value *registry = project->index->groups;
	Value *groups = value_dict();
	ListCell *name;
	ListCell *cell;

	foreach (name, registry_names(registry))
		foreach (cell, registry_get(registry, lfirst(name)))
			dict_set(groups, dict_get_str(lfirst(cell), "unique_id"), value_copy(lfirst(cell)));
	return groups;
}

Value *
manifest_graph(const Project *project)
{
	Value *graph = value_dict();
	ListCell *cell;

	for (int type = 0; type < RESOURCE_TYPE_COUNT; type++)
		if (graph_sections[type] != NULL)
			dict_set(graph, graph_sections[type], value_dict());
	dict_set(graph, "groups", project_groups(project));
	dict_set(graph, "functions", value_dict());

	foreach (cell, project->nodes)
	{
		const ProjectNode *node = lfirst(cell);

		CHECK_FOR_INTERRUPTS();
		if (graph_sections[node->type] != NULL)
			dict_set(dict_get(graph, graph_sections[node->type]), node->unique_id,
					 node_to_value(project, node));
	}
	return graph;
}
