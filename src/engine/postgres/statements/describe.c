/* What this database says of its schemas, relations and columns. */
#include "postgres.h"

#include "access/relation.h"
#include "commands/extension.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "engine/postgres/statements/statements.h"

RelationKind
postgres_kind_of(char relkind)
{
	switch (relkind)
	{
		case '\0':
			return RELATION_ABSENT;
		case RELKIND_RELATION:
		case RELKIND_PARTITIONED_TABLE:
			return RELATION_TABLE;
		case RELKIND_VIEW:
			return RELATION_VIEW;
		case RELKIND_MATVIEW:
			return RELATION_MATERIALIZED_VIEW;
		default:
			return RELATION_OTHER;
	}
}

static Oid
look_up(Engine *engine, const RelationName *name)
{
	postgres_import_expected(engine, name);
	return backend_relation_oid(redirect_name(engine, name));
}

RelationKind
postgres_relation_kind(Engine *engine, const RelationName *name)
{
	return postgres_kind_of(get_rel_relkind(look_up(engine, name)));
}

bool
postgres_has_rows(Engine *engine, const RelationName *name)
{
	const char *query = psprintf("SELECT FROM %s LIMIT 1", engine_quote_relation(engine, name));

	return backend_run_unrestricted(query)->rows_affected > 0;
}

/* Only a table is identified by its OID. A view gets a new one when its parent's columns change. */
int64
postgres_identify(Engine *engine, const RelationName *name)
{
	Oid relid = backend_relation_oid(name);

	return postgres_kind_of(get_rel_relkind(relid)) == RELATION_TABLE ? relid : 0;
}

List *
postgres_describe_columns(TupleDesc columns)
{
	List *described = NIL;

	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);

		if (!column->attisdropped)
			described =
				lappend(described, backend_column_info(NameStr(column->attname), column->atttypid,
													   column->atttypmod));
	}
	return described;
}

List *
postgres_describe(Engine *engine, const RelationName *name)
{
	Oid relid = look_up(engine, name);
	Relation relation = OidIsValid(relid) ? try_relation_open(relid, AccessShareLock) : NULL;
	List *columns;

	if (relation == NULL)
		return NIL;
	columns = postgres_describe_columns(RelationGetDescr(relation));
	relation_close(relation, AccessShareLock);
	return columns;
}

List *
postgres_describe_query(Engine *engine, const char *query)
{
	return postgres_describe_columns(
		backend_query_columns(statement_analyze(postgres_parse_query(engine, query))));
}

List *
postgres_list_relations(Engine *engine, const RelationName *schema)
{
	const char *name = schema->schema != NULL ? schema->schema : engine->schema;
	List *entries = NIL;
	ListCell *cell;

	foreach (cell,
			 backend_read_catalog("SELECT relname, relkind FROM pg_class"
								  " WHERE relnamespace = $1 AND relkind IN ('r', 'p', 'v', 'm')"
								  " ORDER BY relname",
								  backend_schema_oid(name)))
	{
		char **row = lfirst(cell);
		RelationEntry *entry = palloc(sizeof(RelationEntry));

		*entry = (RelationEntry){{engine->database, name, row[0]}, postgres_kind_of(row[1][0])};
		entries = lappend(entries, entry);
	}
	return entries;
}

List *
postgres_list_schemas(Engine *engine, const char *database)
{
	List *names = NIL;
	ListCell *cell;

	foreach (cell, backend_read_catalog("SELECT nspname FROM pg_namespace ORDER BY 1", InvalidOid))
		names = lappend(names, ((char **) lfirst(cell))[0]);
	return names;
}

const char *const hypertable_dimensions_query =
	"SELECT column_name FROM timescaledb_information.dimensions, pg_class c"
	" JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.oid = $1"
	" AND hypertable_schema = n.nspname AND hypertable_name = c.relname ORDER BY dimension_number";

List *
postgres_hypertable_dimensions(Oid relid)
{
	List *columns = NIL;
	ListCell *cell;

	if (!OidIsValid(get_extension_oid("timescaledb", true)))
		return NIL;
	foreach (cell, backend_read_catalog(hypertable_dimensions_query, relid))
		columns = lappend(columns, ((char **) lfirst(cell))[0]);
	return columns;
}

bool
postgres_is_projects(const Engine *engine, Oid relid)
{
	RelationName name = backend_relation_name(relid);

	return engine_is_projects(engine, &name);
}
