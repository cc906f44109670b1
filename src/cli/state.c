/*
 * The artifacts of an earlier command. They are read at once, since this
 * one may write over them.
 */
#include "postgres_fe.h"

#include "cli/log.h"
#include "cli/state.h"
#include "cli/util.h"

/* As in dbt, the folder is relative to the project's, and need exist only if the state is used. */
static const char *
read_manifest(const LocalProject *project, const char *folder)
{
	const char *path = path_join(path_join(project->folder, folder), "manifest.json");
	const char *text;

	if (!path_exists(path))
	{
		log_problem(LOG_WARN, psprintf("the state has no file \"%s\"", path));
		return "{}";
	}
	text = file_read(path);
	if (strchr(text, '{') == NULL)
		fail("file \"%s\" is not a manifest", path);
	return strchr(text, '{');
}

static const Node *
read_artifact(const char *folder, const char *name)
{
	const char *path = path_join(folder, name);

	return path_exists(path) ? document_parse_json(file_read(path), path) : NULL;
}

/* Adds one field of each of an artifact's results, by unique id; nothing if artifact is NULL. */
static void
add_field(Node *saved, const char *key, const Node *artifact, const char *field)
{
	const Node *results = node_as_list(node_get(artifact, "results"));
	Node *fields = node_create(NODE_MAP);

	for (int i = 0; i < results->count; i++)
	{
		const char *id = node_text(node_get(results->items[i], "unique_id"));

		if (id != NULL && node_get(results->items[i], field) != NULL)
			node_append(fields, id, node_get(results->items[i], field));
	}
	if (artifact != NULL)
		node_set(saved, key, fields);
}

static const char *
read_results(const LocalProject *project, const char *folder)
{
	Node *saved = node_create(NODE_MAP);

	add_field(saved, STATE_STATUSES_KEY, read_artifact(folder, "run_results.json"), "status");
	add_field(saved, STATE_SOURCES_KEY, read_artifact(folder, "sources.json"), "max_loaded_at");
	add_field(saved, CURRENT_SOURCES_KEY, read_artifact(project->output_folder, "sources.json"),
			  "max_loaded_at");
	return document_json(saved, false);
}

static void
warn_if_overwritten(const LocalProject *project, const char *folder)
{
	const char *path = path_join(project->folder, folder);

	if (path_exists(path) && path_exists(project->output_folder) &&
		strcmp(path_resolve(path), path_resolve(project->output_folder)) == 0)
		log_problem(LOG_WARN,
					psprintf("the state's folder \"%s\" is also the target path\n"
							 "HINT: Copy it elsewhere, since each command writes over it.",
							 folder));
}

const Options *
state_read_folders(const Options *given, const LocalProject *project)
{
	Options *options = palloc(sizeof(Options));

	*options = *given;
	if ((options->command->takes & (TAKES_SELECTION | TAKES_RUN | TAKES_ARGS)) == 0)
		return options;
	if (options->state == NULL && options->state_folder != NULL)
	{
		warn_if_overwritten(project, options->state_folder);
		options->state = read_manifest(project, options->state_folder);
		options->state_results =
			read_results(project, path_join(project->folder, options->state_folder));
	}
	if (options->defer_state_folder != NULL)
		options->defer_state = read_manifest(project, options->defer_state_folder);
	return options;
}

const Node *
state_run_results(const Options *options, const LocalProject *project)
{
	return read_artifact(options->state_folder != NULL
							 ? path_join(project->folder, options->state_folder)
							 : project->output_folder,
						 "run_results.json");
}
