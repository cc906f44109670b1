/* How running a node ended. */
#include "postgres.h"

#include <math.h>

#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "base/messages.h"
#include "base/number.h"
#include "base/secrets.h"
#include "materialize/result.h"

static const struct
{
	const char *name;
	bool is_failure;
} statuses[] = {
	[NODE_SUCCESS] = {"success", false},
	[NODE_PASS] = {"pass", false},
	[NODE_WARN] = {"warn", false},
	[NODE_FAIL] = {"fail", true},
	[NODE_ERROR] = {"error", true},
	[NODE_RUNTIME_ERROR] = {"runtime error", true},
	[NODE_PARTIAL_SUCCESS] = {"partial success", true},
	[NODE_SKIPPED] = {"skipped", false},
	[NODE_NO_OP] = {"no-op", false},
};

NodeResult *
result_start(const ProjectNode *node)
{
	NodeResult *result = palloc0(sizeof(NodeResult));

	result->node = node;
	result->status = NODE_SUCCESS;
	result->rows_affected = -1;
	result->failures = -1;
	result->started_at = GetCurrentTimestamp();
	result->compiled_at = result->ended_at = result->started_at;
	return result;
}

const char *
result_set_compiled(NodeResult *result, const char *sql)
{
	result->compiled_at = GetCurrentTimestamp();
	return result->compiled_sql = sql;
}

void
result_end(NodeResult *result, NodeStatus status, const char *message)
{
	result->status = status;
	if (node_status_is_failure(status) && result->action == ACTION_REUSED)
		result->action = ACTION_BUILT;
	if (message != result->message)
		result->redacted_message = NULL;
	result->message = message;
	result->ended_at = GetCurrentTimestamp();
}

void
result_end_with_error(NodeResult *result, const ErrorData *error)
{
	result_end(result, NODE_ERROR, error_text(error));
	if (error_may_show_rows(error))
		result->redacted_message =
			MemoryContextStrdup(GetMemoryChunkContext(result), error_text_redacted(error));
	result->is_retryable = error->sqlerrcode == ERRCODE_T_R_DEADLOCK_DETECTED ||
						   error->sqlerrcode == ERRCODE_T_R_SERIALIZATION_FAILURE ||
						   error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE ||
						   error->sqlerrcode == ERRCODE_CONNECTION_FAILURE ||
						   error->sqlerrcode == ERRCODE_SQLCLIENT_UNABLE_TO_ESTABLISH_SQLCONNECTION;
}

List *
results_with_status(const List *nodes, NodeStatus status, const char *message)
{
	List *results = NIL;
	ListCell *cell;

	foreach (cell, nodes)
	{
		NodeResult *result = result_start(lfirst(cell));

		result_end(result, status, message);
		results = lappend(results, result);
	}
	return results;
}

const char *
node_status_name(NodeStatus status)
{
	return statuses[status].name;
}

NodeStatus
node_status_from_name(const char *name)
{
	for (size_t status = 0; status < lengthof(statuses); status++)
		if (strcmp(statuses[status].name, name) == 0)
			return (NodeStatus) status;
	elog(ERROR, "unrecognized node status \"%s\"", name);
}

bool
node_status_is_failure(NodeStatus status)
{
	return statuses[status].is_failure;
}

static Value *
count_or_none(int64 count)
{
	return count < 0 ? value_none() : value_int(count);
}

static const char *
action_name(const NodeResult *result)
{
	static const char *const names[] = {
		[ACTION_BUILT] = "built", [ACTION_MAINTAINED] = "maintained", [ACTION_REUSED] = "reused"};

	if (result->status == NODE_SKIPPED || result->status == NODE_NO_OP)
		return NULL;
	return names[result->action];
}

Value *
result_to_row(const NodeResult *result)
{
	Value *row = value_dict();
	Value *redacted_warnings;
	Value *warnings = messages_take_warnings(result->node, &redacted_warnings);

	dict_set_str(row, "unique_id", result->node->unique_id);
	dict_set_str(row, "name", result->node->name);
	dict_set_str(row, "resource_type", resource_type_name(result->node->type));
	dict_set_str(row, "status", node_status_name(result->status));
	dict_set_str(row, "action", action_name(result));
	dict_set_str(row, "reason", secrets_mask(result->reason));
	dict_set(row, "rows_affected", count_or_none(result->rows_affected));
	dict_set(row, "failures", count_or_none(result->failures));
	dict_set(row, "started_at", value_utc_datetime(result->started_at));
	dict_set(row, "ended_at", value_utc_datetime(result->ended_at));
	dict_set_str(row, "message", secrets_mask(result->message));
	dict_set_str(row, "redacted_message", secrets_mask(result->redacted_message));
	dict_set(row, "warnings", warnings);
	if (!value_equals(warnings, redacted_warnings))
		dict_set(row, "redacted_warnings", redacted_warnings);
	dict_set_str(row, "compiled_sql", secrets_mask(result->compiled_sql));
	dict_set_str(row, "failing_rows", secrets_mask_json(result->failing_rows));
	dict_set(row, "details", result->details != NULL ? result->details : value_none());
	return row;
}

static Value *
phase(const char *name, Value *started_at, Value *completed_at)
{
	Value *entry = value_dict();

	dict_set_str(entry, "name", name);
	dict_set(entry, "started_at", started_at);
	dict_set(entry, "completed_at", completed_at);
	return entry;
}

List *
result_row_phases(const Value *row)
{
	const Value *seconds = dict_get(dict_get(row, "details"), COMPILE_SECONDS_KEY);
	Value *started_at = dict_get(row, "started_at");
	Value *ended_at = dict_get(row, "ended_at");
	int64 length = seconds != NULL ? (int64) rint(number_double(seconds) * USECS_PER_SEC) : 0;
	Value *compiled_at =
		value_utc_datetime(Min(value_timestamp(started_at) + length, value_timestamp(ended_at)));

	return list_make2(phase("compile", started_at, compiled_at),
					  phase("execute", compiled_at, ended_at));
}

bool
result_row_has_failure(const Value *row)
{
	return node_status_is_failure(node_status_from_name(dict_get_str(row, "status"))) ||
		   dict_get(dict_get(row, "details"), BROKEN_EPHEMERAL_KEY) != NULL;
}
