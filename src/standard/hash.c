/* Spark's xxhash64: each value is hashed as the bytes that Spark keeps it in. */
#include "postgres.h"

#include <math.h>
#include <xxhash.h>

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "common/int.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/datetime.h"
#include "utils/lsyscache.h"
#include "utils/numeric.h"
#include "utils/typcache.h"

#include "standard/hash.h"

#define DAYS_FROM_UNIX_EPOCH (POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE)
#define NANOSECONDS_PER_MICROSECOND 1000

/* Java has one NaN of each width. */
#define JAVA_FLOAT_NAN 0x7fc00000
#define JAVA_DOUBLE_NAN UINT64CONST(0x7ff8000000000000)

/* Spark keeps a decimal of up to 18 digits in a long, and a wider one in a BigInteger. */
#define LONG_DECIMAL_DIGITS 18
#define MAX_DECIMAL_DIGITS 38
#define DECIMAL_BYTES 16

/* The low bytes, least significant first. */
static uint64
hash_integer(uint64 seed, uint64 bits, size_t width)
{
	uint8 bytes[sizeof(uint64)];

	for (size_t i = 0; i < width; i++)
		bytes[i] = (uint8) (bits >> (i * BITS_PER_BYTE));
	return XXH64(bytes, width, seed);
}

static uint64
hash_int(uint64 seed, int64 value)
{
	return hash_integer(seed, value, sizeof(int32));
}

static uint64
hash_long(uint64 seed, int64 value)
{
	return hash_integer(seed, value, sizeof(int64));
}

static uint64
hash_float(uint64 seed, float4 value)
{
	int32 bits = isnan(value) ? JAVA_FLOAT_NAN : 0;

	if (!isnan(value) && value != 0)
		memcpy(&bits, &value, sizeof(bits));
	return hash_int(seed, bits);
}

static uint64
hash_double(uint64 seed, float8 value)
{
	int64 bits = isnan(value) ? JAVA_DOUBLE_NAN : 0;

	if (!isnan(value) && value != 0)
		memcpy(&bits, &value, sizeof(bits));
	return hash_long(seed, bits);
}

static uint64
hash_text(uint64 seed, const char *text)
{
	const char *utf8 = pg_server_to_any(text, (int) strlen(text), PG_UTF8);

	return XXH64(utf8, strlen(utf8), seed);
}

static uint64
hash_binary(uint64 seed, const bytea *value)
{
	return XXH64(VARDATA_ANY(value), VARSIZE_ANY_EXHDR(value), seed);
}

static void
require_in_range(bool is_in_range, Oid type)
{
	if (!is_in_range)
		ereport(
			ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
			errmsg("cannot hash a value of type %s that Spark cannot hold", format_type_be(type)));
}

/* A number's digits without their point, in big-endian two's complement. */
static void
read_unscaled(const char *text, uint8 *bytes)
{
	int sign = text[0] == '-' ? -1 : 1;

	memset(bytes, 0, DECIMAL_BYTES);
	for (; *text != '\0'; text++)
	{
		int carry = sign * (*text - '0');

		for (int i = DECIMAL_BYTES - 1; i >= 0 && isdigit((unsigned char) *text); i--)
		{
			carry += bytes[i] * 10;
			bytes[i] = (uint8) carry;
			carry = (carry - bytes[i]) / 256;
		}
	}
}

static uint64
hash_decimal(uint64 seed, Datum value, int32 typmod)
{
	int precision = typmod < VARHDRSZ ? 0 : (typmod - VARHDRSZ) >> 16;
	int scale = (typmod - VARHDRSZ) & PG_UINT16_MAX;
	uint8 bytes[DECIMAL_BYTES];
	uint64 low = 0;
	int first = 0;

	if (precision == 0 || precision > MAX_DECIMAL_DIGITS || scale > precision)
		ereport(
			ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("cannot hash a value of type %s", format_type_with_typemod(NUMERICOID, typmod)),
			errdetail("Spark's hash of a decimal depends on its precision and scale."),
			errhint("Cast it to the type that it has in Spark, such as numeric(12, 2)."));
	require_in_range(!numeric_is_nan(DatumGetNumeric(value)), NUMERICOID);
	read_unscaled(DatumGetCString(DirectFunctionCall1(numeric_out, value)), bytes);

	if (precision <= LONG_DECIMAL_DIGITS)
	{
		for (int i = 0; i < DECIMAL_BYTES; i++)
			low = (low << BITS_PER_BYTE) | bytes[i];
		return hash_long(seed, (int64) low);
	}

	/* A BigInteger leaves out the bytes that only repeat its sign. */
	while (first < DECIMAL_BYTES - 1 &&
		   bytes[first] == (IS_HIGHBIT_SET(bytes[first + 1]) ? 0xff : 0))
		first++;
	return XXH64(bytes + first, DECIMAL_BYTES - first, seed);
}

