/* Relations that a project once built, and no longer has a node for. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"

#include "backend/transaction.h"
#include "catalog/history.h"
#include "compile/compile.h"
#include "materialize/dependents.h"
#include "materialize/ownership.h"
#include "run/commands.h"
#include "run/lock.h"
#include "run/orphans.h"

typedef struct Orphan
{
	const Workspace *workspace;
	RelationName name;
} Orphan;

static Value *
name_in_catalog(const Engine *engine, const RelationName *name)
{
	return value_string_list(list_make3(!engine->traits->is_local ? pstrdup(name->database) : "",
										pstrdup(name->schema), pstrdup(name->identifier)));
}

/* A disabled node may be enabled by the next run's vars, and a model may have become a source. */
void
orphans_mark(const Workspace *workspace)
{
	const Project *project = workspace->project;
	const Engine *engine = workspace->invocation.engine;
	Value *current = value_list();
	Value *disabled = value_list();
	ListCell *cell;

	if (engine->server != NULL)
		catalog_relations_set_database(&workspace->build.target, engine->database);
	foreach (cell, project->nodes)
	{
		const ProjectNode *node = lfirst(cell);
		RelationName name = node->relation;

		CHECK_FOR_INTERRUPTS();
		if (node_has_relation(node) ||
			(node->type == RESOURCE_SOURCE && resolver_find_source(project, node, &name)))
			value_append(current, name_in_catalog(engine, &name));
		if (node->pointer != NULL)
			value_append(current, name_in_catalog(engine, &node->pointer->relation));
	}
	foreach (cell, project->disabled)
	{
		const ProjectNode *node = lfirst(cell);

		if (project_node(project, node->unique_id) == NULL)
			value_append(disabled, value_string(node->unique_id));
	}
	catalog_mark_orphans(&workspace->build.target, current, disabled);
}

static void
forget_orphan(const Orphan *orphan)
{
	RelationKey key = provenance_key(orphan->workspace->invocation.engine, &orphan->name);

	provenance_forget(&orphan->workspace->build, &key);
}

static void
drop_orphan(void *arg)
{
	const Orphan *orphan = arg;

	dependents_drop_unused_relation(&orphan->workspace->build, &orphan->name);
	forget_orphan(orphan);
}

static bool
holds_history(const Orphan *orphan, const char *materialization)
{
	Engine *engine = orphan->workspace->invocation.engine;

	return materialization_keeps_history(materialization) &&
		   engine->methods->relation_kind(engine, &orphan->name) == RELATION_TABLE &&
		   engine_has_rows(engine, &orphan->name);
}

/* Orphans may depend on each other, so those that fail are tried again while others succeed. */
static void
drop_all(List *orphans)
{
	while (orphans != NIL)
	{
		List *left = NIL;
		ErrorData *failure = NULL;
		ListCell *cell;

		foreach (cell, orphans)
		{
			ErrorData *error = transaction_try(drop_orphan, lfirst(cell));

			if (error == NULL)
				continue;
			failure = error;
			left = lappend(left, lfirst(cell));
		}
		if (failure != NULL && list_length(left) == list_length(orphans))
			ReThrowError(failure);
		orphans = left;
	}
}

/* A target that is only ever run with selections, as by Cosmos, outgrows its current version. */
static void
check_last_run_was_current(const Workspace *workspace)
{
	const Setup *setup = workspace->setup;
	const Value *version = history_version_since_deployment(&setup->key);

	if (!value_is_missing(version) && version->integer != setup->version)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("cannot tell the orphans of target \"%s\", which last ran version %s",
				   setup->key.target, value_str(version)),
			errdetail("Version %d is current, and may lack models that are in use.",
					  setup->version),
			errhint("Deploy the files that the target should have, or run the current version."));
}

Value *
command_drop_orphans(const Value *arguments)
{
	Workspace *workspace = workspace_open("list", arguments, PROJECT_OWN);
	Engine *engine = workspace->invocation.engine;
	bool is_forced = dict_get_bool(arguments, "force", false);
	Value *dropped = value_list();
	List *orphans = NIL;
	Value *rows;

	run_lock_target(dict_get_str(arguments, "project"), &workspace->build.target, ExclusiveLock);
	check_last_run_was_current(workspace);
	provenance_fetch_all(&workspace->build);
	orphans_mark(workspace);
	rows = catalog_relations(&workspace->build.target);
	for (int i = 0; i < rows->list.count; i++)
	{
		Value *row = rows->list.items[i];
		Orphan *orphan;

		CHECK_FOR_INTERRUPTS();
		if (!dict_get_bool(row, "is_orphan", false))
			continue;
		orphan = palloc(sizeof(Orphan));
		*orphan = (Orphan){workspace, provenance_name_in(engine, row)};
		dict_set_str(row, "relation",
					 quote_qualified_identifier(orphan->name.schema, orphan->name.identifier));

		/* The orphan is gone, or someone has made another relation of its name. */
		if (!provenance_is_own(provenance_read(&workspace->build, &orphan->name)))
			forget_orphan(orphan);
		else if (!is_forced && holds_history(orphan, dict_get_str(row, "materialized")))
			ereport(WARNING, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("keeping table %s, because its rows cannot be rebuilt",
						   dict_get_str(row, "relation")),
					errhint("Drop it with force => true."));
		else
		{
			orphans = lappend(orphans, orphan);
			value_append(dropped, row);
		}
	}

	drop_all(orphans);
	return dropped;
}
