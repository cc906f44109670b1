/* What the files of this folder share while they parse a project. */
#ifndef TRANSFORMER_PROJECT_PARSER_H
#define TRANSFORMER_PROJECT_PARSER_H

#include "base/yaml_value.h"
#include "project/project.h"
#include "project/tools.h"

#define RESOURCE_TYPE_COUNT (RESOURCE_FUNCTION + 1)

/* Sets of resource types. */
#define TYPE_BIT(type) (1 << (type))
#define TYPES_ALL (TYPE_BIT(RESOURCE_TYPE_COUNT) - 1)
#define TYPES_BUILT                                                                                \
	(TYPE_BIT(RESOURCE_MODEL) | TYPE_BIT(RESOURCE_SEED) | TYPE_BIT(RESOURCE_SNAPSHOT))
#define TYPES_MODEL_LIKE                                                                           \
	(TYPES_BUILT | TYPE_BIT(RESOURCE_OPERATION) | TYPE_BIT(RESOURCE_ANALYSIS) |                    \
	 TYPE_BIT(RESOURCE_FUNCTION))
#define TYPES_WITH_CODE (TYPES_MODEL_LIKE | TYPE_BIT(RESOURCE_TEST))
#define TYPES_SEMANTIC                                                                             \
	(TYPE_BIT(RESOURCE_METRIC) | TYPE_BIT(RESOURCE_SEMANTIC_MODEL) | TYPE_BIT(RESOURCE_SAVED_QUERY))

/* The folder of unit tests' fixtures, under each of the test-paths. */
#define FIXTURE_FOLDER "fixtures/"

#define HOOK_KEYS "pre-hook, post-hook, pre_hook, post_hook"

typedef struct Document Document;

/* The root project, or one that is installed in it. */
typedef struct Package
{
	const char *name;
	const char *folder; /* "" for the root, else "dbt_packages/NAME/" */
	List *paths;		/* of its files, from its own folder, sorted */
	Document *settings; /* dbt_project.yml */
	const Value *unrendered_settings;
	List *var_scopes;
	Value *config_trees;	  /* a registry by section of dbt_project.yml */
	bool has_postgres_macros; /* it has some named postgres__* */
} Package;

typedef struct PackageFile
{
	Package *package;
	const char *path;	  /* from the root project's folder */
	const char *original; /* from the package's folder */
	const char *relative; /* from the folder that was searched */
	const char *text;
} PackageFile;

typedef enum ReferenceKind
{
	REFERENCE_REF,
	REFERENCE_SOURCE,
	REFERENCE_METRIC,
	REFERENCE_MEASURE,
	REFERENCE_SEMANTIC_MODEL,
	REFERENCE_FUNCTION,
	REFERENCE_KIND_COUNT
} ReferenceKind;

typedef struct Reference
{
	ReferenceKind kind;
	const char *name;
	const char *package;	 /* NULL for any */
	const char *source_name; /* of a source; name is then the table's */
	Value *version;			 /* NULL for the latest */
} Reference;

/* Jinja without its braces, such as "ref('orders')". */
typedef struct Expression
{
	const char *text;
	const char *file;
	int line;
} Expression;

/* A node with what it was made from. Every ProjectNode is the start of one. */
typedef struct Draft
{
	ProjectNode node;
	const PackageFile *file;
	Document *document; /* where its properties are, or NULL */
	bool fills_file;
	bool is_enabled;

	/* Its own layers of config, the weakest first. */
	Value *property_config;
	List *config_calls;
	Value *test_config;

	/* For unrendered_config: the config of its entry, and the keywords of its call of config(). */
	Value *written_config;
	Value *written_keywords;

	/* What config_calls and test_config were made from. */
	List *given_config_calls;
	Value *given_test_config;

	List *expressions; /* the first pass evaluates them beside the template */
	List *references;
	List *callees;		/* the macros that its code calls by name */
	Reference *subject; /* what a generic test is attached to */
	bool skips_render;	/* the first pass need not render it */
} Draft;

