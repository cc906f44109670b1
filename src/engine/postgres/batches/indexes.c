/* The indexes that we add to an incremental table, and drop when they would refuse its rows. */
#include "postgres.h"

#include "access/genam.h"
#include "access/relation.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_am.h"
#include "catalog/pg_inherits.h"
#include "commands/defrem.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "engine/postgres/batches/batches.h"

/* The start of an index's name says that it is ours, and what it is for. */
#define UNIQUE_KEY_PREFIX "transformer_unique"
#define KEY_PREFIX "transformer_key"
#define WATERMARK_PREFIX "transformer_watermark"

/* A B-tree's entry must fit in a third of a page. */
#define WIDEST_KEY (BLCKSZ / 4)

char *
postgres_column_list(const char *prefix, const List *columns)
{
	StringInfoData list;
	ListCell *cell;

	initStringInfo(&list);
	foreach (cell, columns)
		appendStringInfo(&list, "%s%s%s", list.len > 0 ? ", " : "", prefix,
						 quote_identifier(lfirst(cell)));
	return list.data;
}

List *
postgres_key_columns(const List *key)
{
	List *columns = NIL;
	ListCell *cell;

	foreach (cell, key)
	{
		const KeyPart *part = lfirst(cell);

		if (part->column == NULL)
			return NIL;
		columns = lappend(columns, unconstify(char *, part->column));
	}
	return columns;
}

/* Whether the first columns of the index are just these. */
static bool
index_starts_with(Relation table, Relation index, const List *columns)
{
	Bitmapset *wanted = NULL;
	ListCell *cell;

	if (index->rd_rel->relam != BTREE_AM_OID || !index->rd_index->indisvalid ||
		RelationGetIndexPredicate(index) != NIL ||
		IndexRelationGetNumberOfKeyAttributes(index) < list_length(columns))
		return false;
	foreach (cell, columns)
		wanted = bms_add_member(wanted, Max(get_attnum(RelationGetRelid(table), lfirst(cell)), 0));
	for (int i = 0; i < list_length(columns); i++)
	{
		AttrNumber number = index->rd_index->indkey.values[i];

		if (number <= InvalidAttrNumber ||
			index->rd_indcollation[i] != TupleDescAttr(table->rd_att, number - 1)->attcollation)
			return false;
		wanted = bms_del_member(wanted, number);
	}
	return bms_is_empty(wanted);
}

bool
postgres_has_index(Oid relid, const List *columns)
{
	Relation table = table_open(relid, AccessShareLock);
	List *indexes = RelationGetIndexList(table);
	bool is_found = false;
	ListCell *cell;

	foreach (cell, indexes)
	{
		Relation index = index_open(lfirst_oid(cell), AccessShareLock);

		is_found |= index_starts_with(table, index, columns);
		index_close(index, AccessShareLock);
	}
	table_close(table, NoLock);
	return is_found;
}

bool
postgres_has_heirs(Oid relid)
{
	return get_rel_relkind(relid) == RELKIND_RELATION &&
		   (find_inheritance_children(relid, NoLock) != NIL ||
			postgres_hypertable_dimensions(relid) != NIL);
}

/* A unique index would not cover inheriting tables, and slows writes to compressed chunks. */
static bool
wants_unique_index(Oid relid, const AccessPaths *paths)
{
	return paths->key_is_unique && !postgres_has_heirs(relid);
}

static void
run_statement(void *sql)
{
	backend_run("%s", (const char *) sql);
}

/* Returns false for repeated or oversized keys, a type with no order, or another role's table. */
static bool
try_index(Oid relid, const char *prefix, const List *columns)
{
	const char *name =
		ChooseRelationName(prefix, get_rel_name(relid), "idx", get_rel_namespace(relid), false);
	char *sql = psprintf(
		"CREATE %sINDEX %s ON %s (%s)", strcmp(prefix, UNIQUE_KEY_PREFIX) == 0 ? "UNIQUE " : "",
		quote_identifier(name), backend_relation_sql(relid), postgres_column_list("", columns));
	const ErrorData *error = transaction_try(run_statement, sql);

	if (error != NULL)
		elog(DEBUG1, "could not create index \"%s\": %s", name, error->message);
	return error == NULL;
}

bool
postgres_add_indexes(Engine *engine, const RelationName *table, const AccessPaths *paths)
{
	Oid relid = backend_relation_oid(table);
	List *key = postgres_key_columns(paths->key);
	bool needs_key = key != NIL && !postgres_has_index(relid, key);
	bool made_unique =
		needs_key && wants_unique_index(relid, paths) && try_index(relid, UNIQUE_KEY_PREFIX, key);
	ListCell *cell;

	if (needs_key && !made_unique)
		try_index(relid, KEY_PREFIX, key);
	foreach (cell, paths->watermark_columns)
	{
		List *column = list_make1(lfirst(cell));

		if (!postgres_has_index(relid, column))
			try_index(relid, WATERMARK_PREFIX, column);
	}
	return made_unique;
}

