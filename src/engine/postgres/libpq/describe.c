/* What the server says of its schemas, relations and columns. */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "utils/builtins.h"

#include "engine/postgres/libpq/libpq.h"

enum
{
	FACT_OID,
	FACT_RELKIND,
	FACT_OPTIONS,
	FACT_IS_UNLOGGED,
	FACT_HAS_ROW_SECURITY,
	FACT_HAS_CASCADES, /* NULL if no foreign key refers to it */
	FACT_OWNER,
	FACT_IS_OWNED,
	FACT_IS_BARE,
	FACT_HAS_HEIRS,
	FACT_ROWS,
	FACT_MAY_BE_PUBLISHED,
	FACT_MAY_BE_HYPERTABLE,
	FACT_NUMBERED_COLUMNS,
	FACT_COLUMN,
	FACT_NUMBER,
	FACT_TYPE,
	FACT_BASE_TYPE,
	FACT_BASE_TYPMOD,
	FACT_COLLATION,
	FACT_IS_GENERATED,
	FACT_IS_STRICT_IDENTITY
};

/* It runs under the project's search path, by which types are spelled. */
#define FACTS_QUERY                                                                                \
	"SELECT c.oid, relkind, coalesce(' WITH (' || array_to_string(reloptions, ', ') || ')', ''),"  \
	" relpersistence = 'u', relrowsecurity,"                                                       \
	" CASE WHEN relhastriggers OR relkind = 'p' THEN (SELECT bool_or(confdeltype <> 'a'"           \
	"  OR confupdtype <> 'a') FROM pg_constraint WHERE confrelid = ANY (c.oid ||"                  \
	"  ARRAY(SELECT relid::oid FROM pg_partition_tree(c.oid)))) END, relowner::regrole,"           \
	" pg_has_role(relowner, 'USAGE'),"                                                             \
	" NOT (relhasindex OR relhastriggers OR relhasrules OR relhassubclass OR relrowsecurity"       \
	"  OR relchecks > 0), relkind = 'r' AND relhassubclass, greatest(reltuples, 0),"               \
	" EXISTS (SELECT FROM pg_publication),"                                                        \
	" relkind = 'r' AND to_regnamespace('timescaledb_information') IS NOT NULL,"                   \
	" relnatts, attname, attnum, format_type(atttypid, atttypmod),"                                \
	" CASE typtype WHEN 'd' THEN typbasetype ELSE atttypid END,"                                   \
	" CASE typtype WHEN 'd' THEN typtypmod ELSE atttypmod END,"                                    \
	" CASE WHEN attcollation <> typcollation THEN ' COLLATE ' || attcollation::regcollation"       \
	"  ELSE '' END, attgenerated <> '', attidentity = 'a'"                                         \
	" FROM pg_class AS c LEFT JOIN pg_attribute ON attrelid = c.oid AND attnum > 0"                \
	"  AND NOT attisdropped LEFT JOIN pg_type AS t ON t.oid = atttypid"                            \
	" WHERE relname = %s AND %s ORDER BY attnum"

static char *
is_in_schema(const char *schema)
{
	return psprintf("relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = %s)",
					quote_literal_cstr(schema));
}

static char *
facts_query(const RelationName *name)
{
	return psprintf(FACTS_QUERY, quote_literal_cstr(name->identifier ? name->identifier : ""),
					name->schema != NULL ? is_in_schema(name->schema)
										 : "pg_table_is_visible(c.oid)");
}

static bool
is_true(const char *text)
{
	return text != NULL && text[0] == 't';
}

static FarColumn *
read_column(char **row)
{
	FarColumn *column = palloc(sizeof(FarColumn));

	*column = (FarColumn){
		.info = *libpq_column_info(row[FACT_COLUMN], atooid(row[FACT_BASE_TYPE]),
								   pg_strtoint32(row[FACT_BASE_TYPMOD]), row[FACT_TYPE]),
		.number = pg_strtoint32(row[FACT_NUMBER]),
		.collation = pstrdup(row[FACT_COLLATION]),
		.is_generated = is_true(row[FACT_IS_GENERATED]),
		.is_strict_identity = is_true(row[FACT_IS_STRICT_IDENTITY]),
	};
	return column;
}

/* A node asks for its record whenever it has looked at its relation, so both go together. */
void
libpq_foresee(Engine *engine, const RelationName *name)
{
	const char *record = libpq_session(engine)->node_record;

	pipeline_foresee(libpq_pipeline(engine), facts_query(name), InvalidOid);
	if (record != NULL)
		pipeline_foresee(libpq_pipeline(engine), record, InvalidOid);
}

