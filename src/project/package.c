/* The root project and its installed packages: their settings and their files. */
#include "postgres.h"

#include "miscadmin.h"

#include "project/files.h"
#include "project/parser.h"

static const Field settings_fields[] = {
	{"name", SHAPE_NAME},
	{"version", SHAPE_ANY},
	{"config-version", SHAPE_ANY},
	{"profile", SHAPE_ANY},
	{"target-path", SHAPE_ANY},
	{"log-path", SHAPE_ANY},
	{"clean-targets", SHAPE_ANY},
	{"query-comment", SHAPE_TEXT | SHAPE_DICT},
	{"dbt-cloud", SHAPE_ANY},
	{"model-paths", SHAPE_TEXT_LIST},
	{"source-paths", SHAPE_TEXT_LIST},
	{"seed-paths", SHAPE_TEXT_LIST},
	{"data-paths", SHAPE_TEXT_LIST},
	{"snapshot-paths", SHAPE_TEXT_LIST},
	{"analysis-paths", SHAPE_TEXT_LIST},
	{"macro-paths", SHAPE_TEXT_LIST},
	{"test-paths", SHAPE_TEXT_LIST},
	{"function-paths", SHAPE_TEXT_LIST},
	{OSI_PATHS, SHAPE_TEXT_LIST},
	{"docs-paths", SHAPE_TEXT_LIST},
	{"asset-paths", SHAPE_TEXT_LIST},
	{"packages-install-path", SHAPE_TEXT},
	{"require-dbt-version", SHAPE_TEXTS},
	{"restrict-access", SHAPE_BOOL},
	{"on-run-start", SHAPE_TEXTS},
	{"on-run-end", SHAPE_TEXTS},
	{"dispatch", SHAPE_DICT_LIST},
	{"quoting", SHAPE_DICT},
	{"flags", SHAPE_DICT},
	{"vars", SHAPE_DICT},
	{"models", SHAPE_DICT},
	{"seeds", SHAPE_DICT},
	{"snapshots", SHAPE_DICT},
	{"sources", SHAPE_DICT},
	{"tests", SHAPE_DICT},
	{"data_tests", SHAPE_DICT},
	{"unit_tests", SHAPE_DICT},
	{"exposures", SHAPE_DICT},
	{"metrics", SHAPE_DICT},
	{"semantic-models", SHAPE_DICT},
	{"saved-queries", SHAPE_DICT},
	{"analyses", SHAPE_DICT},
	{"functions", SHAPE_DICT},
	{NULL},
};

static const Field dispatch_fields[] = {
	{"macro_namespace", SHAPE_NAME},
	{"search_order", SHAPE_TEXT_LIST | SHAPE_REQUIRED},
	{NULL},
};

const Field quoting_fields[] = {
	{"database", SHAPE_BOOL},
	{"schema", SHAPE_BOOL},
	{"identifier", SHAPE_BOOL},
	{"column", SHAPE_BOOL},
	{NULL},
};

Package *
package_named(const Project *project, const char *name)
{
	List *found = registry_get(project->index->packages, name);

	return found != NIL ? linitial(found) : NULL;
}

/* NULL if there is no such file. */
PackageFile *
package_file(const Parser *parser, Package *package, const char *original)
{
	const char *path =
		package->folder[0] == '\0' ? original : psprintf("%s%s", package->folder, original);
	const char *text = dict_get_str(parser->project->files, path);
	PackageFile *file;

	if (text == NULL)
		return NULL;
	file = palloc(sizeof(PackageFile));
	*file = (PackageFile){package, path, original, original, text};
	return file;
}

/* A folder as a prefix of paths: "models/", or "" for the package's top folder. */
static char *
folder_prefix(const char *folder)
{
	char *path = project_clean_path(folder);

	return path[0] == '\0' ? "" : psprintf("%s/", path);
}

/* Only the client can tell that an absolute path is inside the project, and bring its files. */
static void
check_absolute_folder(const Package *package, const char *key, const char *folder)
{
	const char *prefix = folder_prefix(folder);
	ListCell *cell;

	foreach (cell, package->paths)
		if (strncmp(lfirst(cell), prefix, strlen(prefix)) == 0)
			return;
	document_enter(package->settings);
	document_point(package->settings, dict_get(package->settings->root, key));
	refuse_outside_path(folder);
}

