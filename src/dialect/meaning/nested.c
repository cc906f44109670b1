/*
 * Trino's values that hold others, for which PostgreSQL has no type of its own.
 *
 * A row is a JSON object, or an array if its fields have no names. A map is a JSON object of the
 * type json, which keeps the order of its keys. An array in an array is packed into JSON, as
 * PostgreSQL's arrays cannot differ in length. Inside any of these, a value of Trino's type json is
 * a string, so that it keeps its text and its null is not SQL's.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "dialect/meaning/call.h"

static const Field *
field_at(const SqlType *row, int index)
{
	return list_nth(row->fields, index);
}

const char *
nested_member_sql(const Typed *value)
{
	const SqlType *type = value->type;

	if (type->kind == KIND_JSON)
		return psprintf("CAST(%s AS text)", value->sql);
	if (type->kind == KIND_ARRAY && type->element->kind == KIND_JSON)
		return psprintf("CAST(%s AS text[])", value->sql);
	return with_known_type(*value).sql;
}

static Typed
pack(Typed value)
{
	const SqlType *type = type_packed(value.type);

	return (Typed){psprintf("to_%s(%s)", type_sql(type), nested_member_sql(&value)), type};
}

static Typed
unpack_array(Translator *tr, Typed packed, const SqlType *type)
{
	Capture capture = {.prefix = "$"};
	const char *array = capture_value(&capture, packed).sql;
	Typed element = cast_value(tr, (Typed){"u.x", type_packed(type->element)}, type->element);

	return capture_as_function(
		tr, "unpack", &capture,
		(Typed){psprintf("(SELECT ARRAY(SELECT %s FROM %s_array_elements(%s) WITH ORDINALITY AS "
						 "u (x, n) ORDER BY n) WHERE CAST(%s AS text) <> 'null')",
						 element.sql, type_sql(packed.type), array, array),
				type});
}

Typed
nested_unpack(Translator *tr, Typed value)
{
	const SqlType *type = value.type->element;

	if (value.type->kind != KIND_PACKED)
		return value;
	if (type->kind == KIND_ARRAY)
		return unpack_array(tr, value, type);
	return cast_natively((Typed){psprintf("%s #>> '{}'", value.sql)}, type);
}

static Typed
row_of(const List *values, const SqlType *type)
{
	bool has_names = field_at(type, 0)->name != NULL;
	List *members = NIL;
	ListCell *cell;

	foreach (cell, values)
	{
		if (has_names)
			members = lappend(
				members, (char *) text_literal(field_at(type, foreach_current_index(cell))->name));
		members = lappend(members, (char *) nested_member_sql(lfirst(cell)));
	}
	return (Typed){psprintf("%s_build_%s(%s)", type_sql(type), has_names ? "object" : "array",
							text_join(members, ", ")),
				   type, .fields = values};
}

Typed
nested_row(const List *values)
{
	SqlType *type = type_create(KIND_ROW);
	ListCell *cell;

	foreach (cell, values)
		type->fields = lappend(type->fields, field_create(NULL, ((Typed *) lfirst(cell))->type));
	return row_of(values, type);
}

Typed
nested_field_at(Translator *tr, Typed row, int index)
{
	const Field *field;
	const char *member;

	if (index < 0 || index >= list_length(row.type->fields))
		ereport(ERROR, errcode(ERRCODE_ARRAY_SUBSCRIPT_ERROR),
				errmsg("a row has no field number %d", index + 1));
	if (row.fields != NIL)
		return *(Typed *) list_nth(row.fields, index);
	field = field_at(row.type, index);
	member = psprintf("%s -> %s", row.sql,
					  field->name != NULL ? text_literal(field->name) : psprintf("%d", index));
	return nested_unpack(tr, cast_natively((Typed){member}, type_packed(field->type)));
}

Typed
nested_field(Translator *tr, Typed row, const char *name)
{
	ListCell *cell;

	if (row.type->kind != KIND_ROW)
		dialect_refuse(tr->dialect,
					   psprintf("the field \"%s\" of a value of type %s", name,
								type_describe(tr->dialect, row.type)),
					   row.type->kind == KIND_JSON
						   ? "A table holds a row as JSON. Cast it to its row type first."
						   : NULL);
	foreach (cell, row.type->fields)
	{
		const Field *field = lfirst(cell);

		if (field->name != NULL && pg_strcasecmp(field->name, name) == 0)
			return nested_field_at(tr, row, foreach_current_index(cell));
	}
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN), errmsg("a row has no field \"%s\"", name));
}

/* PostgreSQL compares these field by field, with the nulls of SQL. */
Typed
nested_record(Translator *tr, Typed row)
{
	SqlType *record = type_create(KIND_OTHER);
	List *fields = NIL;

	check_stack_depth();
	for (int i = 0; i < list_length(row.type->fields); i++)
	{
		Typed field = with_known_type(nested_field_at(tr, row, i));

		if (field.type->kind == KIND_ROW)
			field = nested_record(tr, field);
		fields = lappend(fields, (char *) text_sorted(&field));
	}
	record->name = "record";
	return (Typed){psprintf("ROW(%s)", text_join(fields, ", ")), record};
}

Typed
nested_sort_key(Translator *tr, Typed value)
{
	Typed key = value.type->kind == KIND_ROW ? nested_record(tr, value) : value;

	if (value.type->kind == KIND_ROW && value.fields == NIL)
		key.sql = psprintf("(CASE WHEN %s IS NOT NULL THEN %s END)", value.sql, key.sql);
	return key;
}

