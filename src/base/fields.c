/* Structs as dicts and back. */
#include "postgres.h"

#include "utils/builtins.h"

#include "base/fields.h"

#define MEMBER(type) (*(type *) ((char *) owner + field->offset))

Value *
field_get(const Field *field, const void *owner)
{
	if (field->type >= FIELD_TEXT && MEMBER(void *) == NULL)
		return NULL;
	switch (field->type)
	{
		case FIELD_BOOL:
			return value_bool(MEMBER(bool));
		case FIELD_INT32:
			return value_int(MEMBER(int32));
		case FIELD_INT64:
			return value_int(MEMBER(int64));
		case FIELD_TEXT:
			return value_string(MEMBER(const char *));
		case FIELD_VALUE:
			return MEMBER(Value *);
		case FIELD_OPTIONAL_INT64:
			return value_int(*MEMBER(int64 *));
		case FIELD_OPTIONAL_DATE:
			return value_date(*MEMBER(DateADT *));
	}
	pg_unreachable();
}

/* Numbers and dates are read from their text, so a value of the wrong kind is an error. */
void
field_set(const Field *field, void *owner, Value *value)
{
	if (value_is_missing(value))
		return;
	switch (field->type)
	{
		case FIELD_BOOL:
			MEMBER(bool) = value_is_true(value);
			break;
		case FIELD_INT32:
			MEMBER(int32) = pg_strtoint32(value_str(value));
			break;
		case FIELD_INT64:
			MEMBER(int64) = pg_strtoint64(value_str(value));
			break;
		case FIELD_TEXT:
			MEMBER(const char *) = value_str(value);
			break;
		case FIELD_VALUE:
			MEMBER(Value *) = value;
			break;
		case FIELD_OPTIONAL_INT64:
			MEMBER(int64 *) = palloc(sizeof(int64));
			*MEMBER(int64 *) = pg_strtoint64(value_str(value));
			break;
		case FIELD_OPTIONAL_DATE:
			MEMBER(DateADT *) = palloc(sizeof(DateADT));
			*MEMBER(DateADT *) =
				DatumGetDateADT(DirectFunctionCall1(date_in, CStringGetDatum(value_str(value))));
			break;
	}
}

Value *
fields_to_dict(const Field *fields, const void *owner)
{
	Value *dict = value_dict();

	for (const Field *field = fields; field->name != NULL; field++)
	{
		Value *value = field_get(field, owner);

		if (value != NULL)
			dict_set(dict, field->name, value);
	}
	return dict;
}

void
fields_from_dict(const Field *fields, void *owner, const Value *dict)
{
	for (const Field *field = fields; field->name != NULL; field++)
		field_set(field, owner, dict_get(dict, field->name));
}
