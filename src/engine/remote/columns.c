/* A warehouse's types: which holds which, and changing the columns of a table. */
#include "postgres.h"

#include <float.h>

#include "engine/remote/warehouse.h"

typedef enum Family
{
	FAMILY_OTHER,
	FAMILY_STRING,
	FAMILY_INTEGER,
	FAMILY_DECIMAL,
	FAMILY_FLOAT,
	FAMILY_DATE,
	FAMILY_TIMESTAMP,
	FAMILY_INSTANT
} Family;

typedef struct TypeShape
{
	const char *name; /* without its parameters */
	Family family;
	int size; /* characters, or digits: all those of a number, or those of a second */
	int scale;
} TypeShape;

/* The warehouses' types, with the sizes that they have without parameters. */
static const TypeShape known_types[] = {
	{"varchar", FAMILY_STRING, PG_INT32_MAX},
	{"char", FAMILY_STRING, 1},
	{"tinyint", FAMILY_INTEGER, 3},
	{"smallint", FAMILY_INTEGER, 5},
	{"integer", FAMILY_INTEGER, 10},
	{"bigint", FAMILY_INTEGER, 19},
	{"decimal", FAMILY_DECIMAL, 38},
	{"number", FAMILY_DECIMAL, 38},
	{"real", FAMILY_FLOAT, FLT_DIG},
	{"double", FAMILY_FLOAT, DBL_DIG},
	{"float", FAMILY_FLOAT, DBL_DIG},
	{"date", FAMILY_DATE},
	{"timestamp", FAMILY_TIMESTAMP, 3},
	{"timestamp_ntz", FAMILY_TIMESTAMP, 9},
	{"timestamp with time zone", FAMILY_INSTANT, 3},
	{"timestamp_ltz", FAMILY_INSTANT, 9},
	{"timestamp_tz", FAMILY_INSTANT, 9},
};

typedef struct FitQuestion
{
	Engine *engine;
	const char *misfits;
	bool fits;
} FitQuestion;

static TypeShape
shape_of(const char *type)
{
	const char *open = strchr(type, '(');
	const char *close = strrchr(type, ')');
	bool has_parameters = open != NULL && close != NULL;
	const char *name =
		has_parameters ? psprintf("%.*s%s", (int) (open - type), type, close + 1) : type;

	for (size_t i = 0; i < lengthof(known_types); i++)
	{
		TypeShape shape = known_types[i];
		char *end;

		if (pg_strcasecmp(name, shape.name) != 0)
			continue;
		shape.name = name;
		if (has_parameters)
		{
			shape.size = (int) strtol(open + 1, &end, 10);
			shape.scale = *end == ',' ? (int) strtol(end + 1, NULL, 10) : 0;
		}
		return shape;
	}
	return (TypeShape){type, FAMILY_OTHER};
}

/* As in dbt, only strings and decimals have their sizes apart from their names. */
ColumnInfo *
warehouse_column_info(const char *name, const char *type)
{
	ColumnInfo *column = palloc(sizeof(ColumnInfo));
	TypeShape shape;

	type = pstrdup(type);
	shape = shape_of(type);
	*column = (ColumnInfo){pstrdup(name), type, type, -1, -1, -1};
	if (shape.family == FAMILY_STRING)
	{
		column->category = shape.name;
		column->char_size = shape.size < PG_INT32_MAX ? shape.size : -1;
	}
	else if (shape.family == FAMILY_DECIMAL)
	{
		column->category = shape.name;
		column->type = psprintf("%s(%d,%d)", shape.name, shape.size, shape.scale);
		column->precision = shape.size;
		column->scale = shape.scale;
	}
	return column;
}

char *
warehouse_column_list(Engine *engine, const List *columns)
{
	List *names = NIL;
	ListCell *cell;

	foreach (cell, columns)
		names = lappend(names, engine_quote_identifier(engine, lfirst(cell)));
	return warehouse_join(names, ", ");
}

bool
warehouse_is_string_type(Engine *engine, const char *type)
{
	return shape_of(type).family == FAMILY_STRING;
}

TypeFacts
warehouse_describe_type(Engine *engine, const char *type)
{
	return (TypeFacts){.is_string = warehouse_is_string_type(engine, type)};
}

bool
warehouse_types_agree(Engine *engine, const char *type, const char *other)
{
	return strcmp(type, other) == 0 ||
		   (warehouse_is_string_type(engine, type) && warehouse_is_string_type(engine, other));
}

static bool
is_exact(const TypeShape *shape)
{
	return shape->family == FAMILY_INTEGER || shape->family == FAMILY_DECIMAL;
}

static bool
holds(const TypeShape *wide, const TypeShape *narrow)
{
	if (wide->family == FAMILY_DECIMAL && is_exact(narrow))
		return wide->scale >= narrow->scale &&
			   wide->size - wide->scale >= narrow->size - narrow->scale;
	if (wide->family == FAMILY_FLOAT && narrow->family == FAMILY_INTEGER)
		return wide->size >= narrow->size;
	if (wide->family == FAMILY_TIMESTAMP && narrow->family == FAMILY_DATE)
		return true;
	return wide->family != FAMILY_OTHER && wide->family == narrow->family &&
		   wide->size >= narrow->size;
}

