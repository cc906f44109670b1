/* Relations that a project once built, and no longer has a node for. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"

#include "engine/transaction.h"
#include "run/commands.h"
#include "run/lock.h"
#include "run/workspace.h"

typedef struct Orphan
{
	const Workspace *workspace;
	RelationName name;
	Value *row;
} Orphan;

static List *
find_orphans(Workspace *workspace)
{
	Engine *engine = workspace->invocation.engine;
	Value *built = catalog_relation_list(&workspace->build.target);
	List *orphans = NIL;

	for (int i = 0; i < built->list.count; i++)
	{
		Value *row = built->list.items[i];
		RelationName name = {engine->database, dict_get_str(row, "schema"),
							 dict_get_str(row, "name")};
		Orphan *orphan;

		CHECK_FOR_INTERRUPTS();
		if (workspace_relation_node(workspace, &name) != NULL ||
			catalog_relation_is_shared(&workspace->build.target, name.schema, name.identifier) ||
			engine->methods->relation_kind(engine, &name) == RELATION_ABSENT)
			continue;
		dict_set_str(row, "relation", quote_qualified_identifier(name.schema, name.identifier));
		dict_set(row, "materialized", dict_get(row, "materialization"));
		orphan = palloc(sizeof(Orphan));
		*orphan = (Orphan){workspace, name, row};
		orphans = lappend(orphans, orphan);
	}
	return orphans;
}

static Value *
orphan_rows(const List *orphans)
{
	Value *rows = value_list();
	ListCell *cell;

	foreach (cell, orphans)
		value_append(rows, ((const Orphan *) lfirst(cell))->row);
	return rows;
}

Value *
command_orphans(const Value *arguments)
{
	return orphan_rows(find_orphans(workspace_open("list", arguments, PROJECT_READ)));
}

static void
drop_orphan(void *arg)
{
	const Orphan *orphan = arg;
	Engine *engine = orphan->workspace->invocation.engine;

	engine->methods->drop(engine, &orphan->name);
	catalog_relation_forget(&orphan->workspace->build.target, orphan->name.schema,
							orphan->name.identifier);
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

Value *
command_drop_orphans(const Value *arguments)
{
	Workspace *workspace = workspace_open("list", arguments, PROJECT_OWN);
	List *orphans;

	run_lock_target(dict_get_str(arguments, "project"), &workspace->build.target);
	orphans = find_orphans(workspace);

	/* A model's view that still reads an orphan must stop it, like any other. */
	workspace->invocation.engine->view_owner = (ViewOwner){0};
	drop_all(orphans);
	return orphan_rows(orphans);
}
