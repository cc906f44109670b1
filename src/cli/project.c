/* Finding a project, and what of it goes to the server. */
#include "postgres_fe.h"

#include <sys/stat.h>

#include "common/string.h"

#include "base/bounds.h"
#include "cli/project.h"
#include "cli/render.h"
#include "cli/util.h"

#define QUOTES "'\"\\"
#define SPACE " \t\r\n"

extern char **environ;

/* The state of reading the project's own files, or those of one installed package. */
typedef struct Walk
{
	const char *prefix;	   /* the package's folder, from the project's */
	const char *root;	   /* the same with its links resolved */
	const char *origin;	   /* the only other folder that links may lead into */
	const char *outside;   /* the folder being read, if it is outside the project; resolved too */
	const char *extension; /* of the FolderSetting being read */
	SimpleStringList skipped; /* resolved too */
	Node *files;
} Walk;

Node *
project_settings(const char *folder)
{
	Node *settings = document_read(path_join(folder, PROJECT_FILE));

	if (settings == NULL)
		fail("folder \"%s\" has no %s", folder, PROJECT_FILE);
	if (node_get(settings, "name") == NULL)
		fail("%s has no name", path_join(folder, PROJECT_FILE));
	return settings;
}

Node *
project_folder_setting(const Node *settings, const FolderSetting *setting)
{
	Node *given = node_get(settings, setting->key);

	if (given == NULL && setting->old_key != NULL)
		given = node_get(settings, setting->old_key);
	return given == NULL && setting->folder != NULL ? node_string(setting->folder) : given;
}

/* NULL if neither this folder nor one above it has a project. */
static const char *
nearest_project_folder(void)
{
	const char *folder = ".";

	for (; !path_exists(path_join(folder, PROJECT_FILE)); folder = path_join(folder, ".."))
		if (strcmp(path_resolve(folder), "/") == 0)
			return NULL;
	return folder;
}

bool
project_exists(const Options *options)
{
	return options->project_dir != NULL ? path_exists(path_join(options->project_dir, PROJECT_FILE))
										: nearest_project_folder() != NULL;
}

static const char *
project_folder(const Options *options)
{
	const char *folder =
		options->project_dir != NULL ? options->project_dir : nearest_project_folder();

	if (folder == NULL)
		fail("there is no %s in this folder or above it\n"
			 "HINT: Use --project-dir, or make a project with \"transformer init NAME\".",
			 PROJECT_FILE);
	return folder;
}

static const char *
folder_setting(const Node *settings, const char *key, const Node *vars, const char *usual)
{
	const char *folder = render_setting(settings, key, vars, SECRETS_REFUSED);

	return folder != NULL ? folder : usual;
}

LocalProject *
project_open(const Options *options)
{
	LocalProject *project = palloc(sizeof(LocalProject));
	const char *folder = project_folder(options);
	const Node *settings = project_settings(folder);
	const Node *vars = option_mapping(options->vars, "--vars");
	const char *packages =
		path_below(folder_setting(settings, "packages-install-path", vars, USUAL_PACKAGES_FOLDER));
	const char *output = options->target_path != NULL
							 ? options->target_path
							 : folder_setting(settings, "target-path", vars, "target");

	if (packages == NULL || strcmp(packages, ".") == 0)
		node_fail(node_get(settings, "packages-install-path"),
				  "packages-install-path must be a folder inside the project's");
	*project = (LocalProject){
		.folder = folder,
		.name = render_setting(settings, "name", vars, SECRETS_REFUSED),
		.settings = settings,
		.vars = vars,
		.packages_folder = packages,
		.output_folder = path_join(folder, output),
		.log_folder = options->log_path != NULL
						  ? options->log_path
						  : path_join(folder, folder_setting(settings, "log-path", vars, "logs")),
	};
	return project;
}

LocalProject *
project_open_or_named(const Options *options)
{
	LocalProject *project = palloc(sizeof(LocalProject));
	Node *settings = node_create(NODE_MAP);

	if (options->name == NULL || options->project_dir != NULL || nearest_project_folder() != NULL)
		return project_open(options);
	node_set(settings, "profile", node_string(options->profile));
	*project =
		(LocalProject){".", options->name, settings, option_mapping(options->vars, "--vars")};
	return project;
}

/* Where dbt_project.yml really is. Cosmos runs a project in a folder of links to its files. */
static char *
origin_folder(const LocalProject *project)
{
	char *path = path_resolve(path_join(project->folder, PROJECT_FILE));

	if (strcmp(path_name(path), PROJECT_FILE) != 0)
		return path_resolve(project->folder);
	get_parent_directory(path);
	return path;
}

