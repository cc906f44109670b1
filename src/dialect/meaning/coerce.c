/* Which types convert to which without being asked. How they convert is in the table. */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "dialect/meaning/call.h"

/* The cheapest conversions decide between the forms of a function. */
static const struct
{
	TypeKind from;
	TypeKind to;
	int cost;
	bool is_snowflakes;
} conversions[] = {
	{KIND_INTEGER, KIND_DECIMAL, 1},
	{KIND_INTEGER, KIND_REAL, 3},
	{KIND_INTEGER, KIND_DOUBLE, 2},
	{KIND_DECIMAL, KIND_REAL, 3},
	{KIND_DECIMAL, KIND_DOUBLE, 2},
	{KIND_REAL, KIND_DOUBLE, 2},
	{KIND_CHAR, KIND_TEXT, 2},
	{KIND_OTHER, KIND_TEXT, 6},
	{KIND_DATE, KIND_TIMESTAMP, 1},
	{KIND_DATE, KIND_ZONED, 2},
	{KIND_TIMESTAMP, KIND_ZONED, 1},

	{KIND_DECIMAL, KIND_INTEGER, 3, true},
	{KIND_DOUBLE, KIND_INTEGER, 5, true},
	{KIND_INTEGER, KIND_BOOLEAN, 9, true},
	{KIND_DECIMAL, KIND_BOOLEAN, 9, true},
	{KIND_DOUBLE, KIND_BOOLEAN, 9, true},
	{KIND_TIMESTAMP, KIND_DATE, 4, true},
	{KIND_ZONED, KIND_TIMESTAMP, 4, true},
	{KIND_ZONED, KIND_DATE, 5, true},
	{KIND_BOOLEAN, KIND_TEXT, 6, true},
	{KIND_INTEGER, KIND_TEXT, 6, true},
	{KIND_DECIMAL, KIND_TEXT, 6, true},
	{KIND_DOUBLE, KIND_TEXT, 6, true},
	{KIND_DATE, KIND_TEXT, 6, true},
	{KIND_TIME, KIND_TEXT, 6, true},
	{KIND_TIMESTAMP, KIND_TEXT, 6, true},
	{KIND_ZONED, KIND_TEXT, 6, true},
	{KIND_BOOLEAN, KIND_JSON, 7, true},
	{KIND_INTEGER, KIND_JSON, 7, true},
	{KIND_DECIMAL, KIND_JSON, 7, true},
	{KIND_DOUBLE, KIND_JSON, 7, true},
	{KIND_TEXT, KIND_DECIMAL, 5, true},
	{KIND_TEXT, KIND_INTEGER, 6, true},
	{KIND_TEXT, KIND_DOUBLE, 6, true},
	{KIND_TEXT, KIND_TIMESTAMP, 6, true},
	{KIND_TEXT, KIND_DATE, 7, true},
	{KIND_TEXT, KIND_ZONED, 8, true},
	{KIND_TEXT, KIND_TIME, 8, true},
	{KIND_TEXT, KIND_BOOLEAN, 8, true},
	{KIND_JSON, KIND_TEXT, 3, true},
	{KIND_JSON, KIND_DOUBLE, 3, true},
	{KIND_JSON, KIND_INTEGER, 7, true},
	{KIND_JSON, KIND_TIMESTAMP, 6, true},
	{KIND_JSON, KIND_DATE, 7, true},
	{KIND_JSON, KIND_ZONED, 8, true},
	{KIND_JSON, KIND_TIME, 8, true},
	{KIND_JSON, KIND_BOOLEAN, 8, true},
};

static int
kind_cost(const Translator *tr, TypeKind from, TypeKind to)
{
	if (from == to || from == KIND_NULL)
		return 0;
	for (size_t i = 0; i < lengthof(conversions); i++)
	{
		if (conversions[i].from == from && conversions[i].to == to &&
			(!conversions[i].is_snowflakes || tr->dialect == DIALECT_SNOWFLAKE))
			return conversions[i].cost;
	}
	return CANNOT_COERCE;
}

int
coercion_cost(const Translator *tr, const Typed *value, TypeKind kind)
{
	return kind_cost(tr, value->type->kind, kind);
}

/*
 * The type of that kind which a value becomes. Snowflake makes
 * NUMBER(18,5) of a text that varies.
 */
