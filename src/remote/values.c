/* Values as the engines send them, into datums. */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "common/base64.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "remote/values.h"

#define AS_TEXT_HINT                                                                               \
	"Read the column as text: give it that type and the option as_text, or cast it remotely."

static int32
typmod_of(Oid type, int64 size, int64 scale)
{
	switch (type)
	{
		case VARCHAROID:
		case BPCHAROID:
			return size > 0 && size <= MaxAttrSize ? (int32) size + VARHDRSZ : -1;
		case NUMERICOID:
			if (size < 1 || size > NUMERIC_MAX_PRECISION || scale < 0 || scale > size)
				return -1;
			return (int32) (size << 16 | scale) + VARHDRSZ;
		case TIMEOID:
		case TIMETZOID:
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			return size >= 0 && size < MAX_TIMESTAMP_PRECISION ? (int32) size : -1;
		default:
			return -1;
	}
}

RemoteColumn *
values_column(const ValueFormat *formats, const char *name, int64 size, int64 scale)
{
	RemoteColumn *column = palloc0(sizeof(RemoteColumn));

	for (; name != NULL && formats->name != NULL; formats++)
	{
		if (pg_strcasecmp(formats->name, name) == 0)
			column->format = formats;
	}
	column->type = column->format != NULL ? column->format->type : TEXTOID;
	column->typmod = typmod_of(column->type, size, scale);
	if (column->type == VARCHAROID && column->typmod == -1)
		column->type = TEXTOID;
	return column;
}

Datum
values_input(PGFunction input, const RemoteColumn *column, const char *text)
{
	return DirectFunctionCall3(input, CStringGetDatum(text), ObjectIdGetDatum(InvalidOid),
							   Int32GetDatum(column->typmod));
}

Datum
values_read(const RemoteColumn *column, char *text)
{
	if (column->format == NULL)
		ereport(ERROR, errcode(ERRCODE_FDW_INVALID_DATA_TYPE),
				errmsg("cannot read values of remote type %s", column->remote_type),
				errhint(AS_TEXT_HINT));
	if (column->format->read != NULL)
		return column->format->read(column, text);
	return values_input(column->format->input, column, text);
}

void
values_check_microseconds(const char *text)
{
	const char *point = strchr(text, '.');
	size_t digits = point != NULL ? strspn(point + 1, "0123456789") : 0;

	if (digits > MAX_TIMESTAMP_PRECISION &&
		strspn(point + 1 + MAX_TIMESTAMP_PRECISION, "0") < digits - MAX_TIMESTAMP_PRECISION)
		ereport(ERROR, errcode(ERRCODE_DATETIME_FIELD_OVERFLOW),
				errmsg("time \"%s\" is finer than a microsecond", text), errhint(AS_TEXT_HINT));
}

void
values_raise_malformed(const RemoteColumn *column, const char *text)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
			errmsg("invalid value of remote type %s: \"%s\"", column->remote_type, text));
}

Datum
values_decode(const char *text, const char *encoding)
{
	return DirectFunctionCall2(binary_decode, CStringGetTextDatum(text),
							   CStringGetTextDatum(encoding));
}

char *
values_base64(const void *bytes, size_t length)
{
	int size = pg_b64_enc_len((int) length);
	char *text = palloc0(size + 1);

	if (pg_b64_encode(bytes, (int) length, text, size) < 0)
		elog(ERROR, "could not encode in base64");
	return text;
}

char *
values_text(Datum datum, Oid type)
{
	Oid output;
	bool is_varlena;

	getTypeOutputInfo(type, &output, &is_varlena);
	return OidOutputFunctionCall(output, datum);
}