/* The prefixes that a key such as "model-paths" stands for. */
List *
package_folders(const Package *package, const char *key)
{
	List *prefixes = NIL;
	ListCell *cell;

	foreach (cell, project_folders(package->settings->root, key))
	{
		const char *folder = lfirst(cell);

		if (is_absolute_path(folder))
			check_absolute_folder(package, key, folder);
		prefixes = lappend(prefixes, folder_prefix(folder));
	}
	return prefixes;
}

List *
package_all_folders(const Package *package)
{
	List *prefixes = NIL;

	for (const FolderSetting *setting = folder_settings; setting->key != NULL; setting++)
		if (strcmp(setting->key, OSI_PATHS) != 0)
			prefixes = list_concat(prefixes, package_folders(package, setting->key));
	return prefixes;
}

static bool
has_extension(const Parser *parser, const char *path, const char *extension)
{
	const char *dot;

	if (path_jinja_suffix(path) != NULL && words_contain(".sql, .md", extension) &&
		project_flag(parser->project, FLAG_JINJA_FILE_EXTENSIONS))
		path = pnstrdup(path, path_jinja_suffix(path) - path);
	dot = strrchr(path, '.');
	return dot != NULL && pg_strcasecmp(dot, extension) == 0;
}

/* A file in two of the folders is found once. */
List *
package_search(const Parser *parser, Package *package, const List *folders, const char *extension)
{
	List *files = NIL;
	ListCell *path_cell;

	foreach (path_cell, package->paths)
	{
		const char *path = lfirst(path_cell);
		ListCell *cell;

		CHECK_FOR_INTERRUPTS();
		if (!has_extension(parser, path, extension))
			continue;
		foreach (cell, folders)
		{
			size_t length = strlen(lfirst(cell));

			if (strncmp(path, lfirst(cell), length) == 0 && !path_leads_outside(path + length))
			{
				PackageFile *file = package_file(parser, package, path);

				file->relative = path + length;
				files = lappend(files, file);
				break;
			}
		}
	}
	return files;
}

/* Hooks and vars are rendered where they are used. */
static bool
is_late_setting(const List *path)
{
	for (int depth = 1; depth < list_length(path); depth++)
		if (path_has_at(path, depth, HOOK_KEYS))
			return true;
	return path_has_at(path, 0, "vars, on-run-start, on-run-end, query-comment");
}

/* The vars of vars.yml, or NULL. Only the root project has that file. */
static Value *
read_vars_file(Parser *parser, Package *package)
{
	static const Field fields[] = {{"vars", SHAPE_DICT}, {NULL}};
	const PackageFile *file = package_file(parser, package, VARS_FILE);
	Document *document;
	Value *vars;

	if (file == NULL || parser->packages != NIL)
		return NULL;
	document = document_read(parser, file);
	document_enter(document);
	document_check_top(document, fields);
	document_leave(document);
	vars = dict_get(document->root, "vars");
	return value_is_true(vars) ? vars : NULL;
}

/* Unlike the vars in dbt_project.yml, those of vars.yml can be read by that file's templates. */
static void
adopt_vars(Package *package, Value *vars)
{
	Document *document = package->settings;
	const Value *own = dict_get(document->root, "vars");

	document_point(document, own);
	if (value_is_true(own))
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("vars cannot be defined in both %s and %s", VARS_FILE, PROJECT_FILE));
	dict_set(document->root, "vars", vars);
	package->var_scopes = list_make1(vars);
}

/* A package's name must be an identifier: it is a variable in templates, and a part of ids. */
static void
check_name(const Project *project, const Package *package)
{
	const char *name = package->name;
	const Package *other = package_named(project, name);
	bool is_valid = name[0] != '\0' && !isdigit((unsigned char) name[0]);

	for (const char *c = name; *c != '\0'; c++)
		is_valid &= IS_HIGHBIT_SET(*c) || isalnum((unsigned char) *c) || *c == '_';
	if (!is_valid)
		ereport(ERROR, errcode(ERRCODE_INVALID_NAME), errmsg("invalid project name \"%s\"", name),
				errhint("Use letters, digits and underscores, and do not start with a digit."));
	if (other != NULL)
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
				errmsg("two projects are named \"%s\"", name),
				errdetail("The other is defined in %s.", other->settings->file->path));
}

