/* A query's rows as the values that dbt gives a template. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "common/int.h"
#include "executor/tuptable.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "backend/rows.h"
#include "base/bounds.h"
#include "base/json.h"
#include "base/number.h"

/* Python's timedelta has no months; psycopg2 counts these days to a year. */
#define DAYS_PER_INTERVAL_YEAR 365

typedef struct RowCollector
{
	DestReceiver receiver;
	QueryResult *result;
	int64 row_limit;
	int64 bytes;
	Oid *types; /* of the columns, with domains resolved */
	MemoryContext context;
} RowCollector;

static char *
datum_text(Datum datum, Oid type)
{
	Oid output;
	bool is_varlena;

	getTypeOutputInfo(type, &output, &is_varlena);
	return OidOutputFunctionCall(output, datum);
}

/* NULL if it is too long for a timedelta. */
static Value *
interval_value(const Interval *interval)
{
	int64 days = (int64) (interval->month / MONTHS_PER_YEAR) * DAYS_PER_INTERVAL_YEAR +
				 (int64) (interval->month % MONTHS_PER_YEAR) * DAYS_PER_MONTH + interval->day;
	int64 microseconds;

	if (pg_mul_s64_overflow(days, USECS_PER_DAY, &microseconds) ||
		pg_add_s64_overflow(microseconds, interval->time, &microseconds))
		return NULL;
	return value_timedelta(microseconds);
}

/* NULL for what is given as text. */
static Value *
typed_value(Datum datum, Oid type)
{
	switch (type)
	{
		case BOOLOID:
			return value_bool(DatumGetBool(datum));
		case INT2OID:
			return value_int(DatumGetInt16(datum));
		case INT4OID:
			return value_int(DatumGetInt32(datum));
		case INT8OID:
			return value_int(DatumGetInt64(datum));
		case OIDOID:
			return value_int(DatumGetObjectId(datum));
		case NUMERICOID:
			return value_decimal(DatumGetNumericCopy(datum));
		case FLOAT4OID:
		case FLOAT8OID:
			/* dbt makes a Decimal of Python's text for the float, which keeps ".0". */
			return decimal_from_text(float_text(strtod(datum_text(datum, type), NULL)));
		case DATEOID:
			return DATE_NOT_FINITE(DatumGetDateADT(datum)) ? NULL
														   : value_date(DatumGetDateADT(datum));
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			if (TIMESTAMP_NOT_FINITE(DatumGetTimestamp(datum)))
				return NULL;
			return type == TIMESTAMPOID ? value_naive_datetime(DatumGetTimestamp(datum))
										: value_utc_datetime(DatumGetTimestampTz(datum));
		case TIMEOID:
			return value_time(DatumGetTimeADT(datum));
		case INTERVALOID:
			return interval_value(DatumGetIntervalP(datum));
		default:
			return NULL;
	}
}

static Value *
datum_value(Datum datum, Oid type)
{
	Value *value = typed_value(datum, type);
	const char *text;

	if (value != NULL)
		return value;
	if (type_is_array(type))
	{
		datum = DirectFunctionCall1(array_to_json, datum);
		type = JSONOID;
	}
	text = datum_text(datum, type);
	return value_string(type == JSONOID ? json_write(json_read(text), NULL) : text);
}

/* A repeated name becomes a_2, a_3 and so on. */
static const char *
distinct_name(Value *taken, const char *name)
{
	const char *distinct = name;

	for (int n = 2; dict_get(taken, distinct) != NULL; n++)
		distinct = psprintf("%s_%d", name, n);
	dict_set(taken, distinct, value_none());
	return distinct;
}

static void
collector_start(DestReceiver *receiver, int operation, TupleDesc columns)
{
	RowCollector *collector = (RowCollector *) receiver;
	MemoryContext caller = MemoryContextSwitchTo(collector->context);
	Value *names = value_dict();

	collector->types = palloc(columns->natts * sizeof(Oid));
	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);
		const char *name = distinct_name(names, NameStr(column->attname));

		collector->types[i] = getBaseType(column->atttypid);
		collector->result->columns =
			lappend(collector->result->columns,
					backend_column_info(name, column->atttypid, column->atttypmod));
	}
	MemoryContextSwitchTo(caller);
}

static bool
collector_receive(TupleTableSlot *slot, DestReceiver *receiver)
{
	RowCollector *collector = (RowCollector *) receiver;
	Value *rows = collector->result->rows;
	MemoryContext caller;
	Value *row;

	/* The statement still runs to its end, for its effects and its count. */
	if (rows->list.count >= collector->row_limit)
		return true;

	slot_getallattrs(slot);
	caller = MemoryContextSwitchTo(collector->context);
	row = value_tuple();
	for (int i = 0; i < slot->tts_nvalid; i++)
	{
		Value *cell = slot->tts_isnull[i] ? value_none()
										  : datum_value(slot->tts_values[i], collector->types[i]);

		value_append(row, cell);
		if (value_is(cell, VALUE_STRING))
			collector->bytes += 2 * (int64) cell->string.length;
	}
	value_append(rows, row);
	MemoryContextSwitchTo(caller);

	collector->bytes += (int64) sizeof(Value) * 2 * (slot->tts_nvalid + 1);
	if (collector->bytes > LIMIT_RENDER_BYTES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a query's result is too large for a template"),
				errdetail("Its first %d rows take more than %d MB.", rows->list.count,
						  LIMIT_RENDER_BYTES / MEGABYTE),
				errhint("Aggregate or limit the rows in SQL."));
	return true;
}

static void
collector_stop(DestReceiver *receiver)
{
}

DestReceiver *
result_collector(QueryResult *result, int64 row_limit)
{
	RowCollector *collector = palloc(sizeof(RowCollector));

	*collector = (RowCollector){
		.receiver = {collector_receive, collector_start, collector_stop, collector_stop,
					 DestTuplestore},
		.result = result,
		.row_limit = row_limit,
		.context = CurrentMemoryContext,
	};
	return &collector->receiver;
}

QueryResult *
result_create(const char *command)
{
	QueryResult *result = palloc(sizeof(QueryResult));

	*result = (QueryResult){.command = command, .rows_affected = -1, .rows = value_list()};
	return result;
}

Value *
result_cell(const Value *rows, int row, int column)
{
	if (row >= rows->list.count || column >= rows->list.items[row]->list.count)
		ereport(ERROR, errcode(ERRCODE_CARDINALITY_VIOLATION),
				errmsg("a query gave fewer rows or columns than it must"));
	return rows->list.items[row]->list.items[column];
}
