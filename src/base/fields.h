/* Structs as dicts and back, for storing them or sending them to another process as JSON. */
#ifndef TRANSFORMER_BASE_FIELDS_H
#define TRANSFORMER_BASE_FIELDS_H

#include "base/value.h"

typedef enum FieldType
{
	FIELD_BOOL,
	FIELD_INT32,
	FIELD_INT64,
	FIELD_TEXT, /* this and the rest are pointers, which may be NULL */
	FIELD_VALUE,
	FIELD_OPTIONAL_INT64,
	FIELD_OPTIONAL_DATE
} FieldType;

/* A member of a struct. A list of fields ends with a NULL name. */
typedef struct Field
{
	const char *name;
	size_t offset;
	FieldType type;
} Field;

/* clang-format off */
#define FIELD(Struct, member) \
	{#member, offsetof(Struct, member), _Generic(((Struct *) NULL)->member, \
		bool: FIELD_BOOL, int32: FIELD_INT32, uint32: FIELD_INT32, int64: FIELD_INT64, \
		const char *: FIELD_TEXT, Value *: FIELD_VALUE, \
		const int64 *: FIELD_OPTIONAL_INT64, const DateADT *: FIELD_OPTIONAL_DATE)}
/* clang-format on */

/* NULL stands for a member that is NULL, and setting it changes nothing. */
extern Value *field_get(const Field *field, const void *owner);
extern void field_set(const Field *field, void *owner, Value *value);

extern Value *fields_to_dict(const Field *fields, const void *owner);
extern void fields_from_dict(const Field *fields, void *owner, const Value *dict);

#endif
