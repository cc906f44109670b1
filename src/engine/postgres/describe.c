/* What the catalogs say of schemas, relations and columns. */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "catalog/namespace.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_type.h"
#include "commands/dbcommands.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "engine/postgres/postgres_engine.h"

/* The types whose precision and scale information_schema gives without a modifier. */
static const struct
{
	Oid type;
	int precision;
	int scale;
} fixed_precisions[] = {
	{INT2OID, 16, 0}, {INT4OID, 32, 0}, {INT8OID, 64, 0}, {FLOAT4OID, 24, -1}, {FLOAT8OID, 53, -1},
};

static Oid
schema_oid(const char *schema)
{
	/* With no lock to take, nothing else brings in what other workers have committed. */
	AcceptInvalidationMessages();
	return strcmp(schema, "pg_temp") == 0 ? LookupExplicitNamespace(schema, true)
										  : get_namespace_oid(schema, true);
}

Oid
postgres_relation_oid(const RelationName *name)
{
	if (name->identifier == NULL || strlen(name->identifier) >= NAMEDATALEN)
		return InvalidOid;
	if (name->schema == NULL)
		return RelnameGetRelid(name->identifier);
	return get_relname_relid(name->identifier, schema_oid(name->schema));
}

RelationName
postgres_relation_name(Oid relid)
{
	RelationName name = {
		.database = get_database_name(MyDatabaseId),
		.schema = get_namespace_name_or_temp(get_rel_namespace(relid)),
		.identifier = get_rel_name(relid),
	};

	if (name.identifier == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation with OID %u was dropped while it was in use", relid));
	return name;
}

char *
postgres_relation_sql(Oid relid)
{
	RelationName name = postgres_relation_name(relid);

	return quote_qualified_identifier(name.schema, name.identifier);
}

RangeVar *
postgres_range_var(const RelationName *name)
{
	RangeVar *relation;

	if (strlen(name->identifier) >= NAMEDATALEN)
		ereport(ERROR, errcode(ERRCODE_NAME_TOO_LONG),
				errmsg("relation name \"%s\" is longer than %d bytes", name->identifier,
					   NAMEDATALEN - 1));
	relation =
		makeRangeVar(name->schema ? pstrdup(name->schema) : NULL, pstrdup(name->identifier), -1);
	if (name->schema != NULL && name->database != NULL)
		relation->catalogname = pstrdup(name->database);
	return relation;
}

const char *
postgres_relation_keyword(Oid relid)
{
	switch (get_rel_relkind(relid))
	{
		case RELKIND_VIEW:
			return "VIEW";
		case RELKIND_MATVIEW:
			return "MATERIALIZED VIEW";
		case RELKIND_FOREIGN_TABLE:
			return "FOREIGN TABLE";
		default:
			return "TABLE";
	}
}

Oid
postgres_relation_owner(Oid relid)
{
	HeapTuple row = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));
	Oid owner;

	if (!HeapTupleIsValid(row))
		return InvalidOid;
	owner = ((Form_pg_class) GETSTRUCT(row))->relowner;
	ReleaseSysCache(row);
	return owner;
}

void
postgres_check_owner(Oid relid)
{
	if (!pg_class_ownercheck(relid, GetUserId()))
		aclcheck_error(ACLCHECK_NOT_OWNER, get_relkind_objtype(get_rel_relkind(relid)),
					   get_rel_name(relid));
}

static RelationKind
kind_of(char relkind)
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

RelationKind
postgres_relation_kind(Engine *engine, const RelationName *name)
{
	return kind_of(get_rel_relkind(postgres_relation_oid(preview_redirect_name(engine, name))));
}

bool
postgres_has_rows(Engine *engine, const RelationName *name)
{
	const char *query = psprintf("SELECT FROM %s LIMIT 1", engine_quote_relation(engine, name));

	return postgres_run_unrestricted(query)->rows_affected > 0;
}

/* A view is left out, since it gets a new OID whenever its parent's columns change. */
int64
postgres_identify(Engine *engine, const RelationName *name)
{
	Oid relid = postgres_relation_oid(name);

	return kind_of(get_rel_relkind(relid)) == RELATION_TABLE ? relid : 0;
}

static const char *
type_category(Oid type)
{
	if (type_is_array(type))
		return "ARRAY";
	return type < FirstUnpinnedObjectId ? format_type_be(type) : "USER-DEFINED";
}

ColumnInfo *
postgres_column_info(const char *name, Oid type, int32 typmod)
{
	ColumnInfo *column = palloc(sizeof(ColumnInfo));

	*column = (ColumnInfo){pstrdup(name), format_type_with_typemod(type, typmod), NULL, -1, -1, -1};
	type = getBaseTypeAndTypmod(type, &typmod);
	column->category = type_category(type);

	if (typmod >= 0 && (type == VARCHAROID || type == BPCHAROID))
		column->char_size = typmod - VARHDRSZ;
	else if (typmod >= 0 && (type == BITOID || type == VARBITOID))
		column->char_size = typmod;
	else if (typmod >= 0 && type == NUMERICOID)
	{
		column->precision = (typmod - VARHDRSZ) >> 16;
		column->scale = (typmod - VARHDRSZ) & 0xffff;
	}
	for (size_t i = 0; i < lengthof(fixed_precisions); i++)
	{
		if (fixed_precisions[i].type == type)
		{
			column->precision = fixed_precisions[i].precision;
			column->scale = fixed_precisions[i].scale;
		}
	}
	return column;
}

static List *
describe_columns(TupleDesc columns)
{
	List *described = NIL;

	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);

		if (!column->attisdropped)
			described =
				lappend(described, postgres_column_info(NameStr(column->attname), column->atttypid,
														column->atttypmod));
	}
	return described;
}

List *
postgres_describe(Engine *engine, const RelationName *name)
{
	Oid relid = postgres_relation_oid(preview_redirect_name(engine, name));
	Relation relation = OidIsValid(relid) ? try_relation_open(relid, AccessShareLock) : NULL;
	List *columns;

	if (relation == NULL)
		return NIL;
	columns = describe_columns(RelationGetDescr(relation));
	relation_close(relation, AccessShareLock);
	return columns;
}

TupleDesc
postgres_query_columns(const Query *query)
{
	return ExecCleanTypeFromTL(query->targetList);
}

List *
postgres_describe_query(Engine *engine, const char *query)
{
	return describe_columns(
		postgres_query_columns(statement_analyze(postgres_parse_query(engine, query))));
}

List *
postgres_list_relations(Engine *engine, const RelationName *schema)
{
	const char *name = schema->schema != NULL ? schema->schema : engine->schema;
	List *entries = NIL;
	ListCell *cell;

	foreach (cell,
			 postgres_read_catalog("SELECT relname, relkind FROM pg_class"
								   " WHERE relnamespace = $1 AND relkind IN ('r', 'p', 'v', 'm')"
								   " ORDER BY relname",
								   schema_oid(name)))
	{
		char **row = lfirst(cell);
		RelationEntry *entry = palloc(sizeof(RelationEntry));

		*entry = (RelationEntry){{engine->database, name, row[0]}, kind_of(row[1][0])};
		entries = lappend(entries, entry);
	}
	return entries;
}

List *
postgres_list_schemas(Engine *engine, const char *database)
{
	List *names = NIL;
	ListCell *cell;

	foreach (cell, postgres_read_catalog("SELECT nspname FROM pg_namespace ORDER BY 1", InvalidOid))
		names = lappend(names, ((char **) lfirst(cell))[0]);
	return names;
}
