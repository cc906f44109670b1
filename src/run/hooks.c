/* on-run-start and on-run-end. */
#include "postgres.h"

#include "miscadmin.h"

#include "catalog/history.h"
#include "compile/compile.h"
#include "context/record.h"
#include "engine/transaction.h"
#include "run/hooks.h"

typedef struct Hook
{
	const Project *project;
	int64 ended_run_id;
	NodeResult *result;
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
	Value *compile = value_dict();
	Value *execute = value_dict();

	dict_set_str(compile, "name", "compile");
	dict_set(compile, "started_at", dict_get(row, "started_at"));
	dict_set(compile, "completed_at", dict_get(row, "started_at"));
	dict_set_str(execute, "name", "execute");
	dict_set(execute, "started_at", dict_get(row, "started_at"));
	dict_set(execute, "completed_at", dict_get(row, "ended_at"));
	value_append(timing, record_value(compile));
	value_append(timing, record_value(execute));
	return timing;
}

Value *
adapter_response_of(const ProjectNode *node, const Value *row)
{
	const char *message = dict_get_str(row, "message");
	Value *response = value_dict();
	Value *rows = dict_get(row, "rows_affected");
	int length;

	if (!node_is_relational(node) || message == NULL ||
		node_status_from_name(dict_get_str(row, "status")) != NODE_SUCCESS)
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
	dict_set(result, "node", record_of_node(node_value));
	dict_set(result, "status", dict_get(row, "status"));
	dict_set(result, "message", dict_get(row, "message"));
	dict_set(result, "failures", dict_get(row, "failures"));
	dict_set(result, "execution_time", dict_get(row, "seconds"));
	dict_set(result, "timing", timing_of(row));
	dict_set(result, "adapter_response", adapter_response_of(node, row));
	dict_set_str(result, "thread_id", "Thread-1");
	dict_update(result, dict_get(row, "details"));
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

/* Of the relations that were built. */
static Value *
make_schemas(void *state)
{
	const Hook *hook = state;
	Value *rows = history_results(hook->ended_run_id);
	Value *schemas = value_dict();

	for (int i = 0; i < rows->list.count; i++)
	{
		const Value *row = rows->list.items[i];
		const ProjectNode *node = project_node(hook->project, dict_get_str(row, "unique_id"));

		if (node_is_relational(node) &&
			node_status_from_name(dict_get_str(row, "status")) == NODE_SUCCESS)
			dict_set(schemas, node->relation.schema, value_none());
	}
	return value_string_list(value_strings(value_elements(schemas)));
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

static void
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
	hook->result->compiled_sql = compile_node(compiler);
}

static void
execute_hook(void *arg)
{
	const Hook *hook = arg;
	Engine *engine = hook->project->invocation->engine;

	engine->methods->execute_outside_transaction(engine, hook->result->compiled_sql);
}

static void
run_hook(Hook *hook)
{
	const ProjectNode *node = hook->result->node;
	ErrorPlace place;
	ErrorData *error;

	node_place_push(&place, node);
	error = transaction_try(compile_hook, hook);
	if (error == NULL)
		error = transaction_try_outside(execute_hook, hook);
	error_place_pop(&place);

	if (error != NULL)
		result_end_with_error(hook->result, error);
	else
		result_end(hook->result, NODE_SUCCESS, "OK");
}

List *
hooks_run(const Project *project, const List *hooks, int64 ended_run_id)
{
	List *results = NIL;
	bool has_failed = false;
	ListCell *cell;

	foreach (cell, hooks)
	{
		Hook hook = {project, ended_run_id, result_start(lfirst(cell))};

		if (has_failed)
			result_end(hook.result, NODE_SKIPPED, NULL);
		else
			run_hook(&hook);
		has_failed |= hook.result->status == NODE_ERROR;
		results = lappend(results, hook.result);
	}
	return results;
}
