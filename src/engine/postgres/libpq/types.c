/*
 * Which type holds which values, and altering a table's columns.
 *
 * Built-in types are the same here as there, so batches/columns.c answers for them.
 */
#include "postgres.h"

#include "access/transam.h"
#include "parser/parse_type.h"
#include "parser/parser.h"
#include "utils/builtins.h"

#include "engine/postgres/libpq/libpq.h"

enum
{
	TYPE_IS_STRING,
	TYPE_BASE, /* of a domain, or of an array of one; else NULL */
	TYPE_HAS_CONSTRAINTS,
	TYPE_IS_ENUM,
	TYPE_OID,
	TYPE_WITHOUT_MODIFIER,
	TYPE_TAKES_TEXT /* in an assignment */
};

#define TYPE_QUERY                                                                                      \
	"SELECT t.typcategory = 'S', CASE e.typtype WHEN 'd' THEN format_type(e.typbasetype, e.typtypmod)"  \
	"  || CASE WHEN e.oid = t.oid THEN '' ELSE '[]' END END, e.typnotnull"                              \
	" OR EXISTS (SELECT FROM pg_constraint WHERE contypid = e.oid), e.typtype = 'e',"                   \
	" t.oid, format_type(t.oid, -1), EXISTS (SELECT FROM pg_cast WHERE casttarget = t.oid"              \
	"  AND castsource = 'text'::regtype AND castcontext <> 'e')"                                        \
	" FROM pg_type AS t JOIN pg_type AS e ON e.oid = CASE WHEN t.typcategory = 'A' AND t.typtype = 'b'" \
	"  THEN t.typelem ELSE t.oid END WHERE t.oid = %s::regtype"

typedef struct FitQuestion
{
	Engine *engine;
	const char *query;
	bool has_misfit;
} FitQuestion;

typedef struct Alteration
{
	Engine *engine;
	const FarRelation *table;
	const char *statement;
	Bitmapset *touched;
	List *readers;
} Alteration;

static bool
is_builtin(const char *type)
{
	return OidIsValid(libpq_look_up_builtin(type));
}

static char **
ask_about(Engine *engine, const char *type)
{
	return linitial(libpq_ask(engine, psprintf(TYPE_QUERY, quote_literal_cstr(type))));
}

static const char *
without_domains(Engine *engine, const char *type)
{
	const char *base;

	while (!is_builtin(type) && (base = ask_about(engine, type)[TYPE_BASE]) != NULL)
		type = base;
	return type;
}

/* An extension's = may mean anything, so only an enum's and a string's are relied on. */
TypeFacts
libpq_describe_type(Engine *engine, const char *type)
{
	const char *base = without_domains(engine, type);
	TypeFacts facts;

	if (is_builtin(base))
		facts = postgres_describe_type(engine, base);
	else
	{
		char **row = ask_about(engine, base);

		facts = (TypeFacts){.is_string = row[TYPE_IS_STRING][0] == 't',
							.lacks_equality =
								row[TYPE_IS_STRING][0] == 'f' && row[TYPE_IS_ENUM][0] == 'f'};
	}
	facts.is_custom = !is_builtin(type);
	return facts;
}

const char *
libpq_common_type(Engine *engine, const char *type, const char *other)
{
	const char *left = without_domains(engine, type);
	const char *right = without_domains(engine, other);
	const char *common;

	if (is_builtin(left) && is_builtin(right))
		common = postgres_common_type(engine, left, right);
	else if (strcmp(ask_about(engine, left)[TYPE_OID], ask_about(engine, right)[TYPE_OID]) == 0)
		common = strcmp(left, right) == 0 ? left : ask_about(engine, left)[TYPE_WITHOUT_MODIFIER];
	else
		common = libpq_describe_type(engine, left).is_string ||
						 libpq_describe_type(engine, right).is_string
					 ? "text"
					 : NULL;

	/* A column of a domain stays one unless it has to grow, and never sheds its constraints. */
	if (common != NULL && strcmp(common, left) == 0)
		return type;
	return left != type && ask_about(engine, type)[TYPE_HAS_CONSTRAINTS][0] == 't' ? NULL : common;
}

const char *
libpq_stored_value(Engine *engine, const char *value, const char *type, const char *wanted)
{
	const char *from;
	const char *to;

	if (strcmp(type, wanted) == 0)
		return value;
	from = without_domains(engine, type);
	to = without_domains(engine, wanted);
	if (is_builtin(to))
		value = postgres_cast_as_if_stored(value, is_builtin(from) ? from : "text", to);
	return to == wanted && is_builtin(to) ? value : psprintf("CAST(%s AS %s)", value, wanted);
}