/* The lookup tables that outlast the parse. Those without a remark are registries (tools.h). */
typedef struct ProjectIndex
{
	Value *packages;
	Value *by_id;		   /* a dict of the enabled nodes, for project_node() */
	Value *dropped_tests;  /* by id: those that lack a parent, but are in "graph" */
	Value *disabled_tests; /* by the id of the node that they are attached to */
	Value *by_name[REFERENCE_KIND_COUNT];
	Value *docs;
	Value *groups;
	Value *macro_properties; /* a dict by unique id */
	Value *graph_outline;	 /* NULL until a template reads "graph" */
} ProjectIndex;

typedef struct Parser
{
	Project *project;
	List *packages; /* the root first */
	List *drafts;
	Value *drafts_by_name;	 /* a registry of drafts that properties can describe */
	Value *source_overrides; /* a registry by "package.source" */
	Value *fixtures;		 /* a registry of PackageFile */
	Value *constants;		 /* see parser_constant() */
	Value *strings;			 /* see parser_string() */
	int custom_name_parts;	 /* bits for the generate_*_name macros that are overridden */
	bool has_moved_database;
	bool *has_deferred_error; /* see parser_warning_level() */

	int warning_level; /* WARNING and NOTICE if verbose, else DEBUG5 */
	int notice_level;
	int refusal_level; /* for what could run, but dbt refuses: see ParseMode */
	MemoryContext kept;
	MemoryContext draft_memory; /* a slab: palloc() would double a Draft's size */
	MemoryContext scratch;		/* for one render at a time */
} Parser;

/* parse.c: the level for a warning that dbt has too, under that name. */
extern int parser_warning_level(const Parser *parser, const char *event);

/* What only dbt's rules refuse: rules.c, semantic_rules.c, entry_rules.c, shapes.c */
extern void rules_check(const Parser *parser);
extern void semantic_rules_check(const Parser *parser);
extern void rules_check_settings(Document *document);
extern void rules_check_catalogs(Parser *parser);
extern void rules_check_entry(Document *document, const char *section, const Value *entry);
extern bool shape_has_word(const char *shape, const char *word);
extern void shape_check(Document *document, const Value *mapping, const char *shape);

/* macro_properties.c */
extern void macro_properties_read(Document *document, const Value *entry);
extern Value *macro_properties(const Project *project, const Macro *macro);

/* draft.c */

/* A YAML literal, read once. The result is shared, and must not be changed. */
extern const Value *parser_constant(Parser *parser, const char *yaml);

/* A string that many nodes have, stored once. */
extern Value *parser_string(Parser *parser, const char *text);

extern Draft *draft_create(Parser *parser, ResourceType type, const PackageFile *file,
						   const char *name);
extern Draft *draft_create_generic_test(Parser *parser, const PackageFile *file, const char *name,
										const char *path);
extern void draft_set_fqn(Draft *draft, const char *path, List *tail);
extern void draft_set_code(Draft *draft, const char *code, int line);
extern void draft_add_tags(Draft *draft, const List *tags);
extern void draft_add_expression(Draft *draft, const char *text, const char *file, int line);
extern Reference *draft_add_reference(Draft *draft, ReferenceKind kind, const char *name);
extern bool node_has_type(const ProjectNode *node, int types);
extern int node_defining_line(const ProjectNode *node);
extern const char *resource_type_label(ResourceType type);

/* document.c */

struct Document
{
	Parser *parser;
	const PackageFile *file;
	Value *root;	  /* a dict */
	YamlLines *lines; /* NULL if it only stands for a file with config() calls */
	ErrorPlace place;

	const Value *written_entry; /* the entry being read, as it was before it was rendered */
};

typedef enum Shape
{
	SHAPE_BOOL = 1 << 0,
	SHAPE_INT = 1 << 1,
	SHAPE_FLOAT = 1 << 2,
	SHAPE_TEXT = 1 << 3,
	SHAPE_DICT = 1 << 4,
	SHAPE_LIST = 1 << 5,
	SHAPE_TEXT_LIST = 1 << 6,
	SHAPE_DICT_LIST = 1 << 7,
	SHAPE_ANY = 1 << 8,
	SHAPE_REQUIRED = 1 << 9,	  /* otherwise it may be absent or null */
	SHAPE_NOT_NEGATIVE = 1 << 10, /* beside SHAPE_INT alone */

	SHAPE_NAME = SHAPE_TEXT | SHAPE_REQUIRED,
	SHAPE_TEXTS = SHAPE_TEXT | SHAPE_TEXT_LIST,
	SHAPE_VERSION = SHAPE_TEXT | SHAPE_INT | SHAPE_FLOAT
} Shape;