FarRelation *
libpq_look_up(Engine *engine, const RelationName *name)
{
	FarRelation *relation = palloc0(sizeof(FarRelation));
	List *rows;
	char **row;
	ListCell *cell;

	libpq_foresee(engine, name);
	rows = libpq_ask(engine, facts_query(name));
	relation->name = *name;
	relation->options = "";
	if (rows == NIL)
		return relation;

	row = linitial(rows);
	relation->oid = atooid(row[FACT_OID]);
	relation->relkind = row[FACT_RELKIND][0];
	relation->kind = postgres_kind_of(relation->relkind);
	relation->keyword = relation->kind == RELATION_VIEW				   ? "VIEW"
						: relation->kind == RELATION_MATERIALIZED_VIEW ? "MATERIALIZED VIEW"
						: relation->relkind == RELKIND_FOREIGN_TABLE   ? "FOREIGN TABLE"
																	   : "TABLE";
	relation->options = pstrdup(row[FACT_OPTIONS]);
	relation->owner = pstrdup(row[FACT_OWNER]);
	relation->is_owned = is_true(row[FACT_IS_OWNED]);
	relation->is_unlogged = is_true(row[FACT_IS_UNLOGGED]);
	relation->has_row_security = is_true(row[FACT_HAS_ROW_SECURITY]);
	relation->is_referenced = row[FACT_HAS_CASCADES] != NULL;
	relation->has_cascades = is_true(row[FACT_HAS_CASCADES]);
	relation->has_heirs = is_true(row[FACT_HAS_HEIRS]);
	relation->numbered_columns = pg_strtoint32(row[FACT_NUMBERED_COLUMNS]);
	relation->rows = strtod(row[FACT_ROWS], NULL);
	relation->may_be_published = is_true(row[FACT_MAY_BE_PUBLISHED]);
	relation->may_be_hypertable = is_true(row[FACT_MAY_BE_HYPERTABLE]);
	relation->is_bare = is_true(row[FACT_IS_BARE]);
	foreach (cell, row[FACT_COLUMN] != NULL ? rows : NIL)
		relation->columns = lappend(relation->columns, read_column(lfirst(cell)));
	return relation;
}

List *
libpq_hypertable_dimensions(Engine *engine, const FarRelation *table)
{
	List *columns = NIL;
	ListCell *cell;

	if (!table->may_be_hypertable)
		return NIL;
	foreach (cell, libpq_read_catalog(engine, hypertable_dimensions_query, table->oid))
		columns = lappend(columns, pstrdup(((char **) lfirst(cell))[0]));
	return columns;
}

/* libpq_with_brief_waits() answers this code with another attempt. */
void
libpq_start_over(void)
{
	ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
			errmsg("another transaction replaced a relation while it was being read"));
}

RelationName
libpq_name_of(Engine *engine, Oid relid)
{
	List *rows = libpq_read_catalog(engine,
									"SELECT nspname, relname FROM pg_class AS c JOIN pg_namespace"
									" AS n ON n.oid = relnamespace WHERE c.oid = $1",
									relid);

	if (rows == NIL)
		libpq_start_over();
	return (RelationName){engine->database, pstrdup(((char **) linitial(rows))[0]),
						  pstrdup(((char **) linitial(rows))[1])};
}

/* A FarColumn starts with its ColumnInfo. */
const FarColumn *
libpq_column(const FarRelation *relation, const char *name)
{
	return (const FarColumn *) column_named(relation->columns, name);
}

bool
libpq_columns_match(const FarColumn *one, const FarColumn *other)
{
	return strcmp(one->info.name, other->info.name) == 0 &&
		   strcmp(one->info.type, other->info.type) == 0 &&
		   strcmp(one->collation, other->collation) == 0;
}

RelationKind
libpq_relation_kind(Engine *engine, const RelationName *name)
{
	return libpq_look_up(engine, name)->kind;
}

int64
libpq_count_rows(Engine *engine, const RelationName *name)
{
	return pg_strtoint64(
		libpq_ask_one(engine, psprintf("SELECT pg_catalog.count(*) FROM %s", libpq_name(name))));
}

int64
libpq_identify(Engine *engine, const RelationName *name)
{
	const FarRelation *relation = libpq_look_up(engine, name);

	return relation->kind == RELATION_TABLE ? relation->oid : 0;
}

List *
libpq_describe(Engine *engine, const RelationName *name)
{
	return libpq_look_up(engine, name)->columns;
}

List *
libpq_list_relations(Engine *engine, const RelationName *schema)
{
	const char *name = schema->schema != NULL ? schema->schema : engine->schema;
	const char *query = psprintf("SELECT relname, relkind FROM pg_class WHERE %s"
								 " AND relkind IN ('r', 'p', 'v', 'm') ORDER BY relname",
								 is_in_schema(name));
	List *entries = NIL;
	ListCell *cell;

	foreach (cell, libpq_ask(engine, query))
	{
		char **row = lfirst(cell);
		RelationEntry *entry = palloc(sizeof(RelationEntry));

		*entry =
			(RelationEntry){{engine->database, name, pstrdup(row[0])}, postgres_kind_of(row[1][0])};
		entries = lappend(entries, entry);
	}
	return entries;
}

List *
libpq_list_schemas(Engine *engine, const char *database)
{
	List *names = NIL;
	ListCell *cell;

	foreach (cell, libpq_ask(engine, "SELECT nspname FROM pg_namespace ORDER BY 1"))
		names = lappend(names, pstrdup(((char **) lfirst(cell))[0]));
	return names;
}

/* IF NOT EXISTS would still need the right to create schemas. */
void
libpq_create_schema(Engine *engine, const RelationName *schema)
{
	libpq_create_once(engine, psprintf("IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = %s)"
									   " THEN CREATE SCHEMA %s; END IF",
									   quote_literal_cstr(schema->schema),
									   quote_identifier(schema->schema)));
	pipeline_flush(libpq_pipeline(engine));
}
