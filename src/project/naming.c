/* Where each node's relation goes: its database, schema and alias. */
#include "postgres.h"

#include "common/string.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "context/relation.h"
#include "context/record.h"
#include "context/warnings.h"
#include "project/parser.h"

typedef enum NamePart
{
	PART_DATABASE,
	PART_SCHEMA,
	PART_ALIAS
} NamePart;

static const struct
{
	const char *key;
	const char *snapshot_key; /* a snapshot's key that bypasses the macro */
	const char *macro;
} name_parts[] = {
	[PART_DATABASE] = {"database", "target_database", "generate_database_name"},
	[PART_SCHEMA] = {"schema", "target_schema", "generate_schema_name"},
	[PART_ALIAS] = {"alias", NULL, "generate_alias_name"},
};

/* Notes which generate_*_name macros some package overrides, directly or through dispatch. */
void
naming_find_macros(Parser *parser)
{
	ListCell *cell;

	foreach (cell, macro_set_list(parser->project->macros))
	{
		const Macro *macro = lfirst(cell);

		for (int part = 0; part < lengthof(name_parts); part++)
			if (!macro->is_builtin && pg_str_endswith(macro->name, name_parts[part].macro))
				parser->custom_name_parts |= 1 << part;
	}
}

/* What "this" is in the first pass, before the config is known. */
void
naming_assign_provisional(const Parser *parser, ProjectNode *node)
{
	const Engine *engine = parser->project->invocation->engine;
	Value *quoting = dict_get(parser->project->settings, "quoting");

	if (node->type == RESOURCE_SOURCE)
		return;
	node->relation = (RelationName){engine->database, engine->schema, node->name};
	node->quoting = value_is_missing(quoting) ? NULL : quoting;
}

/* What the built-in generate_*_name macro would give, without the cost of calling it. */
static const char *
default_name(const Engine *engine, const ProjectNode *node, NamePart part, const char *custom)
{
	const Value *version = dict_get(node->fields, "version");
	char *alias;

	if (part == PART_DATABASE)
		return custom != NULL ? custom : engine->database;
	if (part == PART_SCHEMA)
		return custom != NULL ? psprintf("%s_%s", engine->schema, text_strip(custom))
							  : engine->schema;
	if (custom != NULL && custom[0] != '\0')
		return custom;
	if (!value_is_true(version))
		return node->name;

	alias = psprintf("%s_v%s", node->name, value_str(version));
	for (char *dot = strchr(alias + strlen(node->name), '.'); dot != NULL; dot = strchr(dot, '.'))
		*dot = '_';
	return alias;
}

static const char *
generated_name(const Project *project, const ProjectNode *node, const char *macro_name,
			   const char *custom)
{
	const Macro *macro = macro_find(project->macros, node->package, macro_name);
	const Package *owner =
		package_named(project, macro->is_builtin ? project->name : macro->package);
	TemplateContext *context =
		context_create(project->invocation, project->macros, owner->name, CONTEXT_PARSE);
	const Value *name;

	context_set_configured_vars(context, owner->var_scopes);
	name = context_call_macro(
		context, macro,
		call_args(2, value_string_or_none(custom), record_of_node(node_to_value(project, node))));
	return value_is_missing(name) ? "" : value_str(name);
}

static const char *
name_part(Parser *parser, const ProjectNode *node, NamePart part)
{
	const Project *project = parser->project;
	const char *custom = dict_get_str(node->config_dict, name_parts[part].key);
	const char *snapshot_key = name_parts[part].snapshot_key;
	const char *name;

	if (node->type == RESOURCE_SNAPSHOT && snapshot_key != NULL &&
		value_is_true(dict_get(node->config_dict, snapshot_key)))
		return dict_get_str(node->config_dict, snapshot_key);

	MemoryContextSwitchTo(parser->scratch);
	if (parser->custom_name_parts & (1 << part))
		name = generated_name(project, node, name_parts[part].macro, custom);
	else
		name = default_name(project->invocation->engine, node, part, custom);
	name = text_strip(name);
	MemoryContextSwitchTo(parser->kept);

	name = strcmp(name, node->name) == 0 ? node->name : value_str(parser_string(parser, name));
	MemoryContextReset(parser->scratch);
	return name;
}

static void
fold_unquoted_parts(const Project *project, ProjectNode *node)
{
	RelationName *written = palloc(sizeof(RelationName));

	*written = node->relation;
	node->written = written;
	node->relation = *relation_name(node_relation_value(project, node));
}