const char *
project_git_commit(const LocalProject *project)
{
	static const char label[] = "# branch.oid ";
	const char *status = program_try((const char *[]){
		"git", "--no-optional-locks", "-C", origin_folder(project), "status", "--porcelain=v2",
		"--branch", "--no-ahead-behind", "--untracked-files=no", "--", ".", NULL});
	const char *commit = status != NULL ? strstr(status, label) : NULL;
	int length;

	if (commit == NULL)
		return NULL;
	commit += strlen(label);
	length = (int) strspn(commit, "0123456789abcdef");

	/* Before the first commit it is "(initial)". The line of a changed file has no "#". */
	return length == 0
			   ? NULL
			   : psprintf("%.*s%s", length, commit, matches(commit, "\n[12u] ") ? "-dirty" : "");
}

static bool
is_virtual_environment(const char *folder)
{
	return path_exists(path_join(folder, "pyvenv.cfg")) ||
		   path_exists(path_join(folder, "conda-meta"));
}

static char *
upload_path(const Walk *walk, const char *path)
{
	return path_join(walk->prefix, path);
}

/* A link must not turn other files of this machine into the project's. */
static char *
resolve_inside(const Walk *walk, const char *path)
{
	char *resolved =
		path_resolve(path_join(walk->outside != NULL ? walk->origin : walk->root, path));

	if (!path_is_prefix_of_path(walk->root, resolved) &&
		!path_is_prefix_of_path(walk->origin, resolved) &&
		(walk->outside == NULL || !path_is_prefix_of_path(walk->outside, resolved)))
		fail("\"%s\" is a link to outside the project's folder\n"
			 "HINT: Replace the link with a copy, or with a local package.",
			 upload_path(walk, path));
	return resolved;
}

static void
add_file(Walk *walk, const char *path)
{
	const char *resolved = resolve_inside(walk, path);
	struct stat status;

	if (stat(resolved, &status) != 0 || !S_ISREG(status.st_mode))
		fail("\"%s\" is not a regular file", upload_path(walk, path));
	if (!is_source_file(path_name(resolved), walk->extension) && !is_top_file(path_name(resolved)))
		fail("\"%s\" is a link to a file that is no part of a dbt project",
			 upload_path(walk, path));
	if (walk->files->count >= LIMIT_PROJECT_FILES)
		fail("the project has more than %d files", LIMIT_PROJECT_FILES);
	node_append(walk->files, upload_path(walk, path), node_string(file_read(resolved)));
}

static void
add_folder(Walk *walk, const char *path)
{
	const char *resolved = resolve_inside(walk, path);
	SimpleStringList names;

	if (simple_string_list_member(&walk->skipped, resolved) || is_virtual_environment(resolved))
		return;
	names = folder_entries(resolved);
	for (const SimpleStringListCell *name = names.head; name != NULL; name = name->next)
	{
		const char *child = path_join(path, name->val);
		struct stat status;

		if (is_hidden_name(name->val))
			continue;
		if (stat(path_join(resolved, name->val), &status) != 0 || !S_ISDIR(status.st_mode))
		{
			if (is_source_file(name->val, walk->extension))
				add_file(walk, child);
		}
		else if (path_is_prefix_of_path(resolve_inside(walk, child), resolved))
			fail("\"%s\" is a link to a folder that contains it", upload_path(walk, child));
		else
			add_folder(walk, child);
	}
}

/* A package is other people's code, so only the root project may name a folder beside it. */
static void
add_outside_folder(Walk *walk, const Node *setting, char *folder)
{
	bool is_far =
		is_absolute_path(folder) &&
		!(path_exists(folder) && path_is_prefix_of_path(walk->origin, path_resolve(folder)));

	if (strcmp(walk->prefix, ".") != 0 || is_far || strcmp(folder, node_text(setting)) != 0)
		node_fail(
			setting,
			psprintf(
				"path \"%s\" is not inside the project's folder\n"
				"HINT: The root project may name a folder beside it, by a relative path without a template.",
				folder));
	canonicalize_path(folder);
	if (!path_exists(path_join(walk->origin, folder)))
		return;
	walk->outside = path_resolve(path_join(walk->origin, folder));
	add_folder(walk, folder);
	walk->outside = NULL;
}

/* Only the server can render a template, which may name any folder below its fixed beginning. */
static void
add_setting_folder(Walk *walk, const Node *setting)
{
	char *folder = cut_at_template(pstrdup(node_text(setting)));

	if (path_below(folder) == NULL)
		add_outside_folder(walk, setting, folder);
	else if (path_exists(path_join(walk->root, folder)))
		add_folder(walk, path_below(folder));
}

static void
skip_folder(Walk *walk, const char *folder)
{
	if (path_exists(folder))
		simple_string_list_append(&walk->skipped, path_resolve(folder));
}

