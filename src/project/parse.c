/* The steps from a project's files to its nodes, in order. */
#include "postgres.h"

#include "utils/memutils.h"

#include "context/warnings.h"
#include "project/parser.h"

static const Field selector_file_fields[] = {{"selectors", SHAPE_DICT_LIST}, {NULL}};

static const Field selector_fields[] = {
	{"name", SHAPE_NAME},
	{"definition", SHAPE_NAME | SHAPE_DICT},
	{"default", SHAPE_BOOL},
	{NULL},
};

static Parser *
parser_create(const Value *files, const Invocation *invocation, ParseMode mode)
{
	bool is_verbose = mode != PARSE_QUIET;
	ProjectIndex *index = palloc(sizeof(ProjectIndex));
	Project *project = palloc(sizeof(Project));
	Parser *parser = palloc(sizeof(Parser));

	*index = (ProjectIndex){
		.packages = value_dict(),
		.by_id = value_dict(),
		.dropped_tests = value_dict(),
		.disabled_tests = value_dict(),
		.docs = value_dict(),
		.groups = value_dict(),
		.macro_properties = value_dict(),
	};
	for (int kind = 0; kind < REFERENCE_KIND_COUNT; kind++)
		index->by_name[kind] = value_dict();

	*project = (Project){.invocation = invocation, .files = files, .index = index};
	*parser = (Parser){
		.project = project,
		.drafts_by_name = value_dict(),
		.source_overrides = value_dict(),
		.fixtures = value_dict(),
		.constants = value_dict(),
		.has_deferred_error = palloc0(sizeof(bool)),
		.warning_level = is_verbose ? WARNING : DEBUG5,
		.notice_level = is_verbose ? NOTICE : DEBUG5,
		.refusal_level = mode == PARSE_STRICT ? ERROR
						 : is_verbose		  ? WARNING
											  : DEBUG5,
		.kept = CurrentMemoryContext,
		.draft_memory = SlabContextCreate(CurrentMemoryContext, "transformer nodes",
										  SLAB_DEFAULT_BLOCK_SIZE, sizeof(Draft)),
		.scratch = AllocSetContextCreate(CurrentMemoryContext, "transformer first pass",
										 ALLOCSET_DEFAULT_SIZES),
	};
	return parser;
}

static void
for_each_package(Parser *parser, void (*read)(Parser *parser, Package *package))
{
	ListCell *cell;

	foreach (cell, parser->packages)
		read(parser, lfirst(cell));
}

static void
note_postgres_macros(const Project *project)
{
	ListCell *cell;

	foreach (cell, macro_set_list(project->macros))
	{
		const Macro *macro = lfirst(cell);

		if (!macro->is_builtin && strncmp(macro->name, "postgres__", strlen("postgres__")) == 0)
			package_named(project, macro->package)->has_postgres_macros = true;
	}
}

static void
read_macros(Parser *parser)
{
	Project *project = parser->project;
	const Value *dispatch = dict_get(project->settings, "dispatch");

	project->macros = macro_set_create(project->name, project->invocation->engine->methods->type,
									   engine_sql_type(project->invocation->engine),
									   value_is_missing(dispatch) ? NULL : dispatch);
	if (!project_flag(project, FLAG_EXPLICIT_PACKAGE_OVERRIDES))
		macro_set_trust_packages(project->macros);
	for_each_package(parser, code_files_read_macros);
	packages_check_dependencies(parser);
	macro_set_check(project->macros);
	naming_find_macros(parser);
	note_postgres_macros(project);
}

static Value *
read_selectors(Parser *parser)
{
	const PackageFile *file = package_file(parser, linitial(parser->packages), "selectors.yml");
	Document *document;
	Value *selectors;
	ListCell *cell;

	if (file == NULL)
		return NULL;
	document = document_read(parser, file);
	document_enter(document);
	document_check(document, document_render(document, document->root, NULL), selector_file_fields);
	selectors = dict_get(document->root, "selectors");
	foreach (cell, sequence_items(selectors))
		document_check(document, lfirst(cell), selector_fields);
	document_leave(document);
	return value_is_missing(selectors) ? NULL : selectors;
}

