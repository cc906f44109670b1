/* clean: removing the folders that dbt_project.yml names in clean-targets. */
#include "postgres_fe.h"

#include <sys/stat.h>

#include "cli/commands.h"
#include "cli/log.h"
#include "cli/project.h"
#include "cli/render.h"
#include "cli/util.h"
#include "cli/warnings.h"

/* Where a path of the project really leads, or would if it existed. */
static char *
real_path(const LocalProject *project, const char *written)
{
	char *path = path_join(path_resolve(project->folder), written);

	if (path_exists(path))
		return path_resolve(path);
	canonicalize_path(path);
	return path;
}

static Node *
setting_paths(const LocalProject *project, const Node *setting)
{
	return node_as_list(setting != NULL ? render_node(setting, project->vars, SECRETS_REFUSED)
										: NULL);
}

/* Unlike dbt, this also spares a folder that only contains one of the project's. */
static void
refuse_source_folder(const LocalProject *project, const char *path)
{
	for (const FolderSetting *setting = folder_settings; setting->key != NULL; setting++)
	{
		const Node *folders =
			setting_paths(project, project_folder_setting(project->settings, setting));

		for (int i = 0; i < folders->count; i++)
			if (path_is_prefix_of_path(path, real_path(project, node_text(folders->items[i]))))
				fail("cannot clean \"%s\", which holds the project's %s", path, setting->key);
	}
}

static const char *
checked_path(const Options *options, const LocalProject *project, const char *written)
{
	const char *root = path_resolve(project->folder);
	const char *path = real_path(project, written);

	if (!path_is_prefix_of_path(root, path) && option_is_on(options->project_files_only, true))
		fail("cannot clean \"%s\", which is outside the project\n"
			 "HINT: Use --no-clean-project-files-only.",
			 path);
	if (path_is_prefix_of_path(path, root) || strcmp(path, "/") == 0)
		fail("cannot clean \"%s\", which holds the project", path);
	refuse_source_folder(project, path);
	return path;
}

static bool
lists(const Node *targets, const char *folder)
{
	for (int i = 0; i < targets->count; i++)
		if (strcmp(node_text(targets->items[i]), folder) == 0)
			return true;
	return false;
}

static void
check_packages_folder(const LocalProject *project, const Node *targets)
{
	const Node *setting =
		setting_paths(project, node_get(project->settings, "packages-install-path"));
	const char *installed = setting->count > 0 ? node_text(setting->items[0]) : "dbt_packages";

	if (lists(targets, "dbt_modules") && !lists(targets, installed))
		warning_deprecate("PackageInstallPathDeprecation", "\"dbt_modules\" in clean-targets",
						  psprintf("Packages are installed in \"%s\".", installed));
}

/* Nothing is removed unless all of it may be. */
int
perform_clean(const Options *options)
{
	const LocalProject *project = project_open(options);
	const Node *setting = node_get(project->settings, "clean-targets");
	const Node *targets = setting_paths(project, setting);
	SimpleStringList paths = {0};

	for (int i = 0; i < targets->count; i++)
		simple_string_list_append(&paths,
								  checked_path(options, project, node_text(targets->items[i])));
	check_packages_folder(project, targets);
	if (setting == NULL && path_exists(project->output_folder))
		simple_string_list_append(
			&paths, checked_path(options, project, path_resolve(project->output_folder)));
	for (const SimpleStringListCell *path = paths.head; path != NULL; path = path->next)
	{
		struct stat status;

		if (stat(path->val, &status) != 0 || !S_ISDIR(status.st_mode))
			continue;
		if (!rmtree(path->val, true))
			fail("could not remove \"%s\"", path->val);
		log_progress("Removed %s", path->val);
	}
	return EXIT_SUCCESS;
}
