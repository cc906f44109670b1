/* Nodes as the dicts of dbt's manifest, which templates read as "model" and "graph". */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "base/bounds.h"
#include "base/digest.h"
#include "base/yaml_scalar.h"
#include "jinja/python.h"
#include "project/parser.h"
#include "project/semantic.h"

/* The key of "graph" that holds each type of node. */
static const char *const graph_sections[RESOURCE_TYPE_COUNT] = {
	[RESOURCE_MODEL] = "nodes",
	[RESOURCE_SEED] = "nodes",
	[RESOURCE_SNAPSHOT] = "nodes",
	[RESOURCE_TEST] = "nodes",
	[RESOURCE_UNIT_TEST] = "unit_tests",
	[RESOURCE_OPERATION] = "nodes",
	[RESOURCE_ANALYSIS] = "nodes",
	[RESOURCE_SOURCE] = "sources",
	[RESOURCE_EXPOSURE] = "exposures",
	[RESOURCE_METRIC] = "metrics",
	[RESOURCE_SEMANTIC_MODEL] = "semantic_models",
	[RESOURCE_SAVED_QUERY] = "saved_queries",
	[RESOURCE_FUNCTION] = "functions",
};

/* The keys of a node in the manifest that are not among its stored fields. */
typedef enum ComputedField
{
	FIELD_NAME,
	FIELD_RESOURCE_TYPE,
	FIELD_PACKAGE_NAME,
	FIELD_UNIQUE_ID,
	FIELD_FQN,
	FIELD_TAGS,
	FIELD_CONFIG,
	FIELD_UNRENDERED_CONFIG,
	FIELD_DATABASE,
	FIELD_SCHEMA,
	FIELD_RELATION_NAME,
	FIELD_ALIAS,
	FIELD_RAW_CODE,
	FIELD_CHECKSUM,
	FIELD_DEPENDS_ON,
	FIELD_REFS,
	FIELD_SOURCES,
	FIELD_METRICS,
	FIELD_FUNCTIONS,
	FIELD_PRIMARY_KEY,
	FIELD_DEPRECATION_DATE,
	FIELD_CONTRACT,
	FIELD_CONFIG_CALLS,
	FIELD_UNRENDERED_CONFIG_CALLS,
	FIELD_CREATED_AT,
	FIELD_BUILD_PATH,
	FIELD_COMPILED_PATH
} ComputedField;

#define TYPES_WITH_RELATION (TYPES_WITH_CODE | TYPE_BIT(RESOURCE_SOURCE))
#define TYPES_WITH_SQL (TYPES_WITH_CODE & ~TYPE_BIT(RESOURCE_SEED))
#define TYPES_WITH_PARENTS (TYPES_ALL & ~TYPE_BIT(RESOURCE_SOURCE))

static const struct
{
	const char *key;
	int types;
} computed_fields[] = {
	[FIELD_NAME] = {"name", TYPES_ALL},
	[FIELD_RESOURCE_TYPE] = {"resource_type", TYPES_ALL},
	[FIELD_PACKAGE_NAME] = {"package_name", TYPES_ALL},
	[FIELD_UNIQUE_ID] = {"unique_id", TYPES_ALL},
	[FIELD_FQN] = {"fqn", TYPES_ALL},
	[FIELD_TAGS] = {"tags", TYPES_ALL},
	[FIELD_CONFIG] = {"config", TYPES_ALL},
	[FIELD_UNRENDERED_CONFIG] = {"unrendered_config", TYPES_ALL},
	[FIELD_DATABASE] = {"database", TYPES_WITH_RELATION},
	[FIELD_SCHEMA] = {"schema", TYPES_WITH_RELATION | TYPE_BIT(RESOURCE_UNIT_TEST)},
	[FIELD_RELATION_NAME] = {"relation_name", TYPES_WITH_RELATION},
	[FIELD_ALIAS] = {"alias", TYPES_WITH_CODE},
	[FIELD_RAW_CODE] = {"raw_code", TYPES_WITH_CODE},
	[FIELD_CHECKSUM] = {"checksum", TYPES_WITH_CODE},
	[FIELD_DEPENDS_ON] = {"depends_on", TYPES_WITH_PARENTS},
	[FIELD_REFS] = {"refs", TYPES_WITH_PARENTS},
	[FIELD_SOURCES] = {"sources", TYPES_WITH_PARENTS},
	[FIELD_METRICS] = {"metrics", TYPES_WITH_PARENTS},
	[FIELD_FUNCTIONS] = {"functions", TYPES_WITH_SQL},
	[FIELD_PRIMARY_KEY] = {"primary_key", TYPE_BIT(RESOURCE_MODEL)},
	[FIELD_DEPRECATION_DATE] = {"deprecation_date", TYPE_BIT(RESOURCE_MODEL)},
	[FIELD_CONTRACT] = {"contract", TYPES_WITH_SQL},
	[FIELD_CONFIG_CALLS] = {"config_call_dict", TYPES_WITH_CODE},
	[FIELD_UNRENDERED_CONFIG_CALLS] = {"unrendered_config_call_dict", TYPES_WITH_CODE},
	[FIELD_CREATED_AT] = {"created_at", TYPES_ALL},
	[FIELD_BUILD_PATH] = {"build_path", TYPES_WITH_CODE},
	[FIELD_COMPILED_PATH] = {"compiled_path", TYPES_WITH_SQL},
};

