/* The selected nodes, as dbt's ls and compile give them. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "base/json.h"
#include "base/secrets.h"
#include "compile/compile.h"
#include "context/warnings.h"
#include "project/tools.h"
#include "run/caller.h"
#include "run/commands.h"
#include "run/comments.h"
#include "run/state.h"

static bool
is_selected_by_fqn(ResourceType type)
{
	return type == RESOURCE_MODEL || type == RESOURCE_SEED || type == RESOURCE_SNAPSHOT ||
		   type == RESOURCE_TEST || type == RESOURCE_ANALYSIS || type == RESOURCE_FUNCTION;
}

/* The selector that matches only this node. */
static char *
node_selector(const ProjectNode *node)
{
	const Value *version = dict_get(node->fields, "version");
	StringInfoData text;
	ListCell *cell;

	if (node->type == RESOURCE_UNIT_TEST && !value_is_missing(version))
		return psprintf("unit_test:%s.%s_v%s", node->package, node->name, value_str(version));
	if (!is_selected_by_fqn(node->type))
		return psprintf("%s:%s.%s", resource_type_name(node->type), node->package,
						node_search_name(node));
	initStringInfo(&text);
	foreach (cell, node->fqn)
		appendStringInfo(&text, "%s%s", text.len > 0 ? "." : "", (const char *) lfirst(cell));
	return text.data;
}

static bool
has_sql(const ProjectNode *node)
{
	return node->has_template && node->type != RESOURCE_UNIT_TEST;
}

static Value *
node_row(const Project *project, const ProjectNode *node, bool compile)
{
	Value *properties = node_to_value(project, node);
	Value *row = value_dict();

	dict_set_str(row, "unique_id", node->unique_id);
	dict_set_str(row, "name", node_search_name(node));
	dict_set_str(row, "resource_type", resource_type_name(node->type));
	dict_set_str(row, "selector", node_selector(node));
	dict_set_str(row, "file", node->file);
	if (node->type == RESOURCE_MODEL)
		dict_set(properties, "direct_parents",
				 dict_get(dict_get(properties, "depends_on"), "nodes"));
	if (node->type == RESOURCE_UNIT_TEST)
		dict_remove(properties, "tags");
	if (node->type == RESOURCE_SEED)
		dict_remove(dict_get(properties, "depends_on"), "nodes");
	if (has_sql(node))
		dict_set_str(row, "compiled_path", node_compiled_path(node));
	if (has_sql(node) && compile)
	{
		Compiler *compiler;
		ErrorPlace place;

		node_place_push(&place, node);
		compiler = compiler_create(project, node);
		dict_set_str(row, "compiled_sql", secrets_mask(compile_node(compiler)));
		dict_set(properties, "compiled_fields", compile_fields(compiler));
		error_place_pop(&place);
	}
	dict_set(row, "properties",
			 value_long_string(
				 json_write(secrets_mask_value(properties), &(JsonStyle){.iso_times = true})));
	return row;
}

Value *
command_nodes(const Value *arguments)
{
	bool compile = dict_get_bool(arguments, "compile", false);
	const Workspace *workspace =
		workspace_open(compile ? "compile" : "list", arguments, PROJECT_OWN);
	const Project *project = workspace->project;
	Value *rows = value_list();
	Bitmapset *selected = state_select(workspace, !compile);
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext scratch = AllocSetContextCreate(caller, "node row", ALLOCSET_DEFAULT_SIZES);
	CallerScope scope;
	ListCell *cell;

	if (bms_is_empty(selected))
		ereport(warning_level_if_asked(project->invocation,
									   compile ? "NothingToDo" : "NoNodesSelected"),
				errmsg("no node is selected"));
	resolver_select(project, selected, false);
	for (int index = -1; (index = bms_next_member(selected, index)) >= 0;)
		value_append(
			workspace->invocation.selected,
			value_string(((const ProjectNode *) list_nth(project->nodes, index))->unique_id));
	caller_enter(&scope);
	if (compile)
		comments_prepare(project, NIL);
	foreach (cell, graph_order(project))
	{
		const ProjectNode *node = lfirst(cell);
		const Value *row;

		CHECK_FOR_INTERRUPTS();
		if (!bms_is_member(node->index, selected))
			continue;
		MemoryContextSwitchTo(scratch);
		row = node_row(project, node, compile);
		MemoryContextSwitchTo(caller);
		value_append(rows, value_copy(row));
		MemoryContextReset(scratch);
	}
	caller_leave(&scope);
	return rows;
}
