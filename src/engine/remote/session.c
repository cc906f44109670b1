/* Sends statements to a warehouse, and brings back results and errors. */
#include "postgres.h"

#include "executor/tuptable.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/formatting.h"

#include "backend/statement.h"
#include "base/time_limit.h"
#include "engine/remote/warehouse.h"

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
		if (warehouse_of(engine)->timezone != NULL)
			connection->timezone = warehouse_of(engine)->timezone;
		session->connection = connection;
		MemoryContextSwitchTo(caller);
	}
	return session->connection;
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
	} while (remote_next_exact(query));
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

/* Gives the outcome of the last of the statements, which are several only without sessions. */
static QueryResult *
submit(Engine *engine, const List *statements, int64 row_limit)
{
	const WarehouseFlavor *flavor = warehouse_of(engine)->flavor;
	const char *sql = list_nth(statements, warehouse_answering_statement(engine, statements));
	const char *verb = warehouse_first_word(engine, sql)->value;
	RemoteConnection *connection = warehouse_connection(engine);
	RemoteAccess access =
		warehouse_all_start_with(engine, statements, QUERY_WORDS) ? REMOTE_READS : REMOTE_MAY_WRITE;
	RemoteQuery *query = flavor->forgets_session
							 ? carry_start(engine, connection, statements, access)
							 : remote_start(connection, sql, access);
	QueryResult *result = palloc0(sizeof(QueryResult));

	result->rows = value_list();
	if (row_limit == FETCH_NO_ROWS)
	{
		while (remote_next(query))
			CHECK_FOR_INTERRUPTS();
	}
	else if (remote_next_exact(query))
		collect_rows(query, result, row_limit);
	result->columns = column_infos(query->columns);
	result->rows_affected = query->update_count;
	result->command = asc_toupper(verb, strlen(verb));
	remote_close(query);
	if (flavor->integers_are_decimals)
		restore_integers(result);
	return result;
}

static QueryResult *
submit_in_time(Engine *engine, const List *statements, int64 row_limit)
{
	QueryResult *volatile result = NULL;

	TIME_LIMITED(TIMED_STATEMENT, result = submit(engine, statements, row_limit));
	return result;
}

/* The statements' lines are numbered as those of shown, which is what the user wrote. */
static QueryResult *
submit_showing(Engine *engine, const List *statements, const char *shown, int64 row_limit)
{
	MemoryContext memory = CurrentMemoryContext;
	QueryResult *volatile result = NULL;

	/*
	 * A request that has more than one statement has other lines. Its
	 * error quotes the statement.
	 */
	if (list_length(statements) > 1 || warehouse_session(engine)->carried != NIL)
		return submit_in_time(engine, statements, row_limit);
	PG_TRY();
	{
		result = submit_in_time(engine, statements, row_limit);
	}
	PG_CATCH();
	{
		throw_with_line(shown, memory);
	}
	PG_END_TRY();
	return result;
}

/* Runs one request of a user's script. */
static QueryResult *
execute_part(Engine *engine, const List *statements, const char *script, int64 row_limit)
{
	bool lasts = !warehouse_all_start_with(engine, statements, QUERY_WORDS " " SESSION_WORDS);
	QueryResult *result;

	if (!warehouse_all_start_with(engine, statements, QUERY_WORDS))
		warehouse_session(engine)->known_relations = NIL;

	/* Some of several statements may take effect even if the request fails. */
	engine->session->has_lasting_effects |= lasts && list_length(statements) > 1;
	result = submit_showing(engine, statements, script, row_limit);
	engine->session->has_lasting_effects |= lasts;
	return result;
}

/*
 * Trino commits each statement. To pass over a BEGIN would let half of a
 * transaction take effect.
 */
static List *
without_transactions(Engine *engine, const List *statements)
{
	List *kept = NIL;
	ListCell *cell;

	foreach (cell, statements)
	{
		TransactionControl control =
			warehouse_transaction_control(warehouse_first_word(engine, lfirst(cell)));

		if (control == CONTROL_BEGIN)
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("cannot begin a transaction on server \"%s\"", engine->server),
					errdetail("Each statement commits by itself there."),
					errhint("Leave out the BEGIN, or write one MERGE."));
		if (control != CONTROL_COMMIT)
			kept = lappend(kept, lfirst(cell));
	}
	return kept;
}

QueryResult *
warehouse_execute(Engine *engine, const char *script, int64 row_limit)
{
	List *statements = warehouse_split_script(engine, script);
	QueryResult *result = palloc(sizeof(QueryResult));
	ListCell *cell;

	*result = (QueryResult){.command = "", .rows_affected = -1, .rows = value_list()};
	if (warehouse_of(engine)->flavor->forgets_session)
	{
		statements = carry_whole_transactions(engine, statements);
		return statements != NIL ? execute_part(engine, statements, script, row_limit) : result;
	}
	statements = without_transactions(engine, statements);
	foreach (cell, statements)
		result = execute_part(engine, list_make1(lfirst(cell)), script,
							  lnext(statements, cell) == NULL ? row_limit : FETCH_NO_ROWS);
	return result;
}

static List *
alone(const char *sql)
{
	return list_make1(unconstify(char *, sql));
}

int64
warehouse_run(Engine *engine, const char *sql)
{
	return submit(engine, alone(sql), FETCH_NO_ROWS)->rows_affected;
}

Value *
warehouse_fetch(Engine *engine, const char *query)
{
	return submit(engine, alone(query), FETCH_ALL_ROWS)->rows;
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
	List *statements = warehouse_split_script(engine, query);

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

	return submit_showing(engine, alone(sql), spec->query, FETCH_NO_ROWS)->rows_affected;
}

QueryResult *
warehouse_first_rows(Engine *engine, const char *query, int limit)
{
	const char *sql =
		psprintf("SELECT * FROM (%s) AS q LIMIT %d", only_query(engine, query), limit);

	return submit_showing(engine, alone(sql), query, limit);
}

List *
warehouse_describe_query(Engine *engine, const char *query)
{
	return warehouse_first_rows(engine, query, 0)->columns;
}