/* The state of a node's lazy dict. */
typedef struct GraphNode
{
	const Project *project;
	const ProjectNode *node;
} GraphNode;

static Value *
macro_ids(const List *macros)
{
	Value *ids = value_dict();
	ListCell *cell;

	foreach (cell, macros)
		dict_set(ids, macro_unique_id(lfirst(cell)), value_none());
	return dict_keys(ids, false);
}

static Value *
depends_on(const Project *project, const ProjectNode *node)
{
	Value *result = value_dict();
	Value *parents = value_list();
	ListCell *cell;

	/* dbt lists sources first. */
	for (int sources = 1; sources >= 0; sources--)
		foreach (cell, node->parents)
		{
			const ProjectNode *parent = lfirst(cell);

			if ((parent->type == RESOURCE_SOURCE) == sources)
				value_append(parents, value_string(parent->unique_id));
		}
	dict_set(result, "macros", macro_ids(node_callees(node)));
	dict_set(result, "nodes", parents);
	return result;
}

static Value *
references_of_kind(const Draft *draft, ReferenceKind kind)
{
	Value *entries = value_list();
	ListCell *cell;

	foreach (cell, draft->references)
	{
		const Reference *reference = lfirst(cell);
		Value *entry;

		if (reference->kind != kind)
			continue;
		entry = kind == REFERENCE_REF ? value_dict() : value_list();
		if (kind == REFERENCE_REF)
		{
			dict_set_str(entry, "name", reference->name);
			dict_set_str(entry, "package", reference->package);
			dict_set(entry, "version", value_copy(reference->version));
		}
		else
		{
			if (kind == REFERENCE_SOURCE)
				value_append(entry, value_string(reference->source_name));
			else if (reference->package != NULL)
				value_append(entry, value_string(reference->package));
			value_append(entry, value_string(reference->name));
		}
		value_append(entries, entry);
	}
	return entries;
}

/* dbt hashes a seed with plain line ends, and code with each run of white space as one blank. */
static const char *
hashed_text(const Draft *draft)
{
	if (draft->node.type == RESOURCE_SEED)
		return text_replace(text_strip(draft->file->text), "\r\n", "\n");
	return text_squeeze(draft->file->text);
}

/* dbt identifies a large seed by its path. A limit of 0 is none. */
static bool
is_too_large_to_hash(const Project *project, const Draft *draft)
{
	const Value *flag = dict_get(dict_get(project->settings, "flags"), "maximum_seed_size_mib");
	const int64 *option = project->invocation->options->maximum_seed_size_mib;
	int64 megabytes = option != NULL ? *option : value_is(flag, VALUE_INT) ? flag->integer : 1;

	return draft->node.type == RESOURCE_SEED && megabytes > 0 &&
		   ((int64) strlen(draft->file->text) - 1) / MEGABYTE >= megabytes;
}

static Value *
checksum(const Project *project, const Draft *draft)
{
	Value *result = value_dict();

	if (draft->subject != NULL)
	{
		dict_set_str(result, "name", "none");
		dict_set_str(result, "checksum", "");
	}
	else if (is_too_large_to_hash(project, draft))
	{
		dict_set_str(result, "name", "path");
		dict_set_str(result, "checksum", draft->file->original);
	}
	else
	{
		dict_set_str(result, "name", "sha256");
		dict_set_str(result, "checksum", sha256_encoded(hashed_text(draft), "hex"));
	}
	return result;
}