const char *
warehouse_common_type(Engine *engine, const char *type, const char *other)
{
	const WarehouseFlavor *flavor = warehouse_of(engine)->flavor;
	TypeShape one = shape_of(type);
	TypeShape two = shape_of(other);
	int scale = Max(one.scale, two.scale);
	int digits = Max(one.size - one.scale, two.size - two.scale) + scale;

	if (holds(&one, &two))
		return type;
	if (holds(&two, &one))
		return other;

	/* If the engine has too few digits, casting a value that needs more fails. */
	if (is_exact(&one) && is_exact(&two))
		return psprintf("%s(%d,%d)", flavor->decimal, Min(digits, engine->traits->decimal_digits),
						scale);
	if ((one.family == FAMILY_STRING || two.family == FAMILY_STRING) &&
		one.family != FAMILY_OTHER && two.family != FAMILY_OTHER)
		return flavor->unbounded_string;
	return NULL;
}

static void
look_for_misfits(void *arg)
{
	FitQuestion *question = arg;

	question->fits = warehouse_count(question->engine, question->misfits) == 0;
}

bool
warehouse_values_fit(Engine *engine, const Batch *batch, const ColumnInfo *column, const char *type)
{
	const char *name = engine_quote_identifier(engine, column->name);
	FitQuestion question = {engine,
							psprintf("%s WHERE CAST(CAST(%s AS %s) AS %s) IS DISTINCT FROM %s",
									 engine_quote_relation(engine, &batch->name), name, type,
									 column->type, name)};

	return batch_ask(look_for_misfits, &question) && question.fits;
}

/* Whether Snowflake and Iceberg can make that change of type without rewriting the rows. */
static bool
widens_in_place(const char *old_type, const char *new_type)
{
	TypeShape old = shape_of(old_type);
	TypeShape new = shape_of(new_type);

	return old.family == new.family &&old.scale == new.scale &&old.family < FAMILY_DATE;
}

static char *
renaming(const char *alter, const char *column, const char *name)
{
	return psprintf("%s RENAME COLUMN %s TO %s", alter, column, name);
}

/* Widens by way of a new column, which comes last. The old one stays until the new has its name. */
static void
widen_by_copying(Engine *engine, const RelationName *table, const char *alter,
				 const ColumnInfo *column)
{
	const char *name = engine_quote_identifier(engine, column->name);
	const char *copy = engine_quote_identifier(engine, psprintf("%s__dbt_alter", column->name));
	const char *old = engine_quote_identifier(engine, psprintf("%s__dbt_backup", column->name));

	warehouse_run(engine, psprintf("%s ADD COLUMN %s %s", alter, copy, column->type));
	warehouse_plan_undo(engine, table, psprintf("%s DROP COLUMN %s", alter, copy));
	warehouse_run(engine, psprintf("UPDATE %s SET %s = CAST(%s AS %s)",
								   engine_quote_relation(engine, table), copy, name, column->type));
	warehouse_run(engine, renaming(alter, name, old));
	warehouse_plan_undo(engine, table, renaming(alter, old, name));
	warehouse_run(engine, renaming(alter, copy, name));
	warehouse_cancel_undo(engine, table);
	warehouse_cancel_undo(engine, table);
	warehouse_run(engine, psprintf("%s DROP COLUMN %s", alter, old));
}

const char *
warehouse_type_of(const List *columns, const char *name)
{
	ListCell *cell;

	foreach (cell, columns)
	{
		const ColumnInfo *column = lfirst(cell);

		if (strcmp(column->name, name) == 0)
			return column->type;
	}
	return NULL;
}

/* Columns are dropped last, so that a failure before that loses nothing. */
List *
warehouse_change_columns(Engine *engine, const RelationName *table, const ColumnChanges *changes)
{
	const List *existing = warehouse_describe(engine, table);
	const char *alter = warehouse_alter(engine, table);
	ListCell *cell;

	foreach (cell, changes->retyped)
	{
		const ColumnInfo *column = lfirst(cell);

		if (widens_in_place(warehouse_type_of(existing, column->name), column->type))
			warehouse_run(engine,
						  psprintf("%s ALTER COLUMN %s SET DATA TYPE %s", alter,
								   engine_quote_identifier(engine, column->name), column->type));
		else
			widen_by_copying(engine, table, alter, column);
	}
	foreach (cell, changes->added)
	{
		const ColumnInfo *column = lfirst(cell);

		warehouse_run(engine,
					  psprintf("%s ADD COLUMN %s %s", alter,
							   engine_quote_identifier(engine, column->name), column->type));
	}
	foreach (cell, changes->dropped)
		warehouse_run(
			engine, psprintf("%s DROP COLUMN %s", alter,
							 engine_quote_identifier(engine, ((ColumnInfo *) lfirst(cell))->name)));
	warehouse_remember(engine, table, RELATION_TABLE);
	return NIL;
}
