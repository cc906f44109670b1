/* A statement's result, converted as that of a local one is. */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "executor/tuptable.h"
#include "funcapi.h"
#include "parser/parse_type.h"
#include "parser/parser.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/query_comment.h"
#include "base/transcript.h"
#include "engine/postgres/libpq/libpq.h"

typedef struct Fetch
{
	QueryResult *result;
	int64 row_limit;
	DestReceiver *collector;
	AttInMetadata *input; /* NULL until the first result has come */
	TupleTableSlot *slot;
	List *types; /* of the columns, as the server numbers them */
	List *typmods;
} Fetch;

/* Built-in types have the same OIDs on every server. */
static bool
is_known(Oid type)
{
	return type < FirstGenbkiObjectId && get_typtype(type) != '\0';
}

Oid
libpq_look_up_builtin(const char *type)
{
	const TypeName *name = linitial_node(TypeName, raw_parser(type, RAW_PARSE_TYPE_NAME));
	Oid oid;

	if (list_length(name->names) > 1 && strcmp(strVal(linitial(name->names)), "pg_catalog") != 0)
		return InvalidOid;
	oid = LookupTypeNameOid(NULL, name, true);
	return oid < FirstGenbkiObjectId ? oid : InvalidOid;
}

ColumnInfo *
libpq_column_info(const char *column, Oid type, int32 typmod, const char *name)
{
	ColumnInfo *info = backend_column_info(column, is_known(type) ? type : TEXTOID, typmod);

	if (name != NULL)
		info->type = pstrdup(name);
	if (name != NULL && !is_known(type))
		info->category = name[strlen(name) - 1] == ']' ? "ARRAY" : "USER-DEFINED";
	return info;
}

/* The type as which a value is read. Others than these reach a template as their text anyway. */
static Oid
type_to_read(Oid type)
{
	Oid element = is_known(type) && type_is_array(type) ? get_element_type(type) : InvalidOid;

	switch (OidIsValid(element) ? element : type)
	{
		case BOOLOID:
		case INT2OID:
		case INT4OID:
		case INT8OID:
		case OIDOID:
		case NUMERICOID:
		case FLOAT4OID:
		case FLOAT8OID:
		case DATEOID:
		case TIMEOID:
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
		case INTERVALOID:
		case JSONOID:
		case JSONBOID:
			return type;
		default:
			return OidIsValid(element) ? TEXTARRAYOID : TEXTOID;
	}
}

static void
start_rows(Fetch *fetch, const PGresult *result)
{
	TupleDesc columns = CreateTemplateTupleDesc(PQnfields(result));

	for (int i = 0; i < columns->natts; i++)
	{
		TupleDescInitEntry(columns, (AttrNumber) (i + 1), PQfname(result, i),
						   type_to_read(PQftype(result, i)), -1, 0);
		fetch->types = lappend_oid(fetch->types, PQftype(result, i));
		fetch->typmods = lappend_int(fetch->typmods, PQfmod(result, i));
	}
	fetch->input = TupleDescGetAttInMetadata(columns);
	fetch->slot = MakeSingleTupleTableSlot(columns, &TTSOpsHeapTuple);
	fetch->collector = result_collector(fetch->result, fetch->row_limit);
	fetch->collector->rStartup(fetch->collector, CMD_SELECT, columns);
}

static void
read_tag(QueryResult *result, PGresult *last)
{
	char *tag = pstrdup(PQcmdStatus(last));
	const char *count = PQcmdTuples(last);

	if (count[0] != '\0')
	{
		result->rows_affected = pg_strtoint64(count);
		tag[strcspn(tag, " ")] = '\0';
	}
	result->command = tag;
}

static void
receive(void *arg, const PGresult *result)
{
	Fetch *fetch = arg;

	if (fetch->input == NULL && PQresultStatus(result) != PGRES_COMMAND_OK)
		start_rows(fetch, result);
	for (int i = 0; i < PQntuples(result) && fetch->result->rows->list.count < fetch->row_limit;
		 i++)
	{
		char **texts = palloc0(Max(PQnfields(result), 1) * sizeof(char *));

		for (int column = 0; column < PQnfields(result); column++)
			if (!PQgetisnull(result, i, column))
				texts[column] = PQgetvalue(result, i, column);
		ExecStoreHeapTuple(BuildTupleFromCStrings(fetch->input, texts), fetch->slot, true);
		fetch->collector->receiveSlot(fetch->slot, fetch->collector);
		pfree(texts);
	}
	if (PQresultStatus(result) != PGRES_SINGLE_TUPLE)
		read_tag(fetch->result, unconstify(PGresult *, result));
}

/* The collector has described the columns by the types as which they were read. */
static void
name_types(Engine *engine, const Fetch *fetch)
{
	for (int i = 0; i < list_length(fetch->types); i++)
	{
		ColumnInfo *column = list_nth(fetch->result->columns, i);
		Oid type = list_nth_oid(fetch->types, i);
		int typmod = list_nth_int(fetch->typmods, i);
		const char *name =
			is_known(type) ? NULL
						   : libpq_ask_one(engine, psprintf("SELECT pg_catalog.format_type(%u, %d)",
															type, typmod));

		*column = *libpq_column_info(column->name, type, typmod, name);
	}
}

static void
note_and_comment(Request *request)
{
	const char *commented = query_comment_add(request->sql);

	transcript_note(commented, NULL);
	libpq_witness(request->sql);
	request->offset += (int) (strstr(commented, request->sql) - commented);
	request->sql = commented;
}

void
libpq_send(Engine *engine, Request request)
{
	note_and_comment(&request);
	pipeline_queue(libpq_pipeline(engine), &request);
}

static Fetch *
prepare_fetch(Request *request, int64 row_limit)
{
	Fetch *fetch = palloc(sizeof(Fetch));

	*fetch = (Fetch){result_create(""), row_limit};
	note_and_comment(request);
	request->receive = receive;
	request->arg = fetch;
	return fetch;
}

QueryResult *
libpq_order(Engine *engine, Request request, int64 row_limit)
{
	const Fetch *fetch = prepare_fetch(&request, row_limit);

	pipeline_queue(libpq_pipeline(engine), &request);
	return fetch->result;
}

QueryResult *
libpq_fetch(Engine *engine, Request request, int64 row_limit, bool is_alone)
{
	const Fetch *fetch = prepare_fetch(&request, row_limit);

	if (is_alone)
		pipeline_run_alone(libpq_bare_pipeline(engine), &request);
	else
	{
		pipeline_queue(libpq_pipeline(engine), &request);
		pipeline_flush(libpq_pipeline(engine));
		name_types(engine, fetch);
	}
	return fetch->result;
}

Oid
libpq_builtin_type(const ColumnInfo *column)
{
	if (strcmp(column->category, "USER-DEFINED") == 0 || strcmp(column->category, "ARRAY") == 0)
		return InvalidOid;
	return typenameTypeId(
		NULL, linitial_node(TypeName, raw_parser(column->category, RAW_PARSE_TYPE_NAME)));
}
