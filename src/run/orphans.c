/* Relations that a project once built, and no longer has a node for. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"

#include "engine/transaction.h"
#include "run/commands.h"
#include "run/lock.h"
#include "run/orphans.h"

typedef struct Orphan
{
	const Workspace *workspace;
	RelationName name;
} Orphan;

void
orphans_mark(const Workspace *workspace)
{
	Value *current = value_list();
	ListCell *cell;

	foreach (cell, workspace->project->nodes)
	{
		const ProjectNode *node = lfirst(cell);

		CHECK_FOR_INTERRUPTS();
		if (node_is_relational(node))
			value_append(current, value_string_list(
									  list_make2(unconstify(char *, node->relation.schema),
												 unconstify(char *, node->relation.identifier))));
	}
	catalog_mark_orphans(&workspace->build.target, current);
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
	Engine *engine = workspace->invocation.engine;
	Value *dropped = value_list();
	List *orphans = NIL;
	Value *rows;

	run_lock_target(dict_get_str(arguments, "project"), &workspace->build.target);
	orphans_mark(workspace);
	rows = catalog_orphans(&workspace->build.target);
	for (int i = 0; i < rows->list.count; i++)
	{
		Value *row = rows->list.items[i];
		Orphan *orphan = palloc(sizeof(Orphan));

		*orphan = (Orphan){
			workspace, {engine->database, dict_get_str(row, "schema"), dict_get_str(row, "name")}};
		orphans = lappend(orphans, orphan);
		dict_set_str(row, "relation",
					 quote_qualified_identifier(orphan->name.schema, orphan->name.identifier));
		if (engine->methods->relation_kind(engine, &orphan->name) != RELATION_ABSENT)
			value_append(dropped, row);
	}

	/* A model's view that still reads an orphan must stop it, like any other. */
	engine->view_owner = (ViewOwner){0};
	drop_all(orphans);
	return dropped;
}
