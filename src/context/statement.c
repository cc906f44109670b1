/* Running a template's statements, and keeping their results by name. */
#include "postgres.h"

#include "base/errors.h"
#include "context/internal.h"
#include "context/record.h"
#include "jinja/python.h"

/* dbt's AdapterResponse. */
static Value *
response_value(Value *message, Value *code, Value *rows_affected)
{
	Value *fields = value_dict();

	dict_set(fields, "_message", message ? message : value_none());
	dict_set(fields, "code", code ? code : value_none());
	dict_set(fields, "rows_affected", rows_affected ? rows_affected : value_none());
	return record_value(fields);
}

void
context_filter_statements(TemplateContext *context, StatementFilter filter, void *state)
{
	context->statement_filter = filter;
	context->filter_state = state;
}

Value *
statement_execute(TemplateContext *context, const char *sql, int64 row_limit)
{
	Engine *engine = context->invocation->engine;
	StatementFilter filter = context->statement_filter;
	const QueryResult *result = engine->methods->execute(
		engine, filter != NULL ? filter(context->filter_state, sql) : sql, row_limit);
	const char *command = result->command ? result->command : "";
	const char *message = command;

	if (result->rows_affected >= 0)
		message = psprintf("%s%s " INT64_FORMAT, command,
						   strcmp(command, "INSERT") == 0 ? " 0" : "", result->rows_affected);
	return value_pair(response_value(value_string(message), value_string(command),
									 value_int(result->rows_affected)),
					  table_value(row_limit == FETCH_NO_ROWS ? NULL : result));
}

static Value *
store(TemplateContext *context, Value *name, Value *response, Value *table)
{
	Value *result = value_dict();

	if (value_is_missing(table))
		table = table_value(NULL);
	if (table_tuples(table) == NULL)
		raise_type_error("argument \"agate_table\" must be a table, not %s",
						 value_type_name(table));
	dict_set(result, "response", response);
	dict_set(result, "data", python_slice(table_tuples(table), NULL, NULL, NULL));
	dict_set(result, "table", table);

	if (context->results == NULL)
		context->results = value_dict();
	dict_store(context->results, name, result);
	return value_string("");
}

static Value *
call_store_result(void *state, const CallArgs *args)
{
	Value *name;
	Value *response;
	Value *table;

	call_bind(args, "store_result(name, response, agate_table?)", &name, &response, &table);
	return store(state, name, response, table);
}

static Value *
call_store_raw_result(void *state, const CallArgs *args)
{
	Value *name;
	Value *message;
	Value *code;
	Value *rows_affected;
	Value *table;

	call_bind(args, "store_raw_result(name, message?, code?, rows_affected?, agate_table?)", &name,
			  &message, &code, &rows_affected, &table);
	return store(state, name, response_value(message, code, rows_affected), table);
}

static Value *
call_load_result(void *state, const CallArgs *args)
{
	TemplateContext *context = state;
	Value *name;
	Value *result;

	call_bind(args, "load_result(name)", &name);
	result = dict_lookup(context->results, name);
	if (result == NULL)
		return value_none();
	if (value_is(result, VALUE_NONE))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the result of statement \"%s\" has already been loaded", value_str(name)));
	if (strcmp(value_str(name), "main") != 0)
		dict_store(context->results, name, value_none());
	return result;
}

/* dbt writes the text under target/, which a server does not have. */
static Value *
call_write(void *state, const CallArgs *args)
{
	Value *payload;

	call_bind(args, "write(payload)", &payload);
	return value_string("");
}

const ValueMethod statement_functions[] = {
	{"store_result", call_store_result},
	{"store_raw_result", call_store_raw_result},
	{"load_result", call_load_result},
	{"write", call_write},
	{NULL},
};

const QueryResult *
context_stored_result(TemplateContext *context, const char *name)
{
	const Value *stored = dict_get(context->results, name);
	const Value *table = dict_get(stored, "table");
	const Value *response = record_fields(dict_get(stored, "response"));
	const Value *rows_affected = dict_get(response, "rows_affected");
	QueryResult *result;

	if (table_tuples(table) == NULL)
		return NULL;
	result = palloc(sizeof(QueryResult));
	result->command = dict_get_str(response, "code");
	if (result->command == NULL)
		result->command = dict_get_str(stored, "response");
	if (result->command == NULL)
		result->command = "OK";
	result->rows_affected = value_is(rows_affected, VALUE_INT) ? rows_affected->integer : -1;
	result->columns = table_columns(table);
	result->rows = table_tuples(table);
	return result;
}
