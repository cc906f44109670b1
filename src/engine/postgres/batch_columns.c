/* Which type holds which values, and altering a table's columns. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "parser/parse_type.h"
#include "parser/parser.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"
#include "utils/typcache.h"

#include "engine/postgres/postgres_batch.h"

typedef struct SizedType
{
	Oid type;
	int32 typmod;
} SizedType;

/* In each row, a type holds all the values of those before it. The first row with both decides. */
static const Oid ladders[][5] = {
	{INT2OID, INT4OID, INT8OID, NUMERICOID},
	{INT2OID, FLOAT4OID, FLOAT8OID, NUMERICOID},
	{INT4OID, FLOAT8OID},
	{DATEOID, TIMESTAMPOID, TIMESTAMPTZOID},
	{TIMEOID, TIMETZOID},
	{BPCHAROID, VARCHAROID, TEXTOID},
	{BITOID, VARBITOID},
	{CIDROID, INETOID},
};

/* A question to the database, which an error answers with no. */
typedef struct FitQuestion
{
	const char *query;
	bool has_misfit;
} FitQuestion;

static SizedType
resolve_type(const char *name)
{
	SizedType resolved;

	typenameTypeIdAndMod(NULL, linitial_node(TypeName, raw_parser(name, RAW_PARSE_TYPE_NAME)),
						 &resolved.type, &resolved.typmod);
	resolved.type = getBaseTypeAndTypmod(resolved.type, &resolved.typmod);
	return resolved;
}

static bool
is_string(Oid type)
{
	char category;
	bool is_preferred;

	get_type_category_preferred(type, &category, &is_preferred);
	return category == TYPCATEGORY_STRING;
}

bool
postgres_is_string_type(Engine *engine, const char *type)
{
	return is_string(resolve_type(type).type);
}

static int
rung_of(const Oid *ladder, Oid type)
{
	for (int rung = 0; OidIsValid(ladder[rung]); rung++)
	{
		if (ladder[rung] == type)
			return rung;
	}
	return -1;
}

static Oid
wider_type(Oid one, Oid other)
{
	if (one == other)
		return one;
	for (int i = 0; i < lengthof(ladders); i++)
	{
		int one_rung = rung_of(ladders[i], one);
		int other_rung = rung_of(ladders[i], other);

		if (one_rung >= 0 && other_rung >= 0)
			return ladders[i][Max(one_rung, other_rung)];
	}
	if (rung_of(ladders[0], one) >= 0 && rung_of(ladders[1], other) >= 0)
		return NUMERICOID;
	if (rung_of(ladders[1], one) >= 0 && rung_of(ladders[0], other) >= 0)
		return NUMERICOID;
	if (is_string(one))
		return is_string(other) ? one : TEXTOID;
	return is_string(other) ? TEXTOID : InvalidOid;
}

/* Room for the digits of both, on each side of the point. */
static int32
wider_numeric_typmod(int32 one, int32 other)
{
	const ColumnInfo *left = postgres_column_info("", NUMERICOID, one);
	const ColumnInfo *right = postgres_column_info("", NUMERICOID, other);
	int scale = Max(left->scale, right->scale);
	int precision = Max(left->precision - left->scale, right->precision - right->scale) + scale;

	return precision > NUMERIC_MAX_PRECISION ? -1 : (precision << 16 | scale) + VARHDRSZ;
}

static int32
wider_typmod(Oid type, int32 one, int32 other)
{
	if (one == other)
		return one;
	if (one < 0 || other < 0 || type == INTERVALOID)
		return -1;
	return type == NUMERICOID ? wider_numeric_typmod(one, other) : Max(one, other);
}