/* As essence() of batches/columns.c, for a conversion to or from a type that is not built in. */
static char *
essence(Engine *engine, const char *value, const char *type)
{
	const List *shape =
		libpq_read_catalog(engine, shape_function_query,
						   atooid(ask_about(engine, without_domains(engine, type))[TYPE_OID]));

	return shape != NIL ? psprintf("%s(%s)", ((char **) linitial(shape))[0], value)
						: psprintf("CAST(%s AS pg_catalog.text) COLLATE pg_catalog.\"C\"", value);
}

static void
look_for_misfit(void *arg)
{
	FitQuestion *question = arg;

	question->has_misfit = libpq_ask(question->engine, question->query) != NIL;
}

/* As is_literal_of() there. */
static bool
is_literal_of(Engine *engine, const char *type, const char *wanted)
{
	return !is_builtin(wanted) && libpq_describe_type(engine, type).is_string &&
		   !libpq_describe_type(engine, wanted).is_string &&
		   ask_about(engine, wanted)[TYPE_TAKES_TEXT][0] == 't';
}

static char *
misfit_test(Engine *engine, const ColumnInfo *column, const char *type)
{
	const char *name = quote_identifier(column->name);
	const char *base = without_domains(engine, type);
	const char *stored = libpq_stored_value(engine, name, column->type, type);
	char *changes_nullness = psprintf("(%s IS NULL) <> (%s IS NULL)", stored, name);

	if (is_builtin(column->type) && is_builtin(base))
		return psprintf("(%s) OR %s", postgres_misfit_test(engine, column, base), changes_nullness);
	if (is_literal_of(engine, column->type, base))
		return changes_nullness;
	return psprintf("%s IS DISTINCT FROM %s",
					essence(engine, psprintf("CAST(%s AS %s)", stored, column->type), column->type),
					essence(engine, name, column->type));
}

bool
libpq_values_fit(Engine *engine, const Batch *batch, const ColumnInfo *column, const char *type)
{
	const char *test = misfit_test(engine, column, type);
	FitQuestion question = {
		engine, psprintf("SELECT FROM pg_temp.%s WHERE %s LIMIT 1", batch->name.identifier, test)};

	return batch_ask(look_for_misfit, &question) && !question.has_misfit;
}

static void
attempt_to_alter(void *arg)
{
	Alteration *alteration = arg;
	Engine *engine = alteration->engine;

	libpq_run(engine, "LOCK TABLE %s", libpq_name(&alteration->table->name));
	if (alteration->touched != NULL)
		alteration->readers =
			libpq_set_aside(engine, alteration->table, alteration->touched, DEPENDENT_READER);
	libpq_run(engine, "%s", alteration->statement);
}

List *
libpq_change_columns(Engine *engine, const RelationName *name, const ColumnChanges *changes)
{
	Alteration alteration = {engine, libpq_look_up(engine, name)};
	StringInfoData actions;
	ListCell *cell;

	initStringInfo(&actions);
	foreach (cell, changes->added)
		appendStringInfo(&actions, ", ADD COLUMN %s %s",
						 quote_identifier(((const ColumnInfo *) lfirst(cell))->name),
						 ((const ColumnInfo *) lfirst(cell))->type);
	foreach (cell, list_concat_copy(changes->dropped, changes->retyped))
	{
		const ColumnInfo *column = lfirst(cell);
		const FarColumn *old = libpq_column(alteration.table, column->name);
		const char *quoted = quote_identifier(column->name);

		if (old == NULL)
			continue;
		alteration.touched = bms_add_member(alteration.touched, old->number);
		if (foreach_current_index(cell) < list_length(changes->dropped))
			appendStringInfo(&actions, ", DROP COLUMN %s", quoted);
		else
			appendStringInfo(&actions, ", ALTER COLUMN %s TYPE %s%s USING %s", quoted, column->type,
							 old->collation,
							 libpq_stored_value(engine, quoted, old->info.type, column->type));
	}
	alteration.statement = psprintf("ALTER TABLE %s%s", libpq_name(name), actions.data + 1);
	libpq_with_brief_waits(engine, name, attempt_to_alter, &alteration);
	return alteration.readers;
}
