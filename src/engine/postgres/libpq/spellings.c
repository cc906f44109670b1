/*
 * Translating other engines' spellings, such as dateadd(), for the server.
 *
 * The translator analyzes a statement in this database. So each of the server's relations is shown
 * to it as a stand-in with the same columns.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"

#include "engine/postgres/libpq/libpq.h"

#define OWN_SPELLINGS_QUERY                                                                        \
	"SELECT FROM pg_catalog.unnest(ARRAY[%s]) AS spelled (name) WHERE EXISTS ("                    \
	" SELECT FROM pg_catalog.pg_proc WHERE proname = name AND oid >= %d"                           \
	" AND pg_catalog.pg_function_is_visible(oid)) OR EXISTS ("                                     \
	" SELECT FROM pg_catalog.pg_type WHERE typname = name AND typrelid = 0"                        \
	" AND pg_catalog.pg_type_is_visible(oid))"

typedef struct StandIns
{
	Engine *engine;
	QueryEnvironment *environment;
} StandIns;

/* A domain counts as its base type, and any other that is not built in as text. */
static Oid
local_type(const ColumnInfo *column)
{
	Oid type = libpq_look_up_builtin(column->type);

	if (!OidIsValid(type))
		type = libpq_builtin_type(column);
	return OidIsValid(type) ? type : TEXTOID;
}

static TupleDesc
local_columns(const FarRelation *relation)
{
	TupleDesc columns = CreateTemplateTupleDesc(list_length(relation->columns));
	ListCell *cell;

	foreach (cell, relation->columns)
	{
		const ColumnInfo *column = &((const FarColumn *) lfirst(cell))->info;

		TupleDescInitEntry(columns, (AttrNumber) (foreach_current_index(cell) + 1), column->name,
						   local_type(column), -1, 0);
	}
	return columns;
}

static const RelationName *
stand_in_for(void *arg, const RangeVar *table)
{
	const StandIns *stand_ins = arg;
	char *name = quote_qualified_identifier(table->schemaname, table->relname);
	RelationName *handle = palloc(sizeof(RelationName));

	*handle = (RelationName){.identifier = name};
	if (get_ENR(stand_ins->environment, name) == NULL)
	{
		const FarRelation *relation = libpq_look_up(
			stand_ins->engine, &(RelationName){NULL, table->schemaname, table->relname});
		EphemeralNamedRelation stand_in = palloc0(sizeof(EphemeralNamedRelationData));

		if (!OidIsValid(relation->oid))
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
					errmsg("relation \"%s\" does not exist", name));
		stand_in->md.name = name;
		stand_in->md.tupdesc = local_columns(relation);
		stand_in->md.enrtype = ENR_NAMED_TUPLESTORE;
		register_ENR(stand_ins->environment, stand_in);
	}
	return handle;
}

static QueryEnvironment *
redirect_to_stand_ins(void *engine, Node *tree)
{
	StandIns stand_ins = {engine, create_queryEnv()};

	redirect_relations(tree, stand_in_for, &stand_ins);
	return stand_ins.environment;
}

/* Such a server's projects were written for those functions and types, which are not known here. */
static bool
has_own_spellings(Engine *engine)
{
	StringInfoData names;
	ListCell *cell;

	initStringInfo(&names);
	foreach (cell, dialect_spelled_names())
		appendStringInfo(&names, "%s%s", names.len > 0 ? ", " : "",
						 quote_literal_cstr(lfirst(cell)));
	return libpq_ask(engine, psprintf(OWN_SPELLINGS_QUERY, names.data, FirstNormalObjectId)) != NIL;
}

const char *
libpq_translate_statement(Engine *engine, const char *script, const StatementText *text)
{
	if ((engine->suspects == 0 && !dialect_may_have_spellings(text->sql)) ||
		has_own_spellings(engine))
		return text->sql;
	return postgres_translate_statement(engine, script, text,
										&(TreeRedirect){redirect_to_stand_ins, engine});
}

const char *
libpq_translate(Engine *engine, const char *query)
{
	List *texts = dialect_split(DIALECT_POSTGRES, query);

	return list_length(texts) == 1 ? libpq_translate_statement(engine, query, linitial(texts))
								   : query;
}

const char *
libpq_translate_type(const Engine *engine, const char *type)
{
	const char *translated = dialect_translate_type(DIALECT_POSTGRES, type);

	return strcmp(translated, type) == 0 || has_own_spellings(unconstify(Engine *, engine))
			   ? type
			   : translated;
}