void
naming_assign(Parser *parser, Draft *draft)
{
	const Engine *engine = parser->project->invocation->engine;
	ProjectNode *node = &draft->node;
	const char *database = name_part(parser, node, PART_DATABASE);

	node->relation.schema = name_part(parser, node, PART_SCHEMA);
	node->relation.identifier = name_part(parser, node, PART_ALIAS);
	if (!engine->traits->has_one_database && database[0] != '\0')
		node->relation.database = database;
	if (!engine->traits->has_one_database || node->quoting != NULL)
		fold_unquoted_parts(parser->project, node);

	if (engine->traits->has_one_database && draft->is_enabled && !parser->has_moved_database &&
		database[0] != '\0' && strcmp(database, engine->database) != 0)
	{
		parser->has_moved_database = true;
		ereport(
			parser->notice_level,
			errmsg("nodes configured for another database, such as \"%s\", are built in this one",
				   database));
	}
}

/* The pointer still has its model's name. */
void
naming_assign_pointer(Parser *parser, ProjectNode *pointer)
{
	const char *custom =
		dict_get_str(dict_get(pointer->config_dict, "latest_version_pointer"), "alias");
	const char *alias =
		generated_name(parser->project, pointer, "generate_latest_version_pointer_alias", custom);

	pointer->relation = *node_written_name(pointer);
	pointer->relation.identifier = text_strip(alias);
	if (pointer->written != NULL)
		fold_unquoted_parts(parser->project, pointer);
}

static void
check_identifier(const Engine *engine, const char *what, const char *identifier)
{
	if (identifier[0] == '\0')
		ereport(ERROR, errcode(ERRCODE_INVALID_NAME), errmsg("the %s name is empty", what));
	if (strlen(identifier) > (size_t) engine->traits->name_bytes)
		ereport(ERROR, errcode(ERRCODE_NAME_TOO_LONG),
				errmsg("%s name \"%s\" is longer than %d bytes", what, identifier,
					   engine->traits->name_bytes),
				engine->traits->has_one_database
					? errdetail("It has %zu bytes, and PostgreSQL would cut it short.",
								strlen(identifier))
					: 0);
}

bool
node_has_valid_schema(const Project *project, const ProjectNode *node)
{
	size_t length = strlen(node->relation.schema);

	return length > 0 && length <= (size_t) project->invocation->engine->traits->name_bytes;
}

void
node_check_name(const Project *project, const ProjectNode *node)
{
	check_identifier(project->invocation->engine, "schema", node->relation.schema);
	check_identifier(project->invocation->engine, "relation", node->relation.identifier);
}

static void
claim_relation(Value *owners, const ProjectNode *node)
{
	const char *name = psprintf("%s.%s", quote_identifier(node->relation.schema),
								quote_identifier(node->relation.identifier));
	List *others = registry_get(owners, name);

	if (others != NIL)
	{
		const ProjectNode *other = linitial(others);

		ereport(ERROR, errcode(ERRCODE_DUPLICATE_TABLE),
				errmsg("two nodes would build relation %s", name),
				errdetail("The other is %s \"%s\" (%s).", resource_type_label(other->type),
						  other->name, other->file),
				errhint("Give one of them another alias or schema."));
	}
	registry_add(owners, name, node);
}

void
naming_check(const Parser *parser)
{
	const Project *project = parser->project;
	Value *owners;
	ListCell *cell;

	MemoryContextSwitchTo(parser->scratch);
	owners = value_dict();
	foreach (cell, project->nodes)
	{
		const ProjectNode *node = lfirst(cell);
		ErrorPlace place;

		CHECK_FOR_INTERRUPTS();
		if (!node_has_relation(node))
			continue;
		node_place_push(&place, node);
		if (node->relation.schema[0] == '\0' && project_flag(project, FLAG_VALID_SCHEMA))
			node_check_name(project, node);
		else if (node->relation.schema[0] == '\0')
			warn_of_deprecation(project->invocation, "GenerateSchemaNameNullValueDeprecation",
								"a generate_schema_name that gives no name",
								"Fall back on target.schema.");
		claim_relation(owners, node);

		/* A pointer with the name of its own model fails only that node. */
		if (node->pointer != NULL &&
			strcmp(node->pointer->relation.identifier, node->relation.identifier) != 0)
			claim_relation(owners, node->pointer);
		error_place_pop(&place);
	}
	MemoryContextSwitchTo(parser->kept);
	MemoryContextReset(parser->scratch);
}
