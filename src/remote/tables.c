/* Foreign tables that stand for remote relations. */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/table.h"
#include "catalog/namespace.h"
#include "catalog/pg_foreign_server.h"
#include "executor/spi.h"
#include "foreign/foreign.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/schema.h"
#include "remote/fdw.h"
#include "remote/names.h"
#include "remote/tables.h"

/* Of the server, and apart from the lock that DDL takes on it. */
#define TABLES_LOCK_SUBID 1

/* What brings a foreign table's columns up to date. */
typedef struct Alteration
{
	StringInfoData actions;
	List *replaced; /* the names of columns that are dropped or retyped */
} Alteration;

/* An IN list of a name as written and as the engine folds it. */
static char *
spellings_sql(const RemoteConnection *connection, const char *name)
{
	return psprintf("(%s, %s)", remote_quote_literal(connection, name),
					remote_quote_literal(connection, remote_fold_name(connection, name)));
}

static List *
read_information_schema(RemoteConnection *connection, const char *catalog, const char *columns,
						const char *view, const char *condition)
{
	if (catalog == NULL)
		ereport(ERROR, errcode(ERRCODE_FDW_OPTION_NAME_NOT_FOUND),
				errmsg("server \"%s\" needs the option \"%s\"", connection->server,
					   connection->service->catalog_option));
	return remote_fetch_text(connection,
							 psprintf("SELECT %s FROM %s.information_schema.%s WHERE %s", columns,
									  remote_quote_identifier(catalog), view, condition));
}

static const char *
cell_of(const List *row, int index)
{
	return index < list_length(row) && list_nth(row, index) != NULL ? list_nth(row, index) : "";
}

RemoteName *
remote_find_relation(RemoteConnection *connection, const RemoteName *written)
{
	const char *catalog = written->catalog != NULL ? written->catalog : connection->catalog;
	const List *rows =
		read_information_schema(connection, catalog, "table_schema, table_name", "tables",
								psprintf("table_schema IN %s AND table_name IN %s",
										 spellings_sql(connection, written->schema),
										 spellings_sql(connection, written->identifier)));
	RemoteName *best = NULL;
	int best_likeness = -1;
	ListCell *cell;

	foreach (cell, rows)
	{
		RemoteName name = {catalog, cell_of(lfirst(cell), 0), cell_of(lfirst(cell), 1)};
		int likeness = 2 * (strcmp(name.schema, written->schema) == 0) +
					   (strcmp(name.identifier, written->identifier) == 0);

		if (likeness <= best_likeness)
			continue;
		best = palloc(sizeof(RemoteName));
		*best = name;
		best_likeness = likeness;
	}
	return best;
}

/* As a scan will find them, which information_schema would only spell out. */
static List *
describe(RemoteConnection *connection, const RemoteName *name)
{
	RemoteQuery *query = remote_start(
		connection, psprintf("SELECT * FROM %s LIMIT 0", remote_quote_name(name)), REMOTE_READS);
	List *columns = NIL;
	ListCell *cell;

	while (remote_next(query))
		continue;
	foreach (cell, query->columns)
	{
		const RemoteColumn *column = lfirst(cell);
		RemoteColumn *copy = palloc(sizeof(RemoteColumn));

		*copy = (RemoteColumn){
			.name = pstrdup(column->name), .type = column->type, .typmod = column->typmod};
		columns = lappend(columns, copy);
	}
	remote_close(query);
	return columns;
}

static char *
option_sql(const RemoteConnection *connection, const char *option, const char *name)
{
	return psprintf("%s %s", option,
					quote_literal_cstr(names_to_option(connection->service, name)));
}

static char *
column_definition(const RemoteConnection *connection, const RemoteColumn *column)
{
	const char *name = remote_local_name(connection, column->name);
	char *sql = psprintf("%s %s", quote_identifier(name),
						 format_type_with_typemod(column->type, column->typmod));

	if (strcmp(names_from_local(connection->service, name), column->name) == 0)
		return sql;
	return psprintf("%s OPTIONS (%s)", sql, option_sql(connection, "column_name", column->name));
}

static bool
is_same_text(const char *left, const char *right)
{
	return left != NULL && right != NULL ? strcmp(left, right) == 0 : left == right;
}