const SqlType *
coercion_target(const Translator *tr, const Typed *value, TypeKind kind)
{
	const SqlType *from = value->type;
	SqlType *type = kind == KIND_INTEGER ? type_integer(8) : type_create(kind);

	if (from->kind == kind)
		return from;
	if (kind == KIND_DECIMAL)
	{
		if (from->kind == KIND_TEXT && literal_is_number(value))
			from = literal_number(tr, value->constant).type;
		if (from->kind == KIND_NULL)
			return type_decimal(1, 0);
		return type_is_exact(from) ? type_decimal(from->precision, from->scale)
								   : type_decimal(18, 5);
	}
	if (kind == KIND_CHAR && value->constant != NULL)
		type->precision = Max(pg_mbstrlen(value->constant), 1);
	if (kind == KIND_ARRAY || kind == KIND_MAP)
		type->element = type->key = from;
	if (type_is_moment(type) && kind != KIND_DATE && tr->dialect == DIALECT_TRINO &&
		from->kind != KIND_TEXT)
		type->precision = from->kind == KIND_TIMESTAMP ? from->precision : 0;
	return type;
}

static const SqlType *wider(const Translator *tr, const SqlType *one, const SqlType *other);

static const SqlType *
wider_number(const SqlType *low, const SqlType *high)
{
	int scale = Max(low->scale, high->scale);
	SqlType *type = type_copy(high);

	if (high->kind == KIND_INTEGER)
	{
		type->bytes = Max(low->bytes, high->bytes);
		type->precision = Max(low->precision, high->precision);
	}
	if (high->kind != KIND_DECIMAL)
		return type;
	if (low->scale == UNBOUNDED || high->scale == UNBOUNDED)
		return type_create(KIND_DECIMAL);
	return type_decimal(Max(low->precision - low->scale, high->precision - high->scale) + scale,
						scale);
}

static bool
have_same_names(const SqlType *one, const SqlType *other)
{
	ListCell *left;
	ListCell *right;

	forboth (left, one->fields, right, other->fields)
	{
		const char *name = ((Field *) lfirst(left))->name;
		const char *rival = ((Field *) lfirst(right))->name;

		if (name != rival && (name == NULL || rival == NULL || strcmp(name, rival) != 0))
			return false;
	}
	return list_length(one->fields) == list_length(other->fields);
}

/* The fields keep their names only if those are all the same. */
static const SqlType *
wider_row(const Translator *tr, const SqlType *one, const SqlType *other)
{
	SqlType *type = type_create(KIND_ROW);
	bool has_names = have_same_names(one, other);
	ListCell *left;
	ListCell *right;

	forboth (left, one->fields, right, other->fields)
	{
		const Field *field = lfirst(left);
		const SqlType *common = wider(tr, field->type, ((Field *) lfirst(right))->type);

		if (common == NULL)
			return NULL;
		type->fields = lappend(type->fields, field_create(has_names ? field->name : NULL, common));
	}
	return list_length(one->fields) == list_length(other->fields) ? type : NULL;
}

static const SqlType *
wider_of_one_kind(const Translator *tr, const SqlType *one, const SqlType *other)
{
	SqlType *type = type_copy(type_is_written(other) ? other : one);

	if (one->kind == KIND_ROW)
		return wider_row(tr, one, other);
	type->precision = Max(one->precision, other->precision);
	type->is_offset = one->is_offset && other->is_offset;
	type->is_hashed = one->is_hashed || other->is_hashed;
	type->has_gaps = one->has_gaps && other->has_gaps;
	if (one->kind == KIND_TEXT && one->precision != other->precision)
		type->precision = UNBOUNDED;
	if (one->kind == KIND_OTHER && strcmp(one->name, other->name) != 0)
		return NULL;
	if ((one->zone == NULL) != (other->zone == NULL) ||
		(one->zone && strcmp(one->zone, other->zone) != 0))
		type->zone =
			zone_is_sessions(one->zone) && zone_is_sessions(other->zone) ? NULL : ZONE_VARIES;
	if (one->element != NULL && (type->element = wider(tr, one->element, other->element)) == NULL)
		return NULL;
	if (one->kind == KIND_ARRAY)
		return type_array(type->element);
	if (one->kind == KIND_MAP && (type->key = wider(tr, one->key, other->key)) == NULL)
		return NULL;
	return type;
}

/* In Snowflake a variant or a text gives way to nearly any type that it meets. */
static const SqlType *
wider_in_snowflake(const Translator *tr, const SqlType *low, const SqlType *high)
{
	if (high->kind == KIND_JSON && low->kind == KIND_TEXT)
		return type_create(KIND_TEXT);
	if (high->kind == KIND_JSON)
		return kind_cost(tr, low->kind, KIND_JSON) != CANNOT_COERCE ? high : low;
	if (low->kind == KIND_BOOLEAN && kind_cost(tr, high->kind, KIND_BOOLEAN) != CANNOT_COERCE)
		return low;
	if (high->kind == KIND_TEXT)
		return wider(tr, low, type_decimal(18, 5));
	return low->kind == KIND_TEXT && kind_cost(tr, KIND_TEXT, high->kind) != CANNOT_COERCE ? high
																						   : NULL;
}