static void
read_settings(Parser *parser, Package *package, const PackageFile *file)
{
	Document *document = document_read(parser, file);
	Value *settings = document->root;
	Value *vars = read_vars_file(parser, package);
	Value *tests;
	ListCell *cell;

	package->settings = document;
	package->unrendered_settings = value_copy(settings);
	document_enter(document);
	if (vars != NULL)
		adopt_vars(package, vars);
	document_render(document, settings, is_late_setting);
	document_check_top(document, settings_fields);
	document_check(document, dict_get(settings, "quoting"), quoting_fields);
	foreach (cell, sequence_items(dict_get(settings, "dispatch")))
		document_check(document, lfirst(cell), dispatch_fields);

	tests = generic_tests_of(document, settings);
	if (tests != NULL)
		dict_set(settings, "data_tests", tests);

	package->name = dict_get_str(settings, "name");
	document_point(document, dict_get(settings, "name"));
	check_name(parser->project, package);
	document_leave(document);
}

/* The dicts of vars that one dbt_project.yml gives a package's nodes, the strongest first. */
static List *
var_scopes(const Package *owner, const Package *package)
{
	Value *vars = dict_get(owner->settings->root, "vars");
	Value *scoped = dict_get(vars, package->name);
	List *scopes = value_is(scoped, VALUE_DICT) ? list_make1(scoped) : NIL;

	return value_is(vars, VALUE_DICT) ? lappend(scopes, vars) : scopes;
}

static Package *
add_package(Parser *parser, const char *folder)
{
	Package *package = palloc0(sizeof(Package));
	const PackageFile *file;
	const Package *root;

	package->name = ""; /* until dbt_project.yml is rendered */
	package->folder = folder;
	package->config_trees = value_dict();
	file = package_file(parser, package, PROJECT_FILE);
	if (file == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_FILE),
				errmsg("the project has no file \"%s\"", PROJECT_FILE),
				errhint("It belongs in the project's top folder."));
	read_settings(parser, package, file);

	parser->packages = lappend(parser->packages, package);
	registry_add(parser->project->index->packages, package->name, package);
	root = linitial(parser->packages);
	package->var_scopes = var_scopes(root, package);
	if (package != root)
		package->var_scopes = list_concat(package->var_scopes, var_scopes(package, package));
	return package;
}

/* The package that a path under the install folder belongs to, or NULL. */
static Package *
installed_package(Parser *parser, const char *path, size_t install_length)
{
	const char *slash = strchr(path + install_length, '/');
	Package *last = llast(parser->packages);
	size_t length;
	char *folder;

	if (slash == NULL)
		return NULL;

	/* Sorting keeps the paths of one folder together. */
	length = slash + 1 - path;
	if (strncmp(last->folder, path, length) == 0)
		return last;

	folder = pnstrdup(path, length);
	if (dict_get(parser->project->files, psprintf("%s%s", folder, PROJECT_FILE)) == NULL)
		return NULL;
	return add_package(parser, folder);
}

void
packages_read(Parser *parser)
{
	Package *root = add_package(parser, "");
	const char *setting = dict_get_str(root->settings->root, "packages-install-path");
	const char *install = folder_prefix(setting != NULL ? setting : "dbt_packages");
	List *paths = texts_sorted_distinct(registry_names(parser->project->files));
	ListCell *cell;

	if (is_absolute_path(install))
		refuse_outside_path(setting);
	foreach (cell, paths)
	{
		char *path = lfirst(cell);
		Package *owner = root;

		CHECK_FOR_INTERRUPTS();
		if (install[0] != '\0' && strncmp(path, install, strlen(install)) == 0)
			owner = installed_package(parser, path, strlen(install));
		if (owner != NULL)
			owner->paths = lappend(owner->paths, path + strlen(owner->folder));
	}

	foreach (cell, parser->packages)
	{
		Package *package = lfirst(cell);
		const PackageFile *patterns = package_file(parser, package, ".dbtignore");

		if (patterns != NULL)
			package->paths = ignore_filter(package->paths, patterns->text);
	}
}
