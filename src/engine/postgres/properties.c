/* What a relation or a column has besides its definition, carried over to its successor. */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/reloptions.h"
#include "catalog/pg_class.h"
#include "commands/comment.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "engine/postgres/publish.h"

struct Properties
{
	List *rows; /* of the queries below */
	bool is_whole;
	char *comment;
};

/* Both queries give these. The statements name the relation, which its successor's name is too. */
enum
{
	PROPERTY_ATTNUM,
	PROPERTY_COLUMN,
	PROPERTY_SET,
	PROPERTY_UNSET
};

#define GRANTEE "CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END"
#define GRANT_OPTION "CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END"

static const char *const relation_query =
	"SELECT 0, NULL, format('ALTER TABLE %s OWNER TO %s', oid::regclass, relowner::regrole), NULL"
	" FROM pg_class WHERE oid = $1"
	" UNION ALL SELECT 0, NULL,"
	"  format('GRANT %s ON %s TO %s%s', privilege_type, oid::regclass, " GRANTEE ", " GRANT_OPTION
	"),"
	"  format('REVOKE ALL ON %s FROM %s', oid::regclass, " GRANTEE ")"
	" FROM pg_class, aclexplode(relacl) WHERE oid = $1 AND grantee <> relowner";

static const char *const column_query =
	"SELECT attnum, attname, p.set, p.unset"
	" FROM pg_attribute, format('%s', attrelid::regclass) AS t, LATERAL ("
	"  SELECT format('COMMENT ON COLUMN %s.%I IS %L', t, attname, description),"
	"   format('COMMENT ON COLUMN %s.%I IS NULL', t, attname)"
	"  FROM pg_description WHERE (classoid, objoid, objsubid) = ('pg_class'::regclass, $1, attnum)"
	"  UNION ALL SELECT format('SECURITY LABEL FOR %I ON COLUMN %s.%I IS %L',"
	" provider, t, attname, label),"
	"   format('SECURITY LABEL FOR %I ON COLUMN %s.%I IS NULL', provider, t, attname)"
	"  FROM pg_seclabel WHERE (classoid, objoid, objsubid) = ('pg_class'::regclass, $1, attnum)"
	"  UNION ALL SELECT format('GRANT %s (%I) ON %s TO %s%s', privilege_type, attname, t, " GRANTEE
	", " GRANT_OPTION "),"
	"   format('REVOKE ALL (%I) ON %s FROM %s CASCADE', attname, t, " GRANTEE ")"
	"  FROM aclexplode(attacl)"
	"  UNION ALL"
	" SELECT format('ALTER TABLE %s ALTER %I SET STATISTICS %s', t, attname, attstattarget),"
	"   format('ALTER TABLE %s ALTER %I SET STATISTICS -1', t, attname) WHERE attstattarget >= 0"
	" ) AS p (set, unset)"
	" WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped";

/* Apart, since a view that takes a table's place cannot have it. */
static const char *const not_null_query =
	"SELECT attnum, attname, format('ALTER TABLE %s ALTER %I SET NOT NULL',"
	" attrelid::regclass, attname),"
	"  format('ALTER TABLE %s ALTER %I DROP NOT NULL', attrelid::regclass, attname)"
	" FROM pg_attribute WHERE attrelid = $1 AND attnum > 0 AND attnotnull";

Properties *
properties_of_relation(Oid relid)
{
	Properties *properties = palloc(sizeof(Properties));

	*properties = (Properties){
		.rows = list_concat(postgres_read_catalog(relation_query, relid),
							postgres_read_catalog(column_query, relid)),
		.is_whole = true,
		.comment = GetComment(relid, RelationRelationId, 0),
	};
	return properties;
}

Properties *
properties_take_from_columns(Oid relid, const Bitmapset *columns)
{
	Properties *properties = palloc0(sizeof(Properties));
	List *rows = list_concat(postgres_read_catalog(column_query, relid),
							 postgres_read_catalog(not_null_query, relid));
	ListCell *cell;

	foreach (cell, rows)
	{
		char **row = lfirst(cell);

		if (bms_is_member(pg_strtoint32(row[PROPERTY_ATTNUM]), columns))
		{
			postgres_run("%s", row[PROPERTY_UNSET]);
			properties->rows = lappend(properties->rows, row);
		}
	}
	return properties;
}

/* Default privileges may have granted what someone had revoked from its predecessor. */
static void
revoke_all(Oid relid)
{
	ListCell *cell;

	foreach (cell, postgres_read_catalog(relation_query, relid))
	{
		char **row = lfirst(cell);

		if (row[PROPERTY_UNSET] != NULL)
			postgres_run("%s", row[PROPERTY_UNSET]);
	}
}

void
properties_restore(const Properties *properties, Oid relid)
{
	ListCell *cell;

	if (properties->is_whole)
	{
		revoke_all(relid);
		CreateComments(relid, RelationRelationId, 0, properties->comment);
	}
	foreach (cell, properties->rows)
	{
		char **row = lfirst(cell);

		if (row[PROPERTY_COLUMN] == NULL ||
			get_attnum(relid, row[PROPERTY_COLUMN]) != InvalidAttrNumber)
			postgres_run("%s", row[PROPERTY_SET]);
	}
}

List *
properties_options(Oid relid)
{
	HeapTuple row = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));
	List *options = NIL;
	bool is_null;
	Datum array;
	Oid toast;
	ListCell *cell;

	if (!HeapTupleIsValid(row))
		return NIL;
	array = SysCacheGetAttr(RELOID, row, Anum_pg_class_reloptions, &is_null);
	if (!is_null)
		options = untransformRelOptions(array);
	toast = ((Form_pg_class) GETSTRUCT(row))->reltoastrelid;
	ReleaseSysCache(row);

	foreach (cell, OidIsValid(toast) ? properties_options(toast) : NIL)
	{
		lfirst_node(DefElem, cell)->defnamespace = "toast";
		options = lappend(options, lfirst(cell));
	}
	return options;
}

void
postgres_comment(Engine *engine, const RelationName *name, const char *column, const char *text)
{
	Oid relid = postgres_relation_oid(name);
	const char *relation = postgres_relation_sql(relid);
	const char *current =
		GetComment(relid, RelationRelationId, column != NULL ? get_attnum(relid, column) : 0);

	/* Writing it again would wait for a running autovacuum. */
	if (strcmp(current != NULL ? current : "", text) == 0)
		return;
	if (column != NULL)
		postgres_run("COMMENT ON COLUMN %s.%s IS %s", relation, quote_identifier(column),
					 quote_literal_cstr(text));
	else
		postgres_run("COMMENT ON %s %s IS %s", postgres_relation_keyword(relid), relation,
					 quote_literal_cstr(text));
}