/* A key that a YAML mapping may have. Tables of fields end with a NULL key. */
typedef struct Field
{
	const char *key;
	int shape;
	const char *choices; /* "warn, error", or NULL */
} Field;

extern const Field quoting_fields[];

extern Document *document_read(Parser *parser, const PackageFile *file);

/* Between entering and leaving, messages name the file and the line of document_point(). */
extern void document_enter(Document *document);
extern void document_leave(Document *document);
extern void document_point(Document *document, const Value *value);

extern void document_check_field(Document *document, const Field *field, const Value *value);
extern void document_check(Document *document, const Value *dict, const Field *fields);

/* The same for a whole file. An unknown key there may be a newer dbt's, so it always gets a
 * warning. */
extern void document_check_top(Document *document, const Field *fields);
extern int errdetail_document(const Document *document);
extern int errhint_document_space(const Document *document);
extern void document_warn_if_misspelled(const Document *document, const char *key,
										const List *known);

/* Whether a string is left for later, by the keys that lead to it. An item of a list has "". */
typedef bool (*LateRule)(const List *path);

/* Renders the strings of a value, in place. is_late may be NULL. */
extern Value *document_render(Document *document, Value *value, LateRule is_late);

/* Whether a path has one of the keys "a, b" at a depth. */
extern bool path_has_at(const List *path, int depth, const char *keys);
extern Value *document_render_description(Document *document, Value *description);

/* Packages and their files: package.c, dependencies.c, ignore.c */
extern void packages_read(Parser *parser);
extern void packages_check_dependencies(Parser *parser);
extern Package *package_named(const Project *project, const char *name);
extern PackageFile *package_file(const Parser *parser, Package *package, const char *original);
extern List *package_folders(const Package *package, const char *key);
extern List *package_all_folders(const Package *package);
extern List *package_search(const Parser *parser, Package *package, const List *folders,
							const char *extension);
extern List *ignore_filter(List *paths, const char *patterns);

/* Files other than YAML: code_files.c, python_model.c, docs.c */
extern void code_files_read_macros(Parser *parser, Package *package);
extern void code_files_read_nodes(Parser *parser, Package *package);
extern char *block_name(const JinjaBlock *block, const PackageFile *file);
extern void python_model_scan(Draft *draft);
extern bool node_is_python(const ProjectNode *node);
extern void docs_read(Parser *parser, Package *package);
extern Value *docs_function(const Project *project, const char *package);
extern void docs_describe(Draft *draft);

/* properties.c */
extern void properties_read(Parser *parser, Package *package);
extern Draft *properties_draft(Document *document, ResourceType type, const Value *entry);
extern Value *properties_raw_config(const Value *entry, const char *older_keys);
extern Value *properties_config(Document *document, ResourceType type, const Value *entry,
								const char *older_keys);
extern Value *properties_overlay(Document *document, const Value *entry, const Value *over);
extern const char *properties_section(ResourceType type);
extern void properties_check_relation(Document *document, const char *key, const Value *call);
extern void draft_add_relation_expression(Draft *draft, Document *document, const char *key,
										  const Value *call);

/* columns.c */
extern List *column_tags(const Value *column);
extern Value *columns_read(Document *document, const List *columns);
extern Value *constraints_read(Document *document, const Value *constraints, bool of_model);
extern void constraints_add_dependencies(Draft *model);
extern void constraints_check_contract(const ProjectNode *model);

/* The sections of a property file: patch.c, sources.c, consumers.c, unit_test.c */
extern void patch_read(Document *document, ResourceType type, Value *entry);
extern int model_versions_compare(Value *left, Value *right);
extern void source_read(Document *document, ResourceType type, Value *entry);
extern void source_settle(Parser *parser, Draft *draft);
extern void sources_warn_unused_overrides(const Parser *parser);
extern void exposure_read(Document *document, ResourceType type, Value *entry);
extern void exposure_settle(Draft *draft);
extern void metric_read(Document *document, ResourceType type, Value *entry);
extern void semantic_model_read(Document *document, ResourceType type, Value *entry);
extern void saved_query_read(Document *document, ResourceType type, Value *entry);
extern void group_read(Document *document, const Value *entry);
extern void unit_test_read(Document *document, ResourceType type, Value *entry);
extern void unit_tests_find_fixtures(Parser *parser, Package *package);
extern List *unit_test_expand(const Project *project, Draft *test);