const char *
postgres_common_type(Engine *engine, const char *type, const char *other)
{
	SizedType left = resolve_type(type);
	SizedType right = resolve_type(other);
	bool are_arrays = type_is_array(left.type) && type_is_array(right.type);
	SizedType common;

	if (are_arrays)
	{
		left.type = get_element_type(left.type);
		right.type = get_element_type(right.type);
	}
	common.type = wider_type(left.type, right.type);
	if (!OidIsValid(common.type))
		return NULL;
	common.typmod =
		left.type == right.type ? wider_typmod(common.type, left.typmod, right.typmod) : -1;

	/* A column of a domain stays one unless it has to grow. */
	if (common.type == left.type && common.typmod == left.typmod)
		return type;
	return format_type_with_typemod(are_arrays ? get_array_type(common.type) : common.type,
									common.typmod);
}

static void
look_for_misfit(void *arg)
{
	FitQuestion *question = arg;

	question->has_misfit = postgres_fetch("%s", question->query)->rows->list.count > 0;
}

/* Where values cannot be compared, it is enough that they can be cast. */
bool
postgres_values_fit(Engine *engine, const Batch *batch, const ColumnInfo *column, const char *type)
{
	const char *name = quote_identifier(column->name);
	Oid own_type = resolve_type(column->type).type;
	const char *test =
		OidIsValid(lookup_type_cache(own_type, TYPECACHE_EQ_OPR)->eq_opr)
			? psprintf("CAST(CAST(%s AS %s) AS %s) <> %s", name, type, column->type, name)
			: psprintf("CAST(%s AS %s) IS NULL AND %s IS NOT NULL", name, type, name);
	FitQuestion question = {
		.query = psprintf("SELECT FROM pg_temp.%s WHERE %s LIMIT 1", batch->name.identifier, test),
	};

	return transaction_try(look_for_misfit, &question) == NULL && !question.has_misfit;
}

/* A cast from a float to numeric keeps 15 digits; its text has them all. */
static const char *
conversion(Oid relid, const ColumnInfo *column)
{
	Oid old_type = getBaseType(get_atttype(relid, get_attnum(relid, column->name)));

	if ((old_type == FLOAT4OID || old_type == FLOAT8OID) &&
		resolve_type(column->type).type == NUMERICOID)
		return psprintf(" USING CAST(CAST(%s AS text) AS numeric)", quote_identifier(column->name));
	return "";
}

/* Left unsaid, it would go back to the type's own. */
static const char *
kept_collation(Oid relid, const ColumnInfo *column)
{
	Oid collation = postgres_column_collation(relid, column->name);

	if (!OidIsValid(collation) || !type_is_collatable(resolve_type(column->type).type))
		return "";
	return psprintf(" COLLATE %s", generate_collation_name(collation));
}

Oid
postgres_column_collation(Oid relid, const char *column)
{
	Oid type;
	int32 typmod;
	Oid collation;

	get_atttypetypmodcoll(relid, get_attnum(relid, column), &type, &typmod, &collation);
	return collation;
}

void
postgres_change_columns(Engine *engine, const RelationName *table, const ColumnChanges *changes)
{
	Oid relid = postgres_relation_oid(table);
	List *touched = NIL;
	StringInfoData actions;
	ListCell *cell;

	initStringInfo(&actions);
	foreach (cell, changes->added)
	{
		const ColumnInfo *column = lfirst(cell);

		appendStringInfo(&actions, ", ADD COLUMN %s %s", quote_identifier(column->name),
						 column->type);
	}
	foreach (cell, changes->dropped)
	{
		const ColumnInfo *column = lfirst(cell);

		appendStringInfo(&actions, ", DROP COLUMN %s", quote_identifier(column->name));
		touched = lappend(touched, pstrdup(column->name));
	}
	foreach (cell, changes->retyped)
	{
		const ColumnInfo *column = lfirst(cell);

		appendStringInfo(&actions, ", ALTER COLUMN %s TYPE %s%s%s", quote_identifier(column->name),
						 column->type, kept_collation(relid, column), conversion(relid, column));
		touched = lappend(touched, pstrdup(column->name));
	}
	postgres_alter_columns(
		engine, relid, touched,
		psprintf("ALTER TABLE %s%s", postgres_relation_sql(relid), actions.data + 1));
}
