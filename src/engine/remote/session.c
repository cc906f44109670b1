/* Sends statements to a warehouse, and brings back results and errors. */
#include "postgres.h"

#include "executor/tuptable.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/formatting.h"

#include "backend/statement.h"
#include "base/time_limit.h"
#include "engine/remote/warehouse.h"
#include "remote/client.h"

#define QUERY_WORDS "select with values show describe desc"

RemoteConnection *
warehouse_connection(Engine *engine)
{
	WarehouseSession *session = warehouse_session(engine);

	if (session->connection == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(engine->session->memory);
		RemoteConnection *connection = remote_connect(engine->server);

		connection->catalog = engine->database;
		connection->schema =
			engine_stored_name(engine, engine->schema, engine->traits->quotes_names);
		dict_update(connection->session, warehouse_of(engine)->session_properties);
		session->connection = connection;
		MemoryContextSwitchTo(caller);
	}
	return session->connection;
}

char *
warehouse_join(const List *texts, const char *separator)
{
	StringInfoData joined;
	ListCell *cell;

	initStringInfo(&joined);
	foreach (cell, texts)
		appendStringInfo(&joined, "%s%s", foreach_current_index(cell) > 0 ? separator : "",
						 (const char *) lfirst(cell));
	return joined.data;
}

/* Splits a script, padding each statement so that errors have the script's line numbers. */
static List *
split_script(const Engine *engine, const char *script)
{
	int count;
	const SqlToken *tokens = warehouse_tokenize(engine, script, &count);
	List *statements = NIL;

	for (int first = 0, end = 0; first < count; first = ++end)
	{
		int start = first > 0 ? tokens[first - 1].end : 0;
		StringInfoData text;

		CHECK_FOR_INTERRUPTS();
		while (end < count && !sql_token_is_symbol(&tokens[end], ';'))
			end++;
		if (end == first)
			continue;
		initStringInfo(&text);
		for (int line = 1; first > 0 && line < tokens[first - 1].line; line++)
			appendStringInfoChar(&text, '\n');
		appendBinaryStringInfo(&text, script + start, tokens[end - 1].end - start);
		statements = lappend(statements, text.data);
	}
	return statements;
}

static const SqlToken *
first_word(const Engine *engine, const char *statement)
{
	int count;
	const SqlToken *token = warehouse_tokenize(engine, statement, &count);

	while (sql_token_is_symbol(token, '('))
		token++;
	return token;
}

/* Both warehouses say "line N" in their messages. */
static int
failing_line(const char *message)
{
	for (const char *at = message; (at = strstr(at, "line ")) != NULL; at++)
	{
		int line = (int) strtol(at + strlen("line "), NULL, 10);

		if (line > 0)
			return line;
	}
	return 0;
}

/* Throws the error being caught again, with the failing line of the SQL. Call it in PG_CATCH. */
static void
throw_with_line(const char *sql, MemoryContext memory)
{
	ErrorData *error;
	int line;

	MemoryContextSwitchTo(memory);
	error = CopyErrorData();
	FlushErrorState();
	line = failing_line(error->message);
	if (line > 0)
		error->context = psprintf("%s%s%s", statement_describe_line(sql, line),
								  error->context ? "\n" : "", error->context ? error->context : "");
	ReThrowError(error);
}

/* Collects the query's remaining rows, converted as those of a local query are. */
static void
collect_rows(RemoteQuery *query, QueryResult *result, int64 row_limit)
{
	int count = list_length(query->columns);
	TupleDesc columns = CreateTemplateTupleDesc(count);
	DestReceiver *collector = result_collector(result, row_limit);
	TupleTableSlot *slot;
	ListCell *cell;

	foreach (cell, query->columns)
	{
		const RemoteColumn *column = lfirst(cell);

		TupleDescInitEntry(columns, (AttrNumber) (foreach_current_index(cell) + 1), column->name,
						   column->type, column->typmod, 0);
	}
	slot = MakeSingleTupleTableSlot(columns, &TTSOpsVirtual);
	collector->rStartup(collector, CMD_SELECT, columns);
	do
	{
		ExecClearTuple(slot);
		memcpy(slot->tts_values, query->values, count * sizeof(Datum));
		memcpy(slot->tts_isnull, query->nulls, count * sizeof(bool));
		collector->receiveSlot(ExecStoreVirtualTuple(slot), collector);
	} while (remote_next(query));
}

static List *
column_infos(const List *columns)
{
	List *infos = NIL;
	ListCell *cell;

	foreach (cell, columns)
	{
		const RemoteColumn *column = lfirst(cell);

		infos = lappend(infos, warehouse_column_info(column->name, column->remote_type));
	}
	return infos;
}

/* Turns decimals of scale 0 into integers, since templates count and index with them. */
static void
restore_integers(const QueryResult *result)
{
	ListCell *cell;

	foreach (cell, result->columns)
	{
		for (int i = 0; ((ColumnInfo *) lfirst(cell))->scale == 0 && i < result->rows->list.count;
			 i++)
		{
			Value **value = &result->rows->list.items[i]->list.items[foreach_current_index(cell)];

			if (value_is(*value, VALUE_DECIMAL))
				*value = value_int_from_numeric((*value)->numeric);
		}
	}
}