static bool
has_prefix(Relation index, const char *prefix)
{
	return strncmp(RelationGetRelationName(index), prefix, strlen(prefix)) == 0;
}

static bool
has_oversized_key(Relation index, const Batch *batch, const List *key)
{
	bool is_fixed_size = true;

	for (int i = 0; i < index->rd_att->natts; i++)
		is_fixed_size &= TupleDescAttr(index->rd_att, i)->attlen > 0;
	return !is_fixed_size &&
		   backend_fetch("SELECT FROM pg_temp.%s WHERE pg_column_size(ROW(%s)) > %d LIMIT 1",
						 batch->name.identifier, postgres_column_list("", key), WIDEST_KEY)
				   ->rows->list.count > 0;
}

static bool
should_retire(Relation table, Relation index, const AccessPaths *paths, const Batch *batch)
{
	List *key = postgres_key_columns(paths->key);

	if (!has_prefix(index, UNIQUE_KEY_PREFIX) && !has_prefix(index, KEY_PREFIX))
		return false;
	return (index->rd_index->indisunique && !wants_unique_index(RelationGetRelid(table), paths)) ||
		   index->rd_att->natts != list_length(key) || !index_starts_with(table, index, key) ||
		   has_oversized_key(index, batch, key);
}

void
postgres_retire_indexes(Engine *engine, const RelationName *name, const AccessPaths *paths,
						const Batch *batch)
{
	Oid relid = backend_relation_oid(name);
	Relation table = table_open(relid, AccessShareLock);
	List *indexes = RelationGetIndexList(table);
	List *retired = NIL;
	ListCell *cell;

	foreach (cell, indexes)
	{
		Relation index = index_open(lfirst_oid(cell), AccessShareLock);

		if (should_retire(table, index, paths, batch))
			retired = lappend_oid(retired, lfirst_oid(cell));
		index_close(index, AccessShareLock);
	}
	table_close(table, NoLock);

	if (retired != NIL)
		backend_lock(relid, AccessExclusiveLock);
	foreach (cell, retired)
		backend_run("DROP INDEX %s", backend_relation_sql(lfirst_oid(cell)));
}

/* Our unique index on a table. */
typedef struct UniqueIndex
{
	const RelationName *table;
	Oid oid; /* InvalidOid if there is none */
	List *columns;
} UniqueIndex;

static void
find_unique_index(void *arg)
{
	UniqueIndex *found = arg;
	Oid relid = backend_relation_oid(found->table);
	Relation table = OidIsValid(relid) ? try_relation_open(relid, AccessShareLock) : NULL;
	ListCell *cell;

	if (table == NULL)
		return;
	foreach (cell, RelationGetIndexList(table))
	{
		Relation index = index_open(lfirst_oid(cell), AccessShareLock);

		if (!OidIsValid(found->oid) && has_prefix(index, UNIQUE_KEY_PREFIX) &&
			RelationGetIndexExpressions(index) == NIL)
		{
			found->oid = lfirst_oid(cell);
			for (int i = 0; i < index->rd_index->indnkeyatts; i++)
				found->columns = lappend(
					found->columns, get_attname(relid, index->rd_index->indkey.values[i], false));
		}
		index_close(index, AccessShareLock);
	}
	relation_close(table, AccessShareLock);
}

static void
make_ordinary(void *arg)
{
	const UniqueIndex *index = arg;
	Oid relid = backend_relation_oid(index->table);

	try_index(relid, KEY_PREFIX, index->columns);
	backend_lock(relid, AccessExclusiveLock);
	backend_run("DROP INDEX %s", backend_relation_sql(index->oid));
}

/* TimescaleDB and partitioning refuse a unique index under other codes, but say "unique". */
static bool
blames_unique_index(const ErrorData *error)
{
	return error->sqlerrcode == ERRCODE_UNIQUE_VIOLATION ||
		   strstr(error->message, "unique") != NULL;
}

void
postgres_despite_unique_index(const RelationName *table, TransactionBody statement, void *arg)
{
	UniqueIndex index = {table};

	if (table != NULL && IsTransactionState())
		find_unique_index(&index);
	else if (table != NULL)
		transaction_run(find_unique_index, &index);
	if (OidIsValid(index.oid))
	{
		ErrorData *error = transaction_try_outside(statement, arg);

		if (error == NULL)
			return;
		if (!blames_unique_index(error))
			ReThrowError(error);
		transaction_run(make_ordinary, &index);
	}
	statement(arg);
}