static char *
table_definition(const RemoteConnection *connection, const RemoteName *remote, const List *columns,
				 const char *table)
{
	StringInfoData sql;
	ListCell *cell;

	initStringInfo(&sql);
	appendStringInfo(&sql, "CREATE FOREIGN TABLE %s (", table);
	foreach (cell, columns)
		appendStringInfo(&sql, "%s%s", foreach_current_index(cell) > 0 ? ", " : "",
						 column_definition(connection, lfirst(cell)));
	appendStringInfo(&sql, ") SERVER %s OPTIONS (", quote_identifier(connection->server));
	if (!is_same_text(remote->catalog, remote_server_catalog(connection->serverid)))
		appendStringInfo(
			&sql, "%s, ",
			option_sql(connection, connection->service->catalog_option, remote->catalog));
	appendStringInfo(&sql, "%s, %s)", option_sql(connection, "schema_name", remote->schema),
					 option_sql(connection, "table_name", remote->identifier));
	return sql.data;
}

static const char *
catalog_to_import(const RemoteConnection *connection, const List *options)
{
	const char *name = connection->service->catalog_option;
	Value *given = options_to_dict(options);
	const char *catalog = names_from_option(connection->service, dict_get_str(given, name));

	dict_remove(given, name);
	if (dict_count(given) > 0)
		ereport(ERROR, errcode(ERRCODE_FDW_INVALID_OPTION_NAME),
				errmsg("invalid option \"%s\"", value_str(dict_key_at(given, 0))),
				errhint("The only option here is %s.", name));
	return catalog != NULL ? catalog : connection->catalog;
}

static const char *
find_schema(RemoteConnection *connection, const char *catalog, const char *written)
{
	const List *rows =
		read_information_schema(connection, catalog, "schema_name", "schemata",
								psprintf("schema_name IN %s", spellings_sql(connection, written)));

	if (rows == NIL)
		ereport(
			ERROR, errcode(ERRCODE_FDW_SCHEMA_NOT_FOUND),
			errmsg("schema \"%s\" does not exist on server \"%s\"", written, connection->server));
	return list_length(rows) > 1 ? written : cell_of(linitial(rows), 0);
}

List *
tables_import(ImportForeignSchemaStmt *statement, Oid serverid)
{
	RemoteConnection *connection = remote_connect_as(serverid, GetUserId());
	const char *catalog = catalog_to_import(connection, statement->options);
	const char *schema = find_schema(connection, catalog, statement->remote_schema);
	const List *rows = read_information_schema(
		connection, catalog, "table_name", "tables",
		psprintf("table_schema = %s", remote_quote_literal(connection, schema)));
	List *definitions = NIL;
	ListCell *cell;

	foreach (cell, rows)
	{
		RemoteName remote = {catalog, schema, cell_of(lfirst(cell), 0)};
		const char *name = remote_local_name(connection, remote.identifier);

		if (IsImportableForeignTable(name, statement))
			definitions = lappend(definitions, table_definition(connection, &remote,
																describe(connection, &remote),
																quote_identifier(name)));
	}
	return definitions;
}

static void
run(const char *sql)
{
	SPI_connect();
	SPI_execute(sql, false, 0);
	SPI_finish();
}

static void
check_stands_for(const RemoteConnection *connection, Oid relid, const RemoteName *remote)
{
	if (get_rel_relkind(relid) == RELKIND_FOREIGN_TABLE &&
		GetForeignTable(relid)->serverid == connection->serverid)
	{
		RemoteName actual = names_of_table(connection, relid);

		if (strcmp(remote_quote_name(&actual), remote_quote_name(remote)) == 0)
			return;
	}
	ereport(ERROR, errcode(ERRCODE_DUPLICATE_TABLE),
			errmsg("cannot make a foreign table for %s on server \"%s\"", remote_quote_name(remote),
				   connection->server),
			errdetail("Relation \"%s.%s\" exists, and stands for something else.",
					  get_namespace_name(get_rel_namespace(relid)), get_rel_name(relid)));
}