static const SqlType *
wider(const Translator *tr, const SqlType *one, const SqlType *other)
{
	const SqlType *low = one->kind <= other->kind ? one : other;
	const SqlType *high = low == one ? other : one;

	check_stack_depth();
	if (low->kind == KIND_NULL || high->kind == KIND_UNAVAILABLE)
		return high;
	if (type_is_number(low) && type_is_number(high))
		return wider_number(low, high);
	if (low->kind == KIND_ARRAY && high->kind == KIND_PACKED)
		return wider_of_one_kind(tr, type_packed(low), high);
	if (low->kind == high->kind)
		return wider_of_one_kind(tr, low, high);
	if (type_is_moment(low) && type_is_moment(high))
	{
		SqlType *widened = type_create(high->kind);

		widened->precision = low->precision;
		return wider_of_one_kind(tr, widened, high);
	}
	if (low->kind == KIND_TEXT && (high->kind == KIND_CHAR || high->kind == KIND_OTHER))
		return type_create(high->kind == KIND_CHAR ? KIND_CHAR : KIND_TEXT);
	return tr->dialect == DIALECT_SNOWFLAKE ? wider_in_snowflake(tr, low, high) : NULL;
}

static bool
is_string_literal(const Typed *value)
{
	return value->constant != NULL && value->type->kind == KIND_TEXT;
}

/*
 * A string literal takes the type of the others, in Trino too: tests and
 * filters quote any value.
 */
const SqlType *
common_type(const Translator *tr, const List *values)
{
	const SqlType *type = type_create(KIND_NULL);
	ListCell *cell;

	foreach (cell, values)
	{
		if (type != NULL && !is_string_literal(lfirst(cell)))
			type = wider(tr, type, ((Typed *) lfirst(cell))->type);
	}
	foreach (cell, values)
	{
		const Typed *value = lfirst(cell);

		if (type == NULL || !is_string_literal(value))
			continue;
		if (type_is_number(type) && literal_is_number(value))
			type = wider(tr, type, literal_number(tr, value->constant).type);
		else if (type->kind == KIND_TIMESTAMP || type->kind == KIND_ZONED)
			type = wider(tr, type, type_create(KIND_TIMESTAMP));
		else if (type->kind == KIND_CHAR && type->precision != UNBOUNDED)
			type = wider(tr, type, coercion_target(tr, value, KIND_CHAR));
		else if (type->kind == KIND_NULL || type->kind == KIND_TEXT || type->kind == KIND_JSON)
			type = wider(tr, type, value->type);
	}
	return type;
}

const SqlType *
require_common_type(const Translator *tr, const List *values, const char *place)
{
	const SqlType *type = common_type(tr, values);
	List *names = NIL;
	ListCell *cell;

	if (type != NULL)
		return type;
	foreach (cell, values)
		names = list_append_unique(
			names, makeString(pstrdup(type_describe(tr->dialect, ((Typed *) lfirst(cell))->type))));
	foreach (cell, names)
		lfirst(cell) = strVal(lfirst(cell));
	ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("%s cannot match the types %s", place, text_join(names, ", ")));
}

Typed
cast_natively(Typed value, const SqlType *type)
{
	value.sql = psprintf("CAST(%s AS %s)", value.sql, type_sql(type));
	value.type = type;
	value.has_modifier = true;
	value.constant = NULL;
	value.fields = NIL;
	return value;
}

/* PostgreSQL gives a quoted literal or a NULL no type until its place asks for one. */
Typed
with_known_type(Typed value)
{
	if (is_string_literal(&value) || value.type->kind == KIND_NULL)
		value.sql = psprintf("CAST(%s AS text)", value.sql);
	return value;
}

Typed
with_modifier(Typed value)
{
	const char *constant = value.constant;

	if (type_needs_modifier(value.type) && !value.has_modifier)
		value = cast_natively(value, value.type);
	value.constant = constant;
	return value;
}

/* Whether the values of one type are those of the other as they stand. */
static bool
holds_as_it_is(const SqlType *from, const SqlType *to)
{
	ListCell *one;
	ListCell *other;

	check_stack_depth();
	if (from->kind != to->kind)
		return false;
	switch (to->kind)
	{
		case KIND_INTEGER:
			return from->bytes == to->bytes;
		case KIND_DECIMAL:
			return to->scale == UNBOUNDED ||
				   (from->scale == to->scale && from->precision <= to->precision);
		case KIND_TEXT:
		case KIND_CHAR:
			return to->precision == UNBOUNDED || from->precision == to->precision;
		case KIND_TIME:
		case KIND_TIMESTAMP:
		case KIND_ZONED:
			return from->precision <= to->precision;
		case KIND_JSON:
			return type_is_written(from) == type_is_written(to);
		case KIND_ARRAY:
		case KIND_PACKED:
			return holds_as_it_is(from->element, to->element);
		case KIND_MAP:
			return holds_as_it_is(from->key, to->key) && holds_as_it_is(from->element, to->element);
		case KIND_ROW:
			forboth (one, from->fields, other, to->fields)
			{
				if (!holds_as_it_is(((Field *) lfirst(one))->type, ((Field *) lfirst(other))->type))
					return false;
			}
			return have_same_names(from, to);
		case KIND_OTHER:
			return strcmp(from->name, to->name) == 0;
		default:
			return true;
	}
}