/* As ISO text with an offset. A time without one is taken as UTC. */
static Value *
deprecation_date(const ProjectNode *model)
{
	Value *written = dict_get(model->fields, "deprecation_date");
	Value *date = value_is(written, VALUE_STRING) ? yaml_scalar_value(value_str(written)) : written;

	if (!value_is(date, VALUE_DATE) && !value_is(date, VALUE_DATETIME))
		return value_copy(written);
	if (value_is(date, VALUE_DATE) || value_is_missing(python_attribute(date, "tzinfo")))
		date = value_utc_datetime(value_timestamp(date));
	return python_call_method(date, "isoformat", call_args(0));
}

/* As text. dbt finds a generic test's in its raw_code, if it renders that. */
static Value *
written_keywords(const Draft *draft)
{
	const Value *given = draft->skips_render ? NULL : draft->given_test_config;
	Value *keywords = dict_overlay(draft->written_keywords, NULL);

	for (int i = 0; i < dict_count(given); i++)
		dict_store(keywords, dict_key_at(given, i),
				   value_string(value_str(dict_value_at(given, i))));
	return value_copy(keywords);
}

Value *
project_creation_time(const Project *project)
{
	return value_float((double) timestamptz_to_time_t(project->invocation->started_at));
}

const char *
node_relation_text(const Project *project, const ProjectNode *node)
{
	if (node->type != RESOURCE_SOURCE && node->type != RESOURCE_FUNCTION &&
		!(node_has_type(node, TYPES_WITH_CODE) && node_has_relation(node)))
		return NULL;
	return value_str(node_relation_value(project, node));
}

static Value *
computed_field(const Project *project, const ProjectNode *node, ComputedField field)
{
	const Draft *draft = (const Draft *) node;
	const char *schema = node_written_name(node)->schema; /* empty if its macro gave None */

	switch (field)
	{
		case FIELD_NAME:
			return value_string(node->name);
		case FIELD_RESOURCE_TYPE:
			return value_string(resource_type_name(node->type));
		case FIELD_PACKAGE_NAME:
			return value_string(node->package);
		case FIELD_UNIQUE_ID:
			return value_string(node->unique_id);
		case FIELD_FQN:
			return value_string_list(node->fqn);
		case FIELD_TAGS:
			return value_string_list(node->tags);
		case FIELD_CONFIG:
			return value_copy(node->config_dict);
		case FIELD_UNRENDERED_CONFIG:
			return config_unrendered(draft);
		case FIELD_DATABASE:
			return value_string_or_none(node_written_name(node)->database);
		case FIELD_SCHEMA:
			return value_string_or_none(schema != NULL && schema[0] != '\0' ? schema : NULL);
		case FIELD_RELATION_NAME:
			return value_string_or_none(node_relation_text(project, node));
		case FIELD_ALIAS:
			return value_string_or_none(node_written_name(node)->identifier);
		case FIELD_RAW_CODE:
			if (draft->subject != NULL)
				return generic_test_code(draft);
			return value_string_or_none(node->type == RESOURCE_SEED ? "" : node->raw_code);
		case FIELD_CHECKSUM:
			return checksum(project, draft);
		case FIELD_DEPENDS_ON:
			return depends_on(project, node);
		case FIELD_REFS:
			return references_of_kind(draft, REFERENCE_REF);
		case FIELD_SOURCES:
			return references_of_kind(draft, REFERENCE_SOURCE);
		case FIELD_METRICS:
			return references_of_kind(draft, REFERENCE_METRIC);
		case FIELD_FUNCTIONS:
			return references_of_kind(draft, REFERENCE_FUNCTION);
		case FIELD_PRIMARY_KEY:
			return model_primary_key(project, node);
		case FIELD_DEPRECATION_DATE:
			return deprecation_date(node);
		case FIELD_CONTRACT:
			return node_contract(node);
		case FIELD_CONFIG_CALLS:
			return config_called(draft);
		case FIELD_UNRENDERED_CONFIG_CALLS:
			return written_keywords(draft);
		case FIELD_CREATED_AT:
			return project_creation_time(project);
		case FIELD_BUILD_PATH:
		case FIELD_COMPILED_PATH:
			return value_none();
	}
	pg_unreachable();
}

