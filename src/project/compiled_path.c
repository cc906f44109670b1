/* Where dbt writes the compiled SQL of a node, and the SQL that it ran. */
#include "postgres.h"

#include "project/project.h"
#include "project/tools.h"

/* As in dbt, the folders of a unit test's file are repeated below that file. */
static char *
unit_test_path(const ProjectNode *test, const char *file)
{
	const char *version = dict_get_str(test->fields, "version");
	const char *folders = file + strlen(test->package) + 1;

	return psprintf("%s%s%s%s.sql", pnstrdup(folders, last_dir_separator(file) + 1 - folders),
					text_replace(test->name, "/", "_"), version != NULL ? "_v" : "",
					version != NULL ? text_replace(version, "/", "_") : "");
}

/* A file of several nodes becomes a folder. One from outside the project stays below "compiled". */
char *
node_compiled_path(const ProjectNode *node)
{
	const char *file = text_replace(
		psprintf("%s/%s", node->package, dict_get_str(node->fields, "original_file_path")), "../",
		"__/");
	const char *path = psprintf("/%s", dict_get_str(node->fields, "path"));

	/* A file may have several snapshots, and the name of one of them. */
	if (node->type == RESOURCE_SNAPSHOT)
		return psprintf("compiled/%s/%s.sql", file, text_replace(node->name, "/", "_"));
	if (node->type == RESOURCE_UNIT_TEST)
		return psprintf("compiled/%s/%s", file, unit_test_path(node, file));
	return psprintf("compiled/%s%s", file,
					strcmp(last_dir_separator(file), last_dir_separator(path)) == 0 ? "" : path);
}

char *
node_compiled_file(const Project *project, const ProjectNode *node)
{
	return psprintf("%s/%s", text_or(project->settings, "target-path", "target"),
					node_compiled_path(node));
}

char *
node_run_path(const ProjectNode *node)
{
	return psprintf("run%s", strchr(node_compiled_path(node), '/'));
}

char *
node_run_file(const Project *project, const ProjectNode *node)
{
	return psprintf("%s/%s", text_or(project->settings, "target-path", "target"),
					node_run_path(node));
}
