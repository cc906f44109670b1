/* Trino's client protocol: post a statement, then follow nextUri until there is none. */
#include "postgres.h"

#include "remote/service.h"
#include "remote/values.h"

/* Trino's names for errors that a caller may want to tell apart. */
static const struct
{
	const char *name;
	int sqlstate;
} sqlstates[] = {
	{"SYNTAX_ERROR", ERRCODE_SYNTAX_ERROR},
	{"PERMISSION_DENIED", ERRCODE_INSUFFICIENT_PRIVILEGE},
	{"CATALOG_NOT_FOUND", ERRCODE_UNDEFINED_DATABASE},
	{"SCHEMA_NOT_FOUND", ERRCODE_UNDEFINED_SCHEMA},
	{"TABLE_NOT_FOUND", ERRCODE_UNDEFINED_TABLE},
	{"COLUMN_NOT_FOUND", ERRCODE_UNDEFINED_COLUMN},
	{"FUNCTION_NOT_FOUND", ERRCODE_UNDEFINED_FUNCTION},
	{"TABLE_ALREADY_EXISTS", ERRCODE_DUPLICATE_TABLE},
	{"TYPE_MISMATCH", ERRCODE_DATATYPE_MISMATCH},
	{"DIVISION_BY_ZERO", ERRCODE_DIVISION_BY_ZERO},
	{"INVALID_CAST_ARGUMENT", ERRCODE_INVALID_TEXT_REPRESENTATION},
	{"NUMERIC_VALUE_OUT_OF_RANGE", ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE},
	{"MERGE_TARGET_ROW_MULTIPLE_MATCHES", ERRCODE_CARDINALITY_VIOLATION},
	{"NOT_SUPPORTED", ERRCODE_FEATURE_NOT_SUPPORTED},
	{"EXCEEDED_TIME_LIMIT", ERRCODE_REMOTE_PASSING},
	{"QUERY_QUEUE_FULL", ERRCODE_REMOTE_PASSING},
	{"CLUSTER_OUT_OF_MEMORY", ERRCODE_REMOTE_PASSING},
	{"NO_NODES_AVAILABLE", ERRCODE_REMOTE_PASSING},
	{"REMOTE_TASK_ERROR", ERRCODE_REMOTE_PASSING},
	{"SERVER_SHUTTING_DOWN", ERRCODE_REMOTE_PASSING},
	{"SERVER_STARTING_UP", ERRCODE_REMOTE_PASSING},
};

/* Over plain HTTP, Trino ignores a token and believes whatever user is named. */
static bool
proves_identity(const Value *options)
{
	HttpAddress address;

	return options_have_secret(options) && http_parse_address(options_url(options), &address) &&
		   address.is_https;
}

static List *
add_header(List *headers, const char *name, const char *value)
{
	return value != NULL ? lappend(headers, psprintf("%s: %s", name, value)) : headers;
}

static const char *
authorization(RemoteConnection *connection)
{
	const char *password = dict_get_str(connection->options, "password");

	if (password == NULL)
		connection->credential = dict_get_str(connection->options, "token");
	else if (connection->credential == NULL)
	{
		const char *pair = psprintf("%s:%s", dict_get_str(connection->options, "user"), password);

		connection->credential =
			MemoryContextStrdup(connection->context, values_base64(pair, strlen(pair)));
	}
	if (connection->credential == NULL)
		return NULL;
	return psprintf("%s %s", password != NULL ? "Basic" : "Bearer", connection->credential);
}

static List *
headers(RemoteConnection *connection)
{
	/* Without the capability, times would be rounded to milliseconds. */
	List *lines =
		list_make4("Content-Type: text/plain; charset=utf-8", "X-Trino-Source: transformer",
				   "X-Trino-Time-Zone: UTC", "X-Trino-Client-Capabilities: PARAMETRIC_DATETIME");

	lines = add_header(lines, "Authorization", authorization(connection));
	lines = add_header(lines, "X-Trino-User", dict_get_str(connection->options, "user"));
	lines = add_header(lines, "X-Trino-Catalog", connection->catalog);
	if (connection->catalog != NULL)
		lines = add_header(lines, "X-Trino-Schema", connection->schema);
	for (int i = 0; i < dict_count(connection->session); i++)
	{
		const char *name = value_str(dict_key_at(connection->session, i));
		const char *value = value_str(dict_value_at(connection->session, i));

		lines = add_header(lines, "X-Trino-Session",
						   psprintf("%s=%s", http_escape(name), http_escape(value)));
	}
	return lines;
}