static void
add_package(const LocalProject *project, const char *prefix, Node *files)
{
	static const char *const made_by_dbt[] = {"target", "logs", "dbt_packages"};
	Walk walk = {prefix, path_resolve(path_join(project->folder, prefix)), .files = files};
	const Node *settings = project_settings(path_join(project->folder, prefix));

	walk.origin = strcmp(prefix, ".") == 0 ? origin_folder(project) : walk.root;
	for (size_t i = 0; i < lengthof(made_by_dbt); i++)
		skip_folder(&walk, path_join(walk.root, made_by_dbt[i]));
	skip_folder(&walk, project->output_folder);
	skip_folder(&walk, path_join(project->folder, project->packages_folder));

	for (const char *const *file = top_files; *file != NULL; file++)
		if (path_exists(path_join(walk.root, *file)))
			add_file(&walk, *file);
	for (const FolderSetting *setting = folder_settings; setting->key != NULL; setting++)
	{
		const Node *folders = node_as_list(project_folder_setting(settings, setting));

		walk.extension = setting->extension;
		for (int k = 0; k < folders->count; k++)
			add_setting_folder(&walk, folders->items[k]);
	}
}

/* Folders may overlap, so a path may come twice. The server keeps one. */
Node *
project_files(const LocalProject *project)
{
	const char *installed = path_join(project->folder, project->packages_folder);
	Node *files = node_create(NODE_MAP);
	SimpleStringList names = {0};

	add_package(project, ".", files);
	if (path_exists(installed))
		names = folder_entries(installed);
	for (const SimpleStringListCell *name = names.head; name != NULL; name = name->next)
		if (!is_hidden_name(name->val) &&
			path_exists(psprintf("%s/%s/%s", installed, name->val, PROJECT_FILE)))
			add_package(project, path_join(project->packages_folder, name->val), files);
	return files;
}

static void
pass_on(Node *environment, const char *name)
{
	if (getenv(name) != NULL && !starts_with(name, SECRET_PREFIX))
		node_set(environment, name, node_string(getenv(name)));
}

/* For env_var(name), sends each variable whose name is in quotes anywhere in the same text. */
static void
pass_on_quoted(Node *environment, const char *text)
{
	for (char **variable = environ; *variable != NULL; variable++)
	{
		const char *name = pnstrdup(*variable, strcspn(*variable, "="));

		if (strstr(text, psprintf("'%s'", name)) != NULL ||
			strstr(text, psprintf("\"%s\"", name)) != NULL)
			pass_on(environment, name);
	}
}

/* Sends the variables that env_var() calls name. Returns whether the text may compute a name. */
static bool
pass_on_named(Node *environment, const char *text)
{
	bool has_bare_name = false;
	bool has_computed_name = false;

	for (const char *c = text; c != NULL && (c = strstr(c, "env_var")) != NULL;)
	{
		size_t length;

		c += strlen("env_var");
		if (isalnum((unsigned char) *c) || *c == '_')
			continue;
		c += strspn(c, " ");
		if (*c != '(')
		{
			has_computed_name = true;
			continue;
		}
		c += strspn(c, "(" SPACE);
		if (strspn(c, QUOTES) == 0)
		{
			has_bare_name = true;
			continue;
		}
		c += strspn(c, QUOTES);
		length = strcspn(c, QUOTES);
		pass_on(environment, pnstrdup(c, length));
		c += length + strspn(c + length, QUOTES SPACE);
		has_computed_name |= *c != ',' && *c != ')';
	}
	if (has_bare_name)
		pass_on_quoted(environment, text);
	return has_bare_name || has_computed_name;
}

Node *
project_environment(const Node *files, const Options *options)
{
	static const char *const package_lists[] = {"packages.yml", "dependencies.yml",
												"package-lock.yml", NULL};
	Node *environment = node_create(NODE_MAP);
	Node *withheld = node_create(NODE_LIST);
	Node *metadata = node_create(NODE_LIST);
	char *more = pstrdup(options->env != NULL ? options->env : "");
	bool has_computed_name = false;

	/* The server has no use for the variables of packages' addresses, which are often tokens. */
	for (int i = 0; i < files->count; i++)
		if (!is_one_of(path_name(files->keys[i]), package_lists))
			has_computed_name |= pass_on_named(environment, files->items[i]->text);
	has_computed_name |= pass_on_named(environment, options->template);
	has_computed_name |= pass_on_named(environment, options->vars);
	for (const char *name = strtok(more, " "); name != NULL; name = strtok(NULL, " "))
	{
		if (starts_with(name, SECRET_PREFIX))
			fail("cannot pass on secret environment variable \"%s\"", name);
		pass_on(environment, name);
	}

	for (char **variable = environ; *variable != NULL; variable++)
	{
		const char *name = pnstrdup(*variable, strcspn(*variable, "="));

		if (starts_with(name, METADATA_PREFIX))
		{
			pass_on(environment, name);
			node_append(metadata, NULL, node_string(name));
		}
		else if (node_get(environment, name) == NULL && !starts_with(name, SECRET_PREFIX) &&
				 pg_is_ascii(name))
			node_append(withheld, NULL, node_string(name));
	}
	if (metadata->count > 1)
		node_set(environment, METADATA_ORDER_KEY, metadata);

	/* The server needs the other names, so that env_var() takes no default for one that is set. */
	if (has_computed_name)
		node_set(environment, WITHHELD_KEY, withheld);
	return environment;
}
