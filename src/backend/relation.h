/* Relations of this database and their columns. A look-up by name takes no lock. */
#ifndef TRANSFORMER_BACKEND_RELATION_H
#define TRANSFORMER_BACKEND_RELATION_H

#include "access/tupdesc.h"
#include "nodes/parsenodes.h"

/* Names as the database stores them. A NULL part is left out. */
typedef struct RelationName
{
	const char *database;
	const char *schema;
	const char *identifier;
} RelationName;

typedef struct ColumnInfo
{
	const char *name;
	const char *type;	  /* whole, as DDL takes it: "character varying(3)" */
	const char *category; /* as information_schema has it: "character varying" */
	int char_size;		  /* these three are -1 where information_schema has NULL */
	int precision;
	int scale;
} ColumnInfo;

extern List *column_names(const List *columns);
extern ColumnInfo *column_named(const List *columns, const char *name); /* or NULL */

extern Oid backend_relation_oid(const RelationName *name); /* InvalidOid if absent */
extern Oid backend_schema_oid(const char *schema);		   /* likewise */
extern RelationName backend_relation_name(Oid relid);
extern char *backend_relation_sql(Oid relid); /* qualified and quoted */
extern RangeVar *backend_range_var(const RelationName *name);
extern const char *backend_relation_keyword(Oid relid); /* "TABLE", "VIEW" and so on */
extern Oid backend_relation_owner(Oid relid);
extern void backend_check_owner(Oid relid);

/* These lock the relation until the transaction ends. The first includes dropped columns. */
extern TupleDesc backend_relation_columns(Oid relid);
extern int64 backend_relation_pages(Oid relid);
extern List *backend_relation_indexes(Oid relid);

extern TupleDesc backend_query_columns(const Query *query);
extern ColumnInfo *backend_column_info(const char *name, Oid type, int32 typmod);

/* Its type and collation, as DDL takes them. */
extern char *column_type_sql(Form_pg_attribute column);

/* In name, type and collation; or both are dropped. */
extern bool column_is_same(Form_pg_attribute column, Form_pg_attribute other);

#endif