static Typed
cast_array(Translator *tr, Typed value, const SqlType *type)
{
	Capture capture = {.prefix = "$"};
	Typed array = capture_value(&capture, value);
	Typed element = cast_value(tr, (Typed){"u.x", value.type->element}, type->element);

	if (text_equals(element.sql, cast_natively((Typed){"u.x"}, type->element).sql))
		return cast_natively(value, type);
	element.sql =
		psprintf("(SELECT ARRAY(SELECT %s FROM unnest(%s) WITH ORDINALITY AS u (x, n) ORDER BY n) "
				 "WHERE %s IS NOT NULL)",
				 element.sql, array.sql, array.sql);
	return capture_as_function(tr, "cast", &capture,
							   (Typed){element.sql, type_array(element.type)});
}

Typed
cast_value(Translator *tr, Typed value, const SqlType *type)
{
	Typed result;

	if (value.type->kind == KIND_NULL ||
		(type->kind == KIND_OTHER && value.type->kind == KIND_TEXT))
	{
		SqlType *plain = type_copy(type);

		plain->zone = type_zone_varies(type) ? NULL : type->zone;
		return cast_natively(value, plain);
	}
	if (holds_as_it_is(value.type, type) && (type->kind != KIND_ZONED || type->zone != NULL))
	{
		SqlType *kept = type_copy(type);

		kept->zone = value.type->zone;
		kept->is_offset = value.type->is_offset;
		kept->is_hashed = value.type->is_hashed;
		kept->has_gaps = value.type->has_gaps;
		value.has_modifier &= value.type->precision == type->precision && type->kind != KIND_ARRAY;
		value.type = type->kind == KIND_DAYS ? value.type : kept;
		return value;
	}
	if (value.constant != NULL && value.type->kind == KIND_INTEGER && type->kind == KIND_DECIMAL &&
		type->scale == 0 && type->precision >= value.type->precision)
		return (Typed){psprintf("%s::numeric", value.sql), type};
	if (value.type->kind == KIND_ARRAY && type->kind == KIND_ARRAY)
		return cast_array(tr, value, type);
	if (!nested_cast(tr, value, type, &result) && !literal_convert(&value, type, &result) &&
		!call_cast(tr, "cast", value, type, &result))
		refuse(tr, "a cast from %s to %s", type_describe(tr->dialect, value.type),
			   type_describe(tr->dialect, type));
	if (type->kind == KIND_INTEGER && type->bytes == 1)
		result = call_by_name(tr, "_as_tinyint", list_make1(&result));
	return result;
}

/* Unlike a cast, this leaves the value in its zone. */
Typed
coerce(Translator *tr, Typed value, const SqlType *type)
{
	if (type->kind == KIND_UNAVAILABLE || type->kind == KIND_NULL)
		return (Typed){value.type->kind == type->kind ? value.sql : "NULL", type};
	if (value.type->kind == KIND_ZONED && type->kind == KIND_ZONED)
	{
		SqlType *zoned = type_copy(type);

		zoned->zone = ZONE_VARIES;
		type = zoned;
	}
	return cast_value(tr, value, type);
}

/* PostgreSQL compares these as they are, and so can use an index. */
Typed
coerce_to_compare(Translator *tr, Typed value, const SqlType *type)
{
	if ((type_is_exact(value.type) && type_is_exact(type)) ||
		(type_is_moment(value.type) && type_is_moment(type)) ||
		(type->kind == KIND_CHAR && is_string_literal(&value)))
		return value;
	if (type->kind == KIND_ROW)
		return nested_record(tr, coerce(tr, value, type));
	return coerce(tr, value, type->kind == KIND_NULL ? type_create(KIND_TEXT) : type);
}

Typed
coerce_to_kind(Translator *tr, Typed value, TypeKind kind, const char *place)
{
	const SqlType *type = coercion_target(tr, &value, kind);

	if (coercion_cost(tr, &value, kind) == CANNOT_COERCE)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("argument of %s must be of type %s, not %s", place,
					   type_describe(tr->dialect, type), type_describe(tr->dialect, value.type)));
	return coerce(tr, value, type);
}