static uint64
hash_timestamp(uint64 seed, Timestamp value, Oid type)
{
	const int64 offset = DAYS_FROM_UNIX_EPOCH * USECS_PER_DAY;

	require_in_range(!TIMESTAMP_NOT_FINITE(value) && value <= PG_INT64_MAX - offset, type);
	return hash_long(seed, value + offset);
}

/* The declared fields say which of Spark's three kinds of interval it is. */
static uint64
hash_interval(uint64 seed, const Interval *value, int32 typmod)
{
	int fields = typmod < 0 ? INTERVAL_FULL_RANGE : INTERVAL_RANGE(typmod);
	int64 microseconds = 0;

	if (fields == INTERVAL_FULL_RANGE)
		return hash_int(hash_int(hash_long(seed, value->time), value->day), value->month);
	if (fields & (INTERVAL_MASK(YEAR) | INTERVAL_MASK(MONTH)))
		return hash_int(seed, value->month);
	require_in_range(value->month == 0 &&
						 !pg_mul_s64_overflow(value->day, USECS_PER_DAY, &microseconds) &&
						 !pg_add_s64_overflow(microseconds, value->time, &microseconds),
					 INTERVALOID);
	return hash_long(seed, microseconds);
}

static uint64
hash_elements(uint64 seed, ArrayType *array, int32 typmod)
{
	ArrayIterator iterator = array_create_iterator(array, 0, NULL);
	Datum element;
	bool is_null;

	while (array_iterate(iterator, &element, &is_null))
	{
		CHECK_FOR_INTERRUPTS();
		if (!is_null)
			seed = spark_hash(seed, element, ARR_ELEMTYPE(array), typmod);
	}
	array_free_iterator(iterator);
	return seed;
}

static uint64
hash_fields(uint64 seed, HeapTupleHeader record)
{
	TupleDesc columns =
		lookup_rowtype_tupdesc(HeapTupleHeaderGetTypeId(record), HeapTupleHeaderGetTypMod(record));
	HeapTupleData tuple = {.t_len = HeapTupleHeaderGetDatumLength(record), .t_data = record};

	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);
		bool is_null;
		Datum field = heap_getattr(&tuple, i + 1, columns, &is_null);

		if (!is_null && !column->attisdropped)
			seed = spark_hash(seed, field, column->atttypid, column->atttypmod);
	}
	ReleaseTupleDesc(columns);
	return seed;
}

static uint64
hash_defined_type(uint64 seed, Datum value, Oid type, int32 typmod)
{
	Oid base_type = getBaseTypeAndTypmod(type, &typmod);

	check_stack_depth();
	if (base_type != type)
		return spark_hash(seed, value, base_type, typmod);
	if (type_is_array(type))
		return hash_elements(seed, DatumGetArrayTypeP(value), typmod);
	if (type_is_rowtype(type))
		return hash_fields(seed, DatumGetHeapTupleHeader(value));
	ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("cannot hash a value of type %s", format_type_be(type)),
			errhint("Cast it to the type that it has in Spark, such as text."));
}

uint64
spark_hash(uint64 seed, Datum value, Oid type, int32 typmod)
{
	switch (type)
	{
		case BOOLOID:
			return hash_int(seed, DatumGetBool(value));
		case INT2OID:
			return hash_int(seed, DatumGetInt16(value));
		case INT4OID:
			return hash_int(seed, DatumGetInt32(value));
		case INT8OID:
			return hash_long(seed, DatumGetInt64(value));
		case FLOAT4OID:
			return hash_float(seed, DatumGetFloat4(value));
		case FLOAT8OID:
			return hash_double(seed, DatumGetFloat8(value));
		case NUMERICOID:
			return hash_decimal(seed, value, typmod);
		case TEXTOID:
		case VARCHAROID:
		case BPCHAROID:
			return hash_text(seed, TextDatumGetCString(value));
		case NAMEOID:
		case UNKNOWNOID:
			return hash_text(seed, DatumGetCString(value));
		case UUIDOID:
			return hash_text(seed, DatumGetCString(DirectFunctionCall1(uuid_out, value)));
		case BYTEAOID:
			return hash_binary(seed, DatumGetByteaPP(value));
		case DATEOID:
			require_in_range(!DATE_NOT_FINITE(DatumGetDateADT(value)), type);
			return hash_int(seed, (int64) DatumGetDateADT(value) + DAYS_FROM_UNIX_EPOCH);
		case TIMEOID:
			return hash_long(seed, DatumGetTimeADT(value) * NANOSECONDS_PER_MICROSECOND);
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			return hash_timestamp(seed, DatumGetTimestamp(value), type);
		case INTERVALOID:
			return hash_interval(seed, DatumGetIntervalP(value), typmod);
		default:
			return hash_defined_type(seed, value, type, typmod);
	}
}