static QueryResult *
submit(Engine *engine, const char *sql, int64 row_limit)
{
	const SqlToken *word = first_word(engine, sql);
	bool is_query = sql_token_in(word, QUERY_WORDS);
	QueryResult *result = palloc0(sizeof(QueryResult));
	RemoteQuery *query;

	result->rows = value_list();
	query =
		remote_start(warehouse_connection(engine), sql, is_query ? REMOTE_READS : REMOTE_MAY_WRITE);
	if (row_limit == FETCH_NO_ROWS)
	{
		while (remote_next(query))
			CHECK_FOR_INTERRUPTS();
	}
	else if (remote_next(query))
		collect_rows(query, result, row_limit);
	result->columns = column_infos(query->columns);
	result->rows_affected = query->update_count;
	result->command = asc_toupper(word->value, strlen(word->value));
	remote_close(query);
	if (warehouse_of(engine)->flavor->integers_are_decimals)
		restore_integers(result);
	return result;
}

static QueryResult *
submit_in_time(Engine *engine, const char *sql, int64 row_limit)
{
	QueryResult *volatile result = NULL;

	TIME_LIMITED(TIMED_STATEMENT, result = submit(engine, sql, row_limit));
	return result;
}

/* The lines of sql are numbered as those of shown, which is what the user wrote. */
static QueryResult *
submit_showing(Engine *engine, const char *sql, const char *shown, int64 row_limit)
{
	MemoryContext memory = CurrentMemoryContext;
	QueryResult *volatile result = NULL;

	PG_TRY();
	{
		result = submit_in_time(engine, sql, row_limit);
	}
	PG_CATCH();
	{
		throw_with_line(shown, memory);
	}
	PG_END_TRY();
	return result;
}

/* Sends the statements in one request. The result's count of rows is not meaningful. */
static QueryResult *
submit_together(Engine *engine, const List *statements)
{
	const char *script = warehouse_join(statements, ";\n");
	const char *parameter = warehouse_of(engine)->flavor->statement_count_parameter;
	RemoteConnection connection = *warehouse_connection(engine);
	QueryResult *result = palloc(sizeof(QueryResult));

	connection.session = value_copy(connection.session);
	dict_set_str(connection.session, parameter, "0");
	warehouse_session(engine)->known_relations = NIL;
	TIME_LIMITED(TIMED_STATEMENT, remote_execute(&connection, script));
	*result = (QueryResult){.command = "SUCCESS", .rows_affected = -1, .rows = value_list()};
	return result;
}

static bool
needs_one_request(Engine *engine, const List *statements)
{
	return !engine->traits->keeps_session && list_length(statements) > 1;
}

QueryResult *
warehouse_execute(Engine *engine, const char *script, int64 row_limit)
{
	List *statements = split_script(engine, script);
	QueryResult *result = palloc(sizeof(QueryResult));
	ListCell *cell;

	/* Some of the statements may take effect even if the request fails. */
	if (row_limit == FETCH_NO_ROWS && needs_one_request(engine, statements))
	{
		engine->session->has_lasting_effects = true;
		return submit_together(engine, statements);
	}

	*result = (QueryResult){.command = "", .rows_affected = -1, .rows = value_list()};
	foreach (cell, statements)
	{
		const SqlToken *word = first_word(engine, lfirst(cell));

		/* Each statement commits by itself. */
		if (sql_token_in(word, "begin commit") &&
			(word[1].kind == SQL_TOKEN_END || sql_token_in(&word[1], "transaction work")))
			continue;
		if (!sql_token_in(word, QUERY_WORDS))
			warehouse_session(engine)->known_relations = NIL;
		result = submit_showing(engine, lfirst(cell), script,
								lnext(statements, cell) == NULL ? row_limit : FETCH_NO_ROWS);
		engine->session->has_lasting_effects |= !sql_token_in(word, QUERY_WORDS " set reset use");
	}
	return result;
}

int64
warehouse_run(Engine *engine, const char *sql)
{
	return submit(engine, sql, FETCH_NO_ROWS)->rows_affected;
}

Value *
warehouse_fetch(Engine *engine, const char *query)
{
	return submit(engine, query, FETCH_ALL_ROWS)->rows;
}

int64
warehouse_count(Engine *engine, const char *rows)
{
	const Value *count = warehouse_fetch(engine, psprintf("SELECT count(*) FROM %s", rows));

	return pg_strtoint64(value_str(result_cell(count, 0, 0)));
}

static const char *
only_query(const Engine *engine, const char *query)
{
	List *statements = split_script(engine, query);

	if (list_length(statements) != 1)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("the compiled SQL must be one query, but has %d statements",
					   list_length(statements)),
				statements != NIL ? errhint("Put other statements in a hook or in sql_header.")
								  : 0);
	return linitial(statements);
}

int64
warehouse_run_around(Engine *engine, const TableSpec *spec, const char *before, const char *after)
{
	char *sql = psprintf("%s%s%s", before, only_query(engine, spec->query), after);

	if (spec->header != NULL)
	{
		List *statements = lappend(split_script(engine, spec->header), sql);

		if (needs_one_request(engine, statements))
			return submit_together(engine, statements)->rows_affected;
		warehouse_execute(engine, spec->header, FETCH_NO_ROWS);
	}
	return submit_showing(engine, sql, spec->query, FETCH_NO_ROWS)->rows_affected;
}

QueryResult *
warehouse_first_rows(Engine *engine, const char *query, int limit)
{
	const char *sql =
		psprintf("SELECT * FROM (%s) AS q LIMIT %d", only_query(engine, query), limit);

	return submit_showing(engine, sql, query, limit);
}

List *
warehouse_describe_query(Engine *engine, const char *query)
{
	return warehouse_first_rows(engine, query, 0)->columns;
}