static bool
is_retryable(const Cursor *cursor, int status)
{
	return status == 429 || status == 502 || status == 503 || status == 504;
}

static void
submit(Cursor *cursor, const char *sql)
{
	exchange_send(cursor, "POST", psprintf("%s/v1/statement", cursor->connection->url), sql);
}

static void
raise_error(const Cursor *cursor, const Value *error)
{
	const char *name = dict_get_str(error, "errorName");
	int sqlstate = ERRCODE_FDW_ERROR;

	for (size_t i = 0; name != NULL && i < lengthof(sqlstates); i++)
	{
		if (strcmp(name, sqlstates[i].name) == 0)
			sqlstate = sqlstates[i].sqlstate;
	}
	exchange_raise_failure(cursor, sqlstate, name, dict_get_str(error, "message"));
}

/* The server keeps no session: it tells the client what to send from now on. */
static void
update_session(RemoteConnection *connection, const HttpResponse *response)
{
	MemoryContext caller = MemoryContextSwitchTo(connection->context);
	ListCell *cell;

	foreach (cell, http_header_values(response, "X-Trino-Set-Catalog"))
		connection->catalog = lfirst(cell);
	foreach (cell, http_header_values(response, "X-Trino-Set-Schema"))
		connection->schema = lfirst(cell);
	foreach (cell, http_header_values(response, "X-Trino-Clear-Session"))
		dict_remove(connection->session, lfirst(cell));
	foreach (cell, http_header_values(response, "X-Trino-Set-Session"))
	{
		char *name = lfirst(cell);
		char *equals = strchr(name, '=');

		if (equals != NULL)
			dict_set_str(connection->session, pnstrdup(name, equals - name),
						 http_unescape(equals + 1));
	}
	MemoryContextSwitchTo(caller);
}

static void
note_description(Cursor *cursor, const Value *reply)
{
	RemoteQuery *query = &cursor->query;
	const char *update_type = dict_get_str(reply, "updateType");
	List *columns = query->columns == NIL ? sequence_items(dict_get(reply, "columns")) : NIL;
	MemoryContext caller = MemoryContextSwitchTo(cursor->context);
	ListCell *cell;

	foreach (cell, columns)
		query->columns = lappend(query->columns, trino_column(lfirst(cell)));
	if (query->update_type == NULL && update_type != NULL)
		query->update_type = pstrdup(update_type);
	query->update_count = reply_integer(reply, "updateCount", query->update_count);
	MemoryContextSwitchTo(caller);
}

/* Credentials go with every request, so the reply must not send us elsewhere. */
static void
check_origin(const Cursor *cursor, const char *url)
{
	HttpAddress ours;
	HttpAddress theirs;

	if (!http_parse_address(cursor->connection->url, &ours) || !http_parse_address(url, &theirs))
		exchange_raise_violation(cursor, "Its nextUri is not an HTTP address.");
	else if (pg_strcasecmp(ours.origin, theirs.origin) != 0)
		exchange_raise_violation(
			cursor, psprintf("Its nextUri leads to %s, not to %s.", theirs.origin, ours.origin));
}

static void
read_page(Cursor *cursor)
{
	HttpResponse response = exchange_receive(cursor);
	const Value *reply;
	const char *next;
	const char *state;

	if (response.status != 200)
		exchange_raise_status(cursor, &response);
	reply = exchange_parse(cursor, &response);
	next = dict_get_str(reply, "nextUri");
	state = dict_get_str(dict_get(reply, "stats"), "state");

	if (next != NULL)
		check_origin(cursor, next);
	http_cancel_on_close(cursor->http, "DELETE", next);
	if (!value_is_missing(dict_get(reply, "error")))
		raise_error(cursor, dict_get(reply, "error"));
	if (next == NULL && (state == NULL || strcmp(state, "FINISHED") != 0))
		exchange_raise_violation(cursor, "The result ends before the query has finished.");

	note_description(cursor, reply);
	update_session(cursor->connection, &response);
	cursor->is_last_page = next == NULL;
	if (next != NULL)
		exchange_send(cursor, "GET", next, NULL);
}

const RemoteService trino_service = {
	.type = "trino",
	.catalog_option = "catalog",
	.compares_text_bytewise = true,
	.sends_zone_names = true,
	.proves_identity = proves_identity,
	.headers = headers,
	.is_retryable = is_retryable,
	.submit = submit,
	.read_page = read_page,
};