/*
 * Trino reads a row from an object by the names of its fields, and from
 * an array by their places.
 */
static Typed
source_of_field(Translator *tr, Typed source, const SqlType *type, int index)
{
	const char *name = field_at(type, index)->name;
	Typed key = literal_string(name != NULL ? name : "");
	Typed position = literal_number(tr, psprintf("%d", index));
	Typed count = literal_number(tr, psprintf("%d", list_length(type->fields)));

	if (source.type->kind == KIND_ROW)
		return nested_field_at(tr, source, index);
	return call_by_name(tr, "_member", list_make4(&source, &key, &position, &count));
}

/* The source is a row or JSON. One that has just been put together is not null. */
static Typed
cast_to_row(Translator *tr, Typed value, const SqlType *type)
{
	Capture capture = {.prefix = "$"};
	Typed source = value.fields != NIL ? value : capture_value(&capture, value);
	List *fields = NIL;
	Typed row;

	if (value.type->kind == KIND_ROW &&
		list_length(value.type->fields) != list_length(type->fields))
		ereport(ERROR, errcode(ERRCODE_CANNOT_COERCE),
				errmsg("cannot cast a row of %d fields to one of %d",
					   list_length(value.type->fields), list_length(type->fields)));
	for (int i = 0; i < list_length(type->fields); i++)
		fields = lappend(fields, typed_copy(cast_value(tr, source_of_field(tr, source, type, i),
													   field_at(type, i)->type)));
	row = row_of(fields, type);
	if (value.fields != NIL)
		return row;
	return capture_as_function(
		tr, "cast", &capture,
		(Typed){psprintf("(CASE WHEN CAST(%s AS text) <> 'null' THEN %s END)", source.sql, row.sql),
				type});
}

static Typed
cast_row_to_json(Translator *tr, Typed value, const SqlType *type)
{
	Capture capture = {.prefix = "$"};
	Typed row = capture_value(&capture, value);
	List *members = NIL;

	for (int i = 0; i < list_length(row.type->fields); i++)
	{
		const char *name = field_at(row.type, i)->name;

		members = lappend(members, psprintf("to_json(CAST(%s AS text)), ':', coalesce(%s, 'null')",
											text_literal(name != NULL ? name : ""),
											cast_value(tr, nested_field_at(tr, row, i), type).sql));
	}
	return capture_as_function(
		tr, "cast", &capture,
		(Typed){psprintf("(CASE WHEN %s IS NOT NULL THEN concat('{', %s, '}') END)", row.sql,
						 text_join(members, ", ',', ")),
				type});
}

static Typed
cast_map(Translator *tr, Typed value, const SqlType *type)
{
	Capture capture = {.prefix = "$"};
	List *map = list_make1(typed_copy(capture_value(&capture, value)));
	Typed keys = cast_value(tr, call_by_name(tr, "map_keys", map), type_array(type->key));
	Typed values = cast_value(tr, call_by_name(tr, "map_values", map), type_array(type->element));
	Typed result = call_by_name(tr, "map", list_make2(&keys, &values));
	SqlType *kept = type_copy(result.type);

	kept->is_hashed = value.type->is_hashed;
	result.type = kept;
	return capture_as_function(tr, "cast", &capture, result);
}

void
nested_require_order(const Translator *tr, const Typed *map, const char *construct)
{
	if (map->type->is_hashed)
		dialect_refuse(
			tr->dialect, psprintf("%s of a map from split_to_map", construct),
			"Trino has its keys in a hash table's order. Use array_sort(map_keys(...)), or UNNEST the map.");
}

bool
nested_cast(Translator *tr, Typed value, const SqlType *type, Typed *result)
{
	TypeKind from = value.type->kind;

	check_stack_depth();
	if (from == KIND_PACKED)
		*result = cast_value(tr, nested_unpack(tr, value), type);
	else if (type->kind == KIND_PACKED)
		*result = pack(cast_value(tr, value, type->element));
	else if (type->kind == KIND_ROW && (from == KIND_ROW || from == KIND_JSON))
		*result = cast_to_row(tr, value, type);
	else if (from == KIND_ROW && type_is_written(type))
		*result = cast_row_to_json(tr, value, type);
	else if (from == KIND_MAP && type->kind == KIND_MAP)
		*result = cast_map(tr, value, type);
	else if (tr->dialect == DIALECT_TRINO && type->kind == KIND_JSON && !type_is_written(type))
		*result = cast_natively(cast_value(tr, value, type_with_json(type, true)), type);
	else
		return false;
	return true;
}

static bool
is_json(const SqlType *type)
{
	return type->kind == KIND_JSON;
}

static bool
is_unnamed_row(const SqlType *type)
{
	return type->kind == KIND_ROW && field_at(type, 0)->name == NULL;
}

/* JSON that is held in a string would be stored as one, so Trino's own cast spells that out. */
Typed
nested_store(Translator *tr, Typed value)
{
	const SqlType *stored = type_stored(value.type);

	if (stored == value.type)
		return value;
	if (!type_contains(value.type, type_is_nested) || !type_contains(value.type, is_json))
		return cast_natively(value, stored);
	if (type_contains(value.type, is_unnamed_row))
		refuse(tr, "a column with both JSON and a row whose fields have no names");
	return cast_value(tr, value, stored);
}