static void
add_action(Alteration *alteration, const char *action)
{
	appendStringInfo(&alteration->actions, "%s%s", alteration->actions.len > 0 ? ", " : "", action);
}

/* Takes it off the list. */
static const RemoteColumn *
take_column(List **columns, const char *name)
{
	ListCell *cell;

	foreach (cell, *columns)
	{
		const RemoteColumn *column = lfirst(cell);

		if (strcmp(column->name, name) != 0)
			continue;
		*columns = foreach_delete_current(*columns, cell);
		return column;
	}
	return NULL;
}

/* A column that its owner has chosen to read as text stays so. */
static void
compare_column(Alteration *alteration, Form_pg_attribute attribute, const RemoteColumn *column)
{
	const char *name = pstrdup(NameStr(attribute->attname));

	if (column == NULL)
		add_action(alteration, psprintf("DROP COLUMN %s", quote_identifier(name)));
	else if ((column->type != attribute->atttypid || column->typmod != attribute->atttypmod) &&
			 !names_is_read_as_text(attribute->attrelid, attribute->attnum))
		add_action(alteration, psprintf("ALTER COLUMN %s TYPE %s", quote_identifier(name),
										format_type_with_typemod(column->type, column->typmod)));
	else
		return;
	alteration->replaced = lappend(alteration->replaced, unconstify(char *, name));
}

static Alteration
compare_columns(const RemoteConnection *connection, Oid relid, const List *columns)
{
	Relation relation = relation_open(relid, AccessShareLock);
	TupleDesc description = RelationGetDescr(relation);
	List *missing = list_copy(columns);
	Alteration alteration = {0};
	ListCell *cell;

	initStringInfo(&alteration.actions);
	for (int i = 0; i < description->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(description, i);

		if (!attribute->attisdropped)
			compare_column(
				&alteration, attribute,
				take_column(&missing, names_of_column(connection, relid, attribute->attnum)));
	}
	relation_close(relation, AccessShareLock);
	foreach (cell, missing)
		add_action(&alteration,
				   psprintf("ADD COLUMN %s", column_definition(connection, lfirst(cell))));
	return alteration;
}

static Oid
find_table(const RemoteConnection *connection, const RemoteName *remote, const char *schema,
		   const char *name)
{
	Oid relid = get_relname_relid(name, get_namespace_oid(schema, true));

	if (OidIsValid(relid))
		check_stands_for(connection, relid, remote);
	return relid;
}

void
remote_table_ensure(RemoteConnection *connection, const RemoteName *remote, const char *schema,
					const char *name, ColumnChanger changer, void *state)
{
	RemoteName whole = *remote;
	const char *table = quote_qualified_identifier(schema, name);
	const List *columns;
	Alteration alteration;
	Oid relid;

	if (whole.catalog == NULL)
		whole.catalog = connection->catalog;
	columns = describe(connection, &whole);
	relid = find_table(connection, &whole, schema, name);
	if (OidIsValid(relid) && compare_columns(connection, relid, columns).actions.len == 0)
		return;

	/* Whoever had the lock before may have done it all. */
	LockDatabaseObject(ForeignServerRelationId, connection->serverid, TABLES_LOCK_SUBID,
					   ExclusiveLock);
	(void) schema_require(schema);
	relid = find_table(connection, &whole, schema, name);
	if (!OidIsValid(relid))
	{
		run(table_definition(connection, &whole, columns, table));
		return;
	}

	alteration = compare_columns(connection, relid, columns);
	if (alteration.actions.len > 0)
	{
		const char *sql = psprintf("ALTER TABLE %s %s", table, alteration.actions.data);

		if (changer != NULL)
			changer(state, relid, alteration.replaced, sql);
		else
			run(sql);
	}
}

char *
remote_server_find(const char *name)
{
	Relation catalog = table_open(ForeignServerRelationId, AccessShareLock);
	SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, NULL, 0, NULL);
	char *found = NULL;
	HeapTuple tuple;

	while (found == NULL && HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		Form_pg_foreign_server server = (Form_pg_foreign_server) GETSTRUCT(tuple);

		if (pg_strcasecmp(NameStr(server->srvname), name) == 0)
			found = pstrdup(NameStr(server->srvname));
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return found;
}
