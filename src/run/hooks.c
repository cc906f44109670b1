/* on-run-start and on-run-end. */
#include "postgres.h"

#include "miscadmin.h"

#include "backend/transaction.h"
#include "catalog/history.h"
#include "compile/compile.h"
#include "context/record.h"
#include "materialize/makers.h"
#include "run/hooks.h"

typedef struct Hook
{
	const Build *build;
	const Project *project;
	int64 ended_run_id;
	NodeResult *result;
	const Value *built;
} Hook;

static Value *
result_attribute(void *state, const char *name)
{
	return dict_get(state, name);
}

static Value *
result_item(void *state, Value *key)
{
	return dict_lookup(state, key);
}

static Value *
result_to_dict(void *state, const CallArgs *args)
{
	return value_copy(state);
}

static void
result_print(void *state, StringInfo out, bool as_repr)
{
	value_print(out, state, true);
}

static const ValueClass run_result_class = {
	.name = "RunResult",
	.methods = (const ValueMethod[]){{"to_dict", result_to_dict}, {NULL}},
	.attribute = result_attribute,
	.item = result_item,
	.print = result_print,
};

static Value *
timing_of(const Value *row)
{
	Value *timing = value_list();
	ListCell *cell;

	foreach (cell, result_row_phases(row))
		value_append(timing, record_value(lfirst(cell)));
	return timing;
}

Value *
adapter_response_of(const ProjectNode *node, const Value *row)
{
	NodeStatus status = node_status_from_name(dict_get_str(row, "status"));
	const char *message = dict_get_str(row, "message");
	Value *response = value_dict();
	Value *rows = dict_get(row, "rows_affected");
	int length;

	/* A data test and a check of freshness are each a query that gives one row. */
	if (node->type == RESOURCE_TEST ? status != NODE_ERROR && status != NODE_SKIPPED
									: dict_get(dict_get(row, "details"), "max_loaded_at") != NULL)
	{
		message = "SELECT 1";
		rows = value_int(1);
	}
	else if (!node_is_in_schema(node) || message == NULL || status != NODE_SUCCESS)
		return response;
	dict_set_str(response, "_message", message);

	/* The command's tag without its counts. */
	length = (int) strcspn(message, "0123456789");
	dict_set(response, "code",
			 value_string_n(message, length - (length > 0 && message[length - 1] == ' ')));
	dict_set(response, "rows_affected", value_is_missing(rows) ? value_int(-1) : rows);
	return response;
}

static Value *
run_result(const Project *project, const ProjectNode *node, const Value *row)
{
	Value *result = value_dict();
	Value *node_value = node_to_value(project, node);

	dict_set(node_value, "compiled_code", dict_get(row, "compiled_sql"));
	if (!value_is_missing(dict_get(row, "compiled_sql")))
		dict_set_str(node_value, "compiled_path", node_compiled_file(project, node));
	if (node->type != RESOURCE_OPERATION &&
		(dict_get_str(row, "compiled_sql") != NULL ||
		 (node->type == RESOURCE_SEED && strcmp(dict_get_str(row, "status"), "success") == 0)))
		dict_set_str(node_value, "build_path", node_run_file(project, node));
	dict_set(result, "node", record_of_node(node_value));
	dict_set(result, "status", dict_get(row, "status"));
	dict_set(result, "message", dict_get(row, "message"));
	dict_set(result, "failures", dict_get(row, "failures"));
	dict_set(result, "execution_time", dict_get(row, "seconds"));
	dict_set(result, "timing", timing_of(row));
	dict_set(result, "adapter_response", adapter_response_of(node, row));
	dict_update(result, dict_get(row, "details"));
	dict_remove(result, COMPILE_SECONDS_KEY);
	return value_object(&run_result_class, result);
}

static Value *
make_results(void *state)
{
	const Hook *hook = state;
	Value *rows = history_results(hook->ended_run_id);
	Value *results = value_list();

	for (int i = 0; i < rows->list.count; i++)
	{
		const Value *row = rows->list.items[i];
		const ProjectNode *node = project_node(hook->project, dict_get_str(row, "unique_id"));

		CHECK_FOR_INTERRUPTS();
		if (node->type != RESOURCE_OPERATION)
			value_append(results, run_result(hook->project, node, row));
	}
	return results;
}

/* The schema of each relation or function that was built, by its node's unique id. */
static Value *
built_nodes(const Hook *hook)
{
	Value *rows = hook->ended_run_id != 0 ? history_results(hook->ended_run_id) : value_list();
	Value *built = value_dict();

	for (int i = 0; i < rows->list.count; i++)
	{
		const Value *row = rows->list.items[i];
		const ProjectNode *node = project_node(hook->project, dict_get_str(row, "unique_id"));
		NodeStatus status = node_status_from_name(dict_get_str(row, "status"));

		if ((node_is_in_schema(node) || node_has_relation(node)) && status != NODE_ERROR &&
			status != NODE_FAIL && status != NODE_SKIPPED)
			dict_set_str(built, node->unique_id, node->relation.schema);
	}
	return built;
}

static Value *
make_schemas(void *state)
{
	const Value *built = built_nodes(state);
	Value *schemas = value_dict();

	for (int i = 0; i < dict_count(built); i++)
		dict_store(schemas, dict_value_at(built, i), value_none());
	return dict_keys(schemas, false);
}

static Value *
make_database_schemas(void *state)
{
	const Hook *hook = state;
	Value *database = value_string(hook->project->invocation->engine->database);
	Value *pairs = make_schemas(state);

	for (int i = 0; i < pairs->list.count; i++)
		pairs->list.items[i] = value_pair(database, pairs->list.items[i]);
	return pairs;
}

static const char *
compile_hook(void *arg)
{
	Hook *hook = arg;
	Compiler *compiler = compiler_create(hook->project, hook->result->node);

	if (hook->ended_run_id != 0)
	{
		context_set_lazy(compiler->context, "results", make_results, hook);
		context_set_lazy(compiler->context, "schemas", make_schemas, hook);
		context_set_lazy(compiler->context, "database_schemas", make_database_schemas, hook);
	}
	return result_set_compiled(hook->result, compile_node(compiler));
}

static void
find_built_nodes(void *arg)
{
	Hook *hook = arg;

	hook->built = built_nodes(hook);
}

static void
execute_hook(void *arg)
{
	Hook *hook = arg;

	transaction_run(find_built_nodes, hook);
	makers_run_project_hook(hook->build, hook->result->node, hook->built, compile_hook, hook);
}

static void
run_hook(Hook *hook)
{
	const ProjectNode *node = hook->result->node;
	ErrorPlace place;
	ErrorData *error;

	node_place_push(&place, node);
	error = engine_try_outside(hook->project->invocation->engine, execute_hook, hook);
	error_place_pop(&place);

	if (error != NULL)
		result_end_with_error(hook->result, error);
	else
		result_end(hook->result, NODE_SUCCESS, "OK");
}

List *
hooks_run(const Build *build, const List *hooks, int64 ended_run_id)
{
	List *results = NIL;
	bool has_failed = false;
	ListCell *cell;

	foreach (cell, hooks)
	{
		Hook hook = {build, build->project, ended_run_id, result_start(lfirst(cell))};

		if (has_failed)
			result_end(hook.result, NODE_SKIPPED, NULL);
		else
			run_hook(&hook);
		has_failed |= hook.result->status == NODE_ERROR;
		results = lappend(results, hook.result);
	}
	return results;
}