/* function.c: what a function's entry has beyond that of a model. */
extern void function_patch(Document *document, Draft *draft, const Value *entry);
extern void function_check(const Project *project, const ProjectNode *function);

/* semantic_inline.c: dbt 1.12's semantic layer, as the entries that the older form would have. */
extern void semantic_inline_read(Document *document, const Value *model);
extern Value *semantic_inline_metric(Document *document, const Value *metric,
									 const Value *semantic_model);
extern Value *semantic_inline_role(Document *document, const Value *column, const char *role);

/* osi.c */
extern void osi_read(Parser *parser);

/* metric_object.c */
extern Value *metric_object(const Project *project, const ProjectNode *node, const CallArgs *args);

/* contract.c */
extern Value *node_contract(const ProjectNode *node);

/* primary_key.c */
extern Value *model_primary_key(const Project *project, const ProjectNode *model);

/* pointer.c */
extern void pointers_add(Parser *parser);

/* generic_test.c */

/* The model, seed, snapshot or source table that tests are declared on. */
typedef struct TestSubject
{
	Reference reference;
	const char *file_key; /* "models.orders" */
	List *tags;
	bool quotes_columns;
} TestSubject;

extern Value *generic_tests_of(Document *document, const Value *entry);
extern void generic_tests_read(Document *document, const TestSubject *subject, const Value *tests,
							   const List *columns);
extern Value *generic_test_code(const Draft *test);
extern void generic_test_provide_arguments(TemplateContext *context, const ProjectNode *node);

/* config.c */
extern Value *config_layer(Document *document, ResourceType type, const Value *raw);
extern Value *config_merged(Parser *parser, const Draft *draft);
extern Value *config_unrendered(const Draft *draft);
extern Value *config_called(const Draft *draft);
extern void config_check(Document *document, const ProjectNode *node);
extern void config_warn_unused_paths(const Parser *parser);

/* callees.c */
extern List *template_callees(const Project *project, const ProjectNode *node,
							  const JinjaTemplate *template);

/* first_pass.c, naming.c */
extern void first_pass_run(Parser *parser, Draft *draft);
extern bool first_pass_finds_enabled(Parser *parser, const Draft *draft);
extern void naming_find_macros(Parser *parser);
extern void naming_assign_provisional(const Parser *parser, ProjectNode *node);
extern void naming_assign(Parser *parser, Draft *draft);
extern void naming_assign_pointer(Parser *parser, ProjectNode *pointer);
extern void naming_check(const Parser *parser);

/* reference.c */
extern Reference *reference_from_call(ReferenceKind kind, const CallArgs *args);
extern void reference_register(const Project *project, Draft *draft);
extern Draft *reference_find(const Project *project, const char *package,
							 const Reference *reference);
extern void reference_warn_test_dropped(const Parser *parser, const ProjectNode *test,
										const Reference *reference);
extern void reference_fail_node(const Project *project, const ProjectNode *node,
								const Reference *reference, const Draft *found);
extern ProjectNode *reference_resolve(const Project *project, const char *package,
									  ReferenceKind kind, const CallArgs *args);
extern void reference_locate(ErrorPlace *place, const Draft *draft, const Reference *reference);
extern List *reference_versions(const Project *project, const Draft *model);

/* link.c */
extern void link_nodes(const Parser *parser);
extern void link_register_id(const Project *project, ProjectNode *node);
extern void node_report_duplicate(int level, const char *name, const ProjectNode *other);

/* manifest.c */
extern Value *manifest_graph(const Project *project);

/* A node as its own templates see it: unlike in the graph, a field that is None is left out. */
extern Value *manifest_model(const Project *project, const ProjectNode *node);

/* node_context.c: the names that templates have in both passes. node may be NULL. */
extern TemplateContext *node_context_create(const Project *project, const ProjectNode *node,
											ContextPhase phase);
extern Value *node_relation_value(const Project *project, const ProjectNode *node);

#endif