/* A quiet parse reads it last, since it must not fail on what the first has let pass. */
static void
read_warning_policy(const Parser *parser)
{
	Document *document = ((const Package *) linitial(parser->packages))->settings;
	const Invocation *invocation = parser->project->invocation;
	const Value *flags = dict_get(document->root, "flags");
	bool is_in_file = invocation->options->warn_error_options == NULL;

	if (is_in_file)
	{
		document_enter(document);
		document_point(document, dict_get(flags, "warn_error_options"));
	}
	warning_policy_read(invocation, flags, parser->refusal_level);
	if (is_in_file)
		document_leave(document);
}

/* A project may ask to see every warning that counts as an error. The parse then fails last. */
int
parser_warning_level(const Parser *parser, const char *event)
{
	int level = warning_level(parser->project->invocation, event, parser->warning_level);

	if (level != ERROR || !project_flag(parser->project, FLAG_GROUPED_WARNINGS))
		return level;
	*parser->has_deferred_error = true;
	return parser->warning_level;
}

static int
compare_hooks(const ListCell *left_cell, const ListCell *right_cell)
{
	const Draft *left = lfirst(left_cell);
	const Draft *right = lfirst(right_cell);
	bool left_is_root = left->file->package->folder[0] == '\0';
	bool right_is_root = right->file->package->folder[0] == '\0';
	int by_package = strcmp(left->node.package, right->node.package);

	if (left_is_root != right_is_root)
		return left_is_root ? -1 : 1;
	return by_package != 0 ? by_package : left->node.index - right->node.index;
}

/* The root's hooks run first, and then the packages' in order of name. */
static List *
hooks_in_order(const Project *project, const char *tag)
{
	List *hooks = NIL;
	ListCell *cell;

	foreach (cell, project->nodes)
	{
		ProjectNode *node = lfirst(cell);

		if (node->type == RESOURCE_OPERATION && strcmp(linitial(node->tags), tag) == 0)
			hooks = lappend(hooks, node);
	}
	list_sort(hooks, compare_hooks);
	return hooks;
}

static void
choose_hooks(Project *project)
{
	List *start_hooks = hooks_in_order(project, "on-run-start");
	List *end_hooks = hooks_in_order(project, "on-run-end");

	if (strcmp(project->invocation->command, "freshness") != 0 ||
		project_flag(project, FLAG_SOURCE_FRESHNESS_HOOKS))
	{
		project->start_hooks = start_hooks;
		project->end_hooks = end_hooks;
	}
	else if (start_hooks != NIL || end_hooks != NIL)
		warn_of_deprecation(project->invocation, "SourceFreshnessProjectHooksNotRun",
							"checking freshness without the project's hooks",
							"Remove source_freshness_run_project_hooks from \"flags\".");
}

Project *
project_parse(const Value *files, const Invocation *invocation, ParseMode mode)
{
	Parser *parser = parser_create(files, invocation, mode);
	Project *project = parser->project;
	const Package *root;
	ListCell *cell;

	packages_read(parser);
	root = linitial(parser->packages);
	project->name = root->name;
	project->settings = root->settings->root;
	if (!value_is_true(dict_get(project->settings, "flags")) && invocation->profile_flags != NULL)
		dict_set(root->settings->root, "flags", invocation->profile_flags);
	if (mode != PARSE_QUIET)
		read_warning_policy(parser);
	foreach (cell, parser->packages)
		rules_check_settings(((Package *) lfirst(cell))->settings);
	if (mode != PARSE_QUIET)
		rules_check_catalogs(parser);
	project->selectors = read_selectors(parser);
	read_macros(parser);

	for_each_package(parser, docs_read);
	for_each_package(parser, code_files_read_nodes);
	for_each_package(parser, unit_tests_find_fixtures);
	for_each_package(parser, properties_read);
	sources_warn_unused_overrides(parser);

	foreach (cell, parser->drafts)
		first_pass_run(parser, lfirst(cell));
	osi_read(parser);
	config_warn_unused_paths(parser);

	link_nodes(parser);
	pointers_add(parser);
	naming_check(parser);
	if (mode != PARSE_QUIET)
		rules_check(parser);
	choose_hooks(project);
	if (mode == PARSE_QUIET)
		read_warning_policy(parser);
	if (*parser->has_deferred_error)
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("the project has warnings that count as errors"),
				errhint("Mend them, or change warn_error or warn_error_options."));

	MemoryContextDelete(parser->scratch);
	return project;
}
