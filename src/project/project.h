/* A dbt project after the first pass. */
#ifndef TRANSFORMER_PROJECT_PROJECT_H
#define TRANSFORMER_PROJECT_PROJECT_H

#include "base/report.h"
#include "context/context.h"
#include "project/flags.h"
#include "project/node_config.h"

typedef enum ResourceType
{
	RESOURCE_MODEL,
	RESOURCE_SEED,
	RESOURCE_SNAPSHOT,
	RESOURCE_TEST,
	RESOURCE_UNIT_TEST,
	RESOURCE_SOURCE,
	RESOURCE_OPERATION, /* an on-run-start or on-run-end hook */
	RESOURCE_ANALYSIS,
	RESOURCE_EXPOSURE,
	RESOURCE_METRIC,
	RESOURCE_SEMANTIC_MODEL,
	RESOURCE_SAVED_QUERY,
	RESOURCE_FUNCTION
} ResourceType;

typedef struct ProjectNode
{
	int index; /* in Project.nodes */
	ResourceType type;
	const char *unique_id;
	const char *name;
	const char *package;
	List *fqn; /* strings */
	List *tags;

	const char *file; /* from the root project's folder, for messages */
	int line;		  /* where raw_code, or the node's properties, start */

	/* SQL with Jinja; a seed's CSV; for a generic test, the call of its macro. */
	const char *raw_code;
	bool has_template; /* raw_code is Jinja, for node_template() */

	/* Merged and with dbt's defaults, spelled as in its manifest ("pre-hook"). */
	Value *config_dict;
	NodeConfig config;

	/*
	 * The node's other fields in dbt's manifest, under the names they have there:
	 * path, original_file_path, language, description, columns, constraints,
	 * version, test_metadata, attached_node, source_name, freshness, given, expect.
	 */
	Value *fields;

	RelationName relation;		 /* folded, except a source's; a test's is for its failures */
	const RelationName *written; /* relation before folding, or NULL */
	Value *quoting;

	List *parents; /* ProjectNode, each once */
	List *children;

	/*
	 * The view that names a model's latest version, or NULL. It is in no
	 * list, and has this index.
	 */
	struct ProjectNode *pointer;
} ProjectNode;

/* What templates see of a node's relation: its name before the engine folded it. */
static inline const RelationName *
node_written_name(const ProjectNode *node)
{
	return node->written != NULL ? node->written : &node->relation;
}

typedef struct Project
{
	const char *name;
	const Invocation *invocation;
	const Value *files;
	Value *settings;  /* the root's dbt_project.yml, rendered */
	Value *selectors; /* the list in selectors.yml, or NULL */
	MacroSet *macros;

	List *nodes; /* the enabled ones, in an order that depends on the files alone */
	List *disabled;
	List *start_hooks; /* in the order they run; they are among nodes too */
	List *end_hooks;

	struct ProjectIndex *index;
} Project;

typedef enum ParseMode
{
	PARSE_QUIET,   /* without warnings, since another parse has given them */
	PARSE_VERBOSE, /* what could run but dbt refuses gets a warning, so a stored version stays
					  usable */
	PARSE_STRICT   /* that is an error */
} ParseMode;

/* files maps paths from the project's folder to their text. Nothing is asked of the database. */
extern Project *project_parse(const Value *files, const Invocation *invocation, ParseMode mode);

extern ProjectNode *project_node(const Project *project, const char *unique_id); /* or NULL */

/* What ref(args), source(args) and function(args) mean in a node of that package; or an error. */
extern ProjectNode *project_resolve_ref(const Project *project, const char *package,
										const CallArgs *args);
extern ProjectNode *project_resolve_source(const Project *project, const char *package,
										   const CallArgs *args);

extern ProjectNode *project_resolve_function(const Project *project, const char *package,
											 const CallArgs *args);

/*
 * A second-pass context with var, graph and, given a node, model, this, schema,
 * database and a generic test's arguments. It lacks ref, source and config.
 */
extern TemplateContext *project_context(const Project *project, const ProjectNode *node);

/* The node's code, parsed anew: syntax trees would be a large part of a project's memory. */
extern const JinjaTemplate *node_template(const ProjectNode *node);

/* A new dict of the node as dbt's manifest has it. */
extern Value *node_to_value(const Project *project, const ProjectNode *node);

/* The same for a macro, and for all groups and doc blocks by their unique ids. */
extern Value *macro_to_value(const Project *project, const Macro *macro);
extern Value *project_groups(const Project *project);
extern Value *project_doc_blocks(const Project *project);

/* The "created_at" of nodes and macros: when they were parsed, in seconds since 1970. */
extern Value *project_creation_time(const Project *project);

/* Where dbt writes the SQL of a node that has any: below target/, and from the project's folder. */
extern char *node_compiled_path(const ProjectNode *node);
extern char *node_compiled_file(const Project *project, const ProjectNode *node);
extern char *node_run_path(const ProjectNode *node);
extern char *node_run_file(const Project *project, const ProjectNode *node);

/* What a SQL model gives to config(), if dbt would read that without rendering it; else NULL. */
extern Value *model_literal_config(const Project *project, const char *package, const char *code);

/* A node's relation as templates print it, or NULL. For a source, this is the declared name. */
extern const char *node_relation_text(const Project *project, const ProjectNode *node);

/* The macros that code calls by name, whether or not a render gets there. They may repeat. */
extern List *node_callees(const ProjectNode *node);
extern List *macro_callees(const Project *project, const Macro *macro);
extern List *text_callees(const Project *project, const ProjectNode *node, const char *text);
extern const char *macro_unique_id(const Macro *macro);

extern const char *resource_type_name(ResourceType type);
extern const char *node_materialization(const ProjectNode *node); /* or NULL */
extern bool node_is_materialized_as(const ProjectNode *node, const char *name);
extern bool node_is_ephemeral(const ProjectNode *node);

/* Whether to rebuild a node in full: its config decides, or else the run's option. */
extern bool node_is_fully_refreshed(const Project *project, const ProjectNode *node);

/* A node's name with its source or version, if it has one: "shop.orders", "orders.v2". */
extern const char *node_search_name(const ProjectNode *node);

/* Whether building the node leaves a relation: a seed, snapshot or model that is not ephemeral. */
extern bool node_is_relational(const ProjectNode *node);

/* The same, or it leaves a function. */
extern bool node_is_in_schema(const ProjectNode *node);

/* Whether building it leaves a relation, or it is a test that stores its failures in one. */
extern bool node_has_relation(const ProjectNode *node);

/* A name that is empty or too long fails only its own node, so this precedes any write. */
extern void node_check_name(const Project *project, const ProjectNode *node);
extern bool node_has_valid_schema(const Project *project, const ProjectNode *node);

extern void node_place_push(ErrorPlace *place, const ProjectNode *node);

#endif
