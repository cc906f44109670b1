/* Relations of this database and their columns. */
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
#include "storage/bufmgr.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"
#include "utils/syscache.h"

#include "backend/relation.h"
#include "base/compat.h"

/* The types whose precision and scale information_schema gives without a modifier. */
static const struct
{
	Oid type;
	int precision;
	int scale;
} fixed_precisions[] = {
	{INT2OID, 16, 0}, {INT4OID, 32, 0}, {INT8OID, 64, 0}, {FLOAT4OID, 24, -1}, {FLOAT8OID, 53, -1},
};

Oid
backend_schema_oid(const char *schema)
{
	/* With no lock to take, nothing else brings in what other workers have committed. */
	AcceptInvalidationMessages();
	return strcmp(schema, "pg_temp") == 0 ? LookupExplicitNamespace(schema, true)
										  : get_namespace_oid(schema, true);
}

Oid
backend_relation_oid(const RelationName *name)
{
	if (name->identifier == NULL || strlen(name->identifier) >= NAMEDATALEN)
		return InvalidOid;
	if (name->schema == NULL)
		return RelnameGetRelid(name->identifier);
	return get_relname_relid(name->identifier, backend_schema_oid(name->schema));
}

RelationName
backend_relation_name(Oid relid)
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
backend_relation_sql(Oid relid)
{
	RelationName name = backend_relation_name(relid);

	return quote_qualified_identifier(name.schema, name.identifier);
}

RangeVar *
backend_range_var(const RelationName *name)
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
backend_relation_keyword(Oid relid)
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
backend_relation_owner(Oid relid)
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
backend_check_owner(Oid relid)
{
	if (!pg_class_ownercheck(relid, GetUserId()))
		aclcheck_error(ACLCHECK_NOT_OWNER, get_relkind_objtype(get_rel_relkind(relid)),
					   get_rel_name(relid));
}

static const char *
type_category(Oid type)
{
	if (type_is_array(type))
		return "ARRAY";
	return type < FirstUnpinnedObjectId ? format_type_be(type) : "USER-DEFINED";
}

ColumnInfo *
backend_column_info(const char *name, Oid type, int32 typmod)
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

TupleDesc
backend_query_columns(const Query *query)
{
	return ExecCleanTypeFromTL(query->targetList);
}

TupleDesc
backend_relation_columns(Oid relid)
{
	Relation relation = relation_open(relid, AccessShareLock);
	TupleDesc layout = CreateTupleDescCopyConstr(RelationGetDescr(relation));

	relation_close(relation, NoLock);
	return layout;
}

int64
backend_relation_pages(Oid relid)
{
	Relation relation = relation_open(relid, AccessShareLock);
	BlockNumber pages = RelationGetNumberOfBlocks(relation);

	relation_close(relation, NoLock);
	return pages;
}

List *
backend_relation_indexes(Oid relid)
{
	Relation table;
	List *indexes;

	if (!OidIsValid(relid))
		return NIL;
	table = relation_open(relid, AccessShareLock);
	indexes = RelationGetIndexList(table);
	relation_close(table, NoLock);
	return indexes;
}

char *
column_type_sql(Form_pg_attribute column)
{
	char *type = format_type_with_typemod(column->atttypid, column->atttypmod);

	if (column->attcollation == get_typcollation(column->atttypid))
		return type;
	return psprintf("%s COLLATE %s", type, generate_collation_name(column->attcollation));
}

bool
column_is_same(Form_pg_attribute column, Form_pg_attribute other)
{
	if (column->attisdropped || other->attisdropped)
		return column->attisdropped == other->attisdropped;
	return strcmp(NameStr(column->attname), NameStr(other->attname)) == 0 &&
		   column->atttypid == other->atttypid && column->atttypmod == other->atttypmod &&
		   column->attcollation == other->attcollation;
}

ColumnInfo *
column_named(const List *columns, const char *name)
{
	ListCell *cell;

	foreach (cell, columns)
	{
		ColumnInfo *column = lfirst(cell);

		if (strcmp(column->name, name) == 0)
			return column;
	}
	return NULL;
}

List *
column_names(const List *columns)
{
	List *names = NIL;
	ListCell *cell;

	foreach (cell, columns)
		names = lappend(names, unconstify(char *, ((ColumnInfo *) lfirst(cell))->name));
	return names;
}
