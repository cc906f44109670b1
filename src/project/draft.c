/* Nodes in the making, and the simple questions about a node. */
#include "postgres.h"

#include "miscadmin.h"

#include "project/parser.h"

#define CODE_FIELDS                                                                                \
	"description: '', columns: {}, meta: {}, group: null, docs: {show: true, node_color: null}, "  \
	"doc_blocks: [], patch_path: null, path: null, original_file_path: null, "
#define SQL_FIELDS CODE_FIELDS "language: sql, contract: {enforced: false, alias_types: true}"
#define GENERIC_TEST_FIELDS                                                                        \
	"{" SQL_FIELDS                                                                                 \
	", test_metadata: null, column_name: null, file_key_name: null, attached_node: null}"

static const struct
{
	const char *name;
	const char *label;
	const char *fields;
} resource_types[RESOURCE_TYPE_COUNT] = {
	[RESOURCE_MODEL] = {"model", "model",
						"{" SQL_FIELDS ", access: protected, constraints: [], version: null, "
						"latest_version: null, deprecation_date: null, time_spine: null}"},
	[RESOURCE_SEED] = {"seed", "seed", "{" CODE_FIELDS "}"},
	[RESOURCE_SNAPSHOT] = {"snapshot", "snapshot", "{" SQL_FIELDS "}"},
	[RESOURCE_TEST] = {"test", "test", "{" SQL_FIELDS "}"},
	[RESOURCE_UNIT_TEST] = {"unit_test", "unit test",
							"{model: null, given: [], expect: null, description: '', "
							"overrides: null, versions: null, version: null}"},
	[RESOURCE_SOURCE] = {"source", "source",
						 "{description: '', columns: {}, meta: {}, external: null, "
						 "freshness: null, loaded_at_field: null, loaded_at_query: null, "
						 "doc_blocks: [], patch_path: null}"},
	[RESOURCE_OPERATION] = {"operation", "hook", "{" SQL_FIELDS "}"},
	[RESOURCE_ANALYSIS] = {"analysis", "analysis", "{" SQL_FIELDS "}"},
	[RESOURCE_EXPOSURE] = {"exposure", "exposure",
						   "{type: null, owner: null, description: '', label: null, "
						   "maturity: null, meta: {}, url: null}"},
	[RESOURCE_METRIC] = {"metric", "metric",
						 "{description: '', label: null, type: null, type_params: {}, "
						 "filter: null, time_granularity: null, meta: {}, group: null}"},
	[RESOURCE_SEMANTIC_MODEL] = {"semantic_model", "semantic model",
								 "{model: null, description: null, label: null, defaults: null, "
								 "entities: [], measures: [], dimensions: [], "
								 "primary_entity: null, group: null}"},
	[RESOURCE_SAVED_QUERY] = {"saved_query", "saved query",
							  "{query_params: {}, exports: [], description: null, label: null, "
							  "group: null}"},
	[RESOURCE_FUNCTION] = {"function", "function",
						   "{" SQL_FIELDS ", arguments: [], overloads: [], "
						   "returns: {data_type: INVALID_TYPE, description: null}}"},
};

const Value *
parser_constant(Parser *parser, const char *yaml)
{
	Value *constant = dict_get(parser->constants, yaml);

	if (constant == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(parser->kept);

		constant = yaml_read(yaml, "defaults", NULL);
		dict_set(parser->constants, yaml, constant);
		MemoryContextSwitchTo(caller);
	}
	return constant;
}

Value *
parser_string(Parser *parser, const char *text)
{
	Value *string = dict_get(parser->strings, text);

	Assert(CurrentMemoryContext == parser->kept);
	if (parser->strings == NULL)
		parser->strings = value_dict();
	if (string == NULL)
	{
		string = value_string(text);
		dict_store(parser->strings, string, string);
	}
	return string;
}

static Draft *
add_draft(Parser *parser, ResourceType type, const PackageFile *file, const char *name,
		  const char *fields, const char *path)
{
	Draft *draft = MemoryContextAllocZero(parser->draft_memory, sizeof(Draft));
	ProjectNode *node = &draft->node;

	CHECK_FOR_INTERRUPTS();
	draft->file = file;
	node->index = -1;
	node->type = type;
	node->name = name;
	node->package = file->package->name;
	node->file = file->path;
	node->fields = dict_lazy(parser_constant(parser, fields), NULL, NULL);
	dict_set_str(node->fields, "path", path);
	dict_set(node->fields, "original_file_path", parser_string(parser, file->original));

	parser->drafts = lappend(parser->drafts, draft);
	return draft;
}

