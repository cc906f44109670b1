/* Bringing the foreign tables of remote sources up to date, before a run's nodes read them. */
#include "postgres.h"

#include "miscadmin.h"

#include "compile/resolver.h"
#include "materialize/dependents.h"

typedef struct Import
{
	const Build *build;
	const ProjectNode *source;
} Import;

/* The sources among the nodes, and those that they read directly or through ephemeral models. */
static List *
sources_behind(const List *nodes)
{
	List *pending = list_copy(nodes);
	List *sources = NIL;
	Bitmapset *seen = NULL;

	for (int i = 0; i < list_length(pending); i++)
	{
		ProjectNode *node = list_nth(pending, i);
		bool is_reader = i < list_length(nodes) || node_is_ephemeral(node);

		CHECK_FOR_INTERRUPTS();
		if (bms_is_member(node->index, seen))
			continue;
		seen = bms_add_member(seen, node->index);
		if (node->type == RESOURCE_SOURCE)
			sources = lappend(sources, node);
		else if (is_reader)
			pending = list_concat(pending, node->parents);
	}
	return sources;
}

static void
import_source(void *arg)
{
	const Import *import = arg;
	Engine *engine = import->build->project->invocation->engine;
	const ImportedTable *table = resolver_foreign_table(import->build->project, import->source);

	if (table != NULL)
		dependents_restore(import->build, engine->methods->import_table(engine, table));
}

/* A failure is only a warning here: the nodes that read the source will fail in their turn. */
void
materialize_foreign_sources(const Build *build, const List *nodes)
{
	Engine *engine = build->project->invocation->engine;
	ListCell *cell;

	foreach (cell, engine->traits->is_local ? sources_behind(nodes) : NIL)
	{
		const ProjectNode *source = lfirst(cell);
		const ErrorData *error = engine_try(engine, import_source, &(Import){build, source});

		if (error != NULL)
			ereport(WARNING, errcode(error->sqlerrcode),
					errmsg("could not look up source \"%s\": %s", node_search_name(source),
						   error->message),
					error->detail != NULL ? errdetail_internal("%s", error->detail) : 0);
	}
}
