/* The commands that list a project's nodes and its history. They run none of its SQL. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"

#include "catalog/history.h"
#include "catalog/recall.h"
#include "run/commands.h"
#include "run/state.h"

Value *
command_results(const Value *arguments)
{
	StoredProject *stored = catalog_open_project(dict_get_str(arguments, "project"), PROJECT_WATCH);
	Value *run_id = dict_get(arguments, "run_id");

	if (run_id == NULL)
	{
		TargetKey key = target_find(stored, run_options_read(arguments));

		run_id = dict_get(recall_run(&key, RUN_STARTED, NULL), "run_id");
	}
	else if (!history_has_run(stored->id, run_id->integer))
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
			errmsg("project \"%s\" has no run %s in its history", stored->name, value_str(run_id)));
	return run_id != NULL ? history_visible_results(run_id->integer) : value_list();
}

Value *
command_workers(const Value *arguments)
{
	return history_workers();
}

Value *
command_failures(const Value *arguments)
{
	StoredProject *stored = catalog_open_project(dict_get_str(arguments, "project"), PROJECT_READ);
	TargetKey key = target_find(stored, run_options_read(arguments));
	const char *test = dict_get_str(arguments, "test");
	Value *rows = history_failing_rows(&key, test);

	if (rows == NULL)
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
			errmsg("project \"%s\" has no run of a test \"%s\" in its history", stored->name, test),
			errhint("Give the name or the unique id that transformer_results() shows."));
	return rows;
}

static Value *
describe_node(const ProjectNode *node)
{
	Value *row = value_dict();

	dict_set_str(row, "unique_id", node->unique_id);
	dict_set_str(row, "name", node->name);
	dict_set_str(row, "resource_type", resource_type_name(node->type));
	dict_set_str(row, "materialized", node_materialization(node));
	if (node_is_relational(node) || node->type == RESOURCE_SOURCE)
		dict_set_str(row, "relation",
					 quote_qualified_identifier(node->relation.schema, node->relation.identifier));
	dict_set(row, "tags", value_string_list(node->tags));
	dict_set(row, "depends_on", nodes_to_ids(node->parents));
	return row;
}

Value *
command_ls(const Value *arguments)
{
	const Workspace *workspace = workspace_open("list", arguments, PROJECT_READ);
	Value *rows = value_list();
	Bitmapset *selected = state_select(workspace, true);
	ListCell *cell;

	foreach (cell, graph_order(workspace->project))
	{
		const ProjectNode *node = lfirst(cell);

		CHECK_FOR_INTERRUPTS();
		if (bms_is_member(node->index, selected))
			value_append(rows, describe_node(node));
	}
	return rows;
}