Value *
node_to_value(const Project *project, const ProjectNode *node)
{
	Value *result = value_copy(node->fields);

	for (int i = 0; i < lengthof(computed_fields); i++)
		if (node_has_type(node, computed_fields[i].types))
			dict_set(result, computed_fields[i].key, computed_field(project, node, i));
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
	remove_none(dict_get(model, "contract"));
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
	dict_update(result, macro_properties(project, macro));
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

/* A copy of a value of the project, whose dicts are copied only as far as they are read. */
static Value *
copy_lazily(const void *state, const Value *key, const Value *original)
{
	return value_is(original, VALUE_DICT) ? dict_lazy(original, copy_lazily, NULL)
										  : value_copy(original);
}

static Value *
make_graph_field(const void *state, const Value *key, const Value *field)
{
	const GraphNode *owner = state;

	if (value_is_missing(field))
		return copy_lazily(NULL, key, dict_lookup(owner->node->fields, key));
	if (field->integer == FIELD_CONFIG)
		return copy_lazily(NULL, key, owner->node->config_dict);
	return computed_field(owner->project, owner->node, (ComputedField) field->integer);
}

static const ProjectNode *
node_of_graph(const Project *project, const char *id)
{
	const ProjectNode *node = project_node(project, id);

	return node != NULL ? node : linitial(registry_get(project->index->dropped_tests, id));
}

static Value *
make_graph_node(const void *project, const Value *id, const Value *keys)
{
	const ProjectNode *node = node_of_graph(project, value_str(id));
	GraphNode *owner;

	/* The semantic layer's shorthands are spelled out in a whole copy. */
	if (node_has_type(node, TYPES_SEMANTIC))
		return semantic_entry(project, node);
	owner = palloc(sizeof(GraphNode));
	*owner = (GraphNode){project, node};
	return dict_lazy(keys, make_graph_field, owner);
}

/*
 * The keys that node_to_value() would give, each with its ComputedField or None.
 * Nodes with the same keys share one such dict, which is kept in known.
 */
static Value *
graph_node_keys(Value *known, const ProjectNode *node)
{
	Value *signature = value_tuple();
	MemoryContext caller;
	Value *keys;

	value_append(signature, value_int(node->type));
	value_extend(signature, node->fields);
	if ((keys = dict_lookup(known, signature)) != NULL)
		return keys;

	caller = MemoryContextSwitchTo(GetMemoryChunkContext(node->fields));
	keys = value_dict();
	for (int i = 0; i < dict_count(node->fields); i++)
		dict_store(keys, dict_key_at(node->fields, i), value_none());
	for (int i = 0; i < lengthof(computed_fields); i++)
		if (node_has_type(node, computed_fields[i].types))
			dict_set(keys, computed_fields[i].key, value_int(i));
	MemoryContextSwitchTo(caller);
	dict_store(known, signature, keys);
	return keys;
}

/*
 * For each section of the graph, the keys of its nodes by their ids. It
 * lasts as the project does.
 */
static Value *
graph_outline(const Project *project)
{
	Value *known = value_dict();
	List *nodes = list_copy(project->nodes);
	MemoryContext lasting = GetMemoryChunkContext(project->index);
	MemoryContext caller = MemoryContextSwitchTo(lasting);
	Value *outline = value_dict();
	ListCell *cell;

	for (int type = 0; type < RESOURCE_TYPE_COUNT; type++)
		if (graph_sections[type] != NULL)
			dict_set(outline, graph_sections[type], value_dict());
	foreach (cell, registry_names(project->index->dropped_tests))
		nodes = lappend(nodes, unconstify(ProjectNode *, node_of_graph(project, lfirst(cell))));
	foreach (cell, nodes)
	{
		const ProjectNode *node = lfirst(cell);
		Value *keys;

		if (graph_sections[node->type] == NULL)
			continue;
		MemoryContextSwitchTo(caller);
		keys = graph_node_keys(known, node);
		MemoryContextSwitchTo(lasting);
		dict_set(dict_get(outline, graph_sections[node->type]), node->unique_id, keys);
	}
	MemoryContextSwitchTo(caller);
	return outline;
}

/* Any number of nodes may read the graph, so each pays only for the parts that it reads. */
Value *
manifest_graph(const Project *project)
{
	ProjectIndex *index = project->index;
	Value *graph = value_dict();

	if (index->graph_outline == NULL)
		index->graph_outline = graph_outline(project);
	for (int i = 0; i < dict_count(index->graph_outline); i++)
		dict_store(graph, dict_key_at(index->graph_outline, i),
				   dict_lazy(dict_value_at(index->graph_outline, i), make_graph_node, project));
	dict_set(graph, "groups", project_groups(project));
	return graph;
}