Draft *
draft_create(Parser *parser, ResourceType type, const PackageFile *file, const char *name)
{
	Draft *draft = add_draft(parser, type, file, name, resource_types[type].fields, file->relative);

	draft->node.unique_id =
		psprintf("%s.%s.%s", resource_type_name(type), draft->node.package, name);
	draft_set_fqn(draft, file->relative, list_make1(unconstify(char *, name)));
	return draft;
}

/* The caller sets the test's unique id and fqn. */
Draft *
draft_create_generic_test(Parser *parser, const PackageFile *file, const char *name,
						  const char *path)
{
	return add_draft(parser, RESOURCE_TEST, file, name, GENERIC_TEST_FIELDS, path);
}

/* A node's fqn is its package, the folders of path, and then tail. */
void
draft_set_fqn(Draft *draft, const char *path, List *tail)
{
	List *folders = strchr(path, '/') != NULL ? list_delete_last(path_parts(path)) : NIL;

	list_free(draft->node.fqn);
	draft->node.fqn = list_concat(lcons(unconstify(char *, draft->node.package), folders), tail);
	list_free(tail);
}

void
draft_set_code(Draft *draft, const char *code, int line)
{
	draft->node.raw_code = code;
	draft->node.line = line;
	draft->node.has_template = true;
}

/* dbt renames a macro that a node's code defines, so a call by its plain name passes it over. */
const JinjaTemplate *
node_template(const ProjectNode *node)
{
	Assert(node->has_template);
	return jinja_parse_prefixed(node->raw_code, node->file, node->line, "dbt_macro__");
}

void
draft_add_tags(Draft *draft, const List *tags)
{
	Value *seen;
	ListCell *cell;

	if (tags == NIL)
		return;
	seen = value_dict();
	foreach (cell, list_concat(draft->node.tags, tags))
		dict_set(seen, lfirst(cell), value_none());
	draft->node.tags = registry_names(seen);
}

void
draft_add_expression(Draft *draft, const char *text, const char *file, int line)
{
	Expression *expression = palloc(sizeof(Expression));

	*expression = (Expression){.text = text, .file = file, .line = line};
	draft->expressions = lappend(draft->expressions, expression);
}

Reference *
draft_add_reference(Draft *draft, ReferenceKind kind, const char *name)
{
	Reference *reference = palloc(sizeof(Reference));

	*reference = (Reference){.kind = kind, .name = name};
	draft->references = lappend(draft->references, reference);
	return reference;
}

const char *
resource_type_name(ResourceType type)
{
	return resource_types[type].name;
}

/* The name of a resource type in messages. */
const char *
resource_type_label(ResourceType type)
{
	return resource_types[type].label;
}

bool
node_has_type(const ProjectNode *node, int types)
{
	return (TYPE_BIT(node->type) & types) != 0;
}

const char *
node_materialization(const ProjectNode *node)
{
	if (!node_has_type(node, TYPES_BUILT | TYPE_BIT(RESOURCE_TEST) | TYPE_BIT(RESOURCE_FUNCTION)))
		return NULL;
	return dict_get_str(node->config_dict, "materialized");
}

bool
node_is_materialized_as(const ProjectNode *node, const char *name)
{
	return node_materialization(node) != NULL && strcmp(node_materialization(node), name) == 0;
}

bool
node_is_fully_refreshed(const Project *project, const ProjectNode *node)
{
	const Value *own = node->config.full_refresh;

	return own != NULL ? value_is_true(own) : project->invocation->options->full_refresh;
}

bool
node_is_ephemeral(const ProjectNode *node)
{
	return node->type == RESOURCE_MODEL && strcmp(node_materialization(node), "ephemeral") == 0;
}

bool
node_is_relational(const ProjectNode *node)
{
	return node_has_type(node, TYPES_BUILT) && !node_is_ephemeral(node);
}

bool
node_is_in_schema(const ProjectNode *node)
{
	return node_is_relational(node) || node->type == RESOURCE_FUNCTION;
}

bool
node_has_relation(const ProjectNode *node)
{
	return node_is_relational(node) ||
		   (node->type == RESOURCE_TEST && node->config.stores_failures);
}

const char *
node_search_name(const ProjectNode *node)
{
	const char *source = dict_get_str(node->fields, "source_name");
	const Value *version = dict_get(node->fields, "version");

	if (source != NULL)
		return psprintf("%s.%s", source, node->name);
	if (node->type == RESOURCE_MODEL && !value_is_missing(version))
		return psprintf("%s.v%s", node->name, value_str(version));
	return node->name;
}

/* The line that defines a node, or 0 if it has a file to itself. */
int
node_defining_line(const ProjectNode *node)
{
	return ((const Draft *) node)->fills_file ? 0 : node->line;
}

void
node_place_push(ErrorPlace *place, const ProjectNode *node)
{
	error_place_push(place, resource_type_label(node->type), node->name, node->file,
					 node_defining_line(node));
	place->subject = node;
}
